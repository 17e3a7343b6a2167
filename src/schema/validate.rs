//! Checks a value's own type, enum, bounds, length and pattern. That is what conversion
//! asks of a kept value. [`audit`](super::audit) checks the rest.

use std::{cmp::Ordering, collections::HashSet, sync::OnceLock};

use regex::Regex;
use serde_json::Value;

use super::Schema;
use crate::{go_regex, json::Node};

/// The part of a schema that a value breaks. It prints as that part's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub(crate) enum Violation {
    #[error("type")]
    Type,
    #[error("set of fields")]
    UnknownField,
    #[error("enum")]
    Enum,
    #[error("bounds")]
    Bounds,
    #[error("multipleOf")]
    MultipleOf,
    #[error("length")]
    Length,
    #[error("pattern")]
    Pattern,
    #[error("list keys")]
    ListKeys,
}

#[derive(Debug, Default)]
pub(crate) struct Constraints {
    pub(crate) choices: Vec<Value>,
    pub(crate) minimum: Option<Bound>,
    pub(crate) maximum: Option<Bound>,
    pub(crate) multiple_of: Option<f64>,
    /// Of a string's characters, a list's items or an object's fields.
    pub(crate) min_size: Option<usize>,
    pub(crate) max_size: Option<usize>,
    pub(crate) pattern: Option<String>,
    pub(crate) format: String,
    compiled: OnceLock<Option<Regex>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bound {
    pub(crate) value: f64,
    pub(crate) exclusive: bool,
}

impl Constraints {
    /// `None` if the schema sets none.
    pub(super) fn parse(source: &Value) -> Option<Self> {
        let bound = |name: &str, exclusive: &str| {
            source[name].as_f64().map(|value| Bound {
                value,
                exclusive: source[exclusive] == true,
            })
        };
        let size = |names: [&str; 3]| {
            names
                .iter()
                .find_map(|name| source[name].as_u64()?.try_into().ok())
        };
        let constraints = Self {
            choices: source["enum"].as_array().cloned().unwrap_or_default(),
            minimum: bound("minimum", "exclusiveMinimum"),
            maximum: bound("maximum", "exclusiveMaximum"),
            multiple_of: source["multipleOf"].as_f64(),
            min_size: size(["minLength", "minItems", "minProperties"]),
            max_size: size(["maxLength", "maxItems", "maxProperties"]),
            pattern: source["pattern"].as_str().map(str::to_owned),
            format: source["format"].as_str().unwrap_or_default().to_owned(),
            compiled: OnceLock::new(),
        };
        let numeric = constraints.minimum.or(constraints.maximum).is_some()
            || constraints.multiple_of.is_some();
        let textual = constraints.pattern.is_some() || !constraints.format.is_empty();
        let sized = constraints.min_size.or(constraints.max_size).is_some();
        (numeric || textual || sized || !constraints.choices.is_empty()).then_some(constraints)
    }

    /// The limit that the value breaks.
    fn broken_by(&self, node: &Node) -> Option<Violation> {
        if !self.choices.is_empty()
            && !self
                .choices
                .iter()
                .any(|choice| Node::from(choice) == *node)
        {
            return Some(Violation::Enum);
        }
        let size = match node {
            Node::Number(_) => return self.broken_by_number(node),
            Node::String(text) if !self.matches(text) => return Some(Violation::Pattern),
            Node::String(text) => text.chars().count(),
            _ => node
                .items()
                .map(<[_]>::len)
                .or(node.fields().map(<[_]>::len))?,
        };
        (self.min_size.is_some_and(|min| size < min) || self.max_size.is_some_and(|max| size > max))
            .then_some(Violation::Length)
    }

    fn broken_by_number(&self, node: &Node) -> Option<Violation> {
        let Some(number) = node.as_f64() else {
            return Some(Violation::Bounds);
        };
        let passes = |bound: Option<Bound>, outside: Ordering| {
            bound.is_some_and(|bound| {
                let order = number.partial_cmp(&bound.value);
                order == Some(outside) || (bound.exclusive && order == Some(Ordering::Equal))
            })
        };
        if passes(self.minimum, Ordering::Less) || passes(self.maximum, Ordering::Greater) {
            return Some(Violation::Bounds);
        }
        let step = self.multiple_of?;
        if let Some(rest) = node
            .as_integer()
            .filter(|_| step.fract() == 0.0)
            .and_then(|whole| whole.checked_rem(step as i128))
        {
            return (rest != 0).then_some(Violation::MultipleOf);
        }
        let steps = number / step;
        ((steps - steps.round()).abs() > 1e-9 * steps.abs().max(1.0))
            .then_some(Violation::MultipleOf)
    }

    /// A pattern that only Go can compile holds nothing back.
    fn matches(&self, text: &str) -> bool {
        let compiled = self
            .compiled
            .get_or_init(|| Regex::new(&go_regex::translate(self.pattern.as_ref()?)).ok());
        compiled
            .as_ref()
            .is_none_or(|pattern| pattern.is_match(text))
    }
}

impl Schema {
    /// Gives the first thing that the value breaks.
    pub(crate) fn validate(&self, node: &Node) -> Result<(), Violation> {
        if node.is_null() {
            return if self.nullable {
                Ok(())
            } else {
                Err(Violation::Type)
            };
        }
        self.validate_outside(node)?;
        // A schemaless value can be large, and need not be opened.
        if self.takes_anything() && self.values.is_none() && self.items.is_none() {
            return Ok(());
        }
        for (name, value) in node.fields().unwrap_or_default() {
            self.field(name)
                .ok_or(Violation::UnknownField)?
                .validate(value)?;
        }
        let items = node.items().unwrap_or_default();
        for item in items {
            self.item().ok_or(Violation::Type)?.validate(item)?;
        }
        if self.repeats_a_key(items) {
            return Err(Violation::ListKeys);
        }
        Ok(())
    }

    /// Whether the items repeat a key of this list.
    pub(super) fn repeats_a_key(&self, items: &[Node]) -> bool {
        let Some(keys) = self.item_keys() else {
            return false;
        };
        let mut seen = HashSet::new();
        let mut identities = items.iter().filter_map(|item| keys.identify(item));
        !identities.all(|identity| seen.insert(identity))
    }

    /// As [`Self::validate`], without looking at children.
    pub(crate) fn validate_outside(&self, node: &Node) -> Result<(), Violation> {
        if !self.of_type.admits(node.token()) {
            return Err(Violation::Type);
        }
        self.constraints
            .as_ref()
            .and_then(|constraints| constraints.broken_by(node))
            .map_or(Ok(()), Err)
    }

    /// Whether every object in the value has its required fields.
    pub(crate) fn has_required(&self, node: &Node) -> bool {
        let (fields, items) = (
            node.fields().unwrap_or_default(),
            node.items().unwrap_or_default(),
        );
        (!node.is_object() || self.required.iter().all(|name| node.get(name).is_some()))
            && fields.iter().all(|(name, value)| {
                self.field(name)
                    .is_none_or(|schema| schema.has_required(value))
            })
            && items
                .iter()
                .all(|item| self.item().is_none_or(|schema| schema.has_required(item)))
    }
}
