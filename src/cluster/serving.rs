//! The certificate that is being served.

use std::{
    collections::BTreeMap,
    sync::{Arc, PoisonError, RwLock, RwLockReadGuard},
};

use rustls::{
    ServerConfig,
    server::{ClientHello, NoServerSessionStorage, ResolvesServerCert},
    sign::CertifiedKey,
};

use super::api;
use crate::pki::{self, Identity, Time};

/// A rustls certificate resolver that follows every renewal, and tells whether it is ready.
#[derive(Clone, Debug, Default)]
pub struct ServingCertificate(Arc<RwLock<Status>>);

#[derive(Debug, Default)]
pub(crate) struct Status {
    pub(crate) leaf: Option<Identity>,
    pub(crate) authority_end: Option<Time>,
    /// Whether the API server has been seen to trust it. Nothing takes that back: a replica that
    /// turned unready over one bundle would take the other CRDs down.
    pub(crate) trusted: bool,
    pub(crate) waits_for: Vec<String>,
    /// For each target, whether it holds every CA that it should.
    pub(crate) injected: BTreeMap<String, bool>,
    pub(crate) injections: u64,
    pub(crate) failed_injections: u64,
}

impl ServingCertificate {
    /// `Ok` once there is a certificate that the API server trusts. The error says what is awaited.
    pub fn readiness(&self) -> Result<(), String> {
        let status = self.status();
        let expired = status
            .leaf
            .as_ref()
            .is_some_and(|leaf| leaf.certificate.not_after < api::now());
        if status.trusted && !expired {
            return Ok(());
        }
        let first = if expired {
            "the certificate has expired"
        } else {
            "waiting for a certificate that the API server trusts"
        };
        Err([first]
            .into_iter()
            .chain(status.waits_for.iter().map(String::as_str))
            .collect::<Vec<_>>()
            .join("\n"))
    }

    /// A TLS configuration that serves this certificate over HTTP/1.1.
    pub fn server_config(&self) -> Result<ServerConfig, rustls::Error> {
        let builder = ServerConfig::builder_with_provider(pki::provider())
            .with_safe_default_protocol_versions()?;
        let mut config = builder
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(self.clone()));
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        // The API server never resumes a session, and stored ones would keep a burst's memory from being freed.
        (config.session_storage, config.send_tls13_tickets) =
            (Arc::new(NoServerSessionStorage {}), 0);
        Ok(config)
    }

    pub(crate) fn status(&self) -> RwLockReadGuard<'_, Status> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn update(&self, change: impl FnOnce(&mut Status)) {
        change(&mut self.0.write().unwrap_or_else(PoisonError::into_inner));
    }

    /// Serves a certificate whose trust is someone else's concern.
    pub(crate) fn set(&self, leaf: Identity) {
        self.update(|status| (status.leaf, status.trusted) = (Some(leaf), true));
    }
}

impl ResolvesServerCert for ServingCertificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.status()
            .leaf
            .as_ref()
            .map(|leaf| Arc::clone(&leaf.tls))
    }
}
