//! Finds all that the API server would refuse in a new object.
//!
//! The API server validates a write only in the version that it came through, so a value that it
//! hides is never checked. The guard does that, with an audit of the object in the value's own version.
//!
//! Refusing a good write is worse than passing a bad one. So a check answers with an `Option<bool>`,
//! and gives `None` where we cannot be sure of agreeing with the API server.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use super::{Schema, Violation, formats::has_format};
use crate::{
    expr::Budget,
    json::{Node, Path, Pattern, Segment},
};

#[derive(Debug, Default)]
pub(crate) struct Audit {
    /// Each with the number of values that have it.
    pub(crate) findings: BTreeMap<Finding, usize>,
    /// The checks that we cannot make as the API server would, and so did not.
    pub(crate) passed_over: usize,
}

/// One thing that is wrong at one place of the schema. No part of it quotes a value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Finding {
    pub(crate) path: Pattern,
    pub(crate) broken: Broken,
    /// For a rule or a choice of branches, the words in it, among which are the fields that it reads.
    pub(crate) words: BTreeSet<String>,
}

/// The part of a schema that is broken. It prints as a clause.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Broken {
    Constraint(Violation),
    Required,
    Format,
    /// `allOf`, `anyOf`, `oneOf` or `not`.
    Logic,
    /// One of `x-kubernetes-validations`, by its message.
    Rule(String),
}

impl fmt::Display for Broken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Constraint(violation) => write!(f, "it does not fit the schema's {violation}"),
            Self::Required => f.write_str("it is required"),
            Self::Format => f.write_str("it does not have the schema's format"),
            Self::Logic => f.write_str("it does not fit the schema's allOf, anyOf, oneOf or not"),
            Self::Rule(message) => f.write_str(message),
        }
    }
}

impl Schema {
    /// Checks a whole object as the API server would on create, after defaulting.
    pub(crate) fn audit(&self, object: &Node) -> Audit {
        let mut auditor = Auditor {
            root: self,
            path: Vec::new(),
            budget: Budget::default(),
            audit: Audit::default(),
        };
        auditor.visit(self, &self.with_defaults(&self.without_nulls(object)));
        auditor.audit
    }
}

/// One walk over an object.
struct Auditor<'a> {
    root: &'a Schema,
    /// To the value that is being visited.
    path: Path,
    /// All the rules on one object share it.
    budget: Budget,
    audit: Audit,
}

