//! A pair of things, one the spoke's and one the hub's.
//!
//! A rule is written once for both directions. So it is stored by side, and only a [`Direction`]
//! makes one side the source and the other the target.

use crate::engine::Direction;

/// One thing for the spoke and one for the hub.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Sides<T> {
    pub(crate) spoke: T,
    pub(crate) hub: T,
}

impl<T> Sides<T> {
    /// The same on both sides.
    pub(super) fn both(value: T) -> Self
    where
        T: Clone,
    {
        Self {
            spoke: value.clone(),
            hub: value,
        }
    }

    /// The source's and the target's.
    pub(crate) fn oriented(&self, direction: Direction) -> (&T, &T) {
        direction.orient(&self.spoke, &self.hub)
    }

    pub(crate) fn source(&self, direction: Direction) -> &T {
        self.oriented(direction).0
    }

    pub(crate) fn target(&self, direction: Direction) -> &T {
        self.oriented(direction).1
    }

    pub(crate) fn zip<U, R>(&self, other: &Sides<U>, each: impl Fn(&T, &U) -> R) -> Sides<R> {
        Sides {
            spoke: each(&self.spoke, &other.spoke),
            hub: each(&self.hub, &other.hub),
        }
    }

    pub(crate) fn map<R>(&self, each: impl Fn(&T) -> R) -> Sides<R> {
        Sides {
            spoke: each(&self.spoke),
            hub: each(&self.hub),
        }
    }
}

impl<T> Sides<Vec<T>> {
    /// The spoke's items, then the hub's.
    pub(super) fn all_items(&self) -> impl Iterator<Item = &T> {
        self.spoke.iter().chain(&self.hub)
    }

    pub(super) fn item_count(&self) -> usize {
        self.spoke.len() + self.hub.len()
    }
}
