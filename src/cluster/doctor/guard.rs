//! Whether a CRD that hubspoke converts has the guard and the ownership policy.

use kube::api::ApiResource;
use serde_json::Value;

use super::{Doctor, Severity, some_of};
use crate::{
    admission::{guard::registration, intercepts},
    cluster::{InjectionTarget, api, bundle_of, pages::Pages},
    pki::Certificate,
    schema::{Crd, ServiceName},
};

const APPLY_THE_MANIFESTS: &str = "apply what this release's `hubspoke manifests` writes";

/// Whether the CRD itself shows that its webhook is hubspoke.
pub(super) fn shows_us(source: &Value, crd: &Crd) -> bool {
    let mut entries = source["metadata"]["managedFields"]
        .as_array()
        .into_iter()
        .flatten();
    let bundle = bundle_of(&crd.conversion["webhook"]["clientConfig"]);
    entries.any(|entry| entry["manager"] == api::FIELD_MANAGER)
        || bundle.iter().any(Certificate::is_our_authority)
}

impl Doctor<'_> {
    pub(super) async fn guard(&mut self, crd: &Crd) {
        match self
            .all(&InjectionTarget::Guard(String::new()).resource())
            .await
        {
            Ok(configurations) => self.guard_webhook(crd, &configurations),
            Err(error) => self.skip("guard-missing", &error),
        }
        match self.has_policy(crd).await {
            Ok(true) => {}
            Ok(false) => self.find(
                Severity::Warning,
                "policy-missing",
                "the ownership policy is missing, so a write during an outage can erase managedFields",
                APPLY_THE_MANIFESTS,
            ),
            Err(error) if api::status_of(&error) == Some(404) => self.find(
                Severity::Note,
                "policy-unsupported",
                "this cluster has no admission policies, so a write during an outage can erase managedFields",
                "upgrade to Kubernetes 1.30, and apply the manifests again",
            ),
            Err(error) => self.skip("policy-missing", &error),
        }
    }

    fn guard_webhook(&mut self, crd: &Crd, configurations: &[Value]) {
        let service = ServiceName::of(&crd.conversion["webhook"]["clientConfig"]);
        let mut is_installed = false;
        let mut earlier = Vec::new();
        // The API server lists them in the order in which it calls them.
        for configuration in configurations {
            for webhook in configuration["webhooks"].as_array().into_iter().flatten() {
                let is_guard = webhook["name"] == registration::WEBHOOK;
                match (is_guard, registration::intercepts(webhook, &crd.name)) {
                    (true, true) => return self.guard_order(&earlier),
                    (true, false) => {
                        is_installed |= ServiceName::of(&webhook["clientConfig"]) == service
                    }
                    (false, true) => earlier.extend(configuration["metadata"]["name"].as_str()),
                    (false, false) => {}
                }
            }
        }
        let effect = "so `kubectl replace` and the like lose hidden fields";
        if is_installed {
            let cause = format!("the guard is not armed, {effect}");
            let fix = "finish the rollout; the server's log says what it waits for";
            self.find(Severity::Warning, "guard-unarmed", cause, fix);
        } else {
            let cause = format!("the guard is missing, {effect}");
            self.find(
                Severity::Warning,
                "guard-missing",
                cause,
                APPLY_THE_MANIFESTS,
            );
        }
    }

    fn guard_order(&mut self, earlier: &[&str]) {
        if !earlier.is_empty() {
            let cause = format!(
                "these webhook configurations run before the guard, which may take their changes to hidden fields for the client's: {}",
                some_of(earlier)
            );
            let fix = "give the guard's configuration a name that sorts first";
            self.find(Severity::Note, "guard-order", cause, fix);
        }
    }

    async fn has_policy(&self, crd: &Crd) -> kube::Result<bool> {
        let resource =
            |kind, plural| api::resource("admissionregistration.k8s.io/v1", kind, plural);
        let policies = resource("ValidatingAdmissionPolicy", "validatingadmissionpolicies");
        let bindings = resource(
            "ValidatingAdmissionPolicyBinding",
            "validatingadmissionpolicybindings",
        );
        let bindings = self.all(&bindings).await?;
        let is_it = |policy: &Value| {
            let spec = &policy["spec"];
            let mut bound = bindings
                .iter()
                .map(|binding| &binding["spec"]["policyName"]);
            intercepts(
                &spec["matchConstraints"]["resourceRules"],
                &crd.group,
                crd.plural(),
            ) && spec["validations"]
                .to_string()
                .contains("metadata.managedFields")
                && bound.any(|name| *name == policy["metadata"]["name"])
        };
        Ok(self.all(&policies).await?.iter().any(is_it))
    }

    async fn all(&self, resource: &ApiResource) -> kube::Result<Vec<Value>> {
        let mut pages = Pages::new(self.client, resource);
        let mut all = Vec::new();
        while let Some(page) = pages.next().await {
            all.extend(page?.into_iter().map(|object| object.to_value()));
        }
        Ok(all)
    }
}
