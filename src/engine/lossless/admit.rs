//! Anyone who can write an object can write its annotations, and the API server does not validate
//! what conversion makes of them. So this does.

use std::collections::{HashMap, HashSet};

use super::{Change, Edit, OVERFLOW_LABEL, split_key};
use crate::{
    json::{Finder, ItemKeys, Node, Step},
    schema::{Schema, names},
};

/// Names what an edit would break.
pub(super) fn check(edit: &Edit, root: &Schema) -> Result<(), &'static str> {
    match &edit.path[..] {
        [first, rest @ ..] if first.is_field("metadata") => {
            return check_metadata(rest, &edit.change);
        }
        [first, ..] if !first.is_field("apiVersion") && !first.is_field("kind") => {}
        _ => return Err("set of fields"),
    }
    let mut schema = root;
    for (depth, step) in edit.path.iter().enumerate() {
        let parent = schema;
        schema = parent
            .find(std::slice::from_ref(step))
            .ok_or("set of fields")?;
        if let Step::Item(_) = step {
            let keys = ItemKeys::of(step);
            let changes_identity = match edit.path.get(depth + 1) {
                Some(Step::Field(name)) => keys.0.is_empty() || keys.0.contains(name),
                Some(_) => true,
                None => matches!(edit.change, Change::Set(_)),
            };
            if changes_identity || parent.item_keys().is_some_and(|declared| declared != keys) {
                return Err("list keys");
            }
            // An item that the other version showed is found, never made.
            if depth >= edit.parents {
                check_identity(&step.bare_item(), schema)?;
            }
        }
    }
    match &edit.change {
        Change::Set(value) => schema.validate(value),
        Change::Insert(_, item) => schema.item().ok_or("type")?.validate(item),
        Change::Place(_) if !matches!(edit.path.last(), Some(Step::Item(_))) => Err("type"),
        Change::Order(_) if schema.item().is_none() => Err("type"),
        Change::Remove | Change::Place(_) | Change::Order(_) => Ok(()),
    }
}

/// An item's keys alone may be fewer fields than its schema asks for.
fn check_identity(item: &Node, schema: &Schema) -> Result<(), &'static str> {
    match item
        .fields()
        .filter(|_| schema.of_type.admits(item.token()))
    {
        Some(keys) => keys
            .iter()
            .try_for_each(|(name, key)| schema.field(name).ok_or("list keys")?.validate(key)),
        None => schema.validate(item),
    }
}

fn check_metadata(path: &[Step], change: &Change) -> Result<(), &'static str> {
    let [Step::Field(map), Step::Field(key)] = path else {
        return Err("set of fields");
    };
    let is_label = map.as_str() == "labels";
    let ours = key.as_str() == OVERFLOW_LABEL || split_key(key).is_some();
    if !(is_label || map.as_str() == "annotations") || !names::is_key(map, key) || ours {
        return Err("set of fields");
    }
    match change {
        Change::Remove => Ok(()),
        Change::Set(Node::String(text)) if !is_label || names::is_label_value(text) => Ok(()),
        _ => Err("type"),
    }
}

/// Checks the containers that edits add to, once they all have.
pub(super) struct Containers<'a> {
    before: Finder<'a>,
    after: Finder<'a>,
    root: &'a Schema,
    verdicts: HashMap<&'a [Step], bool>,
}

impl<'a> Containers<'a> {
    pub(super) fn new(before: &'a Node, after: &'a Node, root: &'a Schema) -> Self {
        Self {
            before: Finder::new(before),
            after: Finder::new(after),
            root,
            verdicts: HashMap::new(),
        }
    }

    /// Whether a container on the edit's path has become too large, or has one identity twice.
    pub(super) fn spoiled_by(&mut self, edit: &'a Edit) -> bool {
        let mut schema = self.root;
        for depth in 1..=edit.path.len() {
            let Some(inner) = schema.find(&edit.path[depth - 1..depth]) else {
                return false;
            };
            schema = inner;
            let by_position = match edit.path.get(depth) {
                Some(step) => matches!(step, Step::Index(_)),
                None => matches!(edit.change, Change::Insert(..)),
            };
            let can_grow = depth >= edit.parents
                && schema
                    .limits
                    .as_ref()
                    .is_some_and(|limits| limits.max_size.is_some());
            if can_grow || (by_position && schema.list_keys.is_some()) {
                let path = &edit.path[..depth];
                let verdict = self.verdicts.entry(path).or_insert_with(|| {
                    excess(self.after.get(path), schema) > excess(self.before.get(path), schema)
                });
                if *verdict {
                    return true;
                }
            }
        }
        false
    }
}

/// How many children are over the limit or repeat an identity.
fn excess(node: Option<&Node>, schema: &Schema) -> usize {
    let items = node.and_then(Node::items).unwrap_or_default();
    let size = items.len() + node.and_then(Node::fields).map_or(0, <[_]>::len);
    let most = schema
        .limits
        .as_ref()
        .and_then(|limits| limits.max_size)
        .unwrap_or(usize::MAX);
    let mut seen = HashSet::new();
    let repeats = schema.item_keys().map_or(0, |keys| {
        items
            .iter()
            .filter_map(|item| keys.identify(item))
            .filter(|identity| !seen.insert(identity.clone()))
            .count()
    });
    size.saturating_sub(most) + repeats
}
