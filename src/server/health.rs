//! Probes and metrics, in plain HTTP.

use std::sync::Arc;

use axum::{
    Router,
    http::{StatusCode, header},
    routing::get,
};

use super::Webhook;
use crate::cluster::ServingCertificate;

/// Says what is awaited, if anything.
pub(crate) type Readiness = Arc<dyn Fn() -> Result<(), String> + Send + Sync>;

pub(crate) fn router(webhook: Webhook, certificate: ServingCertificate, readiness: Readiness) -> Router {
    let ready = move || {
        std::future::ready(match readiness() {
            Ok(()) => (StatusCode::OK, "ok\n".to_owned()),
            Err(awaited) => (StatusCode::SERVICE_UNAVAILABLE, awaited + "\n"),
        })
    };
    let metrics = move || {
        let content_type = [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
        std::future::ready((content_type, webhook.metrics(Some(&certificate))))
    };
    Router::new().route("/healthz", get(async || "ok\n")).route("/readyz", get(ready)).route("/metrics", get(metrics))
}
