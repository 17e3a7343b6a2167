//! What a rule does to a value.

use std::{fmt, sync::Arc};

use serde_json::Value;

use super::{
    Sides,
    builtin::Builtin,
    run::{Outcome, Run, Spot},
};
use crate::{engine::Direction, expr::Program, json::Node};

pub(super) const VARIABLES: [&str; 4] = ["self", "parent", "object", "params"];
pub(super) const PARENT: usize = 1;
const OBJECT: usize = 2;
const PARAMS: usize = 3;

/// A Rust function for each direction, by the side that it starts from. `None` is an error.
pub(crate) struct NamedFunction {
    pub(crate) name: String,
    pub(crate) from: Sides<ValueFunction>,
}

type ValueFunction = Box<dyn Fn(Value) -> Option<Value> + Send + Sync>;

impl fmt::Debug for NamedFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

#[derive(Debug)]
pub(crate) struct Expression {
    pub(crate) program: Program,
    pub(super) params: Arc<Value>,
}

#[derive(Debug)]
pub(crate) enum Transform {
    Same,
    Builtin(Builtin),
    /// By the side that each starts from.
    Cel(Box<Sides<Expression>>),
    Function(Arc<NamedFunction>),
    /// The rules of another scope.
    Scope(usize),
    Chain(Vec<Transform>),
    Reverse(Box<Transform>),
    Each(Box<Transform>),
    Parts(Vec<Transform>),
    FirstOf(Vec<Transform>),
    Constant(Value),
    Computed(Expression),
}

impl Transform {
    pub(super) fn apply(
        &self,
        value: &Node,
        direction: Direction,
        spot: &Spot<'_>,
        run: &mut Run<'_>,
    ) -> Outcome {
        match self {
            Self::Constant(constant) => Ok(Some(constant.into())),
            Self::Computed(expression) => expression.run(value, spot, run),
            // Apply leaves `null` where it removed something, and expects it back.
            _ if value.is_null() => Ok(Some(Node::Null)),
            Self::Same => Ok(Some(value.clone())),
            Self::Builtin(builtin) => builtin.apply(value, direction, spot),
            Self::Cel(expressions) => expressions.oriented(direction).0.run(value, spot, run),
            Self::Function(function) => {
                let result = value
                    .to_whole_value()
                    .and_then(function.from.oriented(direction).0);
                let result =
                    result.ok_or_else(|| format!("the function {} refused it", function.name))?;
                Ok((!result.is_null()).then(|| Node::from(&result)))
            }
            Self::Scope(scope) => run.nested(*scope, direction, value),
            Self::Reverse(inner) => inner.apply(value, direction.reversed(), spot, run),
            Self::Chain(steps) => {
                let mut next = |value: Option<Node>, step: &Self| {
                    value.map_or(Ok(None), |value| step.apply(&value, direction, spot, run))
                };
                match direction {
                    Direction::ToHub => steps.iter().try_fold(Some(value.clone()), &mut next),
                    Direction::ToSpoke => steps.iter().try_rfold(Some(value.clone()), &mut next),
                }
            }
            Self::FirstOf(choices) => {
                let taken = choices
                    .iter()
                    .find_map(|choice| choice.apply(value, direction, spot, run).ok());
                taken.ok_or("none of the conversions takes it".into())
            }
            Self::Parts(parts) => {
                let items = value
                    .items()
                    .filter(|items| items.len() <= parts.len())
                    .ok_or("it has too many parts")?;
                let part = |(item, part): (&Node, &Self)| {
                    part.apply(item, direction, spot, run)
                        .map(Option::unwrap_or_default)
                };
                Ok(Some(Node::list(
                    items
                        .iter()
                        .zip(parts)
                        .map(part)
                        .collect::<Result<_, _>>()?,
                )))
            }
            Self::Each(inner) => {
                let mut convert =
                    |child: &Node| inner.apply(child, direction, spot, run).transpose();
                Ok(Some(match (value.items(), value.fields()) {
                    (Some(items), _) => {
                        Node::list(items.iter().filter_map(convert).collect::<Result<_, _>>()?)
                    }
                    (_, fields) => {
                        let fields = fields.ok_or("it is not a list or map")?.iter();
                        let fields = fields.filter_map(|(name, child)| {
                            Some(convert(child)?.map(|child| (name.clone(), child)))
                        });
                        Node::object(fields.collect::<Result<_, _>>()?)
                    }
                }))
            }
        }
    }
}

impl Expression {
    fn run(&self, value: &Node, spot: &Spot<'_>, run: &mut Run<'_>) -> Outcome {
        let params = if self.program.reads(PARAMS) {
            Node::from(&*self.params)
        } else {
            Node::Null
        };
        let object = if self.program.reads(OBJECT) {
            run.identity()
        } else {
            Node::Null
        };
        self.program.run(
            &[value.clone(), spot.parent.clone(), object, params],
            None,
            &mut run.budget,
        )
    }
}

/// A short name, for `explain`.
impl fmt::Display for Transform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |all: &[Self], between: &str| {
            all.iter()
                .map(Self::to_string)
                .collect::<Vec<_>>()
                .join(between)
        };
        match self {
            Self::Same => f.write_str("same"),
            Self::Builtin(builtin) => builtin.fmt(f),
            Self::Cel(_) | Self::Computed(_) => f.write_str("CEL"),
            Self::Function(function) => write!(f, "function {}", function.name),
            Self::Scope(_) => f.write_str("rules"),
            Self::Chain(steps) => f.write_str(&list(steps, ", then ")),
            Self::Reverse(inner) => write!(f, "reverse {inner}"),
            Self::Each(inner) => write!(f, "each {inner}"),
            Self::Parts(parts) => write!(f, "parts ({})", list(parts, ", ")),
            Self::FirstOf(choices) => f.write_str(&list(choices, " or ")),
            Self::Constant(value) => write!(f, "always {value}"),
        }
    }
}
