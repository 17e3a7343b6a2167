//! A one-to-one pairing of the positions in an old list and a new one.

use std::{
    collections::{HashMap, VecDeque},
    hash::Hash,
    ops::Range,
};

pub(super) struct Pairs {
    of_old: Vec<Option<usize>>,
    of_new: Vec<Option<usize>>,
    count: usize,
}

impl Pairs {
    pub(super) fn new(old_length: usize, new_length: usize) -> Self {
        Self {
            of_old: vec![None; old_length],
            of_new: vec![None; new_length],
            count: 0,
        }
    }

    /// Does nothing if either is taken.
    pub(super) fn pair(&mut self, old: usize, new: usize) {
        if self.is_old_free(old) && self.is_new_free(new) {
            self.of_old[old] = Some(new);
            self.of_new[new] = Some(old);
            self.count += 1;
        }
    }

    /// Whether one of the lists has no free item left.
    pub(super) fn is_complete(&self) -> bool {
        self.count == self.of_old.len().min(self.of_new.len())
    }

    pub(super) fn is_old_free(&self, old: usize) -> bool {
        self.of_old[old].is_none()
    }

    pub(super) fn is_new_free(&self, new: usize) -> bool {
        self.of_new[new].is_none()
    }

    pub(super) fn free_old(&self) -> Vec<usize> {
        let all = 0..self.of_old.len();
        all.filter(|old| self.is_old_free(*old)).collect()
    }

    pub(super) fn free_new(&self) -> Vec<usize> {
        let all = 0..self.of_new.len();
        all.filter(|new| self.is_new_free(*new)).collect()
    }

    pub(super) fn old_position(&self, new: usize) -> Option<usize> {
        self.of_new[new]
    }

    /// For each old item, its new position.
    pub(super) fn into_new_positions(self) -> Vec<Option<usize>> {
        self.of_old
    }

    /// Pairs the free items that have equal labels. There is one label for each item.
    ///
    /// Equal items are told apart by position: first in place, then counted from either end.
    pub(super) fn pair_equal<T: Eq + Hash>(&mut self, old: &[T], new: &[T]) {
        if old.len() == new.len() {
            for position in (0..old.len()).filter(|position| old[*position] == new[*position]) {
                self.pair(position, position);
            }
        }
        let is_equal = |(a, b): &(usize, usize)| old[*a] == new[*b];
        let from_start = (0..old.len()).zip(0..new.len());
        let from_end = (0..old.len()).rev().zip((0..new.len()).rev());
        for (a, b) in from_start.take_while(is_equal) {
            self.pair(a, b);
        }
        for (a, b) in from_end.take_while(is_equal) {
            self.pair(a, b);
        }
        self.pair_in_order(|position| &old[position], |position| &new[position]);
    }

    /// Pairs the free items that have equal labels, the first with the first.
    pub(super) fn pair_in_order<T: Eq + Hash>(
        &mut self,
        old_label: impl Fn(usize) -> T,
        new_label: impl Fn(usize) -> T,
    ) {
        if self.is_complete() {
            return;
        }
        let mut waiting: HashMap<T, VecDeque<usize>> = HashMap::new();
        for old in self.free_old() {
            waiting.entry(old_label(old)).or_default().push_back(old);
        }
        for new in self.free_new() {
            if let Some(old) = waiting
                .get_mut(&new_label(new))
                .and_then(VecDeque::pop_front)
            {
                self.pair(old, new);
            }
        }
    }

    /// The runs of free items, old and new, that lie between the same two neighbours or ends.
    pub(super) fn gaps(&self) -> Vec<(Range<usize>, Range<usize>)> {
        let mut gaps = Vec::new();
        let free = self.free_new();
        for run in free.chunk_by(|a, b| a + 1 == *b) {
            let new = run[0]..run[0] + run.len();
            let before = new.start.checked_sub(1).and_then(|new| self.of_new[new]);
            let after = self.of_new.get(new.end).copied().flatten();
            let start = before.map_or(0, |old| old + 1);
            let end = after.unwrap_or(self.of_old.len());
            if start < end && (start..end).all(|old| self.is_old_free(old)) {
                gaps.push((start..end, new));
            }
        }
        gaps
    }
}
