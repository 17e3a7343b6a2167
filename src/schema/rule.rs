//! One of a schema's `x-kubernetes-validations`.
//!
//! Kubernetes gives CEL the schema's types, and we give it those of the JSON. Where that could change
//! the answer, there is none. With `number` fields of 1 and 2, `self.used / self.total` is 0.5 to
//! Kubernetes and 0 to us, so that rule is not run.
//!
//! Such rules are known by the words in their text. That also passes over some that we could run.

use std::{collections::BTreeSet, sync::OnceLock};

use serde_json::Value;

use super::{Schema, Type};
use crate::{
    expr::{Budget, Names, Program},
    json::Node,
};

/// Strings of these formats are timestamps, durations and bytes to the API server's CEL.
const TYPED_FORMATS: [&str; 4] = ["byte", "date", "date-time", "duration"];

/// A whole number is an `int` to us, and would be divided, printed and typed as one.
const TELLS_INT_FROM_DOUBLE: [&str; 3] = ["/", "string(", "type("];

const NAMES: Names<'static> = Names {
    variables: &["self", "oldSelf"],
    lookups: &[],
};

/// The position of `oldSelf` in [`NAMES`].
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
    /// We cannot compile it, or might get another answer than Kubernetes.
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

    /// Every word in the rule, and so every field that it may read.
    pub(super) fn words(&self) -> BTreeSet<String> {
        let words = self.source.split(|character| !is_in_word(character));
        words.map(str::to_owned).collect()
    }

    /// Whether the rule may touch a value, at or below the field `name`, whose type it would misread.
    fn needs_types(&self, name: &str, schema: &Schema) -> bool {
        if self.misreads(name, schema) {
            return true;
        }
        for (segment, child) in schema.children() {
            // Items and a map's values have no name, and are reached through their container's.
            let child_name = match segment.name() {
                Some(own) => own,
                None => name,
            };
            if self.needs_types(child_name, child) {
                return true;
            }
        }
        false
    }

    /// The same for that value alone.
    fn misreads(&self, name: &str, schema: &Schema) -> bool {
        if self.after(name).next().is_none() {
            return false;
        }
        if is_typed_string(schema) {
            return true;
        }
        let mut operations = TELLS_INT_FROM_DOUBLE.iter();
        if schema.of_type == Type::Number && operations.any(|text| self.source.contains(text)) {
            return true;
        }
        // `tags == ['a']` compares the whole. `tags.size()`, `tags[0]` and `size(tags)` do not.
        let mut uses = self.after(name);
        uses.any(|rest| !rest.starts_with(['.', '[', ')'])) && compares_otherwise(schema)
    }

    /// The text that follows each use of a name.
    fn after<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let occurrences = self.source.match_indices(name);
        occurrences.filter_map(|(at, word)| self.after_word(at, at + word.len()))
    }

    /// The text from `end` on, unless the range is only part of a longer word.
    fn after_word(&self, start: usize, end: usize) -> Option<&str> {
        let before = &self.source[..start];
        let rest = &self.source[end..];
        let is_whole = !before.ends_with(is_in_word) && !rest.starts_with(is_in_word);
        is_whole.then_some(rest)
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
