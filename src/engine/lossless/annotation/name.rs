//! The key of an annotation: `VERSION.KIND.hubspoke.dev/NAME`, where NAME stands for a path.
//!
//! A name has at most 63 characters, and few that are not letters or digits. A short path of plain
//! field names is spelled out, as in `spec.tls.minVersion`. Any other gets a hash, after as much of
//! its end as helps a reader: `spec.ports.http.appProtocol_5ae68f74281e`.

use crate::{
    json::{Node, Path, Step},
    schema::names::MAX_NAME_LENGTH,
};

/// What the prefixes of all our annotations and labels end with.
pub(crate) const DOMAIN: &str = "hubspoke.dev";

/// How a key stands for its path.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Naming {
    Plain,
    /// The key does not spell the path, so the value must.
    Hashed,
}

impl Naming {
    /// Takes a key or a name. Only a hashed one has an underscore.
    pub(super) fn of(key: &str) -> Self {
        if key.contains('_') {
            Self::Hashed
        } else {
            Self::Plain
        }
    }
}

/// What follows the version in the keys of a kind's annotations.
pub(crate) fn key_domain(kind: &str) -> String {
    format!(".{}.{DOMAIN}", kind.to_lowercase())
}

/// The version, the kind in lower case and the name, if this is the key of a kept value.
pub(crate) fn split_key(key: &str) -> Option<(&str, &str, &str)> {
    let (prefix, name) = key.split_once('/')?;
    let (version, kind) = prefix
        .strip_suffix(DOMAIN)?
        .strip_suffix('.')?
        .split_once('.')?;
    if kind.contains('.') {
        return None;
    }
    Some((version, kind, name))
}

/// The key whose name spells the path, if one can. `key_prefix` ends with the slash.
pub(super) fn plain_key(key_prefix: &str, path: &[Step]) -> Option<String> {
    let max_length = key_prefix.len() + MAX_NAME_LENGTH;
    let mut key = String::with_capacity(max_length + 1);
    key.push_str(key_prefix);
    for step in path {
        match step {
            Step::Field(name) if is_plain(name.raw_bytes()) => key.push_str(name),
            _ => return None,
        }
        key.push('.');
    }
    key.pop();
    if key.len() > max_length {
        return None;
    }
    Some(key)
}

/// The path that a plain name spells. `None` if the name has a hash in it.
pub(super) fn plain_path(name: &str) -> Option<Path> {
    if Naming::of(name) == Naming::Hashed {
        return None;
    }
    let steps = name.split('.').map(|field| Step::Field(field.into()));
    Some(steps.collect())
}

/// The end of the path, as far as it is legible and fits, then `_` and a hash of all of it.
pub(super) fn hashed_name(path: &[Step]) -> String {
    let steps = Node::list(path.iter().map(Step::to_node).collect());
    let hash = Node::string(steps.compact()).fingerprint();
    let words: Vec<String> = steps.children().map(|(_, step)| legible(step)).collect();
    let text = words.join(".");
    let room = MAX_NAME_LENGTH - 1 - hash.len();
    // A name must start with a letter or a digit.
    match text[text.len().saturating_sub(room)..].trim_matches(['.', '-']) {
        "" => format!("x_{hash}"),
        tail => format!("{tail}_{hash}"),
    }
}

/// With any other character than these, two paths could have one spelling.
fn is_plain(field_name: &[u8]) -> bool {
    (1..=MAX_NAME_LENGTH).contains(&field_name.len())
        && field_name.iter().all(u8::is_ascii_alphanumeric)
}

/// The letters and digits of a step, with a dash for each run of anything else. Of an item's keys,
/// only the values are used.
fn legible(step: &Node) -> String {
    let text = match step.fields() {
        Some(keys) => {
            let values: Vec<String> = keys.iter().map(|(_, key)| key.compact()).collect();
            values.join("-")
        }
        None => step.compact(),
    };
    let parts = text.split(|character: char| !character.is_ascii_alphanumeric());
    let parts: Vec<&str> = parts.filter(|part| !part.is_empty()).collect();
    parts.join("-")
}
