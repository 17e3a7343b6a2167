//! Takes out of a value what a schema has no place for.

use super::{Schema, Type};
use crate::json::{Node, Reader, Step, Token};

/// A value that had a place by its name, and was taken out for what it is.
pub(crate) struct Misfit {
    pub(crate) path: Vec<Step>,
    pub(crate) reason: MisfitReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum MisfitReason {
    WrongType,
    /// It is an item without the key that its list needs.
    MissingKey,
}

enum Pruned {
    Unchanged,
    Changed(Node),
    Gone,
}

struct Pruner<'a> {
    drops_stray: &'a mut dyn FnMut() -> bool,
    strays_left: usize,
    misfits: Vec<Misfit>,
}

impl Schema {
    /// Removes undeclared fields and values of the wrong type.
    ///
    /// `drops_stray` decides about what apply's partial objects can have and a stored object cannot:
    /// a `null` or empty value that the API server would drop, and an item without its keys.
    pub(crate) fn prune(
        &self,
        node: &mut Node,
        drops_stray: &mut dyn FnMut() -> bool,
    ) -> Vec<Misfit> {
        let mut pruner = Pruner {
            drops_stray,
            strays_left: 0,
            misfits: Vec::new(),
        };
        match pruner.value(self, node) {
            Pruned::Unchanged => {}
            Pruned::Changed(pruned) => *node = pruned,
            Pruned::Gone => *node = Node::Null,
        }
        pruner
            .misfits
            .iter_mut()
            .for_each(|misfit| misfit.path.reverse());
        pruner.misfits
    }

    pub(crate) fn has_strays(&self, node: &Node) -> bool {
        let mut found = false;
        self.prune(&mut node.clone(), &mut || {
            found = true;
            false
        });
        found
    }

    fn is_stray_field(&self, value: &Node) -> bool {
        (value.is_null() && !self.nullable)
            || (self.omits_empty && (value.is_empty_container() || value.as_str() == Some("")))
    }

    fn lacks_a_key(&self, item: &Node) -> bool {
        let is_missing =
            |(name, field): (&std::sync::Arc<str>, &Self)| field.is_key && item.get(name).is_none();
        self.key_count > 0 && item.is_object() && self.properties.iter().any(is_missing)
    }

    /// `true` if pruning would certainly change nothing. Cheaper than opening the text.
    fn fits_text(&self, reader: &mut Reader<'_>, is_field: bool) -> bool {
        match reader
            .token()
            .filter(|token| self.of_type.admits(*token) && !self.omits_empty)
        {
            Some(Token::Object | Token::List) if self.takes_anything() => reader.skip_value(),
            Some(Token::Object) => {
                let mut keys = 0;
                let fits = reader.all_fields(|name, reader| {
                    let schema = self
                        .field(name)
                        .inspect(|schema| keys += usize::from(schema.is_key));
                    schema.is_some_and(|schema| schema.fits_text(reader, true))
                });
                fits && keys == self.key_count
            }
            Some(Token::List) => self
                .item()
                .is_some_and(|schema| reader.all_items(|reader| schema.fits_text(reader, false))),
            Some(Token::Null) => self.nullable || !is_field,
            scalar => scalar.is_some(),
        }
    }

    pub(super) fn takes_anything(&self) -> bool {
        self.of_type == Type::Any && self.preserves_unknown && self.properties.is_empty()
    }
}

impl Pruner<'_> {
    /// A container that fits remembers it, for like schemas.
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
        let strays_before = self.strays_left;
        let pruned = if node
            .unopened()
            .is_some_and(|mut reader| schema.fits_text(&mut reader, false))
        {
            None
        } else if let Some(fields) = node.fields() {
            let pruned = rebuilt(
                fields,
                |(name, _), value| (name.clone(), value),
                |(name, value)| {
                    let Some(schema) = schema.field(name) else {
                        return Pruned::Gone;
                    };
                    if schema.is_stray_field(value) && self.drops_stray() {
                        return Pruned::Gone;
                    }
                    self.child(schema, value, || Step::Field(name.clone()))
                },
            );
            pruned.map(Node::sorted_object)
        } else {
            let (items, schema) = (
                node.items().unwrap_or_default(),
                schema.item().unwrap_or(Schema::any()),
            );
            rebuilt(items, |_, item| item, |item| self.item(schema, item)).map(Node::list)
        };
        if let Some(pruned_for) = pruned
            .as_ref()
            .unwrap_or(node)
            .pruned_for()
            .filter(|_| self.strays_left == strays_before)
        {
            pruned_for.set(schema.shape);
        }
        pruned.map_or(Pruned::Unchanged, Pruned::Changed)
    }

    fn item(&mut self, schema: &Schema, item: &Node) -> Pruned {
        let pruned = self.child(schema, item, || Step::Index(0));
        let lacks_a_key = match &pruned {
            Pruned::Unchanged => schema.lacks_a_key(item),
            Pruned::Changed(item) => schema.lacks_a_key(item),
            Pruned::Gone => false,
        };
        if lacks_a_key && self.drops_stray() {
            self.misfits.push(Misfit {
                path: vec![Step::Index(0)],
                reason: MisfitReason::MissingKey,
            });
            return Pruned::Gone;
        }
        pruned
    }

    /// The paths of misfits grow from their end, on the way out.
    #[inline]
    fn child(&mut self, schema: &Schema, node: &Node, step: impl Fn() -> Step) -> Pruned {
        let known = self.misfits.len();
        let pruned = self.value(schema, node);
        self.misfits[known..]
            .iter_mut()
            .for_each(|misfit| misfit.path.push(step()));
        pruned
    }

    fn drops_stray(&mut self) -> bool {
        let drops = (self.drops_stray)();
        self.strays_left += usize::from(!drops);
        drops
    }
}

/// The pruned children, or `None` if none changes.
#[inline]
fn rebuilt<T: Clone>(
    children: &[T],
    with_value: impl Fn(&T, Node) -> T,
    mut prune: impl FnMut(&T) -> Pruned,
) -> Option<Vec<T>> {
    let (mut result, mut copied) = (None, 0);
    for (at, child) in children.iter().enumerate() {
        let replacement = match prune(child) {
            Pruned::Unchanged => continue,
            Pruned::Changed(value) => Some(with_value(child, value)),
            Pruned::Gone => None,
        };
        let result: &mut Vec<T> = result.get_or_insert_with(|| Vec::with_capacity(children.len()));
        result.extend_from_slice(&children[copied..at]);
        result.extend(replacement);
        copied = at + 1;
    }
    result.as_mut()?.extend_from_slice(&children[copied..]);
    result
}
