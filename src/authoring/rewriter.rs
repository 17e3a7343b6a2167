//! Converts the objects in a manifest file, and leaves the rest of its text alone.

use std::collections::HashMap;

use super::{
    compare::{exact, losses},
    refusals::refusals,
};
use crate::{
    converter::Converter,
    engine::{
        Report, Route, lossless, object_name, split_api_version,
        trace::{Tracer, is_identity, leaves, with},
    },
    json::{Node, Path, Pattern, Step},
    problem::Problem,
    yaml::{self, Tree},
};

/// Following a field to its new place costs a conversion. Past this many, they lose their place in
/// the order, and their comments stay behind.
const MAX_TRACED: usize = 1000;

pub(crate) struct Rewriter<'a> {
    pub(crate) converter: &'a Converter,
    /// A version, or a group and version.
    pub(crate) to: &'a str,
    pub(crate) keeps: bool,
}

#[derive(Default)]
pub(crate) struct Rewritten {
    pub(crate) text: String,
    /// Objects that are in the wanted version now, and objects whose kind has no such version.
    pub(crate) matched: usize,
    pub(crate) unmatched: Vec<Problem>,
    /// What the new text lacks, or the API server would refuse in it.
    pub(crate) losses: Vec<Problem>,
}

impl Rewriter<'_> {
    pub(crate) fn file(&self, name: &str, text: &str) -> Result<Rewritten, Problem> {
        if text.contains('\r') && !text.contains('\n') {
            let rewritten = self.file(name, &text.replace('\r', "\n"))?;
            return Ok(Rewritten {
                text: rewritten.text.replace('\n', "\r"),
                ..rewritten
            });
        }
        let (mut trees, mut result, mut line) = (
            yaml::documents(name, text)?.into_iter().peekable(),
            Rewritten::default(),
            1,
        );
        for piece in pieces(text) {
            line += piece.matches('\n').count() + usize::from(!piece.ends_with('\n'));
            let inside: Vec<Tree> =
                std::iter::from_fn(|| trees.next_if(|tree| tree.position.line < line)).collect();
            let mut text = piece.to_owned();
            for tree in &inside {
                if let Some(changed) = self.document(piece, tree, &mut result)? {
                    if inside.len() > 1 {
                        return Err(tree.problem(
                            "documents must be separated by lines that start with `---`",
                        ));
                    }
                    text = changed;
                }
            }
            result.text += &text;
        }
        Ok(result)
    }

    /// `None` if nothing in it changes.
    fn document(
        &self,
        text: &str,
        tree: &Tree,
        result: &mut Rewritten,
    ) -> Result<Option<String>, Problem> {
        let (old, mut origins) = (Node::from(&tree.to_value()), HashMap::new());
        let mut converted = Vec::new();
        let is_alone = std::ptr::eq(tree.objects().as_ptr(), tree);
        let list: Path = if is_alone || old.is_list() {
            Vec::new()
        } else {
            vec![Step::Field("items".into())]
        };
        for (index, object) in tree.objects().iter().enumerate() {
            let (prefix, before) = (
                [&list[..], &[Step::Index(index)][usize::from(is_alone)..]].concat(),
                Node::from(&object.to_value()),
            );
            let after = self.object(&before, object, result)?;
            let moves = after
                .iter()
                .flat_map(|(route, after)| moves(route, &before, after));
            origins.extend(moves.map(|(to, from)| {
                (
                    [prefix.clone(), to].concat(),
                    [prefix.clone(), from].concat(),
                )
            }));
            converted.push(after.map_or(before, |(_, after)| after));
        }
        let new = if is_alone {
            converted.pop().unwrap_or_default()
        } else {
            with(&old, &list, Some(Node::list(converted)))
        };
        if new == old {
            return Ok(None);
        }
        let (rewritten, has_comments) =
            match yaml::rewrite(&text.replace("\r\n", "\n"), &old, &new, &origins) {
                Some(rewritten) => rewritten,
                None => (
                    [
                        if text.starts_with("---") { "---\n" } else { "" },
                        &yaml::to_string(&new.to_value())?,
                    ]
                    .concat(),
                    false,
                ),
            };
        result.losses.extend((!has_comments).then(|| {
            tree.problem("the layout or some comments of this document could not be kept")
        }));
        Ok(Some(if text.contains("\r\n") {
            rewritten.replace('\n', "\r\n")
        } else {
            rewritten
        }))
    }

    fn object(
        &self,
        object: &Node,
        tree: &Tree,
        result: &mut Rewritten,
    ) -> Result<Option<(&Route, Node)>, Problem> {
        let (group, version) = split_api_version(self.to);
        let Some(route) = self
            .converter
            .route_of(object)
            .filter(|route| group.is_empty() || group == route.crd.group)
        else {
            return Ok(None);
        };
        let name = object_name(object);
        let Ok(to) = route.version(version) else {
            let problem = tree.problem(format!(
                "{name} is left as it is: its CRD has no version `{version}`"
            ));
            result
                .unmatched
                .push(problem.suggest(version, route.crd.version_names()));
            return Ok(None);
        };
        result.matched += 1;
        if to.api_version == tree.text("apiVersion") {
            return Ok(None);
        }
        let convert = |object: &Node, to: &str| {
            route
                .convert(object, to, &mut Report::default())
                .map_err(|failure| tree.problem(failure.to_string()))
        };
        let whole = convert(object, &to.api_version)?;
        let mut converted = if self.keeps {
            whole.clone()
        } else {
            lossless::without_kept(&whole, None)
        };
        let mut lose = |place: &Tree, what: String| {
            result
                .losses
                .push(place.problem(format!("{name}: {version} cannot hold {what}")))
        };
        let (returned, mut report) = (
            convert(&converted, tree.text("apiVersion"))?,
            Report::default(),
        );
        _ = route.convert(object, &to.api_version, &mut report);
        let own_schema = route
            .version(split_api_version(tree.text("apiVersion")).1)
            .map_or(&to.schema, |end| &end.schema);
        for (path, value) in losses(object, &returned) {
            let note = report
                .unconvertible
                .iter()
                .find(|note| note.path == Pattern::of_path(&path));
            let cause = match (note, own_schema.find(&path), returned.find(&path)) {
                (Some(note), ..) => format!(": {}", note.explanation()),
                (_, None, _) => ", which its own version does not declare either".to_owned(),
                (_, Some(own), _) if !own.of_type.admits(value.token()) => {
                    format!(": its type should be {}", own.of_type.name())
                }
                (_, _, Some(back)) => {
                    format!(" exactly: it would come back as {:.80}", back.compact())
                }
                _ => String::new(),
            };
            lose(tree.nearest(&path), exact(&path) + &cause);
        }
        // An exported file can bring values of a third version along.
        let brought = lossless::decode_all(object)
            .into_iter()
            .filter(|(key, ..)| {
                !self.keeps && whole.at(&["metadata", "annotations", key]).is_some()
            });
        for (owner, leaf) in brought.filter_map(|(_, owner, leaf)| {
            Some((owner, leaf.filter(lossless::Record::holds_a_value)?))
        }) {
            lose(
                tree,
                format!(
                    "{} of {owner}, which is in an annotation",
                    exact(&leaf.path)
                ),
            );
        }
        for (path, reason) in refusals((object, own_schema), (&converted, &to.schema)) {
            result.losses.push(tree.problem(format!(
                "{name}: {version} would refuse {}: {reason}",
                exact(&path)
            )));
        }
        if object.get("metadata").is_none()
            && converted
                .get("metadata")
                .is_some_and(Node::is_empty_container)
        {
            converted.remove("metadata");
        }
        Ok(Some((route, converted)))
    }
}

