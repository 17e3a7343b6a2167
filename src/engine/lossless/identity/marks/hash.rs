//! The hash of one value, which ignores what clients and the API server change in passing.
//!
//! The value is first spelled as text, with zeros and defaults left out and every amount as one
//! number. So `{cpu: "0.5", optional: false}` and `{cpu: 500m}` have one spelling, and one mark.
//! `docs/annotations.md` defines the spelling, which must never change.

use std::fmt::{self, Write};

use sha2::{Digest, Sha256};

use crate::{
    engine::lossless::passing::{Defaults, amount, amount_of_text, is_zero},
    json::Node,
};

/// Well above where containers stay text, which differs between the versions of one object.
const MAX_HASHED_DEPTH: usize = 100;

/// A hash of a value that nothing changes in passing.
///
/// It has 32 bits. Two of 5,000 names collide in one list of 300, and are then told apart as
/// repeated names are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Mark(u32);

impl Mark {
    /// The mark of a place, which is the same for an absent value as for a zero.
    pub(crate) fn of(value: Option<&Node>) -> Self {
        let mut text = String::new();
        if let Some(value) = value
            && !is_zero(value)
        {
            spell(value, Defaults::none(), 0, &mut text);
        }
        Self::of_text(&text)
    }

    /// Reads a mark as it is displayed.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        u32::from_str_radix(text, 16).ok().map(Self)
    }

    pub(super) fn of_text(text: &str) -> Self {
        let hash = Sha256::digest(text);
        Self(u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]))
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}", self.0)
    }
}

/// Appends the text that is hashed for a value. Returns `false` if all of it came in passing.
pub(super) fn spell(value: &Node, defaults: &Defaults, depth: usize, text: &mut String) -> bool {
    match value {
        // What lies too deep to be looked at is there, but adds nothing to the text.
        _ if depth == MAX_HASHED_DEPTH => true,
        Node::Deep(_) => true,
        Node::Null | Node::Bool(false) => false,
        Node::Bool(true) => {
            text.push('t');
            true
        }
        Node::Number(scalar) | Node::String(scalar) => match amount_in(value) {
            Some(0) => false,
            Some(amount) => {
                _ = write!(text, "n{amount};");
                true
            }
            None if scalar.is_empty() => false,
            None => {
                spell_text(scalar, text);
                true
            }
        },
        Node::List(_) => spell_list(value, defaults, depth, text),
        Node::Object(_) => spell_object(value, defaults, depth, text),
    }
}

/// The length comes first, so that no text can pass for the end of one value and the start of
/// another.
pub(super) fn spell_text(value: &str, text: &mut String) {
    _ = write!(text, "s{}:{value}", value.len());
}

/// The amount that a number or a string stands for, if any.
pub(super) fn amount_in(value: &Node) -> Option<i128> {
    match value {
        Node::Number(number) => amount(number),
        _ => amount_of_text(value.as_str()?),
    }
}

/// An item that is a zero keeps its comma, since no client drops an item in passing.
fn spell_list(list: &Node, defaults: &Defaults, depth: usize, text: &mut String) -> bool {
    text.push('[');
    for (_, item) in list.children() {
        spell(item, defaults.member(), depth + 1, text);
        text.push(',');
    }
    text.push(']');
    !list.is_empty_container()
}

fn spell_object(object: &Node, defaults: &Defaults, depth: usize, text: &mut String) -> bool {
    text.push('{');
    let start = text.len();
    for (name, field) in object.fields().unwrap_or_default() {
        let before = text.len();
        spell_text(name, text);
        let defaults = defaults.field(name);
        if defaults.contains(field) || !spell(field, defaults, depth + 1, text) {
            text.truncate(before);
        }
    }
    let has_fields = text.len() > start;
    text.push('}');
    has_fields
}
