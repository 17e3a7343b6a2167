//! Records as annotations. They are stored in clusters: see `docs/annotations.md` before changing
//! how they are named or spelled.
//!
//! [`name`] makes a key of a record's path, [`encode`] and [`decode`] its value. The [`Store`] holds
//! an object's annotations while it is converted, and [`fit`] gets them back into 256 KiB.

mod decode;
mod encode;
mod fit;
mod name;
mod store;

use std::collections::BTreeMap;

use super::{Pace, Record};
use crate::{
    engine::metadata,
    json::{Node, Text},
    schema::names::MAX_NAME_LENGTH,
};
pub(super) use decode::{Decoder, Unreadable};
pub(super) use fit::{Captured, Overflow};
pub(crate) use name::{DOMAIN, key_domain, split_key};
pub(crate) use store::Store;

/// Marks an object that was served without its kept values. An annotation might not fit.
pub(crate) const OVERFLOW_LABEL: &str = "hubspoke.dev/overflow";

/// What one version's compressed annotations may inflate to. The API server takes objects of 3 MiB.
const MAX_INFLATED_BYTES: usize = 4 * 1024 * 1024;

/// One of our annotations, as an object has it.
#[derive(Clone)]
pub(super) struct Annotation {
    pub(super) key: Text,
    value: Text,
}

impl Annotation {
    /// What follows the slash in the key.
    fn name(&self) -> &str {
        self.key.split_once('/').map_or("", |(_, name)| name)
    }

    /// A name with a hash can hold the keys of list items, which are values. So only the hash is
    /// given.
    pub(super) fn name_for_logs(&self) -> String {
        let name = self.name();
        let name = name.rsplit_once('_').map_or(name, |(_, hash)| hash);
        name.chars().take(MAX_NAME_LENGTH).collect()
    }

    fn size(&self) -> usize {
        self.key.raw_bytes().len() + self.value.raw_bytes().len()
    }
}

/// Each of an object's annotations for its own kind: the key, the version, and the record if it is
/// readable.
pub(crate) fn decode_all(object: &Node) -> Vec<(&str, &str, Option<Record>)> {
    decode(own_annotations(object))
}

/// The same for one version, with the budget that converting to it would have.
pub(crate) fn decode_version<'a>(
    object: &'a Node,
    version: &str,
) -> Vec<(&'a str, &'a str, Option<Record>)> {
    let mut own = own_annotations(object);
    own.retain(|(_, owner, _)| *owner == version);
    decode(own)
}

fn decode<'a>(own: Vec<(&'a str, &'a str, Annotation)>) -> Vec<(&'a str, &'a str, Option<Record>)> {
    let annotations: Vec<Annotation> = own
        .iter()
        .map(|(.., annotation)| annotation.clone())
        .collect();
    let pace = Pace::leisurely();
    let mut decoder = Decoder::new(&annotations, &pace);
    let mut decoded = Vec::new();
    for (key, version, annotation) in own {
        decoded.push((key, version, decoder.decode(&annotation).ok()));
    }
    decoded
}

/// An object's annotations for its own kind, by key.
pub(crate) type Kept = BTreeMap<Text, Text>;

pub(crate) fn kept(object: &Node) -> Kept {
    let own = own_annotations(object).into_iter();
    own.map(|(.., annotation)| (annotation.key, annotation.value))
        .collect()
}

/// The object with these annotations in place of its own.
pub(crate) fn with_kept(object: &Node, kept: &Kept) -> Node {
    let mut result = without_kept(object, None);
    if !kept.is_empty() {
        let mut all = metadata::entries(&result, "annotations").to_vec();
        all.retain(|(key, _)| !kept.contains_key(key));
        for (key, value) in kept {
            all.push((key.clone(), Node::String(value.clone())));
        }
        metadata::set_entries(&mut result, "annotations", all);
    }
    result
}

/// The object without the annotations in which values are kept, for all versions or for one.
pub(crate) fn without_kept(object: &Node, version: Option<&str>) -> Node {
    let mut unwanted = own_annotations(object);
    unwanted.retain(|(_, owner, _)| version.is_none_or(|version| version == *owner));
    let mut stripped = object.clone();
    if !unwanted.is_empty() {
        let mut others = metadata::entries(object, "annotations").to_vec();
        // Both are sorted by key.
        others.retain(|(key, _)| {
            unwanted
                .binary_search_by_key(&key.as_str(), |own| own.0)
                .is_err()
        });
        metadata::set_entries(&mut stripped, "annotations", others);
    }
    stripped
}

/// Each with its key and its version.
fn own_annotations(object: &Node) -> Vec<(&str, &str, Annotation)> {
    let own_kind = object.kind().unwrap_or_default().to_lowercase();
    let mut found = Vec::new();
    for (key, value) in metadata::entries(object, "annotations") {
        if let (Some((version, kind, _)), Node::String(value)) = (split_key(key), value)
            && kind == own_kind
        {
            let annotation = Annotation {
                key: key.clone(),
                value: value.clone(),
            };
            found.push((key.as_str(), version, annotation));
        }
    }
    found
}

pub(crate) fn is_marked(object: &Node) -> bool {
    let labels = object.at(&["metadata", "labels"]);
    labels.is_some_and(|labels| labels.may_mention(DOMAIN) && labels.get(OVERFLOW_LABEL).is_some())
}

pub(crate) fn mark(object: &mut Node) {
    object.set_at(
        &["metadata", "labels", OVERFLOW_LABEL].map(Text::from),
        Node::string("true"),
    );
}

pub(crate) fn unmark(object: &mut Node) {
    let mut labels = metadata::entries(object, "labels").to_vec();
    labels.retain(|(key, _)| key.as_str() != OVERFLOW_LABEL);
    metadata::set_entries(object, "labels", labels);
}
