//! Proves a converter against its CRDs.

use std::sync::Arc;

use serde_json::json;

use super::{
    compare::{differences, exact},
    generate::{Generator, Style},
    hidden,
    laws::{Breach, Drift, Law, Outcome, Test, Trip, shrink},
    lints,
};
use crate::{
    admission::Admission,
    converter::Converter,
    engine::{Hop, Report, Route, lossless::without_kept},
    json::Node,
    problem::{Position, Problem, Problems},
    review,
    schema::Crd,
    yaml::Tree,
};

/// For each ordered pair of versions.
const DEFAULT_CASES: usize = 100;

#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) errors: Vec<Problem>,
    pub(crate) warnings: Vec<Problem>,
    pub(crate) objects: usize,
}

impl Converter {
    /// Does what `hubspoke check` does: tests the laws on objects generated from `seed`, and
    /// converts every `Pair`. Gives the warnings, or else the errors, each with a shrunk review.
    ///
    /// ```
    /// # use hubspoke::{Converter, Rules};
    /// # let rules = Rules::from_yaml(include_str!("../../examples/quickstart/conversion.yaml"))?;
    /// # let crd = Rules::from_yaml(include_str!("../../examples/quickstart/crd.yaml"))?;
    /// let warnings = Converter::builder().rules(rules).rules(crd).build()?.check(1)?;
    /// assert!(warnings.is_empty());
    /// # Ok::<(), hubspoke::Problems>(())
    /// ```
    pub fn check(&self, seed: u64) -> Result<Vec<Problem>, Problems> {
        let mut findings = Findings::default();
        findings.prove(self, seed, DEFAULT_CASES);
        Problems::check(findings.errors).map(|()| findings.warnings)
    }
}

impl Findings {
    pub(crate) fn prove(&mut self, converter: &Converter, seed: u64, cases: usize) {
        for (definition, route) in converter
            .kinds
            .iter()
            .filter_map(|(definition, route)| Some((definition, route.as_ref()?)))
        {
            lints::crd(route, self);
            hidden::check(definition, route, self);
            for leg in &definition.spokes {
                let Ok(hop) = route.hop(&leg.spoke) else {
                    continue;
                };
                lints::leg(route, leg, &hop, self);
                for hop in [hop, hop.reversed()] {
                    self.directions_agree(route, &hop, leg.position.as_ref(), seed, cases);
                }
            }
            for trip in trips(route) {
                self.laws(&trip, definition.position.as_ref(), seed, cases);
            }
        }
        converter
            .pairs
            .iter()
            .for_each(|pair| self.pair(converter, pair));
    }

