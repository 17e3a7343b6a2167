//! Finds the differences between an object and its round trip, leaf by leaf.

use std::collections::HashMap;

use super::align;
use crate::{
    engine::{
        lossless::{
            Change,
            budget::{Budget, weight},
            passing::is_zero_under,
            validate::excess,
        },
        metadata,
    },
    json::{Field, ItemKeys, Node, Path, Step, merge_fields},
    schema::{Schema, Type},
};

/// One change that takes the round trip towards the original.
pub(super) struct Difference {
    pub(super) path: Path,
    pub(super) change: Change,
    /// What the round trip has in place of a value that is set or removed.
    pub(super) converted: Option<Node>,
    /// How many steps lead to the leaf, as server-side apply counts leaves.
    pub(super) leaf_depth: usize,
    pub(super) shown: Shown,
    /// The original has a list or map around this that is too large, or repeats a key.
    pub(super) is_in_overfull: bool,
    /// `true` for the usual difference: a value that fits its schema, at a path of field names.
    pub(super) is_known_valid: bool,
}

/// How much of a path the round trip has.
#[derive(Clone, Copy, Default)]
pub(super) struct Shown {
    /// The number of steps to the innermost container.
    pub(super) depth: usize,
    /// The outermost struct on the way that holds only zeros.
    pub(super) empty: Option<EmptyStruct>,
}

#[derive(Clone, Copy)]
pub(super) struct EmptyStruct {
    pub(super) depth: usize,
    /// The number of steps to the innermost container around it.
    pub(super) removable_depth: usize,
}

/// The differences in the order of their paths. An error is the path at which the budget ran out.
pub(super) fn diff(
    original: &Node,
    round_trip: &Node,
    root: &Schema,
    budget: &Budget<'_>,
) -> Result<Vec<Difference>, Path> {
    let mut differ = Differ {
        path: Vec::new(),
        found: Vec::new(),
        budget,
    };
    let top = Surroundings::default();
    for (name, ours, theirs) in merge_fields(fields(original), fields(round_trip)) {
        differ.path.push(Step::Field(name.clone()));
        match name.as_str() {
            "apiVersion" | "kind" => {}
            "metadata" if ours.zip(theirs).is_some_and(|(a, b)| a.shares(b)) => {}
            "metadata" => differ.metadata(original, round_trip)?,
            name => {
                let schema = root.field(name).unwrap_or(Schema::any());
                differ.value(ours, theirs, schema, &top, Role::Part)?;
            }
        }
        differ.path.pop();
    }
    Ok(differ.found)
}

fn fields(node: &Node) -> &[Field] {
    node.fields().unwrap_or_default()
}

/// What the containers around a place say about it.
#[derive(Clone, Copy, Default)]
struct Surroundings {
    shown: Shown,
    /// The number of steps to the outermost atomic list or struct.
    atomic_depth: Option<usize>,
    is_overfull: bool,
}

/// What a value is to its container, which decides whether a writer can remove it.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// A field at the top of the object.
    Part,
    /// A declared field, which Go leaves out when it is empty.
    Field,
    /// A list's item or a map's entry, which stays even then.
    Entry,
}

struct Differ<'a> {
    path: Path,
    found: Vec<Difference>,
    budget: &'a Budget<'a>,
}

type Outcome = Result<(), Path>;

