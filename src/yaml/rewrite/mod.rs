//! Writes a changed document in the words of the original: its comments, order and quoting.

use std::collections::{HashMap, HashSet};

use super::layout::{Member, rest_of_line};
use crate::json::{Node, Step};

type Path = Vec<Step>;

/// The text of one document whose value has changed from `old` to `new`, and whether it still has
/// all its comments. `origins` has, for places of `new` that moved, where they were.
pub(crate) fn rewrite(
    text: &str,
    old: &Node,
    new: &Node,
    origins: &HashMap<Path, Path>,
) -> Option<(String, bool)> {
    let root = Member::document(text)?;
    let mut members = HashMap::new();
    index(&root, old, &mut Vec::new(), &mut members);
    let is_json = Node::parse(text.to_owned(), 0).is_ok();
    // An alias whose anchor changed or moved below it must be written out. The result tells.
    [false, true].into_iter().find_map(|expands_aliases| {
        let mut writer = Writer {
            text,
            members: &members,
            origins: HashMap::new(),
            used: HashSet::new(),
            expands_aliases,
            is_json,
        };
        writer.resolve(
            new,
            &mut Vec::new(),
            Some(Vec::new()),
            origins,
            &origins.values().collect(),
        );
        let (lines, end) = match root.is_block {
            true => (
                writer.block(new, &mut Vec::new()),
                root.body.end + rest_of_line(text, root.body.end).len(),
            ),
            false => (writer.flow(new, &mut Vec::new(), true), root.body.end),
        };
        let result = [
            &text[..root.start],
            indented(lines, root.column).join("\n").trim_start(),
            &text[end..],
        ]
        .concat();
        let reread = super::documents("", &result).ok()?;
        let is_right = matches!(&reread[..], [only] if Node::from(&only.to_value()) == *new);
        let count = |text: &str| {
            text.lines()
                .filter(|line| line.trim_start().starts_with('#') || line.contains(" #"))
                .count()
        };
        is_right.then(|| (result.clone(), count(&result) >= count(text)))
    })
}

/// How a value was written, and what it was.
type Origin<'a> = (&'a Member<'a>, &'a Node);
type Members<'a> = HashMap<Path, Origin<'a>>;

fn index<'a>(member: &'a Member<'a>, node: &'a Node, path: &mut Path, found: &mut Members<'a>) {
    found.insert(path.clone(), (member, node));
    for child in &member.children {
        if let Some(value) = node.child(&child.step) {
            path.push(child.step.clone());
            index(child, value, path, found);
            path.pop();
        }
    }
}

struct Writer<'a> {
    text: &'a str,
    members: &'a Members<'a>,
    /// For each place of the new value, what it was written as, and the earliest text in it.
    origins: HashMap<Path, (Option<Origin<'a>>, usize)>,
    /// The members that are the origin of something.
    used: HashSet<*const Member<'a>>,
    expands_aliases: bool,
    is_json: bool,
}

impl<'a> Writer<'a> {
    fn resolve(
        &mut self,
        node: &Node,
        path: &mut Path,
        usual: Option<Path>,
        moves: &HashMap<Path, Path>,
        moved: &HashSet<&Path>,
    ) -> usize {
        let source = moves
            .get(path)
            .cloned()
            .or(usual.filter(|usual| !moved.contains(usual)));
        let origin = source
            .as_ref()
            .and_then(|source| self.members.get(source))
            .copied();
        let origin = origin.filter(|(member, _)| self.used.insert(*member));
        let mut earliest = usize::MAX;
        for (step, child) in node.children() {
            path.push(step.clone());
            earliest = earliest.min(self.resolve(
                child,
                path,
                source.clone().map(|source| [source, vec![step]].concat()),
                moves,
                moved,
            ));
            path.pop();
        }
        let earliest = origin.map_or(earliest, |(member, _)| member.start);
        self.origins.insert(path.clone(), (origin, earliest));
        earliest
    }

