//! The public face of the engine: Rust functions, rules and CRDs, put together.

mod breakage;
mod builder;
mod definition;
mod kind;

use std::{fmt, sync::Arc};

use serde_json::Value;

use crate::{
    engine::{Failure, Report, Route, Unsupported, split_api_version},
    json::Node,
    yaml::Tree,
};
pub use builder::Builder;
pub(crate) use definition::{Definition, SpokeDefinition, missing_path};
pub use kind::Kind;

/// Converts the objects of any number of CRDs between their versions, and loses nothing.
///
/// ```
/// use hubspoke::{Converter, Rules};
/// use serde_json::json;
///
/// let converter = Converter::builder()
///     .rules(Rules::from_yaml(include_str!("../../examples/quickstart/conversion.yaml"))?)
///     .rules(Rules::from_yaml(include_str!("../../examples/quickstart/crd.yaml"))?)
///     .build()?;
///
/// let old = json!({"apiVersion": "example.com/v1", "kind": "Backup", "metadata": {}, "spec": {"keep": 7}});
/// let new = converter.convert(&old, "example.com/v2")?;
/// assert_eq!(new["spec"], json!({"retention": {"count": 7}}));
/// assert_eq!(converter.convert(&new, "example.com/v1")?, old);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
pub struct Converter {
    /// Every configured kind, with its route if its CRD is known.
    pub(crate) kinds: Arc<[(Arc<Definition>, Option<Route>)]>,
    pub(crate) pairs: Arc<[Tree]>,
}

impl Converter {
    /// Starts with nothing.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Converts one object to `api_version`, such as `example.com/v2`.
    pub fn convert(&self, object: &Value, api_version: &str) -> Result<Value, Failure> {
        Ok(self
            .convert_node(&object.into(), api_version, &mut Report::default())?
            .to_value())
    }

    pub(crate) fn convert_node(
        &self,
        object: &Node,
        api_version: &str,
        report: &mut Report,
    ) -> Result<Node, Failure> {
        self.route_for(object, api_version)?
            .convert(object, api_version, report)
    }

    pub(crate) fn routes(&self) -> impl Iterator<Item = &Route> {
        self.kinds.iter().filter_map(|(_, route)| route.as_ref())
    }

    /// Whether the CRD of this name is configured, even if it has not been found.
    pub(crate) fn has_definition(&self, crd: &str) -> bool {
        let mut definitions = self.kinds.iter().map(|(definition, _)| definition);
        definitions.any(|definition| definition.crd == crd)
    }

    pub(crate) fn is_quick(&self) -> bool {
        self.routes()
            .flat_map(|route| &route.spokes)
            .all(|spoke| spoke.mapping.is_quick())
    }

    pub(crate) fn route(&self, group: &str, kind: &str) -> Option<&Route> {
        self.routes()
            .find(|route| route.crd.kind == kind && route.crd.group == group)
    }

    pub(crate) fn route_of(&self, object: &Node) -> Option<&Route> {
        let text = |name: &str| object.get(name).and_then(Node::as_str);
        self.route(split_api_version(text("apiVersion")?).0, text("kind")?)
    }

    pub(crate) fn route_for(&self, object: &Node, api_version: &str) -> Result<&Route, Failure> {
        if let Some(route) = self.route_of(object) {
            return Ok(route);
        }
        let mut served = Vec::new();
        let mut awaited = Vec::new();
        for (definition, route) in self.kinds.iter() {
            match route {
                Some(_) => served.push(definition.crd.clone()),
                None => awaited.push(definition.crd.clone()),
            }
        }
        let cause = Unsupported::Kind { served, awaited };
        Err(Failure::new(object, api_version, cause.into()))
    }
}

impl fmt::Debug for Converter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list()
            .entries(self.kinds.iter().map(|(definition, _)| &definition.crd))
            .finish()
    }
}
