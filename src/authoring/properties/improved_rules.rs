//! Objects outlive rules. What was kept for lack of a rule comes back once the rule is there.

use serde_json::Value;

use super::{Tally, World, only_subject, seeds};
use crate::{
    authoring::{
        check::laws::{Law, Test, Trip},
        generate::{Generator, Style},
    },
    engine::{Report, lossless::without_kept},
};

/// For each direction in each world.
const OBJECTS: usize = 5;

/// Positions in a world's `schemas`. The first is also one in its `spokes`.
const SPOKE: usize = 1;
const HUB: usize = 2;

#[test]
fn adding_a_forgotten_rule_loses_nothing() {
    nothing_is_lost(|world, rules| {
        let position = rules.iter().position(|rule| joins_new_names(world, rule))?;
        rules.remove(position);
        Some(())
    })
    .expect_tested(40);
}

#[test]
fn adding_a_forgotten_conversion_loses_nothing() {
    nothing_is_lost(|world, rules| {
        let rule = rules.iter_mut().find(|rule| changes_type(world, rule))?;
        rule["as"] = "same".into();
        Some(())
    })
    .expect_tested(20);
}

#[test]
fn adding_a_missing_table_row_loses_nothing() {
    nothing_is_lost(|_, rules| {
        let table = rules
            .iter_mut()
            .find_map(|rule| rule.pointer_mut("/as/table"))?;
        table.as_array_mut()?.pop()?;
        Some(())
    })
    .expect_tested(2);
}

/// Stores objects under v2's rules with one of them made worse, and reads them under the real ones.
///
/// `worsen` changes the rules for `spec`, and gives `None` if it finds none to change.
fn nothing_is_lost(worsen: impl Fn(&World, &mut Vec<Value>) -> Option<()>) -> Tally {
    let mut tally = Tally::default();
    for seed in seeds() {
        let world = World::new(seed);
        let mut earlier = World::new(seed);
        let rules_for_spec = &mut earlier.spokes[SPOKE]["rules"][0]["rules"];
        if worsen(&world, rules_for_spec.as_array_mut().unwrap()).is_none() {
            tally.count(Test::Skipped);
            continue;
        }

        let earlier = earlier.converter();
        let improved = world.converter();
        let subject = only_subject(&improved);
        let spoke = subject.route.version("v2").unwrap();
        let hub = subject.route.version("v3").unwrap();
        let trips = [
            Trip::new(subject, spoke, hub),
            Trip::new(subject, hub, spoke),
        ];
        let mut generator = Generator::new(subject, seed);
        for trip in trips.iter().cycle().take(trips.len() * OBJECTS) {
            let object = generator.object(trip.from, Style::Valid);
            let stored = earlier
                .convert_node(&object, &trip.to.api_version, &mut Report::default())
                .unwrap();
            let read = without_kept(&trip.go(&stored, trip.from).unwrap(), None);
            if let Err(breach) = trip.same(Law::RoundTrip, &object, &read) {
                let rules = &world.spokes[SPOKE];
                panic!("seed {seed}: {breach:?}\nstored {stored:?}\nrules {rules}");
            }
        }
        tally.count(Test::Held);
    }
    tally
}

/// Whether a rule is between two names that the other version does not have at all.
fn joins_new_names(world: &World, rule: &Value) -> bool {
    lacks(world, HUB, &rule["spoke"])
        && lacks(world, SPOKE, &rule["hub"])
        && rule["whenAbsent"].is_null()
}

fn lacks(world: &World, version: usize, path: &Value) -> bool {
    let Some(path) = path.as_str() else {
        return false;
    };
    let (name, _) = path.split_once(['.', '[']).unwrap_or((path, ""));
    spec_field(world, version, name).is_null()
}

/// Between equal types a value would have passed as it is, with another meaning.
fn changes_type(world: &World, rule: &Value) -> bool {
    let spoke = type_of(world, SPOKE, &rule["spoke"]);
    let hub = type_of(world, HUB, &rule["hub"]);
    !rule["as"].is_null() && spoke.is_some() && hub.is_some() && spoke != hub
}

fn type_of<'a>(world: &'a World, version: usize, name: &Value) -> Option<&'a str> {
    match spec_field(world, version, name.as_str()?)["type"].as_str()? {
        "integer" => Some("number"),
        other => Some(other),
    }
}

fn spec_field<'a>(world: &'a World, version: usize, name: &str) -> &'a Value {
    &world.schemas[version]["properties"]["spec"]["properties"][name]
}
