//! Finds the edits that turn what came back into the original, leaf by leaf.

use std::collections::HashMap;

use super::{Change, Edit, Leaf, align};
use crate::{
    engine::metadata,
    json::{Field, ItemKeys, Node, Step, merge_fields},
    schema::{Schema, Type},
};

/// `Leaf::lists` come without fingerprints, and `no_place` is set wherever it is possible.
pub(super) fn diff(original: &Node, returned: &Node, schema: &Schema) -> Vec<Leaf> {
    let mut differ = Differ::default();
    for (name, ours, theirs) in merge_fields(fields(Some(original)), fields(Some(returned))) {
        differ.path.push(Step::Field(name.clone()));
        match name.as_str() {
            "apiVersion" | "kind" => {}
            "metadata"
                if ours
                    .zip(theirs)
                    .is_some_and(|(ours, theirs)| ours.shares(theirs)) => {}
            "metadata" => {
                for map in metadata::MAPS {
                    differ.path.push(Step::Field(map.into()));
                    differ.fields(
                        metadata::entries(original, map),
                        metadata::entries(returned, map),
                        Schema::any(),
                        0,
                    );
                    differ.path.pop();
                }
            }
            name => differ.value(ours, theirs, schema.field(name).unwrap_or(Schema::any()), 0),
        }
        differ.path.pop();
    }
    differ.leaves
}

fn fields(node: Option<&Node>) -> &[Field] {
    node.and_then(Node::fields).unwrap_or_default()
}

#[derive(Default)]
struct Differ {
    path: Vec<Step>,
    leaves: Vec<Leaf>,
    /// The atomic list or struct that the walk is inside of.
    atomic: Option<Leaf>,
}

impl Differ {
    fn value(
        &mut self,
        original: Option<&Node>,
        returned: Option<&Node>,
        schema: &Schema,
        parents: usize,
    ) {
        let Some(original) = original else {
            return self.edit(Change::Remove, parents, false);
        };
        if returned.is_some_and(|returned| original.is_copy_of(returned)) {
            return;
        }
        // Apply leaves `null` where it removed something. That is no value to keep.
        if original.is_null() && !schema.nullable && schema.of_type != Type::Any {
            return;
        }
        let missing = returned.is_none_or(Node::is_null);
        let here = self.path.len();
        if let Some(ours) = original.fields() {
            if let Some(theirs) = returned.and_then(Node::fields) {
                // Apply sends objects without `spec` or `status`, so their absence removes nothing.
                let is_part = matches!(&self.path[..], [part] if part.is_field("spec") || part.is_field("status"));
                let parents = if is_part { 0 } else { here };
                return self.enter(schema.atomic, |differ| {
                    differ.fields(ours, theirs, schema, parents)
                });
            }
            if missing && !ours.is_empty() && !schema.atomic {
                return self.fields(ours, &[], schema, parents);
            }
        }
        if let Some(ours) = original.items() {
            let theirs = returned.and_then(Node::items);
            let item = schema.item().unwrap_or(Schema::any());
            // Go clients leave out empty lists, which is no removal either.
            let parents = if theirs.is_some_and(|items| !items.is_empty()) {
                here
            } else {
                parents
            };
            let comparable = theirs.or((missing && !ours.is_empty()).then_some(&[]));
            if comparable == Some(ours) {
                return;
            }
            if schema
                .item_keys()
                .zip(comparable)
                .is_some_and(|(keys, theirs)| self.keyed(ours, theirs, &keys, item, parents))
            {
                return;
            }
            if let Some(theirs) = theirs {
                return self.enter(true, |differ| differ.unkeyed(ours, theirs, item, parents));
            }
        }
        if returned != Some(original) {
            self.edit(Change::Set(original.clone()), parents, missing);
        }
    }

    fn fields(&mut self, ours: &[Field], theirs: &[Field], schema: &Schema, parents: usize) {
        for (name, ours, theirs) in merge_fields(ours, theirs) {
            let unchanged = ours
                .zip(theirs)
                .is_some_and(|(a, b)| a.shares(b) || (a.stamp().is_none() && a == b));
            if !unchanged {
                self.path.push(Step::Field(name.clone()));
                self.value(
                    ours,
                    theirs,
                    schema.field(name).unwrap_or(Schema::any()),
                    parents,
                );
                self.path.pop();
            }
        }
    }

