//! What a CRD says about its objects.

mod audit;
mod crd;
mod defaults;
mod formats;
mod logic;
pub(crate) mod names;
mod parse;
mod prune;
mod rule;
mod validate;

use std::sync::{Arc, LazyLock};

use serde_json::Value;

use crate::json::{ByName, ItemKeys, Pattern, Segment, Step, Text, Token};
pub(crate) use audit::{Audit, Broken, Finding};
pub(crate) use crd::{Crd, ServiceName};
use logic::Logic;
pub(crate) use prune::MisfitReason;
use rule::Rule;
pub(crate) use validate::{Bound, Constraints, Violation};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    #[default]
    Any,
    Boolean,
    Integer,
    Number,
    String,
    IntOrString,
    Array,
    Object,
}

#[derive(Debug, Default)]
pub(crate) struct Schema {
    pub(crate) of_type: Type,
    pub(crate) nullable: bool,
    /// Sorted by name.
    pub(crate) properties: ByName<Schema>,
    /// The schema of a map's values.
    pub(crate) values: Option<Box<Schema>>,
    pub(crate) items: Option<Box<Schema>>,
    pub(crate) preserves_unknown: bool,
    /// Whether apply treats this object as one value.
    pub(crate) atomic: bool,
    /// A keyed list's keys, sorted; a set has an empty list of them.
    pub(crate) list_keys: Option<Vec<Arc<str>>>,
    /// Whether this field is a key of its list and has no default, and how many such an item has.
    is_key: bool,
    key_count: usize,
    /// Whether the API server drops this field when it is empty, as in embedded metadata.
    omits_empty: bool,
    pub(crate) required: Vec<String>,
    pub(crate) default: Option<Box<Value>>,
    pub(crate) example: Option<Box<Value>>,
    pub(crate) description: String,
    pub(crate) constraints: Option<Box<Constraints>>,
    /// `x-kubernetes-validations`
    rules: Box<[Rule]>,
    logic: Option<Box<Logic>>,
    /// Whether this schema or one below it has a default.
    pub(crate) has_defaults: bool,
    /// Equal for schemas that prune alike. Never zero.
    pub(crate) shape: u64,
}

impl Type {
    pub(crate) fn admits(self, token: Token) -> bool {
        match token {
            _ if self == Self::Any => true,
            Token::Null => true,
            Token::Bool => self == Self::Boolean,
            Token::Integer => matches!(self, Self::Integer | Self::Number | Self::IntOrString),
            Token::Fraction => self == Self::Number,
            Token::String => matches!(self, Self::String | Self::IntOrString),
            Token::List => self == Self::Array,
            Token::Object => self == Self::Object,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Any => "any value",
            Self::Boolean => "boolean",
            Self::Integer => "integer",
            Self::Number => "number",
            Self::String => "string",
            Self::IntOrString => "integer or string",
            Self::Array => "list",
            Self::Object => "object",
        }
    }
}

impl Schema {
    /// The schema of a schemaless value.
    pub(crate) fn any() -> &'static Self {
        static ANY: LazyLock<Schema> = LazyLock::new(|| Schema {
            preserves_unknown: true,
            nullable: true,
            shape: 1,
            ..Schema::default()
        });
        &ANY
    }

    /// `None` if the field has no place.
    #[inline]
    pub(crate) fn field(&self, name: &str) -> Option<&Self> {
        self.properties.get(name).or_else(|| self.value())
    }

    /// The schema of fields that have none of their own.
    pub(crate) fn value(&self) -> Option<&Self> {
        let open = self.preserves_unknown && matches!(self.of_type, Type::Any | Type::Object);
        self.values.as_deref().or_else(|| open.then(Self::any))
    }

    /// `None` if this is not a list.
    pub(crate) fn item(&self) -> Option<&Self> {
        self.items.as_deref().or_else(|| match self.of_type {
            Type::Any if !self.preserves_unknown => Some(self),
            Type::Any | Type::Array => Some(Self::any()),
            _ => None,
        })
    }

    pub(crate) fn child(&self, segment: &Segment) -> Option<&Self> {
        match segment {
            Segment::Field(name) => self.field(name),
            Segment::Items => self.item(),
            Segment::Values => self.value(),
        }
    }

    /// The declared children.
    pub(crate) fn children(&self) -> impl Iterator<Item = (Segment, &Self)> {
        let fields = self
            .properties
            .iter()
            .map(|(name, child)| (Segment::Field(name.clone()), child));
        let values = self.values.as_deref().map(|child| (Segment::Values, child));
        fields
            .chain(values)
            .chain(self.items.as_deref().map(|child| (Segment::Items, child)))
    }

    pub(crate) fn at(&self, pattern: &Pattern) -> Option<&Self> {
        pattern.0.iter().try_fold(self, Self::child)
    }

    /// The schema of a place in an object, if it has one.
    pub(crate) fn find(&self, path: &[Step]) -> Option<&Self> {
        path.iter().try_fold(self, Self::step)
    }

    pub(crate) fn step(&self, step: &Step) -> Option<&Self> {
        match step {
            Step::Field(name) => self.field(name),
            Step::Item(_) | Step::Index(_) => self.item(),
        }
    }

    /// The schema's own path for a place in an object. It ends where the schema says no more.
    pub(crate) fn pattern_of(&self, path: &[Step]) -> Pattern {
        let is_in_metadata = path.first().is_some_and(|step| step.is_field("metadata"));
        let mut schema = self;
        let mut pattern = Pattern::default();
        for step in path {
            let (segment, child) = match step {
                Step::Field(name)
                    if is_in_metadata || schema.properties.contains_key(name.as_str()) =>
                {
                    (Segment::Field(name.as_str().into()), schema.field(name))
                }
                Step::Field(_) => (Segment::Values, schema.values.as_deref()),
                Step::Index(_) | Step::Item(_) => (Segment::Items, schema.items.as_deref()),
            };
            let Some(child) = child else { break };
            pattern.0.push(segment);
            schema = child;
        }
        pattern
    }

    /// The most characters, items or fields that a value may have.
    pub(crate) fn max_size(&self) -> Option<usize> {
        self.constraints.as_ref()?.max_size
    }

    pub(crate) fn item_keys(&self) -> Option<ItemKeys> {
        self.list_keys
            .as_ref()
            .map(|keys| ItemKeys(keys.iter().map(Text::from).collect()))
    }

    /// Whether apply gives this child a mark of its own: an item of a keyed list, or an undeclared field.
    pub(crate) fn is_entry(&self, step: &Step) -> bool {
        match step {
            Step::Field(name) => {
                self.value().is_some() && !self.properties.contains_key(name.as_str())
            }
            Step::Item(_) | Step::Index(_) => true,
        }
    }

    pub(crate) fn is_required(&self, name: &str) -> bool {
        self.required.iter().any(|required| required == name)
    }

    pub(crate) fn format(&self) -> &str {
        self.constraints
            .as_ref()
            .map_or("", |constraints| &constraints.format)
    }

    pub(crate) fn choices(&self) -> &[Value] {
        self.constraints
            .as_ref()
            .map_or(&[], |constraints| &constraints.choices)
    }
}
