//! Holds new rules against the objects in a cluster, and against the webhook that is installed there.
//!
//! A CRD's objects are listed in each served version. The first list gives them as they are stored, and
//! each is tried as a sample. The others give what the installed webhook makes of them. Where the new
//! rules would give something else, clients will see a change.

use std::collections::HashMap;

use serde_json::Value;

use super::{Findings, samples::subject_of};
use crate::{
    authoring::compare::{differences, exact, show},
    converter::Converter,
    engine::{Report, lossless::without_kept, object_name},
    json::{Node, SyntaxError, same_but_for_blanks},
    problem::Problem,
    schema::Crd,
};

/// How much of a value a message quotes. It has two on each line.
const MAX_QUOTED_CHARS: usize = 80;

/// The objects of one CRD, as they are listed.
pub(crate) struct LiveObjects<'a> {
    converter: &'a Converter,
    versions: Vec<&'a str>,
    /// Those of the first version, by [`revision`]. They are held as text, which is far smaller.
    stored: HashMap<String, String>,
}

impl<'a> LiveObjects<'a> {
    pub(crate) fn new(converter: &'a Converter, crd: &'a Crd) -> Self {
        let mut served = Vec::from_iter(crd.versions.iter().filter(|version| version.served));
        served.sort_by_key(|version| !version.storage);
        Self {
            converter,
            versions: served.iter().map(|version| version.name.as_str()).collect(),
            stored: HashMap::new(),
        }
    }

    /// The versions to list, in this order. The storage version is first, if it is served.
    pub(crate) fn versions(&self) -> Vec<&'a str> {
        self.versions.clone()
    }

    /// Takes in an object from the list of `version`.
    pub(crate) fn add(
        &mut self,
        version: &str,
        listed: &Node,
        findings: &mut Findings,
    ) -> Result<(), SyntaxError> {
        let mut value = listed.to_value();
        // They are large, and no conversion changes them.
        if let Some(metadata) = value["metadata"].as_object_mut() {
            metadata.remove("managedFields");
        }
        let object = Node::from(&value);

        if self.versions.first() == Some(&version) {
            if let Some(subject) = subject_of(self.converter, &object) {
                findings.try_object(subject, &object, None);
            }
            self.stored.insert(revision(&value), value.to_string());
        } else if let Some(text) = self.stored.get(&revision(&value)) {
            let stored = Node::parse(text.clone(), 0)?;
            findings.warnings.extend(self.changes(&stored, &object));
        }
        Ok(())
    }

    /// Where our result differs from what the installed webhook made of the same object.
    fn changes(&self, stored: &Node, installed: &Node) -> Option<Problem> {
        let to = installed.api_version().unwrap_or_default();
        // A failure was reported when the object was tried.
        let ours = self
            .converter
            .convert_node(stored, to, &mut Report::default());
        let ours = without_kept(&ours.ok()?, None);
        let installed = without_kept(installed, None);

        let mut lines = String::new();
        for difference in differences(&installed, &ours) {
            if !same_but_for_blanks(difference.after, difference.before) {
                lines += &format!(
                    "\n    {}: now {:.MAX_QUOTED_CHARS$}, with these rules {:.MAX_QUOTED_CHARS$}",
                    exact(&difference.path),
                    show(difference.before),
                    show(difference.after)
                );
            }
        }
        if lines.is_empty() {
            return None;
        }
        let name = object_name(stored);
        let message = format!("{name} would read differently in {to}:{lines}");
        Some(Problem::new(message))
    }
}

/// An object that was written between two lists has two revisions, and is not compared.
fn revision(object: &Value) -> String {
    let metadata = &object["metadata"];
    format!("{} {}", metadata["uid"], metadata["resourceVersion"])
}
