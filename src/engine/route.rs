//! The way between any two versions of one kind.

use std::{collections::HashMap, sync::Arc};

use super::{
    Cause, Direction, Failure, Hop, Mapping, Release, Report, Statements, Unsupported, Version,
    lossless::{self, Identities, Pace, Store},
    metadata,
};
use crate::{json::Node, schema::Crd};

/// How much of an unknown version's name an error quotes. A real one is a DNS label.
const MAX_QUOTED_VERSION: usize = 64;

#[derive(Clone)]
pub(crate) struct Spoke {
    pub(crate) version: String,
    /// The hub, or a spoke that is nearer to it.
    pub(crate) parent: String,
    pub(crate) mapping: Arc<dyn Mapping>,
}

pub(crate) struct Route {
    pub(crate) crd: Arc<Crd>,
    pub(crate) hub: String,
    pub(crate) spokes: Vec<Spoke>,
    versions: Vec<Version>,
    /// One for each spoke.
    identities: Vec<Identities>,
    /// `.KIND.hubspoke.dev`
    key_domain: String,
}

/// The group and the version.
pub(crate) fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

impl Route {
    pub(crate) fn new(
        crd: Arc<Crd>,
        hub: String,
        spokes: Vec<Spoke>,
        stated: &HashMap<String, Statements>,
    ) -> Self {
        let key_domain = lossless::key_domain(&crd.kind);
        let versions = crd.versions.iter().map(|version| Version {
            name: version.name.clone(),
            api_version: format!("{}/{}", crd.group, version.name),
            schema: Arc::clone(&version.schema),
            key_prefix: format!("{}{key_domain}/", version.name),
            stated: stated.get(&version.name).cloned().unwrap_or_default(),
        });
        let identities = spokes.iter().map(|_| Identities::default());
        Self {
            versions: versions.collect(),
            identities: identities.collect(),
            crd,
            hub,
            spokes,
            key_domain,
        }
    }

    /// Converts an object of this kind to `api_version`.
    pub(crate) fn convert(
        &self,
        object: &Node,
        api_version: &str,
        report: &mut Report,
    ) -> Result<Node, Failure> {
        self.convert_at(&Pace::leisurely(), object, api_version, report)
    }

    /// The same, at a pace. If that falls short, neither the result nor the report may be used.
    pub(crate) fn convert_at(
        &self,
        pace: &Pace,
        object: &Node,
        api_version: &str,
        report: &mut Report,
    ) -> Result<Node, Failure> {
        self.travel(pace, object, api_version, report)
            .map_err(|cause| Failure::new(object, api_version, cause))
    }

    fn travel(
        &self,
        pace: &Pace,
        object: &Node,
        api_version: &str,
        report: &mut Report,
    ) -> Result<Node, Cause> {
        let from = split_api_version(object.api_version().unwrap_or_default()).1;
        let (group, to) = split_api_version(api_version);
        if group != self.crd.group {
            let group = self.crd.group.clone();
            return Err(Unsupported::OtherGroup { group }.into());
        }
        let mut object = object.clone();
        if !object.get("metadata").is_some_and(Node::is_object) {
            object.set("metadata", Node::empty_object());
        }
        metadata::fill_nulls(&mut object);
        if from == to {
            return Ok(object);
        }
        let storage = self.crd.storage().unwrap_or(&self.hub);
        if lossless::is_marked(&object) {
            if from != storage {
                return Err(Cause::Marked {
                    storage: storage.to_owned(),
                });
            }
            // We never mark an object in the storage version, so someone has copied the label onto
            // one that lacks nothing. Passed on, it would have every write of the result refused.
            lossless::unmark(&mut object);
        }
        let mut store = Store::take(&mut object, &self.key_domain);
        let hops = self.hops(from, to)?;
        // The metadata is the API server's own, so only what rules change in it needs pruning.
        if let Some((pruned_for, hop)) = object
            .get("metadata")
            .and_then(Node::pruned_for)
            .zip(hops.first())
        {
            pruned_for.set(
                hop.to
                    .schema
                    .field("metadata")
                    .map_or(0, |metadata| metadata.shape),
            );
        }
        let mut object = lossless::cross_all(&hops, &object, &mut store, report, pace)?;
        if let Err(overflow) = store.put(&mut object, pace) {
            if to == storage {
                return Err(Cause::TooLarge {
                    field: overflow
                        .largest
                        .map_or("an unreadable annotation".to_owned(), |path| {
                            path.to_string()
                        }),
                    storage: storage.to_owned(),
                });
            }
            report.overflowed = true;
            lossless::mark(&mut object);
        }
        object.set("apiVersion", Node::string(api_version));
        if object.get("metadata").is_none() {
            object.set("metadata", Node::empty_object());
        }
        Ok(object)
    }

    /// Up towards the hub until the two ways meet, then down.
    pub(crate) fn hops(&self, from: &str, to: &str) -> Result<Vec<Hop<'_>>, Unsupported> {
        let (mut up, mut down) = (self.way_to_hub(from)?, self.way_to_hub(to)?);
        while up
            .last()
            .zip(down.last())
            .is_some_and(|(a, b)| a.version == b.version)
        {
            up.pop();
            down.pop();
        }
        let up = up.into_iter().map(|spoke| self.hop(spoke));
        up.chain(
            down.into_iter()
                .rev()
                .map(|spoke| Ok(self.hop(spoke)?.reversed())),
        )
        .collect()
    }

    /// The hop from a spoke to its parent.
    pub(crate) fn hop<'a>(&'a self, spoke: &'a Spoke) -> Result<Hop<'a>, Unsupported> {
        let mut all = self.spokes.iter().zip(&self.identities);
        let (_, identities) = all
            .find(|(known, _)| known.version == spoke.version)
            .ok_or_else(|| self.not_a_spoke(&spoke.version))?;
        Ok(Hop {
            mapping: spoke.mapping.as_ref(),
            direction: Direction::ToHub,
            from: self.version(&spoke.version)?,
            to: self.version(&spoke.parent)?,
            route: self,
            identities,
            release: Release::Current,
        })
    }

    pub(crate) fn version(&self, name: &str) -> Result<&Version, Unsupported> {
        let version = self.versions.iter().find(|version| version.name == name);
        version.ok_or_else(|| Unsupported::NoSuchVersion {
            crd: self.crd.name.clone(),
            version: name.chars().take(MAX_QUOTED_VERSION).collect(),
        })
    }

    fn not_a_spoke(&self, version: &str) -> Unsupported {
        Unsupported::NotASpoke {
            crd: self.crd.name.clone(),
            version: version.chars().take(MAX_QUOTED_VERSION).collect(),
        }
    }

    fn way_to_hub(&self, start: &str) -> Result<Vec<&Spoke>, Unsupported> {
        let (mut way, mut version) = (Vec::new(), start);
        while version != self.hub {
            let spoke = self.spokes.iter().find(|spoke| spoke.version == version);
            let spoke = spoke
                .filter(|_| way.len() < self.spokes.len())
                .ok_or_else(|| self.not_a_spoke(version))?;
            way.push(spoke);
            version = &spoke.parent;
        }
        Ok(way)
    }
}
