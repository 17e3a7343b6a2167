//! Gets an object's records into the room that its annotations have.
//!
//! Nearly always they fit as they are. If not, the largest are compressed, and while that is not
//! enough, one [`Concession`] after another is made. To fit, they must also stay within what the
//! [`Decoder`] will read: an annotation that is never read again is as good as lost.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{
    Annotation, Decoder, MAX_INFLATED_BYTES, Unreadable,
    concessions::Concession,
    encode::{compress, encode},
};
use crate::{
    engine::{
        Version,
        lossless::{
            Pace, Record,
            budget::{max_weight, weight},
        },
    },
    json::{Node, Pattern, Step, Text},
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
    /// The field to name in the message. `None` if the largest annotation cannot be read.
    pub(crate) largest: Option<Pattern>,
}

impl Overflow {
    pub(crate) fn at(path: &[Step]) -> Self {
        Self {
            largest: Some(Pattern::of_path(path)),
        }
    }
}

/// The annotations for what an object came with and what was captured, in at most `room` bytes.
pub(super) fn fit(
    carried: &BTreeMap<Text, Text>,
    mut captured: Vec<Captured<'_>>,
    room: usize,
    pace: &Pace,
) -> Result<Vec<Annotation>, Overflow> {
    let mut annotations = spell(carried, &captured);
    let total_size = size(&annotations);
    // Paths that weigh more than this would not be read again. They take keys of many kilobytes.
    if total_size <= room && total_weight(&captured) <= max_weight(total_size) {
        return Ok(annotations);
    }
    // In a hurry the result is thrown away, so nobody sees this overflow.
    if !pace.allows_slow_work() {
        return Err(Overflow { largest: None });
    }

    let mut concessions = Concession::IN_ORDER.into_iter();
    loop {
        if let Some(fitting) = compressed(&annotations, room, carried) {
            return Ok(fitting);
        }
        // This goes on to the next one that changes anything.
        if !concessions.any(|concession| concession.make(&mut captured)) {
            return Err(overflow(&annotations));
        }
        annotations = spell(carried, &captured);
    }
}

/// All annotations, with nothing newly compressed. A new one replaces a carried one with its key.
fn spell(carried: &BTreeMap<Text, Text>, captured: &[Captured<'_>]) -> Vec<Annotation> {
    let mut annotations = Vec::with_capacity(captured.iter().map(|hop| hop.records.len()).sum());
    for hop in captured {
        for record in &hop.records {
            annotations.push(encode(&hop.version.key_prefix, record));
        }
    }
    if carried.is_empty() {
        return annotations;
    }

    let mut all = carried.clone();
    for Annotation { key, value } in annotations.drain(..) {
        all.insert(key, value);
    }
    annotations.reserve(all.len());
    for (key, value) in all {
        annotations.push(Annotation { key, value });
    }
    annotations
}

/// What the decoder will charge for the paths of all edits.
fn total_weight(captured: &[Captured<'_>]) -> usize {
    let mut total = 0;
    for hop in captured {
        for record in &hop.records {
            for edit in &record.edits {
                total += weight(&edit.path);
            }
        }
    }
    total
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
    // Keys cannot be compressed.
    let key_lengths = annotations.iter().map(|annotation| annotation.key.len());
    if key_lengths.sum::<usize>() > room {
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
    if total > room || !can_be_read(&annotations, carried) {
        return None;
    }
    Some(annotations)
}

/// What is too costly to read would be as good as lost. An annotation that is carried on unchanged
/// is no worse off than it was.
fn can_be_read(annotations: &[Annotation], carried: &BTreeMap<Text, Text>) -> bool {
    let mut written = annotations.to_vec();
    written.retain(|annotation| carried.get(&annotation.key) != Some(&annotation.value));
    written.sort_by(|one, other| one.key.cmp(&other.key));

    // A restore reads one version's annotations on one budget.
    let pace = Pace::leisurely();
    for of_one_version in written.chunk_by(have_one_prefix) {
        let mut decoder = Decoder::new(of_one_version, &pace);
        for annotation in of_one_version {
            if matches!(decoder.decode(annotation), Err(Unreadable::TooCostly)) {
                return false;
            }
        }
    }
    true
}

fn have_one_prefix(one: &Annotation, other: &Annotation) -> bool {
    one.key.split('/').next() == other.key.split('/').next()
}

/// Names the field of the largest annotation, which is the one for the user to shrink.
fn overflow(annotations: &[Annotation]) -> Overflow {
    let largest = annotations
        .iter()
        .max_by_key(|annotation| annotation.value.len());
    let pace = Pace::leisurely();
    if let Some(largest) = largest
        && let Ok(record) = Decoder::new(annotations, &pace).decode(largest)
    {
        return Overflow::at(&record.path);
    }
    Overflow { largest: None }
}
