//! The mutations and validations of an `Admission` document.

use std::sync::Arc;

use serde_json::Value;

use super::{
    Body, Call, Verdict,
    places::{field_path, has_parent, places, same_setting, value},
};
use crate::{
    convert::kept::{self, Change, Edit},
    expr::{Budget, Error, Names, Program},
    json::{Node, Pattern, Step},
    problem::{Position, Problem},
    rules::read,
    yaml::Tree,
};

const VARIABLES: [&str; 8] = ["object", "oldObject", "request", "variables", "self", "oldSelf", "parent", "index"];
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
        read::program(tree?, Names { variables: &VARIABLES[..variables], lookups: self.lookups }, self.problems)
    }

    fn path(&mut self, tree: &Tree) -> Option<Pattern> {
        read::path(tree, self.problems).inspect(|path| {
            self.paths.push(Mention { path: path.clone(), position: tree.position.clone(), written: None })
        })
    }

    fn one_of<'t>(&mut self, tree: &'t Tree, keys: &[&'static str]) -> Option<(&'static str, &'t Tree)> {
        match keys.iter().filter_map(|key| Some((*key, tree.get(key)?))).collect::<Vec<_>>()[..] {
            [one] => return Some(one),
            _ => self.problems.push(tree.problem(format!("expected exactly one of `{}`", keys.join("`, `")))),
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
        let variable = |tree: &Tree| Some((tree.text("name").to_owned(), self.source(tree, "expression", GLOBALS)?));
        Preamble { conditions, variables: items(spec, "variables").iter().filter_map(variable).collect() }
    }

    /// `rust` runs after the document's own mutations.
    pub(super) fn mutations(&mut self, spec: &Tree, preamble: Arc<Preamble>, rust: Option<Body>) -> Option<Body> {
        let all: Vec<Mutation> = items(spec, "mutations").iter().filter_map(|tree| self.mutation(tree)).collect();
        (!all.is_empty() || rust.is_some()).then(|| {
            body(preamble, rust, move |scope, object, _| {
                all.iter().try_for_each(|mutation| mutation.apply(scope, object))
            })
        })
    }

    pub(super) fn validations(&mut self, spec: &Tree, preamble: Arc<Preamble>, rust: Option<Body>) -> Option<Body> {
        let all: Vec<Validation> = items(spec, "validations").iter().filter_map(|tree| self.validation(tree)).collect();
        (!all.is_empty() || rust.is_some()).then(|| {
            body(preamble, rust, move |scope, object, verdict| {
                // One check that cannot run does not hide what the others find.
                all.iter().map(|validation| validation.apply(scope, object, verdict)).fold(Ok(()), Result::and)
            })
        })
    }

    fn mutation(&mut self, tree: &Tree) -> Option<Mutation> {
        let (when, source) =
            (self.program(tree.get("when"), VARIABLES.len()), self.source(tree, "cel", VARIABLES.len()));
        let (key, written) = self.one_of(tree, &["set", "default"])?;
        let path = self.path(written)?;
        if let (Some(Source::Constant(constant)), Some(mention)) = (&source, self.paths.last_mut()) {
            mention.written = Some(constant.clone());
        }
        if let Some(reason) = read::reserved(&path).filter(|_| !matches!(written.as_str(), Some("metadata.finalizers")))
        {
            self.problems.push(written.problem(format!("a mutation cannot write `{path}`")).with_help(reason));
        }
        Some(Mutation { path, only_if_absent: key == "default", source: source?, when })
    }

    fn validation(&mut self, tree: &Tree) -> Option<Validation> {
        let [when, computed] = ["when", "messageExpression"].map(|key| self.program(tree.get(key), VARIABLES.len()));
        let (key, subject) = self.one_of(tree, &["expression", "required", "immutable", "setOnce"])?;
        if let Some(at) = tree.get("at").filter(|_| key != "expression") {
            self.problems.push(at.problem(format!("`at` goes with `expression`, and `{key}` has a path of its own")));
        }
        let path = if key == "expression" { tree.get("at") } else { Some(subject) }
            .map_or(Some(Pattern::default()), |path| self.path(path));
        let (test, reason, message) = match key {
            "required" => (Test::Required, "Required", String::new()),
            "immutable" => (Test::Immutable, "Forbidden", "field is immutable".to_owned()),
            "setOnce" => (Test::SetOnce, "Forbidden", "field cannot change once it is set".to_owned()),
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
            blames: tree.get("fieldPath").and_then(|path| read::path(path, self.problems)).unwrap_or_default(),
            message: computed
                .map_or_else(|| Source::Constant(written("message").unwrap_or(message).into()), Source::Computed),
            reason: written("reason").unwrap_or_else(|| reason.to_owned()),
            warns: tree.get("warn").is_some_and(|warn| warn.to_value() == true),
            when,
        })
    }
}

