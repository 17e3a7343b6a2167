//! Regular expressions.

use std::sync::Arc;

use regex::{Captures, Regex, RegexBuilder};

use super::{
    Function, Outcome, function,
    strings::{limit, texts},
};
use crate::{
    expr::{
        Error,
        value::{Meter, Value},
    },
    go_regex,
};

/// What it costs to compile a pattern that is not a literal, before its length counts.
const COMPILE_STEPS: usize = 20_000;

pub(super) const FUNCTIONS: &[Function] = &[
    function("matches", 2..=2, |a, meter| {
        Ok(Value::Bool(pattern(a, meter)?.is_match(a[0].as_str()?)))
    }),
    function("find", 2..=2, |a, meter| {
        Ok(Value::string(
            pattern(a, meter)?
                .find(a[0].as_str()?)
                .map_or("", |found| found.as_str()),
        ))
    }),
    function("findAll", 2..=3, |a, meter| {
        let found = matches(
            &*pattern(a, meter)?,
            a[0].as_str()?,
            limit(a.get(2))?,
            meter,
        )?;
        texts(
            found.iter().map(|captures| captures.get_match().as_str()),
            meter,
        )
    }),
    function("regex.extract", 2..=2, |a, meter| {
        let captures = with_one_group(pattern(a, meter)?)?.captures(a[0].as_str()?);
        Ok(Value::optional(
            captures.as_ref().and_then(extracted).map(Value::string),
        ))
    }),
    function("regex.extractAll", 2..=2, |a, meter| {
        let found = matches(
            &*with_one_group(pattern(a, meter)?)?,
            a[0].as_str()?,
            usize::MAX,
            meter,
        )?;
        texts(found.iter().filter_map(extracted), meter)
    }),
    function("regex.replace", 3..=4, replace),
];

/// Whether the function's second argument is a pattern.
pub(in crate::expr) fn takes_regex(function: &str) -> bool {
    FUNCTIONS.iter().any(|known| known.name == function)
}

/// Whether the function searches once, and so in linear time.
pub(in crate::expr) fn searches_once(function: &str) -> bool {
    matches!(function, "matches" | "find" | "regex.extract")
}

pub(in crate::expr) fn regex(pattern: &str, most_bytes: usize) -> Result<Arc<Regex>, Error> {
    RegexBuilder::new(&go_regex::translate(pattern))
        .size_limit(most_bytes)
        .build()
        .map(Arc::new)
        .map_err(|error| {
            let is_too_large = matches!(error, regex::Error::CompiledTooBig(_));
            if is_too_large {
                "too large a regular expression"
            } else {
                "invalid regular expression"
            }
            .into()
        })
}

/// The second argument, with one search of the first paid for.
fn pattern(a: &[Value], meter: &mut Meter) -> Result<Arc<Regex>, Error> {
    let regex = match &a[1] {
        Value::Regex(regex) => Arc::clone(regex),
        other => {
            // Folding the case of one class can take milliseconds.
            let (source, has_flags) = (other.as_str()?, other.as_str()?.contains("(?"));
            meter.charge(COMPILE_STEPS + source.len() * if has_flags { 4000 } else { 200 })?;
            regex(source, 1 << 20)?
        }
    };
    meter
        .charge_bytes(
            a[0].as_str()?
                .len()
                .saturating_mul(regex.as_str().len() / 32),
        )
        .map(|()| regex)
}

/// A search may read all that is left of the text. Few do, so that is charged at a low rate.
fn matches<'a>(
    regex: &Regex,
    text: &'a str,
    most: usize,
    meter: &mut Meter,
) -> Result<Vec<Captures<'a>>, Error> {
    let paid = |captures: Captures<'a>| {
        meter
            .charge(captures.len() + (text.len() - captures.get_match().end()) / 2048)
            .map(|()| captures)
    };
    regex.captures_iter(text).take(most).map(paid).collect()
}

fn with_one_group(regex: Arc<Regex>) -> Result<Arc<Regex>, Error> {
    if regex.captures_len() > 2 {
        Err("the pattern has more than one group".into())
    } else {
        Ok(regex)
    }
}

/// The group unless it is empty, or the whole match of a pattern that has none.
fn extracted<'a>(captures: &Captures<'a>) -> Option<&'a str> {
    captures
        .get(captures.len() - 1)
        .map(|found| found.as_str())
        .filter(|text| captures.len() == 1 || !text.is_empty())
}

/// The replacement names groups as `\1`.
fn replace(a: &[Value], meter: &mut Meter) -> Outcome {
    let (text, regex, template) = (a[0].as_str()?, pattern(a, meter)?, a[2].as_str()?);
    let (mut result, mut copied) = (String::new(), 0);
    for captures in matches(&regex, text, limit(a.get(3))?, meter)? {
        meter.charge(template.len())?;
        result.push_str(&text[copied..captures.get_match().start()]);
        copied = captures.get_match().end();
        let mut characters = template.chars();
        while let Some(character) = characters.next() {
            match (character == '\\').then(|| characters.next()) {
                None | Some(Some('\\')) => result.push(character),
                Some(digit) => {
                    let number = digit
                        .and_then(|digit| digit.to_digit(10))
                        .map(|number| number as usize);
                    let number = number
                        .filter(|number| *number < captures.len())
                        .ok_or("invalid replacement")?;
                    let group = captures.get(number).map_or("", |found| found.as_str());
                    meter.charge_bytes(group.len())?;
                    result.push_str(group);
                }
            }
        }
    }
    Ok(Value::string(result + &text[copied..]))
}
