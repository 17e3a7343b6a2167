//! What clients and the API server change without meaning to.
//!
//! A Go client that reads an object into its structs and writes it again drops and adds zero
//! values, and respells durations and quantities. The API server fills in the defaults of each
//! version that the object is written in. None of that is an edit.

use std::collections::HashMap;

use serde_json::Value;

use crate::{
    expr::{duration, quantity},
    json::{Node, merge_fields},
    schema::Schema,
    yaml,
};

/// Nanoseconds in a minute, over the billionths in the quantity `1m`.
const NANOSECONDS_PER_BILLIONTH: i128 = 60_000;

/// No duration or quantity that Go writes is longer.
const MAX_AMOUNT_LENGTH: usize = 40;

/// Whether a Go struct could drop or add this: `null`, `false`, `0`, `""`, its duration or quantity
/// of zero, an empty list, or an object of nothing else.
pub(crate) fn is_zero(node: &Node) -> bool {
    match node {
        Node::Null | Node::Bool(false) => true,
        Node::Bool(true) | Node::Deep(_) => false,
        Node::Number(_) => node.as_integer() == Some(0),
        Node::String(text) => matches!(text.as_str(), "" | "0" | "0s"),
        Node::List(_) => node.is_empty_container(),
        Node::Object(_) => node.children().all(|(_, value)| is_zero(value)),
    }
}

/// As [`is_zero`], but a map with entries is never zero: Go keeps those, whatever they hold.
pub(super) fn is_zero_under(node: &Node, schema: &Schema) -> bool {
    let Some(fields) = node.fields() else {
        return is_zero(node);
    };
    for (name, value) in fields {
        match schema.properties.get(name.as_str()) {
            Some(declared) if is_zero_under(value, declared) => {}
            _ => return false,
        }
    }
    true
}

/// Equality in which a zero is as good as no value.
pub(crate) fn same_but_for_zeros(a: Option<&Node>, b: Option<&Node>) -> bool {
    let (Some(a), Some(b)) = (a, b) else {
        return a.or(b).is_none_or(is_zero);
    };
    if let (Some(a), Some(b)) = (a.fields(), b.fields()) {
        return merge_fields(a, b).all(|(_, a, b)| same_but_for_zeros(a, b));
    }
    if let (Some(a), Some(b)) = (a.items(), b.items()) {
        let mut pairs = a.iter().zip(b);
        return a.len() == b.len() && pairs.all(|(a, b)| same_but_for_zeros(Some(a), Some(b)));
    }
    a == b
}

/// One number for all spellings of a duration or a quantity.
///
/// `500m` is both: half a unit, and 500 minutes. So that it equals `0.5` and also `8h20m0s`,
/// quantities are put on the scale of nanoseconds at that rate.
pub(super) fn amount(text: &str) -> Option<i128> {
    let is_numeric =
        text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first));
    if !is_numeric || text.len() > MAX_AMOUNT_LENGTH {
        return None;
    }
    match quantity::parse(text) {
        Some(billionths) => billionths.checked_mul(NANOSECONDS_PER_BILLIONTH),
        None => duration::parse(text).map(i128::from),
    }
}

/// Whether two values are equal, or spell the same duration, quantity, or JSON or YAML document.
pub(crate) fn means_the_same(a: &Node, b: &Node) -> bool {
    let (Node::String(x) | Node::Number(x), Node::String(y) | Node::Number(y)) = (a, b) else {
        return a == b;
    };
    x == y
        || parse_alike(x, y, duration::parse)
        || parse_alike(x, y, quantity::parse)
        || parse_alike(x, y, document)
}

fn parse_alike<T: PartialEq>(a: &str, b: &str, parse: fn(&str) -> Option<T>) -> bool {
    parse(a).is_some_and(|a| Some(a) == parse(b))
}

fn document(text: &str) -> Option<Value> {
    yaml::value(text, yaml::Dialect::Standard).filter(|value| value.is_object() || value.is_array())
}

/// The defaults of all versions of a kind, as they arrive in one version, by the name of their field.
///
/// A default of v1 reaches v3 as an ordinary value, on a hop that knows nothing of v1.
#[derive(Default)]
pub(crate) struct Defaults(HashMap<String, Vec<Value>>);

impl Defaults {
    pub(super) fn add(&mut self, name: &str, value: &Node) {
        if !self.contains(name, value) {
            self.0
                .entry(name.to_owned())
                .or_default()
                .push(value.to_value());
        }
    }

    /// Whether some version fills a field of this name with this value.
    pub(crate) fn contains(&self, name: &str, value: &Node) -> bool {
        let known = self.0.get(name).map_or(&[][..], Vec::as_slice);
        known.iter().any(|default| Node::from(default) == *value)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn zeros_are_what_go_leaves_out() {
        let zeros = json!([null, false, 0, "", "0s", "0", [], {}, {"a": {"b": 0}}]);
        let others = json!([true, 1, "a", "1s", [0], {"a": 1}]);
        for (values, expected) in [(zeros, true), (others, false)] {
            for (_, value) in Node::from(&values).children() {
                assert_eq!(is_zero(value), expected, "{value:?}");
            }
        }
    }

    #[test]
    fn every_spelling_of_an_amount_is_one_number() {
        for spellings in [["500m", "0.5", "8h20m0s"], ["90s", "1m30s", "1.5m"]] {
            assert!(amount(spellings[0]).is_some());
            assert_eq!(spellings.map(amount), [amount(spellings[0]); 3]);
        }
        assert_eq!(amount("1Ki"), amount("1024"));
        assert_eq!([amount("web"), amount("1.2.3")], [None; 2]);
    }
}
