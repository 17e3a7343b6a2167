//! Converts the objects in a manifest file, and leaves the rest of its text alone.
//!
//! A file is cut into its documents, and one in which nothing changes stays byte for byte. In the
//! others, [`object`] converts each object and says what that loses, and [`moves`] finds where its
//! fields went, so that their comments can follow. `yaml::rewrite` then changes the text.

mod moves;
mod object;

use std::collections::HashMap;

use encoding_rs::{Encoding, UTF_8, UTF_16BE};

use super::compare::child_path;
use crate::{
    converter::Converter,
    engine::{Route, Version, object_name, split_api_version, trace::with},
    json::{Node, Path, Step},
    problem::Problem,
    yaml::{self, Tree},
};
use object::Manifest;

const DOCUMENT_MARKER: &str = "---";

/// For each place of a converted value that was elsewhere before, where that was.
type Origins = HashMap<Path, Path>;

pub(crate) struct Rewriter<'a> {
    pub(crate) converter: &'a Converter,
    /// A version, or a group and version.
    pub(crate) to: &'a str,
    pub(crate) hidden_values: HiddenValues,
}

/// What to do with values that the target version cannot hold.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum HiddenValues {
    /// Leave them out, and report them as losses.
    Drop,
    /// Write our annotations. Each time that the manifest is applied, they roll those fields back.
    Keep,
}

/// One file, before and after.
#[derive(Default)]
pub(crate) struct Rewritten {
    pub(crate) original: String,
    pub(crate) text: String,
    /// The encoding that the file's byte order mark names, if it has one.
    encoding: Option<&'static Encoding>,
    /// How many objects are in the wanted version afterwards, including those that already were.
    pub(crate) matched: usize,
    /// The objects whose kind has no such version.
    pub(crate) unmatched: Vec<Problem>,
    /// What the new text lacks, or the API server would refuse in it.
    pub(crate) losses: Vec<Problem>,
}

impl Rewritten {
    /// The new text in the file's own encoding.
    pub(crate) fn bytes(&self) -> Vec<u8> {
        let Some(encoding) = self.encoding else {
            return self.text.clone().into_bytes();
        };
        let marked = format!("\u{feff}{}", self.text);
        if encoding == UTF_8 {
            marked.into_bytes()
        } else if encoding == UTF_16BE {
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect()
        }
    }
}

/// The new texts of several files as one YAML stream.
pub(crate) fn stream<'a>(files: impl IntoIterator<Item = &'a Rewritten>) -> String {
    let mut stream = String::new();
    let mut files = files.into_iter().peekable();
    while let Some(file) = files.next() {
        stream += &file.text;
        let Some(next) = files.peek() else { break };
        if !file.text.ends_with('\n') {
            stream.push('\n');
        }
        if !next.text.starts_with(DOCUMENT_MARKER) {
            stream += "---\n";
        }
    }
    stream
}

