//! Decides what form a field's value used to have. Every built-in conversion is here.

use serde_json::{Value, json};

use super::{
    World,
    schemas::{list_of, map_of, of, struct_of},
};

/// Where a roll of one byte is cut, for the choices that are not even.
const QUARTER: u8 = 64;
const HALF: u8 = 128;

pub(super) struct Change {
    pub(super) construct: &'static str,
    pub(super) old_schema: Value,
    /// Its paths, if it has any, go on from the field's name: `[]`, or `.*`.
    pub(super) rule: Value,
}

impl World {
    pub(super) fn some_change(&mut self, schema: &Value) -> Change {
        let roll = self.rng.u8(..);
        match schema["type"].as_str().unwrap() {
            "integer" => of_integer(roll),
            "string" if schema["enum"].is_array() => of_enum(roll),
            "string" => of_string(roll),
            "array" if schema["items"] == of("string") => {
                converted("split", of("string"), json!({"split": ","}))
            }
            "array" if schema["items"] == of("integer") => converted(
                "each",
                list_of(&of("string")),
                json!({"each": "stringNumber"}),
            ),
            "array" if schema["items"]["properties"].is_object() => {
                self.change_of_struct_list(schema, roll)
            }
            "object" => self.change_of_object(schema, roll),
            // What is left is a number that can be `null`.
            _ if roll > HALF => ruled(
                "null",
                json!({"type": "number", "minimum": -100}),
                json!({}),
            ),
            _ => ruled("rename", schema.clone(), json!({})),
        }
    }

    fn change_of_struct_list(&mut self, list: &Value, roll: u8) -> Change {
        let item = &list["items"];
        let fields = item["properties"].as_object().unwrap();
        let is_named = fields.contains_key("name");
        let (first_name, first_schema) = fields.iter().next().unwrap();
        match roll % 5 {
            0 => converted("itemList", item.clone(), json!("itemList")),
            1 if is_named => {
                let mut fields = fields.clone();
                fields.remove("name");
                let old_map = map_of(&struct_of(fields));
                converted("listMap", old_map, json!({"reverse": {"listMap": "name"}}))
            }
            // Each item used to be what is now its first field.
            2 if !is_named && first_schema["nullable"] != true => {
                let rule = json!({"spoke": "[]", "hub": format!("[].{first_name}")});
                ruled("union", list_of(first_schema), rule)
            }
            _ => {
                let older = self.older_struct(item);
                // The older list may lack the key, and its items may even lack their name.
                let mut old_list = if roll > HALF {
                    list.clone()
                } else {
                    list_of(item)
                };
                old_list["items"] = older.schema;
                if roll < QUARTER {
                    old_list["items"]["required"] = json!([]);
                }
                let rule = json!({"spoke": "[]", "hub": "[]", "rules": older.rules});
                ruled("items", old_list, rule)
            }
        }
    }

    fn change_of_object(&mut self, schema: &Value, roll: u8) -> Change {
        let values = &schema["additionalProperties"];
        if values["properties"].is_object() {
            let older = self.older_struct(values);
            let rule = json!({"spoke": ".*", "hub": ".*", "rules": older.rules});
            return ruled("values", map_of(&older.schema), rule);
        }
        if schema["properties"].is_object() {
            let older = self.older_struct(schema);
            let rules = json!({"rules": older.rules});
            return if roll > QUARTER {
                ruled("nested", older.schema, rules)
            } else {
                converted("scope", older.schema, rules)
            };
        }
        match roll % 3 {
            0 => converted("json", of("string"), json!("json")),
            1 => converted("yaml", of("string"), json!("yaml")),
            _ => ruled("recursion", schema.clone(), json!({"use": "tree"})),
        }
    }
}

fn of_integer(roll: u8) -> Change {
    match roll % 9 {
        0 => converted("durationSeconds", of("string"), json!("durationSeconds")),
        1 => converted("duration", of("string"), json!({"duration": "ms"})),
        2 => converted("quantity", of("string"), json!({"quantity": "Mi"})),
        3 => converted("scale", of("number"), json!({"scale": 1000})),
        4 => {
            let defaulted = json!({"type": "string", "default": "7"});
            converted("stringNumber", defaulted, json!("stringNumber"))
        }
        5 => {
            let lossy = json!({"toHub": "self / 2", "toSpoke": "self * 2"});
            converted("cel", of("integer"), json!({"cel": lossy}))
        }
        6 => converted("function", of("string"), json!({"function": "hex"})),
        7 => {
            let choices = json!([{"table": [{"spoke": "web", "hub": -1}]}, "durationSeconds"]);
            converted("firstOf", of("string"), json!({"firstOf": choices}))
        }
        _ => ruled(
            "whenAbsent",
            of("integer"),
            json!({"whenAbsent": {"spoke": 30}}),
        ),
    }
}

fn of_enum(roll: u8) -> Change {
    if roll.is_multiple_of(2) {
        let rows = json!([{"spoke": true, "hub": "On"}, {"spoke": false, "hub": "Off"}]);
        converted("table", of("boolean"), json!({"table": rows}))
    } else {
        let defaulted = json!({"type": "string", "default": "web"});
        converted("enum", defaulted, json!({"enum": {"web": "On"}}))
    }
}

fn of_string(roll: u8) -> Change {
    match roll % 5 {
        0 => converted("apiGroup", of("string"), json!({"apiGroup": "v1"})),
        1 => converted("coalesce", of("string"), json!("coalesce")),
        2 => converted(
            "reverse",
            list_of(&of("string")),
            json!({"reverse": "itemList"}),
        ),
        3 => {
            let chain = json!([{"split": ","}, {"parts": ["stringNumber", "stringNumber"]}]);
            converted("parts", list_of(&of("integer")), json!({"reverse": chain}))
        }
        _ => {
            let to_hub = "has(parent.name) ? parent.name + self : self";
            let conversion = json!({"cel": {"toHub": to_hub, "toSpoke": "self"}});
            converted("siblings", of("string"), conversion)
        }
    }
}

/// By a rule that has nothing but `as`.
fn converted(construct: &'static str, old_schema: Value, conversion: Value) -> Change {
    ruled(construct, old_schema, json!({"as": conversion}))
}

fn ruled(construct: &'static str, old_schema: Value, rule: Value) -> Change {
    Change {
        construct,
        old_schema,
        rule,
    }
}
