use std::{
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use crate::{
    support::{apiserver::*, install::*, process::*, *},
    widget,
};

const OBJECTS: usize = 2000;
const THINGS: &str = "things.example.com";

fn each_object(work: impl Fn(usize, &str) + Sync) {
    thread::scope(|scope| {
        for lane in 0..4 {
            let work = &work;
            scope.spawn(move || {
                (lane..OBJECTS)
                    .step_by(4)
                    .for_each(|index| work(index, &format!("t{index:04}")))
            });
        }
    });
}

fn entries_at(object: &Value, version: &str) -> usize {
    object["metadata"]["managedFields"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|entry| entry["apiVersion"] == format!("example.com/{version}"))
        .count()
}

#[test]
fn a_version_lives_its_whole_life() {
    let cluster = Cluster::start();
    let ports = "{type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object, required: [name], properties: {name: {type: string}, PORT: {type: integer}}}}";
    let common = "note: {type: string}, tick: {type: integer}";
    let v1 = with_spec(&format!(
        "{{{common}, size: {{type: integer}}, timeout: {{type: string}}, legacy: {{type: string}}, ports: {}}}",
        ports.replace("PORT", "port")
    ));
    let v2 = with_spec(&format!(
        "{{{common}, scaling: {{type: object, properties: {{replicas: {{type: integer}}}}}}, timeoutSeconds: {{type: integer}}, zone: {{type: string}}, mode: {{type: string, default: auto}}, listeners: {}}}",
        ports.replace("PORT", "number")
    ));
    let rules = "- {spoke: spec.size, hub: spec.scaling.replicas}
- {spoke: spec.timeout, hub: spec.timeoutSeconds, as: durationSeconds}
- {spoke: 'spec.ports[].port', hub: 'spec.listeners[].number'}";
    let rules = cluster.folder.write("rules.yaml", thing_rules(rules));
    let apply = |manager: &str, version: &str, name: &str, spec: Value| {
        let path = format!("{}?fieldManager={manager}", at("things", version, name));
        cluster
            .call("PATCH", &path, APPLY, &object("Thing", version, name, spec))
            .unwrap()
    };
    let set_versions = |versions: Value| {
        _ = cluster.merge(
            &format!("{CRDS}/{THINGS}"),
            json!({"spec": {"versions": versions}}),
        )
    };
    let stored_versions =
        || cluster.get(&format!("{CRDS}/{THINGS}"))["status"]["storedVersions"].take();

    // Only v1.
    cluster.install(&thing_crd(std::slice::from_ref(&v1)));
    each_object(|index, name| {
        let mut spec =
            json!({"size": index, "timeout": "90s", "ports": [{"name": "a", "port": 1}]});
        if index % 500 == 7 {
            spec["legacy"] = "precious".into();
        }
        apply("first", "v1", name, spec);
        apply(
            "second",
            "v1",
            name,
            json!({"note": "n", "ports": [{"name": "b", "port": 2}]}),
        );
    });

    // v2 is added, and then stored.
    let mut versions = thing_crd(&[v1, v2])["spec"]["versions"].take();
    let (server, conversion, _) = serve_by_url(
        cluster.aim(hubspoke(&["serve", "-c", &rules])),
        &cluster.folder,
    );
    cluster.merge(
        &format!("{CRDS}/{THINGS}"),
        json!({"spec": {"conversion": conversion}}),
    );
    (versions[0]["storage"], versions[1]["storage"]) = (json!(true), json!(false));
    set_versions(versions.clone());
    wait_for("v2", || {
        cluster
            .call("GET", &at("things", "v2", "t0001"), "", &Value::Null)
            .is_ok()
    });
    apply("third", "v2", "t0001", json!({"zone": "z"}));
    let migrate = |flags: &[&str]| {
        let mut command = cluster.aim(hubspoke(&[
            "migrate",
            THINGS,
            "-c",
            &rules,
            "--wait=1s",
            "--rate=1000",
        ]));
        command.args(flags).current_dir(cluster.folder.path(""));
        command
    };
    run(&mut migrate(&["--retire=v1"]), "")
        .exits(1)
        .says(&["it is the storage version"]);
    (versions[0]["storage"], versions[1]["storage"]) = (json!(false), json!(true));
    set_versions(versions.clone());

    // The migration is killed halfway, and runs again, under writes and a delete.
    let (writing, mut ticks) = (AtomicBool::new(true), vec![Value::Null; OBJECTS]);
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut rng = fastrand::Rng::with_seed(1);
            for tick in (0..5000).take_while(|_| writing.load(SeqCst)) {
                let index = rng.usize(2..OBJECTS - 1);
                let path = format!(
                    "{}?fieldManager=ticker",
                    at("things", "v1", &format!("t{index:04}"))
                );
                ticks[index] =
                    cluster.merge(&path, json!({"spec": {"tick": tick}}))["spec"]["tick"].take();
                thread::sleep(Duration::from_millis(30));
            }
        });
        let mut first_run = Process::start(&mut migrate(&[]));
        wait_for("half of the objects", || {
            cluster
                .stored("/registry/example.com/things/default/t100")
                .iter()
                .all(|thing| thing["apiVersion"] == "example.com/v2")
        });
        first_run.child.kill().unwrap();
        assert_eq!(stored_versions(), json!(["v1", "v2"]));
        cluster.delete(&at("things", "v2", "t1999"));
        let second_run = run(&mut migrate(&[]), "");
        writing.store(false, SeqCst);
        second_run.exits(0).says(&["storedVersions is now [v2]"]);
    });
    assert_eq!(stored_versions(), json!(["v2"]));

    // v1 is retired.
    let before = cluster.stored("/registry/example.com/things/");
    run(&mut migrate(&["--retire=v1", "--dry-run"]), "")
        .exits(0)
        .says(&[
            "4 objects would lose values",
            "Thing default/t0007: spec.legacy",
            "\"ticker\" wrote through v1",
        ]);
    run(&mut migrate(&["--retire=v1"]), "")
        .exits(1)
        .says(&["add --yes"]);
    assert!(
        before == cluster.stored("/registry/example.com/things/"),
        "nothing may have been written"
    );
    run(
        &mut migrate(&["--retire=v1", "--yes", "--backup=saved.yaml"]),
        "",
    )
    .exits(0)
    .says(&["1. Set `served: false` on v1"]);
    let saved = documents(&read(cluster.folder.path("saved.yaml")));
    assert_eq!(
        saved
            .iter()
            .filter(|thing| thing["spec"]["legacy"] == "precious")
            .count(),
        4
    );

    // A late write, which the second run takes out without asking.
    apply("late", "v1", "t0002", json!({"note": "n"}));
    versions[0]["served"] = false.into();
    set_versions(versions.clone());
    run(&mut migrate(&["--retire=v1"]), "")
        .exits(0)
        .says(&["Remove v1 from the CRD"]);
    cluster.merge(
        &format!("{CRDS}/{THINGS}"),
        json!({"spec": {"versions": [versions[1]], "conversion": {"strategy": "None", "webhook": null}}}),
    );
    drop(server);

    let stored = cluster.stored("/registry/example.com/things/");
    assert_eq!(stored.len(), OBJECTS - 1);
    for (index, thing) in stored.iter().enumerate() {
        let listeners = json!([{"name": "a", "number": 1}, {"name": "b", "number": 2}]);
        let mut spec = json!({"scaling": {"replicas": index}, "timeoutSeconds": 90, "note": "n", "listeners": listeners, "mode": "auto", "tick": ticks[index], "zone": (index == 1).then_some("z")});
        spec.as_object_mut()
            .unwrap()
            .retain(|_, value| !value.is_null());
        let mut found = thing["spec"].clone();
        found
            .as_object_mut()
            .unwrap()
            .entry("mode")
            .or_insert("auto".into());
        assert_eq!(
            (&thing["apiVersion"], &found, entries_at(thing, "v1")),
            (&json!("example.com/v2"), &spec, 0),
            "{thing}"
        );
        assert!(!thing.to_string().contains("hubspoke"), "{thing}");
    }
    for name in ["t0001", "t0007", "t1500"] {
        wait_for("the CRD to settle", || {
            cluster
                .call("GET", &at("things", "v2", name), "", &Value::Null)
                .is_ok()
        });
        let spec = apply("first", "v2", name, json!({"mode": "manual"}))["spec"].take();
        assert_eq!(
            [&spec["mode"], &spec["note"], &spec["listeners"]],
            [
                &json!("manual"),
                &json!("n"),
                &json!([{"name": "b", "number": 2}])
            ]
        );
        assert!(
            spec["scaling"]["replicas"].is_null() && spec["timeoutSeconds"].is_null(),
            "{spec}"
        );
    }
}

