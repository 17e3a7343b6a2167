//! Warns where hiding a field, or dropping it, does more than its author may expect.

use std::collections::BTreeSet;

use super::{
    Findings,
    fates::{Fate, fates, folded, schema_leaves},
};
use crate::{
    converter::Definition,
    engine::{Route, Version},
    json::Pattern,
    problem::Problem,
};

pub(super) fn check(definition: &Definition, route: &Route, findings: &mut Findings) {
    for name in route.crd.version_names() {
        let Ok(version) = route.version(name) else {
            continue;
        };
        if !definition.dropped.is_empty() && route.crd.storage() == Some(name) {
            stored_and_dropped(definition, route, version, findings);
        }
        passwords(definition, route, version, findings);
    }
}

fn others<'a>(route: &'a Route, version: &'a Version) -> impl Iterator<Item = &'a Version> {
    let names = route
        .crd
        .version_names()
        .filter(|name| *name != version.name);
    names.filter_map(|name| route.version(name).ok())
}

fn stored_and_dropped(
    definition: &Definition,
    route: &Route,
    storage: &Version,
    findings: &mut Findings,
) {
    for other in others(route, storage) {
        for (path, fate) in folded(&fates(route, storage, other).unwrap_or_default()) {
            if fate != Fate::Dropped {
                continue;
            }
            let message = format!(
                "`{path}` of {} {} is stored and dropped: any write through {} deletes it, and so \
                 does an apply while a manager is recorded at that version",
                route.crd.kind, storage.name, other.name
            );
            let mut drops = definition.dropped.iter();
            let rule = drops.find(|(_, dropped, _)| path.0.starts_with(&dropped.0));
            let position = rule.and_then(|(.., position)| position.as_ref());
            let problem = Problem::new(message).at(position.or(definition.position.as_ref()));
            let help = format!("remove `drop`, or give the field a place in {}", other.name);
            findings.warnings.push(problem.with_help(help));
        }
    }
}

fn passwords(definition: &Definition, route: &Route, version: &Version, findings: &mut Findings) {
    let is_password = |path: &Pattern| {
        let schema = version.schema.at(path);
        schema.is_some_and(|schema| schema.format() == "password")
    };
    let mut shown_so_far: BTreeSet<Pattern> = schema_leaves(&version.schema).into_iter().collect();
    shown_so_far.retain(is_password);
    for other in others(route, version) {
        if shown_so_far.is_empty() {
            return;
        }
        for (path, fate) in fates(route, version, other).unwrap_or_default() {
            if fate == Fate::Kept && shown_so_far.remove(&path) {
                let message = format!(
                    "`{path}` of {} {} is a password, and {} shows it in an annotation",
                    route.crd.kind, version.name, other.name
                );
                let help = format!(
                    "tools copy annotations to logs and other objects; give it a place in {}, or refer to a Secret",
                    other.name
                );
                let problem = Problem::new(message).at(definition.position.as_ref());
                findings.warnings.push(problem.with_help(help));
            }
        }
    }
}
