//! A path that the API server calls, and its entry in a webhook configuration.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Phase, Spec};
use crate::problem::Problem;

/// Groups with a dot in their name that the API server itself serves end in this.
const BUILT_IN_SUFFIX: &str = ".k8s.io";

pub(crate) struct Endpoint {
    pub(crate) phase: Phase,
    pub(crate) path: String,
    pub(crate) plugins: Vec<String>,
    /// The webhook, but for its `clientConfig` and the exempt namespaces.
    pub(crate) webhook: Value,
    /// Whether it sees a built-in kind and sets no `namespaceSelector`. A webhook that must admit
    /// its own pods can never start again.
    pub(crate) needs_exemptions: bool,
}

impl Endpoint {
    /// Plugins that share a path share a webhook, which sees what any of them needs.
    pub(crate) fn of(plugins: &[Arc<Spec>], problems: &mut Vec<Problem>) -> Vec<Self> {
        let mut endpoints: Vec<Self> = Vec::new();
        for (plugin, stage) in plugins
            .iter()
            .flat_map(|plugin| plugin.stages.iter().map(move |stage| (plugin, stage)))
        {
            let at = endpoints
                .iter()
                .position(|endpoint| endpoint.path == stage.path)
                .unwrap_or_else(|| {
                    let webhook = json!({"failurePolicy": "Ignore", "rules": []});
                    endpoints.push(Self {
                        phase: stage.phase,
                        path: stage.path.clone(),
                        plugins: Vec::new(),
                        webhook,
                        needs_exemptions: false,
                    });
                    endpoints.len() - 1
                });
            let endpoint = &mut endpoints[at];
            let mut disagree = |what: &str| {
                let message = format!(
                    "{} and {} share the path {} and differ in {what}",
                    endpoint.plugins.join(", "),
                    plugin.name,
                    stage.path
                );
                problems.push(
                    Problem::new(message)
                        .at(plugin.position.as_ref())
                        .with_help("make them agree, or give one its own path"),
                );
            };
            if endpoint.phase != stage.phase {
                disagree("whether they mutate");
            }
            for (name, value) in &stage.settings {
                if endpoint
                    .webhook
                    .get(name)
                    .is_some_and(|other| other != value)
                {
                    disagree(&format!("`{name}`"));
                }
            }
            // A selector of one would silently narrow the others.
            let differs = |name: &&str| {
                !endpoint.plugins.is_empty()
                    && endpoint.webhook.get(name).is_some() != stage.settings.contains_key(*name)
            };
            ["namespaceSelector", "objectSelector"]
                .into_iter()
                .filter(differs)
                .for_each(|name| disagree(&format!("`{name}`")));

            stage
                .settings
                .iter()
                .for_each(|(name, value)| endpoint.webhook[name] = value.clone());
            if !plugin.ignores_failures {
                endpoint.webhook["failurePolicy"] = "Fail".into();
            }
            for resource in &plugin.resources {
                let named = |sub: &String| {
                    if sub.is_empty() {
                        resource.plural.clone()
                    } else {
                        format!("{}/{sub}", resource.plural)
                    }
                };
                let rule = json!({
                    "apiGroups": [resource.group()],
                    "apiVersions": [resource.version()],
                    "operations": stage.operations,
                    "resources": plugin.subresources.iter().map(named).collect::<Value>(),
                });
                if let Some(rules) = endpoint.webhook["rules"]
                    .as_array_mut()
                    .filter(|rules| !rules.contains(&rule))
                {
                    rules.push(rule);
                }
                let built_in =
                    !resource.group().contains('.') || resource.group().ends_with(BUILT_IN_SUFFIX);
                endpoint.needs_exemptions |=
                    built_in && !stage.settings.contains_key("namespaceSelector");
            }
            endpoint.plugins.push(plugin.name.clone());
        }
        endpoints.iter_mut().for_each(Self::fill_defaults);
        for (index, endpoint) in endpoints.iter().enumerate() {
            if endpoints[..index].iter().any(|other| {
                other.phase == endpoint.phase && other.webhook["name"] == endpoint.webhook["name"]
            }) {
                problems.push(Problem::new(format!(
                    "two paths have the webhook name {}",
                    endpoint.webhook["name"]
                )));
            }
        }
        endpoints
    }

    fn fill_defaults(&mut self) {
        let defaults = [
            (
                "name",
                json!(format!("{}.hubspoke.dev", self.path[1..].replace('/', "."))),
            ),
            ("admissionReviewVersions", json!(["v1", "v1beta1"])),
            ("matchPolicy", json!("Equivalent")),
            ("sideEffects", json!("None")),
            ("timeoutSeconds", json!(10)),
        ];
        for (name, value) in defaults {
            if self.webhook.get(name).is_none() {
                self.webhook[name] = value;
            }
        }
    }
}

/// Whether the rules of a webhook or a policy name a resource.
pub(crate) fn intercepts(rules: &Value, group: &str, plural: &str) -> bool {
    let mut rules = rules.as_array().into_iter().flatten();
    rules.any(|rule| lists(&rule["apiGroups"], group) && lists(&rule["resources"], plural))
}

/// Whether a list in such a rule has an entry, or a wildcard.
pub(crate) fn lists(list: &Value, wanted: &str) -> bool {
    let mut entries = list.as_array().into_iter().flatten();
    entries.any(|entry| entry == wanted || entry == "*" || entry == "*/*")
}
