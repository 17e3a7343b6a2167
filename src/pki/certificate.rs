//! Certificates and keys.

use std::{fmt, sync::Arc};

use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose,
};
use rustls::{
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::CertifiedKey,
};
use sha2::{Digest, Sha256};
use time::OffsetDateTime;
use x509_parser::{extensions::GeneralName, parse_x509_certificate};

use super::{SECOND, Time};

/// The API server refuses a certificate from the future, and its clock may be behind ours.
const BACKDATING: Time = 300 * SECOND;

/// How the common name of a CA starts.
const AUTHORITY_NAME: &str = "hubspoke-ca";

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("cannot make a certificate: {0}")]
    Issue(#[from] rcgen::Error),
    #[error("{0}")]
    Unusable(&'static str),
}

/// Named each time, so that it does not matter which providers an embedding program links.
pub(crate) fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::aws_lc_rs::default_provider())
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Certificate {
    pub(crate) der: CertificateDer<'static>,
    pub(crate) not_before: Time,
    pub(crate) not_after: Time,
    pub(crate) hosts: Vec<String>,
}

impl Certificate {
    fn parse(der: Vec<u8>) -> Option<Self> {
        let (_, parsed) = parse_x509_certificate(&der).ok()?;
        let names = parsed
            .subject_alternative_name()
            .ok()?
            .map_or(&[][..], |names| &names.value.general_names);
        let hosts = names.iter().filter_map(|name| {
            if let GeneralName::DNSName(host) = name {
                Some((*host).to_owned())
            } else {
                None
            }
        });
        let (validity, hosts) = (parsed.validity(), hosts.collect());
        let [not_before, not_after] =
            [validity.not_before, validity.not_after].map(|time| time.timestamp() * SECOND);
        Some(Self {
            der: der.into(),
            not_before,
            not_after,
            hosts,
        })
    }

    /// Whether this is a CA that we made, or that our manifests had cert-manager make.
    pub(crate) fn is_our_authority(&self) -> bool {
        parse_x509_certificate(&self.der).is_ok_and(|(_, parsed)| {
            let mut names = parsed.subject().iter_common_name();
            names.any(|name| {
                name.as_str()
                    .is_ok_and(|name| name.starts_with(AUTHORITY_NAME))
            })
        })
    }

    pub(crate) fn fingerprint(&self) -> String {
        format!("{:x}", Sha256::digest(&self.der))
    }

    /// Whether less than one part in `parts` of its life is left. It goes by the certificate's own
    /// dates, so that replicas with different flags agree.
    pub(super) fn is_in_last(&self, parts: Time, now: Time) -> bool {
        (self.not_after - now).saturating_mul(parts)
            <= self.not_after - self.not_before - BACKDATING
    }

    /// Whether `authority` signed this.
    pub(crate) fn is_from(&self, authority: &Self) -> bool {
        let (Ok((_, this)), Ok((_, authority))) = (
            parse_x509_certificate(&self.der),
            parse_x509_certificate(&authority.der),
        ) else {
            return false;
        };
        this.issuer() == authority.subject()
            && this.verify_signature(Some(authority.public_key())).is_ok()
    }
}

/// The certificates in PEM text. Anything else in it is ignored, as the API server ignores it.
pub(crate) fn parse_bundle(text: &[u8]) -> Vec<Certificate> {
    CertificateDer::pem_slice_iter(text)
        .flatten()
        .filter_map(|der| Certificate::parse(der.to_vec()))
        .collect()
}

pub(crate) fn bundle_text<'a>(certificates: impl IntoIterator<Item = &'a Certificate>) -> String {
    let config = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
    certificates
        .into_iter()
        .map(|certificate| {
            pem::encode_config(
                &pem::Pem::new("CERTIFICATE", certificate.der.to_vec()),
                config,
            )
        })
        .collect()
}

/// A certificate and the key that belongs to it.
#[derive(Clone)]
pub(crate) struct Identity {
    pub(crate) certificate: Certificate,
    pub(crate) tls: Arc<CertifiedKey>,
    pub(super) key_pem: String,
}

impl Identity {
    /// `chain` starts with the key's own certificate.
    pub(crate) fn parse(chain: &[u8], key: &[u8]) -> Result<Self, Error> {
        let chain = CertificateDer::pem_slice_iter(chain).collect::<Result<Vec<_>, _>>();
        let chain = chain.map_err(|_| Error::Unusable("the certificate is not complete PEM"))?;
        let certificate = chain
            .first()
            .and_then(|der| Certificate::parse(der.to_vec()));
        let certificate = certificate.ok_or(Error::Unusable("there is no certificate in PEM"))?;
        // As in Go, the bytes decide the key's format, whatever its label says.
        let block = pem::parse_many(key)
            .unwrap_or_default()
            .into_iter()
            .find(|block| block.tag().ends_with("PRIVATE KEY"));
        let der = block
            .ok_or(Error::Unusable("there is no private key in PEM"))?
            .into_contents();
        let unsupported = Error::Unusable(
            "the key is encrypted, or is not ECDSA, Ed25519 or RSA of 2048 bits or more",
        );
        let tls = match PrivateKeyDer::try_from(der)
            .map(|der| CertifiedKey::from_der(chain, der, &provider()))
        {
            Ok(Ok(tls)) => tls,
            Ok(Err(rustls::Error::InconsistentKeys(_))) => {
                return Err(Error::Unusable("the key is not the certificate's"));
            }
            _ => return Err(unsupported),
        };
        Ok(Self {
            certificate,
            tls: Arc::new(tls),
            key_pem: String::from_utf8_lossy(key).into_owned(),
        })
    }

    /// Each CA has a subject of its own, or OpenSSL could not tell two in one bundle apart.
    pub(crate) fn authority(now: Time, lifetime: Time) -> Result<Self, Error> {
        let key = KeyPair::generate()?;
        let id = format!("{:x}", Sha256::digest(key.public_key_raw()));
        let mut params = params(
            &format!("{AUTHORITY_NAME}-{id:.16}"),
            Vec::new(),
            now,
            now + lifetime,
        )?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        Self::parse(
            params.self_signed(&key)?.pem().as_bytes(),
            key.serialize_pem().as_bytes(),
        )
    }

    /// A leaf from this CA, which does not outlive it.
    pub(crate) fn issue(&self, hosts: &[&str], now: Time, lifetime: Time) -> Result<Self, Error> {
        let issuer =
            Issuer::from_ca_cert_der(&self.certificate.der, KeyPair::from_pem(&self.key_pem)?)?;
        let hosts = hosts.iter().map(|host| (*host).to_owned()).collect();
        let mut params = params(
            "hubspoke",
            hosts,
            now,
            (now + lifetime).min(self.certificate.not_after),
        )?;
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        Self::parse(
            params.signed_by(&key, &issuer)?.pem().as_bytes(),
            key.serialize_pem().as_bytes(),
        )
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.12}", self.certificate.fingerprint())
    }
}

fn params(
    name: &str,
    hosts: Vec<String>,
    now: Time,
    end: Time,
) -> Result<CertificateParams, Error> {
    let date = |time: Time| {
        OffsetDateTime::from_unix_timestamp(time / SECOND)
            .map_err(|_| Error::Unusable("a date is out of range"))
    };
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    (params.not_before, params.not_after) = (date(now - BACKDATING)?, date(end)?);
    Ok(params)
}
