//! Paths as people write them: `spec.ports[].name`, `spec.pools.*.size`, `metadata.labels["a/b"]`.

use std::{fmt, str::FromStr, sync::Arc};

use super::{Node, Step, write_string};

const MAX_SEGMENTS: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Segment {
    Field(Arc<str>),
    /// Every item of a list.
    Items,
    /// Every value of a map.
    Values,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Pattern(pub(crate) Vec<Segment>);

impl Segment {
    pub(crate) fn name(&self) -> Option<&Arc<str>> {
        match self {
            Self::Field(name) => Some(name),
            Self::Items | Self::Values => None,
        }
    }
}

impl Pattern {
    pub(crate) fn of_name(name: impl AsRef<str>) -> Self {
        Self(vec![Segment::Field(name.as_ref().into())])
    }

    /// The same path for every item. It leaves out their keys, which are values.
    pub(crate) fn of_path(path: &[Step]) -> Self {
        let segments = path.iter().map(|step| match step {
            Step::Field(name) => Segment::Field(name.as_str().into()),
            Step::Item(_) | Step::Index(_) => Segment::Items,
        });
        Self(segments.collect())
    }

    /// Whether the path leads to a place that this pattern names, or into one.
    pub(crate) fn covers(&self, path: &[Step]) -> bool {
        let mut pairs = self.0.iter().zip(path);
        self.0.len() <= path.len()
            && pairs.all(|pair| match pair {
                (Segment::Field(name), step) => step.is_field(name),
                (Segment::Values, step) => matches!(step, Step::Field(_)),
                (Segment::Items, step) => !matches!(step, Step::Field(_)),
            })
    }

    pub(crate) fn join(&self, rest: &Pattern) -> Self {
        Self([&self.0[..], &rest.0[..]].concat())
    }

    pub(crate) fn child(&self, segment: Segment) -> Self {
        self.join(&Self(vec![segment]))
    }

    pub(crate) fn wildcards(&self) -> impl Iterator<Item = &Segment> {
        self.0.iter().filter(|segment| segment.name().is_none())
    }

    /// Takes out every field that this pattern names.
    pub(crate) fn remove_from(&self, node: &mut Node) {
        self.remove_where(node, &|_| true);
    }

    pub(crate) fn remove_where(&self, node: &mut Node, unwanted: &dyn Fn(&Node) -> bool) {
        if let Some(changed) = without(node, &self.0, unwanted) {
            *node = changed;
        }
    }
}

/// `None` if there is nothing to take out.
fn without(node: &Node, segments: &[Segment], unwanted: &dyn Fn(&Node) -> bool) -> Option<Node> {
    let (first, rest) = segments.split_first()?;
    let mut changed = node.clone();
    let inner = |child: &Node| without(child, rest, unwanted).unwrap_or_else(|| child.clone());
    match first {
        Segment::Field(name) if rest.is_empty() => _ = changed.remove(name).filter(unwanted)?,
        Segment::Field(name) => changed.set(name, without(node.get(name)?, rest, unwanted)?),
        Segment::Items => changed = Node::list(node.items()?.iter().map(inner).collect()),
        Segment::Values => {
            changed = Node::object(
                node.fields()?
                    .iter()
                    .map(|(name, value)| (name.clone(), inner(value)))
                    .collect(),
            );
        }
    }
    Some(changed)
}

impl FromStr for Pattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "." {
            return Ok(Self::default());
        }
        let (mut segments, mut rest) = (Vec::new(), text);
        loop {
            let (segment, after) = match rest.strip_prefix('[') {
                Some(inside) => bracketed(inside)?,
                None if segments.is_empty() => named(rest)?,
                None => named(
                    rest.strip_prefix('.')
                        .ok_or("expected `.` or `[` after `]`")?,
                )?,
            };
            segments.push(segment);
            rest = after;
            if segments.len() > MAX_SEGMENTS {
                return Err("a path has at most 64 parts");
            }
            if rest.is_empty() {
                return Ok(Self(segments));
            }
        }
    }
}

fn named(text: &str) -> Result<(Segment, &str), &'static str> {
    match text.split_at(text.find(['.', '[']).unwrap_or(text.len())) {
        ("", _) => Err("a field name is missing; paths look like `spec.ports[].name`"),
        ("*", rest) => Ok((Segment::Values, rest)),
        (name, rest) if is_plain(name) => Ok((Segment::Field(name.into()), rest)),
        _ => Err(
            "a name with special characters is written in brackets, as in `labels[\"example.com/tier\"]`",
        ),
    }
}

fn bracketed(text: &str) -> Result<(Segment, &str), &'static str> {
    if let Some(rest) = text.strip_prefix(']').or_else(|| text.strip_prefix("*]")) {
        return Ok((Segment::Items, rest));
    }
    let quoted = if let Some(inside) = text.strip_prefix('\'') {
        inside
            .split_once('\'')
            .map(|(name, rest)| (name.to_owned(), rest))
    } else {
        let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
        strings
            .next()
            .and_then(Result::ok)
            .map(|name| (name, &text[strings.byte_offset()..]))
    };
    let closed = quoted
        .and_then(|(name, rest)| Some((Segment::Field(name.into()), rest.strip_prefix(']')?)));
    closed.ok_or("brackets are `[]` for every item of a list, or hold a name in quotes")
}

fn is_plain(name: &str) -> bool {
    !name.is_empty()
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "_-$@".contains(c))
}

pub(crate) fn write_name(name: &str, out: &mut String) {
    if is_plain(name) {
        out.push_str(if out.is_empty() { "" } else { "." });
        out.push_str(name);
    } else {
        out.push('[');
        write_string(name, out);
        out.push(']');
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        for segment in &self.0 {
            match segment {
                Segment::Field(name) => write_name(name, &mut text),
                Segment::Items => text.push_str("[]"),
                Segment::Values => text.push_str(if text.is_empty() { "*" } else { ".*" }),
            }
        }
        f.pad(if text.is_empty() { "." } else { &text })
    }
}
