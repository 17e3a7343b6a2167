//! A plugin, ready to run: what it sees, and its phases.

use std::sync::Arc;

use kube::api::{ApiResource, GroupVersionKind};
use serde_json::{Map, Value};

use super::{
    Body, Phase, Resource,
    document::{Mention, Reader},
    syntax,
};
use crate::{
    engine::split_api_version,
    problem::{Position, Problem},
    schema::names,
    yaml::{Entry, Tree},
};

pub(crate) struct Spec {
    pub(crate) name: String,
    pub(crate) resources: Vec<Resource>,
    pub(super) subresources: Vec<String>,
    pub(crate) on_by_default: bool,
    pub(super) before: Option<Tree>,
    pub(super) ignores_failures: bool,
    pub(crate) lookups: Vec<(String, Resource)>,
    pub(super) stages: Vec<Stage>,
    pub(crate) paths: Vec<Mention>,
    pub(crate) position: Option<Position>,
}

pub(super) struct Stage {
    pub(super) phase: Phase,
    pub(super) path: String,
    pub(super) operations: Vec<String>,
    /// Fields of the webhook's configuration, as written.
    pub(super) settings: Map<String, Value>,
    pub(super) body: Body,
}

fn texts(tree: Option<&Tree>) -> Option<Vec<String>> {
    Some(
        tree?
            .items()?
            .iter()
            .filter_map(Tree::as_str)
            .map(str::to_owned)
            .collect(),
    )
}

impl Spec {
    /// `rust` holds a Rust plugin's mutation and validation.
    pub(super) fn read(
        tree: &Tree,
        rust: [Option<Body>; 2],
        problems: &mut Vec<Problem>,
    ) -> Option<Self> {
        let known = problems.len();
        syntax::ADMISSION.check(tree, problems);
        let (name, spec) = (tree.at(&["metadata", "name"])?, tree.get("spec")?);
        if name.as_str().is_some_and(|name| !names::is_subdomain(name)) {
            problems.push(
                name.problem("a plugin's name is made of lower-case letters, digits, `-` and `.`"),
            );
        }
        check_registration(spec, problems);
        let declared = spec
            .get("lookups")
            .and_then(Tree::entries)
            .unwrap_or_default();
        let lookup = |entry: &Entry| Some((entry.key.clone(), resource(&entry.value, problems)?));
        let lookups: Vec<(String, Resource)> = declared.iter().filter_map(lookup).collect();
        let names: Vec<&str> = declared.iter().map(|entry| entry.key.as_str()).collect();

        let mut reader = Reader {
            lookups: &names,
            problems,
            paths: Vec::new(),
        };
        let (preamble, [mutate, validate]) = (Arc::new(reader.preamble(spec)), rust);
        let bodies = [
            (
                Phase::Mutate,
                reader.mutations(spec, Arc::clone(&preamble), mutate),
            ),
            (
                Phase::Validate,
                reader.validations(spec, preamble, validate),
            ),
        ];
        let paths = reader.paths;
        let resource = resource(spec.get("resource")?, problems)?;
        let stages: Vec<Stage> = bodies
            .into_iter()
            .filter_map(|(phase, body)| Some(stage(phase, body?, spec, &resource, problems)))
            .collect();
        if stages.is_empty() && problems.len() == known {
            problems.push(
                spec.problem("this plugin does nothing")
                    .with_help("add `mutations` or `validations`"),
            );
        }
        Some(Self {
            name: name.as_str()?.to_owned(),
            resources: vec![resource],
            subresources: texts(spec.get("subresources")).unwrap_or_else(|| vec![String::new()]),
            on_by_default: spec
                .get("enabled")
                .is_none_or(|enabled| enabled.to_value() != false),
            before: spec.get("before").cloned(),
            ignores_failures: spec.text("failurePolicy") == "Ignore",
            lookups,
            stages,
            paths,
            position: Some(name.position.clone()),
        })
    }
}

/// Finds what the API server would refuse in the webhook's rules and selectors.
fn check_registration(spec: &Tree, problems: &mut Vec<Problem>) {
    let webhooks = ["mutatingWebhook", "validatingWebhook"].map(|key| spec.get(key));
    let operations = webhooks
        .into_iter()
        .flatten()
        .chain([spec])
        .filter_map(|tree| tree.get("operations"));
    for list in operations
        .chain(spec.get("subresources"))
        .filter(|list| list.items().is_some_and(<[Tree]>::is_empty))
    {
        problems.push(
            list.problem("with an empty list the plugin is never called")
                .with_help("write `enabled: false`"),
        );
    }
    let subresources = texts(spec.get("subresources")).unwrap_or_default();
    let is_named = |name: &String| !matches!(name.as_str(), "" | "*");
    if subresources.iter().any(|name| name == "*") && subresources.iter().any(is_named) {
        problems.extend(
            spec.get("subresources")
                .map(|list| list.problem("`*` already stands for every named subresource")),
        );
    }
    let selectors = webhooks
        .into_iter()
        .flatten()
        .flat_map(|tree| ["namespaceSelector", "objectSelector"].map(|key| tree.get(key)));
    selectors
        .flatten()
        .for_each(|selector| check_selector(selector, problems));
}

