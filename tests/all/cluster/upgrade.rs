//! From the released binary and its manifests to these.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::json;

use super::BINARY;
use crate::support::{apiserver::*, install::*, process::*, proxy::*, things::*, *};

fn released() -> String {
    std::env::var("HUBSPOKE_RELEASED").unwrap()
}

#[test]
#[ignore = "needs the released binary, in $HUBSPOKE_RELEASED"]
fn new_manifests_over_a_released_install_fail_no_write() {
    let cluster = Cluster::start();
    let crds = [things_crd("v1")];
    let pod = install_as_it_is(
        &cluster,
        command(released(), &["manifests", "-c", THINGS]),
        &crds,
    );
    let hosts = [211, 212].map(|host| format!("{}.{host}", cluster.network));
    let service = format!("{}:9443", pod.cluster_ip);
    let running = AtomicBool::new(true);
    let goes_on = || running.load(SeqCst);
    let ready = || json!({"ready": true});

    std::thread::scope(|scope| {
        let _stop = Stop(&running);
        scope.spawn(|| proxy(&service, &hosts, &goes_on));
        let mut old = pod
            .start(released(), &hosts[0], &["--shutdown-grace=3s"])
            .ready();
        set_endpoints(&cluster, &[(&hosts[0], ready())]);
        let hidden = thing("v2", "t", json!({"zone": "z"}));
        wait_for("the first write", || {
            cluster.apply_thing("new", &hidden).is_ok()
        });
        let writer = scope.spawn(|| {
            for size in (0..100_000).take_while(|_| goes_on()) {
                cluster.merge(&at("things", "v1", "t"), json!({"spec": {"size": size}}));
            }
        });

        let pod = install(&cluster, hubspoke(&["manifests", "-c", THINGS]), &crds);
        let new = pod.start(BINARY, &hosts[1], &[]).ready();
        let leaving = json!({"ready": false, "terminating": true});
        set_endpoints(&cluster, &[(&hosts[0], leaving), (&hosts[1], ready())]);
        wait_for("the new pod to sign", || {
            let configuration = cluster.get(&format!("{MUTATING}/{GUARD}"));
            configuration["metadata"]["annotations"]
                .to_string()
                .contains(&pod_name(&hosts[1]))
        });
        wait_for("its reason", || {
            new.process.log().contains(&pod_name(&hosts[0]))
        });
        cluster
            .hubspoke(&["doctor"])
            .says(&["the guard is not armed"]);

        old.process.signal("TERM");
        assert!(old.process.wait().success());
        set_endpoints(&cluster, &[(&hosts[1], ready())]);
        cluster.wait_until_things_are_guarded();
        assert_eq!(cluster.thing("v2", "t")["spec"]["zone"], "z");
        running.store(false, SeqCst);
        writer.join().unwrap();
    });
}

#[test]
#[ignore = "needs the released binary, in $HUBSPOKE_RELEASED"]
fn the_new_image_serves_under_the_released_manifests() {
    let cluster = Cluster::start();
    let manifests = command(
        released(),
        &["manifests", "-c", THINGS, "--enable-plugins=hubspoke-guard"],
    );
    let pod = install_as_it_is(&cluster, manifests, &[things_crd("v1")]);
    let lifetimes = ["--cert-lifetime=8s", "--ca-lifetime=24s"];
    let _server = pod.start(BINARY, &pod.cluster_ip, &lifetimes).ready();

    let hidden = thing("v2", "t", json!({"zone": "z"}));
    wait_for("the first write", || {
        cluster.apply_thing("new", &hidden).is_ok()
    });
    let first = cluster.bundle(THINGS_CRD);
    wait_for("a new CA", || !cluster.bundle(THINGS_CRD).contains(&first));

    let forged = json!({"v2.thing.hubspoke.dev/status.ready": r#"{"v":1,"value":true}"#});
    let patch = json!({"metadata": {"annotations": forged}});
    let refusal = cluster.call("PATCH", &at("things", "v1", "t"), MERGE, &patch);
    contains(
        &refusal.unwrap_err(),
        &["status is written through the status subresource"],
    );
    let policy = if cluster.has_policies() {
        "policy is missing"
    } else {
        "no admission policies"
    };
    cluster
        .hubspoke(&["doctor"])
        .says(&["the guard is missing", policy]);
}
