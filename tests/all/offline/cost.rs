//! No object may cost more than its size allows, or keep the others from being read.

use std::process::Command;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{edited, keyed_list_of, list_of, pair, thing, to};
use crate::support::*;

const GOLDEN: &str = "testdata/golden/annotations-format-1.yaml";

fn compressed(text: &str) -> String {
    let deflated = miniz_oxide::deflate::compress_to_vec(text.as_bytes(), 6);
    json!({"v": 1, "deflate": BASE64_STANDARD.encode(deflated)}).to_string()
}

fn repeated(part: &str, count: usize) -> String {
    vec![part; count].join(",")
}

#[test]
fn an_annotation_that_would_cost_too_much_stays_as_it_is_and_the_read_succeeds() {
    let long_name = ["own"; 15].join(".");
    let many_steps = repeated("0", 200);
    let long_key = "k".repeat(500_000);
    let folder = Folder::new();
    for (name, text) in [
        (
            "spec.steps",
            format!(
                r#"{{"parts":[{}]}}"#,
                repeated(r#"{"path":[],"at":0}"#, 200_000)
            ),
        ),
        (
            &long_name,
            format!(
                r#"{{"parts":[],"lists":[{}]}}"#,
                repeated(r#"{"path":[],"items":""}"#, 170_000)
            ),
        ),
        (
            "spec.own",
            format!(
                r#"{{"parts":[{}]}}"#,
                repeated(&format!(r#"{{"path":[{many_steps}],"at":0}}"#), 9_000)
            ),
        ),
        (
            "spec.steps",
            format!(r#"{{"order":[{}]}}"#, repeated("0", 2_000_000)),
        ),
        (
            "spec.steps",
            format!(r#"{{"value":[{}]}}"#, repeated("{}", 1_300_000)),
        ),
        (
            "spec.steps",
            format!(
                r#"{{"parts":[],"lists":[{{"path":[],"items":"{}"}}]}}"#,
                "a ".repeat(2_000_000)
            ),
        ),
        (
            "spec.own",
            format!(r#"{{"value":"{}"}}"#, long_key.repeat(9)),
        ),
    ] {
        let mut stored = thing("v2", json!({"seconds": 5}));
        let annotations = json!({format!("v1.thing.hubspoke.dev/{name}"): compressed(&text)});
        stored["metadata"]["annotations"] = annotations.clone();
        let file = folder.write("review.json", review(&[stored], "v1"));

        let mut capped = Command::new("sh");
        capped.args([
            "-c",
            r#"ulimit -d 100000 && exec "$@""#,
            "sh",
            env!("CARGO_BIN_EXE_hubspoke"),
        ]);
        let ran = run(capped.args(["replay", "-c", GOLDEN, &file]), "").exits(0);
        let read = &ran.json()["response"]["convertedObjects"][0];
        assert_eq!(read["spec"], json!({"timeout": "5s"}));
        assert_eq!(read["metadata"]["annotations"], annotations);
        ran.says(&["more work than its size allows"]);
    }
}

#[test]
fn a_long_key_over_many_hidden_leaves_overflows_and_is_never_spelled_for_each() {
    let converter = pair(
        "",
        "{}",
        "{own: {x-kubernetes-preserve-unknown-fields: true}}",
    );
    let leaves: Value = (0..20_000)
        .map(|number| (format!("f{number}"), json!(1)))
        .collect();
    let read = to(
        &converter,
        &thing("v2", json!({"own": {"k".repeat(500_000): leaves}})),
        "v1",
    );
    assert_eq!(
        read["metadata"]["labels"],
        json!({"hubspoke.dev/overflow": "true"})
    );
}

#[test]
fn the_overflow_label_on_a_stored_object_fails_neither_a_read_nor_a_write() {
    let converter = pair(
        "",
        "{a: {type: string}}",
        "{a: {type: string}, b: {type: string}}",
    );
    let mut stored = thing("v2", json!({"a": "x", "b": "y"}));
    stored["metadata"]["labels"] = json!({"hubspoke.dev/overflow": "true", "app": "web"});
    assert_eq!(
        to(&converter, &stored, "v1")["metadata"]["labels"],
        json!({"app": "web"})
    );
    assert_eq!(edited(&converter, &stored, |_| {}), stored["spec"]);
}

#[test]
fn the_leaves_of_the_largest_collection_are_packed_before_an_object_overflows() {
    let lists = |hidden: &str| {
        let list = keyed_list_of("name", &format!("name: {{type: string}}{hidden}"));
        format!("{{many: {list}, few: {list}}}")
    };
    let converter = pair("", &lists(""), &lists(", protocol: {type: string}"));
    let ports = |count: usize| -> Value {
        (0..count)
            .map(|number| json!({"name": format!("p{number}"), "protocol": "TCP"}))
            .collect()
    };
    let stored = thing("v2", json!({"many": ports(5000), "few": ports(2)}));
    let annotations = to(&converter, &stored, "v1")["metadata"]["annotations"].take();
    assert_eq!(annotations.as_object().unwrap().len(), 3);

    let spec = edited(&converter, &stored, |spec| {
        _ = spec["many"].as_array_mut().unwrap().remove(0)
    });
    assert_eq!(
        spec["many"].as_array().unwrap()[..],
        stored["spec"]["many"].as_array().unwrap()[1..]
    );
}

/// The object with other annotations that leave this many bytes.
fn crowded(mut object: Value, room: usize) -> Value {
    object["metadata"]["annotations"] = json!({"n": "x".repeat(256 * 1024 - 1 - room)});
    object
}

#[test]
fn a_spelling_gives_way_and_a_value_does_not() {
    let converter = pair(
        "- {at: spec.wait, as: durationSeconds}",
        "{wait: {type: string}}",
        "{wait: {type: integer}}",
    );
    let full = |wait: &str| crowded(thing("v1", json!({"wait": wait})), 20);
    assert_eq!(
        edited(&converter, &full("90m"), |_| {}),
        json!({"wait": "1h30m0s"})
    );
    let refused = converter
        .convert(&full("1500ms"), "example.com/v2")
        .unwrap_err();
    contains(&refused.to_string(), &["do not fit", "spec.wait"]);
}

#[test]
fn marks_give_way_so_that_what_fitted_without_them_still_does() {
    let visible = "image: {type: string}, host: {type: string}";
    let converter = pair(
        "",
        &format!(
            "{{steps: {}}}",
            list_of(&format!("{visible}, own: {{type: string}}"))
        ),
        &format!("{{steps: {}}}", list_of(visible)),
    );
    let step = |number: usize| json!({"image": format!("i{number}"), "host": format!("h{number}")});
    let mut steps: Value = (0..100).map(step).collect();
    steps[0]["own"] = "x".into();
    let object = crowded(thing("v1", json!({"steps": steps})), 1300);
    assert_eq!(edited(&converter, &object, |_| {}), object["spec"]);
}

#[test]
fn equal_items_that_compress_to_almost_nothing_still_come_back() {
    let converter = pair("", "{own: {type: array, items: {type: integer}}}", "{}");
    let object = thing("v1", json!({"own": vec![0; 250_000]}));
    assert!(edited(&converter, &object, |_| {}) == object["spec"]);
}
