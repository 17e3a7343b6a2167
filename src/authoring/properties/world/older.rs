//! Derives the older form of a struct, and the rules between the two. It decides where each field was.

use serde_json::{Map, Value, json};

use super::{
    World,
    schemas::{of, struct_of},
};

/// A schema, and the rules from it to the one that it was derived from.
pub(super) struct Older {
    pub(super) schema: Value,
    pub(super) rules: Vec<Value>,
}

/// An older struct in the making.
struct Draft {
    /// The newer struct's fields that are yet to be placed, with their schemas.
    pending: Vec<(String, Value)>,
    fields: Map<String, Value>,
    rules: Vec<Value>,
    /// The name of the struct that moved fields were in.
    wrapper: String,
}

impl World {
    pub(super) fn older_version(&mut self, parent: &Value) -> Older {
        let mut schema = parent.clone();
        let mut rules = Vec::new();
        for part in ["spec", "status"] {
            let older = self.older_struct(&parent["properties"][part]);
            schema["properties"][part] = older.schema;
            rules.push(json!({"at": part, "rules": older.rules}));
        }
        // A field that became a label or an annotation.
        if self.rng.bool() {
            let name = self.new_name();
            let map = if self.rng.bool() {
                "labels"
            } else {
                "annotations"
            };
            schema["properties"]["spec"]["properties"][&name] = of("string");
            rules.push(json!({
                "spoke": format!("spec.{name}"),
                "hub": format!("metadata.{map}[\"example.com/{name}\"]"),
            }));
            self.constructs.push(map);
        }
        Older { schema, rules }
    }

    pub(super) fn older_struct(&mut self, newer: &Value) -> Older {
        let mut draft = Draft {
            pending: Vec::from_iter(newer["properties"].as_object().unwrap().clone()),
            fields: Map::new(),
            rules: Vec::new(),
            wrapper: self.new_name(),
        };
        while let Some((name, schema)) = draft.pending.pop() {
            let construct = self.place_field(name, schema, &mut draft);
            self.constructs.push(construct);
        }
        self.add_own_field(&mut draft);
        if self.may_drop && self.rng.u8(..4) == 0 {
            let name = format!("secret{}", self.new_name());
            draft.rules.push(json!({"spoke": name, "drop": true}));
            draft.fields.insert(name, of("string"));
            self.constructs.push("drop");
        }

        let mut schema = newer.clone();
        schema["properties"] = draft.fields.into();
        Older {
            schema,
            rules: draft.rules,
        }
    }

    /// Decides what one field of the newer struct used to be, and names the construct for that.
    fn place_field(&mut self, name: String, mut schema: Value, draft: &mut Draft) -> &'static str {
        let old_name = self.new_name();
        if name == "name" || name == "anchor" {
            draft.fields.insert(name, schema);
            return "copied";
        }
        let is_string = schema == of("string");
        // Another made-up field with the same schema, for the constructs that take two.
        let mut others = draft.pending.iter();
        let twin = others.position(|other| other.0.starts_with('f') && other.1 == schema);

        match (self.rng.u8(..14), twin) {
            _ if name.starts_with("secret") => "hidden",
            (1 | 2, _) => "hidden",
            (3, _) => {
                let wrapper = draft.fields.entry(&draft.wrapper);
                wrapper.or_insert(struct_of(Map::new()))["properties"][&old_name] = schema;
                let old_path = format!("{}.{old_name}", draft.wrapper);
                draft.rules.push(json!({"spoke": old_path, "hub": name}));
                "move"
            }
            (4, _) => {
                let arguments = json!({"from": old_name, "to": name});
                draft
                    .rules
                    .push(json!({"use": "renamed", "with": arguments}));
                draft.fields.insert(old_name, schema);
                "set"
            }
            (5, Some(twin)) => {
                let (twin, _) = draft.pending.remove(twin);
                draft.rules.push(json!({"spoke": name, "hub": twin}));
                draft.rules.push(json!({"spoke": twin, "hub": name}));
                draft.fields.insert(name, schema.clone());
                draft.fields.insert(twin, schema);
                "swap"
            }
            (6, Some(twin)) if is_string => {
                let (twin, _) = draft.pending.remove(twin);
                let (construct, conversion) = if self.rng.bool() {
                    ("split into fields", json!({"split": ":"}))
                } else {
                    ("copy", json!("copy"))
                };
                let rule = json!({"spoke": old_name, "hub": [name, twin], "as": conversion});
                draft.rules.push(rule);
                draft.fields.insert(old_name, schema);
                construct
            }
            (0 | 5 | 6, _) => {
                if is_string && self.rng.u8(..3) == 0 {
                    schema["default"] = format!("default of {old_name}").into();
                }
                draft.fields.insert(name, schema);
                "copied"
            }
            _ => {
                let old_name = if self.rng.bool() {
                    old_name
                } else {
                    name.clone()
                };
                self.place_changed_field(old_name, &name, &schema, draft)
            }
        }
    }

    fn place_changed_field(
        &mut self,
        old_name: String,
        name: &str,
        schema: &Value,
        draft: &mut Draft,
    ) -> &'static str {
        let change = self.some_change(schema);
        let mut rule = change.rule;
        for (side, field) in [("spoke", old_name.as_str()), ("hub", name)] {
            let suffix = rule[side].as_str().unwrap_or_default();
            rule[side] = format!("{field}{suffix}").into();
        }
        if rule["as"] == "coalesce" {
            let second = self.new_name();
            rule["spoke"] = json!([old_name, second]);
            draft.fields.insert(second, change.old_schema.clone());
        }
        draft.rules.push(rule);
        draft.fields.insert(old_name, change.old_schema);
        change.construct
    }

    /// One that the newer struct lacks.
    fn add_own_field(&mut self, draft: &mut Draft) {
        let name = self.new_name();
        let any_schema = self.some_schema(1);
        let (construct, schema) = match self.rng.u8(..8) {
            0 => {
                draft.rules.push(json!({"spoke": name, "value": "a"}));
                ("constant", of("string"))
            }
            1 => {
                let rule = json!({"spoke": name, "cel": "object.metadata.?namespace"});
                draft.rules.push(rule);
                ("computed", of("string"))
            }
            _ => ("spoke's own", any_schema),
        };
        self.constructs.push(construct);
        draft.fields.insert(name, schema);
    }
}
