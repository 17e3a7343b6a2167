//! Diagnoses conversion and admission in any cluster, whoever wrote its webhooks. It only reads.

mod guard;
mod objects;
mod webhook;

use kube::Client;
use serde::Serialize;
use serde_json::Value;

use super::{InjectionTarget, api, pages::Pages};
use crate::{authoring::fates::schema_leaves, json::Pattern, problem::Problem, schema::Crd};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Severity {
    Error,
    Warning,
    /// Nothing is wrong, but it matters before a version is removed or the webhook replaced.
    Note,
    Skipped,
}

#[derive(Debug, Serialize)]
pub(crate) struct Finding {
    pub(crate) severity: Severity,
    /// The CRD or webhook.
    pub(crate) subject: String,
    /// Stable, for programs.
    pub(crate) check: &'static str,
    pub(crate) cause: String,
    pub(crate) fix: String,
}

pub(crate) struct Doctor<'a> {
    client: &'a Client,
    subject: String,
    pub(crate) examined: usize,
    pub(crate) findings: Vec<Finding>,
}

/// The first few, and how many more.
fn some_of<T: ToString>(all: impl IntoIterator<Item = T>) -> String {
    let all: Vec<String> = all.into_iter().map(|one| one.to_string()).collect();
    let (shown, rest) = all.split_at(all.len().min(8));
    shown.join(", ")
        + &if rest.is_empty() {
            String::new()
        } else {
            format!(" and {} more", rest.len())
        }
}

impl<'a> Doctor<'a> {
    /// Without names, every CRD that has several versions or a webhook, and every admission webhook.
    pub(crate) async fn examine(client: &'a Client, names: &[String]) -> Result<Self, Problem> {
        let mut doctor = Self {
            client,
            subject: String::new(),
            examined: 0,
            findings: Vec::new(),
        };
        let (crds, mut groups) = (api::api(client, &api::crds(), None), Vec::new());
        let unreadable = |error: kube::Error| {
            Problem::new(format!("cannot read CRDs: {}", api::explain(&error)))
        };
        for name in names {
            groups.extend(name.split_once('.'));
            doctor
                .crd(
                    &api::to_value(
                        api::patiently(|| crds.get(name))
                            .await
                            .map_err(unreadable)?,
                    ),
                    true,
                )
                .await?;
        }
        let mut pages = Pages::new(client, &api::crds());
        while let Some(page) = if names.is_empty() {
            pages.next().await
        } else {
            None
        } {
            for crd in page.map_err(unreadable)? {
                doctor.crd(&crd.to_value(), false).await?;
            }
        }
        for holder in [
            InjectionTarget::Mutating(String::new()),
            InjectionTarget::Validating(String::new()),
        ] {
            doctor.admission(&holder, &groups).await;
        }
        doctor.findings.sort_by_key(|finding| finding.severity);
        Ok(doctor)
    }

    fn find(
        &mut self,
        severity: Severity,
        check: &'static str,
        cause: impl Into<String>,
        fix: impl Into<String>,
    ) {
        self.findings.push(Finding {
            severity,
            subject: self.subject.clone(),
            check,
            cause: cause.into(),
            fix: fix.into(),
        });
    }

    fn skip(&mut self, check: &'static str, error: &kube::Error) {
        let fix = if api::status_of(error) == Some(403) {
            "grant that permission to have this checked"
        } else {
            "run this again"
        };
        self.find(Severity::Skipped, check, api::explain(error), fix);
    }

    async fn crd(&mut self, source: &Value, is_named: bool) -> Result<(), Problem> {
        let crd = Crd::parse(source, None)?;
        if crd.versions.len() < 2 && crd.conversion["strategy"] != "Webhook" && !is_named {
            return Ok(());
        }
        self.subject.clone_from(&crd.name);
        self.examined += 1;
        if crd.conversion["strategy"] != "Webhook" {
            self.pruning(&crd);
        } else if crd.versions.len() > 1 {
            self.webhook(
                &crd.conversion["webhook"],
                "conversionReviewVersions",
                Severity::Error,
            )
            .await;
        }
        let stored = source["status"]["storedVersions"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        let old: Vec<&str> = stored
            .filter(|version| Some(*version) != crd.storage())
            .collect();
        if !old.is_empty() {
            let cause = format!(
                "objects may still be stored as {}, which therefore cannot be removed",
                old.join(" or ")
            );
            self.find(
                Severity::Warning,
                "stored-versions",
                cause,
                format!("hubspoke migrate {} -c RULES", crd.name),
            );
        }
        let has_our_annotations = self.objects(&crd).await;
        let is_converted = crd.conversion["strategy"] == "Webhook" && crd.versions.len() > 1;
        if is_converted && (has_our_annotations || guard::shows_us(source, &crd)) {
            self.guard(&crd).await;
        }
        Ok(())
    }

    fn pruning(&mut self, crd: &Crd) {
        let Some(storage) = crd.versions.iter().find(|version| version.storage) else {
            return;
        };
        for other in crd
            .versions
            .iter()
            .filter(|version| version.served && !version.storage)
        {
            for (from, to, effect) in [
                (other, storage, "are never stored"),
                (storage, other, "are erased by any write through it"),
            ] {
                let outermost = |leaf: Pattern| {
                    let mut prefixes =
                        (1..=leaf.0.len()).map(|length| Pattern(leaf.0[..length].to_vec()));
                    prefixes.find(|path| to.schema.at(path).is_none())
                };
                let pruned: std::collections::BTreeSet<Pattern> = schema_leaves(&from.schema)
                    .into_iter()
                    .filter_map(outermost)
                    .collect();
                if !pruned.is_empty() {
                    let cause = format!(
                        "the strategy is None, so these fields of {}, which {} lacks, {effect}: {}",
                        from.name,
                        to.name,
                        some_of(pruned)
                    );
                    self.find(
                        Severity::Error,
                        "pruned-fields",
                        cause,
                        "install a conversion webhook, or stop serving one of the versions",
                    );
                }
            }
        }
    }
}