impl Differ<'_> {
    fn metadata(&mut self, original: &Node, round_trip: &Node) -> Outcome {
        for map in metadata::MAPS {
            self.path.push(Step::Field(map.into()));
            let ours = metadata::entries(original, map);
            let theirs = metadata::entries(round_trip, map);
            self.fields(ours, theirs, Schema::any(), &Surroundings::default())?;
            self.path.pop();
        }
        Ok(())
    }

    fn value(
        &mut self,
        original: Option<&Node>,
        round_trip: Option<&Node>,
        schema: &Schema,
        around: &Surroundings,
        role: Role,
    ) -> Outcome {
        let converted = round_trip.filter(|value| !value.is_null());
        let Some(original) = original else {
            return self.report(Change::Remove, converted, around);
        };
        if round_trip.is_some_and(|value| original.is_copy_of(value)) {
            return Ok(());
        }
        // Apply leaves `null` where it removed something. That is no value to keep.
        if original.is_null() && !schema.nullable && schema.of_type != Type::Any {
            return Ok(());
        }
        // A container that is hidden as a whole still has one record for each of its leaves.
        let is_hidden = converted.is_none() && !original.is_empty_container();
        if let Some(ours) = original.fields() {
            let shown = converted.filter(|value| value.is_object());
            if shown.is_some() || (is_hidden && !schema.atomic) {
                let inside = self.inside_object(original, shown, schema, around, role);
                return self.fields(ours, shown.map_or(&[], fields), schema, &inside);
            }
        }
        if let Some(ours) = original.items() {
            let shown = converted.and_then(Node::items);
            if shown == Some(ours) {
                return Ok(());
            }
            let inside = self.inside_list(original, shown, schema, around);
            let item = schema.item().unwrap_or(Schema::any());
            if let Some(theirs) = shown.or(is_hidden.then_some(&[]))
                && let Some(keyed) = schema
                    .item_keys()
                    .and_then(|keys| Keyed::new(ours, theirs, &keys))
            {
                return self.keyed(&keyed, item, &inside);
            }
            if let Some(theirs) = shown {
                return self.unkeyed(ours, theirs, item, &self.atomic(&inside));
            }
        }
        if round_trip == Some(original) {
            return Ok(());
        }
        let is_in_fields = self.path.iter().all(|step| matches!(step, Step::Field(_)));
        let difference = Difference {
            is_known_valid: is_in_fields && schema.validate(original).is_ok(),
            ..self.difference(Change::Set(original.clone()), converted, around)?
        };
        self.found.push(difference);
        Ok(())
    }

    fn inside_object(
        &self,
        original: &Node,
        shown: Option<&Node>,
        schema: &Schema,
        around: &Surroundings,
        role: Role,
    ) -> Surroundings {
        let mut inside = if schema.atomic {
            self.atomic(around)
        } else {
            *around
        };
        inside.is_overfull |= excess(original, schema) > 0;
        // Apply sends objects without `spec` or `status`, so their absence removes nothing.
        let is_always_there = role == Role::Part && self.path[0].is_spec_or_status();
        let Some(shown) = shown.filter(|_| !is_always_there) else {
            return inside;
        };
        if role != Role::Entry && inside.shown.empty.is_none() && is_zero_under(shown, schema) {
            inside.shown.empty = Some(EmptyStruct {
                depth: self.path.len(),
                removable_depth: around.shown.depth,
            });
        }
        inside.shown.depth = self.path.len();
        inside
    }

    fn inside_list(
        &self,
        original: &Node,
        shown: Option<&[Node]>,
        schema: &Schema,
        around: &Surroundings,
    ) -> Surroundings {
        let mut inside = *around;
        inside.is_overfull |= excess(original, schema) > 0;
        // Go leaves out an empty list, which is no removal.
        if shown.is_some_and(|items| !items.is_empty()) {
            inside.shown.depth = self.path.len();
        }
        inside
    }

    /// The same surroundings, within a value that apply treats as one.
    fn atomic(&self, around: &Surroundings) -> Surroundings {
        let mut inside = *around;
        inside.atomic_depth.get_or_insert(self.path.len());
        inside
    }

    fn fields(
        &mut self,
        ours: &[Field],
        theirs: &[Field],
        schema: &Schema,
        around: &Surroundings,
    ) -> Outcome {
        for (name, ours, theirs) in merge_fields(ours, theirs) {
            // Most fields are the very same container, or equal scalars.
            if let (Some(a), Some(b)) = (ours, theirs)
                && (a.shares(b) || (a.pruned_for().is_none() && a == b))
            {
                continue;
            }
            let (child, role) = match schema.properties.get(name.as_str()) {
                Some(declared) => (declared, Role::Field),
                None => (schema.value().unwrap_or(Schema::any()), Role::Entry),
            };
            self.path.push(Step::Field(name.clone()));
            self.value(ours, theirs, child, around, role)?;
            self.path.pop();
        }
        Ok(())
    }

    fn keyed(&mut self, list: &Keyed<'_>, schema: &Schema, around: &Surroundings) -> Outcome {
        if let Some(order) = &list.changed_order {
            self.report(Change::Order(order.clone()), None, around)?;
        }
        for (position, (key, item)) in list.ours.iter().enumerate() {
            self.path.push(key.clone());
            match list.theirs.get(key) {
                Some(survivor) => {
                    self.value(Some(item), Some(survivor), schema, around, Role::Entry)?
                }
                None => {
                    let inside = self.inside_object(item, None, schema, around, Role::Entry);
                    self.report(Change::Place(position), None, &inside)?;
                    self.fields(fields(item), fields(&key.bare_item()), schema, &inside)?;
                }
            }
            self.path.pop();
        }
        Ok(())
    }

    fn unkeyed(
        &mut self,
        ours: &[Node],
        theirs: &[Node],
        schema: &Schema,
        around: &Surroundings,
    ) -> Outcome {
        let survivors = align::survivors(ours, theirs);
        let order: Vec<usize> = survivors.iter().flatten().copied().collect();
        if !order.is_sorted() {
            let steps = order.iter().copied().map(Step::Index).collect();
            self.report(Change::Order(steps), None, around)?;
        }
        let mut is_invented = vec![true; theirs.len()];
        for (position, (item, survivor)) in ours.iter().zip(survivors).enumerate() {
            match survivor {
                Some(shown) => {
                    is_invented[shown] = false;
                    self.item(Some(item), theirs, shown, schema, around)?;
                }
                None => self.report(Change::Insert(position, item.clone()), None, around)?,
            }
        }
        for shown in (0..theirs.len()).filter(|shown| is_invented[*shown]) {
            self.item(None, theirs, shown, schema, around)?;
        }
        Ok(())
    }

    fn item(
        &mut self,
        original: Option<&Node>,
        theirs: &[Node],
        position: usize,
        schema: &Schema,
        around: &Surroundings,
    ) -> Outcome {
        self.path.push(Step::Index(position));
        self.value(original, theirs.get(position), schema, around, Role::Entry)?;
        self.path.pop();
        Ok(())
    }

    fn report(
        &mut self,
        change: Change,
        converted: Option<&Node>,
        around: &Surroundings,
    ) -> Outcome {
        let difference = self.difference(change, converted, around)?;
        self.found.push(difference);
        Ok(())
    }

    fn difference(
        &self,
        change: Change,
        converted: Option<&Node>,
        around: &Surroundings,
    ) -> Result<Difference, Path> {
        if !self.budget.spend(weight(&self.path)) {
            return Err(self.path.clone());
        }
        Ok(Difference {
            path: self.path.clone(),
            change,
            converted: converted.cloned(),
            leaf_depth: around.atomic_depth.unwrap_or(self.path.len()),
            shown: around.shown,
            is_in_overfull: around.is_overfull,
            is_known_valid: false,
        })
    }
}

