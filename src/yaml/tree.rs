//! A YAML value with the position of each of its parts.

use std::{fmt, sync::Arc};

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::{Location, Spanned};

use crate::{
    json::Step,
    problem::{Position, Problem, Source},
};

#[derive(Clone, Debug)]
pub(crate) struct Tree {
    pub(crate) content: Content,
    pub(crate) position: Position,
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    Scalar(Value),
    List(Vec<Tree>),
    Map(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) key: String,
    pub(crate) position: Position,
    pub(crate) value: Tree,
}

impl Tree {
    pub(super) fn locate(parsed: Spanned<Parsed>, source: &Arc<Source>) -> Self {
        let position = |at: Location| Position {
            source: Arc::clone(source),
            line: at.line() as usize,
            column: at.column() as usize,
        };
        let entry = |(key, value): (Spanned<String>, Spanned<Parsed>)| Entry {
            key: key.value,
            position: position(key.defined),
            value: Self::locate(value, source),
        };
        let content = match parsed.value {
            Parsed::Scalar(value) => Content::Scalar(value),
            Parsed::List(items) => Content::List(
                items
                    .into_iter()
                    .map(|item| Self::locate(item, source))
                    .collect(),
            ),
            Parsed::Map(entries) => Content::Map(entries.into_iter().map(entry).collect()),
        };
        Self {
            content,
            position: position(parsed.defined),
        }
    }

    pub(crate) fn entries(&self) -> Option<&[Entry]> {
        if let Content::Map(entries) = &self.content {
            Some(entries)
        } else {
            None
        }
    }

    pub(crate) fn items(&self) -> Option<&[Tree]> {
        if let Content::List(items) = &self.content {
            Some(items)
        } else {
            None
        }
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        if let Content::Scalar(value) = &self.content {
            value.as_str()
        } else {
            None
        }
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self.content, Content::Scalar(Value::Null))
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Tree> {
        self.entries()?
            .iter()
            .find(|entry| entry.key == key)
            .map(|entry| &entry.value)
    }

    pub(crate) fn at(&self, keys: &[&str]) -> Option<&Tree> {
        keys.iter().try_fold(self, |tree, key| tree.get(key))
    }

    /// The value at a path, or the last one on the way to it.
    pub(crate) fn nearest(&self, path: &[Step]) -> &Tree {
        let child = match path.first() {
            Some(Step::Field(name)) => self.get(name),
            Some(Step::Index(index)) => self.items().and_then(|items| items.get(*index)),
            _ => None,
        };
        child.map_or(self, |child| child.nearest(&path[1..]))
    }

    /// A list's items, or else the value alone.
    pub(crate) fn one_or_more(&self) -> &[Tree] {
        self.items().unwrap_or(std::slice::from_ref(self))
    }

    /// How many values this holds, itself included.
    pub(crate) fn count(&self) -> usize {
        let values = self
            .entries()
            .unwrap_or_default()
            .iter()
            .map(|entry| &entry.value);
        1 + values
            .chain(self.items().unwrap_or_default())
            .map(Self::count)
            .sum::<usize>()
    }

    /// The string under `key`, or an empty one.
    pub(crate) fn text(&self, key: &str) -> &str {
        self.get(key).and_then(Self::as_str).unwrap_or_default()
    }

    /// The objects in a `List` or an array, or else the document itself.
    pub(crate) fn objects(&self) -> &[Tree] {
        let listed = self
            .get("items")
            .filter(|_| self.text("kind").ends_with("List"));
        listed
            .unwrap_or(self)
            .items()
            .unwrap_or(std::slice::from_ref(self))
    }

    pub(crate) fn to_value(&self) -> Value {
        match &self.content {
            Content::Scalar(value) => value.clone(),
            Content::List(items) => items.iter().map(Self::to_value).collect(),
            Content::Map(entries) => entries
                .iter()
                .map(|entry| (entry.key.clone(), entry.value.to_value()))
                .collect(),
        }
    }

    pub(crate) fn problem(&self, message: impl Into<String>) -> Problem {
        Problem::new(message).at(&self.position)
    }
}

pub(super) enum Parsed {
    Scalar(Value),
    List(Vec<Spanned<Parsed>>),
    Map(Vec<(Spanned<String>, Spanned<Parsed>)>),
}

impl<'de> Deserialize<'de> for Parsed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

macro_rules! scalars {
    ($($visit:ident: $type:ty),*) => {$(
        fn $visit<E>(self, value: $type) -> Result<Parsed, E> {
            Ok(Parsed::Scalar(value.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for AnyValue {
    type Value = Parsed;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Parsed, E> {
        Ok(Parsed::Scalar(Value::Null))
    }

    fn visit_none<E>(self) -> Result<Parsed, E> {
        Ok(Parsed::Scalar(Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Parsed, A::Error> {
        std::iter::from_fn(|| seq.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Parsed::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Parsed, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Parsed::Map)
    }
}

/// Keys keep their order.
impl serde::Serialize for Tree {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.content {
            Content::Scalar(value) => value.serialize(serializer),
            Content::List(items) => serializer.collect_seq(items),
            Content::Map(entries) => {
                serializer.collect_map(entries.iter().map(|entry| (&entry.key, &entry.value)))
            }
        }
    }
}
