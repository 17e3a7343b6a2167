//! A CustomResourceDefinition, reduced to what conversion needs.

use std::{fmt, str::FromStr, sync::Arc};

use serde_json::Value;

use super::{Schema, names};
use crate::problem::{Position, Problem};

#[derive(Debug)]
pub(crate) struct Crd {
    pub(crate) name: String,
    pub(crate) group: String,
    pub(crate) kind: String,
    pub(crate) namespaced: bool,
    pub(crate) versions: Vec<Version>,
    /// `spec.conversion`, as it stands.
    pub(crate) conversion: Value,
    pub(crate) position: Option<Position>,
}

#[derive(Debug)]
pub(crate) struct Version {
    pub(crate) name: String,
    pub(crate) served: bool,
    pub(crate) storage: bool,
    pub(crate) has_status_subresource: bool,
    pub(crate) schema: Arc<Schema>,
}

impl Crd {
    pub(crate) fn parse(source: &Value, position: Option<&Position>) -> Result<Self, Problem> {
        let text = |within: &Value, pointer: &str| {
            let found = within
                .pointer(pointer)
                .and_then(Value::as_str)
                .map(str::to_owned);
            found.ok_or_else(|| {
                let field = pointer.trim_start_matches('/').replace('/', ".");
                Problem::new(format!("this CustomResourceDefinition lacks `{field}`")).at(position)
            })
        };
        if source["apiVersion"] == "apiextensions.k8s.io/v1beta1" {
            let problem =
                Problem::new("Kubernetes no longer serves apiextensions.k8s.io/v1beta1 CRDs");
            return Err(problem
                .at(position)
                .with_help("use apiextensions.k8s.io/v1"));
        }
        let versions = source["spec"]["versions"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|version| {
                Ok(Version {
                    name: text(version, "/name")?,
                    served: version["served"] == true,
                    storage: version["storage"] == true,
                    has_status_subresource: version["subresources"]["status"].is_object(),
                    schema: Arc::new(Schema::root(&version["schema"]["openAPIV3Schema"])),
                })
            });
        Ok(Self {
            name: text(source, "/metadata/name")?,
            group: text(source, "/spec/group")?,
            kind: text(source, "/spec/names/kind")?,
            namespaced: source["spec"]["scope"] != "Cluster",
            versions: versions.collect::<Result<_, Problem>>()?,
            conversion: source["spec"]["conversion"].clone(),
            position: position.cloned(),
        })
    }

    pub(crate) fn plural(&self) -> &str {
        self.name.split('.').next().unwrap_or_default()
    }

    pub(crate) fn version(&self, name: &str) -> Option<&Version> {
        self.versions.iter().find(|version| version.name == name)
    }

    pub(crate) fn version_names(&self) -> impl Iterator<Item = &str> {
        self.versions.iter().map(|version| version.name.as_str())
    }

    pub(crate) fn storage(&self) -> Option<&str> {
        self.versions
            .iter()
            .find(|version| version.storage)
            .map(|version| version.name.as_str())
    }
}

/// The Service through which the API server reaches a webhook.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ServiceName {
    pub(crate) namespace: String,
    pub(crate) name: String,
}

impl ServiceName {
    /// The Service that a webhook's `clientConfig` names.
    pub(crate) fn of(client_config: &Value) -> Option<Self> {
        let part = |name: &str| client_config["service"][name].as_str().map(str::to_owned);
        Some(Self {
            namespace: part("namespace")?,
            name: part("name")?,
        })
    }

    /// The one name that the API server looks for in the certificate.
    pub(crate) fn host(&self) -> String {
        format!("{}.{}.svc", self.name, self.namespace)
    }
}

impl FromStr for ServiceName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once('/') {
            Some((namespace, name))
                if names::is_dns_label(namespace) && names::is_dns_label(name) =>
            {
                Ok(Self {
                    namespace: namespace.to_owned(),
                    name: name.to_owned(),
                })
            }
            _ => Err(format!(
                "{text:?} is not NAMESPACE/NAME in lower-case letters, digits and `-`"
            )),
        }
    }
}

impl fmt::Display for ServiceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}
