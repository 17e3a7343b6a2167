//! The conversions between a list and one of its items, or a map of them.

use std::sync::Arc;

use crate::{
    engine::Release,
    json::Node,
    rules::unconvertible::{Expected, Outcome, Unconvertible},
};

pub(super) fn first(list: &Node) -> Outcome {
    let items = list.items().ok_or(Expected::List)?;
    Ok(items.first().cloned())
}

/// In the list that several paths form, an absent one is `null`.
pub(super) fn first_present(list: &Node) -> Outcome {
    let items = list.items().ok_or(Expected::List)?;
    Ok(items.iter().find(|item| !item.is_null()).cloned())
}

/// Of several items with one key the last is shown, as when Go fills a map from a list. An item
/// without a key is not shown either. The engine keeps both in their places.
pub(super) fn to_map(
    list: &Node,
    key_field: &str,
    value_field: Option<&str>,
    release: Release,
) -> Result<Node, Unconvertible> {
    let items = list.items().ok_or(Expected::List)?;
    let mut entries = Vec::with_capacity(items.len());
    let mut has_keyless = false;
    for item in items {
        let mut rest = item.clone();
        let Some(Node::String(key)) = rest.remove(key_field) else {
            has_keyless = true;
            continue;
        };
        let value = match value_field {
            Some(field) => item.get(field).cloned(),
            None => Some(rest),
        };
        if let Some(value) = value {
            entries.push((key, value));
        }
    }

    let count = entries.len();
    let map = Node::object(entries);
    let has_repeats = map.fields().is_some_and(|fields| fields.len() < count);
    if release == Release::First && (has_keyless || has_repeats) {
        return Err(Unconvertible::ItemWithoutKey);
    }
    Ok(map)
}

/// The items come in the order of their keys.
pub(super) fn from_map(
    map: &Node,
    key_field: &Arc<str>,
    value_field: Option<&Arc<str>>,
) -> Result<Node, Unconvertible> {
    let entries = map.fields().ok_or(Expected::Map)?;
    let mut items = Vec::with_capacity(entries.len());
    for (key, value) in entries {
        let mut item = match value_field {
            Some(field) => Node::object(vec![(field.into(), value.clone())]),
            None if value.is_object() || value.is_null() => value.clone(),
            None => return Err(Unconvertible::MapValueNotObject),
        };
        item.set(key_field, Node::string(key));
        items.push(item);
    }
    Ok(Node::list(items))
}
