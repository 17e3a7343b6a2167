//! Reads the mutations and validations of an `Admission` document.

mod evaluate;

use std::sync::Arc;

use serde_json::Value;

use super::Body;
use crate::{
    expr::{Names, Program},
    json::Pattern,
    problem::{Position, Problem},
    rules::read,
    yaml::Tree,
};
use evaluate::body;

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
/// Those that mean something outside a mutation or validation.
const GLOBALS: usize = 4;

enum Source {
    Constant(Value),
    Computed(Program),
}

struct Mutation {
    path: Pattern,
    only_if_absent: bool,
    source: Source,
    when: Option<Program>,
}

enum Test {
    Holds(Program),
    Required,
    Immutable,
    SetOnce,
}

struct Validation {
    path: Pattern,
    test: Test,
    blames: Pattern,
    message: Source,
    reason: String,
    warns: bool,
    when: Option<Program>,
}

/// A path in a document, and the constant that is written there.
pub(crate) struct Mention {
    pub(super) path: Pattern,
    pub(super) position: Position,
    pub(super) written: Option<Value>,
}

/// What both phases of a plugin do first.
pub(super) struct Preamble {
    conditions: Vec<Program>,
    variables: Vec<(String, Source)>,
}

pub(super) struct Reader<'a> {
    pub(super) lookups: &'a [&'a str],
    pub(super) problems: &'a mut Vec<Problem>,
    /// Every path that was read, for checking against a schema.
    pub(super) paths: Vec<Mention>,
}

fn items<'a>(spec: &'a Tree, key: &str) -> &'a [Tree] {
    spec.get(key).and_then(Tree::items).unwrap_or_default()
}

impl Reader<'_> {
    fn program(&mut self, tree: Option<&Tree>, variables: usize) -> Option<Program> {
        read::program(
            tree?,
            Names {
                variables: &VARIABLES[..variables],
                lookups: self.lookups,
            },
            self.problems,
        )
    }

    fn path(&mut self, tree: &Tree) -> Option<Pattern> {
        read::path(tree, self.problems).inspect(|path| {
            self.paths.push(Mention {
                path: path.clone(),
                position: tree.position.clone(),
                written: None,
            })
        })
    }

    fn one_of<'t>(
        &mut self,
        tree: &'t Tree,
        keys: &[&'static str],
    ) -> Option<(&'static str, &'t Tree)> {
        match keys
            .iter()
            .filter_map(|key| Some((*key, tree.get(key)?)))
            .collect::<Vec<_>>()[..]
        {
            [one] => return Some(one),
            _ => self
                .problems
                .push(tree.problem(format!("expected exactly one of `{}`", keys.join("`, `")))),
        }
        None
    }

    fn source(&mut self, tree: &Tree, computed: &'static str, variables: usize) -> Option<Source> {
        match self.one_of(tree, &["value", computed])? {
            ("value", constant) => Some(Source::Constant(constant.to_value())),
            (_, source) => self.program(Some(source), variables).map(Source::Computed),
        }
    }

    pub(super) fn preamble(&mut self, spec: &Tree) -> Preamble {
        let conditions = items(spec, "matchConditions")
            .iter()
            .filter_map(|tree| self.program(tree.get("expression"), GLOBALS - 1))
            .collect();
        let variable = |tree: &Tree| {
            Some((
                tree.text("name").to_owned(),
                self.source(tree, "expression", GLOBALS)?,
            ))
        };
        Preamble {
            conditions,
            variables: items(spec, "variables")
                .iter()
                .filter_map(variable)
                .collect(),
        }
    }

    /// `rust` runs after the document's own mutations.
    pub(super) fn mutations(
        &mut self,
        spec: &Tree,
        preamble: Arc<Preamble>,
        rust: Option<Body>,
    ) -> Option<Body> {
        let all: Vec<Mutation> = items(spec, "mutations")
            .iter()
            .filter_map(|tree| self.mutation(tree))
            .collect();
        (!all.is_empty() || rust.is_some()).then(|| {
            body(preamble, rust, move |scope, object, _| {
                all.iter()
                    .try_for_each(|mutation| mutation.apply(scope, object))
            })
        })
    }

    pub(super) fn validations(
        &mut self,
        spec: &Tree,
        preamble: Arc<Preamble>,
        rust: Option<Body>,
    ) -> Option<Body> {
        let all: Vec<Validation> = items(spec, "validations")
            .iter()
            .filter_map(|tree| self.validation(tree))
            .collect();
        (!all.is_empty() || rust.is_some()).then(|| {
            body(preamble, rust, move |scope, object, verdict| {
                // One check that cannot run does not hide what the others find.
                all.iter()
                    .map(|validation| validation.apply(scope, object, verdict))
                    .fold(Ok(()), Result::and)
            })
        })
    }

    fn mutation(&mut self, tree: &Tree) -> Option<Mutation> {
        let (when, source) = (
            self.program(tree.get("when"), VARIABLES.len()),
            self.source(tree, "cel", VARIABLES.len()),
        );
        let (key, written) = self.one_of(tree, &["set", "default"])?;
        let path = self.path(written)?;
        if let (Some(Source::Constant(constant)), Some(mention)) = (&source, self.paths.last_mut())
        {
            mention.written = Some(constant.clone());
        }
        if let Some(reason) = read::reserved(&path)
            .filter(|_| !matches!(written.as_str(), Some("metadata.finalizers")))
        {
            self.problems.push(
                written
                    .problem(format!("a mutation cannot write `{path}`"))
                    .with_help(reason),
            );
        }
        Some(Mutation {
            path,
            only_if_absent: key == "default",
            source: source?,
            when,
        })
    }

    fn validation(&mut self, tree: &Tree) -> Option<Validation> {
        let [when, computed] =
            ["when", "messageExpression"].map(|key| self.program(tree.get(key), VARIABLES.len()));
        let (key, subject) =
            self.one_of(tree, &["expression", "required", "immutable", "setOnce"])?;
        if let Some(at) = tree.get("at").filter(|_| key != "expression") {
            self.problems.push(at.problem(format!(
                "`at` goes with `expression`, and `{key}` has a path of its own"
            )));
        }
        let path = if key == "expression" {
            tree.get("at")
        } else {
            Some(subject)
        }
        .map_or(Some(Pattern::default()), |path| self.path(path));
        let (test, reason, message) = match key {
            "required" => (Test::Required, "Required", String::new()),
            "immutable" => (
                Test::Immutable,
                "Forbidden",
                "field is immutable".to_owned(),
            ),
            "setOnce" => (
                Test::SetOnce,
                "Forbidden",
                "field cannot change once it is set".to_owned(),
            ),
            _ => {
                let program = self.program(Some(subject), VARIABLES.len())?;
                let message = format!("failed rule: {}", program.source.trim());
                (Test::Holds(program), "Invalid", message)
            }
        };
        let written = |key: &str| tree.get(key).and_then(Tree::as_str).map(str::to_owned);
        Some(Validation {
            path: path?,
            test,
            blames: tree
                .get("fieldPath")
                .and_then(|path| read::path(path, self.problems))
                .unwrap_or_default(),
            message: computed.map_or_else(
                || Source::Constant(written("message").unwrap_or(message).into()),
                Source::Computed,
            ),
            reason: written("reason").unwrap_or_else(|| reason.to_owned()),
            warns: tree.get("warn").is_some_and(|warn| warn.to_value() == true),
            when,
        })
    }
}
