use std::{
    collections::BTreeSet,
    sync::{
        Mutex, RwLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread::{self, sleep},
    time::Duration,
};

use serde_json::{Value, json};

use super::{BACKUPS, BINARY};
use crate::support::{
    apiserver::*, http::Connection, install::*, process::*, proxy::*, things::*, *,
};

const LIFETIMES: [&str; 3] = [
    "--cert-lifetime=8s",
    "--ca-lifetime=24s",
    "--shutdown-grace=3s",
];

fn managers(object: &Value) -> BTreeSet<&str> {
    object["metadata"]["managedFields"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|entry| entry["manager"].as_str())
        .collect()
}

#[test]
fn no_request_to_serve_fails_through_rotations_restarts_and_new_versions() {
    let cluster = Cluster::start();
    let manifests = hubspoke(&["manifests", "-c", QUICKSTART]);
    let pod = install(&cluster, manifests, &[backup_crd()]);
    no_request_fails(&cluster, &pod, &|host| pod.start(BINARY, host, &LIFETIMES));
}

#[test]
fn no_request_to_an_operator_fails_through_rotations_restarts_and_new_versions() {
    let cluster = Cluster::start();
    let manifests = command(example("typed"), &["manifests", "-c", QUICKSTART]);
    let crds = [backup_crd(), json!(crate::widget::crd("v2").unwrap())];
    let pod = install(&cluster, manifests, &crds);
    no_request_fails(&cluster, &pod, &|host| {
        let mut operator = pod.command(example("embedded"), host);
        operator.env("RULES", &pod.rules).env("CA_SECONDS", "24");
        Server::start(&mut operator, host)
    });
}

/// Writes and shakes hands without a pause, while the CA rotates, the API server restarts, replicas
/// are replaced, and versions arrive in the rules and the CRD in either order.
fn no_request_fails(cluster: &Cluster, pod: &Pod, start: &dyn Fn(&str) -> Server) {
    let hosts: Vec<String> = (211..=216)
        .map(|host| format!("{}.{host}", cluster.network))
        .collect();
    let service = format!("{}:9443", pod.cluster_ip);
    let (running, is_up, rounds) = (AtomicBool::new(true), RwLock::new(()), AtomicUsize::new(0));
    let (failures, bundle) = (Mutex::new(Vec::new()), Mutex::new(String::new()));
    let goes_on = || running.load(SeqCst);
    let secret = |key: &str| {
        decoded(
            &cluster.get(&format!("/api/v1/namespaces/{NAMESPACE}/secrets/{SERVICE}"))["data"][key],
        )
    };

    thread::scope(|scope| {
        let _stop = Stop(&running);
        scope.spawn(|| proxy(&service, &hosts, &goes_on));
        let mut replicas: Vec<Server> = hosts[..2].iter().map(|host| start(host).ready()).collect();
        let handshake = || {
            // While the API server is away, the current bundle is the last one seen.
            if let Ok(_up) = is_up.try_read() {
                *bundle.lock().unwrap() = cluster.bundle(BACKUPS);
            }
            Connection::open(
                &service,
                Some((&bundle.lock().unwrap().clone(), "acme-hubspoke.team.svc")),
            )
            .map(drop)
        };
        wait_for("the proxy", || handshake().is_ok());
        for (manager, version, spec) in [
            ("old", "v1", json!({"timeout": "10m"})),
            ("new", "v2", json!({"encrypted": true})),
        ] {
            let path = format!("{}?fieldManager={manager}", at("backups", version, "b"));
            cluster
                .call("PATCH", &path, APPLY, &object("Backup", version, "b", spec))
                .unwrap();
        }
        let failures = &failures;
        scope.spawn(move || {
            while goes_on() {
                failures.lock().unwrap().extend(
                    handshake()
                        .err()
                        .filter(|_| goes_on())
                        .map(|error| format!("handshake: {error}")),
                );
                sleep(Duration::from_millis(100));
            }
        });
        for _ in 0..2 {
            scope.spawn(|| {
                while goes_on() {
                    sleep(Duration::from_millis(30));
                    let _up = is_up.read().unwrap();
                    if !goes_on() {
                        break;
                    }
                    let patch = json!({"spec": {"keep": rounds.fetch_add(1, SeqCst)}});
                    match cluster.call("PATCH", &at("backups", "v1", "b"), MERGE, &patch) {
                        Ok(object)
                            if managers(&object).is_superset(&["old", "new"].into())
                                && object["spec"]["timeout"] == "10m" => {}
                        wrong => failures.lock().unwrap().push(format!("{wrong:?}")),
                    }
                }
            });
        }

        let (mut leaves, mut served, mut next_host) = (BTreeSet::new(), 0, hosts[2..].iter());
        let mut rotation = || {
            let old = secret("ca.crt");
            wait_for("a rotation", || {
                leaves.insert(secret("tls.crt"));
                secret("ca.crt") != old
            });
        };
        let mut replace_oldest = |replicas: &mut Vec<Server>| {
            replicas.push(start(next_host.next().unwrap()).ready());
            let mut old = replicas.remove(0);
            served += usize::from(old.metric(&["reviews_total", "success"]) > 0.0);
            old.process.signal("TERM");
            assert!(old.process.wait().success());
        };
        let add_to_crd = |name: &str| {
            let mut version = backup_crd()["spec"]["versions"][1].take();
            (version["name"], version["storage"]) = (json!(name), json!(false));
            let patch = json!([{"op": "add", "path": "/spec/versions/-", "value": version}]);
            cluster
                .call("PATCH", &format!("{CRDS}/{BACKUPS}"), JSON_PATCH, &patch)
                .unwrap();
        };
        let add_to_rules = |name: &str| {
            let file = &files_in(&pod.rules)[0];
            std::fs::write(file, format!("{}    {name}: {{}}\n", read(file))).unwrap();
        };
        let works = |name: &str| {
            wait_for(name, || {
                cluster
                    .call("GET", &at("backups", name, "b"), "", &Value::Null)
                    .is_ok()
            })
        };

        rotation();
        {
            // Just after a rotation, since a CA of 24 seconds cannot be replaced without an API server.
            let _down = is_up.write().unwrap();
            cluster.restart(&[]);
            wait_for("the CRD to be served", || {
                cluster
                    .call("GET", &at("backups", "v2", "b"), "", &Value::Null)
                    .is_ok()
            });
        }
        rotation();
        replace_oldest(&mut replicas);
        replace_oldest(&mut replicas);

        add_to_crd("v3");
        replace_oldest(&mut replicas);
        assert!(replicas[1].metric(&["configuration_gaps"]) > 0.0);
        add_to_rules("v3");
        works("v3");
        add_to_rules("v4");
        replace_oldest(&mut replicas);
        add_to_crd("v4");
        works("v4");

        assert!(
            served >= 2 && leaves.len() >= 5,
            "{served} replicas served, with {} leaves",
            leaves.len()
        );
        let _last_write_done = is_up.write().unwrap();
        running.store(false, SeqCst);
        sleep(Duration::from_millis(300));
    });
    assert_eq!(
        *failures.lock().unwrap(),
        Vec::<String>::new(),
        "in {rounds:?} writes"
    );
    assert!(rounds.load(SeqCst) > 100);
}

#[test]
fn killing_a_replica_may_fail_a_write_but_loses_no_field_and_no_owner() {
    let cluster = Cluster::start();
    let pod = install(
        &cluster,
        hubspoke(&["manifests", "-c", THINGS]),
        &[things_crd("v2")],
    );
    let hosts = [211, 212].map(|host| format!("{}.{host}", cluster.network));
    let service = format!("{}:9443", pod.cluster_ip);
    let (running, written) = (AtomicBool::new(true), AtomicUsize::new(0));
    let goes_on = || running.load(SeqCst);
    let write = |kind: usize, round: usize| match kind {
        0 => cluster.apply_thing(
            "old",
            &thing("v1", "t", json!({"size": round, "legacy": "l"})),
        ),
        1 => {
            let spec = json!({"zone": format!("z{round}"), "tier": "t"});
            cluster.apply_thing("new", &thing("v3", "t", spec))
        }
        _ => {
            // Without policies nothing covers the status, where the guard is not called.
            let is_status = round.is_multiple_of(2) && cluster.has_policies();
            let path = at("things", "v2", if is_status { "t/status" } else { "t" });
            let text = round.to_string();
            let patch = json!({"spec": {"image": text}, "status": {"phase": text}});
            cluster.call("PATCH", &path, MERGE, &patch)
        }
    };
    let is_whole = |object: &Value| {
        contains(&owned_by(object, "old"), &["f:size", "f:legacy"]);
        contains(&owned_by(object, "new"), &["f:zone", "f:tier"]);
    };

    thread::scope(|scope| {
        let _stop = Stop(&running);
        scope.spawn(|| proxy(&service, &hosts, &goes_on));
        let start = |host: &String| pod.start(BINARY, host, &[]).ready();
        let mut replicas: Vec<Server> = hosts.iter().map(start).collect();
        cluster.wait_until_things_are_guarded();
        for kind in [0, 1] {
            wait_for("the first write", || write(kind, 0).is_ok());
        }
        let writers = [0, 1, 2].map(|kind| {
            let (write, written) = (&write, &written);
            scope.spawn(move || {
                for round in (1..100_000).take_while(|_| goes_on()) {
                    if let Ok(object) = write(kind, round) {
                        is_whole(&object);
                        written.fetch_add(1, SeqCst);
                    }
                }
            })
        });
        for host in hosts.iter().cycle().take(8) {
            let goal = written.load(SeqCst) + 30;
            wait_for("more writes", || {
                written.load(SeqCst) > goal || writers.iter().any(|writer| writer.is_finished())
            });
            // Dropping a process sends it SIGKILL.
            drop(replicas.remove(0));
            sleep(Duration::from_millis(500));
            replicas.push(start(host));
        }
        let (old, new) = (cluster.thing("v1", "t"), cluster.thing("v3", "t"));
        is_whole(&new);
        assert_eq!([&old["spec"]["legacy"], &new["spec"]["tier"]], ["l", "t"]);
    });
}
