//! Carries out a plan. Every rule reads the source, so their order does not matter.
//!
//! A [`Run`] is one object's way through one hop. It applies a plan to the object, and then the
//! inner plans to each item and scope that rules go into. Each time:
//!
//! 1. [`frame`] finds the source's values at the places that rules take from.
//! 2. [`build`] walks the plan's places, and decides what each comes to in the target.
//! 3. [`write`](mod@write) makes the value for each place that a rule writes.
//! 4. [`patch`] makes a new object where a field differs. All else is shared with the source, and
//!    what no rule looks into is never parsed.
//!
//! This is the path that every object takes, so it allocates and copies as little as it can.

mod build;
mod frame;
mod patch;
mod write;

use std::cell::OnceCell;

use super::{
    Sides,
    plan::Plan,
    unconvertible::{Outcome, Unconvertible},
};
use crate::{
    engine::{Direction, Hop, Note, Release},
    expr::Budget,
    json::{Node, Pattern},
    schema::Schema,
};
use build::Origin;
use frame::Frame;
use patch::Built;

/// How deep a set that uses itself may go, so that no object can overflow the stack.
const MAX_RECURSION: usize = 100;

pub(super) struct Run<'a> {
    /// By the number of their scope.
    plans: &'a [Sides<Plan>],
    hop: &'a Hop<'a>,
    object: &'a Node,
    /// A note for each value that was unconvertible.
    skipped: &'a mut Vec<Note>,
    /// The steps that expressions have left, all together.
    pub(super) budget: Budget,
    /// How many scopes are open within the object's.
    depth: usize,
    identity: OnceCell<Node>,
}

/// What a conversion knows of its surroundings.
pub(super) struct Spot<'a> {
    /// What holds the value in the source.
    pub(super) parent: &'a Node,
    /// The paths that the rule writes.
    pub(super) targets: &'a [Pattern],
    pub(super) release: Release,
    /// The same paths from the root of the object, or none if that is not known.
    whole_targets: &'a [Pattern],
    /// The target version's.
    schema: &'a Schema,
}

impl<'a> Run<'a> {
    pub(super) fn new(
        plans: &'a [Sides<Plan>],
        hop: &'a Hop<'a>,
        object: &'a Node,
        skipped: &'a mut Vec<Note>,
    ) -> Self {
        Self {
            plans,
            hop,
            object,
            skipped,
            budget: Budget::default(),
            depth: 0,
            identity: OnceCell::new(),
        }
    }

    /// Applies a scope's rules to a value. Under `reverse`, the direction is not the hop's.
    pub(super) fn scope(
        &mut self,
        scope: usize,
        direction: Direction,
        source: &Node,
    ) -> Option<Node> {
        let plan = self.plans.get(scope)?.source(direction);
        self.plan(plan, direction, source, &Node::Null)
    }

    /// The same for a scope that a rule calls, which may be the rule's own.
    pub(super) fn nested(&mut self, scope: usize, direction: Direction, source: &Node) -> Outcome {
        if self.depth == MAX_RECURSION {
            return Err(Unconvertible::NestedTooDeep);
        }
        self.depth += 1;
        let converted = self.scope(scope, direction, source);
        self.depth -= 1;
        Ok(converted)
    }

    /// What an expression sees as `object`.
    pub(super) fn identity(&self) -> Node {
        self.identity.get_or_init(|| identity(self.object)).clone()
    }

    /// Applies a plan to `source`, which `parent` holds.
    fn plan(
        &mut self,
        plan: &Plan,
        direction: Direction,
        source: &Node,
        parent: &Node,
    ) -> Option<Node> {
        let completed = frame::with_assumed(plan, source);
        let source = completed.as_ref().unwrap_or(source);
        let mut frame = Frame::new(plan, direction, source, parent);

        match self.build(&mut frame, &plan.root, Some(source), Origin::InPlace) {
            Built::Unchanged => Some(source.clone()),
            Built::Value(value) => Some(value),
            // An item whose fields all moved is still an item.
            _ if plan.keeps_root() && source.is_object() => Some(Node::empty_object()),
            Built::Moved | Built::Absent => None,
        }
    }
}

impl Spot<'_> {
    /// Whether the schema of a target, or of its items or values, passes the test. Under `each`, it
    /// is the items that are written.
    pub(super) fn writes(&self, test: impl Fn(&Schema) -> bool) -> bool {
        for path in self.whole_targets {
            let mut next = self.schema.at(path);
            while let Some(schema) = next {
                if test(schema) {
                    return true;
                }
                next = schema.items.as_deref().or(schema.values.as_deref());
            }
        }
        false
    }
}

/// The name and the namespace: the part of an object that is the same in every version and in every
/// request.
fn identity(object: &Node) -> Node {
    let metadata = object.get("metadata").and_then(Node::fields);
    let mut names = Vec::new();
    for (field, value) in metadata.unwrap_or_default() {
        if matches!(field.raw_bytes(), b"name" | b"namespace") {
            names.push((field.clone(), value.clone()));
        }
    }
    Node::sorted_object(vec![("metadata".into(), Node::sorted_object(names))])
}
