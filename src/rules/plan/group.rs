//! Cuts rules at their first `[]` or `*`, and groups those that then join the same places.
//!
//! ```yaml
//! - {spoke: "ports[].port", hub: "listeners[].number"}
//! - {spoke: "ports[].proto", hub: "listeners[].protocol"}
//! ```
//!
//! These form one group, from `ports` to `listeners`, so the list is written once. What is left of
//! them, `port` to `number` and `proto` to `protocol`, is planned for the items in the same way.

use std::{collections::BTreeMap, sync::Arc};

use super::Names;
use crate::{
    engine::Direction,
    json::{Pattern, Segment},
    rules::Rule,
};

/// A rule, with what is left of its paths after some wildcards.
pub(super) struct Tail<'a> {
    pub(super) rule: &'a Arc<Rule>,
    source: Side<'a>,
    target: Side<'a>,
}

struct Side<'a> {
    /// A constant has none on one side.
    paths: Vec<&'a [Segment]>,
    /// The path of the rule that this one is nested under.
    within: &'a [Segment],
}

/// The places that a group joins.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Places {
    pub(super) sources: Vec<Names>,
    pub(super) targets: Vec<Names>,
}

/// The rules that join the same places.
#[derive(Default)]
pub(super) struct Group<'a> {
    /// Those whose paths end there.
    pub(super) direct: Vec<Tail<'a>>,
    /// Those that go on after `[]`.
    pub(super) items: Vec<Tail<'a>>,
    /// Those that go on after `*`.
    pub(super) values: Vec<Tail<'a>>,
}

pub(super) fn by_places(tails: Vec<Tail<'_>>) -> BTreeMap<Places, Group<'_>> {
    let mut groups: BTreeMap<Places, Group<'_>> = BTreeMap::new();
    for tail in tails {
        let Some(wildcard) = tail.first_wildcard() else {
            groups.entry(tail.places()).or_default().direct.push(tail);
            continue;
        };
        let group = groups.entry(tail.containers()).or_default();
        if *wildcard == Segment::Items {
            group.items.push(tail.after_wildcard());
        } else {
            group.values.push(tail.after_wildcard());
        }
    }
    groups
}

impl<'a> Tail<'a> {
    /// With nothing cut off yet.
    pub(super) fn whole(rule: &'a Arc<Rule>, direction: Direction) -> Self {
        Self {
            rule,
            source: Side::whole(rule.paths.source(direction), rule.within.source(direction)),
            target: Side::whole(rule.paths.target(direction), rule.within.target(direction)),
        }
    }

    /// The source's place that the rule is nested under.
    pub(super) fn within(&self) -> Names {
        leading_names(self.source.within)
    }

    /// All of a rule's paths have the same wildcards, so any one tells.
    fn first_wildcard(&self) -> Option<&'a Segment> {
        let paths = self.source.paths.iter().chain(&self.target.paths);
        let mut segments = paths.copied().flatten();
        segments.find(|segment| segment.name().is_none())
    }

    fn places(&self) -> Places {
        Places {
            sources: self.source.places(),
            targets: self.target.places(),
        }
    }

    /// The lists or maps that the first wildcard goes into.
    fn containers(&self) -> Places {
        Places {
            sources: vec![self.source.container()],
            targets: vec![self.target.container()],
        }
    }

    fn after_wildcard(&self) -> Self {
        Self {
            rule: self.rule,
            source: self.source.after_wildcard(),
            target: self.target.after_wildcard(),
        }
    }
}

impl<'a> Side<'a> {
    fn whole(paths: &'a [Pattern], within: &'a Pattern) -> Self {
        Self {
            paths: paths.iter().map(|path| &path.0[..]).collect(),
            within: &within.0,
        }
    }

    fn places(&self) -> Vec<Names> {
        self.paths.iter().copied().map(leading_names).collect()
    }

    /// A constant has no path on one side, but the rule that it is nested under has.
    fn container(&self) -> Names {
        leading_names(self.paths.first().unwrap_or(&self.within))
    }

    fn after_wildcard(&self) -> Self {
        Self {
            paths: self.paths.iter().copied().map(after_wildcard).collect(),
            within: after_wildcard(self.within),
        }
    }
}

/// The names before the first wildcard.
fn leading_names(path: &[Segment]) -> Names {
    path.iter().map_while(Segment::name).cloned().collect()
}

/// What follows the first wildcard, or nothing if there is none.
fn after_wildcard(path: &[Segment]) -> &[Segment] {
    match path.iter().position(|segment| segment.name().is_none()) {
        Some(wildcard) => &path[wildcard + 1..],
        None => &[],
    }
}
