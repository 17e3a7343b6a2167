//! Finds where the fields of a converted object came from, so that their comments and order can follow.

use super::Origins;
use crate::{
    engine::{
        Route, split_api_version,
        trace::{Tracer, is_identity, leaves},
    },
    json::{Node, Path, Step},
};

/// Following a field to its new place costs a conversion. Past this many, they lose their place in
/// the order, and their comments stay behind.
const MAX_TRACED: usize = 1000;

/// A leaf of the original, and the leaves of the result that depend on it.
struct Trace {
    source: Path,
    successors: Vec<Path>,
}

/// Each leaf of `before` is the origin of one leaf of `after` at most.
pub(super) fn origins(route: &Route, before: &Node, after: &Node) -> Origins {
    let mut traces = traces(route, before, after);
    // Much can depend on one field, such as an item's key, so the plain cases choose first.
    traces.sort_by_key(|trace| trace.successors.len());

    let mut origins = Origins::new();
    for mut trace in traces {
        trace.successors.retain(|path| !origins.contains_key(path));
        let mut successors = trace.successors.iter();
        let namesake = successors.find(|path| path.last() == trace.source.last());
        if let Some(target) = namesake.or(trace.successors.first()) {
            add_with_parents(target, &trace.source, before, after, &mut origins);
        }
    }
    origins
}

/// For the leaves that did not stay as they were.
fn traces(route: &Route, before: &Node, after: &Node) -> Vec<Trace> {
    let hops = route.hops(version_of(before), version_of(after));
    let hops = hops.unwrap_or_default();
    let Ok(tracer) = Tracer::new(&hops, before) else {
        return Vec::new();
    };
    let mut traces = Vec::new();
    for (source, value) in leaves(before) {
        if traces.len() == MAX_TRACED {
            break;
        }
        if !is_identity(&source) && after.find(&source) != Some(value) {
            let successors = tracer.successors(&source);
            traces.push(Trace { source, successors });
        }
    }
    traces
}

/// The parents of a field that kept its name moved with it, unless they are still there.
///
/// If `spec.tls.key` became `spec.security.key`, then `security` gets the comments of `tls`.
fn add_with_parents(
    mut target: &[Step],
    mut source: &[Step],
    before: &Node,
    after: &Node,
    origins: &mut Origins,
) {
    while target != source && !origins.contains_key(target) {
        origins.insert(target.to_vec(), source.to_vec());
        let ([new_parent @ .., new_step], [old_parent @ .., old_step]) = (target, source) else {
            return;
        };
        let are_items = matches!((new_step, old_step), (Step::Index(_), Step::Index(_)));
        let kept_its_name = new_step == old_step || are_items;
        let parent_has_moved =
            after.find(old_parent).is_none() && before.find(new_parent).is_none();
        if !kept_its_name || !parent_has_moved {
            return;
        }
        target = new_parent;
        source = old_parent;
    }
}

fn version_of(object: &Node) -> &str {
    let (_, version) = split_api_version(object.api_version().unwrap_or_default());
    version
}
