//! Compares objects for people: where they differ, and whether a value or only its spelling is lost.

use crate::{
    engine::lossless::{self, passing::means_the_same},
    json::{Node, Path, Step, is_blank, merge_fields},
};

/// The outermost places at which two values differ.
pub(crate) fn differences<'a>(
    a: &'a Node,
    b: &'a Node,
) -> Vec<(Path, Option<&'a Node>, Option<&'a Node>)> {
    type Found<'a> = Vec<(Path, Option<&'a Node>, Option<&'a Node>)>;
    fn walk<'a>(a: Option<&'a Node>, b: Option<&'a Node>, path: &[Step], found: &mut Found<'a>) {
        match (
            [a, b].map(|node| node?.fields()),
            [a, b].map(|node| node?.items()),
        ) {
            _ if a == b => {}
            ([Some(a), Some(b)], _) => merge_fields(a, b).for_each(|(name, a, b)| {
                walk(a, b, &[path, &[Step::Field(name.clone())]].concat(), found)
            }),
            (_, [Some(a), Some(b)]) if a.len() == b.len() => {
                a.iter().zip(b).enumerate().for_each(|(at, (a, b))| {
                    walk(
                        Some(a),
                        Some(b),
                        &[path, &[Step::Index(at)]].concat(),
                        found,
                    )
                });
            }
            _ => found.push((path.to_vec(), a, b)),
        }
    }
    let mut found = Vec::new();
    walk(Some(a), Some(b), &[], &mut found);
    found
}

/// The places of `original` whose values `returned` does not have in any spelling.
pub(crate) fn losses<'a>(original: &'a Node, returned: &Node) -> Vec<(Path, &'a Node)> {
    let mut found = Vec::new();
    lost(original, Some(returned), &[], &mut found);
    found.retain(|(path, _)| match &path[..] {
        [field] => !field.is_field("apiVersion"),
        [_, _, Step::Field(key)] => lossless::split_key(key).is_none(),
        _ => true,
    });
    found
}

fn lost<'a>(
    original: &'a Node,
    returned: Option<&Node>,
    path: &[Step],
    found: &mut Vec<(Path, &'a Node)>,
) {
    if is_blank(Some(original))
        || returned.is_some_and(|returned| means_the_same(original, returned))
    {
        return;
    }
    let is_frame = path.len() < 2 || (path.len() == 2 && path[0].is_field("metadata"));
    let Some(returned) = returned
        .filter(|returned| returned.token() == original.token())
        .or(is_frame.then_some(&Node::Null))
    else {
        return found.push((path.to_vec(), original));
    };
    if original.children().next().is_none() {
        return found.push((path.to_vec(), original));
    }
    let others: std::collections::HashSet<String> = returned
        .items()
        .unwrap_or_default()
        .iter()
        .map(Node::fingerprint)
        .collect();
    for (step, child) in original.children() {
        let other = match &step {
            // A list that came back in another order has lost no value.
            Step::Index(_) if others.contains(&child.fingerprint()) => continue,
            Step::Index(index) => returned.items().and_then(|items| items.get(*index)),
            Step::Field(name) | Step::Item(name) => returned.get(name),
        };
        lost(child, other, &[path, &[step]].concat(), found);
    }
}

/// A path with the positions of its items.
pub(crate) fn exact(path: &[Step]) -> String {
    let mut text = String::new();
    for step in path {
        match step {
            Step::Field(name) => crate::json::write_name(name, &mut text),
            Step::Index(index) => text += &format!("[{index}]"),
            Step::Item(identity) => text += &format!("[{}]", identity.as_str()),
        }
    }
    text
}
