//! Admission plugins and their chain.

mod builder;
mod chain;
mod document;
mod endpoint;
pub(crate) mod guard;
mod merge;
mod objects;
mod places;
mod plugin;
mod request;
mod spec;
pub(crate) mod syntax;
mod unseen;
mod verdict;

use std::sync::Arc;

use crate::{engine::split_api_version, json::Node};
pub use builder::AdmissionBuilder;
pub use chain::Admission;
pub(crate) use chain::{Decision, PluginEvent};
pub(crate) use endpoint::{Endpoint, intercepts, lists};
pub(crate) use objects::Objects;
pub use plugin::Plugin;
pub use request::{Operation, Request};
pub(crate) use spec::Spec;
pub use verdict::Verdict;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Mutate,
    Validate,
}

/// A kind of object, in one version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Resource {
    pub(crate) api_version: String,
    pub(crate) kind: String,
    pub(crate) plural: String,
}

impl Resource {
    pub(crate) fn group(&self) -> &str {
        split_api_version(&self.api_version).0
    }

    pub(crate) fn version(&self) -> &str {
        split_api_version(&self.api_version).1
    }
}

/// What a plugin is called with, in the plugin's own version.
struct Call<'a> {
    request: &'a Node,
    old: &'a Node,
    lookups: &'a [(String, Resource)],
    objects: &'a dyn Objects,
}

/// One phase of one plugin. The object is `null` in a delete.
type Body = Arc<dyn Fn(&Call<'_>, &mut Node, &mut Verdict) -> Result<(), String> + Send + Sync>;
