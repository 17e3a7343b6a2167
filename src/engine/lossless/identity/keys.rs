//! Finds the keys of lists whose own schema has none.
//!
//! The other version's schema may have them, or it may show the list as a map. Rules and functions
//! can move and rename anything on the way, so this converts a made-up object and looks at the
//! result: two items that differ only in their key there, differ only in their key here.
//!
//! ```text
//! probe, there    env: {"1": {value: "1"}, "2": {value: "1"}}
//! result, here    variables: [{id: "1", value: "1"}, {id: "2", value: "1"}]    so the key is `id`
//! ```

use std::{collections::HashMap, sync::OnceLock};

use super::{
    defaults::arriving_defaults,
    probe::{SAMPLE_TEXTS, probe, sample},
};
use crate::{
    engine::{
        Hop, Version,
        lossless::{Pace, passing::Defaults, record::has_only_fields},
        trace::leaves,
    },
    json::{Node, Pattern, Segment, Step, Text},
    schema::Schema,
};

/// What is known of a list beyond its schema. A key is a path within the item.
#[derive(Debug, PartialEq)]
pub(crate) enum ListIdentity {
    /// The author has stated its key.
    Stated(Vec<Pattern>),
    /// The other version has a key for it, or shows it as a map.
    Borrowed(Vec<Pattern>),
    /// The other version shows only its first item, as a value of its own.
    FirstOnly,
}

/// The tables of a spoke and of its hub. Few objects need one, so each is made on first use.
#[derive(Default)]
pub(crate) struct Identities {
    of_spoke: OnceLock<Table>,
    of_hub: OnceLock<Table>,
}

/// The lists of one version, as one other version shows them.
pub(crate) struct Table {
    lists: HashMap<Pattern, ListIdentity>,
    /// The values that may have been filled in anywhere in this version, by any version's schema.
    pub(crate) defaults: Defaults,
}

impl<'a> Hop<'a> {
    /// The table for the lists of the source. `None` if there is no time to make it.
    pub(crate) fn identities(&self, pace: &Pace) -> Option<&'a Table> {
        let all = self.identities;
        let (table, _) = self.direction.orient(&all.of_spoke, &all.of_hub);
        if table.get().is_none() && !pace.allows_slow_work() {
            return None;
        }
        Some(table.get_or_init(|| Table::new(self)))
    }
}

impl Table {
    /// Each source of knowledge overrides the one before, so the author has the last word.
    fn new(hop: &Hop<'_>) -> Self {
        let mut lists = HashMap::new();
        for (pattern, schema) in collections(&hop.from.schema) {
            let is_unkeyed_list = schema.items.is_some() && schema.list_keys.is_none();
            if is_unkeyed_list && shows_only_the_first(hop, &pattern, schema) {
                lists.insert(pattern, ListIdentity::FirstOnly);
            }
        }

        for (pattern, schema) in collections(&hop.to.schema) {
            if let Some((list, keys)) = borrowed_keys(&hop.reversed(), &pattern, schema) {
                lists.insert(list, ListIdentity::Borrowed(keys));
            }
        }

        for (list, keys) in &hop.from.stated.list_keys {
            lists.insert(list.clone(), ListIdentity::Stated(keys.clone()));
        }
        Self {
            lists,
            defaults: arriving_defaults(hop.route, hop.from),
        }
    }

    pub(crate) fn of(&self, list: &Pattern) -> Option<&ListIdentity> {
        self.lists.get(list)
    }
}

/// The names on a key's path within its item.
pub(crate) fn field_names(key: &Pattern) -> Vec<Text> {
    let names = key.0.iter().filter_map(Segment::name);
    names.map(Text::from).collect()
}

/// Every list and map that a schema declares, outside the metadata.
fn collections(root: &Schema) -> Vec<(Pattern, &Schema)> {
    let mut found = Vec::new();
    let mut pending = vec![(Pattern::default(), root)];
    while let Some((pattern, schema)) = pending.pop() {
        for (segment, child) in schema.children() {
            let is_metadata = pattern.0.is_empty() && segment == Segment::Field("metadata".into());
            if !is_metadata && child.children().next().is_some() {
                pending.push((pattern.child(segment), child));
            }
        }
        if schema.items.is_some() || schema.values.is_some() {
            found.push((pattern, schema));
        }
    }
    found
}

/// Whether a first item makes a difference to the other version, and a second makes none.
fn shows_only_the_first(hop: &Hop<'_>, pattern: &Pattern, list: &Schema) -> bool {
    let with_one = convert_probe(hop, pattern, sample_list(list, 1));
    with_one == convert_probe(hop, pattern, sample_list(list, 2))
        && with_one != convert_probe(hop, pattern, sample_list(list, 0))
}

fn sample_list(list: &Schema, length: usize) -> Node {
    let item = list.item().unwrap_or(Schema::any());
    Node::list((0..length).map(|variant| sample(item, variant)).collect())
}

/// `hop` starts from the version that has `collection`. Gives the list that it becomes, and the
/// places that its keys go to.
fn borrowed_keys(
    hop: &Hop<'_>,
    pattern: &Pattern,
    collection: &Schema,
) -> Option<(Pattern, Vec<Pattern>)> {
    let probe = two_with_other_keys(hop.from, pattern, collection)?;
    let result = convert_probe(hop, pattern, probe)?;
    // Everything else in the probe has one item, so only this list can have a second.
    let mut list = None;
    let mut keys = Vec::new();
    for (path, value) in leaves(&result) {
        let Some(depth) = path.iter().position(|step| *step == Step::Index(1)) else {
            continue;
        };
        // If the rules copy the list, the first copy counts.
        if *list.get_or_insert_with(|| path[..depth].to_vec()) != path[..depth] {
            continue;
        }
        let mut in_first = path.clone();
        in_first[depth] = Step::Index(0);
        let key = &path[depth + 1..];
        if has_only_fields(key) && result.find(&in_first) != Some(value) {
            keys.push(Pattern::of_path(key));
        }
    }

    if keys.is_empty() {
        return None;
    }
    Some((hop.to.schema.pattern_of(&list?), keys))
}

/// A list or map of two items that differ only in their keys. `None` if it has no keys.
fn two_with_other_keys(version: &Version, pattern: &Pattern, collection: &Schema) -> Option<Node> {
    if let Some(value) = &collection.values {
        let entries = SAMPLE_TEXTS.map(|key| (Text::from(key), sample(value, 0)));
        return Some(Node::object(entries.into()));
    }

    let item = collection.items.as_deref()?;
    let keys = own_keys(version, pattern, collection)?;
    let mut items = Vec::new();
    for variant in [0, 1] {
        let mut value = sample(item, 0);
        for key in &keys {
            value.set_at(&field_names(key), sample(item.at(key)?, variant));
        }
        items.push(value);
    }
    Some(Node::list(items))
}

/// The keys that the author states for a list, or else those of its schema. A set has none.
fn own_keys(version: &Version, pattern: &Pattern, list: &Schema) -> Option<Vec<Pattern>> {
    for (stated_for, keys) in &version.stated.list_keys {
        if stated_for == pattern {
            return Some(keys.clone());
        }
    }
    match &list.list_keys {
        Some(names) if !names.is_empty() => Some(names.iter().map(Pattern::of_name).collect()),
        _ => None,
    }
}

/// What an object with only this value becomes. `None` if a function fails on it.
fn convert_probe(hop: &Hop<'_>, pattern: &Pattern, value: Node) -> Option<Node> {
    let object = probe(&hop.from.schema, pattern, Some(value));
    hop.trace(&object, &mut Vec::new()).ok()
}
