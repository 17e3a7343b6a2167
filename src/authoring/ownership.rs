//! Moves the record of who owns which field from one version to another.
//!
//! The API server answers 200 to a malformed record and then ignores it, so every form here is
//! exactly its own.

use std::collections::{BTreeMap, BTreeSet};

use super::trace::{Path, Tracer, is_identity, leaves};
use crate::{
    convert::{End, Report, Route, kept, schema_at},
    json::{Node, Step},
    schema::Schema,
};

/// A path as `fieldsV1` spells it: `f:name`, `k:{"key":1}`, `v:"member"`.
type Keys = Vec<String>;

fn decode(fields: &Node, path: &mut Keys, found: &mut BTreeSet<Keys>) {
    for (key, child) in fields.fields().unwrap_or_default() {
        if key.as_str() == "." {
            found.insert(path.clone());
            continue;
        }
        // Go and we escape differently.
        let canonical = key.split_at_checked(2).filter(|(tag, _)| matches!(*tag, "k:" | "v:"));
        let canonical =
            canonical.and_then(|(tag, json)| Some(format!("{tag}{}", Node::parse(json.to_owned(), 0).ok()?.compact())));
        path.push(canonical.unwrap_or_else(|| key.to_string()));
        found.extend(child.is_empty_container().then(|| path.clone()));
        decode(child, path, found);
        path.pop();
    }
}

fn owned(entry: &Node) -> BTreeSet<Keys> {
    let mut found = BTreeSet::new();
    decode(entry.get("fieldsV1").unwrap_or(&Node::Null), &mut Vec::new(), &mut found);
    found
}

fn encode(paths: &[&Keys], depth: usize) -> Node {
    let field = |group: &[&Keys]| match group[0].get(depth) {
        Some(key) => Some((key.as_str().into(), encode(group, depth + 1))),
        None => (paths.len() > 1).then(|| (".".into(), Node::empty_object())),
    };
    Node::object(paths.chunk_by(|a, b| a.get(depth) == b.get(depth)).filter_map(field).collect())
}

/// The place that a path names in an object, by positions.
fn locate(object: &Node, keys: &[String]) -> Option<Path> {
    let (mut node, mut path) = (object, Vec::new());
    for key in keys {
        let step = match key.split_at_checked(2)? {
            ("f:", name) => Step::Field(name.into()),
            (tag, json) => {
                let wanted = Node::parse(json.to_owned(), 1).ok()?;
                let has_keys = |item: &Node| {
                    wanted
                        .fields()
                        .is_some_and(|keys| keys.iter().all(|(name, key)| item.get(name).is_none_or(|own| own == key)))
                };
                Step::Index(
                    node.items()?.iter().position(|item| if tag == "k:" { has_keys(item) } else { *item == wanted })?,
                )
            }
        };
        node = node.child(&step)?;
        path.push(step);
    }
    Some(path)
}

/// The path of the leaf, as server-side apply counts leaves, that a place is or lies in.
fn spell(mut node: &Node, mut schema: &Schema, path: &[Step]) -> Keys {
    let mut keys = Vec::new();
    for step in path {
        let Some(child) = node.child(step).filter(|_| !schema.atomic) else { break };
        let (key, inner) = match (step, &schema.list_keys) {
            (Step::Field(name), _) => (format!("f:{}", name.as_str()), schema.field(name)),
            (_, Some(names)) if names.is_empty() => return [keys, vec![format!("v:{}", child.compact())]].concat(),
            (_, Some(names)) => {
                let default = |name: &str| schema.item()?.field(name)?.default.as_deref().map(Node::from);
                let identity = names
                    .iter()
                    .filter_map(|name| Some((name.into(), child.get(name).cloned().or_else(|| default(name))?)));
                (format!("k:{}", Node::object(identity.collect()).compact()), schema.item())
            }
            (_, None) => break,
        };
        keys.push(key);
        (node, schema) = (child, inner.unwrap_or(Schema::any()));
    }
    keys
}

/// One object, seen in the version that goes and in the one that takes its entries.
struct Translator<'a> {
    old: &'a Node,
    new: &'a Node,
    from: &'a End,
    to: &'a End,
    tracer: Tracer<'a>,
}

