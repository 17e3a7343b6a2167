//! One step between a spoke and its hub, in one direction.

use std::{
    cell::LazyCell,
    panic::{AssertUnwindSafe, catch_unwind},
};

use super::{
    Direction, MapError, Mapping, Note, Reason, Release, Route, lossless::Identities, metadata,
};
use crate::{
    json::{Node, Pattern},
    schema::Schema,
};

/// A version of a kind, as the engine sees it.
#[derive(Debug)]
pub(crate) struct Version {
    pub(crate) name: String,
    pub(crate) api_version: String,
    pub(crate) schema: std::sync::Arc<Schema>,
    /// What the keys of this version's annotations start with.
    pub(crate) key_prefix: String,
    pub(crate) stated: Statements,
}

/// What the author says about one version, apart from how it converts.
#[derive(Clone, Debug, Default)]
pub(crate) struct Statements {
    /// Fields that are never kept.
    pub(crate) dropped: Vec<Pattern>,
    /// Lists whose schema has no key, each with the paths in an item that form one.
    pub(crate) list_keys: Vec<(Pattern, Vec<Pattern>)>,
}

impl Version {
    pub(crate) fn without_dropped(&self, object: &Node) -> Node {
        let mut object = object.clone();
        for pattern in &self.stated.dropped {
            pattern.remove_from(&mut object);
        }
        object
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Hop<'a> {
    pub(crate) mapping: &'a dyn Mapping,
    pub(crate) direction: Direction,
    pub(crate) from: &'a Version,
    pub(crate) to: &'a Version,
    pub(super) route: &'a Route,
    pub(super) identities: &'a Identities,
    pub(crate) release: Release,
}

impl Hop<'_> {
    pub(crate) fn reversed(&self) -> Self {
        Self {
            direction: self.direction.reversed(),
            from: self.to,
            to: self.from,
            ..*self
        }
    }

    /// Maps and prunes. Nothing is kept or restored, and `apiVersion` stays as it was.
    pub(crate) fn run(&self, object: &Node, skipped: &mut Vec<Note>) -> Result<Node, MapError> {
        // What can be stored must stay so. What apply has left half done, it expects back as it was.
        let can_be_stored = LazyCell::new(|| !self.from.schema.has_strays(object));
        self.map(object, skipped, &mut || *can_be_stored)
    }

    /// As [`Self::run`], for an object that was cut down to follow one of its fields.
    pub(crate) fn trace(&self, object: &Node, skipped: &mut Vec<Note>) -> Result<Node, MapError> {
        self.map(object, skipped, &mut || false)
    }

    fn map(
        &self,
        object: &Node,
        skipped: &mut Vec<Note>,
        drops_stray: &mut dyn FnMut() -> bool,
    ) -> Result<Node, MapError> {
        let mapped = catch_unwind(AssertUnwindSafe(|| self.mapping.map(self, object, skipped)));
        let mut result = mapped.unwrap_or_else(|panic| {
            let text = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref::<&str>().copied());
            Err(MapError::Panicked {
                to: self.to.name.clone(),
                message: text.unwrap_or("no message").to_owned(),
            })
        })?;
        for misfit in self.to.schema.prune(&mut result, drops_stray) {
            let path = Pattern::of_path(&misfit.path);
            Note::new(self, path, Reason::Misfit(misfit.reason)).add_to(skipped);
        }
        metadata::remove_invalid(self, object, &mut result, skipped);
        Ok(result)
    }

    /// As [`Self::run`], for the engine's own trials.
    pub(crate) fn there(&self, object: &Node) -> Result<Node, MapError> {
        self.run(object, &mut Vec::new())
    }

    pub(crate) fn back(&self, object: &Node) -> Result<Node, MapError> {
        self.reversed().there(object)
    }
}
