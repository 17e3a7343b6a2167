//! Values that stand in for the fields that a partial object lacks.
//!
//! A placeholder has two aims. The function must accept it, so it fits the schema where it can. And
//! it must differ from round to round, even after the function has converted it, since that is how
//! its traces in the result are found.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use crate::{
    json::{Node, Pattern, Segment},
    schema::{Bound, Schema, Type},
};

/// A string for even rounds and one for odd rounds, in the same syntax.
type TextPair = [&'static str; 2];

const ADDRESSES: TextPair = ["192.0.2.1", "198.51.100.20"];
const URLS: TextPair = ["https://a.example/a", "http://bb.example:20/bb"];
const TIMESTAMPS: TextPair = ["2001-01-01T01:01:01Z", "2020-10-20T20:20:20Z"];

/// In the order in which they are offered to a function that parses its input.
const TEXTS: [TextPair; 12] = [
    ["1", "20"],
    ["1s", "20m"],
    ["a", "bb"],
    ["a:1", "bb:20"],
    ["a/v1", "bb/v20"],
    ADDRESSES,
    ["192.0.2.0/24", "198.51.100.16/28"],
    URLS,
    TIMESTAMPS,
    ["1 1 1 1 1", "2 2 2 2 2"],
    ["{}", "{\"a\":1}"],
    ["1.1.1", "2.20.2"],
];

/// How many string fields are tried with a syntax of their own. Each takes two dozen attempts.
const MAX_EXCEPTIONS: usize = 4;

/// Beside such a field, the other strings are tried only as numbers and as durations.
const PAIRS_BESIDE_AN_EXCEPTION: usize = 2;

/// It takes two results to see what differs.
const MIN_ROUNDS: usize = 2;

/// An enum has a round for each value, since a function may map several to one. Each round is a
/// call.
const MAX_ROUNDS: usize = 8;

/// Still more than zero after a change of unit, as from milliseconds to minutes.
const LARGE_NUMBER: f64 = 61_001.0;

/// Takes its place for integers of 8 and 16 bits.
const LARGE_BYTE: f64 = 101.0;

/// Which of [`TEXTS`] the strings get: one pair for all, but for at most one field.
///
/// With any pair but the first, numbers are small and not zero, in case one of them was at fault.
#[derive(Clone, Default)]
pub(super) struct Choice {
    usual: usize,
    exception: Option<(Pattern, usize)>,
}

impl Choice {
    /// What to try when the default has failed, if the strings at `texts` were made up: first each
    /// other pair for them all, and then each pair for one of them.
    pub(super) fn alternatives(texts: &BTreeSet<Pattern>) -> impl Iterator<Item = Self> {
        // Without strings, the second pair is still worth a try for its numbers.
        let last_pair = if texts.is_empty() { 1 } else { TEXTS.len() - 1 };
        let exceptions = if texts.len() > 1 { MAX_EXCEPTIONS } else { 0 };
        let uniform = (1..=last_pair).map(Self::uniform);
        let mixed = texts.iter().take(exceptions).flat_map(Self::with_exception);
        uniform.chain(mixed)
    }

    fn uniform(usual: usize) -> Self {
        Self {
            usual,
            exception: None,
        }
    }

    fn with_exception(path: &Pattern) -> Vec<Self> {
        let mut choices = Vec::new();
        for usual in 0..PAIRS_BESIDE_AN_EXCEPTION {
            for pair in 0..TEXTS.len() {
                let exception = Some((path.clone(), pair));
                choices.push(Self { usual, exception });
            }
        }
        choices
    }

    fn pair_at(&self, path: &Pattern) -> usize {
        match &self.exception {
            Some((exception, pair)) if exception == path => *pair,
            _ => self.usual,
        }
    }
}

/// A place whose value was made up.
pub(super) struct Gap {
    pub(super) path: Pattern,
    /// How many rounds it takes to try its placeholders.
    pub(super) rounds: usize,
}

/// Fills the gaps in one object.
pub(super) struct Filler<'a> {
    /// Fields that the Rust type needs although its schema does not say so.
    needed: &'a BTreeSet<Pattern>,
    choice: &'a Choice,
    /// Each round gets other placeholders.
    round: usize,
    gaps: Vec<Gap>,
}

impl<'a> Filler<'a> {
    pub(super) fn new(needed: &'a BTreeSet<Pattern>, choice: &'a Choice, round: usize) -> Self {
        Self {
            needed,
            choice,
            round,
            gaps: Vec::new(),
        }
    }

    /// Gives a placeholder to each field that is missing, and is required, has a default or is
    /// needed.
    pub(super) fn fill_object(mut self, object: &mut Value, root: &Schema) -> Vec<Gap> {
        self.fill(object, root, &mut Pattern::default());
        self.gaps
    }

