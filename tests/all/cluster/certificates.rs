use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{BACKUPS, BINARY};
use crate::support::{apiserver::*, http::Connection, install::*, process::*, *};

const HOST: &str = "acme-hubspoke.team.svc";
const SECRET: &str = "/api/v1/namespaces/team/secrets/acme-hubspoke";
const THINGS: &str = "things.example.com";

fn trusts(cluster: &Cluster, crd: &str, server: &Server) -> bool {
    Connection::open(&server.address, Some((&cluster.bundle(crd), HOST))).is_ok()
}

fn count(bundle: &str) -> usize {
    bundle.matches("BEGIN CERTIFICATE").count()
}

fn set_client_config(cluster: &Cluster, crd: &str, config: Value) {
    cluster.merge(
        &format!("{CRDS}/{crd}"),
        json!({"spec": {"conversion": {"webhook": {"clientConfig": config}}}}),
    );
}

fn authority(cluster: &Cluster) -> String {
    cluster
        .call("GET", SECRET, "", &Value::Null)
        .map_or(String::new(), |secret| decoded(&secret["data"]["ca.crt"]))
}

#[test]
fn replicas_share_one_ca_and_keep_every_bundle_right() {
    let cluster = Cluster::start();
    let things = cluster.folder.write("things.yaml", thing_rules(""));
    let pod = install(
        &cluster,
        hubspoke(&["manifests", "-c", QUICKSTART, "-c", &things]),
        &[backup_crd()],
    );
    let servers: Vec<Server> = (1..=5)
        .map(|index| pod.start(BINARY, &format!("{}.21{index}", cluster.network), &[]))
        .collect();
    let servers: Vec<Server> = servers.into_iter().map(Server::ready).collect();
    assert_eq!(cluster.bundle(BACKUPS), authority(&cluster));
    assert!(
        servers
            .iter()
            .all(|server| trusts(&cluster, BACKUPS, server))
    );

    set_client_config(&cluster, BACKUPS, json!({"caBundle": null}));
    wait_for("the repair", || {
        cluster.bundle(BACKUPS) == authority(&cluster)
    });

    // A CRD that comes later, with a placeholder and at first another's Service.
    let mut crd = thing_crd(&[with_spec("{}"), with_spec("{}")]);
    crd["spec"]["conversion"] =
        webhook(json!({"caBundle": "Cg==", "service": {"namespace": "other", "name": "theirs"}}));
    cluster.create(CRDS, &crd);
    wait_for("the report", || {
        servers[0]
            .process
            .log()
            .contains("it names another Service, other/theirs")
    });
    assert_eq!(cluster.bundle(THINGS), "\n");
    set_client_config(
        &cluster,
        THINGS,
        json!({"service": {"namespace": NAMESPACE, "name": SERVICE}}),
    );
    wait_for("the placeholder to go", || {
        cluster.bundle(THINGS) == authority(&cluster)
    });

    let writes: f64 = servers
        .iter()
        .map(|server| server.metric(&["injections_total", "success"]))
        .sum();
    assert!(writes <= 4.0, "one write for each difference, not {writes}");
    assert!(
        servers
            .iter()
            .all(|server| !server.process.log().contains("PRIVATE KEY"))
    );
}

#[test]
fn a_fight_over_a_bundle_is_named_and_slowed_and_the_last_word_is_ours() {
    let cluster = Cluster::start();
    let pod = install(
        &cluster,
        hubspoke(&["manifests", "-c", QUICKSTART]),
        &[backup_crd()],
    );
    let server = pod.start(BINARY, &pod.cluster_ip, &[]).ready();
    let wipe = || set_client_config(&cluster, BACKUPS, json!({"caBundle": null}));
    wait_for("the report", || {
        wipe();
        server
            .process
            .log()
            .contains("something else keeps overwriting the caBundle")
    });

    let writes = || server.metric(&["injections_total", "success"]);
    let (start, before) = (Instant::now(), writes());
    for _ in 0..40 {
        wipe();
        sleep(Duration::from_millis(50));
    }
    let during = writes() - before;
    // A slow machine only raises the bound.
    assert!(
        during <= 5.0 + start.elapsed().as_secs_f64(),
        "{during} writes"
    );
    wait_for("the repair", || {
        cluster.bundle(BACKUPS) == authority(&cluster)
    });
}

