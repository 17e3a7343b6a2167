//! Named sets of rules, and their parameters.

use std::{cell::Cell, collections::BTreeMap};

use serde_json::Value;

use super::{Rules, syntax};
use crate::{
    problem::Problem,
    yaml::{Content, Entry, Tree},
};

const MAX_TEXT_BYTES: usize = 8 * 1024;

pub(super) type Params = BTreeMap<String, Tree>;

pub(super) struct Set<'a> {
    pub(super) entry: &'a Entry,
    pub(super) used: Cell<bool>,
}

pub(super) struct Sets<'a>(pub(super) BTreeMap<&'a str, Set<'a>>);

impl<'a> Sets<'a> {
    pub(super) fn collect(rules: &'a Rules, problems: &mut Vec<Problem>) -> Self {
        let mut sets = BTreeMap::new();
        for library in rules.of_kind("RuleLibrary") {
            syntax::LIBRARY.check(library, problems);
            for entry in library
                .at(&["spec", "sets"])
                .and_then(Tree::entries)
                .unwrap_or_default()
            {
                if let Some(other) = sets.insert(
                    entry.key.as_str(),
                    Set {
                        entry,
                        used: Cell::new(false),
                    },
                ) {
                    let problem = Problem::new(format!("there are two sets named `{}`", entry.key))
                        .at(&entry.position);
                    problems.push(
                        problem.with_help(format!("the other is at {}", other.entry.position)),
                    );
                }
            }
        }
        Self(sets)
    }

    pub(super) fn find(&self, name: &Tree, problems: &mut Vec<Problem>) -> Option<&Set<'a>> {
        let text = name.as_str()?;
        let set = self.0.get(text).inspect(|set| set.used.set(true));
        if set.is_none() {
            problems.push(
                name.problem(format!("unknown set `{text}`"))
                    .suggest(text, self.0.keys().copied()),
            );
        }
        set
    }
}

impl Set<'_> {
    pub(super) fn params(&self) -> &[Entry] {
        self.entry
            .value
            .get("params")
            .and_then(Tree::entries)
            .unwrap_or_default()
    }

    /// `None` if a required parameter is not given.
    pub(super) fn bind(&self, site: &Tree, problems: &mut Vec<Problem>) -> Option<Params> {
        let bind = |param: &Entry| {
            let value = site.at(&["with", &param.key]).unwrap_or(&param.value);
            if value.is_null() {
                let problem = site.problem(format!(
                    "the set `{}` needs the parameter `{}`",
                    self.entry.key, param.key
                ));
                problems.push(problem.with_help(format!("add `with: {{{}: ...}}`", param.key)));
            }
            (!value.is_null()).then(|| (param.key.clone(), value.clone()))
        };
        self.params()
            .iter()
            .map(bind)
            .collect::<Vec<_>>()
            .into_iter()
            .collect()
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
        Content::List(items) => Content::List(
            items
                .iter()
                .map(|item| substitute(item, params, problems))
                .collect(),
        ),
        Content::Map(entries) => {
            // Expressions read `params.NAME`, so that a parameter is never taken for code.
            let entry = |entry: &Entry| match entry.key.as_str() {
                "cel" => entry.clone(),
                _ => Entry {
                    key: entry.key.clone(),
                    position: entry.position.clone(),
                    value: substitute(&entry.value, params, problems),
                },
            };
            Content::Map(entries.iter().map(entry).collect())
        }
    };
    Tree {
        content,
        position: tree.position.clone(),
    }
}

/// A parameter that is the whole string keeps its type. `$$(` stands for `$(`.
fn fill(text: &str, tree: &Tree, params: &Params, problems: &mut Vec<Problem>) -> Tree {
    let (mut result, mut rest) = (String::new(), text);
    while let Some((before, (name, after))) = rest
        .split_once("$(")
        .and_then(|(a, b)| Some((a, b.split_once(')')?)))
    {
        result.push_str(before);
        match params.get(name).map(|param| (param, &param.content)) {
            _ if before.ends_with('$') => result.extend(["(", name, ")"]),
            Some((param, _)) if text.len() == name.len() + 3 => return param.clone(),
            Some((_, Content::Scalar(Value::String(value)))) => result.push_str(value),
            Some((_, Content::Scalar(value))) => result.push_str(&value.to_string()),
            Some(_) => problems.push(tree.problem(format!(
                "`{name}` is a list or map, so it cannot be part of a string"
            ))),
            None => {
                problems.push(
                    tree.problem(format!("unknown parameter `{name}`"))
                        .suggest(name, params.keys().map(String::as_str)),
                );
                result.push_str(name);
            }
        }
        if result.len() > MAX_TEXT_BYTES {
            problems.push(tree.problem(format!(
                "with its parameters this is longer than {MAX_TEXT_BYTES} bytes"
            )));
            return tree.clone();
        }
        rest = after;
    }
    Tree {
        content: Content::Scalar((result + rest).into()),
        position: tree.position.clone(),
    }
}
