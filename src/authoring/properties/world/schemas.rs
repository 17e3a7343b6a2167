//! Makes up schemas, with every kind of list and map that the API server tells apart.

use serde_json::{Map, Value, json};

use super::World;

/// The arms of [`World::some_schema`] that do not nest, and all of them.
const FLAT_KINDS: u8 = 7;
const KINDS: u8 = 17;

impl World {
    pub(super) fn some_struct(&mut self, depth: usize) -> Value {
        let mut fields = Map::new();
        for _ in 0..self.rng.usize(2..6) {
            let name = self.new_name();
            fields.insert(name, self.some_schema(depth));
        }
        struct_of(fields)
    }

    pub(super) fn some_schema(&mut self, depth: usize) -> Value {
        match self.rng.u8(..if depth == 0 { FLAT_KINDS } else { KINDS }) {
            0 | 1 => of("string"),
            2 | 3 => of("integer"),
            4 => json!({"type": "string", "enum": ["On", "Off", "Auto"], "default": "Auto"}),
            5 => json!({"type": "number", "nullable": true, "minimum": -100}),
            6 => {
                let mut list = list_of(&of("string"));
                let list_type = if self.rng.bool() { "set" } else { "atomic" };
                list["x-kubernetes-list-type"] = list_type.into();
                list
            }
            7 | 8 => self.some_struct(depth - 1),
            9 => list_of(&self.some_struct(depth - 1)),
            10 => {
                let mut list = list_of(&self.named_struct(depth - 1));
                list["x-kubernetes-list-type"] = "map".into();
                list["x-kubernetes-list-map-keys"] = json!(["name"]);
                list
            }
            11 => map_of(&self.some_struct(depth - 1)),
            12 => json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}),
            13 => list_of(&of("integer")),
            14 => {
                let mut atomic = self.some_struct(depth - 1);
                atomic["x-kubernetes-map-type"] = "atomic".into();
                atomic
            }
            _ => {
                self.constructs.push("named items");
                list_of(&self.named_struct(depth - 1))
            }
        }
    }

    fn named_struct(&mut self, depth: usize) -> Value {
        let mut item = self.some_struct(depth);
        item["properties"]["name"] = of("string");
        item["required"] = json!(["name"]);
        item
    }
}

pub(super) fn of(type_name: &str) -> Value {
    json!({"type": type_name})
}

pub(super) fn struct_of(properties: Map<String, Value>) -> Value {
    json!({"type": "object", "properties": properties})
}

pub(super) fn list_of(items: &Value) -> Value {
    json!({"type": "array", "items": items})
}

pub(super) fn map_of(values: &Value) -> Value {
    json!({"type": "object", "additionalProperties": values})
}
