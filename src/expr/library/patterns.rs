//! Regular expressions, in Go's syntax. Each function takes the text first and the pattern second.
//!
//! A literal pattern is compiled at load. Any other may come from the object, and compiling it can
//! take far longer than its length suggests, so it is held small and paid for dearly.

use std::sync::Arc;

use regex::{Captures, Regex, RegexBuilder};

use super::{Error, Function, Meter, Outcome, Value, general, limit, string_list};
use crate::go_regex;

/// The size that a pattern which is not a literal may compile to.
const MAX_COMPUTED_REGEX_BYTES: usize = 1 << 20;

/// What it costs to compile one, and then for each of its bytes.
const COMPILE_STEPS: usize = 20_000;
const COMPILE_STEPS_PER_BYTE: usize = 200;

/// With a flag such as `(?i)`, folding the case of one class can take milliseconds.
const COMPILE_STEPS_PER_BYTE_WITH_FLAGS: usize = 4_000;

/// A search can take the text's length times the pattern's. It pays for reading the text once more
/// for each this many bytes of the translated pattern.
const PATTERN_BYTES_PER_PASS: usize = 32;

/// The search for each further match may read all that is left of the text. Few do, so that is
/// charged at a low rate.
const REMAINING_BYTES_PER_STEP: usize = 2048;

pub(super) const FUNCTIONS: &[Function] = &[
    general("matches", 2..=2, matches),
    general("find", 2..=2, find),
    general("findAll", 2..=3, find_all),
    general("regex.extract", 2..=2, extract),
    general("regex.extractAll", 2..=2, extract_all),
    general("regex.replace", 3..=4, replace),
];

/// Whether the function's second argument is a pattern.
pub(in crate::expr) fn takes_regex(function: &str) -> bool {
    FUNCTIONS.iter().any(|known| known.name == function)
}

/// Whether the function searches once, and so in linear time.
pub(in crate::expr) fn searches_once(function: &str) -> bool {
    matches!(function, "matches" | "find" | "regex.extract")
}

/// Compiles a pattern to at most `most_bytes`.
pub(in crate::expr) fn regex(pattern: &str, most_bytes: usize) -> Result<Arc<Regex>, Error> {
    let translated = go_regex::translate(pattern);
    match RegexBuilder::new(&translated)
        .size_limit(most_bytes)
        .build()
    {
        Ok(regex) => Ok(Arc::new(regex)),
        Err(regex::Error::CompiledTooBig(_)) => Err(Error::RegexTooLarge),
        Err(_) => Err(Error::InvalidRegex),
    }
}

fn matches(arguments: &[Value], meter: &mut Meter) -> Outcome {
    let search = Search::new(arguments, meter)?;
    Ok(Value::Bool(search.regex.is_match(search.text)))
}

/// The first match, or else the empty string.
fn find(arguments: &[Value], meter: &mut Meter) -> Outcome {
    let search = Search::new(arguments, meter)?;
    match search.regex.find(search.text) {
        Some(found) => Ok(Value::string(found.as_str())),
        None => Ok(Value::string("")),
    }
}

/// `text.findAll(pattern, [most])`
fn find_all(arguments: &[Value], meter: &mut Meter) -> Outcome {
    let search = Search::new(arguments, meter)?;
    let found = search.all(limit(arguments.get(2))?, meter)?;
    let texts = found.iter().map(|captures| captures.get_match().as_str());
    string_list(texts, meter)
}

fn extract(arguments: &[Value], meter: &mut Meter) -> Outcome {
    let search = Search::new(arguments, meter)?;
    search.allow_one_group()?;
    let captures = search.regex.captures(search.text);
    let text = captures.as_ref().and_then(extracted);
    Ok(Value::optional(text.map(Value::string)))
}

fn extract_all(arguments: &[Value], meter: &mut Meter) -> Outcome {
    let search = Search::new(arguments, meter)?;
    search.allow_one_group()?;
    let found = search.all(usize::MAX, meter)?;
    string_list(found.iter().filter_map(extracted), meter)
}

