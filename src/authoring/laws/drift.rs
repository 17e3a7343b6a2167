//! Finds directions that do not undo each other.

use std::collections::BTreeMap;

use crate::{
    engine::{Hop, trace::leaves},
    json::{Finder, Node, Pattern, is_blank},
};

/// Counts, for each path, how often it has a value and how often a second trip changes that value.
///
/// Annotations would hide two directions that disagree, but every edit would then be distorted.
#[derive(Default)]
pub(crate) struct Drift(BTreeMap<Pattern, (usize, usize)>);

impl Drift {
    pub(crate) fn observe(&mut self, hop: &Hop<'_>, object: &Node) -> Option<()> {
        let first = hop.there(object).ok()?;
        let second = hop.there(&hop.back(&first).ok()?).ok()?;
        let mut in_second = Finder::new(&second);
        for (path, value) in leaves(&first)
            .into_iter()
            .filter(|(_, value)| !is_blank(Some(value)))
        {
            let (seen, drifted) = self.0.entry(hop.to.schema.pattern_of(&path)).or_default();
            *seen += 1;
            *drifted += usize::from(in_second.get(&path).is_some_and(|again| again != value));
        }
        Some(())
    }

    /// A made-up value can be nonsense, so only what drifts more often than not counts.
    pub(crate) fn drifting(&self) -> impl Iterator<Item = &Pattern> {
        self.0
            .iter()
            .filter(|(_, (seen, drifted))| *drifted >= 4 && drifted * 2 > *seen)
            .map(|(path, _)| path)
    }
}
