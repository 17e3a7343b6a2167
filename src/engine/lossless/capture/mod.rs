//! Finds what a hop would lose, and makes records of it.
//!
//! [`diff`] gives the plain differences between an object and its round trip. This adds what a
//! later restore must know of the moment: what the other version showed, and whether each value
//! was valid. [`held`] adds the values that an earlier restore held back.

mod align;
mod diff;
mod held;

use std::collections::{BTreeSet, HashMap};

use super::{
    Change, Edit, Pace, Record, Store,
    annotation::{Captured, Overflow},
    budget::Budget,
    identity::{Lists, Mark, Views},
    isolation::Isolation,
    validate,
};
use crate::{
    engine::Hop,
    json::{Node, Path, Step},
};
pub(crate) use align::survivors;
use diff::{Difference, Shown};

/// One object on its way over a hop and back.
pub(super) struct Trip<'a, 'b> {
    pub(super) hop: Hop<'a>,
    pub(super) original: &'b Node,
    /// What the other version shows.
    pub(super) shown: &'b Node,
    /// What that becomes on the way back, with nothing restored.
    pub(super) round_trip: &'b Node,
    pub(super) has_unconvertible: bool,
}

/// Puts the trip's records in the store, and returns their number.
pub(super) fn capture<'a>(trip: &Trip<'a, '_>, store: &mut Store<'a>, pace: &Pace) -> usize {
    let version = trip.hop.from;
    let original = version.without_dropped(trip.original);
    let views = Views::new(trip.hop.reversed(), trip.shown, trip.round_trip);
    let size = original.approximate_size() + views.converted().approximate_size();

    let edit_budget = Budget::for_edits(size, pace);
    let differences = match diff::diff(&original, views.converted(), &version.schema, &edit_budget)
    {
        Ok(differences) => differences,
        Err(path) => {
            store.give_up(Overflow::at(&path));
            return 0;
        }
    };
    let trial_budget = Budget::for_trials(size, pace);
    let isolation = Isolation::new(trip.hop, views.converted(), &trial_budget);
    let mut records = records(trip, differences, isolation);
    let count = records.len();

    let list_budget = Budget::for_lists(size, pace);
    held::carry_over(&mut records, store, version, &views, &list_budget);
    if let Err(path) = remember_lists(&mut records, &views, &Budget::for_lists(size, pace)) {
        store.give_up(Overflow::at(&path));
    }
    if !records.is_empty() {
        store.add(Captured {
            version,
            round_trip: views.converted().clone(),
            records,
        });
    }
    count
}

/// One record for each leaf that differs.
fn records(
    trip: &Trip<'_, '_>,
    differences: Vec<Difference>,
    mut isolation: Isolation<'_>,
) -> Vec<Record> {
    let mut leaf_depths = Vec::with_capacity(differences.len());
    let mut edits = Vec::with_capacity(differences.len());
    let mut in_doubt = Vec::new();
    let mut empty_structs = HashMap::new();
    for difference in differences {
        let visibility = visibility(trip, &difference);
        if visibility == Visibility::InDoubt {
            in_doubt.push(edits.len());
        }
        let shown_depth = removable_depth(trip, &difference, &mut isolation, &mut empty_structs);
        leaf_depths.push(difference.leaf_depth);
        let mut edit = Edit {
            shown_depth,
            unshown: visibility == Visibility::Unshown,
            stands_for: stands_for(&difference),
            was_invalid: difference.is_in_overfull,
            path: difference.path,
            change: difference.change,
        };
        edit.was_invalid |= !difference.is_known_valid
            && validate::breaks_constraints(&edit, &trip.hop.from.schema);
        edits.push(edit);
    }
    if !in_doubt.is_empty() {
        let all: Vec<&Edit> = edits.iter().collect();
        for number in isolation.unshown(&in_doubt, &all) {
            edits[number].unshown = true;
        }
    }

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

/// Whether the other version shows anything of a kept value.
#[derive(PartialEq)]
enum Visibility {
    Shown,
    Unshown,
    /// Only a trial can tell.
    InDoubt,
}

fn visibility(trip: &Trip<'_, '_>, difference: &Difference) -> Visibility {
    let Hop {
        mapping, direction, ..
    } = trip.hop;
    let path = &difference.path;
    match (&difference.change, &difference.converted) {
        (Change::Remove | Change::Order(_), _) => Visibility::Shown,
        (_, None)
            if !mapping.may_move(direction, path) && trip.hop.to.schema.find(path).is_none() =>
        {
            Visibility::Unshown
        }
        (_, None) => Visibility::InDoubt,
        // What came back may be a constant, or `whenAbsent`'s value in place of an unconvertible one.
        (_, Some(_)) if trip.has_unconvertible || mapping.may_ignore(direction, path) => {
            Visibility::InDoubt
        }
        (_, Some(_)) => Visibility::Shown,
    }
}

fn stands_for(difference: &Difference) -> Option<Mark> {
    let converted = difference.converted.as_ref()?;
    Some(Mark::of(Some(converted)))
}

/// How many steps of the path a writer of the other version can remove.
///
/// Go leaves out a struct that holds only zeros, so that is no removal. But the rules may show such
/// a struct as something, as when `cache: {}` is `cache: {enabled: true}` in the other version.
fn removable_depth(
    trip: &Trip<'_, '_>,
    difference: &Difference,
    isolation: &mut Isolation<'_>,
    known: &mut HashMap<Path, bool>,
) -> usize {
    let Shown { depth, empty } = difference.shown;
    let Some(empty) = empty else {
        return depth;
    };
    for depth in (empty.depth..=depth).rev() {
        let path = &difference.path[..depth];
        if trip.hop.mapping.may_move(trip.hop.direction, path)
            && *known
                .entry(path.to_vec())
                .or_insert_with(|| isolation.shows_more_than_zeros(path))
        {
            return depth;
        }
    }
    empty.removable_depth
}

/// Gives each record the lists that its edits reach into by position. An error is the list at which
/// the budget ran out.
fn remember_lists(
    records: &mut [Record],
    views: &Views<'_>,
    budget: &Budget<'_>,
) -> Result<(), Path> {
    let mut lists = None;
    for record in records {
        let paths = record.edits.iter().flat_map(Edit::positional_lists);
        for path in paths.collect::<BTreeSet<&[Step]>>() {
            let lists = lists.get_or_insert_with(|| Lists::new(views, budget.pace()));
            let Some(lists) = lists else {
                return Err(path.to_vec());
            };
            if !lists.pay_for(path, budget) {
                return Err(path.to_vec());
            }
            record.lists.push(lists.remember(path));
        }
    }
    Ok(())
}
