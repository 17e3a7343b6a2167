//! Admission plugins and their chain.
//!
//! A plugin is an `Admission` document or a pair of Rust functions. Both are loaded into a [`Spec`],
//! and from there on nothing tells them apart:
//!
//! | Module | Job |
//! |---|---|
//! | [`syntax`], [`spec`], [`settings`] | Read and check what a plugin sees, and how it is called |
//! | [`document`], [`places`] | Mutations and validations in YAML and CEL |
//! | [`plugin`], [`request`], [`merge`] | Mutations and validations in Rust |
//! | [`builder`], [`gaps`] | Order and switch the plugins, and hold them against their CRDs |
//! | [`chain`], [`endpoint`] | The result, and the webhooks through which the API server calls it |
//!
//! A request then meets these:
//!
//! | Module | Job |
//! |---|---|
//! | [`decide`] | Runs the [`guard`], the mutations and the validations, in that order |
//! | [`matching`] | Whether a plugin is for this request |
//! | [`objects`] | Answers a plugin's look-ups |
//! | [`unseen`] | Protects the values that a plugin's version cannot show |
//! | [`verdict`], [`error`] | What a plugin has to say, or why it could not say |

mod builder;
mod chain;
mod decide;
mod document;
mod endpoint;
mod error;
mod gaps;
pub(crate) mod guard;
mod matching;
mod merge;
mod objects;
mod places;
mod plugin;
mod request;
mod settings;
mod spec;
pub(crate) mod syntax;
mod unseen;
mod verdict;

use std::sync::Arc;

use crate::{engine::split_api_version, json::Node};
pub use builder::AdmissionBuilder;
pub use chain::Admission;
pub(crate) use decide::{Decision, Outcome, PluginEvent};
pub(crate) use endpoint::Endpoint;
#[cfg(feature = "cli")]
pub(crate) use endpoint::{intercepts, lists};
use error::PluginError;
pub(crate) use objects::{LookupError, Objects};
pub use plugin::Plugin;
pub use request::{Operation, Request};
pub(crate) use spec::Spec;
pub use verdict::Verdict;

/// The API server calls all mutating webhooks, and then all validating ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Mutate,
    Validate,
}

impl Phase {
    /// As in a default path, and in metrics.
    pub(crate) fn verb(self) -> &'static str {
        match self {
            Self::Mutate => "mutate",
            Self::Validate => "validate",
        }
    }
}

/// A kind of object, in one version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Resource {
    pub(crate) api_version: String,
    pub(crate) kind: String,
    pub(crate) plural: String,
}

impl Resource {
    /// Empty for the core group.
    pub(crate) fn group(&self) -> &str {
        split_api_version(&self.api_version).0
    }

    pub(crate) fn version(&self) -> &str {
        split_api_version(&self.api_version).1
    }
}

/// What a plugin is called with, beside the object.
struct Call<'a> {
    /// As it was sent, so the objects in it may be of another version.
    request: &'a Node,
    /// The stored object, in the plugin's version. It is `null` in a create.
    old: &'a Node,
    /// The kinds that the plugin may look up, by its own names for them.
    lookups: &'a [(String, Resource)],
    objects: &'a dyn Objects,
}

/// One phase of one plugin. The object is in the plugin's version, and `null` in a delete.
type Body =
    Arc<dyn Fn(&Call<'_>, &mut Node, &mut Verdict) -> Result<(), PluginError> + Send + Sync>;

/// The bodies of a plugin, for the phases that it takes part in.
#[derive(Clone, Default)]
struct Bodies {
    mutate: Option<Body>,
    validate: Option<Body>,
}
