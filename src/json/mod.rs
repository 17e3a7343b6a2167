//! A lazy JSON tree. A container is parsed when something looks inside it, and is written back
//! as its original text unless something changed it. Clones share structure.

mod compare;
mod node;
mod path;
mod pattern;
mod read;
mod text;
mod write;

pub(crate) use compare::{is_blank, merge_fields, same_but_for_blanks};
pub(crate) use node::{Field, Node};
pub(crate) use path::{Finder, ItemKeys, Step, describe};
pub(crate) use pattern::{Pattern, Segment, write_name};
pub(crate) use read::{Reader, SyntaxError, Token};
pub(crate) use text::Text;
pub(crate) use write::write_string;
