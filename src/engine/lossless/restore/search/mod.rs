//! Searches for the most kept values that can go back without the writer being able to tell.
//!
//! Nearly always that is all of them, and one trial shows it. Otherwise a [`Search`] runs its passes
//! in turn. Each takes up edits that the earlier ones left out, and all draw on one budget.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};

use super::{
    Restored,
    outdated::Places,
    view::{Tolerance, View},
};
use crate::{
    engine::{
        Hop, Release,
        lossless::{
            Change, Edit, apply,
            budget::Budget,
            identity::{Mark, Views},
            isolation::{Isolation, branches, by_item, isolated},
        },
    },
    json::{Finder, Node, Step, is_blank, same_but_for_blanks},
};

/// The largest group of stale values that is tried again without each one in turn.
const MAX_LEFT_OUT_IN_TURN: usize = 6;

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
) -> Result<(Restored, Vec<Verdict>), String> {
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

/// Each is explained at the method that it runs.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Pass {
    All,
    EachItemAlone,
    AlongPaths,
    OverPassingValues,
    NewlyPlaced,
    BehindDroppedZeros,
    WithParents,
    AsFirstReleased,
    Parted,
}

/// The last can use up the budget on values that are stale after all, so nothing comes after it.
const PASSES: [Pass; 9] = [
    Pass::All,
    Pass::EachItemAlone,
    Pass::AlongPaths,
    Pass::OverPassingValues,
    Pass::NewlyPlaced,
    Pass::BehindDroppedZeros,
    Pass::WithParents,
    Pass::AsFirstReleased,
    Pass::Parted,
];

