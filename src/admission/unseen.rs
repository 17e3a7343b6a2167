//! A plugin does not see a value that is unconvertible in its version, and must not replace it
//! with a default.

use std::collections::BTreeSet;

use crate::{
    engine::{
        Report, Route,
        lossless::{self, Change, Edit},
    },
    json::{Node, Pattern, Segment, Step},
};

/// `after`, which a plugin made of `before`, with the unconvertible values of every version back.
pub(super) fn spare(route: &Route, before: &Node, after: Node) -> Node {
    let owners: BTreeSet<&str> = lossless::decode_all(before)
        .into_iter()
        .map(|(_, owner, _)| owner)
        .collect();
    owners.into_iter().fold(after, |after, owner| {
        spare_version(route, before, &after, owner).unwrap_or(after)
    })
}

/// `None` if the plugin has replaced none of `owner`'s.
fn spare_version(route: &Route, before: &Node, after: &Node, owner: &str) -> Option<Node> {
    let (here, there) = (
        before.api_version()?,
        &route.version(owner).ok()?.api_version,
    );
    let convert = |object: &Node, to: &str| route.convert(object, to, &mut Report::default()).ok();
    let (original, mut report) = (convert(before, there)?, Report::default());
    route.convert(&original, here, &mut report).ok()?;
    let patterns: BTreeSet<Pattern> = report
        .unconvertible
        .iter()
        .map(|note| note.path.clone())
        .collect();
    patterns.first()?;

    let (seen, changed) = (
        convert(&lossless::without_kept(before, Some(owner)), there)?,
        convert(after, there)?,
    );
    let mut edits = Vec::new();
    patterns.iter().for_each(|pattern| {
        put_back(
            &pattern.0,
            &original,
            Some(&seen),
            &changed,
            &[],
            &mut edits,
        )
    });
    if edits.is_empty() {
        None
    } else {
        convert(&lossless::apply(&changed, &edits), here)
    }
}

/// `seen` is `original` without what the plugin could not see. `path` leads to `changed`.
fn put_back(
    pattern: &[Segment],
    original: &Node,
    seen: Option<&Node>,
    changed: &Node,
    path: &[Step],
    edits: &mut Vec<Edit>,
) {
    let Some((first, rest)) = pattern.split_first() else {
        let is_replaced = seen.is_none() && changed != original;
        return edits.extend(
            is_replaced.then(|| Edit::plain(path.to_vec(), Change::Set(original.clone()))),
        );
    };
    let mut inside = |step: Step, original: &Node, seen: Option<&Node>| {
        if let Some(changed) = changed.child(&step) {
            put_back(
                rest,
                original,
                seen,
                changed,
                &[path, &[step]].concat(),
                edits,
            );
        }
    };
    if *first != Segment::Items {
        let fields = original.fields().unwrap_or_default().iter();
        for (name, value) in
            fields.filter(|(name, _)| first.name().is_none_or(|wanted| **wanted == **name))
        {
            inside(
                Step::Field(name.clone()),
                value,
                seen.and_then(|seen| seen.get(name)),
            );
        }
    } else if let [Some(original), Some(seen), Some(changed)] =
        [Some(original), seen, Some(changed)].map(|node| node?.items())
    {
        // The plugin may have added, removed or moved items.
        let mut originals = vec![None; seen.len()];
        for (item, at) in original.iter().zip(lossless::survivors(original, seen)) {
            at.into_iter().for_each(|at| originals[at] = Some(item));
        }
        for (now, at) in lossless::survivors(changed, seen).into_iter().enumerate() {
            if let Some((at, original)) = at.and_then(|at| Some((at, originals[at]?))) {
                inside(Step::Index(now), original, Some(&seen[at]));
            }
        }
    }
}