#[test]
fn retiring_works_for_rust_functions_and_reports_what_fails() {
    let (cluster, mut crd) = (Cluster::start(), json!(widget::crd("v2").unwrap()));
    let (_server, conversion, _) =
        serve_by_url(command(example("typed"), &["serve"]), &cluster.folder);
    crd["spec"]["conversion"] = conversion;
    cluster.install(&crd);
    let apply = |manager: &str, version: &str, path: &str, body: &Value| {
        cluster
            .call(
                "PATCH",
                &format!("{}?fieldManager={manager}", at("widgets", version, path)),
                APPLY,
                body,
            )
            .unwrap()
    };
    apply(
        "owner",
        "v1",
        "w",
        &object(
            "Widget",
            "v1",
            "w",
            json!({"image": "i", "size": 1, "timeout": "90s", "ports": [{"name": "p", "number": 1}]}),
        ),
    );
    let mut status = object("Widget", "v1", "w", json!({}));
    status["status"] = json!({"replicas": 1});
    apply("controller", "v1", "w/status", &status);
    // One manager with an entry in each version, and one that owns an annotation for v2's field.
    cluster.merge(
        &format!("{}?fieldManager=editor", at("widgets", "v1", "w")),
        json!({"spec": {"speed": "Fast"}}),
    );
    cluster.merge(
        &format!("{}?fieldManager=editor", at("widgets", "v2", "w")),
        json!({"metadata": {"labels": {"a": "b"}}}),
    );
    let kept = json!({"metadata": {"annotations": {"v2.widget.hubspoke.dev/spec.zone": "{\"v\":1,\"value\":\"z\"}"}}});
    cluster.merge(
        &format!("{}?fieldManager=restorer", at("widgets", "v1", "w")),
        kept,
    );

    let retire = |kubeconfig: &str| {
        run(
            &mut command(
                example("typed"),
                &[
                    "migrate",
                    "widgets.example.com",
                    "--retire=v1",
                    "--wait=0s",
                    "--kubeconfig",
                    kubeconfig,
                ],
            ),
            "",
        )
    };
    cluster
        .kubectl(
            &[
                "create",
                "clusterrole",
                "reader",
                "--verb=get,list",
                "--resource=crd,widgets",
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
    retire(&cluster.kubeconfig_for("nobody")).exits(1).says(&[
        "Widget default/w",
        "forbidden",
        "1 object failed",
    ]);

    // The RBAC in the docs is enough.
    let rbac = blocks(&read("docs/life-cycle.md"), "yaml")
        .concat()
        .replace("backups", "widgets")
        .replace("hubspoke-system", "default");
    cluster.kubectl(&["apply", "-f", "-"], &rbac).exits(0);
    retire(
        &cluster.kubeconfig_for(
            cluster
                .kubectl(&["create", "token", "hubspoke-migrate"], "")
                .exits(0)
                .out
                .trim(),
        ),
    )
    .exits(0);

    let widget = cluster.get(&at("widgets", "v2", "w"));
    let owned = |entry: &Value| {
        (
            entry["manager"].as_str().unwrap().to_owned(),
            entry["fieldsV1"].clone(),
        )
    };
    let port = json!({"k:{\"name\":\"p\"}": {".": {}, "f:name": {}, "f:number": {}}});
    let expected = json!({
        "owner": {"f:spec": {"f:image": {}, "f:replicas": {}, "f:timeoutSeconds": {}, "f:ports": port}},
        "controller": {"f:status": {"f:replicas": {}}},
        "editor": {"f:metadata": {"f:labels": {".": {}, "f:a": {}}}, "f:spec": {"f:mode": {}}},
        "restorer": {"f:spec": {"f:zone": {}}},
    });
    assert_eq!(
        widget["metadata"]["managedFields"]
            .as_array()
            .unwrap()
            .iter()
            .map(owned)
            .collect::<Value>(),
        expected
    );
    assert_eq!(
        (entries_at(&widget, "v1"), entries_at(&widget, "v2")),
        (0, 4)
    );
}

#[test]
fn migrate_copes_with_429s_and_expired_tokens_but_not_with_a_changed_crd() {
    let cluster = Cluster::start();
    cluster.install(&thing_crd(&[with_spec("{}"), with_spec("{}")]));
    for index in 0..420 {
        cluster.create(
            &at("things", "v2", ""),
            &object("Thing", "v2", &format!("t{index:03}"), json!({})),
        );
    }
    cluster
        .kubectl(
            &[
                "create",
                "clusterrolebinding",
                "all",
                "--clusterrole=cluster-admin",
                "--user=nobody",
            ],
            "",
        )
        .exits(0);
    let store = |version: usize| {
        let flag = |at: usize| json!({"op": "replace", "path": format!("/spec/versions/{at}/storage"), "value": at == version});
        cluster
            .call(
                "PATCH",
                &format!("{CRDS}/{THINGS}"),
                JSON_PATCH,
                &json!([flag(0), flag(1)]),
            )
            .unwrap();
    };
    store(0);
    // Only users outside system:masters are ever turned away.
    cluster.restart(&[
        "--enable-priority-and-fairness=false",
        "--max-mutating-requests-inflight=2",
        "--watch-cache=false",
    ]);
    let (rules, kubeconfig) = (
        cluster.folder.write("rules.yaml", thing_rules("")),
        cluster.kubeconfig_for("nobody"),
    );
    let migrate = |flags: &[&str]| {
        Process::start(
            hubspoke(&["migrate", THINGS, "-c", &rules, "--kubeconfig", &kubeconfig]).args(flags),
        )
    };

    let mut hurried = migrate(&["--wait=0s", "--rate=100000", "--concurrency=6"]);
    wait_for("the migration", || {
        cluster.compact();
        hurried.child.try_wait().unwrap().is_some()
    });
    assert!(hurried.wait().success() && hurried.log().contains("storedVersions is now [v1]"));
    assert!(
        cluster
            .stored("/registry/example.com/things/")
            .iter()
            .all(|thing| thing["apiVersion"] == "example.com/v1")
    );
    contains(
        cluster.get("/metrics").as_str().unwrap(),
        &["code=\"410\"", "code=\"429\""],
    );

    let mut overtaken = migrate(&["--wait=2s", "--rate=100000", "--concurrency=1"]);
    wait_for("its start", || overtaken.log().contains("Waiting"));
    store(1);
    assert!(
        !overtaken.wait().success() && overtaken.log().contains("changed during the migration")
    );
    assert_eq!(
        cluster.get(&format!("{CRDS}/{THINGS}"))["status"]["storedVersions"],
        json!(["v1", "v2"])
    );
}
