//! What a change of rules would break.
//!
//! Rules and their CRD may differ for a while, as they arrive one after the other. So only a
//! difference that the change brings counts, and only in versions that convert today.

use std::{collections::BTreeSet, sync::Arc};

use super::{Definition, definition::misplaced_key, missing_path};
use crate::{engine::Route, problem::Problem, schema::Crd};

impl Definition {
    /// Why this must not take the place of `serving`, while the CRD is as it is.
    pub(crate) fn breakage(&self, serving: &Self, crd: &Arc<Crd>) -> Vec<Problem> {
        let before = serving.route(Arc::clone(crd));
        let after = self.route(Arc::clone(crd));
        let pairs = working_pairs(&before);
        let mut problems = Vec::new();
        if let Some((from, to)) = pairs.difference(&working_pairs(&after)).next() {
            let message = format!("{} would no longer convert from {from} to {to}", crd.name);
            problems.push(Problem::new(message).at(self.position.as_ref()));
        }

        let working: BTreeSet<&str> = pairs.iter().map(|(version, _)| *version).collect();
        let schema_of = |version: &str| {
            let known = crd.version(version).filter(|_| working.contains(version))?;
            Some((&known.schema, format!("{} {version}", crd.kind)))
        };
        let old_paths: BTreeSet<_> = serving
            .paths()
            .into_iter()
            .map(|(version, path, _)| (version, path))
            .collect();
        for (version, path, position) in self.paths() {
            if let Some((schema, owner)) = schema_of(version)
                && !old_paths.contains(&(version, path))
            {
                let problem = missing_path(schema, path, &owner);
                problems.extend(problem.map(|problem| problem.at(position)));
            }
        }
        for (version, key) in &self.list_keys {
            let mut old_keys = serving.list_keys.iter();
            if let Some((schema, owner)) = schema_of(version)
                && !old_keys.any(|(_, old)| old.list == key.list && old.fields == key.fields)
            {
                let problem = misplaced_key(schema, key, &owner);
                problems.extend(problem.map(|problem| problem.at(key.position.as_ref())));
            }
        }
        problems
    }
}

fn working_pairs(route: &Route) -> BTreeSet<(&str, &str)> {
    let mut pairs = BTreeSet::new();
    for from in route.crd.version_names() {
        for to in route.crd.version_names() {
            if from != to && route.hops(from, to).is_ok() {
                pairs.insert((from, to));
            }
        }
    }
    pairs
}
