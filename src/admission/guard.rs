//! The built-in plugin that guards the annotations in which values are kept.

use std::sync::Arc;

use super::{
    Call, Phase, Resource, Spec, Verdict,
    spec::{ANY_VERSION, Stage},
};
use crate::{
    converter::Converter,
    engine::{lossless, split_api_version},
    json::{Node, describe},
};

pub(super) const NAME: &str = "hubspoke-guard";

/// `None` if nothing is converted.
pub(super) fn spec(converter: &Converter) -> Option<Spec> {
    // Only a request in the writer's own version shows what the writer did to the annotations.
    let resources = converter.kinds.iter().filter_map(|(definition, _)| {
        let (plural, group) = definition.crd.split_once('.')?;
        Some(Resource {
            api_version: format!("{group}/{ANY_VERSION}"),
            kind: String::new(),
            plural: plural.to_owned(),
        })
    });
    let stage = Stage {
        phase: Phase::Validate,
        path: format!("/{NAME}"),
        operations: vec!["CREATE".to_owned(), "UPDATE".to_owned()],
        settings: [(
            "name".to_owned(),
            format!("guard.{}", lossless::DOMAIN).into(),
        )]
        .into_iter()
        .collect(),
        body: Arc::new(|call, object, verdict| {
            guard(call, object, verdict);
            Ok(())
        }),
    };
    let spec = Spec {
        name: NAME.to_owned(),
        resources: resources.collect(),
        subresources: vec![String::new()],
        on_by_default: false,
        before: None,
        ignores_failures: false,
        lookups: Vec::new(),
        stages: vec![stage],
        paths: Vec::new(),
        position: None,
    };
    (!spec.resources.is_empty()).then_some(spec)
}

fn guard(call: &Call<'_>, object: &Node, verdict: &mut Verdict) {
    let annotation =
        |object: &Node, key: &str| object.at(&["metadata", "annotations", key]).cloned();
    let version = split_api_version(
        object
            .get("apiVersion")
            .and_then(Node::as_str)
            .unwrap_or_default(),
    )
    .1;
    let crd = call.converter.route_of(object).map(|route| &route.crd);
    let status_is_apart = crd
        .and_then(|crd| crd.version(version))
        .is_some_and(|version| version.has_status_subresource);

    for (key, owner, leaf) in lossless::decode_all(object) {
        if let Some(leaf) = leaf.filter(|leaf| {
            status_is_apart
                && leaf
                    .path
                    .first()
                    .is_some_and(|step| step.is_field("status"))
        }) && annotation(object, key) != annotation(call.old, key)
        {
            let message = format!(
                "this sets {} of {owner}, and status is written through the status subresource",
                describe(&leaf.path)
            );
            verdict.forbidden(format!("metadata.annotations[{key}]"), message);
        }
    }
    let gone = lossless::decode_all(call.old)
        .into_iter()
        .filter(|(key, _, _)| annotation(object, key).is_none());
    for (owner, leaf) in gone
        .filter_map(|(_, owner, leaf)| Some((owner, leaf.filter(lossless::Record::holds_a_value)?)))
    {
        verdict.warn(format!(
            "this write drops the annotation that holds {} of {owner}, so that field is lost",
            describe(&leaf.path)
        ));
    }
}
