//! Rules and CRDs that change under a running server.

use std::fs;

use serde_json::{Value, json};

use super::BINARY;
use crate::support::{apiserver::*, install::*, process::*, things::*, *};

/// Sets the properties of `spec` in one version of the CRD. `null` removes one.
fn change_spec(cluster: &Cluster, version: usize, name: &str, schema: Value) {
    let path = format!(
        "/spec/versions/{version}/schema/openAPIV3Schema/properties/spec/properties/{name}"
    );
    let operation = if schema.is_null() { "remove" } else { "add" };
    let patch = json!([{"op": operation, "path": path, "value": schema}]);
    cluster
        .call("PATCH", &format!("{CRDS}/{THINGS_CRD}"), JSON_PATCH, &patch)
        .unwrap();
}

#[test]
fn bad_rules_never_serve_even_after_a_restart() {
    let (cluster, pod, mut server) = Cluster::with_things("v2", &[]);
    cluster.create_thing("v2", "t", json!({"replicas": 2, "zone": "z"}));
    let file = files_in(&pod.rules).remove(0);
    let good = read(&file);
    let last_good = || {
        let path = format!("/api/v1/namespaces/{NAMESPACE}/configmaps/{SERVICE}-last-good");
        cluster.get(&path)["data"].to_string()
    };
    wait_for("the rules to be kept", || {
        last_good().contains("spec.replicas")
    });
    let old_spec = || {
        let read = cluster.call("GET", &at("things", "v1", "t"), "", &Value::Null);
        read.unwrap_or_default()["spec"].take()
    };

    for (bad, cause) in [
        (
            good.replace("spec.replicas", "spec.replics"),
            "has no `spec.replics`",
        ),
        (
            good.replace("spec.replicas", "spec.zone"),
            "the type of `spec.size` is integer",
        ),
        (good.replace("v3", "v4"), "would no longer convert"),
        (good.replace("spokes", "spoks"), "spoks"),
        (String::new(), "there is no Conversion"),
    ] {
        fs::write(&file, bad).unwrap();
        wait_for(cause, || server.process.log().contains(cause));
        assert_eq!(old_spec(), json!({"size": 2}));

        drop(server);
        server = pod.start(BINARY, &pod.cluster_ip, &[]).ready();
        contains(&server.process.log(), &[cause]);
        assert_eq!(server.metric(&["rules_stale"]), 1.0);
        assert_eq!(old_spec(), json!({"size": 2}));
    }

    // Rules that are ahead of their CRD wait for it.
    fs::write(&file, good.replace("spec.size", "spec.count")).unwrap();
    wait_for("the refusal", || {
        server.process.log().contains("has no `spec.count`")
    });
    change_spec(&cluster, 0, "count", json!({"type": "integer"}));
    wait_for("the new rules", || old_spec() == json!({"count": 2}));
    assert_eq!(server.metric(&["rules_stale"]), 0.0);
    wait_for("the rules to be kept", || {
        last_good().contains("spec.count")
    });

    // A rule whose field has left the CRD fails no write, and holds up no other change.
    change_spec(&cluster, 0, "count", Value::Null);
    wait_for("the gap", || server.metric(&["configuration_gaps"]) == 1.0);
    fs::write(&file, format!("# changed\n{}", read(&file))).unwrap();
    wait_for("the reload", || last_good().contains("# changed"));
    cluster.merge(&at("things", "v1", "t"), json!({"spec": {"image": "i"}}));
    assert_eq!(
        cluster.thing("v2", "t")["spec"],
        json!({"image": "i", "replicas": 2, "zone": "z"})
    );

    let series =
        "hubspoke_ca_bundle_injected{target=\"CustomResourceDefinition things.example.com\"}";
    let elsewhere = json!({"webhook": {"clientConfig": {"service": {"name": "other"}}}});
    let home = json!({"webhook": {"clientConfig": {"service": {"name": SERVICE}}}});
    for (conversion, value) in [(elsewhere, 0), (home, 1), (Value::Null, 0)] {
        cluster.merge(
            &format!("{CRDS}/{THINGS_CRD}"),
            json!({"spec": {"conversion": conversion}}),
        );
        wait_for("the alert's metric", || {
            let metrics = http::get(&server.health, "/metrics").unwrap().body;
            metrics.contains(&format!("{series} {value}"))
        });
    }
}

#[test]
fn manifests_that_misspell_a_crd_take_no_restarted_pod_down() {
    let (cluster, _, server) = Cluster::with_things("v2", &[]);
    cluster.create_thing("v2", "t", json!({"replicas": 2, "zone": "z"}));
    let last_good = format!("/api/v1/namespaces/{NAMESPACE}/configmaps/{SERVICE}-last-good");
    wait_for("the rules to be kept", || {
        cluster.get(&last_good)["data"].is_object()
    });
    drop(server);

    let misspelt = read(THINGS).replace(THINGS_CRD, "thing.example.com");
    let misspelt = misspelt.split("\n---").next().unwrap();
    let file = cluster.folder.write("misspelt/things.yaml", misspelt);
    let manifests = hubspoke(&["manifests", "-c", &file]);
    let pod = install(&cluster, manifests, &[]);
    let server = pod.start(BINARY, &pod.cluster_ip, &[]).ready();

    assert_eq!(server.metric(&["rules_stale"]), 1.0);
    cluster
        .send(&["replace"], &thing("v1", "t", json!({"size": 3})))
        .exits(0);
    assert_eq!(
        cluster.thing("v2", "t")["spec"],
        json!({"replicas": 3, "zone": "z"})
    );
}

#[test]
fn the_guard_refuses_what_a_crd_without_conversion_would_prune() {
    let (cluster, _, _server) = Cluster::with_things("v1", &[]);
    cluster.create_thing("v2", "t", json!({"replicas": 2, "zone": "z"}));
    cluster.merge(
        &format!("{CRDS}/{THINGS_CRD}"),
        json!({"spec": {"conversion": null}}),
    );
    let label = json!({"metadata": {"labels": {"a": "b"}}});
    let path = format!("{}?dryRun=All", at("things", "v2", "t"));
    wait_for("the refusal", || {
        let refusal = cluster.call("PATCH", &path, MERGE, &label).err();
        refusal.is_some_and(|text| text.contains("has no conversion webhook"))
    });
}

#[test]
fn with_a_certificate_from_files_the_live_crd_wins_over_an_older_one() {
    let cluster = Cluster::start();
    let (server, conversion, _) = serve_by_url(
        cluster.aim(hubspoke(&["serve", "-c", THINGS])),
        &cluster.folder,
    );
    let mut newer = things_crd("v2");
    newer["spec"]["conversion"] = conversion;
    for version in newer["spec"]["versions"].as_array_mut().unwrap() {
        version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["added"] =
            json!({"type": "string"});
    }
    cluster.install(&newer);
    wait_for("the live CRD", || {
        server.find_metric(&["ca_bundle_injected"]) == Some(1.0)
    });

    cluster.create_thing("v1", "t", json!({"added": "a"}));
    assert_eq!(cluster.thing("v2", "t")["spec"], json!({"added": "a"}));
    let elsewhere = json!({"url": null, "service": {"namespace": "other", "name": "other"}});
    let conversion = json!({"webhook": {"clientConfig": elsewhere}});
    cluster.merge(
        &format!("{CRDS}/{THINGS_CRD}"),
        json!({"spec": {"conversion": conversion}}),
    );
    wait_for("the alert's metric", || {
        server.metric(&["ca_bundle_injected"]) == 0.0
    });
}
