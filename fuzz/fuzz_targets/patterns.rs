//! Any text as a regular expression in Go's syntax is unconvertible or gives an answer, and a quoted text matches itself.
#![no_main]

use std::sync::LazyLock;

use hubspoke::Converter;
use hubspoke_fuzz::{document, schemaless, thing};
use serde_json::json;

static CONVERTER: LazyLock<Converter> = LazyLock::new(|| {
    let rule = |at: &str, expression: &str| json!({"at": at, "as": {"cel": {"toHub": expression, "toSpoke": "self"}}});
    let rules = json!([
        rule("spec.any", "'a-z'.findAll(self)"),
        rule("spec.quoted", r"self.matches('^\\Q' + self + '\\E$')")
    ]);
    schemaless(&document(rules)).unwrap()
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let converted = CONVERTER
        .convert(
            &thing("v1", json!({"any": text, "quoted": text})),
            "example.com/v2",
        )
        .unwrap();
    assert!(converted["spec"]["quoted"] == true || text.contains("\\E") || text.len() > 200);
});
