//! Answers admission's look-ups from a watch cache.
//!
//! Each kind that a plugin declares is watched whole, in all namespaces. The API server itself is
//! asked in two cases: while that watch is not working, and to confirm that an object is missing.
//!
//! Plugins are not async, so such a call blocks. It must not be made from async code.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    mem,
    pin::pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use futures_util::StreamExt;
use kube::{
    Api, Client,
    api::{DynamicObject, ListParams, TypeMeta},
    runtime::watcher::Event,
};
use tokio::{runtime::Handle, task::AbortHandle, time::timeout};

use super::{api, watch::watch};
use crate::{
    admission::{LookupError, Objects, Resource},
    json::Node,
    schema::names,
};

/// Well inside a webhook's usual timeout, so that the client learns the cause.
const CALL_TIMEOUT: Duration = Duration::from_secs(5);

const FORBIDDEN: u16 = 403;

pub(crate) struct Lookups {
    client: Client,
    /// Runs the watches, and the calls to the API server.
    runtime: Handle,
    caches: Mutex<HashMap<Resource, Cache>>,
}

/// The objects of one kind, and the task that keeps them current for as long as this lives.
struct Cache {
    texts: SharedTexts,
    task: AbortHandle,
}

/// `None` while the watch is not working.
type SharedTexts = Arc<Mutex<Option<Texts>>>;

/// Objects as JSON. Text takes a fraction of the memory of a tree.
type Texts = BTreeMap<Key, Arc<str>>;

/// It sorts as [`Objects::list`] must.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    /// Empty for an object that has none.
    namespace: String,
    name: String,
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
            if !caches.contains_key(resource) {
                caches.insert(resource.clone(), self.start_cache(resource));
            }
        }
    }

    fn start_cache(&self, resource: &Resource) -> Cache {
        let texts = SharedTexts::default();
        let api = self.api(resource, None);
        let follower = keep_current(api, resource.clone(), Arc::clone(&texts));
        Cache {
            texts,
            task: self.runtime.spawn(follower).abort_handle(),
        }
    }

    fn api(&self, resource: &Resource, namespace: Option<&str>) -> Api<DynamicObject> {
        let resource = api::resource(&resource.api_version, &resource.kind, &resource.plural);
        api::api(&self.client, &resource, namespace)
    }

    /// `None` if the kind has no working watch.
    fn cached<R>(&self, resource: &Resource, read: impl FnOnce(&Texts) -> R) -> Option<R> {
        // The lock on all caches is let go before this one's is taken.
        let texts = Arc::clone(&lock(&self.caches).get(resource)?.texts);
        lock(&texts).as_ref().map(read)
    }

    /// Makes a call to the API server, and blocks until it is answered or its time is up.
    fn ask<T, F: Future<Output = kube::Result<T>>>(
        &self,
        verb: &str,
        resource: &Resource,
        call: impl Fn() -> F,
    ) -> Result<T, LookupError> {
        // A timer can only be made inside the runtime, hence the block.
        let in_time = async { timeout(CALL_TIMEOUT, api::patiently(call)).await };
        let error = match self.runtime.block_on(in_time) {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(error)) => error,
            Err(_elapsed) => {
                let plural = resource.plural.clone();
                return Err(LookupError::TimedOut { plural });
            }
        };

        // The name came out of an object, so it stays out of the log.
        let message = api::report_kind(verb, &resource.plural, &error);
        Err(match api::status_of(&error) {
            Some(FORBIDDEN) => LookupError::Forbidden(message),
            _ => LookupError::Failed(message),
        })
    }
}

impl Objects for Lookups {
    fn get(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Node>, LookupError> {
        // Both come out of a client's object, and would go into a URL.
        if !is_path_segment(name) || !namespace.is_none_or(names::is_dns_label) {
            return Ok(None);
        }
        let key = Key {
            namespace: namespace.unwrap_or_default().to_owned(),
            name: name.to_owned(),
        };
        if let Some(Some(text)) = self.cached(resource, |texts| texts.get(&key).cloned()) {
            return parse(&text).map(Some);
        }

        // The object may be newer than the cache, and a miss usually means a denial.
        let api = self.api(resource, namespace);
        match self.ask("get", resource, || api.get_opt(name))? {
            Some(object) => parse(&text_of(object, resource)).map(Some),
            None => Ok(None),
        }
    }

    fn list(&self, resource: &Resource, namespace: Option<&str>) -> Result<Vec<Node>, LookupError> {
        if !namespace.is_none_or(names::is_dns_label) {
            return Ok(Vec::new());
        }
        let texts = match self.cached(resource, |texts| in_namespace(texts, namespace)) {
            Some(texts) => texts,
            None => {
                let api = self.api(resource, namespace);
                let all = ListParams::default();
                let mut listed = Texts::new();
                for object in self.ask("list", resource, || api.list(&all))? {
                    insert(&mut listed, object, resource);
                }
                in_namespace(&listed, namespace)
            }
        };
        texts.iter().map(|text| parse(text)).collect()
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Key {
    fn of(object: &DynamicObject) -> Self {
        Self {
            namespace: object.metadata.namespace.clone().unwrap_or_default(),
            name: object.metadata.name.clone().unwrap_or_default(),
        }
    }
}

/// Follows a watch. A list is shown only once it is whole, since part of one would pass for all.
async fn keep_current(api: Api<DynamicObject>, resource: Resource, shared: SharedTexts) {
    let mut listed = Texts::new();
    let mut events = pin!(watch(api, resource.plural.clone(), None));
    while let Some(event) = events.next().await {
        let mut shown = lock(&shared);
        match event {
            Ok(Event::Init) | Err(_) => {
                *shown = None;
                listed.clear();
            }
            Ok(Event::InitApply(object)) => insert(&mut listed, object, &resource),
            Ok(Event::InitDone) => *shown = Some(mem::take(&mut listed)),
            Ok(Event::Apply(object)) => insert(shown.get_or_insert_default(), object, &resource),
            Ok(Event::Delete(object)) => {
                shown.get_or_insert_default().remove(&Key::of(&object));
            }
        }
    }
}

fn insert(texts: &mut Texts, object: DynamicObject, resource: &Resource) {
    texts.insert(Key::of(&object), text_of(object, resource));
}

fn text_of(mut object: DynamicObject, resource: &Resource) -> Arc<str> {
    // They can be half of an object.
    object.metadata.managed_fields = None;
    // In a list of a built-in kind, the items lack these.
    object.types = Some(TypeMeta {
        api_version: resource.api_version.clone(),
        kind: resource.kind.clone(),
    });
    serde_json::to_string(&object).unwrap_or_default().into()
}

/// All of them, if no namespace is given.
fn in_namespace(texts: &Texts, namespace: Option<&str>) -> Vec<Arc<str>> {
    let mut found = Vec::new();
    for (key, text) in texts {
        if namespace.is_none_or(|namespace| key.namespace == namespace) {
            found.push(Arc::clone(text));
        }
    }
    found
}

fn parse(text: &str) -> Result<Node, LookupError> {
    Node::parse(text.to_owned(), 0).map_err(|error| LookupError::Unreadable(Arc::new(error)))
}

/// Kubernetes asks this of the name of every object, whatever its kind.
fn is_path_segment(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(['/', '%'])
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
