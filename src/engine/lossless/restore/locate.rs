//! Drops the edits whose parent the writer has removed.

use std::{collections::BTreeSet, ops::Range};

use super::{Candidate, Question};
use crate::{
    engine::lossless::{Change, Edit, apply},
    json::{Finder, Node, Step, merge_fields},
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
/// A parent is also missing if its last field has moved out of it, or is unconvertible. So each is
/// put back empty, and shown in the writer's version. It was removed if it survives the trip from
/// there, but not when only what the writer also sent makes that trip.
fn removed(question: &Question<'_>, parents: &[(usize, &[Step])]) -> Vec<usize> {
    if parents.is_empty() || !question.budget.spend_trial(2 * question.trial_size) {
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
    let hop = question.hop;
    let Ok(shown) = hop.back(&apply(question.converted, &empty_parents)) else {
        return Vec::new();
    };
    let (Ok(of_all), Ok(of_sent)) = (
        hop.there(&shown),
        hop.there(&also_in(&shown, question.sent)),
    ) else {
        return Vec::new();
    };
    let mut of_all = Finder::new(&of_all);
    let mut of_sent = Finder::new(&of_sent);
    let mut removed = Vec::new();
    for (number, path) in parents {
        if of_all.get(path).is_some() && of_sent.get(path).is_none() {
            removed.push(*number);
        }
    }
    removed
}

/// `shown` without the fields that `sent` lacks.
fn also_in(shown: &Node, sent: &Node) -> Node {
    if shown.is_copy_of(sent) {
        return shown.clone();
    }
    if let (Some(shown), Some(sent)) = (shown.fields(), sent.fields()) {
        let mut fields = Vec::new();
        for (name, shown, sent) in merge_fields(shown, sent) {
            if let Some((shown, sent)) = shown.zip(sent) {
                fields.push((name.clone(), also_in(shown, sent)));
            }
        }
        return Node::sorted_object(fields);
    }
    match (shown.items(), sent.items()) {
        (Some(shown), Some(sent)) if shown.len() == sent.len() => Node::list(
            shown
                .iter()
                .zip(sent)
                .map(|(shown, sent)| also_in(shown, sent))
                .collect(),
        ),
        // There is no telling which item is which, so none counts as sent.
        (Some(_), _) => Node::list(Vec::new()),
        _ if shown.token() == sent.token() => shown.clone(),
        _ => sent.clone(),
    }
}