impl Translator<'_> {
    fn paths(&self, owned: &BTreeSet<Keys>) -> BTreeSet<Keys> {
        let mut result = BTreeSet::new();
        for keys in owned {
            let Some(path) = locate(self.old, keys).filter(|path| !path.is_empty()) else { continue };
            let is_label = keys[0] == "f:metadata" && !is_identity(&path);
            let schema = schema_at(&self.from.schema, &path);
            let is_whole =
                schema.is_some_and(|schema| schema.atomic || (schema.items.is_some() && schema.list_keys.is_none()));
            let has_parts = self.old.find(&path).is_some_and(|node| {
                node.children().next().is_some()
                    && !(node.is_list() && schema.is_some_and(|schema| schema.list_keys.is_none()))
            });
            match &path[..] {
                [_, _, Step::Field(key)] if is_label && kept::split_key(key).is_some() => {
                    result.extend(self.kept_field(key, keys))
                }
                _ if keys[0] == "f:metadata" && !is_label => _ = result.insert(keys.clone()),
                // A parent's own mark would let its owner delete others' fields, so it is not
                // carried over. The items that hold what is owned get theirs below.
                _ if has_parts && !is_whole && !keys[keys.len() - 1].starts_with("v:") => {}
                _ => result.extend(self.successors(&path)),
            }
        }
        let items = result.iter().filter(|keys| keys[0] != "f:metadata").flat_map(|keys| {
            (1..keys.len()).filter(|end| keys[end - 1].starts_with("k:")).map(|end| keys[..end].to_vec())
        });
        let items: Vec<Keys> = items.filter(|item| self.owns_keys(item, &result)).collect();
        result.extend(items);
        // The mark of a map of labels or annotations goes with the last thing owned in it.
        let emptied = |keys: &Keys| {
            keys.len() == 2
                && keys[0] == "f:metadata"
                && owned.iter().any(|other| other.len() > 2 && other.starts_with(keys))
        };
        let lonely: Vec<Keys> = result
            .iter()
            .filter(|keys| emptied(keys) && !result.iter().any(|other| other.len() > 2 && other.starts_with(keys)))
            .cloned()
            .collect();
        result.retain(|keys| !lonely.contains(keys) && !keys.is_empty());
        result
    }

    /// Whoever made an item owns its keys. Someone who only changed a field in it does not.
    fn owns_keys(&self, item: &Keys, result: &BTreeSet<Keys>) -> bool {
        let identity = item.last().and_then(|key| Node::parse(key[2..].to_owned(), 1).ok()).unwrap_or_default();
        identity
            .fields()
            .unwrap_or_default()
            .iter()
            .any(|(name, _)| result.contains(&[&item[..], &[format!("f:{}", name.as_str())]].concat()))
    }

    fn successors(&self, path: &[Step]) -> Vec<Keys> {
        let (plain, all) = (&self.tracer.result, self.tracer.successors(path));
        // Without its key an item can vanish altogether, but the key's owner owns only the key.
        let value = self.old.find(path);
        let same: Vec<&Path> =
            all.iter().filter(|target| target.last() == path.last() && plain.find(target) == value).collect();
        let targets = if all.len() > 1 && same.len() == 1 { same } else { all.iter().collect() };
        targets
            .into_iter()
            .map(|target| spell(plain, &self.to.schema, target))
            .filter(|keys| locate(self.new, keys).is_some())
            .collect()
    }

    /// Owning the annotation that held a field becomes owning the field.
    fn kept_field(&self, key: &str, keys: &Keys) -> Vec<Keys> {
        let Some((_, owner, leaf)) = kept::decode_all(self.old).into_iter().find(|(own, ..)| *own == key) else {
            return vec![keys.clone()];
        };
        if owner != self.to.version || leaf.is_none() {
            return locate(self.new, keys).map(|_| keys.clone()).into_iter().collect();
        }
        let leaf = leaf.filter(|leaf| leaf.edits.iter().any(kept::Edit::adds) && self.new.find(&leaf.path).is_some());
        let Some(path) = leaf.map(|leaf| leaf.path) else { return Vec::new() };
        match path.last() {
            Some(item @ Step::Item(_)) if item.bare_item().is_object() => leaves(&item.bare_item())
                .into_iter()
                .map(|(key, _)| spell(self.new, &self.to.schema, &[path.clone(), key].concat()))
                .collect(),
            _ => vec![spell(self.new, &self.to.schema, &path)],
        }
    }
}

/// What tells one entry from another. A manager has one for all its applies, and one for its
/// updates through each version.
fn identity(entry: &Node) -> [&str; 4] {
    let text = |name: &str| entry.get(name).and_then(Node::as_str).unwrap_or_default();
    [
        text("manager"),
        text("operation"),
        text("subresource"),
        if text("operation") == "Apply" { "" } else { text("apiVersion") },
    ]
}

pub(crate) fn entries(object: &Node) -> &[Node] {
    object.at(&["metadata", "managedFields"]).and_then(Node::items).unwrap_or_default()
}

/// Who owns what, in a form that can be compared.
pub(crate) fn summary(entries: &[Node]) -> BTreeMap<[&str; 4], (Option<&Node>, BTreeSet<Keys>)> {
    entries
        .iter()
        .map(|entry| (identity(entry), (entry.get("apiVersion"), owned(entry))))
        .filter(|(_, (_, paths))| !paths.is_empty())
        .collect()
}

/// The object's entries with those of `from` rewritten into `to`, the version that `object` is in,
/// and with no path to an annotation that was kept for `from`.
pub(crate) fn retire(route: &Route, object: &Node, from: &End, to: &End) -> Result<Vec<Node>, String> {
    let old =
        route.convert(object, &from.api_version, &mut Report::default()).map_err(|failure| failure.to_string())?;
    let hops = route.hops(&from.version, &to.version)?;
    let translator = Translator { old: &old, new: object, from, to, tracer: Tracer::new(&hops, &old)? };
    let mut merged: Vec<(Node, BTreeSet<Keys>)> = Vec::new();
    for entry in entries(object) {
        let (mut entry, mut paths) = (entry.clone(), owned(entry));
        if entry.get("apiVersion").and_then(Node::as_str) == Some(&from.api_version) {
            paths = translator.paths(&paths);
            entry.set("apiVersion", Node::string(to.api_version.as_str()));
        }
        paths.retain(|keys| !matches!(&keys[..], [_, _, key] if key.strip_prefix("f:").is_some_and(|key| key.starts_with(&from.key_prefix))));
        match merged.iter_mut().find(|(other, _)| identity(other) == identity(&entry)) {
            Some((other, all)) => {
                all.extend(paths);
                if entry.get("time").and_then(Node::as_str) > other.get("time").and_then(Node::as_str) {
                    *other = entry;
                }
            }
            None => merged.push((entry, paths)),
        }
    }
    let finished = merged.into_iter().filter(|(_, paths)| !paths.is_empty()).map(|(mut entry, paths)| {
        entry.set("fieldsV1", encode(&paths.iter().collect::<Vec<_>>(), 0));
        entry
    });
    Ok(finished.collect())
}
