//! `migrate` under adversity, and for Rust functions. `life_cycle` has its ordinary course.

use serde_json::json;

use super::shared::scenarios;
use crate::{
    support::{
        apiserver::*,
        install::*,
        process::*,
        things::{THINGS_CRD, entries_at},
        *,
    },
    widget,
};

// A retirement covers every Widget, so each scenario deletes its own.
scenarios!(Widgets: with_rust_functions => [
    retiring_names_the_object_that_it_may_not_write,
    retiring_moves_every_manager_with_the_documented_rbac,
]);

struct Widgets {
    _server: Server,
    cluster: Cluster,
}

fn with_rust_functions() -> Widgets {
    let cluster = Cluster::start();
    let (_server, conversion, _) =
        serve_by_url(command(example("typed"), &["serve"]), &cluster.folder);
    let mut crd = json!(widget::crd("v2").unwrap());
    crd["spec"]["conversion"] = conversion;
    cluster.install(&crd);
    Widgets { _server, cluster }
}

fn retiring_names_the_object_that_it_may_not_write(Widgets { cluster, .. }: &Widgets) {
    create_widget_with_four_managers(cluster);
    cluster.let_nobody_read("crd,widgets");
    retire_v1(cluster, "nobody").exits(1).says(&[
        "Widget default/w",
        "forbidden",
        "1 object failed",
    ]);
    cluster.delete(&at("widgets", "v2", "w"));
}

fn retiring_moves_every_manager_with_the_documented_rbac(Widgets { cluster, .. }: &Widgets) {
    create_widget_with_four_managers(cluster);
    let rbac = blocks(&read("docs/life-cycle.md"), "yaml")
        .concat()
        .replace("backups", "widgets")
        .replace("hubspoke-system", "default");
    cluster.kubectl(&["apply", "-f", "-"], &rbac).exits(0);
    let token = cluster
        .kubectl(&["create", "token", "hubspoke-migrate"], "")
        .exits(0);
    retire_v1(cluster, token.out.trim()).exits(0);

    let widget = cluster.get(&at("widgets", "v2", "w"));
    let mut owned = json!({});
    for entry in widget["metadata"]["managedFields"].as_array().unwrap() {
        owned[entry["manager"].as_str().unwrap()] = entry["fieldsV1"].clone();
    }
    let port = json!({"k:{\"name\":\"p\"}": {".": {}, "f:name": {}, "f:number": {}}});
    let expected = json!({
        "owner": {"f:spec": {"f:image": {}, "f:replicas": {}, "f:timeoutSeconds": {}, "f:ports": port}},
        "controller": {"f:status": {"f:replicas": {}}},
        "editor": {"f:metadata": {"f:labels": {".": {}, "f:a": {}}}, "f:spec": {"f:mode": {}}},
        "restorer": {"f:spec": {"f:zone": {}}},
    });
    assert_eq!(owned, expected);
    assert_eq!(entries_at(&widget, "v1"), 0);
    assert_eq!(entries_at(&widget, "v2"), 4);
    cluster.delete(&at("widgets", "v2", "w"));
}

fn create_widget_with_four_managers(cluster: &Cluster) {
    let spec =
        json!({"image": "i", "size": 1, "timeout": "90s", "ports": [{"name": "p", "number": 1}]});
    cluster.apply(
        "owner",
        &at("widgets", "v1", "w"),
        &object("Widget", "v1", "w", spec),
    );

    let mut status = object("Widget", "v1", "w", json!({}));
    status["status"] = json!({"replicas": 1});
    cluster.apply("controller", &at("widgets", "v1", "w/status"), &status);

    // This one has an entry in each version.
    let editor = |version| at("widgets", version, "w?fieldManager=editor");
    cluster.merge(&editor("v1"), json!({"spec": {"speed": "Fast"}}));
    cluster.merge(&editor("v2"), json!({"metadata": {"labels": {"a": "b"}}}));

    // This one owns the annotation for a field of v2.
    let kept = json!({"v2.widget.hubspoke.dev/spec.zone": r#"{"v":1,"value":"z"}"#});
    let restorer = at("widgets", "v1", "w?fieldManager=restorer");
    cluster.merge(&restorer, json!({"metadata": {"annotations": kept}}));
}

fn retire_v1(cluster: &Cluster, token: &str) -> Ran {
    let mut migrate = command(example("typed"), &["migrate", "widgets.example.com"]);
    migrate
        .args(["--retire=v1", "--wait=0s"])
        .args(["--kubeconfig", &cluster.kubeconfig_for(token)]);
    run(&mut migrate, "")
}

#[test]
fn it_copes_with_429s_and_expired_tokens() {
    // More than one page of a list.
    const OBJECTS: usize = 420;
    let cluster = with_things_to_move_to_v1(OBJECTS);
    cluster.restart(&[
        "--enable-priority-and-fairness=false",
        "--max-mutating-requests-inflight=2",
        "--watch-cache=false",
    ]);

    let mut migration = start_migration(&cluster, &["--wait=0s", "--concurrency=6"]);
    wait_for("the migration", || {
        cluster.compact();
        migration.child.try_wait().unwrap().is_some()
    });
    assert!(migration.wait().success());
    contains(&migration.log(), &["storedVersions is now [v1]"]);

    let stored = cluster.stored("/registry/example.com/things/");
    assert_eq!(stored.len(), OBJECTS);
    for thing in stored {
        assert_eq!(thing["apiVersion"], "example.com/v1");
    }
    // Both troubles did happen.
    let metrics = cluster.get("/metrics");
    contains(metrics.as_str().unwrap(), &["code=\"410\"", "code=\"429\""]);
}

#[test]
fn it_leaves_stored_versions_alone_if_the_crd_changes_meanwhile() {
    let cluster = with_things_to_move_to_v1(20);
    let mut migration = start_migration(&cluster, &["--wait=2s", "--concurrency=1"]);
    wait_for("its start", || migration.log().contains("Waiting"));
    store(&cluster, "v2");

    assert!(!migration.wait().success());
    contains(&migration.log(), &["changed during the migration"]);
    let crd = cluster.get(&format!("{CRDS}/{THINGS_CRD}"));
    assert_eq!(crd["status"]["storedVersions"], json!(["v2", "v1"]));
}

/// Things that were stored as v2, in a CRD that has gone over to v1.
fn with_things_to_move_to_v1(count: usize) -> Cluster {
    let cluster = Cluster::start();
    cluster.install(&thing_crd(&[with_spec("{}"), with_spec("{}")]));
    for index in 0..count {
        cluster.create_thing("v2", &format!("t{index:03}"), json!({}));
    }
    cluster.bind_nobody_to("cluster-admin");
    store(&cluster, "v1");
    cluster
}

fn store(cluster: &Cluster, version: &str) {
    let operations = json!([
        {"op": "replace", "path": "/spec/versions/0/storage", "value": version == "v1"},
        {"op": "replace", "path": "/spec/versions/1/storage", "value": version == "v2"},
    ]);
    cluster.json_patch(&format!("{CRDS}/{THINGS_CRD}"), operations);
}

/// It runs as `nobody`, since only users outside system:masters are ever turned away.
fn start_migration(cluster: &Cluster, flags: &[&str]) -> Process {
    let rules = cluster.folder.write("rules.yaml", thing_rules(""));
    let mut migrate = hubspoke(&["migrate", THINGS_CRD, "-c", &rules, "--rate=100000"]);
    migrate
        .args(["--kubeconfig", &cluster.kubeconfig_for("nobody")])
        .args(flags);
    Process::start(&mut migrate)
}
