//! Conversions between types, optionals, numbers, durations and quantities.

use std::net::IpAddr;

use super::{Function, Outcome, format::text, function};
use crate::expr::{Error, duration, operators::OUT_OF_RANGE, quantity, value::Value};

pub(super) const FUNCTIONS: &[Function] = &[
    function("!_", 1..=1, |a, _| Ok(Value::Bool(!a[0].as_bool()?))),
    function("-_", 1..=1, |a, _| negate(&a[0])),
    function("dyn", 1..=1, |a, _| Ok(a[0].clone())),
    function("type", 1..=1, |a, _| Ok(Value::Type(a[0].type_name()))),
    function("int", 1..=1, |a, _| int(&a[0]).map(Value::Int)),
    function("uint", 1..=1, |a, _| {
        let is_negative = a[0].as_double().is_ok_and(|number| number < 0.0);
        Some(int(&a[0])?)
            .filter(|whole| *whole >= 0 && !is_negative)
            .map(Value::Int)
            .ok_or(OUT_OF_RANGE)
    }),
    function("double", 1..=1, |a, _| match &a[0] {
        Value::String(text) => text
            .parse()
            .map(Value::Double)
            .map_err(|_| "the string is not a number".into()),
        other => other.as_double().map(Value::Double),
    }),
    function("string", 1..=1, |a, _| text(&a[0]).map(Value::string)),
    function("bool", 1..=1, |a, _| match a[0].as_str() {
        Ok("1" | "t" | "T" | "true" | "True" | "TRUE") => Ok(Value::Bool(true)),
        Ok("0" | "f" | "F" | "false" | "False" | "FALSE") => Ok(Value::Bool(false)),
        _ => a[0].as_bool().map(Value::Bool),
    }),
    function("optional.of", 1..=1, |a, _| {
        Ok(Value::optional(Some(a[0].clone())))
    }),
    function("optional.none", 0..=0, |_, _| Ok(Value::optional(None))),
    function("optional.ofNonZeroValue", 1..=1, |a, _| {
        Ok(Value::optional((!is_zero(&a[0])).then(|| a[0].clone())))
    }),
    function("hasValue", 1..=1, |a, _| {
        Ok(Value::Bool(a[0].as_optional()?.is_some()))
    }),
    function("value", 1..=1, |a, _| {
        a[0].as_optional()?
            .cloned()
            .ok_or("the optional has no value".into())
    }),
    function("math.abs", 1..=1, |a, _| {
        if a[0].as_double()? < 0.0 {
            negate(&a[0])
        } else {
            Ok(a[0].clone())
        }
    }),
    function("math.ceil", 1..=1, |a, _| {
        Ok(Value::Double(a[0].as_double()?.ceil()))
    }),
    function("math.floor", 1..=1, |a, _| {
        Ok(Value::Double(a[0].as_double()?.floor()))
    }),
    function("math.round", 1..=1, |a, _| {
        Ok(Value::Double(a[0].as_double()?.round()))
    }),
    function("duration", 1..=1, |a, _| match &a[0] {
        Value::Duration(_) => Ok(a[0].clone()),
        other => duration::parse(other.as_str()?)
            .map(Value::Duration)
            .ok_or("the string is not a duration".into()),
    }),
    function("isDuration", 1..=1, |a, _| {
        Ok(Value::Bool(duration::parse(a[0].as_str()?).is_some()))
    }),
    function("getHours", 1..=1, |a, _| {
        in_units(&a[0], 3600 * duration::SECOND)
    }),
    function("getMinutes", 1..=1, |a, _| {
        in_units(&a[0], 60 * duration::SECOND)
    }),
    function("getSeconds", 1..=1, |a, _| {
        in_units(&a[0], duration::SECOND)
    }),
    function("getMilliseconds", 1..=1, |a, _| {
        in_units(&a[0], duration::SECOND / 1000)
    }),
    function("quantity", 1..=1, |a, _| {
        quantity::parse(&text(&a[0])?)
            .map(Value::Quantity)
            .ok_or("the string is not a quantity".into())
    }),
    function("isQuantity", 1..=1, |a, _| {
        Ok(Value::Bool(quantity::parse(&text(&a[0])?).is_some()))
    }),
    function("isInteger", 1..=1, |a, _| {
        Ok(Value::Bool(whole(amount(&a[0])?).is_some()))
    }),
    function("asInteger", 1..=1, |a, _| {
        whole(amount(&a[0])?).map(Value::Int).ok_or(OUT_OF_RANGE)
    }),
    function("asApproximateFloat", 1..=1, |a, _| {
        Ok(Value::Double(amount(&a[0])? as f64 / quantity::ONE as f64))
    }),
    function("sign", 1..=1, |a, _| {
        Ok(Value::Int(amount(&a[0])?.signum() as i64))
    }),
    function("add", 2..=2, |a, _| {
        amount(&a[0])?
            .checked_add(amount(&a[1])?)
            .map(Value::Quantity)
            .ok_or(OUT_OF_RANGE)
    }),
    function("sub", 2..=2, |a, _| {
        amount(&a[0])?
            .checked_sub(amount(&a[1])?)
            .map(Value::Quantity)
            .ok_or(OUT_OF_RANGE)
    }),
    function("isGreaterThan", 2..=2, |a, _| {
        Ok(Value::Bool(amount(&a[0])? > amount(&a[1])?))
    }),
    function("isLessThan", 2..=2, |a, _| {
        Ok(Value::Bool(amount(&a[0])? < amount(&a[1])?))
    }),
    function("compareTo", 2..=2, |a, _| {
        Ok(Value::Int(amount(&a[0])?.cmp(&amount(&a[1])?) as i64))
    }),
    function("isIP", 1..=1, |a, _| {
        Ok(Value::Bool(ip(a[0].as_str()?).is_some()))
    }),
    function("isCIDR", 1..=1, |a, _| {
        Ok(Value::Bool(is_cidr(a[0].as_str()?) == Some(true)))
    }),
];

