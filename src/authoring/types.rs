//! Finds rules whose types do not go together.

use super::joins::conversion;
use crate::{
    engine::Hop,
    problem::Problem,
    rules::{Builtin, Rule, Sides, Transform},
    schema::Type,
};

/// A rule whose conversion cannot take or give the types of its paths.
pub(super) fn misfit(rule: &Rule, hop: &Hop<'_>) -> Option<Problem> {
    let schemas = Sides {
        spoke: &hop.from.schema,
        hub: &hop.to.schema,
    };
    let found = rule.whole.zip(&schemas, |paths, root| {
        if let [path] = &paths[..] {
            Some((path.clone(), root.at(path)?.of_type))
        } else {
            None
        }
    });
    let problem = |message: String| Problem::new(message).at(&rule.position);
    if let (Transform::Same, Some((spoke, ours)), Some((hub, theirs))) =
        (&rule.transform, &found.spoke, &found.hub)
    {
        let help = conversion(
            schemas.spoke.at(spoke)?,
            schemas.hub.at(hub)?,
            &Sides {
                spoke: spoke.clone(),
                hub: hub.clone(),
            },
        );
        let message = format!(
            "the type of `{spoke}` is {}, and that of `{hub}` is {}",
            ours.name(),
            theirs.name()
        );
        return (!overlap(*ours, *theirs)).then(|| {
            problem(message).with_help(
                help.map_or("convert it with `as`".to_owned(), |(how, _)| {
                    format!("try `as: {how}`")
                }),
            )
        });
    }
    for (in_spoke, root, found) in [
        (true, schemas.spoke, found.spoke),
        (false, schemas.hub, found.hub),
    ] {
        let Some((path, found)) = found else { continue };
        let (wanted, values) = expects(&rule.transform, in_spoke);
        if !overlap(wanted, found) {
            let problem = problem(format!(
                "the type of `{path}` is {}, and {} needs {} there",
                found.name(),
                rule.transform,
                wanted.name()
            ));
            let backwards = overlap(expects(&rule.transform, !in_spoke).0, found);
            return Some(if backwards {
                problem.with_help(
                    "a conversion reads from spoke to hub; turn it round with `{reverse: ...}`",
                )
            } else {
                problem
            });
        }
        if let Some((value, broken)) = values
            .into_iter()
            .find_map(|value| Some((value, root.at(&path)?.validate(&value.into()).err()?)))
        {
            let problem = problem(format!("{value} does not fit the {broken} of `{path}`"));
            let choices = root
                .at(&path)?
                .choices()
                .iter()
                .filter_map(|choice| choice.as_str());
            return Some(if value.is_boolean() {
                problem.with_help("YAML reads on, off, yes and no as booleans: quote them")
            } else {
                problem.suggest(value.as_str().unwrap_or_default(), choices)
            });
        }
    }
    None
}

/// The type that a conversion has on one side, and the values that it is certain to write there.
fn expects(transform: &Transform, in_spoke: bool) -> (Type, Vec<&serde_json::Value>) {
    fn side<T>(sides: &Sides<T>, in_spoke: bool) -> &T {
        if in_spoke { &sides.spoke } else { &sides.hub }
    }
    match transform {
        Transform::Builtin(Builtin::Table { rows, .. }) => (
            Type::Any,
            rows.iter().map(|row| side(row, in_spoke)).collect(),
        ),
        Transform::Builtin(builtin) => (*side(&builtin.types(), in_spoke), Vec::new()),
        Transform::Constant(value) => (Type::Any, vec![value]),
        Transform::Reverse(inner) => expects(inner, !in_spoke),
        Transform::Chain(steps) => if in_spoke {
            steps.first()
        } else {
            steps.last()
        }
        .map_or((Type::Any, Vec::new()), |step| expects(step, in_spoke)),
        _ => (Type::Any, Vec::new()),
    }
}

pub(super) fn overlap(a: Type, b: Type) -> bool {
    let covers = |wide: Type, narrow: Type| {
        matches!(
            (wide, narrow),
            (Type::Any, _)
                | (Type::Number, Type::Integer)
                | (
                    Type::IntOrString,
                    Type::Integer | Type::Number | Type::String
                )
        )
    };
    a == b || covers(a, b) || covers(b, a)
}
