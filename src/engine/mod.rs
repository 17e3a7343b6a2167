//! The engine. A [`Mapping`] may lose data; every hop through it is made lossless here.

mod failure;
pub(crate) mod functions;
mod hop;
pub(crate) mod lossless;
mod metadata;
mod report;
mod route;
pub(crate) mod trace;

use crate::json::{Node, Step};
pub use failure::Failure;
pub(crate) use failure::{Cause, FunctionError, MapError, Unsupported, object_name};
pub(crate) use hop::{Hop, Statements, Version};
pub(crate) use report::{Note, Reason, Report};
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

/// Whose reading of the rules a hop follows.
///
/// Where a built-in conversion has been corrected, what an earlier release stored still rests on
/// that release's reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Release {
    /// 0.1. It read embedded YAML as kubectl does, and `listMap` refused a list in which an item had
    /// no key of its own.
    First,
    Current,
}

/// What rules and Rust functions have in common: a spoke's way to its hub and back.
pub(crate) trait Mapping: Send + Sync {
    /// The result may hold fields that the target lacks. Values that were left out go to `skipped`.
    fn map(&self, hop: &Hop<'_>, object: &Node, skipped: &mut Vec<Note>) -> Result<Node, MapError>;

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

    /// `false` if the value at `path` is certain to be read, where the way back also writes one.
    fn may_ignore(&self, _direction: Direction, _path: &[Step]) -> bool {
        true
    }

    /// Whether [`Release::First`] gave other results.
    fn has_changed_since_first_release(&self) -> bool {
        false
    }
}
