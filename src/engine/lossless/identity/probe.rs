//! Small made-up objects, whose conversions show what a mapping does to one place.

use crate::{
    json::{Node, Pattern, Segment, Text},
    schema::{Schema, Type},
};

/// Digits, since most conversions of a string take those.
pub(super) const SAMPLE_TEXTS: [&str; 2] = ["1", "2"];

/// An object that has `value` at `pattern`, and one item in each collection on the way.
pub(super) fn probe(root: &Schema, pattern: &Pattern, mut value: Option<Node>) -> Node {
    // It is built from the inside out.
    for depth in (0..pattern.0.len()).rev() {
        let container = match &pattern.0[depth] {
            Segment::Items => Node::list(value.into_iter().collect()),
            Segment::Values => {
                Node::object(vec![(SAMPLE_TEXTS[0].into(), value.unwrap_or_default())])
            }
            Segment::Field(name) => {
                let mut parent = struct_at(root, &pattern.0[..depth]);
                match value {
                    Some(value) => parent.set(name, value),
                    None => _ = parent.remove(name),
                }
                parent
            }
        };
        value = Some(container);
    }
    value.unwrap_or_default()
}

/// One of two values for a schema, as `variant` is 0 or 1. An object gets its scalar fields.
pub(super) fn sample(schema: &Schema, variant: usize) -> Node {
    if let Some(choice) = schema.choices().iter().cycle().nth(variant) {
        return Node::from(choice);
    }
    match schema.of_type {
        Type::Boolean => Node::Bool(variant == 0),
        Type::Integer | Type::Number | Type::IntOrString => Node::integer(variant as u64 + 1),
        Type::String | Type::Any => Node::string(SAMPLE_TEXTS[variant % 2]),
        Type::Array => Node::list(Vec::new()),
        Type::Object => {
            let mut fields = Vec::new();
            for (name, field) in &schema.properties {
                if !matches!(field.of_type, Type::Array | Type::Object) {
                    fields.push((Text::from(name), sample(field, variant)));
                }
            }
            Node::object(fields)
        }
    }
}

/// A struct on the way to the probed place. It is empty unless it is a list's item, which may need
/// its other fields to be shown at all, as the key of a `listMap`.
fn struct_at(root: &Schema, path: &[Segment]) -> Node {
    if path.last() == Some(&Segment::Items)
        && let Some(item) = root.at(&Pattern(path.to_vec()))
    {
        return sample(item, 0);
    }
    Node::empty_object()
}
