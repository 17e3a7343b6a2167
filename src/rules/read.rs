//! Reads the paths and expressions in a document.

use crate::{
    engine::lossless,
    expr::{Names, Program},
    json::{Pattern, Segment},
    problem::Problem,
    schema::names,
    yaml::Tree,
};

pub(crate) fn path(tree: &Tree, problems: &mut Vec<Problem>) -> Option<Pattern> {
    let text = tree.as_str()?;
    text.parse::<Pattern>()
        .map_err(|reason| {
            problems.push(
                tree.problem(format!("invalid path `{text}`"))
                    .with_help(reason),
            )
        })
        .ok()
}

pub(crate) fn program(
    tree: &Tree,
    names: Names<'_>,
    problems: &mut Vec<Problem>,
) -> Option<Program> {
    let compiled = Program::compile(tree.as_str()?, names);
    for mistake in compiled.as_ref().err().into_iter().flatten() {
        let problem = tree.problem(&mistake.message);
        problems.push(match &mistake.unknown {
            Some((name, known)) => problem.suggest(name, known.iter().map(String::as_str)),
            None => problem,
        });
    }
    compiled.ok()
}

/// Why nobody may write this path of an object, if so.
pub(crate) fn reserved(path: &Pattern) -> Option<&'static str> {
    let names: Vec<Option<&str>> = path
        .0
        .iter()
        .map(Segment::name)
        .map(|name| name.map(|name| &**name))
        .collect();
    match names[..] {
        [] | [None, ..] => Some("a path starts with a field of the object, such as `spec`"),
        [Some("apiVersion" | "kind"), ..] => Some("apiVersion and kind are set by the engine"),
        [
            Some("metadata"),
            Some(map @ ("labels" | "annotations")),
            Some(key),
        ] if !names::is_key(map, key) => {
            Some("this is not a valid key for a label or an annotation")
        }
        [Some("metadata"), Some("labels" | "annotations"), Some(key)] => {
            (key == lossless::OVERFLOW_LABEL || lossless::split_key(key).is_some())
                .then_some("this key is the engine's own")
        }
        [Some("metadata"), ..] => Some(
            "of the metadata, only one label or annotation can be named: metadata.labels[\"example.com/key\"]",
        ),
        _ => None,
    }
}
