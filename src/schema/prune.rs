//! Takes out of a value what a schema has no place for.

use super::{Schema, Type};
use crate::json::{Node, Reader, Step, Text, Token};

impl Schema {
    /// Removes undeclared fields and values of the wrong type. Returns the paths of the latter.
    pub(crate) fn prune(&self, node: &mut Node) -> Vec<Vec<Step>> {
        let mut mistyped = Vec::new();
        if !self.fits(node) && !self.cut(node, &mut Vec::new(), &mut mistyped) {
            *node = Node::Null;
        }
        mistyped
    }

    /// Prunes a value that does not fit. `false` if all of it must go.
    fn cut(&self, node: &mut Node, path: &mut Vec<Step>, mistyped: &mut Vec<Vec<Step>>) -> bool {
        if !self.of_type.admits(node.token()) {
            mistyped.push(path.clone());
            return false;
        }
        let mut stays = |step: &dyn Fn() -> Step, schema: Option<&Self>, child: &mut Node| {
            let Some(schema) = schema else { return false };
            if schema.fits(child) {
                return true;
            }
            path.push(step());
            let stays = schema.cut(child, path, mistyped);
            path.pop();
            stays
        };
        if let Some(items) = node.items() {
            let mut items = items.to_vec();
            items.retain_mut(|item| stays(&|| Step::Index(0), self.item(), item));
            *node = Node::list(items);
        } else {
            node.edit_fields(|fields| {
                fields.retain_mut(|(name, value)| stays(&|| Step::Field(name.clone()), self.field(name), value));
            });
        }
        if let Some(stamp) = node.stamp() {
            stamp.set(self.shape);
        }
        true
    }

    /// Whether pruning would change nothing. A container remembers the answer for like schemas.
    fn fits(&self, node: &Node) -> bool {
        let Some(stamp) = node.stamp() else { return self.of_type.admits(node.token()) };
        if stamp.get() == self.shape || self.takes_anything() {
            return true;
        }
        let fits = if let Some(mut reader) = node.unopened() {
            self.fits_text(&mut reader)
        } else if let Some(fields) = node.fields() {
            let fits = |(name, value): &(Text, Node)| self.field(name).is_some_and(|schema| schema.fits(value));
            self.of_type.admits(Token::Object) && fields.iter().all(fits)
        } else {
            self.item().is_some_and(|schema| node.items().unwrap_or_default().iter().all(|item| schema.fits(item)))
        };
        if fits {
            stamp.set(self.shape);
        }
        fits
    }

    fn fits_text(&self, reader: &mut Reader<'_>) -> bool {
        if self.takes_anything() {
            return reader.skip_value();
        }
        match reader.token().filter(|token| self.of_type.admits(*token)) {
            Some(Token::Object) => {
                reader.all_fields(|name, reader| self.field(name).is_some_and(|schema| schema.fits_text(reader)))
            }
            Some(Token::List) => self.item().is_some_and(|schema| reader.all_items(|reader| schema.fits_text(reader))),
            scalar => scalar.is_some(),
        }
    }

    fn takes_anything(&self) -> bool {
        self.of_type == Type::Any && self.preserves_unknown && self.properties.is_empty()
    }

    /// The value without the fields that equal their default, or `None` if it has none.
    pub(crate) fn without_defaults(&self, node: &Node) -> Option<Node> {
        if !self.has_defaults {
            return None;
        }
        let mut changed = false;
        let mut inner = |schema: Option<&Self>, child: &Node, is_field: bool| {
            let default = schema.and_then(|schema| schema.default.as_deref());
            if is_field && default.is_some_and(|default| Node::from(default) == *child) {
                changed = true;
                return None;
            }
            let stripped = schema.and_then(|schema| schema.without_defaults(child));
            changed |= stripped.is_some();
            stripped.or_else(|| Some(child.clone()))
        };
        let stripped = if let Some(items) = node.items() {
            Node::list(items.iter().filter_map(|item| inner(self.item(), item, false)).collect())
        } else {
            let field = |(name, value): &(Text, Node)| Some((name.clone(), inner(self.field(name), value, true)?));
            Node::object(node.fields()?.iter().filter_map(field).collect())
        };
        changed.then_some(stripped)
    }
}
