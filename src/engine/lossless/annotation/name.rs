//! The key of an annotation: `VERSION.KIND.hubspoke.dev/NAME`, where NAME stands for a path.

use crate::{
    json::{Node, Path, Step},
    schema::names::MAX_NAME_LENGTH,
};

pub(crate) const DOMAIN: &str = "hubspoke.dev";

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
    (!kind.contains('.')).then_some((version, kind, name))
}

/// The key whose name spells the path, if one can. `key_prefix` ends with the slash.
pub(super) fn plain_key(key_prefix: &str, path: &[Step]) -> Option<String> {
    let mut key = String::with_capacity(key_prefix.len() + MAX_NAME_LENGTH + 1);
    key.push_str(key_prefix);
    for step in path {
        let Step::Field(name) = step else {
            return None;
        };
        // With any other character, two paths could have one spelling.
        let bytes = name.raw_bytes();
        if bytes.is_empty()
            || bytes.len() > MAX_NAME_LENGTH
            || !bytes.iter().all(u8::is_ascii_alphanumeric)
        {
            return None;
        }
        key.push_str(name);
        key.push('.');
    }
    key.pop();
    (key.len() <= key_prefix.len() + MAX_NAME_LENGTH).then_some(key)
}

/// The path that a plain name spells. `None` if the name has a hash in it.
pub(super) fn plain_path(name: &str) -> Option<Path> {
    let steps = name.split('.').map(|field| Step::Field(field.into()));
    (!name.contains('_')).then(|| steps.collect())
}

/// The end of the path, as far as it is legible and fits, then `_` and a hash of all of it.
pub(super) fn hashed_name(path: &[Step]) -> String {
    let steps = Node::list(path.iter().map(Step::to_node).collect());
    let hash = Node::string(steps.compact()).fingerprint();
    let words: Vec<String> = steps.children().map(|(_, step)| legible(step)).collect();
    let text = words.join(".");
    let room = MAX_NAME_LENGTH - 1 - hash.len();
    match text[text.len().saturating_sub(room)..].trim_matches(['.', '-']) {
        "" => format!("x_{hash}"),
        tail => format!("{tail}_{hash}"),
    }
}

/// The letters and digits of a step, with a dash for each run of anything else.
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
