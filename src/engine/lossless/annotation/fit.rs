//! Gets an object's records into the room that its annotations have.
//!
//! Overflow makes an object unwritable in some version, so everything that can give way does so
//! first. Each [`Concession`] is made only if compression and the earlier ones were not enough.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{
    Annotation, Decoder, MAX_INFLATED_BYTES, Unreadable,
    encode::{compress, encode},
};
use crate::{
    engine::{
        Version,
        lossless::{
            Change, Pace, Record,
            budget::{max_weight, weight},
            passing::means_the_same,
        },
    },
    json::{Finder, Node, Path, Pattern, Step, Text},
    schema::Schema,
};

/// What one hop has kept.
#[derive(Clone)]
pub(crate) struct Captured<'a> {
    pub(crate) version: &'a Version,
    /// What the records' edits apply to.
    pub(crate) round_trip: Node,
    pub(crate) records: Vec<Record>,
}

/// An object's kept values do not fit in its annotations.
#[derive(Clone, Debug)]
pub(crate) struct Overflow {
    /// `None` if the largest annotation cannot be read.
    pub(crate) largest: Option<Pattern>,
}

impl Overflow {
    pub(crate) fn at(path: &[Step]) -> Self {
        Self {
            largest: Some(Pattern::of_path(path)),
        }
    }
}

/// In the order in which they are made, which is that of what they cost the user.
#[derive(Clone, Copy)]
enum Concession {
    /// One annotation for all the leaves of the list or map that has the most. An applier can then
    /// no longer remove one of them through another version's manager.
    PackLargest,
    PackAll,
    /// Only the identifying marks stay, so a renamed item is taken for a new one.
    ThinMarks,
    /// `90m` comes back as `1h30m0s`.
    ShedSpellings,
    /// Changed items are found by position alone.
    DropMarks,
}

const CONCESSIONS: [Concession; 5] = [
    Concession::PackLargest,
    Concession::PackAll,
    Concession::ThinMarks,
    Concession::ShedSpellings,
    Concession::DropMarks,
];

/// The annotations for what an object came with and what was captured, in at most `room` bytes.
pub(super) fn fit(
    carried: &BTreeMap<Text, Text>,
    mut captured: Vec<Captured<'_>>,
    room: usize,
    pace: &Pace,
) -> Result<Vec<Annotation>, Overflow> {
    let mut annotations = spell(carried, &captured);
    // Paths that weigh more than this would not be read again. They take keys of many kilobytes.
    let edits = captured
        .iter()
        .flat_map(|hop| &hop.records)
        .flat_map(|record| &record.edits);
    let total_weight: usize = edits.map(|edit| weight(&edit.path)).sum();
    let total_size = size(&annotations);
    if total_size <= room && total_weight <= max_weight(total_size) {
        return Ok(annotations);
    }
    if !pace.allows_slow_work() {
        return Err(Overflow { largest: None });
    }
    let mut concessions = CONCESSIONS.into_iter();
    loop {
        if let Some(fitting) = compressed(&annotations, room, carried) {
            return Ok(fitting);
        }
        if !concessions.any(|concession| concession.make(&mut captured)) {
            return Err(overflow(&annotations));
        }
        annotations = spell(carried, &captured);
    }
}

