//! Moves the record of who owns which field from one version to another.
//!
//! An entry's paths mean something only in its own version, so before that version goes they are
//! rewritten: whoever owned v1's `spec.timeout` comes to own v2's `spec.timeoutSeconds`.
//!
//! [`translate`] finds what each path becomes. It reads no rules, but takes a value away and sees
//! what changes in the other version, so it works for Rust functions too. It does so in a small copy
//! of the object, which [`isolate`] makes.

mod isolate;
#[cfg(test)]
mod tests;
mod translate;

use std::collections::BTreeSet;

use super::{
    entries,
    field_sets::{Keys, owned, set_owned},
    identity,
    locator::Locator,
};
use crate::{
    engine::{Failure, Report, Route, Version, trace::Tracer},
    json::Node,
};
use translate::{Translator, kept_for};

/// The object's entries with those of `from` rewritten into `to`, the version that `object` is in,
/// and with no path to an annotation that was kept for `from`.
pub(crate) fn retire(
    route: &Route,
    object: &Node,
    from: &Version,
    to: &Version,
) -> Result<Vec<Node>, Failure> {
    let old = route.convert(object, &from.api_version, &mut Report::default())?;
    let failed = |cause| Failure::new(&old, &to.api_version, cause);
    let hops = route.hops(&from.name, &to.name);
    let hops = hops.map_err(|error| failed(error.into()))?;
    let tracer = Tracer::new(&hops, &old).map_err(|error| failed(error.into()))?;
    let translator = Translator {
        old: Locator::new(&old),
        new: Locator::new(object),
        converted: Locator::new(&tracer.result),
        kept: kept_for(to, &old),
        from,
        to,
        hops: &hops,
    };

    let keeps_annotations = has_other_annotations(object, from);
    let mut drafts = Vec::new();
    for entry in entries(object) {
        let mut draft = Draft {
            entry: entry.clone(),
            paths: owned(entry),
        };
        if entry.api_version() == Some(&from.api_version) {
            draft.paths = translator.translate_all(&draft.paths);
            let api_version = Node::string(to.api_version.as_str());
            draft.entry.set("apiVersion", api_version);
        }
        draft.paths.retain(|path| !is_annotation_of(from, path));
        if !keeps_annotations {
            // The map goes with its last annotation, and the API server takes its owner away.
            draft
                .paths
                .retain(|path| path[..] != ["f:metadata", "f:annotations"]);
        }
        draft.merge_into(&mut drafts);
    }
    Ok(drafts.into_iter().filter_map(Draft::finish).collect())
}

/// An entry, and the paths that it is to have.
struct Draft {
    entry: Node,
    paths: BTreeSet<Keys>,
}

impl Draft {
    /// A manager that has updated through both versions had two entries, which become one. That has
    /// the paths of both, and the time of the later.
    fn merge_into(self, drafts: &mut Vec<Self>) {
        for other in drafts.iter_mut() {
            if identity(&other.entry) == identity(&self.entry) {
                if self.time() > other.time() {
                    other.entry = self.entry;
                }
                other.paths.extend(self.paths);
                return;
            }
        }
        drafts.push(self);
    }

    /// The API server writes RFC 3339 in UTC, which sorts as text.
    fn time(&self) -> Option<&str> {
        self.entry.get("time")?.as_str()
    }

    /// `None` if it is left with nothing.
    fn finish(mut self) -> Option<Node> {
        if self.paths.is_empty() {
            return None;
        }
        set_owned(&mut self.entry, &self.paths);
        Some(self.entry)
    }
}

/// Whether any annotation is left once those of this version are gone.
fn has_other_annotations(object: &Node, version: &Version) -> bool {
    let annotations = object.at(&["metadata", "annotations"]);
    let fields = annotations.and_then(Node::fields).unwrap_or_default();
    fields
        .iter()
        .any(|(key, _)| !key.starts_with(&version.key_prefix))
}

/// Whether a path leads to an annotation that holds one of this version's values.
fn is_annotation_of(version: &Version, path: &[String]) -> bool {
    let [_metadata, _map, key] = path else {
        return false;
    };
    let name = key.strip_prefix("f:");
    name.is_some_and(|name| name.starts_with(&version.key_prefix))
}
