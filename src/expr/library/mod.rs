//! The functions that expressions can call. A method's target is its first argument.

mod format;
mod lists;
mod patterns;
mod scalars;
mod strings;

use std::{fmt, ops::RangeInclusive};

use super::{
    Error,
    value::{Meter, Value},
};
pub(super) use lists::sorted;
pub(super) use patterns::{regex, searches_once, takes_regex};

type Outcome = Result<Value, Error>;
type Body = fn(&[Value], &mut Meter) -> Outcome;

pub(super) struct Function {
    pub(super) name: &'static str,
    /// Checked at load, so that bodies can index their arguments.
    pub(super) arguments: RangeInclusive<usize>,
    body: Body,
}

const fn function(name: &'static str, arguments: RangeInclusive<usize>, body: Body) -> Function {
    Function {
        name,
        arguments,
        body,
    }
}

impl Function {
    /// Reading strings is paid for here. Bodies pay for lists, and for output beyond their input.
    pub(super) fn call(&self, arguments: &[Value], meter: &mut Meter) -> Outcome {
        let length = |argument: &Value| {
            if let Value::String(text) = argument {
                text.len()
            } else {
                0
            }
        };
        meter.charge_bytes(arguments.iter().map(length).sum())?;
        (self.body)(arguments, meter)
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

pub(super) fn all() -> impl Iterator<Item = &'static Function> {
    [
        scalars::FUNCTIONS,
        strings::FUNCTIONS,
        patterns::FUNCTIONS,
        lists::FUNCTIONS,
    ]
    .into_iter()
    .flatten()
}

pub(super) fn is_package(name: &str) -> bool {
    all().any(|function| {
        function
            .name
            .split_once('.')
            .is_some_and(|(package, _)| package == name)
    })
}

/// A position from 0 to `length`, both included.
fn position(value: &Value, length: usize) -> Result<usize, Error> {
    usize::try_from(value.as_int()?)
        .ok()
        .filter(|at| *at <= length)
        .ok_or("a position is out of range".into())
}
