//! Reads YAML as kubectl does, and remembers where each value stood.

#[cfg(feature = "cli")]
mod layout;
#[cfg(feature = "cli")]
mod rewrite;
mod tree;

use std::sync::Arc;

use serde_json::Value;
use serde_saphyr::{Options, Spanned};

use crate::{
    json::Node,
    problem::{Position, Problem, Source},
};
#[cfg(feature = "cli")]
pub(crate) use rewrite::rewrite;
use tree::Parsed;
pub(crate) use tree::{Content, Entry, Tree};

const MAX_NESTING: usize = 128;

/// How many nodes aliases may add to a file, beyond one for each of its bytes.
const ALIAS_ALLOWANCE: usize = 100_000;

const FIRST_RELEASE_COMMENT_LINES: usize = 32;

/// Decodes a file: UTF-8, or UTF-16 with a byte order mark.
pub(crate) fn decode(name: &str, bytes: &[u8]) -> Result<String, Problem> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    match text.find(|c| c == '\0' || (malformed && c == char::REPLACEMENT_CHARACTER)) {
        None => Ok(text.into_owned()),
        Some(offset) => {
            let line = text[..offset].matches('\n').count() + 1;
            Err(
                Problem::new(format!("{name}:{line}: this is not UTF-8 text"))
                    .with_help("save the file as UTF-8, or as UTF-16 with a byte order mark"),
            )
        }
    }
}

/// The documents in a file, without the empty ones.
pub(crate) fn documents(name: &str, text: &str) -> Result<Vec<Tree>, Problem> {
    let source = Arc::new(Source {
        name: name.to_owned(),
        text: text.to_owned(),
    });
    let parsed =
        serde_saphyr::from_multiple_with_options::<Spanned<Parsed>>(text, options(text.len()));
    let trees = parsed
        .map_err(|error| syntax_problem(&error, &source))?
        .into_iter();
    Ok(trees
        .map(|parsed| Tree::locate(parsed, &source))
        .filter(|tree| !tree.is_null())
        .collect())
}

/// What the plain words in a piece of YAML mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Dialect {
    /// YAML 1.2: `NO`, `off` and `y` are strings, and `0644` is 644.
    Standard,
    /// As kubectl reads it: those words are booleans, and `0644` is octal.
    Kubectl,
    /// As release 0.1 read embedded text: like kubectl, but with at most 32 comment lines in a row.
    FirstRelease,
}

/// The one value in a piece of text.
pub(crate) fn value(text: &str, dialect: Dialect) -> Option<Value> {
    let mut options = options(text.len());
    if dialect == Dialect::Standard {
        options.strict_booleans = true;
        options.legacy_octal_numbers = false;
        options.allow_numeric_underscores = false;
    }
    if let Some(budget) = &mut options.budget {
        // Such text comes from objects, so its aliases get little room.
        budget.max_nodes = text.len() + 1000;
        budget.max_total_scalar_bytes = text.len() * 8 + 1000;
        if dialect == Dialect::FirstRelease {
            budget.max_buffered_comment_events = FIRST_RELEASE_COMMENT_LINES;
        }
    }
    let mut value = serde_saphyr::from_str_with_options(text, options).ok()?;
    if dialect == Dialect::Standard {
        drop_empty_fractions(&mut value);
    }
    Some(value)
}

/// The parser reads `0644` as 644.0. Kubernetes writes a whole number without a fraction.
fn drop_empty_fractions(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            let whole = Node::from(&*value)
                .as_integer()
                .and_then(|whole| i64::try_from(whole).ok());
            if let Some(whole) = whole {
                *value = whole.into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(drop_empty_fractions),
        Value::Object(fields) => fields.values_mut().for_each(drop_empty_fractions),
        _ => {}
    }
}

pub(crate) fn to_string(value: &impl serde::Serialize) -> Result<String, Problem> {
    serde_saphyr::to_string(value)
        .map_err(|error| Problem::new(format!("cannot write YAML: {error}")))
}

/// Budgets grow with the text, so that only aliases can exhaust them.
fn options(bytes: usize) -> Options {
    let nodes = bytes + ALIAS_ALLOWANCE;
    serde_saphyr::options! {
        legacy_octal_numbers: true,
        with_snippet: false,
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: nodes * 2 },
        budget: serde_saphyr::budget! {
            max_depth: MAX_NESTING,
            max_documents: nodes,
            max_events: nodes * 4,
            max_nodes: nodes,
            max_aliases: nodes,
            max_anchors: nodes,
            max_merge_keys: nodes,
            max_total_scalar_bytes: nodes * 16,
            max_total_comment_bytes: nodes,
            max_buffered_comment_events: nodes,
            enforce_alias_anchor_ratio: false,
        },
    }
}

fn syntax_problem(error: &serde_saphyr::Error, source: &Arc<Source>) -> Problem {
    let text = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
    let message = text
        .rsplit_once(" at line ")
        .map_or(text.as_str(), |(message, _)| message);
    let (line, column) = error
        .location()
        .map_or((1, 1), |at| (at.line() as usize, at.column() as usize));
    let position = Position {
        source: Arc::clone(source),
        line,
        column,
    };
    let problem = Problem::new(format!("invalid YAML: {message}")).at(&position);
    let written = source
        .text
        .lines()
        .nth(line.saturating_sub(1))
        .unwrap_or_default();
    if written.contains("{{") {
        return problem.with_help("a template must be rendered first");
    }
    if written.contains('{') && (written.contains("[]") || written.contains("[\"")) {
        return problem
            .with_help("inside `{...}`, a path with brackets needs quotes: 'spec.ports[].name'");
    }
    problem
}
