//! Works out who changed an annotation.
//!
//! A review does not say. But the API server has already entered what the client changed in
//! managedFields, so a change that is not there came later: from the round trips of an apply, or from
//! a webhook that ran before us.

use std::collections::{BTreeSet, HashMap};

use super::Case;
use crate::{
    engine::{Version, lossless, split_api_version},
    json::{Finder, Node, Path, Text},
    ownership::{MIGRATE_MANAGER, OVERRIDE_MANAGER, Owner, Places, is_wiped, owners},
};

/// What becomes of a change to an annotation.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    Undone,
    Stands,
}

pub(super) struct Write<'a> {
    case: &'a Case<'a>,
    before: Vec<Owner<'a>>,
    after: Vec<Owner<'a>>,
    /// The writer's entry, if this is a server-side apply.
    pub(super) applier: Option<Owner<'a>>,
}

impl<'a> Write<'a> {
    pub(super) fn new(case: &'a Case<'a>) -> Self {
        let mut write = Self {
            case,
            before: owners(case.stored),
            after: owners(case.sent),
            applier: None,
        };
        write.applier = write.find_applier().cloned();
        write
    }

    /// An apply arrives as an update, in which its manager's entry has changed. One that changes only
    /// values, twice in a second, is taken for an update. It gives up nothing, so that does no harm.
    fn find_applier(&self) -> Option<&Owner<'a>> {
        let mut applier = None;
        for owner in &self.after {
            if owner.manager() != self.case.manager || !self.is_in_this_version(owner) {
                continue;
            }
            let earlier = self.earlier(owner);
            if !owner.is_applier() && owner.has_grown_since(earlier) {
                return None;
            }
            if owner.is_applier() && !earlier.is_some_and(|then| owner.is_unchanged_since(then)) {
                applier = Some(owner);
            }
        }
        applier
    }

    fn earlier(&self, owner: &Owner<'_>) -> Option<&Owner<'a>> {
        self.before.iter().find(|earlier| earlier.is(owner))
    }

    fn is_in_this_version(&self, owner: &Owner<'_>) -> bool {
        owner.api_version() == self.case.version.api_version
    }

    fn may_remove_anything(&self) -> bool {
        [MIGRATE_MANAGER, OVERRIDE_MANAGER].contains(&self.case.manager)
    }

    /// The API server drops all entries if it cannot convert the object to the version of one. This is
    /// the policy's test, for clusters that have no policies.
    pub(super) fn wipes_ownership(&self) -> bool {
        let is_known = |owner: &Owner<'_>| {
            let (_, version) = split_api_version(owner.api_version());
            self.case.route.crd.version(version).is_some()
        };
        let deletion = self.case.sent.at(&["metadata", "deletionTimestamp"]);
        self.after.is_empty()
            && deletion.is_none()
            && !self.may_remove_anything()
            && self.before.iter().all(is_known)
            && !self
                .before
                .iter()
                .all(|owner| self.is_in_this_version(owner))
            && is_wiped(self.case.route, self.case.stored, self.case.sent)
    }

    /// Judges the annotations that differ between the stored object and the sent one.
    pub(super) fn standings(&self, changed: BTreeSet<Text>) -> Vec<(Text, Standing)> {
        if changed.is_empty() {
            return Vec::new();
        }
        let sent = lossless::kept(self.case.sent);
        let mut status = self.case.status_keys(self.case.stored);
        status.extend(self.case.status_keys(self.case.sent));
        let removed_by_others = self.removed_by_others(&sent);

        let mut standings = Vec::new();
        for key in changed {
            let is_removed = !sent.contains_key(&key);
            let is_of_the_crd = self.case.owner_of(&key).is_some();
            let stands = if is_removed && (self.may_remove_anything() || !is_of_the_crd) {
                true
            } else if status.contains(&key) {
                false
            } else if is_removed {
                self.is_given_up(&key) || removed_by_others.contains(&key)
            } else {
                is_of_the_crd && self.is_set_by_others(&key)
            };
            let standing = if stands {
                Standing::Stands
            } else {
                Standing::Undone
            };
            standings.push((key, standing));
        }
        standings
    }

    /// An applier gives up a hidden field that it had applied through another version, or as an
    /// annotation.
    fn is_given_up(&self, key: &str) -> bool {
        let is_the_writers =
            |owner: &&Owner<'_>| owner.is_applier() && owner.manager() == self.case.manager;
        let Some(earlier) = self.before.iter().find(is_the_writers) else {
            return false;
        };
        self.applier.is_some()
            && (!self.is_in_this_version(earlier) || earlier.owns_annotation(key))
    }

    fn is_set_by_others(&self, key: &str) -> bool {
        let may_be_the_writer = |owner: &&Owner<'_>| {
            // Other writes need not name their manager.
            self.applier.is_none() || owner.manager() == self.case.manager
        };
        let mut writers = self.after.iter().filter(may_be_the_writer);
        !self.after.is_empty() && !writers.any(|owner| owner.owns_annotation(key))
    }

    /// The annotations whose field is gone and still has its owner. Had the client removed it, the API
    /// server would have taken that away too.
    fn removed_by_others(&self, sent: &lossless::Kept) -> BTreeSet<Text> {
        let mut removed: HashMap<&str, Vec<(&str, Path)>> = HashMap::new();
        for (key, version, record) in lossless::decode_all(self.case.stored) {
            if let Some(record) = record.filter(lossless::Record::holds_a_value)
                && !sent.contains_key(&key.into())
            {
                removed.entry(version).or_default().push((key, record.path));
            }
        }
        let mut keys = BTreeSet::new();
        for (version, records) in removed {
            if let Ok(version) = self.case.route.version(version) {
                keys.extend(self.still_owned(version, &records));
            }
        }
        keys
    }

    fn still_owned(&self, version: &Version, records: &[(&str, Path)]) -> Vec<Text> {
        let is_there = |owner: &&Owner<'_>| owner.api_version() == version.api_version;
        let owners: Vec<&Owner<'_>> = self.after.iter().filter(is_there).collect();
        if owners.is_empty() {
            return Vec::new();
        }
        let view = |object: &Node| self.case.convert(object, version).ok();
        let Some((stored, sent)) = view(self.case.stored).zip(view(self.case.sent)) else {
            return Vec::new();
        };
        let stored_places = Places::new(&stored, &version.schema);
        let mut sent_places = Finder::new(&sent);
        let mut keys = Vec::new();
        for (key, path) in records {
            if sent_places.get(path).is_none()
                && owners.iter().any(|owner| owner.owns(&stored_places, path))
            {
                keys.push((*key).into());
            }
        }
        keys
    }
}
