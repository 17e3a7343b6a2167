//! The same description as a JSON Schema, for editors.

use serde_json::{Map, Value, json};

use super::{Of, Shape};

impl Of {
    /// Shapes go to `definitions`, since some contain themselves.
    pub(crate) fn json_schema(&self, definitions: &mut Map<String, Value>) -> Value {
        match self {
            Self::Anything => json!({}),
            Self::Text => json!({"type": "string"}),
            Self::Flag => json!({"type": "boolean"}),
            Self::Number => or_parameter(json!({"type": "number"})),
            Self::Word(words) => or_parameter(json!({"enum": words})),
            Self::List(of) => {
                let items = of.json_schema(definitions);
                json!({"type": ["array", "null"], "items": items})
            }
            Self::Map(of) => {
                let values = of.json_schema(definitions);
                json!({"type": ["object", "null"], "additionalProperties": values})
            }
            Self::Either(choices) => {
                let mut schemas = Vec::new();
                for choice in *choices {
                    schemas.push(choice.json_schema(definitions));
                }
                json!({"anyOf": schemas})
            }
            Self::Like(of) | Self::Template(of) => of.json_schema(definitions),
            Self::Shape(shape) => {
                if !definitions.contains_key(shape.name) {
                    // Holds its place, so that a shape within itself is not defined again.
                    definitions.insert(shape.name.to_owned(), Value::Null);
                    definitions[shape.name] = shape.json_schema(definitions);
                }
                json!({"$ref": format!("#/definitions/{}", shape.name)})
            }
        }
    }
}

impl Shape {
    fn json_schema(&self, definitions: &mut Map<String, Value>) -> Value {
        let mut properties = Map::new();
        let mut required = Vec::new();
        for key in self.keys {
            let mut schema = key.of.json_schema(definitions);
            schema["description"] = key.about.into();
            properties.insert(key.name.to_owned(), schema);
            if key.required {
                required.push(key.name);
            }
        }

        let types = if required.is_empty() {
            json!(["object", "null"])
        } else {
            json!("object")
        };
        json!({
            "type": types,
            "properties": properties,
            "required": required,
            "additionalProperties": false,
        })
    }
}

/// An editor sees a set before its parameters are filled in, so it must accept `$(NAME)` too.
fn or_parameter(schema: Value) -> Value {
    json!({"anyOf": [schema, {"type": "string", "pattern": "^\\$\\(.+\\)$"}]})
}
