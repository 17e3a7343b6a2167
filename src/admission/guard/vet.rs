//! Refuses a new hidden value that its own version would refuse.
//!
//! The API server validates only the version that was written. What the object would break in
//! another even without its new annotations passes, as it does in any write, unless it is a rule that
//! names a field which they bring: `has(self.zone) && self.zone != ''` fails without any zone too.

use std::collections::{BTreeMap, BTreeSet};

use super::{Case, Verdict};
use crate::{
    engine::{Failure, Note, Reason, Report, Version, lossless},
    json::{Node, Segment, Step},
    schema::{Audit, Broken, Finding, Violation},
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
        faults.excuse_unrelated(Faults::of(case, baseline, owner)?);
        faults
            .findings
            .retain(|finding, _| !is_left_out_by_the_writer(case, owner, finding));
        for beyond in versions_beyond(case, owner) {
            faults.excuse(&written_through(case, object, baseline, owner, beyond)?);
        }
        faults.refuse(owner, verdict);
    }
    Ok(())
}

/// A required field that the writer's version may show is no hidden value. Go leaves out a required
/// `false`, and with it a struct that the hidden fields then bring back.
fn is_left_out_by_the_writer(case: &Case<'_>, owner: &Version, finding: &Finding) -> bool {
    if finding.broken != Broken::Required {
        return false;
    }
    let path: Vec<Step> = finding.path.0.iter().map(any_step).collect();
    let hops = case.route.hops(&owner.name, &case.version.name);
    let mut hops = hops.iter().flatten();
    case.version.schema.at(&finding.path).is_some()
        || hops.any(|hop| hop.mapping.may_move(hop.direction, &path))
}

/// A step that the segment matches. Rules treat all items of a list alike.
fn any_step(segment: &Segment) -> Step {
    match segment.name() {
        Some(name) => Step::Field(name.into()),
        None => Step::Index(0),
    }
}

/// Adds the names of the fields that `view` has, and `baseline` lacks or has otherwise.
fn add_new_fields(view: &Node, baseline: Option<&Node>, names: &mut BTreeSet<String>) {
    for (step, child) in view.children() {
        let known = baseline.and_then(|baseline| baseline.child(&step));
        if known == Some(child) {
            continue;
        }
        if let Step::Field(name) = &step
            && (known.is_none() || !child.is_object())
        {
            names.insert(name.to_string());
        }
        add_new_fields(child, known, names);
    }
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
    there.excuse_unrelated(Faults::of(case, baseline, beyond)?);
    if !there.findings.is_empty() {
        return Ok(Faults::default());
    }
    let shown = lossless::without_kept(&case.convert(object, beyond)?, Some(&owner.name));
    Faults::of(case, &shown, owner)
}

/// A field that has left the schema is never restored, as a visible one would be pruned.
fn is_harmless(reason: &Reason) -> bool {
    matches!(
        reason,
        Reason::Undecided | Reason::Invalid(Violation::UnknownField)
    )
}

/// What is wrong with an object in one version.
#[derive(Default)]
struct Faults {
    view: Node,
    /// Kept values that were not restored.
    held_back: Vec<Note>,
    /// With how often each was found.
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
        held_back.retain(|note| note.version == version.name && !is_harmless(&note.reason));
        held_back.sort();
        held_back.dedup();
        Ok(Self {
            view,
            held_back,
            findings,
            passed_over,
        })
    }

    fn is_empty(&self) -> bool {
        self.held_back.is_empty() && self.findings.is_empty()
    }

    /// Forgets the faults that the baseline has too, unless they name a field that is new.
    fn excuse_unrelated(&mut self, mut baseline: Self) {
        let mut new_fields = BTreeSet::new();
        add_new_fields(&self.view, Some(&baseline.view), &mut new_fields);
        baseline
            .findings
            .retain(|finding, _| finding.words.is_disjoint(&new_fields));
        self.excuse(&baseline);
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
        for Finding { path, broken, .. } in self.findings.into_keys() {
            verdict.invalid(FIELD, format!("as {version}, {path}: {broken}"));
        }
    }
}
