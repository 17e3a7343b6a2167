//! `allOf`, `anyOf`, `oneOf` and `not`.
//!
//! Every answer here is `None` if it hangs on a format that we do not check. For
//! `anyOf: [{format: ipv4}, {enum: [auto]}]`, the answer for `auto` is yes, and any other is unknown.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Schema, formats::has_format};
use crate::json::Node;

/// The branches under each keyword.
#[derive(Debug)]
pub(super) struct Logic {
    all_of: Vec<Schema>,
    any_of: Vec<Schema>,
    one_of: Vec<Schema>,
    not: Option<Schema>,
}

impl Logic {
    /// `None` if the schema has none of the four.
    pub(super) fn parse(source: &Value) -> Option<Self> {
        let keywords = ["allOf", "anyOf", "oneOf", "not"];
        if keywords.iter().all(|keyword| source.get(keyword).is_none()) {
            return None;
        }
        Some(Self {
            all_of: branches(&source["allOf"]),
            any_of: branches(&source["anyOf"]),
            one_of: branches(&source["oneOf"]),
            not: source.get("not").map(Schema::parse),
        })
    }

    /// The fields that the branches name.
    pub(super) fn field_names(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        self.add_field_names(&mut names);
        names
    }

    pub(super) fn allows(&self, value: &Node) -> Option<bool> {
        let all_of = all(self.all_of.iter().map(|branch| matches(branch, value)));
        let any_of = has_matches(&self.any_of, value, usize::MAX);
        let one_of = has_matches(&self.one_of, value, 1);
        let not = match &self.not {
            Some(branch) => matches(branch, value).map(|is_match| !is_match),
            None => Some(true),
        };
        all([all_of, any_of, one_of, not])
    }

    fn add_field_names(&self, names: &mut BTreeSet<String>) {
        let listed = self.all_of.iter().chain(&self.any_of).chain(&self.one_of);
        for branch in listed.chain(&self.not) {
            add_names_in(branch, names);
        }
    }
}

fn branches(list: &Value) -> Vec<Schema> {
    let sources = list.as_array().into_iter().flatten();
    sources.map(Schema::parse).collect()
}

fn add_names_in(branch: &Schema, names: &mut BTreeSet<String>) {
    names.extend(branch.required.iter().cloned());
    names.extend(branch.properties.keys().map(ToString::to_string));
    if let Some(logic) = &branch.logic {
        logic.add_field_names(names);
    }
    for (_, child) in branch.children() {
        add_names_in(child, names);
    }
}

/// Whether at least one of the branches matches, and at most `most`. True if there are none.
fn has_matches(branches: &[Schema], value: &Node, most: usize) -> Option<bool> {
    let mut certain = 0;
    let mut possible = 0;
    for branch in branches {
        let answer = matches(branch, value);
        certain += usize::from(answer == Some(true));
        possible += usize::from(answer != Some(false));
    }
    if branches.is_empty() || (certain >= 1 && possible <= most) {
        Some(true)
    } else if possible == 0 || certain > most {
        Some(false)
    } else {
        None
    }
}

/// A branch speaks only of the fields that it names.
fn matches(branch: &Schema, value: &Node) -> Option<bool> {
    let mut answers = vec![
        Some(branch.validate_outside(value).is_ok()),
        Some(branch.missing_fields(value).next().is_none()),
    ];
    if let Some(text) = value.as_str() {
        answers.push(has_format(text, branch.format()));
    }
    for (name, field) in &branch.properties {
        if let Some(child) = value.get(name) {
            answers.push(matches(field, child));
        }
    }
    if let (Some(schema), Some(items)) = (&branch.items, value.items()) {
        answers.push(all(items.iter().map(|item| matches(schema, item))));
    }
    if let Some(logic) = &branch.logic {
        answers.push(logic.allows(value));
    }
    all(answers)
}

/// One no decides, even beside answers that are unknown.
fn all(answers: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    let mut result = Some(true);
    for answer in answers {
        match answer {
            Some(true) => {}
            Some(false) => return Some(false),
            None => result = None,
        }
    }
    result
}
