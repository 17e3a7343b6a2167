//! Makes up objects from a schema.
//!
//! A value is found by trial: make a candidate, validate it, and try again if it fails. Early attempts
//! take what is likely to be convertible, such as `90s` for a field that a rule reads as a duration
//! (see [`hints`]). Later ones follow the schema's bounds and patterns (see [`scalars`]).
//!
//! A seed always gives the same objects, and `check --seed` relies on that. One random draw more, less
//! or in another order changes every object after it.

mod hints;
mod scalars;

use std::collections::HashSet;

use fastrand::Rng;

use super::{ENVELOPE, Subject};
use crate::{
    engine::Version,
    json::{Node, Pattern, Segment, Text},
    schema::{Crd, Schema, Type},
};
use hints::Hints;
use scalars::Regexes;

/// For results that must be the same in every run, such as the tables of `explain`.
pub(super) const FIXED_SEED: u64 = 1;

/// For one object. Nested lists with `minItems` would otherwise multiply without end.
const MAX_VALUES: usize = 20_000;
/// A larger `minItems` or `minProperties` is not met.
const MAX_ENTRIES: usize = 64;
/// A list or map has fewer entries than this, unless its schema asks for more.
const USUAL_ENTRIES: usize = 4;
/// From this depth on, a value without a schema is a string, so that it ends.
const MAX_SCHEMALESS_DEPTH: usize = 8;

const SCALAR_ATTEMPTS: usize = 24;
/// Few, because each makes everything inside the container again.
const CONTAINER_ATTEMPTS: usize = 2;
/// After this many the hints are given up, since the schema may refuse them all.
const HINTED_ATTEMPTS: usize = 8;

/// Each object has a density of its own, between 0.3 and 0.95, so some are sparse and some crowded.
const MIN_DENSITY: f32 = 0.3;
const DENSITY_RANGE: f32 = 0.65;
/// That of a value that replaces another.
const REPLACEMENT_DENSITY: f32 = 0.6;
/// One value in this many is `null`, where that can be. As many strings of a partial object are invalid.
const ODDITY_ODDS: u8 = 12;
/// One value in this many ignores its hints, so that unconvertible values are tried too.
const UNHINTED_ODDS: u8 = 4;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    /// Any valid object.
    Valid,
    /// Every field, one item in each list, and values that the rules can convert.
    Full,
    /// What server-side apply sends: required fields missing, nulls, values outside their enum.
    Partial,
}

pub(crate) struct Generator<'a> {
    crd: &'a Crd,
    /// Callers draw from it too, so that one seed decides a whole test.
    pub(super) rng: Rng,
    hints: Hints<'a>,
    regexes: Regexes,
    values_left: usize,
}

/// Where the generator is in the object that it is making, and what sort of object that is.
struct Place<'a> {
    version: &'a Version,
    path: Pattern,
    style: Style,
    /// The chance that an optional field is there.
    density: f32,
}

impl Place<'_> {
    fn is_root(&self) -> bool {
        self.path.0.is_empty()
    }
}

impl<'a> Generator<'a> {
    pub(super) fn new(subject: Subject<'a>, seed: u64) -> Self {
        Self {
            crd: &subject.route.crd,
            rng: Rng::with_seed(seed),
            hints: Hints::of(subject.definition),
            regexes: Regexes::default(),
            values_left: 0,
        }
    }

    pub(super) fn object(&mut self, version: &Version, style: Style) -> Node {
        self.values_left = MAX_VALUES;
        let density = match style {
            Style::Full => 1.0,
            Style::Valid | Style::Partial => MIN_DENSITY + DENSITY_RANGE * self.rng.f32(),
        };
        let mut root = Place {
            version,
            path: Pattern::default(),
            style,
            density,
        };
        let mut object = self.value(&version.schema, &mut root).unwrap_or_default();

        object.set("apiVersion", Node::string(version.api_version.as_str()));
        object.set("kind", Node::string(self.crd.kind.as_str()));
        if style != Style::Partial || self.rng.bool() {
            self.add_metadata(&mut object, density);
        }
        object
    }

    /// A valid value for one place. It may by chance be the one that is there.
    pub(super) fn value_at(&mut self, version: &Version, path: Pattern) -> Option<Node> {
        self.values_left = MAX_VALUES;
        let schema = version.schema.at(&path)?;
        let mut place = Place {
            version,
            path,
            style: Style::Valid,
            density: REPLACEMENT_DENSITY,
        };
        self.value(schema, &mut place)
    }

    fn add_metadata(&mut self, object: &mut Node, density: f32) {
        let name = ["metadata", "name"].map(Text::from);
        object.set_at(&name, Node::string("example"));
        if self.crd.namespaced {
            let namespace = ["metadata", "namespace"].map(Text::from);
            object.set_at(&namespace, Node::string("default"));
        }
        // In every version, since a client of any may set such a label by chance.
        for path in &self.hints.metadata {
            if self.rng.f32() < density {
                object.set_at(path, scalars::label_value(&mut self.rng));
            }
        }
    }

    /// `None` if no valid value was found.
    fn value(&mut self, schema: &Schema, place: &mut Place<'_>) -> Option<Node> {
        self.values_left = self.values_left.checked_sub(1)?;
        if let Some(oddity) = self.oddity(schema, place) {
            return Some(oddity);
        }

        let is_container = matches!(schema.of_type, Type::Object | Type::Array);
        let may_be_invalid = place.is_root() || (is_container && place.style == Style::Partial);
        let attempts = if is_container {
            CONTAINER_ATTEMPTS
        } else {
            SCALAR_ATTEMPTS
        };
        for attempt in 0..attempts {
            if let Some(value) = self.candidate(schema, place, attempt)
                && (may_be_invalid || is_valid(&value, schema))
            {
                return Some(value);
            }
        }
        None
    }

