//! The fields of a schema, with the words by which they are compared.

use std::collections::BTreeSet;

use crate::{
    authoring::ENVELOPE,
    json::{Pattern, Segment},
    schema::Schema,
};

/// A shorter word keeps its `s`, which is unlikely to be a plural's: `ms`, `tls`, `dns`.
const MIN_STEM_BYTES: usize = 3;

pub(super) struct Field<'a> {
    /// From the root of the object: `spec.ports[].tls.key`.
    pub(super) path: Pattern,
    /// From the list item or map value that it is in, or else from the root: `tls`, `key`.
    pub(super) local: Vec<&'a str>,
    pub(super) schema: &'a Schema,
    pub(super) name_words: BTreeSet<String>,
    pub(super) description_words: BTreeSet<String>,
}

impl<'a> Field<'a> {
    /// The fields of the struct at `path` and of the structs in it, but not of its lists and maps.
    pub(super) fn all_in(schema: &'a Schema, path: &Pattern) -> Vec<Self> {
        let mut found = Vec::new();
        collect(schema, path, &[], &mut found);
        found
    }

    pub(super) fn name(&self) -> Option<&str> {
        self.local.last().copied()
    }

    /// The local path of the struct that it is in.
    pub(super) fn parent(&self) -> &[&'a str] {
        &self.local[..self.local.len() - 1]
    }

    /// The words of its local path. `spec` and `status` say nothing of a field, and are left out.
    pub(super) fn path_words(&self) -> BTreeSet<String> {
        let starts_at_root = self.path.0.len() == self.local.len();
        let names = self.local.iter().skip(usize::from(starts_at_root));
        names.copied().flat_map(words).collect()
    }
}

/// The words of a camelCase name, in lower case and without a plural's ending.
///
/// `timeoutSeconds` has `timeout` and `second`.
pub(super) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for character in name.chars() {
        if character.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        if character.is_alphanumeric() {
            spaced.extend(character.to_lowercase());
        } else {
            spaced.push(' ');
        }
        previous = character;
    }
    spaced.split_whitespace().map(singular).collect()
}

fn singular(word: &str) -> String {
    match word.strip_suffix('s') {
        Some(stem) if stem.len() >= MIN_STEM_BYTES => stem.to_owned(),
        _ => word.to_owned(),
    }
}

fn collect<'a>(parent: &'a Schema, path: &Pattern, local: &[&'a str], found: &mut Vec<Field<'a>>) {
    for (name, schema) in parent.properties.iter() {
        if path.0.is_empty() && ENVELOPE.contains(&&**name) {
            continue;
        }
        let path = path.child(Segment::Field(name.clone()));
        let local = [local, &[&**name]].concat();
        found.push(Field {
            path: path.clone(),
            local: local.clone(),
            schema,
            name_words: BTreeSet::from_iter(words(name)),
            description_words: description_words(&schema.description, name),
        });
        collect(schema, &path, &local, found);
    }
}

/// By convention a description starts with the field's name, which is compared apart.
fn description_words(description: &str, name: &str) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for word in description.split_whitespace() {
        if !word.eq_ignore_ascii_case(name) {
            found.extend(words(word));
        }
    }
    found
}
