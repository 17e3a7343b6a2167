//! Any two paths are a mistake at load, or a rule that loses nothing.
#![no_main]

use hubspoke_fuzz::{assert_round_trip, document, schemaless};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (spoke, hub) = text.split_once('\n').unwrap_or((text, "c"));
    if let Ok(converter) = schemaless(&document(
        json!([{"at": "spec", "rules": [{"spoke": spoke, "hub": hub}]}]),
    )) {
        assert_round_trip(
            &converter,
            json!({"a": [{"a": 1, "b": [2]}, {"b": 3}], "b": {"a": {"b": 4}, "a.b": 5}, "z": 6}),
        );
    }
});
