//! Reads and writes the Secret through which replicas share their certificates.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use kube::{
    Client,
    api::{ApiResource, DynamicObject, Patch},
};
use serde_json::{Value, json};

use super::api;
use crate::pki::State;

/// A resourceVersion that no Secret has. An apply with it creates the Secret, or conflicts.
const IMPOSSIBLE_VERSION: &str = "1";

pub(super) fn resource() -> ApiResource {
    api::resource("v1", "Secret", "secrets")
}

/// The Secret as it was last read.
#[derive(Default)]
pub(super) struct Secret {
    pub(super) state: State,
    /// Its resourceVersion, or `None` if it does not exist.
    version: Option<String>,
}

impl From<Option<DynamicObject>> for Secret {
    fn from(object: Option<DynamicObject>) -> Self {
        let Some(object) = object else {
            return Self::default();
        };
        let mut data = BTreeMap::new();
        for (key, value) in object.data["data"].as_object().into_iter().flatten() {
            if let Some(encoded) = value.as_str()
                && let Ok(bytes) = BASE64_STANDARD.decode(encoded)
            {
                data.insert(key.clone(), bytes);
            }
        }
        Self {
            state: State::read(&data),
            version: object.metadata.resource_version,
        }
    }
}

impl Secret {
    /// Stores `state`. Fails with a conflict if the Secret is no longer as it was read.
    pub(super) async fn swap(
        &self,
        client: &Client,
        namespace: &str,
        name: &str,
        state: &State,
    ) -> kube::Result<Self> {
        let version = self.version.as_deref().unwrap_or(IMPOSSIBLE_VERSION);
        let body = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": name, "resourceVersion": version},
            "data": self.data_for(state),
        });
        let patch = match self.version {
            Some(_) => Patch::Merge(body),
            // RBAC cannot limit a POST by name, but it can an apply.
            None => Patch::Apply(body),
        };
        let secrets = api::api(client, &resource(), Some(namespace));
        let written = secrets.patch(name, &api::patch_params(), &patch).await?;
        Ok(Some(written).into())
    }

    fn data_for(&self, state: &State) -> Value {
        let mut data = json!({});
        for (key, text) in state.write() {
            match text {
                Some(text) => data[key] = BASE64_STANDARD.encode(text).into(),
                // In a merge patch, null removes the key.
                None if self.version.is_some() => data[key] = Value::Null,
                None => {}
            }
        }
        data
    }
}
