//! The objects that hold a `caBundle`.

use std::fmt;

use base64::{Engine, prelude::BASE64_STANDARD};
use kube::{
    Client,
    api::{ApiResource, DynamicObject, Patch},
};
use serde_json::{Value, json};

use super::api;
use crate::{
    pki::{self, Certificate},
    schema::ServiceName,
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum InjectionTarget {
    Crd(String),
    Mutating(String),
    Validating(String),
    /// The guard's MutatingWebhookConfiguration.
    Guard(String),
    /// The ValidatingWebhookConfiguration in which 0.1 had the guard, if no plugin needs it now.
    FormerGuard(String),
}

impl InjectionTarget {
    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Crd(name) | Self::Mutating(name) | Self::Validating(name) => name,
            Self::Guard(name) | Self::FormerGuard(name) => name,
        }
    }

    /// Whether an install is whole without it, and without the permission to read it.
    pub(super) fn is_optional(&self) -> bool {
        matches!(self, Self::Guard(_) | Self::FormerGuard(_))
    }

    pub(crate) fn resource(&self) -> ApiResource {
        let kind = match self {
            Self::Crd(_) => return api::crds(),
            Self::Mutating(_) | Self::Guard(_) => "MutatingWebhookConfiguration",
            Self::Validating(_) | Self::FormerGuard(_) => "ValidatingWebhookConfiguration",
        };
        api::resource(
            "admissionregistration.k8s.io/v1",
            kind,
            &format!("{}s", kind.to_lowercase()),
        )
    }
}

impl fmt::Display for InjectionTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.resource().kind, self.name())
    }
}

pub(crate) fn bundle_of(client_config: &Value) -> Vec<Certificate> {
    let text = client_config["caBundle"]
        .as_str()
        .and_then(|encoded| BASE64_STANDARD.decode(encoded).ok());
    pki::parse_bundle(&text.unwrap_or_default())
}

/// The client configurations in one object that name our Service.
#[derive(Default)]
pub(super) struct Slots {
    version: Option<String>,
    pointers: Vec<String>,
    pub(super) bundles: Vec<Vec<Certificate>>,
    /// Why there are none.
    pub(super) reason: Option<String>,
    /// Whether it is a CRD with several versions that the API server converts without us.
    pub(super) bypasses_us: bool,
}

impl Slots {
    pub(super) fn find(object: Option<DynamicObject>, service: &ServiceName) -> Self {
        let Some(object) = object else {
            return Self {
                reason: Some("it does not exist".to_owned()),
                ..Self::default()
            };
        };
        let webhooks = 0..object.data["webhooks"].as_array().map_or(0, Vec::len);
        let pointers = webhooks.map(|index| format!("/webhooks/{index}/clientConfig"));
        let mut slots = Self {
            version: object.metadata.resource_version,
            ..Self::default()
        };
        let mut reason = "it has no webhook".to_owned();
        for pointer in pointers.chain(["/spec/conversion/webhook/clientConfig".to_owned()]) {
            let Some(config) = object.data.pointer(&pointer) else {
                continue;
            };
            match ServiceName::of(config) {
                Some(named) if named == *service => {
                    slots.bundles.push(bundle_of(config));
                    slots.pointers.push(pointer);
                }
                Some(other) => reason = format!("it names another Service, {other}"),
                None => reason = "it names a URL, not a Service".to_owned(),
            }
        }
        slots.reason = slots.pointers.is_empty().then_some(reason);
        let versions = object.data["spec"]["versions"].as_array();
        slots.bypasses_us = slots.pointers.is_empty() && versions.is_some_and(|all| all.len() > 1);
        slots
    }

    /// Writes `caBundle` alone, and fails with a conflict if the object is no longer as it was read.
    pub(super) async fn inject(
        &self,
        client: &Client,
        holder: &InjectionTarget,
        bundle: &[Certificate],
    ) -> kube::Result<DynamicObject> {
        let encoded = BASE64_STANDARD.encode(pki::bundle_text(bundle));
        let unchanged =
            json!({"op": "replace", "path": "/metadata/resourceVersion", "value": self.version});
        let writes = self.pointers.iter().map(
            |pointer| json!({"op": "add", "path": format!("{pointer}/caBundle"), "value": encoded}),
        );
        let patch = serde_json::from_value([unchanged].into_iter().chain(writes).collect())
            .map_err(kube::Error::SerdeError)?;
        api::api(client, &holder.resource(), None)
            .patch(
                holder.name(),
                &api::patch_params(),
                &Patch::<()>::Json(patch),
            )
            .await
    }
}
