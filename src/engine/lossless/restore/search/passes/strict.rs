//! The first three passes, which part the edits that pass a strict trial from those that do not.

use crate::{
    engine::lossless::{
        Edit,
        groups::{ItemGroup, by_item},
        isolation::isolated,
        restore::{
            TrialContext,
            search::{Restoration, Search},
            view::Tolerance,
        },
    },
    json::Node,
};

impl Search<'_> {
    /// The writer has sent a spelling of its own, so the round trip differs from what was sent
    /// whatever is restored.
    ///
    /// ```text
    /// kept       own: x
    /// sent       wait: 90s
    /// shown      wait: 1m30s
    /// baseline   wait: 1m30s
    /// ```
    ///
    /// The quick test before the search compares only with what was sent. This is the same trial
    /// with a baseline, which shows that the difference is not the fault of `own`.
    pub(super) fn restore_all(&mut self) {
        self.trial(&self.undecided(), Tolerance::Strict);
    }

    /// The writer has cleared a field in each of 5,000 items, and in each a value that stood behind
    /// it would show. Here `c` is the first of `a` and `b`, and was shown as 1 in both entries.
    ///
    /// ```text
    /// kept    p.b: 2, q.b: 2
    /// sent    {p: {c: 1}, q: {}}
    /// shown   {p: {c: 1}, q: {c: 2}}
    /// ```
    ///
    /// Halving would convert the whole object 10,000 times. So each item has a search of its own,
    /// in isolation, which finds `q.b` stale. Nothing is restored here: what has passed stays
    /// undecided, and the first trial of the next pass confirms it all at once.
    pub(super) fn set_aside_what_shows_in_its_item(&mut self) {
        let context = self.context;
        let mut isolation = context.isolation();
        let groups = by_item(&self.undecided(), self.edits, &context.hop.to.schema);
        for ItemGroup { item, numbers } in groups {
            if item.is_empty() || context.budget.is_spent() {
                continue;
            }
            let Some(alone) = isolation.whole_item(item) else {
                continue;
            };
            let edits = numbers.iter().map(|number| isolated(self.edits[*number]));
            let edits: Vec<Edit> = edits.collect();

            let verdicts = judge_alone(&context, &alone, &edits);
            for (number, verdict) in numbers.into_iter().zip(verdicts) {
                if verdict == Restoration::Stale {
                    self.verdicts[number] = Restoration::Stale;
                }
            }
        }
    }

    /// The ordinary edit: the writer has changed a field, so what stood in for its old value is
    /// stale.
    ///
    /// ```text
    /// kept    own: x, wait: 90s
    /// sent    wait: 5
    /// shown   wait: 90
    /// ```
    ///
    /// Halving restores `own`, and leaves `wait` to fail alone. After this pass an edit is
    /// undecided only if the budget is spent or the way back fails with it.
    pub(super) fn restore_along_paths(&mut self) {
        self.bisect(&self.undecided(), Tolerance::Strict);
    }
}

/// The verdicts on edits of an object that has only their item. There are none if no trial can be
/// made.
fn judge_alone(context: &TrialContext<'_>, alone: &Node, edits: &[Edit]) -> Vec<Restoration> {
    let mut trial_size = alone.approximate_size();
    for edit in edits {
        trial_size += edit.change.value().map_or(0, Node::approximate_size);
    }
    if !context.budget.spend_trial(trial_size) {
        return Vec::new();
    }
    let Ok(baseline) = context.hop.back(alone) else {
        return Vec::new();
    };

    // There is no telling which part of the write became this item, so the baseline stands in for
    // it.
    let context = TrialContext {
        sent: &baseline,
        converted: alone,
        trial_size,
        ..*context
    };
    let edits: Vec<&Edit> = edits.iter().collect();
    let mut search = Search::new(context, &edits, baseline.clone());
    search.restore_along_paths();
    if edits.len() > 1 {
        search.restore_parted();
    }
    search.verdicts
}
