//! Decides which kept values their own schema allows.
//!
//! Anyone who can write an object can write its annotations, and the API server does not validate
//! what conversion makes of them. So this does, for one edit at a time: first its path, then its
//! value. A list or struct loses only the values in it that are invalid.
//!
//! What edits do together, such as making a list too long, is for [`overfull`](super::overfull).

use std::collections::HashSet;

use super::{Change, Edit, OVERFLOW_LABEL, split_key};
use crate::{
    json::{Field, ItemKeys, Node, Step},
    schema::{Schema, Violation, names},
};

/// What a kept value must pass to be restored.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scrutiny {
    /// All of the schema but `x-kubernetes-validations`.
    Whole,
    /// Only the place and type, not the enum, bounds, length or pattern.
    Shape,
}

/// How much of a kept value may go back.
#[derive(Debug, PartialEq)]
pub(super) enum Allowed {
    All,
    /// The list or struct without the values in it that are invalid, and what the whole broke.
    Part(Node, Violation),
    Nothing(Violation),
}

impl Scrutiny {
    fn minds(self, violation: Violation) -> bool {
        match violation {
            // A stored value of the wrong type breaks every later apply on its object.
            Violation::Type | Violation::UnknownField => true,
            _ => self == Self::Whole,
        }
    }

    /// The outcome of a validation, without a violation that this scrutiny overlooks.
    fn check(self, outcome: Result<(), Violation>) -> Result<(), Violation> {
        match outcome {
            Err(violation) if self.minds(violation) => Err(violation),
            _ => Ok(()),
        }
    }
}

/// How much of an edit's value may go back. `root` is the schema of the version that it belongs to.
pub(super) fn allowed(edit: &Edit, root: &Schema, scrutiny: Scrutiny) -> Allowed {
    // What was stored stays stored, as it does when a CRD with one version is tightened.
    let scrutiny = if edit.was_invalid {
        Scrutiny::Shape
    } else {
        scrutiny
    };

    let place = match &edit.path[..] {
        [first, rest @ ..] if first.is_field("metadata") => check_metadata(rest, &edit.change),
        [first, ..] if !first.is_field("apiVersion") && !first.is_field("kind") => {
            check_path(edit, root, scrutiny)
        }
        _ => Err(Violation::UnknownField),
    };
    match (place, edit.change.value()) {
        (Err(violation), _) => Allowed::Nothing(violation),
        (Ok(schema), Some(value)) => allowed_value(value, schema, scrutiny),
        (Ok(_), None) => Allowed::All,
    }
}

/// Whether the value has the right shape, but breaks an enum, a bound, a length or a pattern.
pub(super) fn breaks_constraints(edit: &Edit, root: &Schema) -> bool {
    let strict = allowed(edit, root, Scrutiny::Whole);
    strict != Allowed::All && strict != allowed(edit, root, Scrutiny::Shape)
}

/// Checks that the schema has the edit's place, and gives the schema that its value must fit.
fn check_path<'a>(
    edit: &Edit,
    root: &'a Schema,
    scrutiny: Scrutiny,
) -> Result<&'a Schema, Violation> {
    let mut schema = root;
    for (depth, step) in edit.path.iter().enumerate() {
        let parent = schema;
        schema = parent.step(step).ok_or(Violation::UnknownField)?;
        if let Step::Item(_) = step {
            check_key(edit, depth, parent)?;
            // An item that the other version showed is found, never made.
            if depth >= edit.shown_depth {
                scrutiny.check(check_bare_item(&step.bare_item(), schema))?;
            }
        }
    }
    match &edit.change {
        Change::Insert(..) | Change::Order(_) => schema.item().ok_or(Violation::Type),
        Change::Place(_) if !matches!(edit.path.last(), Some(Step::Item(_))) => {
            Err(Violation::Type)
        }
        Change::Set(_) | Change::Remove | Change::Place(_) => Ok(schema),
    }
}