fn check_selector(selector: &Tree, problems: &mut Vec<Problem>) {
    let mut check = |tree: &Tree, key: &str, values: &[Tree]| {
        if !names::is_key("labels", key)
            || !values
                .iter()
                .filter_map(Tree::as_str)
                .all(names::is_label_value)
        {
            problems.push(tree.problem("this is not a valid key and value for a label"));
        }
    };
    for entry in selector
        .get("matchLabels")
        .and_then(Tree::entries)
        .unwrap_or_default()
    {
        check(&entry.value, &entry.key, std::slice::from_ref(&entry.value));
    }
    let requirements = selector
        .get("matchExpressions")
        .and_then(Tree::items)
        .unwrap_or_default();
    let values = |requirement| {
        Tree::get(requirement, "values")
            .and_then(Tree::items)
            .unwrap_or_default()
    };
    requirements
        .iter()
        .for_each(|requirement| check(requirement, requirement.text("key"), values(requirement)));
    for requirement in requirements {
        if matches!(requirement.text("operator"), "In" | "NotIn") == values(requirement).is_empty()
        {
            problems.push(
                requirement
                    .problem("In and NotIn need `values`, and the other operators take none"),
            );
        }
    }
}

fn resource(tree: &Tree, problems: &mut Vec<Problem>) -> Option<Resource> {
    let (api_version, kind) = (
        tree.get("apiVersion")?.as_str()?,
        tree.get("kind")?.as_str()?,
    );
    let (group, version) = split_api_version(api_version);
    let guessed = || ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind)).plural;
    let plural = tree
        .get("plural")
        .and_then(Tree::as_str)
        .map_or_else(guessed, str::to_owned);
    if !(group.is_empty() || names::is_subdomain(group))
        || ![version, &plural, &kind.to_lowercase()]
            .into_iter()
            .all(names::is_dns_label)
    {
        problems.push(tree.problem("this is not the apiVersion, kind and plural of a resource"));
    }
    Some(Resource {
        api_version: api_version.to_owned(),
        kind: kind.to_owned(),
        plural,
    })
}

fn stage(
    phase: Phase,
    body: Body,
    spec: &Tree,
    resource: &Resource,
    problems: &mut Vec<Problem>,
) -> Stage {
    let (key, verb) = if phase == Phase::Mutate {
        ("mutatingWebhook", "mutate")
    } else {
        ("validatingWebhook", "validate")
    };
    let setting = |name: &str| spec.at(&[key, name]);
    let mut refuse = |name: &str, is_valid: &dyn Fn(&Tree) -> bool, message: &str| {
        problems.extend(
            setting(name)
                .filter(|tree| !is_valid(tree))
                .map(|tree| tree.problem(message)),
        );
    };
    let is_path = |path: &str| {
        path != "/convert"
            && path
                .strip_prefix('/')
                .is_some_and(|rest| rest.split('/').all(names::is_subdomain))
    };
    refuse(
        "path",
        &|tree| tree.as_str().is_none_or(is_path),
        "a path is `/` and lower-case names, and is not /convert",
    );
    let is_name = |name: &str| names::is_subdomain(name) && name.split('.').count() >= 3;
    refuse(
        "name",
        &|tree| tree.as_str().is_none_or(is_name),
        "a webhook's name is a domain of at least three parts",
    );
    refuse(
        "timeoutSeconds",
        &|tree| matches!(tree.to_value().as_u64(), Some(1..=30)),
        "a timeout is 1 to 30 seconds",
    );
    refuse(
        "reinvocationPolicy",
        &|_| phase == Phase::Mutate,
        "only mutations are invoked again",
    );

    let usual = || {
        format!(
            "/{verb}-{}-{}-{}",
            resource.group().replace('.', "-"),
            resource.version(),
            resource.kind.to_lowercase()
        )
    };
    let entries = spec
        .get(key)
        .and_then(Tree::entries)
        .unwrap_or_default()
        .iter();
    let settings = entries.filter(|entry| !matches!(entry.key.as_str(), "path" | "operations"));
    Stage {
        phase,
        path: setting("path")
            .and_then(Tree::as_str)
            .map_or_else(usual, str::to_owned),
        operations: texts(setting("operations").or(spec.get("operations")))
            .unwrap_or_else(|| vec!["CREATE".into(), "UPDATE".into()]),
        settings: settings
            .map(|entry| (entry.key.clone(), entry.value.to_value()))
            .collect(),
        body,
    }
}
