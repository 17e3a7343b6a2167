//! Makes up a CRD of three versions, and rules with every construct between them.
//!
//! It works backwards in time. [`schemas`] makes up the hub, v3. Then [`older`] derives v2 from it, and
//! v1 from either, by hiding, moving and [changing](changes) fields. It writes the rule for each step
//! as it takes it, so the rules are right by construction.
//!
//! Fields are called `f1`, `f2` and so on, but for three that tests look for: `spec.anchor` is the same
//! in every version, so is an item's `name`, and whatever starts with `secret` is dropped.

mod changes;
mod older;
mod schemas;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::{Converter, Rules};
use schemas::of;

pub(super) const VERSIONS: [&str; 3] = ["v1", "v2", "v3"];
const HUB: &str = "v3";

/// How deep structs nest. A shallow status keeps the objects small.
const SPEC_DEPTH: usize = 3;
const STATUS_DEPTH: usize = 1;

/// `tree` uses itself, and names the keys that the generator gives to maps.
const LIBRARY: &str = "
apiVersion: hubspoke.dev/v1
kind: RuleLibrary
metadata: {name: sets}
spec:
  sets:
    renamed:
      params: {from: null, to: null}
      rules: [{spoke: $(from), hub: $(to)}]
    tree:
      rules:
        - {spoke: key0, hub: key2}
        - {at: '[\"example.com/key\"]', use: tree}
";

pub(super) struct World {
    /// For each of [`VERSIONS`].
    pub(super) schemas: [Value; 3],
    /// For v1 and v2. The first rule of each has those for `spec` nested in it.
    pub(super) spokes: [Value; 2],
    /// The constructs that the rules use.
    pub(super) constructs: Vec<&'static str>,
    rng: Rng,
    /// How many fields have been named.
    names: usize,
    /// Only v1 drops fields of its own. One that v2 dropped and v1 copied would be lost in v1 too.
    may_drop: bool,
}

impl World {
    pub(super) fn new(seed: u64) -> Self {
        let mut world = Self {
            schemas: Default::default(),
            spokes: Default::default(),
            constructs: Vec::new(),
            rng: Rng::with_seed(seed),
            names: 0,
            may_drop: false,
        };
        let mut spec = world.some_struct(SPEC_DEPTH);
        spec["properties"]["anchor"] = of("string");
        spec["properties"]["secret"] = of("string");
        let status = world.some_struct(STATUS_DEPTH);
        let hub = json!({"type": "object", "properties": {"spec": spec, "status": status}});

        let mut v2 = world.older_version(&hub);
        v2.rules.push(json!({"hub": "spec.secret", "drop": true}));

        let (via, parent) = if world.rng.bool() {
            ("v2", &v2.schema)
        } else {
            (HUB, &hub)
        };
        if via != HUB {
            world.constructs.push("via");
        }
        world.may_drop = true;
        let v1 = world.older_version(parent);

        world.spokes = [
            json!({"via": via, "rules": v1.rules}),
            json!({"rules": v2.rules}),
        ];
        world.schemas = [v1.schema, v2.schema, hub];
        world
    }

    /// The rules, their sets and the CRD, as one file.
    pub(super) fn configuration(&self) -> String {
        let mut versions = Vec::new();
        for (name, schema) in VERSIONS.into_iter().zip(&self.schemas) {
            versions.push(json!({
                "name": name,
                "served": true,
                "storage": name == HUB,
                "schema": {"openAPIV3Schema": schema},
            }));
        }
        let crd = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": "things.example.com"},
            "spec": {"group": "example.com", "names": {"kind": "Thing"}, "versions": versions},
        });
        let rules = json!({
            "apiVersion": "hubspoke.dev/v1",
            "kind": "Conversion",
            "metadata": {"name": "things.example.com"},
            "spec": {"hub": HUB, "spokes": {"v1": self.spokes[0], "v2": self.spokes[1]}},
        });
        format!("{rules}\n---{LIBRARY}---\n{crd}")
    }

    pub(super) fn converter(&self) -> Converter {
        Converter::builder()
            .function(
                "hex",
                |text: String| u32::from_str_radix(&text, 16),
                |number: u32| Ok::<_, String>(format!("{number:x}")),
            )
            .rules(Rules::from_yaml(&self.configuration()).unwrap())
            .build()
            .unwrap()
    }

    fn new_name(&mut self) -> String {
        self.names += 1;
        format!("f{}", self.names)
    }
}
