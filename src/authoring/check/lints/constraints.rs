//! Questions about what a schema allows, asked without any value at hand.

use crate::{
    json::{Node, Pattern, Segment},
    schema::{Bound, Constraints, Schema, Type, Violation},
};

/// Whether the API server refuses the field's parent without it. A default makes up for it.
pub(super) fn is_required(root: &Schema, path: &Pattern) -> bool {
    let Some((Segment::Field(name), parent)) = path.0.split_last() else {
        return false;
    };
    let parent = root.at(&Pattern(parent.to_vec()));
    parent.is_some_and(|parent| parent.is_required(name))
        && root.at(path).is_some_and(|field| field.default.is_none())
}

/// Whether a value can have any number of parts. A long string does not count, or nearly all would.
pub(super) fn is_unbounded(schema: &Schema) -> bool {
    let grows = schema.items.is_some() || schema.values.is_some();
    schema.preserves_unknown
        || (grows && schema.max_size().is_none())
        || schema.children().any(|(_, child)| is_unbounded(child))
}

/// The constraints of `target` that some value of `source` may break.
pub(super) fn tighter(source: &Schema, target: &Schema) -> Vec<Violation> {
    // The values of an enum can be tried.
    if !source.choices().is_empty() {
        let mut choices = source.choices().iter();
        let violation = choices.find_map(|choice| target.validate(&Node::from(choice)).err());
        return Vec::from_iter(violation);
    }

    let unconstrained = Constraints::default();
    let ours = source.constraints.as_deref().unwrap_or(&unconstrained);
    let theirs = target.constraints.as_deref().unwrap_or(&unconstrained);
    let mut violations = Vec::new();
    if !widens(source.of_type, target.of_type) {
        violations.push(Violation::Type);
    }
    if !theirs.choices.is_empty() {
        violations.push(Violation::Enum);
    }
    if floor(theirs.minimum) > floor(ours.minimum)
        || ceiling(theirs.maximum) < ceiling(ours.maximum)
    {
        violations.push(Violation::Bounds);
    }
    if theirs.min_size.unwrap_or(0) > ours.min_size.unwrap_or(0)
        || theirs.max_size.unwrap_or(usize::MAX) < ours.max_size.unwrap_or(usize::MAX)
    {
        violations.push(Violation::Length);
    }
    // Whether one pattern includes another is not worked out.
    if theirs.pattern.is_some() && theirs.pattern != ours.pattern {
        violations.push(Violation::Pattern);
    }
    violations
}

fn widens(source: Type, target: Type) -> bool {
    source == target
        || matches!(target, Type::Any | Type::IntOrString)
        || (source == Type::Integer && target == Type::Number)
}

/// A minimum in a form that sorts: `> 0` is higher than `>= 0`.
fn floor(minimum: Option<Bound>) -> (f64, bool) {
    match minimum {
        Some(bound) => (bound.value, bound.exclusive),
        None => (f64::MIN, false),
    }
}

/// A maximum in a form that sorts: `< 9` is lower than `<= 9`.
fn ceiling(maximum: Option<Bound>) -> (f64, bool) {
    match maximum {
        Some(bound) => (bound.value, !bound.exclusive),
        None => (f64::MAX, true),
    }
}
