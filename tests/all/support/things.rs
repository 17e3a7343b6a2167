//! A cluster with the CRD of `testdata/guard`, and the ways to write its objects.

use serde_json::{Value, json};

use super::{apiserver::*, install::*, process::*, *};

pub(crate) const THINGS: &str = "testdata/guard/things.yaml";
pub(crate) const THINGS_CRD: &str = "things.example.com";
pub(crate) const ZONE_KEY: &str = "v2.thing.hubspoke.dev/spec.zone";
pub(crate) const MUTATING: &str =
    "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";

/// The overlay's prefix comes before the `0-`.
pub(crate) const GUARD: &str = "acme-0-hubspoke-guard";

pub(crate) fn things_crd(storage: &str) -> Value {
    let mut crd = documents(&read(THINGS)).remove(1);
    for version in crd["spec"]["versions"].as_array_mut().unwrap() {
        version["storage"] = (version["name"] == storage).into();
    }
    crd
}

pub(crate) fn thing(version: &str, name: &str, spec: Value) -> Value {
    object("Thing", version, name, spec)
}

/// Waits until a dry run shows that the API server calls the guard for this kind.
pub(crate) fn wait_for_the_guard(cluster: &Cluster, plural: &str, mut probe: Value) {
    let version = probe["apiVersion"]
        .as_str()
        .unwrap()
        .replace("example.com/", "");
    let kind = probe["kind"].as_str().unwrap().to_lowercase();
    probe["metadata"]["annotations"][format!("v0.{kind}.hubspoke.dev/probe")] = "{}".into();
    let path = format!("{}?dryRun=All", at(plural, &version, ""));
    wait_for("the guard", || {
        let created = cluster.call("POST", &path, "application/json", &probe);
        created.is_ok_and(|created| {
            !created["metadata"]["annotations"]
                .to_string()
                .contains("v0.")
        })
    });
}

impl Cluster {
    /// Installs Things with the guard, and starts one replica.
    pub(crate) fn with_things(storage: &str, flags: &[&str]) -> (Self, Pod, Server) {
        let cluster = Self::start();
        let mut manifests = hubspoke(&["manifests", "-c", THINGS]);
        manifests.args(flags);
        let pod = install(&cluster, manifests, &[things_crd(storage)]);
        let binary = env!("CARGO_BIN_EXE_hubspoke");
        let server = pod.start(binary, &pod.cluster_ip, &[]).ready();
        cluster.wait_until_things_are_guarded();
        (cluster, pod, server)
    }

    pub(crate) fn wait_until_things_are_guarded(&self) {
        wait_for_the_guard(self, "things", thing("v1", "probe", json!({"image": "i"})));
    }

    #[track_caller]
    pub(crate) fn thing(&self, version: &str, name: &str) -> Value {
        self.get(&at("things", version, name))
    }

    #[track_caller]
    pub(crate) fn create_thing(&self, version: &str, name: &str, spec: Value) -> Value {
        self.create(&at("things", version, ""), &thing(version, name, spec))
    }

    pub(crate) fn apply_thing(&self, manager: &str, object: &Value) -> Result<Value, String> {
        let version = object["apiVersion"]
            .as_str()
            .unwrap()
            .replace("example.com/", "");
        let path = at(
            "things",
            &version,
            object["metadata"]["name"].as_str().unwrap(),
        );
        self.call(
            "PATCH",
            &format!("{path}?fieldManager={manager}"),
            APPLY,
            object,
        )
    }

    /// Runs `kubectl VERB -f -`.
    pub(crate) fn send(&self, verb: &[&str], object: &Value) -> Ran {
        self.kubectl(&[verb, &["-f", "-"]].concat(), &object.to_string())
    }
}

/// What a manager owns, in all its entries, as text.
pub(crate) fn owned_by(object: &Value, manager: &str) -> String {
    let entries = object["metadata"]["managedFields"]
        .as_array()
        .into_iter()
        .flatten();
    let own = entries.filter(|entry| entry["manager"] == manager);
    own.map(|entry| entry["fieldsV1"].to_string()).collect()
}

/// How many of an object's managedFields entries are at this version.
pub(crate) fn entries_at(object: &Value, version: &str) -> usize {
    object["metadata"]["managedFields"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|entry| entry["apiVersion"] == format!("example.com/{version}"))
        .count()
}