fn negate(value: &Value) -> Outcome {
    match value {
        Value::Double(number) => Ok(Value::Double(-number)),
        other => other
            .as_int()?
            .checked_neg()
            .map(Value::Int)
            .ok_or(OUT_OF_RANGE),
    }
}

fn int(value: &Value) -> Result<i64, Error> {
    match value {
        Value::String(text) => text
            .parse()
            .map_err(|_| "the string is not an integer".into()),
        Value::Double(number) if number.abs() < 2f64.powi(63) => Ok(*number as i64),
        Value::Double(_) => Err(OUT_OF_RANGE),
        Value::Duration(nanoseconds) => Ok(*nanoseconds),
        other => other.as_int(),
    }
}

fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null
        | Value::Bool(false)
        | Value::Int(0)
        | Value::Double(0.0)
        | Value::Duration(0) => true,
        Value::String(text) => text.is_empty(),
        other => other.len() == Ok(0),
    }
}

fn in_units(value: &Value, unit: i64) -> Outcome {
    if let Value::Duration(nanoseconds) = value {
        Ok(Value::Int(nanoseconds / unit))
    } else {
        Err(value.not_a("duration"))
    }
}

fn amount(value: &Value) -> Result<i128, Error> {
    match value {
        Value::Quantity(amount) => Ok(*amount),
        Value::Int(number) => Ok(i128::from(*number) * quantity::ONE),
        other => Err(other.not_a("quantity")),
    }
}

fn whole(amount: i128) -> Option<i64> {
    i64::try_from(amount / quantity::ONE)
        .ok()
        .filter(|_| amount % quantity::ONE == 0)
}

/// Kubernetes refuses IPv4 addresses that are written as IPv6.
fn ip(text: &str) -> Option<IpAddr> {
    text.parse()
        .ok()
        .filter(|address: &IpAddr| address.to_canonical() == *address)
}

fn is_cidr(text: &str) -> Option<bool> {
    let (address, length) = text.split_once('/')?;
    let most = if ip(address)?.is_ipv4() { 32 } else { 128 };
    length
        .parse::<u8>()
        .ok()
        .map(|bits| bits <= most && bits.to_string() == length)
}
