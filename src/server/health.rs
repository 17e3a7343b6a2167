//! Probes and metrics, in plain HTTP.
//!
//! `/healthz` says only that the process answers. A restart would mend nothing that `/readyz` waits for.

use axum::{
    Router,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
    routing::get,
};
use hyper_util::service::TowerToHyperService;
use tokio::sync::watch;

use super::{
    Webhook,
    follow::Awaited,
    listener::{Routes, Stage},
};
use crate::cluster::ServingCertificate;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Ready means serving, with every CRD read and a certificate that the API server trusts.
#[derive(Clone)]
pub(super) struct Readiness {
    pub(super) stage: watch::Receiver<Stage>,
    pub(super) awaited: watch::Receiver<Option<Awaited>>,
    pub(super) certificate: ServingCertificate,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Unready {
    #[error("shutting down")]
    ShuttingDown,
    #[error("waiting to read {0}")]
    Unread(Awaited),
    #[error("{0}")]
    Certificate(String),
}

impl Readiness {
    pub(super) fn check(&self) -> Result<(), Unready> {
        if *self.stage.borrow() != Stage::Serving {
            return Err(Unready::ShuttingDown);
        }
        if let Some(awaited) = &*self.awaited.borrow() {
            return Err(Unready::Unread(awaited.clone()));
        }
        self.certificate.readiness().map_err(Unready::Certificate)
    }
}

#[derive(Clone)]
struct Probed {
    webhook: Webhook,
    readiness: Readiness,
}

pub(super) fn routes(webhook: Webhook, readiness: Readiness) -> impl Routes {
    let router = Router::new()
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .with_state(Probed { webhook, readiness });
    TowerToHyperService::new(router)
}

async fn ready(State(probed): State<Probed>) -> (StatusCode, String) {
    match probed.readiness.check() {
        Ok(()) => (StatusCode::OK, "ok\n".to_owned()),
        Err(unready) => (StatusCode::SERVICE_UNAVAILABLE, format!("{unready}\n")),
    }
}

async fn metrics(State(probed): State<Probed>) -> impl IntoResponse {
    let page = probed.webhook.metrics(Some(&probed.readiness.certificate));
    ([(header::CONTENT_TYPE, OPEN_METRICS)], page)
}