    /// `false`, with nothing done, unless every item has an identity of its own that survived.
    fn keyed(
        &mut self,
        ours: &[Node],
        theirs: &[Node],
        keys: &ItemKeys,
        schema: &Schema,
        parents: usize,
    ) -> bool {
        let identities = |items: &[Node]| {
            items
                .iter()
                .map(|item| keys.identify(item))
                .collect::<Option<Vec<Step>>>()
        };
        let (Some(our_ids), Some(their_ids)) = (identities(ours), identities(theirs)) else {
            return false;
        };
        let survivors: HashMap<&Step, &Node> = their_ids.iter().zip(theirs).collect();
        let order: Vec<Step> = our_ids
            .iter()
            .filter(|id| survivors.contains_key(id))
            .cloned()
            .collect();
        if keys.index(ours).len() != ours.len() || order.len() != theirs.len() {
            return false;
        }
        if order != their_ids {
            self.edit(Change::Order(order), parents, false);
        }
        for (position, (identity, item)) in our_ids.iter().zip(ours).enumerate() {
            self.path.push(identity.clone());
            match survivors.get(identity) {
                Some(survivor) => self.value(Some(item), Some(survivor), schema, parents),
                None => self.enter(schema.atomic, |differ| {
                    differ.edit(Change::Place(position), parents, true);
                    differ.fields(
                        fields(Some(item)),
                        fields(Some(&identity.bare_item())),
                        schema,
                        parents,
                    );
                }),
            }
            self.path.pop();
        }
        true
    }

    fn unkeyed(&mut self, ours: &[Node], theirs: &[Node], schema: &Schema, parents: usize) {
        let before = self.atomic.as_ref().map_or(0, |leaf| leaf.edits.len());
        let survivors = align::survivors(ours, theirs);
        let order: Vec<usize> = survivors.iter().flatten().copied().collect();
        let mut invented = vec![true; theirs.len()];
        order.iter().for_each(|index| invented[*index] = false);
        if !order.is_sorted() {
            self.edit(
                Change::Order(order.into_iter().map(Step::Index).collect()),
                parents,
                false,
            );
        }
        let item_at = |differ: &mut Self, index: usize, item: Option<&Node>| {
            differ.path.push(Step::Index(index));
            differ.value(item, Some(&theirs[index]), schema, parents);
            differ.path.pop();
        };
        for (position, (item, survivor)) in ours.iter().zip(survivors).enumerate() {
            match survivor {
                Some(index) => item_at(self, index, Some(item)),
                None => self.edit(Change::Insert(position, item.clone()), parents, true),
            }
        }
        (0..theirs.len())
            .filter(|index| invented[*index])
            .for_each(|index| item_at(self, index, None));
        if let Some(leaf) = self
            .atomic
            .as_mut()
            .filter(|leaf| leaf.edits.len() > before)
        {
            leaf.lists.push((self.path.clone(), Vec::new()));
        }
    }

    /// Runs `walk`, and gathers its edits in one leaf if this place is atomic.
    fn enter(&mut self, atomic: bool, walk: impl FnOnce(&mut Self)) {
        if !atomic || self.atomic.is_some() {
            return walk(self);
        }
        self.atomic = Some(Leaf {
            path: self.path.clone(),
            edits: Vec::new(),
            lists: Vec::new(),
        });
        walk(self);
        self.leaves
            .extend(self.atomic.take().filter(|leaf| !leaf.edits.is_empty()));
    }

    fn edit(&mut self, change: Change, parents: usize, no_place: bool) {
        let edit = Edit {
            path: self.path.clone(),
            change,
            parents,
            no_place,
        };
        match &mut self.atomic {
            Some(leaf) => leaf.edits.push(edit),
            None => self.leaves.push(Leaf {
                path: self.path.clone(),
                edits: vec![edit],
                lists: Vec::new(),
            }),
        }
    }
}
