//! Takes the schema's defaults out of a typed function's result, where they say nothing.
//!
//! A struct cannot leave out a field that has a default, and a field that conversion invents cannot
//! be removed by its applier. So a default stays only if the way back reads it.

use crate::{
    json::{Node, Pattern},
    schema::Schema,
};

/// The result without each default whose absence `back` does not notice. `back` converts to the
/// source's version, and gives `None` if that fails.
pub(super) fn without_unseen(
    mut result: Node,
    schema: &Schema,
    back: impl Fn(&Node) -> Option<Node>,
) -> Node {
    let mut defaults = Vec::new();
    find_defaults(schema, &Pattern::default(), &mut defaults);

    // Made for the first default that the result has, and the same after each that is taken out.
    let mut round_trip = None;
    for (path, default) in defaults {
        let mut trial = result.clone();
        path.remove_where(&mut trial, &|value| *value == default);
        if trial != result && back(&trial) == *round_trip.get_or_insert_with(|| back(&result)) {
            result = trial;
        }
    }
    result
}

/// Collects the declared defaults, a struct's before those of its fields.
fn find_defaults(schema: &Schema, path: &Pattern, found: &mut Vec<(Pattern, Node)>) {
    if let Some(default) = schema.default.as_deref() {
        found.push((path.clone(), default.into()));
    }
    for (segment, child) in schema.children() {
        if child.has_defaults {
            find_defaults(child, &path.child(segment), found);
        }
    }
}
