//! What only shows after the API server has pruned, defaulted or validated our answer.

use serde_json::{Value, json};

use crate::support::{apiserver::*, install::serve_by_url, process::*, *};

const OLD: &str = r"
plain: {type: string}
timeout: {type: string}
open: &open {type: object, x-kubernetes-preserve-unknown-fields: true}
deep: *open
embedded: *open
both: {type: object, x-kubernetes-preserve-unknown-fields: true, x-kubernetes-embedded-resource: true}
maybe: {type: integer, nullable: true}
steps: {type: array, items: {type: object, properties: {name: {type: string}, own: {type: string}}}}
ports: {type: array, items: {type: object, properties: {name: {type: string}, number: {type: integer}}}}
price: {type: number, multipleOf: 0.01}
tag: {type: string, pattern: '^\<[a-z&&]+\>$'}
";

const NEW: &str = r"
plain: {type: string}
timeoutSeconds: {type: integer}
open: {type: object, additionalProperties: true}
deep: {type: object, x-kubernetes-preserve-unknown-fields: true}
embedded: &resource {type: object, x-kubernetes-preserve-unknown-fields: true, x-kubernetes-embedded-resource: true}
both: *resource
maybe: {type: integer}
steps:
  type: array
  items:
    type: object
    properties:
      name: {type: string}
      options: {type: object, default: {a: 1}, properties: {a: {type: integer}, b: {type: integer, default: 2}}}
ports:
  type: array
  x-kubernetes-list-type: map
  x-kubernetes-list-map-keys: [name]
  items: {type: object, required: [name], properties: {name: {type: string}, number: {type: integer}}}
";

const PLUGIN: &str = "
apiVersion: hubspoke.dev/v1
kind: Admission
metadata: {name: defaults}
spec:
  resource: {apiVersion: example.com/v2, kind: Thing}
  mutations: [{default: spec.timeoutSeconds, value: 600}]
";

fn things(version: &str, name: &str) -> String {
    at("things", version, name)
}

fn apply(cluster: &Cluster, manager: &str, object: &Value) -> Value {
    let version = object["apiVersion"]
        .as_str()
        .unwrap()
        .strip_prefix("example.com/")
        .unwrap();
    let path = format!(
        "{}?fieldManager={manager}",
        things(version, object["metadata"]["name"].as_str().unwrap())
    );
    cluster
        .call("PATCH", &path, "application/apply-patch+yaml", object)
        .unwrap()
}

fn resource(metadata: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Any", "metadata": metadata})
}

#[test]
fn nothing_is_lost_to_what_the_api_server_does_around_a_conversion() {
    let (cluster, mut crd) = (
        Cluster::start(),
        thing_crd(&[with_spec(OLD), with_spec(NEW)]),
    );
    let rules =
        thing_rules("- {spoke: spec.timeout, hub: spec.timeoutSeconds, as: durationSeconds}");
    let config = cluster
        .folder
        .write("config.yaml", format!("{rules}---\n{crd}\n---{PLUGIN}"));
    let (server, conversion, _) =
        serve_by_url(hubspoke(&["serve", "-c", &config]), &cluster.folder);
    crd["spec"]["conversion"] = conversion.clone();
    cluster.install(&crd);

    values_come_back(&cluster);
    ownership_survives_retirement(&cluster, &config);
    a_default_replaces_no_unconvertible_value(
        &cluster,
        &server,
        &conversion["webhook"]["clientConfig"],
    );

    // serde_json reads 128 levels, so this one is sent and read as text.
    let nested = format!("{}1{}", "{\"a\":".repeat(1000), "}".repeat(1000));
    let deep = object("Thing", "v2", "deep", json!({"deep": "NESTED"}))
        .to_string()
        .replace("\"NESTED\"", &nested);
    cluster
        .kubectl(&["create", "--raw", &things("v2", ""), "-f", "-"], &deep)
        .exits(0);
    cluster
        .kubectl(&["get", "--raw", &things("v1", "")], "")
        .exits(0)
        .says(&[&nested]);
}

