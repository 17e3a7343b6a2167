//! Sorts edits into the groups that are tried together.
//!
//! A group is a list of *numbers*: positions in one slice of all edits, which is passed beside it.
//! That way a verdict on a group can be written back to its edits.

use std::collections::BTreeMap;

use super::{Change, Edit};
use crate::{json::Step, schema::Schema};

/// The edits that lie in one list item or map entry.
pub(super) struct ItemGroup<'e> {
    /// The item's path. It is empty for the edits that lie in none.
    pub(super) item: &'e [Step],
    /// In the order of their paths.
    pub(super) numbers: Vec<usize>,
}

/// One group for each [item](item_of).
pub(super) fn by_item<'e>(
    numbers: &[usize],
    edits: &[&'e Edit],
    root: &Schema,
) -> Vec<ItemGroup<'e>> {
    let mut sorted = Vec::with_capacity(numbers.len());
    for number in numbers {
        let edit = edits[*number];
        sorted.push((item_of(edit, root), &edit.path, *number));
    }
    sorted.sort_unstable();

    let mut groups = Vec::new();
    for group in sorted.chunk_by(|(item, ..), (next_item, ..)| item == next_item) {
        let (item, ..) = group[0];
        let numbers = group.iter().map(|(.., number)| *number).collect();
        groups.push(ItemGroup { item, numbers });
    }
    groups
}

/// One group for each [`container`].
pub(super) fn by_container(numbers: Vec<usize>, edits: &[&Edit]) -> Vec<Vec<usize>> {
    let mut groups: BTreeMap<&[Step], Vec<usize>> = BTreeMap::new();
    for number in numbers {
        let group = groups.entry(container(edits[number])).or_default();
        group.push(number);
    }
    groups.into_values().collect()
}

/// Splits sorted edits where their paths first part. There is one group if they never do.
///
/// `spec.a.x`, `spec.a.y` and `spec.b` part after `spec`, into the first two and the last.
pub(super) fn branches<'n>(numbers: &'n [usize], edits: &[&Edit]) -> Vec<&'n [usize]> {
    let (Some(first), Some(last)) = (numbers.first(), numbers.last()) else {
        return Vec::new();
    };
    // Since they are sorted, all share the steps that the first and the last share.
    let steps = edits[*first].path.iter().zip(&edits[*last].path);
    let shared = steps.take_while(|(first, last)| first == last).count();
    numbers
        .chunk_by(|one, next| edits[*one].path.get(shared) == edits[*next].path.get(shared))
        .collect()
}

/// The edits with these numbers.
pub(super) fn members<'e>(numbers: &[usize], edits: &[&'e Edit]) -> Vec<&'e Edit> {
    numbers.iter().map(|number| edits[*number]).collect()
}

/// The innermost list or struct that an edit adds to, or the list around its hidden item.
pub(super) fn container(edit: &Edit) -> &[Step] {
    if let Some(list) = list_of_hidden_item(edit) {
        return list;
    }
    match edit.change {
        Change::Insert(..) | Change::Order(_) => &edit.path,
        _ => &edit.path[..edit.path.len().saturating_sub(1)],
    }
}

/// If an edit makes or fills a keyed item that the other version did not show, the path of its
/// list.
pub(super) fn list_of_hidden_item(edit: &Edit) -> Option<&[Step]> {
    let mut hidden_steps = edit.shown_depth..edit.path.len();
    let depth = hidden_steps.find(|depth| matches!(edit.path[*depth], Step::Item(_)))?;
    Some(&edit.path[..depth])
}

/// The path of the innermost list item or map entry around an edit that the other version showed.
/// It is empty if there is none.
fn item_of<'e>(edit: &'e Edit, root: &Schema) -> &'e [Step] {
    let mut schema = root;
    let mut length = 0;
    for (depth, step) in edit.path.iter().enumerate() {
        let is_item = match step {
            // Positions count only the items that were shown.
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
