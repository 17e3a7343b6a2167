//! What the targets share. They go through the public API, as every input does.

use std::sync::LazyLock;

use hubspoke::{Converter, Problems, Rules};
use serde_json::{Value, json};

/// Has a field for each form of annotation.
pub static GOLDEN: LazyLock<Converter> = LazyLock::new(|| {
    let rules = Rules::from_yaml(include_str!(
        "../../testdata/golden/annotations-format-1.yaml"
    ));
    Converter::builder().rules(rules.unwrap()).build().unwrap()
});

/// Things without a schema, in v1 and v2.
pub fn schemaless(rules: &str) -> Result<Converter, Problems> {
    let versions = json!([{"name": "v1"}, {"name": "v2", "storage": true}]);
    let spec = json!({"group": "example.com", "names": {"kind": "Thing"}, "versions": versions});
    let crd = json!({"metadata": {"name": "things.example.com"}, "spec": spec});
    Converter::builder()
        .rules(Rules::from_yaml(rules)?)
        .crd(crd)
        .build()
}

pub fn document(rules: Value) -> String {
    let spec = json!({"hub": "v2", "spokes": {"v1": {"rules": rules}}});
    json!({"apiVersion": "hubspoke.dev/v1", "kind": "Conversion", "metadata": {"name": "things.example.com"}, "spec": spec}).to_string()
}

pub fn thing(version: &str, spec: Value) -> Value {
    json!({"apiVersion": format!("example.com/{version}"), "kind": "Thing", "metadata": {"name": "t"}, "spec": spec})
}

pub fn assert_round_trip(converter: &Converter, spec: Value) {
    let old = thing("v1", spec);
    let new = converter.convert(&old, "example.com/v2").unwrap();
    assert_eq!(
        converter.convert(&new, "example.com/v1").unwrap()["spec"],
        old["spec"],
        "through {new}"
    );
}
