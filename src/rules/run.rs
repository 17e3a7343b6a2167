//! Carries out a plan. Every rule reads the source, so their order does not matter.

use super::{
    Conversion, Sides,
    plan::{Names, Place, Plan, Writer},
};
use crate::{
    convert::{Direction, Hop, Note},
    expr::{Budget, Error},
    json::{Field, Node, Pattern, Text},
    schema::Schema,
};

/// How deep a set that uses itself may go.
const MAX_RECURSION: usize = 100;

/// A value, no value, or why the value is unconvertible.
pub(super) type Outcome = Result<Option<Node>, Error>;

/// What a conversion knows of its surroundings.
pub(super) struct Spot<'a> {
    pub(super) parent: &'a Node,
    pub(super) targets: &'a [Pattern],
    whole_targets: &'a [Pattern],
    schema: &'a Schema,
}

impl Spot<'_> {
    /// Whether the schema of a target, or of its items or values, passes the test.
    pub(super) fn writes(&self, test: impl Fn(&Schema) -> bool) -> bool {
        let targets = self.whole_targets.iter().map(|path| self.schema.at(path));
        targets
            .flat_map(|target| {
                std::iter::successors(target, |schema| schema.items.as_deref().or(schema.values.as_deref()))
            })
            .any(test)
    }
}

pub(super) struct Run<'a> {
    plans: &'a [Sides<Plan>],
    hop: &'a Hop<'a>,
    object: &'a Node,
    skipped: &'a mut Vec<Note>,
    pub(super) budget: Budget,
    depth: usize,
}

/// One plan at work on one value.
struct Frame<'a> {
    plan: &'a Plan,
    direction: Direction,
    source: &'a Node,
    /// What holds `source`.
    parent: &'a Node,
    /// The results of writers with several targets.
    lists: Vec<(usize, Option<Node>)>,
}

/// What a place comes to.
enum Built {
    Unchanged,
    Value(Node),
    /// Its value went elsewhere, so its parent may go too.
    Moved,
    Absent,
}

impl<'a> Run<'a> {
    pub(super) fn new(
        plans: &'a [Sides<Plan>],
        hop: &'a Hop<'a>,
        object: &'a Node,
        skipped: &'a mut Vec<Note>,
    ) -> Self {
        Self { plans, hop, object, skipped, budget: Budget::default(), depth: 0 }
    }

    pub(super) fn scope(&mut self, scope: usize, direction: Direction, source: &Node) -> Option<Node> {
        self.plan(self.plans.get(scope)?.oriented(direction).0, direction, source, &Node::Null)
    }

    pub(super) fn nested(&mut self, scope: usize, direction: Direction, source: &Node) -> Outcome {
        if self.depth == MAX_RECURSION {
            return Err("it is nested more than 100 deep".into());
        }
        self.depth += 1;
        let result = self.scope(scope, direction, source);
        self.depth -= 1;
        Ok(result)
    }

    /// The part of the object that is the same in every version and in every request.
    pub(super) fn identity(&self) -> Node {
        let metadata = self.object.get("metadata").and_then(Node::fields).unwrap_or_default();
        let names = metadata.iter().filter(|(name, _)| matches!(name.as_str(), "name" | "namespace"));
        Node::object(vec![("metadata".into(), Node::object(names.cloned().collect()))])
    }

    fn plan(&mut self, plan: &Plan, direction: Direction, source: &Node, parent: &Node) -> Option<Node> {
        let mut frame = Frame { plan, direction, source, parent, lists: Vec::new() };
        let stays_in_place = match plan.root.written.map(|(writer, _)| &plan.writers[writer]) {
            Some(writer) => writer.sources == [Names::new()] && matches!(writer.rule.conversion, Conversion::Same),
            None => !plan.root.taken,
        };
        match self.build(&mut frame, &plan.root, Some(source), true) {
            Built::Unchanged => Some(source.clone()),
            Built::Value(value) => Some(value),
            // An item whose fields all moved is still an item.
            _ if stays_in_place && source.is_object() => Some(Node::empty_object()),
            _ => None,
        }
    }

