//! Objects outlive rules. What was kept for lack of a rule comes back once the rule is there.

use serde_json::Value;

use super::{Tally, World, seeds};
use crate::{
    authoring::{
        generate::{Generator, Style},
        laws::{Law, Test, Trip},
    },
    engine::{Report, lossless::without_kept},
};

/// Stores objects under v2's rules with one of them made worse, and reads them under the real ones.
///
/// `worsen` changes the rules for `spec`, and returns whether it found one to change.
fn nothing_is_lost(worsen: impl Fn(&World, &mut Vec<Value>) -> bool) -> Tally {
    let mut tally = Tally::default();
    for seed in seeds() {
        let world = World::new(seed);
        let mut earlier = World::new(seed);
        if !worsen(
            &world,
            earlier.spokes[1]["rules"][0]["rules"]
                .as_array_mut()
                .unwrap(),
        ) {
            tally.count(Test::Skipped);
            continue;
        }
        let earlier = earlier.converter();
        let improved = world.converter();
        let route = improved.routes().next().unwrap();
        let mut generator = Generator::new(route, seed);
        for [from, to] in [["v2", "v3"], ["v3", "v2"]].repeat(5) {
            let trip = Trip::new(
                route,
                route.version(from).unwrap(),
                route.version(to).unwrap(),
            );
            let object = generator.object(trip.from, Style::Valid);
            let stored = earlier
                .convert_node(&object, &trip.to.api_version, &mut Report::default())
                .unwrap();
            let read = without_kept(&trip.go(&stored, trip.from).unwrap(), None);
            if let Err(breach) = trip.same(Law::RoundTrip, &object, &read) {
                panic!(
                    "seed {seed}: {breach:?}\nstored {stored:?}\nrules {}",
                    world.spokes[1]
                );
            }
        }
        tally.count(Test::Held);
    }
    tally
}

#[test]
fn adding_a_forgotten_rule_loses_nothing() {
    nothing_is_lost(|world, rules| {
        // A rule between two names that the other version does not have at all.
        let lacks = |version: usize, path: &Value| {
            let name = path.as_str().and_then(|path| path.split(['.', '[']).next());
            name.is_some_and(|name| {
                world.schemas[version]["properties"]["spec"]["properties"][name].is_null()
            })
        };
        let is_new = |rule: &Value| {
            lacks(2, &rule["spoke"]) && lacks(1, &rule["hub"]) && rule["whenAbsent"].is_null()
        };
        rules
            .iter()
            .position(is_new)
            .map(|position| rules.remove(position))
            .is_some()
    })
    .expect_tested(40);
}

#[test]
fn adding_a_forgotten_conversion_loses_nothing() {
    nothing_is_lost(|world, rules| {
        // Between equal types a value would have passed as it is, with another meaning.
        let type_at = |version: usize, name: &Value| {
            let schema =
                &world.schemas[version]["properties"]["spec"]["properties"][name.as_str()?];
            schema["type"]
                .as_str()
                .map(|name| name.replace("integer", "number"))
        };
        let changes_type = |rule: &&mut Value| {
            let types = type_at(1, &rule["spoke"]).zip(type_at(2, &rule["hub"]));
            !rule["as"].is_null() && types.is_some_and(|(spoke, hub)| spoke != hub)
        };
        let rule = rules.iter_mut().find(changes_type);
        rule.map(|rule| rule["as"] = "same".into()).is_some()
    })
    .expect_tested(20);
}

#[test]
fn adding_a_missing_table_row_loses_nothing() {
    nothing_is_lost(|_, rules| {
        let table = rules
            .iter_mut()
            .find_map(|rule| rule.pointer_mut("/as/table")?.as_array_mut());
        table.and_then(Vec::pop).is_some()
    })
    .expect_tested(2);
}
