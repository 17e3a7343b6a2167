//! Seeded property tests of losslessness. `HUBSPOKE_SEEDS`, a count or `FIRST..END`, chooses the worlds.

mod world;

use std::{collections::BTreeSet, sync::Arc};

use fastrand::Rng;
use serde_json::{Value, json};

use super::{
    check::trips,
    compare::{differences, exact},
    generate::{Generator, Style},
    laws::{Breach, Trip, shrink},
};
use crate::{
    engine::{
        Hop, Mapping, Note, Report, Route, Spoke, lossless,
        trace::{leaves, with},
    },
    json::{Node, Step},
};
use world::World;

fn seeds() -> std::ops::Range<u64> {
    let seeds = std::env::var("HUBSPOKE_SEEDS").unwrap_or("120".to_owned());
    let (first, end) = seeds.split_once("..").unwrap_or(("0", &seeds));
    first.parse().unwrap()..end.parse().unwrap()
}

/// Tests a law on objects of each ordered pair of versions in many worlds, and shrinks what breaks it.
fn holds(style: Style, law: impl Fn(&Trip<'_>, &Node, u64) -> Result<(), Breach>) {
    for seed in seeds() {
        let world = World::new(seed);
        let converter = world.converter();
        let route = converter.routes().next().unwrap();
        let mut generator = Generator::new(route, seed);
        for (case, trip) in (seed * 100..).zip(trips(route).chain(trips(route))) {
            let object = generator.object(trip.from, style);
            if law(&trip, &object, case).is_err() {
                let is_valid = |object: &Node| {
                    style == Style::Partial
                        || (trip.from.schema.has_required(object)
                            && trip.from.schema.validate(object).is_ok())
                };
                // The API server never sends an empty map of labels or annotations.
                let is_tidy = |object: &Node| {
                    object
                        .get("metadata")
                        .is_none_or(|all| all.children().all(|(_, map)| !map.is_empty_container()))
                };
                let smallest = shrink(object, |smaller| {
                    is_tidy(smaller) && is_valid(smaller) && law(&trip, smaller, case).is_err()
                });
                let (breach, there) = (
                    law(&trip, &smallest, case).unwrap_err(),
                    trip.go(&smallest, trip.to),
                );
                panic!(
                    "seed {seed}: {breach:?}\nobject {smallest:?}\nthere {there:?}\nrules {}",
                    json!(world.spokes)
                );
            }
        }
    }
}

fn same(expected: &Node, found: &Node) -> Result<(), Breach> {
    match differences(expected, found).first() {
        Some((path, expected, found)) => Err(Breach {
            law: "same",
            detail: format!("{}: {expected:?} became {found:?}", exact(path)),
        }),
        None => Ok(()),
    }
}

fn field(names: &[&str]) -> Vec<Step> {
    names
        .iter()
        .map(|name| Step::Field((*name).into()))
        .collect()
}

#[test]
fn the_worlds_have_every_construct() {
    let constructs: BTreeSet<&str> = seeds()
        .flat_map(|seed| World::new(seed).constructs)
        .collect();
    assert_eq!(constructs.len(), 43, "{constructs:?}");
}

#[test]
fn a_round_trip_is_exact() {
    holds(Style::Valid, |trip, object, _| {
        same(object, &trip.go(&trip.go(object, trip.to)?, trip.from)?)
    });
}

#[test]
fn any_walk_returns_the_start_and_shows_what_the_direct_way_shows() {
    holds(Style::Valid, |trip, object, case| {
        let (mut rng, mut walked) = (Rng::with_seed(case), object.clone());
        // A value that breaks a version's schema is shown there, but never restored there.
        if trips(trip.route).any(|other| {
            other
                .to
                .schema
                .validate(&trip.go(object, other.to).unwrap())
                .is_err()
        }) {
            return Ok(());
        }
        for _ in 0..5 {
            let end = trip
                .route
                .version(["v1", "v2", "v3"][rng.usize(..3)])
                .unwrap();
            walked = trip.go(&walked, end)?;
            same(
                &lossless::without_kept(&trip.go(object, end)?, None),
                &lossless::without_kept(&walked, None),
            )?;
        }
        same(
            object,
            &lossless::without_kept(&trip.go(&walked, trip.from)?, None),
        )
    });
}

#[test]
fn an_edit_wins() {
    holds(Style::Valid, |trip, object, case| {
        trip.some_edit(object, &mut Generator::new(trip.route, case))
            .map_or(Ok(()), |edit| trip.edit_wins(object, &edit))
    });
}

#[test]
fn an_edit_leaves_unrelated_hidden_fields_in_place() {
    holds(Style::Valid, |trip, object, _| {
        let set = |object: &Node, text: &str| {
            with(
                object,
                &field(&["spec", "anchor"]),
                Some(Node::string(text)),
            )
        };
        let edited = set(&trip.go(&set(object, "old"), trip.to)?, "new");
        same(&set(object, "new"), &trip.go(&edited, trip.from)?)
    });
}

#[test]
fn partial_objects_convert_to_what_the_target_declares() {
    holds(Style::Partial, |trip, object, _| {
        let there = trip.go(object, trip.to)?;
        let mut pruned = Node::parse(there.compact(), 0).unwrap();
        trip.to.schema.prune(&mut pruned, &mut || false);
        same(&there, &pruned).and(trip.never_fails(object))
    });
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
        let broken = trip
            .from
            .schema
            .validate(&result)
            .err()
            .filter(|_| was_valid);
        broken.map_or(Ok(()), |broken| {
            Err(Breach {
                law: broken,
                detail: format!("{spoiled:?} became {result:?}"),
            })
        })
    });
}

