//! Strings. Positions count characters.

use super::{Function, Outcome, format, function, position};
use crate::expr::{
    Error,
    value::{Meter, Value},
};

pub(super) const FUNCTIONS: &[Function] = &[
    function("contains", 2..=2, |a, _| {
        Ok(Value::Bool(a[0].as_str()?.contains(a[1].as_str()?)))
    }),
    function("startsWith", 2..=2, |a, _| {
        Ok(Value::Bool(a[0].as_str()?.starts_with(a[1].as_str()?)))
    }),
    function("endsWith", 2..=2, |a, _| {
        Ok(Value::Bool(a[0].as_str()?.ends_with(a[1].as_str()?)))
    }),
    function("lowerAscii", 1..=1, |a, _| {
        Ok(Value::string(a[0].as_str()?.to_ascii_lowercase()))
    }),
    function("upperAscii", 1..=1, |a, _| {
        Ok(Value::string(a[0].as_str()?.to_ascii_uppercase()))
    }),
    function("trim", 1..=1, |a, _| {
        Ok(Value::string(a[0].as_str()?.trim()))
    }),
    function("strings.quote", 1..=1, |a, _| {
        Ok(Value::string(format::quote(a[0].as_str()?)))
    }),
    function("charAt", 2..=2, |a, _| {
        let text = a[0].as_str()?;
        Ok(Value::string(
            text[offset(text, &a[1])?..]
                .chars()
                .take(1)
                .collect::<String>(),
        ))
    }),
    function("substring", 2..=3, |a, _| {
        let text = a[0].as_str()?;
        let end = a.get(2).map_or(Ok(text.len()), |end| offset(text, end))?;
        text.get(offset(text, &a[1])?..end)
            .map(Value::string)
            .ok_or("a range ends before it starts".into())
    }),
    function("replace", 3..=4, |a, meter| {
        let (text, old, new, most) = (
            a[0].as_str()?,
            a[1].as_str()?,
            a[2].as_str()?,
            limit(a.get(3))?,
        );
        meter.charge_bytes(
            text.matches(old)
                .take(most)
                .count()
                .saturating_mul(new.len()),
        )?;
        Ok(Value::string(text.replacen(old, new, most)))
    }),
    function("split", 2..=3, |a, meter| {
        let (text, separator) = (a[0].as_str()?, a[1].as_str()?);
        if separator.is_empty() {
            let most = limit(a.get(2))?;
            let (each, rest) = text.split_at(
                text.char_indices()
                    .nth(most.saturating_sub(1))
                    .map_or(text.len(), |(at, _)| at),
            );
            return texts(
                each.split_inclusive(|_| true)
                    .chain([rest])
                    .filter(|part| !part.is_empty())
                    .take(most),
                meter,
            );
        }
        texts(text.splitn(limit(a.get(2))?, separator), meter)
    }),
    function("join", 1..=2, |a, meter| {
        let (items, separator) = (a[0].items(meter)?, a.get(1).map_or(Ok(""), Value::as_str)?);
        let parts = items
            .iter()
            .map(Value::as_str)
            .collect::<Result<Vec<_>, _>>()?;
        meter.charge_bytes(parts.iter().map(|part| part.len() + separator.len()).sum())?;
        Ok(Value::string(parts.join(separator)))
    }),
    function("format", 2..=2, format::format),
    function("isSemver", 1..=2, |a, _| {
        let (text, is_lenient) = (a[0].as_str()?, a.get(1).map_or(Ok(false), Value::as_bool)?);
        Ok(Value::Bool(
            semver::Version::parse(&if is_lenient {
                normal_version(text)
            } else {
                text.to_owned()
            })
            .is_ok(),
        ))
    }),
];

/// A negative count, or none, is no limit.
pub(super) fn limit(count: Option<&Value>) -> Result<usize, Error> {
    Ok(usize::try_from(count.map_or(Ok(-1), Value::as_int)?).unwrap_or(usize::MAX))
}

pub(super) fn texts<'a>(parts: impl Iterator<Item = &'a str>, meter: &mut Meter) -> Outcome {
    let parts = parts.map(|part| meter.charge(1).map(|()| Value::string(part)));
    Ok(Value::list(parts.collect::<Result<Vec<_>, _>>()?))
}

fn offset(text: &str, at: &Value) -> Result<usize, Error> {
    let at = position(at, text.chars().count())?;
    Ok(text
        .char_indices()
        .nth(at)
        .map_or(text.len(), |(offset, _)| offset))
}

pub(super) fn index_of(text: &str, wanted: &str, from: Option<&Value>, last: bool) -> Outcome {
    if from
        .map(|from| position(from, usize::MAX))
        .transpose()?
        .is_some_and(|from| from >= text.chars().count())
    {
        return Ok(if wanted.is_empty() {
            Value::count(text.chars().count())
        } else {
            Value::Int(-1)
        });
    }
    let from = from.map(|from| offset(text, from)).transpose()?;
    let found = if last {
        text[..text.floor_char_boundary(from.map_or(text.len(), |from| from + wanted.len()))]
            .rfind(wanted)
    } else {
        text[from.unwrap_or(0)..]
            .find(wanted)
            .map(|found| found + from.unwrap_or(0))
    };
    Ok(found.map_or(Value::Int(-1), |found| {
        Value::count(text[..found].chars().count())
    }))
}

/// Without a leading `v` or leading zeros, and with the minor and patch numbers filled in.
fn normal_version(text: &str) -> String {
    fn unpadded(part: &str) -> &str {
        let rest = part.trim_start_matches('0');
        let keeps_a_zero =
            rest.len() < part.len() && !rest.starts_with(|c: char| c.is_ascii_digit());
        &part[part.len() - rest.len() - usize::from(keeps_a_zero)..]
    }
    let parts = text
        .strip_prefix('v')
        .unwrap_or(text)
        .splitn(3, '.')
        .map(unpadded);
    parts
        .chain(["0", "0"])
        .take(3)
        .collect::<Vec<_>>()
        .join(".")
}
