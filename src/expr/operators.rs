//! Arithmetic and comparison.

use std::rc::Rc;

use super::{
    Error,
    value::{Meter, Value},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
}

pub(super) const OUT_OF_RANGE: Error =
    Error::Borrowed("a number is out of range, or was divided by zero");

impl Operator {
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "_+_" => Self::Add,
            "_-_" => Self::Subtract,
            "_*_" => Self::Multiply,
            "_/_" => Self::Divide,
            "_%_" => Self::Remainder,
            "_==_" => Self::Equal,
            "_!=_" => Self::Unequal,
            "_<_" => Self::Less,
            "_<=_" => Self::AtMost,
            "_>_" => Self::Greater,
            "_>=_" => Self::AtLeast,
            "@in" => Self::In,
            _ => return None,
        })
    }

    pub(super) fn apply(
        self,
        left: Value,
        right: &Value,
        meter: &mut Meter,
    ) -> Result<Value, Error> {
        Ok(Value::Bool(match self {
            Self::Equal => left.equals(right, meter)?,
            Self::Unequal => !left.equals(right, meter)?,
            Self::Less => left.compare(right, meter)?.is_lt(),
            Self::AtMost => left.compare(right, meter)?.is_le(),
            Self::Greater => left.compare(right, meter)?.is_gt(),
            Self::AtLeast => left.compare(right, meter)?.is_ge(),
            Self::In if right.is_list() => {
                contains(right.entries()?.map(|(_, item)| item), &left, meter)?
            }
            Self::In => meter
                .charge_text(&left)
                .and_then(|()| right.get(&left))?
                .is_some(),
            Self::Add if left.is_list() => return concatenate(left, right, meter),
            _ => return self.calculate(&left, right, meter),
        }))
    }

    fn calculate(self, left: &Value, right: &Value, meter: &mut Meter) -> Result<Value, Error> {
        let whole = |a: i64, b: i64| match self {
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b),
            Self::Divide => a.checked_div(b),
            _ => a.checked_rem(b),
        };
        match (self, left, right) {
            (_, Value::Int(a), Value::Int(b)) => whole(*a, *b).map(Value::Int).ok_or(OUT_OF_RANGE),
            (Self::Add | Self::Subtract, Value::Duration(a), Value::Duration(b)) => {
                whole(*a, *b).map(Value::Duration).ok_or(OUT_OF_RANGE)
            }
            (Self::Add, Value::String(a), Value::String(b)) => {
                meter.charge_bytes(a.len() + b.len())?;
                Ok(Value::string([a.as_str(), b].concat()))
            }
            // JSON cannot tell 2 from 2.0, so the two kinds of number mix.
            (
                Self::Add | Self::Subtract | Self::Multiply | Self::Divide,
                Value::Int(_) | Value::Double(_),
                Value::Int(_) | Value::Double(_),
            ) => {
                let (a, b) = (left.as_double()?, right.as_double()?);
                Ok(Value::Double(match self {
                    Self::Add => a + b,
                    Self::Subtract => a - b,
                    Self::Multiply => a * b,
                    _ => a / b,
                }))
            }
            _ => Err(format!(
                "no such operation on {} and {}",
                left.type_name(),
                right.type_name()
            )
            .into()),
        }
    }
}

fn concatenate(left: Value, right: &Value, meter: &mut Meter) -> Result<Value, Error> {
    let mut items = match left {
        Value::List(items) if Rc::strong_count(&items) == 1 => Rc::unwrap_or_clone(items),
        shared => shared.items(meter)?,
    };
    items.extend(right.items(meter)?);
    Ok(Value::List(Rc::new(items)))
}

pub(super) fn contains(
    items: impl Iterator<Item = Value>,
    wanted: &Value,
    meter: &mut Meter,
) -> Result<bool, Error> {
    for item in items {
        if item.equals(wanted, meter)? {
            return Ok(true);
        }
    }
    Ok(false)
}
