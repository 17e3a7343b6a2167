//! Brings an object's annotations up to date with what it shows.
//!
//! A write is converted only on the way to the storage version, if at all. The annotations of every
//! other version would stay as they were, and the hidden fields of an item that is removed today
//! would be revived by an item of that name tomorrow.

use super::{Case, shown};
use crate::{
    engine::{
        Version,
        lossless::{self, Kept},
    },
    json::Node,
};

pub(super) fn refreshed(case: &Case<'_>, object: &Node) -> Kept {
    let mut kept = lossless::kept(object);
    for owner in case.owners_of(kept.keys()) {
        // Annotations that are behind are better than any that lack a value.
        if let Some(fresh) = round_trip(case, &lossless::with_kept(object, &kept), owner) {
            kept = fresh;
        }
    }
    kept
}

/// The annotations that come back from `through`, if they hold all that the object's own do.
fn round_trip(case: &Case<'_>, object: &Node, through: &Version) -> Option<Kept> {
    let there = case.convert(object, through).ok()?;
    let back = case.convert(&there, case.version).ok()?;
    if lossless::is_marked(&back) {
        return None;
    }
    let fresh = lossless::kept(&back);
    if shown(&back) == shown(object) {
        return Some(fresh);
    }
    // A rule that was added late has given a kept value a place, so it came back as a field and
    // not as an annotation. The object that is stored has no such field.
    let refreshed = lossless::with_kept(object, &fresh);
    let reads_the_same = case.convert(&refreshed, through).ok()? == there;
    reads_the_same.then_some(fresh)
}
