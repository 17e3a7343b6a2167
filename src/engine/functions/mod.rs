//! Rust functions as mappings.

mod placeholder;
mod typed;
mod unfit;

use serde_json::Value;

use super::{FunctionError, Hop, MapError, Mapping, Note};
use crate::json::Node;
pub(crate) use typed::typed;

/// One direction of a pair of functions.
pub(crate) type Function =
    Box<dyn Fn(&Hop<'_>, Value, &mut Vec<Note>) -> Result<Value, FunctionError> + Send + Sync>;

pub(crate) struct Functions {
    pub(crate) to_hub: Function,
    pub(crate) to_spoke: Function,
    pub(crate) are_typed: bool,
}

impl Functions {
    fn call(
        &self,
        hop: &Hop<'_>,
        object: &Node,
        skipped: &mut Vec<Note>,
    ) -> Result<Node, MapError> {
        let mut input = object.clone();
        input.set("apiVersion", Node::string(hop.from.api_version.as_str()));
        // Often the larger half of an object, and in terms of other versions.
        input.edit("metadata", |metadata| {
            metadata.edit_fields(|fields| fields.retain(|field| &*field.0 != "managedFields"))
        });
        let function = hop.direction.orient(&self.to_hub, &self.to_spoke).0;
        let failed = |cause| MapError::Failed {
            to: hop.to.name.clone(),
            cause,
        };
        let mut result = Node::from(&function(hop, input.to_value(), skipped).map_err(failed)?);
        if !result.is_object() {
            return Err(failed(FunctionError::NotAnObject));
        }
        for name in ["apiVersion", "kind", "metadata"] {
            match object.get(name) {
                Some(value) => result.set(name, value.clone()),
                None => _ = result.remove(name),
            }
        }
        Ok(result)
    }
}

impl Mapping for Functions {
    fn as_any(&self) -> &dyn std::any::Any {
        self
    }

    fn map(&self, hop: &Hop<'_>, object: &Node, skipped: &mut Vec<Note>) -> Result<Node, MapError> {
        let result = self.call(hop, object, skipped)?;
        if !self.are_typed {
            return Ok(result);
        }
        let back = |result: &Node| self.call(&hop.reversed(), result, &mut Vec::new()).ok();
        Ok(typed::without_unseen_defaults(result, &hop.to.schema, back))
    }
}
