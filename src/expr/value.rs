//! The values of a running expression, and the meter that they are paid from.

use std::{cmp::Ordering, collections::BTreeMap, rc::Rc, sync::Arc};

use regex::Regex;

use super::{Error, duration};
use crate::json::{Node, Text};

/// Counts steps. Once it has run out, every charge fails.
pub(super) struct Meter(Option<u64>);

impl Meter {
    pub(super) fn new(steps: u64) -> Self {
        Self(Some(steps))
    }

    pub(super) fn left(&self) -> u64 {
        self.0.unwrap_or(0)
    }

    #[inline]
    pub(super) fn charge(&mut self, steps: usize) -> Result<(), Error> {
        self.0 = self.0.and_then(|left| left.checked_sub(steps as u64));
        self.0
            .map(drop)
            .ok_or(Error::Borrowed("the expression ran out of steps"))
    }

    /// Pays for reading a value that may be a string.
    #[inline]
    pub(super) fn charge_text(&mut self, value: &Value) -> Result<(), Error> {
        self.charge_bytes(if let Value::String(text) = value {
            text.len()
        } else {
            0
        })
    }

    pub(super) fn charge_bytes(&mut self, bytes: usize) -> Result<(), Error> {
        self.charge(bytes / 16)
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key {
    Bool(bool),
    Int(i64),
    String(Text),
}

#[derive(Clone)]
pub(super) enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Double(f64),
    String(Text),
    /// A list or an object of the input, not copied.
    Json(Node),
    /// One that lies too deep to be opened. It can be compared and passed on.
    Deep(Node),
    List(Rc<Vec<Value>>),
    Map(Rc<BTreeMap<Key, Value>>),
    Optional(Option<Rc<Value>>),
    Duration(i64),
    Quantity(i128),
    Type(&'static str),
    Regex(Arc<Regex>),
}

impl From<&Node> for Value {
    fn from(node: &Node) -> Self {
        match node {
            Node::Null => Self::Null,
            Node::Bool(flag) => Self::Bool(*flag),
            Node::Number(_) => match node.as_integer().map(i64::try_from) {
                Some(Ok(whole)) => Self::Int(whole),
                _ => Self::Double(node.as_f64().unwrap_or(f64::NAN)),
            },
            Node::String(text) => Self::String(text.clone()),
            Node::List(_) | Node::Object(_) => Self::Json(node.clone()),
            Node::Deep(_) => Self::Deep(node.clone()),
        }
    }
}

impl From<&Key> for Value {
    fn from(key: &Key) -> Self {
        match key {
            Key::Bool(flag) => Self::Bool(*flag),
            Key::Int(number) => Self::Int(*number),
            Key::String(text) => Self::String(text.clone()),
        }
    }
}

impl Value {
    pub(super) fn string(text: impl Into<Text>) -> Self {
        Self::String(text.into())
    }

    pub(super) fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(Rc::new(items.into_iter().collect()))
    }

    pub(super) fn optional(value: Option<Self>) -> Self {
        Self::Optional(value.map(Rc::new))
    }

    pub(super) fn count(count: usize) -> Self {
        Self::Int(count as i64)
    }

    pub(super) fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null_type",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Double(_) => "double",
            Self::String(_) | Self::Regex(_) => "string",
            Self::Json(Node::List(_)) | Self::List(_) => "list",
            Self::Json(_) | Self::Map(_) => "map",
            Self::Deep(_) => "a value nested too deep",
            Self::Optional(_) => "optional_type",
            Self::Duration(_) => "duration",
            Self::Quantity(_) => "quantity",
            Self::Type(_) => "type",
        }
    }

    pub(super) fn not_a(&self, wanted: &str) -> Error {
        format!("expected {wanted}, found {}", self.type_name()).into()
    }

    pub(super) fn as_bool(&self) -> Result<bool, Error> {
        if let Self::Bool(flag) = self {
            Ok(*flag)
        } else {
            Err(self.not_a("bool"))
        }
    }

    pub(super) fn as_int(&self) -> Result<i64, Error> {
        if let Self::Int(number) = self {
            Ok(*number)
        } else {
            Err(self.not_a("int"))
        }
    }

    pub(super) fn as_double(&self) -> Result<f64, Error> {
        if let Self::Double(number) = self {
            Ok(*number)
        } else {
            self.as_int().map(|number| number as f64)
        }
    }

    pub(super) fn as_str(&self) -> Result<&str, Error> {
        if let Self::String(text) = self {
            Ok(text)
        } else {
            Err(self.not_a("string"))
        }
    }

    pub(super) fn as_optional(&self) -> Result<Option<&Self>, Error> {
        if let Self::Optional(inner) = self {
            Ok(inner.as_deref())
        } else {
            Err(self.not_a("an optional"))
        }
    }

    pub(super) fn to_key(&self) -> Result<Key, Error> {
        match self {
            Self::Bool(flag) => Ok(Key::Bool(*flag)),
            Self::Int(number) => Ok(Key::Int(*number)),
            Self::Double(number) if (*number as i64) as f64 == *number => {
                Ok(Key::Int(*number as i64))
            }
            Self::String(text) => Ok(Key::String(text.clone())),
            _ => Err(self.not_a("a map key")),
        }
    }

    pub(super) fn is_list(&self) -> bool {
        matches!(self, Self::List(_) | Self::Json(Node::List(_)))
    }

    /// The number of items or entries.
    pub(super) fn len(&self) -> Result<usize, Error> {
        match self {
            Self::List(items) => Ok(items.len()),
            Self::Map(entries) => Ok(entries.len()),
            Self::Json(node) => Ok(node
                .items()
                .map_or_else(|| node.fields().map_or(0, <[_]>::len), <[_]>::len)),
            _ => Err(self.not_a("a list or map")),
        }
    }

    /// A list's positions or a map's keys, in order, each with its value.
    pub(super) fn entries(&self) -> Result<Box<dyn Iterator<Item = (Self, Self)> + '_>, Error> {
        let positions = (0..).map(Self::Int);
        Ok(match self {
            Self::List(items) => Box::new(positions.zip(items.iter().cloned())),
            Self::Map(entries) => Box::new(
                entries
                    .iter()
                    .map(|(key, value)| (key.into(), value.clone())),
            ),
            Self::Json(node) => match (node.items(), node.fields().unwrap_or_default()) {
                (Some(items), _) => Box::new(positions.zip(items.iter().map(Self::from))),
                (_, fields) => Box::new(
                    fields
                        .iter()
                        .map(|(name, value)| (Self::string(name), value.into())),
                ),
            },
            _ => return Err(self.not_a("a list or map")),
        })
    }

    /// A copy of a list's items.
    pub(super) fn items(&self, meter: &mut Meter) -> Result<Vec<Self>, Error> {
        if !self.is_list() {
            return Err(self.not_a("list"));
        }
        meter.charge(self.len()?)?;
        Ok(self.entries()?.map(|(_, item)| item).collect())
    }

    /// A key of the wrong type is not found in a map.
    pub(super) fn get(&self, key: &Self) -> Result<Option<Self>, Error> {
        let position = || match key.to_key() {
            Ok(Key::Int(index)) => Ok(usize::try_from(index).unwrap_or(usize::MAX)),
            _ => Err(key.not_a("int")),
        };
        match self {
            Self::List(items) => Ok(items.get(position()?).cloned()),
            Self::Map(entries) => Ok(key.to_key().ok().and_then(|key| entries.get(&key)).cloned()),
            Self::Json(node) => match node.items() {
                Some(items) => Ok(items.get(position()?).map(Self::from)),
                None => Ok(key
                    .as_str()
                    .ok()
                    .and_then(|name| node.get(name))
                    .map(Self::from)),
            },
            _ => Err(self.not_a("a list or map")),
        }
    }

    pub(super) fn equals(&self, other: &Self, meter: &mut Meter) -> Result<bool, Error> {
        meter.charge(1)?;
        match (self, other) {
            (Self::Null, Self::Null) => Ok(true),
            (Self::Deep(a), Self::Deep(b) | Self::Json(b)) | (Self::Json(b), Self::Deep(a)) => {
                meter
                    .charge_bytes(a.approximate_size() + b.approximate_size())
                    .map(|()| a == b)
            }
            (Self::Type(a), Self::Type(b)) => Ok(a == b),
            (Self::Optional(Some(a)), Self::Optional(Some(b))) => a.equals(b, meter),
            (Self::Optional(a), Self::Optional(b)) => Ok(a.is_none() && b.is_none()),
            (Self::Json(_) | Self::List(_) | Self::Map(_), _) => {
                if self.type_name() != other.type_name() || self.len()? != other.len()? {
                    return Ok(false);
                }
                for ((our_key, ours), (their_key, theirs)) in self.entries()?.zip(other.entries()?)
                {
                    if !our_key.equals(&their_key, meter)? || !ours.equals(&theirs, meter)? {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
            (Self::String(a), Self::String(b)) => {
                meter.charge_bytes(a.len().min(b.len())).map(|()| a == b)
            }
            _ => Ok(self.order(other) == Some(Ordering::Equal)),
        }
    }

    pub(super) fn order(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => Some(a.cmp(b)),
            (Self::Int(a), Self::Int(b)) | (Self::Duration(a), Self::Duration(b)) => Some(a.cmp(b)),
            (Self::Quantity(a), Self::Quantity(b)) => Some(a.cmp(b)),
            (Self::String(a), Self::String(b)) => Some(a.cmp(b)),
            (Self::Int(_) | Self::Double(_), Self::Int(_) | Self::Double(_)) => {
                self.as_double().ok()?.partial_cmp(&other.as_double().ok()?)
            }
            _ => None,
        }
    }

    pub(super) fn compare(&self, other: &Self, meter: &mut Meter) -> Result<Ordering, Error> {
        meter.charge_text(self)?;
        self.order(other).ok_or_else(|| {
            format!(
                "cannot compare {} with {}",
                self.type_name(),
                other.type_name()
            )
            .into()
        })
    }

    /// Shared parts are paid for each time that they appear, so a result cannot outgrow its budget.
    pub(super) fn to_json(&self, meter: &mut Meter) -> Result<Option<Node>, Error> {
        meter.charge(1)?;
        Ok(Some(match self {
            Self::Null => Node::Null,
            Self::Bool(flag) => Node::Bool(*flag),
            Self::Int(number) => Node::integer(*number),
            Self::Double(number) => {
                Node::float(*number).ok_or("the result is not a finite number")?
            }
            Self::String(text) => meter
                .charge_bytes(text.len())
                .map(|()| Node::string(text))?,
            Self::Json(node) | Self::Deep(node) => meter
                .charge_bytes(node.approximate_size())
                .map(|()| node.clone())?,
            Self::List(items) => Node::list(
                items
                    .iter()
                    .filter_map(|item| item.to_json(meter).transpose())
                    .collect::<Result<_, _>>()?,
            ),
            Self::Map(entries) => {
                let mut fields = Vec::new();
                for (key, value) in entries.iter() {
                    let Key::String(name) = key else {
                        return Err("the keys of a result must be strings".into());
                    };
                    meter.charge_bytes(name.len())?;
                    fields.extend(value.to_json(meter)?.map(|value| (name.clone(), value)));
                }
                Node::object(fields)
            }
            Self::Optional(None) => return Ok(None),
            Self::Optional(Some(inner)) => return inner.to_json(meter),
            Self::Duration(nanoseconds) => Node::string(duration::format(*nanoseconds)),
            Self::Quantity(_) | Self::Type(_) | Self::Regex(_) => {
                return Err(self.not_a("a JSON value"));
            }
        }))
    }
}
