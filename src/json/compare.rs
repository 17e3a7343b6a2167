//! Equality, exact and loose.
//!
//! Neither minds the order of fields, white space, or how a string or number is spelled. The loose
//! one also takes all *blanks* for the same, since a Go client drops and adds them in passing:
//! `{"a": 1, "b": {"c": null}}` is the same as `{"a": 1}` but for blanks.

use super::{Node, merge_fields};

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(ours), Self::Bool(theirs)) => ours == theirs,
            (Self::String(ours), Self::String(theirs)) => ours == theirs,
            // The same value can be opened in one tree, and lie too deep in the other.
            (Self::Deep(_), _) | (_, Self::Deep(_)) => self.compact() == other.compact(),
            (Self::Number(ours), Self::Number(theirs)) => {
                ours == theirs || self.is_same_number(other)
            }
            (Self::List(_), Self::List(_)) => {
                self.is_copy_of(other) || self.items() == other.items()
            }
            (Self::Object(_), Self::Object(_)) => {
                self.is_copy_of(other) || self.fields() == other.fields()
            }
            _ => false,
        }
    }
}

impl Node {
    /// Whether two containers are known to be equal without opening them.
    pub(crate) fn is_copy_of(&self, other: &Self) -> bool {
        self.shares(other) || self.raw().is_some_and(|raw| Some(raw) == other.raw())
    }

    /// One spelling for each number: the API server turns `1.0` into `1`. Fingerprints are made of
    /// it, so it must never change. `None` beyond the range of `f64`.
    pub(super) fn canonical_number(&self) -> Option<String> {
        match self.as_integer() {
            Some(whole) => Some(whole.to_string()),
            None => Some(format!("{:016x}f", self.as_f64()?.to_bits())),
        }
    }

    fn is_same_number(&self, other: &Self) -> bool {
        let ours = self.canonical_number();
        ours.is_some() && ours == other.canonical_number()
    }
}

/// Absent, `null`, an empty list, or an object of nothing but blanks.
pub(crate) fn is_blank(node: Option<&Node>) -> bool {
    match node {
        None | Some(Node::Null) => true,
        Some(list @ Node::List(_)) => list.is_empty_container(),
        Some(node) => match node.fields() {
            Some(fields) => fields.iter().all(|(_, value)| is_blank(Some(value))),
            None => false,
        },
    }
}

/// Equality in which all blanks are alike. A blank item still takes up its position in a list.
pub(crate) fn same_but_for_blanks(left: Option<&Node>, right: Option<&Node>) -> bool {
    let (Some(left), Some(right)) = (left, right) else {
        return is_blank(left) && is_blank(right);
    };
    if left.is_copy_of(right) {
        return true;
    }
    if let (Some(left), Some(right)) = (left.fields(), right.fields()) {
        return merge_fields(left, right).all(|(_, left, right)| same_but_for_blanks(left, right));
    }
    if let (Some(left), Some(right)) = (left.items(), right.items()) {
        let mut pairs = left.iter().zip(right);
        return left.len() == right.len()
            && pairs.all(|(left, right)| same_but_for_blanks(Some(left), Some(right)));
    }
    left == right || (is_blank(Some(left)) && is_blank(Some(right)))
}
