//! The passes of a search, each with the write that it is there for.

use std::collections::{BTreeMap, HashSet};

use super::{Question, Search, Verdict};
use crate::{
    engine::{
        MapError, Release,
        lossless::{
            Change, Edit,
            identity::{Mark, Views},
            isolation::{by_item, isolated},
            restore::{outdated::Places, view::Tolerance},
        },
    },
    json::{Finder, Node, Step, is_blank, same_but_for_blanks},
};

/// The largest group of stale values that is tried again without each one in turn.
const MAX_LEFT_OUT_IN_TURN: usize = 6;

/// Each is explained at the method that it runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Pass {
    All,
    EachItemAlone,
    AlongPaths,
    OverPassingValues,
    NewlyPlaced,
    UnderPassingChanges,
    WithParents,
    WithoutParents,
    AtTheFront,
    AsFirstReleased,
    Parted,
}

/// The last can use up the budget on values that are stale after all, so nothing comes after it.
pub(super) const PASSES: [Pass; 11] = [
    Pass::All,
    Pass::EachItemAlone,
    Pass::AlongPaths,
    Pass::OverPassingValues,
    Pass::NewlyPlaced,
    Pass::UnderPassingChanges,
    Pass::WithParents,
    Pass::WithoutParents,
    Pass::AtTheFront,
    Pass::AsFirstReleased,
    Pass::Parted,
];

impl Search<'_> {
    pub(super) fn run(&mut self, pass: Pass, views: &Views<'_>) -> Result<(), MapError> {
        match pass {
            Pass::All => self.restore_all(),
            Pass::EachItemAlone => self.set_aside_what_shows_in_its_item(),
            Pass::AlongPaths => self.restore_along_paths(),
            Pass::OverPassingValues => self.restore_over_passing_values(views),
            Pass::NewlyPlaced => self.restore_newly_placed(),
            Pass::UnderPassingChanges => self.restore_under_passing_changes(),
            Pass::WithParents => self.restore_with_parents(),
            Pass::WithoutParents => self.restore_without_parents(),
            Pass::AtTheFront => self.restore_at_the_front(),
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
            if item.is_empty() || question.budget.is_spent() {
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

    /// `timeout: 500ms` shows as `timeoutSeconds: 0`, which a Go client leaves out. The kept value
    /// may show as that zero again, if it is more than a spelling of zero. The same goes for a value
    /// that shows as an amount which the client has respelled.
    fn restore_under_passing_changes(&mut self) {
        let zero = Mark::of(None);
        let mut hidden = self.left_out();
        hidden.retain(|number| {
            let edit = self.edits[*number];
            let is_more_than_zero = match &edit.change {
                Change::Set(value) => Mark::of(Some(value)) != zero,
                _ => edit.adds(),
            };
            is_more_than_zero && (edit.unshown || edit.stands_for.is_some())
        });
        self.bisect(&hidden, Tolerance::MayUndoPassing);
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

    /// The reverse: `ref` is empty, and shows as `target` with only the constant `target.kind`. With an
    /// unconvertible value in it, it does not show at all, and the constant goes with it.
    fn restore_without_parents(&mut self) {
        let mut in_restored = Finder::new(&self.restored.object);
        let mut only_children = Vec::new();
        let mut parents = Vec::new();
        for number in self.with_verdict(Verdict::Stale) {
            let edit = self.edits[number];
            let (depth, parent) = in_restored.reach(&edit.path);
            let is_field = matches!(edit.path[..depth].last(), Some(Step::Field(_)));
            if edit.unshown && is_field && parent.is_object() && parent.is_empty_container() {
                only_children.push(number);
                parents.push(Edit::plain(edit.path[..depth].to_vec(), Change::Remove));
            }
        }
        if !self.rebase(&parents) || !self.question.budget.spend_trial(self.question.trial_size) {
            return;
        }
        // `tls: {}` may also show as `tls: true`. That is no constant: without it, `tls` is gone.
        let hollow = without_further_values(&self.restored.round_trip, Some(&self.baseline));
        let Ok(converted) = self.question.hop.there(&hollow.unwrap_or_default()) else {
            return;
        };
        let mut in_converted = Finder::new(&converted);
        let mut parents = parents.iter();
        only_children.retain(|_| {
            parents
                .next()
                .is_some_and(|parent| in_converted.get(&parent.path).is_some())
        });
        self.bisect(&only_children, Tolerance::Strict);
    }

    /// A map shows the last of two items with one name. The first is kept with its position, which
    /// is behind the second once an earlier item has gone, and there it would show. In front of all
    /// it does not.
    fn restore_at_the_front(&mut self) {
        let mut hidden_items = self.with_verdict(Verdict::Stale);
        hidden_items.retain(|number| hidden_item(self.edits[*number]).is_some());
        for group in self.by_container(hidden_items) {
            let mut placed = Vec::new();
            for number in &group {
                if let Change::Place(position) = self.edits[*number].change {
                    placed.push((position, *number));
                }
            }
            placed.sort_unstable();
            for (position, (_, number)) in placed.iter().enumerate() {
                let path = self.edits[*number].path.clone();
                self.variants
                    .insert(*number, Edit::plain(path, Change::Place(position)));
            }
            if !placed.is_empty() && self.trial(&group, Tolerance::Strict) != Verdict::Restored {
                for (_, number) in placed {
                    self.variants.remove(&number);
                }
            }
        }
    }

    /// Release 0.1 read the text `country: NO` as `country: false`, stored that, and kept the text.
    /// It also showed nothing of a list with a repeated name, and kept the list. By today's reading
    /// the writer seems to have changed the one and removed the other. So what that release may
    /// have kept is judged by its reading too.
    fn restore_as_first_released(&mut self) -> Result<(), MapError> {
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
}

impl Question<'_> {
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

/// `node` with all its structs, but only those values that `other` has too.
fn without_further_values(node: &Node, other: Option<&Node>) -> Option<Node> {
    if other.is_some_and(|other| other.is_copy_of(node)) {
        return Some(node.clone());
    }
    if let (Some(items), Some(others)) = (node.items(), other.and_then(Node::items)) {
        let pairs = items.iter().zip(others);
        return Some(Node::list(
            pairs
                .filter_map(|(item, other)| without_further_values(item, Some(other)))
                .collect(),
        ));
    }
    let Some(fields) = node.fields() else {
        return other.map(|_| node.clone());
    };
    let mut shared = Vec::new();
    for (name, field) in fields {
        let field = without_further_values(field, other.and_then(|other| other.get(name)));
        shared.extend(field.map(|field| (name.clone(), field)));
    }
    Some(Node::sorted_object(shared))
}
