//! Makes up objects from a schema.

use std::collections::HashMap;

use fastrand::Rng;
use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::Value;

use crate::{
    engine::{Route, Version},
    go_regex,
    json::{Node, Pattern, Segment, Text},
    rules::{Builtin, RuleMapping, Transform},
    schema::{Schema, Type},
};

/// Strings that conversions often parse, and some that none does.
const TEXTS: [&str; 16] = [
    "a",
    "web",
    "12",
    "90s",
    "1h30m0s",
    "1500ms",
    "512Mi",
    "host:80",
    "a,b",
    "example.com/v1",
    "{\"a\":1}",
    "0e12",
    "",
    "10.0.0.1",
    "1.5",
    "ü \"x\"\n",
];
const NUMBERS: [i64; 9] = [1, 2, 0, 30, 90, 1500, 3600, -1, 9_007_199_254_740_993];
const MAX_VALUES: usize = 20_000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    /// Any valid object.
    Valid,
    /// Every field, one item in each list, and values that the rules can convert.
    Full,
    /// What apply sends: required fields missing, nulls, values outside their enum.
    Partial,
}

pub(super) struct Generator<'a> {
    route: &'a Route,
    pub(super) rng: Rng,
    /// Values that a rule is known to take, by version and path.
    hints: HashMap<(&'a str, &'a Pattern), Vec<Node>>,
    patterns: HashMap<String, Option<Hir>>,
    left: usize,
}

/// An object with every field.
pub(crate) fn example(route: &Route, version: &str) -> Option<Node> {
    Some(Generator::new(route, 1).object(route.version(version).ok()?, Style::Full))
}

impl<'a> Generator<'a> {
    pub(super) fn new(route: &'a Route, seed: u64) -> Self {
        let mut hints = HashMap::new();
        for spoke in &route.spokes {
            for rule in RuleMapping::rules_of(&*spoke.mapping) {
                for (version, paths, in_spoke) in [
                    (&spoke.version, &rule.whole.spoke, true),
                    (&spoke.parent, &rule.whole.hub, false),
                ] {
                    let parts = if in_spoke {
                        rule.whole.hub.len()
                    } else {
                        rule.whole.spoke.len()
                    };
                    if let ([path], values @ [_, ..]) =
                        (&paths[..], &taken_by(&rule.transform, in_spoke, parts)[..])
                    {
                        hints.insert((version.as_str(), path), values.to_vec());
                    }
                }
            }
        }
        Self {
            route,
            rng: Rng::with_seed(seed),
            hints,
            patterns: HashMap::new(),
            left: 0,
        }
    }

    pub(super) fn object(&mut self, end: &Version, style: Style) -> Node {
        self.left = MAX_VALUES;
        let density = if style == Style::Full {
            1.0
        } else {
            0.3 + 0.65 * self.rng.f32()
        };
        let mut object = self
            .value(
                &end.schema,
                &mut Place {
                    end,
                    path: Pattern::default(),
                    style,
                    density,
                },
            )
            .unwrap_or_default();
        object.set("apiVersion", Node::string(end.api_version.as_str()));
        object.set("kind", Node::string(self.route.crd.kind.as_str()));
        if style != Style::Partial || self.rng.bool() {
            object.set_at(
                &[Text::from("metadata"), "name".into()],
                Node::string("example"),
            );
            if self.route.crd.namespaced {
                object.set_at(
                    &[Text::from("metadata"), "namespace".into()],
                    Node::string("default"),
                );
            }
            for path in self.named_metadata() {
                if self.rng.f32() < density {
                    let names: Vec<Text> = path
                        .0
                        .iter()
                        .filter_map(Segment::name)
                        .map(Text::from)
                        .collect();
                    object.set_at(&names, Node::string(TEXTS[self.rng.usize(..5)]));
                }
            }
        }
        object
    }

