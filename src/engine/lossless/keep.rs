//! Decides what to keep.

use std::{collections::HashMap, mem::discriminant};

use super::{Change, Edit, Leaf, diff};
use crate::{
    engine::Hop,
    json::{Finder, Node, Step, describe, is_blank, same_but_for_blanks},
};

/// `result` is what `sent` became, and `returned` what that becomes on the way back.
pub(super) fn keep(hop: &Hop<'_>, sent: &Node, result: &Node, returned: &Node) -> Vec<Leaf> {
    let returned = hop.from.without_dropped(returned);
    let mut leaves = diff::diff(&hop.from.without_dropped(sent), &returned, &hop.from.schema);

    let mut placeless = HashMap::new();
    for edit in leaves
        .iter_mut()
        .flat_map(|leaf| &mut leaf.edits)
        .filter(|edit| edit.no_place)
    {
        let pruned = !hop.mapping.may_move(hop.direction, &edit.path)
            && hop.to.schema.find(&edit.path).is_none();
        // The same field of every item fares alike, but a blank leaves no trace wherever it goes.
        let is_blank = matches!(&edit.change, Change::Set(value) | Change::Insert(_, value) if is_blank(Some(value)));
        let case = || (describe(&edit.path), discriminant(&edit.change), is_blank);
        edit.no_place = pruned
            || *placeless
                .entry(case())
                .or_insert_with(|| leaves_no_trace(hop, sent, edit));
    }

    if leaves.iter().any(|leaf| !leaf.lists.is_empty()) {
        let undefaulted = without_defaults(&hop.reversed(), result);
        let mut views: Vec<Finder<'_>> = [Some(&returned), undefaulted.as_ref()]
            .into_iter()
            .flatten()
            .map(Finder::new)
            .collect();
        for (path, prints) in leaves.iter_mut().flat_map(|leaf| &mut leaf.lists) {
            *prints = fingerprints(&mut views, path).pop().unwrap_or_default();
        }
    }
    leaves
}

/// What `object` becomes without its defaults, if it has any.
///
/// The API server fills in defaults between keeping and restoring, which must not count as an edit.
pub(super) fn without_defaults(hop: &Hop<'_>, object: &Node) -> Option<Node> {
    let mapped = hop.there(&hop.from.schema.without_defaults(object)?).ok()?;
    Some(hop.to.without_dropped(&mapped))
}

/// The fingerprints of a list's items, in the first view and in others where it has that length.
pub(super) fn fingerprints(views: &mut [Finder<'_>], path: &[Step]) -> Vec<Vec<String>> {
    let lists: Vec<&[Node]> = views
        .iter_mut()
        .map(|view| view.get(path).and_then(Node::items).unwrap_or_default())
        .collect();
    let alike = lists.iter().filter(|items| items.len() == lists[0].len());
    alike
        .map(|items| items.iter().map(Node::fingerprint).collect())
        .collect()
}

/// Whether an object with nothing but this value converts to the same as one without it.
fn leaves_no_trace(hop: &Hop<'_>, sent: &Node, edit: &Edit) -> bool {
    let (with, without) = match (&edit.change, edit.path.last()) {
        (Change::Set(value), _) => (Some(value.clone()), None),
        (Change::Insert(_, item), _) => (Some(Node::list(vec![item.clone()])), None),
        (Change::Place(_), Some(step)) => (Some(step.bare_item()), None),
        _ => return false,
    };
    let mut skipped = Vec::new();
    let [with, without] = [with, without].map(|value| {
        let mut object = lone(&edit.path, value);
        for name in ["name", "namespace"] {
            if let Some(value) = sent.at(&["metadata", name]) {
                object.edit("metadata", |metadata| metadata.set(name, value.clone()));
            }
        }
        hop.trace(&object, &mut skipped).ok()
    });
    skipped.is_empty()
        && with.is_some()
        && without.is_some()
        && same_but_for_blanks(with.as_ref(), without.as_ref())
}

/// An object that has only `value`, at `path`. Without a value it has only the parents.
fn lone(path: &[Step], value: Option<Node>) -> Node {
    let wrap = |inner: Option<Node>, step: &Step| {
        Some(match (step, inner) {
            (Step::Field(name), inner) => Node::object(
                inner
                    .map(|value| (name.clone(), value))
                    .into_iter()
                    .collect(),
            ),
            (Step::Item(_), Some(item)) if item.is_object() => {
                let keys = step.bare_item();
                Node::list(vec![Node::object(
                    [item.fields(), keys.fields()]
                        .map(Option::unwrap_or_default)
                        .concat(),
                )])
            }
            (_, inner) => Node::list(inner.into_iter().collect()),
        })
    };
    path.iter().rev().fold(value, wrap).unwrap_or_default()
}
