//! What can be told from the schemas and from where fields go.
//!
//! | For each | Module | Finds |
//! |---|---|---|
//! | kind | [`crd`] | a `spec.conversion` that will not work |
//! | kind | [`hidden`] | a stored field that is dropped, and a password in an annotation |
//! | rule | [`types`] | a conversion that cannot take or give the types of its paths |
//! | direction | [`direction`] | what surprises a client on arrival, with the help of [`constraints`] |
//! | spoke | this one | a rule that seems to have been forgotten |

mod constraints;
mod crd;
mod direction;
mod hidden;
mod types;

use super::Findings;
use crate::{
    authoring::{Subject, guess::guesses, subject::written_rules},
    converter::SpokeDefinition,
    engine::Hop,
};
use direction::Crossing;
pub(crate) use types::new_misfits;

pub(super) fn check_kind(subject: Subject<'_>, findings: &mut Findings) {
    findings.warnings.extend(crd::check(&subject.route.crd));
    findings.warnings.extend(hidden::check(subject));
}

pub(super) fn check_spoke(
    subject: Subject<'_>,
    spoke: &SpokeDefinition,
    to_hub: Hop<'_>,
    findings: &mut Findings,
) {
    let mut mistyped_rules = Vec::new();
    for rule in written_rules(spoke) {
        if let Some(problem) = types::misfit(rule, &to_hub) {
            findings.errors.push(problem);
            mistyped_rules.push(&rule.position);
        }
    }

    let up = Crossing::new(subject, spoke, to_hub);
    let down = Crossing::new(subject, spoke, to_hub.reversed());
    up.check(&mistyped_rules, findings);
    down.check(&mistyped_rules, findings);

    // A forgotten rule breaks no law: each version keeps its own field, and the two never meet.
    for guess in guesses(&to_hub.from.schema, &to_hub.to.schema) {
        let paths = &guess.paths;
        if guess.is_likely && up.keeps_all_of(&paths.spoke) && down.keeps_all_of(&paths.hub) {
            let problem = up.problem(format!(
                "`{}` left and `{}` arrived, and nothing joins them",
                paths.spoke, paths.hub
            ));
            let help = format!("if they are one field, add {}", guess.rule());
            findings.warnings.push(problem.with_help(help));
        }
    }
}