#[test]
fn adding_a_rule_after_objects_are_stored_loses_nothing() {
    let mut tried = 0;
    for seed in seeds() {
        let (complete, mut forgetful) = (World::new(seed).converter(), World::new(seed));
        let rules = forgetful.spokes[1]["rules"][0]["rules"]
            .as_array_mut()
            .unwrap();
        // A rule between two names that the other version does not have at all.
        let is_new = |rule: &Value| {
            let [spoke, hub] = ["spoke", "hub"].map(|side| {
                rule[side]
                    .as_str()
                    .map(|path| path.split(['.', '[']).next().unwrap().to_owned())
            });
            let lacks = |version: usize, name: &Option<String>| {
                name.as_ref().is_some_and(|name| {
                    World::new(seed).schemas[version]["properties"]["spec"]["properties"]
                        .get(name)
                        .is_none()
                })
            };
            lacks(2, &spoke) && lacks(1, &hub) && rule["whenAbsent"].is_null()
        };
        let Some(forgotten) = rules.iter().position(is_new).map(|at| rules.remove(at)) else {
            continue;
        };
        let forgetful = forgetful.converter();
        let route = complete.routes().next().unwrap();
        for (from, to) in [("v2", "example.com/v3"), ("v3", "example.com/v2")] {
            let (from, mut generator) = (route.version(from).unwrap(), Generator::new(route, seed));
            for _ in 0..5 {
                let object = generator.object(from, Style::Valid);
                let stored = forgetful
                    .convert_node(&object, to, &mut Report::default())
                    .unwrap();
                let read = complete
                    .convert_node(&stored, &from.api_version, &mut Report::default())
                    .unwrap();
                same(&object, &lossless::without_kept(&read, None)).unwrap_or_else(|breach| {
                    panic!("seed {seed}, without {forgotten}: {breach:?}\n{stored:?}")
                });
                tried += 1;
            }
        }
    }
    assert!(tried > 300);
}

#[test]
fn hidden_fields_never_move_to_another_item() {
    let mut world = World::new(0);
    let steps = |fields: Value| json!({"type": "object", "properties": {"spec": {"type": "object", "properties": {"steps": {"type": "array", "items": {"type": "object", "properties": fields}}}}}});
    let (old, new) = (
        steps(json!({"run": {"type": "string"}})),
        steps(json!({"run": {"type": "string"}, "shell": {"type": "string"}})),
    );
    (world.schemas, world.spokes) = ([old.clone(), old, new], [json!({}), json!({})]);
    let converter = world.converter();
    for seed in 0..seeds().end * 10 {
        let mut rng = Rng::with_seed(seed);
        let items: Value = (0..rng.usize(1..7))
            .map(|id| json!({"run": id.to_string(), "shell": id.to_string()}))
            .collect();
        let object = json!({"apiVersion": "example.com/v3", "kind": "Thing", "metadata": {}, "spec": {"steps": items}});
        let mut shown = converter.convert(&object, "example.com/v1").unwrap();
        let items = shown["spec"]["steps"].as_array_mut().unwrap();
        let (at, only_one_change) = (rng.usize(..items.len()), rng.u8(..4) == 0);
        match rng.u8(..3) {
            _ if only_one_change => items[at]["run"] = format!("{at} changed").into(),
            0 => _ = items.remove(at),
            1 => items.insert(at, json!({"run": "new"})),
            _ => rng.shuffle(items),
        }
        if !only_one_change && rng.bool() {
            rng.shuffle(items);
        }
        let sent = items.clone();
        let read = converter.convert(&shown, "example.com/v3").unwrap();
        let expected = |item: &Value| match item["run"].as_str().unwrap().split(' ').next().unwrap()
        {
            "new" => item.clone(),
            id => json!({"run": item["run"], "shell": id}),
        };
        assert_eq!(
            read["spec"]["steps"],
            sent.iter().map(expected).collect::<Value>(),
            "seed {seed}"
        );
    }
}

/// Hides everything that a fast path could know about a mapping, and about the trees it makes.
struct Opaque(Arc<dyn Mapping>);

impl Mapping for Opaque {
    fn map(&self, hop: &Hop<'_>, object: &Node, skipped: &mut Vec<Note>) -> Result<Node, String> {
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
            let opaque = |spoke: &Spoke| Spoke {
                mapping: Arc::new(Opaque(Arc::clone(&spoke.mapping))),
                ..spoke.clone()
            };
            let plain = Route::new(
                Arc::clone(&trip.route.crd),
                "v3".to_owned(),
                trip.route.spokes.iter().map(opaque).collect(),
                &Default::default(),
            );
            [trip.to, trip.from]
                .into_iter()
                .try_fold(object.clone(), |object, end| {
                    let fast = trip.go(
                        &Node::parse(object.pretty(), case as usize % 5).unwrap(),
                        end,
                    )?;
                    let mut written = String::new();
                    fast.write(&mut written);
                    same(
                        &plain
                            .convert(&object, &end.api_version, &mut Report::default())
                            .unwrap(),
                        &Node::parse(written, 0).unwrap(),
                    )
                    .map(|()| fast)
                })?;
            Ok(())
        });
    }
}
