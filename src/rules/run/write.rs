//! Makes the value for a place that a rule writes.
//!
//! Most rules only move a value. The others run an inner plan on each of its items, or convert it.
//! A value that cannot be converted gives nothing, and leaves a note.

use super::{Run, Spot, frame::Frame};
use crate::{
    engine::{Direction, Note, Reason},
    json::Node,
    rules::{
        Rule,
        plan::{Plan, Writer, Written},
        unconvertible::Unconvertible,
    },
};

impl Run<'_> {
    #[inline]
    pub(super) fn write(&mut self, frame: &mut Frame<'_>, written: Written) -> Option<Node> {
        if let Some(source) = written.moved_from {
            let value = frame.found[source];
            // An object takes the long way, since more specific rules may take something out of it.
            if !value.is_some_and(Node::is_object) {
                return value.cloned();
            }
        }

        let writer = &frame.plan.writers[written.writer];
        if writer.target_count == 1 {
            return self.output(frame, writer);
        }

        if !frame.lists.contains_key(&written.writer) {
            let list = self.output(frame, writer);
            frame.lists.insert(written.writer, list);
        }
        let list = frame.lists.get(&written.writer)?.as_ref()?;
        let part = list.items()?.get(written.part)?;
        // In such a list, `null` stands for an absent path.
        if part.is_null() {
            return None;
        }
        Some(part.clone())
    }

    /// The value for a writer's one target, or the list for its several.
    fn output(&mut self, frame: &Frame<'_>, writer: &Writer) -> Option<Node> {
        let input = frame.input(writer)?;
        if writer.items.is_some() || writer.values.is_some() {
            return Some(self.each_child(writer, frame.direction, input));
        }
        if !writer.converts || (writer.target_count == 1 && writer.rule.transform.is_same()) {
            return Some(input);
        }
        self.convert(frame, writer, &input)
    }

    fn convert(&mut self, frame: &Frame<'_>, writer: &Writer, input: &Node) -> Option<Node> {
        let rule = &writer.rule;
        let direction = frame.direction;
        let spot = Spot {
            parent: frame.parent_of(writer),
            targets: rule.paths.target(direction),
            release: self.hop.release,
            whole_targets: rule.whole.target(direction),
            schema: &self.hop.to.schema,
        };

        let reason = match rule.transform.apply(input, direction, &spot, self) {
            Ok(Some(output)) if !fits(&output, writer) => Unconvertible::PartsDoNotFitPaths,
            Ok(output) => return output,
            Err(reason) => reason,
        };
        self.note_unconvertible(rule, direction, reason);
        None
    }

    fn note_unconvertible(&mut self, rule: &Rule, direction: Direction, reason: Unconvertible) {
        // The most telling path that the rule has. A computed value has none in the source.
        let candidates = [
            rule.whole.source(direction),
            rule.paths.source(direction),
            rule.whole.target(direction),
            rule.paths.target(direction),
        ];
        let path = candidates.into_iter().flatten().next();
        let path = path.cloned().unwrap_or_default();
        Note::new(self.hop, path, Reason::Rule(reason.explanation())).add_to(self.skipped);
    }

    /// Runs the inner plan on a list's items or a map's values. Any other value passes as it is.
    fn each_child(&mut self, writer: &Writer, direction: Direction, container: Node) -> Node {
        if let (Some(plan), Some(items)) = (&writer.items, container.items()) {
            let mut converted = Vec::with_capacity(items.len());
            for item in items {
                converted.extend(self.child(plan, direction, item, &container));
            }
            return Node::list(converted);
        }

        if let (Some(plan), Some(fields)) = (&writer.values, container.fields()) {
            let mut converted = Vec::with_capacity(fields.len());
            for (name, value) in fields {
                if let Some(value) = self.child(plan, direction, value, &container) {
                    converted.push((name.clone(), value));
                }
            }
            return Node::sorted_object(converted);
        }
        container
    }

    fn child(
        &mut self,
        plan: &Plan,
        direction: Direction,
        child: &Node,
        container: &Node,
    ) -> Option<Node> {
        // Server-side apply leaves `null` for what it removed, which has no fields to move.
        if child.is_null() {
            return Some(Node::Null);
        }
        self.plan(plan, direction, child, container)
    }
}

/// Several targets take a list with at most one part for each.
fn fits(output: &Node, writer: &Writer) -> bool {
    writer.target_count == 1
        || output.is_null()
        || output
            .items()
            .is_some_and(|parts| parts.len() <= writer.target_count)
}
