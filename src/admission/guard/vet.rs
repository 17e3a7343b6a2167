//! Refuses a new hidden value that its own version would refuse.
//!
//! The API server validates only the version that was written. What the object would break in
//! another even without its new annotations is not their doing, and passes as it does in any write.

use std::collections::BTreeMap;

use super::{Case, Verdict};
use crate::{
    engine::{Failure, Note, Reason, Report, Version, lossless},
    json::Node,
    schema::{Audit, Finding},
};

const FIELD: &str = "metadata.annotations";

/// `baseline` is `object` without the annotations that the write introduces.
pub(super) fn vet(
    case: &Case<'_>,
    object: &Node,
    baseline: &Node,
    verdict: &mut Verdict,
) -> Result<(), Failure> {
    let known = lossless::kept(baseline);
    let mut new = lossless::kept(object);
    new.retain(|key, value| known.get(key) != Some(value));
    for owner in case.owners_of(new.keys()) {
        let mut faults = Faults::of(case, object, owner)?;
        verdict.checks_passed_over += faults.passed_over;
        if faults.is_empty() {
            continue;
        }
        faults.excuse(&Faults::of(case, baseline, owner)?);
        for beyond in versions_beyond(case, owner) {
            faults.excuse(&written_through(case, object, baseline, owner, beyond)?);
        }
        faults.refuse(owner, verdict);
    }
    Ok(())
}

/// The served versions whose values pass through `owner` on their way here.
fn versions_beyond<'a>(case: &Case<'a>, owner: &Version) -> Vec<&'a Version> {
    let mut beyond = Vec::new();
    for served in case.route.crd.versions.iter().filter(|known| known.served) {
        let hops = case.route.hops(&case.version.name, &served.name);
        let hops = hops.unwrap_or_default();
        if hops.iter().any(|hop| hop.from.name == owner.name) {
            beyond.extend(hops.last().map(|hop| hop.to));
        }
    }
    beyond
}

/// The faults in `owner` that a valid write through `beyond` could have left. If v3 allows a zone
/// that v2 does not, v1 keeps it in an annotation of v2 all the same.
fn written_through(
    case: &Case<'_>,
    object: &Node,
    baseline: &Node,
    owner: &Version,
    beyond: &Version,
) -> Result<Faults, Failure> {
    let mut there = Faults::of(case, object, beyond)?;
    there.excuse(&Faults::of(case, baseline, beyond)?);
    if !there.findings.is_empty() {
        return Ok(Faults::default());
    }
    let shown = lossless::without_kept(&case.convert(object, beyond)?, Some(&owner.name));
    Faults::of(case, &shown, owner)
}

/// What is wrong with an object in one version.
#[derive(Default)]
struct Faults {
    /// Kept values that were not restored.
    held_back: Vec<Note>,
    findings: BTreeMap<Finding, usize>,
    passed_over: usize,
}

impl Faults {
    fn of(case: &Case<'_>, object: &Node, version: &Version) -> Result<Self, Failure> {
        let mut report = Report::default();
        let view = case
            .route
            .convert(object, &version.api_version, &mut report)?;
        let Audit {
            findings,
            passed_over,
        } = version.schema.audit(&view);
        let mut held_back = report.rejected;
        held_back.retain(|note| note.version == version.name && note.reason != Reason::Undecided);
        held_back.sort();
        held_back.dedup();
        Ok(Self {
            held_back,
            findings,
            passed_over,
        })
    }

    fn is_empty(&self) -> bool {
        self.held_back.is_empty() && self.findings.is_empty()
    }

    fn excuse(&mut self, known: &Self) {
        self.held_back
            .retain(|note| known.held_back.binary_search(note).is_err());
        self.findings
            .retain(|finding, count| known.findings.get(finding) < Some(count));
    }

    fn refuse(self, owner: &Version, verdict: &mut Verdict) {
        let version = &owner.name;
        for note in self.held_back {
            verdict.invalid(FIELD, format!("as {version}, {note}"));
        }
        for Finding { path, broken } in self.findings.into_keys() {
            verdict.invalid(FIELD, format!("as {version}, {path}: {broken}"));
        }
    }
}
