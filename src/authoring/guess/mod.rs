//! Guesses which fields of two schemas are the same, from names, types, descriptions and places.
//!
//! `scaffold` writes the guesses down as rules, and `check` warns of a likely one that no rule covers.
//!
//! [`level`] pairs the fields of one object at a time, best first. [`score`] says how alike two fields
//! are, and [`builtin`] which conversion might join them.

mod builtin;
mod field;
mod level;
mod score;

use crate::{
    json::Pattern,
    rules::Sides,
    schema::{Schema, Type},
};
pub(super) use builtin::suggest_builtin;

/// Two fields that may be one, and that need a rule if they are.
pub(super) struct Guess {
    pub(super) paths: Sides<Pattern>,
    /// The rule's `as`, in YAML.
    conversion: Option<String>,
    /// Why it might be wrong.
    pub(super) doubt: Option<String>,
    /// Whether the fields are probably the same, even if their conversion is in doubt.
    pub(super) is_likely: bool,
}

/// In the order of the spoke's paths.
pub(super) fn guesses(spoke: &Schema, hub: &Schema) -> Vec<Guess> {
    let mut guesses = Vec::new();
    level::solve(Sides { spoke, hub }, &Sides::default(), &mut guesses);
    guesses.sort_by(|one, other| one.paths.spoke.cmp(&other.paths.spoke));
    guesses
}

/// Whether a value of one type may pass as the other without a conversion.
pub(super) fn types_overlap(one: Type, other: Type) -> bool {
    one == other || is_wider(one, other) || is_wider(other, one)
}

impl Guess {
    /// The rule in YAML, on one line: `{spoke: spec.timeout, hub: spec.seconds, as: durationSeconds}`.
    pub(super) fn rule(&self) -> String {
        let Sides { spoke, hub } = self.paths.map(as_yaml);
        let places = if self.paths.spoke == self.paths.hub {
            format!("at: {hub}")
        } else {
            format!("spoke: {spoke}, hub: {hub}")
        };
        match &self.conversion {
            Some(conversion) => format!("{{{places}, as: {conversion}}}"),
            None => format!("{{{places}}}"),
        }
    }
}

fn is_wider(wide: Type, narrow: Type) -> bool {
    match wide {
        Type::Any => true,
        Type::Number => narrow == Type::Integer,
        Type::IntOrString => matches!(narrow, Type::Integer | Type::Number | Type::String),
        _ => false,
    }
}

/// Quotes a path unless YAML is sure to read it as a string: `[]` is syntax, and `on` a boolean.
fn as_yaml(path: &Pattern) -> String {
    let text = path.to_string();
    let is_plain = text.contains('.')
        && text.starts_with(char::is_alphabetic)
        && text.chars().all(is_plain_in_yaml);
    if is_plain { text } else { quoted(&text) }
}

fn is_plain_in_yaml(character: char) -> bool {
    character.is_ascii_alphanumeric() || "._-".contains(character)
}

/// As JSON, which YAML reads too.
fn quoted(text: &str) -> String {
    serde_json::json!(text).to_string()
}