/// A keyed list and its round trip, item by item.
struct Keyed<'a> {
    ours: Vec<(Step, &'a Node)>,
    theirs: HashMap<Step, &'a Node>,
    /// The keys of the items that came back, as the original has them, if that is another order.
    changed_order: Option<Vec<Step>>,
}

impl<'a> Keyed<'a> {
    /// `None` unless every item has a key of its own, and the way back has invented none.
    fn new(ours: &'a [Node], theirs: &'a [Node], keys: &ItemKeys) -> Option<Self> {
        let with_keys = |items: &'a [Node]| -> Option<Vec<(Step, &'a Node)>> {
            let keyed = items.iter().map(|item| Some((keys.identify(item)?, item)));
            keyed.collect()
        };
        let our_items = with_keys(ours)?;
        let their_items = with_keys(theirs)?;
        let survivors: HashMap<Step, &Node> = their_items.iter().cloned().collect();
        let our_keys = our_items.iter().map(|(key, _)| key);
        let order: Vec<Step> = our_keys
            .filter(|key| survivors.contains_key(key))
            .cloned()
            .collect();
        if keys.index(ours).len() != ours.len() || order.len() != theirs.len() {
            return None;
        }
        let is_in_order = order.iter().eq(their_items.iter().map(|(key, _)| key));
        Some(Self {
            ours: our_items,
            theirs: survivors,
            changed_order: (!is_in_order).then_some(order),
        })
    }
}
