//! The laws that every conversion must keep, and the search for the smallest object that breaks one.

use std::collections::BTreeMap;

use super::{
    compare::{differences, exact},
    fates::pattern_of,
    generate::Generator,
};
use crate::{
    engine::{
        Hop, Report, Route, Version,
        lossless::without_kept,
        trace::{Path, is_identity, leaves, with},
    },
    json::{Node, Pattern, is_blank, same_but_for_blanks},
};

const MAX_SHRINK_TRIALS: usize = 3000;

pub(super) const EDIT_WINS: &str = "an edit wins";

/// A law that an object breaks.
#[derive(Debug)]
pub(super) struct Breach {
    pub(super) law: &'static str,
    pub(super) detail: String,
}

/// A change that a writer makes to what it was shown.
pub(super) type WritersEdit = (Path, Option<Node>);

pub(super) struct Trip<'a> {
    pub(super) route: &'a Route,
    pub(super) from: &'a Version,
    pub(super) to: &'a Version,
}

impl Trip<'_> {
    pub(super) fn go(&self, object: &Node, to: &Version) -> Result<Node, Breach> {
        let result = self
            .route
            .convert(object, &to.api_version, &mut Report::default());
        result.map_err(|failure| Breach {
            law: "no conversion fails",
            detail: failure.cause.to_string(),
        })
    }

    pub(super) fn never_fails(&self, object: &Node) -> Result<(), Breach> {
        self.go(&self.go(object, self.to)?, self.from).map(drop)
    }

    pub(super) fn round_trip(&self, object: &Node) -> Result<(), Breach> {
        let there = self.go(object, self.to)?;
        self.same(
            "the same object gives the same result",
            &there,
            &self.go(object, self.to)?,
        )?;
        self.same(
            "a round trip is exact",
            &without_kept(object, None),
            &without_kept(&self.go(&there, self.from)?, None),
        )
    }

    /// What a writer sends is what it reads back, whatever was kept on the object.
    pub(super) fn edit_wins(
        &self,
        object: &Node,
        (path, value): &WritersEdit,
    ) -> Result<(), Breach> {
        let shown = self.go(object, self.to)?;
        // To the law, an empty container is as good as none. So is text that stands for one.
        let text = shown
            .find(path)
            .and_then(Node::as_str)
            .and_then(crate::yaml::value);
        if text.is_some_and(|value| !value.is_null() && is_blank(Some(&Node::from(&value)))) {
            return Ok(());
        }
        let edited = with(&shown, path, value.clone());
        let is_refused =
            self.to.schema.validate(&edited).is_err() || self.to.schema.has_strays(&edited);
        if is_refused || (value.is_some() && is_blank(value.as_ref())) {
            return Ok(());
        }
        let read_back = self.go(&self.go(&edited, self.from)?, self.to)?;
        if same_but_for_blanks(
            Some(&without_kept(&edited, None)),
            Some(&without_kept(&read_back, None)),
        ) {
            return Ok(());
        }
        let outcome = self.same(
            EDIT_WINS,
            &without_kept(&edited, None),
            &without_kept(&read_back, None),
        );
        let change = value.as_ref().map_or("removed".to_owned(), |value| {
            format!("set to {}", value.compact())
        });
        outcome.map_err(|breach| Breach {
            detail: format!(
                "with {} {change} in {}, {}",
                exact(path),
                self.to.name,
                breach.detail
            ),
            ..breach
        })
    }

    pub(super) fn some_edit(
        &self,
        object: &Node,
        generator: &mut Generator<'_>,
    ) -> Option<WritersEdit> {
        let shown = self.go(object, self.to).ok()?;
        let paths: Vec<Path> = leaves(&shown)
            .into_iter()
            .map(|(path, _)| path)
            .filter(|path| !is_identity(path) && !path[0].is_field("metadata"))
            .collect();
        let path = generator.rng.choice(paths)?;
        let pattern = pattern_of(&self.to.schema, &path);
        let replaces = pattern.0.len() == path.len() && generator.rng.u8(..4) > 0;
        let value = if replaces {
            Some(generator.another(self.to, pattern)?)
        } else {
            None
        };
        Some((path, value))
    }

    fn same(&self, law: &'static str, expected: &Node, found: &Node) -> Result<(), Breach> {
        // Dropped fields are meant to be lost, and can take emptied parents along.
        let ends = || {
            self.route
                .crd
                .version_names()
                .filter_map(|version| self.route.version(version).ok())
        };
        let drops = ends().any(|end| !end.dropped.is_empty());
        let comparable = |object: &Node| {
            let end = ends().find(|end| {
                object.get("apiVersion").and_then(Node::as_str) == Some(&end.api_version)
            });
            end.map_or_else(|| object.clone(), |end| end.without_dropped(object))
        };
        let (expected, found) = (comparable(expected), comparable(found));
        let show = |value: Option<&Node>| {
            value.map_or("absent".to_owned(), |value| {
                format!("{:.200}", value.compact())
            })
        };
        match differences(&expected, &found)
            .into_iter()
            .find(|(_, a, b)| !(drops && is_blank(*a) && is_blank(*b)))
        {
            Some((path, expected, found)) => Err(Breach {
                law,
                detail: format!(
                    "{} was {} and became {}",
                    exact(&path),
                    show(expected),
                    show(found)
                ),
            }),
            None => Ok(()),
        }
    }
}

/// Takes out of an object whatever `still_breaks` does not need.
pub(super) fn shrink(mut object: Node, still_breaks: impl Fn(&Node) -> bool) -> Node {
    let (mut pending, mut trials) = (vec![Path::new()], 0);
    while let Some(path) = pending.pop().filter(|_| trials < MAX_SHRINK_TRIALS) {
        let is_fixed = path.is_empty()
            || (is_identity(&path)
                && !(path.len() == 2
                    && matches!(&path[1], step if step.is_field("labels") || step.is_field("annotations"))));
        if !is_fixed {
            trials += 1;
            let smaller = with(&object, &path, None);
            if still_breaks(&smaller) {
                object = smaller;
                continue;
            }
        }
        // Later items come off the stack first, so removing one leaves the others' positions alone.
        let here = object.find(&path).cloned().unwrap_or_default();
        pending.extend(
            here.children()
                .map(|(step, _)| [&path[..], &[step]].concat()),
        );
    }
    object
}

/// Counts, for each path, how often it has a value and how often a second trip changes that value.
///
/// Annotations would hide two directions that disagree, but every edit would then be distorted.
#[derive(Default)]
pub(super) struct Drift(BTreeMap<Pattern, (usize, usize)>);

impl Drift {
    pub(super) fn observe(&mut self, hop: &Hop<'_>, object: &Node) -> Option<()> {
        let first = hop.there(object).ok()?;
        let second = hop.there(&hop.back(&first).ok()?).ok()?;
        let mut in_second = crate::json::Finder::new(&second);
        for (path, value) in leaves(&first)
            .into_iter()
            .filter(|(_, value)| !is_blank(Some(value)))
        {
            let (seen, drifted) = self.0.entry(pattern_of(&hop.to.schema, &path)).or_default();
            *seen += 1;
            *drifted += usize::from(in_second.get(&path).is_some_and(|again| again != value));
        }
        Some(())
    }

    /// A made-up value can be nonsense, so only what drifts more often than not counts.
    pub(super) fn drifting(&self) -> impl Iterator<Item = &Pattern> {
        self.0
            .iter()
            .filter(|(_, (seen, drifted))| *drifted >= 4 && drifted * 2 > *seen)
            .map(|(path, _)| path)
    }
}