    fn laws(&mut self, trip: &Trip<'_>, position: Option<&Position>, seed: u64, cases: usize) {
        let mut generator = Generator::new(trip.route, seed);
        let mut broken: Vec<Law> = Vec::new();
        for _ in 0..cases {
            let valid = generator.object(trip.from, Style::Valid);
            let partial = generator.object(trip.from, Style::Partial);
            let edit = trip.some_edit(&valid, &mut generator);
            let client = generator.rng.u64(..);
            self.objects += 2;
            let edit_wins = |object: &Node| match &edit {
                Some(edit) => trip.edit_wins(object, edit),
                None => Ok(Test::Skipped),
            };
            let tests: [(&Node, LawTest<'_>); 6] = [
                (&valid, &|object| trip.round_trip(object)),
                (&valid, &edit_wins),
                (&valid, &|object| trip.passing_is_no_edit(object, client)),
                (&valid, &|object| trip.defaults_are_no_edit(object, client)),
                (&valid, &|object| {
                    trip.hidden_fields_stay_with_items(object, client)
                }),
                (&partial, &|object| trip.never_fails(object)),
            ];
            for (object, test) in tests {
                if let Err(breach) = test(object)
                    && !broken.contains(&breach.law)
                {
                    broken.push(breach.law);
                    self.errors
                        .push(counterexample(trip, object, test, breach).at(position));
                }
            }
        }
    }

    fn directions_agree(
        &mut self,
        route: &Route,
        hop: &Hop<'_>,
        position: Option<&Position>,
        seed: u64,
        cases: usize,
    ) {
        let (mut generator, mut drift) = (Generator::new(route, seed), Drift::default());
        (0..cases.min(24))
            .for_each(|_| _ = drift.observe(hop, &generator.object(hop.from, Style::Full)));
        for path in drift.drifting() {
            let message = format!(
                "the two directions disagree: `{path}` of {} {} changes on each trip through {}",
                route.crd.kind, hop.to.name, hop.from.name
            );
            let rule = lints::rule_at(&hop.reversed(), path).map(|rule| &rule.position);
            self.errors.push(
                Problem::new(message)
                    .at(rule.or(position))
                    .with_help("each direction must undo the other"),
            );
        }
    }

    /// Runs each plugin on objects that have every field, where an error is likely a misspelled name.
    pub(crate) fn plugins(&mut self, admission: &Admission, crds: &[Arc<Crd>], seed: u64) {
        for (plugin, resource) in admission
            .all
            .iter()
            .filter_map(|plugin| Some((plugin, plugin.resources.first()?)))
        {
            let Some(crd) = crds
                .iter()
                .rfind(|crd| crd.group == resource.group() && crd.kind == resource.kind)
            else {
                continue;
            };
            let route = Route::new(
                Arc::clone(crd),
                resource.version().to_owned(),
                Vec::new(),
                &Default::default(),
            );
            let Ok(end) = route.version(resource.version()) else {
                continue;
            };
            let (alone, mut generator) = (
                Admission {
                    enabled: [Arc::clone(plugin)].into(),
                    ..admission.clone()
                },
                Generator::new(&route, seed),
            );
            let failures = (0..24).map(|_| {
                let (object, user) =
                    (generator.object(end, Style::Full).to_value(), json!({"username": "u", "groups": []}));
                let request = json!({
                    "operation": "CREATE", "name": "example", "namespace": "default", "dryRun": false,
                    "userInfo": user, "object": object,
                });
                alone.decide(None, &Node::from(&request), &Vec::new(), &mut |_| {}).failure
            });
            let failures: Vec<Option<String>> = failures.collect();
            let always = failures.iter().all(Option::is_some);
            let first = failures
                .into_iter()
                .flatten()
                .find(|failure| always || failure.contains("no such key: "));
            self.warnings.extend(first.map(|failure| {
                let objects = if always {
                    "every generated object"
                } else {
                    "an object that has every field"
                };
                Problem::new(format!("on {objects}, {failure}")).at(plugin.position.as_ref())
            }));
        }
    }

    fn pair(&mut self, converter: &Converter, pair: &Tree) {
        let trees = pair
            .at(&["spec", "objects"])
            .and_then(Tree::items)
            .unwrap_or_default();
        if trees.len() < 2 {
            return self
                .errors
                .push(pair.problem("a Pair needs the same object in at least two versions"));
        }
        let one_way = pair
            .at(&["spec", "oneWay"])
            .is_some_and(|flag| flag.to_value() == true);
        for (source, expected) in trees
            .iter()
            .take(if one_way { 1 } else { trees.len() })
            .flat_map(|source| trees.iter().map(move |tree| (source, tree)))
        {
            let mut wanted = Node::from(&expected.to_value());
            wanted.edit("metadata", |metadata| metadata.edit_fields(|_| ()));
            self.objects += 1;
            let found = match converter.convert_node(
                &Node::from(&source.to_value()),
                expected.text("apiVersion"),
                &mut Report::default(),
            ) {
                Ok(found) => without_kept(&found, None),
                Err(failure) => return self.errors.push(source.problem(failure.to_string())),
            };
            for (path, wanted, found) in differences(&wanted, &found) {
                let show = |value: Option<&Node>| value.map_or("absent".to_owned(), Node::compact);
                let message = format!(
                    "from {}, {} is {}, not {}",
                    source.text("apiVersion"),
                    exact(&path),
                    show(found),
                    show(wanted)
                );
                self.errors.push(expected.nearest(&path).problem(message));
            }
        }
    }
}

type LawTest<'a> = &'a dyn Fn(&Node) -> Outcome;

/// The breach on the smallest object that shows it, with a review to replay.
fn counterexample(trip: &Trip<'_>, object: &Node, test: LawTest<'_>, first: Breach) -> Problem {
    // Without its required fields it could break the law for a reason of its own.
    let is_complete = trip.from.schema.has_required(object);
    let still_breaks = |smaller: &Node| {
        (!is_complete || trip.from.schema.has_required(smaller))
            && test(smaller).is_err_and(|breach| breach.law == first.law)
    };
    let smallest = shrink(object.clone(), still_breaks);
    let Breach {
        law,
        detail,
        written,
    } = test(&smallest).err().unwrap_or(first);
    let message = format!(
        "{} from {} to {} and back breaks the law that {law}: {detail}",
        trip.route.crd.kind, trip.from.name, trip.to.name
    );
    let review = match written {
        Some(written) => review::conversion::request(vec![written], &trip.from.api_version),
        None => review::conversion::request(vec![smallest], &trip.to.api_version),
    };
    Problem {
        review: Some(review.compact()),
        ..Problem::new(message)
    }
}

/// Every ordered pair of versions that has a way between them.
pub(super) fn trips(route: &Route) -> impl Iterator<Item = Trip<'_>> {
    let ends = || {
        route
            .crd
            .version_names()
            .filter_map(|version| route.version(version).ok())
    };
    let pairs = ends().flat_map(move |from| ends().map(move |to| Trip::new(route, from, to)));
    pairs.filter(|trip| {
        route
            .hops(&trip.from.name, &trip.to.name)
            .is_ok_and(|hops| !hops.is_empty())
    })
}
