//! The roles that a server needs, each for one purpose so that an install can leave it out.
//!
//! | Role | Lets the server |
//! |---|---|
//! | `reader` | follow CRDs, and look up what its plugins ask for |
//! | `injector`, `secret` | manage its own certificates. With cert-manager they are left out. |
//! | `guard`, `endpoints` | arm the guard, once every pod behind the Service can answer it |
//! | `last-good` | keep the rules that it read from files |

use std::{collections::BTreeMap, sync::Arc};

use serde_json::{Value, json};

use super::Install;
use crate::{
    admission::{Spec, guard::registration},
    config::Configuration,
};

const READ: &[&str] = &["get", "list", "watch"];
const PATCH: &[&str] = &["get", "list", "watch", "patch"];

/// `create` by name works because the server creates with an apply.
const KEEP: &[&str] = &["get", "list", "watch", "create", "patch"];

const ADMISSION: &str = "admissionregistration.k8s.io";
const EXTENSIONS: &str = "apiextensions.k8s.io";
const CRDS: &str = "customresourcedefinitions";

#[derive(Clone, Copy)]
enum Scope {
    Cluster,
    Namespace,
}

impl Install {
    pub(crate) fn rbac(&self, configuration: &Configuration) -> Vec<Value> {
        let own_name = [self.service.name.as_str()];
        let crds: Vec<&str> = configuration.crd_names().collect();
        let mut reads = Vec::new();
        let mut injects = Vec::new();
        // A rule without names would cover every CRD.
        if !crds.is_empty() {
            injects.push(named(EXTENSIONS, CRDS, &crds, PATCH));
            // Reading must. Manifests that misspell or forget a CRD would else blind a pod that starts
            // to the one that its last good rules convert. Any user may read the schemas as OpenAPI.
            reads.push(json!({"apiGroups": [EXTENSIONS], "resources": [CRDS], "verbs": READ}));
        }
        for (rule, _) in lookup_rules(&configuration.admission().enabled) {
            reads.push(rule);
        }
        for plugins in self.plugin_configurations(configuration.admission()) {
            let kind = plugins["kind"].as_str().unwrap_or_default();
            injects.push(named(
                ADMISSION,
                &format!("{}s", kind.to_lowercase()),
                &own_name,
                PATCH,
            ));
        }

        let mut roles = vec![
            self.role(Scope::Cluster, "reader", reads),
            self.role(Scope::Cluster, "injector", injects),
            self.role(
                Scope::Namespace,
                "secret",
                vec![named("", "secrets", &own_name, KEEP)],
            ),
        ];
        if configuration.has_guard() {
            let name = registration::configuration_name(&self.service.name);
            let arming = named(ADMISSION, "mutatingwebhookconfigurations", &[&name], PATCH);
            let endpoints = json!({"apiGroups": ["discovery.k8s.io"], "resources": ["endpointslices"], "verbs": ["list"]});
            roles.push(self.role(Scope::Cluster, "guard", vec![arming]));
            roles.push(self.role(Scope::Namespace, "endpoints", vec![endpoints]));
        }
        roles.concat()
    }

    /// For a server that reads its rules from files.
    #[cfg(feature = "cli")]
    pub(crate) fn last_good_rbac(&self) -> [Value; 2] {
        let name = crate::cluster::last_good::LastGood::default_name(&self.service.name);
        self.role(
            Scope::Namespace,
            "last-good",
            vec![named("", "configmaps", &[&name], KEEP)],
        )
    }

    /// A role and its binding.
    fn role(&self, scope: Scope, purpose: &str, rules: Vec<Value>) -> [Value; 2] {
        let group = "rbac.authorization.k8s.io";
        let namespace = &self.service.namespace;
        let name = format!("{}-{purpose}", self.service.name);
        let (kind, metadata) = match scope {
            Scope::Cluster => ("ClusterRole", json!({"name": name})),
            Scope::Namespace => ("Role", json!({"name": name, "namespace": namespace})),
        };
        let role = json!({"apiVersion": format!("{group}/v1"), "kind": kind, "metadata": metadata, "rules": rules});
        let binding = json!({
            "apiVersion": format!("{group}/v1"),
            "kind": format!("{kind}Binding"),
            "metadata": metadata,
            "roleRef": {"apiGroup": group, "kind": kind, "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": self.service_account, "namespace": namespace}],
        });
        [role, binding]
    }
}

fn named(group: &str, plural: &str, names: &[&str], verbs: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": [plural], "resourceNames": names, "verbs": verbs})
}

/// A rule for each kind that is looked up, and the plugins that need it.
pub(crate) fn lookup_rules(plugins: &[Arc<Spec>]) -> Vec<(Value, Vec<&str>)> {
    let mut needs: BTreeMap<(&str, &str), Vec<&str>> = BTreeMap::new();
    for plugin in plugins {
        for (_, kind) in &plugin.lookups {
            let users = needs.entry((kind.group(), &kind.plural)).or_default();
            users.push(&plugin.name);
        }
    }
    let mut rules = Vec::new();
    for ((group, plural), users) in needs {
        let rule = json!({"apiGroups": [group], "resources": [plural], "verbs": READ});
        rules.push((rule, users));
    }
    rules
}
