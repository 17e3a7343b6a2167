//! Strings and regular expressions. Positions count characters.

use std::sync::Arc;

use regex::{Regex, RegexBuilder};

use super::{Function, Outcome, function, position, scalars::text};
use crate::{
    expr::{
        Error,
        value::{Meter, Value},
    },
    json::Node,
};

/// What it costs to compile a pattern that is not a literal.
const COMPILE_STEPS: usize = 20_000;

pub(super) const FUNCTIONS: &[Function] = &[
    function("contains", 2..=2, |a, _| Ok(Value::Bool(a[0].as_str()?.contains(a[1].as_str()?)))),
    function("startsWith", 2..=2, |a, _| Ok(Value::Bool(a[0].as_str()?.starts_with(a[1].as_str()?)))),
    function("endsWith", 2..=2, |a, _| Ok(Value::Bool(a[0].as_str()?.ends_with(a[1].as_str()?)))),
    function("lowerAscii", 1..=1, |a, _| Ok(Value::string(a[0].as_str()?.to_ascii_lowercase()))),
    function("upperAscii", 1..=1, |a, _| Ok(Value::string(a[0].as_str()?.to_ascii_uppercase()))),
    function("trim", 1..=1, |a, _| Ok(Value::string(a[0].as_str()?.trim()))),
    function("strings.quote", 1..=1, |a, _| Ok(Value::string(Node::string(a[0].as_str()?).compact()))),
    function("charAt", 2..=2, |a, _| {
        let text = a[0].as_str()?;
        Ok(Value::string(text[offset(text, &a[1])?..].chars().take(1).collect::<String>()))
    }),
    function("substring", 2..=3, |a, _| {
        let text = a[0].as_str()?;
        let end = a.get(2).map_or(Ok(text.len()), |end| offset(text, end))?;
        text.get(offset(text, &a[1])?..end).map(Value::string).ok_or("a range ends before it starts".into())
    }),
    function("replace", 3..=4, |a, meter| {
        let (text, old, new, most) = (a[0].as_str()?, a[1].as_str()?, a[2].as_str()?, limit(a.get(3))?);
        meter.charge_bytes(text.matches(old).take(most).count().saturating_mul(new.len()))?;
        Ok(Value::string(text.replacen(old, new, most)))
    }),
    function("split", 2..=3, |a, meter| {
        let (text, separator) = (a[0].as_str()?, a[1].as_str()?);
        if separator.is_empty() {
            let most = limit(a.get(2))?;
            let (each, rest) =
                text.split_at(text.char_indices().nth(most.saturating_sub(1)).map_or(text.len(), |(at, _)| at));
            return texts(
                each.split_inclusive(|_| true).chain([rest]).filter(|part| !part.is_empty()).take(most),
                meter,
            );
        }
        texts(text.splitn(limit(a.get(2))?, separator), meter)
    }),
    function("join", 1..=2, |a, meter| {
        let (items, separator) = (a[0].items(meter)?, a.get(1).map_or(Ok(""), Value::as_str)?);
        let parts = items.iter().map(Value::as_str).collect::<Result<Vec<_>, _>>()?;
        meter.charge_bytes(parts.iter().map(|part| part.len() + separator.len()).sum())?;
        Ok(Value::string(parts.join(separator)))
    }),
    function("format", 2..=2, format),
    function("isSemver", 1..=1, |a, _| Ok(Value::Bool(is_semver(a[0].as_str()?)))),
    function("matches", 2..=2, |a, meter| Ok(Value::Bool(pattern(&a[1], meter)?.is_match(a[0].as_str()?)))),
    function("find", 2..=2, |a, meter| {
        Ok(Value::string(pattern(&a[1], meter)?.find(a[0].as_str()?).map_or("", |found| found.as_str())))
    }),
    function("findAll", 2..=3, |a, meter| {
        let regex = pattern(&a[1], meter)?;
        texts(regex.find_iter(a[0].as_str()?).take(limit(a.get(2))?).map(|found| found.as_str()), meter)
    }),
    function("regex.extract", 2..=2, |a, meter| {
        let captures = pattern(&a[1], meter)?.captures(a[0].as_str()?);
        Ok(Value::optional(captures.as_ref().and_then(group).map(Value::string)))
    }),
    function("regex.extractAll", 2..=2, |a, meter| {
        let regex = pattern(&a[1], meter)?;
        texts(regex.captures_iter(a[0].as_str()?).filter_map(|captures| group(&captures)), meter)
    }),
    function("regex.replace", 3..=4, replace_matches),
];

/// Whether the function's second argument is a pattern.
pub(in crate::expr) fn takes_regex(function: &str) -> bool {
    matches!(function, "matches" | "find" | "findAll") || function.starts_with("regex.")
}

pub(in crate::expr) fn regex(pattern: &str) -> Result<Arc<Regex>, Error> {
    let compiled = RegexBuilder::new(&crate::schema::as_in_go(pattern)).size_limit(1 << 20).build();
    compiled.map(Arc::new).map_err(|_| "invalid regular expression".into())
}

