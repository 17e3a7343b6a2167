//! Tells which item of a list without keys became which in its round trip.
//!
//! No writer has been at work here, only the mapping. It may have left out fields and whole items,
//! respelled values, or sorted the list. So the pairs are found from the surest to the least sure:
//!
//! 1. in a list of the same length, an item that is a part of the original at its position,
//! 2. an item that is equal to an original,
//! 3. an item that is a part of an original elsewhere, and
//! 4. an item that is most like an original, in order.

use crate::{engine::lossless::pairs::Pairs, json::Node};

/// The search for an item that was left out or moved compares about this many for each item.
const COMPARISONS_PER_ITEM: usize = 16;

/// Enough to compare every pair in a list of 32.
const LEAST_COMPARISONS: usize = 1024;

/// How many hidden items in a row a respelled one is looked for behind.
const MAX_SKIPPED: usize = 64;

/// For each original item, the position of what is left of it after a round trip.
pub(crate) fn survivors(original: &[Node], round_trip: &[Node]) -> Vec<Option<usize>> {
    let mut pairs = Pairs::new(original.len(), round_trip.len());
    pair_in_place(original, round_trip, &mut pairs);
    pairs.pair_in_order(
        |old| original[old].compact(),
        |new| round_trip[new].compact(),
    );
    pair_reduced(original, round_trip, &mut pairs);
    pair_respelled(original, round_trip, &mut pairs);
    pairs.into_new_positions()
}

/// The usual case: every item has come back where it was, at most without some fields.
fn pair_in_place(original: &[Node], round_trip: &[Node], pairs: &mut Pairs) {
    if original.len() != round_trip.len() {
        return;
    }
    for (position, (whole, part)) in original.iter().zip(round_trip).enumerate() {
        if contains(whole, part) {
            pairs.pair(position, position);
        }
    }
}

/// Pairs each item with an original that has all of it, and more.
fn pair_reduced(original: &[Node], round_trip: &[Node], pairs: &mut Pairs) {
    let mut comparisons = COMPARISONS_PER_ITEM * original.len() + LEAST_COMPARISONS;
    // Most mappings keep the order, so the search starts after the last pair.
    let mut next = 0;
    for (new, part) in round_trip.iter().enumerate() {
        for old in (next..original.len()).chain(0..next) {
            if !pairs.is_new_free(new) || comparisons == 0 {
                break;
            }
            comparisons -= 1;
            if pairs.is_old_free(old) && contains(&original[old], part) {
                pairs.pair(old, new);
            }
        }
        if let Some(old) = pairs.old_position(new) {
            next = old + 1;
        }
    }
}

/// Each item that remains takes the most alike of the originals that keep the order.
fn pair_respelled(original: &[Node], round_trip: &[Node], pairs: &mut Pairs) {
    let free_old = pairs.free_old();
    let free_new = pairs.free_new();
    // This many originals were hidden, so no more may be skipped, or a later item would find none.
    let spare = free_old.len().saturating_sub(free_new.len());
    let mut first = 0;
    for (rank, new) in free_new.into_iter().enumerate().take(free_old.len()) {
        let choices = first..=(rank + spare).min(first + MAX_SKIPPED);
        let score = |choice: &usize| likeness(&original[free_old[*choice]], &round_trip[new]);
        // Of equals, `max_by_key` gives the last, and the earliest is wanted.
        if let Some(best) = choices.rev().max_by_key(score) {
            pairs.pair(free_old[best], new);
            first = best + 1;
        }
    }
}

/// Whether `part` is `whole` with fields or items left out, at any depth.
fn contains(whole: &Node, part: &Node) -> bool {
    if let Some(fields) = part.fields()
        && whole.is_object()
    {
        for (name, field) in fields {
            if !whole.get(name).is_some_and(|ours| contains(ours, field)) {
                return false;
            }
        }
        return true;
    }
    if let (Some(whole), Some(part)) = (whole.items(), part.items()) {
        // Each search goes on from the last find, so the order must be the same.
        let mut rest = whole.iter();
        return part
            .iter()
            .all(|item| rest.any(|ours| contains(ours, item)));
    }
    whole == part
}

/// A field that both have counts 1, and an equal value 2 more.
fn likeness(original: &Node, round_trip: &Node) -> usize {
    let Some(fields) = round_trip.fields() else {
        return 2 * usize::from(original == round_trip);
    };
    let mut score = 0;
    for (name, value) in fields {
        if let Some(ours) = original.get(name) {
            score += 1 + likeness(ours, value);
        }
    }
    score
}
