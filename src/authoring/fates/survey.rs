//! Follows each field of some made-up objects through a conversion.

use std::collections::BTreeSet;

use super::{Fate, Fates, prefixes, schema_leaves};
use crate::{
    authoring::{
        Subject,
        compare::is_in_metadata,
        generate::{FIXED_SEED, Generator, Style},
    },
    engine::{
        Hop, Reason, Version,
        trace::{Tracer, is_identity, leaves},
    },
    json::{Finder, Node, Pattern},
    rules::{Rule, Transform},
    schema::MisfitReason,
};

/// Several objects are tried, since a value may be unconvertible or hidden behind another.
const SAMPLES: usize = 12;
/// The first ones have every field. The rest lack some, which uncovers what those stood before.
const FULL_SAMPLES: usize = SAMPLES / 2;
/// A value that came out unchanged may be one that a conversion leaves alone, as scaling does zero.
/// So it is followed again in this many of the first objects.
const SAMPLES_TO_CONFIRM: usize = 3;

pub(super) struct Survey<'a> {
    subject: Subject<'a>,
    from: &'a Version,
    to: &'a Version,
    hops: &'a [Hop<'a>],
    /// [`Fate::Unknown`] until the field has been seen to arrive.
    fates: Fates,
    /// The fields that some object had a value for.
    tried: BTreeSet<Pattern>,
    /// The places at which the target refused a value for its type.
    mistyped: BTreeSet<Pattern>,
}

impl<'a> Survey<'a> {
    pub(super) fn new(
        subject: Subject<'a>,
        from: &'a Version,
        to: &'a Version,
        hops: &'a [Hop<'a>],
    ) -> Self {
        let leaves = schema_leaves(&from.schema).into_iter();
        Self {
            subject,
            from,
            to,
            hops,
            fates: leaves.map(|path| (path, Fate::Unknown)).collect(),
            tried: BTreeSet::new(),
            mistyped: BTreeSet::new(),
        }
    }

    pub(super) fn run(mut self) -> Fates {
        let mut generator = Generator::new(self.subject, FIXED_SEED);
        for sample in 0..SAMPLES {
            let style = if sample < FULL_SAMPLES {
                Style::Full
            } else {
                Style::Valid
            };
            self.observe(&generator.object(self.from, style), sample);
        }

        let mut fates = std::mem::take(&mut self.fates);
        for (path, fate) in &mut fates {
            if *fate == Fate::Unknown {
                *fate = self.why_it_never_arrived(path);
            }
        }
        fates
    }

    fn observe(&mut self, object: &Node, sample: usize) {
        let Ok(tracer) = Tracer::new(self.hops, object) else {
            return;
        };
        for note in &tracer.skipped {
            if note.reason == Reason::Misfit(MisfitReason::WrongType) {
                self.mistyped.insert(note.path.clone());
            }
        }

        let mut result = Finder::new(&tracer.result);
        for (path, value) in leaves(object) {
            if is_identity(&path) || value.is_null() {
                continue;
            }
            let field = self.from.schema.pattern_of(&path);
            let is_open = match self.fates.get(&field) {
                // No schema lists labels and annotations, so they are met only here.
                None => is_in_metadata(&path),
                Some(Fate::Converted { .. }) => false,
                Some(Fate::Goes(_)) => sample < SAMPLES_TO_CONFIRM,
                Some(_) => true,
            };
            if !is_open {
                continue;
            }

            self.tried.insert(field.clone());
            let successors = tracer.successors(&path);
            if successors.is_empty() {
                self.fates.entry(field).or_insert(Fate::Unknown);
                continue;
            }
            let mut targets = BTreeSet::new();
            for successor in &successors {
                targets.insert(self.to.schema.pattern_of(successor));
            }
            let is_unchanged = matches!(&successors[..], [only] if result.get(only) == Some(value));
            let targets = Vec::from_iter(targets);
            let fate = match (&targets[..], self.stated_conversion(&field, &targets)) {
                ([target], None) if is_unchanged => Fate::Goes(target.clone()),
                (_, conversion) => Fate::Converted {
                    targets,
                    conversion,
                },
            };
            self.fates.insert(field, fate);
        }
    }

    /// The conversion that the first or else the last hop's rules give this field.
    ///
    /// A hop in between knows the field by a path that was not recorded.
    fn stated_conversion(&self, field: &Pattern, targets: &[Pattern]) -> Option<String> {
        let first_rule = self.subject.rule_at(self.hops.first()?, field);
        if let Some(conversion) = first_rule.and_then(conversion_name) {
            return Some(conversion);
        }
        let way_back = self.hops.last()?.reversed();
        conversion_name(self.subject.rule_at(&way_back, targets.first()?)?)
    }

    fn why_it_never_arrived(&self, path: &Pattern) -> Fate {
        let mut dropped = self.from.stated.dropped.iter();
        if dropped.any(|dropped| path.0.starts_with(&dropped.0)) {
            Fate::Dropped
        } else if let Some(place) = prefixes(path).find(|outer| self.mistyped.contains(outer)) {
            Fate::Mistyped(place)
        } else if self.tried.contains(path) {
            Fate::Kept
        } else {
            Fate::Unknown
        }
    }
}

/// `None` for a rule that only moves a value, or only groups other rules.
fn conversion_name(rule: &Rule) -> Option<String> {
    if matches!(rule.transform, Transform::Same | Transform::Scope(_)) {
        return None;
    }
    // `as: []` is a chain of no steps, and has no name.
    let name = rule.transform.to_string();
    (!name.is_empty()).then_some(name)
}
