//! Trials on one item, in an object that has nothing else.
//!
//! Converting a whole object for each of its 5,000 items would take quadratic time. Here the item
//! stands alone in its list, and the list alone in its parents, which keep only their keys:
//!
//! ```text
//! spec: {jobs: [{name: a, steps: [X, Y]}, {name: b}], image: i}    Y becomes
//! spec: {jobs: [{name: a, steps: [Y]}]}
//! ```

use std::collections::HashSet;

use super::{
    Change, Edit, ListIdentity, apply,
    budget::Budget,
    passing::{is_zero, same_but_for_zeros},
};
use crate::{
    engine::Hop,
    json::{Finder, Node, Path, Pattern, Segment, Step, Text, is_blank, merge_fields},
    schema::Schema,
};

/// Cuts items out of one object, and converts them.
pub(super) struct Isolation<'a> {
    /// It starts from the version that the object and the edits are in.
    hop: Hop<'a>,
    /// The object as the other version shows it, so that the positions in edits count its items.
    object: &'a Node,
    finder: Finder<'a>,
    budget: &'a Budget<'a>,
    /// Fields of items that were found to have no place. They have none in other items either.
    placeless: HashSet<Pattern>,
}

/// The path of the innermost list item or map entry around an edit that the other version showed.
/// It is empty if there is none.
pub(super) fn item_of<'e>(edit: &'e Edit, root: &Schema) -> &'e [Step] {
    let mut schema = root;
    let mut length = 0;
    for (depth, step) in edit.path.iter().enumerate() {
        let is_item = match step {
            Step::Index(_) => true,
            Step::Item(_) => depth < edit.shown_depth,
            Step::Field(_) => depth < edit.shown_depth && schema.values.is_some(),
        };
        if is_item {
            length = depth + 1;
        }
        schema = schema.step(step).unwrap_or(Schema::any());
    }
    &edit.path[..length]
}

/// Sorts edits, given by their numbers, into one group for each [item](item_of).
pub(super) fn by_item<'e>(
    numbers: &[usize],
    edits: &[&'e Edit],
    root: &Schema,
) -> Vec<(&'e [Step], Vec<usize>)> {
    let mut sorted = Vec::with_capacity(numbers.len());
    for number in numbers {
        let edit = edits[*number];
        sorted.push((item_of(edit, root), &edit.path, *number));
    }
    sorted.sort_unstable();
    let mut groups = Vec::new();
    for group in sorted.chunk_by(|a, b| a.0 == b.0) {
        groups.push((group[0].0, group.iter().map(|member| member.2).collect()));
    }
    groups
}

/// The edit as it applies in isolation, where the items on its way are the first of their lists.
pub(super) fn isolated(edit: &Edit) -> Edit {
    let mut edit = edit.clone();
    edit.path = isolated_path(&edit.path);
    edit
}

fn isolated_path(path: &[Step]) -> Path {
    let mut path = path.to_vec();
    for step in &mut path {
        if let Step::Index(position) = step {
            *position = 0;
        }
    }
    path
}

/// Splits sorted edits where their paths first part. There is one group if they never do.
pub(super) fn branches<'n>(numbers: &'n [usize], edits: &[&Edit]) -> Vec<&'n [usize]> {
    let (Some(first), Some(last)) = (numbers.first(), numbers.last()) else {
        return Vec::new();
    };
    let steps = edits[*first].path.iter().zip(&edits[*last].path);
    let shared = steps.take_while(|(a, b)| a == b).count();
    numbers
        .chunk_by(|a, b| edits[*a].path.get(shared) == edits[*b].path.get(shared))
        .collect()
}

impl<'a> Isolation<'a> {
    pub(super) fn new(hop: Hop<'a>, object: &'a Node, budget: &'a Budget<'a>) -> Self {
        Self {
            hop,
            object,
            finder: Finder::new(object),
            budget,
            placeless: HashSet::new(),
        }
    }

    /// An object with only the item at this path, or `None` if there is none.
    pub(super) fn whole_item(&mut self, item: &[Step]) -> Option<Node> {
        let value = self.finder.get(item)?.clone();
        Some(self.alone(item, Some(value)))
    }

    /// What the other version shows of an object that has only this value.
    /// `None` if the conversion fails, or the budget is spent.
    pub(super) fn show(&mut self, path: &[Step], value: Option<&Node>) -> Option<Node> {
        let object = self.alone(path, value.cloned());
        self.convert(&object)
    }

