//! Finds what the API server would refuse in a converted object, and took in the original.

use crate::{
    json::{Node, Path, Step},
    schema::Schema,
};

const REQUIRED: &str = "it is required";

/// Each place of `result`, with the reason. An original that lacks a required field is a patch,
/// and one that breaks its own limits is no news.
pub(super) fn refusals(
    original: (&Node, &Schema),
    result: (&Node, &Schema),
) -> Vec<(Path, String)> {
    let [known, mut found] = [original, result].map(|(object, schema)| {
        let mut found = Vec::new();
        violations(object, schema, &mut Vec::new(), &mut found);
        found
    });
    for is_required in [true, false] {
        if known
            .iter()
            .any(|(_, reason)| (reason == REQUIRED) == is_required)
        {
            found.retain(|(_, reason)| (reason == REQUIRED) != is_required);
        }
    }
    found
}

fn violations(node: &Node, schema: &Schema, path: &mut Path, found: &mut Vec<(Path, String)>) {
    if let (Err(broken), false) = (schema.validate_outside(node), node.is_null()) {
        found.push((
            path.clone(),
            format!("it does not fit the schema's {broken}"),
        ));
    }
    let has_default = |name: &str| {
        schema
            .field(name)
            .is_some_and(|field| field.default.is_some())
    };
    for name in schema
        .required
        .iter()
        .filter(|name| node.is_object() && node.get(name).is_none() && !has_default(name))
    {
        found.push((
            [&path[..], &[Step::Field(name.as_str().into())]].concat(),
            REQUIRED.to_owned(),
        ));
    }
    for (step, child) in node.children() {
        if let Some(inner) = schema.find(std::slice::from_ref(&step)) {
            path.push(step);
            violations(child, inner, path, found);
            path.pop();
        }
    }
}
