//! Reads the built-in conversions that are written `as: {NAME: ARGUMENT}`.
//!
//! The grammar has reported an argument of the wrong shape, so such a one is passed over here. What
//! is left to report is what a shape cannot say, such as that a scale is positive.

use serde_json::Value;

use super::{Builtin, Unlisted};
use crate::{
    expr::{duration, quantity},
    problem::Problem,
    rules::Sides,
    yaml::{Dialect, Tree},
};

impl Builtin {
    /// `None` if there is a mistake.
    pub(in crate::rules) fn with_argument(
        name: &str,
        argument: &Tree,
        problems: &mut Vec<Problem>,
    ) -> Option<Self> {
        match name {
            "duration" => duration::unit(argument.as_str()?).map(Self::Duration),
            "quantity" => quantity(argument, problems),
            "scale" => scale(argument, problems),
            "enum" => enumeration(argument),
            "table" => table(argument),
            "split" => split(argument, problems),
            "listMap" => list_map(argument),
            "apiGroup" => Some(Self::ApiGroup(argument.as_str()?.to_owned())),
            "yaml" => Some(Self::Yaml(Dialect::Kubectl)),
            _ => None,
        }
    }
}

fn quantity(argument: &Tree, problems: &mut Vec<Problem>) -> Option<Builtin> {
    let suffix = if argument.to_value() == 1 {
        Some("")
    } else {
        argument.as_str()
    };
    // `1` and `0Mi` would parse as `10Mi`, so a suffix is letters only.
    if let Some(suffix) = suffix
        && suffix.chars().all(char::is_alphabetic)
        && let Some(unit) = quantity::parse(&format!("1{suffix}"))
    {
        let suffix = suffix.to_owned();
        return Some(Builtin::Quantity { suffix, unit });
    }
    let problem = argument.problem("this is not the unit of a quantity");
    problems.push(problem.with_help("write 1, or a suffix such as m, k or Mi"));
    None
}

fn scale(argument: &Tree, problems: &mut Vec<Problem>) -> Option<Builtin> {
    if let Some(factor @ 1..) = argument.to_value().as_i64() {
        return Some(Builtin::Scale(factor));
    }
    let problem = argument.problem("a scale is a positive whole number");
    problems.push(problem.with_help("to divide, write `{reverse: {scale: 1000}}`"));
    None
}

fn enumeration(argument: &Tree) -> Option<Builtin> {
    let mut rows = Vec::new();
    for entry in argument.entries()? {
        rows.push(Sides {
            spoke: Value::from(entry.key.as_str()),
            hub: entry.value.to_value(),
        });
    }
    let unlisted = Unlisted::Passes;
    Some(Builtin::Table { rows, unlisted })
}

fn table(argument: &Tree) -> Option<Builtin> {
    let mut rows = Vec::new();
    for row in argument.items()? {
        rows.push(Sides {
            spoke: row.get("spoke")?.to_value(),
            hub: row.get("hub")?.to_value(),
        });
    }
    let unlisted = Unlisted::IsRefused;
    Some(Builtin::Table { rows, unlisted })
}

fn split(argument: &Tree, problems: &mut Vec<Problem>) -> Option<Builtin> {
    let separator = argument.as_str()?;
    if separator.is_empty() {
        let problem = argument.problem("the separator is empty");
        problems.push(problem.with_help("write one, such as ','"));
        return None;
    }
    Some(Builtin::Split(separator.to_owned()))
}

/// `listMap: name` is short for `listMap: {key: name}`.
fn list_map(argument: &Tree) -> Option<Builtin> {
    let key = argument.get("key").unwrap_or(argument).as_str()?;
    let value = argument.get("value").and_then(Tree::as_str);
    Some(Builtin::ListMap {
        key: key.into(),
        value: value.map(Into::into),
    })
}
