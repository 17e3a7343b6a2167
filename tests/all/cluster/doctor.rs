use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{BACKUPS, BINARY};
use crate::support::{apiserver::*, install::*, process::*, *};

/// The checks that report on a CRD, and the exit status.
fn examine(cluster: &Cluster, crd: &str) -> (Vec<String>, i32, String) {
    let ran = cluster.hubspoke(&["doctor", crd, "-o", "json"]);
    (
        ran.json()["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|finding| finding["check"].as_str().unwrap().to_owned())
            .collect(),
        ran.code,
        ran.out,
    )
}

#[track_caller]
fn finds(cluster: &Cluster, crd: &str, check: &str, code: i32, parts: &[&str]) {
    let mut last = Default::default();
    wait_for(check, || {
        last = examine(cluster, crd);
        last.0.iter().any(|found| found == check)
    });
    assert_eq!(last.1, code, "{}", last.2);
    contains(&last.2, parts);
}

fn ending_in(days: i64) -> String {
    let mut params = rcgen::CertificateParams::default();
    params.not_after = time::OffsetDateTime::now_utc() + time::Duration::days(days);
    BASE64_STANDARD.encode(
        params
            .self_signed(&rcgen::KeyPair::generate().unwrap())
            .unwrap()
            .pem(),
    )
}

#[test]
fn it_finds_what_is_wrong_with_objects_and_nothing_in_a_healthy_cluster() {
    let cluster = Cluster::start();
    let pod = install(
        &cluster,
        hubspoke(&["manifests", "-c", QUICKSTART]),
        &[backup_crd()],
    );
    let server = pod.start(BINARY, &pod.cluster_ip, &[]).ready();
    finds(
        &cluster,
        BACKUPS,
        "no-endpoint",
        1,
        &["team/acme-hubspoke has no ready endpoint"],
    );
    // The API server goes by the Service's own address, and never dials this one.
    let slice = json!({"metadata": {"name": "s", "labels": {"kubernetes.io/service-name": SERVICE}}, "addressType": "FQDN", "endpoints": [{"addresses": ["pod.invalid"]}]});
    cluster.create(
        &format!("/apis/discovery.k8s.io/v1/namespaces/{NAMESPACE}/endpointslices"),
        &slice,
    );
    cluster.create(
        &at("backups", "v1", ""),
        &object("Backup", "v1", "plain", json!({"keep": 1})),
    );
    wait_for("the guard", || server.metric(&["guard_armed"]) == 1.0);
    let healthy = cluster.hubspoke(&["doctor"]).exits(0).out;
    if cluster.has_policies() {
        assert_eq!(healthy, "1 CRD: 0 errors, 0 warnings\n");
    } else {
        contains(&healthy, &["no admission policies", "0 errors, 0 warnings"]);
    }

    cluster
        .kubectl(
            &[
                "create",
                "clusterrole",
                "reader",
                "--verb=get,list",
                "--resource=crd",
            ],
            "",
        )
        .exits(0);
    cluster
        .kubectl(
            &[
                "create",
                "clusterrolebinding",
                "reader",
                "--clusterrole=reader",
                "--user=nobody",
            ],
            "",
        )
        .exits(0);
    let skipped = cluster
        .hubspoke(&["doctor", "--kubeconfig", &cluster.kubeconfig_for("nobody")])
        .exits(0);
    skipped.says(&[
        "skipped",
        "cannot get resource \"services\"",
        "cannot list resource \"backups\"",
    ]);

    cluster.create(
        &at("backups", "v1", ""),
        &object("Backup", "v1", "spelled", json!({"timeout": "10m"})),
    );
    finds(&cluster, BACKUPS, "kept-data", 0, &["default/spelled"]);
    let fill = |bytes: usize| {
        cluster.merge(
            &at("backups", "v2", "plain"),
            json!({"metadata": {"annotations": {"a": "x".repeat(bytes)}}, "spec": {"encrypted": true}}),
        )
    };
    fill(220_000);
    finds(
        &cluster,
        BACKUPS,
        "annotations-near-limit",
        0,
        &["default/plain"],
    );
    fill(256 * 1024 - 1);
    finds(&cluster, BACKUPS, "overflowed", 1, &["default/plain"]);
    cluster
        .hubspoke(&["check", "-c", QUICKSTART, "--live"])
        .exits(1)
        .says(&["Backup default/plain: through v1: its kept values overflow"]);
    cluster.delete(&at("backups", "v2", "plain"));

    cluster.create(&at("backups", "v2", ""), &marked());
    finds(
        &cluster,
        BACKUPS,
        "overflow-label-stored",
        0,
        &["default/marked"],
    );
    cluster.delete(&at("backups", "v1", "marked"));

    let patch = |operations: Value| {
        cluster
            .call(
                "PATCH",
                &format!("{CRDS}/{BACKUPS}"),
                JSON_PATCH,
                &operations,
            )
            .unwrap()
    };
    let set = |path: &str, value: bool| json!({"op": "replace", "path": format!("/spec/versions/{path}"), "value": value});
    patch(json!([set("0/served", false)]));
    finds(
        &cluster,
        BACKUPS,
        "managers-unserved",
        0,
        &["test at v1", "--retire v1"],
    );
    let v1 = cluster.get(&format!("{CRDS}/{BACKUPS}"))["spec"]["versions"][0].take();
    patch(json!([{"op": "remove", "path": "/spec/versions/0"}]));
    finds(&cluster, BACKUPS, "managers-removed", 1, &["test at v1"]);
    patch(
        json!([{"op": "add", "path": "/spec/versions/0", "value": v1}, set("0/served", true), set("0/storage", true), set("1/storage", false)]),
    );
    finds(&cluster, BACKUPS, "stored-versions", 0, &["stored as v2"]);

    drop(server);
    finds(
        &cluster,
        BACKUPS,
        "unlistable",
        1,
        &["nothing answers at the webhook's address"],
    );
}

fn marked() -> Value {
    let mut marked = object("Backup", "v2", "marked", json!({}));
    marked["metadata"]["labels"] = json!({"hubspoke.dev/overflow": "true"});
    marked
}

#[test]
fn it_names_the_one_object_that_fails_a_list() {
    let cluster = Cluster::start();
    // This webhook takes v1 for the storage version, so it refuses a marked object of v2.
    let mut mistaken = backup_crd();
    mistaken["spec"]["versions"][0]["storage"] = true.into();
    mistaken["spec"]["versions"][1]["storage"] = false.into();
    let file = cluster.folder.write("crd.json", mistaken.to_string());
    let serve = hubspoke(&[
        "serve",
        "-c",
        "examples/quickstart/conversion.yaml",
        "-c",
        &file,
    ]);
    let (_server, conversion, _) = serve_by_url(serve, &cluster.folder);
    let mut crd = backup_crd();
    crd["spec"]["conversion"] = conversion;
    cluster.install(&crd);
    cluster.create(&at("backups", "v2", ""), &marked());
    finds(
        &cluster,
        BACKUPS,
        "unlistable",
        1,
        &[
            "v1 cannot be listed, starting with default/marked: the webhook cannot convert an object",
        ],
    );
}

#[test]
fn it_finds_what_is_wrong_with_anyones_configuration() {
    let (cluster, things) = (Cluster::start(), "things.example.com");
    cluster.install(&thing_crd(&[
        with_spec("{old: {type: string}}"),
        with_spec("{new: {type: object, properties: {a: {type: string}}}}"),
    ]));
    finds(
        &cluster,
        things,
        "pruned-fields",
        1,
        &[
            "are never stored: spec.old",
            "any write through it: spec.new\"",
        ],
    );

    let configure = |webhook: Value| {
        cluster.merge(
            &format!("{CRDS}/{things}"),
            json!({"spec": {"conversion": {"strategy": "Webhook", "webhook": webhook}}}),
        )
    };
    let service = json!({"namespace": "default", "name": "theirs", "port": 9443});
    configure(
        json!({"conversionReviewVersions": ["v1alpha1", "v1beta1"], "clientConfig": {"service": service}}),
    );
    assert_eq!(
        examine(&cluster, things).0,
        ["bundle-empty", "service-missing", "review-versions"]
    );
    cluster.create(
        "/api/v1/namespaces/default/services",
        &json!({"metadata": {"name": "theirs"}, "spec": {"ports": [{"port": 80}]}}),
    );
    finds(&cluster, things, "service-port", 1, &["has no port 9443"]);
    for (days, check) in [(-1, "bundle-expired"), (3, "bundle-expiring")] {
        configure(json!({"clientConfig": {"caBundle": ending_in(days)}}));
        finds(&cluster, things, check, 1, &[]);
    }

    let mut crd = backup_crd();
    crd["spec"]["conversion"] = webhook(json!({"service": service, "caBundle": "Cg=="}));
    cluster.create(CRDS, &crd);
    finds(&cluster, BACKUPS, "bundle-placeholder", 1, &[]);

    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]});
    let webhook = json!({"name": "a.b.example", "clientConfig": {"service": service}, "rules": [rule], "sideEffects": "None", "admissionReviewVersions": ["v1"]});
    cluster.create(
        "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
        &json!({"metadata": {"name": "theirs"}, "webhooks": [webhook]}),
    );
    cluster.hubspoke(&["doctor"]).exits(1).says(&[
        "ValidatingWebhookConfiguration theirs, a.b.example",
        "must admit the pods of its own namespace",
        "fix: ",
    ]);
}