    /// The labels and annotations that rules name. Other versions may have them by chance.
    fn named_metadata(&self) -> Vec<&'a Pattern> {
        let rules = self
            .route
            .spokes
            .iter()
            .flat_map(|spoke| RuleMapping::rules_of(&*spoke.mapping));
        let paths = rules.flat_map(|rule| rule.whole.spoke.iter().chain(&rule.whole.hub));
        paths
            .filter(|path| path.0.first() == Some(&Segment::Field("metadata".into())))
            .collect()
    }

    /// Another valid value for a place that has one.
    pub(super) fn another(&mut self, end: &Version, path: Pattern) -> Option<Node> {
        self.left = MAX_VALUES;
        self.value(
            end.schema.at(&path)?,
            &mut Place {
                end,
                path,
                style: Style::Valid,
                density: 0.6,
            },
        )
    }

    /// `None` if no valid value was found.
    fn value(&mut self, schema: &Schema, place: &mut Place<'_>) -> Option<Node> {
        self.left = self.left.checked_sub(1)?;
        let is_root = place.path.0.is_empty();
        match (place.style, self.rng.u8(..12)) {
            (Style::Partial, 0) if !is_root => return Some(Node::Null),
            (Style::Partial, 1) if schema.of_type == Type::String => {
                return Some(Node::string("not-in-any-enum"));
            }
            (Style::Valid, 0) if schema.nullable && !is_root => return Some(Node::Null),
            _ => {}
        }
        let is_container = matches!(schema.of_type, Type::Object | Type::Array);
        (0..if is_container { 2 } else { 24 }).find_map(|attempt| {
            let value = self.candidate(schema, place, attempt)?;
            let checked = if schema.list_keys.is_some() {
                schema.validate(&value)
            } else {
                schema.validate_outside(&value)
            };
            (checked.is_ok() || is_root || (is_container && place.style == Style::Partial))
                .then_some(value)
        })
    }

    fn candidate(
        &mut self,
        schema: &Schema,
        place: &mut Place<'_>,
        attempt: usize,
    ) -> Option<Node> {
        let sensible = place.style == Style::Full || self.rng.u8(..4) > 0;
        if let Some(hints) = self
            .hints
            .get(&(place.end.name.as_str(), &place.path))
            .filter(|_| sensible && attempt < 8)
        {
            return self.rng.choice(hints).cloned();
        }
        if !schema.choices().is_empty() {
            return self
                .rng
                .choice(schema.choices())
                .filter(|choice| !choice.is_null())
                .map(Node::from);
        }
        if let Some(example) = schema
            .example
            .as_deref()
            .filter(|_| attempt == 0 && (place.style == Style::Full || self.rng.bool()))
        {
            return Some(example.into());
        }
        match schema.of_type {
            Type::Object => Some(self.fields(schema, place)),
            Type::Array => Some(self.items(schema, place)),
            Type::Boolean => Some(Node::Bool(self.rng.bool())),
            Type::Number if attempt == 0 && self.rng.bool() => {
                Node::float(f64::from(self.rng.i16(..)) / 8.0)
            }
            Type::Integer | Type::Number => Some(self.integer(schema, place.style, attempt)),
            Type::IntOrString if self.rng.bool() => {
                Some(self.integer(schema, place.style, attempt))
            }
            Type::Any
                if !schema.properties.is_empty() || (place.path.0.len() < 8 && self.rng.bool()) =>
            {
                Some(self.fields(schema, place))
            }
            Type::String | Type::IntOrString | Type::Any => {
                Some(Node::string(self.text(schema, place.style, attempt)))
            }
        }
    }

    fn child(&mut self, segment: Segment, schema: &Schema, place: &mut Place<'_>) -> Option<Node> {
        place.path.0.push(segment);
        let value = self.value(schema, place);
        place.path.0.pop();
        value
    }

    fn count(&mut self, schema: &Schema, style: Style) -> usize {
        let (least, most) = schema
            .constraints
            .as_ref()
            .map_or((None, None), |limits| (limits.min_size, limits.max_size));
        (if style == Style::Full {
            1
        } else {
            self.rng.usize(..4)
        })
        .max(least.unwrap_or(0).min(64))
        .min(most.unwrap_or(usize::MAX))
    }

    fn fields(&mut self, schema: &Schema, place: &mut Place<'_>) -> Node {
        let (is_root, mut fields) = (place.path.0.is_empty(), Vec::new());
        for (name, child) in schema.properties.iter().filter(|(name, _)| {
            !(is_root && matches!(&***name, "apiVersion" | "kind" | "metadata"))
        }) {
            let is_needed = place.style != Style::Partial && (is_root || schema.is_required(name));
            if is_needed || self.rng.f32() < place.density {
                fields.extend(
                    self.child(Segment::Field(name.clone()), child, place)
                        .map(|value| (name.into(), value)),
                );
            }
        }
        if let Some(child) = schema.value().filter(|_| !is_root) {
            for index in 0..self.count(schema, place.style) {
                let name = if index == 1 {
                    "example.com/key".to_owned()
                } else {
                    format!("key{index}")
                };
                fields.extend(
                    self.child(Segment::Values, child, place)
                        .map(|value| (name.into(), value)),
                );
            }
        }
        Node::object(fields)
    }

    fn items(&mut self, schema: &Schema, place: &mut Place<'_>) -> Node {
        let (item, count) = (
            schema.item().unwrap_or(Schema::any()),
            self.count(schema, place.style),
        );
        let mut items: Vec<Node> = (0..count)
            .filter_map(|_| self.child(Segment::Items, item, place))
            .collect();
        if let Some(keys) = schema.item_keys() {
            let mut seen = std::collections::HashSet::new();
            items.retain(|item| {
                keys.identify(item)
                    .is_some_and(|identity| seen.insert(identity))
            });
        }
        Node::list(items)
    }

    fn integer(&mut self, schema: &Schema, style: Style, attempt: usize) -> Node {
        let limits = schema.constraints.as_deref();
        let bounds = limits
            .into_iter()
            .flat_map(|limits| limits.minimum.into_iter().chain(limits.maximum))
            .map(|bound| bound.value);
        let near: Vec<f64> = bounds
            .chain(limits.and_then(|limits| limits.multiple_of))
            .collect();
        // Without a format, an unsigned or 32-bit type may be behind it.
        let usual = if style == Style::Full || schema.format().ends_with('8') {
            5
        } else if schema.format() == "int64" {
            9
        } else {
            7
        };
        match self.rng.choice(near).filter(|_| attempt > 2) {
            Some(bound) => Node::integer((bound as i64).saturating_add(self.rng.i64(-1..=1))),
            None => Node::integer(NUMBERS[self.rng.usize(..usual)]),
        }
    }

    fn text(&mut self, schema: &Schema, style: Style, attempt: usize) -> String {
        let limits = schema.constraints.as_deref();
        let mut text = match (
            schema.format(),
            limits.and_then(|limits| limits.pattern.as_ref()),
        ) {
            ("date-time", _) => format!("2024-05-0{}T12:00:00Z", self.rng.u8(1..10)),
            ("date", _) => format!("2024-05-0{}", self.rng.u8(1..10)),
            ("byte", _) => ["YQ==", "YmI="][self.rng.usize(..2)].to_owned(),
            ("ip" | "ipv4", _) => format!("192.0.2.{}", self.rng.u8(1..)),
            ("uuid", _) => format!("00000000-0000-4000-8000-00000000000{}", self.rng.u8(..10)),
            (_, Some(pattern)) if attempt > 3 => {
                let parse = || regex_syntax::parse(&go_regex::translate(pattern)).ok();
                let mut text = String::new();
                self.patterns
                    .entry(pattern.clone())
                    .or_insert_with(parse)
                    .iter()
                    .for_each(|hir| spell(hir, &mut self.rng, &mut text));
                text
            }
            _ => TEXTS[self.rng.usize(
                ..if style == Style::Full {
                    10
                } else {
                    TEXTS.len()
                },
            )]
            .to_owned(),
        };
        let least = limits
            .and_then(|limits| limits.min_size)
            .unwrap_or(0)
            .min(4096);
        text.extend(std::iter::repeat_n(
            'a',
            least.saturating_sub(text.chars().count()),
        ));
        text
    }
}

