//! Keeps restored values from making a list, a map or a union larger than its schema allows.
//!
//! A list of at most three has one hidden item, and the writer sends three. The writer's items win,
//! and the hidden one is held back until there is room for it.

use std::collections::{BTreeMap, BTreeSet};

use super::{Candidate, Entry, Origin};
use crate::{
    engine::{
        Reason,
        lossless::{Change, Edit, apply, overfull::Containers, passing::is_zero_under},
    },
    json::{Finder, Node, Step},
    schema::Schema,
};

/// An object with room for the candidates.
pub(super) struct Room {
    /// The converted object, without any zeros that had to give way.
    pub(super) converted: Node,
    /// That with the edits of all candidates made.
    pub(super) with_all: Node,
}

impl Room {
    /// Takes the object as it is, whatever the edits make of its lists and maps.
    pub(super) fn unlimited(converted: &Node, candidates: &[Candidate]) -> Self {
        let edits = candidates.iter().map(|candidate| &candidate.edit);
        Self {
            converted: converted.clone(),
            with_all: apply(converted, edits),
        }
    }

    /// Holds back the candidates that would make a list or map too large.
    ///
    /// A union has room for one field, and a Go client adds `id: ""` beside a hidden `filter`. Such
    /// a zero gives way first.
    pub(super) fn within_limits(
        converted: &Node,
        root: &Schema,
        candidates: &mut Vec<Candidate>,
        entries: &mut [Entry<'_>],
    ) -> Self {
        let as_sent = Self::unlimited(converted, candidates);
        let crowded = as_sent.overfilling(root, candidates);
        if crowded.is_empty() {
            return as_sent;
        }

        let roomier = without_zeros_in(converted, root, crowded.into_values().collect());
        let still_crowded = Self::unlimited(&roomier, candidates).overfilling(root, candidates);
        let held: BTreeSet<Origin> = still_crowded.into_keys().collect();
        for origin in &held {
            entries[origin.entry].held[origin.edit] = Some(Reason::Overfull);
        }
        candidates.retain(|candidate| !held.contains(&candidate.origin));
        Self::unlimited(&roomier, candidates)
    }

    /// The candidates that make a container too large, each with that container's path.
    fn overfilling<'a>(
        &self,
        root: &Schema,
        candidates: &'a [Candidate],
    ) -> BTreeMap<Origin, &'a [Step]> {
        let mut containers = Containers::new(&self.converted, &self.with_all, root);
        let mut found = BTreeMap::new();
        for Candidate { edit, origin, .. } in candidates {
            // What was stored in a list that was too long already comes back as it was.
            if !edit.was_invalid
                && let Some(depth) = containers.overfilled_by(edit)
            {
                found.insert(*origin, &edit.path[..depth]);
            }
        }
        found
    }
}

/// The object without the declared fields of these containers that hold a zero.
fn without_zeros_in(object: &Node, root: &Schema, containers: BTreeSet<&[Step]>) -> Node {
    let mut finder = Finder::new(object);
    let mut removals = Vec::new();
    for path in containers {
        let (Some(container), Some(schema)) = (finder.get(path), root.find(path)) else {
            continue;
        };
        for (name, field) in &schema.properties {
            if let Some(value) = container.get(name)
                && is_zero_under(value, field)
            {
                let path = [path, &[Step::Field(name.into())]].concat();
                removals.push(Edit::plain(path, Change::Remove));
            }
        }
    }
    apply(object, &removals)
}
