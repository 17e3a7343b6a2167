//! Long lists of steps, edited through the oldest of three versions in every way at once.
//!
//! The generated worlds have short lists. Here each step's hidden fields spell its number, so every
//! value that is lost or misplaced shows.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{World, seeds};
use crate::{Converter, engine::Report, json::Node};

/// What tells the steps apart.
#[derive(Clone, Copy, PartialEq)]
enum Identity {
    Name,
    StatedKey,
    KeyOfTheOldest,
    Nothing,
}

/// v2 adds `user` to a step, and v3 `cache`. Each version has a default that the others lack.
fn pipelines(identity: Identity, via: &str) -> Converter {
    let mut world = World::new(0);
    let text = json!({"type": "string"});
    let mut fields = json!({
        "name": text, "id": text, "image": text, "cpu": text, "wait": text, "optional": {"type": "boolean"},
        "limits": {"type": "object", "properties": {"count": {"type": "integer"}}},
        "v1": text, "v2": text, "v3": text,
    });
    for (number, hidden) in ["", "user", "cache"].into_iter().enumerate() {
        if number > 0 {
            fields[hidden] = text.clone();
        }
        let mut steps = json!({"type": "array", "items": {"type": "object", "properties": fields}});
        steps["items"]["properties"][format!("v{}", number + 1)]["default"] = "filled".into();
        if identity == Identity::KeyOfTheOldest && number == 0 {
            steps["x-kubernetes-list-type"] = "map".into();
            steps["x-kubernetes-list-map-keys"] = json!(["id"]);
        }
        let spec = json!({"type": "object", "properties": {"steps": steps}});
        world.schemas[number] = json!({"type": "object", "properties": {"spec": spec}});
    }
    let rules = match identity {
        Identity::StatedKey => json!([{"at": "spec.steps", "key": "id"}]),
        _ => json!([]),
    };
    world.spokes = [json!({"via": via, "rules": rules}), json!({"rules": rules})];
    world.converter()
}

fn step(number: usize, identity: Identity, rng: &mut Rng) -> Value {
    let mut step = json!({
        "image": format!("image{number}"),
        "cpu": rng.choice(["0.5", "1"]),
        "wait": "90s",
        "optional": rng.bool(),
    });
    match identity {
        Identity::Name => step["name"] = format!("step{number}").into(),
        Identity::StatedKey | Identity::KeyOfTheOldest => {
            step["id"] = format!("step{number}").into()
        }
        Identity::Nothing => {}
    }
    step
}

fn as_go_writes_it(step: &mut Value) {
    if step["optional"] == false {
        step.as_object_mut().unwrap().remove("optional");
    }
    if step["cpu"] == "0.5" {
        step["cpu"] = "500m".into();
    }
    step["wait"] = "1m30s".into();
    step["limits"] = json!({"count": 0});
}

/// Changes the steps, each of which has its number unless it is new.
fn edit(steps: &mut Vec<(Option<usize>, Value)>, identity: Identity, rng: &mut Rng) {
    let is_named = identity != Identity::Nothing;
    // Nameless steps may change in place, or else move. Both at once would be ambiguous.
    let changes = is_named || rng.bool();
    let is_go = rng.bool();
    for (_, step) in steps.iter_mut() {
        if is_go {
            as_go_writes_it(step);
        }
        if changes && rng.bool() {
            step["image"] = format!("{}:2", step["image"].as_str().unwrap()).into();
        }
        if is_named && rng.bool() {
            step["cpu"] = "4".into();
        }
    }
    if changes && !is_named {
        return;
    }
    steps.retain(|_| rng.u8(..4) > 0);
    for number in 100..100 + rng.usize(..3) {
        let mut stranger = step(number, identity, rng);
        stranger["cpu"] = "8".into();
        steps.insert(rng.usize(..=steps.len()), (None, stranger));
    }
    if rng.bool() {
        rng.shuffle(steps);
    }
}

/// Converts as the API server does, which fills in the defaults of the version that it was given.
fn convert(converter: &Converter, object: &Value, to: &str) -> Value {
    let object = Node::from(object);
    let route = converter.route_of(&object).unwrap();
    let from = route
        .version(&object.get("apiVersion").unwrap().as_str().unwrap()["example.com/".len()..])
        .unwrap();
    let object = from.schema.with_defaults(&object);
    route
        .convert(
            &object,
            &format!("example.com/{to}"),
            &mut Report::default(),
        )
        .unwrap()
        .to_value()
}

#[test]
fn no_hidden_field_is_lost_or_moves_to_another_step() {
    for identity in [
        Identity::Name,
        Identity::StatedKey,
        Identity::KeyOfTheOldest,
        Identity::Nothing,
    ] {
        let converters = [pipelines(identity, "v3"), pipelines(identity, "v2")];
        for seed in seeds() {
            let mut rng = Rng::with_seed(seed);
            // A key reaches only the hop that has it.
            let hops = if identity == Identity::KeyOfTheOldest {
                0
            } else {
                rng.usize(..2)
            };
            let converter = &converters[hops];
            let storage = ["v1", "v2", "v3"][rng.usize(..3)];

            let mut steps = Vec::new();
            for number in 0..rng.usize(1..12) {
                let mut step = step(number, identity, &mut rng);
                step["user"] = format!("user{number}").into();
                step["cache"] = format!("cache{number}").into();
                steps.push(step);
            }
            let created = json!({"apiVersion": "example.com/v3", "kind": "Thing", "metadata": {}, "spec": {"steps": steps}});
            let mut shown = convert(converter, &convert(converter, &created, storage), "v1");

            let seen = shown["spec"]["steps"].as_array().unwrap().iter().cloned();
            let mut steps: Vec<(Option<usize>, Value)> = (0..).map(Some).zip(seen).collect();
            edit(&mut steps, identity, &mut rng);
            shown["spec"]["steps"] = steps.iter().map(|(_, step)| step.clone()).collect();

            let read = convert(converter, &convert(converter, &shown, storage), "v3");
            let read = read["spec"]["steps"].as_array().unwrap();
            assert_eq!(read.len(), steps.len(), "seed {seed}");
            for ((number, sent), found) in steps.iter().zip(read) {
                assert_eq!(found["image"], sent["image"], "seed {seed}");
                for hidden in ["user", "cache"] {
                    let expected = number.map(|number| format!("{hidden}{number}"));
                    assert_eq!(
                        found[hidden],
                        json!(expected),
                        "seed {seed}, stored as {storage}: {shown}"
                    );
                }
            }
        }
    }
}
