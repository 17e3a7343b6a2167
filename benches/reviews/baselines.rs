//! Servers over the same axum and rustls, to hold the webhook against.

use std::sync::Arc;

use axum::{Router, body::Bytes, extract::DefaultBodyLimit, routing::post};
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use kube::core::conversion::{ConversionRequest, ConversionResponse, ConversionReview};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use serde_json::Value;

/// A row of `hubspoke explain` that moves a field: kind, target version, source and target path.
struct Move([String; 4]);

/// `explained` is the output of `hubspoke explain`. Without it, the server echoes.
pub(crate) fn serve(
    flag: impl Fn(&str) -> String,
    explained: Option<String>,
    mut runtime: tokio::runtime::Builder,
) {
    let convert = match explained.map(|text| Arc::new(moves(&text))) {
        Some(moves) => post(move |body: Bytes| std::future::ready(plain_kube(&body, &moves))),
        None => post(async |body: Bytes| body),
    };
    let app = Router::new()
        .route("/convert", convert)
        .layer(DefaultBodyLimit::disable());
    let (chain, key) = (
        CertificateDer::from_pem_file(flag("--tls-cert")).unwrap(),
        PrivateKeyDer::from_pem_file(flag("--tls-key")).unwrap(),
    );
    let tls = tokio_rustls::TlsAcceptor::from(Arc::new(
        rustls::ServerConfig::builder_with_provider(crate::support::http::provider())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![chain], key)
            .unwrap(),
    ));
    let accept = async {
        let listener = tokio::net::TcpListener::bind(flag("--listen"))
            .await
            .unwrap();
        let probes = tokio::net::TcpListener::bind(flag("--health-listen"))
            .await
            .unwrap();
        tokio::spawn(axum::serve(probes, Router::new().fallback(async || "ok")).into_future());
        while let Ok((stream, _)) = listener.accept().await {
            stream.set_nodelay(true).unwrap();
            let (handshake, service) = (tls.accept(stream), TowerToHyperService::new(app.clone()));
            tokio::spawn(async move {
                hyper::server::conn::http1::Builder::new()
                    .serve_connection(TokioIo::new(handshake.await.ok()?), service)
                    .await
                    .ok()
            });
        }
    };
    runtime.enable_all().build().unwrap().block_on(accept);
}

fn moves(explained: &str) -> Vec<Move> {
    let (mut found, mut title) = (Vec::new(), ["", ""]);
    for line in explained.lines().filter(|line| !line.contains(['[', '*'])) {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [kind, _, "to", version] => title = [kind, version],
            [from, "moved" | "converted", .., to] => {
                found.push(Move([title[0], title[1], from, to].map(str::to_owned)))
            }
            _ => {}
        }
    }
    found
}

/// Whole `Value`s, with the same fields moved. No value is converted, pruned or kept.
fn plain_kube(body: &[u8], moves: &[Move]) -> Vec<u8> {
    let mut request =
        ConversionRequest::from_review(serde_json::from_slice::<ConversionReview>(body).unwrap())
            .unwrap();
    let mut objects = std::mem::take(&mut request.objects);
    for object in &mut objects {
        let ours = |Move([kind, version, ..]): &&Move| {
            object["kind"] == **kind && request.desired_api_version.ends_with(version.as_str())
        };
        let moves: Vec<&Move> = moves.iter().filter(ours).collect();
        let take = |Move([.., from, to]): &Move| {
            let (parent, name) = from.rsplit_once('.')?;
            let parent = parent
                .split('.')
                .try_fold(&mut *object, |value, name| value.get_mut(name))?;
            Some((to.clone(), parent.as_object_mut()?.remove(name)?))
        };
        for (to, value) in moves
            .into_iter()
            .filter_map(take)
            .collect::<Vec<(String, Value)>>()
        {
            *to.split('.')
                .fold(&mut *object, |value, name| &mut value[name]) = value;
        }
        object["apiVersion"] = request.desired_api_version.as_str().into();
    }
    serde_json::to_vec(
        &ConversionResponse::for_request(request)
            .success(objects)
            .into_review(),
    )
    .unwrap()
}
