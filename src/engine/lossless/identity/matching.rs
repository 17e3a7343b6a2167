//! Pairs the items that a writer was shown with those that it sent.
//!
//! The surest evidence goes first, and each later step sees only the items that are still free.
//! In doubt an item stays unpaired: it is worse to give a stranger someone's hidden fields than to
//! lose them.
//!
//! | Step | Pairs | Needs the item |
//! |---|---|---|
//! | 1 | Equal fingerprints | unchanged |
//! | 2 | Equal marks | changed only in passing |
//! | 3 | The most alike of those that share a key, a name, or half of what set them apart | to have kept its identity |
//! | 4 | Items in the same place, between the same neighbours | not to have moved |
//! | 5 | Lookalikes between the same neighbours | to be the only one there with its other fields |
//!
//! Throughout, `old` is the position of an item that was shown, and `new` that of one that was
//! sent.

use std::{cmp::Reverse, collections::HashMap};

use super::{
    Items, ShownList,
    marks::{Reader, Row},
};
use crate::{
    engine::lossless::pairs::{Gap, Pairs},
    json::Node,
};

/// How many items that share a value are compared with a changed one. It keeps the work linear.
const MAX_RIVALS: usize = 8;

/// For each item that was shown, its position among `items`.
pub(super) fn pair(
    shown: &ShownList,
    items: &Items<'_>,
    reader: &Reader<'_>,
) -> Vec<Option<usize>> {
    let mut pairs = Pairs::new(shown.fingerprints.len(), items.converted.len());
    // The second view is for a value that has become a default only since its item was hashed.
    for view in [items.undefaulted, items.converted] {
        if !pairs.is_complete() {
            let fingerprints: Vec<String> = view.iter().map(Node::fingerprint).collect();
            pairs.pair_equal(&shown.fingerprints, &fingerprints);
        }
    }
    if pairs.is_complete() {
        return pairs.into_new_positions();
    }

    match &shown.marks {
        Some(marks) => {
            let old = (0..shown.fingerprints.len()).map(|item| marks.shown_row(item));
            let comparison = Comparison {
                old: old.collect(),
                new: marks.rows(items.undefaulted, reader),
                identifying: marks.identifying(),
                is_key: marks.is_key,
            };
            comparison.pair_changed(&mut pairs);
        }
        None => pair_by_position(&mut pairs),
    }
    pairs.into_new_positions()
}

/// Without marks, a changed item is the same only if it alone lies between the same neighbours.
fn pair_by_position(pairs: &mut Pairs) {
    for Gap { old, new } in pairs.gaps() {
        if old.len() == 1 && new.len() == 1 {
            pairs.pair(old.start, new.start);
        }
    }
}

/// The marks of the items that were shown, and of those that were sent.
struct Comparison {
    old: Vec<Row>,
    new: Vec<Row>,
    /// For each place in a row, whether it tells which item it is.
    identifying: Vec<bool>,
    /// See [`Marks::is_key`](super::Marks::is_key).
    is_key: bool,
}

/// How two items compare, in the fields that either has.
#[derive(Default)]
struct Likeness {
    same: usize,
    changed: usize,
    /// How many of the same fields are identifying.
    same_identity: usize,
    /// How many of the changed fields had set the old item apart.
    changed_identity: usize,
}

/// A pair that may be made. The most alike sort first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    same: Reverse<usize>,
    changed: usize,
    old: usize,
    new: usize,
}

/// The items of a gap that are equal in all columns but one.
#[derive(Default)]
struct Lookalikes {
    old: Vec<usize>,
    new: Vec<usize>,
}

impl Comparison {
    /// Steps 2 to 5.
    fn pair_changed(&self, pairs: &mut Pairs) {
        pairs.pair_equal(&self.old, &self.new);

        let candidates = if self.is_key {
            self.with_equal_keys(pairs)
        } else {
            self.with_like_identity(pairs)
        };
        self.pair_the_most_alike(candidates, pairs);

        for gap in pairs.gaps() {
            if gap.old.len() == gap.new.len() {
                self.pair_in_place(&gap, pairs);
            }
            if !self.is_key {
                self.pair_lookalikes(&gap, pairs);
            }
        }
    }

