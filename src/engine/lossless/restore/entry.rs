//! One annotation on its way through a restore: read at the start, and settled at the end.
//!
//! An edit leaves its annotation unless something gives a reason to hold it back. So a step that
//! finds an edit stale has nothing to note: it only drops the candidate.

use crate::{
    engine::{
        Hop, Note, Reason,
        lossless::{
            Journey, Record,
            annotation::{Annotation, Decoder, Unreadable},
        },
    },
    json::Pattern,
};

/// One annotation that could be read, and what becomes of it.
pub(super) struct Entry<'a> {
    annotation: &'a Annotation,
    pub(super) record: Record,
    /// For each edit, why it must stay in the annotation.
    pub(super) held: Vec<Option<Reason>>,
    pub(super) is_any_restored: bool,
}

/// Where a candidate came from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Origin {
    /// The position among the entries.
    pub(super) entry: usize,
    /// The position among the edits of that entry's record.
    pub(super) edit: usize,
}

impl<'a> Entry<'a> {
    /// An annotation that cannot be read gets no entry, and so stays in the store as it is.
    pub(super) fn decode_all(
        journey: &mut Journey<'_, '_>,
        hop: &Hop<'_>,
        annotations: &'a [Annotation],
    ) -> Vec<Self> {
        let mut decoder = Decoder::new(annotations, journey.pace);
        let mut entries = Vec::with_capacity(annotations.len());
        for annotation in annotations {
            match decoder.decode(annotation) {
                Ok(record) => entries.push(Self {
                    annotation,
                    held: vec![None; record.edits.len()],
                    record,
                    is_any_restored: false,
                }),
                Err(why) => {
                    let note = unreadable_note(hop, annotation, why);
                    journey.report.rejected.extend(note);
                }
            }
        }
        entries
    }

    /// Leaves in the store only what is held back, and reports the first of that.
    pub(super) fn settle(mut self, journey: &mut Journey<'_, '_>, hop: &Hop<'_>) {
        journey.report.restored += usize::from(self.is_any_restored);
        let Some(note) = self.first_held(hop) else {
            journey.store.remove(&self.annotation.key);
            return;
        };
        journey.report.rejected.push(note);

        // If every edit stays, so does the annotation's text.
        if self.held.contains(&None) {
            let mut held = self.held.iter();
            let edits = &mut self.record.edits;
            edits.retain(|_| held.next().is_some_and(Option::is_some));
            journey.store.replace(&self.annotation.key, &self.record);
        }
    }

    fn first_held(&self, hop: &Hop<'_>) -> Option<Note> {
        for (edit, held) in self.record.edits.iter().zip(&self.held) {
            if let Some(reason) = held {
                return Some(Note::new(hop, Pattern::of_path(&edit.path), reason.clone()));
            }
        }
        None
    }
}

fn unreadable_note(hop: &Hop<'_>, annotation: &Annotation, why: Unreadable) -> Option<Note> {
    let reason = match why {
        // A later release serves beside this one during an upgrade. Nothing is wrong with its work.
        Unreadable::LaterFormat => return None,
        Unreadable::Spoiled => Reason::Spoiled(annotation.name_for_logs()),
        Unreadable::TooCostly => Reason::TooCostly(annotation.name_for_logs()),
    };
    let path = Pattern::of_name("metadata").join(&Pattern::of_name("annotations"));
    Some(Note::new(hop, path, reason))
}
