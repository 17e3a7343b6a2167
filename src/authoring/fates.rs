//! What becomes of each field on the way from one version to another.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    generate::{Generator, Style},
    lints::rule_at,
};
use crate::{
    engine::{
        Hop, Reason, Route, Unsupported, Version,
        trace::{Tracer, is_identity, leaves},
    },
    json::{Finder, Pattern, Segment},
    rules::Transform,
    schema::{MisfitReason, Schema},
};

/// Several objects are tried, since a value may be unconvertible or hidden behind another.
const SAMPLES: usize = 12;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Fate {
    /// Unchanged, to the same path or another.
    Goes(Pattern),
    /// With the conversion's name, if a rule states it.
    Converted(Vec<Pattern>, String),
    Kept,
    Dropped,
    /// The target has this place, the field or one around it, with another type.
    Mistyped(Pattern),
    /// No value could be made up that its schema allows and the conversion takes.
    Unknown,
}

/// The paths of a schema that have no declared children, without the metadata.
pub(crate) fn schema_leaves(schema: &Schema) -> Vec<Pattern> {
    fn walk(schema: &Schema, path: &Pattern, found: &mut Vec<Pattern>) {
        found.extend(schema.children().next().is_none().then(|| path.clone()));
        schema
            .children()
            .for_each(|(segment, child)| walk(child, &path.child(segment), found));
    }
    let mut found = Vec::new();
    let own = schema.children().filter(|(segment, _)| {
        !matches!(
            segment.name().map(|name| &**name),
            Some("apiVersion" | "kind" | "metadata")
        )
    });
    own.for_each(|(segment, child)| walk(child, &Pattern(vec![segment]), &mut found));
    found
}

/// The fate of every leaf of `from`.
pub(crate) fn fates(
    route: &Route,
    from: &Version,
    to: &Version,
) -> Result<BTreeMap<Pattern, Fate>, Unsupported> {
    let hops = route.hops(&from.name, &to.name)?;
    let mut fates: BTreeMap<Pattern, Fate> = schema_leaves(&from.schema)
        .into_iter()
        .map(|path| (path, Fate::Unknown))
        .collect();
    let (mut generator, mut tries, mut mistyped) =
        (Generator::new(route, 1), BTreeMap::new(), BTreeSet::new());
    for sample in 0..SAMPLES {
        let object = generator.object(
            from,
            if sample < SAMPLES / 2 {
                Style::Full
            } else {
                Style::Valid
            },
        );
        let Ok(tracer) = Tracer::new(&hops, &object) else {
            continue;
        };
        let mut in_result = Finder::new(&tracer.result);
        mistyped.extend(
            tracer
                .skipped
                .iter()
                .filter(|note| note.reason == Reason::Misfit(MisfitReason::WrongType))
                .map(|note| note.path.clone()),
        );
        for (path, value) in leaves(&object)
            .into_iter()
            .filter(|(path, value)| !is_identity(path) && !value.is_null())
        {
            let pattern = from.schema.pattern_of(&path);
            let is_new_label = path[0].is_field("metadata") && !fates.contains_key(&pattern);
            // A value that came out unchanged once may be one that a conversion leaves alone.
            let unsettled = |fate: &Fate| {
                !matches!(fate, Fate::Converted(..))
                    && (!matches!(fate, Fate::Goes(_)) || sample < 3)
            };
            if !is_new_label && !fates.get(&pattern).is_some_and(unsettled) {
                continue;
            }
            let successors = tracer.successors(&path);
            let targets: BTreeSet<Pattern> = successors
                .iter()
                .map(|path| to.schema.pattern_of(path))
                .collect();
            let targets = Vec::from_iter(targets);
            let how = stated(&hops, &pattern, targets.first());
            *tries.entry(pattern.clone()).or_insert(0) += 1;
            let fate = match (&successors[..], &targets[..]) {
                ([], _) => fates.get(&pattern).cloned().unwrap_or(Fate::Unknown),
                ([only], [target]) if how.is_empty() && in_result.get(only) == Some(value) => {
                    Fate::Goes(target.clone())
                }
                _ => Fate::Converted(targets, how),
            };
            fates.insert(pattern, fate);
        }
    }
    for (path, fate) in fates.iter_mut().filter(|(_, fate)| **fate == Fate::Unknown) {
        let mut enclosing = (1..=path.0.len()).map(|length| Pattern(path.0[..length].to_vec()));
        let misfit = enclosing.find(|outer| mistyped.contains(outer));
        *fate = match (misfit, tries.contains_key(path)) {
            _ if from
                .stated
                .dropped
                .iter()
                .any(|dropped| path.0.starts_with(&dropped.0)) =>
            {
                Fate::Dropped
            }
            (Some(place), _) => Fate::Mistyped(place),
            (None, true) => Fate::Kept,
            (None, false) => Fate::Unknown,
        };
    }
    for path in dropped_in_between(route, from, to) {
        fates.insert(path, Fate::Dropped);
    }
    Ok(fates)
}

