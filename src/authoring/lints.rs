//! What can be told from the schemas and from where fields go.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    Findings,
    fates::{Fate, fates, folded},
    generate::{Generator, Style},
    lists::{ToldApart, lists},
    matching,
    types::misfit,
};
use crate::{
    converter::SpokeDefinition,
    engine::{Hop, Route},
    json::{Node, Pattern, Segment},
    problem::Problem,
    rules::{Rule, RuleMapping, Sides, Transform},
    schema::{Bound, Constraints, Schema, Type, Violation},
};

/// How many paths one message lists.
const LISTED: usize = 12;

pub(super) fn crd(route: &Route, findings: &mut Findings) {
    let crd = &route.crd;
    let mut warn = |message: String, help: &str| {
        findings.warnings.push(
            Problem::new(message)
                .at(crd.position.as_ref())
                .with_help(help),
        )
    };
    let bundle = crd.conversion["webhook"]["clientConfig"]
        .get("caBundle")
        .map(|bundle| bundle.as_str().unwrap_or_default());
    // `-----BEGIN` in base64. A real certificate takes several hundred bytes.
    if bundle.is_some_and(|bundle| !bundle.starts_with("LS0tLS1CRUdJT") || bundle.len() < 400) {
        warn(
            format!("{} has a placeholder caBundle", crd.name),
            "remove the key: applying it again overwrites the injected bundle",
        );
    }
    if crd.conversion["strategy"] == "None"
        && crd
            .versions
            .iter()
            .any(|version| version.schema.shape != crd.versions[0].schema.shape)
    {
        warn(
            format!(
                "the versions of {} differ, and its conversion strategy is None",
                crd.name
            ),
            "the API server prunes what a version lacks; apply the patch from `hubspoke manifests`",
        );
    }
}

/// The most specific rule that reads this path.
pub(super) fn rule_at<'a>(hop: &Hop<'a>, path: &Pattern) -> Option<&'a Arc<Rule>> {
    let rules = RuleMapping::rules_of(hop.mapping).iter();
    let sources = rules.flat_map(|rule| {
        rule.whole
            .oriented(hop.direction)
            .0
            .iter()
            .map(move |source| (source, rule))
    });
    sources
        .filter(|(source, _)| path.0.starts_with(&source.0))
        .max_by_key(|(source, _)| source.0.len())
        .map(|(_, rule)| rule)
}

pub(super) fn leg(route: &Route, leg: &SpokeDefinition, hop: &Hop<'_>, findings: &mut Findings) {
    let before = findings.errors.len();
    leg.rules
        .iter()
        .flat_map(|mapping| &mapping.rules)
        .for_each(|rule| findings.errors.extend(misfit(rule, hop)));
    let reported: Vec<_> = findings.errors[before..]
        .iter()
        .filter_map(|problem| problem.position.as_ref().map(ToString::to_string))
        .collect();

    let [up, down] =
        [*hop, hop.reversed()].map(|hop| fates(route, hop.from, hop.to).unwrap_or_default());
    let lint = Lint {
        route,
        leg,
        reported: &reported,
    };
    lint.direction(hop, &up, findings);
    lint.direction(&hop.reversed(), &down, findings);

    let is_kept = |fates: &BTreeMap<Pattern, Fate>, path: &Pattern| {
        fates
            .range(path.clone()..)
            .take_while(|(leaf, _)| leaf.0.starts_with(&path.0))
            .all(|(_, fate)| *fate == Fate::Kept)
    };
    for guess in matching::guesses(&hop.from.schema, &hop.to.schema) {
        if guess.is_likely && is_kept(&up, &guess.paths.spoke) && is_kept(&down, &guess.paths.hub) {
            let message = format!(
                "`{}` left and `{}` arrived, and nothing joins them",
                guess.paths.spoke, guess.paths.hub
            );
            findings.warnings.push(
                lint.problem(hop, &message)
                    .with_help(format!("if they are one field, add {}", guess.rule())),
            );
        }
    }
}

struct Lint<'a> {
    route: &'a Route,
    leg: &'a SpokeDefinition,
    /// The rules whose types have been found wrong already.
    reported: &'a [String],
}

