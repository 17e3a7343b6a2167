//! Short hashes of the fields that set a list's items apart.
//!
//! The marks of a list form a table, with a row for each item and a column for each field that is
//! worth one. All other fields share one more column. They are stored: see `docs/annotations.md`
//! before changing how a value is hashed.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashSet},
    fmt::{self, Write},
};

use sha2::{Digest, Sha256};

use super::ListIdentity;
use crate::{
    engine::lossless::passing::{Defaults, amount, amount_of_text, is_zero},
    json::{Node, Pattern, Segment, write_name},
    schema::Schema,
};

/// The fields that name an item by Kubernetes' conventions, best first.
pub(crate) const CONVENTIONAL_NAMES: [&str; 2] = ["name", "type"];

/// The name of the column for all fields that have none of their own.
const REST: &str = "*";

/// With more, a list's marks would outweigh the values that they protect.
pub(crate) const MAX_COLUMNS: usize = 8;

/// Beside a key or a name, other fields only decide between items that share it.
const COLUMNS_WITH_A_NAME: usize = 3;

/// How deep in an item's structs a field can have a column of its own.
pub(crate) const MAX_COLUMN_DEPTH: usize = 3;

/// Well above where containers stay text, which differs between the versions of one object.
const MAX_HASHED_DEPTH: usize = 100;

/// A hash of a value that nothing changes in passing.
///
/// It has 32 bits. Two of 5,000 names collide in one list of 300, and are then told apart as
/// repeated names are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Mark(u32);

/// One list's marks.
#[derive(Clone, Debug)]
pub(crate) struct Marks {
    pub(crate) columns: Vec<Column>,
    /// Whether the identifying columns are a key. An item with another key is another item, however
    /// alike.
    pub(crate) is_key: bool,
}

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

impl Mark {
    /// The mark of a place, which is the same for an absent value as for a zero.
    pub(crate) fn of(value: Option<&Node>) -> Self {
        let mut text = String::new();
        if let Some(value) = value.filter(|value| !is_zero(value)) {
            spell(value, Defaults::none(), 0, &mut text);
        }
        Self::of_text(&text)
    }

    fn of_text(text: &str) -> Self {
        let hash = Sha256::digest(text);
        Self(u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]))
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        u32::from_str_radix(text, 16).ok().map(Self)
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}", self.0)
    }
}

/// Appends the text that is hashed for a value. Returns `false` if all of it came in passing.
fn spell(value: &Node, defaults: &Defaults, depth: usize, text: &mut String) -> bool {
    match value {
        _ if depth == MAX_HASHED_DEPTH => true,
        Node::Deep(_) => true,
        Node::Null | Node::Bool(false) => false,
        Node::Bool(true) => {
            text.push('t');
            true
        }
        Node::Number(scalar) | Node::String(scalar) => match amount_in(value) {
            Some(0) => false,
            Some(amount) => write!(text, "n{amount};").is_ok(),
            None if scalar.is_empty() => false,
            None => {
                spell_text(scalar, text);
                true
            }
        },
        Node::List(_) => {
            text.push('[');
            for (_, item) in value.children() {
                spell(item, defaults.member(), depth + 1, text);
                text.push(',');
            }
            text.push(']');
            !value.is_empty_container()
        }
        Node::Object(_) => {
            text.push('{');
            let start = text.len();
            for (name, field) in value.fields().unwrap_or_default() {
                let before = text.len();
                spell_text(name, text);
                let defaults = defaults.field(name);
                if defaults.contains(field) || !spell(field, defaults, depth + 1, text) {
                    text.truncate(before);
                }
            }
            let has_fields = text.len() > start;
            text.push('}');
            has_fields
        }
    }
}

fn spell_text(value: &str, text: &mut String) {
    _ = write!(text, "s{}:{value}", value.len());
}

fn amount_in(value: &Node) -> Option<i128> {
    match value {
        Node::Number(number) => amount(number),
        _ => amount_of_text(value.as_str()?),
    }
}

