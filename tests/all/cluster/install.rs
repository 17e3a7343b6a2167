use std::{fs, path::Path};

use serde_json::{Value, json};

use super::{BACKUPS, BINARY};
use crate::support::{
    apiserver::*,
    install::*,
    process::*,
    things::{GUARD, MUTATING},
    *,
};

#[test]
fn an_overlay_installs_a_webhook_that_converts_through_its_service() {
    let cluster = Cluster::start();
    let pod = install(
        &cluster,
        hubspoke(&["manifests", "-c", QUICKSTART]),
        &[backup_crd()],
    );
    assert_eq!(
        files_in(&pod.rules).len(),
        1,
        "the CRD stays out of the ConfigMap"
    );
    let server = pod.start(BINARY, &pod.cluster_ip, &[]).ready();

    cluster.create(
        &at("backups", "v1", ""),
        &object("Backup", "v1", "b", json!({"keep": 7, "timeout": "10m"})),
    );
    assert_eq!(
        cluster.get(&at("backups", "v2", "b"))["spec"],
        json!({"retention": {"count": 7}, "timeoutSeconds": 600})
    );
    assert_eq!(
        cluster.get(&at("backups", "v1", "b"))["spec"],
        json!({"keep": 7, "timeout": "10m"})
    );

    // Applying again changes nothing, and neither do we.
    wait_for("the guard", || server.metric(&["guard_armed"]) == 1.0);
    let versions = || {
        [
            format!("{CRDS}/{BACKUPS}"),
            format!("{MUTATING}/{GUARD}"),
            format!("/api/v1/namespaces/{NAMESPACE}/configmaps/{SERVICE}-last-good"),
            format!("/api/v1/namespaces/{NAMESPACE}/secrets/{SERVICE}"),
        ]
        .map(|path| cluster.get(&path)["metadata"]["resourceVersion"].take())
    };
    let (before, overlay) = (versions(), cluster.folder.path("overlay"));
    cluster.kubectl(&["diff", "-k", &overlay], "").exits(0);
    cluster.kubectl(&["apply", "-k", &overlay], "").exits(0);
    cluster.kubectl(&["diff", "-k", &overlay], "").exits(0);
    assert_eq!(
        (versions(), server.metric(&["injections_total"])),
        (before, 2.0)
    );

    let account = format!("--as=system:serviceaccount:{NAMESPACE}:{SERVICE}");
    for denied in [
        ["get", "secret/other"],
        ["list", "secrets"],
        ["patch", "crd/other.example.com"],
        ["get", "backups"],
        ["patch", "configmap/acme-hubspoke-rules"],
    ] {
        cluster
            .kubectl(
                &[
                    "auth", "can-i", denied[0], denied[1], "-n", NAMESPACE, &account,
                ],
                "",
            )
            .exits(1);
    }

    // `check --live` holds other rules against the webhook that is installed.
    cluster
        .hubspoke(&[
            "check",
            "-c",
            "examples/quickstart/conversion.yaml",
            "--live",
            "--strict",
        ])
        .exits(0);
    let other = cluster.folder.write(
        "other.yaml",
        read("examples/quickstart/conversion.yaml").replace("durationSeconds", "{duration: ms}"),
    );
    cluster
        .hubspoke(&["check", "-c", &other, "--live", "--strict"])
        .exits(1)
        .says(&[
            "Backup default/b would read differently",
            "spec.timeout: now \"10m\"",
        ]);
}

#[test]
fn the_tutorial_runs_as_written() {
    let (cluster, work, mut server) = (Cluster::start(), Folder::new(), None);
    let path = std::env::join_paths(
        [Path::new(BINARY).parent().unwrap().to_owned(), tool("")]
            .into_iter()
            .chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())),
    );
    let (page, mut said) = (read("docs/tutorial.md"), String::new());
    for block in blocks(&page, "sh") {
        let versioned = format!(
            "hubspoke manifests --kubernetes-version {}",
            cluster.version()
        );
        let script = match cluster.has_policies() {
            true => block.to_owned(),
            false => block.replace("hubspoke manifests", &versioned),
        };
        let mut shell = cluster.aim(command("bash", &["-euo", "pipefail", "-c", &script]));
        said += &run(
            shell
                .current_dir(work.path(""))
                .env("PATH", path.as_ref().unwrap())
                .env("IMAGE", "hubspoke:test"),
            "",
        )
        .exits(0)
        .out;

        // What the kubelet, kube-proxy and the Deployment controller would do meanwhile.
        let deployment = "/apis/apps/v1/namespaces/hubspoke-system/deployments/hubspoke";
        if server.is_none() && cluster.call("GET", deployment, "", &Value::Null).is_ok() {
            cluster.merge(
                "/api/v1/namespaces/hubspoke-system/services/hubspoke",
                json!({"spec": {"ports": [{"port": 9443}]}}),
            );
            let pod = Pod::of(&cluster, "hubspoke-system", "hubspoke");
            server = Some(pod.start(BINARY, &pod.cluster_ip, &[]).ready());
            let status = json!({"observedGeneration": 1, "replicas": 2, "updatedReplicas": 2, "readyReplicas": 2, "availableReplicas": 2});
            cluster.merge(&format!("{deployment}/status"), json!({"status": status}));
        }
        if block.contains("kubectl patch crd") {
            let config = json!({"service": {"port": 9443}});
            cluster.merge(
                &format!("{CRDS}/caches.example.com"),
                json!({"spec": {"conversion": {"webhook": {"clientConfig": config}}}}),
            );
        }
        if block.contains("-f crd-v2.yaml") {
            wait_for("v2", || {
                cluster
                    .call("GET", &at("caches", "v2", "sessions"), "", &Value::Null)
                    .is_ok()
            });
        }
    }
    contains(&said, &blocks(&page, "text"));
}

