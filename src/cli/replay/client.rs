//! Sends a review to a running webhook, as the API server would: over TLS, trusting one bundle.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use axum::http::{Request, StatusCode, Uri, header, uri::Authority};
use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper_util::rt::TokioIo;
use rustls::{ClientConfig, RootCertStore, pki_types::ServerName};
use tokio::net::TcpStream;
use tokio_rustls::{TlsConnector, client::TlsStream};

use crate::{cli::Error, files, pki, yaml};

/// The API server's own.
const TIMEOUT: Duration = Duration::from_secs(30);
const HTTPS_PORT: u16 = 443;
/// Several times a system's whole trust store.
const MAX_BUNDLE_MIB: u64 = 1;
/// Four times the largest review that is read, since objects can grow in conversion.
const MAX_ANSWER_BYTES: usize = 1 << 30;

pub(super) struct Webhook<'a> {
    pub(super) url: &'a Uri,
    /// The file of CAs to trust.
    pub(super) ca: &'a Path,
    /// The name in its certificate, if that is not the URL's host.
    pub(super) server_name: Option<&'a str>,
    /// For a URL that has no path.
    pub(super) path: Option<&'a str>,
}

#[derive(Debug, thiserror::Error)]
#[error("{url}: {cause}")]
struct CallFailed {
    url: Uri,
    cause: Error,
}

/// The causes that are not a library's.
#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error("a webhook's URL starts with https://")]
    NotHttps,
    #[error("{} has no certificate in PEM", .0.display())]
    NoCertificate(PathBuf),
    #[error("no answer in {} seconds", TIMEOUT.as_secs())]
    Timeout,
    #[error("{status}: {body}")]
    Refused { status: StatusCode, body: String },
}

impl Webhook<'_> {
    /// Returns the body of the answer.
    pub(super) async fn send(&self, review: String) -> Result<String, Error> {
        let cause = match tokio::time::timeout(TIMEOUT, self.post(review)).await {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(cause)) => cause,
            Err(_) => Cause::Timeout.into(),
        };
        let url = self.url.clone();
        Err(CallFailed { url, cause }.into())
    }

    async fn post(&self, review: String) -> Result<String, Error> {
        let (Some("https"), Some(authority)) = (self.url.scheme_str(), self.url.authority()) else {
            return Err(Cause::NotHttps.into());
        };
        let stream = TokioIo::new(self.connect(authority).await?);
        let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await?;
        tokio::spawn(connection);

        let request = Request::post(self.path())
            .header(header::HOST, authority.as_str())
            .header(header::CONTENT_TYPE, "application/json")
            .body(Full::new(Bytes::from(review)))?;
        let response = sender.send_request(request).await?;

        let status = response.status();
        let body = Limited::new(response.into_body(), MAX_ANSWER_BYTES)
            .collect()
            .await?;
        let text = String::from_utf8(body.to_bytes().into())?;
        if !status.is_success() {
            let body = text.trim().to_owned();
            return Err(Cause::Refused { status, body }.into());
        }
        Ok(text)
    }

    async fn connect(&self, authority: &Authority) -> Result<TlsStream<TcpStream>, Error> {
        let roots = self.roots()?;
        let config = ClientConfig::builder_with_provider(pki::provider())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();

        // A URL has an IPv6 address in brackets.
        let host = authority.host().trim_matches(['[', ']']);
        let port = authority.port_u16().unwrap_or(HTTPS_PORT);
        let stream = TcpStream::connect((host, port)).await?;

        let name = ServerName::try_from(self.server_name.unwrap_or(host).to_owned())?;
        Ok(TlsConnector::from(Arc::new(config))
            .connect(name, stream)
            .await?)
    }

    fn roots(&self) -> Result<RootCertStore, Error> {
        let bytes = files::read(self.ca, MAX_BUNDLE_MIB)?;
        let text = yaml::decode(&files::name(self.ca), &bytes)?;
        let bundle = pki::parse_bundle(text.as_bytes());

        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(bundle.into_iter().map(|certificate| certificate.der));
        if roots.is_empty() {
            return Err(Cause::NoCertificate(self.ca.to_owned()).into());
        }
        Ok(roots)
    }

    fn path(&self) -> &str {
        match self.url.path_and_query() {
            Some(own) if own.as_str() != "/" => own.as_str(),
            _ => self.path.unwrap_or("/convert"),
        }
    }
}
