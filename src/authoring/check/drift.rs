//! Finds directions that do not undo each other.
//!
//! With `toHub: self * 60` and `toSpoke: self / 6`, a round trip is still exact, because annotations
//! make up the difference. But every edit is distorted. So the mappings are run without annotations:
//! there, back and there again must give what going there once gave.

use std::collections::BTreeMap;

use crate::{
    authoring::{
        Subject,
        generate::{Generator, Style},
    },
    converter::SpokeDefinition,
    engine::{Hop, MapError, trace::leaves},
    json::{Finder, Node, Pattern, is_blank},
    problem::Problem,
};

/// Each object has every field, so a few are enough.
const MAX_OBJECTS: usize = 24;
/// Fewer drifting values than this may be chance.
const MIN_DRIFTED: usize = 4;

/// How often a field had a value, and how often a second trip changed it.
#[derive(Default)]
struct Count {
    seen: usize,
    drifted: usize,
}

pub(super) fn check(
    subject: Subject<'_>,
    spoke: &SpokeDefinition,
    hop: &Hop<'_>,
    seed: u64,
    cases: usize,
) -> Vec<Problem> {
    let mut generator = Generator::new(subject, seed);
    let mut counts = BTreeMap::new();
    for _ in 0..cases.min(MAX_OBJECTS) {
        // The laws report a conversion that fails.
        _ = observe(hop, &generator.object(hop.from, Style::Full), &mut counts);
    }

    let mut problems = Vec::new();
    for (path, Count { seen, drifted }) in counts {
        // A made-up value can be nonsense, so only what drifts more often than not counts.
        if drifted < MIN_DRIFTED || drifted * 2 <= seen {
            continue;
        }
        let message = format!(
            "the two directions disagree: `{path}` of {} {} changes on each trip through {}",
            subject.route.crd.kind, hop.to.name, hop.from.name
        );
        let position = match subject.rule_at(&hop.reversed(), &path) {
            Some(rule) => Some(&rule.position),
            None => spoke.position.as_ref(),
        };
        let problem = Problem::new(message).at(position);
        problems.push(problem.with_help("each direction must undo the other"));
    }
    problems
}

fn observe(
    hop: &Hop<'_>,
    object: &Node,
    counts: &mut BTreeMap<Pattern, Count>,
) -> Result<(), MapError> {
    let first = hop.there(object)?;
    let second = hop.there(&hop.back(&first)?)?;
    let mut in_second = Finder::new(&second);
    for (path, value) in leaves(&first) {
        if is_blank(Some(value)) {
            continue;
        }
        let count = counts.entry(hop.to.schema.pattern_of(&path)).or_default();
        count.seen += 1;
        if in_second.get(&path).is_some_and(|again| again != value) {
            count.drifted += 1;
        }
    }
    Ok(())
}