fn pattern(value: &Value, meter: &mut Meter) -> Result<Arc<Regex>, Error> {
    match value {
        Value::Regex(regex) => Ok(Arc::clone(regex)),
        other => meter.charge(COMPILE_STEPS).and_then(|()| regex(other.as_str()?)),
    }
}

fn group<'a>(captures: &regex::Captures<'a>) -> Option<&'a str> {
    captures.get(usize::from(captures.len() > 1)).map(|found| found.as_str())
}

/// The replacement names groups as `\1`.
fn replace_matches(a: &[Value], meter: &mut Meter) -> Outcome {
    let (text, regex, template) = (a[0].as_str()?, pattern(&a[1], meter)?, a[2].as_str()?);
    let (mut result, mut copied) = (String::new(), 0);
    for captures in regex.captures_iter(text).take(limit(a.get(3))?) {
        meter.charge(1 + template.len())?;
        result.push_str(&text[copied..captures.get_match().start()]);
        copied = captures.get_match().end();
        let mut characters = template.chars();
        while let Some(character) = characters.next() {
            match (character == '\\').then(|| characters.next()) {
                None | Some(Some('\\')) => result.push(character),
                Some(digit) => {
                    let number = digit.and_then(|digit| digit.to_digit(10)).ok_or("invalid replacement")?;
                    let group = captures.get(number as usize).map_or("", |found| found.as_str());
                    meter.charge_bytes(group.len())?;
                    result.push_str(group);
                }
            }
        }
    }
    Ok(Value::string(result + &text[copied..]))
}

/// A negative count, or none, is no limit.
fn limit(count: Option<&Value>) -> Result<usize, Error> {
    Ok(usize::try_from(count.map_or(Ok(-1), Value::as_int)?).unwrap_or(usize::MAX))
}

fn texts<'a>(parts: impl Iterator<Item = &'a str>, meter: &mut Meter) -> Outcome {
    let parts = parts.map(|part| meter.charge(1).map(|()| Value::string(part)));
    Ok(Value::list(parts.collect::<Result<Vec<_>, _>>()?))
}

fn offset(text: &str, at: &Value) -> Result<usize, Error> {
    let at = position(at, text.chars().count())?;
    Ok(text.char_indices().nth(at).map_or(text.len(), |(offset, _)| offset))
}

pub(super) fn index_of(text: &str, wanted: &str, from: Option<&Value>, last: bool) -> Outcome {
    let from = from.map(|from| offset(text, from)).transpose()?;
    let found = if last {
        text[..text.floor_char_boundary(from.map_or(text.len(), |from| from + wanted.len()))].rfind(wanted)
    } else {
        text[from.unwrap_or(0)..].find(wanted).map(|found| found + from.unwrap_or(0))
    };
    Ok(found.map_or(Value::Int(-1), |found| Value::count(text[..found].chars().count())))
}

fn format(a: &[Value], meter: &mut Meter) -> Outcome {
    let (mut rest, mut values, mut result) = (a[0].as_str()?, a[1].items(meter)?.into_iter(), String::new());
    while let Some((plain, clause)) = rest.split_once('%') {
        let (precision, clause) = clause.split_at(clause.find(|c: char| c != '.' && !c.is_ascii_digit()).unwrap_or(0));
        let precision = usize::from(precision.trim_start_matches('.').parse::<u8>().unwrap_or(6));
        let mut next = || values.next().ok_or("the format has more clauses than values");
        let piece = match clause.chars().next() {
            Some('%') => "%".to_owned(),
            Some('s') => {
                let value = next()?;
                text(&value).or_else(|_| value.to_json(meter).map(|json| json.unwrap_or_default().compact()))?
            }
            Some('d') => next()?.as_int()?.to_string(),
            Some('f') => format!("{:.precision$}", next()?.as_double()?),
            Some('x') => format!("{:x}", next()?.as_int()?),
            Some('X') => format!("{:X}", next()?.as_int()?),
            Some('o') => format!("{:o}", next()?.as_int()?),
            Some('b') => format!("{:b}", next()?.as_int()?),
            _ => return Err("unknown clause in a format".into()),
        };
        meter.charge_bytes(piece.len())?;
        result.extend([plain, &piece]);
        rest = &clause[1..];
    }
    Ok(Value::string(result + rest))
}

fn is_semver(text: &str) -> bool {
    let is_word =
        |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let unpadded = |part: &str| is_word(part) && (part == "0" || !is_digits(part) || !part.starts_with('0'));
    let (text, build) = text.split_once('+').unwrap_or((text, "0"));
    let (core, release) = text.split_once('-').unwrap_or((text, "0"));
    core.split('.').count() == 3
        && core.split('.').all(|part| is_digits(part) && unpadded(part))
        && release.split('.').all(unpadded)
        && build.split('.').all(is_word)
}
