//! One entry of managedFields, read so that it can be asked what it owns.
//!
//! The guard compares the owners of the stored object with those of the one that was sent, to tell
//! what a write has done and who made it.

use std::collections::BTreeSet;

use super::{
    entries,
    field_sets::{Keys, are_tractable, field_key, owned, set_owned},
    identity,
    locator::{Locator, spell},
    text,
};
use crate::{
    json::{Node, Step},
    schema::Schema,
};

#[derive(Clone)]
pub(crate) struct Owner<'a> {
    pub(super) entry: &'a Node,
    /// What it owns. A repair changes these, and leaves `entry` as it was.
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
    let mut owners = Vec::new();
    for entry in entries(object) {
        let paths = owned(entry);
        owners.push(Owner { entry, paths });
    }
    owners
}

impl<'a> Owner<'a> {
    pub(crate) fn manager(&self) -> &'a str {
        text(self.entry, "manager")
    }

    pub(crate) fn api_version(&self) -> &'a str {
        text(self.entry, "apiVersion")
    }

    /// Whether this is its manager's entry for applies to the main resource.
    pub(crate) fn is_applier(&self) -> bool {
        text(self.entry, "operation") == "Apply" && text(self.entry, "subresource").is_empty()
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
        let path = ["metadata", "annotations", key].map(field_key);
        self.paths.contains(path.as_slice())
    }

    /// Whether it owns the leaf at `path`, in an object of the entry's version.
    pub(crate) fn owns(&self, places: &Places<'_>, path: &[Step]) -> bool {
        let Places { object, schema } = places;
        match object.positions(path) {
            Some(path) => self.paths.contains(&spell(object.root, schema, &path)),
            None => false,
        }
    }

    /// The entry, with what it owns now.
    pub(super) fn to_entry(&self) -> Node {
        let mut entry = self.entry.clone();
        set_owned(&mut entry, &self.paths);
        entry
    }
}
