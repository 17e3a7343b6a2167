//! No annotation fails a conversion, overrides a visible field, or costs more than its size allows.
//!
//! Each line is a name, a space and a value. In a value, `<N|TEXT>` stands for N copies of TEXT, and a
//! value that has such a run is compressed. So a short input can ask for much work.
//! Run it with `-rss_limit_mb=256 -timeout=1`.
#![no_main]

use base64::{Engine, prelude::BASE64_STANDARD};
use hubspoke_fuzz::{GOLDEN, thing};
use serde_json::{Value, json};

/// Instrumented code is ten times slower, so more would not be read in a second although it is
/// allowed. The tests of cost have annotations at the limit of 4 MiB.
const MAX_EXPANDED_BYTES: usize = 128 * 1024;

fn expanded(mut value: &str, room: &mut usize) -> Option<String> {
    let mut text = String::new();
    while let Some((before, rest)) = value.split_once('<') {
        let (run, after) = rest.split_once('>')?;
        let (count, unit) = run.split_once('|')?;
        let count = count.parse::<usize>().ok()?.min(*room / unit.len().max(1));
        *room -= count * unit.len();
        text.extend([before, &unit.repeat(count)]);
        value = after;
    }
    (!text.is_empty()).then(|| text + value)
}

fn compressed(text: &str) -> String {
    let deflated = miniz_oxide::deflate::compress_to_vec(text.as_bytes(), 1);
    json!({"v": 1, "deflate": BASE64_STANDARD.encode(deflated)}).to_string()
}

/// As text, since a `Value` of a large result would take more memory than the conversion.
fn convert(object: &str, to: &str) -> String {
    let request =
        format!(r#"{{"uid":"u","desiredAPIVersion":"example.com/{to}","objects":[{object}]}}"#);
    let review = format!(
        r#"{{"apiVersion":"apiextensions.k8s.io/v1","kind":"ConversionReview","request":{request}}}"#
    );
    GOLDEN.review(review).unwrap()
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let spec = json!({"seconds": 90, "ref": {"name": "n"}, "pools": {"a": {}, "b": {}}, "steps": [{"run": "a"}, {"run": "b"}], "repositories": ["g"]});
    let mut object = thing("v2", spec);
    let mut room = MAX_EXPANDED_BYTES;
    let mut annotations = serde_json::Map::new();
    for (name, value) in text.lines().filter_map(|line| line.split_once(' ')) {
        let value = expanded(value, &mut room).map_or(value.to_owned(), |text| compressed(&text));
        annotations.insert(format!("v1.thing.hubspoke.dev/{name}"), value.into());
    }
    object["metadata"]["annotations"] = Value::Object(annotations);

    let answer = convert(&object.to_string(), "v1");
    let (_, objects) = answer
        .split_once(r#""convertedObjects":["#)
        .expect("the read succeeds");
    let (old, _) = objects.rsplit_once(r#"],"result""#).unwrap();
    assert!(old.contains(r#""name":"n""#));
    convert(old, "v2");
});
