//! Proves a converter against its CRDs. Each part adds to one set of [`Findings`].
//!
//! | Part | Asks |
//! |---|---|
//! | [`lints`] | Do the types fit? Will something surprise the author, such as a narrower target? |
//! | [`drift`] | Does each direction undo the other, without help from annotations? |
//! | [`proof`] | Do the [`laws`] of losslessness hold on made-up objects? |
//! | [`pairs`] | Do the author's own examples convert into each other? |
//! | `plugins` | Do the admission plugins run on an object that has every field? |
//! | `samples`, `live` | Do real objects convert, and as they do in the cluster today? |
//!
//! The last two rows are for the command line alone.

mod drift;
pub(super) mod laws;
pub(super) mod lints;
#[cfg(feature = "cli")]
pub(super) mod live;
mod pairs;
#[cfg(feature = "cli")]
mod plugins;
mod proof;
#[cfg(feature = "cli")]
mod samples;

use super::Subject;
use crate::{
    converter::Converter,
    problem::{Problem, Problems},
};
use laws::Trip;

/// For each ordered pair of versions.
const DEFAULT_CASES: usize = 100;

impl Converter {
    /// Does what `hubspoke check` does: tests the laws on objects generated from `seed`, and
    /// converts every `Pair`. Gives the warnings, or else the errors, each with a shrunk review.
    ///
    /// ```
    /// # use hubspoke::{Converter, Rules};
    /// # let rules = Rules::from_yaml(include_str!("../../../examples/quickstart/conversion.yaml"))?;
    /// # let crd = Rules::from_yaml(include_str!("../../../examples/quickstart/crd.yaml"))?;
    /// let warnings = Converter::builder().rules(rules).rules(crd).build()?.check(1)?;
    /// assert!(warnings.is_empty());
    /// # Ok::<(), hubspoke::Problems>(())
    /// ```
    pub fn check(&self, seed: u64) -> Result<Vec<Problem>, Problems> {
        let mut findings = Findings::default();
        findings.prove(self, seed, DEFAULT_CASES);
        Problems::check(findings.errors)?;
        Ok(findings.warnings)
    }
}

#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) errors: Vec<Problem>,
    /// What may be meant as it is.
    pub(crate) warnings: Vec<Problem>,
    /// How many were tried.
    pub(crate) objects: usize,
}

impl Findings {
    /// Everything that needs only the converter. Each pair of versions gets `cases` valid objects, and
    /// as many partial ones.
    pub(crate) fn prove(&mut self, converter: &Converter, seed: u64, cases: usize) {
        for subject in Subject::all(converter) {
            self.prove_kind(subject, seed, cases);
        }
        for pair in converter.pairs.iter() {
            pairs::check(converter, pair, self);
        }
    }

    fn prove_kind(&mut self, subject: Subject<'_>, seed: u64, cases: usize) {
        lints::check_kind(subject, self);
        for spoke in &subject.definition.spokes {
            // A version that the CRD lacks was reported when the two were bound.
            let Ok(to_hub) = subject.route.hop(&spoke.spoke) else {
                continue;
            };
            lints::check_spoke(subject, spoke, to_hub, self);
            for hop in [to_hub, to_hub.reversed()] {
                let disagreements = drift::check(subject, spoke, &hop, seed, cases);
                self.errors.extend(disagreements);
            }
        }
        for trip in Trip::all(subject) {
            proof::check(&trip, seed, cases, self);
        }
    }
}
