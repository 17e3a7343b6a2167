//! Merges the results that a function gave for one object, each time with other placeholders.
//!
//! What differs between them came from a placeholder, and is left out. Structs also write `null`,
//! `[]` and `{}` for what they were never given. Those stay only where the source has them too, or
//! for a struct that is empty in every round.

use serde_json::{Map, Value};

use crate::schema::{Schema, Type};

/// What all results have in common at one place. `source` is the same place in the source, if it
/// has one, and `schema` describes the results.
pub(super) fn common(results: &[&Value], source: Option<&Value>, schema: &Schema) -> Option<Value> {
    let first = *results.first()?;
    match first {
        Value::Object(fields) => {
            let shared = common_fields(fields, results, source, schema);
            // A map is written whether or not it was given, but a struct only if the function made
            // one.
            let is_meant = schema.values.is_none() && are_all_equal(results);
            if shared.is_empty() && !is_meant && !source.is_some_and(Value::is_object) {
                return None;
            }
            Some(Value::Object(shared))
        }
        Value::Array(_) => {
            let shared = common_items(results, source, schema);
            if shared.is_empty() && !source.is_some_and(Value::is_array) {
                return None;
            }
            Some(Value::Array(shared))
        }
        _ if !are_all_equal(results) => None,
        Value::Null if schema.of_type != Type::Any && !source.is_some_and(Value::is_null) => None,
        scalar => Some(scalar.clone()),
    }
}

/// `first` has the fields of the first result.
fn common_fields(
    first: &Map<String, Value>,
    results: &[&Value],
    source: Option<&Value>,
    schema: &Schema,
) -> Map<String, Value> {
    let mut shared = Map::new();
    for name in first.keys() {
        let in_each: Option<Vec<&Value>> = results.iter().map(|result| result.get(name)).collect();
        let Some(values) = in_each else { continue };
        let source = source.and_then(|source| source.get(name));
        let schema = schema.field(name).unwrap_or(Schema::any());
        if let Some(value) = common(&values, source, schema) {
            shared.insert(name.clone(), value);
        }
    }
    shared
}

/// Items are compared by position, as far as the shortest list goes.
fn common_items(results: &[&Value], source: Option<&Value>, schema: &Schema) -> Vec<Value> {
    let schema = schema.item().unwrap_or(Schema::any());
    let lengths = results
        .iter()
        .map(|result| result.as_array().map_or(0, Vec::len));
    let mut shared = Vec::new();
    for position in 0..lengths.min().unwrap_or(0) {
        let items: Vec<&Value> = results.iter().map(|result| &result[position]).collect();
        let source = source.and_then(|source| source.get(position));
        match common(&items, source, schema) {
            Some(item) => shared.push(item),
            // Every round has this item, so it is real, even if all its fields were made up.
            None if items[0].is_object() => shared.push(Value::Object(Map::new())),
            None => {}
        }
    }
    shared
}

fn are_all_equal(results: &[&Value]) -> bool {
    results.iter().all(|result| *result == results[0])
}
