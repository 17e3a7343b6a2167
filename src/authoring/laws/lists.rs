//! The law that hidden fields stay with their items, whatever a client does to a list in one write.
//!
//! The right outcome is found without knowing the rules. The edit is made in the object's own
//! version, to fields that the other version shows. The client writes what that looks like to it,
//! with the annotations that it had read. The edited object must come back.

use std::collections::HashSet;

use super::{Breach, Law, Outcome, Test, Trip, without_passing};
use crate::{
    authoring::{compare::exact, generate::Generator},
    engine::{
        lossless::{
            CONVENTIONAL_NAMES, ListIdentity, Mark, Pace, Table, decode_all,
            passing::{Defaults, is_zero},
            survivors, without_kept,
        },
        trace::{leaves, with},
    },
    json::{Node, Path, Pattern, Segment, Step, Text},
};

/// How many of an object's lists are tried before it is skipped.
const LISTS_TRIED: usize = 4;

/// How many values are made up in search of one that no item has.
const VALUES_TRIED: usize = 6;

/// An item, whole and as the other version shows it.
#[derive(Clone)]
struct Item {
    whole: Node,
    visible: Node,
}

/// Makes up one write to one list.
struct Editor<'a, 'b> {
    trip: &'a Trip<'a>,
    generator: Generator<'b>,
    /// Those of the list's items.
    defaults: &'a Defaults,
    list: Path,
    /// The items before the write.
    original: Vec<Item>,
    /// The paths in an item that name it. Without any, it is known by its other fields.
    keys: Vec<Path>,
}

impl Trip<'_> {
    pub(crate) fn hidden_fields_stay_with_items(&self, object: &Node, seed: u64) -> Outcome {
        let object = self.without_dropped(object);
        let visible = self.visible(&object);
        let hops = self.hops(self.from, self.to);
        let Some(table) = hops
            .first()
            .and_then(|hop| hop.identities(&Pace::leisurely()))
        else {
            return Ok(Test::Skipped);
        };
        let mut lists = Vec::new();
        find_lists(&object, &visible, &mut Path::new(), &mut lists);
        fastrand::Rng::with_seed(seed).shuffle(&mut lists);
        for (list, original) in lists.into_iter().take(LISTS_TRIED) {
            let Some(keys) = self.keys(table, &object, &list, &original) else {
                continue;
            };
            let mut editor = Editor {
                trip: self,
                generator: Generator::new(self.route, seed),
                defaults: table.defaults.at(&list).at(&[Step::Index(0)]),
                keys,
                list,
                original,
            };
            if let Some(items) = editor.write()
                && self.comes_back(&object, &visible, &editor.list, &items)? == Test::Held
            {
                return Ok(Test::Held);
            }
        }
        Ok(Test::Skipped)
    }

    /// What is left of an object after a round trip without annotations.
    fn visible(&self, object: &Node) -> Node {
        self.plain(&self.plain(object, self.from, self.to), self.to, self.from)
    }

    /// The paths that name the items of a list in every version on the way, if there are any.
    /// `None` if the list has a key, but one that these items do not use well.
    fn keys(
        &self,
        table: &Table,
        object: &Node,
        list: &[Step],
        items: &[Item],
    ) -> Option<Vec<Path>> {
        let schema = &self.from.schema;
        let defaults = table.defaults.at(list).at(&[Step::Index(0)]);
        let declared = schema.find(list).and_then(|list| list.list_keys.as_ref());
        let keys: Vec<Pattern> = match (declared, table.of(&schema.pattern_of(list))) {
            (Some(names), _) => names.iter().map(Pattern::of_name).collect(),
            (_, Some(ListIdentity::Stated(keys) | ListIdentity::Borrowed(keys))) => keys.clone(),
            _ => {
                let name = path_of(&Pattern::of_name(CONVENTIONAL_NAMES[0]));
                let is_named = self.is_name(defaults, &name, object, items);
                return Some(if is_named { vec![name] } else { Vec::new() });
            }
        };
        let keys: Vec<Path> = keys.iter().map(path_of).collect();
        self.is_name(defaults, keys.first()?, object, items)
            .then_some(keys)
    }

    /// Whether this field differs between all items, here and in every version on the way.
    fn is_name(&self, defaults: &Defaults, field: &[Step], object: &Node, items: &[Item]) -> bool {
        let mut names = Vec::new();
        for item in items {
            match item.visible.find(field) {
                Some(name) if is_telling(field, name, defaults) => names.push(name),
                _ => return false,
            }
        }
        let distinct: HashSet<Mark> = names.iter().map(|name| Mark::of(Some(name))).collect();
        let mut on_the_way = self.plain_stops(object, self.from, self.to);
        on_the_way.pop();
        distinct.len() == items.len() && on_the_way.iter().all(|stop| has_items_named(stop, &names))
    }

    fn comes_back(&self, object: &Node, visible: &Node, list: &[Step], items: &[Item]) -> Outcome {
        let edited = with_items(object, list, items.iter().map(|item| &item.whole));
        let meant = with_items(visible, list, items.iter().map(|item| &item.visible));
        let seen = self.visible(&edited);
        // A map has no order, so the client of one cannot say where an item goes.
        let has_order = seen == meant && self.keeps_order(&edited, list);
        let comparable = |object: &Node| {
            if has_order {
                object.clone()
            } else {
                sorted(object, list)
            }
        };
        if comparable(&seen) != comparable(&meant) || self.from.schema.validate(&edited).is_err() {
            return Ok(Test::Skipped);
        }
        let written = with_annotations_of(&self.go(&edited, self.to)?, &self.go(object, self.to)?);
        if self.is_refused(&written) {
            return Ok(Test::Skipped);
        }
        let found = without_kept(&self.go(&written, self.from)?, None);
        let deed = format!("after an edit of {} through {}", exact(list), self.to.name);
        self.same(Law::Items, &comparable(&edited), &comparable(&found))
            .map_err(|breach: Breach| breach.after(&deed, &written))
    }

    fn keeps_order(&self, object: &Node, list: &[Step]) -> bool {
        let items = object.find(list).and_then(Node::items).unwrap_or_default();
        let reversed = with_items(object, list, items.iter().rev());
        self.visible(&reversed) != self.visible(object)
    }
}