    fn origin(&self, path: &Path) -> Option<Origin<'a>> {
        self.origins.get(path)?.0
    }

    /// A container's children in the order of the original text, with the comments of what is gone.
    fn entries<'n>(&self, node: &'n Node, path: &Path) -> Vec<Result<(Step, &'n Node), &'a str>> {
        let place = |step: &Step| {
            self.origins
                .get(&[&path[..], std::slice::from_ref(step)].concat())
                .map_or(usize::MAX, |origin| origin.1)
        };
        let mut entries: Vec<_> = node
            .children()
            .map(|(step, child)| {
                (
                    if node.is_object() { place(&step) } else { 0 },
                    Ok((step, child)),
                )
            })
            .collect();
        for gone in self
            .origin(path)
            .into_iter()
            .flat_map(|(member, _)| &member.children)
        {
            entries.extend(
                self.orphans(gone)
                    .into_iter()
                    .map(|comment| (gone.start, Err(comment))),
            );
        }
        entries.sort_by_key(|(place, _)| *place);
        entries.into_iter().map(|(_, entry)| entry).collect()
    }

    fn orphans(&self, member: &'a Member<'a>) -> Vec<&'a str> {
        if self.used.contains(&std::ptr::from_ref(member)) {
            return Vec::new();
        }
        member
            .own_comments()
            .chain(member.children.iter().flat_map(|child| self.orphans(child)))
            .collect()
    }

    fn block(&self, node: &Node, path: &mut Path) -> Vec<String> {
        let mut lines = Vec::new();
        for entry in self.entries(node, path) {
            let Ok((step, child)) = entry.map_err(|comment| lines.push(comment.to_owned())) else {
                continue;
            };
            path.push(step);
            lines.extend(
                self.origin(path)
                    .into_iter()
                    .flat_map(|(member, _)| &member.lead)
                    .map(|line| (*line).to_owned()),
            );
            lines.extend(self.block_member(child, path));
            path.pop();
        }
        lines
    }

    fn block_member(&self, node: &Node, path: &mut Path) -> Vec<String> {
        let (origin, label) = (
            self.origin(path),
            self.key(path).map_or("-".to_owned(), |key| key + ":"),
        );
        let member = origin.map(|(member, _)| member);
        if let Some(member) = self
            .unchanged(node, path)
            .filter(|member| !member.in_flow && member.key.is_none() == (label == "-"))
        {
            let end = member.body.end + rest_of_line(self.text, member.body.end).len();
            return outdented(&(label + &self.text[member.body.start..end]), member.column);
        }
        let comment = member.map_or("", |member| member.comment);
        if node.children().next().is_none()
            || member.is_some_and(|member| member.value.starts_with(['{', '[']))
        {
            let mut lines = self.flow(node, path, false);
            lines[0] = format!("{label} {}", lines[0]);
            lines
                .last_mut()
                .into_iter()
                .for_each(|last| last.push_str(comment));
            return lines;
        }
        let written =
            member.and_then(|member| member.children.first()?.column.checked_sub(member.column));
        let depth = written
            .filter(|depth| *depth > 0 || (node.is_list() && label != "-"))
            .unwrap_or(2);
        let mut lines = indented(
            self.block(node, path),
            if label == "-" { depth.max(2) } else { depth },
        );
        match lines
            .iter()
            .position(|line| !line.is_empty() && !line.trim_start().starts_with('#'))
        {
            Some(first) if label == "-" && comment.is_empty() => {
                lines[first].replace_range(..1, "-")
            }
            _ => lines.insert(0, label + comment),
        }
        lines
    }

    /// `tall` is whether a new container takes a line for each child.
    fn flow(&self, node: &Node, path: &mut Path, tall: bool) -> Vec<String> {
        let member = self.origin(path).map(|(member, _)| member);
        let fits_anywhere = |member: &&Member<'_>| {
            member.in_flow || member.value.starts_with(['{', '[', '"', '\''])
        };
        if let Some(member) = self
            .unchanged(node, path)
            .filter(|member| !member.is_block && !member.value.is_empty())
            .filter(fits_anywhere)
        {
            let line = &self.text[member.start - member.column..];
            return outdented(member.value, line.len() - line.trim_start().len());
        }
        if node.children().next().is_none() {
            return vec![self.scalar(node, member.map_or("", |member| member.value))];
        }
        let flowed = member.filter(|member| member.value.starts_with(['{', '[']));
        let tall = flowed.map_or(tall, |member| member.value.contains('\n'));
        let written = flowed
            .and_then(|member| member.children.first()?.column.checked_sub(member.column))
            .filter(|depth| (1..=8).contains(depth));
        let usual = self
            .origin(&Vec::new())
            .and_then(|(root, _)| root.children.first())
            .map_or(0, |first| first.column);
        let usual = if (1..=8).contains(&usual) { usual } else { 2 };
        let (mut lines, entries) = (Vec::<String>::new(), self.entries(node, path));
        let last = entries.iter().rposition(Result::is_ok);
        for (at, entry) in entries.into_iter().enumerate() {
            let Ok((step, child)) =
                entry.map_err(|comment| lines.extend(tall.then(|| comment.to_owned())))
            else {
                continue;
            };
            path.push(step);
            let commented = self.origin(path).map(|(member, _)| member).filter(|_| tall);
            lines.extend(
                commented
                    .into_iter()
                    .flat_map(|member| &member.lead)
                    .map(|line| (*line).to_owned()),
            );
            let mut inner = self.flow(child, path, tall);
            inner[0] = self.key(path).map_or(String::new(), |key| key + ": ") + &inner[0];
            let end = [
                if Some(at) == last { "" } else { "," },
                commented.map_or("", |member| member.comment),
            ];
            inner
                .last_mut()
                .into_iter()
                .for_each(|line| line.extend(end));
            lines.extend(inner);
            path.pop();
        }
        let [open, close] = if node.is_object() {
            ["{", "}"]
        } else {
            ["[", "]"]
        }
        .map(str::to_owned);
        if tall {
            [
                vec![open],
                indented(lines, written.unwrap_or(usual)),
                vec![close],
            ]
            .concat()
        } else {
            vec![open + &lines.join(" ") + &close]
        }
    }

    fn unchanged(&self, node: &Node, path: &Path) -> Option<&'a Member<'a>> {
        self.origin(path)
            .filter(|(member, old)| *old == node && !(self.expands_aliases && member.has_alias))
            .map(|(member, _)| member)
    }

    fn key(&self, path: &Path) -> Option<String> {
        let Some(step @ Step::Field(name)) = path.last() else {
            return None;
        };
        let origin = self
            .origin(path)
            .and_then(|(member, _)| Some((&member.step, member.key?)));
        Some(match origin {
            Some((old, written)) if old == step => written.to_owned(),
            _ => self.scalar(
                &Node::string(name),
                origin.map_or("", |(_, written)| written),
            ),
        })
    }

    /// Quoted as `written` was, or else plain if no YAML version could take it for something else.
    fn scalar(&self, node: &Node, written: &str) -> String {
        let Some(text) = node
            .as_str()
            .filter(|_| !self.is_json && !written.starts_with('"'))
        else {
            return node.compact();
        };
        let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic())
            && !["y", "n", "yes", "no", "on", "off", "true", "false", "null"]
                .contains(&&*text.to_lowercase());
        let is_amount =
            text.starts_with(|c: char| c.is_ascii_digit()) && text.ends_with(['s', 'm', 'h', 'i']);
        if written.starts_with('\'') && text.chars().all(|c| c == ' ' || c.is_ascii_graphic()) {
            format!("'{}'", text.replace('\'', "''"))
        } else if (is_word || is_amount)
            && text
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "./_-".contains(c))
        {
            text.to_owned()
        } else {
            node.compact()
        }
    }
}

fn indented(lines: Vec<String>, depth: usize) -> Vec<String> {
    lines
        .into_iter()
        .map(|line| {
            if line.is_empty() {
                line
            } else {
                " ".repeat(depth) + &line
            }
        })
        .collect()
}

/// The lines of a text, with up to `depth` spaces taken off all but the first.
fn outdented(text: &str, depth: usize) -> Vec<String> {
    let line = |(at, line): (usize, &str)| {
        line[if at == 0 {
            0
        } else {
            depth.min(line.len() - line.trim_start_matches(' ').len())
        }..]
            .to_owned()
    };
    text.split('\n').enumerate().map(line).collect()
}
