//! Converts the objects of a `Pair` into each other.
//!
//! A rule that swaps two fields by mistake keeps every law. Only an example can show what was meant.

use super::Findings;
use crate::{
    authoring::compare::{differences, exact, show},
    converter::Converter,
    engine::{Failure, Report, lossless::without_kept},
    json::Node,
    problem::Problem,
    yaml::Tree,
};

pub(super) fn check(converter: &Converter, pair: &Tree, findings: &mut Findings) {
    let objects = pair.at(&["spec", "objects"]).and_then(Tree::items);
    let Some(objects @ [_, _, ..]) = objects else {
        let problem = pair.problem("a Pair needs the same object in at least two versions");
        findings.errors.push(problem);
        return;
    };
    let sources = match pair.at(&["spec", "oneWay"]) {
        Some(flag) if flag.to_value() == true => &objects[..1],
        _ => objects,
    };

    for source in sources {
        for expected in objects {
            findings.objects += 1;
            match mismatches(converter, source, expected) {
                Ok(problems) => findings.errors.extend(problems),
                Err(failure) => {
                    findings.errors.push(source.problem(failure.to_string()));
                    return;
                }
            }
        }
    }
}

/// Where `source` does not become `expected`, but for kept data.
fn mismatches(
    converter: &Converter,
    source: &Tree,
    expected: &Tree,
) -> Result<Vec<Problem>, Failure> {
    let object = Node::from(&source.to_value());
    let to = expected.text("apiVersion");
    let converted = converter.convert_node(&object, to, &mut Report::default())?;
    let found = without_kept(&converted, None);

    // A converted object always has `metadata`, which an example may leave out.
    let mut wanted = Node::from(&expected.to_value());
    wanted.edit("metadata", |metadata| metadata.edit_fields(|_| ()));

    let mut problems = Vec::new();
    for difference in differences(&wanted, &found) {
        let message = format!(
            "from {}, {} is {}, not {}",
            source.text("apiVersion"),
            exact(&difference.path),
            show(difference.after),
            show(difference.before)
        );
        problems.push(expected.nearest(&difference.path).problem(message));
    }
    Ok(problems)
}
