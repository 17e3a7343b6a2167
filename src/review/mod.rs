//! The API server's review protocols, from bytes to bytes.
//!
//! [`conversion`] and [`admission`] have the same [`Envelope`]: a `request` with a `uid`, answered by
//! a `response` with that `uid`, in the request's own `apiVersion`.
//!
//! An object that cannot be converted or admitted still gets a review, which says why. Only a body
//! that is no review at all gets an error, a [`BadReview`].

pub(crate) mod admission;
pub(crate) mod conversion;

use crate::json::{Node, SyntaxError};

/// A request's body is not the review that its path takes.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct BadReview(#[from] Defect);

/// It is private, so that there can be more of them without a change to the public API.
#[derive(Debug, thiserror::Error)]
enum Defect {
    #[error("the body is not UTF-8")]
    NotUtf8,
    #[error("the body is not valid JSON: {0}")]
    NotJson(SyntaxError),
    #[error("expected kind {kind} with apiVersion {group}/v1 or {group}/v1beta1")]
    OtherKind {
        group: &'static str,
        kind: &'static str,
    },
    #[error("the review has no request")]
    NoRequest,
    #[error("request.{field} is not a string")]
    NotAString { field: &'static str },

    #[error("request.objects is not a list")]
    NoObjects,
    #[error("request.objects[{index}] is not an object")]
    NotAnObject { index: usize },

    #[error("no enabled plugin answers at {path:?}; the paths are: [{}]", known.join(", "))]
    UnknownPath { path: String, known: Vec<String> },
    #[error("an AdmissionReview has at most 8 MiB")]
    TooLarge,
    #[error("an AdmissionReview has at most a million values")]
    TooManyValues,
    #[error("request.operation is not CREATE, UPDATE, DELETE or CONNECT")]
    UnknownOperation,
}

/// What every review has around its request.
struct Envelope {
    /// The group's v1 or v1beta1, which differ in nothing that we use.
    api_version: String,
    kind: &'static str,
    request: Node,
}

impl Envelope {
    /// Checks all of the JSON, and builds the first `levels` of its tree in the same pass. The rest
    /// is built when something looks inside.
    fn open(
        body: Vec<u8>,
        group: &'static str,
        kind: &'static str,
        levels: usize,
    ) -> Result<Self, Defect> {
        let text = String::from_utf8(body).map_err(|_| Defect::NotUtf8)?;
        let review = Node::parse(text, levels).map_err(Defect::NotJson)?;

        let api_version = review.api_version().unwrap_or_default();
        let is_known = matches!(api_version.strip_prefix(group), Some("/v1" | "/v1beta1"));
        if review.kind() != Some(kind) || !is_known {
            return Err(Defect::OtherKind { group, kind });
        }
        let request = match review.get("request") {
            Some(request) if request.is_object() => request.clone(),
            _ => return Err(Defect::NoRequest),
        };

        let envelope = Self {
            api_version: api_version.to_owned(),
            kind,
            request,
        };
        envelope.text("uid")?;
        Ok(envelope)
    }

    /// [`Self::open`] has seen to it that there is one.
    fn uid(&self) -> &str {
        self.text("uid").unwrap_or_default()
    }

    /// A field of the request that must be a string.
    fn text(&self, field: &'static str) -> Result<&str, Defect> {
        let text = self.request.get(field).and_then(Node::as_str);
        text.ok_or(Defect::NotAString { field })
    }
}
