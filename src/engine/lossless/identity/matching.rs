//! Pairs the items that a writer was shown with those that it sent.
//!
//! The surest evidence goes first, and each later step sees only the items that are still free.
//! In doubt an item stays unpaired: it is worse to give a stranger someone's hidden fields than to
//! lose them.

use std::{cmp::Reverse, collections::HashMap, ops::Range};

use super::{
    Items, Marks, ShownList,
    marks::{Reader, Row},
};
use crate::{engine::lossless::pairs::Pairs, json::Node};

/// How many items that share a value are compared with a changed one. It keeps the work linear.
const MAX_RIVALS: usize = 8;

/// For each item that was shown, its position among `items`.
pub(super) fn pair(
    shown: &ShownList,
    items: &Items<'_>,
    reader: &Reader<'_>,
) -> Vec<Option<usize>> {
    let mut pairs = Pairs::new(shown.fingerprints.len(), items.converted.len());
    for view in [items.undefaulted, items.converted] {
        if !pairs.is_complete() {
            let fingerprints: Vec<String> = view.iter().map(Node::fingerprint).collect();
            pairs.pair_equal(&shown.fingerprints, &fingerprints);
        }
    }
    match &shown.marks {
        _ if pairs.is_complete() => {}
        Some(marks) => {
            let old = (0..shown.fingerprints.len()).map(|item| marks.shown_row(item));
            let comparison = Comparison {
                old: old.collect(),
                new: marks.rows(items.undefaulted, reader),
                identifying: marks.identifying(),
            };
            comparison.pair_changed(marks, &mut pairs);
        }
        None => pair_by_position(&mut pairs),
    }
    pairs.into_new_positions()
}

/// Without marks, a changed item is the same only if it alone lies between the same neighbours.
fn pair_by_position(pairs: &mut Pairs) {
    for (old, new) in pairs.gaps() {
        if old.len() == 1 && new.len() == 1 {
            pairs.pair(old.start, new.start);
        }
    }
}

/// The marks of the items that were shown, and of those that were sent.
struct Comparison {
    old: Vec<Row>,
    new: Vec<Row>,
    identifying: Vec<bool>,
}

/// How two items compare, in the fields that either has.
#[derive(Default)]
struct Likeness {
    same: usize,
    changed: usize,
    same_identity: usize,
    changed_identity: usize,
}

impl Comparison {
    fn pair_changed(&self, marks: &Marks, pairs: &mut Pairs) {
        // These were changed only in passing.
        pairs.pair_equal(&self.old, &self.new);
        let candidates = if marks.is_key {
            self.with_equal_keys(pairs)
        } else {
            self.with_like_identity(pairs)
        };
        self.pair_the_most_alike(candidates, pairs);
        for (old, new) in pairs.gaps() {
            if old.len() == new.len() {
                // An item with another key is another item, unless it had none.
                let places = old.clone().zip(new.clone());
                self.pair_in_place(
                    places.filter(|(old, new)| !marks.is_key || self.may_have_key_of(*new, *old)),
                    pairs,
                );
            }
            if !marks.is_key {
                self.pair_lookalikes(old, new, pairs);
            }
        }
    }

    fn identity(&self, row: &Row) -> Row {
        let cells = row.iter().zip(&self.identifying);
        let identifying = cells.filter(|(_, identifies)| **identifies);
        identifying.map(|(mark, _)| *mark).collect()
    }

    fn may_have_key_of(&self, new: usize, old: usize) -> bool {
        let key = self.identity(&self.old[old]);
        key.iter().all(Option::is_none) || key == self.identity(&self.new[new])
    }

    /// The free items, old and new, that have one key. A key of zeros counts like any other.
    fn with_equal_keys(&self, pairs: &Pairs) -> Vec<(usize, usize)> {
        let mut bearers: HashMap<Row, Vec<usize>> = HashMap::new();
        for old in pairs.free_old() {
            bearers
                .entry(self.identity(&self.old[old]))
                .or_default()
                .push(old);
        }
        let mut candidates = Vec::new();
        for new in pairs.free_new() {
            let rivals = bearers.get(&self.identity(&self.new[new]));
            candidates.extend(
                rivals
                    .into_iter()
                    .flatten()
                    .take(MAX_RIVALS)
                    .map(|old| (*old, new)),
            );
        }
        candidates
    }

