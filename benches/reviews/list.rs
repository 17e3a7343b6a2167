//! What a client sees: a list through a real API server, as stored and converted.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::{
    subject::percentile,
    support::{
        QUICKSTART,
        apiserver::{Cluster, at},
        backup_crd, hubspoke,
        install::serve_by_url,
        object,
    },
};

const OBJECTS: usize = 5000;
const ROUNDS: usize = 5;

pub(crate) fn print_times() {
    let cluster = Cluster::start();
    let serve = hubspoke(&["serve", "-c", QUICKSTART]);
    let (_server, conversion, _) = serve_by_url(serve, &cluster.folder);
    let mut crd = backup_crd();
    crd["spec"]["conversion"] = conversion;
    cluster.install(&crd);
    for index in 0..OBJECTS {
        let spec = json!({"retention": {"count": index}, "timeoutSeconds": 90, "encrypted": true});
        let backup = object("Backup", "v2", &format!("b{index}"), spec);
        cluster.create(&at("backups", "v2", ""), &backup);
    }

    let stored = median_list(&cluster, "v2");
    let converted = median_list(&cluster, "v1");
    println!(
        "\nA list of 5,000 through kube-apiserver: {stored:.2?} as stored, {converted:.2?} converted."
    );
}

fn median_list(cluster: &Cluster, version: &str) -> Duration {
    let mut times = Vec::new();
    for _ in 0..ROUNDS {
        let start = Instant::now();
        let list = cluster.get(&at("backups", version, ""));
        times.push(start.elapsed());
        assert_eq!(list["items"].as_array().unwrap().len(), OBJECTS);
    }
    percentile(&mut times, 50)
}
