//! Tells which item is which in a list without keys, after a client has edited it.
//!
//! An edit finds its item by position, and a writer can move items, change them, add and remove
//! them, all in one write. So a record remembers each such list as the other version showed it:
//!
//! - [`keys`] knows whether the author or the other version gives the items a key,
//! - [`defaults`] knows the values that the API server may add to them,
//! - [`marks`] keeps short hashes of the fields that set the items apart,
//! - [`matching`] pairs the items that were shown with those that came back, and
//! - [`positions`] rewrites the edits for where those are now.
//!
//! The first two ask the mapping, once for each pair of versions, with the made-up objects of
//! [`probe`].
//!
//! Items are always hashed in the version that the kept values belong to: at capture those of the
//! round trip, and at restore those of the converted write. So an item that the writer left alone
//! hashes the same both times, whatever the rules do to it.

mod defaults;
mod keys;
mod marks;
mod matching;
mod positions;
mod probe;

use std::cell::OnceCell;

use super::{Pace, budget::Budget};
use crate::{
    engine::Hop,
    json::{Finder, Node, Path, Step},
};
pub(super) use keys::field_names;
pub(crate) use keys::{Identities, ListIdentity, Table};
pub(crate) use marks::{
    CONVENTIONAL_NAMES, MAX_COLUMN_DEPTH as MAX_KEY_DEPTH, MAX_COLUMNS as MAX_KEY_FIELDS, Mark,
};
pub(super) use marks::{Column, Marks};
pub(super) use positions::follow;

/// A list as the other version showed it.
#[derive(Clone, Debug)]
pub(super) struct ShownList {
    pub(super) path: Path,
    /// A hash of each whole item, which finds those that have not changed.
    pub(super) fingerprints: Vec<String>,
    /// These find the items that have. A list lacks them if it needs none, if there was no room,
    /// or if release 0.1 kept it.
    pub(super) marks: Option<Marks>,
}

/// What an object of the other version converts to, with its defaults and without them.
///
/// The API server fills in defaults between capture and restore. Rules may rename and convert those
/// like any value, so they are taken out before the conversion.
pub(super) struct Views<'a> {
    /// From the other version to the one that the views are in.
    hop: Hop<'a>,
    /// The object as the other version has it.
    source: &'a Node,
    /// Neither view has `drop`ped fields, of which not even a hash may be kept.
    converted: Node,
    /// Made on first use, since it takes a conversion.
    undefaulted: OnceCell<Option<Node>>,
}

impl<'a> Views<'a> {
    pub(super) fn new(hop: Hop<'a>, source: &'a Node, converted: &Node) -> Self {
        Self {
            hop,
            source,
            converted: hop.to.without_dropped(converted),
            undefaulted: OnceCell::new(),
        }
    }

    pub(super) fn converted(&self) -> &Node {
        &self.converted
    }

    /// `None` if the source has no defaults in it, or cannot be converted without them.
    pub(super) fn undefaulted(&self) -> Option<&Node> {
        self.undefaulted
            .get_or_init(|| self.convert_without_defaults())
            .as_ref()
    }

    fn convert_without_defaults(&self) -> Option<Node> {
        let source = self.hop.from.schema.without_defaults(self.source)?;
        let converted = self.hop.there(&source).ok()?;
        Some(self.hop.to.without_dropped(&converted))
    }
}

/// Reads the lists of one object's [`Views`].
pub(super) struct Lists<'a> {
    /// From the version that the lists are in to the one that shows them.
    hop: Hop<'a>,
    identities: &'a Table,
    converted: Finder<'a>,
    undefaulted: Option<Finder<'a>>,
}

/// One list in both views. They have the same length.
struct Items<'a> {
    converted: &'a [Node],
    undefaulted: &'a [Node],
}

impl<'a> Lists<'a> {
    /// `None` if there is no time to find out how the lists are keyed.
    pub(super) fn new(views: &'a Views<'a>, pace: &Pace) -> Option<Self> {
        let hop = views.hop.reversed();
        Some(Self {
            hop,
            identities: hop.identities(pace)?,
            converted: Finder::new(views.converted()),
            undefaulted: views.undefaulted().map(Finder::new),
        })
    }

    /// Pays for hashing the list at this path. `false` if the budget is spent.
    pub(super) fn pay_for(&mut self, path: &[Step], budget: &Budget<'_>) -> bool {
        match self.converted.get(path) {
            Some(list) => budget.spend_on(list),
            None => true,
        }
    }

    /// What a record must hold to find the items of this list again.
    pub(super) fn remember(&mut self, path: &[Step]) -> ShownList {
        let items = self.items(path).undefaulted;
        let schema = &self.hop.from.schema;
        let identity = self.identities.of(&schema.pattern_of(path));
        ShownList {
            path: path.to_vec(),
            fingerprints: items.iter().map(Node::fingerprint).collect(),
            marks: Marks::of(items, &self.reader(path), identity),
        }
    }

    /// For each item that was shown, its position in the list that is now at `path`.
    fn find_again(&mut self, shown: &ShownList, path: &[Step]) -> Whereabouts {
        let items = self.items(path);
        Whereabouts {
            positions: matching::pair(shown, &items, &self.reader(path)),
            length: items.converted.len(),
        }
    }

    fn reader(&self, list: &[Step]) -> marks::Reader<'a> {
        marks::Reader::new(
            self.hop.from.schema.find(list),
            self.identities.defaults.at(list),
        )
    }

    fn items(&mut self, path: &[Step]) -> Items<'a> {
        let converted = self.converted.get(path).and_then(Node::items);
        let converted = converted.unwrap_or_default();
        let undefaulted = match self.undefaulted_items(path) {
            Some(items) if items.len() == converted.len() => items,
            // A list that is itself a default is gone from the second view.
            _ => converted,
        };
        Items {
            converted,
            undefaulted,
        }
    }

    fn undefaulted_items(&mut self, path: &[Step]) -> Option<&'a [Node]> {
        self.undefaulted.as_mut()?.get(path)?.items()
    }
}

/// What has become of a list that was shown.
struct Whereabouts {
    /// For each item that was shown, where it is now.
    positions: Vec<Option<usize>>,
    /// How many items there are now.
    length: usize,
}
