//! The rule language: reads documents, and compiles their rules to a [`Mapping`].

mod builtin;
mod documents;
mod expand;
pub(crate) mod grammar;
mod list_key;
mod plan;
pub(crate) mod read;
mod run;
mod sets;
mod steps;
pub(crate) mod syntax;
mod transform;

use std::{collections::HashMap, sync::Arc};

use serde_json::Value;

use crate::{
    engine::{Direction, Hop, MapError, Mapping, Note},
    json::{Node, Pattern, Step},
    problem::{Position, Problem},
    yaml::{Entry, Tree},
};
pub(crate) use builtin::Builtin;
pub use documents::Rules;
pub(crate) use list_key::ListKey;
use plan::Plan;
use sets::Sets;
pub(crate) use transform::{NamedFunction, Transform};

/// One thing for each end of a hop.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Sides<T> {
    pub(crate) spoke: T,
    pub(crate) hub: T,
}

impl<T> Sides<T> {
    /// The source's and the target's.
    pub(crate) fn oriented(&self, direction: Direction) -> (&T, &T) {
        direction.orient(&self.spoke, &self.hub)
    }

    pub(crate) fn zip<U, R>(&self, other: &Sides<U>, each: impl Fn(&T, &U) -> R) -> Sides<R> {
        Sides {
            spoke: each(&self.spoke, &other.spoke),
            hub: each(&self.hub, &other.hub),
        }
    }

    pub(crate) fn map<R>(&self, each: impl Fn(&T) -> R) -> Sides<R> {
        Sides {
            spoke: each(&self.spoke),
            hub: each(&self.hub),
        }
    }
}

/// A rule with nesting and sets expanded.
#[derive(Debug)]
pub(crate) struct Rule {
    /// From the root of the rule's scope. A constant has none on one side.
    paths: Sides<Vec<Pattern>>,
    /// The paths of the rule that this one is nested under, from the same root.
    within: Sides<Pattern>,
    /// From the root of the object; none where that is not known, as inside JSON text.
    pub(crate) whole: Sides<Vec<Pattern>>,
    pub(crate) transform: Transform,
    pub(crate) when_absent: Sides<Option<Value>>,
    /// Whether other rules are nested under this one.
    pub(crate) is_parent: bool,
    pub(crate) position: Position,
}

/// One spoke's rules.
pub(crate) struct RuleMapping {
    pub(crate) rules: Vec<Arc<Rule>>,
    pub(crate) dropped: Sides<Vec<(Pattern, Position)>>,
    pub(crate) list_keys: Sides<Vec<ListKey>>,
    /// The constants and computed values that only one side has.
    constants: Sides<Vec<Pattern>>,
    /// For each scope, the plan that starts from each side. The first scope is the whole object.
    plans: Vec<Sides<Plan>>,
    reads_siblings: bool,
    may_be_slow: bool,
    has_changed_since_first_release: bool,
}

impl RuleMapping {
    /// A mapping's rules. Rust functions have none.
    pub(crate) fn rules_of(mapping: &dyn Mapping) -> &[Arc<Rule>] {
        mapping
            .as_any()
            .downcast_ref::<Self>()
            .map_or(&[], |own| &own.rules)
    }
}

impl Mapping for RuleMapping {
    fn map(&self, hop: &Hop<'_>, object: &Node, skipped: &mut Vec<Note>) -> Result<Node, MapError> {
        Ok(run::Run::new(&self.plans, hop, object, skipped)
            .scope(0, hop.direction, object)
            .unwrap_or_default())
    }

    fn as_any(&self) -> &dyn std::any::Any {
        self
    }

    fn is_quick(&self) -> bool {
        !self.may_be_slow
    }

    fn may_move(&self, direction: Direction, path: &[Step]) -> bool {
        self.reads_siblings
            || self
                .plans
                .first()
                .is_none_or(|plans| plans.oriented(direction).0.touches(path))
    }

    fn may_ignore(&self, direction: Direction, path: &[Step]) -> bool {
        let constants = self.constants.oriented(direction).0;
        constants.iter().any(|constant| constant.covers(path))
    }

    fn has_changed_since_first_release(&self) -> bool {
        self.has_changed_since_first_release
    }
}

/// A `Conversion` document, compiled.
pub(crate) struct Document {
    pub(crate) crd: (String, Position),
    pub(crate) hub: (String, Position),
    pub(crate) spokes: Vec<RuleSpoke>,
}

pub(crate) struct RuleSpoke {
    pub(crate) version: (String, Position),
    pub(crate) via: Option<(String, Position)>,
    pub(crate) mapping: Arc<RuleMapping>,
}

pub(crate) type NamedFunctions = HashMap<String, Arc<NamedFunction>>;

/// Compiles what can be compiled, and reports the rest.
pub(crate) fn compile(
    rules: &Rules,
    functions: &NamedFunctions,
    problems: &mut Vec<Problem>,
) -> Vec<Document> {
    problems.extend(rules.problems.iter().cloned());
    rules
        .of_kind("Pair")
        .for_each(|tree| syntax::PAIR.check(tree, problems));
    let sets = Sets::collect(rules, problems);
    let mut documents = Vec::new();
    for tree in rules.of_kind("Conversion") {
        syntax::CONVERSION.check(tree, problems);
        let located =
            |tree: Option<&Tree>| Some((tree?.as_str()?.to_owned(), tree?.position.clone()));
        let spoke = |entry: &Entry| RuleSpoke {
            version: (entry.key.clone(), entry.position.clone()),
            via: located(entry.value.get("via")),
            mapping: Arc::new(expand::spoke(&entry.value, &sets, functions, problems)),
        };
        let spokes = tree
            .at(&["spec", "spokes"])
            .and_then(Tree::entries)
            .unwrap_or_default()
            .iter()
            .map(spoke)
            .collect();
        if let Some((crd, hub)) =
            located(tree.at(&["metadata", "name"])).zip(located(tree.at(&["spec", "hub"])))
        {
            documents.push(Document { crd, hub, spokes });
        }
    }
    expand::check_unused(&sets, functions, problems);
    documents
}
