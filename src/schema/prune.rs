//! Takes out of a value what a schema has no place for.
//!
//! The API server prunes whatever a webhook answers. By doing it first, we see what would be lost and
//! can keep it. Three kinds of thing go:
//!
//! - A field that the schema does not declare.
//! - A value of the wrong type. It is reported as a [`Misfit`].
//! - If the caller agrees, a *stray*: what apply's partial objects can have and a stored object
//!   cannot. That is a `null` or empty value that the API server would drop, or an item without its
//!   keys, which is a misfit too.
//!
//! Every converted object is pruned, and nearly all of it fits. So nothing is copied unless it
//! changes, unopened text is checked as text, and a container that fits remembers the schema's
//! [`shape`](Schema::shape). The next version most often has the same shape there, and skips it.

use super::{Schema, Type};
use crate::json::{Field, Node, Reader, Step, Token};

/// A value that had a place by its name, and was taken out for what it is.
pub(crate) struct Misfit {
    /// Any item of a list appears as the first, since a report names only the pattern.
    pub(crate) path: Vec<Step>,
    pub(crate) reason: MisfitReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum MisfitReason {
    WrongType,
    /// It is an item without the key that its list needs.
    MissingKey,
}

const ANY_ITEM: Step = Step::Index(0);

impl Schema {
    /// Removes undeclared fields and values of the wrong type. `drops_stray` is asked about each
    /// stray, so a costly answer is worked out only if there is one.
    pub(crate) fn prune(
        &self,
        node: &mut Node,
        drops_stray: &mut dyn FnMut() -> bool,
    ) -> Vec<Misfit> {
        let mut pruner = Pruner {
            drops_stray,
            strays_kept: 0,
            misfits: Vec::new(),
        };
        match pruner.value(self, node) {
            Pruned::Unchanged => {}
            Pruned::Changed(pruned) => *node = pruned,
            Pruned::Gone => *node = Node::Null,
        }
        for misfit in &mut pruner.misfits {
            misfit.path.reverse();
        }
        pruner.misfits
    }

    /// Whether the value has something that no stored object can have.
    pub(crate) fn has_strays(&self, node: &Node) -> bool {
        let mut found = false;
        self.prune(&mut node.clone(), &mut || {
            found = true;
            false
        });
        found
    }

    /// Whether this is a schemaless value, which need not be looked into.
    pub(super) fn takes_anything(&self) -> bool {
        self.of_type == Type::Any && self.preserves_unknown && self.properties.is_empty()
    }

    fn is_stray_field(&self, value: &Node) -> bool {
        (value.is_null() && !self.nullable)
            || (self.omits_empty && (value.is_empty_container() || value.as_str() == Some("")))
    }

    fn lacks_a_key(&self, item: &Node) -> bool {
        if self.key_count == 0 || !item.is_object() {
            return false;
        }
        let mut fields = self.properties.iter();
        fields.any(|(name, field)| field.is_key && item.get(name).is_none())
    }

    /// `true` if pruning would certainly change nothing. Cheaper than opening the text.
    fn fits_text(&self, reader: &mut Reader<'_>, role: Role) -> bool {
        let Some(token) = reader.token() else {
            return false;
        };
        // A token does not say whether its value is empty.
        if !self.of_type.admits(token) || self.omits_empty {
            return false;
        }
        match token {
            Token::Object | Token::List if self.takes_anything() => reader.skip_value(),
            Token::Object => self.fits_object_text(reader),
            Token::List => match self.item() {
                Some(item) => reader.all_items(|reader| item.fits_text(reader, Role::Other)),
                None => false,
            },
            Token::Null => self.nullable || role != Role::Field,
            Token::Bool | Token::Integer | Token::Fraction | Token::String => true,
        }
    }

    #[inline]
    fn fits_object_text(&self, reader: &mut Reader<'_>) -> bool {
        let mut keys = 0;
        let fits = reader.all_fields(|name, reader| {
            let Some(field) = self.field(name) else {
                return false;
            };
            keys += usize::from(field.is_key);
            field.fits_text(reader, Role::Field)
        });
        fits && keys == self.key_count
    }
}

/// Only as a field can `null` be a stray.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Field,
    Other,
}

/// What becomes of one value.
enum Pruned {
    Unchanged,
    Changed(Node),
    Gone,
}

struct Pruner<'a> {
    drops_stray: &'a mut dyn FnMut() -> bool,
    strays_kept: usize,
    /// Their paths are backwards: they grow on the way out, so a value that fits costs no path.
    misfits: Vec<Misfit>,
}

