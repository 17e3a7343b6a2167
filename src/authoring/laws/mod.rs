//! The laws that every conversion must keep, as tests on one object.
//!
//! A [`Trip`] takes an object to another version and back. In between, a made-up client does nothing,
//! changes one value, changes things [in passing](passing), or [edits a list](lists). `check` runs
//! these on an author's rules, and the property tests on generated ones.

mod drift;
mod lists;
mod passing;
mod shrink;

use super::{
    compare::{differences, exact},
    fates::dropped_in_between,
    generate::Generator,
};
use crate::{
    engine::{
        Hop, Report, Route, Version,
        lossless::{
            Pace,
            passing::{Defaults, is_zero, same_but_for_zeros},
            without_kept,
        },
        trace::{is_identity, leaves, with},
    },
    json::{Node, Path, Pattern, Step, is_blank, same_but_for_blanks},
    yaml,
};
pub(super) use drift::Drift;
pub(super) use shrink::shrink;

/// It prints as the end of "the law that ...".
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(super) enum Law {
    #[error("no conversion fails")]
    NeverFails,
    #[error("the same object gives the same result")]
    Deterministic,
    #[error("a round trip is exact")]
    RoundTrip,
    #[error("an edit wins")]
    EditWins,
    #[error("what a client does in passing is no edit")]
    Passing,
    #[error("a default is no edit")]
    Defaults,
    #[error("hidden fields stay with their items")]
    Items,
}

