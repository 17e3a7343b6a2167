//! Laws of objects that no client has edited.

use std::sync::Arc;

use fastrand::Rng;
use serde_json::json;

use super::{field, holds};
use crate::{
    authoring::{
        generate::{Generator, Style},
        laws::{Breach, Law, Test},
    },
    engine::{
        Hop, MapError, Mapping, Note, Report, Route,
        lossless::{self, Pace, without_kept},
        trace::{leaves, with},
    },
    json::Node,
};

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
        for _ in 0..5 {
            let version = trip
                .route
                .version(["v1", "v2", "v3"][rng.usize(..3)])
                .unwrap();
            walked = trip.go(&walked, version)?;
            let direct = trip.go(object, version)?;
            trip.same(
                Law::RoundTrip,
                &without_kept(&direct, None),
                &without_kept(&walked, None),
            )?;
        }
        trip.same(
            Law::RoundTrip,
            object,
            &without_kept(&trip.go(&walked, trip.from)?, None),
        )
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
        let annotations = shown
            .at(&["metadata", "annotations"])
            .map(Node::compact)
            .unwrap_or_default();
        if annotations.contains("secret") {
            return Err(Breach::new(Law::RoundTrip, annotations));
        }
        Ok(Test::Held)
    })
    .expect_tested(20);
}

#[test]
fn partial_objects_convert_to_what_the_target_declares() {
    holds(Style::Partial, |trip, object, _| {
        let there = trip.go(object, trip.to)?;
        let mut pruned = Node::parse(there.compact(), 0).unwrap();
        trip.to.schema.prune(&mut pruned, &mut || false);
        trip.same(Law::RoundTrip, &there, &pruned)
            .and(trip.never_fails(object))
    })
    .expect_tested(100);
}

#[test]
fn no_spoiled_annotation_fails_a_conversion_or_makes_the_object_invalid() {
    let junk = [
        json!(null),
        json!(-1),
        json!(1e30),
        json!("x"),
        json!([]),
        json!([0]),
        json!([{"name": 1}]),
        json!({"a": []}),
        json!(["metadata"]),
    ];
    holds(Style::Valid, |trip, object, case| {
        let (mut rng, there) = (Rng::with_seed(case), trip.go(object, trip.to)?);
        let keys: Vec<&str> = lossless::decode_all(&there)
            .into_iter()
            .map(|(key, ..)| key)
            .collect();
        let mut spoiled = there.clone();
        for key in &keys {
            let text = |key: &str| {
                there
                    .at(&["metadata", "annotations", key])
                    .unwrap()
                    .as_str()
                    .unwrap()
                    .to_owned()
            };
            let body = Node::parse(text(key), 0).unwrap();
            let place = rng.choice(leaves(&body)).unwrap().0;
            let value = match rng.u8(..6) {
                0 => text(key)
                    .chars()
                    .take(rng.usize(..text(key).len()))
                    .collect(),
                1 => text(rng.choice(&keys).unwrap()),
                2 => with(&body, &place, None).compact(),
                3 => with(
                    &body,
                    &field(&[["value", "at", "parents", "order", "deflate"][rng.usize(..5)]]),
                    rng.choice(&junk).map(Node::from),
                )
                .compact(),
                4 => with(&body, &place, rng.choice(&junk).map(Node::from)).compact(),
                _ => continue,
            };
            spoiled = with(
                &spoiled,
                &field(&["metadata", "annotations", key]),
                Some(Node::string(value)),
            );
        }
        // A target that is narrower than the source, or than a version on the way, is not the annotations' fault.
        let was_valid = [None, Some(trip.from.name.as_str())]
            .into_iter()
            .all(|version| {
                trip.go(&lossless::without_kept(&spoiled, version), trip.from)
                    .is_ok_and(|plain| trip.from.schema.validate(&plain).is_ok())
            });
        let result = trip.go(&spoiled, trip.from)?;
        match trip.from.schema.validate(&result) {
            _ if !was_valid => Ok(Test::Skipped),
            Ok(()) => Ok(Test::Held),
            Err(broken) => Err(Breach::new(
                Law::NeverFails,
                format!("{spoiled:?} became {result:?}, against the {broken}"),
            )),
        }
    })
    .expect_tested(90);
}

/// Hides everything that a fast path could know about a mapping, and about the trees it makes.
struct Opaque(Arc<dyn Mapping>);

impl Mapping for Opaque {
    fn map(&self, hop: &Hop<'_>, object: &Node, skipped: &mut Vec<Note>) -> Result<Node, MapError> {
        Ok(Node::from(
            &self
                .0
                .map(hop, &Node::from(&object.to_value()), skipped)?
                .to_value(),
        ))
    }

    fn as_any(&self) -> &dyn std::any::Any {
        self
    }
}

#[test]
fn fast_paths_give_what_the_plain_laws_give() {
    for style in [Style::Valid, Style::Partial] {
        holds(style, |trip, object, case| {
            let plain = without_fast_paths(trip.route);
            let mut object = object.clone();
            for version in [trip.to, trip.from] {
                let lazy = Node::parse(object.pretty(), case as usize % 5).unwrap();
                let fast = trip.go(&lazy, version)?;
                let mut written = String::new();
                fast.write(&mut written);
                let expected = plain.convert(&object, &version.api_version, &mut Report::default());
                trip.same(
                    Law::Deterministic,
                    &expected.unwrap(),
                    &Node::parse(written, 0).unwrap(),
                )?;
                object = fast;
            }
            Ok(Test::Held)
        })
        .expect_tested(100);
    }
}

fn without_fast_paths(route: &Route) -> Route {
    let mut spokes = route.spokes.clone();
    for spoke in &mut spokes {
        spoke.mapping = Arc::new(Opaque(Arc::clone(&spoke.mapping)));
    }
    let stated = ["v1", "v2", "v3"]
        .map(|name| (name.to_owned(), route.version(name).unwrap().stated.clone()));
    Route::new(
        Arc::clone(&route.crd),
        "v3".to_owned(),
        spokes,
        &stated.into(),
    )
}

#[test]
fn a_hurried_conversion_gives_the_same_result_or_says_that_it_fell_short() {
    holds(Style::Valid, |trip, object, case| {
        let shown = trip.go(object, trip.to)?;
        let Some((path, value)) = trip.some_edit(object, &mut Generator::new(trip.route, case))
        else {
            return Ok(Test::Skipped);
        };
        let edited = with(&shown, &path, value);
        let pace = Pace::hurried();
        let hurried = trip.route.convert_at(
            &pace,
            &edited,
            &trip.from.api_version,
            &mut Report::default(),
        );
        if pace.fell_short() {
            return Ok(Test::Skipped);
        }
        trip.same(
            Law::Deterministic,
            &trip.go(&edited, trip.from)?,
            &hurried.unwrap(),
        )
    })
    .expect_tested(70);
}
