//! The annotation format. It is stored in clusters: see `docs/annotations.md` before changing it.

use std::fmt::Write;

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{Change, Edit, Leaf};
use crate::{
    engine::metadata,
    json::{Node, Step, Text, is_too_deep_inside},
    schema::names::MAX_NAME_LENGTH,
};

pub(crate) const DOMAIN: &str = "hubspoke.dev";
const FORMAT: i128 = 1;
const OPENING: &str = "{\"v\":1";

/// What one object's compressed annotations may inflate to. etcd takes objects of 1.5 MiB.
pub(super) const MAX_INFLATED_BYTES: usize = 4 * 1024 * 1024;

const MAX_STEPS: usize = 256;

/// What follows the version in the keys of a kind's annotations.
pub(crate) fn key_domain(kind: &str) -> String {
    format!(".{}.{DOMAIN}", kind.to_lowercase())
}

/// The version, the kind in lower case and the name, if this is the key of a kept value.
pub(crate) fn split_key(key: &str) -> Option<(&str, &str, &str)> {
    let (prefix, name) = key.split_once('/')?;
    let (version, kind) = prefix
        .strip_suffix(DOMAIN)?
        .strip_suffix('.')?
        .split_once('.')?;
    (!kind.contains('.')).then_some((version, kind, name))
}

/// Each of an object's annotations for its own kind: the key, the version, and the leaf if it is readable.
pub(crate) fn decode_all(object: &Node) -> Vec<(&str, &str, Option<Leaf>)> {
    let own_kind = object
        .get("kind")
        .and_then(Node::as_str)
        .unwrap_or_default()
        .to_lowercase();
    let mut decoder = Decoder::default();
    let decoded = metadata::entries(object, "annotations")
        .iter()
        .filter_map(|(key, value)| {
            let (version, _, name) = split_key(key).filter(|(_, kind, _)| *kind == own_kind)?;
            Some((
                key.as_str(),
                version,
                decoder.decode(name, value.as_str()?).ok(),
            ))
        });
    decoded.collect()
}

/// Whether a name can spell the path, and in only one way.
fn is_plain(path: &[Step]) -> bool {
    let length = |step: &Step| match step {
        Step::Field(field)
            if !field.is_empty() && field.bytes().all(|byte| byte.is_ascii_alphanumeric()) =>
        {
            Some(field.len() + 1)
        }
        _ => None,
    };
    path.iter()
        .map(length)
        .sum::<Option<usize>>()
        .is_some_and(|length| length <= MAX_NAME_LENGTH + 1)
}

/// The end of the path, as far as it is legible and fits, then `_` and a hash of all of it.
fn hashed_name(path: &[Step]) -> String {
    let steps = steps_node(path);
    let hash = Node::string(steps.compact()).fingerprint();
    let word = |step: &Node| match step.fields().map(|keys| {
        keys.iter()
            .map(|(_, key)| key.compact())
            .collect::<Vec<_>>()
    }) {
        Some(keys) => keys.join("-"),
        None => step.compact(),
    };
    let legible = |word: String| {
        word.split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join("-")
    };
    let words: Vec<String> = steps
        .items()
        .unwrap_or_default()
        .iter()
        .map(word)
        .map(legible)
        .collect();
    let text = words.join(".");
    let tail = &text[text.len().saturating_sub(MAX_NAME_LENGTH - 1 - hash.len())..];
    let tail = tail.trim_matches(['.', '-']);
    format!("{}_{hash}", if tail.is_empty() { "x" } else { tail })
}

fn steps_node(path: &[Step]) -> Node {
    Node::list(path.iter().map(Step::to_node).collect())
}

/// The annotation's key and value.
pub(super) fn encode(key_prefix: &str, leaf: &Leaf) -> (Text, Text) {
    let (mut key, mut text) = (
        String::with_capacity(key_prefix.len() + MAX_NAME_LENGTH),
        String::with_capacity(128),
    );
    key.push_str(key_prefix);
    text.push_str(OPENING);
    if is_plain(&leaf.path) {
        let names = leaf.path.iter().filter_map(|step| {
            if let Step::Field(name) = step {
                Some(name.as_str())
            } else {
                None
            }
        });
        key.extend(names.flat_map(|name| [".", name]).skip(1));
    } else {
        key.push_str(&hashed_name(&leaf.path));
        write_field("path", &steps_node(&leaf.path), &mut text);
    }
    let open_part = |name: &str, index: usize, path: &[Step], text: &mut String| {
        text.extend(if index == 0 {
            [",\"", name, "\":[{\"path\":"]
        } else {
            [",", "", "{\"path\":"]
        });
        steps_node(&path[leaf.path.len()..]).write_compact(text);
    };
    match &leaf.edits[..] {
        [edit] if edit.path.len() == leaf.path.len() => write_edit(edit, &mut text),
        edits => {
            for (index, edit) in edits.iter().enumerate() {
                open_part("parts", index, &edit.path, &mut text);
                write_edit(edit, &mut text);
                text.push_str(if index + 1 == edits.len() { "}]" } else { "}" });
            }
        }
    }
    for (index, (path, items)) in leaf.lists.iter().enumerate() {
        open_part("lists", index, path, &mut text);
        text.extend([
            ",\"items\":\"",
            &items.join(" "),
            if index + 1 == leaf.lists.len() {
                "\"}]"
            } else {
                "\"}"
            },
        ]);
    }
    text.push('}');
    (key.into(), text.into())
}

