//! Spells a record as an annotation.
//!
//! The text is written directly, since the order of its fields is fixed and is not that of their
//! names. The same object must always give the same bytes, or a write that changes nothing would be
//! stored as a change. `docs/annotations.md` says what each field means.

use std::fmt::Write;

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{
    Annotation,
    name::{self, Naming},
};
use crate::{
    engine::lossless::{
        Change, Edit, Record,
        identity::{Column, Marks, ShownList},
    },
    json::{Node, Step, write_string},
};

/// How every value of this format starts.
const OPENING: &str = "{\"v\":1";
const COMPRESSED_OPENING: &str = "{\"v\":1,\"deflate\":";

/// A shorter value gains less by compression than its wrapping and base64 add.
const MIN_COMPRESSED_BYTES: usize = 128;

/// zlib's default. It is part of the bytes that an object gives, which must not change.
const COMPRESSION_LEVEL: u8 = 6;

/// Room for a typical value, so that its text is allocated once.
const USUAL_VALUE_BYTES: usize = 128;

/// `key_prefix` is that of the record's version, up to the slash.
pub(super) fn encode(key_prefix: &str, record: &Record) -> Annotation {
    let (key, naming) = match name::plain_key(key_prefix, &record.path) {
        Some(key) => (key, Naming::Plain),
        None => {
            let name = name::hashed_name(&record.path);
            ([key_prefix, &name].concat(), Naming::Hashed)
        }
    };
    Annotation {
        key: key.into(),
        value: value(record, naming).into(),
    }
}

/// The value of a record's annotation.
pub(super) fn value(record: &Record, naming: Naming) -> String {
    let mut text = String::with_capacity(USUAL_VALUE_BYTES);
    text.push_str(OPENING);
    if naming == Naming::Hashed {
        text.push_str(",\"path\":");
        write_path(&record.path, &mut text);
    }

    // The paths of parts and lists are written from the record's own on.
    let depth = record.path.len();
    match &record.edits[..] {
        [edit] if edit.path.len() == depth => write_edit(edit, &mut text),
        edits => {
            text.push_str(",\"parts\":");
            write_list(edits, &mut text, |edit, text| write_part(edit, depth, text));
        }
    }
    if !record.lists.is_empty() {
        text.push_str(",\"lists\":");
        write_list(&record.lists, &mut text, |list, text| {
            write_shown_list(list, depth, text)
        });
    }
    text.push('}');
    text
}

/// The compressed form of an annotation's value, if it is of this format and gets shorter.
pub(super) fn compress(value: &str) -> Option<String> {
    // The comma tells format 1 from format 10.
    let is_of_this_format = value
        .strip_prefix(OPENING)
        .is_some_and(|rest| rest.starts_with(','));
    let is_compressed = value.starts_with(COMPRESSED_OPENING);
    if !is_of_this_format || is_compressed || value.len() < MIN_COMPRESSED_BYTES {
        return None;
    }

    let deflated = miniz_oxide::deflate::compress_to_vec(value.as_bytes(), COMPRESSION_LEVEL);
    let encoded = BASE64_STANDARD.encode(deflated);
    let compressed = format!("{COMPRESSED_OPENING}\"{encoded}\"}}");
    if compressed.len() >= value.len() {
        return None;
    }
    Some(compressed)
}

fn write_list<T>(items: &[T], text: &mut String, write_item: impl Fn(&T, &mut String)) {
    text.push('[');
    for (position, item) in items.iter().enumerate() {
        if position > 0 {
            text.push(',');
        }
        write_item(item, text);
    }
    text.push(']');
}

fn write_path(path: &[Step], text: &mut String) {
    write_list(path, text, write_step);
}

fn write_step(step: &Step, text: &mut String) {
    match step {
        Step::Field(name) => write_string(name, text),
        Step::Item(compact_json) => text.push_str(compact_json),
        Step::Index(position) => _ = write!(text, "{position}"),
    }
}

/// An edit as an object of its own, in `parts`.
fn write_part(edit: &Edit, record_depth: usize, text: &mut String) {
    text.push_str("{\"path\":");
    write_path(&edit.path[record_depth..], text);
    write_edit(edit, text);
    text.push('}');
}

/// Appends an edit's fields to an object that has one already.
fn write_edit(edit: &Edit, text: &mut String) {
    if let Change::Place(position) | Change::Insert(position, _) = &edit.change {
        _ = write!(text, ",\"at\":{position}");
    }
    match &edit.change {
        Change::Set(value) | Change::Insert(_, value) => write_value(value, text),
        Change::Remove => text.push_str(",\"absent\":true"),
        Change::Order(order) => {
            text.push_str(",\"order\":");
            write_path(order, text);
        }
        Change::Place(_) => {}
    }

    if edit.shown_depth > 0 {
        _ = write!(text, ",\"parents\":{}", edit.shown_depth);
    }
    if edit.unshown {
        text.push_str(",\"noPlace\":true");
    }
    if let Some(mark) = edit.stands_for {
        _ = write!(text, ",\"for\":\"{mark}\"");
    }
    if edit.was_invalid {
        text.push_str(",\"invalid\":true");
    }
}

fn write_value(value: &Node, text: &mut String) {
    text.push_str(",\"value\":");
    value.write_compact(text);
}

fn write_shown_list(list: &ShownList, record_depth: usize, text: &mut String) {
    text.push_str("{\"path\":");
    write_path(&list.path[record_depth..], text);
    text.push_str(",\"items\":");
    write_string(&list.fingerprints.join(" "), text);
    if let Some(marks) = &list.marks {
        write_marks(marks, text);
    }
    text.push('}');
}

fn write_marks(marks: &Marks, text: &mut String) {
    let mut identifying = Vec::new();
    for column in &marks.columns {
        if column.identifies {
            identifying.push(column.field.as_str());
        }
    }
    if marks.is_key {
        text.push_str(",\"key\":");
    } else {
        text.push_str(",\"by\":");
    }
    write_list(&identifying, text, |field, text| write_string(field, text));

    text.push_str(",\"marks\":{");
    for (number, column) in marks.columns.iter().enumerate() {
        if number > 0 {
            text.push(',');
        }
        write_column(column, text);
    }
    text.push('}');
}

/// `"image":"6ac9f80b -"`, with a dash for an item that has no mark.
fn write_column(column: &Column, text: &mut String) {
    write_string(&column.field, text);
    text.push_str(":\"");
    for (item, mark) in column.marks.iter().enumerate() {
        if item > 0 {
            text.push(' ');
        }
        match mark {
            Some(mark) => _ = write!(text, "{mark}"),
            None => text.push('-'),
        }
    }
    text.push('"');
}
