//! The CRD that is migrated, as the cluster has it, with its rules.

use std::sync::Arc;

use kube::Client;

use super::Error;
use crate::{
    cluster::api,
    config::{Bound, Configuration},
    problem::Problem,
};

pub(crate) struct Subject {
    pub(super) bound: Bound,
    /// The CRD's, when it was read.
    pub(super) generation: Option<i64>,
}

impl Subject {
    /// `configuration` has the rules of this CRD alone, as [`keep_only`] leaves it.
    pub(crate) async fn read(
        client: &Client,
        configuration: &Configuration,
        crd: &str,
    ) -> Result<Self, Error> {
        let crds = api::api(client, &api::crds(), None);
        let live = api::patiently(|| crds.get(crd)).await;
        let live = live.map_err(|cause| Error::UnreadableCrd(cause.into()))?;
        Ok(Self {
            generation: live.metadata.generation,
            bound: configuration.bind(&[Arc::new(api::parse_crd(live)?)]),
        })
    }
}

/// Drops the rules of other CRDs, whose gaps must not stop this one's migration.
pub(crate) fn keep_only(configuration: &mut Configuration, crd: &str) -> Result<(), Problem> {
    let definitions = &mut configuration.definitions;
    let known: Vec<&str> = definitions
        .iter()
        .map(|definition| definition.crd.as_str())
        .collect();
    if !known.contains(&crd) {
        return Err(Problem::new(format!("there are no rules for {crd}")).suggest(crd, known));
    }
    definitions.retain(|definition| definition.crd == crd);
    Ok(())
}
