//! Searches for the most kept values that can go back without the writer being able to tell.
//!
//! Nearly always that is all of them, and one trial shows it. Otherwise a [`Search`] runs its [`passes`]
//! in turn. Each takes up edits that the earlier ones left out, and all draw on one budget.

mod passes;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use super::{
    Restored,
    view::{Tolerance, View},
};
use crate::{
    engine::{
        Hop, MapError,
        lossless::{
            Edit, apply,
            budget::Budget,
            identity::Views,
            isolation::{Isolation, branches},
        },
    },
    json::{Node, same_but_for_blanks},
};
use passes::PASSES;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Verdict {
    Restored,
    /// A trial has shown that the writer could tell.
    Stale,
    /// No trial could be made, so the value stays in its annotation.
    Undecided,
}

/// The object into which values are to be restored.
#[derive(Clone, Copy)]
pub(super) struct Question<'a> {
    pub(super) hop: Hop<'a>,
    pub(super) sent: &'a Node,
    /// `sent`, converted with nothing restored.
    pub(super) converted: &'a Node,
    /// What one trial takes from the budget.
    pub(super) trial_size: usize,
    pub(super) budget: &'a Budget<'a>,
}

/// Gives a verdict for each edit. `with_all` is the converted object with all of them made.
pub(super) fn search(
    question: &Question<'_>,
    views: &Views<'_>,
    edits: &[&Edit],
    with_all: Node,
) -> Result<(Restored, Vec<Verdict>), MapError> {
    // An object that nobody has edited needs not even a baseline.
    if let Ok(round_trip) = question.hop.back(&with_all)
        && same_but_for_blanks(Some(&round_trip), Some(question.sent))
    {
        let restored = Restored {
            object: with_all,
            round_trip,
        };
        return Ok((restored, vec![Verdict::Restored; edits.len()]));
    }

    let baseline = question.hop.back(question.converted)?;
    let mut search = Search::new(*question, edits, baseline);
    for pass in PASSES {
        if search
            .verdicts
            .iter()
            .any(|verdict| *verdict != Verdict::Restored)
        {
            search.run(pass, views)?;
        }
    }
    Ok((search.restored, search.verdicts))
}

struct Search<'a> {
    question: Question<'a>,
    edits: &'a [&'a Edit],
    verdicts: Vec<Verdict>,
    /// The edits that are made in another form, by their numbers.
    variants: HashMap<usize, Edit>,
    /// The object with the edits that have passed so far.
    restored: Restored,
    /// What the writer's version shows without the edits that are on trial.
    baseline: Node,
}

impl<'a> Search<'a> {
    fn new(question: Question<'a>, edits: &'a [&'a Edit], baseline: Node) -> Self {
        Self {
            question,
            edits,
            verdicts: vec![Verdict::Undecided; edits.len()],
            variants: HashMap::new(),
            restored: Restored {
                object: question.converted.clone(),
                round_trip: baseline.clone(),
            },
            baseline,
        }
    }

    /// Restores the whole group if the law allows, and otherwise tries its halves. It is cut where
    /// its paths part, so an item's edits stay together for as long as they can.
    fn bisect(&mut self, group: &[usize], tolerance: Tolerance) {
        if group.is_empty() || self.question.budget.is_spent() {
            return;
        }
        match (self.trial(group, tolerance), group) {
            (Verdict::Restored, _) => {}
            (Verdict::Stale, [only]) => self.verdicts[*only] = Verdict::Stale,
            (Verdict::Undecided, [_]) => {}
            _ => {
                let (first, second) = group.split_at(self.middle(group));
                self.bisect(first, tolerance);
                self.bisect(second, tolerance);
            }
        }
    }

    fn middle(&self, group: &[usize]) -> usize {
        let branches = branches(group, self.edits);
        match &branches[..branches.len() / 2] {
            [] => group.len() / 2,
            first_half => first_half.iter().map(|branch| branch.len()).sum(),
        }
    }

    /// Adds the group to what is restored, if the writer cannot tell.
    fn trial(&mut self, group: &[usize], tolerance: Tolerance) -> Verdict {
        let question = self.question;
        if !question.budget.spend_trial(question.trial_size) {
            return Verdict::Undecided;
        }
        let passed =
            (0..self.edits.len()).filter(|number| self.verdicts[*number] == Verdict::Restored);
        let edits = passed.chain(group.iter().copied());
        let object = apply(
            question.converted,
            edits.map(|number| self.variants.get(&number).unwrap_or(self.edits[number])),
        );
        let Ok(round_trip) = question.hop.back(&object) else {
            return Verdict::Undecided;
        };
        let view = View {
            shown: Some(&round_trip),
            baseline: Some(&self.baseline),
            sent: Some(question.sent),
        };
        if !view.writer_cannot_tell(tolerance) {
            return Verdict::Stale;
        }
        self.restored = Restored { object, round_trip };
        for number in group {
            self.verdicts[*number] = Verdict::Restored;
        }
        Verdict::Restored
    }

    /// Makes the baseline what the object shows after these changes. `false` if there are none, or
    /// if that cannot be found out.
    fn rebase(&mut self, changes: &[Edit]) -> bool {
        if changes.is_empty() || !self.question.budget.spend_trial(self.question.trial_size) {
            return false;
        }
        match self
            .question
            .hop
            .back(&apply(&self.restored.object, changes))
        {
            Ok(baseline) => {
                self.baseline = baseline;
                true
            }
            Err(_) => false,
        }
    }

    /// The numbers of the edits with this verdict, in the order of their paths.
    fn with_verdict(&self, verdict: Verdict) -> Vec<usize> {
        self.sorted(|found| found == verdict)
    }

    fn left_out(&self) -> Vec<usize> {
        self.sorted(|found| found != Verdict::Restored)
    }

    fn sorted(&self, is_wanted: impl Fn(Verdict) -> bool) -> Vec<usize> {
        let all = 0..self.edits.len();
        let mut numbers: Vec<usize> = all
            .filter(|number| is_wanted(self.verdicts[*number]))
            .collect();
        numbers.sort_by_key(|number| &self.edits[*number].path);
        numbers
    }
}

impl<'a> Question<'a> {
    pub(super) fn isolation(&self) -> Isolation<'a> {
        Isolation::new(self.hop.reversed(), self.converted, self.budget)
    }
}
