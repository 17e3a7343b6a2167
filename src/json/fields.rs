//! An object's fields. They are kept sorted by name, so that one is found without a hash table, and
//! two objects are compared in one pass.

use std::cmp::Ordering;

use super::{Node, Text, text::order};

/// A name and its value.
pub(crate) type Field = (Text, Node);

/// Finds fields in the order of their names, in one pass over an object.
pub(crate) struct Cursor<'a> {
    fields: &'a [Field],
    /// Where the name that was sought last is, or would be.
    pub(crate) at: usize,
}

impl<'a> Cursor<'a> {
    /// Anything but an object counts as an empty one.
    pub(crate) fn new(node: Option<&'a Node>) -> Self {
        Self {
            fields: node.and_then(Node::fields).unwrap_or_default(),
            at: 0,
        }
    }

    /// `name` must not sort before the one that was sought last.
    #[inline]
    pub(crate) fn seek(&mut self, name: &str) -> Option<&'a Node> {
        loop {
            let (key, value) = self.fields.get(self.at)?;
            match order(key.raw_bytes(), name.as_bytes()) {
                Ordering::Less => self.at += 1,
                Ordering::Equal => return Some(value),
                Ordering::Greater => return None,
            }
        }
    }
}

/// Every name in either object, in order, with its value in each.
pub(crate) fn merge_fields<'a>(
    mut left: &'a [Field],
    mut right: &'a [Field],
) -> impl Iterator<Item = (&'a Text, Option<&'a Node>, Option<&'a Node>)> {
    std::iter::from_fn(move || {
        let order = match (left.first(), right.first()) {
            (Some((left_name, _)), Some((right_name, _))) => left_name.cmp(right_name),
            (Some(_), None) => Ordering::Less,
            (None, _) => Ordering::Greater,
        };
        match order {
            Ordering::Less => {
                let (name, value) = left.split_off_first()?;
                Some((name, Some(value), None))
            }
            Ordering::Greater => {
                let (name, value) = right.split_off_first()?;
                Some((name, None, Some(value)))
            }
            Ordering::Equal => {
                let (name, left_value) = left.split_off_first()?;
                let (_, right_value) = right.split_off_first()?;
                Some((name, Some(left_value), Some(right_value)))
            }
        }
    })
}

/// Where the field is, or as the error where it would have to be inserted.
pub(super) fn position(fields: &[Field], name: &str) -> Result<usize, usize> {
    fields.binary_search_by(|(key, _)| order(key.raw_bytes(), name.as_bytes()))
}

/// Sorts by name. Of two fields with one name the later counts, as in Go.
pub(super) fn sort_fields(fields: &mut Vec<Field>) {
    // The API server sends them sorted.
    if fields.is_sorted_by(|(name, _), (next, _)| name.cmp(next).is_lt()) {
        return;
    }
    // The sort is stable and `dedup` keeps the first, so the later one must come first.
    fields.reverse();
    fields.sort_by(|(name, _), (other, _)| name.cmp(other));
    fields.dedup_by(|(name, _), (previous, _)| name == previous);
}
