//! Reads a document's conditions, variables, mutations and validations.
//!
//! The syntax has been checked, so a value of the wrong type is passed over in silence. The parts of
//! an entry are read before it is given up, where that can be done, so that their mistakes show too.

use std::sync::Arc;

use serde_json::Value;

use super::{
    Actions, Mention, Mutation, Preamble, Severity, Source, Test, Validation, Write, evaluate,
    scope::Context,
};
use crate::{
    admission::{Bodies, verdict::Reason},
    expr::{Names, Program},
    json::Pattern,
    problem::Problem,
    rules::read,
    yaml::Tree,
};

pub(in crate::admission) struct Reader<'a> {
    /// The names that expressions may look up.
    pub(in crate::admission) lookups: &'a [&'a str],
    pub(in crate::admission) problems: &'a mut Vec<Problem>,
    /// Gains the path of each mutation and validation.
    pub(in crate::admission) mentions: &'a mut Vec<Mention>,
}

/// The list under `key`. It is empty if there is none.
pub(in crate::admission) fn items<'a>(tree: &'a Tree, key: &str) -> &'a [Tree] {
    tree.get(key).and_then(Tree::items).unwrap_or_default()
}

impl Reader<'_> {
    /// What the plugin does in each phase: first what `spec` says, and then `rust`.
    pub(in crate::admission) fn bodies(mut self, spec: &Tree, rust: Bodies) -> Bodies {
        let preamble = Arc::new(self.preamble(spec));
        let mut mutations = Vec::new();
        for tree in items(spec, "mutations") {
            mutations.extend(self.mutation(tree));
        }
        let mut validations = Vec::new();
        for tree in items(spec, "validations") {
            validations.extend(self.validation(tree));
        }
        Bodies {
            mutate: evaluate::body(&preamble, Actions::Mutations(mutations), rust.mutate),
            validate: evaluate::body(&preamble, Actions::Validations(validations), rust.validate),
        }
    }

    fn preamble(&mut self, spec: &Tree) -> Preamble {
        let mut conditions = Vec::new();
        for tree in items(spec, "matchConditions") {
            conditions.extend(self.program(tree.get("expression"), Context::Condition));
        }
        let mut variables = Vec::new();
        for tree in items(spec, "variables") {
            if let Some(source) = self.source(tree, "expression", Context::Variable) {
                variables.push((tree.text("name").to_owned(), source));
            }
        }
        Preamble {
            conditions,
            variables,
        }
    }

    fn mutation(&mut self, tree: &Tree) -> Option<Mutation> {
        let when = self.program(tree.get("when"), Context::Place);
        let source = self.source(tree, "cel", Context::Place);
        let (key, target) = self.one_of(tree, &["set", "default"])?;
        let constant = match &source {
            Some(Source::Constant(constant)) => Some(constant.clone()),
            _ => None,
        };
        let path = self.path(target, constant)?;

        // A conversion may not change the finalizers, but admission may.
        if let Some(reason) = read::reserved(&path)
            && target.as_str() != Some("metadata.finalizers")
        {
            let problem = target.problem(format!("a mutation cannot write `{path}`"));
            self.problems.push(problem.with_help(reason));
        }
        Some(Mutation {
            path,
            write: match key {
                "default" => Write::IfAbsent,
                _ => Write::Always,
            },
            source: source?,
            when,
        })
    }

    fn validation(&mut self, tree: &Tree) -> Option<Validation> {
        let when = self.program(tree.get("when"), Context::Place);
        let computed_message = self.program(tree.get("messageExpression"), Context::Place);
        let tests = ["expression", "required", "immutable", "setOnce"];
        let (key, subject) = self.one_of(tree, &tests)?;
        let path = self.validated_path(tree, key, subject);
        let test = match key {
            "required" => Test::Required,
            "immutable" => Test::Immutable,
            "setOnce" => Test::SetOnce,
            _ => Test::Holds(self.program(Some(subject), Context::Place)?),
        };
        let path = path?;

        let blamed = match tree.get("fieldPath") {
            Some(field) => read::path(field, self.problems).unwrap_or_default(),
            None => Pattern::default(),
        };
        let message = match (computed_message, tree.get("message").and_then(Tree::as_str)) {
            (Some(program), _) => Source::Computed(program),
            (None, Some(message)) => Source::Constant(message.into()),
            (None, None) => Source::Constant(test.default_message().into()),
        };
        let severity = match tree.get("warn").map(Tree::to_value) {
            Some(Value::Bool(true)) => Severity::Warn,
            _ => Severity::Deny,
        };
        Some(Validation {
            path,
            blamed,
            message,
            reason: Reason::named(tree.text("reason")).unwrap_or(test.default_reason()),
            test,
            severity,
            when,
        })
    }

    /// An expression has its path in `at`, if anywhere. For the other tests it is their `subject`.
    fn validated_path(&mut self, tree: &Tree, key: &str, subject: &Tree) -> Option<Pattern> {
        match (key, tree.get("at")) {
            ("expression", Some(at)) => self.path(at, None),
            ("expression", None) => Some(Pattern::default()),
            (_, Some(at)) => {
                let message =
                    format!("`at` goes with `expression`, and `{key}` has a path of its own");
                self.problems.push(at.problem(message));
                self.path(subject, None)
            }
            (_, None) => self.path(subject, None),
        }
    }

    /// Reads a path and mentions it, with the constant that is `written` there.
    fn path(&mut self, tree: &Tree, written: Option<Value>) -> Option<Pattern> {
        let path = read::path(tree, self.problems)?;
        self.mentions.push(Mention {
            path: path.clone(),
            position: tree.position.clone(),
            written,
        });
        Some(path)
    }

    /// Either the constant under `value`, or the expression under `cel_key`.
    fn source(&mut self, tree: &Tree, cel_key: &'static str, context: Context) -> Option<Source> {
        match self.one_of(tree, &["value", cel_key])? {
            ("value", constant) => Some(Source::Constant(constant.to_value())),
            (_, cel) => self.program(Some(cel), context).map(Source::Computed),
        }
    }

    fn program(&mut self, tree: Option<&Tree>, context: Context) -> Option<Program> {
        let names = Names {
            variables: context.variables(),
            lookups: self.lookups,
        };
        read::program(tree?, names, self.problems)
    }

    /// The only one of `keys` that the entry has, and its value.
    fn one_of<'t>(
        &mut self,
        tree: &'t Tree,
        keys: &[&'static str],
    ) -> Option<(&'static str, &'t Tree)> {
        let mut found = Vec::new();
        for &key in keys {
            if let Some(value) = tree.get(key) {
                found.push((key, value));
            }
        }
        if let [only] = found[..] {
            return Some(only);
        }
        let message = format!("expected exactly one of `{}`", keys.join("`, `"));
        self.problems.push(tree.problem(message));
        None
    }
}

impl Test {
    fn default_reason(&self) -> Reason {
        match self {
            Self::Holds(_) => Reason::Invalid,
            Self::Required => Reason::Required,
            Self::Immutable | Self::SetOnce => Reason::Forbidden,
        }
    }

    fn default_message(&self) -> String {
        match self {
            Self::Holds(program) => format!("failed rule: {}", program.source.trim()),
            // The reason says it all: "Required value".
            Self::Required => String::new(),
            Self::Immutable => "field is immutable".to_owned(),
            Self::SetOnce => "field cannot change once it is set".to_owned(),
        }
    }
}
