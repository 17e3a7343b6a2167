//! Any text is a mistake with a message, or rules that run.
#![no_main]

use hubspoke_fuzz::{schemaless, thing};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|text: &str| {
    match schemaless(text) {
        Ok(converter) => {
            let spec = json!({"size": 2, "timeout": "90s", "address": "a:1", "ports": [{"port": 1}], "a": {"b": [1.5, null]}});
            _ = converter.convert(&thing("v1", spec.clone()), "example.com/v2");
            _ = converter.convert(&thing("v2", spec), "example.com/v1");
        }
        Err(problems) => assert!(!problems.to_string().is_empty()),
    }
});
