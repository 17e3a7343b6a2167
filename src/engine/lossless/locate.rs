//! Finds where kept edits belong in what a writer sent, and drops those whose parent is gone.

use std::collections::{BTreeSet, HashMap};

use super::{Change, Edit, Leaf, align, apply::apply, keep};
use crate::{
    engine::Hop,
    json::{Finder, Node, Step},
};

/// An edit, and the number of the annotation that it came from.
pub(super) type Candidate = (usize, Edit);

/// `plain` is `sent` converted with nothing restored.
pub(super) fn locate(
    hop: &Hop<'_>,
    sent: &Node,
    plain: &Node,
    leaves: Vec<Leaf>,
) -> Vec<Candidate> {
    let by_position = leaves.iter().any(|leaf| !leaf.lists.is_empty());
    let views = if by_position {
        [
            keep::without_defaults(hop, sent),
            Some(hop.to.without_dropped(plain)),
        ]
    } else {
        [None, None]
    };
    let mut views: Vec<Finder<'_>> = views.iter().rev().flatten().map(Finder::new).collect();
    let mut candidates = Vec::new();
    for (number, leaf) in leaves.into_iter().enumerate() {
        candidates.extend(
            follow_items(leaf, &mut views)
                .into_iter()
                .map(|edit| (number, edit)),
        );
    }
    drop_orphans(hop, sent, plain, &mut candidates);
    candidates
}

/// For each list, by its old path, the new position of each old item.
type Moves = HashMap<Vec<Step>, Vec<Option<usize>>>;

/// Rewrites positions in lists without keys to where the writer has put those items.
fn follow_items(mut leaf: Leaf, views: &mut [Finder<'_>]) -> Vec<Edit> {
    let mut moves = Moves::new();
    leaf.lists.sort_by_key(|(path, _)| path.len());
    for (path, shown) in leaf.lists {
        if let Some(now) = moved(&path, &moves) {
            let mut sent = keep::fingerprints(views, &now);
            sent.reverse();
            moves.insert(path, align::follow(&shown, &sent));
        }
    }
    // For each list: how many hidden items came before, and whether positions can be trusted.
    let mut inserted: HashMap<Vec<Step>, usize> = HashMap::new();
    let rearranged: BTreeSet<Vec<Step>> = leaf.edits.iter().filter_map(rearranged_list).collect();
    let follow = |mut edit: Edit| {
        let path = moved(&edit.path, &moves)?;
        let items = moves.get(&edit.path).map_or(&[][..], Vec::as_slice);
        match &mut edit.change {
            Change::Order(order) => {
                let follow = |step: &Step| match step {
                    Step::Index(old) => items.get(*old).copied().flatten().map(Step::Index),
                    _ => Some(step.clone()),
                };
                *order = order.iter().filter_map(follow).collect();
            }
            Change::Insert(position, _) if !rearranged.contains(&edit.path) => {
                // It goes after the nearest earlier item that is still there.
                let hidden_before = inserted.entry(edit.path.clone()).or_default();
                let visible_before = position.saturating_sub(*hidden_before).min(items.len());
                let after = items[..visible_before]
                    .iter()
                    .rev()
                    .take(64)
                    .find_map(|now| *now);
                *position = *hidden_before + after.map_or(0, |index| index + 1);
                *hidden_before += 1;
            }
            _ => {}
        }
        Some(Edit { path, ..edit })
    };
    leaf.edits.into_iter().filter_map(follow).collect()
}

fn rearranged_list(edit: &Edit) -> Option<Vec<Step>> {
    match (&edit.change, edit.path.split_last()?) {
        (Change::Order(_), _) => Some(edit.path.clone()),
        (Change::Remove, (Step::Index(_), list)) => Some(list.to_vec()),
        _ => None,
    }
}

/// `None` if the path goes through an item that is gone.
fn moved(path: &[Step], moves: &Moves) -> Option<Vec<Step>> {
    let step = |(depth, step): (usize, &Step)| match step {
        Step::Index(old) => moves
            .get(&path[..depth])?
            .get(*old)
            .copied()
            .flatten()
            .map(Step::Index),
        _ => Some(step.clone()),
    };
    path.iter().enumerate().map(step).collect()
}

/// Hidden children go with a parent that the writer removed.
fn drop_orphans(hop: &Hop<'_>, sent: &Node, plain: &Node, candidates: &mut Vec<Candidate>) {
    let (mut in_plain, mut in_sent) = (Finder::new(plain), Finder::new(sent));
    // Parents that the other version showed and that are missing now, as lengths of the path.
    let mut missing = Vec::new();
    candidates.retain(|(_, edit)| {
        let (reached, last) = in_plain.reach(&edit.path);
        let shown = edit.path.get(reached..edit.parents).unwrap_or_default();
        if shown.iter().any(|step| !matches!(step, Step::Field(_))) {
            return false;
        }
        // Apply leaves `null` in place of a parent that it emptied. Typed functions drop that.
        let emptied =
            !shown.is_empty() && (last.is_null() || in_sent.reach(&edit.path).1.is_null());
        let first = reached + 1 + usize::from(reached == 0 && is_part(&edit.path));
        missing.push(if emptied {
            0..0
        } else {
            first..reached + 1 + shown.len()
        });
        true
    });

    // A parent can also be missing because the last field moved out of it. It was removed only if
    // the writer's version can hold it, that is, if it survives a round trip while empty.
    let mut orphaned = vec![false; candidates.len()];
    for length in missing
        .iter()
        .cloned()
        .flatten()
        .collect::<BTreeSet<usize>>()
    {
        let open: Vec<usize> = (0..candidates.len())
            .filter(|at| !orphaned[*at] && missing[*at].contains(&length))
            .collect();
        let parents: Vec<Edit> = open
            .iter()
            .map(|at| empty_parent(&candidates[*at].1, length))
            .collect();
        let Ok(survivors) = hop
            .back(&apply(plain, &parents))
            .and_then(|shown| hop.there(&shown))
        else {
            continue;
        };
        let mut survivors = Finder::new(&survivors);
        open.into_iter()
            .zip(&parents)
            .for_each(|(at, parent)| orphaned[at] = survivors.get(&parent.path).is_some());
    }
    let mut orphaned = orphaned.into_iter();
    candidates.retain(|_| orphaned.next() == Some(false));
}

fn is_part(path: &[Step]) -> bool {
    path.first()
        .is_some_and(|step| step.is_field("spec") || step.is_field("status"))
}

fn empty_parent(edit: &Edit, length: usize) -> Edit {
    let is_object = matches!(edit.path.get(length), Some(Step::Field(_)));
    let empty = if is_object {
        Node::empty_object()
    } else {
        Node::list(Vec::new())
    };
    Edit::plain(edit.path[..length].to_vec(), Change::Set(empty))
}
