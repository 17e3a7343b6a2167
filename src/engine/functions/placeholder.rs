//! Values that stand in for the fields that a partial object lacks.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use crate::{
    json::{Node, Pattern, Segment},
    schema::{Schema, Type},
};

/// Pairs of strings, in the order in which they are offered to a function that parses its input.
pub(super) const TEXTS: [[&str; 2]; 12] = [
    ["1", "20"],
    ["1s", "20m"],
    ["a", "bb"],
    ["a:1", "bb:20"],
    ["a/v1", "bb/v20"],
    ["192.0.2.1", "198.51.100.20"],
    ["192.0.2.0/24", "198.51.100.16/28"],
    ["https://a.example/a", "http://bb.example:20/bb"],
    ["2001-01-01T01:01:01Z", "2020-10-20T20:20:20Z"],
    ["1 1 1 1 1", "2 2 2 2 2"],
    ["{}", "{\"a\":1}"],
    ["1.1.1", "2.20.2"],
];

/// Which pair the strings get: one for all, but for at most one field.
#[derive(Clone, Default)]
pub(super) struct Choice {
    pub(super) usual: usize,
    pub(super) exception: Option<(Pattern, usize)>,
}

/// Fills the gaps in one object.
pub(super) struct Filler<'a> {
    /// Fields that the Rust type needs although its schema does not say so.
    pub(super) needed: &'a BTreeSet<Pattern>,
    pub(super) choice: &'a Choice,
    /// Each round gets other placeholders.
    pub(super) round: usize,
    /// The scalars and lists that were made up, with the number of rounds that each needs.
    pub(super) gaps: Vec<(Pattern, usize)>,
}

impl Filler<'_> {
    pub(super) fn fill(&mut self, value: &mut Value, schema: &Schema, path: &mut Pattern) {
        let mut child =
            |filler: &mut Self, segment: Segment, work: &mut dyn FnMut(&mut Self, &mut Pattern)| {
                path.0.push(segment);
                work(filler, path);
                path.0.pop();
            };
        if let (Value::Array(items), Some(schema)) = (&mut *value, &schema.items) {
            child(self, Segment::Items, &mut |filler, path| {
                items
                    .iter_mut()
                    .for_each(|item| filler.fill(item, schema, path))
            });
        }
        let Value::Object(fields) = value else { return };
        if let Some(schema) = &schema.values {
            child(self, Segment::Values, &mut |filler, path| {
                fields
                    .values_mut()
                    .for_each(|value| filler.fill(value, schema, path))
            });
        }
        for (name, property) in schema.properties.iter() {
            child(self, Segment::Field(name.clone()), &mut |filler, path| {
                if fields.get(&**name).is_none_or(Value::is_null) {
                    // Apply leaves `null` where it removed something.
                    fields.remove(&**name);
                    if schema.is_required(name)
                        || property.default.is_some()
                        || filler.needed.contains(path)
                    {
                        fields.insert(name.to_string(), filler.placeholder(property, path));
                    }
                }
                if let Some(value) = fields.get_mut(&**name) {
                    filler.fill(value, property, path);
                }
            });
        }
    }

    fn placeholder(&mut self, schema: &Schema, path: &Pattern) -> Value {
        let choices: Vec<&Value> = schema
            .choices()
            .iter()
            .filter(|choice| !choice.is_null())
            .collect();
        self.gaps.push((path.clone(), choices.len().clamp(2, 8)));
        if !choices.is_empty() {
            return choices[self.round % choices.len()].clone();
        }
        let second = self.round % 2 == 1;
        let pair = self
            .choice
            .exception
            .as_ref()
            .filter(|(at, _)| at == path)
            .map_or(self.choice.usual, |(_, pair)| *pair);
        match (schema.of_type, &schema.items, &schema.values) {
            (Type::Boolean, ..) => second.into(),
            (Type::Integer | Type::Number | Type::IntOrString, ..) => number(schema, second, pair),
            (Type::String, ..) => text(schema, second, pair),
            (Type::Array, Some(item), _) if second => {
                json!([self.placeholder(item, &path.child(Segment::Items))])
            }
            (Type::Array, ..) => json!([]),
            (_, _, Some(value)) if second => {
                json!({"a": self.placeholder(value, &path.child(Segment::Values))})
            }
            _ => Value::Object(Map::new()),
        }
    }
}

/// Far apart at first, so that the two still differ after a change of unit.
fn number(schema: &Schema, second: bool, pair: usize) -> Value {
    let small = schema.format().ends_with("int8") || schema.format().ends_with("int16");
    let [low, high] = if pair == 0 {
        [0.0, if small { 101.0 } else { 61_001.0 }]
    } else {
        [1.0, 2.0]
    };
    let bound = |bound: Option<crate::schema::Bound>, inwards: f64| {
        bound.map(|bound| bound.value + if bound.exclusive { inwards } else { 0.0 })
    };
    let limits = schema.constraints.as_deref();
    let least = bound(limits.and_then(|limits| limits.minimum), 1.0)
        .unwrap_or(f64::MIN)
        .ceil();
    let most = bound(limits.and_then(|limits| limits.maximum), -1.0)
        .unwrap_or(f64::MAX)
        .floor();
    let low = f64::min(low, most - 1.0).max(least);
    (if second {
        f64::max(high, low + 1.0).min(most)
    } else {
        low
    } as i64)
        .into()
}

/// The schema's own example or default comes first: it is the author's way to show the syntax.
fn text(schema: &Schema, second: bool, pair: usize) -> Value {
    let by_format = match schema.format() {
        "date-time" => Some(TEXTS[8]),
        "date" => Some(["2001-01-01", "2020-10-20"]),
        "byte" => Some(["YQ==", "YmI="]),
        "ip" | "ipv4" => Some(TEXTS[5]),
        "ipv6" => Some(["2001:db8::1", "2001:db8::20"]),
        "uri" => Some(TEXTS[7]),
        "uuid" => Some([
            "11111111-1111-4111-8111-111111111111",
            "22222222-2222-4222-8222-222222222222",
        ]),
        _ => None,
    };
    let valid = |texts: &&[&str; 2]| {
        texts
            .iter()
            .all(|text| schema.validate(&Node::string(*text)).is_ok())
    };
    let texts = by_format.or_else(|| {
        TEXTS
            .iter()
            .cycle()
            .skip(pair)
            .take(TEXTS.len())
            .find(valid)
            .copied()
    });
    match schema.example.as_deref().and_then(Value::as_str) {
        Some(example) if second => next_digits(example).into(),
        Some(example) => example.into(),
        None => texts.unwrap_or(TEXTS[pair])[usize::from(second)].into(),
    }
}

/// Another string of the same syntax: each digit changes, or else the last letter.
fn next_digits(example: &str) -> String {
    let changed: String = example
        .chars()
        .map(|c| {
            if !c.is_ascii_digit() {
                c
            } else if c == '1' {
                '2'
            } else {
                '1'
            }
        })
        .collect();
    if changed == example {
        format!("{example}a")
    } else {
        changed
    }
}
