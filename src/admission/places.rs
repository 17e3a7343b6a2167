//! Finds and changes the places that a path names in one object.

use crate::json::{Node, Pattern, Segment, Step, merge_fields};

/// Every place that the path names, whether or not it has a value. Wildcards take what exists.
pub(super) fn places(object: &Node, path: &Pattern) -> Vec<Vec<Step>> {
    let mut found = vec![(Vec::new(), Some(object))];
    for segment in &path.0 {
        let children = found.into_iter().flat_map(|(steps, node)| {
            let children: Vec<(Step, Option<&Node>)> = match segment {
                Segment::Field(name) => vec![(
                    Step::Field(name.into()),
                    node.and_then(|node| node.get(name)),
                )],
                Segment::Items => (0..)
                    .map(Step::Index)
                    .zip(
                        node.and_then(Node::items)
                            .unwrap_or_default()
                            .iter()
                            .map(Some),
                    )
                    .collect(),
                Segment::Values => {
                    let fields = node.and_then(Node::fields).unwrap_or_default().iter();
                    fields
                        .map(|(name, value)| (Step::Field(name.clone()), Some(value)))
                        .collect()
                }
            };
            children
                .into_iter()
                .map(move |(step, child)| ([&steps[..], &[step]].concat(), child))
        });
        found = children.collect();
    }
    found.into_iter().map(|(steps, _)| steps).collect()
}

/// `null` counts as absent.
pub(super) fn value<'a>(object: &'a Node, steps: &[Step]) -> Option<&'a Node> {
    object.find(steps).filter(|node| !node.is_null())
}

/// As with a schema's defaults, a field is written only inside a parent that exists. The API server
/// treats `spec` and the maps of the metadata as always there.
pub(super) fn has_parent(object: &Node, steps: &[Step]) -> bool {
    match steps {
        [first, ..] if first.is_field("metadata") => true,
        [first, _] if first.is_field("spec") => true,
        [parent @ .., _] => value(object, parent).is_some(),
        [] => false,
    }
}

/// The path as Kubernetes writes it in errors: `spec.ports[2].name`, `metadata.labels[a/b]`.
pub(super) fn field_path(steps: &[Step]) -> String {
    let step = |step: &Step| match step {
        Step::Field(name) if name.chars().all(char::is_alphanumeric) => {
            format!(".{}", name.as_str())
        }
        Step::Field(name) | Step::Item(name) => format!("[{}]", name.as_str()),
        Step::Index(index) => format!("[{index}]"),
    };
    steps
        .iter()
        .map(step)
        .collect::<String>()
        .trim_start_matches('.')
        .to_owned()
}

/// Equality in which `null` and an empty list are absent, as clients in Go leave them out. An empty
/// object is not: it can select everything, or be one branch of a union.
pub(super) fn same_setting(a: Option<&Node>, b: Option<&Node>) -> bool {
    let [a, b] = [a, b].map(|node| {
        node.filter(|node| !node.is_null() && node.items().is_none_or(|items| !items.is_empty()))
    });
    match (
        [a, b].map(|node| node?.fields()),
        [a, b].map(|node| node?.items()),
    ) {
        ([Some(a), Some(b)], _) => merge_fields(a, b).all(|(_, a, b)| same_setting(a, b)),
        (_, [Some(a), Some(b)]) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_setting(Some(a), Some(b)))
        }
        _ => a == b,
    }
}