impl Lint<'_> {
    fn problem(&self, hop: &Hop<'_>, message: &str) -> Problem {
        Problem::new(format!(
            "{} {} to {}: {message}",
            self.route.crd.kind, hop.from.name, hop.to.name
        ))
        .at(self.leg.position.as_ref())
    }

    fn stuck(&self, hop: &Hop<'_>, path: &Pattern, rule: &Rule) -> Problem {
        let (object, mut skipped) = (
            Generator::new(self.route, 1).object(hop.from, Style::Full),
            Vec::new(),
        );
        _ = hop.run(&object, &mut skipped);
        let note = skipped.iter().find(|note| note.path == *path);
        let reason = note.map_or(String::new(), |note| format!(": {}", note.explanation()));
        let problem = self.problem(
            hop,
            &format!("no generated value could be converted at {path}{reason}"),
        );
        problem
            .at(&rule.position)
            .with_help("check the conversion, or give the schema an `example`")
    }

    fn direction(&self, hop: &Hop<'_>, fates: &BTreeMap<Pattern, Fate>, findings: &mut Findings) {
        let (from, to) = (&hop.from.schema, &hop.to.schema);
        let [mut narrower, mut defaults, mut unbounded, mut exposed] = [const { Vec::new() }; 4];
        for (path, fate) in fates {
            let rule = rule_at(hop, path);
            let targets = match fate {
                Fate::Goes(target) => std::slice::from_ref(target),
                Fate::Converted(targets, _) => targets,
                _ => &[],
            };
            if is_under(path, "status") && targets.iter().any(|target| is_under(target, "metadata"))
            {
                exposed.push(path.to_string());
            }
            if let (Fate::Kept, Some(rule)) = (fate, rule)
                && matches!(rule.transform, Transform::Cel(_) | Transform::Function(_))
                && rule.whole.oriented(hop.direction).0.contains(path)
            {
                findings.warnings.push(self.stuck(hop, path, rule));
            }
            let ([target], Some(source_schema)) = (targets, from.at(path)) else {
                continue;
            };
            let Some(target_schema) = to.at(target).filter(|_| !is_under(target, "metadata"))
            else {
                continue;
            };
            let mut limits = Vec::new();
            if matches!(fate, Fate::Goes(_)) {
                limits.extend(
                    tighter(source_schema, target_schema)
                        .iter()
                        .map(Violation::to_string),
                );
            }
            let is_assumed =
                rule.is_some_and(|rule| rule.when_absent.oriented(hop.direction).0.is_some());
            limits.extend(
                (is_required(to, target) && !is_required(from, path) && !is_assumed)
                    .then(|| "required".to_owned()),
            );
            if !limits.is_empty() {
                narrower.push(format!("{target} ({})", limits.join(", ")));
            }
            let stated = rule.is_some_and(|rule| rule.when_absent != Sides::default());
            let differ = match (&source_schema.default, &target_schema.default) {
                (ours, Some(theirs)) => ours
                    .as_ref()
                    .is_none_or(|ours| ours != theirs && matches!(fate, Fate::Goes(_))),
                (_, None) => false,
            };
            if differ && !stated {
                defaults.push(target.to_string());
            }
        }
        for (path, fate) in folded(fates) {
            let path = if let Fate::Mistyped(place) = &fate {
                place.clone()
            } else {
                path
            };
            let rule = rule_at(hop, &path).map(|rule| &rule.position);
            let is_narrowed = from
                .at(&path)
                .is_some_and(|schema| schema.of_type == Type::Any);
            if matches!(fate, Fate::Mistyped(_))
                && !is_narrowed
                && !rule.is_some_and(|rule| self.reported.contains(&rule.to_string()))
            {
                let problem = self.problem(
                    hop,
                    &format!(
                        "`{path}` arrives with a type that {} does not allow",
                        hop.to.name
                    ),
                );
                findings.errors.push(
                    problem
                        .at(rule.or(self.leg.position.as_ref()))
                        .with_help("convert it with `as`"),
                );
            } else if fate == Fate::Kept && from.at(&path).is_some_and(is_unbounded) {
                unbounded.push(path.to_string());
            }
        }
        let mut by_position = Vec::new();
        for list in lists(hop, fates) {
            if list.has_hidden_fields && list.told_apart == ToldApart::Position {
                by_position.push(list.path.to_string());
            }
        }
        let side = hop.direction.orient("spoke", "hub").0;
        let example = by_position.first().map_or("", String::as_str);
        let state_a_key = format!(
            "an item that is changed and moved in one write loses them; name what tells the items apart: {{{side}: '{example}', key: FIELD}}"
        );
        for (paths, message, help) in [
            (
                by_position,
                "the items of a list have hidden fields and no key or name, so those depend on position",
                &*state_a_key,
            ),
            (
                narrower,
                "the target is narrower",
                "such values pass unchanged, and a write through the target may then be refused",
            ),
            (
                defaults,
                "an absent field gets another default",
                "say what absent means with `whenAbsent`",
            ),
            (
                unbounded,
                "kept data has no bound and could overflow 256 KiB",
                "set maxItems or maxProperties, give it a place, or `drop` it",
            ),
            (
                exposed,
                "status moves into metadata",
                "the status subresource does not write labels or annotations that users can rely on",
            ),
        ] {
            if !paths.is_empty() {
                let more = paths
                    .len()
                    .checked_sub(LISTED + 1)
                    .map_or(String::new(), |more| format!("\n    and {} more", more + 1));
                let listed: String = paths
                    .iter()
                    .take(LISTED)
                    .map(|path| format!("\n    {path}"))
                    .collect();
                findings.warnings.push(
                    self.problem(hop, &format!("{message}:{listed}{more}"))
                        .with_help(help),
                );
            }
        }
    }
}

