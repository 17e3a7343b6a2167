//! Describes rule files to editors.

use serde_json::{Map, Value, json};

use crate::{
    admission::syntax::ADMISSION,
    rules::{grammar::Of, syntax},
};

/// The JSON Schema of our documents. Documents of other kinds may stand beside them.
pub(crate) fn json_schema() -> Value {
    let mut definitions = Map::new();
    let cases = [
        &syntax::CONVERSION,
        &syntax::LIBRARY,
        &syntax::PAIR,
        &ADMISSION,
    ]
    .map(|shape| {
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
