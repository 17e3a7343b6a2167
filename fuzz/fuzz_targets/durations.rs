//! Any text as a duration, a quantity or a number comes back as it was.
#![no_main]

use std::sync::LazyLock;

use hubspoke::Converter;
use hubspoke_fuzz::{assert_round_trip, document, schemaless};
use serde_json::json;

static CONVERTER: LazyLock<Converter> = LazyLock::new(|| {
    let conversions = [
        json!("durationSeconds"),
        json!({"duration": "ns"}),
        json!({"quantity": "m"}),
        json!(["stringNumber", {"scale": 1000}]),
    ];
    let rules = ["a", "b", "c", "d"]
        .iter()
        .zip(conversions)
        .map(|(name, how)| json!({"at": format!("spec.{name}"), "as": how}));
    schemaless(&document(rules.collect())).unwrap()
});

libfuzzer_sys::fuzz_target!(|text: &str| assert_round_trip(
    &CONVERTER,
    json!({"a": text, "b": text, "c": text, "d": text})
));
