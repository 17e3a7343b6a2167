//! Short hashes of the fields that set a list's items apart.
//!
//! The marks of a list form a table, with a row for each item and a column for each field that is
//! worth one. All other fields share one more column, `*`.
//!
//! ```text
//! item                                 name (identifies)   image      port       *
//! {name: a, image: x, port: 80}        e34d1fb7            6ac9f80b   0b1f33c2   -
//! {name: b, image: y, debug: true}     198e6073            77d0a1e4   -          5be2c90d
//! ```
//!
//! Comparing two rows shows which fields of an item have changed, without keeping their values.
//! [`hash`] makes the [`Mark`] of a value, [`cells`] takes an item apart into fields, and
//! [`columns`] chooses which of those get a column.
//!
//! Marks are stored in clusters: see `docs/annotations.md` before changing how one is made.

mod cells;
mod columns;
mod hash;

use std::fmt::Write;

use super::ListIdentity;
use crate::json::Node;
use cells::Cell;
pub(super) use cells::Reader;
pub(crate) use hash::Mark;

/// The fields that name an item by Kubernetes' conventions, best first.
pub(crate) const CONVENTIONAL_NAMES: [&str; 2] = ["name", "type"];

/// The name of the column for all fields that have none of their own.
const REST: &str = "*";

/// With more, a list's marks would outweigh the values that they protect.
pub(crate) const MAX_COLUMNS: usize = 8;

/// How deep in an item's structs a field can have a column of its own.
pub(crate) const MAX_COLUMN_DEPTH: usize = 3;

/// One list's marks.
#[derive(Clone, Debug)]
pub(crate) struct Marks {
    pub(crate) columns: Vec<Column>,
    /// Whether the identifying columns are a key. An item with another key is another item, however
    /// alike.
    pub(crate) is_key: bool,
}

/// The marks of one field, in all items.
#[derive(Clone, Debug)]
pub(crate) struct Column {
    /// The field's path within the item.
    pub(crate) field: String,
    /// Whether this field tells which item it is.
    pub(crate) identifies: bool,
    /// One for each item. A field that is absent, zero or a default has none.
    pub(crate) marks: Vec<Option<Mark>>,
}

/// One item's marks, in the order of the columns, and then the mark of all its other fields.
pub(super) type Row = Vec<Option<Mark>>;

impl Marks {
    /// The marks of the items as they are shown. `None` if position is all that is needed.
    pub(super) fn of(
        items: &[Node],
        reader: &Reader<'_>,
        identity: Option<&ListIdentity>,
    ) -> Option<Self> {
        let keys = match identity {
            _ if items.is_empty() => return None,
            Some(ListIdentity::FirstOnly) => return None,
            Some(ListIdentity::Stated(keys) | ListIdentity::Borrowed(keys)) => Some(&keys[..]),
            None => None,
        };
        let cells: Vec<Vec<Cell>> = items.iter().map(|item| reader.cells(item)).collect();
        let mut columns = columns::choose(&cells, keys);

        let rows: Vec<Row> = cells.iter().map(|cells| row(cells, &columns)).collect();
        columns.push(Column::describing(REST));
        for (number, column) in columns.iter_mut().enumerate() {
            column.marks = rows.iter().map(|row| row[number]).collect();
        }
        // A column that is empty throughout is implied.
        columns.retain(|column| column.identifies || column.marks.iter().any(Option::is_some));
        Some(Self {
            columns,
            is_key: keys.is_some(),
        })
    }

    /// Whether a list can have this many columns, with `*`. An annotation can claim any number, and
    /// each is compared for each item.
    pub(crate) fn may_have(columns: usize) -> bool {
        columns <= MAX_COLUMNS + 1
    }

    pub(crate) fn has_identity(&self) -> bool {
        self.columns.iter().any(|column| column.identifies)
    }

    /// Keeps only what tells which item is which. An item whose identity changed is then new.
    pub(crate) fn thin(&mut self) {
        self.columns.retain(|column| column.identifies);
        self.is_key = true;
    }

