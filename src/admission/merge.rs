//! Carries a typed mutation over to the object, whose unknown fields the type has lost.

use std::collections::HashMap;

use crate::json::{Node, merge_fields};

/// `original` with what differs between `before` and `after`, which are its type's view of it.
pub(super) fn with_changes(
    original: Option<&Node>,
    before: Option<&Node>,
    after: Option<&Node>,
) -> Option<Node> {
    if before == after {
        return original.cloned();
    }
    if let [Some(_), Some(before), Some(after)] =
        [original, before, after].map(|node| node?.fields())
    {
        let mut result = original?.clone();
        for (name, before, after) in
            merge_fields(before, after).filter(|(_, before, after)| before != after)
        {
            match with_changes(original?.get(name), before, after) {
                Some(value) => result.set(name, value),
                None => _ = result.remove(name),
            }
        }
        return Some(result);
    }
    match [original, before, after].map(|node| node?.items()) {
        [Some(original), Some(before), Some(after)] if original.len() == before.len() => {
            // An item takes its unknown fields along, whether it moved or changed.
            let item = |(at, item): (Option<usize>, &Node)| {
                with_changes(
                    at.map(|at| &original[at]),
                    at.map(|at| &before[at]),
                    Some(item),
                )
            };
            Some(Node::list(
                forebears(before, after)
                    .into_iter()
                    .zip(after)
                    .map(item)
                    .map(Option::unwrap_or_default)
                    .collect(),
            ))
        }
        _ => after.filter(|after| !after.is_null()).cloned(),
    }
}

/// For each item of `after`, which of `before` it was: an equal one, one of the same name, or else
/// the one in its place in a list whose length has not changed.
fn forebears(before: &[Node], after: &[Node]) -> Vec<Option<usize>> {
    let (mut found, mut taken) = (vec![None; after.len()], vec![false; before.len()]);
    type Label<'a> = &'a dyn Fn(usize, &Node) -> Option<String>;
    let labels: [Label<'_>; 3] = [
        &|_, item| Some(item.compact()),
        &|_, item| item.get("name").map(Node::compact),
        &|at, _| (before.len() == after.len()).then(|| at.to_string()),
    ];
    for label in labels {
        let mut waiting: HashMap<String, Vec<usize>> = HashMap::new();
        for (at, item) in before
            .iter()
            .enumerate()
            .rev()
            .filter(|(at, _)| !taken[*at])
        {
            label(at, item)
                .into_iter()
                .for_each(|label| waiting.entry(label).or_default().push(at));
        }
        for (at, slot) in found
            .iter_mut()
            .enumerate()
            .filter(|(_, slot)| slot.is_none())
        {
            *slot = label(at, &after[at])
                .and_then(|label| waiting.get_mut(&label)?.pop())
                .inspect(|old| taken[*old] = true);
        }
    }
    found
}
