//! What only shows after the API server has pruned, defaulted or validated our answer.

use serde_json::{Value, json};

use super::shared::scenarios;
use crate::support::{apiserver::*, install::serve_by_url, process::*, things::*, *};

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

scenarios!(Things: with_awkward_schemas => [
    unknown_fields_come_back_from_a_map_that_prunes_them,
    odd_metadata_comes_back_from_an_embedded_resource,
    a_null_comes_back_from_a_field_that_is_not_nullable,
    hidden_fields_come_back_to_items_that_were_defaulted,
    an_item_without_its_key_comes_back_from_a_keyed_list,
    a_multiple_of_a_fraction_comes_back,
    a_match_of_a_go_pattern_comes_back,
    a_null_annotation_becomes_empty,
    a_thousand_levels_of_nesting_convert,
    a_manager_can_remove_what_it_applied_through_a_retired_version,
]);

/// Things with the schemas `OLD` and `NEW`. The API server does not call `PLUGIN` yet.
struct Things {
    server: Server,
    cluster: Cluster,
    /// The file with the rules, the CRD and the plugin.
    config: String,
}

fn with_awkward_schemas() -> Things {
    let cluster = Cluster::start();
    let mut crd = thing_crd(&[with_spec(OLD), with_spec(NEW)]);
    let rules =
        thing_rules("- {spoke: spec.timeout, hub: spec.timeoutSeconds, as: durationSeconds}");
    let config = cluster
        .folder
        .write("config.yaml", format!("{rules}---\n{crd}\n---{PLUGIN}"));
    let (server, conversion, _) =
        serve_by_url(hubspoke(&["serve", "-c", &config]), &cluster.folder);
    crd["spec"]["conversion"] = conversion;
    cluster.install(&crd);
    Things {
        server,
        cluster,
        config,
    }
}

impl Things {
    /// Writes the field through v1 and another through v2. Both must then show in v1.
    #[track_caller]
    fn assert_comes_back(&self, field: &str, value: Value) {
        let cluster = &self.cluster;
        let apply = |plain: &str| {
            let object = thing("v2", field, json!({"plain": plain}));
            cluster.apply_thing("new", &object).unwrap()
        };
        apply("first");
        let addition = json!([{"op": "add", "path": format!("/spec/{field}"), "value": value}]);
        cluster.json_patch(&at("things", "v1", field), addition);
        let stored = apply("second");

        contains(&owned_by(&stored, "new"), &["f:plain"]);
        assert_eq!(
            cluster.thing("v1", field)["spec"],
            json!({"plain": "second", field: value}),
            "{stored}"
        );
    }
}

fn unknown_fields_come_back_from_a_map_that_prunes_them(things: &Things) {
    things.assert_comes_back("open", json!({"a": 1, "b": {"c": 2}, "d": [{"e": 3}]}));
}

fn odd_metadata_comes_back_from_an_embedded_resource(things: &Things) {
    let metadata = json!({"name": 5, "custom": "kept", "labels": {}});
    things.assert_comes_back("embedded", resource(metadata));
}

fn a_null_comes_back_from_a_field_that_is_not_nullable(things: &Things) {
    things.assert_comes_back("maybe", Value::Null);
}

fn hidden_fields_come_back_to_items_that_were_defaulted(things: &Things) {
    let steps = json!([{"name": "a", "own": "1"}, {"name": "b", "own": "2"}]);
    things.assert_comes_back("steps", steps);
}

fn an_item_without_its_key_comes_back_from_a_keyed_list(things: &Things) {
    things.assert_comes_back("ports", json!([{"number": 1}, {"name": "b", "number": 2}]));
}

fn a_multiple_of_a_fraction_comes_back(things: &Things) {
    things.assert_comes_back("price", json!(1234567.17));
}

fn a_match_of_a_go_pattern_comes_back(things: &Things) {
    things.assert_comes_back("tag", json!("<a&b>"));
}

fn a_null_annotation_becomes_empty(Things { cluster, .. }: &Things) {
    let mut annotated = thing("v1", "annotated", json!({}));
    annotated["metadata"]["annotations"] = json!({"empty": null});
    let applied = cluster.apply_thing("old", &annotated).unwrap();
    assert_eq!(applied["metadata"]["annotations"], json!({"empty": ""}));
}

/// serde_json reads 128 levels, so this object is sent and read as text.
fn a_thousand_levels_of_nesting_convert(Things { cluster, .. }: &Things) {
    let nested = format!("{}1{}", "{\"a\":".repeat(1000), "}".repeat(1000));
    let deep = thing("v2", "deep", json!({"deep": "NESTED"}))
        .to_string()
        .replace("\"NESTED\"", &nested);
    cluster
        .kubectl(
            &["create", "--raw", &at("things", "v2", ""), "-f", "-"],
            &deep,
        )
        .exits(0);
    cluster
        .kubectl(&["get", "--raw", &at("things", "v1", "")], "")
        .exits(0)
        .says(&[&nested]);
    cluster.delete(&at("things", "v2", "deep"));
}

fn a_manager_can_remove_what_it_applied_through_a_retired_version(things: &Things) {
    let cluster = &things.cluster;
    let owner = json!({"apiVersion": "v1", "kind": "Any", "name": "o", "uid": "u"});
    let more = json!({
        "both": resource(json!({"finalizers": ["example.com/a"], "ownerReferences": [owner]})),
        "deep": {"a": {"b": {"c": 1}}, "z": 1},
    });
    let less =
        json!({"both": resource(json!({"finalizers": ["example.com/b"]})), "deep": {"z": 1}});
    cluster
        .apply_thing("owner", &thing("v1", "owned", more))
        .unwrap();

    let migrate = ["migrate", THINGS_CRD, "-c", &things.config];
    let flags = ["--retire=v1", "--wait=0s", "--yes", "--backup=-"];
    cluster.hubspoke(&[migrate, flags].concat()).exits(0);

    let applied = cluster.apply_thing("owner", &thing("v2", "owned", less.clone()));
    assert_eq!(applied.unwrap()["spec"], less);
}

/// The API server converts for a webhook of another version, so the plugin gets only the annotation.
#[test]
fn a_default_replaces_no_unconvertible_value() {
    let Things {
        cluster, server, ..
    } = &with_awkward_schemas();
    cluster.create_thing("v1", "blank", json!({}));
    register_the_plugin(cluster, server);
    wait_for("the default", || {
        cluster.merge(&at("things", "v1", "blank"), json!({}))["spec"]["timeout"] == "10m0s"
    });

    cluster.create_thing("v1", "soon", json!({"timeout": "soon"}));
    for version in ["v1", "v2"] {
        let label = json!({"metadata": {"labels": {"through": version}}});
        cluster.merge(&at("things", version, "soon"), label);
        assert_eq!(
            cluster.thing("v1", "soon")["spec"],
            json!({"timeout": "soon"})
        );
    }
}

fn register_the_plugin(cluster: &Cluster, server: &Server) {
    let crd = cluster.get(&format!("{CRDS}/{THINGS_CRD}"));
    let client = &crd["spec"]["conversion"]["webhook"]["clientConfig"];
    let url = format!("https://{}/mutate-example-com-v2-thing", server.address);
    let webhook = json!({
        "name": "defaults.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": {"url": url, "caBundle": client["caBundle"]},
        "rules": [{"apiGroups": ["example.com"], "apiVersions": ["v2"], "operations": ["*"], "resources": ["things"]}],
    });
    let configuration = json!({"metadata": {"name": "defaults"}, "webhooks": [webhook]});
    cluster.create(MUTATING, &configuration);
}

fn resource(metadata: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Any", "metadata": metadata})
}
