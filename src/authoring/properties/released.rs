//! During an upgrade, the released binary and this one serve side by side. A client's read may go to
//! either, and its write to the other.

use std::{
    env,
    io::Write,
    process::{Command, Stdio},
};

use serde_json::json;
use tempfile::NamedTempFile;

use super::{Tally, World, only_subject, seeds};
use crate::{
    authoring::{
        check::laws::{Test, Trip, WritersEdit},
        compare::{differences, exact, losses},
        generate::{Generator, Style},
    },
    engine::{Release, Version, lossless::without_kept},
    json::{Node, is_blank},
    review,
};

/// For each world.
const OBJECTS: usize = 4;

#[test]
#[ignore = "needs the released binary, in $HUBSPOKE_RELEASED"]
fn a_mixed_pair_loses_nothing_that_the_released_binary_keeps() {
    let mut tally = Tally::default();
    for seed in seeds() {
        try_world(seed, &mut tally);
    }
    tally.expect_tested(85);
}

fn try_world(seed: u64, tally: &mut Tally) {
    let world = world_without_functions(seed);
    let released = Released::of(&world);
    let converter = world.converter();
    let subject = only_subject(&converter);
    // Three processes start for each trip, so each world has one. The seeds cover them all.
    let trips = Trip::all(subject);
    let trip = &trips[seed as usize % trips.len()];

    let mut generator = Generator::new(subject, seed);
    let mut objects = Vec::new();
    for _ in 0..OBJECTS {
        objects.push(generator.object(trip.from, Style::Valid));
    }
    let mut edits = Vec::new();
    for object in &objects {
        edits.push(trip.some_edit(object, &mut generator));
    }

    let read_from_released = writes(released.convert(&objects, trip.to), &edits);
    let read_from_ours = writes(ours(trip, &objects, trip.to), &edits);
    let released_alone = released.convert(&read_from_released, trip.from);
    let released_then_ours = ours(trip, &read_from_released, trip.from);
    let ours_then_released = released.convert(&read_from_ours, trip.from);

    for (number, object) in objects.iter().enumerate() {
        let context = format!("seed {seed}, {object:?}\nrules {}", json!(world.spokes));
        if released_alone[number] == *object {
            let restored = without_kept(&released_then_ours[number], None);
            assert_eq!(differences(object, &restored), [], "{context}");
        }
        // The two show a `listMap` with a repeated name differently. CHANGELOG.md has the cost.
        if is_shown_differently(trip, object) {
            tally.count(Test::Skipped);
            continue;
        }
        for (write, edit) in [(number, &None), (OBJECTS + number, &edits[number])] {
            for (writer, found) in [
                ("ours", &released_then_ours[write]),
                ("the released", &ours_then_released[write]),
            ] {
                let lost = lost(&released_alone[write], found);
                assert!(
                    lost.is_empty(),
                    "{lost:?} after {edit:?} to {writer}, {context}"
                );
            }
        }
        tally.count(Test::Held);
    }
}

/// The released binary, with one world's rules.
struct Released {
    configuration: NamedTempFile,
}

impl Released {
    fn of(world: &World) -> Self {
        let mut configuration = NamedTempFile::with_suffix(".yaml").unwrap();
        let text = world.configuration();
        configuration.write_all(text.as_bytes()).unwrap();
        Self { configuration }
    }

    fn convert(&self, objects: &[Node], to: &Version) -> Vec<Node> {
        let mut replay = Command::new(env::var("HUBSPOKE_RELEASED").unwrap())
            .args(["replay", "-", "-c"])
            .arg(self.configuration.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let review = review::conversion::request(objects.to_vec(), &to.api_version).compact();
        let stdin = replay.stdin.as_mut().unwrap();
        stdin.write_all(review.as_bytes()).unwrap();

        let answer = String::from_utf8(replay.wait_with_output().unwrap().stdout).unwrap();
        let answer = Node::parse(answer, 0).unwrap();
        let converted = answer.at(&["response", "convertedObjects"]);
        converted.and_then(Node::items).unwrap().to_vec()
    }
}

/// The released command line has no Rust function `hex`.
fn world_without_functions(seed: u64) -> World {
    let mut world = World::new(seed);
    for spoke in &mut world.spokes {
        let text = spoke.to_string();
        let text = text.replace(r#"{"function":"hex"}"#, r#""stringNumber""#);
        *spoke = serde_json::from_str(&text).unwrap();
    }
    world
}

/// Each object as it was read, and then each with its edit.
fn writes(mut objects: Vec<Node>, edits: &[Option<WritersEdit>]) -> Vec<Node> {
    for (number, edit) in edits.iter().enumerate() {
        objects.push(match edit {
            Some(edit) => edit.applied_to(&objects[number]),
            None => objects[number].clone(),
        });
    }
    objects
}

fn ours(trip: &Trip<'_>, objects: &[Node], to: &Version) -> Vec<Node> {
    objects
        .iter()
        .map(|object| trip.go(object, to).unwrap())
        .collect()
}

fn is_shown_differently(trip: &Trip<'_>, object: &Node) -> bool {
    let route = trip.subject.route;
    let mut object = object.clone();
    for mut hop in route.hops(&trip.from.name, &trip.to.name).unwrap() {
        let shown = hop.there(&object).unwrap();
        hop.release = Release::First;
        if hop.there(&object).unwrap() != shown {
            return true;
        }
        object = shown;
    }
    false
}

/// What `found` lacks of the hidden values that `kept` has. A value that only stood in for another
/// may give way to an edit.
fn lost(kept: &Node, found: &Node) -> Vec<String> {
    let mut paths = Vec::new();
    for (path, _) in losses(kept, found) {
        if is_blank(found.find(&path)) {
            paths.push(exact(&path));
        }
    }
    paths
}
