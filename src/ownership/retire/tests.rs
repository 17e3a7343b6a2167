//! Entries of the `Thing` in the golden rules, whose `pools` are a list in v1 and a map in v2.

use serde_json::{Value, json};

use super::retire;
use crate::{Converter, Rules, json::Node};

const RULES: &str = include_str!("../../../testdata/golden/annotations-format-1.yaml");

/// What an entry at `from` owns of `spec` after it has moved to the other version, which `spec` is in.
fn retired(from: &str, operation: &str, spec: Value, fields: Value) -> Value {
    let rules = Rules::from_yaml(RULES).unwrap();
    let converter = Converter::builder().rules(rules).build().unwrap();
    let route = converter.routes().next().unwrap();
    let to = if from == "v1" { "v2" } else { "v1" };
    let from = route.version(from).unwrap();
    let to = route.version(to).unwrap();

    let entry = json!({
        "manager": "m",
        "operation": operation,
        "apiVersion": from.api_version,
        "fieldsV1": fields,
    });
    let object = json!({
        "apiVersion": to.api_version,
        "kind": "Thing",
        "metadata": {"managedFields": [entry]},
        "spec": spec,
    });
    let entries = retire(route, &Node::from(&object), from, to).unwrap();
    match entries.first() {
        Some(entry) => entry.to_value()["fieldsV1"]["f:spec"].take(),
        None => Value::Null,
    }
}

/// The same for an applier that owns nothing outside `spec`.
fn translated(from: &str, spec: Value, owned: Value) -> Value {
    retired(from, "Apply", spec, json!({"f:spec": owned}))
}

#[test]
fn an_item_and_a_map_entry_become_each_other_and_nothing_else() {
    let item = json!({"f:pools": {"k:{\"name\":\"m\"}": {".": {}, "f:name": {}}}});
    let entry = json!({"f:pools": {"f:m": {}}});

    let as_map = json!({"pools": {"m": {}, "n": {}}});
    assert_eq!(translated("v1", as_map, item.clone()), entry);

    let as_list = json!({"pools": [{"name": "m"}, {"name": "n"}]});
    assert_eq!(translated("v2", as_list, entry), item);
}

#[test]
fn owning_a_packed_annotation_becomes_owning_each_of_its_leaves() {
    let annotation =
        json!({"f:metadata": {"f:annotations": {"f:v1.thing.hubspoke.dev/spec.pools": {}}}});
    let pools: Value = (0..2500)
        .map(|number| json!({"name": format!("p{number:04}"), "own": "x"}))
        .collect();

    let owned = retired("v2", "Update", json!({"pools": pools}), annotation);
    let pools = &owned["f:pools"];
    assert_eq!(pools.as_object().unwrap().len(), 2500);
    assert_eq!(pools[r#"k:{"name":"p0007"}"#], json!({"f:own": {}}));
}

#[test]
fn an_applied_empty_object_stays_owned_and_an_emptied_parent_does_not() {
    let spec = json!({"ref": {"name": "n"}, "steps": [{"run": "a"}, {"run": "b"}]});

    let applied = json!({"f:ref": {}, "f:steps": {}});
    assert_eq!(translated("v1", spec.clone(), applied.clone()), applied);

    let emptied = json!({".": {}, "f:ref": {".": {}, "f:kind": {}}});
    assert_eq!(translated("v1", spec, emptied), Value::Null);
}

#[test]
fn nobody_owns_the_map_of_annotations_once_its_last_one_is_retired() {
    let rules = Rules::from_yaml(RULES).unwrap();
    let converter = Converter::builder().rules(rules).build().unwrap();
    let route = converter.routes().next().unwrap();
    let [from, to] = ["v1", "v2"].map(|version| route.version(version).unwrap());
    let key = "v1.thing.hubspoke.dev/spec.gone";
    let owned = json!({"f:metadata": {"f:annotations": {".": {}, format!("f:{key}"): {}}}});
    let entry = json!({"manager": "m", "operation": "Update", "apiVersion": to.api_version, "fieldsV1": owned});
    for (annotations, entries_left) in [(json!({key: "{}"}), 0), (json!({key: "{}", "a": "b"}), 1)]
    {
        let metadata = json!({"annotations": annotations, "managedFields": [entry]});
        let object = json!({"apiVersion": to.api_version, "kind": "Thing", "metadata": metadata});
        let entries = retire(route, &Node::from(&object), from, to).unwrap();
        assert_eq!(entries.len(), entries_left);
    }
}