/// The step at `depth` names an item of `list`. It must use the list's keys, and leave them alone.
fn check_key(edit: &Edit, depth: usize, list: &Schema) -> Result<(), Violation> {
    let keys = ItemKeys::of(&edit.path[depth]);
    // A set's member has no key fields: all of it is its key.
    let changes_key = match edit.path.get(depth + 1) {
        Some(Step::Field(name)) => keys.0.is_empty() || keys.0.contains(name),
        Some(_) => true,
        None => matches!(edit.change, Change::Set(_)),
    };
    if changes_key || list.item_keys().is_some_and(|declared| declared != keys) {
        return Err(Violation::ListKeys);
    }
    Ok(())
}

/// Checks the keys from which a hidden item is made. They may be fewer fields than its schema asks
/// for, so each is checked by itself.
fn check_bare_item(item: &Node, schema: &Schema) -> Result<(), Violation> {
    let keys = match item.fields() {
        Some(keys) if schema.of_type.admits(item.token()) => keys,
        _ => return schema.validate(item),
    };
    for (name, key) in keys {
        let field = schema.field(name).ok_or(Violation::UnknownField)?;
        field.validate(key)?;
    }
    Ok(())
}

/// Of the metadata, an edit may only set or remove one label or annotation that is not our own.
/// `path` is what follows `metadata`.
fn check_metadata(path: &[Step], change: &Change) -> Result<&'static Schema, Violation> {
    let [Step::Field(map), Step::Field(key)] = path else {
        return Err(Violation::UnknownField);
    };
    let is_label = map.as_str() == "labels";
    let is_ours = key.as_str() == OVERFLOW_LABEL || split_key(key).is_some();
    if !(is_label || map.as_str() == "annotations") || !names::is_key(map, key) || is_ours {
        return Err(Violation::UnknownField);
    }
    match change {
        Change::Remove => Ok(Schema::any()),
        Change::Set(Node::String(text)) if !is_label || names::is_label_value(text) => {
            Ok(Schema::any())
        }
        _ => Err(Violation::Type),
    }
}

fn allowed_value(value: &Node, schema: &Schema, scrutiny: Scrutiny) -> Allowed {
    let Err(violation) = schema.validate(value) else {
        return Allowed::All;
    };
    match trimmed(value, schema, scrutiny) {
        None => Allowed::Nothing(violation),
        // It breaks only what this scrutiny overlooks.
        Some(rest) if rest == *value => Allowed::All,
        Some(rest) => Allowed::Part(rest, violation),
    }
}

/// The value without its invalid parts, or `None` if it is invalid itself.
fn trimmed(value: &Node, schema: &Schema, scrutiny: Scrutiny) -> Option<Node> {
    if value.is_null() {
        return schema.nullable.then_some(Node::Null);
    }
    if !schema.of_type.admits(value.token()) {
        return None;
    }
    let rest = if let Some(items) = value.items() {
        trimmed_items(items, schema, scrutiny)?
    } else if let Some(fields) = value.fields() {
        trimmed_fields(fields, schema, scrutiny)
    } else {
        value.clone()
    };
    // The children are settled. What is left of their container must be valid too.
    scrutiny.check(schema.validate_outside(&rest)).ok()?;
    Some(rest)
}

fn trimmed_fields(fields: &[Field], object: &Schema, scrutiny: Scrutiny) -> Node {
    let mut valid = Vec::new();
    for (name, field) in fields {
        if let Some(declared) = object.field(name)
            && let Some(field) = trimmed(field, declared, scrutiny)
        {
            valid.push((name.clone(), field));
        }
    }
    Node::sorted_object(valid)
}

/// In a keyed list, an item also goes if trimming has changed its key, or if it repeats one.
fn trimmed_items(items: &[Node], list: &Schema, scrutiny: Scrutiny) -> Option<Node> {
    let schema = list.item()?;
    let keys = list.item_keys();
    let mut seen = HashSet::new();
    let mut valid = Vec::new();
    for item in items {
        let Some(rest) = trimmed(item, schema, scrutiny) else {
            continue;
        };
        if let Some(keys) = &keys {
            let key = keys.identify(&rest);
            let lost_its_key = key != keys.identify(item);
            let is_repeat = key.is_some_and(|key| !seen.insert(key));
            if lost_its_key || (is_repeat && scrutiny == Scrutiny::Whole) {
                continue;
            }
        }
        valid.push(rest);
    }
    Some(Node::list(valid))
}
