//! Moves the record of who owns which field from one version to another.

use std::collections::{BTreeSet, HashMap};

use super::{
    entries,
    field_sets::{Keys, Locator, encode, owned, spell},
    identity,
};
use crate::{
    engine::{
        Failure, Hop, Report, Route, Version, lossless,
        trace::{Tracer, is_identity},
    },
    json::{Node, Path, Step},
    schema::Schema,
};

/// The value with one item in each list and map: the one on `path`, or else the first. What `path`
/// leads to stays whole. Also gives the path within the result.
///
/// Tracing in this keeps one item's fate apart from its neighbours', and takes no longer in a long list.
fn isolate(node: &Node, schema: &Schema, path: Option<&[Step]>) -> (Node, Path) {
    let (step, rest) = match path.map(<[Step]>::split_first) {
        Some(None) => return (node.clone(), Vec::new()),
        next => next.flatten().unzip(),
    };
    let is_collection = node.is_list() || schema.values.is_some();
    let children: Vec<(Step, &Node)> = match step {
        Some(step) if is_collection => node
            .child(step)
            .map(|child| (step.clone(), child))
            .into_iter()
            .collect(),
        _ => node
            .children()
            .take(if is_collection { 1 } else { usize::MAX })
            .collect(),
    };
    let (mut fields, mut items, mut inner_path) = (Vec::new(), Vec::new(), Vec::new());
    for (own, child) in children {
        let on_path = rest.filter(|_| step == Some(&own));
        let (child, below) = match schema.find(std::slice::from_ref(&own)) {
            Some(inner) if on_path.is_some() || inner.children().next().is_some() => {
                isolate(child, inner, on_path)
            }
            _ => (child.clone(), Vec::new()),
        };
        if on_path.is_some() {
            inner_path = [
                vec![if node.is_list() {
                    Step::Index(0)
                } else {
                    own.clone()
                }],
                below,
            ]
            .concat();
        }
        if let Step::Field(name) = own {
            fields.push((name, child))
        } else {
            items.push(child)
        }
    }
    match node {
        Node::List(_) => (Node::list(items), inner_path),
        Node::Object(_) => (Node::sorted_object(fields), inner_path),
        scalar => (scalar.clone(), inner_path),
    }
}

/// An item's own mark and its keys, which whoever made the item owns.
fn item_paths(item: &[String]) -> Vec<Keys> {
    let identity = item
        .last()
        .and_then(|key| Node::parse(key.strip_prefix("k:")?.to_owned(), 1).ok())
        .unwrap_or_default();
    let keys = identity
        .fields()
        .unwrap_or_default()
        .iter()
        .map(|(name, _)| [item, &[format!("f:{}", name.as_str())]].concat());
    keys.chain([item.to_vec()]).collect()
}

/// One object, seen in the version that goes and in the one that takes its entries.
struct Translator<'a> {
    old: Locator<'a>,
    new: Locator<'a>,
    /// What the old object becomes with nothing restored.
    plain: Locator<'a>,
    /// The old object's annotations by key, each with its version.
    kept: HashMap<&'a str, (&'a str, Option<lossless::Record>)>,
    from: &'a Version,
    to: &'a Version,
    hops: &'a [Hop<'a>],
}

