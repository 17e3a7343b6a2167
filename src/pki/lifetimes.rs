//! How long certificates live, and the delays that follow from that.
//!
//! Each delay is a fixed time, or a share of the leaf's life if that is shorter. So a rotation
//! still fits when a leaf lives for seconds.

use std::time::Duration;

use super::{DAY, HOUR, SECOND, State, Time};

/// A certificate's dates are whole seconds, and a quarter of its life must still be one.
const SHORTEST_LEAF: Time = 4 * SECOND;
/// Keeps sums of times far from overflowing.
const LONGEST_AUTHORITY: Time = 100 * 365 * DAY;

/// How long API servers get to see a new bundle.
const SETTLING: Time = 60 * SECOND;
/// The same while the Secret has no leaf, when new replicas have nothing to serve.
const FIRST_SETTLING: Time = 3 * SECOND;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Lifetimes {
    pub(crate) leaf: Time,
    pub(crate) authority: Time,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "a certificate must live at least 4s, and its CA at least twice as long and at most 100 years"
)]
pub(crate) struct BadLifetimes;

impl Lifetimes {
    /// A change of CA closes every watch on the CRDs, so it is rare. A new leaf costs nothing.
    pub(crate) const DEFAULT: Self = Self {
        leaf: 30 * DAY,
        authority: 10 * 365 * DAY,
    };

    pub(crate) fn new(leaf: Duration, authority: Duration) -> Result<Self, BadLifetimes> {
        let leaf = milliseconds(leaf);
        let authority = milliseconds(authority);
        if leaf < SHORTEST_LEAF || authority / 2 < leaf || authority > LONGEST_AUTHORITY {
            return Err(BadLifetimes);
        }
        Ok(Self { leaf, authority })
    }

    /// How long the next CA must have been in every bundle before it may issue.
    pub(super) fn settling(&self, state: &State) -> Time {
        let longest = match state.leaf {
            Some(_) => SETTLING,
            None => FIRST_SETTLING,
        };
        longest.min(self.leaf / 8)
    }

    /// How near its end a certificate may get while a bundle that cannot be patched is waited for.
    pub(super) fn margin(&self) -> Time {
        HOUR.min(self.leaf / 4)
    }

    /// How long others' certificates stay in a bundle, for pods that still serve leaves from them.
    pub(super) fn overlap(&self) -> Time {
        HOUR.min(self.leaf)
    }
}

fn milliseconds(duration: Duration) -> Time {
    Time::try_from(duration.as_millis()).unwrap_or(Time::MAX)
}
