//! Keeps restored values from making a list, a map or a union larger than its schema allows.

use std::collections::{BTreeMap, BTreeSet};

use super::{Candidate, Entry, Origin};
use crate::{
    engine::{
        Reason,
        lossless::{Change, Edit, apply, passing::is_zero_under, validate::Containers},
    },
    json::{Finder, Node, Step},
    schema::Schema,
};

pub(super) fn with_edits(object: &Node, candidates: &[Candidate]) -> Node {
    apply(object, candidates.iter().map(|candidate| &candidate.edit))
}

/// Holds back the edits that would make a list or map too large. Gives the object to restore into,
/// and that object with all other edits made.
///
/// A union has room for one field, and a Go client adds `id: ""` beside a hidden `filter`. Such a
/// zero gives way first.
pub(super) fn within_size_limits(
    converted: &Node,
    root: &Schema,
    candidates: &mut Vec<Candidate>,
    entries: &mut [Entry<'_>],
) -> (Node, Node) {
    let with_all = with_edits(converted, candidates);
    let crowded = overfilling(converted, &with_all, root, candidates);
    if crowded.is_empty() {
        return (converted.clone(), with_all);
    }
    let containers: BTreeSet<&[Step]> = crowded.into_values().collect();
    let roomier = without_zeros_in(converted, root, containers);
    let overfull: BTreeSet<Origin> = overfilling(
        &roomier,
        &with_edits(&roomier, candidates),
        root,
        candidates,
    )
    .into_keys()
    .collect();
    for (entry, edit) in &overfull {
        entries[*entry].held[*edit] = Some(Reason::Overfull);
    }
    candidates.retain(|candidate| !overfull.contains(&candidate.origin));
    let with_all = with_edits(&roomier, candidates);
    (roomier, with_all)
}

/// The edits that make a container too large, each with that container's path.
fn overfilling<'a>(
    before: &Node,
    after: &Node,
    root: &Schema,
    candidates: &'a [Candidate],
) -> BTreeMap<Origin, &'a [Step]> {
    let mut containers = Containers::new(before, after, root);
    let mut found = BTreeMap::new();
    for Candidate { edit, origin, .. } in candidates {
        if !edit.was_invalid
            && let Some(depth) = containers.overfilled_by(edit)
        {
            found.insert(*origin, &edit.path[..depth]);
        }
    }
    found
}

fn without_zeros_in(object: &Node, root: &Schema, structs: BTreeSet<&[Step]>) -> Node {
    let mut finder = Finder::new(object);
    let mut removals = Vec::new();
    for path in structs {
        let (Some(value), Some(schema)) = (finder.get(path), root.find(path)) else {
            continue;
        };
        for (name, field) in &schema.properties {
            if value
                .get(name)
                .is_some_and(|value| is_zero_under(value, field))
            {
                let path = [path, &[Step::Field(name.into())]].concat();
                removals.push(Edit::plain(path, Change::Remove));
            }
        }
    }
    apply(object, &removals)
}
