//! Lints one direction of one spoke, by what becomes of each field.
//!
//! Most of these concern many fields at once, so one warning lists them all.

use std::fmt::{self, Display};

use super::constraints::{is_required, is_unbounded, tighter};
use crate::{
    authoring::{
        Subject,
        check::Findings,
        fates::{
            Fate, Fates, fates, folded, is_under,
            lists::{ToldApart, lists},
        },
        generate::{FIXED_SEED, Generator, Style},
    },
    converter::SpokeDefinition,
    engine::{Direction, Hop},
    json::Pattern,
    problem::{Position, Problem},
    rules::{Rule, Sides, Transform},
    schema::{Schema, Type, Violation},
};

/// How many paths one message lists, so that it fits on a screen.
const MAX_LISTED: usize = 12;

/// One hop, and the fate of each field in it.
pub(super) struct Crossing<'a> {
    subject: Subject<'a>,
    spoke: &'a SpokeDefinition,
    hop: Hop<'a>,
    fates: Fates,
}

/// A field that goes to exactly one other, so that their schemas can be compared.
struct Arrival<'a> {
    source: &'a Pattern,
    source_schema: &'a Schema,
    target: &'a Pattern,
    target_schema: &'a Schema,
    /// The values of a converted field say nothing of the target's.
    is_unchanged: bool,
    rule: Option<&'a Rule>,
}

/// What a target asks and its source does not. It prints as `spec.size (bounds, required)`.
struct Narrowing<'a> {
    target: &'a Pattern,
    violations: Vec<Violation>,
    is_required: bool,
}

impl<'a> Crossing<'a> {
    pub(super) fn new(subject: Subject<'a>, spoke: &'a SpokeDefinition, hop: Hop<'a>) -> Self {
        Self {
            subject,
            spoke,
            hop,
            fates: fates(subject, hop.from, hop.to).unwrap_or_default(),
        }
    }

    /// `mistyped_rules` have had their error, and get no second one for its consequence.
    pub(super) fn check(&self, mistyped_rules: &[&Position], findings: &mut Findings) {
        let subtrees = folded(&self.fates);
        let arrivals = self.arrivals();
        findings
            .errors
            .extend(self.wrong_types(&subtrees, mistyped_rules));

        let warnings = &mut findings.warnings;
        warnings.extend(self.conversions_that_took_nothing());
        warnings.extend(self.lists_known_by_position());
        warnings.extend(self.narrower_targets(&arrivals));
        warnings.extend(self.other_defaults(&arrivals));
        warnings.extend(self.unbounded_kept_data(&subtrees));
        warnings.extend(self.status_in_metadata());
    }

    /// Whether nothing at or under `path` arrives.
    pub(super) fn keeps_all_of(&self, path: &Pattern) -> bool {
        let mut inside = self
            .fates
            .range(path..)
            .take_while(|(leaf, _)| leaf.0.starts_with(&path.0));
        inside.all(|(_, fate)| *fate == Fate::Kept)
    }

    pub(super) fn problem(&self, message: String) -> Problem {
        let kind = &self.subject.route.crd.kind;
        let from = &self.hop.from.name;
        let to = &self.hop.to.name;
        Problem::new(format!("{kind} {from} to {to}: {message}")).at(self.spoke.position.as_ref())
    }

    /// Fields that keep their path, or are moved, while their type changes.
    fn wrong_types(&self, subtrees: &[(Pattern, Fate)], reported: &[&Position]) -> Vec<Problem> {
        let mut errors = Vec::new();
        for (_, fate) in subtrees {
            let Fate::Mistyped(path) = fate else { continue };
            // A field of any type that gains one is only narrower, and may never have held another.
            let schema = self.hop.from.schema.at(path);
            if schema.is_some_and(|schema| schema.of_type == Type::Any) {
                continue;
            }
            let mut problem = self.problem(format!(
                "`{path}` arrives with a type that {} does not allow",
                self.hop.to.name
            ));
            if let Some(rule) = self.subject.rule_at(&self.hop, path) {
                if reported.iter().any(|at| is_same_place(at, &rule.position)) {
                    continue;
                }
                problem = problem.at(&rule.position);
            }
            errors.push(problem.with_help("convert it with `as`"));
        }
        errors
    }

    /// An expression or a function that refused every value is wrong, or else has gone untested.
    fn conversions_that_took_nothing(&self) -> Vec<Problem> {
        let mut warnings = Vec::new();
        for (path, fate) in &self.fates {
            if *fate == Fate::Kept
                && let Some(rule) = self.subject.rule_at(&self.hop, path)
                && matches!(rule.transform, Transform::Cel(_) | Transform::Function(_))
                && rule.whole.oriented(self.hop.direction).0.contains(path)
            {
                let mut message = format!("no generated value could be converted at {path}");
                if let Some(reason) = self.why_refused(path) {
                    message += &format!(": {reason}");
                }
                let help = "check the conversion, or give the schema an `example`";
                warnings.push(self.problem(message).at(&rule.position).with_help(help));
            }
        }
        warnings
    }

    /// Converts one more object, to have the conversion's own explanation.
    fn why_refused(&self, path: &Pattern) -> Option<String> {
        let object = Generator::new(self.subject, FIXED_SEED).object(self.hop.from, Style::Full);
        let mut skipped = Vec::new();
        _ = self.hop.run(&object, &mut skipped);
        let note = skipped.iter().find(|note| note.path == *path)?;
        Some(note.explanation())
    }

