//! Makes up numbers and strings.
//!
//! They come from two short lists, so that equal values meet often. Only when those keep failing
//! validation is a value built from the schema's bounds or pattern.

use std::collections::HashMap;

use fastrand::Rng;
use regex_syntax::hir::{Class, ClassUnicode, Hir, HirKind};

use super::{Generator, Style, min_size};
use crate::{go_regex, json::Node, schema::Schema};

/// Strings that conversions often parse, and some that none does. The harmless ones come first.
const TEXTS: [&str; 16] = [
    "a",
    "web",
    "12",
    "90s",
    "1h30m0s",
    "1500ms",
    "512Mi",
    "host:80",
    "a,b",
    "example.com/v1",
    "{\"a\":1}",
    "0e12",
    "",
    "10.0.0.1",
    "1.5",
    "ü \"x\"\n",
];
/// How many of [`TEXTS`] are drawn for a label's value, and for a [`Style::Full`] object.
const LABEL_TEXTS: usize = 5;
const ORDINARY_TEXTS: usize = 10;

/// The last is the first that a float cannot hold.
const INTEGERS: [i64; 9] = [1, 2, 0, 30, 90, 1500, 3600, -1, 9_007_199_254_740_993];
/// How many of [`INTEGERS`] fit in 8 bits, and in 32 without a sign.
const TINY_INTEGERS: usize = 5;
const UNSIGNED_INTEGERS: usize = 7;

/// How many attempts draw from the lists before the schema's bounds, or its pattern, are followed.
const LISTED_INTEGER_ATTEMPTS: usize = 3;
const LISTED_TEXT_ATTEMPTS: usize = 4;

/// A larger `minLength` is not met.
const MAX_PADDED_CHARS: usize = 4096;
/// Nested repetitions multiply, so text for a pattern is cut off at this length.
const MAX_SPELLED_BYTES: usize = 1024;
const MAX_REPEATS: u32 = 1024;
/// How often a part of a pattern may repeat beyond its minimum.
const EXTRA_REPEATS: u32 = 3;

/// The patterns that have been parsed so far. `None` for one that cannot be.
pub(super) type Regexes = HashMap<String, Option<Hir>>;

pub(super) fn label_value(rng: &mut Rng) -> Node {
    Node::string(TEXTS[rng.usize(..LABEL_TEXTS)])
}

impl Generator<'_> {
    /// In eighths, which a float holds exactly.
    pub(super) fn fraction(&mut self) -> Option<Node> {
        Node::float(f64::from(self.rng.i16(..)) / 8.0)
    }

    pub(super) fn integer(&mut self, schema: &Schema, style: Style, attempt: usize) -> Node {
        if let Some(landmark) = self.rng.choice(landmarks(schema))
            && attempt >= LISTED_INTEGER_ATTEMPTS
        {
            // One off, since a bound may be exclusive.
            return Node::integer((landmark as i64).saturating_add(self.rng.i64(-1..=1)));
        }
        let choices = if style == Style::Full || schema.format().ends_with('8') {
            TINY_INTEGERS
        } else if schema.format() == "int64" {
            INTEGERS.len()
        } else {
            // Without a format, an unsigned or 32-bit type may be behind it.
            UNSIGNED_INTEGERS
        };
        Node::integer(INTEGERS[self.rng.usize(..choices)])
    }

    pub(super) fn string(&mut self, schema: &Schema, style: Style, attempt: usize) -> Node {
        let mut text = self.unpadded_text(schema, style, attempt);
        let least = min_size(schema).min(MAX_PADDED_CHARS);
        let lacking = least.saturating_sub(text.chars().count());
        text.extend(std::iter::repeat_n('a', lacking));
        Node::string(text)
    }

    fn unpadded_text(&mut self, schema: &Schema, style: Style, attempt: usize) -> String {
        if let Some(text) = text_of_format(schema.format(), &mut self.rng) {
            return text;
        }
        if attempt >= LISTED_TEXT_ATTEMPTS
            && let Some(constraints) = &schema.constraints
            && let Some(pattern) = &constraints.pattern
        {
            return self.text_matching(pattern);
        }
        let choices = match style {
            Style::Full => ORDINARY_TEXTS,
            Style::Valid | Style::Partial => TEXTS.len(),
        };
        TEXTS[self.rng.usize(..choices)].to_owned()
    }

    fn text_matching(&mut self, pattern: &str) -> String {
        let entry = self.regexes.entry(pattern.to_owned());
        let regex =
            entry.or_insert_with(|| regex_syntax::parse(&go_regex::translate(pattern)).ok());
        let mut text = String::new();
        if let Some(regex) = regex {
            spell(regex, &mut self.rng, &mut text);
        }
        text
    }
}

/// The numbers near which a valid one is likely.
fn landmarks(schema: &Schema) -> Vec<f64> {
    let mut landmarks = Vec::new();
    if let Some(constraints) = &schema.constraints {
        for bound in constraints.minimum.iter().chain(&constraints.maximum) {
            landmarks.push(bound.value);
        }
        landmarks.extend(constraints.multiple_of);
    }
    landmarks
}

fn text_of_format(format: &str, rng: &mut Rng) -> Option<String> {
    let text = match format {
        "date-time" => format!("2024-05-0{}T12:00:00Z", rng.u8(1..10)),
        "date" => format!("2024-05-0{}", rng.u8(1..10)),
        "byte" => ["YQ==", "YmI="][rng.usize(..2)].to_owned(),
        "ip" | "ipv4" => format!("192.0.2.{}", rng.u8(1..)),
        "uuid" => format!("00000000-0000-4000-8000-00000000000{}", rng.u8(..10)),
        _ => return None,
    };
    Some(text)
}

/// Appends text that a pattern is likely to match. Anchors and word boundaries are left to luck.
fn spell(regex: &Hir, rng: &mut Rng, text: &mut String) {
    if text.len() > MAX_SPELLED_BYTES {
        return;
    }
    match regex.kind() {
        HirKind::Literal(literal) => text.push_str(&String::from_utf8_lossy(&literal.0)),
        HirKind::Class(Class::Unicode(class)) => text.extend(character_of(class, rng)),
        HirKind::Repetition(repetition) => {
            let least = repetition.min.min(MAX_REPEATS);
            let most = repetition.max.unwrap_or(u32::MAX);
            for _ in 0..rng.u32(least..=most.min(least + EXTRA_REPEATS)) {
                spell(&repetition.sub, rng, text);
            }
        }
        HirKind::Capture(capture) => spell(&capture.sub, rng, text),
        HirKind::Concat(parts) => {
            for part in parts {
                spell(part, rng, text);
            }
        }
        HirKind::Alternation(choices) => {
            if let Some(choice) = rng.choice(choices) {
                spell(choice, rng, text);
            }
        }
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(_) => {}
    }
}

/// Printable ASCII if the class has any, so that a counterexample can be read.
fn character_of(class: &ClassUnicode, rng: &mut Rng) -> Option<char> {
    let mut printable = Vec::new();
    for range in class.iter() {
        printable.extend(range.start().max(' ')..=range.end().min('~'));
    }
    let first = class.iter().next()?.start();
    Some(rng.choice(printable).unwrap_or(first))
}
