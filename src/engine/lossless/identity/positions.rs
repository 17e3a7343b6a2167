//! Rewrites the positions in a record's edits for where a writer has put those items.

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

    fn step(&self, list: &[Step], step: &Step) -> Option<Step> {
        match step {
            Step::Index(old) => self.0.get(list)?.position(*old).map(Step::Index),
            Step::Field(_) | Step::Item(_) => Some(step.clone()),
        }
    }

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
    /// Each hidden item's original position, and the number of its edit.
    hidden: Vec<(usize, usize)>,
}

fn rearrangements(edits: &[Edit]) -> HashMap<&[Step], Rearrangement> {
    let mut all: HashMap<&[Step], Rearrangement> = HashMap::new();
    for (number, edit) in edits.iter().enumerate() {
        match (&edit.change, edit.path.split_last()) {
            (Change::Insert(position, _), _) => {
                let list = all.entry(&edit.path).or_default();
                list.hidden.push((*position, number));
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
        let original: Vec<usize> = match &self.order {
            Some(order) => order.clone(),
            None => (0..now.positions.len())
                .filter(|shown| !self.invented.contains(shown))
                .collect(),
        };
        let final_positions = self.final_positions(&original, now);

        self.hidden.sort_unstable();
        let mut passed = 0;
        let mut visible_before = 0;
        let mut placed = Vec::new();
        for (hidden_before, (position, number)) in self.hidden.iter().enumerate() {
            let earlier = position.saturating_sub(hidden_before).min(original.len());
            for shown in original.get(passed..earlier).unwrap_or_default() {
                if let Some(position) = now.position(*shown).and_then(|now| final_positions[now]) {
                    visible_before = position + 1;
                }
            }
            passed = passed.max(earlier);
            placed.push((visible_before, hidden_before, *number));
        }
        // The writer may have changed the order of the items that they go behind.
        placed.sort_unstable();
        for (hidden_before, (visible_before, _, number)) in placed.into_iter().enumerate() {
            if let Some(edit) = &mut followed[number]
                && let Change::Insert(position, _) = &mut edit.change
            {
                *position = visible_before + hidden_before;
            }
        }
    }

    /// For each item that was sent, its position once the order is restored and invented items gone.
    fn final_positions(&self, original: &[usize], now: &Whereabouts) -> Vec<Option<usize>> {
        let mut items: Vec<Option<usize>> = (0..now.length).map(Some).collect();
        for position in self
            .invented
            .iter()
            .filter_map(|shown| now.position(*shown))
        {
            items[position] = None;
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
