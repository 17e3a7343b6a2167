//! What a CRD's objects show, read in every version that is served.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use super::{Doctor, Severity, some_of};
use crate::{
    cluster::{api, pages::Pages},
    engine::{lossless, split_api_version},
    json::Node,
    ownership,
    schema::{Crd, names::MAX_ANNOTATION_BYTES},
};

/// A list through a webhook that is down can hang for minutes.
const PAGE_TIMEOUT: Duration = Duration::from_secs(40);

/// How many objects are read one by one, to find the one that fails a list.
const MAX_PROBES: usize = 2000;

type Name = (Option<String>, String);

#[derive(Default)]
struct Census {
    all: BTreeSet<Name>,
    /// The managers at each version that is not served.
    managers: BTreeMap<String, BTreeSet<String>>,
    /// Whether any version of any object has one of our annotations.
    has_ours: bool,
    keeping: BTreeSet<String>,
    crowded: BTreeSet<String>,
    overflowed: BTreeSet<String>,
    /// Those that are stored with the label that marks an overflow.
    mislabelled: BTreeSet<String>,
}

fn shown((namespace, name): &Name) -> String {
    namespace
        .as_ref()
        .map_or_else(|| name.clone(), |namespace| format!("{namespace}/{name}"))
}

impl Census {
    fn count(&mut self, object: &Node, crd: &Crd, is_stored: bool) {
        let text =
            |node: &Node, path: &[&str]| node.at(path).and_then(Node::as_str).map(str::to_owned);
        let name = (
            text(object, &["metadata", "namespace"]),
            text(object, &["metadata", "name"]).unwrap_or_default(),
        );
        for entry in ownership::entries(object) {
            let version = split_api_version(&text(entry, &["apiVersion"]).unwrap_or_default())
                .1
                .to_owned();
            if !crd.version(&version).is_some_and(|version| version.served) {
                self.managers
                    .entry(version)
                    .or_default()
                    .extend(text(entry, &["manager"]));
            }
        }
        let annotations = object
            .at(&["metadata", "annotations"])
            .and_then(Node::fields)
            .unwrap_or_default();
        let size: usize = annotations
            .iter()
            .map(|(key, value)| key.len() + value.as_str().map_or(0, str::len))
            .sum();
        let mut keys = annotations.iter().map(|(key, _)| key);
        let has_ours = keys.any(|key| lossless::split_key(key).is_some());
        self.has_ours |= has_ours;
        for (applies, names) in [
            (is_stored && has_ours, &mut self.keeping),
            (size > MAX_ANNOTATION_BYTES / 5 * 4, &mut self.crowded),
            (
                !is_stored && lossless::is_marked(object),
                &mut self.overflowed,
            ),
            (
                is_stored && lossless::is_marked(object),
                &mut self.mislabelled,
            ),
        ] {
            names.extend(applies.then(|| shown(&name)));
        }
        self.all.insert(name);
    }
}

