//! What each path that is owned in one version becomes in another.
//!
//! | The path leads to | It becomes |
//! |---|---|
//! | metadata that no conversion changes | itself |
//! | an annotation that holds a field of the new version | that field |
//! | a leaf | its *successors*: the leaves of the new version that depend on it |
//! | an *entry*: an item of a list, or a value of a map | the mark of the entry that holds its successors |
//! | a struct that was applied empty | itself, if the new version has it |
//! | any other parent | nothing |

use std::collections::{BTreeSet, HashMap};

use super::isolate::isolate;
use crate::{
    engine::{
        Hop, Version,
        lossless::{self, Record},
        trace::{Tracer, is_identity},
    },
    json::{Node, Step},
    ownership::{
        field_sets::{Keys, field_key, is_in_metadata, is_keyed_item},
        locator::{Locator, spell},
    },
    schema::Schema,
};

/// One object, seen in the version that goes and in the one that takes its entries.
pub(super) struct Translator<'a> {
    /// The object in `from`.
    pub(super) old: Locator<'a>,
    /// The object in `to`.
    pub(super) new: Locator<'a>,
    /// What the old object becomes with nothing restored.
    pub(super) converted: Locator<'a>,
    /// What the old object's annotations hold for `to`, by their keys.
    pub(super) kept: HashMap<&'a str, Record>,
    pub(super) from: &'a Version,
    pub(super) to: &'a Version,
    pub(super) hops: &'a [Hop<'a>],
}

/// The readable records that an object's annotations hold for one version, by their keys.
pub(super) fn kept_for<'a>(version: &Version, object: &'a Node) -> HashMap<&'a str, Record> {
    let mut kept = HashMap::new();
    for (key, owner, record) in lossless::decode_all(object) {
        if owner == version.name
            && let Some(record) = record
        {
            kept.insert(key, record);
        }
    }
    kept
}

impl Translator<'_> {
    /// All that the owner of these paths in the old version owns in the new.
    pub(super) fn translate_all(&self, owned: &BTreeSet<Keys>) -> BTreeSet<Keys> {
        let mut translated = BTreeSet::new();
        for keys in owned {
            translated.extend(self.translate(keys, owned));
        }

        let mut result = BTreeSet::new();
        for keys in &translated {
            // The mark of a map of labels or annotations goes with the last thing owned in it.
            let is_emptied = is_in_metadata(keys)
                && owned.contains(keys)
                && has_more_under(owned, keys)
                && !has_more_under(&translated, keys);
            if !keys.is_empty() && !is_emptied {
                result.insert(keys.clone());
            }
        }
        result
    }

    /// The table at the top, for one of the `owned` paths.
    fn translate(&self, keys: &Keys, owned: &BTreeSet<Keys>) -> Vec<Keys> {
        let Some((path, value)) = self.old.locate(keys) else {
            return Vec::new();
        };
        let Some((last, parent)) = path.split_last() else {
            return Vec::new();
        };

        if is_in_metadata(keys) {
            if is_identity(&path) {
                return vec![keys.clone()];
            }
            if let Step::Field(annotation) = last
                && lossless::split_key(annotation).is_some()
            {
                return self.kept_fields(annotation, keys);
            }
        }
        // Keys go with their item's mark.
        if is_key_of_item(keys) {
            return Vec::new();
        }

        let schema = self.old_schema(&path);
        let is_entry = self.old_schema(parent).is_entry(last);
        if is_leaf(value, schema) && !is_keyed_item(keys) {
            let mut successors = self.successors(&path);
            // A map's entry that becomes an item is owned with its keys.
            if is_entry {
                successors.extend(self.entry_marks(keys, &successors));
            }
            return successors;
        }
        if is_entry {
            let successors = self.successors(&path);
            let mut marks = self.entry_marks(keys, &successors);
            // The mark of an atomic item stands for all that is in it.
            if schema.atomic {
                marks.extend(successors);
            }
            return marks;
        }
        // Someone applied an empty object here, and defaults or others have filled it.
        if path.len() > 1 && !has_more_under(owned, keys) {
            return self.unchanged(keys);
        }
        // Any other mark of a parent would let its owner delete others' fields.
        Vec::new()
    }

    /// The leaves of the new object that depend on the old one's value at `path`.
    fn successors(&self, path: &[Step]) -> Vec<Keys> {
        let isolated = isolate(self.old.root, &self.from.schema, path);
        let Ok(tracer) = Tracer::new(self.hops, &isolated.node) else {
            return Vec::new();
        };
        let in_isolation = Locator::new(&tracer.result);

        let mut successors = Vec::new();
        for target in tracer.successors(&isolated.path) {
            let keys = spell(&tracer.result, &self.to.schema, &target);
            if self.is_real(&keys, in_isolation.value(&keys)) {
                successors.push(keys);
            }
        }
        successors
    }

    /// Alone, an item can land where it does not among the others, as when only the first is shown.
    /// So a successor must have the same value in the whole object, unless it is a container, which
    /// isolation has cut down.
    fn is_real(&self, successor: &Keys, in_isolation: Option<&Node>) -> bool {
        self.new.has(successor)
            && (in_isolation == self.converted.value(successor)
                || in_isolation.is_some_and(has_children))
    }

    /// What the mark of the old entry at `keys` becomes: that of a new one with all its successors.
    fn entry_marks(&self, keys: &[String], successors: &[Keys]) -> Vec<Keys> {
        let Some(first) = successors.first() else {
            return Vec::new();
        };
        // Entries nest, in a schemaless value at every level. Ours has below it what it had before,
        // and if none has, it is the innermost.
        let mut chosen = None;
        for length in 1..=shared_length(first, successors) {
            let (candidate, below) = first.split_at(length);
            if self.is_new_entry(candidate) {
                chosen = Some(candidate);
                if self.old.has(&[keys, below].concat()) {
                    break;
                }
            }
        }
        match chosen {
            Some(entry) => self.marks(entry),
            None => Vec::new(),
        }
    }

    fn is_new_entry(&self, keys: &[String]) -> bool {
        if let Some((path, _)) = self.new.locate(keys)
            && let Some((last, parent)) = path.split_last()
            && let Some(parent) = self.to.schema.find(parent)
        {
            return parent.is_entry(last);
        }
        false
    }

    /// What whoever made a place of the new object owns: the place, and its keys if it is an item.
    fn marks(&self, keys: &[String]) -> Vec<Keys> {
        let mut marks = vec![keys.to_vec()];
        // An atomic item has no keys apart from itself.
        if !self.new_schema(keys).is_some_and(|schema| schema.atomic) {
            marks.extend(key_fields(keys));
        }
        marks
    }

    /// Owning the annotation that held a field becomes owning the field.
    fn kept_fields(&self, annotation: &str, keys: &Keys) -> Vec<Keys> {
        let Some(record) = self.kept.get(annotation) else {
            return self.unchanged(keys);
        };
        // A packed record holds many leaves. In an atomic one, all edits spell the same leaf.
        let mut owned = Vec::new();
        for edit in &record.edits {
            if edit.adds()
                && let Some(path) = self.new.positions(before_any_index(&edit.path))
            {
                owned.extend(self.marks(&spell(self.new.root, &self.to.schema, &path)));
            }
        }
        owned
    }

    /// The same path, if the new object has it.
    fn unchanged(&self, keys: &Keys) -> Vec<Keys> {
        if self.new.has(keys) {
            vec![keys.clone()]
        } else {
            Vec::new()
        }
    }

    fn old_schema(&self, path: &[Step]) -> &Schema {
        self.from.schema.find(path).unwrap_or(Schema::any())
    }

    fn new_schema(&self, keys: &[String]) -> Option<&Schema> {
        let (path, _) = self.new.locate(keys)?;
        self.to.schema.find(&path)
    }
}

