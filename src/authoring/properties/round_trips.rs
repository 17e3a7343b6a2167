//! Laws of objects that no client has edited.

use fastrand::Rng;

use super::{VERSIONS, holds};
use crate::{
    authoring::{
        check::laws::{Breach, Law, Test},
        generate::Style,
    },
    engine::lossless::without_kept,
    json::Node,
};

/// Enough to come to a version more than once.
const WALK_STEPS: usize = 5;

#[test]
fn a_round_trip_is_exact() {
    holds(Style::Valid, |trip, object, _| {
        let object = &trip.from.without_dropped(object);
        let back = trip.go(&trip.go(object, trip.to)?, trip.from)?;
        trip.same(Law::RoundTrip, object, &back)
    })
    .expect_tested(100);
}

#[test]
fn any_walk_returns_the_start_and_shows_what_the_direct_way_shows() {
    holds(Style::Valid, |trip, object, case| {
        let mut rng = Rng::with_seed(case);
        let mut walked = object.clone();
        for _ in 0..WALK_STEPS {
            let name = VERSIONS[rng.usize(..VERSIONS.len())];
            let version = trip.subject.route.version(name).unwrap();
            walked = trip.go(&walked, version)?;
            let direct = without_kept(&trip.go(object, version)?, None);
            trip.same(Law::RoundTrip, &direct, &without_kept(&walked, None))?;
        }
        let back = without_kept(&trip.go(&walked, trip.from)?, None);
        trip.same(Law::RoundTrip, object, &back)
    })
    .expect_tested(100);
}

#[test]
fn a_dropped_field_is_in_no_annotation() {
    holds(Style::Valid, |trip, object, _| {
        if trip.from.without_dropped(object) == *object {
            return Ok(Test::Skipped);
        }
        let shown = trip.go(object, trip.to)?;
        if let Some(annotations) = shown.at(&["metadata", "annotations"])
            && annotations.compact().contains("secret")
        {
            return Err(Breach::new(Law::RoundTrip, annotations.compact()));
        }
        Ok(Test::Held)
    })
    .expect_tested(20);
}

#[test]
fn partial_objects_convert_to_what_the_target_declares() {
    holds(Style::Partial, |trip, object, _| {
        let there = trip.go(object, trip.to)?;
        // Parsed afresh, since a tree remembers that it has been pruned.
        let mut pruned = Node::parse(there.compact(), 0).unwrap();
        trip.to.schema.prune(&mut pruned, &mut || false);
        trip.same(Law::RoundTrip, &there, &pruned)?;
        trip.never_fails(object)
    })
    .expect_tested(100);
}
