//! Issues certificates and plans their rotation. Nothing here reads a clock or the network.

mod certificate;
mod plan;
#[cfg(test)]
mod simulation;
mod state;

use std::time::Duration;

pub(crate) use certificate::{Certificate, Error, Identity, bundle_text, parse_bundle, provider};
pub(crate) use plan::{Action, Replica, Target, View};
pub(crate) use state::State;

/// Milliseconds since 1970.
pub(crate) type Time = i64;

const SECOND: Time = 1000;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Lifetimes {
    pub(crate) leaf: Time,
    pub(crate) authority: Time,
}

impl Lifetimes {
    /// A change of CA closes every watch on the CRDs, so it is rare. A new leaf costs nothing.
    pub(crate) const DEFAULT: Self = Self {
        leaf: 720 * 3600 * SECOND,
        authority: 87_600 * 3600 * SECOND,
    };

    pub(crate) fn new(leaf: Duration, authority: Duration) -> Result<Self, &'static str> {
        let [leaf, authority] = [leaf, authority]
            .map(|lifetime| Time::try_from(lifetime.as_millis()).unwrap_or(Time::MAX));
        if leaf < 4 * SECOND || authority / 2 < leaf || authority > 10 * Self::DEFAULT.authority {
            return Err(
                "a certificate must live at least 4s, and its CA at least twice as long and at most 100 years",
            );
        }
        Ok(Self { leaf, authority })
    }

    /// How long API servers get to see a new bundle. Without a leaf in the Secret, replicas wait.
    fn settle(&self, has_leaf: bool) -> Time {
        (self.leaf / 8).min(if has_leaf { 60 * SECOND } else { 3 * SECOND })
    }

    /// How near its end a certificate may get while a bundle that cannot be patched is waited for.
    fn margin(&self) -> Time {
        (self.leaf / 4).min(3600 * SECOND)
    }

    /// How long others' certificates stay in a bundle.
    fn overlap(&self) -> Time {
        self.leaf.min(3600 * SECOND)
    }
}
