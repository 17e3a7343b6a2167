//! What replicas share through the Secret.
//!
//! The format is in `docs/certificates.md`. Every later release must read it, since two releases
//! share one Secret during an upgrade or a rollback.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Certificate, Identity, SECOND, Time, bundle_text, parse_bundle};

const FORMAT: u64 = 1;

// Each of these is a pair of keys in the Secret, `NAME.crt` and `NAME.key`.
const LEAF: &str = "tls";
const CURRENT: &str = "ca";
const NEXT: &str = "next-ca";

const PREVIOUS: &str = "previous-ca.crt";
const NOTES: &str = "state.json";

/// A Secret's `data`, decoded.
type Data = BTreeMap<String, Vec<u8>>;

#[derive(Clone, Debug, Default)]
pub(crate) struct State {
    /// What every replica serves.
    pub(crate) leaf: Option<Identity>,
    /// The CA that issues leaves.
    pub(crate) current: Option<Identity>,
    /// A CA that is being added to the bundles, and has signed nothing yet.
    pub(crate) next: Option<Identity>,
    /// Earlier CAs, whose leaves a slow replica may still serve.
    pub(crate) previous: Vec<Certificate>,
    /// Others' certificates in the bundles, by fingerprint, each with the start of its overlap.
    pub(crate) foreign: BTreeMap<String, Time>,
    /// A later release wrote this, so it is served and not changed.
    pub(crate) is_later_format: bool,
}

impl State {
    /// What cannot be read counts as absent, and is made anew.
    pub(crate) fn read(data: &Data) -> Self {
        let notes: Value = serde_json::from_slice(bytes(data, NOTES)).unwrap_or_default();
        let mut state = Self {
            leaf: read_identity(data, LEAF),
            current: read_identity(data, CURRENT),
            next: read_identity(data, NEXT),
            previous: parse_bundle(bytes(data, PREVIOUS)),
            foreign: read_foreign(&notes),
            is_later_format: notes["format"].as_u64().unwrap_or(FORMAT) > FORMAT,
        };
        // No bundle need trust a leaf from another CA. A later format may keep its CA elsewhere.
        if !state.is_later_format && !state.has_leaf_from_current() {
            state.leaf = None;
        }
        state
    }

    /// Every key of the format, with `None` for those that must be absent.
    pub(crate) fn write(&self) -> BTreeMap<String, Option<String>> {
        let mut data = BTreeMap::new();
        for (name, identity) in [
            (LEAF, &self.leaf),
            (CURRENT, &self.current),
            (NEXT, &self.next),
        ] {
            let (certificate, key) = identity.as_ref().map(pem_texts).unzip();
            data.insert(format!("{name}.crt"), certificate);
            data.insert(format!("{name}.key"), key);
        }

        let previous = match self.previous.as_slice() {
            [] => None,
            previous => Some(bundle_text(previous)),
        };
        data.insert(PREVIOUS.to_owned(), previous);

        let mut foreign = BTreeMap::new();
        for (fingerprint, since) in &self.foreign {
            foreign.insert(fingerprint, since / SECOND);
        }
        let notes = json!({"format": FORMAT, "foreign": foreign});
        data.insert(NOTES.to_owned(), Some(notes.to_string()));
        data
    }

    pub(super) fn current_authority(&self) -> Option<&Certificate> {
        Some(&self.current.as_ref()?.certificate)
    }

    pub(crate) fn next_authority(&self) -> Option<&Certificate> {
        Some(&self.next.as_ref()?.certificate)
    }

    /// The CAs that every bundle must hold.
    pub(super) fn required(&self, now: Time) -> impl Iterator<Item = &Certificate> {
        let authorities = self
            .current_authority()
            .into_iter()
            .chain(self.next_authority());
        authorities.filter(move |authority| !authority.has_expired(now))
    }

    /// Whether this is one of our CAs, past, present or next.
    pub(super) fn owns(&self, certificate: &Certificate) -> bool {
        self.current_authority() == Some(certificate)
            || self.next_authority() == Some(certificate)
            || self.previous.contains(certificate)
    }

    fn has_leaf_from_current(&self) -> bool {
        match (&self.leaf, self.current_authority()) {
            (Some(leaf), Some(current)) => leaf.certificate.is_from(current),
            _ => false,
        }
    }
}

fn bytes<'a>(data: &'a Data, key: &str) -> &'a [u8] {
    data.get(key).map(Vec::as_slice).unwrap_or_default()
}

fn read_identity(data: &Data, name: &str) -> Option<Identity> {
    let certificate = bytes(data, &format!("{name}.crt"));
    let key = bytes(data, &format!("{name}.key"));
    Identity::parse(certificate, key).ok()
}

fn read_foreign(notes: &Value) -> BTreeMap<String, Time> {
    let mut foreign = BTreeMap::new();
    for (fingerprint, since) in notes["foreign"].as_object().into_iter().flatten() {
        // 32 bits of seconds reach to 2106, and cannot overflow as milliseconds.
        if let Some(Ok(seconds)) = since.as_u64().map(u32::try_from) {
            foreign.insert(fingerprint.clone(), Time::from(seconds) * SECOND);
        }
    }
    foreign
}

/// The certificate and the key.
fn pem_texts(identity: &Identity) -> (String, String) {
    (
        bundle_text([&identity.certificate]),
        identity.key_pem.clone(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_golden_secret_opens_whole_and_is_written_back_the_same() {
        let golden = crate::yaml::value(
            include_str!("../../testdata/golden/secret-format-1.yaml"),
            crate::yaml::Dialect::Kubectl,
        )
        .unwrap();
        let texts: BTreeMap<String, String> =
            serde_json::from_value(golden["stringData"].clone()).unwrap();
        let state = State::read(
            &texts
                .iter()
                .map(|(key, text)| (key.clone(), text.clone().into_bytes()))
                .collect(),
        );

        assert_eq!(
            state.leaf.as_ref().unwrap().certificate.hosts,
            ["hubspoke.hubspoke-system.svc"]
        );
        assert_eq!(
            state.write(),
            texts
                .into_iter()
                .map(|(key, text)| (key, Some(text)))
                .collect()
        );
    }

    #[test]
    fn a_leaf_from_another_ca_is_not_served() {
        let [ours, other] = [(); 2].map(|()| Identity::authority(0, 9000).unwrap());
        let state = State {
            leaf: other.issue(&["a"], 0, 9000).ok(),
            current: Some(ours),
            ..State::default()
        };
        let read = State::read(
            &state
                .write()
                .into_iter()
                .filter_map(|(key, text)| Some((key, text?.into_bytes())))
                .collect(),
        );
        assert!(read.leaf.is_none() && read.current.is_some());
    }
}
