//! A CRD in two versions, as an operator would write it, and the functions between them.

use std::convert::Infallible;

use hubspoke::{Builder, Converter, Kind};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{CustomResourceExt, core::crd};

pub(crate) mod v1 {
    use kube::CustomResource;
    use schemars::JsonSchema;
    use serde::{Deserialize, Serialize};

    #[derive(Clone, Debug, CustomResource, Deserialize, Serialize, JsonSchema)]
    #[kube(
        group = "example.com",
        version = "v1",
        kind = "Widget",
        namespaced,
        status = "Status"
    )]
    #[kube(scale(
        spec_replicas_path = ".spec.size",
        status_replicas_path = ".status.replicas"
    ))]
    pub(crate) struct Spec {
        pub(crate) image: String,
        pub(crate) size: i32,
        #[serde(default)]
        pub(crate) speed: Speed,
        #[schemars(example = &"90s")]
        pub(crate) timeout: Option<String>,
        pub(crate) legacy: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
        pub(crate) ports: Vec<Port>,
    }

    #[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema)]
    pub(crate) enum Speed {
        #[default]
        Slow,
        Fast,
    }

    #[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
    pub(crate) struct Port {
        pub(crate) name: String,
        pub(crate) number: u16,
        pub(crate) alias: Option<String>,
    }

    #[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
    pub(crate) struct Status {
        pub(crate) replicas: i32,
        pub(crate) note: Option<String>,
    }
}

pub(crate) mod v2 {
    use kube::CustomResource;
    use schemars::JsonSchema;
    use serde::{Deserialize, Serialize};

    #[derive(Clone, Debug, CustomResource, Deserialize, Serialize, JsonSchema)]
    #[kube(
        group = "example.com",
        version = "v2",
        kind = "Widget",
        namespaced,
        status = "Status"
    )]
    #[kube(scale(
        spec_replicas_path = ".spec.replicas",
        status_replicas_path = ".status.replicas"
    ))]
    #[serde(rename_all = "camelCase")]
    pub(crate) struct Spec {
        pub(crate) image: String,
        pub(crate) replicas: i32,
        #[serde(default)]
        pub(crate) mode: Mode,
        pub(crate) timeout_seconds: Option<i64>,
        pub(crate) zone: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
        pub(crate) ports: Vec<Port>,
    }

    #[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema)]
    pub(crate) enum Mode {
        #[default]
        Economy,
        Turbo,
    }

    #[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
    pub(crate) struct Port {
        pub(crate) name: String,
        pub(crate) number: u16,
        pub(crate) protocol: Option<String>,
    }

    #[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
    pub(crate) struct Status {
        pub(crate) replicas: i32,
        pub(crate) ready: Option<bool>,
    }
}

/// Both functions lose fields, and neither restores any. The engine does that.
fn up(old: v1::Widget) -> Result<v2::Widget, Infallible> {
    let port = |port: v1::Port| v2::Port {
        name: port.name,
        number: port.number,
        protocol: None,
    };
    let spec = v2::Spec {
        image: old.spec.image,
        replicas: old.spec.size,
        mode: match old.spec.speed {
            v1::Speed::Slow => v2::Mode::Economy,
            v1::Speed::Fast => v2::Mode::Turbo,
        },
        // An error would stall every list and watch of v2, so a bad value is left out. It is kept.
        timeout_seconds: old
            .spec
            .timeout
            .and_then(|text| text.strip_suffix('s')?.parse().ok()),
        zone: None,
        ports: old.spec.ports.into_iter().map(port).collect(),
    };
    let status = old.status.map(|status| v2::Status {
        replicas: status.replicas,
        ready: None,
    });
    Ok(v2::Widget {
        metadata: old.metadata,
        spec,
        status,
    })
}

fn down(new: v2::Widget) -> Result<v1::Widget, Infallible> {
    let port = |port: v2::Port| v1::Port {
        name: port.name,
        number: port.number,
        alias: None,
    };
    let spec = v1::Spec {
        image: new.spec.image,
        size: new.spec.replicas,
        speed: match new.spec.mode {
            v2::Mode::Economy => v1::Speed::Slow,
            v2::Mode::Turbo => v1::Speed::Fast,
        },
        timeout: new
            .spec
            .timeout_seconds
            .map(|seconds| format!("{seconds}s")),
        legacy: None,
        ports: new.spec.ports.into_iter().map(port).collect(),
    };
    let status = new.status.map(|status| v1::Status {
        replicas: status.replicas,
        note: None,
    });
    Ok(v1::Widget {
        metadata: new.metadata,
        spec,
        status,
    })
}

pub(crate) fn crd(storage: &str) -> Result<CustomResourceDefinition, crd::MergeError> {
    crd::merge_crds(vec![v1::Widget::crd(), v2::Widget::crd()], storage)
}

pub(crate) fn conversion() -> Result<Builder, crd::MergeError> {
    Ok(Converter::builder()
        .kind(Kind::hub::<v2::Widget>().spoke(up, down))
        .crd(crd("v2")?))
}