    /// `copied` is what would stand here without rules. `in_place` says that it has not been moved.
    fn build(&mut self, frame: &mut Frame<'_>, place: &Place, copied: Option<&Node>, in_place: bool) -> Built {
        let taken = in_place && place.taken;
        let written = place.written.map(|(writer, part)| self.write(frame, writer, part));
        let base = match &written {
            Some(value) => value.as_ref(),
            None => copied.filter(|_| !taken),
        };
        let inner = if place.children.is_empty() {
            Built::Unchanged
        } else {
            self.children(frame, place, base, in_place && written.is_none())
        };
        match (inner, written) {
            (Built::Unchanged, Some(Some(value))) => Built::Value(value),
            (Built::Unchanged, _) if copied.is_none() => Built::Unchanged,
            (Built::Unchanged, Some(None)) if !taken => Built::Absent,
            (Built::Unchanged, _) if taken && place.is_constant => Built::Absent,
            (Built::Unchanged, _) if taken => Built::Moved,
            (inner, _) => inner,
        }
    }

    fn children(&mut self, frame: &mut Frame<'_>, place: &Place, base: Option<&Node>, in_place: bool) -> Built {
        let plan = frame.plan;
        let (mut changes, mut constants, mut moved) = (Vec::new(), Vec::new(), false);
        if base.is_some() && place.children.len() > 4 {
            changes.reserve(place.children.len().min(16));
        }
        for (name, child) in &place.children {
            let copied = base.and_then(|base| base.get(name));
            if !child.writes && (copied.is_none() || !in_place) {
                continue;
            }
            if child.written.is_some_and(|(writer, _)| plan.writers[writer].sources.is_empty()) {
                constants.push((name, child, copied));
                continue;
            }
            match self.build(frame, child, copied, in_place) {
                Built::Unchanged => {}
                Built::Value(value) => changes.push((Text::from(name), Some(value))),
                gone => {
                    moved |= matches!(gone, Built::Moved);
                    changes.push((Text::from(name), None));
                }
            }
        }
        // A constant never makes its parent.
        if base.is_some_and(Node::is_object) || changes.iter().any(|(_, value)| value.is_some()) {
            for (name, child, copied) in &constants {
                match self.build(frame, child, *copied, in_place) {
                    Built::Unchanged => {}
                    Built::Value(value) => changes.push((Text::from(*name), Some(value))),
                    _ => changes.push((Text::from(*name), None)),
                }
            }
        }
        if changes.is_empty() {
            return Built::Unchanged;
        }
        if !constants.is_empty() {
            changes.sort_by(|a, b| a.0.cmp(&b.0));
        }
        let fields = patched(base.and_then(Node::fields).unwrap_or_default(), changes);
        if fields.is_empty() && moved { Built::Moved } else { Built::Value(Node::sorted_object(fields)) }
    }

    fn write(&mut self, frame: &mut Frame<'_>, number: usize, part: usize) -> Option<Node> {
        let writer = &frame.plan.writers[number];
        if writer.targets == 1 {
            return self.value(frame, writer);
        }
        if !frame.lists.iter().any(|(done, _)| *done == number) {
            let list = self.value(frame, writer);
            frame.lists.push((number, list));
        }
        let list = frame.lists.iter().find(|(done, _)| *done == number)?.1.as_ref()?;
        list.items()?.get(part).filter(|item| !item.is_null()).cloned()
    }

