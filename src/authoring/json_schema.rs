//! Describes rule files to editors, from the grammar that also checks them.

use serde_json::{Map, Value, json};

use crate::{
    admission::syntax::ADMISSION,
    rules::{grammar::Of, syntax},
};

/// The JSON Schema of our documents.
pub(crate) fn json_schema() -> Value {
    let documents = [
        &syntax::CONVERSION,
        &syntax::LIBRARY,
        &syntax::PAIR,
        &ADMISSION,
    ];
    let mut definitions = Map::new();
    let mut cases = Vec::new();
    // Each shape applies only to its own `kind`, so that other documents, such as CRDs, can share a file.
    for shape in documents {
        cases.push(json!({
            "if": {"properties": {"kind": {"const": shape.name}}, "required": ["kind"]},
            "then": Of::Shape(shape).json_schema(&mut definitions),
        }));
    }
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "hubspoke rule file",
        "allOf": cases,
        "definitions": definitions,
    })
}
