//! Carries on the values that an earlier restore held back.
//!
//! An object in v2 can have an annotation of v2, when a value in it was invalid. On the way to v1,
//! the list around that value is captured again under the same key, which would overwrite it. So
//! the old edits join the new records, unless v2's writer has put something in their place.

use std::collections::{HashMap, HashSet};

use crate::{
    engine::{
        Version,
        lossless::{
            Change, Edit, Record, Store,
            annotation::Decoder,
            budget::Budget,
            identity::{Lists, Views, follow},
            validate::{Allowed, Scrutiny, allowed},
        },
    },
    json::{Node, Path},
};

/// Moves the store's annotations for `version` into `records`. Unreadable ones stay where they are.
pub(super) fn carry_over(
    records: &mut Vec<Record>,
    store: &mut Store<'_>,
    version: &Version,
    views: &Views<'_>,
    budget: &Budget<'_>,
) {
    let annotations = store.of(version);
    if annotations.is_empty() {
        return;
    }
    let mut decoder = Decoder::new(&annotations, budget.pace());
    let mut lists = Lists::new(views, budget.pace());
    let mut merger = Merger::new(records);

    for annotation in &annotations {
        let Ok(record) = decoder.decode(annotation) else {
            continue;
        };
        let Some(edits) = follow(&record, lists.as_mut(), budget) else {
            continue;
        };
        store.remove(&annotation.key);
        for edit in edits.into_iter().flatten() {
            match allowed(&edit, &version.schema, Scrutiny::Whole) {
                Allowed::Part(restored, _) => merger.complete(edit, &restored),
                Allowed::All | Allowed::Nothing(_) => merger.add(&record.path, edit),
            }
        }
    }
}

/// Merges old edits into the new records.
struct Merger<'a> {
    records: &'a mut Vec<Record>,
    /// The number of the record for each leaf.
    by_path: HashMap<Path, usize>,
    /// For each new edit, the number of its record and its number in there.
    edits: HashMap<Target, (usize, usize)>,
    /// The paths of the old edits that have been taken.
    added: HashSet<Path>,
}

/// What an edit is about.
#[derive(PartialEq, Eq, Hash)]
struct Target {
    path: Path,
    /// The text of an inserted item, which tells it from the other hidden items of its list.
    item: Option<String>,
}

impl Target {
    /// The target that the edit would have with this value.
    fn new(edit: &Edit, value: Option<&Node>) -> Self {
        let item = match edit.change {
            Change::Insert(..) => value.map(Node::compact),
            _ => None,
        };
        Self {
            path: edit.path.clone(),
            item,
        }
    }
}

impl<'a> Merger<'a> {
    fn new(records: &'a mut Vec<Record>) -> Self {
        let mut by_path = HashMap::new();
        let mut edits = HashMap::new();
        for (record_number, record) in records.iter().enumerate() {
            by_path.insert(record.path.clone(), record_number);
            for (number, edit) in record.edits.iter().enumerate() {
                edits.insert(
                    Target::new(edit, edit.change.value()),
                    (record_number, number),
                );
            }
        }
        Self {
            records,
            by_path,
            edits,
            added: HashSet::new(),
        }
    }

    /// Takes an edit of which nothing was restored, unless a new edit shows that its place has been
    /// set.
    fn add(&mut self, record_path: &Path, edit: Edit) {
        let target = Target::new(&edit, edit.change.value());
        // A list may hide two equal items, but a place has one value.
        let is_repeat = target.item.is_none() && !self.added.insert(edit.path.clone());
        if is_repeat || self.edits.contains_key(&target) {
            return;
        }

        let number = *self
            .by_path
            .entry(record_path.clone())
            .or_insert(self.records.len());
        match self.records.get_mut(number) {
            Some(record) => record.edits.push(edit),
            None => self.records.push(Record {
                path: record_path.clone(),
                edits: vec![edit],
                lists: Vec::new(),
            }),
        }
    }

    /// Takes an edit whose value was restored without its invalid parts. They last as long as the
    /// rest is unchanged.
    fn complete(&mut self, held: Edit, restored: &Node) {
        let Some((record, number)) = self.edits.get(&Target::new(&held, Some(restored))) else {
            return;
        };
        let new = &mut self.records[*record].edits[*number];
        if let Some(whole) = held.change.value()
            && new.change.value() == Some(restored)
        {
            *new = new.with_value(whole.clone());
        }
    }
}
