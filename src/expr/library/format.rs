//! Values as text, spelled as cel-go spells them.

use super::Outcome;
use crate::expr::{
    Error, duration,
    value::{Meter, Value},
};

/// What `string()` gives.
pub(super) fn text(value: &Value) -> Result<String, Error> {
    match value {
        Value::Bool(flag) => Ok(flag.to_string()),
        Value::Int(number) => Ok(number.to_string()),
        Value::Double(number) => Ok(double(*number)),
        Value::Duration(nanoseconds) => Ok(format!(
            "{}s",
            *nanoseconds as f64 / duration::SECOND as f64
        )),
        other => other.as_str().map(str::to_owned),
    }
}

/// Go's `%g`.
fn double(number: f64) -> String {
    let scientific = format!("{number:e}");
    match scientific
        .split_once('e')
        .and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?)))
    {
        Some((digits, exponent)) if !(-4..6).contains(&exponent) => {
            format!("{digits}e{exponent:+03}")
        }
        _ if number.is_infinite() => if number > 0.0 { "+Inf" } else { "-Inf" }.to_owned(),
        _ => number.to_string(),
    }
}

pub(super) fn quote(text: &str) -> String {
    let escaped =
        text.chars().flat_map(
            |character| match "\x07\x08\x0c\n\r\t\x0b\\\"".find(character) {
                Some(at) => [Some('\\'), "abfnrtv\\\"".chars().nth(at)],
                None => [None, Some(character)],
            },
        );
    ['"']
        .into_iter()
        .chain(escaped.flatten())
        .chain(['"'])
        .collect()
}

pub(super) fn format(a: &[Value], meter: &mut Meter) -> Outcome {
    let (mut rest, mut values, mut result) = (
        a[0].as_str()?,
        a[1].items(meter)?.into_iter(),
        String::new(),
    );
    while let Some((plain, clause)) = rest.split_once('%') {
        let (precision, clause) = match clause.strip_prefix('.') {
            Some(after) => after.split_at(after.find(|c: char| !c.is_ascii_digit()).unwrap_or(0)),
            None => ("6", clause),
        };
        let precision = usize::from(
            precision
                .parse::<u8>()
                .map_err(|_| "invalid precision in a format")?,
        );
        let mut next = || {
            values
                .next()
                .ok_or("the format has more clauses than values")
        };
        let piece = match clause.chars().next() {
            Some('%') => "%".to_owned(),
            Some('s') => shown(&next()?, false, meter)?,
            Some('d') => next()?.as_int()?.to_string(),
            Some('f') => format!("{:.precision$}", next()?.as_double()?),
            Some('X') => in_base(&next()?, 'x')?.to_uppercase(),
            Some(base @ ('x' | 'o' | 'b')) => in_base(&next()?, base)?,
            _ => return Err("unknown clause in a format".into()),
        };
        meter.charge_bytes(piece.len())?;
        result.extend([plain, &piece]);
        rest = &clause[1..];
    }
    if values.next().is_some() {
        Err("the format has fewer clauses than values".into())
    } else {
        Ok(Value::string(result + rest))
    }
}

fn in_base(value: &Value, base: char) -> Result<String, Error> {
    let number = match (value, base) {
        (Value::String(text), 'x') => {
            return Ok(text.bytes().map(|byte| format!("{byte:02x}")).collect());
        }
        (Value::Bool(flag), 'b') => i64::from(*flag),
        _ => value.as_int()?,
    };
    let (sign, size) = (if number < 0 { "-" } else { "" }, number.unsigned_abs());
    Ok(match base {
        'x' => format!("{sign}{size:x}"),
        'o' => format!("{sign}{size:o}"),
        _ => format!("{sign}{size:b}"),
    })
}

/// What `%s` gives. Strings inside a list or map are quoted.
fn shown(value: &Value, is_inside: bool, meter: &mut Meter) -> Result<String, Error> {
    let shown = match value {
        Value::Null => "null".to_owned(),
        Value::Type(name) => (*name).to_owned(),
        Value::String(text) if is_inside => quote(text),
        Value::Json(_) | Value::List(_) | Value::Map(_) => {
            let mut part = |(key, inner): (Value, Value)| {
                let key = if value.is_list() {
                    String::new()
                } else {
                    shown(&key, true, meter)? + ":"
                };
                Ok(key + &shown(&inner, true, meter)?)
            };
            let parts = value
                .entries()?
                .map(&mut part)
                .collect::<Result<Vec<_>, Error>>()?
                .join(", ");
            if value.is_list() {
                format!("[{parts}]")
            } else {
                format!("{{{parts}}}")
            }
        }
        scalar => text(scalar)?,
    };
    meter.charge(1 + shown.len() / 16).map(|()| shown)
}
