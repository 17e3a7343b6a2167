//! Puts kept values back.
//!
//! Each edit goes through four questions, and the first "no" decides its fate.
//!
//! | Question | Asked by | If not |
//! |---|---|---|
//! | Is its item, or its parent, still there? | [`follow`], [`locate`] | It is stale. |
//! | Does its schema allow it? | [`validate`](super::validate), [`room`] | It is held back. |
//! | Is the value that it stood in for unchanged? | [`outdated`] | It is stale. |
//! | Would the writer be unable to tell? | [`search`], by the test in [`view`] | It is stale. |
//!
//! Restored and stale edits leave the store. Those that are held back stay in their annotation, and
//! so do those that the budget left undecided.

mod locate;
mod outdated;
mod room;
mod search;
mod view;

use super::{
    Edit, Journey, Record,
    annotation::{Annotation, Decoder, Unreadable},
    budget::{Budget, weight},
    identity::{Lists, Views, follow},
    validate::{Allowed, Scrutiny, allowed},
};
use crate::{
    engine::{Hop, MapError, Note, Reason},
    json::{Node, Pattern},
    schema::Violation,
};
use search::{Question, Verdict};

/// An edit takes about this much less as text than it weighs in memory.
const WEIGHT_PER_TEXT_BYTE: usize = 8;

pub(super) struct Restored {
    pub(super) object: Node,
    /// What `object` becomes on the way back.
    pub(super) round_trip: Node,
}

/// One annotation that could be read, and what becomes of it.
struct Entry<'a> {
    annotation: &'a Annotation,
    record: Record,
    /// For each edit, why it must stay in the annotation.
    held: Vec<Option<Reason>>,
    is_any_restored: bool,
}

/// The numbers of an entry, and of an edit in that entry's record.
type Origin = (usize, usize);

/// An edit that may go back, as it applies to what the writer sent.
struct Candidate {
    edit: Edit,
    origin: Origin,
    /// Why a part of its value was taken out.
    left_out: Option<Violation>,
}

/// `converted` is `sent` with nothing restored.
pub(super) fn restore(
    journey: &mut Journey<'_, '_>,
    hop: &Hop<'_>,
    sent: &Node,
    converted: Node,
    scrutiny: Scrutiny,
) -> Result<Restored, MapError> {
    let annotations = journey.store.of(hop.to);
    let mut entries = decode(journey, hop, &annotations);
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
    let question = Question {
        hop: *hop,
        sent,
        converted: &converted,
        trial_size,
        budget: &budget,
    };
    locate::drop_orphans(&question, &mut candidates);
    outdated::drop_outdated(&question, &views, &mut candidates);
    let (converted, with_all) = match scrutiny {
        Scrutiny::Whole => {
            room::within_size_limits(&converted, &hop.to.schema, &mut candidates, &mut entries)
        }
        Scrutiny::Shape => (converted.clone(), room::with_edits(&converted, &candidates)),
    };
    let question = Question {
        converted: &converted,
        ..question
    };

    let edits: Vec<&Edit> = candidates.iter().map(|candidate| &candidate.edit).collect();
    let (restored, verdicts) = search::search(&question, &views, &edits, with_all)?;
    for (candidate, verdict) in candidates.iter().zip(verdicts) {
        let (entry, edit) = candidate.origin;
        match verdict {
            Verdict::Restored => {
                entries[entry].is_any_restored = true;
                entries[entry].held[edit] = candidate.left_out.map(Reason::Invalid);
            }
            Verdict::Stale => {}
            Verdict::Undecided => entries[entry].held[edit] = Some(Reason::Undecided),
        }
    }
    for entry in entries {
        settle(journey, hop, entry);
    }
    Ok(restored)
}

fn decode<'a>(
    journey: &mut Journey<'_, '_>,
    hop: &Hop<'_>,
    annotations: &'a [Annotation],
) -> Vec<Entry<'a>> {
    let mut decoder = Decoder::new(annotations, journey.pace);
    let mut entries = Vec::with_capacity(annotations.len());
    for annotation in annotations {
        let reason = match decoder.decode(annotation) {
            Ok(record) => {
                entries.push(Entry {
                    annotation,
                    held: vec![None; record.edits.len()],
                    record,
                    is_any_restored: false,
                });
                continue;
            }
            Err(Unreadable::LaterFormat) => continue,
            Err(Unreadable::Spoiled) => Reason::Spoiled(annotation.name_for_logs()),
            Err(Unreadable::TooCostly) => Reason::TooCostly(annotation.name_for_logs()),
        };
        let path = Pattern::of_name("metadata").join(&Pattern::of_name("annotations"));
        journey.report.rejected.push(Note::new(hop, path, reason));
    }
    entries
}

/// The edits whose items are still there, each with as much of its value as is valid.
fn candidates(
    entries: &mut [Entry<'_>],
    hop: &Hop<'_>,
    views: &Views<'_>,
    scrutiny: Scrutiny,
    budget: &Budget<'_>,
) -> Vec<Candidate> {
    let has_lists = entries.iter().any(|entry| !entry.record.lists.is_empty());
    let mut lists = has_lists
        .then(|| Lists::new(views, budget.pace()))
        .flatten();
    let mut candidates = Vec::with_capacity(entries.len());
    for (entry_number, entry) in entries.iter_mut().enumerate() {
        let Some(followed) = follow(&entry.record, lists.as_mut(), budget) else {
            entry.held.fill(Some(Reason::Undecided));
            continue;
        };
        for (number, edit) in followed.into_iter().enumerate() {
            let Some(mut edit) = edit else { continue };
            let mut left_out = None;
            match allowed(&edit, &hop.to.schema, scrutiny) {
                Allowed::All => {}
                Allowed::Part(valid, violation) => {
                    left_out = Some(violation);
                    edit = edit.with_value(valid);
                }
                Allowed::Nothing(violation) => {
                    entry.held[number] = Some(Reason::Invalid(violation));
                    continue;
                }
            }
            candidates.push(Candidate {
                edit,
                origin: (entry_number, number),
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

/// Leaves in the store only what the entry holds back, and reports that.
fn settle(journey: &mut Journey<'_, '_>, hop: &Hop<'_>, entry: Entry<'_>) {
    journey.report.restored += usize::from(entry.is_any_restored);
    let mut record = entry.record;
    let first_held = record
        .edits
        .iter()
        .zip(&entry.held)
        .find(|(_, held)| held.is_some());
    let Some((edit, Some(reason))) = first_held else {
        return journey.store.remove(&entry.annotation.key);
    };
    let note = Note::new(hop, Pattern::of_path(&edit.path), reason.clone());
    journey.report.rejected.push(note);
    if entry.held.contains(&None) {
        let mut held = entry.held.iter();
        record
            .edits
            .retain(|_| held.next().is_some_and(Option::is_some));
        journey.store.replace(&entry.annotation.key, &record);
    }
}
