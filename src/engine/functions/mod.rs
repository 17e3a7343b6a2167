//! Rust functions as mappings.
//!
//! A function on whole objects gets a `serde_json::Value` and gives one. A function on structs is
//! wrapped by [`typed`](fn@typed) to look the same, which takes some work, since a struct cannot
//! hold every object that the API server sends:
//!
//! | The object has | Handled by |
//! |---|---|
//! | no value for a required field, as apply's partial objects do | [`placeholder`] makes one up, and [`merge`] takes its traces out of the result. |
//! | a value that the struct cannot hold | [`repair`] and [`unfit`] leave it out, so that it is kept. |
//! | no value for a field that the result's struct always writes | [`defaults`] takes that out of the result. |

mod defaults;
mod merge;
mod placeholder;
mod repair;
mod typed;
mod unfit;

use serde_json::Value;

use super::{FunctionError, Hop, MapError, Mapping, Note};
use crate::json::Node;
pub(crate) use typed::typed;

/// One direction of a pair of functions. Values that it leaves out get a note.
pub(crate) type Function =
    Box<dyn Fn(&Hop<'_>, Value, &mut Vec<Note>) -> Result<Value, FunctionError> + Send + Sync>;

/// An author's pair of functions between a spoke and its hub.
pub(crate) struct Functions {
    pub(crate) to_hub: Function,
    pub(crate) to_spoke: Function,
    /// They are functions on structs, wrapped by [`typed`](fn@typed).
    pub(crate) are_typed: bool,
}

impl Mapping for Functions {
    fn map(&self, hop: &Hop<'_>, object: &Node, skipped: &mut Vec<Note>) -> Result<Node, MapError> {
        let result = self.call(hop, object, skipped)?;
        if !self.are_typed {
            return Ok(result);
        }
        let back = |result: &Node| self.call(&hop.reversed(), result, &mut Vec::new()).ok();
        Ok(defaults::without_unseen(result, &hop.to.schema, back))
    }
}

impl Functions {
    /// Calls the function for the hop's direction. It can read the object's type and metadata, but
    /// not change them.
    fn call(
        &self,
        hop: &Hop<'_>,
        object: &Node,
        skipped: &mut Vec<Note>,
    ) -> Result<Node, MapError> {
        let (function, _) = hop.direction.orient(&self.to_hub, &self.to_spoke);
        let mut result = match function(hop, input(hop, object), skipped) {
            Ok(result) => Node::from(&result),
            Err(cause) => return Err(failed(hop, cause)),
        };
        if !result.is_object() {
            return Err(failed(hop, FunctionError::NotAnObject));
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

/// The object as a function gets it.
fn input(hop: &Hop<'_>, object: &Node) -> Value {
    let mut input = object.clone();
    // Between hops, the object still has the `apiVersion` that it came with.
    input.set("apiVersion", Node::string(hop.from.api_version.as_str()));
    // Often the larger half of an object, and in terms of other versions.
    input.edit("metadata", |metadata| {
        metadata.edit_fields(|fields| fields.retain(|(name, _)| name.as_str() != "managedFields"))
    });
    input.to_value()
}

fn failed(hop: &Hop<'_>, cause: FunctionError) -> MapError {
    MapError::Failed {
        to: hop.to.name.clone(),
        cause,
    }
}
