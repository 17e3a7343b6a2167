//! Holds an object's kept annotations while it is converted, and fits them back in.

use std::{cmp::Reverse, collections::BTreeMap};

use super::format::{self, Decoder, MAX_INFLATED_BYTES};
use crate::{
    engine::metadata,
    json::{Field, Node, Text, describe},
    schema::names::MAX_ANNOTATION_BYTES,
};

/// Marks an object that was served without its kept values. An annotation might not fit.
pub(crate) const OVERFLOW_LABEL: &str = "hubspoke.dev/overflow";

pub(crate) fn is_marked(object: &Node) -> bool {
    object.at(&["metadata", "labels"]).is_some_and(|labels| {
        labels.may_mention(format::DOMAIN) && labels.get(OVERFLOW_LABEL).is_some()
    })
}

pub(crate) fn mark(object: &mut Node) {
    object.edit("metadata", |metadata| {
        metadata.edit("labels", |labels| {
            labels.set(OVERFLOW_LABEL, Node::string("true"))
        })
    });
}

/// The object without the annotations in which values are kept, for all versions or for one.
pub(crate) fn without_kept(object: &Node, version: Option<&str>) -> Node {
    let mut stripped = object.clone();
    for (key, ..) in format::decode_all(object)
        .into_iter()
        .filter(|(_, owner, _)| version.is_none_or(|version| version == *owner))
    {
        stripped.edit("metadata", |metadata| {
            if metadata.edit("annotations", |annotations| {
                annotations.remove(key).is_some() && annotations.is_empty_container()
            }) {
                metadata.remove("annotations");
            }
        });
    }
    stripped
}

#[derive(Clone, Default)]
pub(crate) struct Store(BTreeMap<Text, Text>);

impl Store {
    /// Takes the annotations whose prefix is a version followed by `key_domain`.
    pub(crate) fn take(object: &mut Node, key_domain: &str) -> Self {
        if !object
            .at(&["metadata", "annotations"])
            .is_some_and(|all| all.may_mention(key_domain))
        {
            return Self::default();
        }
        let ours = |(key, value): &Field| {
            let version = key.split_once('/')?.0.strip_suffix(key_domain)?;
            let Node::String(value) = value else {
                return None;
            };
            (!version.contains('.')).then(|| (key.clone(), value.clone()))
        };
        let annotations = metadata::entries(object, "annotations");
        let store = Self(annotations.iter().filter_map(ours).collect());
        if !store.0.is_empty() {
            let others = annotations
                .iter()
                .filter(|(key, _)| !store.0.contains_key(key))
                .cloned()
                .collect();
            metadata::set_entries(object, "annotations", others);
        }
        store
    }

    /// The key, name and value of each annotation of one version.
    pub(super) fn under<'a>(
        &'a self,
        key_prefix: &'a str,
    ) -> impl Iterator<Item = (&'a Text, &'a str, &'a str)> {
        self.0.iter().filter_map(move |(key, value)| {
            Some((key, key.strip_prefix(key_prefix)?, value.as_str()))
        })
    }

    pub(super) fn insert(&mut self, (key, value): (Text, Text)) {
        self.0.insert(key, value);
    }

    pub(super) fn remove(&mut self, key: &Text) {
        self.0.remove(key);
    }

    /// Puts the annotations on the object. If they cannot fit, puts none and names the largest.
    pub(crate) fn put(self, object: &mut Node) -> Result<(), String> {
        if self.0.is_empty() {
            return Ok(());
        }
        let others = metadata::entries(object, "annotations");
        let room = MAX_ANNOTATION_BYTES.saturating_sub(metadata::size(others));
        let mut ours: Vec<(Text, Text)> = self.0.into_iter().collect();
        let mut size: usize = ours
            .iter()
            .map(|(key, value)| key.len() + value.len())
            .sum();
        if size > room {
            ours.sort_by_key(|(_, value)| Reverse(value.len()));
            let largest = field_name(&ours[0]);
            let mut inflated = 0;
            for (_, value) in &mut ours {
                inflated += value.len();
                if size <= room || inflated > MAX_INFLATED_BYTES {
                    break;
                }
                if let Some(packed) = format::compress(value) {
                    size -= value.len() - packed.len();
                    *value = packed.into();
                }
            }
            if size > room {
                return Err(largest);
            }
        }
        let all = others.iter().cloned().chain(
            ours.into_iter()
                .map(|(key, value)| (key, Node::String(value))),
        );
        let all = all.collect();
        metadata::set_entries(object, "annotations", all);
        Ok(())
    }
}

fn field_name((key, value): &(Text, Text)) -> String {
    let leaf =
        format::split_key(key).and_then(|(_, _, name)| Decoder::default().decode(name, value).ok());
    leaf.map_or_else(
        || "an unreadable annotation".to_owned(),
        |leaf| describe(&leaf.path),
    )
}
