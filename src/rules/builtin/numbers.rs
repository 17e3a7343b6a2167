//! The conversions that give the hub a number: from a duration, a quantity, a string or a number.

use crate::{
    engine::Direction,
    expr::{duration, quantity},
    json::Node,
    rules::{
        run::Spot,
        unconvertible::{Expected, Unconvertible},
    },
    schema::Type,
};

/// Whole units, truncated. If the target is an `int32`, a longer duration gives the most that fits.
pub(super) fn from_duration(
    input: &Node,
    unit: i64,
    spot: &Spot<'_>,
) -> Result<Node, Unconvertible> {
    let text = input.as_str().ok_or(Expected::String)?;
    let count = duration::parse(text).ok_or(Expected::Duration)? / unit;

    let capped = count.clamp(i32::MIN.into(), i32::MAX.into());
    if capped != count && spot.writes(|schema| schema.format() == "int32") {
        return Ok(Node::integer(capped));
    }
    Ok(Node::integer(count))
}

pub(super) fn to_duration(input: &Node, unit: i64) -> Result<Node, Unconvertible> {
    let count = narrow(input.as_integer().ok_or(Expected::WholeNumber)?)?;
    let nanoseconds = count.checked_mul(unit).ok_or(Unconvertible::OutOfRange)?;
    Ok(Node::string(duration::format(nanoseconds)))
}

/// Whole units, rounded up. Kubernetes takes a bare number for a quantity too.
pub(super) fn from_quantity(input: &Node, unit: i128) -> Result<Node, Unconvertible> {
    let (Node::String(text) | Node::Number(text)) = input else {
        return Err(Expected::Quantity.into());
    };
    let amount = quantity::parse(text).ok_or(Expected::Quantity)?;
    let count = narrow(quantity::divide_up(amount, unit))?;
    Ok(Node::integer(count))
}

pub(super) fn to_quantity(input: &Node, suffix: &str) -> Result<Node, Unconvertible> {
    let count = input.as_integer().ok_or(Expected::WholeNumber)?;
    Ok(Node::string(format!("{count}{suffix}")))
}

pub(super) fn from_string(input: &Node) -> Result<Node, Unconvertible> {
    let text = input.as_str().ok_or(Expected::String)?;
    if let Ok(whole) = text.parse::<i64>() {
        return Ok(Node::integer(whole));
    }
    // A longer integer would come back as another number.
    if !text.contains(['.', 'e', 'E']) {
        return Err(Expected::NumberInRange.into());
    }
    let parsed = text.parse().ok().and_then(number);
    Ok(parsed.ok_or(Expected::Number)?)
}

pub(super) fn to_string(input: &Node) -> Result<Node, Unconvertible> {
    let text = match input.as_integer() {
        Some(whole) => whole.to_string(),
        None => input.as_f64().ok_or(Expected::Number)?.to_string(),
    };
    Ok(Node::string(text))
}

/// Multiplies towards the hub, and divides towards the spoke.
pub(super) fn scale(
    input: &Node,
    factor: i64,
    direction: Direction,
    spot: &Spot<'_>,
) -> Result<Node, Unconvertible> {
    // Integers stay integers where they can, since a double holds only 53 bits of one.
    let scaled = match (input.as_integer().map(i64::try_from), direction) {
        (Some(Ok(whole)), Direction::ToHub) => whole.checked_mul(factor).map(Node::integer),
        (Some(Ok(whole)), Direction::ToSpoke) if whole % factor == 0 || writes_integer(spot) => {
            Some(Node::integer(whole / factor))
        }
        _ => scale_as_double(input, factor, direction, spot),
    };
    Ok(scaled.ok_or(Expected::NumberInRange)?)
}

fn scale_as_double(
    input: &Node,
    factor: i64,
    direction: Direction,
    spot: &Spot<'_>,
) -> Option<Node> {
    let scaled = match direction {
        Direction::ToHub => input.as_f64()? * factor as f64,
        Direction::ToSpoke => input.as_f64()? / factor as f64,
    };
    // Fifteen digits are what a double holds for certain: 1.1 times 100 is 110.
    let rounded: f64 = format!("{scaled:.14e}").parse().ok()?;
    if writes_integer(spot) {
        number(rounded.trunc())
    } else {
        number(rounded)
    }
}

fn writes_integer(spot: &Spot<'_>) -> bool {
    spot.writes(|schema| schema.of_type == Type::Integer)
}

/// Kubernetes has no integer wider than 64 bits.
fn narrow(whole: i128) -> Result<i64, Unconvertible> {
    i64::try_from(whole).map_err(|_| Unconvertible::OutOfRange)
}

/// Whole numbers are written without a fraction, as the API server writes them.
fn number(value: f64) -> Option<Node> {
    let node = Node::float(value)?;
    Some(node.as_integer().map_or(node, Node::integer))
}
