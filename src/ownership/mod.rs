//! managedFields: the API server's record of who owns which field, each in the owner's version.

mod field_sets;
mod owners;
mod repair;
mod retire;

use std::collections::{BTreeMap, BTreeSet};

use crate::json::Node;
use field_sets::{Keys, owned};
pub(crate) use owners::{Owner, Places, owners};
pub(crate) use repair::{is_wiped, repair};
pub(crate) use retire::retire;

/// The field manager of `migrate`.
pub(crate) const MIGRATE_MANAGER: &str = "hubspoke-migrate";

/// The field manager with which an operator removes what the guard and the policy protect.
pub(crate) const OVERRIDE_MANAGER: &str = "hubspoke-override";

/// What tells one entry from another. A manager has one for all its applies, and one for its
/// updates through each version.
fn identity(entry: &Node) -> [&str; 4] {
    let text = |name: &str| entry.get(name).and_then(Node::as_str).unwrap_or_default();
    [
        text("manager"),
        text("operation"),
        text("subresource"),
        if text("operation") == "Apply" {
            ""
        } else {
            text("apiVersion")
        },
    ]
}

pub(crate) fn entries(object: &Node) -> &[Node] {
    object
        .at(&["metadata", "managedFields"])
        .and_then(Node::items)
        .unwrap_or_default()
}

/// Who owns what, in a form that can be compared.
pub(crate) fn summary(entries: &[Node]) -> BTreeMap<[&str; 4], (Option<&Node>, BTreeSet<Keys>)> {
    entries
        .iter()
        .map(|entry| (identity(entry), (entry.get("apiVersion"), owned(entry))))
        .filter(|(_, (_, paths))| !paths.is_empty())
        .collect()
}
