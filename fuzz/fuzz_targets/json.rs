//! The JSON tree accepts what serde_json accepts, and means the same by it.
#![no_main]

use std::sync::LazyLock;

use hubspoke::Converter;
use hubspoke_fuzz::{document, schemaless};
use serde_json::{Value, json};

/// The rules make the tree open some containers and write them anew.
static CONVERTER: LazyLock<Converter> = LazyLock::new(|| {
    let opens = |path: &str| json!({"at": path, "as": "same"});
    schemaless(&document(json!([
        opens("spec.*.*"),
        opens("spec[].*"),
        opens("spec.*[]")
    ])))
    .unwrap()
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let object = format!(r#"{{"apiVersion":"example.com/v1","kind":"Thing","spec":{text}}}"#);
    let request =
        format!(r#"{{"uid":"u","desiredAPIVersion":"example.com/v2","objects":[{object}]}}"#);
    let body = format!(
        r#"{{"apiVersion":"apiextensions.k8s.io/v1","kind":"ConversionReview","request":{request}}}"#
    );
    let ours = CONVERTER.review(body.as_str());
    match (
        serde_json::from_str::<Value>(&body),
        serde_json::from_str::<Value>(text),
    ) {
        (Ok(_), Ok(value)) => {
            let answer: Value = serde_json::from_str(&ours.unwrap()).unwrap();
            assert_eq!(answer["response"]["convertedObjects"][0]["spec"], value);
        }
        // The tree keeps numbers as text, nests deeper, and takes half a surrogate pair as Go does.
        (Err(error), _)
            if ![
                "out of range",
                "recursion",
                "surrogate",
                "end of hex escape",
            ]
            .iter()
            .any(|limit| error.to_string().contains(limit)) =>
        {
            assert!(ours.is_err())
        }
        _ => {}
    }
});
