//! The library's side of an operator, without a cluster.

use std::{convert::Infallible, time::Duration};

use hubspoke::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::{http::Connection, *};

macro_rules! gadget {
    ($version:ident, $name:literal, $($field:ident),+) => {
        mod $version {
            use super::{Deserialize, Serialize};

            #[derive(Clone, Debug, kube::CustomResource, Deserialize, Serialize, schemars::JsonSchema)]
            #[kube(group = "example.com", version = $name, kind = "Gadget", namespaced)]
            pub(super) struct Spec {
                $(pub(super) $field: Option<i32>),+
            }
        }
    };
}
gadget!(v1, "v1", count);
gadget!(v2, "v2", size);
gadget!(v3, "v3", replicas, zone);

impl TryFrom<v2::Gadget> for v3::Gadget {
    type Error = &'static str;

    fn try_from(old: v2::Gadget) -> Result<Self, Self::Error> {
        if old.spec.size == Some(13) {
            return Err("unlucky");
        }
        let spec = v3::Spec {
            replicas: old.spec.size,
            zone: None,
        };
        Ok(Self::new("", spec))
    }
}

impl From<v3::Gadget> for v2::Gadget {
    fn from(new: v3::Gadget) -> Self {
        let size = new.spec.replicas;
        Self::new("", v2::Spec { size })
    }
}

fn gadgets() -> Builder {
    use kube::CustomResourceExt;
    let up = |old: v1::Gadget| {
        let size = old.spec.count;
        Ok::<_, Infallible>(v2::Gadget::new("", v2::Spec { size }))
    };
    let down = |new: v2::Gadget| {
        let count = new.spec.size;
        Ok::<_, Infallible>(v1::Gadget::new("", v1::Spec { count }))
    };
    let crds = vec![v1::Gadget::crd(), v2::Gadget::crd(), v3::Gadget::crd()];
    let kind = Kind::hub::<v3::Gadget>()
        .spoke_from::<v2::Gadget>()
        .via(up, down);
    Converter::builder()
        .kind(kind)
        .crd(kube::core::crd::merge_crds(crds, "v3").unwrap())
}

#[test]
fn a_spoke_reaches_the_hub_via_one_that_is_a_from_pair() {
    let converter = gadgets().build().unwrap();
    let new = object("Gadget", "v3", "g", json!({"replicas": 2, "zone": 7}));
    let mut old = converter.convert(&new, "example.com/v1").unwrap();
    assert_eq!(old["spec"], json!({"count": 2}));
    old["spec"]["count"] = 5.into();
    assert_eq!(
        converter.convert(&old, "example.com/v3").unwrap(),
        object("Gadget", "v3", "g", json!({"replicas": 5, "zone": 7}))
    );
}

#[test]
fn a_failure_tells_its_object_versions_and_reason_apart() {
    let unlucky = object("Gadget", "v2", "g", json!({"size": 13}));
    let converter = gadgets().build().unwrap();
    let failure = converter.convert(&unlucky, "example.com/v3").unwrap_err();
    assert_eq!(failure.object(), "Gadget g");
    assert_eq!(failure.source_api_version(), "example.com/v2");
    assert_eq!(failure.target_api_version(), "example.com/v3");
    contains(&failure.reason(), &["unlucky"]);
}

#[test]
fn a_plugin_is_told_the_namespace_the_user_and_a_dry_run() {
    let plugin = Plugin::json("tell", "v1", "ConfigMap").validate(|request, verdict| {
        let user = request.user_info();
        let told = (request.namespace(), user.username, request.dry_run());
        verdict.warn(format!("{told:?}"));
        Ok::<_, Infallible>(())
    });
    let plugins = Admission::builder().plugin(plugin);
    let admission = plugins.build(&Converter::default()).unwrap();
    let told = |mut request: Value| {
        request["uid"] = "u".into();
        request["operation"] = "CREATE".into();
        request["kind"] = json!({"group": "", "version": "v1", "kind": "ConfigMap"});
        request["resource"] = json!({"group": "", "version": "v1", "resource": "configmaps"});
        request["object"] = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {}});
        let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
        let answer = admission.review(None, review.to_string(), &[]).unwrap();
        yaml(&answer)["response"]["warnings"][0].take()
    };
    assert_eq!(
        told(json!({"namespace": "n", "userInfo": {"username": "me"}, "dryRun": true})),
        r#"(Some("n"), Some("me"), true)"#
    );
    assert_eq!(told(json!({"namespace": ""})), "(None, None, false)");
}

#[test]
fn an_install_leaves_the_policy_out_for_an_old_cluster() {
    let kinds = |install: Install| {
        let objects = install.objects(gadgets(), Admission::builder()).unwrap();
        Value::from_iter(objects.iter().map(|object| object["kind"].clone())).to_string()
    };
    let install = Install::new("team", "operator");
    contains(&kinds(install.clone()), &["ValidatingAdmissionPolicy"]);
    let old = kinds(install.kubernetes_minor(29));
    assert!(old.contains("MutatingWebhookConfiguration") && !old.contains("Policy"));
}

#[test]
fn an_install_refuses_a_name_that_no_service_can_have() {
    let install = Install::new("team", "My Operator");
    assert!(install.objects(gadgets(), Admission::builder()).is_err());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_answers_until_it_is_shut_down() {
    let server = Server::builder(gadgets())
        .shutdown_grace(Duration::ZERO)
        .bind("127.0.0.1:0")
        .await
        .unwrap();
    let address = server.local_addr().to_string();
    let probes = server.probes_addr().to_string();
    let authority = server.ca_bundle().unwrap().to_owned();
    let connect = move || Connection::open(&address, Some((&authority, "localhost")));
    let client = tokio::task::spawn_blocking({
        let connect = connect.clone();
        move || {
            let review = review(&[object("Gadget", "v1", "g", json!({"count": 1}))], "v3");
            let answer = connect().unwrap().request("POST", "/convert", "", &review);
            contains(&answer.unwrap().body, &[r#""replicas":1"#]);
            assert_eq!(http::get(&probes, "/readyz").unwrap().status, 200);
        }
    });
    server.run(async { client.await.unwrap() }).await;
    assert!(connect().is_err());
}

#[tokio::test]
async fn a_server_names_the_port_that_is_taken() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap();
    let error = Server::builder(gadgets()).bind(port).await.unwrap_err();
    assert!(matches!(error, ServerError::Listen { address, .. } if address == port));
}
