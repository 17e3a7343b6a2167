//! Reads an OpenAPI schema as Kubernetes understands it.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::{Limits, Schema, Type};

impl Schema {
    /// The schema of a whole object. Of its metadata, only labels and annotations are looked into.
    pub(crate) fn root(source: &Value) -> Self {
        let mut schema = if source.is_object() {
            Self::parse(source, false)
        } else {
            Self { preserves_unknown: true, ..Self::default() }
        };
        schema.of_type = Type::Object;
        schema.atomic = false;
        schema.add_resource_fields();
        schema.sealed()
    }

    fn parse(source: &Value, in_preserving_list: bool) -> Self {
        let flag = |name: &str| source[name] == true;
        let of_type = match source["type"].as_str() {
            _ if flag("x-kubernetes-int-or-string") => Type::IntOrString,
            Some("boolean") => Type::Boolean,
            Some("integer") => Type::Integer,
            Some("number") => Type::Number,
            Some("string") => Type::String,
            Some("array") => Type::Array,
            Some("object") => Type::Object,
            _ => Type::Any,
        };
        let preserves_unknown = in_preserving_list || flag("x-kubernetes-preserve-unknown-fields");
        let properties = source["properties"].as_object().into_iter().flatten();
        let mut keys: Vec<_> = strings(&source["x-kubernetes-list-map-keys"]).map(Into::into).collect();
        keys.sort();
        let mut schema = Self {
            of_type,
            nullable: flag("nullable"),
            properties: properties.map(|(name, child)| (name.as_str().into(), Self::parse(child, false))).collect(),
            values: match &source["additionalProperties"] {
                Value::Bool(true) => Some(Box::new(Self::parse(&json!({"nullable": true}), true))),
                values => values.is_object().then(|| Box::new(Self::parse(values, false))),
            },
            items: source.get("items").map(|items| Box::new(Self::parse(items, preserves_unknown))),
            preserves_unknown,
            atomic: source["x-kubernetes-map-type"] == "atomic",
            list_keys: match source["x-kubernetes-list-type"].as_str() {
                Some("map") if !keys.is_empty() => Some(keys),
                Some("set") => Some(Vec::new()),
                _ => None,
            },
            required: strings(&source["required"]).map(str::to_owned).collect(),
            default: source.get("default").filter(|value| !value.is_null()).cloned().map(Box::new),
            example: source.get("example").cloned().map(Box::new),
            description: source["description"].as_str().unwrap_or_default().to_owned(),
            limits: Limits::parse(source).map(Box::new),
            has_defaults: false,
            shape: 0,
        };
        if flag("x-kubernetes-embedded-resource") {
            schema.add_resource_fields();
        }
        schema.sealed()
    }

    fn add_resource_fields(&mut self) {
        let text = json!({"type": "string"});
        let texts = json!({"type": "object", "additionalProperties": text});
        let metadata = json!({
            "type": "object",
            "x-kubernetes-preserve-unknown-fields": true,
            "properties": {"labels": texts, "annotations": texts},
        });
        for (name, source) in [("apiVersion", &text), ("kind", &text), ("metadata", &metadata)] {
            self.properties.insert(name.into(), Self::parse(source, false));
        }
    }

    /// Fills in what is derived from the children.
    fn sealed(mut self) -> Self {
        let mut hasher = DefaultHasher::new();
        (self.of_type, self.preserves_unknown).hash(&mut hasher);
        self.properties.iter().for_each(|(name, child)| (name, child.shape).hash(&mut hasher));
        [&self.values, &self.items].map(|child| child.as_ref().map(|child| child.shape)).hash(&mut hasher);
        self.shape = hasher.finish() | 1;
        let has_inner_defaults = self.children().any(|(_, child)| child.has_defaults);
        self.has_defaults = self.default.is_some() || has_inner_defaults;
        self
    }
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}
