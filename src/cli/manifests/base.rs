//! The kustomize base, its Components, and the patches for CRDs.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::{Value, json};

use super::{Install, block, guard};
use crate::{
    admission::{Endpoint, Phase, Spec, guard::registration::configuration_name},
    cli::Error,
    yaml,
};

pub(super) const WORKLOAD: &str = include_str!("kustomize/workload.yaml");
pub(super) const CERTIFICATES: &str = include_str!("kustomize/certificates.yaml");
pub(super) const ALERTS: &str = include_str!("kustomize/alerts.yaml");
const COMPONENT: &str = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n";

pub(super) fn files(install: &Install<'_>) -> Result<Vec<(String, String)>, Error> {
    let configurations = configurations(install);
    let switches = &install.arguments.switches;
    let flags = [
        ("enable-plugins", &switches.enable_plugins),
        ("disable-plugins", &switches.disable_plugins),
        ("plugin-order", &switches.plugin_order),
    ];
    let flags = flags.iter().filter(|(_, names)| !names.is_empty());
    let flags: String = flags
        .map(|(flag, names)| format!("\n            - --{flag}={}", names.join(",")))
        .collect();
    let rule_files: Vec<String> = install
        .rules
        .keys()
        .map(|name| format!("rules/{name}"))
        .collect();
    let mut admission_files = Vec::new();
    for (name, documents) in [
        ("admission.yaml", configurations.clone()),
        ("guard.yaml", guard::documents(install)),
    ] {
        let texts: Result<Vec<String>, _> = documents.iter().map(yaml::to_string).collect();
        if !documents.is_empty() {
            admission_files.push((name.to_owned(), texts?.join("---\n")));
        }
    }
    let resources: String = admission_files
        .iter()
        .map(|(name, _)| format!("\n  - {name}"))
        .collect();
    let kustomization = include_str!("kustomize/kustomization.yaml")
        .replace("__RESOURCES__", &resources)
        .replace("__FILES__", &block(&rule_files, 6)?);
    let holders = install
        .crds
        .iter()
        .map(|name| name.replace('.', "[.]"))
        .chain(["__NAME__".to_owned(), configuration_name("__NAME__")])
        .collect::<Vec<_>>();
    let alerts = format!(
        "apiVersion: monitoring.coreos.com/v1\nkind: PrometheusRule\nmetadata:\n  name: \"__NAME__\"\n  namespace: \"__NAMESPACE__\"\nspec:\n{}",
        ALERTS
            .lines()
            .map(|line| format!("  {line}\n"))
            .collect::<String>()
    );
    let templates = [
        ("kustomization.yaml", kustomization),
        (
            "names.yaml",
            include_str!("kustomize/names.yaml").to_owned(),
        ),
        ("workload.yaml", WORKLOAD.replace("__ARGUMENTS__", &flags)),
        ("rbac.yaml", rbac(install, &configurations)?),
        (
            "cert-manager/kustomization.yaml",
            include_str!("kustomize/cert-manager.yaml").replace("__HOLDERS__", &holders.join("|")),
        ),
        ("cert-manager/certificates.yaml", CERTIFICATES.to_owned()),
        (
            "cert-manager/names.yaml",
            include_str!("kustomize/cert-manager-names.yaml").to_owned(),
        ),
        (
            "alerts/kustomization.yaml",
            format!("{COMPONENT}resources:\n  - rules.yaml\n"),
        ),
        ("alerts/rules.yaml", alerts),
    ];
    let mut files: Vec<(String, String)> = templates
        .into_iter()
        .map(|(path, text)| (path.to_owned(), install.fill(&text)))
        .collect();
    files.extend(rule_files.into_iter().zip(install.rules.values().cloned()));
    files.extend(admission_files);
    files.extend(crd_patches(install)?);
    Ok(files)
}

pub(super) fn client_config(install: &Install<'_>, path: &str) -> Value {
    json!({"service": {"namespace": install.arguments.namespace, "name": install.arguments.name, "path": path, "port": 443}})
}

