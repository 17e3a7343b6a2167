//! The server inside an operator.

use std::path::Path;

use serde_json::{Value, json};

use crate::{
    support::{
        apiserver::*, http::Connection, install::*, process::*, things::wait_for_the_guard, *,
    },
    widget,
};

const WIDGETS: &str = "widgets.example.com";

fn operator(arguments: &[&str]) -> std::process::Command {
    let mut operator = command(example("embedded"), arguments);
    operator.env("NAMESPACE", NAMESPACE).env("SERVICE", SERVICE);
    operator
}

/// Applies what the operator prints and what is left to its author, and starts it as its own account.
fn install_operator(cluster: &Cluster) -> Server {
    let own_objects = format!(
        "
apiVersion: v1
kind: List
items:
- {{apiVersion: v1, kind: Namespace, metadata: {{name: {NAMESPACE}}}}}
- {{apiVersion: v1, kind: ServiceAccount, metadata: {{name: {SERVICE}, namespace: {NAMESPACE}}}}}
- apiVersion: v1
  kind: Service
  metadata: {{name: {SERVICE}, namespace: {NAMESPACE}}}
  spec: {{ports: [{{port: 9443}}]}}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {{name: controller}}
  rules: [{{apiGroups: [example.com], resources: [widgets, widgets/status], verbs: [list, watch, patch]}}]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {{name: controller}}
  roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: controller}}
  subjects: [{{kind: ServiceAccount, name: {SERVICE}, namespace: {NAMESPACE}}}]"
    );
    cluster.send(&["apply"], &yaml(&own_objects)).exits(0);

    // No kube-proxy maps the Service's port to the pod's.
    let printed = run(&mut operator(&["install"]), "").exits(0).out;
    let mut list = yaml(&printed.replace("\"port\": 443", "\"port\": 9443"));
    if !cluster.has_policies() {
        let items = list["items"].as_array_mut().unwrap();
        items.retain(|item| !item["kind"].to_string().contains("AdmissionPolicy"));
    }
    cluster.send(&["apply"], &list).exits(0);

    let token = cluster.kubectl(&["create", "token", SERVICE, "-n", NAMESPACE], "");
    let kubeconfig = cluster.kubeconfig_for(token.exits(0).out.trim());
    let service = cluster.get(&format!(
        "/api/v1/namespaces/{NAMESPACE}/services/{SERVICE}"
    ));
    let host = service["spec"]["clusterIP"].as_str().unwrap();
    Server::start(operator(&[]).env("KUBECONFIG", kubeconfig), host).ready()
}

fn create_old_widget(cluster: &Cluster) {
    let spec = json!({"image": "i", "size": 3, "speed": "Fast"});
    cluster.create(&at("widgets", "v1", ""), &object("Widget", "v1", "w", spec));
    assert_eq!(
        cluster.get(&at("widgets", "v2", "w"))["spec"],
        json!({"image": "i", "replicas": 3, "mode": "Turbo"})
    );
}

#[test]
fn an_operators_controller_sees_what_an_old_client_wrote() {
    let cluster = Cluster::start();
    let _operator = install_operator(&cluster);
    create_old_widget(&cluster);
    wait_for("the controller", || {
        cluster.get(&at("widgets", "v1", "w"))["status"] == json!({"replicas": 3})
    });
}

#[test]
fn an_operator_arms_the_guard() {
    let cluster = Cluster::start();
    let _operator = install_operator(&cluster);
    let new = object(
        "Widget",
        "v2",
        "w",
        json!({"image": "i", "replicas": 1, "zone": "z"}),
    );
    wait_for_the_guard(&cluster, "widgets", new.clone());
    cluster.send(&["create"], &new).exits(0);
    wait_for("the controller", || {
        cluster.get(&at("widgets", "v2", "w"))["status"] != Value::Null
    });

    let old = object("Widget", "v1", "w", json!({"image": "j", "size": 1}));
    cluster.send(&["replace"], &old).exits(0);
    let spec = cluster.get(&at("widgets", "v2", "w"))["spec"].take();
    assert_eq!([&spec["image"], &spec["zone"]], ["j", "z"]);
}

#[test]
fn an_operator_follows_its_live_crd() {
    let cluster = Cluster::start();
    let operator = install_operator(&cluster);
    create_old_widget(&cluster);

    // The operator was compiled without this version.
    let mut version = json!(widget::crd("v2").unwrap())["spec"]["versions"][0].take();
    version["name"] = "v3".into();
    version["storage"] = false.into();
    assert_eq!(operator.metric(&["configuration_gaps"]), 0.0);
    let patch = json!([{"op": "add", "path": "/spec/versions/-", "value": version}]);
    let crd = format!("{CRDS}/{WIDGETS}");
    cluster.call("PATCH", &crd, JSON_PATCH, &patch).unwrap();
    wait_for("the gap", || operator.metric(&["configuration_gaps"]) > 0.0);
    cluster.get(&at("widgets", "v1", "w"));
}

#[test]
fn an_operators_own_routes_share_the_certificate() {
    let cluster = Cluster::start();
    let operator = install_operator(&cluster);
    let trust = (
        &*cluster.bundle(WIDGETS),
        &*format!("{SERVICE}.{NAMESPACE}.svc"),
    );
    let mut connection = Connection::open(&operator.address, Some(trust)).unwrap();
    let answer = connection.request("GET", "/version", "", "").unwrap();
    assert_eq!(answer.body, env!("CARGO_PKG_VERSION"));
}

#[test]
#[ignore = "needs the released examples, in $HUBSPOKE_RELEASED_EXAMPLES"]
fn the_released_examples_run_against_this_library() {
    let folder = std::env::var("HUBSPOKE_RELEASED_EXAMPLES").unwrap();
    let [typed, volcano, embedded] =
        ["typed", "volcano", "embedded"].map(|name| Path::new(&folder).join(name));
    run(&mut command(&typed, &["check", "--seed=1"]), "").exits(0);
    run(
        &mut command(volcano, &["check", "-c", "examples/volcano"]),
        "",
    )
    .exits(0);

    let cluster = Cluster::start();
    let crd = json!(widget::crd("v2").unwrap());
    let pod = install(&cluster, command(typed, &["manifests"]), &[crd]);
    let _operator = pod.start(embedded, &pod.cluster_ip, &[]).ready();
    create_old_widget(&cluster);
}
