//! What a document's expressions can see.
//!
//! A program knows its variables by position. So their names, for compiling, and their values, for
//! running, are side by side in this file.

use super::Source;
use crate::{
    admission::{Call, LookupError, PluginError, places::value},
    expr::{self, Budget, Program},
    json::{Node, Step},
};

/// In the order of [`Scope::values`]. Each [`Context`] has the first few.
const VARIABLES: [&str; 8] = [
    "object",
    "oldObject",
    "request",
    "variables",
    "self",
    "oldSelf",
    "parent",
    "index",
];

/// Where in a document an expression stands.
#[derive(Clone, Copy)]
pub(super) enum Context {
    /// In `matchConditions`, which come before the variables and so see up to `request`.
    Condition,
    /// In `variables`. With no path, there is no `self` or anything after it.
    Variable,
    /// In a mutation or a validation.
    Place,
}

impl Context {
    pub(super) fn variables(self) -> &'static [&'static str] {
        match self {
            Self::Condition => &VARIABLES[..3],
            Self::Variable => &VARIABLES[..4],
            Self::Place => &VARIABLES,
        }
    }
}

/// Runs the expressions of one phase of one plugin, which share a budget.
pub(super) struct Scope<'a> {
    call: &'a Call<'a>,
    /// The document's own, as far as they have been computed.
    variables: Node,
    budget: Budget,
}

impl<'a> Scope<'a> {
    pub(super) fn new(call: &'a Call<'a>) -> Self {
        Self {
            call,
            variables: Node::empty_object(),
            budget: Budget::default(),
        }
    }

    pub(super) fn old_object(&self) -> &'a Node {
        self.call.old
    }

    pub(super) fn define(&mut self, name: &str, value: Node) {
        self.variables.set(name, value);
    }

    /// `None` for `optional.none()`.
    pub(super) fn value(
        &mut self,
        source: &Source,
        object: &Node,
        place: &[Step],
    ) -> Result<Option<Node>, PluginError> {
        match source {
            Source::Constant(constant) => Ok(Some(constant.into())),
            Source::Computed(program) => self.run(program, object, place),
        }
    }

    pub(super) fn holds(
        &mut self,
        condition: &Program,
        object: &Node,
        place: &[Step],
    ) -> Result<bool, PluginError> {
        match self.run(condition, object, place)? {
            Some(Node::Bool(holds)) => Ok(holds),
            _ => Err(PluginError::NotACondition {
                expression: condition.source.trim().to_owned(),
            }),
        }
    }

    /// Whether an entry's `when` holds, or it has none.
    pub(super) fn applies(
        &mut self,
        when: Option<&Program>,
        object: &Node,
        place: &[Step],
    ) -> Result<bool, PluginError> {
        match when {
            Some(condition) => self.holds(condition, object, place),
            None => Ok(true),
        }
    }

    fn run(
        &mut self,
        program: &Program,
        object: &Node,
        place: &[Step],
    ) -> Result<Option<Node>, PluginError> {
        let call = self.call;
        let lookup = |kind: usize, namespace: Option<&str>, name: Option<&str>| {
            look_up(call, kind, namespace, name).map_err(expression_error)
        };
        let values = self.values(object, place);
        let result = program.run(&values, Some(&lookup), &mut self.budget);
        result.map_err(|cause| PluginError::Expression {
            expression: program.source.trim().to_owned(),
            cause,
        })
    }

    /// In the order of [`VARIABLES`]. What is absent is `null`.
    fn values(&self, object: &Node, place: &[Step]) -> [Node; VARIABLES.len()] {
        let parent = &place[..place.len().saturating_sub(1)];
        let index = place.iter().rfind(|step| matches!(step, Step::Index(_)));
        [
            object.clone(),
            self.call.old.clone(),
            self.call.request.clone(),
            self.variables.clone(),
            value(object, place).cloned().unwrap_or_default(),
            value(self.call.old, place).cloned().unwrap_or_default(),
            value(object, parent).cloned().unwrap_or_default(),
            index.map(Step::to_node).unwrap_or_default(),
        ]
    }
}

/// Answers `lookup`, or without a name `lookupAll`. `kind` is a position among the plugin's look-ups.
fn look_up(
    call: &Call<'_>,
    kind: usize,
    namespace: Option<&str>,
    name: Option<&str>,
) -> Result<Option<Node>, LookupError> {
    let (_, resource) = &call.lookups[kind];
    match name {
        Some(name) => call.objects.get(resource, namespace, name),
        None => Ok(Some(Node::list(call.objects.list(resource, namespace)?))),
    }
}

fn expression_error(error: LookupError) -> expr::Error {
    error.to_string().into()
}
