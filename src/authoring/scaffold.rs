//! Drafts a rule file from a CRD.

use std::collections::BTreeSet;

use kube::core::Version;

use super::{
    fates::schema_leaves,
    matching::{Guess, guesses},
};
use crate::{
    json::Pattern,
    problem::Problem,
    schema::{Crd, Schema, names},
};

/// Without `hub`, the newest version is the hub.
pub(crate) fn scaffold(crd: &Crd, hub: Option<&str>) -> Result<String, Problem> {
    let problem = |message: String| Problem::new(message).at(crd.position.as_ref());
    let bad_version = crd.version_names().find(|name| !names::is_dns_label(name));
    if let Some(name) = bad_version.or((!names::is_subdomain(&crd.name)).then_some(&crd.name)) {
        return Err(problem(format!("{name:?} is not a valid name")));
    }
    let name = hub
        .or_else(|| {
            crd.version_names()
                .max_by_key(|name| Version::parse(name).generation())
        })
        .unwrap_or_default();
    let hub = crd.version(name).ok_or_else(|| {
        problem(format!("{} has no version `{name}`", crd.name)).suggest(name, crd.version_names())
    })?;
    // Such names as `no` would be read as something else.
    let word = |name: &str| {
        if name.starts_with('v') {
            name.to_owned()
        } else {
            format!("\"{name}\"")
        }
    };

    let mut text = format!(
        "apiVersion: hubspoke.dev/v1\nkind: Conversion\nmetadata:\n  name: {}\nspec:\n  hub: {}\n  spokes:\n",
        crd.name,
        word(name)
    );
    for spoke in crd
        .versions
        .iter()
        .filter(|version| version.name != hub.name)
    {
        text += &format!("    {}:\n", word(&spoke.name));
        let guesses = guesses(&spoke.schema, &hub.schema);
        text += if guesses.is_empty() {
            "      # No field seems to have moved.\n      rules: []\n"
        } else {
            "      rules:\n"
        };
        let guessed = |side: fn(&Guess) -> &Pattern| guesses.iter().map(side).collect::<Vec<_>>();
        let left = unpaired(
            &spoke.schema,
            &hub.schema,
            &guessed(|guess| &guess.paths.spoke),
        );
        let arrived = unpaired(
            &hub.schema,
            &spoke.schema,
            &guessed(|guess| &guess.paths.hub),
        );
        for guess in &guesses {
            text += &match &guess.doubt {
                Some(doubt) => {
                    format!("        # Unsure: {doubt}.\n        # - {}\n", guess.rule())
                }
                None => format!("        - {}\n", guess.rule()),
            };
        }
        for (version, paths) in [(&spoke.name, left), (&hub.name, arrived)]
            .into_iter()
            .filter(|(_, paths)| !paths.is_empty())
        {
            text += &format!(
                "        # Only {version} has these. They are kept in annotations, unless you pair them:\n"
            );
            text.extend(paths.iter().map(|path| format!("        #   {path}\n")));
        }
    }
    Ok(text)
}

/// The outermost paths of `own` that `other` lacks and that no guess is about.
fn unpaired(own: &Schema, other: &Schema, guessed: &[&Pattern]) -> BTreeSet<Pattern> {
    let outermost = |leaf: Pattern| {
        let mut prefixes = (1..=leaf.0.len()).map(|length| Pattern(leaf.0[..length].to_vec()));
        prefixes.find(|path| {
            other.at(path).is_none()
                && !guessed
                    .iter()
                    .any(|guess| guess.0.starts_with(&path.0) || path.0.starts_with(&guess.0))
        })
    };
    schema_leaves(own)
        .into_iter()
        .filter_map(outermost)
        .collect()
}

#[cfg(test)]
mod tests {
    use std::{fs, path::Path};

    use super::*;
    use crate::{
        json::Pattern,
        rules::{self, RuleMapping, Rules},
    };

    /// Where the most specific rule sends a path.
    fn destination(mapping: &RuleMapping, path: &Pattern) -> Option<Pattern> {
        let covering = mapping.rules.iter().filter(|rule| {
            rule.whole
                .spoke
                .first()
                .is_some_and(|source| path.0.starts_with(&source.0))
        });
        let Some(rule) = covering.max_by_key(|rule| rule.whole.spoke[0].0.len()) else {
            return Some(path.clone());
        };
        Some(
            rule.whole
                .hub
                .first()?
                .join(&Pattern(path.0[rule.whole.spoke[0].0.len()..].to_vec())),
        )
    }

    #[test]
    #[ignore = "needs Cluster API's CRDs in $HUBSPOKE_UPSTREAM/crds/cluster-api"]
    fn finds_most_of_cluster_api_and_is_rarely_wrong() {
        let compile = |text: &str| {
            let mut problems = Vec::new();
            let documents = rules::compile(
                &Rules::from_yaml(text).unwrap(),
                &Default::default(),
                &mut problems,
            );
            assert!(problems.is_empty(), "{problems:?}");
            documents
        };
        let reference = compile(include_str!("../../examples/cluster-api/conversion.yaml"));
        let (mut pairs, mut found, mut rules, mut wrong) = (0, 0, 0, 0);
        for file in fs::read_dir(
            Path::new(&std::env::var("HUBSPOKE_UPSTREAM").unwrap()).join("crds/cluster-api"),
        )
        .unwrap()
        {
            for crd in Rules::from_file("crd", &fs::read(file.unwrap().path()).unwrap())
                .unwrap()
                .crds
            {
                let right = &reference
                    .iter()
                    .find(|document| document.crd.0 == crd.name)
                    .unwrap()
                    .spokes[0]
                    .mapping;
                let drafted = compile(&scaffold(&crd, None).unwrap())
                    .remove(0)
                    .spokes
                    .remove(0)
                    .mapping;
                for rule in right
                    .rules
                    .iter()
                    .filter(|rule| !rule.whole.hub.is_empty() && rule.whole.spoke != rule.whole.hub)
                {
                    pairs += 1;
                    match destination(&drafted, &rule.whole.spoke[0]).as_ref()
                        == rule.whole.hub.first()
                    {
                        true => found += 1,
                        false => println!(
                            "missed {} {} {}",
                            crd.kind, rule.whole.spoke[0], rule.whole.hub[0]
                        ),
                    }
                }
                // A rule is right if it sends every field that has a place to where the example does.
                let [spoke, hub] =
                    ["v1beta1", "v1beta2"].map(|version| &crd.version(version).unwrap().schema);
                for rule in &drafted.rules {
                    rules += 1;
                    let inside = crate::authoring::fates::schema_leaves(spoke)
                        .into_iter()
                        .filter(|leaf| leaf.0.starts_with(&rule.whole.spoke[0].0));
                    let placed = |mapping: &RuleMapping, leaf: &Pattern| {
                        destination(mapping, leaf).filter(|path| hub.at(path).is_some())
                    };
                    if inside.into_iter().any(|leaf| {
                        placed(&drafted, &leaf)
                            .is_some_and(|path| Some(path) != placed(right, &leaf))
                    }) {
                        wrong += 1;
                        println!(
                            "wrong {} {} {}",
                            crd.kind, rule.whole.spoke[0], rule.whole.hub[0]
                        );
                    }
                }
            }
        }
        println!("found {found} of {pairs} path pairs; {wrong} of {rules} rules are wrong");
        assert!(found * 10 >= pairs * 7 && wrong * 20 <= rules);
    }
}
