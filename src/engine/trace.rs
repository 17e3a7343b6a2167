//! Finds where a field goes by taking it away and seeing what changes. This needs no knowledge of
//! the mapping, so it works for Rust functions as it does for rules.

use super::{
    Hop, MapError, Note,
    lossless::{self, Change, Edit},
};
use crate::json::{Node, Path, Step, merge_fields};

/// The scalars and empty containers in a value.
pub(crate) fn leaves(node: &Node) -> Vec<(Path, &Node)> {
    fn walk<'a>(node: &'a Node, path: &mut Path, found: &mut Vec<(Path, &'a Node)>) {
        if node.children().next().is_none() {
            found.push((path.clone(), node));
        }
        for (step, child) in node.children() {
            path.push(step);
            walk(child, path, found);
            path.pop();
        }
    }
    let mut found = Vec::new();
    walk(node, &mut Vec::new(), &mut found);
    found
}

/// Whether a path is one that the engine owns, and no mapping.
pub(crate) fn is_identity(path: &[Step]) -> bool {
    match path {
        [first, map, _] if first.is_field("metadata") => {
            !map.is_field("labels") && !map.is_field("annotations")
        }
        [first, ..] => ["apiVersion", "kind", "metadata"]
            .iter()
            .any(|name| first.is_field(name)),
        [] => true,
    }
}

pub(crate) fn with(object: &Node, path: &[Step], value: Option<Node>) -> Node {
    lossless::apply(
        object,
        [&Edit::plain(
            path.to_vec(),
            value.map_or(Change::Remove, Change::Set),
        )],
    )
}

/// One object and what it plainly becomes, with nothing kept or restored.
pub(crate) struct Tracer<'a> {
    hops: &'a [Hop<'a>],
    source: &'a Node,
    pub(crate) result: Node,
    pub(crate) skipped: Vec<Note>,
}

impl<'a> Tracer<'a> {
    pub(crate) fn new(hops: &'a [Hop<'a>], source: &'a Node) -> Result<Self, MapError> {
        let mut skipped = Vec::new();
        let result = hops.iter().try_fold(source.clone(), |object, hop| {
            hop.trace(&object, &mut skipped)
        })?;
        Ok(Self {
            hops,
            source,
            result,
            skipped,
        })
    }

    /// The leaves of the result that depend on the value at `path`.
    pub(crate) fn successors(&self, path: &[Step]) -> Vec<Path> {
        let changed_by = |blank: Option<Node>| {
            let (reduced, mut found) = (with(self.source, path, blank), Vec::new());
            let Ok(without) = Tracer::new(self.hops, &reduced) else {
                return Default::default();
            };
            changed(
                &self.result,
                Some(&without.result),
                &mut Vec::new(),
                &mut found,
            );
            (found, without.result)
        };
        // Taking out an item would shift the others, so it is blanked where it stands.
        let is_item = matches!(path.last(), Some(Step::Index(_)));
        let (found, _): (Vec<Path>, Node) = changed_by(is_item.then_some(Node::Null));
        if is_item || !found.is_empty() {
            return found;
        }
        // Taking out what `whenAbsent` assumes shows nothing, but a `null` goes where the value went.
        let (found, blanked) = changed_by(Some(Node::Null));
        found
            .into_iter()
            .filter(|target| blanked.find(target).is_some_and(Node::is_null))
            .collect()
    }
}

/// The leaves of `full` that `reduced` lacks or has another value for.
fn changed(full: &Node, reduced: Option<&Node>, path: &mut Path, found: &mut Vec<Path>) {
    if reduced == Some(full) {
        return;
    }
    let mut inside = |step: Step, child: &Node, other: Option<&Node>| {
        path.push(step);
        changed(child, other, path, found);
        path.pop();
    };
    match (full.fields(), full.items()) {
        (Some(fields @ [_, ..]), _) => {
            let pairs = merge_fields(fields, reduced.and_then(Node::fields).unwrap_or_default());
            pairs
                .filter_map(|(name, child, other)| Some((name, child?, other)))
                .for_each(|(name, child, other)| inside(Step::Field(name.clone()), child, other));
        }
        (_, Some(items @ [_, ..])) => {
            // Items that merely moved up have not changed.
            let others = reduced.and_then(Node::items).unwrap_or_default();
            let tail = items
                .iter()
                .rev()
                .zip(others.iter().rev())
                .take_while(|(item, other)| item == other)
                .count();
            let others = &others[..others.len() - tail];
            items[..items.len() - tail]
                .iter()
                .enumerate()
                .for_each(|(index, item)| inside(Step::Index(index), item, others.get(index)));
        }
        _ => found.push(path.clone()),
    }
}
