//! Probes and metrics, in plain HTTP.

use std::sync::Arc;

use axum::{
    Router,
    http::{StatusCode, header},
    routing::get,
};
use hyper_util::service::TowerToHyperService;
use tokio::sync::watch;

use super::{
    Webhook,
    listener::{Routes, Stage},
};
use crate::cluster::ServingCertificate;

/// Says what is awaited, if anything.
pub(crate) type Readiness = Arc<dyn Fn() -> Result<(), String> + Send + Sync>;

/// Ready means serving, with every CRD read (nothing is `awaited`) and a trusted certificate.
pub(super) fn readiness(
    stage: &watch::Sender<Stage>,
    awaited: watch::Receiver<Option<String>>,
    certificate: ServingCertificate,
) -> Readiness {
    let stage = stage.subscribe();
    Arc::new(
        move || match (*stage.borrow(), awaited.borrow().as_deref()) {
            (Stage::Serving, None) => certificate.readiness(),
            (Stage::Serving, Some(what)) => Err(format!("waiting to read {what}")),
            (Stage::Draining | Stage::Closing, _) => Err("shutting down".to_owned()),
        },
    )
}

pub(crate) fn routes(
    webhook: Webhook,
    certificate: ServingCertificate,
    readiness: Readiness,
) -> impl Routes {
    let ready = move || {
        std::future::ready(match readiness() {
            Ok(()) => (StatusCode::OK, "ok\n".to_owned()),
            Err(awaited) => (StatusCode::SERVICE_UNAVAILABLE, awaited + "\n"),
        })
    };
    let metrics = move || {
        let content_type = [(
            header::CONTENT_TYPE,
            "application/openmetrics-text; version=1.0.0; charset=utf-8",
        )];
        std::future::ready((content_type, webhook.metrics(Some(&certificate))))
    };
    let probes = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready));
    TowerToHyperService::new(probes.route("/metrics", get(metrics)))
}
