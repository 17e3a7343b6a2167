//! Finds all the values at one place that a Rust type cannot hold.
//!
//! Serde stops at the first, such as a port of 70000 for a `u16`. Taking out one at a time would read
//! a list of 5,000 such ports 5,000 times. So each value is tried in a small object of its own,
//! in which every list has one item at most.

use serde_json::{Map, Value};
use serde_path_to_error::Segment as ErrorStep;

use crate::schema::Schema;

/// A larger string or schemaless value is left out of the small objects, each of which would copy it.
const MAX_BYSTANDER_BYTES: usize = 1024;

/// Reads a whole object as the function's type.
pub(super) type Read = fn(&Value) -> Result<(), serde_path_to_error::Error<serde_json::Error>>;

/// A path that goes through every item of the lists on its way, and every entry of the maps.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Place(Vec<Way>);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Way {
    Field(String),
    Items,
    Entries,
}

/// Says whether the value at the place stays. It is given the keys that lead to it, with `None` for
/// an item, and the value that the type saw at the end of each.
type Judge<'a> = &'a mut dyn FnMut(&[(Option<&str>, &Value)]) -> bool;

impl Place {
    /// The place of the value at which serde stopped. `None` if that is not known.
    pub(super) fn new(steps: &[&ErrorStep], mut schema: &Schema) -> Option<Self> {
        let mut ways = Vec::new();
        for step in steps {
            let (way, child) = match step {
                ErrorStep::Seq { .. } => (Way::Items, schema.item()),
                ErrorStep::Map { key } | ErrorStep::Enum { variant: key } => {
                    match schema.properties.get(key.as_str()) {
                        Some(field) => (Way::Field(key.clone()), Some(field)),
                        None => (Way::Entries, schema.value()),
                    }
                }
                ErrorStep::Unknown => return None,
            };
            ways.push(way);
            schema = child.unwrap_or(Schema::any());
        }
        (!ways.is_empty()).then_some(Self(ways))
    }

    /// Returns whether there were any. `input` is the object with its gaps filled.
    pub(super) fn remove_unfit(
        &self,
        object: &mut Value,
        input: &Value,
        schema: &Schema,
        read: Read,
    ) -> bool {
        let root = slim(input, schema);
        let mut is_readable = |trail: &[(Option<&str>, &Value)]| {
            let Err(error) = read(&probe(&root, schema, &self.0, trail)) else {
                return true;
            };
            // Anything else that is wrong with the small object says nothing about this value.
            let steps: Vec<&ErrorStep> = error.path().iter().collect();
            let mut pairs = steps.iter().zip(trail);
            steps.len() != trail.len() || !pairs.all(|(step, (key, _))| key_of(step) == *key)
        };
        retain(object, input, &self.0, &mut Vec::new(), &mut is_readable)
    }

    pub(super) fn remove_all(&self, object: &mut Value) -> bool {
        let input = object.clone();
        retain(object, &input, &self.0, &mut Vec::new(), &mut |_| false)
    }
}

fn key_of(step: &ErrorStep) -> Option<&str> {
    match step {
        ErrorStep::Map { key } | ErrorStep::Enum { variant: key } => Some(key),
        ErrorStep::Seq { .. } | ErrorStep::Unknown => None,
    }
}

/// Takes out the values at the end of `ways` that do not stay. Returns whether there were any.
fn retain<'a>(
    value: &mut Value,
    input: &'a Value,
    ways: &[Way],
    trail: &mut Vec<(Option<&'a str>, &'a Value)>,
    stays: Judge<'_>,
) -> bool {
    let Some((way, rest)) = ways.split_first() else {
        return false;
    };
    let mut removed = false;
    let mut visit = |key: Option<&'a str>, child: &mut Value, input: &'a Value| {
        trail.push((key, input));
        let child_stays = !rest.is_empty() || stays(trail);
        removed |= !child_stays || retain(child, input, rest, trail, stays);
        trail.pop();
        child_stays
    };
    match (value, input) {
        (Value::Array(items), Value::Array(inputs)) if *way == Way::Items => {
            let mut inputs = inputs.iter();
            items.retain_mut(|item| inputs.next().is_none_or(|input| visit(None, item, input)));
        }
        (Value::Object(fields), Value::Object(inputs)) => fields.retain(|name, field| {
            let is_on_the_way =
                matches!(way, Way::Field(wanted) if wanted == name) || *way == Way::Entries;
            match inputs.get_key_value(name) {
                Some((name, input)) if is_on_the_way => visit(Some(name), field, input),
                _ => true,
            }
        }),
        _ => {}
    }
    removed
}

/// The slim object with the trail's last value in it, and slim copies of those on the way.
fn probe(
    root: &Value,
    mut schema: &Schema,
    ways: &[Way],
    trail: &[(Option<&str>, &Value)],
) -> Value {
    let mut probe = root.clone();
    let mut place = &mut probe;
    for (depth, (key, value)) in trail.iter().enumerate() {
        schema = key
            .map_or(schema.item(), |key| schema.field(key))
            .unwrap_or(Schema::any());
        let child = if depth + 1 == trail.len() {
            (*value).clone()
        } else {
            slim(value, schema)
        };
        if ways[depth] == Way::Entries {
            *place = Value::Object(Map::new());
        }
        // `retain` has come through an object for each key, and through a list otherwise.
        place = match key {
            Some(key) => &mut place[*key],
            None => {
                *place = Value::Array(vec![Value::Null]);
                &mut place[0]
            }
        };
        *place = child;
    }
    probe
}

/// The value with its lists and maps emptied, and without what else could make it large.
fn slim(value: &Value, schema: &Schema) -> Value {
    let mut room = MAX_BYSTANDER_BYTES;
    match value {
        Value::Array(_) => Value::Array(Vec::new()),
        Value::Object(fields) if !schema.properties.is_empty() => {
            let mut declared = Map::new();
            for (name, schema) in &schema.properties {
                if let Some(field) = fields.get(&**name) {
                    declared.insert(name.to_string(), slim(field, schema));
                }
            }
            Value::Object(declared)
        }
        Value::Object(_) if schema.values.is_some() || !fits(value, &mut room) => {
            Value::Object(Map::new())
        }
        Value::String(_) if !fits(value, &mut room) => Value::String(String::new()),
        small => small.clone(),
    }
}

/// Takes about the value's size out of `room`, and looks no further once that is gone.
fn fits(value: &Value, room: &mut usize) -> bool {
    let own = size_of::<Value>() + value.as_str().map_or(0, str::len);
    let Some(left) = room.checked_sub(own) else {
        return false;
    };
    *room = left;
    match value {
        Value::Array(items) => items.iter().all(|item| fits(item, room)),
        Value::Object(fields) => fields.values().all(|field| fits(field, room)),
        _ => true,
    }
}
