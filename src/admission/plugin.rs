//! Plugins that are Rust functions.
//!
//! All but the functions is gathered as the `spec` of an `Admission` document, so that both sorts of
//! plugin are read and checked by the same code.

use std::{
    fmt::{self, Display},
    marker::PhantomData,
    sync::Arc,
};

use kube::Resource;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    Bodies, Operation, PluginError, Request, Verdict, merge::with_changes, request::typed,
};
use crate::json::Node;

/// An admission plugin on objects of type `K`: a mutation, a validation, or both.
///
/// ```
/// use hubspoke::Plugin;
/// use k8s_openapi::api::core::v1::Pod;
///
/// let plugin = Plugin::of::<Pod>("no-host-network").validate(|request, verdict| {
///     if request.object.as_ref().and_then(|pod| pod.spec.as_ref()?.host_network) == Some(true) {
///         verdict.forbidden("spec.hostNetwork", "pods stay off the host's network");
///     }
///     Ok::<(), String>(())
/// });
/// ```
pub struct Plugin<K = Value> {
    pub(super) parts: Parts,
    /// A plugin holds no `K`, so it is `Send` and `Sync` whatever `K` is.
    kind: PhantomData<fn(K) -> K>,
}

/// A plugin without its type, so that plugins of many kinds fit in one list.
#[derive(Clone)]
pub(super) struct Parts {
    pub(super) name: String,
    /// As in an `Admission` document.
    pub(super) spec: Value,
    pub(super) bodies: Bodies,
}

impl<K> fmt::Debug for Plugin<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plugin")
            .field("name", &self.parts.name)
            .field("spec", &self.parts.spec)
            .finish_non_exhaustive()
    }
}

impl Plugin {
    /// A plugin on a typed resource. A mutation leaves the fields that the type lacks as they are.
    pub fn of<K: Resource<DynamicType = ()>>(name: &str) -> Plugin<K> {
        Plugin::new(name, resource::<K>())
    }

    /// A plugin on JSON.
    pub fn json(name: &str, api_version: &str, kind: &str) -> Self {
        Self::new(name, json!({"apiVersion": api_version, "kind": kind}))
    }
}

impl<K> Plugin<K> {
    fn new(name: &str, resource: Value) -> Self {
        let parts = Parts {
            name: name.to_owned(),
            spec: json!({"resource": resource}),
            bodies: Bodies::default(),
        };
        Self {
            parts,
            kind: PhantomData,
        }
    }

    /// Changes the object. An error or a panic follows the failure policy.
    pub fn mutate<E: Display>(
        mut self,
        function: impl Fn(&mut K, &Request<'_, K>, &mut Verdict) -> Result<(), E>
        + Send
        + Sync
        + 'static,
    ) -> Self
    where
        K: Serialize + DeserializeOwned,
    {
        self.parts.bodies.mutate = Some(Arc::new(move |call, object, verdict| {
            // A delete has no object to change.
            let Some(mut value) = typed::<Option<K>>(object)? else {
                return Ok(());
            };
            let before = untyped(&value)?;
            let request = Request::new(call, object)?;
            function(&mut value, &request, verdict).map_err(function_error)?;
            let after = untyped(&value)?;

            *object = with_changes(Some(object), Some(&before), Some(&after)).unwrap_or_default();
            Ok(())
        }));
        self
    }

    /// Checks the request. Violations go to the verdict; an error means that it could not be checked.
    pub fn validate<E: Display>(
        mut self,
        function: impl Fn(&Request<'_, K>, &mut Verdict) -> Result<(), E> + Send + Sync + 'static,
    ) -> Self
    where
        K: DeserializeOwned,
    {
        self.parts.bodies.validate = Some(Arc::new(move |call, object, verdict| {
            function(&Request::new(call, object)?, verdict).map_err(function_error)
        }));
        self
    }

    /// By default create and update.
    pub fn operations(self, operations: &[Operation]) -> Self {
        self.set("operations", json!(operations))
    }

    /// Runs this plugin just before a named one.
    pub fn before(self, plugin: &str) -> Self {
        self.set("before", plugin.into())
    }

    /// Runs this plugin only when it is turned on by name.
    pub fn off_by_default(self) -> Self {
        self.set("enabled", false.into())
    }

    /// Declares a kind that [`Request::lookup`] may read under `name`.
    pub fn lookup<L: Resource<DynamicType = ()>>(mut self, name: &str) -> Self {
        let lookups = &mut self.parts.spec["lookups"];
        if !lookups.is_object() {
            *lookups = json!({});
        }
        lookups[name] = resource::<L>();
        self
    }

    /// Sets any other field of an `Admission` document's `spec`, such as `failurePolicy`,
    /// `subresources`, `matchConditions` or `validatingWebhook`.
    pub fn set(mut self, field: &str, value: Value) -> Self {
        self.parts.spec[field] = value;
        self
    }
}

/// As a document names a kind.
fn resource<K: Resource<DynamicType = ()>>() -> Value {
    json!({"apiVersion": K::api_version(&()), "kind": K::kind(&()), "plural": K::plural(&())})
}

fn untyped(value: &impl Serialize) -> Result<Node, PluginError> {
    let value = serde_json::to_value(value).map_err(PluginError::Serialize)?;
    Ok(Node::from(&value))
}

fn function_error(error: impl Display) -> PluginError {
    PluginError::Function(error.to_string())
}
