//! The guard and the ownership policy, as the manifests install them.

use serde_json::{Value, json};

use super::BINARY;
use crate::{
    support::{apiserver::*, install::*, process::*, things::*, *},
    widget,
};

#[test]
fn no_ordinary_write_loses_a_hidden_field_or_its_owner() {
    for storage in ["v1", "v2"] {
        let (cluster, _, _server) = Cluster::with_things(storage, &[]);
        a_replace_keeps_fields_and_owners(&cluster);
        an_export_rolls_nothing_back(&cluster);
        an_applier_can_still_give_a_field_up(&cluster);
        what_was_removed_is_not_revived(&cluster);
    }
}

fn a_replace_keeps_fields_and_owners(cluster: &Cluster) {
    let spec = json!({"zone": "z", "tier": "t", "steps": [{"name": "a", "user": 7}]});
    cluster
        .apply_thing("new", &thing("v3", "r", spec.clone()))
        .unwrap();
    cluster.merge(
        &at("things", "v2", "r/status"),
        json!({"status": {"ready": true}}),
    );
    let owned = owned_by(&cluster.thing("v3", "r"), "new");

    let bare = thing("v1", "r", json!({"image": "j", "steps": [{"name": "a"}]}));
    cluster
        .send(&["replace"], &bare)
        .exits(0)
        .says(&["Warning: hubspoke undid the change to the annotation"]);
    let mut now = cluster.thing("v3", "r");
    assert_eq!(owned_by(&now, "new"), owned);
    assert_eq!(
        now["spec"].as_object_mut().unwrap().remove("image"),
        Some("j".into())
    );
    assert_eq!(
        (&now["spec"], &now["status"]),
        (&spec, &json!({"ready": true}))
    );

    // A controller that sets its whole annotation map does not wake itself.
    cluster.send(&["replace"], &bare).exits(0);
    assert_eq!(
        cluster.thing("v3", "r")["metadata"]["resourceVersion"],
        now["metadata"]["resourceVersion"]
    );

    let removal = json!({"metadata": {"annotations": {ZONE_KEY: null}}});
    let path = at("things", "v1", "r?fieldManager=hubspoke-override");
    cluster.merge(&path, removal);
    assert_eq!(cluster.thing("v2", "r")["spec"].get("zone"), None);
    let forgery = json!({"metadata": {"annotations": {ZONE_KEY: r#"{"v":1,"value":"x"}"#}}});
    cluster.merge(&path, forgery);
    assert_eq!(cluster.thing("v2", "r")["spec"].get("zone"), None);
}

fn an_export_rolls_nothing_back(cluster: &Cluster) {
    cluster.create_thing("v2", "e", json!({"zone": "old"}));
    let mut export = thing("v1", "e", json!({"image": "j"}));
    export["metadata"]["annotations"] = cluster.thing("v1", "e")["metadata"]["annotations"].take();
    cluster.merge(
        &at("things", "v2", "e?fieldManager=later"),
        json!({"spec": {"zone": "new"}}),
    );
    for verb in [
        &["apply"][..],
        &["apply", "--server-side", "--force-conflicts"],
    ] {
        cluster
            .send(verb, &export)
            .exits(0)
            .says(&["Warning: hubspoke undid"]);
        let now = cluster.thing("v2", "e");
        assert_eq!(now["spec"], json!({"image": "j", "zone": "new"}));
        contains(&owned_by(&now, "later"), &["f:zone"]);
        let managers = now["metadata"]["managedFields"].to_string();
        assert!(!managers.contains("hubspoke.dev"), "{managers}");
    }
}

fn an_applier_can_still_give_a_field_up(cluster: &Cluster) {
    let apply = |manager: &str, version: &str, spec: Value| {
        cluster
            .apply_thing(manager, &thing(version, "a", spec))
            .unwrap();
        cluster.thing("v2", "a")["spec"].take()
    };
    apply("git", "v2", json!({"image": "i", "zone": "z"}));
    apply("other", "v2", json!({"tls": {"minVersion": "1.3"}}));
    assert_eq!(
        apply("git", "v1", json!({"image": "i", "tls": {"enabled": true}})),
        json!({"image": "i", "tls": {"enabled": true, "minVersion": "1.3"}})
    );
    assert_eq!(
        apply("git", "v1", json!({"image": "i"})),
        json!({"image": "i", "tls": {"minVersion": "1.3"}})
    );

    // The API server takes the annotations that nobody owns along with an applier's last one.
    apply("other", "v2", json!({"steps": [{"name": "a", "user": 7}]}));
    let mut forced = thing("v1", "a", json!({"steps": [{"name": "a"}, {"name": "b"}]}));
    let force = [
        "apply",
        "--server-side",
        "--force-conflicts",
        "--field-manager=git",
    ];
    forced["metadata"]["annotations"] = json!({"note": "n"});
    cluster.send(&force, &forced).exits(0);
    assert_eq!(
        apply("git", "v1", forced["spec"].take())["steps"],
        json!([{"name": "a", "user": 7}, {"name": "b"}])
    );
}

fn what_was_removed_is_not_revived(cluster: &Cluster) {
    cluster.create_thing(
        "v2",
        "s",
        json!({"steps": [{"name": "a", "user": 7}, {"name": "b"}]}),
    );
    let both = json!([{"name": "a"}, {"name": "b"}]);
    for steps in [json!([{"name": "b"}]), both.clone()] {
        cluster.merge(&at("things", "v1", "s"), json!({"spec": {"steps": steps}}));
    }
    assert_eq!(cluster.thing("v2", "s")["spec"]["steps"], both);
}

#[test]
fn the_changes_of_a_plugin_and_of_an_earlier_webhook_stand() {
    let folder = Folder::new();
    let plugin = |name: &str, mutation: &str| {
        let text = format!(
            "{{apiVersion: hubspoke.dev/v1, kind: Admission, metadata: {{name: {name}}}, spec: \
             {{resource: {{apiVersion: example.com/v3, kind: Thing}}, mutations: [{mutation}]}}}}"
        );
        folder.write(&format!("{name}.yaml"), text)
    };
    let ours = plugin("tier", "{set: spec.tier, cel: object.spec.image}");
    let (cluster, _, _server) = Cluster::with_things("v1", &["-c", &ours]);
    let theirs = plugin(
        "zone",
        "{set: spec.zone, cel: \"object.spec.image == 'none' ? optional.none() : optional.of(object.spec.image)\"}",
    );
    let (other, conversion, _) =
        serve_by_url(hubspoke(&["serve", "-c", THINGS, "-c", &theirs]), &folder);
    let mut client_config = conversion["webhook"]["clientConfig"].clone();
    client_config["url"] = format!("https://{}/mutate-example-com-v3-thing", other.address).into();
    let rule = json!({"apiGroups": ["example.com"], "apiVersions": ["v3"], "operations": ["UPDATE"], "resources": ["things"]});
    let webhook = json!({"name": "zone.example.com", "clientConfig": client_config, "rules": [rule], "sideEffects": "None", "admissionReviewVersions": ["v1"]});
    cluster.create(
        MUTATING,
        &json!({"metadata": {"name": "a"}, "webhooks": [webhook]}),
    );

    cluster.create_thing("v2", "w", json!({"image": "first", "zone": "mine"}));
    let set_image = |name: &str, image: &str| {
        cluster.merge(&at("things", "v1", name), json!({"spec": {"image": image}}));
        cluster.thing("v3", name)["spec"].take()
    };
    wait_for("the other webhook", || {
        set_image("w", "second")["zone"] == "second"
    });
    assert_eq!(
        set_image("w", "third"),
        json!({"image": "third", "zone": "third", "tier": "third"})
    );
    assert_eq!(
        set_image("w", "none"),
        json!({"image": "none", "tier": "none"})
    );
    cluster
        .hubspoke(&["doctor"])
        .says(&["run before the guard"]);
}

#[test]
fn it_guards_what_rust_functions_hide() {
    let cluster = Cluster::start();
    let crd = json!(widget::crd("v2").unwrap());
    let pod = install(&cluster, command(example("typed"), &["manifests"]), &[crd]);
    let _server = pod.start(example("typed"), &pod.cluster_ip, &[]).ready();
    let old = object(
        "Widget",
        "v1",
        "w",
        json!({"image": "i", "size": 3, "speed": "Fast"}),
    );
    wait_for_the_guard(&cluster, "widgets", old.clone());

    let spec = json!({"image": "i", "replicas": 3, "mode": "Turbo", "zone": "z"});
    cluster.create(
        &at("widgets", "v2", ""),
        &object("Widget", "v2", "w", spec.clone()),
    );
    cluster
        .send(&["replace"], &old)
        .exits(0)
        .says(&["hubspoke undid"]);
    assert_eq!(cluster.get(&at("widgets", "v2", "w"))["spec"], spec);
}

#[test]
fn backups_retirement_namespaces_and_uninstalling_work_with_the_guard_on() {
    let (cluster, _, server) = Cluster::with_things("v2", &[]);
    a_backup_restores(&cluster);
    a_namespace_can_be_deleted(&cluster);

    cluster
        .apply_thing("old", &thing("v1", "u", json!({"size": 2, "legacy": "l"})))
        .unwrap();
    cluster
        .apply_thing("new", &thing("v3", "u", json!({"zone": "z", "tier": "t"})))
        .unwrap();
    for version in ["v1", "v3"] {
        let retire = [
            "migrate",
            THINGS_CRD,
            "-c",
            THINGS,
            "--retire",
            version,
            "--yes",
            "--wait=1s",
            "--backup=-",
        ];
        cluster.hubspoke(&retire).exits(0);
    }
    let retired = cluster.thing("v2", "u");
    assert_eq!(retired["metadata"].get("annotations"), None);
    contains(&owned_by(&retired, "old"), &["f:replicas"]);

    // The steps under "Uninstall" in docs/operations.md.
    let only = things_crd("v2")["spec"]["versions"][1].take();
    let conversion = json!({"strategy": "None", "webhook": null});
    cluster.merge(
        &format!("{CRDS}/{THINGS_CRD}"),
        json!({"spec": {"versions": [only], "conversion": conversion}}),
    );
    let overlay = format!("namespace: {NAMESPACE}\nnamePrefix: acme-\nresources: [../base]\n");
    cluster.folder.write("overlay/kustomization.yaml", overlay);
    cluster
        .kubectl(&["delete", "-k", &cluster.folder.path("overlay")], "")
        .exits(0);
    drop(server);
    let left = cluster.kubectl(
        &[
            "get",
            "mutatingwebhookconfigurations,configmaps",
            "-n",
            NAMESPACE,
        ],
        "",
    );
    assert!(!left.exits(0).out.contains("hubspoke"));
    wait_for("a write", || {
        cluster
            .apply_thing("old", &thing("v2", "u", json!({"replicas": 3})))
            .is_ok()
    });
    assert_eq!(
        cluster.thing("v2", "u")["spec"],
        json!({"replicas": 3, "zone": "z"})
    );
}

fn a_backup_restores(cluster: &Cluster) {
    // v2 would not take this zone, and keeps it all the same.
    let spec = json!({"replicas": 2, "zone": "longer-than-v2s", "tier": "t"});
    for (version, status) in [
        ("v1", json!({"phase": "a"})),
        ("v3", json!({"phase": "a", "ready": true})),
    ] {
        cluster.create_thing("v3", "b", spec.clone());
        cluster.merge(
            &at("things", "v3", "b/status"),
            json!({"status": {"phase": "a", "ready": true}}),
        );
        let mut backup = cluster.thing(version, "b");
        cluster.delete(&at("things", version, "b"));

        backup["metadata"]["resourceVersion"].take();
        let created = cluster.create(&at("things", version, ""), &backup);
        assert_eq!(cluster.thing("v3", "b").get("status"), None);
        backup["metadata"] = created["metadata"].clone();
        let path = at("things", version, "b/status");
        cluster
            .call("PUT", &path, "application/json", &backup)
            .unwrap();
        let restored = cluster.thing("v3", "b");
        assert_eq!((&restored["spec"], &restored["status"]), (&spec, &status));
        cluster.delete(&at("things", version, "b"));
    }
}

/// The calls of the namespace controller, and of a controller with a finalizer.
fn a_namespace_can_be_deleted(cluster: &Cluster) {
    let things = |version: &str| format!("/apis/example.com/{version}/namespaces/doomed/things");
    cluster.create(
        "/api/v1/namespaces",
        &json!({"metadata": {"name": "doomed"}}),
    );
    let mut held = thing("v3", "held", json!({"zone": "z", "tier": "t"}));
    held["metadata"]["finalizers"] = json!(["example.com/first", "example.com/last"]);
    cluster.create(&things("v3"), &held);
    cluster.create(&things("v1"), &thing("v1", "plain", json!({"legacy": "l"})));

    cluster.delete("/api/v1/namespaces/doomed");
    cluster.delete(&things("v3"));
    for finalizers in [json!(["example.com/last"]), json!(null)] {
        let patch = json!({"metadata": {"finalizers": finalizers}});
        cluster.merge(&format!("{}/held", things("v1")), patch);
    }
    assert_eq!(cluster.get(&things("v2"))["items"], json!([]));
}

#[test]
fn an_outage_refuses_only_the_writes_that_would_lose_something() {
    let (cluster, pod, server) = Cluster::with_things("v2", &[]);
    cluster.create_thing("v2", "plain", json!({"image": "i"}));
    for name in ["owned", "doomed", "forced"] {
        let mut owned = thing("v1", name, json!({"size": 1}));
        owned["metadata"]["finalizers"] = json!(["example.com/f"]);
        cluster.apply_thing("old", &owned).unwrap();
    }
    let mut hidden = thing("v2", "hidden", json!({}));
    let legacy = json!({"v1.thing.hubspoke.dev/spec.legacy": r#"{"v":1,"value":"l"}"#});
    hidden["metadata"]["annotations"] = legacy;
    cluster.create(&at("things", "v2", ""), &hidden);
    let label = |target: &str| {
        let patch = json!({"metadata": {"labels": {"a": "b"}}, "status": {"phase": "a"}});
        cluster.call("PATCH", &at("things", "v2", target), MERGE, &patch)
    };
    drop(server);

    label("plain").unwrap();
    contains(&label("hidden").unwrap_err(), &["guard.hubspoke.dev"]);
    if cluster.has_policies() {
        wait_for("the policy", || label("owned?dryRun=All").is_err());
        for target in ["owned", "owned/status"] {
            contains(
                &label(target).unwrap_err(),
                &["--field-manager=hubspoke-override"],
            );
        }
        label("forced?fieldManager=hubspoke-override").unwrap();
    }
    cluster.delete(&at("things", "v2", "doomed"));
    cluster.merge(
        &at("things", "v2", "doomed"),
        json!({"metadata": {"finalizers": null}}),
    );

    let page = read("docs/guard.md").replace("0-hubspoke-guard", GUARD);
    let mut lifts = blocks(&page, "sh")
        .into_iter()
        .filter(|block| block.contains("/webhooks/0/rules"));
    let mut shell = cluster.aim(command("/bin/sh", &["-c", lifts.next().unwrap()]));
    run(shell.env("PATH", tool("")), "").exits(0);
    wait_for("the guard to be lifted", || label("hidden").is_ok());

    let server = pod.start(BINARY, &pod.cluster_ip, &[]).ready();
    cluster.wait_until_things_are_guarded();
    wait_for("the metric", || server.metric(&["guard_armed"]) == 1.0);
    contains(&owned_by(&cluster.thing("v2", "owned"), "old"), &["f:size"]);
}