impl Translator<'_> {
    fn paths(&self, owned: &BTreeSet<Keys>) -> BTreeSet<Keys> {
        let has_more_under = |all: &BTreeSet<Keys>, keys: &Keys| {
            all.range(keys.clone()..)
                .nth(1)
                .is_some_and(|next| next.starts_with(keys))
        };
        let mut result = BTreeSet::new();
        for keys in owned {
            let Some((path, node)) = self.old.locate(keys) else {
                continue;
            };
            let Some((last, above)) = path.split_last() else {
                continue;
            };
            let [own, parent] =
                [&path[..], above].map(|path| self.from.schema.find(path).unwrap_or(Schema::any()));
            let is_leaf = own.atomic
                || node.children().next().is_none()
                || (node.is_list() && own.list_keys.is_none());
            let is_entry = parent.is_entry(last);
            let item = &keys[..keys.len() - 1];
            match last {
                _ if keys[0] == "f:metadata" && is_identity(&path) => {
                    _ = result.insert(keys.clone())
                }
                Step::Field(key)
                    if keys[0] == "f:metadata" && lossless::split_key(key).is_some() =>
                {
                    result.extend(self.kept_field(key, keys))
                }
                // Keys go with their item's mark.
                _ if item.last().is_some_and(|key| key.starts_with("k:"))
                    && item_paths(item).contains(keys) => {}
                _ if is_leaf && !keys[keys.len() - 1].starts_with("k:") => {
                    // A map's entry that becomes an item is owned with its keys.
                    result.extend(self.successors(&path).into_iter().chain(if is_entry {
                        self.entry(keys, &path, false)
                    } else {
                        Vec::new()
                    }));
                }
                _ if is_entry => result.extend(self.entry(keys, &path, own.atomic)),
                // Someone applied an empty object here, and defaults or others have filled it.
                _ if path.len() > 1
                    && !has_more_under(owned, keys)
                    && self.new.locate(keys).is_some() =>
                {
                    _ = result.insert(keys.clone())
                }
                // Any other mark of a parent would let its owner delete others' fields.
                _ => {}
            }
        }
        // The mark of a map of labels or annotations goes with the last thing owned in it.
        let is_emptied = |keys: &&Keys| {
            keys[0] == "f:metadata"
                && owned.contains(*keys)
                && has_more_under(owned, keys)
                && !has_more_under(&result, keys)
        };
        result
            .iter()
            .filter(|keys| !keys.is_empty() && !is_emptied(keys))
            .cloned()
            .collect()
    }

    fn successors(&self, path: &[Step]) -> Vec<Keys> {
        let (alone, path) = isolate(self.old.root, &self.from.schema, Some(path));
        let Ok(tracer) = Tracer::new(self.hops, &alone) else {
            return Vec::new();
        };
        let spelled = tracer
            .successors(&path)
            .into_iter()
            .map(|target| spell(&tracer.result, &self.to.schema, &target));
        // Alone, an item can land where it does not among the others, as when only the first is shown.
        let in_isolation = Locator::new(&tracer.result);
        let is_real = |keys: &Keys| {
            let [alone, plain] = [&in_isolation, &self.plain]
                .map(|object| object.locate(keys).map(|(_, node)| node));
            self.new.locate(keys).is_some()
                && (alone == plain || alone.is_some_and(|node| node.children().next().is_some()))
        };
        spelled.filter(is_real).collect()
    }

    /// What the mark of a list's item or a map's entry becomes.
    fn entry(&self, keys: &[String], path: &[Step], is_atomic: bool) -> Vec<Keys> {
        let successors = self.successors(path);
        let Some(first) = successors.first() else {
            return Vec::new();
        };
        let shared = (0..first.len())
            .take_while(|at| {
                successors
                    .iter()
                    .all(|other| other.get(*at) == first.get(*at))
            })
            .count();
        let is_entry = |keys: &&[String]| {
            let path = self
                .new
                .locate(keys)
                .map(|(path, _)| path)
                .unwrap_or_default();
            path.split_last().is_some_and(|(last, above)| {
                self.to
                    .schema
                    .find(above)
                    .is_some_and(|parent| parent.is_entry(last))
            })
        };
        // Entries nest, in a schemaless value at every level. Ours has below it what it had before.
        let mut entries = (1..=shared).map(|length| &first[..length]).filter(is_entry);
        let has_the_rest = |entry: &&[String]| {
            self.old
                .locate(&[keys, &first[entry.len()..]].concat())
                .is_some()
        };
        let entry = entries
            .clone()
            .find(has_the_rest)
            .or_else(|| entries.next_back());
        let mark = entry.map(|keys| self.marks(keys)).unwrap_or_default();
        if is_atomic {
            [mark, successors].concat()
        } else {
            mark
        }
    }

    /// What whoever made a place of the new object owns. An atomic item has no keys apart from itself.
    fn marks(&self, keys: &[String]) -> Vec<Keys> {
        let schema = self
            .new
            .locate(keys)
            .and_then(|(path, _)| self.to.schema.find(&path));
        if schema.is_some_and(|schema| schema.atomic) {
            vec![keys.to_vec()]
        } else {
            item_paths(keys)
        }
    }

    /// Owning the annotation that held a field becomes owning the field.
    fn kept_field(&self, key: &str, keys: &Keys) -> Vec<Keys> {
        let Some((_, Some(record))) = self
            .kept
            .get(key)
            .filter(|(owner, _)| *owner == self.to.name)
        else {
            return self
                .new
                .locate(keys)
                .map(|_| keys.clone())
                .into_iter()
                .collect();
        };
        // A packed record holds many leaves. In an atomic one, all edits spell the same leaf.
        let mut owned = Vec::new();
        for edit in record.edits.iter().filter(|edit| edit.adds()) {
            let by_position = edit.path.iter().position(|step| step.position().is_some());
            let path = &edit.path[..by_position.unwrap_or(edit.path.len())];
            if let Some(path) = self.new.positions(path) {
                owned.extend(self.marks(&spell(self.new.root, &self.to.schema, &path)));
            }
        }
        owned
    }
}