/// A law that an object breaks.
#[derive(Debug)]
pub(super) struct Breach {
    pub(super) law: Law,
    pub(super) detail: String,
    /// What the client wrote, if it changed anything.
    pub(super) written: Option<Node>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Test {
    Held,
    /// The object allows no such edit, or none whose right outcome is certain.
    Skipped,
}

pub(super) type Outcome = Result<Test, Breach>;

/// A change that a writer makes to what it was shown.
pub(super) type WritersEdit = (Path, Option<Node>);

pub(super) struct Trip<'a> {
    pub(super) route: &'a Route,
    pub(super) from: &'a Version,
    pub(super) to: &'a Version,
    /// The fields of each end that a version between the two drops.
    dropped_in_between: [(&'a Version, Vec<Pattern>); 2],
}

impl Breach {
    pub(super) fn new(law: Law, detail: String) -> Self {
        Self {
            law,
            detail,
            written: None,
        }
    }

    /// Says what the client had done.
    fn after(self, deed: &str, written: &Node) -> Self {
        Self {
            law: self.law,
            detail: format!("{deed}, {}", self.detail),
            written: Some(written.clone()),
        }
    }
}

impl<'a> Trip<'a> {
    pub(super) fn new(route: &'a Route, from: &'a Version, to: &'a Version) -> Self {
        let dropped = |here, there| (here, dropped_in_between(route, here, there));
        Self {
            route,
            from,
            to,
            dropped_in_between: [dropped(from, to), dropped(to, from)],
        }
    }

    pub(super) fn go(&self, object: &Node, to: &Version) -> Result<Node, Breach> {
        let result = self
            .route
            .convert(object, &to.api_version, &mut Report::default());
        result.map_err(|failure| Breach::new(Law::NeverFails, failure.cause.to_string()))
    }

    pub(super) fn never_fails(&self, object: &Node) -> Outcome {
        self.go(&self.go(object, self.to)?, self.from)?;
        Ok(Test::Held)
    }

    pub(super) fn round_trip(&self, object: &Node) -> Outcome {
        let there = self.go(object, self.to)?;
        self.same(Law::Deterministic, &there, &self.go(object, self.to)?)?;
        let back = self.go(&there, self.from)?;
        self.same(
            Law::RoundTrip,
            &without_kept(object, None),
            &without_kept(&back, None),
        )
    }

    /// What a writer sends is what it reads back, whatever was kept on the object.
    pub(super) fn edit_wins(&self, object: &Node, (path, value): &WritersEdit) -> Outcome {
        let shown = self.go(object, self.to)?;
        // To the law, an empty container is as good as none. So is text that stands for one.
        let text = shown.find(path).and_then(Node::as_str);
        let document = text.and_then(|text| yaml::value(text, yaml::Dialect::Standard));
        if document.is_some_and(|value| !value.is_null() && is_blank(Some(&Node::from(&value)))) {
            return Ok(Test::Skipped);
        }
        let edited = with(&shown, path, value.clone());
        if self.is_refused(&edited) || (value.is_some() && is_blank(value.as_ref())) {
            return Ok(Test::Skipped);
        }
        let sent = without_kept(&edited, None);
        let read_back = without_kept(&self.go(&self.go(&edited, self.from)?, self.to)?, None);
        // Go drops zeros in passing, so a kept value may show as that zero again.
        let drops_a_zero = value.is_none() && shown.find(path).is_some_and(is_zero);
        let is_same = if drops_a_zero {
            same_but_for_zeros
        } else {
            same_but_for_blanks
        };
        if is_same(Some(&sent), Some(&read_back)) {
            return Ok(Test::Held);
        }
        let change = match value {
            Some(value) => format!("set to {}", value.compact()),
            None => "removed".to_owned(),
        };
        let deed = format!("with {} {change} in {}", exact(path), self.to.name);
        self.same(Law::EditWins, &sent, &read_back)
            .map_err(|breach| breach.after(&deed, &edited))
    }

    pub(super) fn some_edit(
        &self,
        object: &Node,
        generator: &mut Generator<'_>,
    ) -> Option<WritersEdit> {
        let shown = self.go(object, self.to).ok()?;
        let mut paths: Vec<Path> = leaves(&shown).into_iter().map(|(path, _)| path).collect();
        paths.retain(|path| !is_identity(path) && !path[0].is_field("metadata"));
        let path = generator.rng.choice(paths)?;
        let pattern = self.to.schema.pattern_of(&path);
        let replaces = pattern.0.len() == path.len() && generator.rng.u8(..4) > 0;
        if !replaces {
            return Some((path, None));
        }
        let value = generator.another(self.to, pattern)?;
        // In a struct that was empty, a zero or a default may land on a hidden value, and give way.
        let hops = self.hops(self.to, self.from);
        let defaults = hops
            .first()?
            .identities(&Pace::leisurely())?
            .defaults
            .at(&path);
        Some((path, Some(without_passing(&value, defaults))))
    }

    /// Whether the API server would refuse or change this in the client's version.
    fn is_refused(&self, written: &Node) -> bool {
        self.to.schema.validate(written).is_err() || self.to.schema.has_strays(written)
    }

    fn hops(&self, from: &Version, to: &Version) -> Vec<Hop<'_>> {
        self.route.hops(&from.name, &to.name).unwrap_or_default()
    }

    /// What the mappings alone make of an object in each version on the way, the last included.
    fn plain_stops(&self, object: &Node, from: &Version, to: &Version) -> Vec<Node> {
        let mut stops = Vec::new();
        let mut object = without_kept(object, None);
        for hop in self.hops(from, to) {
            object = hop.there(&object).unwrap_or_default();
            stops.push(object.clone());
        }
        stops
    }

    fn plain(&self, object: &Node, from: &Version, to: &Version) -> Node {
        self.plain_stops(object, from, to).pop().unwrap_or_default()
    }

    /// Compares two objects of one version, but for dropped fields, which are meant to be lost.
    pub(super) fn same(&self, law: Law, expected: &Node, found: &Node) -> Outcome {
        let expected = self.without_dropped(expected);
        let found = self.without_dropped(found);
        // Dropped fields can take emptied parents along.
        let drops = self
            .versions()
            .any(|version| !version.stated.dropped.is_empty());
        for (path, expected, found) in differences(&expected, &found) {
            if !(drops && is_blank(expected) && is_blank(found)) {
                let detail = format!(
                    "{} was {} and became {}",
                    exact(&path),
                    show(expected),
                    show(found)
                );
                return Err(Breach::new(law, detail));
            }
        }
        Ok(Test::Held)
    }

    fn without_dropped(&self, object: &Node) -> Node {
        let api_version = object.api_version();
        let mut versions = self.versions();
        let Some(version) = versions.find(|version| api_version == Some(&version.api_version))
        else {
            return object.clone();
        };
        let mut object = version.without_dropped(object);
        for (end, paths) in &self.dropped_in_between {
            for path in paths.iter().filter(|_| end.name == version.name) {
                path.remove_from(&mut object);
            }
        }
        object
    }

    fn versions(&self) -> impl Iterator<Item = &Version> {
        let names = self.route.crd.version_names();
        names.filter_map(|name| self.route.version(name).ok())
    }
}

fn show(value: Option<&Node>) -> String {
    value.map_or("absent".to_owned(), |value| {
        format!("{:.200}", value.compact())
    })
}

/// The value without the fields in its structs that hold a zero or a default.
fn without_passing(value: &Node, defaults: &Defaults) -> Node {
    if let Some(items) = value.items() {
        let defaults = defaults.at(&[Step::Index(0)]);
        return Node::list(
            items
                .iter()
                .map(|item| without_passing(item, defaults))
                .collect(),
        );
    }
    let Some(fields) = value.fields() else {
        return value.clone();
    };
    let mut meant = Vec::new();
    for (name, field) in fields {
        let defaults = defaults.at(&[Step::Field(name.clone())]);
        let rest = without_passing(field, defaults);
        if !is_zero(&rest) && !defaults.contains(field) {
            meant.push((name.clone(), rest));
        }
    }
    Node::sorted_object(meant)
}
