//! What the planner is shown of the cluster.

use super::{Certificate, State, Time};

/// What a replica last saw of the cluster, which may be out of date.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub(crate) state: &'a State,
    pub(crate) targets: &'a [Target],
}

/// What is known of an object that may hold a `caBundle` for our Service.
#[derive(Clone, Debug, Default)]
pub(crate) struct Target {
    /// One for each of its webhooks that names our Service, so empty if it is missing or names
    /// another. `None` until it has been read.
    pub(crate) bundles: Option<Vec<Vec<Certificate>>>,
    /// Whether the last attempt to read or patch it failed.
    pub(crate) failing: bool,
}

impl Target {
    /// Whether it has been read, and none of its bundles lacks this CA.
    pub(crate) fn holds(&self, authority: &Certificate) -> bool {
        match &self.bundles {
            Some(bundles) => bundles.iter().all(|bundle| bundle.contains(authority)),
            None => false,
        }
    }

    /// Whether it names our Service, or has not been read yet.
    pub(crate) fn may_be_ours(&self) -> bool {
        match &self.bundles {
            Some(bundles) => !bundles.is_empty(),
            None => true,
        }
    }

    /// The certificates in its bundles that are still valid, whoever put them there.
    pub(super) fn unexpired(&self, now: Time) -> impl Iterator<Item = &Certificate> {
        let held = self.bundles.iter().flatten().flatten();
        held.filter(move |certificate| !certificate.has_expired(now))
    }
}