/// The object's entries with those of `from` rewritten into `to`, the version that `object` is in,
/// and with no path to an annotation that was kept for `from`.
pub(crate) fn retire(
    route: &Route,
    object: &Node,
    from: &Version,
    to: &Version,
) -> Result<Vec<Node>, Failure> {
    let old = route.convert(object, &from.api_version, &mut Report::default())?;
    let failed = |cause| Failure::new(&old, &to.api_version, cause);
    let hops = route.hops(&from.name, &to.name);
    let hops = hops.map_err(|error| failed(error.into()))?;
    let tracer = Tracer::new(&hops, &old).map_err(|error| failed(error.into()))?;
    let plain = tracer.result;
    let kept = lossless::decode_all(&old)
        .into_iter()
        .map(|(key, owner, leaf)| (key, (owner, leaf)))
        .collect();
    let [old, new, plain] = [&old, object, &plain].map(Locator::new);
    let translator = Translator {
        old,
        new,
        plain,
        kept,
        from,
        to,
        hops: &hops,
    };
    let mut merged: Vec<(Node, BTreeSet<Keys>)> = Vec::new();
    for entry in entries(object) {
        let (mut entry, mut paths) = (entry.clone(), owned(entry));
        if entry.api_version() == Some(&from.api_version) {
            paths = translator.paths(&paths);
            entry.set("apiVersion", Node::string(to.api_version.as_str()));
        }
        paths.retain(|keys| !matches!(&keys[..], [_, _, key] if key.strip_prefix("f:").is_some_and(|key| key.starts_with(&from.key_prefix))));
        match merged
            .iter_mut()
            .find(|(other, _)| identity(other) == identity(&entry))
        {
            Some((other, all)) => {
                all.extend(paths);
                if entry.get("time").and_then(Node::as_str)
                    > other.get("time").and_then(Node::as_str)
                {
                    *other = entry;
                }
            }
            None => merged.push((entry, paths)),
        }
    }
    let finished = merged
        .into_iter()
        .filter(|(_, paths)| !paths.is_empty())
        .map(|(mut entry, paths)| {
            entry.set("fieldsV1", encode(&paths.iter().collect::<Vec<_>>(), 0));
            entry
        });
    Ok(finished.collect())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{Converter, Rules};

    /// What an entry at `from` owns after it has moved to the other version.
    fn translated(from: &str, spec: Value, owned: Value) -> Value {
        let rules = Rules::from_yaml(include_str!(
            "../../testdata/golden/annotations-format-1.yaml"
        ))
        .unwrap();
        let converter = Converter::builder().rules(rules).build().unwrap();
        let route = converter.routes().next().unwrap();
        let [from, to] = [from, if from == "v1" { "v2" } else { "v1" }]
            .map(|version| route.version(version).unwrap());
        let entry = json!({"manager": "m", "operation": "Apply", "apiVersion": from.api_version, "fieldsV1": {"f:spec": owned}});
        let object = json!({"apiVersion": to.api_version, "kind": "Thing", "metadata": {"managedFields": [entry]}, "spec": spec});
        retire(route, &Node::from(&object), from, to)
            .unwrap()
            .first()
            .map_or(Value::Null, |entry| {
                entry.to_value()["fieldsV1"]["f:spec"].take()
            })
    }

    #[test]
    fn an_item_and_a_map_entry_become_each_other_and_nothing_else() {
        let (item, entry) = (
            json!({"f:pools": {"k:{\"name\":\"m\"}": {".": {}, "f:name": {}}}}),
            json!({"f:pools": {"f:m": {}}}),
        );
        assert_eq!(
            translated("v1", json!({"pools": {"m": {}, "n": {}}}), item.clone()),
            entry
        );
        assert_eq!(
            translated(
                "v2",
                json!({"pools": [{"name": "m"}, {"name": "n"}]}),
                entry
            ),
            item
        );
    }

    #[test]
    fn owning_a_packed_annotation_becomes_owning_each_of_its_leaves() {
        let rules = Rules::from_yaml(include_str!(
            "../../testdata/golden/annotations-format-1.yaml"
        ));
        let converter = Converter::builder().rules(rules.unwrap()).build().unwrap();
        let route = converter.routes().next().unwrap();
        let [from, to] = ["v2", "v1"].map(|version| route.version(version).unwrap());
        let owned =
            json!({"f:metadata": {"f:annotations": {"f:v1.thing.hubspoke.dev/spec.pools": {}}}});
        let entry = json!({"manager": "m", "operation": "Update", "apiVersion": from.api_version, "fieldsV1": owned});
        let pools: Value = (0..2500)
            .map(|number| json!({"name": format!("p{number:04}"), "own": "x"}))
            .collect();
        let object = json!({"apiVersion": to.api_version, "kind": "Thing", "metadata": {"managedFields": [entry]}, "spec": {"pools": pools}});

        let entries = retire(route, &Node::from(&object), from, to).unwrap();
        let pools = entries[0].to_value()["fieldsV1"]["f:spec"]["f:pools"].take();
        assert_eq!(pools.as_object().unwrap().len(), 2500);
        assert_eq!(pools[r#"k:{"name":"p0007"}"#], json!({"f:own": {}}));
    }

    #[test]
    fn an_applied_empty_object_stays_owned_and_an_emptied_parent_does_not() {
        let spec = json!({"ref": {"name": "n"}, "steps": [{"run": "a"}, {"run": "b"}]});
        let owned = json!({"f:ref": {}, "f:steps": {}});
        assert_eq!(translated("v1", spec.clone(), owned.clone()), owned);
        assert_eq!(
            translated(
                "v1",
                spec,
                json!({".": {}, "f:ref": {".": {}, "f:kind": {}}})
            ),
            Value::Null
        );
    }
}
