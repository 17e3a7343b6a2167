//! The kustomize base, its Components, and the patches for CRDs.

use serde_json::{Value, json};

use super::{Plan, block};
use crate::{admission::guard::registration::configuration_name, cli::Error, yaml};

pub(super) const WORKLOAD: &str = include_str!("kustomize/workload.yaml");
pub(super) const CERTIFICATES: &str = include_str!("kustomize/certificates.yaml");
pub(super) const ALERTS: &str = include_str!("kustomize/alerts.yaml");
const COMPONENT: &str = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n";

pub(super) fn files(plan: &Plan<'_>) -> Result<Vec<(String, String)>, Error> {
    let Plan {
        objects,
        configuration,
        ..
    } = plan;
    let switches = &plan.arguments.switches;
    let flags = [
        ("enable-plugins", &switches.enable_plugins),
        ("disable-plugins", &switches.disable_plugins),
        ("plugin-order", &switches.plugin_order),
    ];
    let flags = flags.iter().filter(|(_, names)| !names.is_empty());
    let flags: String = flags
        .map(|(flag, names)| format!("\n            - --{flag}={}", names.join(",")))
        .collect();
    let rule_files: Vec<String> = plan
        .rules
        .keys()
        .map(|name| format!("rules/{name}"))
        .collect();
    let mut rbac = objects.rbac(configuration);
    rbac.extend(objects.last_good_rbac());
    let mut object_files = Vec::new();
    let mut resources = String::new();
    for (name, objects) in [
        ("rbac.yaml", rbac),
        (
            "admission.yaml",
            objects.plugin_configurations(configuration.admission()),
        ),
        ("guard.yaml", objects.guard(configuration)),
    ] {
        if !objects.is_empty() {
            object_files.push((name.to_owned(), documents(&objects)?));
            resources += &format!("\n  - {name}");
        }
    }
    let kustomization = include_str!("kustomize/kustomization.yaml")
        .replace("__RESOURCES__", &resources)
        .replace("__FILES__", &block(&rule_files, 6)?);
    let holders = plan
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
        .map(|(path, text)| (path.to_owned(), plan.fill(&text)))
        .collect();
    files.extend(rule_files.into_iter().zip(plan.rules.values().cloned()));
    files.extend(object_files);
    files.extend(crd_patches(plan)?);
    Ok(files)
}

fn documents(objects: &[Value]) -> Result<String, Error> {
    let texts: Result<Vec<String>, _> = objects.iter().map(yaml::to_string).collect();
    Ok(texts?.join("---\n"))
}

/// No patch has a `caBundle` key: with one, even an empty one, applying again would wipe the bundle.
fn crd_patches(plan: &Plan<'_>) -> Result<Vec<(String, String)>, Error> {
    let conversion = serde_json::to_value(plan.objects.conversion())?;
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
    for name in &plan.crds {
        component += &format!(
            "  - path: conversion.yaml\n    target: {{kind: CustomResourceDefinition, name: \"{name}\"}}\n"
        );
        files.push((format!("patches/{name}.json"), format!("{merge:#}\n")));
    }
    files.push(("crds/kustomization.yaml".to_owned(), component));
    Ok(if plan.crds.is_empty() {
        Vec::new()
    } else {
        files
    })
}