impl Pruner<'_> {
    #[inline]
    fn value(&mut self, schema: &Schema, node: &Node) -> Pruned {
        if !schema.of_type.admits(node.token()) {
            self.misfits.push(Misfit {
                path: Vec::new(),
                reason: MisfitReason::WrongType,
            });
            return Pruned::Gone;
        }
        match node.pruned_for() {
            Some(pruned_for) if pruned_for.get() != schema.shape && !schema.takes_anything() => {
                self.container(schema, node)
            }
            _ => Pruned::Unchanged,
        }
    }

    fn container(&mut self, schema: &Schema, node: &Node) -> Pruned {
        let strays_before = self.strays_kept;
        let changed = if let Some(mut reader) = node.unopened()
            && schema.fits_text(&mut reader, Role::Other)
        {
            None
        } else if let Some(fields) = node.fields() {
            self.fields(schema, fields)
        } else {
            let item_schema = schema.item().unwrap_or(Schema::any());
            self.items(item_schema, node.items().unwrap_or_default())
        };

        // With a stray left in it, it must not be skipped: the next caller may want that dropped.
        if self.strays_kept == strays_before
            && let Some(pruned_for) = changed.as_ref().unwrap_or(node).pruned_for()
        {
            pruned_for.set(schema.shape);
        }
        changed.map_or(Pruned::Unchanged, Pruned::Changed)
    }

    /// The pruned object, or `None` if nothing changes.
    #[inline]
    fn fields(&mut self, schema: &Schema, fields: &[Field]) -> Option<Node> {
        let mut rebuilt = Rebuilt::new(fields);
        for (at, field) in fields.iter().enumerate() {
            match self.field(schema, field) {
                Pruned::Unchanged => {}
                Pruned::Changed(value) => rebuilt.replace(at, Some((field.0.clone(), value))),
                Pruned::Gone => rebuilt.replace(at, None),
            }
        }
        rebuilt.finish().map(Node::sorted_object)
    }

    /// The same for a list.
    #[inline]
    fn items(&mut self, item_schema: &Schema, items: &[Node]) -> Option<Node> {
        let mut rebuilt = Rebuilt::new(items);
        for (at, item) in items.iter().enumerate() {
            match self.item(item_schema, item) {
                Pruned::Unchanged => {}
                Pruned::Changed(item) => rebuilt.replace(at, Some(item)),
                Pruned::Gone => rebuilt.replace(at, None),
            }
        }
        rebuilt.finish().map(Node::list)
    }

    #[inline]
    fn field(&mut self, parent: &Schema, (name, value): &Field) -> Pruned {
        let Some(schema) = parent.field(name) else {
            return Pruned::Gone;
        };
        if schema.is_stray_field(value) && self.drops_stray() {
            return Pruned::Gone;
        }
        let known = self.misfits.len();
        let pruned = self.value(schema, value);
        for misfit in &mut self.misfits[known..] {
            misfit.path.push(Step::Field(name.clone()));
        }
        pruned
    }

    fn item(&mut self, schema: &Schema, item: &Node) -> Pruned {
        let known = self.misfits.len();
        let pruned = self.value(schema, item);
        for misfit in &mut self.misfits[known..] {
            misfit.path.push(ANY_ITEM);
        }

        // Pruning itself can take a key away.
        let lacks_a_key = match &pruned {
            Pruned::Unchanged => schema.lacks_a_key(item),
            Pruned::Changed(item) => schema.lacks_a_key(item),
            Pruned::Gone => false,
        };
        if lacks_a_key && self.drops_stray() {
            self.misfits.push(Misfit {
                path: vec![ANY_ITEM],
                reason: MisfitReason::MissingKey,
            });
            return Pruned::Gone;
        }
        pruned
    }

    fn drops_stray(&mut self) -> bool {
        let drops = (self.drops_stray)();
        self.strays_kept += usize::from(!drops);
        drops
    }
}

/// A copy of a container's children that is begun only when the first of them changes.
struct Rebuilt<'a, T> {
    original: &'a [T],
    copy: Option<Vec<T>>,
    /// How many of the original children are dealt with.
    done: usize,
}

impl<'a, T: Clone> Rebuilt<'a, T> {
    fn new(original: &'a [T]) -> Self {
        Self {
            original,
            copy: None,
            done: 0,
        }
    }

    /// Replaces or removes a child. Calls must go from front to back.
    #[inline]
    fn replace(&mut self, at: usize, replacement: Option<T>) {
        let length = self.original.len();
        let copy = self.copy.get_or_insert_with(|| Vec::with_capacity(length));
        copy.extend_from_slice(&self.original[self.done..at]);
        copy.extend(replacement);
        self.done = at + 1;
    }

    /// `None` if nothing was replaced.
    #[inline]
    fn finish(self) -> Option<Vec<T>> {
        let mut copy = self.copy?;
        copy.extend_from_slice(&self.original[self.done..]);
        Some(copy)
    }
}
