//! Finds what the API server would refuse in a converted object, and took in the original.
//!
//! Conversion does not validate. So `replicas: 500` passes into a version whose maximum is 100, and
//! only the next write through that version fails.

use super::compare::child_path;
use crate::{
    json::{Node, Path, Step},
    schema::{Schema, Violation},
};

pub(super) struct Refusal {
    pub(super) path: Path,
    pub(super) reason: Reason,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum Reason {
    #[error("it is required")]
    Missing,
    #[error("it does not fit the schema's {0}")]
    Invalid(Violation),
}

/// The refusals of `converted` that are news.
pub(super) fn new_refusals(
    original: &Node,
    original_schema: &Schema,
    converted: &Node,
    converted_schema: &Schema,
) -> Vec<Refusal> {
    let known = refusals(original, original_schema);
    // An original that lacks a required field is a patch, and may lack any.
    let is_patch = known.iter().any(|known| known.reason == Reason::Missing);
    let was_invalid = known.iter().any(|known| known.reason != Reason::Missing);

    let mut found = refusals(converted, converted_schema);
    found.retain(|refusal| match refusal.reason {
        Reason::Missing => !is_patch,
        Reason::Invalid(_) => !was_invalid,
    });
    found
}

fn refusals(object: &Node, schema: &Schema) -> Vec<Refusal> {
    let mut found = Vec::new();
    find_refusals(object, schema, &mut Path::new(), &mut found);
    found
}

fn find_refusals(value: &Node, schema: &Schema, path: &mut Path, found: &mut Vec<Refusal>) {
    // The API server drops a `null` that the schema does not allow.
    if !value.is_null()
        && let Err(violation) = schema.validate_outside(value)
    {
        found.push(Refusal {
            path: path.clone(),
            reason: Reason::Invalid(violation),
        });
    }
    for name in &schema.required {
        if value.is_object() && value.get(name).is_none() && !has_default(schema, name) {
            found.push(Refusal {
                path: child_path(path, Step::Field(name.as_str().into())),
                reason: Reason::Missing,
            });
        }
    }
    for (step, child) in value.children() {
        if let Some(child_schema) = schema.step(&step) {
            path.push(step);
            find_refusals(child, child_schema, path, found);
            path.pop();
        }
    }
}

fn has_default(parent: &Schema, name: &str) -> bool {
    let field = parent.field(name);
    field.is_some_and(|field| field.default.is_some())
}
