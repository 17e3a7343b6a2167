//! Guesses which built-in conversion joins two fields, from their types and names.
//!
//! A string `timeout` and an integer `timeoutSeconds` call for `durationSeconds`.

use serde_json::Value;

use super::{field::words, quoted};
use crate::{
    json::{Pattern, Segment},
    rules::Sides,
    schema::{Schema, Type},
};

pub(crate) struct Suggestion {
    /// What goes after `as:`.
    pub(crate) yaml: String,
    /// What the author has to verify.
    pub(super) doubt: Option<&'static str>,
}

/// A conversion from the spoke's field to the hub's, or else the reverse of one the other way.
pub(crate) fn suggest_builtin(
    spoke: &Schema,
    hub: &Schema,
    paths: Sides<&Pattern>,
) -> Option<Suggestion> {
    let spoke_name = last_name(paths.spoke);
    let hub_name = last_name(paths.hub);
    if let Some(forwards) = one_way(spoke, hub, spoke_name, hub_name) {
        return Some(forwards);
    }
    let backwards = one_way(hub, spoke, hub_name, spoke_name)?;
    Some(Suggestion {
        yaml: format!("{{reverse: {}}}", backwards.yaml),
        doubt: backwards.doubt,
    })
}

fn one_way(from: &Schema, to: &Schema, from_name: &str, to_name: &str) -> Option<Suggestion> {
    if let Some(suggestion) = by_units(from.of_type, to.of_type, from_name, to_name) {
        return Some(suggestion);
    }
    match (from.of_type, to.of_type) {
        (Type::String, Type::Integer | Type::Number) => {
            if from.description.to_lowercase().contains("duration") {
                unsure("durationSeconds", "the unit is a guess")
            } else if from_name == to_name {
                sure("stringNumber")
            } else {
                unsure("stringNumber", "the string may have a unit")
            }
        }
        (Type::String, Type::String)
            if from_name == "apiVersion" && matches!(to_name, "apiGroup" | "group") =>
        {
            let doubt = "replace v1 with the version that the way back should add";
            unsure("{apiGroup: v1}", doubt)
        }
        (Type::String, Type::String) => renamed_choices(from.choices(), to.choices()),
        (Type::Boolean, Type::String) => boolean_table(to.choices()),
        (Type::String, Type::Object) if to.preserves_unknown => {
            unsure("json", "the text may be YAML")
        }
        (Type::Array, Type::Object) => list_map(from, to),
        (single, Type::Array)
            if single != Type::Array && to.items.as_ref()?.shape == from.shape =>
        {
            sure("itemList")
        }
        _ => None,
    }
}

/// For a target whose name ends in a unit of time.
fn by_units(from: Type, to: Type, from_name: &str, to_name: &str) -> Option<Suggestion> {
    let to_unit = Unit::of(to_name)?;
    match (from, to, Unit::of(from_name)) {
        (Type::String, Type::Integer, None) => match to_unit.symbol {
            "s" => sure("durationSeconds"),
            symbol => sure(format!("{{duration: {symbol}}}")),
        },
        (Type::Integer | Type::Number, Type::Integer | Type::Number, Some(from_unit))
            if from_unit.milliseconds > to_unit.milliseconds =>
        {
            let factor = from_unit.milliseconds / to_unit.milliseconds;
            sure(format!("{{scale: {factor}}}"))
        }
        _ => None,
    }
}

/// For an enum that lost some values and gained others.
fn renamed_choices(from: &[Value], to: &[Value]) -> Option<Suggestion> {
    let left = from.iter().filter(|choice| !to.contains(choice));
    let arrived = to.iter().filter(|choice| !from.contains(choice));
    let mut rows = Vec::new();
    for (old, new) in left.zip(arrived) {
        rows.push(format!("{old}: {new}"));
    }
    if rows.is_empty() {
        return None;
    }
    unsure(
        format!("{{enum: {{{}}}}}", rows.join(", ")),
        "values left and arrived, and are paired here in their order",
    )
}

/// For a boolean that became an enum.
fn boolean_table(choices: &[Value]) -> Option<Suggestion> {
    let [yes, no, ..] = choices else {
        return None;
    };
    unsure(
        format!("{{table: [{{spoke: true, hub: {yes}}}, {{spoke: false, hub: {no}}}]}}"),
        "which value means true is a guess",
    )
}

/// For a list that became a map. The key is a field that the items have and the values lack.
fn list_map(list: &Schema, map: &Schema) -> Option<Suggestion> {
    let item = list.items.as_deref()?;
    let value = map.values.as_deref()?;
    let mut only_in_items: Vec<&str> = Vec::new();
    for name in item.properties.keys() {
        if !value.properties.contains_key(name) {
            only_in_items.push(name);
        }
    }
    let key: &str = match list.list_keys.as_deref() {
        Some([declared, ..]) => declared,
        _ => only_in_items.first()?,
    };

    let values_are_structs = !value.properties.is_empty();
    match only_in_items[..] {
        [_] if values_are_structs => sure(format!("{{listMap: {}}}", quoted(key))),
        // Items such as `{name, value}`, of which the map holds the second field alone.
        [first, second] if !values_are_structs => {
            let value = quoted(if first == key { second } else { first });
            let yaml = format!("{{listMap: {{key: {}, value: {value}}}}}", quoted(key));
            match list.list_keys {
                Some(_) => sure(yaml),
                None => unsure(yaml, "which field is the key is a guess"),
            }
        }
        _ => None,
    }
}

struct Unit {
    /// As a Go duration spells it.
    symbol: &'static str,
    milliseconds: u32,
}

impl Unit {
    /// The unit of time that a field's name ends in.
    fn of(name: &str) -> Option<Self> {
        let (symbol, milliseconds) = match words(name).last()?.as_str() {
            "milli" | "millisecond" | "ms" => ("ms", 1),
            "second" | "sec" => ("s", 1000),
            "minute" => ("m", 60_000),
            "hour" => ("h", 3_600_000),
            _ => return None,
        };
        Some(Self {
            symbol,
            milliseconds,
        })
    }
}

/// The items of `spec.timeouts[]` go by the name of their list.
fn last_name(path: &Pattern) -> &str {
    match path.0.iter().rev().find_map(Segment::name) {
        Some(name) => name,
        None => "",
    }
}

fn sure(yaml: impl Into<String>) -> Option<Suggestion> {
    Some(Suggestion {
        yaml: yaml.into(),
        doubt: None,
    })
}

fn unsure(yaml: impl Into<String>, doubt: &'static str) -> Option<Suggestion> {
    Some(Suggestion {
        yaml: yaml.into(),
        doubt: Some(doubt),
    })
}
