//! Makes up a CRD of three versions, and rules with every construct between them.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use crate::{Converter, Rules};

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
    pub(super) schemas: [Value; 3],
    /// For v1 and v2. The hub is v3.
    pub(super) spokes: [Value; 2],
    /// The constructs that the rules use.
    pub(super) constructs: Vec<&'static str>,
    rng: Rng,
    names: usize,
    may_drop: bool,
}

fn of(kind: &str) -> Value {
    json!({"type": kind})
}

fn record(properties: Map<String, Value>) -> Value {
    json!({"type": "object", "properties": properties})
}

fn list(items: &Value) -> Value {
    json!({"type": "array", "items": items})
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
        let mut hub = json!({"type": "object", "properties": {"spec": world.record(3), "status": world.record(1)}});
        hub["properties"]["spec"]["properties"]["anchor"] = of("string");
        hub["properties"]["spec"]["properties"]["secret"] = of("string");
        let (v2, mut rules2) = world.root(&hub);
        rules2.push(json!({"hub": "spec.secret", "drop": true}));
        let is_via = world.rng.bool();
        world.may_drop = true;
        let (v1, rules1) = world.root(if is_via { &v2 } else { &hub });
        world.constructs.extend(is_via.then_some("via"));
        world.spokes = [
            json!({"via": if is_via { "v2" } else { "v3" }, "rules": rules1}),
            json!({"rules": rules2}),
        ];
        world.schemas = [v1, v2, hub];
        world
    }

    /// The rules, their sets and the CRD, as one file.
    pub(super) fn configuration(&self) -> String {
        let version = |(index, schema): (usize, &Value)| json!({"name": format!("v{}", index + 1), "served": true, "storage": index == 2, "schema": {"openAPIV3Schema": schema}});
        let versions: Value = self.schemas.iter().enumerate().map(version).collect();
        let crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "things.example.com"}, "spec": {"group": "example.com", "names": {"kind": "Thing"}, "versions": versions}});
        let spec = json!({"hub": "v3", "spokes": {"v1": self.spokes[0], "v2": self.spokes[1]}});
        let rules = json!({"apiVersion": "hubspoke.dev/v1", "kind": "Conversion", "metadata": {"name": "things.example.com"}, "spec": spec});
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

    fn name(&mut self) -> String {
        self.names += 1;
        format!("f{}", self.names)
    }

    fn record(&mut self, depth: usize) -> Value {
        record(
            (0..self.rng.usize(2..6))
                .map(|_| (self.name(), self.schema(depth)))
                .collect(),
        )
    }

    fn schema(&mut self, depth: usize) -> Value {
        match self.rng.u8(..if depth == 0 { 7 } else { 17 }) {
            0 | 1 => of("string"),
            2 | 3 => of("integer"),
            4 => json!({"type": "string", "enum": ["On", "Off", "Auto"], "default": "Auto"}),
            5 => json!({"type": "number", "nullable": true, "minimum": -100}),
            6 => {
                json!({"type": "array", "items": of("string"), "x-kubernetes-list-type": if self.rng.bool() { "set" } else { "atomic" }})
            }
            7 | 8 => self.record(depth - 1),
            9 => list(&self.record(depth - 1)),
            15 | 16 => {
                let mut item = self.record(depth - 1);
                item["properties"]["name"] = of("string");
                item["required"] = json!(["name"]);
                self.constructs.push("named items");
                list(&item)
            }
            10 => {
                let mut item = self.record(depth - 1);
                (item["properties"]["name"], item["required"]) = (of("string"), json!(["name"]));
                json!({"type": "array", "items": item, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]})
            }
            11 => json!({"type": "object", "additionalProperties": self.record(depth - 1)}),
            12 => json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}),
            13 => list(&of("integer")),
            _ => {
                let mut atomic = self.record(depth - 1);
                atomic["x-kubernetes-map-type"] = "atomic".into();
                atomic
            }
        }
    }

    fn root(&mut self, parent: &Value) -> (Value, Vec<Value>) {
        let (mut schema, mut rules) = (parent.clone(), Vec::new());
        for part in ["spec", "status"] {
            let (inner, nested) = self.derive(&parent["properties"][part]);
            schema["properties"][part] = inner;
            rules.push(json!({"at": part, "rules": nested}));
        }
        if self.rng.bool() {
            let (name, map) = (
                self.name(),
                if self.rng.bool() {
                    "labels"
                } else {
                    "annotations"
                },
            );
            schema["properties"]["spec"]["properties"][&name] = of("string");
            rules.push(
                json!({"spoke": format!("spec.{name}"), "hub": format!("metadata.{map}[\"example.com/{name}\"]")}),
            );
            self.constructs.push(map);
        }
        (schema, rules)
    }

    /// An older form of a record, and the rules between the two.
    fn derive(&mut self, parent: &Value) -> (Value, Vec<Value>) {
        let (mut fields, mut rules, wrapper) = (Map::new(), Vec::new(), self.name());
        let mut pending: Vec<(String, Value)> = parent["properties"]
            .as_object()
            .unwrap()
            .clone()
            .into_iter()
            .collect();
        while let Some((name, schema)) = pending.pop() {
            let (new, is_fixed) = (self.name(), matches!(name.as_str(), "name" | "anchor"));
            let twin = pending
                .iter()
                .position(|(other, kind)| *kind == schema && other.starts_with('f'));
            let construct = match (if is_fixed { 0 } else { self.rng.u8(..14) }, twin) {
                _ if name.starts_with("secret") => "hidden",
                (1 | 2, _) => "hidden",
                (3, _) => {
                    fields.entry(&wrapper).or_insert_with(|| record(Map::new()))["properties"]
                        [&new] = schema;
                    rules.push(json!({"spoke": format!("{wrapper}.{new}"), "hub": name}));
                    "move"
                }
                (4, _) => {
                    rules.push(json!({"use": "renamed", "with": {"from": new, "to": name}}));
                    fields.insert(new, schema);
                    "set"
                }
                (5, Some(twin)) => {
                    let other = pending.remove(twin).0;
                    rules.extend([
                        json!({"spoke": name, "hub": other}),
                        json!({"spoke": other, "hub": name}),
                    ]);
                    fields.extend([(name, schema.clone()), (other, schema)]);
                    "swap"
                }
                (6, Some(twin)) if schema == of("string") => {
                    let (other, splits) = (pending.remove(twin).0, self.rng.bool());
                    rules.push(json!({"spoke": new, "hub": [name, other], "as": if splits { json!({"split": ":"}) } else { json!("copy") }}));
                    fields.insert(new, schema);
                    if splits { "split into fields" } else { "copy" }
                }
                (0 | 5 | 6, _) => {
                    let mut schema = schema;
                    if !is_fixed && schema == of("string") && self.rng.u8(..3) == 0 {
                        schema["default"] = format!("default of {new}").into();
                    }
                    fields.insert(name, schema);
                    "copied"
                }
                _ => {
                    let spoke = if self.rng.bool() { new } else { name.clone() };
                    let (construct, old, mut rule) = self.change(&schema);
                    let suffix = |rule: &Value, side: &str| {
                        rule[side].as_str().unwrap_or_default().to_owned()
                    };
                    (rule["spoke"], rule["hub"]) = (
                        json!(spoke.clone() + &suffix(&rule, "spoke")),
                        json!(name + &suffix(&rule, "hub")),
                    );
                    if construct == "coalesce" {
                        let second = self.name();
                        rule["spoke"] = json!([spoke, second]);
                        fields.insert(second, old.clone());
                    }
                    rules.push(rule);
                    fields.insert(spoke, old);
                    construct
                }
            };
            self.constructs.push(construct);
        }
        let (name, own) = (self.name(), self.schema(1));
        let (construct, schema, rule) = match self.rng.u8(..8) {
            0 => (
                "constant",
                of("string"),
                Some(json!({"spoke": name, "value": "a"})),
            ),
            1 => (
                "computed",
                of("string"),
                Some(json!({"spoke": name, "cel": "object.metadata.?namespace"})),
            ),
            _ => ("spoke's own", own, None),
        };
        self.constructs.push(construct);
        fields.insert(name, schema);
        rules.extend(rule);
        // A field that a later spoke copied would be lost there too, so only the last has these.
        if self.may_drop && self.rng.u8(..4) == 0 {
            let name = format!("secret{}", self.name());
            rules.push(json!({"spoke": name, "drop": true}));
            fields.insert(name, of("string"));
            self.constructs.push("drop");
        }
        let mut schema = parent.clone();
        schema["properties"] = fields.into();
        (schema, rules)
    }

    /// The old schema of a field, and its rule. Paths in the rule are suffixes.
    fn change(&mut self, schema: &Value) -> (&'static str, Value, Value) {
        let by = |name: &'static str, old: Value, how: Value| (name, old, json!({"as": how}));
        let (roll, item, values) = (
            self.rng.u8(..),
            &schema["items"],
            &schema["additionalProperties"],
        );
        match schema["type"].as_str().unwrap() {
            "integer" => match roll % 9 {
                0 => by("durationSeconds", of("string"), json!("durationSeconds")),
                1 => by("duration", of("string"), json!({"duration": "ms"})),
                2 => by("quantity", of("string"), json!({"quantity": "Mi"})),
                3 => by("scale", of("number"), json!({"scale": 1000})),
                4 => by(
                    "stringNumber",
                    json!({"type": "string", "default": "7"}),
                    json!("stringNumber"),
                ),
                5 => by(
                    "cel",
                    of("integer"),
                    json!({"cel": {"toHub": "self / 2", "toSpoke": "self * 2"}}),
                ),
                6 => by("function", of("string"), json!({"function": "hex"})),
                7 => by(
                    "firstOf",
                    of("string"),
                    json!({"firstOf": [{"table": [{"spoke": "web", "hub": -1}]}, "durationSeconds"]}),
                ),
                _ => (
                    "whenAbsent",
                    of("integer"),
                    json!({"whenAbsent": {"spoke": 30}}),
                ),
            },
            "string" if schema["enum"].is_array() => match roll % 2 {
                0 => by(
                    "table",
                    of("boolean"),
                    json!({"table": [{"spoke": true, "hub": "On"}, {"spoke": false, "hub": "Off"}]}),
                ),
                _ => by(
                    "enum",
                    json!({"type": "string", "default": "web"}),
                    json!({"enum": {"web": "On"}}),
                ),
            },
            "string" => match roll % 5 {
                0 => by("apiGroup", of("string"), json!({"apiGroup": "v1"})),
                1 => by("coalesce", of("string"), json!("coalesce")),
                2 => by(
                    "reverse",
                    list(&of("string")),
                    json!({"reverse": "itemList"}),
                ),
                3 => by(
                    "parts",
                    list(&of("integer")),
                    json!({"reverse": [{"split": ","}, {"parts": ["stringNumber", "stringNumber"]}]}),
                ),
                _ => by(
                    "siblings",
                    of("string"),
                    json!({"cel": {"toHub": "has(parent.name) ? parent.name + self : self", "toSpoke": "self"}}),
                ),
            },
            "array" if *item == of("string") => by("split", of("string"), json!({"split": ","})),
            "array" if *item == of("integer") => {
                by("each", list(&of("string")), json!({"each": "stringNumber"}))
            }
            "array" if item["properties"].is_object() => {
                match (
                    roll % 5,
                    item["properties"]
                        .as_object()
                        .unwrap()
                        .iter()
                        .next()
                        .unwrap(),
                ) {
                    (0, _) => by("itemList", item.clone(), json!("itemList")),
                    (1, _) if item["properties"]["name"].is_object() => {
                        let mut value = record(item["properties"].as_object().unwrap().clone());
                        value["properties"].as_object_mut().unwrap().remove("name");
                        by(
                            "listMap",
                            json!({"type": "object", "additionalProperties": value}),
                            json!({"reverse": {"listMap": "name"}}),
                        )
                    }
                    (2, (branch, inner))
                        if !item["properties"]["name"].is_object() && inner["nullable"] != true =>
                    {
                        (
                            "union",
                            list(inner),
                            json!({"spoke": "[]", "hub": format!("[].{branch}")}),
                        )
                    }
                    _ => {
                        let (old_item, rules) = self.derive(item);
                        let mut old = if roll > 128 {
                            schema.clone()
                        } else {
                            list(item)
                        };
                        old["items"] = old_item;
                        if roll < 64 {
                            old["items"]["required"] = json!([]);
                        }
                        (
                            "items",
                            old,
                            json!({"spoke": "[]", "hub": "[]", "rules": rules}),
                        )
                    }
                }
            }
            "object" if values["properties"].is_object() => {
                let (old, rules) = self.derive(values);
                (
                    "values",
                    json!({"type": "object", "additionalProperties": old}),
                    json!({"spoke": ".*", "hub": ".*", "rules": rules}),
                )
            }
            "object" if schema["properties"].is_object() => {
                let (old, rules) = self.derive(schema);
                if roll > 64 {
                    ("nested", old, json!({"rules": rules}))
                } else {
                    by("scope", old, json!({"rules": rules}))
                }
            }
            "object" => match roll % 3 {
                0 => by("json", of("string"), json!("json")),
                1 => by("yaml", of("string"), json!("yaml")),
                _ => ("recursion", schema.clone(), json!({"use": "tree"})),
            },
            _ if roll > 128 => (
                "null",
                json!({"type": "number", "minimum": -100}),
                json!({}),
            ),
            _ => ("rename", schema.clone(), json!({})),
        }
    }
}
