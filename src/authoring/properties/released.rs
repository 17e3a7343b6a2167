//! During an upgrade, the released binary and this one serve side by side. A client's read may go to
//! either, and its write to the other.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use serde_json::Value;

use super::{Tally, World, seeds};
use crate::{
    authoring::{
        check::trips,
        compare::{differences, exact, losses},
        generate::{Generator, Style},
        laws::{Test, Trip},
    },
    engine::{Release, Version, lossless::without_kept, trace::with},
    json::{Node, is_blank},
    review,
};

/// For each pair of versions in each world.
const OBJECTS: usize = 4;

struct Released {
    configuration: tempfile::NamedTempFile,
}

impl Released {
    fn convert(&self, objects: &[Node], to: &Version) -> Vec<Node> {
        let mut replay = Command::new(std::env::var("HUBSPOKE_RELEASED").unwrap())
            .args(["replay", "-", "-c"])
            .arg(self.configuration.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let review = review::conversion::request(objects.to_vec(), &to.api_version);
        replay
            .stdin
            .take()
            .unwrap()
            .write_all(review.compact().as_bytes())
            .unwrap();
        let answer = String::from_utf8(replay.wait_with_output().unwrap().stdout).unwrap();
        let answer = Node::parse(answer, 0).unwrap();
        answer
            .at(&["response", "convertedObjects"])
            .unwrap()
            .items()
            .unwrap()
            .to_vec()
    }
}

/// The released command line has no Rust function `hex`.
fn world_without_functions(seed: u64) -> World {
    let mut world = World::new(seed);
    for spoke in &mut world.spokes {
        let text = spoke
            .to_string()
            .replace(r#"{"function":"hex"}"#, r#""stringNumber""#);
        *spoke = serde_json::from_str::<Value>(&text).unwrap();
    }
    world
}

fn ours(trip: &Trip<'_>, objects: &[Node], to: &Version) -> Vec<Node> {
    objects
        .iter()
        .map(|object| trip.go(object, to).unwrap())
        .collect()
}

fn is_shown_differently(trip: &Trip<'_>, object: &Node) -> bool {
    let mut object = object.clone();
    for mut hop in trip.route.hops(&trip.from.name, &trip.to.name).unwrap() {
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
    let mut paths = losses(kept, found);
    paths.retain(|(path, _)| is_blank(found.find(path)));
    paths.iter().map(|(path, _)| exact(path)).collect()
}

#[test]
#[ignore = "needs the released binary, in $HUBSPOKE_RELEASED"]
fn a_mixed_pair_loses_nothing_that_the_released_binary_keeps() {
    let mut tally = Tally::default();
    for seed in seeds() {
        let world = world_without_functions(seed);
        let mut configuration = tempfile::Builder::new().suffix(".yaml").tempfile().unwrap();
        configuration
            .write_all(world.configuration().as_bytes())
            .unwrap();
        let released = Released { configuration };
        let converter = world.converter();
        let route = converter.routes().next().unwrap();
        let mut generator = Generator::new(route, seed);
        // Three processes start for each trip, so each world has one. The seeds cover them all.
        let trip = trips(route).nth(seed as usize % 6).unwrap();

        let objects: Vec<Node> = (0..OBJECTS)
            .map(|_| generator.object(trip.from, Style::Valid))
            .collect();
        let by_released = released.convert(&objects, trip.to);
        let by_ours = ours(&trip, &objects, trip.to);
        let edits: Vec<_> = objects
            .iter()
            .map(|object| trip.some_edit(object, &mut generator))
            .collect();
        // Each object is written back as it is, and with an edit.
        let written = |shown: &[Node]| {
            let mut written = shown.to_vec();
            for (object, edit) in shown.iter().zip(&edits) {
                written.push(
                    edit.clone()
                        .map_or(object.clone(), |(path, value)| with(object, &path, value)),
                );
            }
            written
        };
        let released_alone = released.convert(&written(&by_released), trip.from);
        let released_then_ours = ours(&trip, &written(&by_released), trip.from);
        let ours_then_released = released.convert(&written(&by_ours), trip.from);

        for (number, object) in objects.iter().enumerate() {
            let context = format!(
                "seed {seed}, {object:?}\nrules {}",
                serde_json::json!(world.spokes)
            );
            let opened = without_kept(&released_then_ours[number], None);
            if released_alone[number] == *object {
                assert_eq!(differences(object, &opened), [], "{context}");
            }
            // The two show a `listMap` with a repeated name differently. CHANGELOG.md has the cost.
            if is_shown_differently(&trip, object) {
                tally.count(Test::Skipped);
                continue;
            }
            for write in [number, OBJECTS + number] {
                let kept = &released_alone[write];
                let edit = (write >= OBJECTS).then(|| &edits[number]);
                assert_eq!(
                    lost(kept, &released_then_ours[write]),
                    [""; 0],
                    "{edit:?} to ours, {context}"
                );
                assert_eq!(
                    lost(kept, &ours_then_released[write]),
                    [""; 0],
                    "{edit:?} to the released, {context}"
                );
            }
            tally.count(Test::Held);
        }
    }
    tally.expect_tested(85);
}
