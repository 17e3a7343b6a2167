//! Chooses which fields of a list's items get a column of marks.
//!
//! The identifying columns are the first of these that the list has:
//!
//! 1. its key,
//! 2. a `name`, or else a `type`, that differs between all items,
//! 3. other fields that differ between all items, text before numbers.
//!
//! The fields that vary most fill up the rest. They say how alike two items are.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashSet},
};

use super::{
    CONVENTIONAL_NAMES, Column, MAX_COLUMNS, Mark,
    cells::{Cell, Evidence},
};
use crate::json::{Pattern, Segment, write_name};

/// Beside a key or a name, other fields only decide between items that share it.
const COLUMNS_WITH_A_NAME: usize = 3;

/// The columns, still empty, for items with these cells.
pub(super) fn choose(items: &[Vec<Cell>], keys: Option<&[Pattern]>) -> Vec<Column> {
    let surveys = survey(items);
    let (mut columns, count) = if let Some(keys) = keys {
        let columns = keys.iter().take(MAX_COLUMNS).map(key_column).collect();
        (columns, COLUMNS_WITH_A_NAME)
    } else if let Some(name) = conventional_name(&surveys, items.len()) {
        (vec![Column::identifying(name)], COLUMNS_WITH_A_NAME)
    } else {
        (distinguishing_columns(&surveys), MAX_COLUMNS)
    };
    add_other_columns(&mut columns, &surveys, count);
    columns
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
    /// Whether no two items have the same value. Some may have none.
    fn is_distinct(&self) -> bool {
        self.values.len() == self.count
    }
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

fn key_column(key: &Pattern) -> Column {
    let mut field = String::new();
    for name in key.0.iter().filter_map(Segment::name) {
        write_name(name, &mut field);
    }
    Column::identifying(&field)
}

/// `name` or `type`, if all items have it and no two the same.
fn conventional_name(surveys: &Surveys<'_>, item_count: usize) -> Option<&'static str> {
    for name in CONVENTIONAL_NAMES {
        if let Some(survey) = surveys.get(name)
            && survey.count == item_count
            && survey.is_distinct()
        {
            return Some(name);
        }
    }
    None
}

/// The most telling of the fields that differ between all items. A flag is never one.
fn distinguishing_columns(surveys: &Surveys<'_>) -> Vec<Column> {
    let distinct = surveys.values().filter(|survey| survey.is_distinct());
    let best = distinct.map(|survey| survey.evidence).max();
    let mut columns = Vec::new();
    for (field, survey) in surveys {
        // A name that a few items repeat or lack still tells the others apart.
        if *field == CONVENTIONAL_NAMES[0] && (survey.values.len() > 1 || survey.is_distinct()) {
            columns.insert(0, Column::identifying(field));
        } else if survey.is_distinct()
            && Some(survey.evidence) == best
            && survey.evidence > Evidence::None
        {
            columns.push(Column::identifying(field));
        }
    }
    columns.truncate(MAX_COLUMNS);
    columns
}

/// Adds the fields that vary most, until there are `count` columns.
fn add_other_columns(columns: &mut Vec<Column>, surveys: &Surveys<'_>, count: usize) {
    let mut others = Vec::with_capacity(surveys.len());
    for (field, survey) in surveys {
        if columns.iter().all(|column| column.field != *field) {
            others.push((*field, survey));
        }
    }
    others.sort_by_key(|(_, survey)| Reverse((survey.values.len(), survey.evidence)));
    others.truncate(count.saturating_sub(columns.len()));
    for (field, _) in others {
        columns.push(Column::describing(field));
    }
}