/// The group unless it is empty, or the whole match of a pattern that has none.
fn extracted<'a>(captures: &Captures<'a>) -> Option<&'a str> {
    if captures.len() == 1 {
        return Some(captures.get_match().as_str());
    }
    let group = captures.get(1)?.as_str();
    (!group.is_empty()).then_some(group)
}

/// `regex.replace(text, pattern, template, [most])`
fn replace(arguments: &[Value], meter: &mut Meter) -> Outcome {
    let text = arguments[0].as_str()?;
    let search = Search::new(arguments, meter)?;
    let template = arguments[2].as_str()?;
    let most = limit(arguments.get(3))?;

    let mut result = String::new();
    let mut copied = 0;
    for captures in search.all(most, meter)? {
        let found = captures.get_match();
        result.push_str(&text[copied..found.start()]);
        fill_template(template, &captures, &mut result, meter)?;
        copied = found.end();
    }
    Ok(Value::string(result + &text[copied..]))
}

/// A template names groups as `\1`, and writes a backslash as `\\`.
fn fill_template(
    template: &str,
    captures: &Captures<'_>,
    out: &mut String,
    meter: &mut Meter,
) -> Result<(), Error> {
    meter.charge(template.len())?;
    let mut characters = template.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            out.push(character);
            continue;
        }
        match characters.next().ok_or(Error::InvalidReplacement)? {
            '\\' => out.push('\\'),
            digit => {
                let group = group(captures, digit).ok_or(Error::InvalidReplacement)?;
                meter.charge_bytes(group.len())?;
                out.push_str(group);
            }
        }
    }
    Ok(())
}

/// `None` if the pattern has no such group. One that took no part in the match is empty.
fn group<'a>(captures: &Captures<'a>, digit: char) -> Option<&'a str> {
    let number = digit.to_digit(10)? as usize;
    match captures.get(number) {
        Some(group) => Some(group.as_str()),
        None if number < captures.len() => Some(""),
        None => None,
    }
}

/// A function's first two arguments, with one search paid for.
struct Search<'a> {
    text: &'a str,
    regex: Arc<Regex>,
}

impl<'a> Search<'a> {
    fn new(arguments: &'a [Value], meter: &mut Meter) -> Result<Self, Error> {
        let regex = match &arguments[1] {
            Value::Regex(regex) => Arc::clone(regex),
            computed => compile_computed(computed.as_str()?, meter)?,
        };
        let text = arguments[0].as_str()?;
        let passes = regex.as_str().len() / PATTERN_BYTES_PER_PASS;
        meter.charge_bytes(text.len().saturating_mul(passes))?;
        Ok(Self { text, regex })
    }

    /// The first `most` matches, each paid for.
    fn all(&self, most: usize, meter: &mut Meter) -> Result<Vec<Captures<'a>>, Error> {
        let mut found = Vec::new();
        for captures in self.regex.captures_iter(self.text).take(most) {
            let remaining = self.text.len() - captures.get_match().end();
            meter.charge(captures.len() + remaining / REMAINING_BYTES_PER_STEP)?;
            found.push(captures);
        }
        Ok(found)
    }

    fn allow_one_group(&self) -> Result<(), Error> {
        // The crate counts the whole match as a group.
        if self.regex.captures_len() > 2 {
            return Err(Error::TooManyGroups);
        }
        Ok(())
    }
}

fn compile_computed(pattern: &str, meter: &mut Meter) -> Result<Arc<Regex>, Error> {
    let steps_per_byte = if pattern.contains("(?") {
        COMPILE_STEPS_PER_BYTE_WITH_FLAGS
    } else {
        COMPILE_STEPS_PER_BYTE
    };
    meter.charge(COMPILE_STEPS + pattern.len() * steps_per_byte)?;
    regex(pattern, MAX_COMPUTED_REGEX_BYTES)
}
