//! Carries out a plan. Every rule reads the source, so their order does not matter.

use std::{cell::OnceCell, collections::HashMap, sync::Arc};

use foldhash::fast::FixedState;

use super::{
    Sides, Transform,
    plan::{Place, Plan, Source, Writer, Written},
};
use crate::{
    engine::{Direction, Hop, Note, Reason, Release},
    expr::{Budget, Error},
    json::{Cursor, Field, Node, Pattern},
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
    pub(super) release: Release,
    whole_targets: &'a [Pattern],
    schema: &'a Schema,
}

impl Spot<'_> {
    /// Whether the schema of a target, or of its items or values, passes the test.
    pub(super) fn writes(&self, test: impl Fn(&Schema) -> bool) -> bool {
        let targets = self.whole_targets.iter().map(|path| self.schema.at(path));
        targets
            .flat_map(|target| {
                std::iter::successors(target, |schema| {
                    schema.items.as_deref().or(schema.values.as_deref())
                })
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
    identity: OnceCell<Node>,
}

/// One plan at work on one value.
struct Frame<'a> {
    plan: &'a Plan,
    direction: Direction,
    source: &'a Node,
    /// What holds `source`.
    parent: &'a Node,
    /// The source's value at each place that rules take from, by the place's number.
    found: Vec<Option<&'a Node>>,
    /// The results of writers with several targets.
    lists: HashMap<usize, Option<Node>, FixedState>,
}

/// A field to set or remove, and where it is or would be among the old ones.
struct Patch<'a> {
    name: &'a Arc<str>,
    at: usize,
    replaces: bool,
    value: Option<Node>,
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

    pub(super) fn scope(
        &mut self,
        scope: usize,
        direction: Direction,
        source: &Node,
    ) -> Option<Node> {
        self.plan(
            self.plans.get(scope)?.oriented(direction).0,
            direction,
            source,
            &Node::Null,
        )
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
        let identity = self.identity.get_or_init(|| {
            let metadata = self
                .object
                .get("metadata")
                .and_then(Node::fields)
                .unwrap_or_default();
            let names = metadata
                .iter()
                .filter(|(name, _)| matches!(name.raw_bytes(), b"name" | b"namespace"));
            Node::sorted_object(vec![(
                "metadata".into(),
                Node::sorted_object(names.cloned().collect()),
            )])
        });
        identity.clone()
    }

    fn plan(
        &mut self,
        plan: &Plan,
        direction: Direction,
        source: &Node,
        parent: &Node,
    ) -> Option<Node> {
        let completed = with_assumed(plan, source);
        let source = completed.as_ref().unwrap_or(source);
        let mut found = vec![None; plan.places + 1];
        gather(&plan.root, source, &mut found);
        let mut frame = Frame {
            plan,
            direction,
            source,
            parent,
            found,
            lists: HashMap::default(),
        };
        let stays_in_place = match plan
            .root
            .written
            .map(|written| &plan.writers[written.writer])
        {
            Some(writer) => {
                matches!(
                    (&writer.sources[..], &writer.rule.transform),
                    ([Source { number: 0, .. }], Transform::Same)
                )
            }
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
    #[inline(always)]
    fn build(
        &mut self,
        frame: &mut Frame<'_>,
        place: &Place,
        copied: Option<&Node>,
        in_place: bool,
    ) -> Built {
        let taken = in_place && place.taken;
        let written = place.written.map(|written| self.write(frame, written));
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

    fn children(
        &mut self,
        frame: &mut Frame<'_>,
        place: &Place,
        base: Option<&Node>,
        in_place: bool,
    ) -> Built {
        let (mut cursor, mut patches, mut constants, mut moved) =
            (Cursor::new(base), Vec::new(), Vec::new(), false);
        for (name, child) in &place.children {
            let copied = cursor.seek(name);
            if !child.writes && (copied.is_none() || !in_place) {
                continue;
            }
            if child.written.is_some_and(|written| written.is_constant) {
                constants.push((name, child, copied, cursor.at));
                continue;
            }
            let built = self.build(frame, child, copied, in_place);
            moved |= matches!(built, Built::Moved);
            if let Some(patch) = built.patch(name, cursor.at, copied) {
                if patches.is_empty() {
                    patches.reserve_exact(place.children.len().min(16));
                }
                patches.push(patch);
            }
        }
        // A constant never makes its parent.
        let has_parent = || {
            base.is_some_and(Node::is_object) || patches.iter().any(|patch| patch.value.is_some())
        };
        if !constants.is_empty() && has_parent() {
            for (name, child, copied, at) in constants {
                patches.extend(
                    self.build(frame, child, copied, in_place)
                        .patch(name, at, copied),
                );
            }
            patches.sort_unstable_by_key(|patch| patch.name);
        }
        patched(base, patches, moved)
    }

    #[inline]
    fn write(&mut self, frame: &mut Frame<'_>, written: Written) -> Option<Node> {
        let Written {
            writer: number,
            part,
            moved_from,
            ..
        } = written;
        // More specific rules may take something out of an object.
        if let Some(value) = moved_from
            .map(|source| frame.found[source])
            .filter(|value| !value.is_some_and(Node::is_object))
        {
            return value.cloned();
        }
        let writer = &frame.plan.writers[number];
        if writer.targets == 1 {
            return self.value(frame, writer);
        }
        if !frame.lists.contains_key(&number) {
            let list = self.value(frame, writer);
            frame.lists.insert(number, list);
        }
        let list = frame.lists.get(&number)?.as_ref()?;
        list.items()?
            .get(part)
            .filter(|item| !item.is_null())
            .cloned()
    }

    fn value(&mut self, frame: &Frame<'_>, writer: &Writer) -> Option<Node> {
        let (direction, rule) = (frame.direction, &writer.rule);
        let holder = |source: &Source| {
            source
                .holder
                .map_or(Some(frame.parent), |number| frame.found[number])
        };
        let input = match &writer.sources[..] {
            [] => Some(frame.source.at(&writer.within).cloned().unwrap_or_default()),
            [source] => read(frame, source),
            sources => {
                let parts: Vec<Node> = sources
                    .iter()
                    .map(|source| read(frame, source).unwrap_or_default())
                    .collect();
                parts
                    .iter()
                    .any(|part| !part.is_null())
                    .then(|| Node::list(parts))
            }
        };
        // The value for one absent path is in the source by now. That for several is their list.
        let assumed = rule
            .when_absent
            .oriented(direction)
            .0
            .as_ref()
            .filter(|_| writer.sources.len() > 1);
        let parent = || {
            writer
                .sources
                .first()
                .map_or_else(|| frame.source.at(&writer.within), holder)
                .unwrap_or(&Node::Null)
        };
        let input = input.or_else(|| assumed.filter(|_| parent().is_object()).map(Node::from))?;
        if writer.items.is_some() || writer.values.is_some() {
            return Some(self.each(writer, direction, input));
        }
        if !writer.converts || (writer.targets == 1 && matches!(rule.transform, Transform::Same)) {
            return Some(input);
        }
        let (targets, whole_targets) = (
            rule.paths.oriented(direction).1,
            rule.whole.oriented(direction).1,
        );
        let spot = Spot {
            parent: parent(),
            targets,
            release: self.hop.release,
            whole_targets,
            schema: &self.hop.to.schema,
        };
        let fits = |result: &Node| {
            writer.targets == 1
                || result.is_null()
                || result
                    .items()
                    .is_some_and(|items| items.len() <= writer.targets)
        };
        let reason = match rule.transform.apply(&input, direction, &spot, self) {
            Ok(result) if result.as_ref().is_none_or(fits) => return result,
            Ok(_) => "it does not give one part for each path".into(),
            Err(reason) => reason,
        };
        let (whole, relative) = (
            rule.whole.oriented(direction),
            rule.paths.oriented(direction),
        );
        let place = [whole.0, relative.0, whole.1, relative.1]
            .into_iter()
            .flatten()
            .next();
        let path = place.cloned().unwrap_or_default();
        Note::new(self.hop, path, Reason::Rule(reason)).add_to(self.skipped);
        None
    }

    fn each(&mut self, writer: &Writer, direction: Direction, container: Node) -> Node {
        // Apply leaves `null` for what it removed, which has no fields to move.
        let mut inner = |plan: &Plan, child: &Node| {
            if child.is_null() {
                Some(Node::Null)
            } else {
                self.plan(plan, direction, child, &container)
            }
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

/// The source with `whenAbsent`'s values in it, or `None` if it lacks none.
///
/// They go in before any rule reads, so the rules below such a value see it like any other.
fn with_assumed(plan: &Plan, source: &Node) -> Option<Node> {
    let mut completed: Option<Node> = None;
    for (names, value) in &plan.assumed {
        let Some((name, parent)) = names.split_last() else {
            continue;
        };
        let parent = completed.as_ref().unwrap_or(source).at(parent);
        if parent.is_some_and(|parent| parent.is_object() && parent.get(name).is_none()) {
            completed
                .get_or_insert_with(|| source.clone())
                .set_at(names, value.into());
        }
    }
    completed
}

/// Notes the values at the places that rules take from, and at those above them.
fn gather<'a>(place: &Place, value: &'a Node, found: &mut [Option<&'a Node>]) {
    found[place.number] = Some(value);
    if place.takes_inside {
        let mut cursor = Cursor::new(Some(value));
        for (name, child) in place
            .children
            .iter()
            .filter(|(_, child)| child.taken || child.takes_inside)
        {
            if let Some(inner) = cursor.seek(name) {
                gather(child, inner, found);
            }
        }
    }
}

/// The value at a source, without what more specific rules take out of it.
fn read(frame: &Frame<'_>, source: &Source) -> Option<Node> {
    let value = frame.found[source.number]?;
    if !value.is_object() {
        return Some(value.clone());
    }
    let place = source
        .names
        .iter()
        .try_fold(&frame.plan.root, |place, name| place.children.get(name))?;
    match remainder(value, place) {
        Built::Unchanged => Some(value.clone()),
        Built::Value(rest) => Some(rest),
        Built::Moved | Built::Absent => None,
    }
}

fn remainder(value: &Node, place: &Place) -> Built {
    if !place.takes_inside {
        return Built::Unchanged;
    }
    let (mut cursor, mut patches, mut moved) = (Cursor::new(Some(value)), Vec::new(), false);
    for (name, child) in &place.children {
        let Some(inner) = cursor.seek(name) else {
            continue;
        };
        let built = if child.taken {
            Built::Moved
        } else {
            remainder(inner, child)
        };
        moved |= matches!(built, Built::Moved) && !child.is_constant;
        patches.extend(built.patch(name, cursor.at, Some(inner)));
    }
    patched(Some(value), patches, moved)
}

impl Built {
    #[inline(always)]
    fn patch<'a>(self, name: &'a Arc<str>, at: usize, old: Option<&Node>) -> Option<Patch<'a>> {
        let value = match self {
            Self::Unchanged => return None,
            Self::Value(value) => Some(value),
            Self::Moved | Self::Absent => None,
        };
        Some(Patch {
            name,
            at,
            replaces: old.is_some(),
            value,
        })
    }
}

/// `patches` are sorted by name. An object goes if it is left empty and something has `moved` out.
fn patched(base: Option<&Node>, patches: Vec<Patch<'_>>, moved: bool) -> Built {
    if patches.is_empty() {
        return Built::Unchanged;
    }
    let old = base.and_then(Node::fields).unwrap_or_default();
    let length = patches.iter().fold(old.len(), |length, patch| {
        length + usize::from(patch.value.is_some()) - usize::from(patch.replaces)
    });
    let (mut fields, mut copied) = (Vec::with_capacity(length), 0);
    for Patch {
        name,
        at,
        replaces,
        value,
    } in patches
    {
        fields.extend_from_slice(&old[copied..at]);
        copied = at + usize::from(replaces);
        if let Some(value) = value {
            fields.push((
                if replaces {
                    old[at].0.clone()
                } else {
                    name.into()
                },
                value,
            ));
        }
    }
    fields.extend_from_slice(&old[copied..]);
    if fields.is_empty() && moved {
        Built::Moved
    } else {
        Built::Value(Node::sorted_object(fields))
    }
}
