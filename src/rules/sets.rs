//! Named sets of rules, and their parameters.
//!
//! A set is a template. Each use binds its parameters and fills them in, so that
//! `as: {apiGroup: $(version)}` becomes `as: {apiGroup: v1}`. Only then can its rules be held
//! against the grammar, since a parameter may stand for any value.

use std::{cell::Cell, collections::BTreeMap};

use serde_json::Value;

use super::{Rules, syntax};
use crate::{
    problem::Problem,
    yaml::{Content, Entry, Tree},
};

/// A set that passes `$(text)$(text)` on to another doubles it at each level.
const MAX_TEXT_BYTES: usize = 8 * 1024;

/// The value of each parameter, at one use of a set.
pub(super) type Params = BTreeMap<String, Tree>;

/// The sets of every `RuleLibrary`, by name.
pub(super) struct Sets<'a>(BTreeMap<&'a str, Set<'a>>);

pub(super) struct Set<'a> {
    entry: &'a Entry,
    is_used: Cell<bool>,
}

impl<'a> Sets<'a> {
    pub(super) fn collect(rules: &'a Rules, problems: &mut Vec<Problem>) -> Self {
        let mut sets = BTreeMap::new();
        for library in rules.of_kind("RuleLibrary") {
            syntax::LIBRARY.check(library, problems);
            for entry in library.entries_at(&["spec", "sets"]) {
                let is_used = Cell::new(false);
                if let Some(other) = sets.insert(entry.key.as_str(), Set { entry, is_used }) {
                    let problem = Problem::new(format!("there are two sets named `{}`", entry.key))
                        .at(&entry.position)
                        .with_help(format!("the other is at {}", other.entry.position));
                    problems.push(problem);
                }
            }
        }
        Self(sets)
    }

    /// The set that a `use` names, which from then on counts as used.
    pub(super) fn find(&self, name: &Tree, problems: &mut Vec<Problem>) -> Option<&Set<'a>> {
        let text = name.as_str()?;
        let Some(set) = self.0.get(text) else {
            let problem = name.problem(format!("unknown set `{text}`"));
            problems.push(problem.suggest(text, self.0.keys().copied()));
            return None;
        };
        set.is_used.set(true);
        Some(set)
    }

    pub(super) fn unused(&self) -> impl Iterator<Item = &Set<'a>> {
        self.0.values().filter(|set| !set.is_used.get())
    }
}

impl Set<'_> {
    pub(super) fn name(&self) -> &str {
        &self.entry.key
    }

    /// Each with its default, or with `null` if it is required.
    pub(super) fn params(&self) -> &[Entry] {
        self.entry.value.entries_at(&["params"])
    }

    /// What a rule's `with` gives, and else the defaults. `None` if a required one is not given.
    pub(super) fn bind(&self, rule: &Tree, problems: &mut Vec<Problem>) -> Option<Params> {
        let mut params = Params::new();
        let mut has_all = true;
        for param in self.params() {
            let name = &param.key;
            let value = rule.at(&["with", name]).unwrap_or(&param.value);
            if value.is_null() {
                let message = format!("the set `{}` needs the parameter `{name}`", self.name());
                let help = format!("add `with: {{{name}: ...}}`");
                problems.push(rule.problem(message).with_help(help));
                has_all = false;
            } else {
                params.insert(name.clone(), value.clone());
            }
        }
        has_all.then_some(params)
    }

    /// `None` if a parameter is required.
    pub(super) fn default_params(&self) -> Option<Params> {
        self.bind(&self.entry.value, &mut Vec::new())
    }

    /// The set's rules with the parameters filled in, checked against the grammar.
    pub(super) fn instantiate(&self, params: &Params, problems: &mut Vec<Problem>) -> Option<Tree> {
        let rules = substitute(self.entry.value.get("rules")?, params, problems);
        syntax::RULES.check(&rules, problems);
        Some(rules)
    }
}

fn substitute(tree: &Tree, params: &Params, problems: &mut Vec<Problem>) -> Tree {
    let content = match &tree.content {
        Content::Scalar(Value::String(text)) if text.contains("$(") => {
            return fill(text, tree, params, problems);
        }
        Content::Scalar(_) => return tree.clone(),
        Content::List(items) => {
            let mut filled = Vec::with_capacity(items.len());
            for item in items {
                filled.push(substitute(item, params, problems));
            }
            Content::List(filled)
        }
        Content::Map(entries) => {
            let mut filled = Vec::with_capacity(entries.len());
            for entry in entries {
                filled.push(substitute_entry(entry, params, problems));
            }
            Content::Map(filled)
        }
    };
    Tree {
        content,
        position: tree.position.clone(),
    }
}

fn substitute_entry(entry: &Entry, params: &Params, problems: &mut Vec<Problem>) -> Entry {
    // Expressions read `params.NAME`, so that a parameter is never taken for code.
    if entry.key == "cel" {
        return entry.clone();
    }
    Entry {
        key: entry.key.clone(),
        position: entry.position.clone(),
        value: substitute(&entry.value, params, problems),
    }
}

/// Fills in `text`, which is the string that `tree` holds.
fn fill(text: &str, tree: &Tree, params: &Params, problems: &mut Vec<Problem>) -> Tree {
    let mut filled = String::new();
    let mut rest = text;
    while let Some((before, opened)) = rest.split_once("$(")
        && let Some((name, after)) = opened.split_once(')')
    {
        filled.push_str(before);
        match params.get(name) {
            // `$$(` stands for `$(`.
            _ if before.ends_with('$') => filled.extend(["(", name, ")"]),
            // A parameter that is the whole string keeps its type.
            Some(param) if text.len() == name.len() + "$()".len() => return param.clone(),
            Some(param) => match &param.content {
                Content::Scalar(Value::String(value)) => filled.push_str(value),
                Content::Scalar(value) => filled.push_str(&value.to_string()),
                Content::List(_) | Content::Map(_) => problems.push(tree.problem(format!(
                    "`{name}` is a list or map, so it cannot be part of a string"
                ))),
            },
            None => {
                let problem = tree.problem(format!("unknown parameter `{name}`"));
                problems.push(problem.suggest(name, params.keys().map(String::as_str)));
                filled.push_str(name);
            }
        }

        if filled.len() > MAX_TEXT_BYTES {
            let message = format!("with its parameters this is longer than {MAX_TEXT_BYTES} bytes");
            problems.push(tree.problem(message));
            return tree.clone();
        }
        rest = after;
    }

    filled.push_str(rest);
    Tree {
        content: Content::Scalar(filled.into()),
        position: tree.position.clone(),
    }
}
