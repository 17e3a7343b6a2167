//! Sends a review to a running webhook.

use std::{path::Path, sync::Arc};

use axum::http::{Request, Uri, header};
use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper_util::rt::TokioIo;
use rustls::{ClientConfig, RootCertStore, pki_types::ServerName};

use super::Arguments;
use crate::{cli::Error, files, pki, yaml};

pub(super) async fn send(
    url: &Uri,
    ca: &Path,
    arguments: &Arguments,
    body: String,
) -> Result<String, Error> {
    let authority = url
        .authority()
        .filter(|_| url.scheme_str() == Some("https"))
        .ok_or("a webhook's URL starts with https://")?;
    let mut roots = RootCertStore::empty();
    let bundle =
        pki::parse_bundle(yaml::decode(&files::name(ca), &files::read(ca, 1)?)?.as_bytes());
    if roots
        .add_parsable_certificates(bundle.into_iter().map(|certificate| certificate.der))
        .0
        == 0
    {
        return Err(format!("{} has no certificate in PEM", ca.display()).into());
    }
    let config = ClientConfig::builder_with_provider(pki::provider())
        .with_safe_default_protocol_versions()?;
    let connector = tokio_rustls::TlsConnector::from(Arc::new(
        config.with_root_certificates(roots).with_no_client_auth(),
    ));
    let host = authority.host().trim_matches(['[', ']']);
    let stream =
        tokio::net::TcpStream::connect((host, authority.port_u16().unwrap_or(443))).await?;
    let stream = connector
        .connect(
            ServerName::try_from(arguments.server_name.as_deref().unwrap_or(host).to_owned())?,
            stream,
        )
        .await?;
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);

    let own_path = url
        .path_and_query()
        .map(|path| path.as_str())
        .filter(|path| *path != "/");
    let request = Request::post(own_path.or(arguments.path.as_deref()).unwrap_or("/convert"))
        .header(header::HOST, authority.as_str())
        .header(header::CONTENT_TYPE, "application/json")
        .body(Full::new(Bytes::from(body)))?;
    let (head, body) = sender.send_request(request).await?.into_parts();
    let text = String::from_utf8(
        Limited::new(body, 1 << 30)
            .collect()
            .await?
            .to_bytes()
            .into(),
    )?;
    if head.status.is_success() {
        Ok(text)
    } else {
        Err(format!("{}: {}", head.status, text.trim()).into())
    }
}
