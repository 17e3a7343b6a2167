//! Admission webhooks: whether they can be called, and whether one could lock itself out.

use kube::api::ApiResource;
use serde_json::{Map, Value};

use super::{Check, Doctor, Severity};
use crate::{
    admission::{intercepts, lists},
    cluster::{api::items, pages::Pages},
    schema::ServiceName,
};

impl Doctor<'_> {
    /// Goes through the webhook configurations of one kind. If `crds` names any, only webhooks that
    /// see their objects count.
    pub(super) async fn examine_admission(&mut self, resource: &ApiResource, crds: &[String]) {
        let mut pages = Pages::new(self.client, resource);
        while let Some(page) = pages.next().await {
            let configurations = match page {
                Ok(configurations) => configurations,
                Err(error) => {
                    self.subject.clone_from(&resource.plural);
                    return self.skip(Check::Admission, &error);
                }
            };
            for configuration in configurations {
                let configuration = configuration.to_value();
                for webhook in items(&configuration["webhooks"]) {
                    if crds.is_empty() || sees_any(webhook, crds) {
                        self.subject = subject(&resource.kind, &configuration, webhook);
                        self.examine_admission_webhook(webhook).await;
                    }
                }
            }
        }
    }

    async fn examine_admission_webhook(&mut self, webhook: &Value) {
        let fails_closed = webhook["failurePolicy"] != "Ignore";
        let severity = if fails_closed {
            Severity::Error
        } else {
            Severity::Warning
        };
        self.examine_webhook(webhook, "admissionReviewVersions", severity)
            .await;

        if fails_closed && admits_itself(webhook) {
            let cause = "it must admit the pods of its own namespace, so once they are all down none can start";
            let fix = "exempt its namespace in namespaceSelector";
            self.find(Severity::Warning, Check::AdmitsItself, cause, fix);
        }
    }
}

fn subject(kind: &str, configuration: &Value, webhook: &Value) -> String {
    let configuration = configuration["metadata"]["name"]
        .as_str()
        .unwrap_or_default();
    let webhook = webhook["name"].as_str().unwrap_or_default();
    format!("{kind} {configuration}, {webhook}")
}

fn sees_any(webhook: &Value, crds: &[String]) -> bool {
    for crd in crds {
        if let Some((plural, group)) = crd.split_once('.')
            && intercepts(&webhook["rules"], group, plural)
        {
            return true;
        }
    }
    false
}

/// Whether it is surely called when a pod is created in its own Service's namespace.
fn admits_itself(webhook: &Value) -> bool {
    let Some(service) = ServiceName::of(&webhook["clientConfig"]) else {
        return false;
    };
    let rules = &webhook["rules"];
    let sees_creation = items(rules)
        .iter()
        .any(|rule| lists(&rule["operations"], "CREATE"));
    sees_creation
        && intercepts(rules, "", "pods")
        && is_unset(&webhook["objectSelector"])
        && webhook["matchConditions"].is_null()
        && surely_selects(&webhook["namespaceSelector"], &service.namespace)
}

/// Only exclusions by the namespace's name are understood. Any other selector might exempt it.
fn surely_selects(selector: &Value, namespace: &str) -> bool {
    for expression in items(&selector["matchExpressions"]) {
        let excludes_by_name =
            expression["key"] == "kubernetes.io/metadata.name" && expression["operator"] == "NotIn";
        if !excludes_by_name || lists(&expression["values"], namespace) {
            return false;
        }
    }
    is_unset(&selector["matchLabels"])
}

fn is_unset(selector: &Value) -> bool {
    selector.as_object().is_none_or(Map::is_empty)
}
