//! ConversionReview.

use super::{BadReview, Envelope};
use crate::{
    converter::Converter,
    engine::{Cause, Failure, Report, Route, lossless::Pace, split_api_version},
    json::{Node, write_string},
};

/// Below this size one pass opens all that rules are likely to look at.
const SMALL_BYTES: usize = 256 * 1024;

/// The API server takes objects of 3 MiB.
pub(crate) const MAX_OBJECT_BYTES: usize = 4 * 1024 * 1024;

/// What an answer may take beyond twice its review.
const GROWTH_BYTES: usize = 8 * 1024 * 1024;

/// What became of one object, for logs and metrics.
pub(crate) struct Event<'a> {
    pub(crate) object: &'a Node,
    pub(crate) route: Option<&'a Route>,
    pub(crate) to: &'a str,
    pub(crate) report: &'a Report,
    pub(crate) failure: Option<&'a Failure>,
}

impl Converter {
    /// Answers a ConversionReview, v1 or v1beta1. An object that cannot be converted gives a review
    /// with a Failure in it, not an error.
    pub fn review(&self, body: impl Into<Vec<u8>>) -> Result<String, BadReview> {
        answer(self, body.into(), &mut |_| {})
    }
}

pub(crate) fn answer(
    converter: &Converter,
    body: Vec<u8>,
    observe: &mut dyn FnMut(Event<'_>),
) -> Result<String, BadReview> {
    // Only a hurried pace gives no answer.
    answer_at(&Pace::leisurely(), converter, body, observe).map(Option::unwrap_or_default)
}

/// `None`, with nothing observed, if the review needs more time than the pace allows.
pub(crate) fn answer_at(
    pace: &Pace,
    converter: &Converter,
    body: Vec<u8>,
    observe: &mut dyn FnMut(Event<'_>),
) -> Result<Option<String>, BadReview> {
    let size = body.len();
    let review = Envelope::open(
        body,
        "apiextensions.k8s.io",
        "ConversionReview",
        if size < SMALL_BYTES { 8 } else { 2 },
    )?;
    let desired = review.text("desiredAPIVersion")?;
    let objects = review
        .request
        .get("objects")
        .filter(|objects| objects.is_list() || objects.is_null());
    let objects = objects.ok_or_else(|| BadReview("request.objects is not a list".to_owned()))?;

    let mut out = review.begin_response(size + size / 8 + 512);
    let header = out.len();
    out.push_str(",\"convertedObjects\":[");
    // Each object's tree is dropped before the next is built, so memory does not grow with the batch.
    let mut objects = objects.read_items(5).enumerate().peekable();
    while let Some((index, object)) = objects.next() {
        // An object that was observed cannot be started again, so a batch is never hurried.
        if pace.is_hurried() && objects.peek().is_some() {
            return Ok(None);
        }
        if !object.is_object() {
            return Err(BadReview(format!(
                "request.objects[{index}] is not an object"
            )));
        }
        let (route, mut report) = (converter.route_for(&object, desired), Report::default());
        let refuse = |cause| Err(Failure::new(&object, desired, cause));
        let result = if object.is_larger_than(MAX_OBJECT_BYTES) {
            refuse(Cause::ObjectTooLarge)
        } else if out.len() > 2 * size + GROWTH_BYTES {
            refuse(Cause::AnswerTooLarge)
        } else {
            route
                .clone()
                .and_then(|route| route.convert_at(pace, &object, desired, &mut report))
        };
        if pace.fell_short() {
            return Ok(None);
        }
        let to = split_api_version(desired).1;
        observe(Event {
            object: &object,
            route: route.ok(),
            to,
            report: &report,
            failure: result.as_ref().err(),
        });
        match result {
            Ok(converted) => {
                out.push_str(if index == 0 { "" } else { "," });
                converted.write(&mut out);
            }
            Err(failure) => {
                out.truncate(header);
                out.push_str(",\"result\":{\"status\":\"Failure\",\"message\":");
                write_string(&failure.to_string(), &mut out);
                return Ok(Some(out + "}}}"));
            }
        }
    }
    Ok(Some(out + "],\"result\":{\"status\":\"Success\"}}}"))
}

/// The review that the API server would send for these objects.
pub(crate) fn request(objects: Vec<Node>, desired: &str) -> Node {
    let mut review = Node::from(&serde_json::json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "ConversionReview",
        "request": {"uid": "00000000-0000-0000-0000-000000000000", "desiredAPIVersion": desired},
    }));
    review.edit("request", |request| {
        request.set("objects", Node::list(objects))
    });
    review
}
