//! Long lists of steps, edited through the oldest of three versions in every way at once.
//!
//! The generated worlds have short lists. Here each step's hidden fields spell its number, so every
//! value that is lost or misplaced shows.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{VERSIONS, World, seeds};
use crate::{
    Converter,
    engine::{Report, split_api_version},
    json::Node,
};

/// v2 adds the first to a step, and v3 the second.
const HIDDEN_FIELDS: [&str; 2] = ["user", "cache"];
/// A pipeline starts with fewer steps than this.
const STEPS: usize = 12;
/// The steps that an edit adds are numbered from here, well past the others.
const FIRST_STRANGER: usize = 100;

/// What tells the steps apart.
#[derive(Clone, Copy, PartialEq)]
enum Identity {
    Name,
    StatedKey,
    KeyOfTheOldest,
    Nothing,
}

/// A step as the client of v1 has it.
struct Step {
    /// `None` for one that the client added.
    number: Option<usize>,
    value: Value,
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
            let converter = match identity {
                // A key reaches only the hop that has it.
                Identity::KeyOfTheOldest => &converters[0],
                _ => &converters[rng.usize(..converters.len())],
            };
            edit_a_pipeline(converter, identity, seed, &mut rng);
        }
    }
}

/// Creates one in v3, edits it in v1, and reads it in v3.
fn edit_a_pipeline(converter: &Converter, identity: Identity, seed: u64, rng: &mut Rng) {
    let storage = VERSIONS[rng.usize(..VERSIONS.len())];
    let stored = convert(converter, &some_pipeline(identity, rng), storage);
    let mut shown = convert(converter, &stored, "v1");

    let mut steps = Vec::new();
    for (number, value) in shown["spec"]["steps"]
        .as_array()
        .unwrap()
        .iter()
        .enumerate()
    {
        steps.push(Step {
            number: Some(number),
            value: value.clone(),
        });
    }
    edit(&mut steps, identity, rng);
    shown["spec"]["steps"] = steps.iter().map(|step| step.value.clone()).collect();

    let read = convert(converter, &convert(converter, &shown, storage), "v3");
    let read = read["spec"]["steps"].as_array().unwrap();
    assert_eq!(read.len(), steps.len(), "seed {seed}");
    for (sent, found) in steps.iter().zip(read) {
        assert_eq!(found["image"], sent.value["image"], "seed {seed}");
        for hidden in HIDDEN_FIELDS {
            let expected = json!(sent.number.map(|number| format!("{hidden}{number}")));
            assert_eq!(
                found[hidden], expected,
                "seed {seed}, stored as {storage}: {shown}"
            );
        }
    }
}

/// v1 leads to `via`. Each version has a default that the others lack, on the field of its own name.
fn pipelines(identity: Identity, via: &str) -> Converter {
    let mut world = World::new(0);
    let text = json!({"type": "string"});
    for (age, version) in VERSIONS.into_iter().enumerate() {
        let mut fields = json!({
            "name": text, "id": text, "image": text, "cpu": text, "wait": text,
            "optional": {"type": "boolean"},
            "limits": {"type": "object", "properties": {"count": {"type": "integer"}}},
            "v1": text, "v2": text, "v3": text,
        });
        fields[version]["default"] = "filled".into();
        for hidden in &HIDDEN_FIELDS[..age] {
            fields[hidden] = text.clone();
        }
        let mut steps = json!({"type": "array", "items": {"type": "object", "properties": fields}});
        if identity == Identity::KeyOfTheOldest && version == "v1" {
            steps["x-kubernetes-list-type"] = "map".into();
            steps["x-kubernetes-list-map-keys"] = json!(["id"]);
        }
        let spec = json!({"type": "object", "properties": {"steps": steps}});
        world.schemas[age] = json!({"type": "object", "properties": {"spec": spec}});
    }
    let rules = match identity {
        Identity::StatedKey => json!([{"at": "spec.steps", "key": "id"}]),
        _ => json!([]),
    };
    world.spokes = [json!({"via": via, "rules": rules}), json!({"rules": rules})];
    world.converter()
}

fn some_pipeline(identity: Identity, rng: &mut Rng) -> Value {
    let mut steps = Vec::new();
    for number in 0..rng.usize(1..STEPS) {
        let mut step = some_step(number, identity, rng);
        for hidden in HIDDEN_FIELDS {
            step[hidden] = format!("{hidden}{number}").into();
        }
        steps.push(step);
    }
    json!({"apiVersion": "example.com/v3", "kind": "Thing", "metadata": {}, "spec": {"steps": steps}})
}

fn some_step(number: usize, identity: Identity, rng: &mut Rng) -> Value {
    let mut step = json!({
        "image": format!("image{number}"),
        "cpu": rng.choice(["0.5", "1"]),
        "wait": "90s",
        "optional": rng.bool(),
    });
    let name = json!(format!("step{number}"));
    match identity {
        Identity::Name => step["name"] = name,
        Identity::StatedKey | Identity::KeyOfTheOldest => step["id"] = name,
        Identity::Nothing => {}
    }
    step
}

fn edit(steps: &mut Vec<Step>, identity: Identity, rng: &mut Rng) {
    let is_named = identity != Identity::Nothing;
    // Nameless steps may change in place, or else move. Both at once would be ambiguous.
    let changes = is_named || rng.bool();
    let moves = is_named || !changes;
    let is_go = rng.bool();
    for Step { value, .. } in steps.iter_mut() {
        if is_go {
            as_go_writes_it(value);
        }
        if changes && rng.bool() {
            value["image"] = format!("{}:2", value["image"].as_str().unwrap()).into();
        }
        if is_named && rng.bool() {
            value["cpu"] = "4".into();
        }
    }
    if moves {
        rearrange(steps, identity, rng);
    }
}

/// Removes some steps, adds some, and may shuffle them.
fn rearrange(steps: &mut Vec<Step>, identity: Identity, rng: &mut Rng) {
    steps.retain(|_| rng.u8(..4) > 0);
    for number in FIRST_STRANGER..FIRST_STRANGER + rng.usize(..3) {
        let mut value = some_step(number, identity, rng);
        // So that it is not taken for a removed step with another image.
        value["cpu"] = "8".into();
        steps.insert(
            rng.usize(..=steps.len()),
            Step {
                number: None,
                value,
            },
        );
    }
    if rng.bool() {
        rng.shuffle(steps);
    }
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

/// Converts as the API server does, which fills in the defaults of the version that it was given.
fn convert(converter: &Converter, object: &Value, to: &str) -> Value {
    let object = Node::from(object);
    let route = converter.route_of(&object).unwrap();
    let (group, from) = split_api_version(object.api_version().unwrap());
    let defaulted = route.version(from).unwrap().schema.with_defaults(&object);
    let converted = route.convert(&defaulted, &format!("{group}/{to}"), &mut Report::default());
    converted.unwrap().to_value()
}
