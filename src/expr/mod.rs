//! CEL. The `cel` crate parses; evaluation is ours, because it must be deterministic, count its
//! steps, and read the lazy tree without copying it.

mod compile;
pub(crate) mod duration;
mod eval;
mod library;
mod operators;
pub(crate) mod quantity;
mod value;

use std::borrow::Cow;

use crate::json::Node;
use compile::Expr;
use eval::Evaluator;
use value::Value;

/// The steps that one evaluation may take, and all those on one object. Kubernetes has the same.
const STEPS_PER_EXPRESSION: u64 = 1_000_000;
const STEPS_PER_OBJECT: u64 = 10_000_000;

/// Why an expression has no result. It never quotes a value.
pub(crate) type Error = Cow<'static, str>;

/// What an expression may refer to.
#[derive(Clone, Copy)]
pub(crate) struct Names<'a> {
    pub(crate) variables: &'a [&'a str],
    /// The kinds of object that `lookup` and `lookupAll` may ask for.
    pub(crate) lookups: &'a [&'a str],
}

/// Answers `lookup` and `lookupAll`. Without a name, the answer is a list.
pub(crate) type Lookup<'a> =
    &'a dyn Fn(usize, Option<&str>, Option<&str>) -> Result<Option<Node>, Error>;

/// The steps left for one object.
pub(crate) struct Budget(u64);

impl Default for Budget {
    fn default() -> Self {
        Self(STEPS_PER_OBJECT)
    }
}

/// A mistake in an expression.
#[derive(Debug)]
pub(crate) struct Mistake {
    pub(crate) message: String,
    /// An unknown name, and the names that could stand there.
    pub(crate) unknown: Option<(String, Vec<String>)>,
}

#[derive(Debug)]
pub(crate) struct Program {
    pub(crate) source: String,
    root: Expr,
    reads: Vec<bool>,
    /// Whether it has a comprehension or searches more than once, and so may take long on a small value.
    pub(crate) loops: bool,
}

impl Program {
    pub(crate) fn compile(source: &str, names: Names<'_>) -> Result<Self, Vec<Mistake>> {
        compile::compile(source, names)
    }

    /// Whether the expression uses the variable at this position.
    pub(crate) fn reads(&self, variable: usize) -> bool {
        self.reads.get(variable) == Some(&true)
    }

    /// `variables` are in the order of [`Names::variables`], and may go on. `optional.none()` gives `None`.
    pub(crate) fn run(
        &self,
        variables: &[Node],
        lookup: Option<Lookup<'_>>,
        budget: &mut Budget,
    ) -> Result<Option<Node>, Error> {
        let allowed = budget.0.min(STEPS_PER_EXPRESSION);
        let mut evaluator = Evaluator::new(
            variables.iter().take(self.reads.len()).map(Value::from),
            lookup,
            allowed,
        );
        let result = evaluator
            .eval(&self.root)
            .and_then(|value| value.to_json(&mut evaluator.meter));
        budget.0 -= allowed - evaluator.meter.left();
        // `||` and `&&` can swallow errors, but not this one.
        evaluator.meter.charge(0).and(result)
    }
}

#[cfg(test)]
mod tests;
