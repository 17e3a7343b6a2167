//! Reads an OpenAPI schema as Kubernetes understands it.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::{Constraints, Logic, Rule, Schema, Type};

impl Schema {
    /// The schema of a whole object. Of its metadata, only labels and annotations are looked into.
    pub(crate) fn root(source: &Value) -> Self {
        let mut schema = if source.is_object() {
            Self::parse(source, false)
        } else {
            Self {
                preserves_unknown: true,
                ..Self::default()
            }
        };
        schema.of_type = Type::Object;
        schema.atomic = false;
        let metadata = json!({
            "type": "object",
            "x-kubernetes-preserve-unknown-fields": true,
            "properties": {"labels": texts(), "annotations": texts()},
        });
        schema.add_resource_fields(Self::parse(&metadata, false));
        schema.sealed()
    }

    pub(super) fn parse(source: &Value, in_preserving_list: bool) -> Self {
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
        let mut keys: Vec<_> = strings(&source["x-kubernetes-list-map-keys"])
            .map(Into::into)
            .collect();
        keys.sort();
        let mut schema = Self {
            of_type,
            nullable: flag("nullable"),
            properties: properties
                .map(|(name, child)| (name.as_str().into(), Self::parse(child, false)))
                .collect(),
            values: match &source["additionalProperties"] {
                // Values of any type stay, but the API server prunes every field inside them.
                Value::Bool(true) => Some(Box::new(Self::parse(&json!({"nullable": true}), false))),
                values => values
                    .is_object()
                    .then(|| Box::new(Self::parse(values, false))),
            },
            items: source
                .get("items")
                .map(|items| Box::new(Self::parse(items, preserves_unknown))),
            preserves_unknown,
            atomic: source["x-kubernetes-map-type"] == "atomic",
            list_keys: match source["x-kubernetes-list-type"].as_str() {
                Some("map") if !keys.is_empty() => Some(keys),
                Some("set") => Some(Vec::new()),
                _ => None,
            },
            required: strings(&source["required"]).map(str::to_owned).collect(),
            default: source
                .get("default")
                .filter(|value| !value.is_null())
                .cloned()
                .map(Box::new),
            example: source.get("example").cloned().map(Box::new),
            description: source["description"]
                .as_str()
                .unwrap_or_default()
                .to_owned(),
            constraints: Constraints::parse(source).map(Box::new),
            rules: Rule::parse_all(source),
            logic: Logic::parse(source).map(Box::new),
            ..Self::default()
        };
        if let Some((item, keys)) = schema.items.as_deref_mut().zip(schema.list_keys.as_ref()) {
            item.properties.iter_mut().for_each(|(name, field)| {
                field.is_key = keys.contains(name) && field.default.is_none()
            });
            *item = std::mem::take(item).sealed();
        }
        if flag("x-kubernetes-embedded-resource") {
            schema.add_resource_fields(Self::embedded_metadata());
        }
        schema.sealed()
    }

    fn add_resource_fields(&mut self, metadata: Self) {
        let text = || Self::parse(&json!({"type": "string"}), false);
        self.properties.extend([
            ("apiVersion".into(), text()),
            ("kind".into(), text()),
            ("metadata".into(), metadata),
        ]);
    }

    /// The API server passes it through Go's ObjectMeta, whatever the CRD says. A value of another
    /// type there would fail every read of the object.
    fn embedded_metadata() -> Self {
        let [text, whole, flag] =
            ["string", "integer", "boolean"].map(|name| json!({"type": name}));
        let time = json!({"type": "string", "format": "date-time"});
        let owner = json!({
            "type": "object", "x-kubernetes-map-type": "atomic", "required": ["uid"],
            "properties": {
                "apiVersion": text, "kind": text, "name": text, "uid": text,
                "controller": flag, "blockOwnerDeletion": flag,
            },
        });
        let properties = json!({
            "name": text, "generateName": text, "namespace": text, "selfLink": text, "uid": text,
            "resourceVersion": text, "generation": whole, "deletionGracePeriodSeconds": whole,
            "creationTimestamp": time, "deletionTimestamp": time, "labels": texts(), "annotations": texts(),
            "finalizers": {"type": "array", "items": text, "x-kubernetes-list-type": "set"},
            "ownerReferences": {
                "type": "array", "items": owner, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["uid"],
            },
            "managedFields": {"type": "array", "items": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
        });
        let mut metadata = Self::parse(&json!({"type": "object", "properties": properties}), false);
        metadata
            .properties
            .values_mut()
            .for_each(|field| field.omits_empty = true);
        metadata.sealed()
    }

    /// Fills in what is derived from the children.
    fn sealed(mut self) -> Self {
        self.properties.sort_unstable_keys();
        self.properties.shrink_to_fit();
        let mut hasher = DefaultHasher::new();
        (self.of_type, self.preserves_unknown).hash(&mut hasher);
        for (name, child) in &self.properties {
            (
                name,
                child.shape,
                child.nullable,
                child.is_key,
                child.omits_empty,
            )
                .hash(&mut hasher);
        }
        [&self.values, &self.items]
            .map(|child| child.as_ref().map(|child| (child.shape, child.nullable)))
            .hash(&mut hasher);
        self.shape = hasher.finish() | 1;
        self.key_count = self
            .properties
            .values()
            .filter(|field| field.is_key)
            .count();
        let has_inner_defaults = self.children().any(|(_, child)| child.has_defaults);
        self.has_defaults = self.default.is_some() || has_inner_defaults;
        self
    }
}

fn texts() -> Value {
    json!({"type": "object", "additionalProperties": {"type": "string"}})
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
}
