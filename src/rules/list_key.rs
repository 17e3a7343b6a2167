//! The key that an author states for a list whose schema has none.
//!
//! The engine must tell a list's items apart to give each its own hidden fields back. With
//! `{at: spec.mounts, key: mountPath}`, they follow the `mountPath`, whatever else a client edits.

use crate::{
    engine::lossless::{MAX_KEY_DEPTH, MAX_KEY_FIELDS},
    json::{Pattern, Segment},
    problem::Position,
};

/// A `key` that a rule states.
#[derive(Clone)]
pub(crate) struct ListKey {
    pub(crate) list: Pattern,
    /// Paths within an item.
    pub(crate) fields: Vec<Pattern>,
    /// `None` if it was stated in Rust.
    pub(crate) position: Option<Position>,
}

/// Why some fields cannot be a key, in any schema.
#[derive(Debug, thiserror::Error)]
pub(crate) enum BadKey {
    #[error("a key has 1 to {MAX_KEY_FIELDS} fields")]
    Count,
    #[error(
        "a key is a field of the item, at most {MAX_KEY_DEPTH} names deep, without `[]` or `*`"
    )]
    NotAField,
}

impl ListKey {
    /// `list` may name the list or its items.
    pub(crate) fn new(mut list: Pattern, fields: Vec<Pattern>, position: Option<Position>) -> Self {
        list.0.pop_if(|last| *last == Segment::Items);
        Self {
            list,
            fields,
            position,
        }
    }

    /// Holds a key to what the engine can record of one.
    pub(crate) fn check_fields(fields: &[Pattern]) -> Result<(), BadKey> {
        if !(1..=MAX_KEY_FIELDS).contains(&fields.len()) {
            return Err(BadKey::Count);
        }
        for field in fields {
            if !(1..=MAX_KEY_DEPTH).contains(&field.0.len()) || field.wildcards().next().is_some() {
                return Err(BadKey::NotAField);
            }
        }
        Ok(())
    }
}
