use std::{
    collections::BTreeSet,
    io,
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Mutex, RwLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread::{self, sleep},
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::{BACKUPS, BINARY};
use crate::support::{apiserver::*, http::Connection, install::*, process::*, *};

const LIFETIMES: [&str; 3] = [
    "--cert-lifetime=8s",
    "--ca-lifetime=24s",
    "--shutdown-grace=3s",
];

/// Spreads new connections over the replicas that were ready at any time in the last second.
fn proxy(address: &str, hosts: &[String], goes_on: &(dyn Fn() -> bool + Sync)) {
    let listener = TcpListener::bind(address).unwrap();
    listener.set_nonblocking(true).unwrap();
    let (mut ready_at, mut probed, mut turn) =
        (vec![None::<Instant>; hosts.len()], Instant::now(), 0);
    while goes_on() {
        if probed.elapsed() > Duration::from_millis(100) {
            probed = Instant::now();
            for (host, ready_at) in hosts.iter().zip(&mut ready_at) {
                if http::get(&format!("{host}:8081"), "/readyz")
                    .is_ok_and(|probe| probe.status == 200)
                {
                    *ready_at = Some(Instant::now());
                }
            }
        }
        let Ok((client, _)) = listener.accept() else {
            sleep(Duration::from_millis(2));
            continue;
        };
        let ready: Vec<_> = hosts
            .iter()
            .zip(&ready_at)
            .filter(|(_, at)| at.is_some_and(|at| at.elapsed() < Duration::from_secs(1)))
            .collect();
        turn += 1;
        let Some(Ok(server)) = ready
            .get(turn % ready.len().max(1))
            .map(|(host, _)| TcpStream::connect(format!("{host}:9443")))
        else {
            continue;
        };
        for (mut from, mut to) in [
            (client.try_clone().unwrap(), server.try_clone().unwrap()),
            (server, client),
        ] {
            to.set_nodelay(true).unwrap();
            thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Write)));
        }
    }
}

fn managers(object: &Value) -> BTreeSet<&str> {
    object["metadata"]["managedFields"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|entry| entry["manager"].as_str())
        .collect()
}

struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(false, SeqCst);
    }
}

#[test]
fn no_request_fails_through_rotations_restarts_and_new_versions() {
    let cluster = Cluster::start();
    let pod = install(
        &cluster,
        hubspoke(&["manifests", "-c", QUICKSTART]),
        &[backup_crd()],
    );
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
        let mut replicas: Vec<Server> = hosts[..2]
            .iter()
            .map(|host| pod.start(BINARY, host, &LIFETIMES).ready())
            .collect();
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
            replicas.push(
                pod.start(BINARY, next_host.next().unwrap(), &LIFETIMES)
                    .ready(),
            );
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