    /// Whether the value at this path, alone, shows as anything but zeros.
    pub(super) fn shows_more_than_zeros(&mut self, path: &[Step]) -> bool {
        let value = self.finder.get(path);
        let with_value = self.show(path, value);
        !same_but_for_zeros(with_value.as_ref(), self.show(path, None).as_ref())
    }

    /// The value that a round trip invents at a place which was empty, as `whenAbsent` does.
    pub(super) fn invented(&mut self, path: &[Step]) -> Option<Node> {
        let shown = self.show(path, None)?;
        let round_trip = self.hop.reversed().trace(&shown, &mut Vec::new()).ok()?;
        round_trip.find(&isolated_path(path)).cloned()
    }

    /// Of these edits, those whose values the other version would not show even if nothing else
    /// were there. A value that merely stands behind another, as in `coalesce`, is not among them.
    pub(super) fn unshown(&mut self, numbers: &[usize], edits: &[&Edit]) -> Vec<usize> {
        let mut found = Vec::new();
        for (item, group) in by_item(numbers, edits, &self.hop.from.schema) {
            self.find_unshown(item, &group, edits, &mut found);
        }
        found
    }

    /// Values are tried together first, since one can make another unconvertible: a `tag` that has
    /// a colon in it hides the `repository` that it is joined with.
    fn find_unshown(
        &mut self,
        item: &[Step],
        group: &[usize],
        edits: &[&Edit],
        found: &mut Vec<usize>,
    ) {
        let members: Vec<&Edit> = group.iter().map(|number| edits[*number]).collect();
        if self.leave_no_trace(item, &members) {
            found.extend(group);
            return;
        }
        if self.budget.is_spent() {
            return;
        }
        let mut parts = branches(group, edits);
        if parts.len() == 1 {
            parts = group.chunks(1).collect();
        }
        if parts.len() > 1 {
            for part in parts {
                self.find_unshown(item, part, edits, found);
            }
        }
    }

    /// Whether these edits of one item, made together and alone, would show nothing.
    pub(super) fn leave_no_trace(&mut self, item: &[Step], edits: &[&Edit]) -> bool {
        let mut patterns = Vec::new();
        if !item.is_empty() {
            patterns.extend(edits.iter().map_while(|edit| self.field_pattern(edit)));
        }
        let is_known = patterns.iter().all(|field| self.placeless.contains(field));
        if is_known && patterns.len() == edits.len() {
            return true;
        }

        if self.budget.is_spent() {
            return false;
        }
        let bare_item = match self.finder.get(item) {
            Some(scalar) if !scalar.is_object() => scalar.clone(),
            _ => Node::empty_object(),
        };
        let bare = self.alone(item, Some(bare_item));
        let values: Vec<Edit> = edits.iter().map(|edit| isolated(edit)).collect();
        let parents: Vec<Edit> = values.iter().map(|edit| only_parent(edit, item)).collect();
        let with_values = apply(&bare, &values);
        if !self.budget.spend_trial_on(&with_values) {
            return false;
        }
        let mut unconvertible = Vec::new();
        let shown = if item.is_empty() {
            self.hop.run(&with_values, &mut unconvertible)
        } else {
            // The items on the way may lack a key that the other version needs, and must stay.
            self.hop.trace(&with_values, &mut unconvertible)
        };
        let (Ok(shown), Some(baseline)) = (shown, self.convert(&apply(&bare, &parents))) else {
            return false;
        };
        // The text `{ }` shows as an empty object, and is a spelling of it.
        let blanks = if edits.iter().any(|edit| edit.stands_for.is_some()) {
            Blanks::Count
        } else {
            Blanks::AreNothing
        };
        let leaves_no_trace = adds_nothing(Some(&shown), Some(&baseline), blanks);
        if leaves_no_trace && unconvertible.is_empty() {
            self.placeless.extend(patterns);
        }
        leaves_no_trace
    }

    /// The field that an edit sets, if what becomes of its value holds for other values too.
    fn field_pattern(&self, edit: &Edit) -> Option<Pattern> {
        let Change::Set(value) = &edit.change else {
            return None;
        };
        let pattern = self.hop.from.schema.pattern_of(&edit.path);
        // A zero often leaves no trace where other values would.
        let is_typical = !is_zero(value) && pattern.0.len() == edit.path.len();
        is_typical.then_some(pattern)
    }

