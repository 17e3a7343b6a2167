//! The router and the certificate task inside an operator's own axum application.
//!
//!     NAMESPACE=my-system SERVICE=my-operator LISTEN=0.0.0.0:9443 HEALTH_LISTEN=0.0.0.0:8081 cargo run --example embedded

mod widget;

use std::{env, error::Error, sync::Arc, time::Duration};

use axum::{Router, http::StatusCode, routing::get};
use hubspoke::{Certificates, Webhook};
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let webhook = Webhook::new(widget::conversion()?.build()?);
    let client = kube::Client::try_default().await?;
    let certificates = Certificates::new(client, &env::var("NAMESPACE")?, &env::var("SERVICE")?);
    let (certificate, task) = certificates.crd("widgets.example.com").start()?;
    tokio::spawn(task);

    let tls = TlsAcceptor::from(Arc::new(certificate.server_config()?));
    let app = Router::new()
        .route("/version", get(async || env!("CARGO_PKG_VERSION")))
        .merge(webhook.router());
    let listener = TcpListener::bind(env::var("LISTEN")?).await?;

    let ready = move || {
        std::future::ready(
            certificate
                .readiness()
                .map_err(|awaited| (StatusCode::SERVICE_UNAVAILABLE, awaited)),
        )
    };
    let probes = Router::new().route("/readyz", get(ready));
    tokio::spawn(
        axum::serve(TcpListener::bind(env::var("HEALTH_LISTEN")?).await?, probes).into_future(),
    );

    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let (handshake, service) = (tls.accept(stream), TowerToHyperService::new(app.clone()));
        tokio::spawn(async move {
            let stream = tokio::time::timeout(Duration::from_secs(10), handshake)
                .await
                .ok()?
                .ok()?;
            hyper::server::conn::http1::Builder::new()
                .serve_connection(TokioIo::new(stream), service)
                .await
                .ok()
        });
    }
}
