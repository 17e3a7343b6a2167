//! What look-ups read.
//!
//! In a cluster the [`Objects`] are a watch cache, and offline a fixed list. Each review reads them
//! through a [`MissLimiter`] of its own.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use serde_json::Value;

use super::Resource;
use crate::json::{Node, SyntaxError};

/// Each miss is a call to the API server, and an object decides how many there are.
const MAX_MISSES: usize = 64;

/// Where look-ups are answered from. Calls may block.
pub(crate) trait Objects: Send + Sync {
    /// Without a namespace, only an object that has none is found.
    fn get(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Node>, LookupError>;

    /// In one namespace or in all, sorted by namespace and name.
    fn list(&self, resource: &Resource, namespace: Option<&str>) -> Result<Vec<Node>, LookupError>;
}

/// Why a look-up has no answer. That an object does not exist is an answer.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum LookupError {
    /// Our service account may not read the kind. The text names the call, and quotes the API server.
    #[error("{0}")]
    Forbidden(String),
    /// The call failed in any other way, with a text of the same form.
    #[error("{0}")]
    Failed(String),
    #[error("the API server did not answer about {plural}")]
    TimedOut { plural: String },
    #[error(transparent)]
    Unreadable(Arc<SyntaxError>),
    #[error("{MAX_MISSES} look-ups have already found nothing")]
    TooManyMisses,
}

/// A fixed set of objects, for use without a cluster.
impl Objects for Vec<Value> {
    fn get(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Node>, LookupError> {
        for object in self {
            if is_of(resource, object) && namespace_and_name(object) == (namespace, Some(name)) {
                return Ok(Some(Node::from(object)));
            }
        }
        Ok(None)
    }

    fn list(&self, resource: &Resource, namespace: Option<&str>) -> Result<Vec<Node>, LookupError> {
        let mut found = Vec::new();
        for object in self {
            let (own_namespace, _) = namespace_and_name(object);
            if is_of(resource, object) && (namespace.is_none() || own_namespace == namespace) {
                found.push(object);
            }
        }
        found.sort_by_key(|object| namespace_and_name(object));
        Ok(found.into_iter().map(Node::from).collect())
    }
}

fn is_of(resource: &Resource, object: &Value) -> bool {
    object["apiVersion"] == *resource.api_version && object["kind"] == *resource.kind
}

fn namespace_and_name(object: &Value) -> (Option<&str>, Option<&str>) {
    let metadata = &object["metadata"];
    (metadata["namespace"].as_str(), metadata["name"].as_str())
}

/// Asks for no missing object twice in one review, and for only so many.
pub(super) struct MissLimiter<'a> {
    source: &'a dyn Objects,
    misses: Mutex<HashMap<Wanted, Miss>>,
}

#[derive(PartialEq, Eq, Hash)]
struct Wanted {
    resource: Resource,
    namespace: Option<String>,
    name: String,
}

/// An answer that was no object.
enum Miss {
    Absent,
    Failed(LookupError),
}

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
    ) -> Result<Option<Node>, LookupError> {
        let wanted = Wanted {
            resource: resource.clone(),
            namespace: namespace.map(str::to_owned),
            name: name.to_owned(),
        };
        let mut misses = self.misses.lock().unwrap_or_else(PoisonError::into_inner);
        match misses.get(&wanted) {
            Some(Miss::Absent) => return Ok(None),
            Some(Miss::Failed(error)) => return Err(error.clone()),
            None if misses.len() >= MAX_MISSES => return Err(LookupError::TooManyMisses),
            None => {}
        }

        let answer = self.source.get(resource, namespace, name);
        let miss = match &answer {
            Ok(Some(_)) => return answer,
            Ok(None) => Miss::Absent,
            Err(error) => Miss::Failed(error.clone()),
        };
        misses.insert(wanted, miss);
        answer
    }

    fn list(&self, resource: &Resource, namespace: Option<&str>) -> Result<Vec<Node>, LookupError> {
        self.source.list(resource, namespace)
    }
}