    /// The free items, old and new, that share at least half of what set the old one apart.
    fn with_like_identity(&self, pairs: &Pairs) -> Vec<(usize, usize)> {
        let mut bearers: HashMap<_, Vec<usize>> = HashMap::new();
        for old in pairs.free_old() {
            for (column, mark) in self.identity(&self.old[old]).into_iter().enumerate() {
                if let Some(mark) = mark {
                    bearers.entry((column, mark)).or_default().push(old);
                }
            }
        }
        let mut candidates = Vec::new();
        for new in pairs.free_new() {
            for (column, mark) in self.identity(&self.new[new]).into_iter().enumerate() {
                let rivals = mark.and_then(|mark| bearers.get(&(column, mark)));
                for old in rivals.into_iter().flatten().take(MAX_RIVALS) {
                    let likeness = self.compare(*old, new);
                    if likeness.same_identity >= likeness.changed_identity {
                        candidates.push((*old, new));
                    }
                }
            }
        }
        candidates
    }

    /// Names can repeat, before a write or after it. An item then goes with the candidate that has
    /// most in common with it, and with none if two have as much.
    fn pair_the_most_alike(&self, candidates: Vec<(usize, usize)>, pairs: &mut Pairs) {
        let mut ranked = Vec::new();
        for (old, new) in candidates {
            let likeness = self.compare(old, new);
            ranked.push(((Reverse(likeness.same), likeness.changed), old, new));
        }
        ranked.sort_unstable();
        ranked.dedup();
        let mut old_claims = vec![0; self.old.len()];
        let mut new_claims = vec![0; self.new.len()];
        for equals in ranked.chunk_by(|a, b| a.0 == b.0) {
            let mut open = equals.to_vec();
            open.retain(|(_, old, new)| pairs.is_old_free(*old) && pairs.is_new_free(*new));
            for (_, old, new) in &open {
                old_claims[*old] += 1;
                new_claims[*new] += 1;
            }
            for (_, old, new) in open {
                if old_claims[old] == 1 && new_claims[new] == 1 {
                    pairs.pair(old, new);
                }
            }
        }
    }

    /// In its old position, an item may have changed any one field, even its name. One whose
    /// identity is unchanged only has to be more alike than not, or to have that identity.
    fn pair_in_place(&self, places: impl Iterator<Item = (usize, usize)>, pairs: &mut Pairs) {
        for (old, new) in places {
            let likeness = self.compare(old, new);
            let is_alike = likeness.changed_identity == 0
                && (likeness.same_identity > 0 || likeness.same > likeness.changed);
            if likeness.changed <= 1 || is_alike {
                pairs.pair(old, new);
            }
        }
    }

    /// Beside an insert or a removal there is no telling positions. Two items are still the same if
    /// they differ in one field, and no other item shares the rest.
    fn pair_lookalikes(&self, old: Range<usize>, new: Range<usize>, pairs: &mut Pairs) {
        for column in 0..self.identifying.len() {
            let mut groups: HashMap<Row, [Vec<usize>; 2]> = HashMap::new();
            for old in old.clone().filter(|old| pairs.is_old_free(*old)) {
                groups.entry(blanked(&self.old[old], column)).or_default()[0].push(old);
            }
            for new in new.clone().filter(|new| pairs.is_new_free(*new)) {
                groups.entry(blanked(&self.new[new], column)).or_default()[1].push(new);
            }
            for (rest, [old, new]) in groups {
                if let ([old], [new]) = (&old[..], &new[..])
                    && rest.iter().any(Option::is_some)
                {
                    pairs.pair(*old, *new);
                }
            }
        }
    }

    fn compare(&self, old: usize, new: usize) -> Likeness {
        let mut likeness = Likeness::default();
        let cells = self.old[old].iter().zip(&self.new[new]);
        for ((old, new), identifies) in cells.zip(&self.identifying) {
            if old != new {
                likeness.changed += 1;
                // A field that the item lacked did not set it apart.
                likeness.changed_identity += usize::from(*identifies && old.is_some());
            } else if old.is_some() {
                likeness.same += 1;
                likeness.same_identity += usize::from(*identifies);
            }
        }
        likeness
    }
}

fn blanked(row: &Row, column: usize) -> Row {
    let mut row = row.clone();
    row[column] = None;
    row
}
