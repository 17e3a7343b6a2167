//! Small pieces for talking to the API server.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, GroupVersionKind, ListParams, PatchParams},
};

use crate::{
    engine::split_api_version,
    pki::Time,
    problem::Problem,
    schema::{Crd, ServiceName},
    throttle::warn_rarely,
};

pub(crate) const FIELD_MANAGER: &str = "hubspoke";

/// Why a call failed, for someone who waits for it. `call` is a verb, a resource and a name.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Trouble {
    #[error("no permission to {call}")]
    Forbidden { call: String },
    #[error("cannot {call}: {cause}")]
    Failed { call: String, cause: String },
}

pub(crate) fn now() -> Time {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .map_or(0, |elapsed| elapsed.as_millis() as Time)
}

pub(crate) fn resource(api_version: &str, kind: &str, plural: &str) -> ApiResource {
    let (group, version) = split_api_version(api_version);
    ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, kind), plural)
}

pub(crate) fn crds() -> ApiResource {
    resource(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "customresourcedefinitions",
    )
}

/// The endpoints of a Service, or `None` if nothing lists them.
pub(crate) async fn endpoints(
    client: &Client,
    service: &ServiceName,
) -> kube::Result<Option<Vec<serde_json::Value>>> {
    let resource = resource("discovery.k8s.io/v1", "EndpointSlice", "endpointslices");
    let slices = api(client, &resource, Some(&service.namespace));
    let selector = format!("kubernetes.io/service-name={}", service.name);
    let of_service = ListParams::default().labels(&selector);
    let slices = patiently(|| slices.list(&of_service)).await?.items;
    let lists = slices
        .iter()
        .filter_map(|slice| slice.data["endpoints"].as_array());
    Ok((!slices.is_empty()).then(|| lists.flatten().cloned().collect()))
}

/// Across all namespaces, unless one is given.
pub(crate) fn api(
    client: &Client,
    resource: &ApiResource,
    namespace: Option<&str>,
) -> Api<DynamicObject> {
    match namespace {
        Some(namespace) => Api::namespaced_with(client.clone(), namespace, resource),
        None => Api::all_with(client.clone(), resource),
    }
}

pub(crate) fn patch_params() -> PatchParams {
    PatchParams {
        field_manager: Some(FIELD_MANAGER.to_owned()),
        ..PatchParams::default()
    }
}

/// The HTTP status, if the API server answered.
pub(crate) fn status_of(error: &kube::Error) -> Option<u16> {
    if let kube::Error::Api(status) = error {
        Some(status.code)
    } else {
        None
    }
}

/// One line that says what went wrong.
pub(crate) fn explain(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => status.message.clone(),
        // Its message could quote an object.
        kube::Error::SerdeError(error) => {
            format!("its answer cannot be read, at column {}", error.column())
        }
        other => {
            let cause = std::iter::successors(Some(other as &dyn std::error::Error), |error| {
                error.source()
            })
            .last();
            format!("cannot reach the API server: {}", cause.unwrap_or(other))
        }
    }
}

/// Logs a failed call, and returns what to tell someone who waits for it.
pub(crate) fn report(verb: &str, resource: &str, name: &str, error: &kube::Error) -> Trouble {
    let (cause, forbidden) = (explain(error), status_of(error) == Some(403));
    let summary = if forbidden {
        "a permission is missing"
    } else {
        "a call to the API server failed"
    };
    warn_rarely!(
        (verb, resource, name, forbidden),
        verb,
        resource,
        name,
        cause,
        "{summary}"
    );
    let call = format!("{verb} {resource} {name}");
    if forbidden {
        Trouble::Forbidden { call }
    } else {
        Trouble::Failed { call, cause }
    }
}

/// As [`report`], without the object's name, which the API server's message would hold too.
pub(crate) fn report_kind(verb: &str, resource: &str, error: &kube::Error) -> String {
    let status = status_of(error);
    let summary = if status == Some(403) {
        "a permission is missing"
    } else {
        "a call to the API server failed"
    };
    warn_rarely!(
        (verb, resource, status),
        verb,
        resource,
        status,
        "{summary}"
    );
    format!("cannot {verb} {resource}: {}", explain(error))
}

pub(crate) fn to_value(object: DynamicObject) -> serde_json::Value {
    let DynamicObject {
        types,
        metadata,
        mut data,
    } = object;
    if let Some(fields) = data.as_object_mut() {
        fields.insert("metadata".to_owned(), serde_json::json!(metadata));
        fields.extend(types.into_iter().flat_map(|types| {
            [
                ("apiVersion".to_owned(), types.api_version.into()),
                ("kind".to_owned(), types.kind.into()),
            ]
        }));
    }
    data
}

pub(crate) fn parse_crd(object: DynamicObject) -> Result<Crd, Problem> {
    Crd::parse(&to_value(object), None)
}

pub(crate) async fn get_crd(client: &Client, name: &str) -> Result<Option<Crd>, Problem> {
    let crds = api(client, &crds(), None);
    let found = patiently(|| crds.get_opt(name)).await;
    found
        .map_err(|error| Problem::new(format!("cannot read the CRD {name}: {}", explain(&error))))?
        .map(parse_crd)
        .transpose()
}

pub(crate) fn objects_of(crd: &Crd, version: &str) -> ApiResource {
    resource(&format!("{}/{version}", crd.group), &crd.kind, crd.plural())
}

/// Repeats a call while the API server says that it is too busy, for about half a minute.
pub(crate) async fn patiently<T, F: Future<Output = kube::Result<T>>>(
    call: impl Fn() -> F,
) -> kube::Result<T> {
    for attempt in 0..8 {
        match call().await {
            // A watch cache that cannot convert an object says the same, and never recovers.
            Err(kube::Error::Api(status))
                if matches!(status.code, 429 | 503 | 504)
                    && (attempt < 2 || !status.message.contains("initializing")) =>
            {
                let asked = status
                    .details
                    .map_or(0, |details| u64::from(details.retry_after_seconds))
                    * 1000;
                tokio::time::sleep(Duration::from_millis(asked.max(100 << attempt).min(10_000)))
                    .await;
            }
            answer => return answer,
        }
    }
    call().await
}
