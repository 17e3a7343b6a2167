//! The limits that a schema sets on one value, apart from its type and its children.

use std::sync::OnceLock;

use regex::Regex;
use serde_json::Value;

use super::Violation;
use crate::{go_regex, json::Node};

/// The relative error that `multipleOf` allows. In floating point, 0.3 is no exact multiple of 0.1.
const MULTIPLE_TOLERANCE: f64 = 1e-9;

#[derive(Debug, Default)]
pub(crate) struct Constraints {
    /// `enum`. Empty if any value will do.
    pub(crate) choices: Vec<Value>,
    pub(crate) minimum: Option<Bound>,
    pub(crate) maximum: Option<Bound>,
    pub(crate) multiple_of: Option<f64>,
    /// Of a string's characters, a list's items or an object's fields.
    pub(crate) min_size: Option<usize>,
    pub(crate) max_size: Option<usize>,
    /// In Go's syntax.
    pub(crate) pattern: Option<String>,
    /// Empty if there is none. It is not checked here, but in an audit.
    pub(crate) format: String,
    /// Most patterns are never needed, so each is compiled on first use.
    compiled: OnceLock<Option<Regex>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bound {
    pub(crate) value: f64,
    /// Whether the value itself is out of bounds.
    pub(crate) exclusive: bool,
}

impl Constraints {
    /// `None` if the schema sets none.
    pub(super) fn parse(source: &Value) -> Option<Self> {
        let constraints = Self {
            choices: source["enum"].as_array().cloned().unwrap_or_default(),
            minimum: Bound::parse(&source["minimum"], &source["exclusiveMinimum"]),
            maximum: Bound::parse(&source["maximum"], &source["exclusiveMaximum"]),
            multiple_of: source["multipleOf"].as_f64(),
            min_size: first_size(source, ["minLength", "minItems", "minProperties"]),
            max_size: first_size(source, ["maxLength", "maxItems", "maxProperties"]),
            pattern: source["pattern"].as_str().map(str::to_owned),
            format: source["format"].as_str().unwrap_or_default().to_owned(),
            compiled: OnceLock::new(),
        };
        (!constraints.is_empty()).then_some(constraints)
    }

    /// Gives the first limit that the value breaks.
    pub(super) fn check(&self, node: &Node) -> Result<(), Violation> {
        let mut choices = self.choices.iter();
        if !self.choices.is_empty() && !choices.any(|choice| Node::from(choice) == *node) {
            return Err(Violation::Enum);
        }
        match node {
            Node::Number(_) => self.check_number(node),
            Node::String(text) if !self.matches(text) => Err(Violation::Pattern),
            Node::String(text) => self.check_size(text.chars().count()),
            Node::List(_) => self.check_size(node.items().unwrap_or_default().len()),
            Node::Object(_) => self.check_size(node.fields().unwrap_or_default().len()),
            Node::Null | Node::Bool(_) | Node::Deep(_) => Ok(()),
        }
    }

    fn is_empty(&self) -> bool {
        self.choices.is_empty()
            && self.minimum.is_none()
            && self.maximum.is_none()
            && self.multiple_of.is_none()
            && self.min_size.is_none()
            && self.max_size.is_none()
            && self.pattern.is_none()
            && self.format.is_empty()
    }

    fn check_size(&self, size: usize) -> Result<(), Violation> {
        let allowed = self.min_size.unwrap_or(0)..=self.max_size.unwrap_or(usize::MAX);
        if !allowed.contains(&size) {
            return Err(Violation::Length);
        }
        Ok(())
    }

    fn check_number(&self, node: &Node) -> Result<(), Violation> {
        let number = node.as_f64().ok_or(Violation::Bounds)?;
        if let Some(minimum) = self.minimum
            && (number < minimum.value || minimum.excludes(number))
        {
            return Err(Violation::Bounds);
        }
        if let Some(maximum) = self.maximum
            && (number > maximum.value || maximum.excludes(number))
        {
            return Err(Violation::Bounds);
        }
        if let Some(step) = self.multiple_of
            && leaves_a_remainder(node, number, step)
        {
            return Err(Violation::MultipleOf);
        }
        Ok(())
    }

    /// A pattern that only Go can compile holds nothing back.
    fn matches(&self, text: &str) -> bool {
        match self.compiled.get_or_init(|| self.compile_pattern()) {
            Some(pattern) => pattern.is_match(text),
            None => true,
        }
    }

    fn compile_pattern(&self) -> Option<Regex> {
        Regex::new(&go_regex::translate(self.pattern.as_ref()?)).ok()
    }
}

impl Bound {
    fn parse(value: &Value, exclusive: &Value) -> Option<Self> {
        Some(Self {
            value: value.as_f64()?,
            exclusive: *exclusive == true,
        })
    }

    fn excludes(self, number: f64) -> bool {
        self.exclusive && number == self.value
    }
}

/// A schema has one type, so at most one of the keywords applies.
fn first_size(source: &Value, keywords: [&str; 3]) -> Option<usize> {
    let mut keywords = keywords.into_iter();
    keywords.find_map(|keyword| source[keyword].as_u64()?.try_into().ok())
}

/// `number` is the node's value, rounded to a float.
fn leaves_a_remainder(node: &Node, number: f64, step: f64) -> bool {
    // Integers are divided exactly, since the tolerance would let any large one pass.
    if let Some(whole) = node.as_integer()
        && step.fract() == 0.0
        && let Some(remainder) = whole.checked_rem(step as i128)
    {
        return remainder != 0;
    }
    let steps = number / step;
    (steps - steps.round()).abs() > MULTIPLE_TOLERANCE * steps.abs().max(1.0)
}
