//! Why an object could not be converted.
//!
//! A [`Failure`] names the object and wraps a [`Cause`]. Its text reaches the user through the API
//! server, so it says what to do where it can. A bad value is never a cause: it gets a
//! [`Note`](super::Note), and the conversion goes on.

use crate::json::Node;

/// How much of a name from a request a message quotes. The longest real one is an `apiVersion`,
/// with 253 characters of group and 63 of version.
const MAX_QUOTED_NAME: usize = 320;

/// An object could not be converted. The message names the object, both versions and the cause.
#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot convert {object} from {from} to {to}: {cause}")]
pub struct Failure {
    pub(crate) object: String,
    pub(crate) from: String,
    pub(crate) to: String,
    pub(crate) cause: Box<Cause>,
}

/// The part of a [`Failure`] that says what went wrong.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error(transparent)]
    Unsupported(#[from] Unsupported),
    #[error(transparent)]
    Function(#[from] MapError),
    #[error("it is larger than 4 MiB")]
    ObjectTooLarge,
    #[error("the answer has grown to more than twice the review; send fewer objects at once")]
    AnswerTooLarge,
    #[error(
        "the fields that {storage} cannot hold do not fit in 256 KiB of annotations, even compressed, \
         and the largest is {field}; make it smaller, or give it a place in {storage}"
    )]
    /// The kept values overflow on the way to the storage version.
    TooLarge { field: String, storage: String },
    #[error(
        "it has the label hubspoke.dev/overflow: it was served without fields that did not fit in its \
         annotations, and converting it back would delete them; patch, shrink or delete the object \
         through the storage version, {storage}"
    )]
    /// The object overflowed when it was served, and is now written back.
    Marked { storage: String },
}

/// There is no way between two versions.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Unsupported {
    #[error("the target is not in the group {group}")]
    OtherGroup { group: String },
    #[error("the CRD {crd} has no version {version:?}")]
    NoSuchVersion { crd: String, version: String },
    #[error("{version:?} is neither the hub nor a spoke of {crd}")]
    NotASpoke { crd: String, version: String },
    #[error(
        "no conversion is configured for its kind; there are: [{}]{}",
        served.join(", "),
        awaited_clause(awaited)
    )]
    Kind {
        /// The CRDs whose objects can be converted.
        served: Vec<String>,
        /// The CRDs that have rules, and have not been found.
        awaited: Vec<String>,
    },
}

fn awaited_clause(awaited: &[String]) -> String {
    if awaited.is_empty() {
        return String::new();
    }
    format!(
        ", and these whose CRD has not been found: [{}]",
        awaited.join(", ")
    )
}

/// A Rust function gave no object. Rules never fail: they leave a value out.
///
/// The text is the author's and may quote values, so it is never logged.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum MapError {
    #[error("the function to {to} failed: {cause}")]
    Failed { to: String, cause: FunctionError },
    #[error("the function to {to} panicked: {message}")]
    Panicked { to: String, message: String },
}

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum FunctionError {
    /// The author's own error.
    #[error("{0}")]
    Said(String),
    #[error("its result is not an object")]
    NotAnObject,
    /// Serde could not read the object as the function's argument, even after repairs.
    #[error("its type cannot hold {path}: {message}")]
    Unreadable { path: String, message: String },
    /// The function was given made-up text for required fields that the object lacks.
    #[error("{cause} (with placeholders at {})", places.join(", "))]
    WithPlaceholders {
        cause: Box<FunctionError>,
        places: Vec<String>,
    },
}

impl Failure {
    /// The object, as `Kind namespace/name`.
    pub fn object(&self) -> &str {
        &self.object
    }

    /// The `apiVersion` that the object had.
    pub fn source_api_version(&self) -> &str {
        &self.from
    }

    /// The `apiVersion` that was asked for.
    pub fn target_api_version(&self) -> &str {
        &self.to
    }

    /// What went wrong. If it is the error of a Rust function, it may quote the object's values.
    pub fn reason(&self) -> String {
        self.cause.to_string()
    }

    pub(crate) fn new(object: &Node, to: &str, cause: Cause) -> Self {
        let from = object.api_version().unwrap_or("no apiVersion");
        Self {
            object: object_name(object),
            from: shortened(from),
            to: shortened(to),
            cause: Box::new(cause),
        }
    }
}

/// `Kind namespace/name`, from whichever of these the object has.
pub(crate) fn object_name(object: &Node) -> String {
    let kind = shortened(object.kind().unwrap_or("object"));
    let Some(name) = metadata_text(object, "name") else {
        return format!("{kind} (no name)");
    };
    match metadata_text(object, "namespace") {
        Some(namespace) => format!("{kind} {namespace}/{name}"),
        None => format!("{kind} {name}"),
    }
}

fn metadata_text(object: &Node, field: &str) -> Option<String> {
    let text = object.at(&["metadata", field])?.as_str()?;
    Some(shortened(text))
}

/// A name from a request, made safe for one line of a message.
fn shortened(text: &str) -> String {
    text.chars()
        .take(MAX_QUOTED_NAME)
        .flat_map(char::escape_debug)
        .collect()
}