impl Doctor<'_> {
    /// Tells whether any has our annotations.
    pub(super) async fn objects(&mut self, crd: &Crd) -> bool {
        let (mut census, mut unlistable) = (Census::default(), Vec::new());
        for version in crd.versions.iter().filter(|version| version.served) {
            let mut pages = Pages::new(self.client, &api::objects_of(crd, &version.name));
            loop {
                match tokio::time::timeout(PAGE_TIMEOUT, pages.next()).await {
                    Ok(Some(Ok(page))) => page
                        .into_iter()
                        .for_each(|object| census.count(&object, crd, version.storage)),
                    Ok(Some(Err(error))) if api::status_of(&error) == Some(403) => {
                        self.skip("objects", &error);
                        return false;
                    }
                    Ok(Some(Err(error))) => {
                        break unlistable.push((&version.name, api::explain(&error)));
                    }
                    Ok(None) => break,
                    Err(_) => {
                        break unlistable
                            .push((&version.name, "the API server did not answer".to_owned()));
                    }
                }
            }
        }
        for (version, error) in unlistable {
            self.unlistable(crd, version, error, &census.all).await;
        }
        for (version, managers) in &census.managers {
            let (severity, check, effect, fix) = match crd.version(version) {
                Some(_) => (
                    Severity::Warning,
                    "managers-unserved",
                    "is not served; removing it would fail every apply",
                    "",
                ),
                None => (
                    Severity::Error,
                    "managers-removed",
                    "has been removed, so applies fail and a patch wipes all ownership",
                    "put it back with `served: false`, then run ",
                ),
            };
            let cause = format!(
                "managedFields has {} at {version}, which {effect}",
                some_of(managers)
            );
            self.find(
                severity,
                check,
                cause,
                format!(
                    "{fix}hubspoke migrate {} -c RULES --retire {version}",
                    crd.name
                ),
            );
        }
        for (severity, check, names, cause, fix) in [
            (
                Severity::Error,
                "overflowed",
                census.overflowed,
                "cannot be written through other versions, as their hidden fields do not fit in annotations",
                "shrink them through the storage version, and do not change that version until then",
            ),
            (
                Severity::Warning,
                "overflow-label-stored",
                census.mislabelled,
                "are stored with the label hubspoke.dev/overflow, and could not be read after a change of the storage version",
                "remove the label, as with `kubectl label ... hubspoke.dev/overflow-`",
            ),
            (
                Severity::Warning,
                "annotations-near-limit",
                census.crowded,
                "use more than 80% of the 256 KiB for annotations",
                "shrink their hidden fields or their other annotations",
            ),
            (
                Severity::Note,
                "kept-data",
                census.keeping,
                "are stored with fields of other versions in annotations",
                "nothing, unless a version or hubspoke is to be removed; `hubspoke explain -f` decodes them",
            ),
        ] {
            if !names.is_empty() {
                self.find(
                    severity,
                    check,
                    format!("these objects {cause}: {}", some_of(names)),
                    fix,
                );
            }
        }
        census.has_ours
    }

    async fn unlistable(
        &mut self,
        crd: &Crd,
        version: &str,
        mut error: String,
        known: &BTreeSet<Name>,
    ) {
        let mut culprit = String::new();
        for name in known.iter().take(MAX_PROBES) {
            let objects = api::api(
                self.client,
                &api::objects_of(crd, version),
                name.0.as_deref(),
            );
            match tokio::time::timeout(PAGE_TIMEOUT, api::patiently(|| objects.get_opt(&name.1)))
                .await
            {
                Ok(Ok(_)) => continue,
                Ok(Err(failure)) if api::status_of(&failure) != Some(403) => {
                    (culprit, error) = (
                        format!(", starting with {}", shown(name)),
                        api::explain(&failure),
                    )
                }
                _ => {}
            }
            break;
        }
        let mentions = |words: &[&str]| words.iter().any(|word| error.contains(word));
        let (meaning, fix) = if mentions(&["x509", "tls:", "root certificates"]) {
            (
                "the API server does not trust the webhook's certificate",
                "have its CA injected, and its name be NAME.NAMESPACE.svc",
            )
        } else if mentions(&[
            "connection refused",
            "no endpoints",
            "no such host",
            "service \"",
            "no route",
            "no service port",
        ]) {
            (
                "nothing answers at the webhook's address",
                "bring the webhook up; until then a patch can wipe managedFields",
            )
        } else if mentions(&["deadline exceeded", "timeout", "Timeout", "did not answer"]) {
            (
                "the webhook does not answer in time",
                "let the control plane reach its port, through any firewall and NetworkPolicy",
            )
        } else if mentions(&["invalid group/version", "unsupported version"]) {
            (
                "objects are stored in a version that the CRD no longer has",
                "put that version back, and migrate",
            )
        } else {
            (
                "the webhook cannot convert an object",
                "correct or delete the object through the version that it is stored in, or correct the webhook",
            )
        };
        self.find(
            Severity::Error,
            "unlistable",
            format!("{version} cannot be listed{culprit}: {meaning} ({error})"),
            fix,
        );
    }
}
