//! Runs a request through the plugins.

use std::{
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use super::{
    AdmissionBuilder, Call, Objects, Phase, Resource, Spec, Verdict, guard, objects::MissLimiter,
    spec::Stage, unseen,
};
use crate::{
    converter::Converter,
    engine::{Report, split_api_version},
    json::Node,
};

/// A chain of admission plugins. Mutations run before validations, and each sees the one before it.
///
/// ```
/// use hubspoke::{Admission, Converter, Rules};
///
/// let rules = Rules::from_yaml(include_str!("../../examples/tinkerbell/admission.yaml"))?;
/// let admission = Admission::builder().rules(rules).build(&Converter::default())?;
/// assert_eq!(admission.paths(), ["/validate-infrastructure-cluster-x-k8s-io-v1beta1-tinkerbellmachine"]);
/// # Ok::<(), hubspoke::Problems>(())
/// ```
#[derive(Clone, Default)]
pub struct Admission {
    pub(crate) all: Arc<[Arc<Spec>]>,
    pub(crate) enabled: Arc<[Arc<Spec>]>,
    pub(crate) has_guard: bool,
    pub(crate) converter: Converter,
}

/// What one phase of one plugin came to: `allowed`, `mutated`, `denied` or `error`.
pub(crate) struct PluginEvent<'a> {
    pub(crate) plugin: &'a str,
    pub(crate) phase: Phase,
    pub(crate) result: &'static str,
    /// The checks of hidden values that the guard could not make.
    pub(crate) checks_passed_over: usize,
}

pub(crate) struct Decision {
    pub(crate) object: Node,
    pub(crate) verdict: Verdict,
    /// Why a plugin whose policy is `Fail` could not decide. It may quote values.
    pub(crate) failure: Option<String>,
}

impl fmt::Debug for Admission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Admission")
            .field(
                "enabled",
                &Vec::from_iter(self.enabled.iter().map(|plugin| &plugin.name)),
            )
            .field("has_guard", &self.has_guard)
            .finish_non_exhaustive()
    }
}

impl Admission {
    /// Starts with no plugins.
    pub fn builder() -> AdmissionBuilder {
        AdmissionBuilder::default()
    }

    /// The paths at which enabled plugins answer, and the guard's if anything is converted.
    pub fn paths(&self) -> Vec<&str> {
        let mut paths: Vec<&str> = self
            .enabled
            .iter()
            .flat_map(|plugin| &plugin.stages)
            .map(|stage| stage.path.as_str())
            .collect();
        // Turned off, the guard allows everything: its configuration may still be there, and fails closed.
        if !self.converter.kinds.is_empty() {
            paths.extend([guard::PATH, guard::VALIDATING_PATH]);
        }
        paths.sort_unstable();
        paths.dedup();
        paths
    }

    pub(crate) fn looked_up(&self) -> impl Iterator<Item = &Resource> {
        self.enabled
            .iter()
            .flat_map(|plugin| &plugin.lookups)
            .map(|(_, resource)| resource)
    }

