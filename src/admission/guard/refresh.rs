//! Brings an object's annotations up to date with what it shows.
//!
//! A write is converted only on the way to the storage version, if at all. The annotations of every
//! other version would stay as they were, and the hidden fields of an item that is removed today
//! would be revived by an item of that name tomorrow.

use super::Case;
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
        // If the object cannot be converted, annotations that are behind are better than none.
        if let Some(fresh) = round_trip(case, &lossless::with_kept(object, &kept), owner) {
            kept = fresh;
        }
    }
    kept
}

fn round_trip(case: &Case<'_>, object: &Node, through: &Version) -> Option<Kept> {
    let there = case.convert(object, through).ok()?;
    let back = case.convert(&there, case.version).ok()?;
    (!lossless::is_marked(&back)).then(|| lossless::kept(&back))
}
