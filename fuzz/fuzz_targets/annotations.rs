//! No annotation fails a conversion or overrides a visible field. Each line is a name, a space and a value.
#![no_main]

use hubspoke_fuzz::{GOLDEN, thing};
use serde_json::{Value, json};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let spec = json!({"seconds": 90, "ref": {"name": "n"}, "pools": {"a": {}, "b": {}}, "steps": [{"run": "a"}, {"run": "b"}], "repositories": ["g"]});
    let mut object = thing("v2", spec);
    let annotations = text
        .lines()
        .filter_map(|line| line.split_once(' '))
        .map(|(name, value)| (format!("v1.thing.hubspoke.dev/{name}"), value));
    object["metadata"]["annotations"] = annotations.collect::<Value>();
    let old = GOLDEN.convert(&object, "example.com/v1").unwrap();
    assert_eq!(old["spec"]["ref"]["name"], "n");
    _ = GOLDEN.convert(&old, "example.com/v2");
});
