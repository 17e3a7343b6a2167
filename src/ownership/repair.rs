//! Undoes in managedFields what the guard has undone in an object.
//!
//! The API server settles ownership before admission. If a v1 client drops the annotation that holds
//! v2's `zone`, then `zone` has lost its owner by the time the guard puts the annotation back.

use std::collections::BTreeSet;

use super::{
    Owner, entries,
    field_sets::{Keys, Locator, are_tractable},
    owners, summary,
};
use crate::{
    engine::{Report, Route},
    json::Node,
};

/// One place or one object, at the three moments of a write.
struct Moments<T> {
    stored: T,
    sent: T,
    mended: T,
}

/// Sets the managedFields of `mended`, which the guard has made of `sent`, to what they would be had
/// the client sent that. `stored` is `null` in a create.
pub(crate) fn repair(route: &Route, stored: &Node, sent: &Node, mended: &mut Node) {
    let can_be_read = are_tractable(entries(stored)) && are_tractable(entries(sent));
    if !can_be_read || is_wiped(route, stored, sent) {
        return;
    }
    let before = owners(stored);
    let mut after = owners(sent);
    for owner in &before {
        if !after.iter().any(|now| now.is(owner)) {
            after.push(Owner {
                entry: owner.entry,
                paths: BTreeSet::new(),
            });
        }
    }
    let api_versions: BTreeSet<&str> = after.iter().map(Owner::api_version).collect();
    for api_version in api_versions {
        let view = |object: &Node| match object {
            Node::Null => Some(Node::Null),
            _ => route
                .convert(object, api_version, &mut Report::default())
                .ok(),
        };
        let (Some(stored), Some(sent), Some(mended)) = (view(stored), view(sent), view(mended))
        else {
            continue;
        };
        let views = Moments {
            stored: Locator::new(&stored),
            sent: Locator::new(&sent),
            mended: Locator::new(&mended),
        };
        for owner in &mut after {
            if owner.api_version() == api_version {
                mend(owner, &before, &views);
            }
        }
    }
    let entries = in_the_servers_order(after, stored);
    mended.edit("metadata", |metadata| {
        if entries.is_empty() {
            metadata.remove("managedFields");
        } else {
            metadata.set("managedFields", Node::list(entries));
        }
    });
}

/// Whether a write has lost all entries, though something that they owned is still there.
pub(crate) fn is_wiped(route: &Route, stored: &Node, sent: &Node) -> bool {
    let has_something_left = |owner: &Owner<'_>| {
        let Ok(view) = route.convert(sent, owner.api_version(), &mut Report::default()) else {
            return true;
        };
        let view = Locator::new(&view);
        owner.paths.iter().any(|path| view.locate(path).is_some())
    };
    entries(sent).is_empty() && owners(stored).iter().any(has_something_left)
}

fn mend(owner: &mut Owner<'_>, before: &[Owner<'_>], views: &Moments<Locator<'_>>) {
    // An applier that has moved to another version has given up all that it had in the last.
    let is_same =
        |earlier: &&Owner<'_>| earlier.is(owner) && earlier.api_version() == owner.api_version();
    let none = BTreeSet::new();
    let had = before
        .iter()
        .find(is_same)
        .map_or(&none, |owner| &owner.paths);
    owner
        .paths
        .retain(|path| had.contains(path) || !views.at(path).was_not_written(path));
    for path in had {
        if !owner.paths.contains(path) && views.at(path).was_put_back() {
            owner.paths.insert(path.clone());
        }
    }
}

impl<'a> Moments<Locator<'a>> {
    fn at(&self, path: &Keys) -> Moments<Option<&'a Node>> {
        let value = |view: &Locator<'a>| view.locate(path).map(|(_, value)| value);
        Moments {
            stored: value(&self.stored),
            sent: value(&self.sent),
            mended: value(&self.mended),
        }
    }
}

impl Moments<Option<&Node>> {
    /// Whether the guard has refused what the client sent for an annotation, or for the map of them.
    fn was_not_written(&self, path: &Keys) -> bool {
        match &path[..] {
            [first, ..] if first != "f:metadata" => false,
            [_, _, _] => self.sent != self.mended,
            _ => self.sent.is_some() && self.mended.is_none(),
        }
    }

    /// Whether the place was removed or changed only by what the guard has undone.
    fn was_put_back(&self) -> bool {
        self.mended.is_some()
            && self.sent != self.mended
            && (self.sent.is_none() || self.mended == self.stored)
    }
}

/// The API server skips a write that changes nothing. If it did not, a controller that sets its own
/// annotations over ours would wake itself for ever.
fn in_the_servers_order(mut owners: Vec<Owner<'_>>, stored: &Node) -> Vec<Node> {
    owners.retain(|owner| !owner.paths.is_empty());
    owners.sort_by_key(|owner| {
        ["operation", "time", "manager", "apiVersion", "subresource"].map(|name| owner.text(name))
    });
    let mended: Vec<Node> = owners.iter().map(Owner::to_entry).collect();
    if summary(&mended) == summary(entries(stored)) {
        return entries(stored).to_vec();
    }
    mended
}
