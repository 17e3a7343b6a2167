//! Finds the lists and maps that are too large for their schema, or have one key twice.
//!
//! Each of a few kept items can be valid, and the list still too long with them, since the writer
//! has added items of its own. So this is checked on the object with all edits made. Only growth
//! counts: a list that the writer has sent too long is not the fault of an edit that adds nothing
//! to its length.

use std::collections::{HashMap, HashSet};

use super::{Change, Edit};
use crate::{
    json::{Finder, Node, Step},
    schema::Schema,
};

/// Compares the lists and maps of an object before and after its edits.
pub(super) struct Containers<'a> {
    before: Finder<'a>,
    after: Finder<'a>,
    root: &'a Schema,
    /// The answers so far, since thousands of edits can lie in one container.
    has_grown_worse: HashMap<&'a [Step], bool>,
}

impl<'a> Containers<'a> {
    pub(super) fn new(before: &'a Node, after: &'a Node, root: &'a Schema) -> Self {
        Self {
            before: Finder::new(before),
            after: Finder::new(after),
            root,
            has_grown_worse: HashMap::new(),
        }
    }

    /// The number of steps to a container on the edit's path that has become too large, or has one
    /// key twice.
    pub(super) fn overfilled_by(&mut self, edit: &'a Edit) -> Option<usize> {
        let mut schema = self.root;
        for depth in 1..=edit.path.len() {
            schema = schema.step(&edit.path[depth - 1])?;
            // Further out, the edit only passes through a child that was shown, and adds none.
            let may_outgrow = depth >= edit.shown_depth && schema.max_size().is_some();
            // An edit that finds its item by key cannot make a second with that key.
            let is_by_position = match edit.path.get(depth) {
                Some(step) => matches!(step, Step::Index(_)),
                None => matches!(edit.change, Change::Insert(..)),
            };
            let may_repeat = is_by_position && schema.list_keys.is_some();
            if (may_outgrow || may_repeat) && self.has_grown_worse(&edit.path[..depth], schema) {
                return Some(depth);
            }
        }
        None
    }

    fn has_grown_worse(&mut self, path: &'a [Step], schema: &Schema) -> bool {
        if let Some(known) = self.has_grown_worse.get(path) {
            return *known;
        }
        let before = self.before.get(path).map_or(0, |node| excess(node, schema));
        let after = self.after.get(path).map_or(0, |node| excess(node, schema));
        self.has_grown_worse.insert(path, after > before);
        after > before
    }
}

/// How many children of a list or map are over its limit, or repeat a key.
pub(super) fn excess(container: &Node, schema: &Schema) -> usize {
    let items = container.items().unwrap_or_default();
    let fields = container.fields().unwrap_or_default();
    let size = items.len() + fields.len();
    let mut excess = size.saturating_sub(schema.max_size().unwrap_or(usize::MAX));

    if let Some(keys) = schema.item_keys() {
        let mut seen = HashSet::new();
        for item in items {
            if let Some(key) = keys.identify(item)
                && !seen.insert(key)
            {
                excess += 1;
            }
        }
    }
    excess
}
