//! Takes a list's item apart into the fields that could have a column.
//!
//! `{name: a, probe: {port: 80}, args: [x], debug: false}` has the cells `name`, `probe.port` and
//! `args`. Structs are opened, a list or map is one cell, and a zero or a default is none.

use super::{
    CONVENTIONAL_NAMES, MAX_COLUMN_DEPTH,
    hash::{Mark, amount_in, spell, spell_text},
};
use crate::{
    engine::lossless::passing::Defaults,
    json::{Node, write_name},
    schema::Schema,
};

/// One field of one item.
pub(super) struct Cell {
    /// The field's path within the item. It is empty if the item is no object.
    pub(super) field: String,
    pub(super) mark: Mark,
    pub(super) evidence: Evidence,
}

/// How much it says that two items have the same value in a field.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Evidence {
    /// A flag, which any two items may share.
    None,
    /// A number, a quantity or a choice from an enum.
    Weak,
    /// Free text, or a list or map.
    Strong,
}

/// Takes the items of one list apart into cells.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    /// Both describe the value that is being read, which at first is a whole item.
    schema: &'a Schema,
    defaults: &'a Defaults,
}

impl<'a> Reader<'a> {
    /// Takes the list's own schema and defaults.
    pub(crate) fn new(list: Option<&'a Schema>, defaults: &'a Defaults) -> Self {
        Self {
            schema: list.and_then(Schema::item).unwrap_or(Schema::any()),
            defaults: defaults.member(),
        }
    }

    pub(super) fn cells(&self, item: &Node) -> Vec<Cell> {
        let mut cells = Vec::new();
        self.gather(item, "", 0, &mut cells);
        cells
    }

    /// Adds the cells of a value, which lies `depth` names deep in its item.
    fn gather(&self, value: &Node, path: &str, depth: usize, cells: &mut Vec<Cell>) {
        let is_struct =
            depth == 0 || (depth < MAX_COLUMN_DEPTH && !self.schema.properties.is_empty());
        let fields = match value.fields() {
            Some(fields) if is_struct => fields,
            _ => return cells.extend(self.cell(value, path, depth)),
        };
        for (name, field) in fields {
            let inner = Self {
                schema: self.schema.field(name).unwrap_or(Schema::any()),
                defaults: self.defaults.field(name),
            };
            if !inner.defaults.contains(field) {
                let mut path = path.to_owned();
                write_name(name, &mut path);
                inner.gather(field, &path, depth + 1, cells);
            }
        }
    }

    /// `None` if the value may have come in passing.
    fn cell(&self, value: &Node, path: &str, depth: usize) -> Option<Cell> {
        let mut text = String::new();
        if let Some(name) = value.as_str()
            && CONVENTIONAL_NAMES.contains(&path)
            && !name.is_empty()
        {
            // A name is no amount, so `0` is a name like any other.
            spell_text(name, &mut text);
        } else if !spell(value, self.defaults, depth, &mut text) {
            return None;
        }
        Some(Cell {
            field: path.to_owned(),
            mark: Mark::of_text(&text),
            evidence: self.evidence(value),
        })
    }

    fn evidence(&self, value: &Node) -> Evidence {
        match value {
            Node::Bool(_) => Evidence::None,
            Node::Number(_) => Evidence::Weak,
            _ if amount_in(value).is_some() => Evidence::Weak,
            _ if !self.schema.choices().is_empty() => Evidence::Weak,
            _ => Evidence::Strong,
        }
    }
}
