//! Tests the laws on made-up objects, and turns a breach into a review that the author can replay.

use super::{
    Findings,
    laws::{Breach, Law, Outcome, Test, Trip, WritersEdit, shrink},
};
use crate::{
    authoring::generate::{Generator, Style},
    json::Node,
    problem::Problem,
    review,
};

/// What is done with an object. It holds all its random choices, so that it can be done again while
/// the object is shrunk.
enum Experiment {
    RoundTrip,
    /// `None` if the object has nothing to edit.
    Edit(Option<WritersEdit>),
    Passing {
        seed: u64,
    },
    Defaults {
        seed: u64,
    },
    ListEdit {
        seed: u64,
    },
    /// For a partial object, of which nothing more is asked than that it converts.
    Conversion,
}

impl Experiment {
    fn run(&self, trip: &Trip<'_>, object: &Node) -> Outcome {
        match self {
            Self::RoundTrip => trip.round_trip(object),
            Self::Edit(Some(edit)) => trip.edit_wins(object, edit),
            Self::Edit(None) => Ok(Test::Skipped),
            Self::Passing { seed } => trip.passing_is_no_edit(object, *seed),
            Self::Defaults { seed } => trip.defaults_are_no_edit(object, *seed),
            Self::ListEdit { seed } => trip.hidden_fields_stay_with_items(object, *seed),
            Self::Conversion => trip.never_fails(object),
        }
    }
}

/// Reports each broken law once, since one mistake in a rule breaks it for most objects.
pub(super) fn check(trip: &Trip<'_>, seed: u64, cases: usize, findings: &mut Findings) {
    let mut generator = Generator::new(trip.subject, seed);
    let mut broken: Vec<Law> = Vec::new();
    for _ in 0..cases {
        let valid = generator.object(trip.from, Style::Valid);
        let partial = generator.object(trip.from, Style::Partial);
        let edit = trip.some_edit(&valid, &mut generator);
        let seed = generator.rng.u64(..);
        findings.objects += 2;

        for (object, experiment) in [
            (&valid, Experiment::RoundTrip),
            (&valid, Experiment::Edit(edit)),
            (&valid, Experiment::Passing { seed }),
            (&valid, Experiment::Defaults { seed }),
            (&valid, Experiment::ListEdit { seed }),
            (&partial, Experiment::Conversion),
        ] {
            if let Err(breach) = experiment.run(trip, object)
                && !broken.contains(&breach.law)
            {
                broken.push(breach.law);
                let problem = counterexample(trip, object, &experiment, breach);
                findings.errors.push(problem);
            }
        }
    }
}

/// The breach on the smallest object that shows it, with a review to replay.
fn counterexample(
    trip: &Trip<'_>,
    object: &Node,
    experiment: &Experiment,
    first: Breach,
) -> Problem {
    // Without its required fields it could break the law for a reason of its own.
    let is_complete = trip.from.schema.has_required(object);
    let smallest = shrink(object.clone(), |smaller| {
        (!is_complete || trip.from.schema.has_required(smaller))
            && matches!(experiment.run(trip, smaller), Err(breach) if breach.law == first.law)
    });
    // A function that is not deterministic may behave this time.
    let breach = experiment.run(trip, &smallest).err().unwrap_or(first);

    let message = format!(
        "{} from {} to {} and back breaks the law that {}: {}",
        trip.subject.route.crd.kind, trip.from.name, trip.to.name, breach.law, breach.detail
    );
    let review = match breach.written {
        Some(written) => review::conversion::request(vec![written], &trip.from.api_version),
        None => review::conversion::request(vec![smallest], &trip.to.api_version),
    };
    let mut problem = Problem::new(message).at(trip.subject.definition.position.as_ref());
    problem.review = Some(review.compact());
    problem
}
