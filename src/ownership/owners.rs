//! One entry of managedFields, read so that it can be asked what it owns.

use std::collections::BTreeSet;

use super::{
    entries,
    field_sets::{Keys, Locator, are_tractable, encode, owned, spell},
    identity,
};
use crate::{
    json::{Node, Step},
    schema::Schema,
};

#[derive(Clone)]
pub(crate) struct Owner<'a> {
    pub(super) entry: &'a Node,
    pub(super) paths: BTreeSet<Keys>,
}

/// An object about whose places owners can be asked.
pub(crate) struct Places<'a> {
    object: Locator<'a>,
    schema: &'a Schema,
}

impl<'a> Places<'a> {
    pub(crate) fn new(object: &'a Node, schema: &'a Schema) -> Self {
        Self {
            object: Locator::new(object),
            schema,
        }
    }
}

/// There are none if reading them would take too much memory.
pub(crate) fn owners(object: &Node) -> Vec<Owner<'_>> {
    if !are_tractable(entries(object)) {
        return Vec::new();
    }
    let read = |entry| Owner {
        entry,
        paths: owned(entry),
    };
    entries(object).iter().map(read).collect()
}

impl<'a> Owner<'a> {
    pub(super) fn text(&self, name: &str) -> &'a str {
        let field = self.entry.get(name);
        field.and_then(Node::as_str).unwrap_or_default()
    }

    pub(crate) fn manager(&self) -> &'a str {
        self.text("manager")
    }

    pub(crate) fn api_version(&self) -> &'a str {
        self.text("apiVersion")
    }

    /// Whether this is its manager's entry for applies to the main resource.
    pub(crate) fn is_applier(&self) -> bool {
        self.text("operation") == "Apply" && self.text("subresource").is_empty()
    }

    /// Whether the two are one entry, before and after a write.
    pub(crate) fn is(&self, other: &Owner<'_>) -> bool {
        identity(self.entry) == identity(other.entry)
    }

    /// Whether no write has touched this entry since it was `earlier`.
    pub(crate) fn is_unchanged_since(&self, earlier: &Owner<'_>) -> bool {
        self.entry == earlier.entry
    }

    /// Whether it owns something that it did not own as `earlier`.
    pub(crate) fn has_grown_since(&self, earlier: Option<&Owner<'_>>) -> bool {
        earlier.is_none_or(|earlier| !self.paths.is_subset(&earlier.paths))
    }

    pub(crate) fn owns_annotation(&self, key: &str) -> bool {
        self.paths.contains(&annotation_path(key))
    }

    /// Whether it owns the leaf at `path`, in an object of the entry's version.
    pub(crate) fn owns(&self, places: &Places<'_>, path: &[Step]) -> bool {
        let Places { object, schema } = places;
        let positions = object.positions(path);
        positions.is_some_and(|path| self.paths.contains(&spell(object.root, schema, &path)))
    }

    pub(super) fn to_entry(&self) -> Node {
        let paths: Vec<&Keys> = self.paths.iter().collect();
        let mut entry = self.entry.clone();
        entry.set("fieldsV1", encode(&paths, 0));
        entry
    }
}

fn annotation_path(key: &str) -> Keys {
    ["metadata", "annotations", key]
        .map(|name| format!("f:{name}"))
        .into()
}
