use std::process::Command;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{
    support::{apiserver::*, install::*, process::*, *},
    widget,
};

#[test]
fn hidden_fields_survive_every_kind_of_write_with_rules() {
    each_storage(|| hubspoke(&["serve", "-c", "testdata/widgets/conversion.yaml"]));
}

#[test]
fn hidden_fields_survive_every_kind_of_write_with_typed_functions() {
    each_storage(|| command(example("typed"), &["serve"]));
}

fn each_storage(serve: impl Fn() -> Command) {
    for storage in ["v1", "v2"] {
        let (cluster, mut crd, mut serve) = (
            Cluster::start(),
            json!(widget::crd(storage).unwrap()),
            serve(),
        );
        serve.args(["-c", &cluster.folder.write("crd.json", crd.to_string())]);
        let (server, conversion, _) = serve_by_url(serve, &cluster.folder);
        crd["spec"]["conversion"] = conversion;
        cluster.install(&crd);
        writes(&cluster, "v1", "v2");
        writes(&cluster, "v2", "v1");
        two_appliers(&cluster);
        many_ports(&cluster);
        watches(&cluster, storage);
        assert!(
            server.metric(&["values_total", "restored"]) > 0.0
                && server.metric(&["overflows_total"]) > 0.0
        );
        assert!(
            !server.process.log().contains("whenever"),
            "values stay out of the log"
        );
    }
}

fn widgets(version: &str, name: &str) -> String {
    at("widgets", version, name)
}

/// The name of the count, and the fields of spec, of a port and of status that only this version has.
fn own(version: &str) -> (&'static str, [(&'static str, Value); 3]) {
    match version {
        "v1" => (
            "size",
            [
                ("legacy", json!("l")),
                ("alias", json!("a")),
                ("note", json!("n")),
            ],
        ),
        _ => (
            "replicas",
            [
                ("zone", json!("z")),
                ("protocol", json!("UDP")),
                ("ready", json!(true)),
            ],
        ),
    }
}

/// An object is made in `home`, and written in every way through `away`.
fn writes(cluster: &Cluster, home: &str, away: &str) {
    let ((count, [spec, port, status]), away_count) = (own(home), own(away).0);
    let (name, here, there) = (home, widgets(home, home), widgets(away, home));
    let mut made = object(
        "Widget",
        home,
        name,
        json!({"image": "0", count: 1, spec.0: spec.1, "ports": [{"name": "p", "number": 80, port.0: port.1}]}),
    );
    made["metadata"]["finalizers"] = json!(["example.com/hold"]);
    cluster.create(&widgets(home, ""), &made);
    cluster.merge(
        &format!("{here}/status"),
        json!({"status": {"replicas": 1, status.0: status.1}}),
    );
    let intact = |pointer: &str, expected: Value| {
        let now = cluster.get(&here);
        let found = [
            &now["spec"][spec.0],
            &now["spec"]["ports"][0][port.0],
            &now["status"][status.0],
            now.pointer(pointer).unwrap(),
        ];
        assert_eq!(
            found,
            [&spec.1, &port.1, &status.1, &expected],
            "through {away}: {now}"
        );
    };

    let mut read = cluster.get(&there);
    read["spec"]["image"] = "update".into();
    let version = cluster
        .call("PUT", &there, "application/json", &read)
        .unwrap()["metadata"]["resourceVersion"]
        .take();
    intact("/spec/image", json!("update"));
    assert_eq!(
        cluster.merge(&there, json!({}))["metadata"]["resourceVersion"],
        version,
        "a write of nothing changes nothing"
    );

    cluster.merge(&there, json!({"spec": {"image": "merge"}}));
    intact("/spec/image", json!("merge"));
    cluster
        .call(
            "PATCH",
            &there,
            JSON_PATCH,
            &json!([{"op": "replace", "path": "/spec/ports/0/number", "value": 81}]),
        )
        .unwrap();
    intact("/spec/ports/0/number", json!(81));
    for (image, flags) in [
        ("client", &[][..]),
        ("client-again", &[]),
        (
            "server",
            &[
                "--server-side",
                "--force-conflicts",
                "--field-manager=other",
            ],
        ),
    ] {
        let manifest = object("Widget", away, name, json!({"image": image, away_count: 1}));
        cluster
            .kubectl(
                &[&["apply", "-f", "-"], flags].concat(),
                &manifest.to_string(),
            )
            .exits(0);
        intact("/spec/image", json!(image));
    }
    let mut read = cluster.get(&there);
    read["status"]["replicas"] = 2.into();
    cluster
        .call("PUT", &format!("{there}/status"), "application/json", &read)
        .unwrap();
    intact("/status/replicas", json!(2));
    cluster.merge(&format!("{there}/scale"), json!({"spec": {"replicas": 5}}));
    intact(&format!("/spec/{count}"), json!(5));

    // The other version's own status, which is an annotation in this one, arrives too.
    let theirs = own(away).1[2].clone();
    cluster.merge(
        &format!("{there}/status"),
        json!({"status": {theirs.0: theirs.1}}),
    );
    cluster.merge(
        &format!("{here}/status"),
        json!({"status": {"replicas": 3}}),
    );
    assert_eq!(
        cluster.get(&there)["status"],
        json!({"replicas": 3, theirs.0: theirs.1})
    );

    cluster.delete(&there);
    intact("/metadata/deletionGracePeriodSeconds", json!(0));
    cluster.merge(&there, json!({"metadata": {"finalizers": null}}));
    assert!(
        cluster
            .call("GET", &here, "", &Value::Null)
            .unwrap_err()
            .starts_with("404")
    );
}