    fn convert(&self, object: &Node) -> Option<Node> {
        if !self.budget.spend_trial_on(object) {
            return None;
        }
        self.hop.trace(object, &mut Vec::new()).ok()
    }

    /// An object that has only `value`, at `path`. Without a value it has only the parents.
    fn alone(&mut self, path: &[Step], value: Option<Node>) -> Node {
        let mut inner = value;
        for depth in (0..path.len()).rev() {
            inner = Some(match (&path[depth], inner) {
                (Step::Field(name), Some(value)) => {
                    Node::sorted_object(vec![(name.clone(), value)])
                }
                (Step::Field(_), None) => Node::empty_object(),
                (_, Some(item)) => Node::list(vec![self.with_keys(&path[..=depth], item)]),
                (_, None) => Node::list(Vec::new()),
            });
        }
        // Rules can read these two anywhere.
        let mut object = inner.unwrap_or_default();
        for name in ["name", "namespace"] {
            if let Some(value) = self.object.at(&["metadata", name]) {
                object.edit("metadata", |metadata| metadata.set(name, value.clone()));
            }
        }
        object
    }

    /// Gives an item its keys back, without which a list that becomes a map would not show it.
    fn with_keys(&mut self, path: &[Step], mut item: Node) -> Node {
        let Some((step, list)) = path.split_last().filter(|_| item.is_object()) else {
            return item;
        };
        if let Step::Item(_) = step {
            for (name, key) in step.bare_item().fields().unwrap_or_default() {
                item.set(name, key.clone());
            }
        }
        let Some(identities) = self.hop.identities(self.budget.pace()) else {
            return item;
        };
        let Some(ListIdentity::Stated(keys) | ListIdentity::Borrowed(keys)) =
            identities.of(&self.hop.from.schema.pattern_of(list))
        else {
            return item;
        };
        let whole = self.finder.get(path);
        for key in keys {
            let names: Vec<Text> = key
                .0
                .iter()
                .filter_map(Segment::name)
                .map(Text::from)
                .collect();
            if item.at(&names).is_none()
                && let Some(value) = whole.and_then(|whole| whole.at(&names))
            {
                item.set_at(&names, value.clone());
            }
        }
        item
    }
}

/// An edit that makes the container which `edit` would fill, and leaves it empty. Some mappings put
/// constants into a container, which must not be taken for the trace of a value.
fn only_parent(edit: &Edit, item: &[Step]) -> Edit {
    let path = &edit.path;
    let hidden_item =
        (item.len()..path.len()).find(|depth| !matches!(path[*depth], Step::Field(_)));
    let empty_list = Change::Set(Node::list(Vec::new()));
    match (hidden_item, &edit.change) {
        (Some(depth), _) => Edit::plain(path[..depth].to_vec(), empty_list),
        (None, Change::Insert(..)) => Edit::plain(path.clone(), empty_list),
        _ if path.len() > item.len() + 1 => Edit::plain(
            path[..path.len() - 1].to_vec(),
            Change::Set(Node::empty_object()),
        ),
        _ => Edit::plain(path.clone(), Change::Remove),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Blanks {
    Count,
    AreNothing,
}

/// Whether `shown` has nothing that `baseline` lacks. It may have less, as when an unconvertible
/// value stands where `whenAbsent` would have supplied one.
fn adds_nothing(shown: Option<&Node>, baseline: Option<&Node>, blanks: Blanks) -> bool {
    if shown.is_none() || (blanks == Blanks::AreNothing && is_blank(shown)) {
        return true;
    }
    let (Some(shown), Some(baseline)) = (shown, baseline) else {
        return false;
    };
    if let (Some(shown), Some(baseline)) = (shown.fields(), baseline.fields()) {
        return merge_fields(shown, baseline).all(|(_, a, b)| adds_nothing(a, b, blanks));
    }
    if let (Some(shown), Some(baseline)) = (shown.items(), baseline.items()) {
        let mut pairs = shown.iter().zip(baseline);
        return shown.len() <= baseline.len()
            && pairs.all(|(a, b)| adds_nothing(Some(a), Some(b), blanks));
    }
    shown == baseline
}
