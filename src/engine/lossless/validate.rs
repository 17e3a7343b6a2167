//! Decides which kept values their own schema allows.
//!
//! Anyone who can write an object can write its annotations, and the API server does not validate
//! what conversion makes of them. So this does.

use std::collections::{HashMap, HashSet};

use super::{Change, Edit, OVERFLOW_LABEL, split_key};
use crate::{
    json::{Finder, ItemKeys, Node, Step},
    schema::{Schema, Violation, names},
};

/// What a kept value must pass to be restored.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scrutiny {
    Whole,
    /// Only the place and type, not the enum, bounds, length or pattern.
    Shape,
}

/// How much of a kept value may go back.
#[derive(Debug, PartialEq)]
pub(super) enum Allowed {
    All,
    /// The list or struct without the values in it that are invalid.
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

    fn check(self, outcome: Result<(), Violation>) -> Result<(), Violation> {
        match outcome {
            Err(violation) if self.minds(violation) => Err(violation),
            _ => Ok(()),
        }
    }
}

/// `root` is the schema of the version that the edit belongs to.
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

/// Gives the schema that the edit's value must fit.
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

/// An item's keys alone may be fewer fields than its schema asks for.
fn check_bare_item(item: &Node, schema: &Schema) -> Result<(), Violation> {
    let Some(keys) = item
        .fields()
        .filter(|_| schema.of_type.admits(item.token()))
    else {
        return schema.validate(item);
    };
    for (name, key) in keys {
        let field = schema.field(name).ok_or(Violation::UnknownField)?;
        field.validate(key)?;
    }
    Ok(())
}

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
        let mut valid = Vec::new();
        for (name, field) in fields {
            if let Some(declared) = schema.field(name)
                && let Some(field) = trimmed(field, declared, scrutiny)
            {
                valid.push((name.clone(), field));
            }
        }
        Node::sorted_object(valid)
    } else {
        value.clone()
    };
    scrutiny.check(schema.validate_outside(&rest)).ok()?;
    Some(rest)
}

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

/// Checks the lists and maps that edits add to, once they all have.
pub(super) struct Containers<'a> {
    before: Finder<'a>,
    after: Finder<'a>,
    root: &'a Schema,
    is_overfull: HashMap<&'a [Step], bool>,
}

impl<'a> Containers<'a> {
    pub(super) fn new(before: &'a Node, after: &'a Node, root: &'a Schema) -> Self {
        Self {
            before: Finder::new(before),
            after: Finder::new(after),
            root,
            is_overfull: HashMap::new(),
        }
    }

    /// The number of steps to a container on the edit's path that has become too large, or has one key
    /// twice.
    pub(super) fn overfilled_by(&mut self, edit: &'a Edit) -> Option<usize> {
        let mut schema = self.root;
        for depth in 1..=edit.path.len() {
            schema = schema.step(&edit.path[depth - 1])?;
            let is_by_position = match edit.path.get(depth) {
                Some(step) => matches!(step, Step::Index(_)),
                None => matches!(edit.change, Change::Insert(..)),
            };
            let may_outgrow = depth >= edit.shown_depth && schema.max_size().is_some();
            let may_repeat = is_by_position && schema.list_keys.is_some();
            if (may_outgrow || may_repeat) && self.has_grown_worse(&edit.path[..depth], schema) {
                return Some(depth);
            }
        }
        None
    }

    fn has_grown_worse(&mut self, path: &'a [Step], schema: &Schema) -> bool {
        if let Some(known) = self.is_overfull.get(path) {
            return *known;
        }
        let before = self.before.get(path).map_or(0, |node| excess(node, schema));
        let after = self.after.get(path).map_or(0, |node| excess(node, schema));
        self.is_overfull.insert(path, after > before);
        after > before
    }
}

/// How many children of a list or map are over its limit, or repeat a key.
pub(super) fn excess(container: &Node, schema: &Schema) -> usize {
    let items = container.items().unwrap_or_default();
    let size = items.len() + container.fields().map_or(0, <[_]>::len);
    let mut excess = size.saturating_sub(schema.max_size().unwrap_or(usize::MAX));
    if let Some(keys) = schema.item_keys() {
        let mut seen = HashSet::new();
        for key in items.iter().filter_map(|item| keys.identify(item)) {
            excess += usize::from(!seen.insert(key));
        }
    }
    excess
}
