//! Finds what the defaults of every version look like when they arrive in one.
//!
//! v1 may default `timeoutSeconds` to 30, which reaches v2 as `timeout: 30s`. An item that has
//! gained that value is still the same item. Rules may rename and convert a default like any value,
//! so this converts an object with each default and one without it, and looks at what differs.

use super::probe::probe;
use crate::{
    engine::{Hop, Route, Version, lossless::passing::Defaults, trace::Tracer},
    json::{Node, Path, Pattern},
    schema::Schema,
};

/// The defaults of all the route's versions, in the terms of `target`. Its own are among them.
pub(super) fn arriving_defaults(route: &Route, target: &Version) -> Defaults {
    let mut defaults = Defaults::default();
    for version in &route.crd.versions {
        let Ok(hops) = route.hops(&version.name, &target.name) else {
            continue;
        };
        for (pattern, default) in declared_defaults(&version.schema) {
            let with_default = probe(&version.schema, &pattern, Some(default));
            let Some(with_default) = convert(&hops, &with_default) else {
                continue;
            };
            let without = convert(&hops, &probe(&version.schema, &pattern, None));

            let mut additions = Vec::new();
            find_additions(
                &with_default,
                without.as_ref(),
                &mut Path::new(),
                &mut additions,
            );
            for (path, value) in additions {
                defaults.add(&target.schema, &path, value);
            }
        }
    }
    defaults
}

fn convert(hops: &[Hop<'_>], object: &Node) -> Option<Node> {
    Some(Tracer::new(hops, object).ok()?.result)
}

/// Each as the API server fills it in, with the defaults inside it.
fn declared_defaults(root: &Schema) -> Vec<(Pattern, Node)> {
    let mut found = Vec::new();
    let mut pending = vec![(Pattern::default(), root)];
    while let Some((pattern, schema)) = pending.pop() {
        for (segment, child) in schema.children() {
            if child.has_defaults {
                pending.push((pattern.child(segment), child));
            }
        }
        if let Some(default) = schema.default.as_deref() {
            found.push((pattern, schema.with_defaults(&default.into())));
        }
    }
    found
}

/// Collects the values that only the object with the default has: a struct, and also each field in
/// it.
fn find_additions<'a>(
    with_default: &'a Node,
    without: Option<&Node>,
    path: &mut Path,
    found: &mut Vec<(Path, &'a Node)>,
) {
    for (step, child) in with_default.children() {
        let before = without.and_then(|without| without.child(&step));
        if before == Some(child) {
            continue;
        }
        path.push(step);
        // A container that both have is only on the way to the default.
        let is_on_the_way = before.is_some_and(|before| before.is_object() || before.is_list());
        if !is_on_the_way {
            found.push((path.clone(), child));
        }
        // The fields of a default list's items are no defaults: `name: http` may be anyone's.
        if is_on_the_way || child.is_object() {
            find_additions(child, before, path, found);
        }
        path.pop();
    }
}