    /// The identifying marks of a row.
    fn identity(&self, row: &Row) -> Row {
        let mut identity = Row::new();
        for (mark, identifies) in row.iter().zip(&self.identifying) {
            if *identifies {
                identity.push(*mark);
            }
        }
        identity
    }

    /// An item with another key is another item, unless it had none.
    fn has_other_key(&self, old: usize, new: usize) -> bool {
        if !self.is_key {
            return false;
        }
        let key = self.identity(&self.old[old]);
        key.iter().any(Option::is_some) && key != self.identity(&self.new[new])
    }

    /// The free items, old and new, that have one key. A key of zeros counts like any other.
    fn with_equal_keys(&self, pairs: &Pairs) -> Vec<(usize, usize)> {
        let mut bearers: HashMap<Row, Vec<usize>> = HashMap::new();
        for old in pairs.free_old() {
            let key = self.identity(&self.old[old]);
            bearers.entry(key).or_default().push(old);
        }

        let mut candidates = Vec::new();
        for new in pairs.free_new() {
            let Some(rivals) = bearers.get(&self.identity(&self.new[new])) else {
                continue;
            };
            for old in rivals.iter().take(MAX_RIVALS) {
                candidates.push((*old, new));
            }
        }
        candidates
    }

    /// The free items, old and new, that share at least half of what set the old one apart.
    fn with_like_identity(&self, pairs: &Pairs) -> Vec<(usize, usize)> {
        // Indexed by each identifying mark, so that only items which share one are compared.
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
        let mut claims = Vec::new();
        for (old, new) in candidates {
            let Likeness { same, changed, .. } = self.compare(old, new);
            claims.push(Claim {
                same: Reverse(same),
                changed,
                old,
                new,
            });
        }
        claims.sort_unstable();
        claims.dedup();

        // The counts are never reset, so an item that was contested does not go to a weaker claim.
        let mut claims_on_old = vec![0; self.old.len()];
        let mut claims_on_new = vec![0; self.new.len()];
        for equals in claims.chunk_by(Claim::is_as_strong_as) {
            let mut open = equals.to_vec();
            open.retain(|claim| pairs.is_old_free(claim.old) && pairs.is_new_free(claim.new));
            for claim in &open {
                claims_on_old[claim.old] += 1;
                claims_on_new[claim.new] += 1;
            }
            for Claim { old, new, .. } in open {
                if claims_on_old[old] == 1 && claims_on_new[new] == 1 {
                    pairs.pair(old, new);
                }
            }
        }
    }

    /// In its old position, an item may have changed any one field, even its name. One whose
    /// identity is unchanged only has to be more alike than not, or to have that identity.
    fn pair_in_place(&self, gap: &Gap, pairs: &mut Pairs) {
        for (old, new) in gap.old.clone().zip(gap.new.clone()) {
            if self.has_other_key(old, new) {
                continue;
            }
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
    fn pair_lookalikes(&self, gap: &Gap, pairs: &mut Pairs) {
        for column in 0..self.identifying.len() {
            for (rest, lookalikes) in self.lookalikes(gap, column, pairs) {
                // Two items that have no other field have nothing in common.
                if let ([old], [new]) = (&lookalikes.old[..], &lookalikes.new[..])
                    && rest.iter().any(Option::is_some)
                {
                    pairs.pair(*old, *new);
                }
            }
        }
    }

    /// The free items of a gap, grouped by their rows without one column.
    fn lookalikes(&self, gap: &Gap, column: usize, pairs: &Pairs) -> HashMap<Row, Lookalikes> {
        let mut groups: HashMap<Row, Lookalikes> = HashMap::new();
        for old in gap.old.clone() {
            if pairs.is_old_free(old) {
                let rest = blanked(&self.old[old], column);
                groups.entry(rest).or_default().old.push(old);
            }
        }
        for new in gap.new.clone() {
            if pairs.is_new_free(new) {
                let rest = blanked(&self.new[new], column);
                groups.entry(rest).or_default().new.push(new);
            }
        }
        groups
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

impl Claim {
    fn is_as_strong_as(&self, other: &Self) -> bool {
        self.same == other.same && self.changed == other.changed
    }
}

fn blanked(row: &Row, column: usize) -> Row {
    let mut row = row.clone();
    row[column] = None;
    row
}