    fn lists_known_by_position(&self) -> Option<Problem> {
        let mut paths = Vec::new();
        for list in lists(&self.hop, &self.fates) {
            if list.has_hidden_fields && list.told_apart == ToldApart::Position {
                paths.push(list.path);
            }
        }
        let example = paths.first()?;
        let side = match self.hop.direction {
            Direction::ToHub => "spoke",
            Direction::ToSpoke => "hub",
        };
        self.listing(
            "the items of a list have hidden fields and no key or name, so those depend on position",
            &paths,
            &format!(
                "an item that is changed and moved in one write loses them; \
                 name what tells the items apart: {{{side}: '{example}', key: FIELD}}"
            ),
        )
    }

    fn narrower_targets(&self, arrivals: &[Arrival<'_>]) -> Option<Problem> {
        let mut narrowings = Vec::new();
        for arrival in arrivals {
            let violations = if arrival.is_unchanged {
                tighter(arrival.source_schema, arrival.target_schema)
            } else {
                Vec::new()
            };
            let is_required = self.becomes_required(arrival);
            if is_required || !violations.is_empty() {
                narrowings.push(Narrowing {
                    target: arrival.target,
                    violations,
                    is_required,
                });
            }
        }
        self.listing(
            "the target is narrower",
            &narrowings,
            "such values pass unchanged, and a write through the target may then be refused",
        )
    }

    fn becomes_required(&self, arrival: &Arrival<'_>) -> bool {
        // With `whenAbsent`, the target always gets a value.
        if let Some(rule) = arrival.rule
            && let (Some(_), _) = rule.when_absent.oriented(self.hop.direction)
        {
            return false;
        }
        is_required(&self.hop.to.schema, arrival.target)
            && !is_required(&self.hop.from.schema, arrival.source)
    }

    /// An object that leaves such a field out means one thing here, and another there.
    fn other_defaults(&self, arrivals: &[Arrival<'_>]) -> Option<Problem> {
        let mut targets = Vec::new();
        for arrival in arrivals {
            let differs = match (
                &arrival.source_schema.default,
                &arrival.target_schema.default,
            ) {
                (_, None) => false,
                (None, Some(_)) => true,
                (Some(ours), Some(theirs)) => arrival.is_unchanged && ours != theirs,
            };
            let is_stated =
                matches!(arrival.rule, Some(rule) if rule.when_absent != Sides::default());
            if differs && !is_stated {
                targets.push(arrival.target);
            }
        }
        self.listing(
            "an absent field gets another default",
            &targets,
            "say what absent means with `whenAbsent`",
        )
    }

    /// The API server limits an object's annotations in total, so a long hidden list cannot be kept.
    fn unbounded_kept_data(&self, subtrees: &[(Pattern, Fate)]) -> Option<Problem> {
        let mut paths = Vec::new();
        for (path, fate) in subtrees {
            if *fate == Fate::Kept && self.hop.from.schema.at(path).is_some_and(is_unbounded) {
                paths.push(path);
            }
        }
        self.listing(
            "kept data has no bound and could overflow 256 KiB",
            &paths,
            "set maxItems or maxProperties, give it a place, or `drop` it",
        )
    }

    fn status_in_metadata(&self) -> Option<Problem> {
        let mut paths = Vec::new();
        for (path, fate) in &self.fates {
            let mut targets = fate.targets().iter();
            if is_under(path, "status") && targets.any(|target| is_under(target, "metadata")) {
                paths.push(path);
            }
        }
        self.listing(
            "status moves into metadata",
            &paths,
            "the status subresource does not write labels or annotations that users can rely on",
        )
    }

    fn arrivals(&self) -> Vec<Arrival<'_>> {
        let mut arrivals = Vec::new();
        for (source, fate) in &self.fates {
            if let [target] = fate.targets()
                && !is_under(target, "metadata")
                && let Some(source_schema) = self.hop.from.schema.at(source)
                && let Some(target_schema) = self.hop.to.schema.at(target)
            {
                arrivals.push(Arrival {
                    source,
                    source_schema,
                    target,
                    target_schema,
                    is_unchanged: matches!(fate, Fate::Goes(_)),
                    rule: self.subject.rule_at(&self.hop, source),
                });
            }
        }
        arrivals
    }

    /// One warning with a line for each entry. `None` if there are none.
    fn listing(&self, heading: &str, entries: &[impl Display], help: &str) -> Option<Problem> {
        if entries.is_empty() {
            return None;
        }
        let mut message = format!("{heading}:");
        for entry in entries.iter().take(MAX_LISTED) {
            message += &format!("\n    {entry}");
        }
        if entries.len() > MAX_LISTED {
            message += &format!("\n    and {} more", entries.len() - MAX_LISTED);
        }
        Some(self.problem(message).with_help(help))
    }
}

impl Display for Narrowing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut demands = Vec::from_iter(self.violations.iter().map(Violation::to_string));
        if self.is_required {
            demands.push("required".to_owned());
        }
        write!(f, "{} ({})", self.target, demands.join(", "))
    }
}

/// The rules that one line of a set expands to are all in the same place.
fn is_same_place(one: &Position, other: &Position) -> bool {
    one.source.name == other.source.name && one.line == other.line && one.column == other.column
}