/// How much it says that two items have the same value in a field.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    /// A flag, which any two items may share.
    None,
    /// A number, a quantity or a choice from an enum.
    Weak,
    /// Free text, or a list or map.
    Strong,
}

/// One field of one item.
struct Cell {
    field: String,
    mark: Mark,
    evidence: Evidence,
}

/// Takes the items of one list apart into cells.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    /// Both describe the value that is being read, which at first is a whole item.
    schema: &'a Schema,
    defaults: &'a Defaults,
}

impl<'a> Reader<'a> {
    /// Takes the list's own schema and defaults.
    pub(super) fn new(list: Option<&'a Schema>, defaults: &'a Defaults) -> Self {
        Self {
            schema: list.and_then(Schema::item).unwrap_or(Schema::any()),
            defaults: defaults.member(),
        }
    }

    fn cells(&self, item: &Node) -> Vec<Cell> {
        let mut cells = Vec::new();
        self.gather(item, "", 0, &mut cells);
        cells
    }

    fn gather(&self, value: &Node, path: &str, depth: usize, cells: &mut Vec<Cell>) {
        let is_struct =
            depth == 0 || (depth < MAX_COLUMN_DEPTH && !self.schema.properties.is_empty());
        if let Some(fields) = value.fields().filter(|_| is_struct) {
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
            return;
        }
        let mut text = String::new();
        match value.as_str() {
            // A name is no amount, so `0` is a name like any other.
            Some(name) if CONVENTIONAL_NAMES.contains(&path) && !name.is_empty() => {
                spell_text(name, &mut text)
            }
            _ if spell(value, self.defaults, depth, &mut text) => {}
            _ => return,
        }
        let evidence = match value {
            Node::Bool(_) => Evidence::None,
            Node::Number(_) => Evidence::Weak,
            _ if amount_in(value).is_some() => Evidence::Weak,
            _ if !self.schema.choices().is_empty() => Evidence::Weak,
            _ => Evidence::Strong,
        };
        cells.push(Cell {
            field: path.to_owned(),
            mark: Mark::of_text(&text),
            evidence,
        });
    }
}

/// What one field is like across all items.
struct Survey {
    /// How many items have it.
    count: usize,
    values: HashSet<Mark>,
    /// The least that any of its values gives.
    evidence: Evidence,
}

/// By the field's path.
type Surveys<'a> = BTreeMap<&'a str, Survey>;

impl Survey {
    fn is_distinct(&self) -> bool {
        self.values.len() == self.count
    }
}

impl Marks {
    /// `None` if position is all that is needed.
    pub(super) fn of(
        items: &[Node],
        reader: &Reader<'_>,
        identity: Option<&ListIdentity>,
    ) -> Option<Self> {
        let keys = match identity {
            _ if items.is_empty() => return None,
            Some(ListIdentity::FirstOnly) => return None,
            Some(ListIdentity::Stated(keys) | ListIdentity::Borrowed(keys)) => Some(keys),
            None => None,
        };
        let cells: Vec<Vec<Cell>> = items.iter().map(|item| reader.cells(item)).collect();
        let surveys = survey(&cells);
        let mut columns = match keys {
            Some(keys) => keys.iter().take(MAX_COLUMNS).map(Column::of_key).collect(),
            None => identifying_columns(&surveys, items.len()),
        };
        let is_named = keys.is_some() || conventional_name(&surveys, items.len()).is_some();
        add_other_columns(
            &mut columns,
            &surveys,
            if is_named {
                COLUMNS_WITH_A_NAME
            } else {
                MAX_COLUMNS
            },
        );
        let rows: Vec<Row> = cells.iter().map(|cells| row(cells, &columns)).collect();
        columns.push(Column::new(REST, false));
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

    /// An annotation can claim any number of columns, and each is compared for each item.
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
        let mark = |column: &Column| column.marks.get(item).copied().flatten();
        let rest = self.columns.iter().find(|column| column.field == REST);
        let own = self.own_columns().map(mark);
        own.chain([rest.and_then(mark)]).collect()
    }