struct Search<'a> {
    question: Question<'a>,
    edits: &'a [&'a Edit],
    verdicts: Vec<Verdict>,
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
            restored: Restored {
                object: question.converted.clone(),
                round_trip: baseline.clone(),
            },
            baseline,
        }
    }

    fn run(&mut self, pass: Pass, views: &Views<'_>) -> Result<(), String> {
        match pass {
            Pass::All => self.restore_all(),
            Pass::EachItemAlone => self.set_aside_what_shows_in_its_item(),
            Pass::AlongPaths => self.restore_along_paths(),
            Pass::OverPassingValues => self.restore_over_passing_values(views),
            Pass::NewlyPlaced => self.restore_newly_placed(),
            Pass::BehindDroppedZeros => self.restore_behind_dropped_zeros(),
            Pass::WithParents => self.restore_with_parents(),
            Pass::AsFirstReleased => self.restore_as_first_released()?,
            Pass::Parted => self.restore_parted(),
        }
        // What one pass has tolerated is not held against the next.
        self.baseline = self.restored.round_trip.clone();
        Ok(())
    }

    /// The writer has sent a spelling of its own, `90s` for `1m30s`. That is about to be kept, and
    /// is why the round trip differs from what was sent.
    fn restore_all(&mut self) {
        self.trial(&self.with_verdict(Verdict::Undecided), Tolerance::Strict);
    }

    /// The writer has cleared a field in each of 5,000 items, and in each a value that stood behind
    /// it would now show. Halving would convert the whole object 10,000 times. So each item has a
    /// search of its own, in isolation, and one trial then confirms what those have passed.
    fn set_aside_what_shows_in_its_item(&mut self) {
        let question = self.question;
        let mut isolation = question.isolation();
        let all = self.with_verdict(Verdict::Undecided);
        for (item, group) in by_item(&all, self.edits, &question.hop.to.schema) {
            if item.is_empty() {
                continue;
            }
            let Some(alone) = isolation.whole_item(item) else {
                continue;
            };
            let edits: Vec<Edit> = group
                .iter()
                .map(|number| isolated(self.edits[*number]))
                .collect();
            let verdicts = question.judge_alone(&alone, &edits);
            for (number, verdict) in group.into_iter().zip(verdicts) {
                if verdict == Verdict::Stale {
                    self.verdicts[number] = Verdict::Stale;
                }
            }
        }
    }

    /// `timeout` has changed, so its spelling is stale. Nothing under `tls` or `steps` is.
    fn restore_along_paths(&mut self) {
        self.bisect(&self.with_verdict(Verdict::Undecided), Tolerance::Strict);
    }

    /// `max: 50%` has no form in the writer's version, where a Go client then writes `max: 0`, or
    /// the API server a default. Such a value gives way to the kept one.
    fn restore_over_passing_values(&mut self, views: &Views<'_>) {
        let question = self.question;
        let mut places = Places::new(&question, views);
        let mut covered = Vec::new();
        let mut cleared = Vec::new();
        for number in self.left_out() {
            let edit = self.edits[number];
            let place = match &edit.change {
                Change::Set(value) if is_blank(Some(value)) => continue,
                Change::Set(_) if hidden_item(edit).is_none() => &edit.path,
                _ => container(edit),
            };
            if edit.unshown && places.came_in_passing(place) {
                covered.push(number);
                cleared.push(Edit::plain(place.to_vec(), Change::Remove));
            }
        }
        if self.rebase(&cleared) {
            self.bisect(&covered, Tolerance::MayFillBaseline);
        }
    }

    /// `timeout: 500ms` shows as `timeoutSeconds: 0`, which a Go client leaves out. The kept value
    /// may show as that zero again, if it is more than a spelling of zero.
    fn restore_behind_dropped_zeros(&mut self) {
        let zero = Mark::of(None);
        let mut hidden = self.left_out();
        hidden.retain(|number| {
            let edit = self.edits[*number];
            let is_more_than_zero = match &edit.change {
                Change::Set(value) => Mark::of(Some(value)) != zero,
                _ => edit.adds(),
            };
            is_more_than_zero && (edit.unshown || edit.stands_for == Some(zero))
        });
        self.bisect(&hidden, Tolerance::MayShowZeros);
    }

    /// Objects outlive rules. `zone` was kept when v1 lacked it, and a later rule gives it a place.
    /// It may show there, unless the writer has set that place.
    fn restore_newly_placed(&mut self) {
        self.bisect(&self.newly_placed(), Tolerance::MayFillBlanks);
    }

    fn newly_placed(&self) -> Vec<usize> {
        // A field of a hidden item that always had a place would bring the whole item along.
        let mut placed_items = HashSet::new();
        for edit in self.edits {
            if matches!(edit.change, Change::Place(_)) && !edit.unshown {
                placed_items.insert(&edit.path[..]);
            }
        }
        let mut unshown = self.left_out();
        unshown.retain(|number| {
            let Edit { path, unshown, .. } = self.edits[*number];
            *unshown && !(1..path.len()).any(|depth| placed_items.contains(&path[..depth]))
        });
        // What is still hidden together has gained no place, even if a part of it would show alone.
        let mut isolation = self.question.isolation();
        let mut newly_placed = Vec::new();
        for group in self.by_container(unshown) {
            for (item, members) in by_item(&group, self.edits, &self.question.hop.to.schema) {
                let edits: Vec<&Edit> = members.iter().map(|number| self.edits[*number]).collect();
                if !isolation.leave_no_trace(item, &edits) {
                    newly_placed.extend(members);
                }
            }
        }
        newly_placed.sort_by_key(|number| &self.edits[*number].path);
        newly_placed
    }

    /// Restoring `spec.hidden` brings back `spec`, and the way back then puts the constant
    /// `spec.kind` in it. That comes of an empty struct, which counts as none, and not of the value.
    fn restore_with_parents(&mut self) {
        let mut in_restored = Finder::new(&self.restored.object);
        let mut orphans = Vec::new();
        let mut parents = Vec::new();
        for number in self.with_verdict(Verdict::Stale) {
            let edit = self.edits[number];
            let parent = match &edit.change {
                Change::Set(value) if value.is_object() && value.is_empty_container() => {
                    &edit.path[..]
                }
                _ => container(edit),
            };
            let is_in_structs = edit.path.iter().all(|step| matches!(step, Step::Field(_)));
            if is_in_structs && in_restored.get(parent).is_none() {
                orphans.push(number);
                parents.push(Edit::plain(
                    parent.to_vec(),
                    Change::Set(Node::empty_object()),
                ));
            }
        }
        if self.rebase(&parents)
            && !same_but_for_blanks(Some(&self.baseline), Some(&self.restored.round_trip))
        {
            self.bisect(&orphans, Tolerance::Strict);
        }
    }

    /// Release 0.1 read the text `country: NO` as `country: false`, stored that, and kept the text.
    /// It also showed nothing of a list with a repeated name, and kept the list. By today's reading
    /// the writer seems to have changed the one and removed the other. So what that release may
    /// have kept is judged by its reading too.
    fn restore_as_first_released(&mut self) -> Result<(), String> {
        let hop = self.question.hop;
        if !hop.mapping.has_changed_since_first_release() {
            return Ok(());
        }
        let mut earlier = self.with_verdict(Verdict::Stale);
        earlier.retain(|number| {
            let edit = self.edits[*number];
            edit.stands_for.is_none() && matches!(edit.change, Change::Set(_) | Change::Place(_))
        });
        if earlier.is_empty() {
            return Ok(());
        }
        self.question.hop.release = Release::First;
        self.baseline = self.question.hop.back(&self.restored.object)?;
        self.bisect(&earlier, Tolerance::Strict);
        self.question.hop = hop;
        self.restored.round_trip = hop.back(&self.restored.object)?;
        Ok(())
    }

    /// Values can hide each other: `repository` shows alone, but not beside a `tag` that cannot be
    /// joined with it. Halving may have parted them, so what is stale in one container gets another
    /// trial together, and then without each in turn. Isolation can also be too strict, since it
    /// does not know what the writer sent.
    fn restore_parted(&mut self) {
        for group in self.by_container(self.with_verdict(Verdict::Stale)) {
            match self.trial(&group, Tolerance::Strict) {
                Verdict::Stale if (2..=MAX_LEFT_OUT_IN_TURN).contains(&group.len()) => {
                    self.restore_all_but_one(&group);
                }
                Verdict::Undecided => return,
                Verdict::Restored | Verdict::Stale => {}
            }
        }
    }

    fn restore_all_but_one(&mut self, group: &[usize]) {
        for left_out in 0..group.len() {
            let mut rest = group.to_vec();
            rest.remove(left_out);
            if self.trial(&rest, Tolerance::Strict) == Verdict::Restored {
                return;
            }
        }
    }

    /// Restores the whole group if the law allows, and otherwise tries its halves. It is cut where
    /// its paths part, so an item's edits stay together for as long as they can.
    fn bisect(&mut self, group: &[usize], tolerance: Tolerance) {
        if group.is_empty() {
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
        let object = apply(question.converted, edits.map(|number| self.edits[number]));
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

    fn by_container(&self, numbers: Vec<usize>) -> Vec<Vec<usize>> {
        let mut groups: BTreeMap<&[Step], Vec<usize>> = BTreeMap::new();
        for number in numbers {
            groups
                .entry(container(self.edits[number]))
                .or_default()
                .push(number);
        }
        groups.into_values().collect()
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

    /// The verdicts on edits of an object that has only their item.
    fn judge_alone(&self, alone: &Node, edits: &[Edit]) -> Vec<Verdict> {
        let values = edits.iter().filter_map(|edit| edit.change.value());
        let trial_size =
            alone.approximate_size() + values.map(Node::approximate_size).sum::<usize>();
        if !self.budget.spend_trial(trial_size) {
            return Vec::new();
        }
        let Ok(baseline) = self.hop.back(alone) else {
            return Vec::new();
        };
        let question = Question {
            sent: &baseline,
            converted: alone,
            trial_size,
            ..*self
        };
        let edits: Vec<&Edit> = edits.iter().collect();
        let mut search = Search::new(question, &edits, baseline.clone());
        search.restore_along_paths();
        if edits.len() > 1 {
            search.restore_parted();
        }
        search.verdicts
    }
}

/// The innermost list or struct that an edit adds to, or the list around its hidden item.
fn container(edit: &Edit) -> &[Step] {
    match (hidden_item(edit), &edit.change) {
        (Some(depth), _) => &edit.path[..depth],
        (None, Change::Insert(..) | Change::Order(_)) => &edit.path,
        (None, _) => &edit.path[..edit.path.len().saturating_sub(1)],
    }
}

/// The number of steps to the list of the hidden keyed item that an edit makes or fills.
fn hidden_item(edit: &Edit) -> Option<usize> {
    let mut hidden_steps = edit.shown_depth..edit.path.len();
    hidden_steps.find(|depth| matches!(edit.path[*depth], Step::Item(_)))
}
