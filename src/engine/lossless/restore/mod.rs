//! Puts kept values back.
//!
//! Each edit goes through these questions in turn, and the first "no" decides its fate.
//!
//! | Question | Asked by | If not |
//! |---|---|---|
//! | Is its item still there? | [`follow`] | It is stale. |
//! | Does its schema allow the value? | [`validate`](super::validate) | It is held back. |
//! | Is its parent still there? | [`locate`] | It is stale. |
//! | Is the value that it stood in for unchanged? | [`outdated`] | It is stale. |
//! | Has its list or map room for it? | [`room`] | It is held back. |
//! | Would the writer be unable to tell? | [`search`], by the test in [`view`] | It is stale. |
//!
//! Restored and stale edits leave the store. Those that are held back stay in their annotation, and
//! so do those that the budget left undecided. An [`Entry`] keeps that account for each annotation.

mod entry;
mod locate;
mod outdated;
mod room;
mod search;
mod view;

use super::{
    Edit, Journey,
    budget::{Budget, weight},
    identity::{Lists, Views, follow},
    isolation::Isolation,
    validate::{Allowed, Scrutiny, allowed},
};
use crate::{
    engine::{Hop, MapError, Reason},
    json::Node,
    schema::Violation,
};
use entry::{Entry, Origin};
use room::Room;
use search::Restoration;

/// An edit takes about this much less as text than it weighs in memory.
const WEIGHT_PER_TEXT_BYTE: usize = 8;

/// An object with kept values put back.
pub(super) struct Restored {
    pub(super) object: Node,
    /// What `object` becomes on the way back. The last trial has made it, and capture needs it
    /// next.
    pub(super) round_trip: Node,
}

/// An edit that may go back, as it applies to what the writer sent.
struct Candidate {
    edit: Edit,
    origin: Origin,
    /// Why a part of its value was taken out.
    left_out: Option<Violation>,
}

/// What every trial needs: the write into which values are to be restored, and the means to pay.
#[derive(Clone, Copy)]
struct TrialContext<'a> {
    /// From the writer's version to that of the kept values.
    hop: Hop<'a>,
    sent: &'a Node,
    /// `sent`, converted with nothing restored.
    converted: &'a Node,
    /// What one trial takes from the budget.
    trial_size: usize,
    budget: &'a Budget<'a>,
}

/// Restores what the store has for the hop's target. `converted` is `sent` with nothing restored.
pub(super) fn restore(
    journey: &mut Journey<'_, '_>,
    hop: &Hop<'_>,
    sent: &Node,
    converted: Node,
    scrutiny: Scrutiny,
) -> Result<Restored, MapError> {
    let annotations = journey.store.of(hop.to);
    let mut entries = Entry::decode_all(journey, hop, &annotations);
    if entries.is_empty() {
        return Ok(Restored {
            round_trip: hop.back(&converted)?,
            object: converted,
        });
    }

    let views = Views::new(*hop, sent, &converted);
    let size = sent.approximate_size() + converted.approximate_size();
    let list_budget = Budget::for_lists(size, journey.pace);
    let mut candidates = candidates(&mut entries, hop, &views, scrutiny, &list_budget);

    let trial_size = size + text_size(&candidates);
    let budget = Budget::for_trials(trial_size, journey.pace);
    let context = TrialContext {
        hop: *hop,
        sent,
        converted: &converted,
        trial_size,
        budget: &budget,
    };
    locate::drop_orphans(&context, &mut candidates);
    outdated::drop_outdated(&context, &views, &mut candidates);

    let room = match scrutiny {
        Scrutiny::Whole => {
            Room::within_limits(&converted, &hop.to.schema, &mut candidates, &mut entries)
        }
        Scrutiny::Shape => Room::unlimited(&converted, &candidates),
    };
    let context = TrialContext {
        converted: &room.converted,
        ..context
    };

    let edits: Vec<&Edit> = candidates.iter().map(|candidate| &candidate.edit).collect();
    let (restored, verdicts) = search::search(&context, &views, &edits, room.with_all)?;

    for (candidate, verdict) in candidates.iter().zip(verdicts) {
        candidate.record_verdict(verdict, &mut entries);
    }
    for entry in entries {
        entry.settle(journey, hop);
    }
    Ok(restored)
}

/// The edits whose items are still there, each with as much of its value as is valid.
fn candidates(
    entries: &mut [Entry<'_>],
    hop: &Hop<'_>,
    views: &Views<'_>,
    scrutiny: Scrutiny,
    budget: &Budget<'_>,
) -> Vec<Candidate> {
    // Reading lists can take another conversion, which most objects do not need.
    let mut lists = None;
    if entries.iter().any(|entry| !entry.record.lists.is_empty()) {
        lists = Lists::new(views, budget.pace());
    }

    let mut candidates = Vec::with_capacity(entries.len());
    for (entry_number, entry) in entries.iter_mut().enumerate() {
        let Some(followed) = follow(&entry.record, lists.as_mut(), budget) else {
            entry.held.fill(Some(Reason::Undecided));
            continue;
        };
        for (edit_number, edit) in followed.into_iter().enumerate() {
            // Its item is gone, so it is stale.
            let Some(edit) = edit else { continue };
            let (edit, left_out) = match allowed(&edit, &hop.to.schema, scrutiny) {
                Allowed::All => (edit, None),
                Allowed::Part(valid, violation) => (edit.with_value(valid), Some(violation)),
                Allowed::Nothing(violation) => {
                    entry.held[edit_number] = Some(Reason::Invalid(violation));
                    continue;
                }
            };
            let origin = Origin {
                entry: entry_number,
                edit: edit_number,
            };
            candidates.push(Candidate {
                edit,
                origin,
                left_out,
            });
        }
    }
    candidates
}

/// About how many bytes the edits add to each trial.
fn text_size(candidates: &[Candidate]) -> usize {
    let mut size = 0;
    for Candidate { edit, .. } in candidates {
        size += weight(&edit.path) / WEIGHT_PER_TEXT_BYTE;
        size += edit.change.value().map_or(0, Node::approximate_size);
    }
    size
}

impl Candidate {
    fn record_verdict(&self, verdict: Restoration, entries: &mut [Entry<'_>]) {
        let entry = &mut entries[self.origin.entry];
        match verdict {
            Restoration::Restored => {
                entry.is_any_restored = true;
                // A value that went back without its invalid parts also stays kept, whole.
                entry.held[self.origin.edit] = self.left_out.map(Reason::Invalid);
            }
            Restoration::Stale => {}
            Restoration::Undecided => entry.held[self.origin.edit] = Some(Reason::Undecided),
        }
    }
}

impl<'a> TrialContext<'a> {
    /// Pays for one conversion of the whole object. `false` if the budget is spent.
    fn pay_for_trial(&self) -> bool {
        self.budget.spend_trial(self.trial_size)
    }

    /// For asking what the writer's version shows of single items of the converted object.
    fn isolation(&self) -> Isolation<'a> {
        Isolation::new(self.hop.reversed(), self.converted, self.budget)
    }
}