#[test]
fn the_chart_equals_the_kustomize_base_and_is_accepted() {
    let (cluster, folder) = (Cluster::start(), Folder::new());
    cluster.create("/api/v1/namespaces", &json!({"metadata": {"name": "team"}}));
    let sources = [
        "-c",
        QUICKSTART,
        "-c",
        "examples/volcano/admission.yaml",
        "--namespace=team",
        "--name=hook",
    ];
    let helm = |arguments: &[&str]| run(&mut cluster.aim(command(tool("helm"), arguments)), "");
    let sorted = |text: &str| {
        let mut all = documents(text);
        all.retain(|document| !document.is_null());
        // kustomize does not know that policies have no namespace, and the API server ignores it.
        for document in &mut all {
            if document["kind"]
                .as_str()
                .unwrap()
                .contains("AdmissionPolicy")
            {
                document["metadata"]["namespace"].take();
            }
        }
        all.sort_by_key(|document| {
            format!("{} {}", document["kind"], document["metadata"]["name"])
        });
        all
    };
    run(
        hubspoke(&["manifests", "--out", &folder.path("plain")]).args(sources),
        "",
    )
    .exits(0);
    let chart = folder.path("plain/chart");
    helm(&["lint", "--strict", &chart]).exits(0);

    let switched = ["--disable-plugins=pods-validate,podgroups-mutate,hubspoke-guard"];
    for (flags, version, components, values) in [
        (&[][..], "1.30.0", "", "replicas=2"),
        (&[], "v1.29.4-eks-1", "", "replicas=2"),
        (
            &switched,
            "1.34.0",
            "",
            "plugins.disable={pods-validate,podgroups-mutate,hubspoke-guard}",
        ),
        (
            &[],
            "1.34.0",
            "../base/cert-manager, ../base/alerts",
            "certManager.enabled=true,alerts.enabled=true",
        ),
    ] {
        _ = fs::remove_dir_all(folder.path("base"));
        run(
            hubspoke(&["manifests", "--out", &folder.path("base")])
                .args(sources)
                .args(flags)
                .args(["--kubernetes-version", version]),
            "",
        )
        .exits(0);
        folder.write(
            "overlay/kustomization.yaml",
            format!("resources: [../base]\ncomponents: [{components}]\n"),
        );
        let base = sorted(
            &cluster
                .kubectl(&["kustomize", &folder.path("overlay")], "")
                .exits(0)
                .out,
        );
        let rendered = helm(&[
            "template",
            "hook",
            &chart,
            "-n",
            "team",
            "--set",
            values,
            "--kube-version",
            version,
        ])
        .exits(0)
        .out;
        assert_eq!(sorted(&rendered).len(), base.len(), "{values}");
        assert_eq!(
            rendered.contains("ValidatingAdmissionPolicy"),
            flags.is_empty() && !version.contains("1.29")
        );
        let mut grants = base
            .iter()
            .filter(|object| object["webhooks"].is_array() || object["rules"].is_array());
        let is_configured = grants.any(|object| object.to_string().contains("podgroups"));
        sorted(&rendered)
            .iter()
            .zip(&base)
            .for_each(|(chart, base)| assert_eq!(chart, base, "{values}"));
        assert_eq!(
            is_configured,
            flags.is_empty(),
            "a plugin that is off needs no webhook and no RBAC"
        );
    }
    helm(&["template", &chart, "--set", "plugins.enable={nonesuch}"])
        .exits(1)
        .says(&["unknown plugin"]);
    helm(&["install", "hook", &chart, "-n", "team"])
        .exits(0)
        .says(&["kubectl patch crd backups.example.com"]);

    // An outer overlay's names reach cert-manager's objects too.
    folder.write("overlay/crd.yaml", backup_crd().to_string());
    folder.write(
        "overlay/kustomization.yaml",
        "resources: [../base, crd.yaml]\ncomponents: [../base/crds, ../base/cert-manager]\n",
    );
    folder.write(
        "outer/kustomization.yaml",
        "namespace: far\nnamePrefix: x-\nresources: [../overlay]\n",
    );
    let outer = cluster
        .kubectl(&["kustomize", &folder.path("outer")], "")
        .exits(0)
        .says(&[
            "x-hook.far.svc",
            "secretName: x-hook-tls",
            "name: x-hook-self",
            "value: x-0-hook-guard",
            "value: x-hook-last-good",
            "policyName: x-hook-ownership",
        ]);
    assert_eq!(
        (
            outer.out.matches("inject-ca-from: far/x-hook").count(),
            outer.out.contains("$(HUBSPOKE_")
        ),
        (4, false)
    );
}
