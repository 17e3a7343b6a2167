use serde_json::{Value, json};

use super::BINARY;
use crate::support::{apiserver::*, install::*, process::*, *};

const PLUGINS: &str = "
apiVersion: hubspoke.dev/v1
kind: Admission
metadata: {name: backups}
spec:
  resource: &backup {apiVersion: example.com/v2, kind: Backup}
  lookups:
    volumes: {apiVersion: v1, kind: ConfigMap}
    backups: *backup
    roles: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole}
  mutations:
    - {default: spec.timeoutSeconds, value: 60}
  validations:
    - {at: spec.retention.count, expression: self > 0, message: must be positive}
    - {at: spec.volume, expression: \"lookup('volumes', request.namespace, self).hasValue()\", reason: NotFound}
    - {expression: \"lookup('roles', 'team a@example.com?').hasValue()\"}
    - {expression: \"lookupAll('backups').size() < 1\", warn: true, message: there is a backup already}
---
apiVersion: hubspoke.dev/v1
kind: Admission
metadata: {name: scale}
spec:
  resource: {apiVersion: apps/v1, kind: Deployment}
  subresources: [scale]
  validations:
    - {at: spec.replicas, expression: self < 5, message: too many}
";

#[test]
fn one_process_converts_defaults_denies_and_looks_up_through_a_rotation() {
    let cluster = Cluster::start();
    let mut crd = backup_crd();
    for (version, status) in crd["spec"]["versions"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .zip([json!({}), json!({"done": {"type": "boolean"}})])
    {
        version["subresources"] = json!({"status": {}});
        version["schema"]["openAPIV3Schema"]["properties"]["status"] =
            json!({"type": "object", "properties": status});
    }
    cluster
        .kubectl(
            &[
                "create",
                "clusterrole",
                "team a@example.com?",
                "--verb=get",
                "--resource=pods",
            ],
            "",
        )
        .exits(0);
    let plugins = cluster.folder.write("plugins.yaml", PLUGINS);
    let pod = install(
        &cluster,
        hubspoke(&["manifests", "-c", QUICKSTART, "-c", &plugins]),
        &[crd],
    );
    let server = pod
        .start(
            BINARY,
            &pod.cluster_ip,
            &["--cert-lifetime=8s", "--ca-lifetime=24s"],
        )
        .ready();
    let create = |name: &str, spec: Value| {
        cluster.kubectl(
            &["create", "-f", "-", "-o", "json"],
            &object("Backup", "v1", name, spec).to_string(),
        )
    };

    let denied = create("bad", json!({"keep": 0, "volume": "none"})).exits(1);
    denied.says(&[
        "The Backup \"bad\" is invalid",
        "* spec.retention.count: Invalid value: must be positive",
        "* spec.volume: Not found",
        "Warning: the paths in this denial are those of example.com/v2",
    ]);

    // Each volume is newer than the cache can be sure to know.
    let authority = || {
        cluster.get(&format!("/api/v1/namespaces/{NAMESPACE}/secrets/{SERVICE}"))["data"]["ca.crt"]
            .take()
    };
    let (first, mut names, mut after_rotation) =
        (authority(), (0..).map(|index| format!("b{index}")), 0);
    wait_for("a rotation", || {
        let name = names.next().unwrap();
        cluster.create(
            "/api/v1/namespaces/default/configmaps",
            &json!({"metadata": {"name": name}}),
        );
        let created = cluster.create(
            &at("backups", "v1", ""),
            &object("Backup", "v1", &name, json!({"volume": name})),
        );
        assert_eq!(created["spec"]["timeout"], "1m0s");
        after_rotation += usize::from(authority() != first);
        after_rotation > 10
    });
    create("more", json!({}))
        .exits(0)
        .says(&["Warning: there is a backup already"]);
    for kind in ["mutating", "validating"] {
        let configuration = cluster.get(&format!(
            "/apis/admissionregistration.k8s.io/v1/{kind}webhookconfigurations/{SERVICE}"
        ));
        for webhook in configuration["webhooks"].as_array().unwrap() {
            assert!(decoded(&webhook["clientConfig"]["caBundle"]).contains(&decoded(&authority())));
        }
    }

    cluster
        .kubectl(&["create", "deployment", "d", "--image=i"], "")
        .exits(0);
    cluster
        .kubectl(&["scale", "deployment", "d", "--replicas=9"], "")
        .exits(1)
        .says(&["too many"]);

    assert_eq!(
        server.metric(&["admission_plugin_runs_total", "error"]),
        0.0
    );
    assert!(server.metric(&["admission_plugin_runs_total", "denied"]) >= 2.0);
}

#[test]
fn a_look_up_asks_the_api_server_while_its_watch_fails_and_the_cache_once_it_works() {
    const VOLUMES: &str = "/api/v1/namespaces/default/configmaps";
    let cluster = Cluster::start();
    let plugin = "
apiVersion: hubspoke.dev/v1
kind: Admission
metadata: {name: backups}
spec:
  resource: {apiVersion: example.com/v2, kind: Backup}
  lookups: {volumes: {apiVersion: v1, kind: ConfigMap}}
  validations:
    - {at: spec.volume, expression: \"lookup('volumes', request.namespace, self).hasValue()\", reason: NotFound}
";
    let plugin = cluster.folder.write("plugin.yaml", plugin);
    let pod = install(
        &cluster,
        hubspoke(&["manifests", "-c", QUICKSTART, "-c", &plugin]),
        &[backup_crd()],
    );
    let allow = |verbs: &[&str]| {
        let role = format!("/apis/rbac.authorization.k8s.io/v1/clusterroles/{SERVICE}-reader");
        let mut rules = cluster.get(&role)["rules"].take();
        let rule = rules
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .find(|rule| rule["resources"] == json!(["configmaps"]));
        rule.unwrap()["verbs"] = json!(verbs);
        cluster.merge(&role, json!({"rules": rules}));
    };
    let admit = |volume: &str| {
        let backup = object("Backup", "v2", "b", json!({"volume": volume}));
        cluster.call(
            "POST",
            &(at("backups", "v2", "") + "?dryRun=All"),
            "application/json",
            &backup,
        )
    };

    // A list that works fills the cache, and nothing would then tell it of a deletion.
    allow(&["get", "list"]);
    let doomed: Vec<String> = (0..10).map(|index| format!("v{index}")).collect();
    for name in doomed.iter().map(String::as_str).chain(["stays"]) {
        cluster.create(VOLUMES, &json!({"metadata": {"name": name}}));
    }
    let server = pod.start(BINARY, &pod.cluster_ip, &[]).ready();
    wait_for("the report", || {
        server
            .process
            .log()
            .contains("verb=\"watch\" resource=\"configmaps\"")
    });
    wait_for("the webhook", || {
        admit("none").is_err_and(|denial| denial.contains("Not found"))
    });
    let is_missed_at_once = |name: &&String| {
        std::thread::sleep(std::time::Duration::from_millis(200));
        admit(name).unwrap();
        cluster.delete(&format!("{VOLUMES}/{name}"));
        admit(name).is_err_and(|denial| denial.contains("spec.volume: Not found"))
    };
    // The cache does answer in the moment between each new list and the refusal of its watch.
    // The tries are spread out, so that one such moment cannot cover most of them.
    assert!(doomed.iter().filter(is_missed_at_once).count() > doomed.len() / 2);

    // Without `get`, only the cache can find anything.
    allow(&["list", "watch"]);
    wait_for("the refusal", || {
        admit("none").is_err_and(|error| error.contains("cannot get configmaps"))
    });
    wait_for("the cache", || admit("stays").is_ok());
}
