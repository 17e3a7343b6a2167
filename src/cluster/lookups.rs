//! Answers admission's look-ups from a watch cache.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    pin::pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use futures_util::StreamExt;
use kube::{
    Api, Client,
    api::{DynamicObject, ListParams},
    runtime::watcher::Event,
};
use tokio::{runtime::Handle, task::AbortHandle};

use super::{api, watch::watch};
use crate::{
    admission::{Objects, Resource},
    json::Node,
    schema::names,
};

/// Well inside a webhook's usual timeout, so that the client learns the cause.
const CALL_TIMEOUT: Duration = Duration::from_secs(5);

/// JSON by namespace and name. Text takes a fraction of the memory of a tree.
type Texts = BTreeMap<(String, String), Arc<str>>;

struct Cache {
    /// `None` while the watch is not working, when the API server is asked instead.
    texts: Arc<Mutex<Option<Texts>>>,
    task: AbortHandle,
}

impl Drop for Cache {
    fn drop(&mut self) {
        self.task.abort();
    }
}

pub(crate) struct Lookups {
    client: Client,
    runtime: Handle,
    caches: Mutex<HashMap<Resource, Cache>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Lookups {
    pub(crate) fn new(client: Client, runtime: Handle) -> Self {
        Self {
            client,
            runtime,
            caches: Mutex::default(),
        }
    }

    /// Watches these kinds and no others. Nothing waits for the watches.
    pub(crate) fn watch(&self, resources: HashSet<&Resource>) {
        let mut caches = lock(&self.caches);
        caches.retain(|resource, _| resources.contains(resource));
        for resource in resources {
            caches.entry(resource.clone()).or_insert_with(|| {
                let texts = Arc::default();
                let task = self.runtime.spawn(fill(
                    self.api(resource, None),
                    resource.clone(),
                    Arc::clone(&texts),
                ));
                Cache {
                    texts,
                    task: task.abort_handle(),
                }
            });
        }
    }

    fn api(&self, resource: &Resource, namespace: Option<&str>) -> Api<DynamicObject> {
        api::api(
            &self.client,
            &api::resource(&resource.api_version, &resource.kind, &resource.plural),
            namespace,
        )
    }

    fn cached<R>(&self, resource: &Resource, read: impl FnOnce(&Texts) -> R) -> Option<R> {
        let texts = Arc::clone(&lock(&self.caches).get(resource)?.texts);
        lock(&texts).as_ref().map(read)
    }

    fn ask<T, F: Future<Output = kube::Result<T>>>(
        &self,
        verb: &str,
        resource: &Resource,
        call: impl Fn() -> F,
    ) -> Result<T, String> {
        let answer = self
            .runtime
            .block_on(async { tokio::time::timeout(CALL_TIMEOUT, api::patiently(call)).await });
        let answer = answer
            .map_err(|_| format!("the API server did not answer about {}", resource.plural))?;
        // The name came out of an object, so it stays out of the log.
        answer.map_err(|error| api::report_kind(verb, &resource.plural, &error))
    }
}

impl Objects for Lookups {
    fn get(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Node>, String> {
        // No object has a name that cannot be one segment of a path.
        let is_name = !matches!(name, "" | "." | "..") && !name.contains(['/', '%']);
        if !is_name || !namespace.is_none_or(names::is_dns_label) {
            return Ok(None);
        }
        let key = (namespace.unwrap_or_default().to_owned(), name.to_owned());
        let text = match self
            .cached(resource, |texts| texts.get(&key).cloned())
            .flatten()
        {
            Some(text) => Some(text),
            // The object may be newer than the cache, and a miss usually means a denial.
            None => {
                let api = self.api(resource, namespace);
                self.ask("get", resource, || api.get_opt(name))?
                    .map(|object| entry(object, resource).1)
            }
        };
        text.as_deref().map(parse).transpose()
    }

    fn list(&self, resource: &Resource, namespace: Option<&str>) -> Result<Vec<Node>, String> {
        if !namespace.is_none_or(names::is_dns_label) {
            return Ok(Vec::new());
        }
        let select = |texts: &Texts| {
            let inside = texts
                .iter()
                .filter(|((own, _), _)| namespace.is_none_or(|namespace| own == namespace));
            inside.map(|(_, text)| Arc::clone(text)).collect::<Vec<_>>()
        };
        let texts = match self.cached(resource, select) {
            Some(texts) => texts,
            None => {
                let (api, all) = (self.api(resource, namespace), ListParams::default());
                let listed = self.ask("list", resource, || api.list(&all))?;
                select(
                    &listed
                        .into_iter()
                        .map(|object| entry(object, resource))
                        .collect(),
                )
            }
        };
        texts.iter().map(|text| parse(text)).collect()
    }
}

fn parse(text: &str) -> Result<Node, String> {
    Node::parse(text.to_owned(), 0).map_err(|error| error.to_string())
}

fn entry(mut object: DynamicObject, resource: &Resource) -> ((String, String), Arc<str>) {
    object.metadata.managed_fields = None;
    object.types = Some(kube::api::TypeMeta {
        api_version: resource.api_version.clone(),
        kind: resource.kind.clone(),
    });
    let text = serde_json::to_string(&object).unwrap_or_default();
    (
        (
            object.metadata.namespace.unwrap_or_default(),
            object.metadata.name.unwrap_or_default(),
        ),
        text.into(),
    )
}

async fn fill(api: Api<DynamicObject>, resource: Resource, shared: Arc<Mutex<Option<Texts>>>) {
    let mut listed = Texts::new();
    let mut events = pin!(watch(api, resource.plural.clone(), None));
    while let Some(event) = events.next().await {
        let mut shown = lock(&shared);
        match event {
            Ok(Event::Init) | Err(_) => (*shown, listed) = (None, Texts::new()),
            Ok(Event::InitApply(object)) => listed.extend([entry(object, &resource)]),
            Ok(Event::InitDone) => *shown = Some(std::mem::take(&mut listed)),
            Ok(Event::Apply(object)) => shown
                .get_or_insert_default()
                .extend([entry(object, &resource)]),
            Ok(Event::Delete(object)) => {
                _ = shown
                    .get_or_insert_default()
                    .remove(&entry(object, &resource).0)
            }
        }
    }
}