impl Editor<'_, '_> {
    /// The items after the write. It is never one that `docs/lossless.md` calls ambiguous.
    fn write(&mut self) -> Option<Vec<Item>> {
        let mut items = self.original.clone();
        let is_named = !self.keys.is_empty();
        if is_named {
            for item in &mut items {
                for _ in 0..self.generator.rng.u8(..3) {
                    self.change_a_field(item);
                }
            }
        } else if self.trip.hops(self.trip.from, self.trip.to).len() > 1 || !self.are_distinct() {
            // One field here can be two in a version on the way.
            return None;
        } else if self.generator.rng.bool() {
            for item in &mut items {
                self.change_a_field(item);
            }
            return Some(items);
        }
        let removes = self.generator.rng.bool();
        if removes {
            items.remove(self.generator.rng.usize(..items.len()));
        }
        // A stranger in the place of a nameless item could be that item, changed.
        if (is_named || !removes)
            && let Some(stranger) = self.stranger()
        {
            items.insert(self.generator.rng.usize(..=items.len()), stranger);
        }
        if self.generator.rng.bool() {
            self.generator.rng.shuffle(&mut items);
        }
        Some(items)
    }

    fn are_distinct(&self) -> bool {
        let items = self.original.iter();
        let marks: HashSet<Mark> = items
            .map(|item| Mark::of(Some(&without_passing(&item.visible, self.defaults))))
            .collect();
        marks.len() == self.original.len()
    }

    /// A new item. It differs from every other in its name, and in a field beside that.
    fn stranger(&mut self) -> Option<Item> {
        let model = self.generator.rng.choice(&self.original)?;
        let mut item = Item {
            whole: model.visible.clone(),
            visible: model.visible.clone(),
        };
        self.change_a_field(&mut item)?;
        if let Some(key) = self.keys.first().cloned() {
            self.set_unused(&mut item, &key)?;
        }
        Some(item)
    }

