//! Carries out edits.

use std::collections::HashMap;

use super::{Change, Edit};
use crate::json::{ItemKeys, Node, Step};

/// Every container is rebuilt once, however many edits it gets.
pub(crate) fn apply<'a>(object: &Node, edits: impl IntoIterator<Item = &'a Edit>) -> Node {
    let mut edits: Vec<&Edit> = edits.into_iter().collect();
    edits.sort_by(|a, b| a.path.cmp(&b.path));
    value(Some(object.clone()), &edits, 0).unwrap_or_default()
}

/// All `edits` share their first `depth` steps, which lead to `node`.
fn value(mut node: Option<Node>, edits: &[&Edit], depth: usize) -> Option<Node> {
    let (here, deeper) = edits.split_at(edits.partition_point(|edit| edit.path.len() == depth));
    for edit in here {
        match &edit.change {
            Change::Set(value) => node = Some(value.clone()),
            Change::Remove => node = None,
            _ => {}
        }
    }
    let (in_fields, in_items) =
        deeper.split_at(deeper.partition_point(|edit| matches!(edit.path[depth], Step::Field(_))));
    for group in in_fields.chunk_by(|a, b| a.path[depth] == b.path[depth]) {
        let Step::Field(name) = &group[0].path[depth] else {
            continue;
        };
        match value(
            node.as_ref().and_then(|node| node.get(name)).cloned(),
            group,
            depth + 1,
        ) {
            Some(child) => node.get_or_insert_default().set(name, child),
            None => _ = node.as_mut().and_then(|node| node.remove(name)),
        }
    }
    if !in_items.is_empty()
        || here
            .iter()
            .any(|edit| matches!(edit.change, Change::Insert(..) | Change::Order(_)))
    {
        let existing = node.as_ref().and_then(Node::items);
        let items = list(existing.unwrap_or_default(), here, in_items, depth);
        if existing.is_some() || !items.is_empty() {
            node = Some(Node::list(items));
        }
    }
    node
}

fn list(existing: &[Node], here: &[&Edit], deeper: &[&Edit], depth: usize) -> Vec<Node> {
    let mut indexes = HashMap::new();
    let mut find = |step: &Step| match step {
        Step::Index(index) => Some(*index).filter(|index| *index < existing.len()),
        _ => indexes
            .entry(ItemKeys::of(step))
            .or_insert_with_key(|keys| keys.index(existing))
            .get(step)
            .copied(),
    };
    let mut visible: Vec<Option<Node>> = existing.iter().cloned().map(Some).collect();
    let mut hidden = Vec::new();
    for group in deeper.chunk_by(|a, b| a.path[depth] == b.path[depth]) {
        let step = &group[0].path[depth];
        if let Some(index) = find(step) {
            visible[index] = value(visible[index].take(), group, depth + 1);
        } else if matches!(step, Step::Item(_)) && group.iter().any(|edit| edit.adds()) {
            let position = group.iter().find_map(|edit| match edit.change {
                Change::Place(position) if edit.path.len() == depth + 1 => Some(position),
                _ => None,
            });
            hidden.extend(
                value(Some(step.bare_item()), group, depth + 1)
                    .map(|item| (position.unwrap_or(usize::MAX), item)),
            );
        }
    }
    for edit in here {
        match &edit.change {
            Change::Insert(position, item) => hidden.push((*position, item.clone())),
            Change::Order(order) => {
                reorder(&mut visible, order.iter().filter_map(&mut find).collect())
            }
            _ => {}
        }
    }
    hidden.sort_by_key(|(position, _)| *position);
    let mut visible = visible.into_iter().flatten();
    let mut items = Vec::new();
    for (position, item) in hidden {
        let gap = position.saturating_sub(items.len());
        items.extend(visible.by_ref().take(gap));
        items.push(item);
    }
    items.extend(visible);
    items
}

/// Rearranges the items at the given positions among themselves. Others stay where they are.
fn reorder(items: &mut [Option<Node>], order: Vec<usize>) {
    let taken: Vec<Option<Node>> = order
        .iter()
        .filter_map(|index| items[*index].take())
        .map(Some)
        .collect();
    let mut slots = order;
    slots.sort_unstable();
    slots.dedup();
    slots
        .into_iter()
        .zip(taken)
        .for_each(|(slot, item)| items[slot] = item);
}

impl Edit {
    /// An edit that comes from no annotation, and is only to be applied.
    pub(crate) fn plain(path: Vec<Step>, change: Change) -> Self {
        Self {
            path,
            change,
            parents: 0,
            no_place: false,
        }
    }

    /// Whether this makes the places on its path if they are missing.
    pub(crate) fn adds(&self) -> bool {
        !matches!(self.change, Change::Remove | Change::Order(_))
    }
}