fn is_under(path: &Pattern, name: &str) -> bool {
    path.0
        .first()
        .and_then(Segment::name)
        .is_some_and(|first| &**first == name)
}

fn is_required(root: &Schema, path: &Pattern) -> bool {
    let Some((Segment::Field(name), parent)) = path.0.split_last() else {
        return false;
    };
    root.at(&Pattern(parent.to_vec()))
        .is_some_and(|parent| parent.is_required(name))
        && root.at(path).is_some_and(|own| own.default.is_none())
}

fn is_unbounded(schema: &Schema) -> bool {
    let grows = schema.items.is_some() || schema.values.is_some();
    let has_bound = schema
        .constraints
        .as_ref()
        .is_some_and(|limits| limits.max_size.is_some());
    schema.preserves_unknown
        || (grows && !has_bound)
        || schema.children().any(|(_, child)| is_unbounded(child))
}

/// The limits of `target` that some value of `source` breaks.
fn tighter(source: &Schema, target: &Schema) -> Vec<Violation> {
    let none = Constraints::default();
    let (ours, theirs) = (
        source.constraints.as_deref().unwrap_or(&none),
        target.constraints.as_deref().unwrap_or(&none),
    );
    if !ours.choices.is_empty() {
        return ours
            .choices
            .iter()
            .find_map(|choice| target.validate(&Node::from(choice)).err())
            .into_iter()
            .collect();
    }
    let low = |bound: Option<Bound>| {
        bound.map_or((f64::MIN, false), |bound| (bound.value, bound.exclusive))
    };
    let high = |bound: Option<Bound>| {
        bound.map_or((f64::MAX, true), |bound| (bound.value, !bound.exclusive))
    };
    let found = [
        (
            Violation::Type,
            source.of_type != target.of_type
                && !matches!(
                    (source.of_type, target.of_type),
                    (_, Type::Any | Type::IntOrString) | (Type::Integer, Type::Number)
                ),
        ),
        (Violation::Enum, !theirs.choices.is_empty()),
        (
            Violation::Bounds,
            low(theirs.minimum) > low(ours.minimum) || high(theirs.maximum) < high(ours.maximum),
        ),
        (
            Violation::Length,
            theirs.min_size.unwrap_or(0) > ours.min_size.unwrap_or(0)
                || theirs.max_size.unwrap_or(usize::MAX) < ours.max_size.unwrap_or(usize::MAX),
        ),
        (
            Violation::Pattern,
            theirs.pattern.is_some() && theirs.pattern != ours.pattern,
        ),
    ];
    found
        .into_iter()
        .filter_map(|(name, is_tighter)| is_tighter.then_some(name))
        .collect()
}
