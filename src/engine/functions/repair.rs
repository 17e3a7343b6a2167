//! Learns from serde what a function's type needs, and makes the object fit it.
//!
//! A struct need not agree with its schema, and there is no asking it how. So each call shows a
//! little:
//!
//! | Serde | Then |
//! |---|---|
//! | misses a field that the schema does not require | The field gets a placeholder. |
//! | fills in a field by itself, with `#[serde(default)]` | The same, so that the made-up value can be told from a real one. |
//! | cannot read a value | The value is left out, as unconvertible, and so is kept. |

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;
use serde_path_to_error::Segment as ErrorStep;

use super::unfit::{Place, Read, ReadError};
use crate::{
    engine::{Hop, Note, Reason},
    json::{Node, Pattern, Segment},
    schema::{Schema, Violation},
};

/// How often values are picked out of one place before all values there are left out. The first
/// time nearly always finds them all.
const MAX_REPAIRS: usize = 16;

/// The object that a function is to convert, and what has been learned of the function's type.
pub(super) struct Source<'a> {
    hop: &'a Hop<'a>,
    read: Read,
    /// Without placeholders, and without the values that the type was found not to hold.
    pub(super) object: Value,
    /// The fields that need a placeholder although their schema does not say so.
    pub(super) needed: BTreeSet<Pattern>,
    /// How often values have been taken out of each place.
    repairs: HashMap<Place, usize>,
}

impl<'a> Source<'a> {
    pub(super) fn new(hop: &'a Hop<'a>, object: Value, read: Read) -> Self {
        Self {
            hop,
            read,
            object,
            needed: BTreeSet::new(),
            repairs: HashMap::new(),
        }
    }

    /// Finds the fields that serde filled in by itself: those in `seen`, which is `input` as the
    /// type holds it, that `input` lacks. Returns whether any is new.
    pub(super) fn learn_defaults(&mut self, seen: &Value, input: &Value) -> bool {
        let known = self.needed.len();
        let root = Pattern::default();
        find_filled(seen, input, &self.hop.from.schema, &root, &mut self.needed);
        self.needed.len() > known
    }

    /// Notes a missing field, or takes out values that the type cannot hold. Returns `false` if
    /// there is nothing more to try. `input` is the object with its gaps filled, on which serde
    /// failed.
    pub(super) fn repair(
        &mut self,
        error: &ReadError,
        input: &Value,
        skipped: &mut Vec<Note>,
    ) -> bool {
        let root = &self.hop.from.schema;
        let steps: Vec<&ErrorStep> = error.path().iter().collect();
        let path = pattern_of(&steps, root);
        if let Some(name) = missing_field(error.inner())
            && self
                .needed
                .insert(path.child(Segment::Field(name.as_str().into())))
        {
            return true;
        }

        // Taking out all that breaks the schema's types and enums at once saves a repair for each.
        let has_removed =
            remove_mistyped(&mut self.object, root) || self.remove_unfit(&steps, input);
        if has_removed {
            skipped.push(Note::new(self.hop, path, Reason::RustType));
        }
        has_removed
    }

    /// Takes out the value at `steps`, and those in other items that the type cannot hold either.
    fn remove_unfit(&mut self, steps: &[&ErrorStep], input: &Value) -> bool {
        let root = &self.hop.from.schema;
        let Some(place) = Place::new(steps, root) else {
            return false;
        };
        let repairs = self.repairs.entry(place.clone()).or_default();
        *repairs += 1;
        if *repairs > MAX_REPAIRS {
            return place.remove_all(&mut self.object);
        }
        // A value may fail only in the whole object. Then at least the one that serde named goes.
        place.remove_unfit(&mut self.object, input, root, self.read)
            || remove_at(&mut self.object, steps)
    }
}