    /// Now and then, a value that conversions tend to forget.
    fn oddity(&mut self, schema: &Schema, place: &Place<'_>) -> Option<Node> {
        match (place.style, self.rng.u8(..ODDITY_ODDS)) {
            (Style::Partial, 0) if !place.is_root() => Some(Node::Null),
            (Style::Partial, 1) if schema.of_type == Type::String => {
                Some(Node::string("not-in-any-enum"))
            }
            (Style::Valid, 0) if schema.nullable && !place.is_root() => Some(Node::Null),
            _ => None,
        }
    }

    /// From the first source that has one: the rules, the schema's `enum`, its `example`, its type.
    fn candidate(
        &mut self,
        schema: &Schema,
        place: &mut Place<'_>,
        attempt: usize,
    ) -> Option<Node> {
        let is_full = place.style == Style::Full;
        let takes_hints = is_full || self.rng.u8(..UNHINTED_ODDS) > 0;
        if takes_hints
            && attempt < HINTED_ATTEMPTS
            && let Some(hints) = self.hints.values(place.version, &place.path)
        {
            return self.rng.choice(hints).cloned();
        }
        if let Some(choice) = self.rng.choice(schema.choices()) {
            return (!choice.is_null()).then(|| choice.into());
        }
        if let Some(example) = schema.example.as_deref()
            && attempt == 0
            && (is_full || self.rng.bool())
        {
            return Some(example.into());
        }
        self.of_type(schema, place, attempt)
    }

    fn of_type(&mut self, schema: &Schema, place: &mut Place<'_>, attempt: usize) -> Option<Node> {
        let style = place.style;
        let may_nest = place.path.0.len() < MAX_SCHEMALESS_DEPTH;
        let value = match schema.of_type {
            Type::Object => self.fields(schema, place),
            Type::Array => self.items(schema, place),
            Type::Boolean => Node::Bool(self.rng.bool()),
            Type::Number if attempt == 0 && self.rng.bool() => self.fraction()?,
            Type::Integer | Type::Number => self.integer(schema, style, attempt),
            Type::IntOrString if self.rng.bool() => self.integer(schema, style, attempt),
            Type::Any if !schema.properties.is_empty() || (may_nest && self.rng.bool()) => {
                self.fields(schema, place)
            }
            Type::String | Type::IntOrString | Type::Any => self.string(schema, style, attempt),
        };
        Some(value)
    }

    /// A struct's fields, and a map's entries.
    fn fields(&mut self, schema: &Schema, place: &mut Place<'_>) -> Node {
        let is_root = place.is_root();
        let mut fields = Vec::new();
        for (name, field_schema) in schema.properties.iter() {
            if is_root && ENVELOPE.contains(&&**name) {
                continue;
            }
            // An object without `spec` or `status` would test little.
            let is_needed = place.style != Style::Partial && (is_root || schema.is_required(name));
            if (is_needed || self.rng.f32() < place.density)
                && let Some(value) = self.child(Segment::Field(name.clone()), field_schema, place)
            {
                fields.push((name.into(), value));
            }
        }
        if !is_root && let Some(value_schema) = schema.value() {
            for index in 0..self.entry_count(schema, place.style) {
                if let Some(value) = self.child(Segment::Values, value_schema, place) {
                    fields.push((map_key(index).into(), value));
                }
            }
        }
        Node::object(fields)
    }

    fn items(&mut self, schema: &Schema, place: &mut Place<'_>) -> Node {
        let item_schema = schema.item().unwrap_or(Schema::any());
        let mut items = Vec::new();
        for _ in 0..self.entry_count(schema, place.style) {
            items.extend(self.child(Segment::Items, item_schema, place));
        }
        // The API server refuses a keyed list or a set with repeats, even in an apply.
        if let Some(keys) = schema.item_keys() {
            let mut seen = HashSet::new();
            items.retain(|item| keys.identify(item).is_some_and(|key| seen.insert(key)));
        }
        Node::list(items)
    }

    fn child(&mut self, segment: Segment, schema: &Schema, place: &mut Place<'_>) -> Option<Node> {
        place.path.0.push(segment);
        let value = self.value(schema, place);
        place.path.0.pop();
        value
    }

    fn entry_count(&mut self, schema: &Schema, style: Style) -> usize {
        let wanted = match style {
            Style::Full => 1,
            Style::Valid | Style::Partial => self.rng.usize(..USUAL_ENTRIES),
        };
        let least = min_size(schema).min(MAX_ENTRIES);
        let most = schema.max_size().unwrap_or(usize::MAX);
        wanted.max(least).min(most)
    }
}

/// What is inside a container was validated when it was made, but keys concern a list as a whole.
fn is_valid(value: &Node, schema: &Schema) -> bool {
    match schema.list_keys {
        Some(_) => schema.validate(value).is_ok(),
        None => schema.validate_outside(value).is_ok(),
    }
}

/// `minLength`, `minItems` or `minProperties`.
fn min_size(schema: &Schema) -> usize {
    match &schema.constraints {
        Some(constraints) => constraints.min_size.unwrap_or(0),
        None => 0,
    }
}

/// The second key has a dot and a slash, which need quoting in a path.
fn map_key(index: usize) -> String {
    match index {
        1 => "example.com/key".to_owned(),
        _ => format!("key{index}"),
    }
}
