//! Any body gets an error or valid JSON.
#![no_main]

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    if let Ok(answer) = hubspoke_fuzz::GOLDEN.review(body) {
        serde_json::from_str::<&serde_json::value::RawValue>(&answer).unwrap();
    }
});