/// No patch has a `caBundle` key: with one, even an empty one, applying again would wipe the bundle.
fn crd_patches(install: &Install<'_>) -> Result<Vec<(String, String)>, Error> {
    let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": client_config(install, "/convert")});
    let conversion = json!({"strategy": "Webhook", "webhook": webhook});
    // `add` replaces all of a stanza that the CRD already has, a placeholder bundle included.
    let mut files = vec![(
        "crds/conversion.yaml".to_owned(),
        yaml::to_string(&json!([{"op": "add", "path": "/spec/conversion", "value": conversion}]))?,
    )];
    let mut merge = json!({"spec": {"conversion": conversion}});
    merge["spec"]["conversion"]["webhook"]["clientConfig"]["url"] = Value::Null;
    let mut component = format!(
        "# For a kustomization that lists the CRDs and the base under `resources`.\n{COMPONENT}patches:\n"
    );
    for name in &install.crds {
        component += &format!(
            "  - path: conversion.yaml\n    target: {{kind: CustomResourceDefinition, name: \"{name}\"}}\n"
        );
        files.push((format!("patches/{name}.json"), format!("{merge:#}\n")));
    }
    files.push(("crds/kustomization.yaml".to_owned(), component));
    Ok(if install.crds.is_empty() {
        Vec::new()
    } else {
        files
    })
}

/// They have the Service's name, which is how `serve` knows what to inject into.
fn configurations(install: &Install<'_>) -> Vec<Value> {
    let endpoints = Endpoint::of(&install.admission.enabled, &mut Vec::new());
    let webhook = |endpoint: &Endpoint| {
        let mut webhook = endpoint.webhook.clone();
        webhook["clientConfig"] = client_config(install, &endpoint.path);
        if endpoint.needs_exemptions {
            let exempt = json!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": [install.arguments.namespace, "kube-system"]});
            webhook["namespaceSelector"] = json!({"matchExpressions": [exempt]});
        }
        webhook
    };
    let configuration = |(phase, kind): (Phase, &str)| {
        let webhooks: Vec<Value> = endpoints
            .iter()
            .filter(|endpoint| endpoint.phase == phase)
            .map(webhook)
            .collect();
        let metadata = json!({"name": install.arguments.name});
        (!webhooks.is_empty()).then(|| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": metadata, "webhooks": webhooks}))
    };
    [
        (Phase::Mutate, "MutatingWebhookConfiguration"),
        (Phase::Validate, "ValidatingWebhookConfiguration"),
    ]
    .into_iter()
    .filter_map(configuration)
    .collect()
}

/// An RBAC rule for each kind that is looked up, and the plugins that need it.
pub(super) fn lookup_rules(plugins: &[Arc<Spec>]) -> Vec<(Value, Vec<&str>)> {
    let mut needs: BTreeMap<(&str, &str), Vec<&str>> = BTreeMap::new();
    for plugin in plugins {
        plugin.lookups.iter().for_each(|(_, kind)| {
            needs
                .entry((kind.group(), &kind.plural))
                .or_default()
                .push(&plugin.name)
        });
    }
    let rule = |(group, plural): (&str, &str)| json!({"apiGroups": [group], "resources": [plural], "verbs": ["get", "list", "watch"]});
    needs
        .into_iter()
        .map(|(resource, plugins)| (rule(resource), plugins))
        .collect()
}

fn rbac(install: &Install<'_>, configurations: &[Value]) -> Result<String, Error> {
    let (read, inject) = (
        json!(["get", "list", "watch"]),
        json!(["get", "list", "watch", "patch"]),
    );
    let named = |group: &str, plural: &str, names: Value, verbs: &Value| json!({"apiGroups": [group], "resources": [plural], "resourceNames": names, "verbs": verbs});
    // A rule without names would cover every CRD.
    let crds = |verbs: &Value| {
        (!install.crds.is_empty()).then(|| {
            named(
                "apiextensions.k8s.io",
                "customresourcedefinitions",
                json!(install.crds),
                verbs,
            )
        })
    };
    let reads: Vec<Value> = crds(&read)
        .into_iter()
        .chain(
            lookup_rules(&install.admission.enabled)
                .into_iter()
                .map(|(rule, _)| rule),
        )
        .collect();
    let ours = configurations.iter().map(|configuration| {
        let plural = format!(
            "{}s",
            configuration["kind"]
                .as_str()
                .unwrap_or_default()
                .to_lowercase()
        );
        named(
            "admissionregistration.k8s.io",
            &plural,
            json!([install.arguments.name]),
            &inject,
        )
    });
    let injects: Vec<Value> = crds(&inject).into_iter().chain(ours).collect();
    let mut text = include_str!("kustomize/rbac.yaml").to_owned();
    if install.has_guard() {
        text += include_str!("kustomize/guard-rbac.yaml");
    }
    Ok(text
        .replace("__READS__", &block(&reads, 2)?)
        .replace("__INJECTS__", &block(&injects, 2)?))
}
