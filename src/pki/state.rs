//! What replicas share through the Secret. The format is in `docs/certificates.md`, and is kept.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Certificate, Identity, SECOND, Time, bundle_text, parse_bundle};

const FORMAT: u64 = 1;

#[derive(Clone, Debug, Default)]
pub(crate) struct State {
    /// What every replica serves.
    pub(crate) leaf: Option<Identity>,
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
    pub(crate) fn read(data: &BTreeMap<String, Vec<u8>>) -> Self {
        let bytes = |key: &str| data.get(key).map_or(&[][..], Vec::as_slice);
        let pair = |name: &str| {
            Identity::parse(bytes(&format!("{name}.crt")), bytes(&format!("{name}.key"))).ok()
        };
        let notes: Value = serde_json::from_slice(bytes("state.json")).unwrap_or_default();
        let since = |(fingerprint, since): (&String, &Value)| {
            Some((
                fingerprint.clone(),
                Time::from(u32::try_from(since.as_u64()?).ok()?) * SECOND,
            ))
        };
        let is_later_format = notes["format"]
            .as_u64()
            .is_some_and(|format| format > FORMAT);
        let current = pair("ca");
        let is_current = |leaf: &Identity| {
            current
                .as_ref()
                .is_some_and(|current| leaf.certificate.is_from(&current.certificate))
        };
        Self {
            leaf: pair("tls").filter(|leaf| is_later_format || is_current(leaf)),
            current,
            next: pair("next-ca"),
            previous: parse_bundle(bytes("previous-ca.crt")),
            foreign: notes["foreign"]
                .as_object()
                .into_iter()
                .flatten()
                .filter_map(since)
                .collect(),
            is_later_format,
        }
    }

    /// Every key of the format, with `None` for those that must be absent.
    pub(crate) fn write(&self) -> BTreeMap<String, Option<String>> {
        let foreign: BTreeMap<&String, Time> = self
            .foreign
            .iter()
            .map(|(fingerprint, since)| (fingerprint, since / SECOND))
            .collect();
        let mut data = BTreeMap::from([
            (
                "state.json".to_owned(),
                Some(json!({"format": FORMAT, "foreign": foreign}).to_string()),
            ),
            (
                "previous-ca.crt".to_owned(),
                (!self.previous.is_empty()).then(|| bundle_text(&self.previous)),
            ),
        ]);
        for (name, pair) in [
            ("tls", &self.leaf),
            ("ca", &self.current),
            ("next-ca", &self.next),
        ] {
            data.insert(
                format!("{name}.crt"),
                pair.as_ref().map(|pair| bundle_text([&pair.certificate])),
            );
            data.insert(
                format!("{name}.key"),
                pair.as_ref().map(|pair| pair.key_pem.clone()),
            );
        }
        data
    }

    /// The CAs that every bundle must hold.
    pub(super) fn required(&self, now: Time) -> impl Iterator<Item = &Certificate> {
        self.current
            .iter()
            .chain(&self.next)
            .map(|pair| &pair.certificate)
            .filter(move |authority| authority.not_after > now)
    }

    pub(super) fn owns(&self, certificate: &Certificate) -> bool {
        self.required(Time::MIN)
            .chain(&self.previous)
            .any(|ours| ours == certificate)
    }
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