fn spell(carried: &BTreeMap<Text, Text>, captured: &[Captured<'_>]) -> Vec<Annotation> {
    let mut annotations = Vec::with_capacity(captured.iter().map(|hop| hop.records.len()).sum());
    for hop in captured {
        for record in &hop.records {
            annotations.push(encode(&hop.version.key_prefix, record));
        }
    }
    if !carried.is_empty() {
        let mut all = carried.clone();
        all.extend(annotations.drain(..).map(|new| (new.key, new.value)));
        annotations.extend(
            all.into_iter()
                .map(|(key, value)| Annotation { key, value }),
        );
    }
    annotations
}

fn size(annotations: &[Annotation]) -> usize {
    annotations.iter().map(Annotation::size).sum()
}

/// The annotations with the largest compressed, as many as it takes, if they then fit and can be
/// read again.
fn compressed(
    annotations: &[Annotation],
    room: usize,
    carried: &BTreeMap<Text, Text>,
) -> Option<Vec<Annotation>> {
    if annotations
        .iter()
        .map(|annotation| annotation.key.len())
        .sum::<usize>()
        > room
    {
        return None;
    }
    let mut total = size(annotations);
    let mut annotations = annotations.to_vec();
    annotations.sort_by_key(|annotation| (Reverse(annotation.value.len()), annotation.key.clone()));
    let mut inflated = 0;
    for Annotation { value, .. } in &mut annotations {
        inflated += value.len();
        if total <= room || inflated > MAX_INFLATED_BYTES {
            break;
        }
        if let Some(shorter) = compress(value) {
            total -= value.len() - shorter.len();
            *value = shorter.into();
        }
    }
    (total <= room && can_be_read(&annotations, carried)).then_some(annotations)
}

/// What is too costly to read would be as good as lost. An annotation that is carried on unchanged
/// is no worse off than it was.
fn can_be_read(annotations: &[Annotation], carried: &BTreeMap<Text, Text>) -> bool {
    let mut written = annotations.to_vec();
    written.retain(|annotation| carried.get(&annotation.key) != Some(&annotation.value));
    written.sort_by(|a, b| a.key.cmp(&b.key));
    let pace = Pace::leisurely();
    for of_one_version in
        written.chunk_by(|a, b| a.key.split('/').next() == b.key.split('/').next())
    {
        let mut decoder = Decoder::new(of_one_version, &pace);
        for annotation in of_one_version {
            if matches!(decoder.decode(annotation), Err(Unreadable::TooCostly)) {
                return false;
            }
        }
    }
    true
}

fn overflow(annotations: &[Annotation]) -> Overflow {
    let largest = annotations
        .iter()
        .max_by_key(|annotation| annotation.value.len());
    let pace = Pace::leisurely();
    match largest.map(|largest| Decoder::new(annotations, &pace).decode(largest)) {
        Some(Ok(record)) => Overflow::at(&record.path),
        _ => Overflow { largest: None },
    }
}

impl Concession {
    /// Returns whether anything changed.
    fn make(self, captured: &mut [Captured<'_>]) -> bool {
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
    /// Joins the records of each of the `count` collections that have the most.
    fn pack(&mut self, count: usize) -> bool {
        let before = self.records.len();
        let mut collections: BTreeMap<Path, Vec<Record>> = BTreeMap::new();
        for record in self.records.drain(..) {
            let collection = outermost_collection(&record.path, &self.version.schema);
            collections
                .entry(collection.to_vec())
                .or_default()
                .push(record);
        }
        let mut largest_first: Vec<(Path, Vec<Record>)> = collections.into_iter().collect();
        largest_first.sort_by_key(|(_, records)| Reverse(records.len()));
        for (rank, (path, records)) in largest_first.into_iter().enumerate() {
            if rank >= count || records.len() == 1 {
                self.records.extend(records);
                continue;
            }
            let mut packed = Record {
                path,
                edits: Vec::new(),
                lists: Vec::new(),
            };
            for record in records {
                packed.edits.extend(record.edits);
                packed.lists.extend(record.lists);
            }
            self.records.push(packed);
        }
        self.records.len() < before
    }

    fn shed_spellings(&mut self) -> bool {
        let mut finder = Finder::new(&self.round_trip);
        let mut has_changed = false;
        for record in &mut self.records {
            let before = record.edits.len();
            record
                .edits
                .retain(|edit| match (&edit.change, finder.get(&edit.path)) {
                    (Change::Set(kept), Some(converted)) => {
                        edit.unshown || !means_the_same(kept, converted)
                    }
                    _ => true,
                });
            has_changed |= record.edits.len() < before;
        }
        self.records.retain(|record| !record.edits.is_empty());
        has_changed
    }

    fn reduce_marks(&mut self, concession: Concession) -> bool {
        let mut has_changed = false;
        for list in self.records.iter_mut().flat_map(|record| &mut record.lists) {
            has_changed |= list.marks.is_some();
            match (&mut list.marks, concession) {
                (Some(marks), Concession::ThinMarks) if marks.has_identity() => marks.thin(),
                (marks, _) => *marks = None,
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