struct Place<'a> {
    end: &'a Version,
    path: Pattern,
    style: Style,
    /// The chance that an optional field is there.
    density: f32,
}

/// Appends text that a pattern matches.
fn spell(hir: &Hir, rng: &mut Rng, out: &mut String) {
    match hir.kind() {
        _ if out.len() > 1024 => {}
        HirKind::Literal(literal) => out.push_str(&String::from_utf8_lossy(&literal.0)),
        HirKind::Class(Class::Unicode(class)) => {
            let printable = class
                .iter()
                .flat_map(|range| range.start().max(' ')..=range.end().min('~'));
            out.extend(
                rng.choice(printable.collect::<Vec<_>>())
                    .or(class.iter().next().map(|range| range.start())),
            );
        }
        HirKind::Repetition(repeat) => {
            let least = repeat.min.min(1024);
            (0..rng.u32(least..=repeat.max.unwrap_or(u32::MAX).min(least + 3)))
                .for_each(|_| spell(&repeat.sub, rng, out));
        }
        HirKind::Capture(capture) => spell(&capture.sub, rng, out),
        HirKind::Concat(parts) => parts.iter().for_each(|part| spell(part, rng, out)),
        HirKind::Alternation(choices) => rng
            .choice(choices)
            .into_iter()
            .for_each(|choice| spell(choice, rng, out)),
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(_) => {}
    }
}

