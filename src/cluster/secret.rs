//! Reads and writes the shared Secret.

use base64::{Engine, prelude::BASE64_STANDARD};
use kube::{
    Client,
    api::{ApiResource, DynamicObject, Patch},
};
use serde_json::{Value, json};

use super::api;
use crate::pki::State;

pub(super) fn resource() -> ApiResource {
    api::resource("v1", "Secret", "secrets")
}

#[derive(Default)]
pub(super) struct Secret {
    pub(super) state: State,
    /// `None` if it does not exist.
    version: Option<String>,
}

impl From<Option<DynamicObject>> for Secret {
    fn from(object: Option<DynamicObject>) -> Self {
        let Some(object) = object else {
            return Self::default();
        };
        let decoded = |(key, value): (&String, &Value)| {
            Some((key.clone(), BASE64_STANDARD.decode(value.as_str()?).ok()?))
        };
        let data = object.data["data"]
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(decoded)
            .collect();
        Self {
            state: State::read(&data),
            version: object.metadata.resource_version,
        }
    }
}

impl Secret {
    /// Fails with a conflict if the Secret is no longer as it was read.
    pub(super) async fn swap(
        &self,
        client: &Client,
        namespace: &str,
        name: &str,
        state: &State,
    ) -> kube::Result<Self> {
        let data = state
            .write()
            .into_iter()
            .filter(|(_, text)| text.is_some() || self.version.is_some());
        let data: Value = data
            .map(|(key, text)| (key, text.map(|text| BASE64_STANDARD.encode(text))))
            .collect();
        // RBAC cannot limit a POST by name, but it can an apply. With a version that nothing has,
        // an apply creates the Secret or conflicts.
        let body = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": name, "resourceVersion": self.version.as_deref().unwrap_or("1")},
            "data": data,
        });
        let patch = if self.version.is_some() {
            Patch::Merge(body)
        } else {
            Patch::Apply(body)
        };
        let written = api::api(client, &resource(), Some(namespace))
            .patch(name, &api::patch_params(), &patch)
            .await?;
        Ok(Some(written).into())
    }
}
