//! Where the parts of one document lie in its text, with the comments around them.

use std::ops::Range;

use yaml_edit::{Document, YamlNode};

use crate::json::Step;

/// A field or an item. The document itself is one without a label.
pub(super) struct Member<'a> {
    pub(super) step: Step,
    /// The key as it was written. An item has none.
    pub(super) key: Option<&'a str>,
    /// Where the key or the dash starts, and in which column.
    pub(super) start: usize,
    pub(super) column: usize,
    /// From after the colon or the dash to the end of the value.
    pub(super) body: Range<usize>,
    /// The value alone.
    pub(super) value: &'a str,
    /// The comments and empty lines above it.
    pub(super) lead: Vec<&'a str>,
    /// The comment on its first line, with the spaces before it.
    pub(super) comment: &'a str,
    pub(super) children: Vec<Member<'a>>,
    pub(super) is_block: bool,
    pub(super) in_flow: bool,
    pub(super) has_alias: bool,
}

pub(super) fn rest_of_line(text: &str, from: usize) -> &str {
    text[from..].split('\n').next().unwrap_or_default()
}

impl<'a> Member<'a> {
    pub(super) fn document(text: &'a str) -> Option<Self> {
        let document: Document = text.parse().ok()?;
        let root = document
            .as_mapping()
            .map(YamlNode::Mapping)
            .or_else(|| document.as_sequence().map(YamlNode::Sequence))?;
        let start = skip_comments(text, root.byte_range().start as usize)?;
        let mut member = Self::read(text, Step::Index(0), None, start..start, Some(root), false)?;
        member.comment = "";
        Some(member)
    }

    /// `label` covers the key and colon, or the dash.
    fn read(
        text: &'a str,
        step: Step,
        key: Option<&'a str>,
        label: Range<usize>,
        node: Option<YamlNode>,
        in_flow: bool,
    ) -> Option<Self> {
        let range = node
            .as_ref()
            .map(YamlNode::byte_range)
            .map_or(label.end..label.end, |range| {
                range.start as usize..range.end as usize
            });
        let range = if text.get(range.clone())?.trim().is_empty() {
            label.end..label.end
        } else {
            range
        };
        let value = text.get(range.clone())?.trim_end();
        let (is_flow, mut children) = (value.starts_with(['{', '[']), Vec::<Self>::new());
        let mut cursor = if is_flow { range.start + 1 } else { label.end };
        let mut push = |step: Step,
                        key: Option<&'a str>,
                        label: Range<usize>,
                        node: Option<YamlNode>,
                        cursor: &mut usize| {
            let mut child = Self::read(text, step, key, label, node, is_flow)?;
            let gap: Vec<&str> = text
                .get(*cursor..child.start)?
                .split('\n')
                .map(str::trim)
                .collect();
            child.lead = gap
                .get(1..gap.len() - 1)
                .unwrap_or_default()
                .iter()
                .copied()
                .filter(|line| line.is_empty() || line.starts_with('#'))
                .collect();
            *cursor = child.body.end;
            children.push(child);
            Some(())
        };
        match &node {
            Some(YamlNode::Mapping(mapping)) => {
                for entry in mapping.entries() {
                    let key = entry.key_node()?;
                    let (start, end) = (
                        key.byte_range().start as usize,
                        key.byte_range().end as usize,
                    );
                    let name = key
                        .as_scalar()
                        .map_or_else(String::new, |key| key.as_string());
                    let colon = end + text.get(end..)?.find(':')?;
                    push(
                        Step::Field(name.into()),
                        Some(text.get(start..end)?.trim_end()),
                        start..colon + 1,
                        entry.value_node(),
                        &mut cursor,
                    )?;
                }
            }
            Some(YamlNode::Sequence(sequence)) => {
                for (index, item) in sequence.values().enumerate() {
                    let start = if is_flow {
                        item.byte_range().start as usize
                    } else {
                        dash(text, cursor)?
                    };
                    push(
                        Step::Index(index),
                        None,
                        start..start + usize::from(!is_flow),
                        Some(item),
                        &mut cursor,
                    )?;
                }
            }
            _ => {}
        }
        let is_block = !is_flow && !children.is_empty();
        let end = children
            .last()
            .filter(|_| is_block)
            .map_or(range.start + value.len(), |last| last.body.end);
        let line = match children.first().filter(|_| is_block) {
            Some(first) => text
                .get(label.end..first.start)?
                .split('\n')
                .next()
                .unwrap_or_default(),
            None => rest_of_line(text, end),
        };
        let is_own = |before: &str| is_block || before.trim_matches([' ', '\t', ',']).is_empty();
        let comment = line
            .split_once('#')
            .filter(|(before, _)| is_own(before))
            .map_or("", |(before, _)| &line[before.trim_end().len()..]);
        Some(Self {
            step,
            key,
            start: label.start,
            column: label.start - text.get(..label.start)?.rfind('\n').map_or(0, |at| at + 1),
            body: label.end..end.max(label.end),
            value,
            lead: Vec::new(),
            comment,
            has_alias: matches!(node, Some(YamlNode::Alias(_)))
                || children.iter().any(|child| child.has_alias),
            children,
            is_block,
            in_flow,
        })
    }

    pub(super) fn own_comments(&self) -> impl Iterator<Item = &'a str> {
        self.lead
            .iter()
            .copied()
            .chain([self.comment.trim()])
            .filter(|line| !line.is_empty())
    }
}

fn skip_comments(text: &str, mut at: usize) -> Option<usize> {
    loop {
        at = text.len() - text.get(at..)?.trim_start().len();
        if !text[at..].starts_with('#') {
            return Some(at);
        }
        at += rest_of_line(text, at).len();
    }
}

/// The dash of the next item, past comments and a list's anchor.
fn dash(text: &str, from: usize) -> Option<usize> {
    let at = skip_comments(text, from)?;
    if text[at..].starts_with('-') {
        Some(at)
    } else {
        dash(text, at + text[at..].find(char::is_whitespace)?)
    }
}
