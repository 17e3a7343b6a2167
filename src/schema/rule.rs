//! One of a schema's `x-kubernetes-validations`.
//!
//! Kubernetes gives CEL the schema's types, and we give it those of the JSON. Where that could change
//! the answer, there is none.

use std::{collections::BTreeSet, sync::OnceLock};

use serde_json::Value;

use super::{Schema, Type};
use crate::{
    expr::{Budget, Names, Program},
    json::Node,
};

/// Strings of these formats are timestamps, durations and bytes to the API server's CEL.
const TYPED_FORMATS: [&str; 4] = ["byte", "date", "date-time", "duration"];

const NAMES: Names<'static> = Names {
    variables: &["self", "oldSelf"],
    lookups: &[],
};
const OLD_SELF: usize = 1;

#[derive(Debug)]
pub(super) struct Rule {
    source: String,
    message: Option<String>,
    /// `optionalOldSelf`: the rule runs for a new value too.
    has_optional_old_self: bool,
    /// Most rules are never run, and compiling takes a millisecond.
    compiled: OnceLock<Compiled>,
}

#[derive(Debug)]
enum Compiled {
    Runnable(Program),
    /// It compares with the old value, so a new one passes.
    Transition,
    Unsupported,
}

impl Rule {
    pub(super) fn parse_all(schema: &Value) -> Box<[Self]> {
        let all = schema["x-kubernetes-validations"].as_array();
        all.into_iter().flatten().filter_map(Self::parse).collect()
    }

    fn parse(source: &Value) -> Option<Self> {
        Some(Self {
            source: source["rule"].as_str()?.to_owned(),
            message: source["message"].as_str().map(str::to_owned),
            has_optional_old_self: source["optionalOldSelf"] == true,
            compiled: OnceLock::new(),
        })
    }

    /// What the API server says of a value that breaks the rule.
    pub(super) fn message(&self) -> String {
        match &self.message {
            Some(message) => message.clone(),
            None => format!("failed rule: {}", self.source.trim()),
        }
    }

    /// Whether a new value passes, if we can tell. `schema` is the one that has this rule.
    pub(super) fn allows(
        &self,
        schema: &Schema,
        value: &Node,
        budget: &mut Budget,
    ) -> Option<bool> {
        match self.compiled.get_or_init(|| self.compile(schema)) {
            Compiled::Runnable(program) => {
                match program.run(&[value.clone(), Node::Null], None, budget) {
                    Ok(Some(Node::Bool(holds))) => Some(holds),
                    _ => None,
                }
            }
            Compiled::Transition => Some(true),
            Compiled::Unsupported => None,
        }
    }

    fn compile(&self, schema: &Schema) -> Compiled {
        let Ok(program) = Program::compile(&self.source, NAMES) else {
            return Compiled::Unsupported;
        };
        if program.reads(OLD_SELF) && !self.has_optional_old_self {
            return Compiled::Transition;
        }
        // `self.a__dash__b` names the field `a-b`.
        let has_escaped_name = self.source.contains("__");
        if program.reads(OLD_SELF) || has_escaped_name || self.needs_types("self", schema) {
            return Compiled::Unsupported;
        }
        Compiled::Runnable(program)
    }

    pub(super) fn words(&self) -> BTreeSet<String> {
        let words = self.source.split(|character| !is_in_word(character));
        words.map(str::to_owned).collect()
    }

    /// Whether the rule may touch a value, at or below the field `name`, whose type it would misread.
    fn needs_types(&self, name: &str, schema: &Schema) -> bool {
        let is_used = self.after(name).next().is_some();
        let is_used_whole = self
            .after(name)
            .any(|rest| !rest.starts_with(['.', '[', ')']));
        // A whole number is an `int` to us, and would be divided, printed and typed as one.
        let minds_numbers = ["/", "string(", "type("]
            .iter()
            .any(|text| self.source.contains(text));
        let is_misread = (is_used && is_typed_string(schema))
            || (is_used && minds_numbers && schema.of_type == Type::Number)
            || (is_used_whole && compares_otherwise(schema));
        is_misread
            || schema.children().any(|(segment, child)| {
                self.needs_types(segment.name().map_or(name, |own| own), child)
            })
    }

    /// The text that follows each use of a name.
    fn after<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.source.match_indices(name).filter_map(move |(at, _)| {
            let rest = &self.source[at + name.len()..];
            let is_whole_word =
                !self.source[..at].ends_with(is_in_word) && !rest.starts_with(is_in_word);
            is_whole_word.then_some(rest)
        })
    }
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn is_typed_string(schema: &Schema) -> bool {
    schema.of_type == Type::String && TYPED_FORMATS.contains(&schema.format())
}

/// Whether values that differ as JSON can be equal: `1h` is `60m`, and sets and keyed lists have no order.
fn compares_otherwise(schema: &Schema) -> bool {
    is_typed_string(schema)
        || schema.list_keys.is_some()
        || schema
            .children()
            .any(|(_, child)| compares_otherwise(child))
}
