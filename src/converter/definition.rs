//! What an author says about one CRD, and where that and the CRD itself disagree.

use std::{collections::HashMap, fmt, sync::Arc};

use crate::{
    engine::{Mapping, Route, Spoke, Statements},
    json::{Pattern, Segment},
    problem::{Position, Problem},
    rules::{Document, ListKey, RuleMapping},
    schema::{Crd, Schema, names},
};

#[derive(Clone, Default)]
pub(crate) struct Definition {
    pub(crate) crd: String,
    pub(crate) hub: String,
    pub(crate) spokes: Vec<SpokeDefinition>,
    /// Each with its version.
    pub(crate) dropped: Vec<(String, Pattern, Option<Position>)>,
    /// Each with its version.
    pub(crate) list_keys: Vec<(String, ListKey)>,
    pub(crate) position: Option<Position>,
    pub(crate) hub_position: Option<Position>,
}

/// A spoke and how it was written.
#[derive(Clone)]
pub(crate) struct SpokeDefinition {
    pub(crate) spoke: Spoke,
    /// `None` for Rust functions.
    pub(crate) rules: Option<Arc<RuleMapping>>,
    pub(crate) position: Option<Position>,
    via_position: Option<Position>,
}

impl fmt::Debug for Definition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Definition")
            .field("crd", &self.crd)
            .field("hub", &self.hub)
            .field(
                "spokes",
                &Vec::from_iter(self.spokes.iter().map(|leg| &leg.spoke.version)),
            )
            .finish_non_exhaustive()
    }
}

impl SpokeDefinition {
    pub(super) fn new(version: String, parent: String, mapping: Arc<dyn Mapping>) -> Self {
        Self {
            spoke: Spoke {
                version,
                parent,
                mapping,
            },
            rules: None,
            position: None,
            via_position: None,
        }
    }
}

impl From<Document> for Definition {
    fn from(document: Document) -> Self {
        let ((crd, position), (hub, hub_position)) = (document.crd, document.hub);
        let (mut spokes, mut dropped) = (Vec::new(), Vec::new());
        let mut list_keys = Vec::new();
        for spoke in document.spokes {
            let ((version, position), (via, via_position)) = (spoke.version, spoke.via.unzip());
            let parent = via.unwrap_or_else(|| hub.clone());
            for (version, paths) in [
                (&version, &spoke.mapping.dropped.spoke),
                (&parent, &spoke.mapping.dropped.hub),
            ] {
                dropped.extend(
                    paths
                        .iter()
                        .map(|(path, at)| (version.clone(), path.clone(), Some(at.clone()))),
                );
            }
            let stated = &spoke.mapping.list_keys;
            for (version, keys) in [(&version, &stated.spoke), (&parent, &stated.hub)] {
                list_keys.extend(keys.iter().map(|key| (version.clone(), key.clone())));
            }
            let leg = SpokeDefinition::new(version, parent, spoke.mapping.clone());
            spokes.push(SpokeDefinition {
                rules: Some(spoke.mapping),
                position: Some(position),
                via_position,
                ..leg
            });
        }
        Self {
            crd,
            hub,
            spokes,
            dropped,
            list_keys,
            position: Some(position),
            hub_position: Some(hub_position),
        }
    }
}

impl Definition {
    /// Takes in more spokes of the same CRD, so that some can be rules and some Rust.
    pub(super) fn merge(&mut self, other: Self, problems: &mut Vec<Problem>) {
        if other.hub != self.hub {
            let message = format!("{} has two hubs, {} and {}", self.crd, self.hub, other.hub);
            problems.push(Problem::new(message).at(other.hub_position.as_ref()));
        }
        self.spokes.extend(other.spokes);
        self.dropped.extend(other.dropped);
        self.list_keys.extend(other.list_keys);
    }

    /// What is wrong whatever the CRD says.
    pub(super) fn check(&self, problems: &mut Vec<Problem>) {
        if !names::is_subdomain(&self.crd) || !self.crd.contains('.') {
            let problem = Problem::new(format!("`{}` is not the name of a CRD", self.crd))
                .at(self.position.as_ref());
            problems.push(
                problem.with_help("it is the plural and the group, such as widgets.example.com"),
            );
        }
        let leg = |version: &str| self.spokes.iter().find(|leg| leg.spoke.version == version);
        for (
            index,
            SpokeDefinition {
                spoke,
                position,
                via_position,
                ..
            },
        ) in self.spokes.iter().enumerate()
        {
            let problem = |message: String| Problem::new(message).at(position.as_ref());
            let mut way = std::iter::successors(leg(&spoke.parent), |next| leg(&next.spoke.parent))
                .take(self.spokes.len());
            if spoke.version == self.hub {
                problems.push(problem(format!(
                    "{} is the hub of {}, so it cannot be a spoke",
                    self.hub, self.crd
                )));
            } else if let Some(other) = self.spokes[..index]
                .iter()
                .find(|other| other.spoke.version == spoke.version)
            {
                let place = other
                    .position
                    .as_ref()
                    .map_or("in Rust".to_owned(), |at| format!("at {at}"));
                let problem = problem(format!("{} has two spokes for {}", self.crd, spoke.version));
                problems.push(problem.with_help(format!("the other is {place}")));
            } else if spoke.parent != self.hub && leg(&spoke.parent).is_none() {
                let problem = Problem::new(format!(
                    "`via` names `{}`, which is not a spoke",
                    spoke.parent
                ))
                .at(via_position.as_ref());
                problems.push(problem.suggest(
                    &spoke.parent,
                    self.spokes.iter().map(|leg| leg.spoke.version.as_str()),
                ));
            } else if spoke.parent != self.hub
                && way.any(|next| next.spoke.version == spoke.version)
            {
                problems.push(problem(format!(
                    "`via` leads from {} back to itself, and never to the hub",
                    spoke.version
                )));
            }
        }
    }

