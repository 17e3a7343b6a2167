//! Seeded property tests of losslessness. `HUBSPOKE_SEEDS`, a count or `FIRST..END`, chooses the worlds.
//!
//! A law that skipped every case would hold. So each test counts the cases that it skips, prints
//! them, and states the share that it must have tested.

mod edits;
mod improved_rules;
mod pipelines;
mod released;
mod round_trips;
mod world;

use std::collections::BTreeSet;

use serde_json::json;

use super::{
    check::trips,
    generate::{Generator, Style},
    laws::{Outcome, Test, Trip, shrink},
};
use crate::json::{Node, Step};
use world::World;

fn seeds() -> std::ops::Range<u64> {
    let seeds = std::env::var("HUBSPOKE_SEEDS").unwrap_or("120".to_owned());
    let (first, end) = seeds.split_once("..").unwrap_or(("0", &seeds));
    first.parse().unwrap()..end.parse().unwrap()
}

/// Fewer seeds say nothing about a share, and are for looking into one failure.
fn is_wide_run() -> bool {
    seeds().count() >= 100
}

#[derive(Default)]
struct Tally {
    held: usize,
    skipped: usize,
}

impl Tally {
    fn count(&mut self, test: Test) {
        match test {
            Test::Held => self.held += 1,
            Test::Skipped => self.skipped += 1,
        }
    }

    fn expect_tested(self, percent: usize) {
        let Self { held, skipped } = self;
        let name = std::thread::current().name().unwrap_or_default().to_owned();
        println!("{name}: {held} cases held, {skipped} were skipped");
        let is_enough = held * 100 >= (held + skipped) * percent;
        assert!(
            is_enough || !is_wide_run(),
            "{skipped} were skipped, and only {held} tested"
        );
    }
}

/// Tests a law on objects of each ordered pair of versions in many worlds, and shrinks what breaks it.
fn holds(style: Style, law: impl Fn(&Trip<'_>, &Node, u64) -> Outcome) -> Tally {
    let mut tally = Tally::default();
    let mut failures = Vec::new();
    for seed in seeds() {
        let world = World::new(seed);
        let converter = world.converter();
        let route = converter.routes().next().unwrap();
        let mut generator = Generator::new(route, seed);
        for (case, trip) in (seed * 100..).zip(trips(route).chain(trips(route))) {
            let object = generator.object(trip.from, style);
            let Ok(test) = law(&trip, &object, case) else {
                let smallest = shrink(object, |smaller| {
                    could_be_sent(&trip, smaller, style) && law(&trip, smaller, case).is_err()
                });
                let breach = law(&trip, &smallest, case).unwrap_err();
                let shown = trip.go(&smallest, trip.to);
                let rules = json!(world.spokes);
                failures.push(format!(
                    "seed {seed}: {breach:?}\nobject {smallest:?}\nshown {shown:?}\nrules {rules}"
                ));
                break;
            };
            tally.count(test);
        }
        if failures.len() == 10 {
            break;
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    tally
}

fn could_be_sent(trip: &Trip<'_>, object: &Node, style: Style) -> bool {
    let schema = &trip.from.schema;
    let is_valid = schema.has_required(object) && schema.validate(object).is_ok();
    // The API server never sends an empty map of labels or annotations.
    let mut maps = object.get("metadata").into_iter().flat_map(Node::children);
    (is_valid || style == Style::Partial) && maps.all(|(_, map)| !map.is_empty_container())
}

fn field(names: &[&str]) -> Vec<Step> {
    names
        .iter()
        .map(|name| Step::Field((*name).into()))
        .collect()
}

#[test]
fn the_worlds_have_every_construct() {
    let constructs: BTreeSet<&str> = (0..120)
        .flat_map(|seed| World::new(seed).constructs)
        .collect();
    assert_eq!(constructs.len(), 45, "{constructs:?}");
}