fn write_field(name: &str, value: &Node, text: &mut String) {
    text.extend([",\"", name, "\":"]);
    value.write_compact(text);
}

fn write_edit(edit: &Edit, text: &mut String) {
    if let Change::Place(position) | Change::Insert(position, _) = &edit.change {
        _ = write!(text, ",\"at\":{position}");
    }
    match &edit.change {
        Change::Set(value) | Change::Insert(_, value) => write_field("value", value, text),
        Change::Remove => text.push_str(",\"absent\":true"),
        Change::Order(order) => write_field("order", &steps_node(order), text),
        Change::Place(_) => {}
    }
    if edit.parents > 0 {
        _ = write!(text, ",\"parents\":{}", edit.parents);
    }
    if edit.no_place {
        text.push_str(",\"noPlace\":true");
    }
}

/// The compressed form of an annotation's value, if it is of this format and gets shorter.
pub(super) fn compress(value: &str) -> Option<String> {
    if !value.starts_with(&format!("{{\"v\":{FORMAT},"))
        || value.starts_with(&format!("{{\"v\":{FORMAT},\"deflate\""))
    {
        return None;
    }
    let packed = BASE64_STANDARD.encode(miniz_oxide::deflate::compress_to_vec(value.as_bytes(), 6));
    Some(format!("{{\"v\":{FORMAT},\"deflate\":\"{packed}\"}}"))
        .filter(|packed| packed.len() < value.len())
}

pub(super) enum Unreadable {
    LaterFormat,
    Spoiled,
}

/// Reads the annotations of one object.
#[derive(Default)]
pub(super) struct Decoder {
    inflated: usize,
}

impl Decoder {
    pub(super) fn decode(&mut self, name: &str, value: &str) -> Result<Leaf, Unreadable> {
        let mut body = parse(value.to_owned()).ok_or(Unreadable::Spoiled)?;
        match body.get("v").and_then(Node::as_integer) {
            Some(FORMAT) => {}
            Some(later) if later > FORMAT => return Err(Unreadable::LaterFormat),
            _ => return Err(Unreadable::Spoiled),
        }
        if let Some(packed) = body.get("deflate") {
            body = self.inflate(packed).ok_or(Unreadable::Spoiled)?;
        }
        leaf(name, &body).ok_or(Unreadable::Spoiled)
    }

    fn inflate(&mut self, packed: &Node) -> Option<Node> {
        let packed = BASE64_STANDARD.decode(packed.as_str()?).ok()?;
        let result = miniz_oxide::inflate::decompress_to_vec_with_limit(
            &packed,
            MAX_INFLATED_BYTES.checked_sub(self.inflated)?,
        );
        self.inflated += result
            .as_ref()
            .map_or_else(|error| error.output.len(), Vec::len);
        parse(String::from_utf8(result.ok()?).ok()?)
    }
}

/// A value must leave room for its path and the review, or the API server could not read the answer.
fn parse(text: String) -> Option<Node> {
    if is_too_deep_inside(&text, MAX_STEPS + 4) {
        None
    } else {
        Node::parse(text, 1).ok()
    }
}

fn leaf(name: &str, body: &Node) -> Option<Leaf> {
    let path = match body.get("path") {
        Some(path) => steps(path).filter(|path| hashed_name(path) == name)?,
        None if name.contains('_') => return None,
        None => name
            .split('.')
            .map(|field| Step::Field(field.into()))
            .collect(),
    };
    let within = |part: &Node| Some([&path[..], &steps(part.get("path")?)?].concat());
    let edits = match body.get("parts") {
        Some(parts) => parts
            .items()?
            .iter()
            .map(|part| edit(within(part)?, part))
            .collect::<Option<_>>()?,
        None => vec![edit(path.clone(), body)?],
    };
    let list = |list: &Node| {
        Some((
            within(list)?,
            list.get("items")?
                .as_str()?
                .split_whitespace()
                .map(str::to_owned)
                .collect(),
        ))
    };
    let lists = body
        .get("lists")
        .map_or(Some(&[][..]), Node::items)?
        .iter()
        .map(list)
        .collect::<Option<_>>()?;
    Some(Leaf { path, edits, lists })
}

fn edit(path: Vec<Step>, body: &Node) -> Option<Edit> {
    let count = |node: &Node| usize::try_from(node.as_integer()?).ok();
    let change = match ["value", "at", "absent", "order"].map(|name| body.get(name)) {
        [Some(value), None, None, None] => Change::Set(value.clone()),
        [Some(item), Some(at), None, None] => Change::Insert(count(at)?, item.clone()),
        [None, Some(at), None, None] => Change::Place(count(at)?),
        [None, None, Some(Node::Bool(true)), None] => Change::Remove,
        [None, None, None, Some(order)] => Change::Order(steps(order)?),
        _ => return None,
    };
    let parents = body.get("parents").map_or(Some(0), count)?;
    let no_place = body.get("noPlace") == Some(&Node::Bool(true));
    (parents <= path.len() && path.len() <= MAX_STEPS).then_some(Edit {
        path,
        change,
        parents,
        no_place,
    })
}

fn steps(list: &Node) -> Option<Vec<Step>> {
    list.items()?.iter().map(Step::from_node).collect()
}
