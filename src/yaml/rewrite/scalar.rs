//! Chooses the quotes for a string that has to be written anew.

use crate::json::Node;

/// The words that some version of YAML takes for a boolean or for null.
const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];

/// Quoted as `written` was, or else plain if no YAML version could take it for something else.
/// JSON is YAML too, and serves for all the rest.
pub(super) fn spell(value: &Node, written: &str) -> String {
    let Some(text) = value.as_str() else {
        return value.compact();
    };
    if written.starts_with('\'') && text.chars().all(|c| c == ' ' || c.is_ascii_graphic()) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    if !written.starts_with('"') && can_be_plain(text) {
        return text.to_owned();
    }
    value.compact()
}

/// True of a word such as `example.com/v2`, and of an amount such as `30s` or `512Mi`.
fn can_be_plain(text: &str) -> bool {
    let has_plain_characters = text
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "./_-".contains(c));
    has_plain_characters
        && match text.chars().next() {
            Some('a'..='z' | 'A'..='Z') => !KEYWORDS.contains(&text.to_lowercase().as_str()),
            Some('0'..='9') => text.ends_with(['s', 'm', 'h', 'i']),
            _ => false,
        }
}
