//! Whether the API server can reach and trust a webhook, for conversion or for admission.
//!
//! The webhook itself is not called, since it may be reachable only from the control plane.

use serde_json::Value;

use super::{Check, Doctor, Severity};
use crate::{
    cluster::{api, bundle_of},
    pki::{DAY, HOUR, Time},
    schema::ServiceName,
};

/// Time enough to renew a CA by hand.
const EXPIRY_NOTICE: Time = 14 * DAY;

/// What the API server calls if the reference names no port.
const DEFAULT_PORT: u64 = 443;

const ASK_THE_INJECTOR: &str = "look at the log of whatever injects it; a manifest with a caBundle key overwrites it on each apply";

impl Doctor<'_> {
    /// `versions_field` lists the versions of the review that it takes. `severity` is that of a
    /// webhook that cannot be called.
    pub(super) async fn examine_webhook(
        &mut self,
        webhook: &Value,
        versions_field: &str,
        severity: Severity,
    ) {
        self.check_review_versions(webhook, versions_field);

        let client_config = &webhook["clientConfig"];
        let service = ServiceName::of(client_config);
        let encoded = client_config["caBundle"].as_str().unwrap_or_default();
        // A URL needs no bundle, since it may have a certificate from a public CA.
        if !encoded.is_empty() {
            self.check_bundle(client_config, severity);
        } else if service.is_some() {
            let cause = "there is no caBundle, so the webhook is not trusted";
            self.find(severity, Check::BundleEmpty, cause, ASK_THE_INJECTOR);
        }

        if let Some(service) = service {
            let port = client_config["service"]["port"]
                .as_u64()
                .unwrap_or(DEFAULT_PORT);
            self.check_service(&service, port, severity).await;
        }
    }

    fn check_review_versions(&mut self, webhook: &Value, field: &str) {
        let listed = api::items(&webhook[field]);
        let mut unknown: Vec<&str> = listed.iter().filter_map(Value::as_str).collect();
        unknown.retain(|version| !matches!(*version, "v1" | "v1beta1"));
        if unknown.is_empty() {
            return;
        }
        let cause = format!(
            "{field} has {}, but it lists versions of the review, not of the API",
            unknown.join(", ")
        );
        self.find(
            Severity::Warning,
            Check::ReviewVersions,
            cause,
            "set it to [v1]",
        );
    }

    fn check_bundle(&mut self, client_config: &Value, severity: Severity) {
        let bundle = bundle_of(client_config);
        let Some(end) = bundle.iter().map(|certificate| certificate.not_after).max() else {
            let cause = "the caBundle holds no certificate, so it is a placeholder";
            return self.find(severity, Check::BundlePlaceholder, cause, ASK_THE_INJECTOR);
        };
        let left = end - api::now();
        if left <= 0 {
            let cause = "every certificate in the caBundle has expired";
            self.find(severity, Check::BundleExpired, cause, ASK_THE_INJECTOR);
        } else if left < EXPIRY_NOTICE {
            let cause = format!("the caBundle expires in {} hours", left / HOUR);
            self.find(
                Severity::Warning,
                Check::BundleExpiring,
                cause,
                ASK_THE_INJECTOR,
            );
        }
    }

    async fn check_service(&mut self, name: &ServiceName, port: u64, severity: Severity) {
        let resource = api::resource("v1", "Service", "services");
        let services = api::api(self.client, &resource, Some(&name.namespace));
        let service = match api::patiently(|| services.get_opt(&name.name)).await {
            Ok(Some(service)) => service.data,
            Ok(None) => {
                let cause = format!("the Service {name} does not exist");
                let fix = "install the webhook, or correct the reference";
                return self.find(severity, Check::ServiceMissing, cause, fix);
            }
            Err(error) => return self.skip(Check::ServiceMissing, &error),
        };
        // It is only a DNS alias, and needs neither ports nor endpoints.
        if service["spec"]["type"] == "ExternalName" {
            return;
        }

        let ports = api::items(&service["spec"]["ports"]);
        if !ports.iter().any(|known| known["port"] == port) {
            let cause = format!("the Service {name} has no port {port}");
            let fix = "correct the port in the reference";
            self.find(severity, Check::ServicePort, cause, fix);
        }
        self.check_endpoints(name, severity).await;
    }

    async fn check_endpoints(&mut self, service: &ServiceName, severity: Severity) {
        let endpoints = match api::endpoints(self.client, service).await {
            Ok(endpoints) => endpoints.unwrap_or_default(),
            Err(error) => return self.skip(Check::NoEndpoint, &error),
        };
        if !endpoints.iter().any(api::is_ready) {
            let cause = format!("the Service {service} has no ready endpoint");
            let fix = "look at its pods, their log and /readyz";
            self.find(severity, Check::NoEndpoint, cause, fix);
        }
    }
}
