//! Gives the guard's webhook its rules, once every replica can answer it.
//!
//! The webhook fails closed. Had it come with rules, writes would fail from the moment it was
//! applied until it had a caBundle and the last replica of an older release was gone. Each replica
//! that knows the guard signs an annotation on the configuration, and whichever finds that every pod
//! behind the Service has signed adds the rules.
//!
//! Rules are only ever added, so replicas that are a reload apart do not fight.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use futures_util::StreamExt;
use kube::{Client, api::Patch};
use serde_json::{Value, json};

use super::{InjectionTarget, api, bundle_of, watch_one};
use crate::{admission::guard::registration, schema::ServiceName, throttle::warn_rarely};

/// The pods that can answer the guard, separated by commas. It goes when the rules come.
const SIGNATURES: &str = "hubspoke.dev/guard-replicas";

const TICK: Duration = Duration::from_millis(500);
const ROLLOUT_POLL: Duration = Duration::from_secs(2);
const RETRY_DELAY: Duration = Duration::from_secs(5);
const CALL_TIMEOUT: Duration = Duration::from_secs(30);

/// What arming needs of the server.
pub(crate) trait Replica: Send + Sync {
    /// The names of the CRDs that it converts.
    fn crds(&self) -> Vec<String>;
    fn is_ready(&self) -> bool;
    fn report(&self, is_armed: bool);
}

/// Which Service the configuration may name. Another install's must not be touched.
pub(crate) enum Ours {
    Service(ServiceName),
    /// The configuration was named to us.
    AnyService,
    NoService,
}

pub(crate) struct Arming {
    pub(crate) client: Client,
    /// The name of the MutatingWebhookConfiguration.
    pub(crate) configuration: String,
    pub(crate) ours: Ours,
    pub(crate) pod: String,
    pub(crate) replica: Arc<dyn Replica>,
}

impl Arming {
    pub(crate) async fn run(self) {
        let resource = InjectionTarget::Guard(String::new()).resource();
        let mut changes = watch_one(&self.client, &resource, None, &self.configuration);
        let mut configuration = Value::Null;
        loop {
            tokio::select! {
                Some(news) = changes.next() => if let Ok(object) = news {
                    configuration = object.map(api::to_value).unwrap_or_default();
                },
                () = tokio::time::sleep(TICK) => {}
            }
            let step = tokio::time::timeout(CALL_TIMEOUT, self.step(&configuration));
            if let Ok(Err(_)) = step.await {
                tokio::time::sleep(RETRY_DELAY).await;
            }
        }
    }

    async fn step(&self, configuration: &Value) -> Result<(), api::Trouble> {
        let crds = self.replica.crds();
        if crds.is_empty() {
            return Ok(());
        }
        let mut webhooks = configuration["webhooks"].as_array().into_iter().flatten();
        let position = webhooks.position(|webhook| self.is_ours(webhook));
        let Some(position) = position else {
            self.replica.report(false);
            return Ok(());
        };
        let webhook = &configuration["webhooks"][position];
        let mut rules = webhook["rules"].as_array().cloned().unwrap_or_default();
        let missing: Vec<Value> = crds
            .iter()
            .filter(|crd| !registration::intercepts(webhook, crd))
            .map(|crd| registration::rule(crd))
            .collect();
        self.replica.report(missing.is_empty());
        if missing.is_empty() || !self.replica.is_ready() {
            return Ok(());
        }

        let mut annotations = configuration["metadata"]["annotations"].clone();
        let signed = annotations[SIGNATURES]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        let mut signed: BTreeSet<&str> = signed.split_terminator(',').collect();
        let had_signed = self.pod.is_empty() || !signed.insert(&self.pod);
        if !rules.is_empty()
            || self
                .can_be_called(&webhook["clientConfig"], &signed)
                .await?
        {
            rules.extend(missing);
            let mut changes = vec![set(&format!("/webhooks/{position}/rules"), rules.into())];
            if let Some(all) = annotations.as_object_mut() {
                all.remove(SIGNATURES);
                changes.push(set("/metadata/annotations", annotations));
            }
            if self.write(configuration, changes).await? {
                tracing::info!(configuration = self.configuration, "armed the guard");
            }
        } else if !had_signed {
            annotations[SIGNATURES] = Vec::from_iter(signed).join(",").into();
            let changes = vec![set("/metadata/annotations", annotations)];
            self.write(configuration, changes).await?;
        } else {
            tokio::time::sleep(ROLLOUT_POLL).await;
        }
        Ok(())
    }

    fn is_ours(&self, webhook: &Value) -> bool {
        let calls_us = match (ServiceName::of(&webhook["clientConfig"]), &self.ours) {
            (None, _) | (_, Ours::AnyService) => true,
            (Some(named), Ours::Service(ours)) => named == *ours,
            (Some(_), Ours::NoService) => false,
        };
        calls_us && webhook["name"] == registration::WEBHOOK
    }

    /// Whether the API server would trust, and get an answer from, every replica that it may call.
    async fn can_be_called(
        &self,
        client_config: &Value,
        signed: &BTreeSet<&str>,
    ) -> Result<bool, api::Trouble> {
        let Some(service) = ServiceName::of(client_config) else {
            return Ok(true);
        };
        if bundle_of(client_config).is_empty() {
            return Ok(false);
        }
        let endpoints = api::endpoints(&self.client, &service).await;
        let endpoints = endpoints
            .map_err(|error| api::report("list", "endpointslices", &service.name, &error))?;
        let Some(endpoints) = endpoints else {
            return Ok(true);
        };
        for endpoint in &endpoints {
            // A pod that is being deleted still has open connections.
            let may_be_called = is_ready(endpoint) || endpoint["conditions"]["terminating"] == true;
            let pod = endpoint["targetRef"]["name"].as_str();
            if let Some(pod) = pod.filter(|pod| may_be_called && !signed.contains(pod)) {
                warn_rarely!(
                    pod,
                    pod,
                    "the guard is not armed until this pod knows it, or is gone"
                );
                return Ok(false);
            }
        }
        Ok(endpoints.iter().any(is_ready))
    }

    /// `false` if someone else wrote first. The watch brings what they wrote.
    async fn write(
        &self,
        configuration: &Value,
        mut changes: Vec<Value>,
    ) -> Result<bool, api::Trouble> {
        let version = configuration["metadata"]["resourceVersion"].clone();
        changes.push(set("/metadata/resourceVersion", version));
        let resource = InjectionTarget::Guard(String::new()).resource();
        let written = async {
            let patch = serde_json::from_value(changes.into()).map_err(kube::Error::SerdeError)?;
            api::api(&self.client, &resource, None)
                .patch(
                    &self.configuration,
                    &api::patch_params(),
                    &Patch::<()>::Json(patch),
                )
                .await
        };
        match written.await {
            Ok(_) => Ok(true),
            Err(error) if api::status_of(&error) == Some(409) => Ok(false),
            Err(error) => Err(api::report(
                "patch",
                &resource.plural,
                &self.configuration,
                &error,
            )),
        }
    }
}

fn is_ready(endpoint: &Value) -> bool {
    endpoint["conditions"]["ready"] != false
}

fn set(pointer: &str, value: Value) -> Value {
    json!({"op": "add", "path": pointer, "value": value})
}