/// Whether server-side apply gives this value one owner as a whole.
fn is_leaf(value: &Node, schema: &Schema) -> bool {
    schema.atomic || !has_children(value) || (value.is_list() && schema.list_keys.is_none())
}

fn has_children(value: &Node) -> bool {
    value.children().next().is_some()
}

/// Whether a set that has `keys` also has a path below it, which would be the next in order.
fn has_more_under(set: &BTreeSet<Keys>, keys: &Keys) -> bool {
    let next = set.range::<Keys, _>(keys..).nth(1);
    next.is_some_and(|next| next.starts_with(keys))
}

/// The paths of the fields that identify an item: `f:name` under `k:{"name":"web"}`. There are none
/// if `item` is no item with keys.
fn key_fields(item: &[String]) -> Vec<Keys> {
    let mut paths = Vec::new();
    if let Some(last) = item.last()
        && let Some(json) = last.strip_prefix("k:")
        && let Ok(identity) = Node::parse(json.to_owned(), 1)
    {
        for (name, _) in identity.fields().unwrap_or_default() {
            paths.push([item, &[field_key(name)]].concat());
        }
    }
    paths
}

fn is_key_of_item(keys: &Keys) -> bool {
    match keys.split_last() {
        Some((_, item)) => key_fields(item).contains(keys),
        None => false,
    }
}

/// How many of the keys at the start of `first` all the paths share.
fn shared_length(first: &Keys, paths: &[Keys]) -> usize {
    for (depth, key) in first.iter().enumerate() {
        if paths.iter().any(|other| other.get(depth) != Some(key)) {
            return depth;
        }
    }
    first.len()
}

/// A list whose items go by position is owned as a whole.
fn before_any_index(path: &[Step]) -> &[Step] {
    let index = path.iter().position(|step| matches!(step, Step::Index(_)));
    &path[..index.unwrap_or(path.len())]
}