fn two_appliers(cluster: &Cluster) {
    let apply = |manager: &str, version: &str, spec: Value| {
        let path = format!("{}?fieldManager={manager}", widgets(version, "shared"));
        cluster
            .call(
                "PATCH",
                &path,
                APPLY,
                &object("Widget", version, "shared", spec),
            )
            .unwrap();
        ["v1", "v2"].map(|version| cluster.get(&widgets(version, "shared"))["spec"].take())
    };
    apply(
        "old",
        "v1",
        json!({"image": "i", "size": 1, "legacy": "l", "timeout": "90s", "ports": [{"name": "p", "number": 1, "alias": "a"}]}),
    );
    let [v1, v2] = apply(
        "new",
        "v2",
        json!({"zone": "z", "ports": [{"name": "p", "protocol": "UDP"}]}),
    );
    assert_eq!(
        [
            &v1["legacy"],
            &v1["timeout"],
            &v1["ports"][0]["alias"],
            &v2["zone"],
            &v2["ports"][0]["protocol"]
        ],
        ["l", "90s", "a", "z", "UDP"]
    );

    // Each can still remove its own fields, though the other's version hides them.
    let [v1, v2] = apply(
        "old",
        "v1",
        json!({"image": "i", "size": 2, "ports": [{"name": "p", "number": 1}]}),
    );
    assert_eq!(
        v1,
        json!({"image": "i", "size": 2, "speed": "Slow", "ports": [{"name": "p", "number": 1}]})
    );
    assert_eq!([&v2["zone"], &v2["ports"][0]["protocol"]], ["z", "UDP"]);
    let [_, v2] = apply("new", "v2", json!({"timeoutSeconds": 5}));
    assert_eq!(
        v2,
        json!({"image": "i", "replicas": 2, "mode": "Economy", "timeoutSeconds": 5, "ports": [{"name": "p", "number": 1}]})
    );
}

/// One annotation for each port's hidden field would not fit.
fn many_ports(cluster: &Cluster) {
    let port =
        |number: usize| json!({"name": format!("p{number}"), "number": number, "protocol": "UDP"});
    let ports: Vec<Value> = (0..2000).map(port).collect();
    let spec = json!({"image": "i", "replicas": 1, "ports": ports});
    cluster.create(&widgets("v2", ""), &object("Widget", "v2", "many", spec));
    let removal = json!([{"op": "remove", "path": "/spec/ports/0"}]);
    cluster
        .call("PATCH", &widgets("v1", "many"), JSON_PATCH, &removal)
        .unwrap();
    assert!(cluster.get(&widgets("v2", "many"))["spec"]["ports"] == json!(ports[1..]));
    cluster.delete(&widgets("v1", "many"));
}

fn watches(cluster: &Cluster, storage: &str) {
    let other = if storage == "v1" { "v2" } else { "v1" };
    // Without a version, a watch waits for news of etcd's latest, which etcd 3.4 does not send.
    let watch = |version: &str| {
        Process::start(&mut cluster.aim(command(
            tool("kubectl"),
            &[
                "get",
                "--raw",
                &format!("{}?watch=true&resourceVersion=0", widgets(version, "")),
            ],
        )))
    };
    let watches = [watch("v1"), watch("v2")];
    let sees = |name: &str| {
        watches.iter().for_each(|watch| {
            wait_for(name, || {
                watch.log().contains(&format!("\"name\":\"{name}\""))
            })
        })
    };
    sees("shared");

    cluster.create(
        &widgets("v1", ""),
        &object(
            "Widget",
            "v1",
            "odd",
            json!({"image": "i", "size": 1, "timeout": "whenever"}),
        ),
    );
    let mut noise = vec![0; 300_000];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    let large = |version: &str| {
        object(
            "Widget",
            version,
            "large",
            json!({"image": "i", own(version).0: 1, own(version).1[0].0: BASE64_STANDARD.encode(&noise)}),
        )
    };
    let refused = cluster
        .call(
            "POST",
            &widgets(other, ""),
            "application/json",
            &large(other),
        )
        .unwrap_err();
    contains(
        &refused,
        &[
            "Widget default/large",
            "do not fit in 256 KiB",
            &format!("spec.{}", own(other).1[0].0),
        ],
    );
    cluster.create(&widgets(storage, ""), &large(storage));
    cluster.create(
        &widgets("v1", ""),
        &object("Widget", "v1", "after", json!({"image": "i", "size": 1})),
    );
    sees("after");

    assert_eq!(
        cluster.get(&widgets("v1", "odd"))["spec"]["timeout"],
        "whenever"
    );
    assert_eq!(
        cluster.get(&widgets("v2", "odd"))["spec"].get("timeoutSeconds"),
        None
    );
    assert_eq!(
        cluster.get(&widgets(other, "large"))["metadata"]["labels"],
        json!({"hubspoke.dev/overflow": "true"})
    );
    let refused = cluster
        .call(
            "PATCH",
            &widgets(other, "large"),
            MERGE,
            &json!({"spec": {"image": "j"}}),
        )
        .unwrap_err();
    contains(
        &refused,
        &[&format!("through the storage version, {storage}")],
    );
    assert_eq!(
        cluster.get(&widgets(storage, "large"))["spec"][own(storage).1[0].0],
        BASE64_STANDARD.encode(&noise)
    );
}