fn body(
    preamble: Arc<Preamble>,
    rust: Option<Body>,
    own: impl Fn(&mut Scope<'_>, &mut Node, &mut Verdict) -> Result<(), String> + Send + Sync + 'static,
) -> Body {
    Arc::new(move |call, object, verdict| {
        let mut scope = Scope { call, variables: Node::empty_object(), budget: Budget::default() };
        // As in Kubernetes, one false condition outweighs an error in another.
        let conditions: Vec<_> =
            preamble.conditions.iter().map(|condition| scope.holds(Some(condition), object, &[])).collect();
        if conditions.contains(&Ok(false)) {
            return Ok(());
        }
        conditions.into_iter().try_for_each(|condition| condition.map(drop))?;
        for (name, source) in &preamble.variables {
            if let Some(value) = scope.value(source, object, &[])? {
                scope.variables.set(name.as_str(), value);
            }
        }
        let result = own(&mut scope, object, verdict);
        result.and(rust.as_ref().map_or(Ok(()), |rust| rust(call, object, verdict)))
    })
}

struct Scope<'a> {
    call: &'a Call<'a>,
    variables: Node,
    budget: Budget,
}

impl Scope<'_> {
    fn run(&mut self, program: &Program, object: &Node, place: &[Step]) -> Result<Option<Node>, String> {
        let Call { request, old, lookups, objects, .. } = self.call;
        let lookup = |kind: usize, namespace: Option<&str>, name: Option<&str>| {
            let resource = &lookups[kind].1;
            let all = || objects.list(resource, namespace).map(|all| Some(Node::list(all)));
            name.map_or_else(all, |name| objects.get(resource, namespace, name)).map_err(Error::Owned)
        };
        let at = |root: &Node, steps: &[Step]| value(root, steps).cloned().unwrap_or_default();
        let index = place.iter().rfind(|step| matches!(step, Step::Index(_))).map(Step::to_node).unwrap_or_default();
        let parent = at(object, &place[..place.len().saturating_sub(1)]);
        let variables = [
            object.clone(),
            (*old).clone(),
            (*request).clone(),
            self.variables.clone(),
            at(object, place),
            at(old, place),
            parent,
            index,
        ];
        program
            .run(&variables, Some(&lookup), &mut self.budget)
            .map_err(|error| format!("`{}`: {error}", program.source.trim()))
    }

    fn value(&mut self, source: &Source, object: &Node, place: &[Step]) -> Result<Option<Node>, String> {
        match source {
            Source::Constant(constant) => Ok(Some(constant.into())),
            Source::Computed(program) => self.run(program, object, place),
        }
    }

    fn holds(&mut self, program: Option<&Program>, object: &Node, place: &[Step]) -> Result<bool, String> {
        let Some(program) = program else { return Ok(true) };
        match self.run(program, object, place)? {
            Some(Node::Bool(holds)) => Ok(holds),
            _ => Err(format!("`{}` gives neither true nor false", program.source.trim())),
        }
    }
}

impl Mutation {
    fn apply(&self, scope: &mut Scope<'_>, object: &mut Node) -> Result<(), String> {
        let mut edits = Vec::new();
        for place in
            places(object, &self.path).into_iter().filter(|place| object.is_object() && has_parent(object, place))
        {
            if !(self.only_if_absent && value(object, &place).is_some())
                && scope.holds(self.when.as_ref(), object, &place)?
            {
                let change = scope.value(&self.source, object, &place)?.map_or(Change::Remove, Change::Set);
                edits.push(Edit::plain(place, change));
            }
        }
        *object = kept::apply(object, &edits);
        Ok(())
    }
}

impl Validation {
    fn apply(&self, scope: &mut Scope<'_>, object: &Node, verdict: &mut Verdict) -> Result<(), String> {
        let old = scope.call.old;
        // What is removed has changed too, and what is added has nothing to stay equal to.
        let looks_back = matches!(self.test, Test::Immutable | Test::SetOnce);
        for place in places(if looks_back { old } else { object }, &self.path) {
            let (now, before) = (value(object, &place), value(old, &place));
            let changed = object.is_object() && old.is_object() && !same_setting(now, before);
            let suspect = match &self.test {
                Test::Holds(_) => now.is_some() || place.is_empty(),
                Test::Required => now.is_none() && object.is_object() && has_parent(object, &place),
                Test::Immutable => changed,
                Test::SetOnce => {
                    changed && before.is_some_and(|before| !before.is_empty_container() && before.as_str() != Some(""))
                }
            };
            if !suspect || !scope.holds(self.when.as_ref(), object, &place)? {
                continue;
            }
            if let Test::Holds(program) = &self.test
                && scope.holds(Some(program), object, &place)?
            {
                continue;
            }
            let message = scope.value(&self.message, object, &place).ok().flatten();
            let message =
                message.as_ref().and_then(Node::as_str).unwrap_or("a rule failed, and so did its messageExpression");
            let blamed = self.blames.0.iter().filter_map(|segment| Some(Step::Field(segment.name()?.into())));
            let field = field_path(&place.iter().cloned().chain(blamed).collect::<Vec<_>>());
            if self.warns {
                verdict.warn(if field.is_empty() { message.to_owned() } else { format!("{field}: {message}") });
            } else {
                verdict.deny(&self.reason, field, message);
            }
        }
        Ok(())
    }
}
