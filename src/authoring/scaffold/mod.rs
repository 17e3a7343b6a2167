//! Drafts a rule file from a CRD.
//!
//! The draft is written as text, because much of it is comments. It loads as it is: a sure guess is a
//! rule, and the rest is left for the author to decide.
//!
//! ```yaml
//! rules:
//!   - {spoke: spec.timeout, hub: spec.timeoutSeconds, as: durationSeconds}
//!   # Unsure: their names and descriptions are only somewhat alike.
//!   # - {spoke: spec.keep, hub: spec.retention.count}
//!   # Only v2 has these. They are kept in annotations, unless you pair them:
//!   #   spec.encryption
//! ```

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use kube::core::Version;

use super::{
    fates::{prefixes, schema_leaves},
    guess::{Guess, guesses},
    side::Side,
};
use crate::{
    json::Pattern,
    problem::Problem,
    rules::Sides,
    schema::{Crd, Schema, names},
};

/// A `Conversion` document for each CRD that has more than one version.
///
/// Without `hub`, the newest version of each is its hub.
pub(crate) fn drafts<'a>(
    crds: impl IntoIterator<Item = &'a Crd>,
    hub: Option<&str>,
) -> Result<Vec<String>, Problem> {
    let mut drafts = Vec::new();
    for crd in crds {
        if crd.versions.len() > 1 {
            drafts.push(draft(crd, hub).map_err(|problem| problem.at(crd.position.as_ref()))?);
        }
    }
    Ok(drafts)
}

fn draft(crd: &Crd, hub: Option<&str>) -> Result<String, Problem> {
    if let Some(name) = invalid_name(crd) {
        return Err(Problem::new(format!("{name:?} is not a valid name")));
    }
    let hub_name = hub.or(newest_version(crd)).unwrap_or_default();
    let Some(hub) = crd.version(hub_name) else {
        let problem = Problem::new(format!("{} has no version `{hub_name}`", crd.name));
        return Err(problem.suggest(hub_name, crd.version_names()));
    };

    let mut text = format!(
        "apiVersion: hubspoke.dev/v1\nkind: Conversion\nmetadata:\n  name: {}\nspec:\n  hub: {}\n  spokes:\n",
        crd.name,
        as_yaml(hub_name)
    );
    for spoke in &crd.versions {
        if spoke.name == hub.name {
            continue;
        }
        let guesses = guesses(&spoke.schema, &hub.schema);
        let schemas = Sides {
            spoke: &*spoke.schema,
            hub: &*hub.schema,
        };
        text += &format!("    {}:\n", as_yaml(&spoke.name));
        text += &rules(&guesses);
        text += &leftovers(&spoke.name, &unpaired(Side::Spoke, &schemas, &guesses));
        text += &leftovers(&hub.name, &unpaired(Side::Hub, &schemas, &guesses));
    }
    Ok(text)
}

/// Names go into the text unescaped, so one with a line break could add rules of its own.
fn invalid_name(crd: &Crd) -> Option<&str> {
    match crd.version_names().find(|name| !names::is_dns_label(name)) {
        None if !names::is_subdomain(&crd.name) => Some(&crd.name),
        version => version,
    }
}

/// `v2alpha1` is newer than `v1`, though Kubernetes prefers the stable one.
fn newest_version(crd: &Crd) -> Option<&str> {
    let names = crd.version_names();
    names.max_by_key(|name| Version::parse(name).generation())
}

/// A version with such a name as `no` would be read as something else.
fn as_yaml(version: &str) -> String {
    if version.starts_with('v') {
        version.to_owned()
    } else {
        format!("\"{version}\"")
    }
}

fn rules(guesses: &[Guess]) -> String {
    if guesses.is_empty() {
        return "      # No field seems to have moved.\n      rules: []\n".to_owned();
    }
    let mut text = "      rules:\n".to_owned();
    for guess in guesses {
        let rule = guess.rule();
        text += &match &guess.doubt {
            Some(doubt) => format!("        # Unsure: {doubt}.\n        # - {rule}\n"),
            None => format!("        - {rule}\n"),
        };
    }
    text
}

fn leftovers(version: &str, paths: &BTreeSet<Pattern>) -> String {
    if paths.is_empty() {
        return String::new();
    }
    let mut text = format!(
        "        # Only {version} has these. They are kept in annotations, unless you pair them:\n"
    );
    for path in paths {
        text += &format!("        #   {path}\n");
    }
    text
}

/// The outermost paths of one side that the other lacks and that no guess is about.
fn unpaired(side: Side, schemas: &Sides<&Schema>, guesses: &[Guess]) -> BTreeSet<Pattern> {
    let own = side.of(schemas);
    let other = side.other().of(schemas);
    let mut found = BTreeSet::new();
    for leaf in schema_leaves(own) {
        for path in prefixes(&leaf) {
            let mut guessed = guesses.iter().map(|guess| side.of(&guess.paths));
            if other.at(&path).is_none() && !guessed.any(|guessed| are_nested(guessed, &path)) {
                found.insert(path);
                break;
            }
        }
    }
    found
}

/// Whether two paths are the same, or one leads into the other.
fn are_nested(one: &Pattern, other: &Pattern) -> bool {
    one.0.starts_with(&other.0) || other.0.starts_with(&one.0)
}
