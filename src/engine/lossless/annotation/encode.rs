//! Spells a record as an annotation.
//!
//! The text is written directly, since the order of its fields is fixed and is not that of their
//! names.

use std::fmt::Write;

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{Annotation, name};
use crate::{
    engine::lossless::{
        Change, Edit, Record,
        identity::{Marks, ShownList},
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

pub(super) fn encode(key_prefix: &str, record: &Record) -> Annotation {
    let plain_key = name::plain_key(key_prefix, &record.path);
    let value = value(record, plain_key.is_none());
    let key = plain_key.unwrap_or_else(|| [key_prefix, &name::hashed_name(&record.path)].concat());
    Annotation {
        key: key.into(),
        value: value.into(),
    }
}

/// `has_hashed_name` says that the key does not spell the path, so the value must.
pub(super) fn value(record: &Record, has_hashed_name: bool) -> String {
    let mut text = String::with_capacity(128);
    text.push_str(OPENING);
    if has_hashed_name {
        text.push_str(",\"path\":");
        write_path(&record.path, &mut text);
    }
    let depth = record.path.len();
    match &record.edits[..] {
        [edit] if edit.path.len() == depth => write_edit(edit, &mut text),
        edits => {
            text.push_str(",\"parts\":");
            write_list(edits, &mut text, |edit, text| {
                text.push_str("{\"path\":");
                write_path(&edit.path[depth..], text);
                write_edit(edit, text);
                text.push('}');
            });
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
    write_list(path, text, |step, text| match step {
        Step::Field(name) => write_string(name, text),
        Step::Item(compact_json) => text.push_str(compact_json),
        Step::Index(position) => _ = write!(text, "{position}"),
    });
}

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
    let identifying = marks.columns.iter().filter(|column| column.identifies);
    let identifying: Vec<&str> = identifying.map(|column| column.field.as_str()).collect();
    text.push_str(if marks.is_key {
        ",\"key\":"
    } else {
        ",\"by\":"
    });
    write_list(&identifying, text, |field, text| write_string(field, text));

    text.push_str(",\"marks\":{");
    for (number, column) in marks.columns.iter().enumerate() {
        if number > 0 {
            text.push(',');
        }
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
    text.push('}');
}

/// The compressed form of an annotation's value, if it is of this format and gets shorter.
pub(super) fn compress(value: &str) -> Option<String> {
    let is_of_this_format = value
        .strip_prefix(OPENING)
        .is_some_and(|rest| rest.starts_with(','));
    let is_compressed = value.starts_with(COMPRESSED_OPENING);
    if !is_of_this_format || is_compressed || value.len() < MIN_COMPRESSED_BYTES {
        return None;
    }
    let deflated = miniz_oxide::deflate::compress_to_vec(value.as_bytes(), COMPRESSION_LEVEL);
    let compressed = format!(
        "{COMPRESSED_OPENING}\"{}\"}}",
        BASE64_STANDARD.encode(deflated)
    );
    (compressed.len() < value.len()).then_some(compressed)
}
