//! The stored format, against its golden files.

use hubspoke::{Converter, Rules};
use serde_json::Value;

use crate::support::*;

/// What release 0.1 does not write, and ignores when it reads.
const ADDED_FIELDS: [&str; 5] = ["for", "invalid", "by", "key", "marks"];

fn golden(name: &str) -> (Converter, Vec<Value>) {
    let text = read(format!("testdata/golden/{name}.yaml"));
    let converter = Converter::builder()
        .rules(Rules::from_yaml(&text).unwrap())
        .build()
        .unwrap();
    let cases = documents(&text).pop().unwrap()["cases"].take();
    (converter, cases.as_array().unwrap().clone())
}

/// The cases that are still written, and not only read.
fn writable(mut cases: Vec<Value>) -> Vec<Value> {
    cases.retain(|case| case["readOnly"] != true);
    assert!(!cases.is_empty());
    cases
}

/// Converts `object` to the version of `other`.
fn like(converter: &Converter, object: &Value, other: &Value) -> Value {
    converter
        .convert(object, other["apiVersion"].as_str().unwrap())
        .unwrap()
}

/// The object with its annotations parsed, and without the fields that were added to the format.
fn as_first_released(object: &Value) -> Value {
    fn strip(value: &mut Value) {
        if let Some(fields) = value.as_object_mut() {
            fields.retain(|name, _| !ADDED_FIELDS.contains(&name.as_str()));
        }
        for name in ["parts", "lists"] {
            if let Some(Value::Array(items)) = value.get_mut(name) {
                for item in items {
                    strip(item);
                }
            }
        }
    }
    let mut object = object.clone();
    for value in object["metadata"]["annotations"]
        .as_object_mut()
        .unwrap()
        .values_mut()
    {
        *value = serde_json::from_str(value.as_str().unwrap()).unwrap();
        strip(value);
    }
    object
}

#[test]
fn every_stored_case_opens_whole() {
    for name in [
        "annotations-format-1",
        "annotations-format-1-additions",
        "annotations-format-1-earlier-readings",
    ] {
        let (converter, cases) = golden(name);
        assert!(cases.len() >= 4, "{name}");
        for case in cases {
            assert_eq!(
                visible(&like(&converter, &case["stored"], &case["object"])),
                case["object"],
                "{name}"
            );
        }
    }
}

#[test]
fn all_that_the_first_release_wrote_is_still_written() {
    let (converter, cases) = golden("annotations-format-1");
    for case in writable(cases) {
        let written = like(&converter, &case["object"], &case["stored"]);
        assert_eq!(
            as_first_released(&written),
            as_first_released(&case["stored"])
        );
        assert_eq!(
            like(&converter, &case["stored"], &case["object"]),
            case["object"]
        );
    }
}

#[test]
fn the_additions_are_written_byte_for_byte_and_survive_their_edits() {
    let (converter, cases) = golden("annotations-format-1-additions");
    for case in writable(cases) {
        assert_eq!(
            like(&converter, &case["object"], &case["stored"]),
            case["stored"]
        );
        if let Some(spec) = case.get("written") {
            let mut written = case["stored"].clone();
            written["spec"] = spec.clone();
            assert_eq!(
                like(&converter, &written, &case["object"])["spec"],
                case["read"]
            );
        }
    }
}
