//! Finds what the defaults of every version look like when they arrive in one.

use super::probe::probe;
use crate::{
    engine::{Route, Version, lossless::passing::Defaults, trace::Tracer},
    json::{Node, Path, Pattern},
    schema::Schema,
};

/// Converts an object with each default and one without it, since rules may rename and convert it.
pub(super) fn arriving_defaults(route: &Route, target: &Version) -> Defaults {
    let mut defaults = Defaults::default();
    for version in &route.crd.versions {
        let Ok(hops) = route.hops(&version.name, &target.name) else {
            continue;
        };
        let convert = |pattern: &Pattern, value: Option<Node>| {
            let object = probe(&version.schema, pattern, value);
            Tracer::new(&hops, &object).ok().map(|tracer| tracer.result)
        };
        for (pattern, default) in declared_defaults(&version.schema) {
            if let Some(with_default) = convert(&pattern, Some(default)) {
                let without = convert(&pattern, None);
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
    }
    defaults
}

/// Each as the API server fills it in, with the defaults inside it.
fn declared_defaults(root: &Schema) -> Vec<(Pattern, Node)> {
    let mut found = Vec::new();
    let mut pending = vec![(Pattern::default(), root)];
    while let Some((pattern, schema)) = pending.pop() {
        for (segment, child) in schema.children().filter(|(_, child)| child.has_defaults) {
            pending.push((pattern.child(segment), child));
        }
        if let Some(default) = schema.default.as_deref() {
            found.push((pattern, schema.with_defaults(&default.into())));
        }
    }
    found
}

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
