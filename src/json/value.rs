//! Converts from and to `serde_json`'s tree. That opens and copies everything, so it is for small
//! values and for code that needs serde.

use serde_json::{Map, Value};

use super::Node;

impl Node {
    /// `None` if a part is too deep to be opened.
    pub(crate) fn to_whole_value(&self) -> Option<Value> {
        if self.has_deep_part() {
            return None;
        }
        Some(self.to_value())
    }

    /// A number beyond the range of `f64` becomes `null`, and so does what is too deep to be opened.
    pub(crate) fn to_value(&self) -> Value {
        match self {
            Self::Null | Self::Deep(_) => Value::Null,
            Self::Bool(flag) => Value::Bool(*flag),
            Self::Number(text) => text.parse().map_or(Value::Null, Value::Number),
            Self::String(text) => Value::String(text.to_string()),
            Self::List(_) => {
                let items = self.items().unwrap_or_default();
                items.iter().map(Self::to_value).collect()
            }
            Self::Object(_) => {
                let fields = self.fields().unwrap_or_default().iter();
                let fields = fields.map(|(name, value)| (name.to_string(), value.to_value()));
                Value::Object(Map::from_iter(fields))
            }
        }
    }

    fn has_deep_part(&self) -> bool {
        matches!(self, Self::Deep(_)) || self.children().any(|(_, child)| child.has_deep_part())
    }
}

impl From<&Value> for Node {
    fn from(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Number(number) => Self::Number(number.to_string().into()),
            Value::String(text) => Self::string(text.as_str()),
            Value::Array(items) => Self::list(items.iter().map(Self::from).collect()),
            Value::Object(map) => {
                let mut fields = Vec::with_capacity(map.len());
                for (name, value) in map {
                    fields.push((name.as_str().into(), value.into()));
                }
                Self::object(fields)
            }
        }
    }
}
