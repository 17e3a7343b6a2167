//! Finds rules whose types do not go together.
//!
//! Such a rule fails no conversion. Its values just never arrive, and are kept in annotations.

use std::sync::Arc;

use serde_json::Value;

use crate::{
    authoring::{
        guess::{suggest_builtin, types_overlap},
        side::Side,
        subject::written_rules,
    },
    converter::Definition,
    engine::Hop,
    json::Pattern,
    problem::Problem,
    rules::{Builtin, Rule, Sides, Transform},
    schema::{Crd, Schema, Type},
};

/// The one field that a rule has on one side.
struct Place<'a> {
    path: &'a Pattern,
    schema: &'a Schema,
}

impl<'a> Place<'a> {
    /// `None` for a side with several paths or none, or with one that its schema lacks.
    fn of(paths: &'a [Pattern], root: &'a Schema) -> Option<Self> {
        let [path] = paths else { return None };
        let schema = root.at(path)?;
        Some(Self { path, schema })
    }
}

/// What a conversion has on one side.
#[derive(Default)]
struct Expectation<'a> {
    of_type: Type,
    /// The values that it is known to write there, such as those of a table.
    values: Vec<&'a Value>,
}

/// The rules that do not fit, of those that a change brings to spokes that convert today. A path
/// that is cut short, such as `source.git` for `source.git.url`, exists and is found only this way.
pub(crate) fn new_misfits(serving: &Definition, new: &Definition, crd: &Arc<Crd>) -> Vec<Problem> {
    let known = misfits(serving, crd);
    let mut problems = Vec::new();
    for found in misfits(new, crd) {
        let mut spokes = serving.spokes.iter();
        let converts_today = spokes.any(|old| old.spoke.version == found.spoke);
        if converts_today && !known.iter().any(|old| old.is_same_rule(&found)) {
            problems.push(found.problem);
        }
    }
    problems
}

struct Misfit<'a> {
    spoke: &'a str,
    rule: &'a Rule,
    problem: Problem,
}

impl Misfit<'_> {
    fn is_same_rule(&self, other: &Self) -> bool {
        self.spoke == other.spoke
            && self.rule.whole.spoke == other.rule.whole.spoke
            && self.rule.whole.hub == other.rule.whole.hub
    }
}

fn misfits<'a>(definition: &'a Definition, crd: &Arc<Crd>) -> Vec<Misfit<'a>> {
    let route = definition.route(Arc::clone(crd));
    let mut found = Vec::new();
    for spoke in &definition.spokes {
        let Ok(to_hub) = route.hop(&spoke.spoke) else {
            continue;
        };
        for rule in written_rules(spoke) {
            if let Some(problem) = misfit(rule, &to_hub) {
                found.push(Misfit {
                    spoke: &spoke.spoke.version,
                    rule,
                    problem,
                });
            }
        }
    }
    found
}

/// The first thing wrong with a rule whose conversion cannot take or give the types of its paths.
pub(super) fn misfit(rule: &Rule, to_hub: &Hop<'_>) -> Option<Problem> {
    let spoke = Place::of(&rule.whole.spoke, &to_hub.from.schema);
    let hub = Place::of(&rule.whole.hub, &to_hub.to.schema);
    if let Transform::Same = rule.transform {
        return Some(missing_conversion(&spoke?, &hub?)?.at(&rule.position));
    }
    for (side, place) in [(Side::Spoke, spoke), (Side::Hub, hub)] {
        if let Some(place) = place
            && let Some(problem) = wrong_conversion(&rule.transform, side, &place)
        {
            return Some(problem.at(&rule.position));
        }
    }
    None
}

/// For a rule without `as`.
fn missing_conversion(spoke: &Place<'_>, hub: &Place<'_>) -> Option<Problem> {
    if types_overlap(spoke.schema.of_type, hub.schema.of_type) {
        return None;
    }
    let problem = Problem::new(format!(
        "the type of `{}` is {}, and that of `{}` is {}",
        spoke.path,
        spoke.schema.of_type.name(),
        hub.path,
        hub.schema.of_type.name()
    ));
    let paths = Sides {
        spoke: spoke.path,
        hub: hub.path,
    };
    Some(match suggest_builtin(spoke.schema, hub.schema, paths) {
        Some(builtin) => problem.with_help(format!("try `as: {}`", builtin.yaml)),
        None => problem.with_help("convert it with `as`"),
    })
}

fn wrong_conversion(transform: &Transform, side: Side, place: &Place<'_>) -> Option<Problem> {
    let expected = expectation(transform, side);
    let found = place.schema.of_type;
    if types_overlap(expected.of_type, found) {
        let mut values = expected.values.into_iter();
        return values.find_map(|value| invalid_value(value, place));
    }

    let problem = Problem::new(format!(
        "the type of `{}` is {}, and {transform} needs {} there",
        place.path,
        found.name(),
        expected.of_type.name()
    ));
    if types_overlap(expectation(transform, side.other()).of_type, found) {
        let help = "a conversion reads from spoke to hub; turn it round with `{reverse: ...}`";
        return Some(problem.with_help(help));
    }
    Some(problem)
}

fn invalid_value(value: &Value, place: &Place<'_>) -> Option<Problem> {
    let violation = place.schema.validate(&value.into()).err()?;
    let message = format!("{value} does not fit the {violation} of `{}`", place.path);
    let problem = Problem::new(message);
    if value.is_boolean() {
        return Some(problem.with_help("YAML reads on, off, yes and no as booleans: quote them"));
    }
    let choices = place.schema.choices().iter().filter_map(Value::as_str);
    Some(problem.suggest(value.as_str().unwrap_or_default(), choices))
}

/// Of an expression or a function nothing is known, and any type will do.
fn expectation(transform: &Transform, side: Side) -> Expectation<'_> {
    let mut expected = Expectation::default();
    match transform {
        Transform::Builtin(Builtin::Table { rows, .. }) => {
            expected.values.extend(rows.iter().map(|row| side.of(row)));
        }
        Transform::Builtin(builtin) => expected.of_type = *side.of(&builtin.types()),
        Transform::Constant(value) => expected.values.push(value),
        Transform::Reverse(inner) => return expectation(inner, side.other()),
        Transform::Chain(steps) => {
            if let Some(step) = side.end_of(steps) {
                return expectation(step, side);
            }
        }
        _ => {}
    }
    expected
}