    /// The versions and paths that only one of this and the CRD has.
    pub(super) fn gaps(&self, crd: &Crd, gaps: &mut Vec<Problem>) {
        let spokes = self
            .spokes
            .iter()
            .map(|leg| ("spoke", &leg.spoke.version, &leg.position));
        let named: Vec<_> = spokes
            .chain([("hub", &self.hub, &self.hub_position)])
            .collect();
        for (role, version, position) in named
            .iter()
            .filter(|(_, version, _)| crd.version(version).is_none())
        {
            let problem = Problem::new(format!(
                "the {role} `{version}` is not a version of {}",
                crd.name
            ));
            gaps.push(
                problem
                    .at(position.as_ref())
                    .suggest(version, crd.version_names()),
            );
        }
        // Even a version that is not served is converted, for the API server's cache.
        for version in crd
            .version_names()
            .filter(|version| named.iter().all(|(_, name, _)| name != version))
        {
            let problem = Problem::new(format!("version {version} of {} has no spoke", crd.name))
                .at(self.position.as_ref());
            gaps.push(problem.with_help(format!(
                "if no field moved, add `{version}: {{}}` under `spokes`"
            )));
        }
        for (version, key) in &self.list_keys {
            if let Some(known) = crd.version(version) {
                let owner = format!("{} {version}", crd.kind);
                let problem = misplaced_key(&known.schema, key, &owner);
                gaps.extend(problem.map(|problem| problem.at(key.position.as_ref())));
            }
        }
        for (version, path, position) in self.paths() {
            if let Some(known) = crd.version(version) {
                let problem = missing_path(&known.schema, path, &format!("{} {version}", crd.kind));
                gaps.extend(problem.map(|problem| problem.at(position)));
            }
        }
    }

    /// Every path that the rules move or drop, with its version.
    pub(super) fn paths(&self) -> Vec<(&str, &Pattern, Option<&Position>)> {
        let mut paths = Vec::new();
        for (version, path, position) in &self.dropped {
            paths.push((version.as_str(), path, position.as_ref()));
        }
        for SpokeDefinition { spoke, rules, .. } in &self.spokes {
            for rule in rules.iter().flat_map(|mapping| &mapping.rules) {
                for path in &rule.whole.spoke {
                    paths.push((&spoke.version, path, Some(&rule.position)));
                }
                for path in &rule.whole.hub {
                    paths.push((&spoke.parent, path, Some(&rule.position)));
                }
            }
        }
        paths
    }

    pub(super) fn route(&self, crd: Arc<Crd>) -> Route {
        let mut stated: HashMap<String, Statements> = HashMap::new();
        for (version, path, _) in &self.dropped {
            stated
                .entry(version.clone())
                .or_default()
                .dropped
                .push(path.clone());
        }
        for (version, key) in &self.list_keys {
            // A key that the schema lacks would make all items alike. It has been reported as a gap.
            let schema = crd.version(version).map(|known| &known.schema);
            if schema.is_some_and(|schema| misplaced_key(schema, key, version).is_none()) {
                let list_keys = &mut stated.entry(version.clone()).or_default().list_keys;
                list_keys.push((key.list.clone(), key.fields.clone()));
            }
        }
        let spokes = self.spokes.iter().map(|leg| leg.spoke.clone()).collect();
        Route::new(crd, self.hub.clone(), spokes, &stated)
    }
}

/// Says why a stated key does not fit its schema, if it does not.
pub(super) fn misplaced_key(root: &Schema, key: &ListKey, owner: &str) -> Option<Problem> {
    let items = key.list.child(Segment::Items);
    for field in &key.fields {
        let path = items.join(field);
        if let Some(problem) = missing_path(root, &path, owner) {
            return Some(problem);
        }
        if !root.at(&path)?.properties.is_empty() {
            let problem = Problem::new(format!(
                "`{path}` of {owner} is a struct, and cannot be a key"
            ));
            return Some(
                problem.with_help("name the fields in it, such as `key: [ref.kind, ref.name]`"),
            );
        }
    }
    None
}

/// Says where a path leaves its schema, if it does.
pub(crate) fn missing_path(mut schema: &Schema, path: &Pattern, owner: &str) -> Option<Problem> {
    for (depth, segment) in path.0.iter().enumerate() {
        if let Some(child) = schema.child(segment) {
            schema = child;
            continue;
        }
        let parent = Pattern(path.0[..depth].to_vec());
        let problem = Problem::new(format!(
            "{owner} has no `{}`",
            parent.child(segment.clone())
        ));
        return Some(match segment {
            Segment::Field(_) if schema.items.is_some() => {
                problem.with_help(format!("`{parent}` is a list: write `{parent}[]`"))
            }
            Segment::Field(name) if !schema.properties.is_empty() => {
                problem.suggest(name, schema.properties.keys().map(|name| &**name))
            }
            _ => problem.with_help(format!(
                "the type of `{parent}` is {}",
                schema.of_type.name()
            )),
        });
    }
    None
}
