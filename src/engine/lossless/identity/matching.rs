//! Pairs the items that a writer was shown with those that it sent.
//!
//! The surest evidence goes first, and each later step sees only the items that are still free.
//! In doubt an item stays unpaired: it is worse to give a stranger someone's hidden fields than to
//! lose them.

use std::{collections::HashMap, ops::Range};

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
            let table = Table {
                old: old.collect(),
                new: marks.rows(items.undefaulted, reader),
                identifying: marks.identifying(),
            };
            table.pair_changed(marks, &mut pairs);
        }
        None => pair_by_position(&mut pairs),
    }
    pairs.into_new_positions()
}

/// Without marks, changed items are the same if as many lie between the same neighbours as before.
fn pair_by_position(pairs: &mut Pairs) {
    for (old, new) in pairs.gaps() {
        if old.len() == new.len() {
            for (old, new) in old.zip(new) {
                pairs.pair(old, new);
            }
        }
    }
}

/// The marks of the items that were shown, and of those that were sent.
struct Table {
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

impl Table {
    fn pair_changed(&self, marks: &Marks, pairs: &mut Pairs) {
        // These were changed only in passing.
        pairs.pair_equal(&self.old, &self.new);
        if marks.is_key {
            return self.pair_by_key(pairs);
        }
        self.pair_by_identity(pairs);
        for (old, new) in pairs.gaps() {
            if old.len() == new.len() {
                self.pair_in_place(old.clone().zip(new.clone()), pairs);
            }
            // A new name in a new position is a new item.
            if !marks.is_by_name() {
                self.pair_lookalikes(old, new, pairs);
            }
        }
    }

    fn key(&self, row: &Row) -> Row {
        let cells = row.iter().zip(&self.identifying);
        let keys = cells.filter(|(_, identifies)| **identifies);
        keys.map(|(mark, _)| *mark).collect()
    }

    /// An item with another key is another item. One that had none has only its position.
    fn pair_by_key(&self, pairs: &mut Pairs) {
        let has_key = |row: &Row| self.key(row).iter().any(Option::is_some);
        let mut old_keys = Vec::new();
        for row in &self.old {
            // No item that was sent has a key of no columns.
            old_keys.push(if has_key(row) {
                self.key(row)
            } else {
                Row::new()
            });
        }
        let new_keys: Vec<Row> = self.new.iter().map(|row| self.key(row)).collect();
        pairs.pair_equal(&old_keys, &new_keys);
        for (old, new) in pairs.gaps() {
            if old.len() == new.len() {
                let keyless = old.zip(new).filter(|(old, _)| !has_key(&self.old[*old]));
                self.pair_in_place(keyless, pairs);
            }
        }
    }

    /// An item is the same wherever it went if at least half of what set it apart is still there.
    fn pair_by_identity(&self, pairs: &mut Pairs) {
        let mut bearers: HashMap<_, Vec<usize>> = HashMap::new();
        for old in pairs.free_old() {
            for (column, mark) in self.key(&self.old[old]).into_iter().enumerate() {
                if let Some(mark) = mark {
                    bearers.entry((column, mark)).or_default().push(old);
                }
            }
        }
        let mut candidates = Vec::new();
        for new in pairs.free_new() {
            for (column, mark) in self.key(&self.new[new]).into_iter().enumerate() {
                let rivals = mark.and_then(|mark| bearers.get(&(column, mark)));
                for old in rivals.into_iter().flatten().take(MAX_RIVALS) {
                    let likeness = self.compare(*old, new);
                    if likeness.same_identity >= likeness.changed_identity {
                        candidates.push((likeness.changed, old.abs_diff(new), *old, new));
                    }
                }
            }
        }
        candidates.sort_unstable();
        for (_, _, old, new) in candidates {
            pairs.pair(old, new);
        }
    }

    /// In its old position, an item may have changed any one field, even its name. One that nothing
    /// set apart only has to be more alike than not.
    fn pair_in_place(&self, places: impl Iterator<Item = (usize, usize)>, pairs: &mut Pairs) {
        for (old, new) in places {
            let likeness = self.compare(old, new);
            let is_alike = likeness.changed_identity == 0 && likeness.same > likeness.changed;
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
