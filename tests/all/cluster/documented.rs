//! The sessions that the docs show.

use serde_json::json;

use super::{BACKUPS, BINARY};
use crate::support::{apiserver::*, install::*, process::*, things::*, *};

const PAGE: &str = "docs/life-cycle.md";

/// Three Backups that were applied through v1 while it was stored. Now v2 is.
fn half_way_to_v2(cluster: &Cluster) -> Server {
    let stored_as = |storage: &str| {
        let mut crd = backup_crd();
        for version in crd["spec"]["versions"].as_array_mut().unwrap() {
            version["storage"] = json!(version["name"] == storage);
        }
        crd
    };
    let manifests = hubspoke(&["manifests", "-c", QUICKSTART]);
    let pod = install(cluster, manifests, &[stored_as("v1")]);
    let server = pod.start(BINARY, &pod.cluster_ip, &[]).ready();
    wait_for_the_guard(cluster, "backups", object("Backup", "v1", "b", json!({})));
    set_endpoints(cluster, &[(&pod.cluster_ip, json!({"ready": true}))]);
    for name in ["hourly", "nightly", "weekly"] {
        let backup = object("Backup", "v1", name, json!({"keep": 7, "timeout": "90s"}));
        cluster.send(&["apply", "--server-side"], &backup).exits(0);
    }
    let versions = stored_as("v2")["spec"]["versions"].take();
    let crd = format!("{CRDS}/{BACKUPS}");
    cluster.merge(&crd, json!({"spec": {"versions": versions}}));
    server
}

#[test]
fn doctor_prints_what_the_docs_show() {
    let cluster = Cluster::start();
    let _server = half_way_to_v2(&cluster);
    if cluster.has_policies() {
        runs_as_documented(PAGE, "hubspoke doctor", |shell| cluster.aim(shell));
    } else {
        // The page shows a newer cluster, which lacks this note.
        let report = cluster.hubspoke(&["doctor", BACKUPS]).exits(0);
        report.says(&["no admission policies", "0 errors, 1 warning"]);
    }
}

#[test]
fn migrate_prints_what_the_docs_show() {
    let cluster = Cluster::start();
    let _server = half_way_to_v2(&cluster);
    runs_as_documented(PAGE, "hubspoke migrate", |shell| cluster.aim(shell));
}