    fn change_a_field(&mut self, item: &mut Item) -> Option<()> {
        let mut fields = Vec::new();
        for (path, value) in leaves(&item.visible) {
            let is_in_structs = path.iter().all(|step| matches!(step, Step::Field(_)));
            // A change of `type` may be a change of name too.
            let names = self.keys.contains(&path)
                || CONVENTIONAL_NAMES
                    .iter()
                    .any(|name| path.first().is_some_and(|step| step.is_field(name)));
            if is_in_structs
                && !names
                && !value.is_empty_container()
                && item.whole.find(&path) == Some(value)
            {
                fields.push(path);
            }
        }
        let field = self.generator.rng.choice(fields)?;
        self.set_unused(item, &field)
    }

    /// Gives a field a value that no item had there.
    fn set_unused(&mut self, item: &mut Item, field: &[Step]) -> Option<()> {
        let path = [&self.list[..], &[Step::Index(0)], field].concat();
        let pattern = self.trip.from.schema.pattern_of(&path);
        if pattern.0.len() < path.len() {
            return None;
        }
        let used: HashSet<Mark> = self
            .original
            .iter()
            .map(|item| Mark::of(item.visible.find(field)))
            .collect();
        for _ in 0..VALUES_TRIED {
            let value = self.generator.another(self.trip.from, pattern.clone())?;
            if is_telling(field, &value, self.defaults) && !used.contains(&Mark::of(Some(&value))) {
                item.whole = with(&item.whole, field, Some(value.clone()));
                item.visible = with(&item.visible, field, Some(value));
                return Some(());
            }
        }
        None
    }
}

/// Whether a value can set an item apart: no zero or default does.
fn is_telling(field: &[Step], value: &Node, defaults: &Defaults) -> bool {
    let is_default = defaults.at(field).contains(value);
    !is_zero(value) && Mark::of(Some(value)) != Mark::of(None) && !is_default
}

/// The lists of objects that have something hidden in their items, and all of whose items are shown.
fn find_lists(whole: &Node, visible: &Node, path: &mut Path, found: &mut Vec<(Path, Vec<Item>)>) {
    if whole == visible || path.first().is_some_and(|step| step.is_field("metadata")) {
        return;
    }
    if let (Some(items), Some(shown)) = (whole.items(), visible.items()) {
        if items.len() != shown.len() {
            return;
        }
        let positions: Vec<usize> = survivors(items, shown).into_iter().flatten().collect();
        if items.iter().all(Node::is_object) {
            let pairs = items.iter().zip(&positions).map(|(item, position)| Item {
                whole: item.clone(),
                visible: shown[*position].clone(),
            });
            found.push((path.clone(), pairs.collect()));
        }
        if !positions.is_sorted() {
            return;
        }
    }
    for (step, child) in whole.children() {
        if let Some(shown) = visible.child(&step) {
            path.push(step);
            find_lists(child, shown, path, found);
            path.pop();
        }
    }
}

fn has_items_named(object: &Node, names: &[&Node]) -> bool {
    let mut found = Vec::new();
    for (path, value) in leaves(object) {
        if matches!(&path[..], [.., Step::Index(_), last] if last.is_field(CONVENTIONAL_NAMES[0])) {
            found.push(value);
        }
    }
    names.iter().all(|name| found.contains(name))
}

fn path_of(key: &Pattern) -> Path {
    let names = key.0.iter().filter_map(Segment::name);
    names.map(|name| Step::Field(name.into())).collect()
}

fn with_items<'a>(object: &Node, list: &[Step], items: impl Iterator<Item = &'a Node>) -> Node {
    with(object, list, Some(Node::list(items.cloned().collect())))
}

fn sorted(object: &Node, list: &[Step]) -> Node {
    let mut items: Vec<&Node> = object
        .find(list)
        .and_then(Node::items)
        .unwrap_or_default()
        .iter()
        .collect();
    items.sort_by_cached_key(|item| item.compact());
    with_items(object, list, items.into_iter())
}

/// The object with the other's kept values in place of its own.
fn with_annotations_of(object: &Node, other: &Node) -> Node {
    let mut object = without_kept(object, None);
    for (key, ..) in decode_all(other) {
        let names = ["metadata", "annotations", key].map(Text::from);
        object.set_at(&names, other.at(&names).cloned().unwrap_or_default());
    }
    object
}
