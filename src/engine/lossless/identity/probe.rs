//! Small made-up objects, whose conversions show what a mapping does to one place.

use crate::{
    json::{Node, Pattern, Segment, Text},
    schema::{Schema, Type},
};

/// An object that has `value` at `pattern`, and one item in each collection on the way.
pub(super) fn probe(root: &Schema, pattern: &Pattern, mut value: Option<Node>) -> Node {
    for depth in (0..pattern.0.len()).rev() {
        value = Some(match &pattern.0[depth] {
            Segment::Items => Node::list(value.into_iter().collect()),
            Segment::Values => {
                Node::object(vec![(SAMPLE_TEXTS[0].into(), value.unwrap_or_default())])
            }
            Segment::Field(name) => {
                // An item may need its other fields to be shown at all, as the key of a `listMap`.
                let above = Pattern(pattern.0[..depth].to_vec());
                let item = root
                    .at(&above)
                    .filter(|_| above.0.last() == Some(&Segment::Items));
                let mut parent = item.map_or_else(Node::empty_object, |item| sample(item, 0));
                match value {
                    Some(value) => parent.set(name, value),
                    None => _ = parent.remove(name),
                }
                parent
            }
        });
    }
    value.unwrap_or_default()
}

/// Digits, since most conversions of a string take those.
pub(super) const SAMPLE_TEXTS: [&str; 2] = ["1", "2"];

/// One of two values for a schema. An object gets its scalar fields.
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