    /// For each place in a [`Row`], whether it tells which item it is.
    pub(super) fn identifying(&self) -> Vec<bool> {
        let own = self.own_columns().map(|column| column.identifies);
        own.chain([false]).collect()
    }

    /// The row of an item that was shown.
    pub(super) fn shown_row(&self, item: usize) -> Row {
        let mut row = Row::with_capacity(self.columns.len() + 1);
        for column in self.own_columns() {
            row.push(column.mark_of(item));
        }
        let rest = self.columns.iter().find(|column| column.field == REST);
        row.push(rest.and_then(|column| column.mark_of(item)));
        row
    }

    /// The rows of the items that came back, in the columns that were chosen when they were shown.
    pub(super) fn rows(&self, items: &[Node], reader: &Reader<'_>) -> Vec<Row> {
        let columns: Vec<Column> = self.own_columns().map(Column::without_marks).collect();
        let rows = items.iter().map(|item| row(&reader.cells(item), &columns));
        rows.collect()
    }

    /// All but `*`.
    fn own_columns(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| column.field != REST)
    }
}

impl Column {
    /// An empty column for a field that tells which item it is.
    fn identifying(field: &str) -> Self {
        Self {
            identifies: true,
            ..Self::describing(field)
        }
    }

    /// An empty column for a field that only says how alike two items are.
    fn describing(field: &str) -> Self {
        Self {
            field: field.to_owned(),
            identifies: false,
            marks: Vec::new(),
        }
    }

    /// A column that was read from an annotation may be shorter than its list.
    fn mark_of(&self, item: usize) -> Option<Mark> {
        self.marks.get(item).copied().flatten()
    }

    fn without_marks(&self) -> Self {
        Self {
            identifies: self.identifies,
            ..Self::describing(&self.field)
        }
    }
}

/// Sorts an item's cells into the columns, which must not include `*`. Those that have none are
/// hashed together.
fn row(cells: &[Cell], columns: &[Column]) -> Row {
    let mut row = vec![None; columns.len()];
    let mut rest = String::new();
    for cell in cells {
        match columns.iter().position(|column| column.field == cell.field) {
            Some(number) => row[number] = Some(cell.mark),
            None => _ = write!(rest, "{}={},", cell.field, cell.mark),
        }
    }
    if rest.is_empty() {
        row.push(None);
    } else {
        row.push(Some(Mark::of_text(&rest)));
    }
    row
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::engine::lossless::passing::Defaults;

    fn mark(value: Value) -> Mark {
        Mark::of(Some(&Node::from(&value)))
    }

    fn identifying(items: Value) -> Vec<String> {
        let items = Node::from(&items);
        let marks = Marks::of(
            items.items().unwrap(),
            &Reader::new(None, Defaults::none()),
            None,
        );
        let columns = marks.unwrap().columns.into_iter();
        let columns = columns.filter(|column| column.identifies);
        columns.map(|column| column.field).collect()
    }

    #[test]
    fn a_mark_ignores_what_go_does_in_passing_and_nothing_else() {
        let written = mark(json!({"cpu": "0.5", "optional": false, "wait": "90s", "n": 1}));
        let from_go = json!({"cpu": "500m", "limits": {}, "wait": "1m30s", "n": "1"});
        assert_eq!(written, mark(from_go));
        assert_ne!(written, mark(json!({"cpu": "0.5", "wait": "91s", "n": 1})));
        assert_ne!(mark(json!([0, 1])), mark(json!([1])));
    }

    #[test]
    fn a_name_comes_first_then_text_then_numbers() {
        let named = json!([{"name": "a", "image": "x"}, {"name": "b", "image": "y"}]);
        assert_eq!(identifying(named), ["name"]);
        let texts = json!([{"host": "a", "port": 1}, {"host": "b", "port": 2}]);
        assert_eq!(identifying(texts), ["host"]);
        let numbers = json!([{"host": "a", "port": 1}, {"host": "a", "port": 2}]);
        assert_eq!(identifying(numbers), ["port"]);
        assert!(identifying(json!([{"on": true}, {"on": false}])).is_empty());
    }
}
