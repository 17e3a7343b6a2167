//! The shipped alerts, against what a server exposes.
//!
//! An alert on a metric that does not exist never fires, and nothing says so. Most series appear
//! only when they are first counted, so the test first makes each kind of trouble.

use serde_json::json;

use super::{BACKUPS, BINARY};
use crate::support::{apiserver::*, http::Connection, install::*, process::*, *};

/// It fails on a count of 0.
const PLUGIN: &str = "
apiVersion: hubspoke.dev/v1
kind: Admission
metadata: {name: divide}
spec:
  resource: {apiVersion: example.com/v2, kind: Backup}
  validations:
    - {at: spec.retention.count, expression: 100 / self > 0}
";

#[test]
fn a_server_exposes_every_metric_and_label_that_an_alert_names() {
    let cluster = Cluster::start();
    let plugin = cluster.folder.write("plugin.yaml", PLUGIN);
    let pod = install_backups(&cluster, &[&plugin]);
    let server = pod.start(BINARY, &pod.cluster_ip, &[]).ready();
    server.wait_until_the_guard_is_armed();

    send_bad_reviews(&cluster, &server);
    fail_the_plugin(&cluster, &server);
    store_an_unconvertible_value(&cluster, &server);
    overflow_the_annotations(&cluster);

    let series = server.series();
    let alerts = yaml(&read("manifests/chart/alerts.yaml"));
    let groups = alerts["groups"].as_array().unwrap();
    let mut checked = 0;
    for alert in groups
        .iter()
        .flat_map(|group| group["rules"].as_array().unwrap())
    {
        assert_exposed(alert["expr"].as_str().unwrap(), &series);
        checked += 1;
    }
    assert_ne!(checked, 0);
}

fn send_bad_reviews(cluster: &Cluster, server: &Server) {
    let bundle = cluster.bundle(BACKUPS);
    let post = |body: &str| {
        let mut connection = Connection::open(&server.address, Some((&bundle, SERVICE_HOST)))?;
        connection.request("POST", "/convert", "", body)
    };
    assert_eq!(post("{}").unwrap().status, 400);
    post(&review(&[object("Backup", "v0", "b", json!({}))], "v2")).unwrap();
    assert!(server.metric(&["reviews_total", r#"result="failure""#]) > 0.0);
}

fn fail_the_plugin(cluster: &Cluster, server: &Server) {
    let backup = object("Backup", "v1", "zero", json!({"keep": 0}));
    cluster.send(&["create"], &backup).exits(1);
    assert!(server.metric(&["admission_plugin_runs_total", r#"result="error""#]) > 0.0);
}

fn store_an_unconvertible_value(cluster: &Cluster, server: &Server) {
    let backup = object("Backup", "v1", "soon", json!({"timeout": "soon"}));
    cluster.create(&at("backups", "v1", ""), &backup);
    assert!(server.metric(&["values_total", r#"outcome="unconvertible""#]) > 0.0);
}

/// v1 has no `encrypted`, and the user's annotation leaves no room to keep it.
fn overflow_the_annotations(cluster: &Cluster) {
    let mut backup = object("Backup", "v2", "full", json!({"encrypted": true}));
    backup["metadata"]["annotations"] = json!({"a": "x".repeat(256 * 1024 - 1)});
    cluster.create(&at("backups", "v2", ""), &backup);
    cluster.get(&at("backups", "v1", "full"));
}

/// Each metric in the expression has a series with all the labels that the expression uses.
fn assert_exposed(expression: &str, series: &[String]) {
    let mut metrics = words(expression);
    metrics.retain(|word| word.starts_with("hubspoke_"));
    assert!(!metrics.is_empty(), "no metric in `{expression}`");

    let labels = labels_in(expression);
    for metric in metrics {
        assert!(
            series
                .iter()
                .any(|line| is_series_of(line, metric, &labels)),
            "`{expression}` needs {metric} with {labels:?}, which is not in:\n{}",
            series.join("\n")
        );
    }
}

/// `sum by (namespace, kind) (rate(name{result="failure"}[5m]))` gives `kind` and `result`.
fn labels_in(expression: &str) -> Vec<&str> {
    let mut labels = Vec::new();
    for rest in expression.split("by (").skip(1) {
        labels.extend(words(rest.split_once(')').unwrap().0));
    }
    for rest in expression.split('{').skip(1) {
        for matcher in rest.split_once('}').unwrap().0.split(',') {
            labels.push(words(matcher)[0]);
        }
    }
    // Prometheus adds this one when it scrapes.
    labels.retain(|label| *label != "namespace");
    labels
}

fn is_series_of(line: &str, metric: &str, labels: &[&str]) -> bool {
    let has_label = |label: &&str| {
        line.contains(&format!("{{{label}=")) || line.contains(&format!(",{label}="))
    };
    words(line)[0] == metric && labels.iter().all(has_label)
}

fn words(text: &str) -> Vec<&str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|word| !word.is_empty())
        .collect()
}
