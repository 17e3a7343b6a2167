//! Carries out edits, all in one walk over the object.
//!
//! Sorted by path, the edits under any one place form a run: first those of the place itself, then
//! those in its fields, then those in its items. So the walk hands each child its run, rebuilds
//! only the containers on the way, and shares everything else with the old object.
//!
//! A position in a path always means the list as it was before any edit. Hidden items go in last.
//! Nothing here fails: an edit that sets a field makes the objects above it, and one whose position
//! does not exist does nothing.

use std::collections::HashMap;

use super::{Change, Edit};
use crate::json::{ItemKeys, Node, Step};

/// The object with the edits made. Every container is rebuilt once, however many edits it gets.
pub(crate) fn apply<'a>(object: &Node, edits: impl IntoIterator<Item = &'a Edit>) -> Node {
    let mut edits: Vec<&Edit> = edits.into_iter().collect();
    edits.sort_by(|a, b| a.path.cmp(&b.path));
    edited(Some(object.clone()), &edits, 0).unwrap_or_default()
}

/// What becomes of one place. `None` is no value, before or after.
///
/// The `edits` are sorted, and share their first `depth` steps, which lead to `node`.
fn edited(mut node: Option<Node>, edits: &[&Edit], depth: usize) -> Option<Node> {
    let (here, deeper) = edits.split_at(edits.partition_point(|edit| edit.path.len() == depth));
    let mut changes_items = false;
    for edit in here {
        match &edit.change {
            Change::Set(value) => node = Some(value.clone()),
            Change::Remove => node = None,
            Change::Insert(..) | Change::Order(_) => changes_items = true,
            // The list around this item has placed it.
            Change::Place(_) => {}
        }
    }

    let first_item = deeper.partition_point(|edit| matches!(edit.path[depth], Step::Field(_)));
    let (in_fields, in_items) = deeper.split_at(first_item);
    if !in_fields.is_empty() {
        node = edited_fields(node, in_fields, depth);
    }
    if changes_items || !in_items.is_empty() {
        let existing = node.as_ref().and_then(Node::items);
        let items = edited_items(existing.unwrap_or_default(), here, in_items, depth);
        if existing.is_some() || !items.is_empty() {
            node = Some(Node::list(items));
        }
    }
    node
}

/// Merges the edits into the fields in one pass, since both are sorted by name.
fn edited_fields(node: Option<Node>, edits: &[&Edit], depth: usize) -> Option<Node> {
    let existing = node.as_ref().and_then(Node::fields);
    let mut rest = existing.unwrap_or_default();
    let mut fields = Vec::with_capacity(rest.len() + 1);
    for group in edits.chunk_by(|a, b| a.path[depth] == b.path[depth]) {
        let Step::Field(name) = &group[0].path[depth] else {
            continue;
        };
        let (earlier, later) = rest.split_at(rest.partition_point(|(other, _)| other < name));
        fields.extend_from_slice(earlier);
        rest = later;

        let mut old = None;
        if let [(next, value), after @ ..] = rest
            && next == name
        {
            old = Some(value.clone());
            rest = after;
        }
        if let Some(value) = edited(old, group, depth + 1) {
            fields.push((name.clone(), value));
        }
    }
    fields.extend_from_slice(rest);

    // Removing a field makes no parent for it.
    if existing.is_none() && fields.is_empty() {
        return node;
    }
    Some(Node::sorted_object(fields))
}

/// `here` has the edits of the list itself, and `deeper` those in its items.
fn edited_items(existing: &[Node], here: &[&Edit], deeper: &[&Edit], depth: usize) -> Vec<Node> {
    let mut positions = Positions::new(existing);
    let mut visible: Vec<Option<Node>> = existing.iter().cloned().map(Some).collect();
    let mut hidden = Vec::new();
    for group in deeper.chunk_by(|a, b| a.path[depth] == b.path[depth]) {
        let step = &group[0].path[depth];
        if let Some(position) = positions.of(step) {
            visible[position] = edited(visible[position].take(), group, depth + 1);
        } else if matches!(step, Step::Item(_))
            && group.iter().any(|edit| edit.adds())
            && let Some(item) = edited(Some(step.bare_item()), group, depth + 1)
        {
            // A keyed item that the list lacks is made from its keys, and filled by its edits.
            hidden.push((stated_position(group, depth + 1), item));
        }
    }

    for edit in here {
        match &edit.change {
            Change::Insert(position, item) => hidden.push((*position, item.clone())),
            Change::Order(order) => {
                let order = order.iter().filter_map(|step| positions.of(step));
                reorder(&mut visible, order.collect());
            }
            _ => {}
        }
    }
    interleave(visible, hidden)
}

/// Where a hidden keyed item goes. One that has lost its position goes last.
fn stated_position(edits: &[&Edit], item_depth: usize) -> usize {
    for edit in edits {
        if let Change::Place(position) = edit.change
            && edit.path.len() == item_depth
        {
            return position;
        }
    }
    usize::MAX
}

/// Puts each hidden item at its position, or as near to it as the visible ones allow.
fn interleave(visible: Vec<Option<Node>>, mut hidden: Vec<(usize, Node)>) -> Vec<Node> {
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
///
/// `[a, b, c, d]` with the order `[3, 0]` becomes `[d, b, c, a]`.
pub(super) fn reorder<T>(items: &mut [Option<T>], order: Vec<usize>) {
    let mut taken = Vec::new();
    let mut slots = Vec::new();
    for position in order {
        if let Some(item) = items.get_mut(position).and_then(Option::take) {
            taken.push(item);
            slots.push(position);
        }
    }
    slots.sort_unstable();
    for (slot, item) in slots.into_iter().zip(taken) {
        items[slot] = Some(item);
    }
}

/// Finds the items of one list.
struct Positions<'a> {
    items: &'a [Node],
    /// Made for the first key that is asked for. All edits of a list use the same key fields, so a
    /// forged annotation cannot have the list indexed again and again.
    by_key: Option<HashMap<Step, usize>>,
}

impl<'a> Positions<'a> {
    fn new(items: &'a [Node]) -> Self {
        Self {
            items,
            by_key: None,
        }
    }

    fn of(&mut self, step: &Step) -> Option<usize> {
        match step {
            Step::Field(_) => None,
            Step::Index(position) => (*position < self.items.len()).then_some(*position),
            Step::Item(_) => {
                let by_key = self
                    .by_key
                    .get_or_insert_with(|| ItemKeys::of(step).index(self.items));
                by_key.get(step).copied()
            }
        }
    }
}
