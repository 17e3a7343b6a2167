//! Carries a typed mutation over to the object, whose unknown fields the type has lost.
//!
//! Writing the struct back would delete those fields, and add every default that the type has. So
//! it is serialized before and after the mutation, and only the difference is applied:
//!
//! ```text
//! original  {image: a, newField: x}
//! before    {image: a, replicas: 0}
//! after     {image: b, replicas: 0}
//! result    {image: b, newField: x}
//! ```

use std::collections::HashMap;

use crate::json::{Field, Node, merge_fields};

/// `original` with what differs between `before` and `after`, which are its type's view of it.
/// `None` is an absent value, here and in the result.
pub(super) fn with_changes(
    original: Option<&Node>,
    before: Option<&Node>,
    after: Option<&Node>,
) -> Option<Node> {
    if before == after {
        return original.cloned();
    }
    // A struct writes `null` for an option that the mutation has cleared.
    let after = after.filter(|after| !after.is_null())?;
    let (Some(original), Some(before)) = (original, before) else {
        return Some(after.clone());
    };

    if original.is_object()
        && let Some(before) = before.fields()
        && let Some(after) = after.fields()
    {
        return Some(with_changed_fields(original, before, after));
    }
    // If the type has dropped or added items, nothing says which of `before` is which original.
    if let Some(original) = original.items()
        && let Some(before) = before.items()
        && let Some(after) = after.items()
        && original.len() == before.len()
    {
        return Some(with_changed_items(original, before, after));
    }
    Some(after.clone())
}

fn with_changed_fields(original: &Node, before: &[Field], after: &[Field]) -> Node {
    let mut result = original.clone();
    for (name, before, after) in merge_fields(before, after) {
        if before == after {
            continue;
        }
        match with_changes(original.get(name), before, after) {
            Some(value) => result.set(name, value),
            None => _ = result.remove(name),
        }
    }
    result
}

/// An item takes its unknown fields along, whether it moved or changed.
fn with_changed_items(original: &[Node], before: &[Node], after: &[Node]) -> Node {
    let mut items = Vec::new();
    for (item, origin) in after.iter().zip(origins(before, after)) {
        let merged = match origin {
            Some(origin) => with_changes(original.get(origin), before.get(origin), Some(item)),
            None => Some(item.clone()),
        };
        items.push(merged.unwrap_or_default());
    }
    Node::list(items)
}

/// For each item of `after`, its position in `before`. `None` if it is new.
fn origins(before: &[Node], after: &[Node]) -> Vec<Option<usize>> {
    let mut likenesses = vec![Likeness::Equal, Likeness::SameName];
    if before.len() == after.len() {
        likenesses.push(Likeness::SamePosition);
    }

    let mut origins = vec![None; after.len()];
    let mut is_taken = vec![false; before.len()];
    for likeness in likenesses {
        // Backwards, so that `pop` hands out the first of several that are alike.
        let mut free: HashMap<String, Vec<usize>> = HashMap::new();
        for (position, item) in before.iter().enumerate().rev() {
            if !is_taken[position]
                && let Some(label) = likeness.label(position, item)
            {
                free.entry(label).or_default().push(position);
            }
        }
        for (position, item) in after.iter().enumerate() {
            if origins[position].is_none()
                && let Some(label) = likeness.label(position, item)
                && let Some(origin) = free.get_mut(&label).and_then(Vec::pop)
            {
                origins[position] = Some(origin);
                is_taken[origin] = true;
            }
        }
    }
    origins
}

/// The grounds for taking two items to be one, the surest first.
#[derive(Clone, Copy)]
enum Likeness {
    Equal,
    SameName,
    /// It counts only in a list whose length has not changed.
    SamePosition,
}

impl Likeness {
    /// Two items are alike if their labels are equal.
    fn label(self, position: usize, item: &Node) -> Option<String> {
        match self {
            Self::Equal => Some(item.compact()),
            Self::SameName => item.get("name").map(Node::compact),
            Self::SamePosition => Some(position.to_string()),
        }
    }
}
