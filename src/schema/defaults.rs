//! Undoes and foresees what the API server's defaulting does to an object.

use super::Schema;
use crate::json::{Field, Node};

impl Schema {
    /// The value without the fields that equal their default, or `None` if it has none.
    pub(crate) fn without_defaults(&self, node: &Node) -> Option<Node> {
        if !self.has_defaults {
            return None;
        }
        let mut changed = false;
        let mut inner = |schema: Option<&Self>, child: &Node, is_field: bool| {
            let Some(schema) = schema else {
                return Some(child.clone());
            };
            let stripped = schema.without_defaults(child);
            // A default is itself defaulted, so both are compared without their inner ones.
            let default = schema
                .default
                .as_deref()
                .filter(|_| is_field)
                .map(Node::from);
            let default =
                default.map(|default| schema.without_defaults(&default).unwrap_or(default));
            let is_default = default.as_ref() == Some(stripped.as_ref().unwrap_or(child));
            changed |= is_default || stripped.is_some();
            (!is_default).then(|| stripped.unwrap_or_else(|| child.clone()))
        };
        let stripped = if let Some(items) = node.items() {
            Node::list(
                items
                    .iter()
                    .filter_map(|item| inner(self.item(), item, false))
                    .collect(),
            )
        } else {
            let field =
                |(name, value): &Field| Some((name.clone(), inner(self.field(name), value, true)?));
            Node::sorted_object(node.fields()?.iter().filter_map(field).collect())
        };
        changed.then_some(stripped)
    }

    /// The value as the API server has it after defaulting.
    pub(crate) fn with_defaults(&self, node: &Node) -> Node {
        if !self.has_defaults {
            return node.clone();
        }
        if let (Some(items), Some(schema)) = (node.items(), self.item()) {
            return Node::list(
                items
                    .iter()
                    .map(|item| schema.with_defaults(item))
                    .collect(),
            );
        }
        let Some(fields) = node.fields() else {
            return node.clone();
        };
        let mut fields = fields.to_vec();
        for (name, field) in &self.properties {
            if let Some(default) = field
                .default
                .as_deref()
                .filter(|_| node.get(name).is_none())
            {
                fields.push((name.into(), default.into()));
            }
        }
        for (name, value) in &mut fields {
            *value = self.field(name).unwrap_or(Self::any()).with_defaults(value);
        }
        Node::object(fields)
    }

    /// The value without the `null` fields that the API server takes out before it stores it.
    pub(crate) fn without_nulls(&self, node: &Node) -> Node {
        if let Some(items) = node.items() {
            return Node::list(
                items
                    .iter()
                    .map(|item| self.item().unwrap_or(Self::any()).without_nulls(item))
                    .collect(),
            );
        }
        let Some(fields) = node.fields() else {
            return node.clone();
        };
        let described = fields
            .iter()
            .map(|(name, value)| (name, value, self.field(name).unwrap_or(Self::any())));
        let stay = described.filter(|(_, value, schema)| schema.nullable || !value.is_null());
        Node::sorted_object(
            stay.map(|(name, value, schema)| (name.clone(), schema.without_nulls(value)))
                .collect(),
        )
    }
}
