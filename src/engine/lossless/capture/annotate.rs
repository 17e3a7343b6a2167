//! Makes records of differences, by adding what a later restore could not find out.
//!
//! | An edit's | Lets restore tell |
//! |---|---|
//! | `unshown` | a value that the writer never saw from one that it has removed |
//! | `shown_depth` | a parent that the writer has removed from one that it never had |
//! | `stands_for` | whether the writer has changed the value that this one replaces |
//! | `was_invalid` | a value that was stored invalid from one that is invalid only now |

use std::collections::HashMap;

use super::{
    Trip,
    diff::{Difference, Shown},
};
use crate::{
    engine::{
        Hop,
        lossless::{Change, Edit, Mark, Record, isolation::Isolation, validate},
    },
    json::{Path, Step},
};

/// One record for each leaf that differs.
pub(super) fn records(
    trip: &Trip<'_, '_>,
    differences: Vec<Difference>,
    isolation: Isolation<'_>,
) -> Vec<Record> {
    let mut annotator = Annotator {
        trip,
        isolation,
        meaningful_structs: HashMap::new(),
    };
    let mut leaf_depths = Vec::with_capacity(differences.len());
    let mut edits = Vec::with_capacity(differences.len());
    let mut in_doubt = Vec::new();
    for (number, difference) in differences.into_iter().enumerate() {
        let visibility = visibility(trip, &difference);
        if visibility == Visibility::InDoubt {
            in_doubt.push(number);
        }
        leaf_depths.push(difference.leaf_depth);
        edits.push(annotator.edit(difference, visibility));
    }

    // These are tried together, since values can hide each other.
    if !in_doubt.is_empty() {
        let all: Vec<&Edit> = edits.iter().collect();
        for number in annotator.isolation.unshown(&in_doubt, &all) {
            edits[number].unshown = true;
        }
    }
    by_leaf(edits, leaf_depths)
}

/// Whether the other version shows anything of a kept value.
#[derive(Clone, Copy, PartialEq)]
enum Visibility {
    Shown,
    Unshown,
    /// Only a trial can tell.
    InDoubt,
}

/// What is known without a trial, which is enough for most values.
fn visibility(trip: &Trip<'_, '_>, difference: &Difference) -> Visibility {
    if matches!(difference.change, Change::Remove | Change::Order(_)) {
        return Visibility::Shown;
    }
    let Hop {
        mapping,
        direction,
        to,
        ..
    } = trip.hop;
    let path = &difference.path;

    if difference.converted.is_some() {
        // What came back may be a constant, or `whenAbsent`'s value in place of an unconvertible
        // one.
        if trip.has_unconvertible || mapping.may_ignore(direction, path) {
            return Visibility::InDoubt;
        }
        return Visibility::Shown;
    }
    // The usual case: no rule touches the field, and the other version lacks it.
    if !mapping.may_move(direction, path) && to.schema.find(path).is_none() {
        return Visibility::Unshown;
    }
    Visibility::InDoubt
}

struct Annotator<'a> {
    trip: &'a Trip<'a, 'a>,
    isolation: Isolation<'a>,
    /// The answers of [`Self::is_meaningful`] so far, since many differences can lie in one struct.
    meaningful_structs: HashMap<Path, bool>,
}

impl Annotator<'_> {
    fn edit(&mut self, difference: Difference, visibility: Visibility) -> Edit {
        let mut edit = Edit {
            shown_depth: self.removable_depth(&difference),
            unshown: visibility == Visibility::Unshown,
            stands_for: stands_for(&difference),
            was_invalid: difference.is_in_overfull,
            path: difference.path,
            change: difference.change,
        };
        if !difference.is_known_valid {
            edit.was_invalid |= validate::breaks_constraints(&edit, &self.trip.hop.from.schema);
        }
        edit
    }

    /// How many steps of the path a writer of the other version can remove.
    ///
    /// Go leaves out a struct that holds only zeros, so that is no removal. But the rules may show
    /// such a struct as something, as when `cache: {}` is `cache: {enabled: true}` in the other
    /// version.
    fn removable_depth(&mut self, difference: &Difference) -> usize {
        let Shown {
            depth: innermost,
            empty,
        } = difference.shown;
        let Some(empty) = empty else {
            return innermost;
        };
        for depth in (empty.depth..=innermost).rev() {
            if self.is_meaningful(&difference.path[..depth]) {
                return depth;
            }
        }
        empty.removable_depth
    }

    /// Whether the struct of zeros at this path shows as more than zeros.
    fn is_meaningful(&mut self, path: &[Step]) -> bool {
        let hop = self.trip.hop;
        if !hop.mapping.may_move(hop.direction, path) {
            return false;
        }
        let known = self.meaningful_structs.entry(path.to_vec());
        *known.or_insert_with(|| self.isolation.shows_more_than_zeros(path))
    }
}

fn stands_for(difference: &Difference) -> Option<Mark> {
    let converted = difference.converted.as_ref()?;
    Some(Mark::of(Some(converted)))
}

/// Gathers the edits of each leaf, which follow each other. Each comes with the length of its
/// leaf's path.
fn by_leaf(edits: Vec<Edit>, leaf_depths: Vec<usize>) -> Vec<Record> {
    let mut records: Vec<Record> = Vec::with_capacity(edits.len());
    for (edit, leaf_depth) in edits.into_iter().zip(leaf_depths) {
        let leaf = &edit.path[..leaf_depth];
        match records.last_mut() {
            Some(record) if record.path == leaf => record.edits.push(edit),
            _ => records.push(Record {
                path: leaf.to_vec(),
                edits: vec![edit],
                lists: Vec::new(),
            }),
        }
    }
    records
}