    fn value(&mut self, frame: &Frame<'_>, writer: &Writer) -> Option<Node> {
        let (direction, rule) = (frame.direction, &writer.rule);
        let holder = |names: &Names| names.split_last().map_or(Some(frame.parent), |(_, above)| frame.source.at(above));
        let input = match &writer.sources[..] {
            [] => Some(frame.source.at(&writer.within).cloned().unwrap_or_default()),
            [source] => read(frame, source),
            sources => {
                let parts: Vec<Node> = sources.iter().map(|source| read(frame, source).unwrap_or_default()).collect();
                parts.iter().any(|part| !part.is_null()).then(|| Node::list(parts))
            }
        };
        let assumed = rule.when_absent.oriented(direction).0.as_ref().filter(|_| writer.converts);
        let parent =
            || writer.sources.first().map_or_else(|| frame.source.at(&writer.within), holder).unwrap_or(&Node::Null);
        let input = input.or_else(|| assumed.filter(|_| parent().is_object()).map(Node::from))?;
        if writer.items.is_some() || writer.values.is_some() {
            return Some(self.each(writer, direction, input));
        }
        if !writer.converts || (writer.targets == 1 && matches!(rule.conversion, Conversion::Same)) {
            return Some(input);
        }
        let (targets, whole_targets) = (rule.paths.oriented(direction).1, rule.whole.oriented(direction).1);
        let spot = Spot { parent: parent(), targets, whole_targets, schema: &self.hop.to.schema };
        let fits = |result: &Node| {
            writer.targets == 1 || result.is_null() || result.items().is_some_and(|items| items.len() <= writer.targets)
        };
        let reason = match rule.conversion.apply(&input, direction, &spot, self) {
            Ok(result) if result.as_ref().is_none_or(fits) => return result,
            Ok(_) => "it does not give one part for each path".into(),
            Err(reason) => reason,
        };
        let (whole, relative) = (rule.whole.oriented(direction), rule.paths.oriented(direction));
        let place = [whole.0, relative.0, whole.1, relative.1].into_iter().flatten().next();
        self.skipped.push(Note { place: place.map(Pattern::to_string).unwrap_or_default(), reason });
        None
    }

    fn each(&mut self, writer: &Writer, direction: Direction, container: Node) -> Node {
        // Apply leaves `null` for what it removed, which has no fields to move.
        let mut inner = |plan: &Plan, child: &Node| {
            if child.is_null() { Some(Node::Null) } else { self.plan(plan, direction, child, &container) }
        };
        if let Some((plan, items)) = writer.items.as_ref().zip(container.items()) {
            return Node::list(items.iter().filter_map(|item| inner(plan, item)).collect());
        }
        if let Some((plan, fields)) = writer.values.as_ref().zip(container.fields()) {
            let field = |(name, value): &Field| Some((name.clone(), inner(plan, value)?));
            return Node::sorted_object(fields.iter().filter_map(field).collect());
        }
        container
    }
}

/// The value at a source, without what more specific rules take out of it.
fn read(frame: &Frame<'_>, source: &Names) -> Option<Node> {
    let value = frame.source.at(source)?;
    if !value.is_object() {
        return Some(value.clone());
    }
    let place = source.iter().try_fold(&frame.plan.root, |place, name| place.children.get(name))?;
    match remainder(value, place) {
        Built::Unchanged => Some(value.clone()),
        Built::Value(rest) => Some(rest),
        Built::Moved | Built::Absent => None,
    }
}

fn remainder(value: &Node, place: &Place) -> Built {
    let (mut changes, mut moved) = (Vec::new(), false);
    for (name, child) in place.children.iter().filter(|(_, child)| child.takes) {
        match value.get(name).map(|inner| if child.taken { Built::Moved } else { remainder(inner, child) }) {
            None | Some(Built::Unchanged) => {}
            Some(Built::Value(rest)) => changes.push((Text::from(name), Some(rest))),
            Some(Built::Moved | Built::Absent) => {
                moved |= !child.is_constant;
                changes.push((Text::from(name), None));
            }
        }
    }
    if changes.is_empty() {
        return Built::Unchanged;
    }
    let fields = patched(value.fields().unwrap_or_default(), changes);
    if fields.is_empty() && moved { Built::Moved } else { Built::Value(Node::sorted_object(fields)) }
}

/// Sets or removes fields. Both lists are sorted by name.
fn patched(mut old: &[Field], changes: Vec<(Text, Option<Node>)>) -> Vec<Field> {
    let mut fields = Vec::with_capacity(old.len() + changes.len());
    for (name, value) in changes {
        let (before, rest) = old.split_at(old.iter().take_while(|field| field.0 < name).count());
        fields.extend_from_slice(before);
        old = &rest[usize::from(rest.first().is_some_and(|field| field.0 == name))..];
        fields.extend(value.map(|value| (name, value)));
    }
    fields.extend_from_slice(old);
    fields
}
