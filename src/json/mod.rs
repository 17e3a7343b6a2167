//! A lazy JSON tree. A container is parsed when something looks inside it, and is written back
//! as its original text unless something changed it. Clones share structure.

mod compare;
mod node;
mod patch;
mod path;
mod pattern;
mod read;
mod scan;
#[cfg(test)]
mod tests;
mod text;
mod write;

pub(crate) use compare::{is_blank, merge_fields, same_but_for_blanks};
pub(crate) use node::{Cursor, Field, Node};
pub(crate) use patch::Patch;
pub(crate) use path::{Finder, ItemKeys, Path, Step};
pub(crate) use pattern::{Pattern, Segment, write_name};
pub(crate) use read::{Reader, Token};
pub(crate) use scan::{SyntaxError, count_values, is_larger_than, is_too_deep_inside};
pub(crate) use text::Text;
pub(crate) use write::write_string;

/// Things by the names of fields. The names come from schemas and rules, never from requests.
pub(crate) type ByName<T> = indexmap::IndexMap<std::sync::Arc<str>, T, foldhash::fast::FixedState>;
