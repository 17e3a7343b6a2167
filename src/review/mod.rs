//! The API server's review protocols, from bytes to bytes.

pub(crate) mod admission;
pub(crate) mod conversion;

use crate::json::{Node, write_string};

/// A request's body is not the review that its path takes.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadReview(String);

/// What every review has around its request.
pub(crate) struct Envelope {
    api_version: String,
    kind: &'static str,
    pub(crate) request: Node,
}

impl Envelope {
    pub(crate) fn open(
        body: Vec<u8>,
        group: &str,
        kind: &'static str,
        levels: usize,
    ) -> Result<Self, BadReview> {
        let text =
            String::from_utf8(body).map_err(|_| BadReview("the body is not UTF-8".to_owned()))?;
        let review = Node::parse(text, levels)
            .map_err(|error| BadReview(format!("the body is not valid JSON: {error}")))?;
        let [api_version, found] = ["apiVersion", "kind"]
            .map(|name| review.get(name).and_then(Node::as_str).unwrap_or_default());
        if found != kind || !matches!(api_version.strip_prefix(group), Some("/v1" | "/v1beta1")) {
            return Err(BadReview(format!(
                "expected kind {kind} with apiVersion {group}/v1 or {group}/v1beta1"
            )));
        }
        let request = review
            .get("request")
            .filter(|request| request.is_object())
            .cloned();
        let request = request.ok_or_else(|| BadReview("the review has no request".to_owned()))?;
        let envelope = Self {
            api_version: api_version.to_owned(),
            kind,
            request,
        };
        envelope.text("uid")?;
        Ok(envelope)
    }

    fn text(&self, name: &str) -> Result<&str, BadReview> {
        self.request
            .get(name)
            .and_then(Node::as_str)
            .ok_or_else(|| BadReview(format!("request.{name} is not a string")))
    }

    /// The answer up to its `uid`. Two objects are left open.
    fn begin_response(&self, capacity: usize) -> String {
        let mut out = String::with_capacity(capacity);
        out.extend([
            "{\"apiVersion\":\"",
            &self.api_version,
            "\",\"kind\":\"",
            self.kind,
            "\",\"response\":{\"uid\":",
        ]);
        write_string(self.text("uid").unwrap_or_default(), &mut out);
        out
    }
}
