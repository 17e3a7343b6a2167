//! The built-in conversions. Each is named and described from the spoke to the hub.

use std::{fmt, sync::Arc};

use serde_json::Value;

use super::{
    Sides,
    run::{Outcome, Spot},
};
use crate::{
    engine::{
        Direction::{self, ToHub, ToSpoke},
        Release,
    },
    expr::{Error, duration, quantity},
    json::Node,
    schema::Type,
    yaml::{self, Dialect},
};

const OUT_OF_RANGE: &str = "it is out of range";

#[derive(Debug)]
pub(crate) enum Builtin {
    /// In this many nanoseconds.
    Duration(i64),
    Quantity {
        suffix: String,
        unit: i128,
    },
    Scale(i64),
    StringNumber,
    /// An open table passes other values unchanged.
    Table {
        rows: Vec<Sides<Value>>,
        open: bool,
    },
    Split(String),
    ItemList,
    ListMap {
        key: Arc<str>,
        value: Option<Arc<str>>,
    },
    ApiGroup(String),
    Json,
    Yaml(Dialect),
    Coalesce,
    Copy,
}

impl Builtin {
    pub(super) fn apply(&self, value: &Node, direction: Direction, spot: &Spot<'_>) -> Outcome {
        let text = || value.as_str().ok_or("it is not a string");
        let whole = || value.as_integer().ok_or("it is not a whole number");
        let items = || value.items().ok_or("it is not a list");
        let integer = |number: i128| {
            i64::try_from(number)
                .map(Node::integer)
                .map_err(|_| OUT_OF_RANGE)
        };
        Ok(Some(match (self, direction) {
            (Self::Duration(unit), ToHub) => {
                let count = duration::parse(text()?).ok_or("it is not a duration")? / unit;
                let capped = count.clamp(i32::MIN.into(), i32::MAX.into());
                Node::integer(
                    if capped != count && spot.writes(|schema| schema.format() == "int32") {
                        capped
                    } else {
                        count
                    },
                )
            }
            (Self::Duration(unit), ToSpoke) => {
                let nanoseconds = i64::try_from(whole()?)
                    .ok()
                    .and_then(|count| count.checked_mul(*unit));
                Node::string(duration::format(nanoseconds.ok_or(OUT_OF_RANGE)?))
            }
            (Self::Quantity { unit, .. }, ToHub) => {
                let (Node::String(text) | Node::Number(text)) = value else {
                    return Err("it is not a quantity".into());
                };
                integer(quantity::divide_up(
                    quantity::parse(text).ok_or("it is not a quantity")?,
                    *unit,
                ))?
            }
            (Self::Quantity { suffix, .. }, ToSpoke) => {
                Node::string(format!("{}{suffix}", whole()?))
            }
            (Self::Scale(factor), _) => {
                scale(value, *factor, direction, spot).ok_or("it is not a number in range")?
            }
            (Self::StringNumber, ToHub) => match text()?.parse::<i64>() {
                Ok(number) => Node::integer(number),
                // A longer integer would come back as another number.
                Err(_) if !text()?.contains(['.', 'e', 'E']) => {
                    return Err("it is not a number in range".into());
                }
                Err(_) => text()?
                    .parse()
                    .ok()
                    .and_then(number)
                    .ok_or("it is not a number")?,
            },
            (Self::StringNumber, ToSpoke) => Node::string(match value.as_integer() {
                Some(whole) => whole.to_string(),
                None => value.as_f64().ok_or("it is not a number")?.to_string(),
            }),
            (Self::Table { rows, open }, _) => {
                let mut rows = rows.iter().map(|row| row.oriented(direction));
                let found = rows
                    .find(|(from, _)| Node::from(*from) == *value)
                    .map(|(_, to)| to.into());
                found
                    .or_else(|| open.then(|| value.clone()))
                    .ok_or("it is not in the table")?
            }
            (Self::Split(_), ToHub) if text()?.is_empty() => Node::list(Vec::new()),
            (Self::Split(separator), ToHub) => {
                Node::list(text()?.split(separator).map(Node::string).collect())
            }
            (Self::Split(separator), ToSpoke) => join(items()?, separator)?,
            (Self::ItemList, ToHub) | (Self::Coalesce, ToSpoke) => Node::list(vec![value.clone()]),
            (Self::ItemList, ToSpoke) => return Ok(items()?.first().cloned()),
            (Self::Coalesce, ToHub) | (Self::Copy, ToSpoke) => {
                return Ok(items()?.iter().find(|item| !item.is_null()).cloned());
            }
            (Self::Copy, ToHub) => Node::list(vec![value.clone(); spot.targets.len()]),
            (Self::ListMap { key, value: field }, ToHub) => {
                to_map(items()?, key, field.as_deref(), spot.release)?
            }
            (Self::ListMap { key, value: field }, ToSpoke) => to_list(value, key, field.as_ref())?,
            (Self::ApiGroup(_), ToHub) => {
                Node::string(text()?.split_once('/').map_or("", |(group, _)| group))
            }
            (Self::ApiGroup(_), ToSpoke) if text()?.is_empty() => Node::string("v1"),
            (Self::ApiGroup(version), ToSpoke) => Node::string([text()?, "/", version].concat()),
            (Self::Json, ToHub) => {
                Node::from(&serde_json::from_str::<Value>(text()?).map_err(|_| "it is not JSON")?)
            }
            (Self::Json, ToSpoke) => Node::string(value.compact()),
            (Self::Yaml(dialect), ToHub) => {
                let dialect = match spot.release {
                    Release::First => Dialect::FirstRelease,
                    Release::Current => *dialect,
                };
                Node::from(&yaml::value(text()?, dialect).ok_or("it is not YAML")?)
            }
            (Self::Yaml(_), ToSpoke) => {
                let text = value
                    .to_whole_value()
                    .and_then(|value| yaml::to_string(&value).ok());
                Node::string(text.ok_or("YAML cannot hold it")?)
            }
        }))
    }