/// The leaves of `from` that reach a version on the way to `to`, which then drops them.
pub(super) fn dropped_in_between(route: &Route, from: &Version, to: &Version) -> Vec<Pattern> {
    let hops = route.hops(&from.name, &to.name).unwrap_or_default();
    let mut dropped = Vec::new();
    for between in hops.iter().skip(1).map(|hop| hop.from) {
        if between.stated.dropped.is_empty() {
            continue;
        }
        let onwards = fates(route, between, to).unwrap_or_default();
        let is_dropped = |target: &Pattern| onwards.get(target) == Some(&Fate::Dropped);
        for (path, fate) in fates(route, from, between).unwrap_or_default() {
            match fate {
                Fate::Goes(target) if is_dropped(&target) => dropped.push(path),
                Fate::Converted(targets, _) if targets.iter().any(is_dropped) => dropped.push(path),
                _ => {}
            }
        }
    }
    dropped
}

/// The name of the conversion that the first or the last hop's rules give this field, or nothing.
fn stated(hops: &[Hop<'_>], path: &Pattern, target: Option<&Pattern>) -> String {
    let rules = [
        hops.first().and_then(|hop| rule_at(hop, path)),
        hops.last()
            .zip(target)
            .and_then(|(hop, target)| rule_at(&hop.reversed(), target)),
    ];
    rules
        .into_iter()
        .flatten()
        .find(|rule| !matches!(rule.transform, Transform::Same | Transform::Scope(_)))
        .map(|rule| rule.transform.to_string())
        .unwrap_or_default()
}

/// One row for each subtree whose leaves all fare alike.
pub(crate) fn folded(fates: &BTreeMap<Pattern, Fate>) -> Vec<(Pattern, Fate)> {
    fn fold(all: &[(&Pattern, &Fate)], depth: usize, rows: &mut Vec<(Pattern, Fate)>) {
        for group in all.chunk_by(|a, b| a.0.0.get(depth) == b.0.0.get(depth)) {
            let Some(prefix) = group[0].0.0.get(..=depth) else {
                rows.extend(
                    group
                        .iter()
                        .map(|(path, fate)| ((*path).clone(), (*fate).clone())),
                );
                continue;
            };
            let lifted = |(path, fate): &(&Pattern, &Fate)| match fate {
                Fate::Goes(target) => Some(Fate::Goes(Pattern(
                    target
                        .0
                        .strip_suffix(&path.0[depth + 1..])
                        .filter(|rest| !rest.is_empty())?
                        .to_vec(),
                ))),
                Fate::Converted(..) if path.0.len() > depth + 1 => None,
                other => Some((*other).clone()),
            };
            match lifted(&group[0]).filter(|first| {
                group
                    .iter()
                    .all(|leaf| lifted(leaf).as_ref() == Some(first))
            }) {
                Some(fate)
                    if prefix != [Segment::Field("metadata".into())]
                        && !(depth == 1
                            && group[0].0.0[0] == Segment::Field("metadata".into())) =>
                {
                    rows.push((Pattern(prefix.to_vec()), fate));
                }
                _ => fold(group, depth + 1, rows),
            }
        }
    }
    let mut rows = Vec::new();
    fold(&fates.iter().collect::<Vec<_>>(), 0, &mut rows);
    rows
}
