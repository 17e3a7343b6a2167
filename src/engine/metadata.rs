//! Labels and annotations: the only metadata that a conversion may change.

use super::{Hop, Note, Reason};
use crate::{
    json::{Field, Node, Pattern, Segment, merge_fields},
    schema::names,
};

pub(super) const MAPS: [&str; 2] = ["annotations", "labels"];

pub(super) fn entries<'a>(object: &'a Node, map: &str) -> &'a [Field] {
    object
        .at(&["metadata", map])
        .and_then(Node::fields)
        .unwrap_or_default()
}

/// An empty map is left out, as the API server leaves it out.
pub(super) fn set_entries(object: &mut Node, map: &'static str, entries: Vec<Field>) {
    object.edit("metadata", |metadata| {
        if entries.is_empty() {
            metadata.edit_fields(|fields| fields.retain(|(name, _)| name.as_str() != map));
        } else {
            metadata.set(map, Node::object(entries));
        }
    });
}

/// Apply can send `null` as a value. The API server stores that as "", and refuses it in an answer.
pub(super) fn fill_nulls(object: &mut Node) {
    for map in MAPS {
        let may_have_null = object
            .at(&["metadata", map])
            .is_some_and(|all| all.may_mention("null"));
        if may_have_null
            && entries(object, map)
                .iter()
                .any(|(_, value)| value.is_null())
        {
            let filled = |(key, value): &Field| {
                (
                    key.clone(),
                    if value.is_null() {
                        Node::string("")
                    } else {
                        value.clone()
                    },
                )
            };
            let filled = entries(object, map).iter().map(filled).collect();
            set_entries(object, map, filled);
        }
    }
}

pub(super) fn size(entries: &[Field]) -> usize {
    entries
        .iter()
        .map(|(key, value)| key.len() + value.as_str().map_or(0, str::len))
        .sum()
}

/// Takes out what a rule wrote and the API server would fail the whole conversion for.
pub(super) fn remove_invalid(
    hop: &Hop<'_>,
    source: &Node,
    result: &mut Node,
    skipped: &mut Vec<Note>,
) {
    if source
        .get("metadata")
        .zip(result.get("metadata"))
        .is_some_and(|(before, after)| before.shares(after))
    {
        return;
    }
    for map in MAPS {
        let crowded =
            map == "annotations" && size(entries(result, map)) > names::MAX_ANNOTATION_BYTES;
        let (mut valid, before) = (Vec::new(), skipped.len());
        for (key, old, new) in merge_fields(entries(source, map), entries(result, map)) {
            let Some(value) = new else { continue };
            let reason = match value.as_str() {
                _ if old == new => None,
                None => Some(Reason::MetadataNotText),
                Some(text) if map == "labels" && !names::is_label_value(text) => {
                    Some(Reason::InvalidLabel)
                }
                Some(_) => crowded.then_some(Reason::AnnotationsFull),
            };
            match reason {
                Some(reason) => {
                    let names = ["metadata", map, key].map(|name| Segment::Field(name.into()));
                    skipped.push(Note::new(hop, Pattern(names.into()), reason));
                }
                None => valid.push((key.clone(), value.clone())),
            }
        }
        let is_emptied = valid.is_empty() && !entries(source, map).is_empty();
        if skipped.len() > before || is_emptied {
            set_entries(result, map, valid);
        }
    }
}
