//! The mutations and validations of an `Admission` document.
//!
//! [`read`] turns the YAML into the types below, with every expression compiled. [`evaluate`] runs
//! them on a request, and [`scope`] gives each expression its variables.

mod evaluate;
mod read;
mod scope;

use serde_json::Value;

use super::verdict::Reason;
use crate::{expr::Program, json::Pattern, problem::Position};
pub(super) use read::{Reader, items};

/// A path in a document, to be held against the CRD.
pub(super) struct Mention {
    pub(super) path: Pattern,
    pub(super) position: Position,
    /// The constant that a mutation writes there.
    pub(super) written: Option<Value>,
}

/// What both phases of a plugin do first.
struct Preamble {
    /// The plugin runs only if all of them hold.
    conditions: Vec<Program>,
    /// By name. Each can use those before it.
    variables: Vec<(String, Source)>,
}

/// What a document does in one phase.
enum Actions {
    Mutations(Vec<Mutation>),
    Validations(Vec<Validation>),
}

/// Where a value comes from.
enum Source {
    Constant(Value),
    Computed(Program),
}

struct Mutation {
    path: Pattern,
    write: Write,
    source: Source,
    when: Option<Program>,
}

#[derive(Clone, Copy, PartialEq)]
enum Write {
    /// `set`
    Always,
    /// `default`
    IfAbsent,
}

struct Validation {
    /// Empty for the object as a whole.
    path: Pattern,
    test: Test,
    /// `fieldPath`: the field that a violation names, from `path` on.
    blamed: Pattern,
    message: Source,
    reason: Reason,
    severity: Severity,
    when: Option<Program>,
}

/// What a validation asks of each place on its path.
enum Test {
    /// The expression is true, if there is a value.
    Holds(Program),
    /// There is a value, if there is a parent.
    Required,
    /// No update changes or removes the value.
    Immutable,
    /// The same, once the value is not empty.
    SetOnce,
}

#[derive(Clone, Copy)]
enum Severity {
    Deny,
    Warn,
}
