//! The guard's answers to single reviews. `cluster::guard` has it behind a real API server.

use base64::{Engine, prelude::BASE64_STANDARD};
use hubspoke::{Admission, AdmissionBuilder, Converter, Rules};
use serde_json::{Value, json};

use crate::support::{things::*, *};

fn converter() -> Converter {
    let rules = Rules::from_yaml(&read(THINGS)).unwrap();
    Converter::builder().rules(rules).build().unwrap()
}

fn request(old: &Value, new: &Value, manager: &str) -> Value {
    let operation = if old.is_null() { "CREATE" } else { "UPDATE" };
    json!({"uid": "u", "operation": operation, "object": new, "oldObject": old, "options": {"fieldManager": manager}})
}

/// The response, and the object with its patch.
fn answer(builder: AdmissionBuilder, mut request: Value) -> (Value, Value) {
    let review =
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
    let admission = builder.build(&converter()).unwrap();
    let answer = admission.review(Some("/hubspoke-guard/mutate"), review.to_string(), &[]);
    let response = serde_json::from_str::<Value>(&answer.unwrap()).unwrap()["response"].take();
    let mut object = request["object"].take();
    if let Some(patch) = response["patch"].as_str() {
        let patch: json_patch::Patch =
            serde_json::from_slice(&BASE64_STANDARD.decode(patch).unwrap()).unwrap();
        json_patch::patch(&mut object, &patch).unwrap();
    }
    (response, object)
}

fn guard(old: &Value, new: &Value) -> (Value, Value) {
    answer(Admission::builder(), request(old, new, "client"))
}

fn annotated(annotations: Value) -> Value {
    let mut object = thing("v1", "t", json!({"size": 1}));
    object["metadata"]["annotations"] = annotations;
    object
}

fn zone(value: Value) -> Value {
    annotated(json!({ZONE_KEY: format!(r#"{{"v":1,"value":{value},"noPlace":true}}"#)}))
}

fn entry(manager: &str, operation: &str, version: &str, fields: Value) -> Value {
    json!({"manager": manager, "operation": operation, "apiVersion": format!("example.com/{version}"), "fieldsType": "FieldsV1", "fieldsV1": fields})
}

#[test]
fn a_new_hidden_value_must_pass_its_own_version() {
    let excused = json!({"v": 1, "value": "x".repeat(30), "noPlace": true, "invalid": true});
    for (object, cause) in [
        (
            zone("restricted".into()),
            "as v2, spec.zone: that zone is closed",
        ),
        (
            zone("x".repeat(30).into()),
            "spec.zone: it does not fit the schema's length in v2",
        ),
        (
            zone(7.into()),
            "spec.zone: it does not fit the schema's type in v2",
        ),
        (
            annotated(json!({ZONE_KEY: excused.to_string()})),
            "as v2, spec.zone: it does not fit the schema's length",
        ),
        (
            annotated(json!({ZONE_KEY: "garbage"})),
            "\"spec.zone\" of v2 cannot be read",
        ),
    ] {
        let (response, _) = guard(&Value::Null, &object);
        assert_eq!(response["allowed"], false, "{object}");
        contains(response["status"]["message"].as_str().unwrap(), &[cause]);
    }
    let (response, object) = guard(&Value::Null, &zone("z".into()));
    assert_eq!(response, json!({"uid": "u", "allowed": true}));
    assert_eq!(object, zone("z".into()));
}

#[test]
fn a_create_takes_nothing_but_the_spec_of_other_versions() {
    let value = r#"{"v":1,"value":true}"#;
    for key in [
        "v2.thing.hubspoke.dev/status.ready",
        "v1.thing.hubspoke.dev/spec.tls.enabled",
        "v9.thing.hubspoke.dev/spec.unknown",
    ] {
        let other_kind = "v2.other.hubspoke.dev/spec.zone";
        let (response, object) = guard(
            &Value::Null,
            &annotated(json!({key: value, other_kind: value})),
        );
        assert_eq!(object, annotated(json!({other_kind: value})));
        contains(&response["warnings"].to_string(), &["dropped", key]);
    }
}

#[test]
fn passing_for_an_apply_or_for_migrate_gives_no_right_to_write() {
    let owned = json!({"f:metadata": {"f:annotations": {format!("f:{ZONE_KEY}"): {}}}});
    for manager in ["client", "hubspoke-migrate"] {
        let mut old = zone("z".into());
        let update = entry(manager, "Update", "v1", owned.clone());
        old["metadata"]["managedFields"] = json!([update]);
        let mut forged = zone("other".into());
        let apply = entry(manager, "Apply", "v1", json!({"f:spec": {"f:size": {}}}));
        for entries in [json!([apply, update]), Value::Null] {
            forged["metadata"]["managedFields"] = entries;
            let (_, object) = answer(Admission::builder(), request(&old, &forged, manager));
            assert_eq!(
                object["metadata"]["annotations"],
                old["metadata"]["annotations"]
            );
        }
    }
}

#[test]
fn it_refuses_a_wipe_of_managed_fields_and_not_the_end_of_the_last_owned_field() {
    let mut old = zone("z".into());
    old["metadata"]["managedFields"] = json!([entry(
        "new",
        "Apply",
        "v2",
        json!({"f:spec": {"f:zone": {}}})
    )]);
    let (response, _) = guard(&old, &zone("z".into()));
    contains(
        &response["status"].to_string(),
        &["would erase managedFields"],
    );

    let (response, object) = guard(&old, &thing("v1", "t", json!({"size": 1})));
    assert_eq!((&response["allowed"], object), (&json!(true), old));
}

#[test]
fn an_object_that_was_served_without_its_hidden_fields_keeps_its_label() {
    let bare = thing("v1", "t", json!({"size": 1}));
    let mut old = bare.clone();
    old["metadata"]["labels"] = json!({"hubspoke.dev/overflow": "true"});
    assert_eq!(guard(&old, &bare).1, old);
}

#[test]
fn turned_off_it_still_answers_and_changes_nothing() {
    let off = Admission::builder().disable("hubspoke-guard");
    let replace = request(&zone("z".into()), &thing("v1", "t", json!({})), "client");
    assert_eq!(answer(off, replace).0, json!({"uid": "u", "allowed": true}));
}

#[test]
fn check_names_a_stored_field_that_is_dropped_and_a_hidden_password() {
    let folder = Folder::new();
    let text = read(THINGS)
        .replace(
            "hub: spec.replicas}",
            "hub: spec.replicas}\n        - {hub: spec.zone, drop: true}",
        )
        .replace(
            "tier: {type: string}",
            "tier: {type: string, format: password}",
        );
    let password = "`spec.tier` of Thing v3 is a password, and v1 shows it in an annotation";
    for (storage, is_named) in [("v1", false), ("v2", true), ("v3", true)] {
        let mut all = documents(&text);
        for version in all[1]["spec"]["versions"].as_array_mut().unwrap() {
            version["storage"] = (version["name"] == storage).into();
        }
        let file = folder.write("things.yaml", format!("{}\n---\n{}", all[0], all[1]));
        let checked = run(&mut hubspoke(&["check", "-c", &file]), "")
            .exits(0)
            .says(&[password]);
        let dropped =
            format!("`spec.zone` of Thing {storage} is stored and dropped: any write through v1");
        assert_eq!(
            format!("{}{}", checked.out, checked.err).contains(&dropped),
            is_named,
            "{checked:?}"
        );
    }
}
