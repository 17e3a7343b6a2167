//! Text for standard output and standard error.

use std::{
    fmt::Display,
    io::{Write, stderr, stdout},
};

use anstream::{AutoStream, ColorChoice, stream::RawStream};
pub(super) use anstyle::AnsiColor as Colour;

use super::Error;
use crate::problem::Problems;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub(super) enum Format {
    #[default]
    Text,
    Json,
}

pub(super) fn takes_colour(stream: &impl RawStream) -> bool {
    AutoStream::choice(stream) != ColorChoice::Never
}

fn painted(text: &str, colour: Colour, stream: &impl RawStream) -> String {
    let style = colour.on_default();
    if takes_colour(stream) {
        format!("{style}{text}{style:#}")
    } else {
        text.to_owned()
    }
}

/// For standard output.
pub(super) fn paint(text: &str, colour: Colour) -> String {
    painted(text, colour, &stdout())
}

pub(super) fn print(text: impl AsRef<[u8]>) -> Result<(), Error> {
    let mut stdout = stdout().lock();
    Ok(stdout
        .write_all(text.as_ref())
        .and_then(|()| stdout.flush())?)
}

/// Files and clusters supply parts of messages, which must not reach a terminal as commands.
pub(super) fn printable(text: impl Display) -> String {
    text.to_string()
        .replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

pub(super) fn say(text: impl Display) {
    // There is nowhere to report that standard error is closed.
    _ = writeln!(stderr(), "{}", printable(text));
}

pub(super) fn warn(text: impl Display) {
    _ = writeln!(
        stderr(),
        "{}: {}",
        painted("warning", Colour::Yellow, &stderr()),
        printable(text)
    );
}

pub(super) fn report(error: &(dyn std::error::Error + 'static)) {
    let each = error
        .downcast_ref::<Problems>()
        .map(|problems| problems.iter().map(printable).collect());
    for text in each.unwrap_or_else(|| vec![printable(error)]) {
        _ = writeln!(
            stderr(),
            "{}: {text}",
            painted("error", Colour::Red, &stderr())
        );
    }
}

pub(super) fn diff(name: &str, old: &str, new: &str) -> String {
    let text = similar::TextDiff::from_lines(old, new)
        .unified_diff()
        .header(name, name)
        .to_string();
    let line = |line: &str| match line.bytes().next() {
        Some(b'-') => paint(line, Colour::Red),
        Some(b'+') => paint(line, Colour::Green),
        _ => line.to_owned(),
    };
    text.split_inclusive('\n').map(line).collect()
}

/// Columns as wide as their widest cell, but for the last.
pub(super) fn table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| cell.chars().count())
            .max()
    };
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let cells: String = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell}{}", " ".repeat(width + 2 - cell.chars().count())))
            .collect();
        printable(cells.trim_end()) + "\n"
    };
    rows.iter().map(line).collect()
}

/// Text as one word of a command that the user may paste.
pub(super) fn shell_word(text: &str) -> String {
    let is_plain = !text.is_empty()
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
    if is_plain {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', "'\\''"))
    }
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
