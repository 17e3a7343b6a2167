//! Goes between a path in managedFields and its place in an object.
//!
//! A [`Locator`] finds that `f:ports`, `k:{"name":"web"}` is `ports[2]` in this object, and [`spell`]
//! goes the other way. That takes the schema, which says what a list's keys are.

use std::{cell::RefCell, collections::HashMap};

use super::field_sets::{Keys, field_key, split_tag};
use crate::{
    json::{ItemKeys, Node, Path, Step},
    schema::Schema,
};

/// Finds the places that paths name in one object, and indexes each list once.
pub(super) struct Locator<'a> {
    pub(super) root: &'a Node,
    /// By the address of a list's items, and the keys that they were asked for by.
    lists: RefCell<HashMap<(*const Node, ItemKeys), Positions>>,
}

/// Where in a list each identity first occurs.
type Positions = HashMap<Step, usize>;

impl<'a> Locator<'a> {
    pub(super) fn new(root: &'a Node) -> Self {
        Self {
            root,
            lists: RefCell::default(),
        }
    }

    /// The place by positions, and its value.
    pub(super) fn locate(&self, keys: &[String]) -> Option<(Path, &'a Node)> {
        let mut node = self.root;
        let mut path = Path::new();
        for key in keys {
            let step = match split_tag(key)? {
                ("f:", name) => Step::Field(name.into()),
                ("k:", keys) => self.item(node, &Step::Item(keys.into()))?,
                (_, member) => self.item(node, &Step::Item(format!("[{member}]").into()))?,
            };
            node = node.child(&step)?;
            path.push(step);
        }
        Some((path, node))
    }

    pub(super) fn value(&self, keys: &[String]) -> Option<&'a Node> {
        let (_, value) = self.locate(keys)?;
        Some(value)
    }

    pub(super) fn has(&self, keys: &[String]) -> bool {
        self.locate(keys).is_some()
    }

    /// The same place with each key replaced by its item's position, if the object has it.
    pub(super) fn positions(&self, path: &[Step]) -> Option<Path> {
        let mut node = self.root;
        let mut positions = Path::new();
        for step in path {
            let step = match step {
                Step::Item(_) => self.item(node, step)?,
                other => other.clone(),
            };
            node = node.child(&step)?;
            positions.push(step);
        }
        Some(positions)
    }

    /// The position in `list` of the item that has this identity.
    fn item(&self, list: &Node, identity: &Step) -> Option<Step> {
        let items = list.items()?;
        let mut lists = self.lists.borrow_mut();
        let positions = lists
            .entry((items.as_ptr(), ItemKeys::of(identity)))
            .or_insert_with_key(|(_, keys)| keys.index(items));
        if let Some(position) = positions.get(identity) {
            return Some(Step::Index(*position));
        }

        // A key that has its default is in the path, but conversion does not fill it in. So
        // `k:{"port":80,"protocol":"TCP"}` may be `{"port": 80}`, which the index leaves out.
        if positions.len() == items.len() {
            return None;
        }
        let wanted = identity.bare_item();
        let position = items.iter().position(|item| agrees(item, &wanted))?;
        Some(Step::Index(position))
    }
}

/// The path of the leaf, as server-side apply counts leaves, that a place is or lies in.
///
/// An atomic value is one leaf, and so is a list without keys, or a member of a set.
pub(super) fn spell(mut node: &Node, mut schema: &Schema, path: &[Step]) -> Keys {
    let mut keys = Keys::new();
    for step in path {
        if schema.atomic {
            break;
        }
        let Some(child) = node.child(step) else {
            break;
        };
        match (step, &schema.list_keys) {
            (Step::Field(name), _) => keys.push(field_key(name)),
            (_, None) => break,
            (_, Some(names)) if names.is_empty() => {
                keys.push(format!("v:{}", child.compact()));
                break;
            }
            (_, Some(_)) => keys.push(item_key(child, schema)),
        }
        node = child;
        schema = schema.step(step).unwrap_or(Schema::any());
    }
    keys
}

/// Whether an item has each of the `wanted` keys, or else lacks it.
fn agrees(item: &Node, wanted: &Node) -> bool {
    let Some(keys) = wanted.fields() else {
        return false;
    };
    let mut keys = keys.iter();
    item.is_object() && keys.all(|(name, key)| item.get(name).is_none_or(|own| own == key))
}

/// `k:{"name":"web"}`. As in the API server, a key that the item lacks has its default.
fn item_key(item: &Node, list: &Schema) -> String {
    let mut identity = Vec::new();
    for name in list.list_keys.iter().flatten() {
        if let Some(key) = item.get(name).cloned().or_else(|| default_key(list, name)) {
            identity.push((name.into(), key));
        }
    }
    format!("k:{}", Node::object(identity).compact())
}

fn default_key(list: &Schema, name: &str) -> Option<Node> {
    let default = list.item()?.field(name)?.default.as_deref()?;
    Some(Node::from(default))
}
