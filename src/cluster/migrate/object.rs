//! Rewrites one object.

use kube::{
    Api,
    api::{DynamicObject, Patch},
};
use serde_json::{Value, json};

use super::{Migration, Survey, retirement::uid};
use crate::{
    cluster::api,
    json::Node,
    ownership::{self, MIGRATE_MANAGER},
};

const MAX_CONFLICTS: usize = 20;

pub(crate) enum Rewrite {
    Done,
    /// Its generation rose, by a default or by an admission webhook.
    Changed,
    Gone,
}

enum Stop {
    Api(kube::Error),
    Refused(String),
}

impl From<kube::Error> for Stop {
    fn from(error: kube::Error) -> Self {
        Self::Api(error)
    }
}

impl From<crate::engine::Unsupported> for Stop {
    fn from(error: crate::engine::Unsupported) -> Self {
        Self::Refused(error.to_string())
    }
}

impl From<crate::engine::Failure> for Stop {
    fn from(error: crate::engine::Failure) -> Self {
        Self::Refused(error.to_string())
    }
}

impl From<String> for Stop {
    fn from(reason: String) -> Self {
        Self::Refused(reason)
    }
}

fn metadata<'a>(object: &'a Node, name: &str) -> Option<&'a str> {
    object.at(&["metadata", name]).and_then(Node::as_str)
}

fn is_ours(entry: &Node) -> bool {
    entry.get("manager").and_then(Node::as_str) == Some(MIGRATE_MANAGER)
}

impl Migration<'_> {
    /// `object` is in the storage version. Every write carries the version that was read, so none
    /// can overwrite another's.
    pub(super) async fn rewrite(
        &self,
        mut object: Node,
        agreed: &Survey,
    ) -> Result<Rewrite, String> {
        let name = object.name().unwrap_or_default().to_owned();
        for _ in 0..MAX_CONFLICTS {
            let error = match self.attempt(&object, agreed).await {
                Ok(outcome) => return Ok(outcome),
                Err(Stop::Refused(reason)) => return Err(reason),
                Err(Stop::Api(error)) => error,
            };
            let objects = self.api(&object, self.storage);
            // A 404 can also mean that a version has stopped being served, so the object is asked for.
            match (
                api::status_of(&error),
                api::patiently(|| objects.get_opt(&name)).await,
            ) {
                (_, Ok(None)) => return Ok(Rewrite::Gone),
                (Some(409), Ok(Some(fresh))) => object = Node::from(&api::to_value(fresh)),
                _ => return Err(api::explain(&error)),
            }
        }
        Err("others keep changing it".to_owned())
    }

    fn api(&self, object: &Node, version: &str) -> Api<DynamicObject> {
        api::api(
            self.client,
            &api::objects_of(&self.route.crd, version),
            metadata(object, "namespace"),
        )
    }

    /// Patches the metadata alone.
    async fn patch(
        &self,
        object: &Node,
        version: &str,
        to_status: bool,
        mut changes: Value,
    ) -> kube::Result<Node> {
        changes["resourceVersion"] = metadata(object, "resourceVersion").into();
        let (objects, name, patch) = (
            self.api(object, version),
            object.name().unwrap_or_default(),
            Patch::Merge(json!({"metadata": changes})),
        );
        let params = kube::api::PatchParams {
            field_manager: Some(MIGRATE_MANAGER.to_owned()),
            ..Default::default()
        };
        let write = || async {
            if to_status {
                objects.patch_status(name, &params, &patch).await
            } else {
                objects.patch(name, &params, &patch).await
            }
        };
        Ok(Node::from(&api::to_value(api::patiently(write).await?)))
    }

    async fn attempt(&self, object: &Node, agreed: &Survey) -> Result<Rewrite, Stop> {
        let generation = |object: &Node| object.at(&["metadata", "generation"]).cloned();
        let before = generation(object);
        // A patch to the status leaves the generation alone even if this version adds a default,
        // and does not have the spec validated.
        let to_status = self
            .route
            .crd
            .version(self.storage)
            .is_some_and(|version| version.has_status_subresource);
        let mut object = self
            .patch(object, self.storage, to_status, json!({}))
            .await?;
        if let Some(retired) = self.retired.filter(|_| self.is_affected(&object)) {
            let shown = agreed
                .losses
                .get(uid(&object))
                .map_or(&[][..], |(_, lost)| lost);
            if self
                .losses(&object)?
                .is_some_and(|(_, lost)| lost.iter().any(|value| !shown.contains(value)))
            {
                return Err(format!(
                    "it has gained a value that only {retired} can hold; run this again to see it"
                )
                .into());
            }
            let entries = ownership::retire(
                self.route,
                &object,
                self.route.version(retired)?,
                self.route.version(self.storage)?,
            )?;
            let annotations: Value = self
                .retired_keys(&object)
                .into_iter()
                .map(|key| (key, Value::Null))
                .collect();
            object = self
                .set_entries(&object, entries, json!({"annotations": annotations}))
                .await?;
            if self.is_affected(&object) {
                return Err(format!(
                    "the API server still has entries or annotations of {retired} on it"
                )
                .into());
            }
        }
        // Writing a new default makes the writer its owner, and appliers would conflict with that.
        if ownership::entries(&object).iter().any(is_ours) {
            object = self
                .set_entries(&object, ownership::entries(&object).to_vec(), json!({}))
                .await?;
        }
        Ok(if generation(&object) == before {
            Rewrite::Done
        } else {
            Rewrite::Changed
        })
    }

    /// The API server answers 200 to entries that it then ignores or wipes, so the answer is checked.
    async fn set_entries(
        &self,
        object: &Node,
        mut entries: Vec<Node>,
        mut changes: Value,
    ) -> Result<Node, Stop> {
        entries.retain(|entry| !is_ours(entry));
        // An empty list would mean no change.
        changes["managedFields"] = if entries.is_empty() {
            json!([{}])
        } else {
            entries.iter().map(Node::to_value).collect()
        };
        let written = self.patch(object, self.storage, false, changes).await?;
        let others: Vec<Node> = ownership::entries(&written)
            .iter()
            .filter(|entry| !is_ours(entry))
            .cloned()
            .collect();
        if ownership::summary(&others) != ownership::summary(&entries) {
            return Err(
                "the API server did not take its managedFields as they were sent"
                    .to_owned()
                    .into(),
            );
        }
        Ok(written)
    }
}
