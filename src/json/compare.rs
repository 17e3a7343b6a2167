//! Equality, exact and loose.

use std::cmp::Ordering;

use sha2::{Digest, Sha256};

use super::{Field, Node, Text};

/// Well above where containers stay text, which differs between the versions of one object.
const FINGERPRINTED_DEPTH: usize = 100;

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::String(a), Self::String(b)) => a == b,
            (Self::Deep(_), _) | (_, Self::Deep(_)) => self.compact() == other.compact(),
            (Self::Number(a), Self::Number(b)) => {
                a == b
                    || self
                        .number_value()
                        .is_some_and(|a| Some(a) == other.number_value())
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

    /// One spelling for each number: the API server turns `1.0` into `1`.
    fn number_value(&self) -> Option<String> {
        let whole = self.as_integer().map(|number| number.to_string());
        whole.or_else(|| {
            self.as_f64()
                .map(|number| format!("{:016x}", number.to_bits()))
                .map(|bits| bits + "f")
        })
    }

    /// A hash that ignores spelling and blank fields. It is stored in annotations: never change it.
    pub(crate) fn fingerprint(&self) -> String {
        let mut hasher = Sha256::new();
        self.digest(&mut hasher, 0);
        short_hash(hasher)
    }

    fn digest(&self, hasher: &mut Sha256, depth: usize) {
        let word = |hasher: &mut Sha256, tag: &str, text: &str| {
            hasher.update(format!("{tag}{}:{text}", text.len()))
        };
        match self {
            _ if depth == FINGERPRINTED_DEPTH => {}
            Self::Deep(_) => {}
            Self::Null => hasher.update("z"),
            Self::Bool(flag) => hasher.update(if *flag { "t" } else { "f" }),
            Self::Number(text) => word(hasher, "n", self.number_value().as_deref().unwrap_or(text)),
            Self::String(text) => word(hasher, "s", text),
            Self::List(_) => {
                hasher.update("[");
                self.items()
                    .unwrap_or_default()
                    .iter()
                    .for_each(|item| item.digest(hasher, depth + 1));
                hasher.update("]");
            }
            Self::Object(_) => {
                hasher.update("{");
                for (name, value) in self
                    .fields()
                    .unwrap_or_default()
                    .iter()
                    .filter(|field| !is_blank(Some(&field.1)))
                {
                    word(hasher, "s", name);
                    value.digest(hasher, depth + 1);
                }
                hasher.update("}");
            }
        }
    }
}

/// The first 48 bits, in hexadecimal.
fn short_hash(hasher: Sha256) -> String {
    hasher
        .finalize()
        .iter()
        .take(6)
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// Absent, `null`, an empty list, or an object of nothing but blanks.
pub(crate) fn is_blank(node: Option<&Node>) -> bool {
    match node {
        None | Some(Node::Null) => true,
        Some(list @ Node::List(_)) => list.is_empty_container(),
        Some(node) => node
            .fields()
            .is_some_and(|fields| fields.iter().all(|(_, value)| is_blank(Some(value)))),
    }
}

/// Equality in which all blanks are alike.
pub(crate) fn same_but_for_blanks(a: Option<&Node>, b: Option<&Node>) -> bool {
    let (Some(a), Some(b)) = (a, b) else {
        return is_blank(a) && is_blank(b);
    };
    if a.is_copy_of(b) {
        return true;
    }
    if let (Some(a), Some(b)) = (a.fields(), b.fields()) {
        return merge_fields(a, b).all(|(_, a, b)| same_but_for_blanks(a, b));
    }
    if let (Some(a), Some(b)) = (a.items(), b.items()) {
        return a.len() == b.len()
            && a.iter()
                .zip(b)
                .all(|(a, b)| same_but_for_blanks(Some(a), Some(b)));
    }
    a == b || (is_blank(Some(a)) && is_blank(Some(b)))
}

/// Every name in either object, in order, with its value in each.
pub(crate) fn merge_fields<'a>(
    mut a: &'a [Field],
    mut b: &'a [Field],
) -> impl Iterator<Item = (&'a Text, Option<&'a Node>, Option<&'a Node>)> {
    std::iter::from_fn(move || {
        let order = match (a.first(), b.first()) {
            (Some(a), Some(b)) => a.0.cmp(&b.0),
            (Some(_), None) => Ordering::Less,
            (None, _) => Ordering::Greater,
        };
        let left = if order.is_le() {
            a.split_off_first()
        } else {
            None
        };
        let right = if order.is_ge() {
            b.split_off_first()
        } else {
            None
        };
        Some((
            &left.or(right)?.0,
            left.map(|field| &field.1),
            right.map(|field| &field.1),
        ))
    })
}
