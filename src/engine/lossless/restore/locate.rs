//! Drops the edits whose parent the writer has removed.

use std::{collections::BTreeSet, ops::Range};

use super::{Candidate, Question};
use crate::{
    engine::lossless::{Change, Edit, apply},
    json::{Finder, Node, Step},
    schema::Schema,
};

/// Hidden children go with an item, a map's entry or a struct that the writer removed.
pub(super) fn drop_orphans(question: &Question<'_>, candidates: &mut Vec<Candidate>) {
    let mut in_converted = Finder::new(question.converted);
    let mut in_sent = Finder::new(question.sent);
    let mut is_orphan = vec![false; candidates.len()];
    let mut missing = Vec::with_capacity(candidates.len());
    for (number, Candidate { edit, .. }) in candidates.iter().enumerate() {
        let (reached, last) = in_converted.reach(&edit.path);
        let gone = edit.path.get(reached..edit.shown_depth).unwrap_or_default();
        is_orphan[number] = gone.iter().any(|step| !matches!(step, Step::Field(_)));
        // Apply leaves `null` in place of a parent that it emptied. Typed functions drop that.
        let is_emptied =
            !gone.is_empty() && (last.is_null() || in_sent.reach(&edit.path).1.is_null());
        missing.push(if gone.is_empty() || is_emptied {
            0..0
        } else {
            missing_parents(edit, reached)
        });
    }

    let depths: BTreeSet<usize> = missing.iter().cloned().flatten().collect();
    for depth in depths {
        let mut in_doubt = Vec::new();
        for (number, Candidate { edit, .. }) in candidates.iter().enumerate() {
            if !is_orphan[number]
                && missing[number].contains(&depth)
                && can_be_removed(&edit.path[..depth], &question.hop.to.schema)
            {
                in_doubt.push((number, &edit.path[..depth]));
            }
        }
        for number in removed(question, &in_doubt) {
            is_orphan[number] = true;
        }
    }
    let mut is_orphan = is_orphan.into_iter();
    candidates.retain(|_| is_orphan.next() == Some(false));
}

/// The lengths of the paths that were shown, and lead nowhere after `reached` steps.
fn missing_parents(edit: &Edit, reached: usize) -> Range<usize> {
    // Apply sends objects without `spec` or `status`, so their absence removes nothing.
    let is_part = reached == 0 && edit.path[0].is_spec_or_status();
    reached + 1 + usize::from(is_part)..edit.shown_depth + 1
}

/// A list or map that is gone has only lost its last visible item, for all that can be told: Go
/// leaves out an empty one. The items that it never showed outlive it.
fn can_be_removed(path: &[Step], root: &Schema) -> bool {
    let Some((last, above)) = path.split_last() else {
        return false;
    };
    let is_entry = root.find(above).is_some_and(|parent| parent.is_entry(last));
    let schema = root.find(path).unwrap_or(Schema::any());
    is_entry || (schema.items.is_none() && schema.values.is_none())
}

/// Of these missing parents, each with a number, those that the writer removed.
///
/// A parent is also missing if its last field has moved out of it. It was removed only if the
/// writer's version can hold it, that is, if it survives a round trip while empty.
fn removed(question: &Question<'_>, parents: &[(usize, &[Step])]) -> Vec<usize> {
    if parents.is_empty() || !question.budget.spend_trial(question.trial_size) {
        return Vec::new();
    }
    let mut empty_parents = Vec::new();
    for (_, path) in parents {
        let schema = question.hop.to.schema.find(path);
        let empty = match schema.and_then(|schema| schema.items.as_ref()) {
            Some(_) => Node::list(Vec::new()),
            None => Node::empty_object(),
        };
        empty_parents.push(Edit::plain(path.to_vec(), Change::Set(empty)));
    }
    let shown = question
        .hop
        .back(&apply(question.converted, &empty_parents));
    let Ok(round_trip) = shown.and_then(|shown| question.hop.there(&shown)) else {
        return Vec::new();
    };
    let mut finder = Finder::new(&round_trip);
    let survivors = parents
        .iter()
        .filter(|(_, path)| finder.get(path).is_some());
    survivors.map(|(number, _)| *number).collect()
}
