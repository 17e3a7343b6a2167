//! Turns a tree into text.

use std::fmt::{self, Write};

use super::{Node, Text, scan::next_special};

#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// Unchanged containers as they were read.
    Verbatim,
    Compact,
    Indented(usize),
}

impl Node {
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

    pub(crate) fn pretty(&self) -> String {
        let mut out = String::new();
        write(self, Style::Indented(0), &mut out);
        out
    }
}

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&if f.alternate() {
            self.pretty()
        } else {
            self.compact()
        })
    }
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
        Node::List(_) => sequence(
            ['[', ']'],
            node.items().unwrap_or_default(),
            style,
            out,
            write,
        ),
        Node::Object(_) => sequence(
            ['{', '}'],
            node.fields().unwrap_or_default(),
            style,
            out,
            |field, style, out| {
                write_text(&field.0, out);
                out.push(':');
                if let Style::Indented(_) = style {
                    out.push(' ');
                }
                write(&field.1, style, out);
            },
        ),
    }
}

fn sequence<T>(
    brackets: [char; 2],
    children: &[T],
    style: Style,
    out: &mut String,
    each: impl Fn(&T, Style, &mut String),
) {
    let inner = if let Style::Indented(depth) = style {
        Style::Indented(depth + 1)
    } else {
        style
    };
    out.push(brackets[0]);
    for (index, child) in children.iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        new_line(inner, out);
        each(child, inner, out);
    }
    if !children.is_empty() {
        new_line(style, out);
    }
    out.push(brackets[1]);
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
    out.push('"');
    out.push_str(text);
    out.push('"');
}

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
