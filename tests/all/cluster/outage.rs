//! Writes go on while replicas, certificates, versions and the API server itself come and go.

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

#[test]
fn no_request_to_serve_fails_through_rotations_restarts_and_new_versions() {
    let cluster = Cluster::start();
    let pod = install_backups(&cluster, &[]);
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
    let traffic = Traffic::new(cluster, pod);
    let mut replicas = Replicas {
        start,
        unused_hosts: &hosts,
        running: Vec::new(),
        have_served: 0,
    };
    let mut leaves = BTreeSet::new();

    thread::scope(|scope| {
        let _stop = Stop(&traffic.is_running);
        scope.spawn(|| proxy(&traffic.service, &hosts, &|| traffic.goes_on()));
        replicas.add();
        replicas.add();
        wait_for("the proxy", || traffic.shake_hands().is_ok());
        apply_through_both_versions(cluster);
        scope.spawn(|| traffic.keep_shaking_hands());
        scope.spawn(|| traffic.keep_writing());
        scope.spawn(|| traffic.keep_writing());

        // Just after a rotation, since a CA of 24 seconds cannot be replaced without an API server.
        wait_for_a_rotation(cluster, &mut leaves);
        traffic.restart_the_api_server();
        wait_for_a_rotation(cluster, &mut leaves);

        replicas.replace_oldest();
        replicas.replace_oldest();

        // The CRD is ahead of the rules.
        add_version_to_crd(cluster, "v3");
        replicas.replace_oldest();
        assert!(replicas.running[1].metric(&["configuration_gaps"]) > 0.0);
        add_version_to_rules(pod, "v3");
        cluster.wait_until_served(&at("backups", "v3", "b"));

        // The rules are ahead of the CRD.
        add_version_to_rules(pod, "v4");
        replicas.replace_oldest();
        add_version_to_crd(cluster, "v4");
        cluster.wait_until_served(&at("backups", "v4", "b"));

        traffic.stop();
    });

    let writes = traffic.writes.load(SeqCst);
    assert_eq!(
        *traffic.failures.lock().unwrap(),
        Vec::<String>::new(),
        "in {writes} writes"
    );
    // A run in which little happened would prove nothing.
    assert!(writes > 100, "{writes} writes");
    assert!(replicas.have_served >= 2, "{} served", replicas.have_served);
    assert!(leaves.len() >= 5, "{} leaves", leaves.len());
}

/// Clients of the Service, which note every failure.
struct Traffic<'a> {
    cluster: &'a Cluster,
    service: String,
    is_running: AtomicBool,
    /// Clients hold it to read while they use the API server, and a restart holds it to write.
    api_server: RwLock<()>,
    /// The last caBundle seen, which is the current one while the API server is away.
    bundle: Mutex<String>,
    writes: AtomicUsize,
    failures: Mutex<Vec<String>>,
}

impl<'a> Traffic<'a> {
    fn new(cluster: &'a Cluster, pod: &Pod) -> Self {
        Self {
            cluster,
            service: format!("{}:9443", pod.cluster_ip),
            is_running: AtomicBool::new(true),
            api_server: RwLock::default(),
            bundle: Mutex::default(),
            writes: AtomicUsize::default(),
            failures: Mutex::default(),
        }
    }

    fn goes_on(&self) -> bool {
        self.is_running.load(SeqCst)
    }

    fn shake_hands(&self) -> std::io::Result<Connection> {
        let mut bundle = self.bundle.lock().unwrap();
        if let Ok(_up) = self.api_server.try_read() {
            *bundle = self.cluster.bundle(BACKUPS);
        }
        Connection::open(&self.service, Some((&bundle, SERVICE_HOST)))
    }

    /// The API server keeps its connections, so its calls alone would miss a bad certificate.
    fn keep_shaking_hands(&self) {
        while self.goes_on() {
            match self.shake_hands() {
                Err(error) if self.goes_on() => self.fail(format!("handshake: {error}")),
                _ => {}
            }
            sleep(Duration::from_millis(100));
        }
    }

    fn keep_writing(&self) {
        loop {
            sleep(Duration::from_millis(30));
            let _up = self.api_server.read().unwrap();
            if !self.goes_on() {
                return;
            }
            let patch = json!({"spec": {"keep": self.writes.fetch_add(1, SeqCst)}});
            match self
                .cluster
                .call("PATCH", &at("backups", "v1", "b"), MERGE, &patch)
            {
                Ok(backup) if has_its_timeout_and_managers(&backup) => {}
                wrong => self.fail(format!("{wrong:?}")),
            }
        }
    }

    fn fail(&self, failure: String) {
        self.failures.lock().unwrap().push(failure);
    }

    fn restart_the_api_server(&self) {
        let _down = self.api_server.write().unwrap();
        self.cluster.restart(&[]);
        self.cluster.wait_until_served(&at("backups", "v2", "b"));
    }

    /// Lets the last write finish first, since the proxy stops too.
    fn stop(&self) {
        let _no_write = self.api_server.write().unwrap();
        self.is_running.store(false, SeqCst);
    }
}