/// The text, cut before each document marker.
fn pieces(text: &str) -> Vec<&str> {
    let is_marker = |rest: &str| {
        rest.strip_prefix("---")
            .is_some_and(|after| after.is_empty() || after.starts_with(char::is_whitespace))
    };
    let cuts = text
        .match_indices('\n')
        .map(|(at, _)| at + 1)
        .filter(|at| is_marker(&text[*at..]));
    let bounds: Vec<usize> = [0].into_iter().chain(cuts).chain([text.len()]).collect();
    bounds
        .windows(2)
        .map(|pair| &text[pair[0]..pair[1]])
        .collect()
}

/// For places of the converted object, where they came from.
fn moves(route: &Route, before: &Node, after: &Node) -> HashMap<Path, Path> {
    let [from, to] =
        [before, after].map(|object| split_api_version(object.api_version().unwrap_or_default()).1);
    let (hops, mut found) = (route.hops(from, to).unwrap_or_default(), HashMap::new());
    let Ok(tracer) = Tracer::new(&hops, before) else {
        return found;
    };
    let changed = leaves(before)
        .into_iter()
        .filter(|(path, value)| !is_identity(path) && after.find(path) != Some(value));
    let mut traced: Vec<(Vec<Path>, Path)> = changed
        .take(MAX_TRACED)
        .map(|(source, _)| (tracer.successors(&source), source))
        .collect();
    // Much can depend on one field, such as an item's key, so the plain cases choose first.
    traced.sort_by_key(|(successors, _)| successors.len());
    for (successors, source) in traced {
        let free = || {
            successors
                .iter()
                .filter(|target| !found.contains_key(*target))
        };
        let Some(target) = free()
            .find(|target| target.last() == source.last())
            .or_else(|| free().next())
        else {
            continue;
        };
        let (mut target, mut source) = (&target[..], &source[..]);
        // The parents of a field that kept its name moved with it, unless they are still there.
        while target != source && !found.contains_key(target) {
            found.insert(target.to_vec(), source.to_vec());
            let (Some((step, above)), Some((old_step, was_above))) =
                (target.split_last(), source.split_last())
            else {
                break;
            };
            let alike =
                step == old_step || matches!((step, old_step), (Step::Index(_), Step::Index(_)));
            if !alike || after.find(was_above).is_some() || before.find(above).is_some() {
                break;
            }
            (target, source) = (above, was_above);
        }
    }
    found
}