fn values_come_back(cluster: &Cluster) {
    let cases = [
        ("open", json!({"a": 1, "b": {"c": 2}, "d": [{"e": 3}]})),
        (
            "embedded",
            resource(json!({"name": 5, "custom": "kept", "labels": {}})),
        ),
        ("maybe", Value::Null),
        (
            "steps",
            json!([{"name": "a", "own": "1"}, {"name": "b", "own": "2"}]),
        ),
        ("ports", json!([{"number": 1}, {"name": "b", "number": 2}])),
        ("price", json!(1234567.17)),
        ("tag", json!("<a&b>")),
    ];
    for (name, value) in cases {
        apply(
            cluster,
            "new",
            &object("Thing", "v2", name, json!({"plain": "first"})),
        );
        let patch = json!([{"op": "add", "path": format!("/spec/{name}"), "value": value}]);
        cluster
            .call("PATCH", &things("v1", name), JSON_PATCH, &patch)
            .unwrap();
        let stored = apply(
            cluster,
            "new",
            &object("Thing", "v2", name, json!({"plain": "second"})),
        );
        assert!(
            stored["metadata"]["managedFields"]
                .as_array()
                .unwrap()
                .iter()
                .any(|entry| entry["manager"] == "new")
        );
        assert_eq!(
            cluster.get(&things("v1", name))["spec"],
            json!({"plain": "second", name: value}),
            "{stored}"
        );
    }

    let mut annotated = object("Thing", "v1", "annotated", json!({}));
    annotated["metadata"]["annotations"] = json!({"empty": null});
    assert_eq!(
        apply(cluster, "old", &annotated)["metadata"]["annotations"],
        json!({"empty": ""})
    );
}

/// After the migration, the same manager can still remove what it applied through the old version.
fn ownership_survives_retirement(cluster: &Cluster, config: &str) {
    let owner = json!({"apiVersion": "v1", "kind": "Any", "name": "o", "uid": "u"});
    let more = json!({
        "both": resource(json!({"finalizers": ["example.com/a"], "ownerReferences": [owner]})),
        "deep": {"a": {"b": {"c": 1}}, "z": 1},
    });
    let less =
        json!({"both": resource(json!({"finalizers": ["example.com/b"]})), "deep": {"z": 1}});
    apply(cluster, "owner", &object("Thing", "v1", "owned", more));
    let flags = ["--retire", "v1", "--wait=0s", "--yes", "--backup=-"];
    cluster
        .hubspoke(&[&["migrate", "things.example.com", "-c", config], &flags[..]].concat())
        .exits(0);
    assert_eq!(
        apply(
            cluster,
            "owner",
            &object("Thing", "v2", "owned", less.clone())
        )["spec"],
        less
    );
}

/// The API server converts for a webhook of another version, so the plugin gets only the annotation.
fn a_default_replaces_no_unconvertible_value(cluster: &Cluster, server: &Server, client: &Value) {
    let url = format!("https://{}/mutate-example-com-v2-thing", server.address);
    let webhook = json!({
        "name": "defaults.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": {"url": url, "caBundle": client["caBundle"]},
        "rules": [{"apiGroups": ["example.com"], "apiVersions": ["v2"], "operations": ["*"], "resources": ["things"]}],
    });
    let configuration = json!({"metadata": {"name": "defaults"}, "webhooks": [webhook]});
    cluster.create(
        "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations",
        &configuration,
    );
    wait_for("the default", || {
        cluster.merge(&things("v1", "annotated"), json!({}))["spec"]["timeout"] == "10m0s"
    });

    cluster.create(
        &things("v1", ""),
        &object("Thing", "v1", "soon", json!({"timeout": "soon"})),
    );
    for version in ["v1", "v2"] {
        cluster.merge(
            &things(version, "soon"),
            json!({"metadata": {"labels": {"through": version}}}),
        );
        assert_eq!(
            cluster.get(&things("v1", "soon"))["spec"],
            json!({"timeout": "soon"})
        );
    }
}
