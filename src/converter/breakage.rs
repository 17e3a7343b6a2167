//! What a change of rules would break.
//!
//! Rules and their CRD may differ for a while, as they arrive one after the other. So only a
//! difference that the change brings counts, and only in versions that convert today. Rules for a
//! v3 that the CRD does not have yet break nothing. A misspelled path in those for v1 does.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    Definition,
    gaps::{key_gap, path_gap},
};
use crate::{engine::Route, problem::Problem, rules::ListKey, schema::Crd};

impl Definition {
    /// Why this must not take the place of `serving`, while the CRD is as it is.
    pub(crate) fn breakage(&self, serving: &Self, crd: &Arc<Crd>) -> Vec<Problem> {
        let mut problems = Vec::new();

        let before = serving.route(Arc::clone(crd));
        let after = self.route(Arc::clone(crd));
        let pairs = working_pairs(&before);
        if let Some((from, to)) = pairs.difference(&working_pairs(&after)).next() {
            let message = format!("{} would no longer convert from {from} to {to}", crd.name);
            problems.push(Problem::new(message).at(self.position.as_ref()));
        }

        let working: BTreeSet<&str> = pairs.iter().map(|(version, _)| *version).collect();
        let mut old_paths = BTreeSet::new();
        for old in serving.paths() {
            old_paths.insert((old.version, old.path));
        }
        for new in self.paths() {
            if working.contains(new.version) && !old_paths.contains(&(new.version, new.path)) {
                problems.extend(path_gap(crd, &new));
            }
        }

        for (version, key) in &self.list_keys {
            if working.contains(version.as_str()) && !serving.states_key(version, key) {
                problems.extend(key_gap(crd, version, key));
            }
        }
        problems
    }

    fn states_key(&self, version: &str, key: &ListKey) -> bool {
        self.list_keys.iter().any(|(own_version, own)| {
            own_version == version && own.list == key.list && own.fields == key.fields
        })
    }
}

/// Every two versions, from and to, that there is a way between.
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
