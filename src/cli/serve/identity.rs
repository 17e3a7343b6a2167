//! The three ways in which `serve` gets its certificate.

use std::{
    fs,
    io::Write,
    net::SocketAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use kube::Client;
use serde_json::json;
use tokio::sync::watch;

use super::Arguments;
use crate::{
    authoring,
    cli::{Error, files, output},
    cluster::{Certificates, Holder, ServingCertificate, api},
    converter::Converter,
    pki::{Lifetimes, Pair, bundle_text},
    server::Webhook,
    throttle::warn_rarely,
};

const POLL: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Identity {
    pub(super) certificate: ServingCertificate,
    /// What to inject into, when the certificate is ours.
    pub(super) holders: Option<watch::Sender<Vec<Holder>>>,
    self_signed: Option<(tempfile::NamedTempFile, SocketAddr)>,
}

pub(super) fn start(
    arguments: &Arguments,
    client: Option<Client>,
    webhook: &Webhook,
    address: SocketAddr,
) -> Result<Identity, Error> {
    let mut identity = Identity::default();
    if let Some((service, client)) = arguments.service.as_ref().zip(client) {
        let certificates = Certificates::new(client, &service.namespace, &service.name)
            .secret(arguments.secret.as_ref().unwrap_or(&service.name))
            .cert_lifetime(arguments.cert_lifetime)
            .ca_lifetime(arguments.ca_lifetime);
        let holders = certificates.holders.clone();
        let mut known = holders.subscribe();
        let (certificate, task) = certificates.start()?;
        // With no targets yet it would count as trusted at once.
        tokio::spawn(async move { (known.changed().await, task.await) });
        (identity.certificate, identity.holders) = (certificate, Some(holders));
    } else if let Some((chain, key)) = arguments.tls_cert.clone().zip(arguments.tls_key.clone()) {
        let read = read_pair(&chain, &key)?;
        identity.certificate.set(parse_pair(&read, &chain, &key)?);
        tokio::spawn(follow_files(
            chain,
            key,
            read,
            identity.certificate.clone(),
            webhook.clone(),
        ));
    } else {
        let address = if address.ip().is_unspecified() {
            ([127, 0, 0, 1], address.port()).into()
        } else {
            address
        };
        let (now, lifetime) = (api::now(), Lifetimes::DEFAULT.authority);
        let authority = Pair::authority(now, lifetime)?;
        identity.certificate.set(authority.issue(
            &["localhost", &address.ip().to_string()],
            now,
            lifetime,
        )?);
        let mut file = tempfile::Builder::new()
            .prefix("hubspoke-ca-")
            .suffix(".pem")
            .tempfile()
            .map_err(files::failed("write to", &std::env::temp_dir()))?;
        file.write_all(bundle_text([&authority.certificate]).as_bytes())?;
        identity.self_signed = Some((file, address));
    }
    Ok(identity)
}

impl Identity {
    pub(super) fn print_example(&self, converter: &Converter) -> Result<(), Error> {
        let Some((ca, address)) = &self.self_signed else {
            return Ok(());
        };
        let example = converter.routes().find_map(|route| {
            Some((
                route.version(&route.hub).ok()?,
                authoring::example(route, &route.spokes.first()?.version)?,
            ))
        });
        let (to, objects) = example.map_or(("", Vec::new()), |(hub, object)| {
            (&hub.api_version, vec![object.to_value()])
        });
        let request = json!({"uid": "1", "desiredAPIVersion": to, "objects": objects});
        let review = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview", "request": request});
        let quoted = |text: String| output::shell_word(&text);
        output::say("The certificate is self-signed. Try:");
        output::print(format!(
            "curl --cacert {} https://{address}/convert -d {}\n",
            quoted(files::name(ca.path())),
            quoted(review.to_string())
        ))
    }
}

fn read_pair(chain: &Path, key: &Path) -> Result<[Vec<u8>; 2], Error> {
    let read = |path: &Path| fs::read(path).map_err(files::failed("read", path));
    Ok([read(chain)?, read(key)?])
}

fn parse_pair(read: &[Vec<u8>; 2], chain: &Path, key: &Path) -> Result<Pair, Error> {
    let (chain_text, key_text) = (
        crate::yaml::decode(&files::name(chain), &read[0])?,
        crate::yaml::decode(&files::name(key), &read[1])?,
    );
    let pair = Pair::parse(chain_text.as_bytes(), key_text.as_bytes());
    pair.map_err(|error| format!("{} and {}: {error}", chain.display(), key.display()).into())
}

async fn follow_files(
    chain: PathBuf,
    key: PathBuf,
    mut loaded: [Vec<u8>; 2],
    certificate: ServingCertificate,
    webhook: Webhook,
) {
    let mut previous = loaded.clone();
    loop {
        tokio::time::sleep(POLL).await;
        let read = read_pair(&chain, &key).unwrap_or_default();
        // A chain that is cut between two certificates would parse, so it must first stand still.
        if read == std::mem::replace(&mut previous, read.clone()) && read != loaded {
            let pair = parse_pair(&read, &chain, &key);
            webhook.counters().reloaded("certificate", pair.is_ok());
            match pair {
                Ok(pair) => {
                    certificate.set(pair);
                    tracing::info!("reloaded the certificate");
                }
                Err(error) => {
                    warn_rarely!(
                        error.to_string(),
                        error = error.to_string(),
                        "keeping the last good certificate"
                    )
                }
            }
            loaded = read;
        }
    }
}