    /// The types that it takes on each side.
    pub(crate) fn types(&self) -> Sides<Type> {
        let (spoke, hub) = match self {
            Self::Duration(_) => (Type::String, Type::Integer),
            Self::Quantity { .. } => (Type::IntOrString, Type::Integer),
            Self::Scale(_) => (Type::Number, Type::Number),
            Self::StringNumber => (Type::String, Type::Number),
            Self::Split(_) => (Type::String, Type::Array),
            Self::ItemList | Self::Copy => (Type::Any, Type::Array),
            Self::Coalesce => (Type::Array, Type::Any),
            Self::ListMap { .. } => (Type::Array, Type::Object),
            Self::ApiGroup(_) => (Type::String, Type::String),
            Self::Json | Self::Yaml(_) => (Type::String, Type::Any),
            Self::Table { .. } => (Type::Any, Type::Any),
        };
        Sides { spoke, hub }
    }
}

/// Whole numbers are written without a fraction, as the API server writes them.
fn number(value: f64) -> Option<Node> {
    let node = Node::float(value)?;
    Some(node.as_integer().map_or(node, Node::integer))
}

fn scale(value: &Node, factor: i64, direction: Direction, spot: &Spot<'_>) -> Option<Node> {
    let truncates = || spot.writes(|schema| schema.of_type == Type::Integer);
    match (
        value
            .as_integer()
            .and_then(|whole| i64::try_from(whole).ok()),
        direction,
    ) {
        (Some(whole), ToHub) => whole.checked_mul(factor).map(Node::integer),
        (Some(whole), ToSpoke) if whole % factor == 0 || truncates() => {
            Some(Node::integer(whole / factor))
        }
        _ => {
            let scaled = if direction == ToHub {
                value.as_f64()? * factor as f64
            } else {
                value.as_f64()? / factor as f64
            };
            // Fifteen digits are what a double holds for certain: 1.1 times 100 is 110.
            let scaled: f64 = format!("{scaled:.14e}").parse().ok()?;
            number(if truncates() { scaled.trunc() } else { scaled })
        }
    }
}

fn join(parts: &[Node], separator: &str) -> Result<Node, Error> {
    let parts = &parts[..parts
        .iter()
        .rposition(|part| !part.is_null())
        .map_or(0, |last| last + 1)];
    let texts = parts
        .iter()
        .map(|part| part.as_str().filter(|text| !text.contains(separator)));
    let texts = texts
        .collect::<Option<Vec<_>>>()
        .ok_or("a part is missing, is not a string, or contains the separator")?;
    Ok(Node::string(texts.join(separator)))
}

/// Of several items with one key the last is shown, as when Go fills a map from a list. An item
/// without a key is not shown either. Both are kept in their places.
fn to_map(items: &[Node], key: &str, field: Option<&str>, release: Release) -> Result<Node, Error> {
    let mut entries = Vec::with_capacity(items.len());
    let mut has_keyless = false;
    for item in items {
        let mut rest = item.clone();
        let Some(Node::String(name)) = rest.remove(key) else {
            has_keyless = true;
            continue;
        };
        let value = match field {
            Some(field) => item.get(field).cloned(),
            None => Some(rest),
        };
        entries.extend(value.map(|value| (name, value)));
    }
    let count = entries.len();
    let map = Node::object(entries);
    let has_repeats = map.fields().is_some_and(|fields| fields.len() < count);
    if release == Release::First && (has_keyless || has_repeats) {
        return Err("an item has no key of its own".into());
    }
    Ok(map)
}

fn to_list(map: &Node, key: &Arc<str>, field: Option<&Arc<str>>) -> Result<Node, Error> {
    let items = map
        .fields()
        .ok_or("it is not a map")?
        .iter()
        .map(|(name, value)| {
            let mut item = match field {
                Some(field) => Node::object(vec![(field.into(), value.clone())]),
                None if value.is_object() || value.is_null() => value.clone(),
                None => return Err("a value of the map is not an object"),
            };
            item.set(key, Node::string(name));
            Ok(item)
        });
    Ok(Node::list(items.collect::<Result<_, _>>()?))
}

impl fmt::Display for Builtin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Duration(duration::SECOND) => f.write_str("durationSeconds"),
            Self::Duration(unit) => write!(f, "duration in units of {}", duration::format(*unit)),
            Self::Quantity { suffix, .. } => write!(f, "quantity in units of 1{suffix}"),
            Self::Scale(factor) => write!(f, "scale by {factor}"),
            Self::StringNumber => f.write_str("stringNumber"),
            Self::Table { open, .. } => f.write_str(if *open { "enum" } else { "table" }),
            Self::Split(separator) => write!(f, "split at {separator:?}"),
            Self::ItemList => f.write_str("itemList"),
            Self::ListMap { key, .. } => write!(f, "listMap by {key}"),
            Self::ApiGroup(_) => f.write_str("apiGroup"),
            Self::Json => f.write_str("json"),
            Self::Yaml(Dialect::Standard) => f.write_str("yaml"),
            Self::Yaml(_) => f.write_str("yaml as kubectl reads it"),
            Self::Coalesce => f.write_str("coalesce"),
            Self::Copy => f.write_str("copy"),
        }
    }
}
