//! Gathers plugins, orders them and switches them on and off.

use std::{fmt, sync::Arc};

use serde_json::json;

use super::{Admission, Endpoint, Plugin, Spec, document::Mention, guard, plugin::Parts};
use crate::{
    converter::{Converter, missing_path},
    problem::{Problem, Problems},
    rules::Rules,
    schema::Crd,
    yaml,
};

/// Makes an [`Admission`] chain.
///
/// Plugins run in the order given to [`Self::order`], and the rest as they were added, documents
/// first. One that names another with `before` goes just in front of it.
#[derive(Clone, Default)]
pub struct AdmissionBuilder {
    rules: Rules,
    plugins: Vec<Parts>,
    order: Vec<String>,
    switches: Vec<(String, bool)>,
}

impl fmt::Debug for AdmissionBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AdmissionBuilder")
            .field(
                "plugins",
                &Vec::from_iter(self.plugins.iter().map(|plugin| &plugin.name)),
            )
            .field("order", &self.order)
            .field("switches", &self.switches)
            .finish_non_exhaustive()
    }
}

impl AdmissionBuilder {
    /// Adds the `Admission` documents among these.
    pub fn rules(mut self, rules: Rules) -> Self {
        self.rules.extend(rules);
        self
    }

    /// Adds a Rust plugin.
    pub fn plugin<K>(mut self, plugin: Plugin<K>) -> Self {
        self.plugins.push(plugin.parts);
        self
    }

    /// Runs these plugins first, in this order.
    pub fn order<S: Into<String>>(mut self, names: impl IntoIterator<Item = S>) -> Self {
        self.order = names.into_iter().map(Into::into).collect();
        self
    }

    /// Turns a plugin on, if it is off by default.
    pub fn enable(mut self, name: &str) -> Self {
        self.switches.push((name.to_owned(), true));
        self
    }

    /// Turns a plugin off, or the built-in `hubspoke-guard`.
    pub fn disable(mut self, name: &str) -> Self {
        self.switches.push((name.to_owned(), false));
        self
    }

    /// Reports every mistake at once. Through `converter`, a plugin serves every version of its kind.
    pub fn build(self, converter: &Converter) -> Result<Admission, Problems> {
        let mut problems = self.rules.problems.clone();
        let admission = self.assemble(converter, &mut problems);
        admission.gaps(&self.rules.crds, &mut problems);
        Problems::check(problems).map(|()| admission)
    }

    pub(crate) fn assemble(&self, converter: &Converter, problems: &mut Vec<Problem>) -> Admission {
        let mut all: Vec<Spec> = self
            .rules
            .of_kind("Admission")
            .filter_map(|tree| Spec::read(tree, [None, None], problems))
            .collect();
        for Parts {
            name,
            spec,
            mutate,
            validate,
        } in &self.plugins
        {
            let document = json!({"apiVersion": "hubspoke.dev/v1", "kind": "Admission", "metadata": {"name": name}, "spec": spec});
            match yaml::documents(&format!("plugin {name}"), &format!("{document:#}")) {
                Ok(trees) => all.extend(trees.iter().filter_map(|tree| {
                    Spec::read(tree, [mutate.clone(), validate.clone()], problems)
                })),
                Err(problem) => problems.push(problem),
            }
        }
        self.check_names(&all, problems);

        all.sort_by_key(|plugin| {
            self.order
                .iter()
                .position(|name| *name == plugin.name)
                .unwrap_or(usize::MAX)
        });
        let all = arranged(all.into_iter().map(Arc::new).collect(), problems);
        // Every plugin is checked, so that turning one on later brings no surprise.
        Endpoint::of(&all, problems);
        let is_on = |plugin: &&Arc<Spec>| self.switch(&plugin.name).unwrap_or(plugin.on_by_default);
        Admission {
            enabled: all.iter().filter(is_on).cloned().collect(),
            all: all.into(),
            has_guard: self.switch(guard::NAME).unwrap_or(true),
            converter: converter.clone(),
        }
    }

    /// Whether the last word on a plugin turns it on.
    pub(crate) fn switch(&self, plugin: &str) -> Option<bool> {
        let last = self.switches.iter().rfind(|(name, _)| name == plugin);
        last.map(|(_, is_on)| *is_on)
    }

