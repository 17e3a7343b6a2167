//! The guard's webhook configuration and the ownership policy, for the kustomize base.

use serde_json::{Value, json};

use super::{Install, base::client_config};
use crate::admission::guard::{self, registration};

const API_VERSION: &str = "admissionregistration.k8s.io/v1";

pub(super) fn documents(install: &Install<'_>) -> Vec<Value> {
    let mut documents = Vec::new();
    if install.has_guard() {
        let mut webhook = registration::webhook();
        webhook["clientConfig"] = client_config(install, guard::PATH);
        documents.push(json!({
            "apiVersion": API_VERSION,
            "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": registration::configuration_name(&install.arguments.name)},
            "webhooks": [webhook],
        }));
    }
    if install.has_policy() {
        let name = registration::policy_name(&install.arguments.name);
        documents.push(json!({
            "apiVersion": API_VERSION,
            "kind": "ValidatingAdmissionPolicy",
            "metadata": {"name": name},
            "spec": registration::policy(install.definitions),
        }));
        documents.push(json!({
            "apiVersion": API_VERSION,
            "kind": "ValidatingAdmissionPolicyBinding",
            "metadata": {"name": name},
            "spec": {"policyName": name, "validationActions": ["Deny"]},
        }));
    }
    documents
}
