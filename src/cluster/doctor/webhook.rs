//! Whether the API server can reach and trust a webhook.

use serde_json::Value;

use super::{Doctor, Severity};
use crate::{
    admission::{intercepts, lists},
    cluster::{InjectionTarget, api, bundle_of, pages::Pages},
    schema::ServiceName,
};

const DAY: i64 = 24 * 3600 * 1000;

impl Doctor<'_> {
    /// `groups` has the plural and group of the CRDs that were asked about, if any were.
    pub(super) async fn admission(&mut self, holder: &InjectionTarget, groups: &[(&str, &str)]) {
        let resource = holder.resource();
        let mut pages = Pages::new(self.client, &resource);
        while let Some(page) = pages.next().await {
            self.subject.clone_from(&resource.plural);
            for configuration in page
                .map_err(|error| self.skip("admission", &error))
                .unwrap_or_default()
            {
                let configuration = configuration.to_value();
                for webhook in configuration["webhooks"].as_array().into_iter().flatten() {
                    if !groups.is_empty()
                        && !groups
                            .iter()
                            .any(|(plural, group)| intercepts(&webhook["rules"], group, plural))
                    {
                        continue;
                    }
                    let name = configuration["metadata"]["name"]
                        .as_str()
                        .unwrap_or_default();
                    self.subject = format!(
                        "{} {name}, {}",
                        resource.kind,
                        webhook["name"].as_str().unwrap_or_default()
                    );
                    let blocks = webhook["failurePolicy"] != "Ignore";
                    self.webhook(
                        webhook,
                        "admissionReviewVersions",
                        if blocks {
                            Severity::Error
                        } else {
                            Severity::Warning
                        },
                    )
                    .await;
                    if blocks && admits_itself(webhook) {
                        let cause = "it must admit the pods of its own namespace, so once they are all down none can start";
                        self.find(
                            Severity::Warning,
                            "admits-itself",
                            cause,
                            "exempt its namespace in namespaceSelector",
                        );
                    }
                }
            }
        }
    }

    pub(super) async fn webhook(
        &mut self,
        webhook: &Value,
        versions_field: &str,
        severity: Severity,
    ) {
        let versions: Vec<&str> = webhook[versions_field]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .collect();
        let unknown: Vec<&str> = versions
            .iter()
            .copied()
            .filter(|version| !matches!(*version, "v1" | "v1beta1"))
            .collect();
        if !unknown.is_empty() {
            let cause = format!(
                "{versions_field} has {}, but it lists versions of the review, not of the API",
                unknown.join(", ")
            );
            self.find(
                Severity::Warning,
                "review-versions",
                cause,
                "set it to [v1]",
            );
        }
        let service = ServiceName::of(&webhook["clientConfig"]);
        self.bundle(&webhook["clientConfig"], service.is_some(), severity);
        if let Some(service) = service {
            self.service(
                &service,
                webhook["clientConfig"]["service"]["port"]
                    .as_u64()
                    .unwrap_or(443),
                severity,
            )
            .await;
        }
    }

    fn bundle(&mut self, client_config: &Value, is_needed: bool, severity: Severity) {
        let fix = "look at the log of whatever injects it; a manifest with a caBundle key overwrites it on each apply";
        let (is_empty, bundle) = (
            client_config["caBundle"].as_str().is_none_or(str::is_empty),
            bundle_of(client_config),
        );
        match bundle
            .iter()
            .map(|certificate| certificate.not_after - api::now())
            .max()
        {
            // A URL may have a certificate from a public CA.
            None if is_empty && !is_needed => {}
            None if is_empty => self.find(
                severity,
                "bundle-empty",
                "there is no caBundle, so the webhook is not trusted",
                fix,
            ),
            None => self.find(
                severity,
                "bundle-placeholder",
                "the caBundle holds no certificate, so it is a placeholder",
                fix,
            ),
            Some(..=0) => self.find(
                severity,
                "bundle-expired",
                "every certificate in the caBundle has expired",
                fix,
            ),
            Some(left) if left < 14 * DAY => {
                self.find(
                    Severity::Warning,
                    "bundle-expiring",
                    format!("the caBundle expires in {} hours", left * 24 / DAY),
                    fix,
                );
            }
            Some(_) => {}
        }
    }

    async fn service(&mut self, name: &ServiceName, port: u64, severity: Severity) {
        let resource = api::resource("v1", "Service", "services");
        let services = api::api(self.client, &resource, Some(&name.namespace));
        let service = match api::patiently(|| services.get_opt(&name.name)).await {
            Ok(Some(service)) => service.data,
            Ok(None) => {
                return self.find(
                    severity,
                    "service-missing",
                    format!("the Service {name} does not exist"),
                    "install the webhook, or correct the reference",
                );
            }
            Err(error) => return self.skip("service-missing", &error),
        };
        if service["spec"]["type"] == "ExternalName" {
            return;
        }
        if !service["spec"]["ports"]
            .as_array()
            .into_iter()
            .flatten()
            .any(|known| known["port"] == port)
        {
            self.find(
                severity,
                "service-port",
                format!("the Service {name} has no port {port}"),
                "correct the port in the reference",
            );
        }
        match api::endpoints(self.client, name).await {
            Ok(endpoints) => {
                let mut endpoints = endpoints.iter().flatten();
                if !endpoints.any(|endpoint| endpoint["conditions"]["ready"] != false) {
                    self.find(
                        severity,
                        "no-endpoint",
                        format!("the Service {name} has no ready endpoint"),
                        "look at its pods, their log and /readyz",
                    );
                }
            }
            Err(error) => self.skip("no-endpoint", &error),
        }
    }
}

/// Only selectors on the namespace's name are understood. Any other might exempt it.
fn admits_itself(webhook: &Value) -> bool {
    let Some(service) = ServiceName::of(&webhook["clientConfig"]) else {
        return false;
    };
    let is_unset = |selector: &Value| selector.as_object().is_none_or(serde_json::Map::is_empty);
    let passes = |rule: &Value| {
        rule["key"] == "kubernetes.io/metadata.name"
            && rule["operator"] == "NotIn"
            && !lists(&rule["values"], &service.namespace)
    };
    let creates = webhook["rules"]
        .as_array()
        .into_iter()
        .flatten()
        .any(|rule| lists(&rule["operations"], "CREATE"));
    creates
        && intercepts(&webhook["rules"], "", "pods")
        && is_unset(&webhook["objectSelector"])
        && webhook["matchConditions"].is_null()
        && is_unset(&webhook["namespaceSelector"]["matchLabels"])
        && webhook["namespaceSelector"]["matchExpressions"]
            .as_array()
            .into_iter()
            .flatten()
            .all(passes)
}