/// Stands in for a Deployment's rolling update.
struct Replicas<'a> {
    start: &'a dyn Fn(&str) -> Server,
    unused_hosts: &'a [String],
    /// The oldest is first.
    running: Vec<Server>,
    /// How many of those that were replaced had converted something.
    have_served: usize,
}

impl Replicas<'_> {
    fn add(&mut self) {
        let (host, rest) = self.unused_hosts.split_first().unwrap();
        self.unused_hosts = rest;
        self.running.push((self.start)(host).ready());
    }

    fn replace_oldest(&mut self) {
        self.add();
        let mut oldest = self.running.remove(0);
        if oldest.find_metric(&["reviews_total", "success"]) > Some(0.0) {
            self.have_served += 1;
        }
        oldest.process.signal("TERM");
        assert!(oldest.process.wait().success());
    }
}

/// Gives the Backup `b` a manager in each version, with a value that the other has to keep.
fn apply_through_both_versions(cluster: &Cluster) {
    for (manager, version, spec) in [
        ("old", "v1", json!({"timeout": "10m"})),
        ("new", "v2", json!({"encrypted": true})),
    ] {
        cluster.apply(
            manager,
            &at("backups", version, "b"),
            &object("Backup", version, "b", spec),
        );
    }
}

fn has_its_timeout_and_managers(backup: &Value) -> bool {
    backup["spec"]["timeout"] == "10m"
        && !owned_by(backup, "old").is_empty()
        && !owned_by(backup, "new").is_empty()
}

/// Notes each serving certificate that it sees meanwhile.
fn wait_for_a_rotation(cluster: &Cluster, leaves: &mut BTreeSet<String>) {
    let secret = |key: &str| decoded(&cluster.get(CA_SECRET)["data"][key]);
    let old = secret("ca.crt");
    wait_for("a rotation", || {
        leaves.insert(secret("tls.crt"));
        secret("ca.crt") != old
    });
}

fn add_version_to_crd(cluster: &Cluster, name: &str) {
    let mut version = backup_crd()["spec"]["versions"][1].take();
    version["name"] = name.into();
    version["storage"] = false.into();
    let addition = json!([{"op": "add", "path": "/spec/versions/-", "value": version}]);
    cluster.json_patch(&format!("{CRDS}/{BACKUPS}"), addition);
}

fn add_version_to_rules(pod: &Pod, name: &str) {
    let file = &files_in(&pod.rules)[0];
    std::fs::write(file, format!("{}    {name}: {{}}\n", read(file))).unwrap();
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
    let running = AtomicBool::new(true);
    let written = AtomicUsize::new(0);
    let goes_on = || running.load(SeqCst);
    let keep_writing = |write: Write| {
        for round in (1..100_000).take_while(|_| goes_on()) {
            if let Ok(object) = write(&cluster, round) {
                assert_has_both_owners(&object);
                written.fetch_add(1, SeqCst);
            }
        }
    };

    thread::scope(|scope| {
        let _stop = Stop(&running);
        scope.spawn(|| proxy(&service, &hosts, &goes_on));
        let start = |host: &String| pod.start(BINARY, host, &[]).ready();
        let mut replicas: Vec<Server> = hosts.iter().map(start).collect();
        cluster.wait_until_things_are_guarded();
        wait_for("the first write", || apply_through_v1(&cluster, 0).is_ok());
        wait_for("the second write", || apply_through_v3(&cluster, 0).is_ok());
        let writers = [apply_through_v1, apply_through_v3, patch_through_v2]
            .map(|write| scope.spawn(move || keep_writing(write)));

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

        assert_eq!(cluster.thing("v1", "t")["spec"]["legacy"], "l");
        let newest = cluster.thing("v3", "t");
        assert_eq!(newest["spec"]["tier"], "t");
        assert_has_both_owners(&newest);
    });
}

/// A write to the Thing `t` that differs in each round.
type Write = fn(&Cluster, usize) -> Result<Value, String>;

fn apply_through_v1(cluster: &Cluster, round: usize) -> Result<Value, String> {
    let spec = json!({"size": round, "legacy": "l"});
    cluster.apply_thing("old", &thing("v1", "t", spec))
}

fn apply_through_v3(cluster: &Cluster, round: usize) -> Result<Value, String> {
    let spec = json!({"zone": format!("z{round}"), "tier": "t"});
    cluster.apply_thing("new", &thing("v3", "t", spec))
}

fn patch_through_v2(cluster: &Cluster, round: usize) -> Result<Value, String> {
    // Without policies nothing covers the status, where the guard is not called.
    let is_status = round.is_multiple_of(2) && cluster.has_policies();
    let path = at("things", "v2", if is_status { "t/status" } else { "t" });
    let text = round.to_string();
    let patch = json!({"spec": {"image": text}, "status": {"phase": text}});
    cluster.call("PATCH", &path, MERGE, &patch)
}

#[track_caller]
fn assert_has_both_owners(object: &Value) {
    contains(&owned_by(object, "old"), &["f:size", "f:legacy"]);
    contains(&owned_by(object, "new"), &["f:zone", "f:tier"]);
}
