//! Why a plugin could not decide.

use super::LookupError;
use crate::{engine::Failure, expr};

/// An error is no denial: the plugin's failure policy says what becomes of the request.
///
/// The text may quote the object's values, so it goes to the client and never to the log.
#[derive(Debug, thiserror::Error)]
pub(super) enum PluginError {
    /// On the way to the plugin's version, or back.
    #[error(transparent)]
    Conversion(#[from] Failure),
    #[error("`{expression}`: {cause}")]
    Expression {
        expression: String,
        cause: expr::Error,
    },
    #[error("`{expression}` gives neither true nor false")]
    NotACondition { expression: String },
    #[error("the plugin declares no look-up named {0}")]
    UndeclaredLookup(String),
    #[error(transparent)]
    Lookup(#[from] LookupError),
    #[error("its type cannot hold {0}")]
    Deserialize(serde_path_to_error::Error<serde_json::Error>),
    #[error(transparent)]
    Serialize(serde_json::Error),
    /// A Rust function's own error.
    #[error("{0}")]
    Function(String),
    #[error("it panicked")]
    Panicked,
}
