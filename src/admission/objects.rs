//! What look-ups read.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
};

use super::Resource;
use crate::json::Node;

/// Each miss is a call to the API server, and an object decides how many there are.
const MAX_MISSES: usize = 64;

/// Where look-ups are answered from. Calls may block.
pub(crate) trait Objects: Send + Sync {
    fn get(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Node>, String>;

    /// Sorted by namespace and name.
    fn list(&self, resource: &Resource, namespace: Option<&str>) -> Result<Vec<Node>, String>;
}

/// A fixed set of objects, for use without a cluster.
impl Objects for Vec<serde_json::Value> {
    fn get(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Node>, String> {
        let named = |object: &Node| {
            ["namespace", "name"].map(|part| object.at(&["metadata", part])?.as_str())
                == [namespace, Some(name)]
        };
        Ok(self.list(resource, namespace)?.into_iter().find(named))
    }

    fn list(&self, resource: &Resource, namespace: Option<&str>) -> Result<Vec<Node>, String> {
        let of_kind = self.iter().filter(|object| {
            object["apiVersion"] == *resource.api_version && object["kind"] == *resource.kind
        });
        let mut found: Vec<_> = of_kind
            .filter(|object| namespace.is_none_or(|name| object["metadata"]["namespace"] == name))
            .collect();
        found.sort_by_key(|object| {
            ["namespace", "name"].map(|part| object["metadata"][part].as_str())
        });
        Ok(found.into_iter().map(Node::from).collect())
    }
}

/// Asks for no missing object twice in one review, and for only so many.
pub(super) struct MissLimiter<'a> {
    source: &'a dyn Objects,
    /// The answers that were no object.
    misses: Mutex<HashMap<Key, Result<(), String>>>,
}

type Key = (Resource, Option<String>, String);

impl<'a> MissLimiter<'a> {
    pub(super) fn new(source: &'a dyn Objects) -> Self {
        Self {
            source,
            misses: Mutex::default(),
        }
    }
}

impl Objects for MissLimiter<'_> {
    fn get(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Node>, String> {
        let mut misses = self.misses.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (
            resource.clone(),
            namespace.map(str::to_owned),
            name.to_owned(),
        );
        if let Some(miss) = misses.get(&key) {
            return miss.clone().map(|()| None);
        }
        if misses.len() >= MAX_MISSES {
            return Err(format!("{MAX_MISSES} look-ups have already found nothing"));
        }
        let found = self.source.get(resource, namespace, name);
        if !matches!(found, Ok(Some(_))) {
            misses.insert(key, found.clone().map(drop));
        }
        found
    }

    fn list(&self, resource: &Resource, namespace: Option<&str>) -> Result<Vec<Node>, String> {
        self.source.list(resource, namespace)
    }
}
