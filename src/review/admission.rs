//! AdmissionReview.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{BadReview, Envelope, conversion::MAX_OBJECT_BYTES};
use crate::{
    admission::{Admission, Decision, Objects, Operation, PluginEvent},
    engine::split_api_version,
    json::{Node, Patch, count_values, is_larger_than},
};

/// The guard and the plugins hold several versions of two objects, at up to 600 bytes for a value.
const MAX_VALUES: usize = 1_000_000;

impl Admission {
    /// Answers an AdmissionReview, v1 or v1beta1, as the plugins at `path` would. Without a path
    /// the whole chain runs. Look-ups find what is in `objects`.
    pub fn review(
        &self,
        path: Option<&str>,
        body: impl Into<Vec<u8>>,
        objects: &[Value],
    ) -> Result<String, BadReview> {
        answer(self, path, body.into(), &objects.to_vec(), &mut |_| {})
    }
}

pub(crate) fn answer(
    admission: &Admission,
    path: Option<&str>,
    body: Vec<u8>,
    objects: &dyn Objects,
    observe: &mut dyn FnMut(PluginEvent<'_>),
) -> Result<String, BadReview> {
    let paths = admission.paths();
    if let Some(path) = path.filter(|path| !paths.contains(path)) {
        return Err(BadReview(format!(
            "no enabled plugin answers at {path:?}; the paths are: [{}]",
            paths.join(", ")
        )));
    }
    if is_larger_than(&body, 2 * MAX_OBJECT_BYTES) {
        return Err(BadReview("an AdmissionReview has at most 8 MiB".to_owned()));
    }
    if body.len() > MAX_VALUES && count_values(&body, 1) > MAX_VALUES {
        return Err(BadReview(
            "an AdmissionReview has at most a million values".to_owned(),
        ));
    }
    let review = Envelope::open(body, "admission.k8s.io", "AdmissionReview", 3)?;
    if serde_json::from_value::<Operation>(review.text("operation")?.into()).is_err() {
        return Err(BadReview(
            "request.operation is not CREATE, UPDATE, DELETE or CONNECT".to_owned(),
        ));
    }
    let Decision {
        object,
        verdict,
        failure,
    } = admission.decide(path, &review.request, objects, observe);

    let mut response = json!({"allowed": failure.is_none() && verdict.violations.is_empty()});
    let mut patch = Patch::default();
    if !verdict.violations.is_empty() {
        response["status"] = denial(&review.request, &verdict, failure);
    } else if let Some(message) = failure {
        response["status"] = json!({"status": "Failure", "code": 500, "reason": "InternalError", "message": message});
    } else if let Some(sent) = review.request.get("object") {
        patch = Patch::between(sent, &object);
    }
    if !patch.is_empty() {
        response["patchType"] = "JSONPatch".into();
        response["patch"] = BASE64_STANDARD.encode(patch.into_node().compact()).into();
    }
    if !verdict.warnings.is_empty() {
        response["warnings"] = verdict.warnings.into();
    }
    Ok(review.begin_response(256) + "," + &response.to_string()[1..] + "}")
}

/// The same status that the API server gives for an invalid object, which kubectl prints as a list.
fn denial(request: &Node, verdict: &crate::admission::Verdict, failure: Option<String>) -> Value {
    let subject = ["object", "oldObject"]
        .into_iter()
        .filter_map(|name| request.get(name))
        .find(|object| object.is_object());
    let text = |path: &[&str]| {
        subject
            .and_then(|object| object.at(path)?.as_str())
            .unwrap_or_default()
    };
    let (group, kind, name) = (
        split_api_version(text(&["apiVersion"])).0,
        text(&["kind"]),
        text(&["metadata", "name"]),
    );
    let failure = failure
        .as_deref()
        .map(|message| ("InternalError".to_owned(), "", message));
    let violations = verdict.violations.iter().map(|found| {
        (
            format!("FieldValue{}", found.reason),
            found.field.as_str(),
            found.message.as_str(),
        )
    });
    // Without a field, Kubernetes and kubectl write `<nil>`.
    let causes: Vec<_> = violations
        .chain(failure)
        .map(|(reason, field, message)| {
            (
                reason,
                if field.is_empty() { "<nil>" } else { field },
                message,
            )
        })
        .collect();
    let lines: Vec<String> = causes
        .iter()
        .map(|(_, field, message)| format!("{field}: {message}"))
        .collect();
    let listed = if lines.len() == 1 {
        lines.concat()
    } else {
        format!("[{}]", lines.join(", "))
    };
    let causes: Value = causes
        .iter()
        .map(|(reason, field, message)| json!({"reason": reason, "field": field, "message": message}))
        .collect();
    json!({
        "status": "Failure",
        "code": 422,
        "reason": "Invalid",
        "message": format!("{} {name:?} is invalid: {listed}", [kind, group].join(".").trim_end_matches('.')),
        "details": {"group": group, "kind": kind, "name": name, "causes": causes},
    })
}