    fn fill(&mut self, value: &mut Value, schema: &Schema, path: &mut Pattern) {
        if let (Value::Array(items), Some(item_schema)) = (&mut *value, &schema.items) {
            path.0.push(Segment::Items);
            for item in items {
                self.fill(item, item_schema, path);
            }
            path.0.pop();
        }

        let Value::Object(fields) = value else { return };
        if let Some(entry_schema) = &schema.values {
            path.0.push(Segment::Values);
            for entry in fields.values_mut() {
                self.fill(entry, entry_schema, path);
            }
            path.0.pop();
        }

        for (name, property) in &schema.properties {
            path.0.push(Segment::Field(name.clone()));
            // Apply leaves `null` where it removed something.
            if fields.get(&**name).is_none_or(Value::is_null) {
                fields.remove(&**name);
                if schema.is_required(name)
                    || property.default.is_some()
                    || self.needed.contains(path)
                {
                    fields.insert(name.to_string(), self.placeholder(property, path));
                }
            }
            // A struct that was just made up has gaps of its own.
            if let Some(field) = fields.get_mut(&**name) {
                self.fill(field, property, path);
            }
            path.0.pop();
        }
    }

    /// A list or map is empty in even rounds, and has one member in odd ones. A struct is empty.
    fn placeholder(&mut self, schema: &Schema, path: &Pattern) -> Value {
        let choices = schema.choices().iter().filter(|choice| !choice.is_null());
        let choices: Vec<&Value> = choices.collect();
        self.gaps.push(Gap {
            path: path.clone(),
            rounds: choices.len().clamp(MIN_ROUNDS, MAX_ROUNDS),
        });
        if !choices.is_empty() {
            return choices[self.round % choices.len()].clone();
        }

        let side = self.round % 2;
        let is_odd = side == 1;
        let pair = self.choice.pair_at(path);
        match (schema.of_type, &schema.items, &schema.values) {
            (Type::Boolean, ..) => is_odd.into(),
            (Type::Integer | Type::Number | Type::IntOrString, ..) => {
                numbers(schema, pair)[side].into()
            }
            // The schema's own example comes first: it is the author's way to show the syntax.
            (Type::String, ..) => match schema.example.as_deref().and_then(Value::as_str) {
                Some(example) if is_odd => with_other_digits(example).into(),
                Some(example) => example.into(),
                None => texts(schema, pair)[side].into(),
            },
            (Type::Array, Some(item), _) if is_odd => {
                json!([self.placeholder(item, &path.child(Segment::Items))])
            }
            (Type::Array, ..) => json!([]),
            (_, _, Some(value)) if is_odd => {
                json!({"a": self.placeholder(value, &path.child(Segment::Values))})
            }
            _ => Value::Object(Map::new()),
        }
    }
}

/// Two numbers within the schema's bounds. With the first pair they are far apart, so that they
/// still differ after a change of unit.
fn numbers(schema: &Schema, pair: usize) -> [i64; 2] {
    let is_narrow = schema.format().ends_with("int8") || schema.format().ends_with("int16");
    let [low, high] = match pair {
        0 if is_narrow => [0.0, LARGE_BYTE],
        0 => [0.0, LARGE_NUMBER],
        _ => [1.0, 2.0],
    };

    let mut least = f64::MIN;
    let mut most = f64::MAX;
    if let Some(constraints) = &schema.constraints {
        if let Some(minimum) = constraints.minimum {
            least = (minimum.value + margin(minimum)).ceil();
        }
        if let Some(maximum) = constraints.maximum {
            most = (maximum.value - margin(maximum)).floor();
        }
    }

    // Each leaves room for the other, if the bounds allow two numbers at all.
    let low = f64::min(low, most - 1.0).max(least);
    let high = f64::max(high, low + 1.0).min(most);
    [low as i64, high as i64]
}

/// How far a whole number stays inside a bound.
fn margin(bound: Bound) -> f64 {
    if bound.exclusive { 1.0 } else { 0.0 }
}

/// Two strings of the schema's format, or else the first pair from `pair` on that the schema
/// allows.
fn texts(schema: &Schema, pair: usize) -> TextPair {
    if let Some(texts) = texts_of_format(schema.format()) {
        return texts;
    }
    for texts in TEXTS[pair..].iter().chain(&TEXTS[..pair]) {
        if texts
            .iter()
            .all(|text| schema.validate(&Node::string(*text)).is_ok())
        {
            return *texts;
        }
    }
    TEXTS[pair]
}

fn texts_of_format(format: &str) -> Option<TextPair> {
    match format {
        "date-time" => Some(TIMESTAMPS),
        "date" => Some(["2001-01-01", "2020-10-20"]),
        "byte" => Some(["YQ==", "YmI="]),
        "ip" | "ipv4" => Some(ADDRESSES),
        "ipv6" => Some(["2001:db8::1", "2001:db8::20"]),
        "uri" => Some(URLS),
        "uuid" => Some([
            "11111111-1111-4111-8111-111111111111",
            "22222222-2222-4222-8222-222222222222",
        ]),
        _ => None,
    }
}

/// Another string of the same syntax: each digit changes, or if there is none, a letter is added.
fn with_other_digits(example: &str) -> String {
    let mut changed = String::with_capacity(example.len());
    for character in example.chars() {
        changed.push(match character {
            '1' => '2',
            '0'..='9' => '1',
            other => other,
        });
    }
    if changed == example {
        changed.push('a');
    }
    changed
}