/// Collects the declared fields that have a value in `seen` and are not in `input`.
fn find_filled(
    seen: &Value,
    input: &Value,
    schema: &Schema,
    path: &Pattern,
    found: &mut BTreeSet<Pattern>,
) {
    if let (Value::Array(seen), Value::Array(input), Some(item)) = (seen, input, &schema.items) {
        let path = path.child(Segment::Items);
        for (seen, input) in seen.iter().zip(input) {
            find_filled(seen, input, item, &path, found);
        }
    }

    let Value::Object(fields) = seen else { return };
    for (name, seen) in fields {
        // This is how a struct writes an `Option` that it was not given.
        if seen.is_null() {
            continue;
        }
        let Some((segment, schema)) = step_into(schema, name) else {
            continue;
        };
        match input.get(name) {
            None => _ = found.insert(path.child(segment)),
            Some(input) if input.is_object() || input.is_array() => {
                find_filled(seen, input, schema, &path.child(segment), found);
            }
            Some(_) => {}
        }
    }
}

/// The name of the field that serde has missed. It says so only in its message.
fn missing_field(error: &serde_json::Error) -> Option<String> {
    let message = error.to_string();
    let name = message.strip_prefix("missing field `")?.strip_suffix('`')?;
    Some(name.to_owned())
}

/// The schema's own path for the place at which serde stopped. It ends where the schema says no
/// more.
fn pattern_of(steps: &[&ErrorStep], root: &Schema) -> Pattern {
    let mut schema = root;
    let mut path = Pattern::default();
    for step in steps {
        let found = match step {
            ErrorStep::Seq { .. } => schema.item().map(|item| (Segment::Items, item)),
            ErrorStep::Map { key } | ErrorStep::Enum { variant: key } => step_into(schema, key),
            ErrorStep::Unknown => None,
        };
        let Some((segment, child)) = found else { break };
        path.0.push(segment);
        schema = child;
    }
    path
}

/// The declared field of this name, or else the map's entries.
fn step_into<'a>(schema: &'a Schema, name: &str) -> Option<(Segment, &'a Schema)> {
    if let Some((name, field)) = schema.properties.get_key_value(name) {
        return Some((Segment::Field(name.clone()), field));
    }
    Some((Segment::Values, schema.values.as_deref()?))
}

/// Takes out every value that breaks its schema's type or enum. Returns whether there were any.
fn remove_mistyped(value: &mut Value, schema: &Schema) -> bool {
    let mut has_removed = false;
    match value {
        Value::Array(items) => {
            items.retain_mut(|item| stays(item, schema.item(), &mut has_removed))
        }
        Value::Object(fields) => {
            fields.retain(|name, field| stays(field, schema.field(name), &mut has_removed));
        }
        _ => {}
    }
    has_removed
}

/// Whether a child is of its schema's type and enum. If so, its own children are looked at in turn.
fn stays(child: &mut Value, schema: Option<&Schema>, has_removed: &mut bool) -> bool {
    let Some(schema) = schema else { return true };
    let stays = if child.is_null() {
        schema.nullable
    } else {
        let outcome = schema.validate_outside(&Node::from(&*child));
        !matches!(outcome, Err(Violation::Type | Violation::Enum))
    };
    *has_removed |= !stays || remove_mistyped(child, schema);
    stays
}

/// Takes out the one value at `steps`. Returns whether it was there.
fn remove_at(mut value: &mut Value, steps: &[&ErrorStep]) -> bool {
    let Some((last, on_the_way)) = steps.split_last() else {
        return false;
    };
    for step in on_the_way {
        let child = match step {
            ErrorStep::Map { key } | ErrorStep::Enum { variant: key } => value.get_mut(key),
            ErrorStep::Seq { index } => value.get_mut(index),
            ErrorStep::Unknown => None,
        };
        let Some(child) = child else { return false };
        value = child;
    }
    match (last, value) {
        (ErrorStep::Map { key }, Value::Object(fields)) => fields.remove(key).is_some(),
        (ErrorStep::Seq { index }, Value::Array(items)) if *index < items.len() => {
            items.remove(*index);
            true
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn serde_names_a_missing_field_in_its_message() {
        let read = |value| serde_json::from_value::<std::ops::Range<u8>>(value).unwrap_err();
        assert_eq!(missing_field(&read(json!({"start": 1}))).unwrap(), "end");
        assert_eq!(missing_field(&read(json!({"start": "a"}))), None);
    }
}
