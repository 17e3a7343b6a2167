//! Why a version cannot be listed.
//!
//! One object that cannot be converted fails the whole list, and the API server does not say which.
//! So the objects that other versions showed are read one by one, until one fails.

use std::collections::BTreeSet;

use tokio::time::timeout;

use super::{
    Check, Doctor, Severity,
    objects::{Name, READ_TIMEOUT},
};
use crate::{cluster::api, schema::Crd};

/// Each is a call to the API server, and most likely one to the webhook.
const MAX_PROBES: usize = 2000;

#[derive(Debug, thiserror::Error)]
pub(super) enum ReadFailure {
    #[error("{}", api::explain(.0))]
    Failed(Box<kube::Error>),
    #[error("the API server did not answer")]
    NoAnswer,
}

/// What lies behind a [`ReadFailure`].
#[derive(Clone, Copy, Debug, PartialEq)]
enum Reason {
    Untrusted,
    Unreachable,
    TooSlow,
    VersionRemoved,
    Unconvertible,
}

impl Doctor<'_> {
    /// `known` are the objects that have been seen in any version.
    pub(super) async fn explain_unlistable(
        &mut self,
        crd: &Crd,
        version: &str,
        mut failure: ReadFailure,
        known: &BTreeSet<Name>,
    ) {
        let mut what = format!("{version} cannot be listed");
        if let Some((name, error)) = self.first_unreadable(crd, version, known).await {
            what += &format!(", starting with {name}");
            failure = ReadFailure::Failed(error.into());
        }
        let reason = match &failure {
            ReadFailure::Failed(error) => Reason::guess(&api::explain(error)),
            ReadFailure::NoAnswer => Reason::TooSlow,
        };
        let cause = format!("{what}: {} ({failure})", reason.meaning());
        self.find(Severity::Error, Check::Unlistable, cause, reason.fix());
    }

    async fn first_unreadable<'n>(
        &self,
        crd: &Crd,
        version: &str,
        known: &'n BTreeSet<Name>,
    ) -> Option<(&'n Name, kube::Error)> {
        let resource = api::objects_of(crd, version);
        for object in known.iter().take(MAX_PROBES) {
            let objects = api::api(self.client, &resource, object.namespace.as_deref());
            let read = api::patiently(|| objects.get_opt(&object.name));
            match timeout(READ_TIMEOUT, read).await {
                Ok(Ok(_)) => {}
                Ok(Err(error)) if api::status_of(&error) != Some(api::FORBIDDEN) => {
                    return Some((object, error));
                }
                // Neither a missing permission nor silence is this object's fault.
                Ok(Err(_)) | Err(_) => return None,
            }
        }
        None
    }
}

impl Reason {
    /// The API server passes on Go's errors as text, so their words are all there is to go by.
    fn guess(message: &str) -> Self {
        // Every message that quotes the webhook's URL has this word.
        let message = message.replace("?timeout=", "?");
        const SIGNS: [(Reason, &[&str]); 4] = [
            (Reason::Untrusted, &["x509", "tls:", "root certificates"]),
            (
                Reason::Unreachable,
                &[
                    "connection refused",
                    "no endpoints",
                    "no such host",
                    "service \"",
                    "no route",
                    "no service port",
                    "connection reset",
                    ": EOF",
                ],
            ),
            (
                Reason::TooSlow,
                &["deadline exceeded", "timeout", "Timeout", "did not answer"],
            ),
            (
                Reason::VersionRemoved,
                &["invalid group/version", "unsupported version"],
            ),
        ];
        for (reason, signs) in SIGNS {
            if signs.iter().any(|sign| message.contains(sign)) {
                return reason;
            }
        }
        Self::Unconvertible
    }

    fn meaning(self) -> &'static str {
        match self {
            Self::Untrusted => "the API server does not trust the webhook's certificate",
            Self::Unreachable => "nothing answers at the webhook's address",
            Self::TooSlow => "the webhook does not answer in time",
            Self::VersionRemoved => "objects are stored in a version that the CRD no longer has",
            Self::Unconvertible => "the webhook cannot convert an object",
        }
    }

    fn fix(self) -> &'static str {
        match self {
            Self::Untrusted => "have its CA injected, and its name be NAME.NAMESPACE.svc",
            Self::Unreachable => "bring the webhook up; until then a patch can wipe managedFields",
            Self::TooSlow => {
                "let the control plane reach its port, through any firewall and NetworkPolicy"
            }
            Self::VersionRemoved => "put that version back, and migrate",
            Self::Unconvertible => {
                "give the webhook this version and kind if it lacks them; else correct the object through the version that it is stored in"
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Reason;

    #[test]
    fn the_reason_is_told_from_the_api_servers_words() {
        for (message, reason) in [
            (
                "x509: certificate signed by unknown authority",
                Reason::Untrusted,
            ),
            (
                "Post \"https://a.b.svc:443/convert?timeout=30s\": EOF",
                Reason::Unreachable,
            ),
            (
                "Post \"https://a.b.svc:443/convert?timeout=30s\": service \"a\" not found",
                Reason::Unreachable,
            ),
            ("context deadline exceeded", Reason::TooSlow),
            (
                "request to convert CR from an invalid group/version: a.b/v1",
                Reason::VersionRemoved,
            ),
            (
                "conversion webhook for a.b/v1, Kind=C failed: bad size",
                Reason::Unconvertible,
            ),
        ] {
            assert_eq!(Reason::guess(message), reason, "{message}");
        }
    }
}
