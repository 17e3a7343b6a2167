//! Tools for the author of a conversion: prove it, explain it, draft it.

mod check;
pub(crate) mod compare;
pub(crate) mod fates;
mod field_sets;
mod generate;
mod laws;
mod lints;
#[cfg(feature = "cli")]
pub(crate) mod manifest;
mod matching;
pub(crate) mod ownership;
#[cfg(test)]
mod properties;
mod refusals;
mod samples;
pub(crate) mod scaffold;
pub(crate) mod trace;
mod types;

use serde_json::{Map, Value, json};

use crate::{
    admission::syntax::ADMISSION,
    rules::{grammar::Of, syntax},
};
pub(crate) use check::Findings;
pub(crate) use generate::example;

/// The JSON Schema of our documents. Documents of other kinds may stand beside them.
pub(crate) fn json_schema() -> Value {
    let mut definitions = Map::new();
    let cases = [&syntax::CONVERSION, &syntax::LIBRARY, &syntax::PAIR, &ADMISSION].map(|shape| {
        let is_it = json!({"properties": {"kind": {"const": shape.name}}, "required": ["kind"]});
        json!({"if": is_it, "then": Of::Shape(shape).json_schema(&mut definitions)})
    });
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "hubspoke rule file",
        "allOf": cases,
        "definitions": definitions,
    })
}
