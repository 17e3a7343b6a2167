//! The sets of paths in managedFields.
//!
//! The API server answers 200 to a malformed set and then ignores it, so every form here is
//! exactly its own.

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
};

use crate::{
    json::{ItemKeys, Node, Path, Step},
    schema::Schema,
};

/// A path as `fieldsV1` spells it: `f:name`, `k:{"key":1}`, `v:"member"`.
pub(super) type Keys = Vec<String>;

/// On average. A path of twenty ordinary steps takes less.
const BYTES_PER_PATH: usize = 1024;
const LEAST_BYTES: usize = 256 << 10;

/// Twice what the largest managedFields that etcd takes come to, if their paths are ordinary.
const MOST_BYTES: usize = 48 << 20;

fn decode(fields: &Node, path: &mut Keys, found: &mut BTreeSet<Keys>) {
    for (key, child) in fields.fields().unwrap_or_default() {
        if key.as_str() == "." {
            found.insert(path.clone());
            continue;
        }
        // Go and we escape differently.
        let canonical = key
            .split_at_checked(2)
            .filter(|(tag, _)| matches!(*tag, "k:" | "v:"));
        let canonical = canonical.and_then(|(tag, json)| {
            Some(format!(
                "{tag}{}",
                Node::parse(json.to_owned(), 0).ok()?.compact()
            ))
        });
        path.push(canonical.unwrap_or_else(|| key.to_string()));
        found.extend(child.is_empty_container().then(|| path.clone()));
        decode(child, path, found);
        path.pop();
    }
}

pub(super) fn owned(entry: &Node) -> BTreeSet<Keys> {
    let mut found = BTreeSet::new();
    decode(
        entry.get("fieldsV1").unwrap_or(&Node::Null),
        &mut Vec::new(),
        &mut found,
    );
    found
}

/// Whether the entries can be read as sets of paths in memory that is in proportion to their text. One
/// long key above many leaves is repeated in the path of each.
pub(super) fn are_tractable(entries: &[Node]) -> bool {
    fn measure(fields: &Node, above: usize, leaves: &mut usize) -> usize {
        *leaves += 1;
        let mut bytes = above;
        for (key, child) in fields.fields().unwrap_or_default() {
            let own = above + size_of::<String>() + key.len();
            bytes = bytes.saturating_add(measure(child, own, leaves));
        }
        bytes
    }
    let mut leaves = 0;
    let mut bytes = 0_usize;
    for fields in entries.iter().filter_map(|entry| entry.get("fieldsV1")) {
        bytes = bytes.saturating_add(measure(fields, 0, &mut leaves));
    }
    bytes <= (leaves * BYTES_PER_PATH).clamp(LEAST_BYTES, MOST_BYTES)
}

pub(super) fn encode(paths: &[&Keys], depth: usize) -> Node {
    let field = |group: &[&Keys]| match group[0].get(depth) {
        Some(key) => Some((key.as_str().into(), encode(group, depth + 1))),
        None => (paths.len() > 1).then(|| (".".into(), Node::empty_object())),
    };
    Node::object(
        paths
            .chunk_by(|a, b| a.get(depth) == b.get(depth))
            .filter_map(field)
            .collect(),
    )
}

type Positions = HashMap<Step, usize>;

/// Finds the places that paths name in one object, and indexes each list once.
pub(super) struct Locator<'a> {
    pub(super) root: &'a Node,
    lists: RefCell<HashMap<(*const Node, ItemKeys), Positions>>,
}

impl<'a> Locator<'a> {
    pub(super) fn new(root: &'a Node) -> Self {
        Self {
            root,
            lists: RefCell::default(),
        }
    }

    /// The place by positions, and its value.
    pub(super) fn locate(&self, keys: &[String]) -> Option<(Path, &'a Node)> {
        let (mut node, mut path) = (self.root, Vec::new());
        for key in keys {
            let step = match key.split_at_checked(2)? {
                ("f:", name) => Step::Field(name.into()),
                ("k:", keys) => self.item(node.items()?, &Step::Item(keys.into()))?,
                (_, member) => {
                    self.item(node.items()?, &Step::Item(format!("[{member}]").into()))?
                }
            };
            node = node.child(&step)?;
            path.push(step);
        }
        Some((path, node))
    }

    /// The same place with each key replaced by its item's position, if the object has it.
    pub(super) fn positions(&self, path: &[Step]) -> Option<Path> {
        let mut node = self.root;
        let mut positions = Vec::new();
        for step in path {
            let step = match step {
                Step::Item(_) => self.item(node.items()?, step)?,
                other => other.clone(),
            };
            node = node.child(&step)?;
            positions.push(step);
        }
        Some(positions)
    }

    fn item(&self, items: &[Node], identity: &Step) -> Option<Step> {
        let mut lists = self.lists.borrow_mut();
        let index = lists
            .entry((items.as_ptr(), ItemKeys::of(identity)))
            .or_insert_with_key(|(_, keys)| keys.index(items));
        // A key that has its default is in the path, but conversion does not fill it in.
        let agrees = |item: &Node| {
            let wanted = identity.bare_item();
            wanted.fields().is_some_and(|keys| {
                item.is_object()
                    && keys
                        .iter()
                        .all(|(name, key)| item.get(name).is_none_or(|own| own == key))
            })
        };
        index
            .get(identity)
            .copied()
            .or_else(|| {
                items
                    .iter()
                    .position(agrees)
                    .filter(|_| index.len() < items.len())
            })
            .map(Step::Index)
    }
}

/// The path of the leaf, as server-side apply counts leaves, that a place is or lies in.
pub(super) fn spell(mut node: &Node, mut schema: &Schema, path: &[Step]) -> Keys {
    let mut keys = Vec::new();
    for step in path {
        let Some(child) = node.child(step).filter(|_| !schema.atomic) else {
            break;
        };
        let (key, inner) = match (step, &schema.list_keys) {
            (Step::Field(name), _) => (format!("f:{}", name.as_str()), schema.field(name)),
            (_, Some(names)) if names.is_empty() => {
                return [keys, vec![format!("v:{}", child.compact())]].concat();
            }
            (_, Some(names)) => {
                let default = |name: &str| {
                    schema
                        .item()?
                        .field(name)?
                        .default
                        .as_deref()
                        .map(Node::from)
                };
                let identity = names.iter().filter_map(|name| {
                    Some((
                        name.into(),
                        child.get(name).cloned().or_else(|| default(name))?,
                    ))
                });
                (
                    format!("k:{}", Node::object(identity.collect()).compact()),
                    schema.item(),
                )
            }
            (_, None) => break,
        };
        keys.push(key);
        (node, schema) = (child, inner.unwrap_or(Schema::any()));
    }
    keys
}
