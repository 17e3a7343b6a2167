//! Turns a tree into text.

use std::fmt::{self, Write};

use super::{Field, Node, Text, strings::next_special};

#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// Unchanged containers as they were read, and the rest compact.
    Verbatim,
    Compact,
    /// For people, inside this many containers.
    Indented(usize),
}

impl Node {
    /// The fast way to write: a container that has not changed is copied as it was read.
    pub(crate) fn write(&self, out: &mut String) {
        write(self, Style::Verbatim, out);
    }

    /// Sorted fields and no spaces: the same bytes however the input was laid out.
    pub(crate) fn compact(&self) -> String {
        let mut out = String::new();
        self.write_compact(&mut out);
        out
    }

    pub(crate) fn write_compact(&self, out: &mut String) {
        write(self, Style::Compact, out);
    }

    /// A line for each value, indented by two spaces.
    pub(crate) fn pretty(&self) -> String {
        let mut out = String::new();
        write(self, Style::Indented(0), &mut out);
        out
    }
}

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if f.alternate() {
            f.write_str(&self.pretty())
        } else {
            f.write_str(&self.compact())
        }
    }
}

/// Writes a JSON string, with only the escapes that it needs.
pub(crate) fn write_string(mut text: &str, out: &mut String) {
    out.push('"');
    loop {
        let (plain, rest) = text.split_at(next_special(text.as_bytes(), 0));
        out.push_str(plain);
        match rest.bytes().next() {
            None => break,
            Some(b'"') => out.push_str("\\\""),
            Some(b'\\') => out.push_str("\\\\"),
            Some(b'\n') => out.push_str("\\n"),
            Some(control) => _ = write!(out, "\\u{control:04x}"),
        }
        text = &rest[1..];
    }
    out.push('"');
}

fn write(node: &Node, style: Style, out: &mut String) {
    if let (Style::Verbatim, Some(raw)) = (style, node.raw()) {
        return out.push_str(raw);
    }
    match node {
        Node::Null => out.push_str("null"),
        Node::Bool(flag) => out.push_str(if *flag { "true" } else { "false" }),
        Node::Number(text) | Node::Deep(text) => out.push_str(text),
        Node::String(text) => write_text(text, out),
        Node::List(_) => {
            let items = node.items().unwrap_or_default();
            out.push('[');
            write_children(items, write, style, out);
            out.push(']');
        }
        Node::Object(_) => {
            let fields = node.fields().unwrap_or_default();
            out.push('{');
            write_children(fields, write_field, style, out);
            out.push('}');
        }
    }
}

/// Writes what lies between a container's brackets.
fn write_children<T>(
    children: &[T],
    write_child: impl Fn(&T, Style, &mut String),
    style: Style,
    out: &mut String,
) {
    let inner = match style {
        Style::Indented(depth) => Style::Indented(depth + 1),
        Style::Verbatim | Style::Compact => style,
    };
    for (index, child) in children.iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        new_line(inner, out);
        write_child(child, inner, out);
    }
    if !children.is_empty() {
        new_line(style, out);
    }
}

#[inline]
fn write_field((name, value): &Field, style: Style, out: &mut String) {
    write_text(name, out);
    out.push(':');
    if let Style::Indented(_) = style {
        out.push(' ');
    }
    write(value, style, out);
}

fn new_line(style: Style, out: &mut String) {
    if let Style::Indented(depth) = style {
        out.push('\n');
        out.extend(std::iter::repeat_n("  ", depth));
    }
}

#[inline]
fn write_text(text: &Text, out: &mut String) {
    if let Text::Shared(text) = text {
        return write_string(text, out);
    }
    // A slice had no escapes in its document, so it needs none here.
    out.push('"');
    out.push_str(text);
    out.push('"');
}
