//! Why an object could not be converted.

use crate::json::Node;

/// An object could not be converted. The message names the object, both versions and the cause.
#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot convert {object} from {from} to {to}: {cause}")]
pub struct Failure {
    pub(crate) object: String,
    pub(crate) from: String,
    pub(crate) to: String,
    pub(crate) cause: Cause,
}

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("{0}")]
    Unsupported(String),
    /// The text is the author's and may quote values, so it is never logged.
    #[error("{0}")]
    Function(String),
    #[error(
        "the fields that {storage} cannot hold do not fit in 256 KiB of annotations, even compressed, \
         and the largest is {field}; make it smaller, or give it a place in {storage}"
    )]
    TooLarge { field: String, storage: String },
    #[error(
        "it has the label hubspoke.dev/overflow: it was served without fields that did not fit in its \
         annotations, and converting it back would delete them; patch, shrink or delete the object \
         through the storage version, {storage}"
    )]
    Marked { storage: String },
}

impl Failure {
    pub(crate) fn new(object: &Node, to: &str, cause: Cause) -> Self {
        let from = object
            .get("apiVersion")
            .and_then(Node::as_str)
            .unwrap_or("no apiVersion");
        Self {
            object: object_name(object),
            from: shortened(from),
            to: shortened(to),
            cause,
        }
    }
}

/// `Kind namespace/name`, from whichever of these the object has.
pub(crate) fn object_name(object: &Node) -> String {
    let text = |path: &[&str]| object.at(path).and_then(Node::as_str).map(shortened);
    let kind = text(&["kind"]).unwrap_or_else(|| "object".to_owned());
    match (
        text(&["metadata", "namespace"]),
        text(&["metadata", "name"]),
    ) {
        (Some(namespace), Some(name)) => format!("{kind} {namespace}/{name}"),
        (None, Some(name)) => format!("{kind} {name}"),
        (_, None) => format!("{kind} (no name)"),
    }
}

/// A name from a request, made safe for one line of a message.
fn shortened(text: &str) -> String {
    text.chars()
        .take(320)
        .flat_map(char::escape_debug)
        .collect()
}