#[test]
fn it_recovers_from_a_deleted_or_corrupt_secret_and_from_sleep() {
    let cluster = Cluster::start();
    let pod = install(
        &cluster,
        hubspoke(&["manifests", "-c", QUICKSTART]),
        &[backup_crd()],
    );
    let foreign = certificate(HOST).0;
    set_client_config(
        &cluster,
        BACKUPS,
        json!({"caBundle": BASE64_STANDARD.encode(&foreign)}),
    );
    let start = |host: &str| {
        pod.start(
            BINARY,
            &format!("{}.{host}", cluster.network),
            &["--cert-lifetime=8s", "--ca-lifetime=1h"],
        )
        .ready()
    };
    let awake = start("211");
    assert!(
        cluster.bundle(BACKUPS).contains(&foreign),
        "a takeover has no gap"
    );
    let sleeper = start("212");
    sleeper.process.signal("STOP");

    let breaks: [&dyn Fn(); 2] = [&|| cluster.delete(SECRET), &|| {
        _ = cluster.merge(
            SECRET,
            json!({"stringData": {"ca.key": "x", "state.json": "{"}}),
        )
    }];
    for break_it in breaks {
        let old = authority(&cluster);
        break_it();
        wait_for("the old CA to be revoked", || {
            assert!(trusts(&cluster, BACKUPS, &awake));
            count(&cluster.bundle(BACKUPS)) == 1 && cluster.bundle(BACKUPS) != old
        });
    }
    sleeper.process.signal("CONT");
    wait_for("the sleeper", || {
        Connection::open(&sleeper.address, Some((&authority(&cluster), HOST))).is_ok()
    });
}

#[test]
fn a_missing_permission_is_named_and_holds_readiness_back() {
    let cluster = Cluster::start();
    let pod = install(
        &cluster,
        hubspoke(&["manifests", "-c", QUICKSTART]),
        &[backup_crd()],
    );
    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/acme-hubspoke-injector";
    let rules = cluster.get(role)["rules"].take();
    cluster.merge(role, json!({"rules": []}));
    let server = pod.start(BINARY, &pod.cluster_ip, &[]);
    wait_for("the certificate", || !authority(&cluster).is_empty());

    let probe = http::get(&server.health, "/readyz").unwrap();
    assert_eq!(probe.status, 503);
    contains(
        &probe.body,
        &["no permission to patch customresourcedefinitions backups.example.com"],
    );
    contains(
        &server.process.log(),
        &[
            "a permission is missing",
            "verb=\"patch\"",
            "resource=\"customresourcedefinitions\"",
        ],
    );
    assert_eq!(server.metric(&["ca_bundle_injected", BACKUPS]), 0.0);

    // With a certificate from files, a replica that may read none of its CRDs is not ready either.
    let (chain, key) = certificate(HOST);
    let mut serve = hubspoke(&[
        "serve",
        "-c",
        &pod.rules,
        "--kubeconfig",
        &cluster.kubeconfig_for("nobody"),
    ]);
    serve.args([
        "--tls-cert",
        &cluster.folder.write("own.crt", chain),
        "--tls-key",
        &cluster.folder.write("own.key", key),
    ]);
    let blind = Server::start(&mut serve, &format!("{}.211", cluster.network));
    wait_for("the refusal", || {
        blind.process.log().contains("a permission is missing")
    });
    contains(
        &http::get(&blind.health, "/readyz").unwrap().body,
        &["waiting to read the CRD backups.example.com"],
    );

    cluster.merge(role, json!({"rules": rules}));
    assert!(trusts(&cluster, BACKUPS, &server.ready()));
}
