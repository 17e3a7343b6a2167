//! Rewrites the positions in a record's edits for where a writer has put those items.
//!
//! If the writer has swapped two steps, an edit of `steps[0].user` becomes one of `steps[1].user`.
//! Lists are followed from the outermost in, since an inner one is found only through its item. A
//! hidden item cannot be followed, so it goes behind the visible one that it stood behind.

use std::collections::{HashMap, HashSet};

use super::{Lists, ShownList, Whereabouts};
use crate::{
    engine::lossless::{Change, Edit, Record, apply::reorder, budget::Budget},
    json::{Path, Step},
};

/// What became of each list, by the path that it had when it was shown.
struct Moves<'a>(HashMap<&'a [Step], Whereabouts>);

/// Each of the record's edits as it applies now, or `None` in its place if its item is gone.
///
/// `lists` is only needed if the record has any. Gives `None` if the budget is spent.
pub(in crate::engine::lossless) fn follow(
    record: &Record,
    mut lists: Option<&mut Lists<'_>>,
    budget: &Budget<'_>,
) -> Option<Vec<Option<Edit>>> {
    let mut outermost_first: Vec<&ShownList> = record.lists.iter().collect();
    outermost_first.sort_by_key(|list| list.path.len());
    let mut moves = Moves(HashMap::new());
    for shown in outermost_first {
        let lists = lists.as_deref_mut()?;
        if let Some(path) = moves.path(&shown.path) {
            if !lists.pay_for(&path, budget) {
                return None;
            }
            moves.0.insert(&shown.path, lists.find_again(shown, &path));
        }
    }

    let mut followed: Vec<Option<Edit>> =
        record.edits.iter().map(|edit| moves.edit(edit)).collect();
    for (path, rearrangement) in rearrangements(&record.edits) {
        if let Some(whereabouts) = moves.0.get(path) {
            rearrangement.place_hidden_items(whereabouts, &mut followed);
        }
    }
    Some(followed)
}

impl Moves<'_> {
    /// `None` if the path goes through an item that is gone.
    fn path(&self, old: &[Step]) -> Option<Path> {
        let mut path = Vec::with_capacity(old.len());
        for (depth, step) in old.iter().enumerate() {
            path.push(self.step(&old[..depth], step)?);
        }
        Some(path)
    }

    /// One step into the container at `list`. Only a position can have changed.
    fn step(&self, list: &[Step], step: &Step) -> Option<Step> {
        match step {
            Step::Index(old) => self.0.get(list)?.position(*old).map(Step::Index),
            Step::Field(_) | Step::Item(_) => Some(step.clone()),
        }
    }

    /// `None` if the edit's item is gone.
    fn edit(&self, edit: &Edit) -> Option<Edit> {
        let change = match &edit.change {
            Change::Order(order) => {
                let remaining = order.iter().filter_map(|step| self.step(&edit.path, step));
                Change::Order(remaining.collect())
            }
            other => other.clone(),
        };
        Some(Edit {
            path: self.path(&edit.path)?,
            change,
            ..*edit
        })
    }
}

impl Whereabouts {
    /// Where the item that was shown at this position is now. `None` if it is gone.
    fn position(&self, shown: usize) -> Option<usize> {
        self.positions.get(shown).copied().flatten()
    }
}

/// What a record does to the sequence of one list's items.
#[derive(Default)]
struct Rearrangement {
    /// The shown items in their original order, if that was another.
    order: Option<Vec<usize>>,
    /// The shown items that the original did not have.
    invented: HashSet<usize>,
    hidden: Vec<HiddenItem>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct HiddenItem {
    /// Its position in the original, among all items.
    position: usize,
    /// The number of the edit that inserts it.
    edit: usize,
}

/// Where a hidden item goes. These sort as the items will stand.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Slot {
    visible_before: usize,
    /// How many hidden items stood before it in the original.
    rank: usize,
    edit: usize,
}

/// By the path that each list had when it was shown.
fn rearrangements(edits: &[Edit]) -> HashMap<&[Step], Rearrangement> {
    let mut all: HashMap<&[Step], Rearrangement> = HashMap::new();
    for (number, edit) in edits.iter().enumerate() {
        match (&edit.change, edit.path.split_last()) {
            (Change::Insert(position, _), _) => {
                let list = all.entry(&edit.path).or_default();
                list.hidden.push(HiddenItem {
                    position: *position,
                    edit: number,
                });
            }
            (Change::Order(order), _) => {
                let order = order.iter().filter_map(Step::position);
                all.entry(&edit.path).or_default().order = Some(order.collect());
            }
            (Change::Remove, Some((Step::Index(position), list))) => {
                all.entry(list).or_default().invented.insert(*position);
            }
            _ => {}
        }
    }
    all
}

impl Rearrangement {
    /// Puts each hidden item behind the nearest earlier item that is still there.
    ///
    /// With `[a, X, b, c]` kept and `[b, c]` sent, X goes first. At its old position it would come
    /// behind `b`, and where the last of two items with one name counts, it would then show.
    fn place_hidden_items(mut self, now: &Whereabouts, followed: &mut [Option<Edit>]) {
        self.hidden.sort_unstable();
        let mut slots = self.slots(now);
        // The writer may have changed the order of the items that they go behind.
        slots.sort_unstable();
        for (hidden_before, slot) in slots.into_iter().enumerate() {
            if let Some(edit) = &mut followed[slot.edit]
                && let Change::Insert(position, _) = &mut edit.change
            {
                *position = slot.visible_before + hidden_before;
            }
        }
    }

    /// Walks the original list once, and notes at each hidden item where the last visible one has
    /// gone.
    fn slots(&self, now: &Whereabouts) -> Vec<Slot> {
        let original = self.original_order(now);
        let final_positions = self.final_positions(&original, now);

        let mut slots = Vec::new();
        let mut walked = 0;
        let mut visible_before = 0;
        for (rank, hidden) in self.hidden.iter().enumerate() {
            let shown_before = hidden.position.saturating_sub(rank).min(original.len());
            for shown in original.get(walked..shown_before).unwrap_or_default() {
                if let Some(sent) = now.position(*shown)
                    && let Some(position) = final_positions[sent]
                {
                    visible_before = position + 1;
                }
            }
            walked = walked.max(shown_before);
            slots.push(Slot {
                visible_before,
                rank,
                edit: hidden.edit,
            });
        }
        slots
    }

    /// The original's visible items in its own order, each by the position at which it was shown.
    fn original_order(&self, now: &Whereabouts) -> Vec<usize> {
        if let Some(order) = &self.order {
            return order.clone();
        }
        let all = 0..now.positions.len();
        all.filter(|shown| !self.invented.contains(shown)).collect()
    }

    /// For each item that was sent, its position once the order is restored and invented items
    /// gone.
    fn final_positions(&self, original: &[usize], now: &Whereabouts) -> Vec<Option<usize>> {
        let mut items: Vec<Option<usize>> = (0..now.length).map(Some).collect();
        for shown in &self.invented {
            if let Some(sent) = now.position(*shown) {
                items[sent] = None;
            }
        }
        if self.order.is_some() {
            let order = original.iter().filter_map(|shown| now.position(*shown));
            reorder(&mut items, order.collect());
        }

        let mut positions = vec![None; now.length];
        for (position, sent) in items.into_iter().flatten().enumerate() {
            positions[sent] = Some(position);
        }
        positions
    }
}
