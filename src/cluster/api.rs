//! Small pieces for talking to the API server.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use futures_util::{Stream, StreamExt, stream};
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, GroupVersionKind, PatchParams},
    runtime::watcher::{self, Event},
};

use tokio::time::Instant;

use crate::{convert::split_api_version, pki::Time, problem::Problem, schema::Crd, throttle::warn_rarely};

pub(crate) const FIELD_MANAGER: &str = "hubspoke";

/// How the reason starts when RBAC refused a call.
pub(crate) const NO_PERMISSION: &str = "no permission";

pub(crate) fn now() -> Time {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_millis() as Time)
}

pub(crate) fn resource(api_version: &str, kind: &str, plural: &str) -> ApiResource {
    let (group, version) = split_api_version(api_version);
    ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, kind), plural)
}

pub(crate) fn crds() -> ApiResource {
    resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions")
}

/// Across all namespaces, unless one is given.
pub(crate) fn api(client: &Client, resource: &ApiResource, namespace: Option<&str>) -> Api<DynamicObject> {
    match namespace {
        Some(namespace) => Api::namespaced_with(client.clone(), namespace, resource),
        None => Api::all_with(client.clone(), resource),
    }
}

pub(crate) fn patch_params() -> PatchParams {
    PatchParams { field_manager: Some(FIELD_MANAGER.to_owned()), ..PatchParams::default() }
}

/// The HTTP status, if the API server answered.
pub(crate) fn status_of(error: &kube::Error) -> Option<u16> {
    if let kube::Error::Api(status) = error { Some(status.code) } else { None }
}

/// One line that says what went wrong.
pub(crate) fn explain(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => status.message.clone(),
        // Its message could quote an object.
        kube::Error::SerdeError(error) => format!("its answer cannot be read, at column {}", error.column()),
        other => {
            let cause = std::iter::successors(Some(other as &dyn std::error::Error), |error| error.source()).last();
            format!("cannot reach the API server: {}", cause.unwrap_or(other))
        }
    }
}

/// Logs a failed call, and returns what to tell someone who waits for it.
pub(crate) fn report(verb: &str, resource: &str, name: &str, error: &kube::Error) -> String {
    let (cause, forbidden) = (explain(error), status_of(error) == Some(403));
    let summary = if forbidden { "a permission is missing" } else { "a call to the API server failed" };
    warn_rarely!((verb, resource, name, forbidden), verb, resource, name, cause, "{summary}");
    if forbidden {
        format!("{NO_PERMISSION} to {verb} {resource} {name}")
    } else {
        format!("cannot {verb} {resource} {name}: {cause}")
    }
}

/// A watch that logs its errors, waits a little after each, and then starts again with a list.
pub(crate) fn watch(
    api: Api<DynamicObject>,
    plural: String,
    name: Option<String>,
) -> impl Stream<Item = Result<Event<DynamicObject>, String>> + Send {
    // RBAC by resource name allows list and watch only with this selector.
    let config = watcher::Config {
        field_selector: name.as_ref().map(|name| format!("metadata.name={name}")),
        ..Default::default()
    };
    let start = move || watcher::watcher(api.clone(), config.clone()).boxed();
    let describe = move |error: watcher::Error| {
        let name = name.as_deref().unwrap_or("*");
        match error {
            // An expired watch is routine.
            watcher::Error::WatchError(status) if status.code == 410 => None,
            watcher::Error::WatchError(status) => Some(report("watch", &plural, name, &kube::Error::Api(status))),
            watcher::Error::InitialListFailed(error) => Some(report("list", &plural, name, &error)),
            watcher::Error::WatchStartFailed(error) | watcher::Error::WatchFailed(error) => {
                Some(report("watch", &plural, name, &error))
            }
            watcher::Error::NoResourceVersion => Some(format!("{plural} cannot be watched")),
        }
    };
    stream::unfold((start(), 0u32, Instant::now()), move |(mut events, mut failures, mut failed_at)| {
        let (start, describe) = (start.clone(), describe.clone());
        async move {
            loop {
                tokio::time::sleep_until(
                    failed_at + Duration::from_millis(if failures > 0 { 50 << failures.min(5) } else { 0 }),
                )
                .await;
                match events.next().await? {
                    Ok(event) => return Some((Ok(event), (events, failures, failed_at))),
                    Err(error) => {
                        // kube would resume the watch in silence. A new list shows that it works again.
                        failures =
                            if failed_at.elapsed() > Duration::from_secs(10) { 1 } else { failures.saturating_add(1) };
                        (events, failed_at) = (start(), Instant::now());
                        if let Some(reason) = describe(error) {
                            return Some((Err(reason), (events, failures, failed_at)));
                        }
                    }
                }
            }
        }
    })
}

/// One object as it changes: `None` while it does not exist.
pub(crate) fn watch_one(
    client: &Client,
    resource: &ApiResource,
    namespace: Option<&str>,
    name: &str,
) -> stream::BoxStream<'static, Result<Option<DynamicObject>, String>> {
    let mut listed = None;
    let events = watch(api(client, resource, namespace), resource.plural.clone(), Some(name.to_owned()));
    let changes = events.filter_map(move |event| {
        std::future::ready(match event {
            Ok(Event::Init) => listed.take().and(None),
            Ok(Event::InitApply(object)) => listed.replace(object).and(None),
            Ok(Event::InitDone) => Some(Ok(listed.take())),
            Ok(Event::Apply(object)) => Some(Ok(Some(object))),
            Ok(Event::Delete(_)) => Some(Ok(None)),
            Err(reason) => Some(Err(reason)),
        })
    });
    changes.boxed()
}

/// As [`report`], without the object's name, which the API server's message would hold too.
pub(crate) fn report_kind(verb: &str, resource: &str, error: &kube::Error) -> String {
    let status = status_of(error);
    let summary = if status == Some(403) { "a permission is missing" } else { "a call to the API server failed" };
    warn_rarely!((verb, resource, status), verb, resource, status, "{summary}");
    format!("cannot {verb} {resource}: {}", explain(error))
}

pub(crate) fn to_value(object: DynamicObject) -> serde_json::Value {
    let DynamicObject { types, metadata, mut data } = object;
    if let Some(fields) = data.as_object_mut() {
        fields.insert("metadata".to_owned(), serde_json::json!(metadata));
        fields.extend(types.into_iter().flat_map(|types| {
            [("apiVersion".to_owned(), types.api_version.into()), ("kind".to_owned(), types.kind.into())]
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
pub(crate) async fn patiently<T, F: Future<Output = kube::Result<T>>>(call: impl Fn() -> F) -> kube::Result<T> {
    for attempt in 0..8 {
        match call().await {
            // A watch cache that cannot convert an object says the same, and never recovers.
            Err(kube::Error::Api(status))
                if status.code == 429 && (attempt < 2 || !status.message.contains("initializing")) =>
            {
                let asked = status.details.map_or(0, |details| u64::from(details.retry_after_seconds)) * 1000;
                tokio::time::sleep(Duration::from_millis(asked.max(100 << attempt).min(10_000))).await;
            }
            answer => return answer,
        }
    }
    call().await
}
