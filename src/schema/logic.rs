//! `allOf`, `anyOf`, `oneOf` and `not`.
//!
//! Every answer here is `None` if it hangs on a format that we do not check.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Schema, formats::has_format};
use crate::json::Node;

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
        keywords.iter().find_map(|keyword| source.get(keyword))?;
        let branches = |keyword: &str| {
            let all = source[keyword].as_array().into_iter().flatten();
            all.map(|branch| Schema::parse(branch, false)).collect()
        };
        Some(Self {
            all_of: branches("allOf"),
            any_of: branches("anyOf"),
            one_of: branches("oneOf"),
            not: source.get("not").map(|not| Schema::parse(not, false)),
        })
    }

    /// The fields that the branches name.
    pub(super) fn field_names(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        let mut branches: Vec<&Schema> = self
            .all_of
            .iter()
            .chain(&self.any_of)
            .chain(&self.one_of)
            .chain(&self.not)
            .collect();
        while let Some(branch) = branches.pop() {
            names.extend(branch.required.iter().cloned());
            names.extend(branch.properties.keys().map(ToString::to_string));
            names.extend(branch.logic.iter().flat_map(|logic| logic.field_names()));
            branches.extend(branch.children().map(|(_, child)| child));
        }
        names
    }

    pub(super) fn allows(&self, value: &Node) -> Option<bool> {
        all([
            all(self.all_of.iter().map(|branch| matches(branch, value))),
            has_matches(&self.any_of, value, usize::MAX),
            has_matches(&self.one_of, value, 1),
            match &self.not {
                Some(branch) => matches(branch, value).map(|matches| !matches),
                None => Some(true),
            },
        ])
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
    } else {
        (possible == 0 || certain > most).then_some(false)
    }
}

/// A branch speaks only of the fields that it names.
fn matches(branch: &Schema, value: &Node) -> Option<bool> {
    let mut answers = vec![Some(branch.validate_outside(value).is_ok())];
    if let Some(text) = value.as_str() {
        answers.push(has_format(text, branch.format()));
    }
    if value.is_object() {
        let mut required = branch.required.iter();
        answers.push(Some(required.all(|name| value.get(name).is_some())));
    }
    for (name, field) in &branch.properties {
        answers.extend(value.get(name).map(|child| matches(field, child)));
    }
    if let Some((schema, items)) = branch.items.as_ref().zip(value.items()) {
        answers.push(all(items.iter().map(|item| matches(schema, item))));
    }
    answers.extend(branch.logic.as_ref().map(|logic| logic.allows(value)));
    all(answers)
}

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