    /// The rows of the items that came back.
    pub(super) fn rows(&self, items: &[Node], reader: &Reader<'_>) -> Vec<Row> {
        let mut columns = Vec::new();
        for column in self.own_columns() {
            columns.push(Column::new(&column.field, column.identifies));
        }
        let rows = items.iter().map(|item| row(&reader.cells(item), &columns));
        rows.collect()
    }

    fn own_columns(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| column.field != REST)
    }
}

impl Column {
    fn new(field: &str, identifies: bool) -> Self {
        Self {
            field: field.to_owned(),
            identifies,
            marks: Vec::new(),
        }
    }

    fn of_key(key: &Pattern) -> Self {
        let mut field = String::new();
        for name in key.0.iter().filter_map(Segment::name) {
            write_name(name, &mut field);
        }
        Self::new(&field, true)
    }
}

fn row(cells: &[Cell], columns: &[Column]) -> Row {
    let mut row = vec![None; columns.len()];
    let mut rest = String::new();
    for cell in cells {
        match columns.iter().position(|column| column.field == cell.field) {
            Some(number) => row[number] = Some(cell.mark),
            None => _ = write!(rest, "{}={},", cell.field, cell.mark),
        }
    }
    row.push((!rest.is_empty()).then(|| Mark::of_text(&rest)));
    row
}

/// `name` or `type`, if all items have it and no two the same.
fn conventional_name(surveys: &Surveys<'_>, items: usize) -> Option<&'static str> {
    let names_all = |survey: &Survey| survey.count == items && survey.is_distinct();
    CONVENTIONAL_NAMES
        .into_iter()
        .find(|name| surveys.get(name).is_some_and(names_all))
}

/// The fields by which the items of a list without a key are known: a name, or else the most telling
/// of those that differ between them all.
fn identifying_columns(surveys: &Surveys<'_>, items: usize) -> Vec<Column> {
    if let Some(name) = conventional_name(surveys, items) {
        return vec![Column::new(name, true)];
    }
    let distinct = surveys.values().filter(|survey| survey.is_distinct());
    let best = distinct.map(|survey| survey.evidence).max();
    let mut columns = Vec::new();
    for (field, survey) in surveys {
        // A name that a few items repeat or lack still tells the others apart.
        if *field == CONVENTIONAL_NAMES[0] && (survey.values.len() > 1 || survey.is_distinct()) {
            columns.insert(0, Column::new(field, true));
        } else if survey.is_distinct()
            && Some(survey.evidence) == best
            && survey.evidence > Evidence::None
        {
            columns.push(Column::new(field, true));
        }
    }
    columns.truncate(MAX_COLUMNS);
    columns
}

/// Adds the fields that vary most, which say how alike two items are, until there are `count`.
fn add_other_columns(columns: &mut Vec<Column>, surveys: &Surveys<'_>, count: usize) {
    let mut others: Vec<(&&str, &Survey)> = surveys.iter().collect();
    others.retain(|(field, _)| columns.iter().all(|column| column.field != **field));
    others.sort_by_key(|(_, survey)| Reverse((survey.values.len(), survey.evidence)));
    others.truncate(count.saturating_sub(columns.len()));
    columns.extend(
        others
            .into_iter()
            .map(|(field, _)| Column::new(field, false)),
    );
}

fn survey(items: &[Vec<Cell>]) -> Surveys<'_> {
    let mut surveys = BTreeMap::new();
    for cell in items.iter().flatten() {
        let survey = surveys.entry(cell.field.as_str()).or_insert(Survey {
            count: 0,
            values: HashSet::new(),
            evidence: Evidence::Strong,
        });
        survey.count += 1;
        survey.values.insert(cell.mark);
        survey.evidence = survey.evidence.min(cell.evidence);
    }
    surveys
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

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
