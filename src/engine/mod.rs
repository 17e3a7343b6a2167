//! The engine. A [`Mapping`] may lose data; every hop through it is made lossless here.

mod failure;
pub(crate) mod functions;
mod hop;
pub(crate) mod lossless;
mod metadata;
mod route;
pub(crate) mod trace;

use std::borrow::Cow;

use crate::json::{Node, Step};
pub use failure::Failure;
pub(crate) use failure::{Cause, object_name};
pub(crate) use hop::{Hop, Version};
pub(crate) use route::{Route, Spoke, split_api_version};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    ToHub,
    ToSpoke,
}

impl Direction {
    pub(crate) fn reversed(self) -> Self {
        if self == Self::ToHub {
            Self::ToSpoke
        } else {
            Self::ToHub
        }
    }

    /// Puts a spoke's thing and a hub's in the order of source and target.
    pub(crate) fn orient<T>(self, spoke: T, hub: T) -> (T, T) {
        if self == Self::ToHub {
            (spoke, hub)
        } else {
            (hub, spoke)
        }
    }
}

/// What rules and Rust functions have in common: a spoke's way to its hub and back.
pub(crate) trait Mapping: Send + Sync {
    /// The result may hold fields that the target lacks. Values that were left out go to `skipped`.
    fn map(&self, hop: &Hop<'_>, object: &Node, skipped: &mut Vec<Note>) -> Result<Node, String>;

    /// Lets tools that know rules look at them.
    fn as_any(&self) -> &dyn std::any::Any;

    /// Whether a small object is certain to take little time.
    fn is_quick(&self) -> bool {
        false
    }

    /// `false` if the value at `path` is certain to be copied to the same path and nowhere else.
    fn may_move(&self, _direction: Direction, _path: &[Step]) -> bool {
        true
    }
}

/// Something about one place in an object. Neither part quotes a value.
#[derive(Clone, Debug)]
pub(crate) struct Note {
    pub(crate) place: String,
    pub(crate) reason: Cow<'static, str>,
}

/// What happened to an object on its way, for logs and metrics.
#[derive(Debug, Default)]
pub(crate) struct Report {
    pub(crate) kept: usize,
    pub(crate) restored: usize,
    pub(crate) rejected: Vec<Note>,
    pub(crate) unconvertible: Vec<Note>,
    pub(crate) overflowed: bool,
}