impl Rewriter<'_> {
    pub(crate) fn file(&self, name: &str, bytes: &[u8]) -> Result<Rewritten, Problem> {
        let original = yaml::decode(name, bytes)?;
        let mut result = Rewritten::default();
        // Lines are counted and cut at `\n`, which a file with classic Mac OS line ends lacks.
        result.text = if original.contains('\r') && !original.contains('\n') {
            let text = self.documents(name, &original.replace('\r', "\n"), &mut result)?;
            text.replace('\n', "\r")
        } else {
            self.documents(name, &original, &mut result)?
        };
        result.original = original;
        result.encoding = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
        Ok(result)
    }

    fn documents(&self, name: &str, text: &str, result: &mut Rewritten) -> Result<String, Problem> {
        let trees = yaml::documents(name, text)?;
        let mut remaining = &trees[..];
        let mut next_line = 1;
        let mut rewritten = String::new();
        for piece in pieces(text) {
            next_line += piece.matches('\n').count() + usize::from(!piece.ends_with('\n'));
            let count = remaining.partition_point(|tree| tree.position.line < next_line);
            let (inside, later) = remaining.split_at(count);
            rewritten += &self.piece(piece, inside, result)?;
            remaining = later;
        }
        Ok(rewritten)
    }

    /// `trees` are the documents in this piece of text. There can be several, as after a `...`.
    fn piece(&self, text: &str, trees: &[Tree], result: &mut Rewritten) -> Result<String, Problem> {
        for tree in trees {
            let Some(changed) = self.document(text, tree, result)? else {
                continue;
            };
            if trees.len() > 1 {
                let message = "documents must be separated by lines that start with `---`";
                return Err(tree.problem(message));
            }
            return Ok(changed);
        }
        Ok(text.to_owned())
    }

    /// `None` if nothing in it changes.
    fn document(
        &self,
        text: &str,
        tree: &Tree,
        result: &mut Rewritten,
    ) -> Result<Option<String>, Problem> {
        let old = Node::from(&tree.to_value());
        let mut origins = Origins::new();
        let new = match list_of_objects(tree, &old) {
            None => self.object(tree, &[], &mut origins, result)?,
            Some(list) => {
                let mut objects = Vec::new();
                for (index, object) in tree.objects().iter().enumerate() {
                    let place = child_path(&list, Step::Index(index));
                    objects.push(self.object(object, &place, &mut origins, result)?);
                }
                with(&old, &list, Some(Node::list(objects)))
            }
        };
        if new == old {
            return Ok(None);
        }

        let (rewritten, has_comments) =
            match yaml::rewrite(&text.replace("\r\n", "\n"), &old, &new, &origins) {
                Some(rewritten) => rewritten,
                None => (written_afresh(text, &new)?, false),
            };
        if !has_comments {
            let message = "the layout or some comments of this document could not be kept";
            result.losses.push(tree.problem(message));
        }
        if text.contains("\r\n") {
            return Ok(Some(rewritten.replace('\n', "\r\n")));
        }
        Ok(Some(rewritten))
    }

    /// The object at `place` in its document, converted if it is one of those to convert.
    fn object(
        &self,
        tree: &Tree,
        place: &[Step],
        origins: &mut Origins,
        result: &mut Rewritten,
    ) -> Result<Node, Problem> {
        let object = Node::from(&tree.to_value());
        let Some((route, to)) = self.destination(&object, tree, result) else {
            return Ok(object);
        };
        result.matched += 1;
        if to.api_version == tree.text("apiVersion") {
            return Ok(object);
        }

        let manifest = Manifest {
            tree,
            object: &object,
            route,
            to,
        };
        let converted = manifest.convert(self.hidden_values, &mut result.losses)?;
        for (target, source) in moves::origins(route, &object, &converted) {
            origins.insert([place, &target].concat(), [place, &source].concat());
        }
        Ok(converted)
    }

    /// `None` for an object of another kind or group, or of a kind that lacks the wanted version.
    fn destination(
        &self,
        object: &Node,
        tree: &Tree,
        result: &mut Rewritten,
    ) -> Option<(&Route, &Version)> {
        let (group, version) = split_api_version(self.to);
        let route = self.converter.route_of(object)?;
        if !group.is_empty() && group != route.crd.group {
            return None;
        }
        let Ok(to) = route.version(version) else {
            let problem = tree.problem(format!(
                "{} is left as it is: its CRD has no version `{version}`",
                object_name(object)
            ));
            let problem = problem.suggest(version, route.crd.version_names());
            result.unmatched.push(problem);
            return None;
        };
        Some((route, to))
    }
}

/// Where a document has its objects: it is a bare list, or a `List` with `items`. `None` if it is
/// itself the object.
fn list_of_objects(tree: &Tree, document: &Node) -> Option<Path> {
    if std::ptr::eq(tree.objects().as_ptr(), tree) {
        None
    } else if document.is_list() {
        Some(Path::new())
    } else {
        Some(vec![Step::Field("items".into())])
    }
}

/// For a document whose text cannot be edited in place.
fn written_afresh(old_text: &str, document: &Node) -> Result<String, Problem> {
    let text = yaml::to_string(&document.to_value())?;
    if old_text.starts_with(DOCUMENT_MARKER) {
        return Ok(format!("{DOCUMENT_MARKER}\n{text}"));
    }
    Ok(text)
}

/// The text, cut before each document marker.
fn pieces(text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    let mut start = 0;
    for (line_end, _) in text.match_indices('\n') {
        let next_line = line_end + 1;
        if let Some(after) = text[next_line..].strip_prefix(DOCUMENT_MARKER)
            && (after.is_empty() || after.starts_with(char::is_whitespace))
        {
            pieces.push(&text[start..next_line]);
            start = next_line;
        }
    }
    pieces.push(&text[start..]);
    pieces
}
