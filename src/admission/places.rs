//! The places that a document's path names in one object.
//!
//! `spec.ports[].name` is one path. In an object with two ports it names two places,
//! `spec.ports[0].name` and `spec.ports[1].name`, even if neither port has a name.

use crate::json::{Node, Path, Pattern, Segment, Step, merge_fields};

/// Every place that the path names, whether or not it has a value. Wildcards take what exists.
pub(super) fn places(object: &Node, path: &Pattern) -> Vec<Path> {
    let mut found = Vec::new();
    find_places(object, &path.0, &mut Path::new(), &mut found);
    found
}

/// `null` counts as absent.
pub(super) fn value<'a>(object: &'a Node, place: &[Step]) -> Option<&'a Node> {
    object.find(place).filter(|node| !node.is_null())
}

/// As with a schema's defaults, a field is written only inside a parent that exists. The API server
/// treats `spec` and the maps of the metadata as always there.
pub(super) fn has_parent(object: &Node, place: &[Step]) -> bool {
    match place {
        [first, ..] if first.is_field("metadata") => true,
        [first, _] if first.is_field("spec") => true,
        [parent @ .., _] => value(object, parent).is_some(),
        [] => false,
    }
}

/// The path as Kubernetes writes it in errors: `spec.ports[2].name`, `metadata.labels[a/b]`.
pub(super) fn field_path(place: &[Step]) -> String {
    let mut printed = String::new();
    for step in place {
        printed += &match step {
            Step::Field(name) if name.chars().all(char::is_alphanumeric) => {
                format!(".{}", name.as_str())
            }
            Step::Field(name) | Step::Item(name) => format!("[{}]", name.as_str()),
            Step::Index(index) => format!("[{index}]"),
        };
    }
    printed.trim_start_matches('.').to_owned()
}

/// Equality in which `null` and an empty list are absent, as clients in Go leave them out. An empty
/// object is not: it can select everything, or be one branch of a union.
pub(super) fn same_setting(left: Option<&Node>, right: Option<&Node>) -> bool {
    let (left, right) = match (setting(left), setting(right)) {
        (Some(left), Some(right)) => (left, right),
        (None, None) => return true,
        _ => return false,
    };
    if let (Some(left), Some(right)) = (left.fields(), right.fields()) {
        return merge_fields(left, right).all(|(_, left, right)| same_setting(left, right));
    }
    if let (Some(left), Some(right)) = (left.items(), right.items()) {
        let mut pairs = left.iter().zip(right);
        return left.len() == right.len()
            && pairs.all(|(left, right)| same_setting(Some(left), Some(right)));
    }
    left == right
}

fn setting(value: Option<&Node>) -> Option<&Node> {
    let value = value?;
    if value.is_null() || matches!(value.items(), Some([])) {
        return None;
    }
    Some(value)
}

/// `node` is what the object has at `place`, or `null` if it has nothing.
fn find_places(node: &Node, segments: &[Segment], place: &mut Path, found: &mut Vec<Path>) {
    let Some((segment, rest)) = segments.split_first() else {
        found.push(place.clone());
        return;
    };
    for (step, child) in children(node, segment) {
        place.push(step);
        find_places(child, rest, place, found);
        place.pop();
    }
}

fn children<'a>(node: &'a Node, segment: &Segment) -> Vec<(Step, &'a Node)> {
    match segment {
        Segment::Field(name) => {
            let child = node.get(name).unwrap_or(&Node::Null);
            vec![(Step::Field(name.into()), child)]
        }
        Segment::Items if node.is_list() => node.children().collect(),
        Segment::Values if node.is_object() => node.children().collect(),
        Segment::Items | Segment::Values => Vec::new(),
    }
}
