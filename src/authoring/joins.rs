//! Guesses which built-in conversion joins two fields.

use crate::{
    json::{Pattern, Segment},
    rules::Sides,
    schema::{Schema, Type},
};

/// A built-in conversion between two fields, and why it is in doubt if it is.
pub(super) fn conversion(
    spoke: &Schema,
    hub: &Schema,
    paths: &Sides<Pattern>,
) -> Option<(String, Option<&'static str>)> {
    let names = paths.map(|path| {
        path.0
            .iter()
            .rev()
            .find_map(Segment::name)
            .map_or(String::new(), ToString::to_string)
    });
    let backwards = || {
        one_way(hub, spoke, &names.hub, &names.spoke)
            .map(|(how, doubt)| (format!("{{reverse: {how}}}"), doubt))
    };
    one_way(spoke, hub, &names.spoke, &names.hub).or_else(backwards)
}

fn one_way(
    from: &Schema,
    to: &Schema,
    from_name: &str,
    to_name: &str,
) -> Option<(String, Option<&'static str>)> {
    let unit = |name: &str| match words(name).last()?.as_str() {
        "milli" | "millisecond" | "ms" => Some(("ms", 1)),
        "second" | "sec" => Some(("s", 1000)),
        "minute" => Some(("m", 60_000)),
        "hour" => Some(("h", 3_600_000)),
        _ => None,
    };
    let quoted = |text: &str| serde_json::json!(text).to_string();
    let is_number = matches!(to.of_type, Type::Integer | Type::Number);
    let sure = |how: &str| Some((how.to_owned(), None));
    match (from.of_type, to.of_type, unit(from_name), unit(to_name)) {
        (Type::String, Type::Integer, None, Some(("s", _))) => sure("durationSeconds"),
        (Type::String, Type::Integer, None, Some((unit, _))) => {
            sure(&format!("{{duration: {unit}}}"))
        }
        (Type::Integer | Type::Number, _, Some((_, coarse)), Some((_, fine)))
            if is_number && coarse > fine =>
        {
            sure(&format!("{{scale: {}}}", coarse / fine))
        }
        (Type::String, ..) if is_number && from.description.to_lowercase().contains("duration") => {
            Some(("durationSeconds".to_owned(), Some("the unit is a guess")))
        }
        (Type::String, ..) if is_number => Some((
            "stringNumber".to_owned(),
            (from_name != to_name).then_some("the string may have a unit"),
        )),
        (Type::String, Type::String, ..)
            if from_name == "apiVersion" && matches!(to_name, "apiGroup" | "group") =>
        {
            Some((
                "{apiGroup: v1}".to_owned(),
                Some("replace v1 with the version that the way back should add"),
            ))
        }
        (Type::String, Type::String, ..) => {
            let only = |a: &Schema, b: &Schema| {
                a.choices()
                    .iter()
                    .filter(|choice| !b.choices().contains(choice))
                    .map(ToString::to_string)
                    .collect::<Vec<_>>()
            };
            let rows: Vec<String> = only(from, to)
                .iter()
                .zip(only(to, from))
                .map(|(old, new)| format!("{old}: {new}"))
                .collect();
            (!rows.is_empty()).then(|| {
                (
                    format!("{{enum: {{{}}}}}", rows.join(", ")),
                    Some("values left and arrived, and are paired here in their order"),
                )
            })
        }
        (Type::Boolean, Type::String, ..) => {
            let [yes, no, ..] = to.choices() else {
                return None;
            };
            Some((
                format!("{{table: [{{spoke: true, hub: {yes}}}, {{spoke: false, hub: {no}}}]}}"),
                Some("which value means true is a guess"),
            ))
        }
        (Type::String, Type::Object, ..) if to.preserves_unknown => {
            Some(("json".to_owned(), Some("the text may be YAML")))
        }
        (Type::Array, Type::Object, ..) if to.values.is_some() => {
            let (item, value) = (from.items.as_deref()?, to.values.as_deref()?);
            let extra: Vec<&str> = item
                .properties
                .keys()
                .filter(|name| !value.properties.contains_key(*name))
                .map(|name| &**name)
                .collect();
            let key = from
                .list_keys
                .as_deref()
                .and_then(|keys| keys.first())
                .map(|key| &**key)
                .or(extra.first().copied())?;
            match extra[..] {
                [_] if !value.properties.is_empty() => {
                    sure(&format!("{{listMap: {}}}", quoted(key)))
                }
                [a, b] if value.properties.is_empty() => {
                    let how = format!(
                        "{{listMap: {{key: {}, value: {}}}}}",
                        quoted(key),
                        quoted(if a == key { b } else { a })
                    );
                    Some((
                        how,
                        from.list_keys
                            .is_none()
                            .then_some("which field is the key is a guess"),
                    ))
                }
                _ => None,
            }
        }
        (kind, Type::Array, ..)
            if kind != Type::Array
                && to
                    .items
                    .as_deref()
                    .is_some_and(|item| item.shape == from.shape) =>
        {
            sure("itemList")
        }
        _ => None,
    }
}

/// The words of a camelCase name, in lower case and without a plural's ending.
pub(super) fn words(name: &str) -> impl Iterator<Item = String> + use<> {
    let mut spaced = String::new();
    for (previous, character) in [' '].into_iter().chain(name.chars()).zip(name.chars()) {
        spaced.extend((character.is_uppercase() && previous.is_lowercase()).then_some(' '));
        spaced.extend(
            if character.is_alphanumeric() {
                character
            } else {
                ' '
            }
            .to_lowercase(),
        );
    }
    spaced
        .split_whitespace()
        .map(|word| {
            word.strip_suffix('s')
                .filter(|stem| stem.len() > 2)
                .unwrap_or(word)
                .to_owned()
        })
        .collect::<Vec<_>>()
        .into_iter()
}