/// Some values that a conversion takes on one side. `parts` is the number of paths on the other.
fn taken_by(conversion: &Transform, in_spoke: bool, parts: usize) -> Vec<Node> {
    let texts = |texts: &[&str]| texts.iter().map(|text| Node::string(*text)).collect();
    match (conversion, in_spoke) {
        (Transform::Builtin(Builtin::Table { rows, .. }), _) => rows
            .iter()
            .map(|row| -> &Value {
                if in_spoke { &row.spoke } else { &row.hub }
            })
            .map(Node::from)
            .collect(),
        (Transform::Builtin(Builtin::Duration(_)), true) => {
            texts(&["90s", "10m", "1h30m0s", "1500ms"])
        }
        (Transform::Builtin(Builtin::Quantity { .. }), true) => {
            texts(&["512Mi", "2", "250m", "1.5Gi"])
        }
        (Transform::Builtin(Builtin::StringNumber), true) => texts(&["12", "0", "007"]),
        (Transform::Builtin(Builtin::Json | Builtin::Yaml(_)), true) => {
            texts(&["{\"key0\": \"a\"}", "{}"])
        }
        (Transform::Builtin(Builtin::ApiGroup(_)), true) => texts(&["example.com/v1", "v1"]),
        (Transform::Builtin(Builtin::ApiGroup(_)), false) => texts(&["example.com"]),
        (Transform::Builtin(Builtin::Split(separator)), true) => {
            vec![Node::string(vec!["12"; parts.max(2)].join(separator))]
        }
        (Transform::Reverse(inner), _) => taken_by(inner, !in_spoke, parts),
        (Transform::Chain(steps), _) => if in_spoke {
            steps.first()
        } else {
            steps.last()
        }
        .map_or_else(Vec::new, |step| taken_by(step, in_spoke, parts)),
        (Transform::FirstOf(choices), _) => choices
            .iter()
            .flat_map(|choice| taken_by(choice, in_spoke, parts))
            .collect(),
        _ => Vec::new(),
    }
}