    fn check_names(&self, all: &[Spec], problems: &mut Vec<Problem>) {
        let mut names = vec![guard::NAME];
        for plugin in all {
            if names.contains(&plugin.name.as_str()) {
                problems.push(
                    Problem::new(format!("there are two plugins named `{}`", plugin.name))
                        .at(plugin.position.as_ref()),
                );
            }
            names.push(&plugin.name);
        }
        let flagged = self
            .order
            .iter()
            .chain(self.switches.iter().map(|(name, _)| name))
            .map(|name| (name.as_str(), None));
        let before = all
            .iter()
            .filter_map(|plugin| plugin.before.as_ref())
            .filter_map(|tree| Some((tree.as_str()?, Some(&tree.position))));
        for (name, position) in flagged
            .chain(before)
            .filter(|(name, _)| !names.contains(name))
        {
            let problem = Problem::new(format!("unknown plugin `{name}`")).at(position);
            problems.push(problem.suggest(name, names.iter().copied()));
        }
    }
}

/// Moves each plugin that names another to just before it.
fn arranged(all: Vec<Arc<Spec>>, problems: &mut Vec<Problem>) -> Vec<Arc<Spec>> {
    let anchor = |plugin: &Spec| {
        plugin
            .before
            .as_ref()
            .and_then(|tree| tree.as_str())
            .map(str::to_owned)
    };
    let names: Vec<String> = all.iter().map(|plugin| plugin.name.clone()).collect();
    let (mut waiting, mut placed): (Vec<_>, Vec<_>) = all
        .into_iter()
        .partition(|plugin| anchor(plugin).is_some_and(|name| names.contains(&name)));
    let place_of = |placed: &[Arc<Spec>], plugin: &Spec| {
        placed
            .iter()
            .position(|other| Some(&other.name) == anchor(plugin).as_ref())
    };
    while let Some((index, place)) = waiting
        .iter()
        .enumerate()
        .find_map(|(index, plugin)| Some((index, place_of(&placed, plugin)?)))
    {
        placed.insert(place, waiting.remove(index));
    }
    problems.extend(waiting.iter().filter_map(|plugin| {
        Some(
            plugin
                .before
                .as_ref()?
                .problem("`before` goes round in a circle"),
        )
    }));
    placed
}

impl Admission {
    /// The versions and paths that plugins name and their CRDs lack, as far as the CRDs are known.
    pub(crate) fn gaps(&self, crds: &[Arc<Crd>], gaps: &mut Vec<Problem>) {
        for (plugin, resource) in self.all.iter().flat_map(|plugin| {
            plugin
                .resources
                .iter()
                .map(move |resource| (plugin, resource))
        }) {
            let crds = || {
                self.converter
                    .routes()
                    .map(|route| &route.crd)
                    .chain(crds)
                    .filter(|crd| crd.group == resource.group())
            };
            let problem = |message: String| Problem::new(message).at(plugin.position.as_ref());
            let Some(crd) = crds().find(|crd| crd.kind == resource.kind) else {
                let near = crds().find(|crd| {
                    strsim::levenshtein(&crd.kind.to_lowercase(), &resource.kind.to_lowercase()) < 2
                });
                gaps.extend(near.map(|crd| {
                    problem(format!("there is no kind {}", resource.kind))
                        .suggest(&resource.kind, [crd.kind.as_str()])
                }));
                continue;
            };
            if crd.plural() != resource.plural {
                gaps.push(
                    problem(format!("the plural of {} is {}", crd.kind, crd.plural()))
                        .with_help("set `plural` in `resource`"),
                );
            }
            let Some(version) = crd.version(resource.version()) else {
                gaps.push(
                    problem(format!(
                        "{} has no version {}",
                        crd.name,
                        resource.version()
                    ))
                    .suggest(resource.version(), crd.version_names()),
                );
                continue;
            };
            // The scale subresource has an object of another kind.
            for Mention {
                path,
                position,
                written,
            } in plugin
                .paths
                .iter()
                .filter(|_| !plugin.subresources.iter().any(|name| name == "scale"))
            {
                let missing = missing_path(
                    &version.schema,
                    path,
                    &format!("{} {}", crd.kind, version.name),
                );
                let broken = written
                    .as_ref()
                    .zip(version.schema.at(path))
                    .and_then(|(value, schema)| schema.validate(&value.into()).err());
                let misfit = broken.map(|broken| {
                    Problem::new(format!("the value does not fit the {broken} of `{path}`"))
                });
                gaps.extend(missing.or(misfit).map(|gap| gap.at(position)));
            }
        }
    }
}