    /// Without a path, every plugin runs that the API server would call.
    pub(crate) fn decide(
        &self,
        path: Option<&str>,
        request: &Node,
        objects: &dyn Objects,
        observe: &mut dyn FnMut(PluginEvent<'_>),
    ) -> Decision {
        let (object, objects) = (
            request.get("object").cloned().unwrap_or_default(),
            &MissLimiter::new(objects),
        );
        let mut decision = Decision {
            object,
            verdict: Verdict::default(),
            failure: None,
        };
        if self.has_guard {
            self.run_guard(path, request, &mut decision, observe);
        }
        for phase in [Phase::Mutate, Phase::Validate] {
            if decision.failure.is_some() || !decision.verdict.violations.is_empty() {
                break;
            }
            let stages = self
                .enabled
                .iter()
                .flat_map(|plugin| plugin.stages.iter().map(move |stage| (plugin, stage)));
            for (plugin, stage) in stages.filter(|(_, stage)| {
                stage.phase == phase && path.is_none_or(|path| path == stage.path)
            }) {
                let Some(resource) = matching(plugin, stage, request) else {
                    continue;
                };
                let (violations, verdict) =
                    (decision.verdict.violations.len(), &mut decision.verdict);
                let run = || {
                    self.run(
                        plugin,
                        stage,
                        resource,
                        request,
                        &decision.object,
                        objects,
                        verdict,
                    )
                };
                let outcome = catch_unwind(AssertUnwindSafe(run))
                    .unwrap_or_else(|_| Err("it panicked".to_owned()));
                let result = match outcome {
                    Err(cause) if plugin.ignores_failures => {
                        decision.verdict.warn(format!(
                            "the plugin {} failed and was ignored: {cause}",
                            plugin.name
                        ));
                        "error"
                    }
                    Err(cause) => {
                        decision
                            .failure
                            .get_or_insert(format!("the plugin {} failed: {cause}", plugin.name));
                        "error"
                    }
                    Ok(_) if decision.verdict.violations.len() > violations => {
                        note_version(resource, request, &mut decision.verdict);
                        "denied"
                    }
                    Ok(None) => "allowed",
                    Ok(Some(changed)) => {
                        decision.object = changed;
                        "mutated"
                    }
                };
                observe(PluginEvent {
                    plugin: &plugin.name,
                    phase,
                    result,
                    checks_passed_over: 0,
                });
            }
        }
        decision
    }

    /// The guard comes before every plugin, so that it undoes none of their changes.
    fn run_guard(
        &self,
        path: Option<&str>,
        request: &Node,
        decision: &mut Decision,
        observe: &mut dyn FnMut(PluginEvent<'_>),
    ) {
        let verdict = &mut decision.verdict;
        let (phase, outcome) = match path {
            None | Some(guard::PATH) => {
                let outcome = guard::mutate(&self.converter, request, verdict);
                (Phase::Mutate, outcome)
            }
            Some(guard::VALIDATING_PATH) => {
                let outcome = guard::validate(&self.converter, request, verdict);
                (Phase::Validate, outcome.map(|()| None))
            }
            Some(_) => return,
        };
        let result = match outcome {
            Err(failure) => {
                decision.failure = Some(format!("{} failed: {failure}", guard::NAME));
                "error"
            }
            Ok(_) if !verdict.violations.is_empty() => "denied",
            Ok(Some(mended)) if mended != decision.object => {
                decision.object = mended;
                "mutated"
            }
            Ok(_) => "allowed",
        };
        observe(PluginEvent {
            plugin: guard::NAME,
            phase,
            result,
            checks_passed_over: verdict.checks_passed_over,
        });
    }

    /// The object in the request's version, if the plugin changed it.
    #[expect(clippy::too_many_arguments)]
    fn run(
        &self,
        plugin: &Spec,
        stage: &Stage,
        resource: &Resource,
        request: &Node,
        sent: &Node,
        objects: &dyn Objects,
        verdict: &mut Verdict,
    ) -> Result<Option<Node>, String> {
        let text = |object: &Node, name: &str| {
            object
                .get(name)
                .and_then(Node::as_str)
                .unwrap_or_default()
                .to_owned()
        };
        let convert = |object: &Node, to: &str| {
            if text(object, "kind") != resource.kind || text(object, "apiVersion") == to {
                return Ok(object.clone());
            }
            self.converter
                .convert_node(object, to, &mut Report::default())
                .map_err(|failure| failure.to_string())
        };
        let old = convert(
            request.get("oldObject").unwrap_or(&Node::Null),
            &resource.api_version,
        )?;
        let before = convert(sent, &resource.api_version)?;
        let mut object = before.clone();
        let call = Call {
            request,
            old: &old,
            lookups: &plugin.lookups,
            objects,
        };
        (stage.body)(&call, &mut object, verdict)?;
        if object == before {
            return Ok(None);
        }
        if let Some(route) = self.converter.route_of(&before) {
            object = unseen::spare(route, &before, object);
        }
        convert(&object, &text(sent, "apiVersion")).map(Some)
    }
}

/// A denial's paths are the plugin's, which a client of another version would not find.
fn note_version(resource: &Resource, request: &Node, verdict: &mut Verdict) {
    let text = |path: &[&str]| request.at(path).and_then(Node::as_str);
    let written = text(&["requestKind", "version"])
        .or(text(&["object", "apiVersion"]).map(|text| split_api_version(text).1));
    let is_its_kind = text(&["object", "kind"]) == Some(&resource.kind);
    let note = format!(
        "the paths in this denial are those of {}",
        resource.api_version
    );
    if is_its_kind && written != Some(resource.version()) && !verdict.warnings.contains(&note) {
        verdict.warn(note);
    }
}

fn matching<'a>(plugin: &'a Spec, stage: &Stage, request: &Node) -> Option<&'a Resource> {
    let text = |path: &[&str]| request.at(path).and_then(Node::as_str);
    let subresource = text(&["subResource"]).unwrap_or_default();
    let wanted = stage
        .operations
        .iter()
        .any(|operation| Some(operation.as_str()) == text(&["operation"]))
        && plugin
            .subresources
            .iter()
            .any(|name| name == subresource || (name == "*" && !subresource.is_empty()));
    // A review that was written by hand may say what it is about in its object alone.
    let about = |name: &str| {
        text(&["object", name])
            .or(text(&["oldObject", name]))
            .unwrap_or_default()
    };
    let is_it = |resource: &&Resource| match text(&["resource", "resource"]) {
        Some(plural) => {
            plural == resource.plural
                && text(&["resource", "group"]).unwrap_or_default() == resource.group()
        }
        None => {
            split_api_version(about("apiVersion")).0 == resource.group()
                && about("kind") == resource.kind
        }
    };
    plugin.resources.iter().find(is_it).filter(|_| wanted)
}
