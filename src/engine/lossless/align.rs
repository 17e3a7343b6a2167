//! Tells which item is which in lists without keys.

use std::collections::{HashMap, VecDeque};

use crate::json::Node;

/// A one-to-one pairing of the positions in two lists.
struct Pairs {
    of_old: Vec<Option<usize>>,
    of_new: Vec<Option<usize>>,
}

impl Pairs {
    fn new(old: usize, new: usize) -> Self {
        Self {
            of_old: vec![None; old],
            of_new: vec![None; new],
        }
    }

    /// Does nothing if either is taken.
    fn pair(&mut self, old: usize, new: usize) {
        if self.of_old[old].is_none() && self.of_new[new].is_none() {
            (self.of_old[old], self.of_new[new]) = (Some(new), Some(old));
        }
    }

    fn free(side: &[Option<usize>]) -> Vec<usize> {
        (0..side.len())
            .filter(|index| side[*index].is_none())
            .collect()
    }

    /// Pairs what is free and has the same label, in order.
    fn pair_alike(&mut self, old: impl Fn(usize) -> String, new: impl Fn(usize) -> String) {
        let (free_old, free_new) = (Self::free(&self.of_old), Self::free(&self.of_new));
        if free_old.is_empty() || free_new.is_empty() {
            return;
        }
        let mut waiting: HashMap<String, VecDeque<usize>> = HashMap::new();
        free_old
            .into_iter()
            .for_each(|index| waiting.entry(old(index)).or_default().push_back(index));
        for index in free_new {
            if let Some(partner) = waiting.get_mut(&new(index)).and_then(VecDeque::pop_front) {
                self.pair(partner, index);
            }
        }
    }
}

/// For each original item, the position of what is left of it after a round trip.
pub(crate) fn survivors(original: &[Node], returned: &[Node]) -> Vec<Option<usize>> {
    let mut pairs = Pairs::new(original.len(), returned.len());
    if original.len() == returned.len() {
        (0..original.len())
            .filter(|at| contains(&original[*at], &returned[*at]))
            .for_each(|at| pairs.pair(at, at));
    }
    pairs.pair_alike(|at| original[at].compact(), |at| returned[at].compact());

    // Most mappings keep the order, so the search starts after the last pair. Its work is bounded.
    let (mut next, mut budget) = (0, 16 * original.len() + 1024);
    for (at, item) in returned.iter().enumerate() {
        if pairs.of_new[at].is_none() {
            let mut candidates = (next..original.len())
                .chain(0..next)
                .take(budget)
                .inspect(|_| budget -= 1);
            if let Some(found) = candidates
                .find(|old| pairs.of_old[*old].is_none() && contains(&original[*old], item))
            {
                pairs.pair(found, at);
            }
        }
        next = pairs.of_new[at].map_or(next, |old| old + 1);
    }

    // What remains was respelled. Each takes the most alike of those that keep the order.
    let (free_old, free_new) = (Pairs::free(&pairs.of_old), Pairs::free(&pairs.of_new));
    let (mut first, spare) = (0, free_old.len().saturating_sub(free_new.len()));
    for (rank, at) in free_new.into_iter().enumerate().take(free_old.len()) {
        let choices = (first..=(rank + spare).min(first + 64)).rev();
        if let Some(best) =
            choices.max_by_key(|choice| likeness(&original[free_old[*choice]], &returned[at]))
        {
            pairs.pair(free_old[best], at);
            first = best + 1;
        }
    }
    pairs.of_old
}

fn contains(whole: &Node, part: &Node) -> bool {
    if let (true, Some(fields)) = (whole.is_object(), part.fields()) {
        return fields
            .iter()
            .all(|(name, value)| whole.get(name).is_some_and(|ours| contains(ours, value)));
    }
    match (whole.items(), part.items()) {
        (Some(whole), Some(part)) => {
            let mut rest = whole.iter();
            part.iter()
                .all(|item| rest.any(|ours| contains(ours, item)))
        }
        _ => whole == part,
    }
}

fn likeness(original: &Node, returned: &Node) -> usize {
    match returned.fields() {
        Some(fields) => fields
            .iter()
            .filter_map(|(name, value)| Some(1 + likeness(original.get(name)?, value)))
            .sum(),
        None => 2 * usize::from(original == returned),
    }
}

/// For each item that a writer was shown, its position in what the writer sent.
///
/// The lists hold fingerprints. `sent` may have several views of the same items, best first.
pub(super) fn follow(shown: &[String], sent: &[Vec<String>]) -> Vec<Option<usize>> {
    let length = sent.first().map_or(0, Vec::len);
    let mut pairs = Pairs::new(shown.len(), length);
    for sent in sent {
        // Equal items are told apart by position: first in place, then counted from either end.
        if shown.len() == length {
            (0..length)
                .filter(|at| shown[*at] == sent[*at])
                .for_each(|at| pairs.pair(at, at));
        }
        let unchanged = |(old, new): &(usize, usize)| shown[*old] == sent[*new];
        let from_start = (0..shown.len()).zip(0..length).take_while(unchanged);
        let from_end = (0..shown.len())
            .rev()
            .zip((0..length).rev())
            .take_while(unchanged);
        from_start
            .chain(from_end)
            .for_each(|(old, new)| pairs.pair(old, new));
        pairs.pair_alike(|at| shown[at].clone(), |at| sent[at].clone());
    }
    for new in Pairs::free(&pairs.of_new) {
        let old = if new == 0 {
            Some(0)
        } else {
            pairs.of_new[new - 1].map(|before| before + 1)
        };
        let after = pairs
            .of_new
            .get(new + 1)
            .copied()
            .unwrap_or(Some(shown.len()));
        if let Some(old) = old.filter(|old| after == Some(old + 1)) {
            pairs.pair(old, new);
        }
    }
    pairs.of_old
}
