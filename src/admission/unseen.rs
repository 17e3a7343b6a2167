//! A plugin does not see a value that is unconvertible in its version, and must not replace it
//! with a default.
//!
//! Say v1 has `timeout: soon`, which v2's `timeoutSeconds` cannot hold, so in v2 it is kept in an
//! annotation. A v2 plugin finds no `timeoutSeconds` and writes 600. To conversion that is an edit,
//! which wins over the kept value, and v1's client would read `10m`.
//!
//! So the object is looked at in each version that has kept values, in three ways:
//!
//! | Name | Is | In the example |
//! |---|---|---|
//! | `original` | the object before the plugin | `timeout: soon` |
//! | `seen` | the same without its kept values | no `timeout` |
//! | `changed` | the object after the plugin | `timeout: 10m` |
//!
//! Where an unconvertible value was not seen and has changed, the original is put back.

use std::collections::BTreeSet;

use crate::{
    engine::{
        Report, Route,
        lossless::{self, Change, Edit},
    },
    json::{Node, Path, Pattern, Segment, Step},
};

/// `after`, which a plugin made of `before`, with the unconvertible values of every version back.
pub(super) fn spare(route: &Route, before: &Node, mut after: Node) -> Node {
    let mut versions = BTreeSet::new();
    for (_, version, _) in lossless::decode_all(before) {
        versions.insert(version);
    }
    for version in versions {
        if let Some(spared) = spare_version(route, before, &after, version) {
            after = spared;
        }
    }
    after
}

/// `None` if the plugin has replaced none of this version's values, or a conversion fails.
fn spare_version(route: &Route, before: &Node, after: &Node, version: &str) -> Option<Node> {
    let of_plugin = before.api_version()?;
    let of_values = &route.version(version).ok()?.api_version;

    let original = convert(route, before, of_values)?;
    let patterns = unconvertible(route, &original, of_plugin)?;
    if patterns.is_empty() {
        return None;
    }
    let shown = lossless::without_kept(before, Some(version));
    let seen = convert(route, &shown, of_values)?;
    let changed = convert(route, after, of_values)?;

    let root = Place {
        original: &original,
        seen: Some(&seen),
        changed: &changed,
        path: Path::new(),
    };
    let mut edits = Vec::new();
    for pattern in &patterns {
        root.put_back(&pattern.0, &mut edits);
    }
    if edits.is_empty() {
        return None;
    }
    convert(route, &lossless::apply(&changed, &edits), of_plugin)
}

fn convert(route: &Route, object: &Node, to: &str) -> Option<Node> {
    route.convert(object, to, &mut Report::default()).ok()
}

/// Where the object has values that cannot be converted to `to`.
fn unconvertible(route: &Route, object: &Node, to: &str) -> Option<BTreeSet<Pattern>> {
    let mut report = Report::default();
    route.convert(object, to, &mut report).ok()?;
    let notes = report.unconvertible.into_iter();
    Some(notes.map(|note| note.path).collect())
}

/// One place, in the three ways of the table above.
struct Place<'a> {
    original: &'a Node,
    seen: Option<&'a Node>,
    changed: &'a Node,
    /// It leads to `changed`, in which items may have moved.
    path: Path,
}

impl<'a> Place<'a> {
    /// Adds an edit for each unseen value that the plugin has replaced, at `pattern` below here.
    fn put_back(&self, pattern: &[Segment], edits: &mut Vec<Edit>) {
        match pattern {
            [] => {
                if self.seen.is_none() && self.changed != self.original {
                    let change = Change::Set(self.original.clone());
                    edits.push(Edit::plain(self.path.clone(), change));
                }
            }
            [Segment::Items, rest @ ..] => self.put_back_in_items(rest, edits),
            [segment, rest @ ..] => self.put_back_in_fields(segment, rest, edits),
        }
    }

    fn put_back_in_fields(&self, segment: &Segment, rest: &[Segment], edits: &mut Vec<Edit>) {
        for (name, original) in self.original.fields().unwrap_or_default() {
            if segment.name().is_some_and(|wanted| **wanted != **name) {
                continue;
            }
            let seen = self.seen.and_then(|seen| seen.get(name));
            if let Some(field) = self.child(Step::Field(name.clone()), original, seen) {
                field.put_back(rest, edits);
            }
        }
    }

    /// The plugin may have added, removed or moved items. So each is followed from `changed` to
    /// `seen`, and from there to `original`.
    fn put_back_in_items(&self, rest: &[Segment], edits: &mut Vec<Edit>) {
        let (Some(original), Some(seen), Some(changed)) = (
            self.original.items(),
            self.seen.and_then(Node::items),
            self.changed.items(),
        ) else {
            return;
        };

        let mut original_of_seen = vec![None; seen.len()];
        for (item, in_seen) in original.iter().zip(lossless::survivors(original, seen)) {
            if let Some(in_seen) = in_seen {
                original_of_seen[in_seen] = Some(item);
            }
        }
        for (position, in_seen) in lossless::survivors(changed, seen).into_iter().enumerate() {
            if let Some(in_seen) = in_seen
                && let Some(original) = original_of_seen[in_seen]
                && let Some(item) = self.child(Step::Index(position), original, seen.get(in_seen))
            {
                item.put_back(rest, edits);
            }
        }
    }

    /// `None` if `changed` has nothing there.
    fn child(&self, step: Step, original: &'a Node, seen: Option<&'a Node>) -> Option<Self> {
        Some(Self {
            original,
            seen,
            changed: self.changed.child(&step)?,
            path: [&self.path[..], &[step]].concat(),
        })
    }
}