impl Auditor<'_> {
    fn visit(&mut self, schema: &Schema, value: &Node) {
        if value.is_null() {
            return self.judge(Some(schema.nullable), Broken::Constraint(Violation::Type));
        }
        self.check_keywords(schema, value);
        self.check_logic_and_rules(schema, value);

        // A schemaless value can be large, and need not be opened.
        if schema.children().next().is_none() && schema.preserves_unknown {
            return;
        }
        for (step, child) in value.children() {
            let inner = schema.step(&step);
            self.path.push(step);
            match inner {
                Some(inner) => self.visit(inner, child),
                None => self.note(self.here(), Broken::Constraint(Violation::UnknownField)),
            }
            self.path.pop();
        }
    }

    fn check_keywords(&mut self, schema: &Schema, value: &Node) {
        if let Err(violation) = schema.validate_outside(value) {
            self.note(self.here(), Broken::Constraint(violation));
        }
        if let Some(text) = value.as_str() {
            self.judge(has_format(text, schema.format()), Broken::Format);
        }
        if schema.list_keys.is_some() && schema.repeats_a_key(value.items().unwrap_or_default()) {
            self.note(self.here(), Broken::Constraint(Violation::ListKeys));
        }
        for name in schema.missing_fields(value) {
            let path = self.here().child(Segment::Field(name.into()));
            self.note(path, Broken::Required);
        }
        if schema.format() == "int32"
            && let Some(number) = value.as_integer()
        {
            self.judge(Some(i32::try_from(number).is_ok()), Broken::Format);
        }
    }

    /// These can read several fields, so their findings carry the words that may name them.
    fn check_logic_and_rules(&mut self, schema: &Schema, value: &Node) {
        if let Some(logic) = &schema.logic
            && self.is_refused(logic.allows(value))
        {
            self.note_with_words(self.here(), Broken::Logic, logic.field_names());
        }
        for rule in &schema.rules {
            let is_allowed = rule.allows(schema, value, &mut self.budget);
            if self.is_refused(is_allowed) {
                self.note_with_words(self.here(), Broken::Rule(rule.message()), rule.words());
            }
        }
    }

    fn judge(&mut self, is_allowed: Option<bool>, broken: Broken) {
        if self.is_refused(is_allowed) {
            self.note(self.here(), broken);
        }
    }

    /// A check without an answer is counted, and refuses nothing.
    fn is_refused(&mut self, is_allowed: Option<bool>) -> bool {
        self.audit.passed_over += usize::from(is_allowed.is_none());
        is_allowed == Some(false)
    }

    fn here(&self) -> Pattern {
        self.root.pattern_of(&self.path)
    }

    fn note(&mut self, path: Pattern, broken: Broken) {
        self.note_with_words(path, broken, BTreeSet::new());
    }

    fn note_with_words(&mut self, path: Pattern, broken: Broken, words: BTreeSet<String>) {
        let finding = Finding {
            path,
            broken,
            words,
        };
        *self.audit.findings.entry(finding).or_default() += 1;
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// The findings for a value of the field `x`, and how many checks were passed over.
    fn audit(field: Value, value: Value) -> (Vec<String>, usize) {
        let schema = Schema::root(&json!({"type": "object", "properties": {"x": field}}));
        let audit = schema.audit(&Node::from(&json!({"x": value})));
        let findings = audit.findings.keys();
        let lines = findings.map(|Finding { path, broken, .. }| format!("{path}: {broken}"));
        (lines.collect(), audit.passed_over)
    }

    fn with_rule(mut schema: Value, rule: &str) -> Value {
        schema["x-kubernetes-validations"] = json!([{"rule": rule, "message": "no"}]);
        schema
    }

    fn record() -> Value {
        json!({"type": "object", "properties": {
            "a-b": {"type": "string"},
            "mode": {"type": "string", "default": "on"},
            "ratio": {"type": "number"},
            "tags": {"type": "array", "items": {"type": "string"}, "x-kubernetes-list-type": "set"},
            "wait": {"type": "string", "format": "duration"},
        }})
    }

    #[test]
    fn a_rule_sees_defaults_and_gives_its_message() {
        let schema = with_rule(record(), "self.mode == 'on' && self.tags.size() < 2");
        assert_eq!(audit(schema.clone(), json!({"tags": ["a"]})), (vec![], 0));
        assert_eq!(audit(schema, json!({"tags": ["a", "b"]})).0, ["x: no"]);
    }

    #[test]
    fn a_rule_on_the_old_value_does_not_apply() {
        let schema = with_rule(record(), "self.mode != oldSelf.mode");
        assert_eq!(audit(schema, json!({})), (vec![], 0));
    }

    #[test]
    fn a_rule_that_we_would_misread_is_counted_and_not_guessed() {
        let value = json!({"a-b": "c", "ratio": 1, "tags": ["b", "a"]});
        for rule in [
            "has(self.a__dash__b)",
            "self.ratio / 2.0 == 0.5",
            "self.tags == ['a', 'b']",
            "self == {'ratio': 1.0}",
            "type(self.ratio) == double",
            "has(self.wait) && self.wait > duration('1s')",
            "url('https://example.com').getHost() == 'x'",
        ] {
            let found = audit(with_rule(record(), rule), value.clone());
            assert_eq!(found, (vec![], 1), "{rule}");
        }
    }

    #[test]
    fn required_fields_and_formats_are_checked() {
        let time = json!({"type": "string", "format": "date-time"});
        let schema = json!({"type": "object", "required": ["at"], "properties": {"at": time}});
        assert_eq!(audit(schema.clone(), json!({})).0, ["x.at: it is required"]);
        for (text, is_valid) in [
            ("2024-02-29T10:00:00Z", true),
            ("2024-02-29t10:00:00.5+02:00", true),
            ("2023-02-29T10:00:00Z", false),
            ("2024-02-29", false),
        ] {
            let (findings, _) = audit(schema.clone(), json!({"at": text}));
            assert_eq!(findings.is_empty(), is_valid, "{text}");
        }
    }

    #[test]
    fn branches_are_checked_unless_they_hang_on_an_unknown_format() {
        let mut union = record();
        union["oneOf"] = json!([{"required": ["ratio"]}, {"required": ["tags"]}]);
        assert_eq!(audit(union.clone(), json!({"ratio": 1})), (vec![], 0));
        assert_eq!(audit(union, json!({"ratio": 1, "tags": []})).0.len(), 1);

        let address = json!({"type": "string", "oneOf": [{"format": "ipv4"}, {"format": "ipv6"}]});
        assert_eq!(audit(address, json!("::1")), (vec![], 1));
    }
}
