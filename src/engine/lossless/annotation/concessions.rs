//! What gives way when an object's records do not fit, even compressed.
//!
//! Overflow makes an object unwritable in some version, so everything that can give way does so
//! first. No concession loses a hidden value. Each costs some precision under later edits, or a
//! spelling.

use std::{cmp::Reverse, collections::BTreeMap};

use super::Captured;
use crate::{
    engine::lossless::{Change, Edit, Record, passing::means_the_same},
    json::{Finder, Path, Step},
    schema::Schema,
};

#[derive(Clone, Copy)]
pub(super) enum Concession {
    /// One annotation for all the leaves of the list or map that has the most. An applier can then
    /// no longer remove one of them through another version's manager.
    PackLargest,
    /// The same for every list and map.
    PackAll,
    /// Only the identifying marks stay, so a renamed item is taken for a new one.
    ThinMarks,
    /// `90m` comes back as `1h30m0s`.
    ShedSpellings,
    /// Changed items are found by position alone.
    DropMarks,
}

impl Concession {
    /// The order in which they are made, which is that of what they cost the user.
    pub(super) const IN_ORDER: [Self; 5] = [
        Self::PackLargest,
        Self::PackAll,
        Self::ThinMarks,
        Self::ShedSpellings,
        Self::DropMarks,
    ];

    /// Returns whether anything may have changed.
    pub(super) fn make(self, captured: &mut [Captured<'_>]) -> bool {
        let mut has_changed = false;
        for hop in captured {
            has_changed |= match self {
                Self::PackLargest => hop.pack(1),
                Self::PackAll => hop.pack(usize::MAX),
                Self::ShedSpellings => hop.shed_spellings(),
                Self::ThinMarks | Self::DropMarks => hop.reduce_marks(self),
            };
        }
        has_changed
    }
}

impl Captured<'_> {
    /// Joins the records of each of the `count` collections that have the most. That saves their
    /// keys, and gives compression one long text to work on.
    fn pack(&mut self, count: usize) -> bool {
        let before = self.records.len();
        let mut collections: BTreeMap<Path, Vec<Record>> = BTreeMap::new();
        for record in self.records.drain(..) {
            let collection = outermost_collection(&record.path, &self.version.schema).to_vec();
            collections.entry(collection).or_default().push(record);
        }

        let mut largest_first: Vec<(Path, Vec<Record>)> = collections.into_iter().collect();
        largest_first.sort_by_key(|(_, records)| Reverse(records.len()));
        for (rank, (path, records)) in largest_first.into_iter().enumerate() {
            if rank < count && records.len() > 1 {
                self.records.push(packed(path, records));
            } else {
                self.records.extend(records);
            }
        }
        self.records.len() < before
    }

    fn shed_spellings(&mut self) -> bool {
        let mut round_trip = Finder::new(&self.round_trip);
        let mut has_changed = false;
        for record in &mut self.records {
            let before = record.edits.len();
            record
                .edits
                .retain(|edit| !is_spelling(edit, &mut round_trip));
            has_changed |= record.edits.len() < before;
        }
        self.records.retain(|record| !record.edits.is_empty());
        has_changed
    }

    /// Thins or drops the marks of every list. Marks without an identity have nothing to be thinned
    /// to.
    fn reduce_marks(&mut self, concession: Concession) -> bool {
        let mut has_changed = false;
        for record in &mut self.records {
            for list in &mut record.lists {
                has_changed |= list.marks.is_some();
                match (&mut list.marks, concession) {
                    (Some(marks), Concession::ThinMarks) if marks.has_identity() => marks.thin(),
                    (marks, _) => *marks = None,
                }
            }
        }
        has_changed
    }
}

/// The outermost list or map on a path, or the whole path if there is none.
fn outermost_collection<'a>(path: &'a [Step], root: &Schema) -> &'a [Step] {
    let mut schema = root;
    for (depth, step) in path.iter().enumerate() {
        // An annotation needs a name, so the root is not packed even if it has no schema.
        if depth > 0 && schema.is_entry(step) {
            return &path[..depth];
        }
        schema = schema.step(step).unwrap_or(Schema::any());
    }
    path
}

/// One record at `path` for all of these, which lie inside it.
fn packed(path: Path, records: Vec<Record>) -> Record {
    let mut edits = Vec::new();
    let mut lists = Vec::new();
    for record in records {
        edits.extend(record.edits);
        lists.extend(record.lists);
    }
    Record { path, edits, lists }
}

/// Whether an edit only puts back another way to write what the round trip has.
fn is_spelling(edit: &Edit, round_trip: &mut Finder<'_>) -> bool {
    match (&edit.change, round_trip.get(&edit.path)) {
        (Change::Set(kept), Some(converted)) => !edit.unshown && means_the_same(kept, converted),
        _ => false,
    }
}
