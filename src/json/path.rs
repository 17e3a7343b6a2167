//! The path to one place in one object.

use std::collections::HashMap;

use super::{Node, Text};

pub(crate) type Path = Vec<Step>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Step {
    Field(Text),
    /// A list item by its identity, in compact JSON: `{"name":"a"}` for keys, `["a"]` in a set.
    Item(Text),
    Index(usize),
}

impl Step {
    pub(crate) fn to_node(&self) -> Node {
        match self {
            Self::Field(name) => Node::string(name),
            Self::Item(identity) => Node::parse(identity.to_string(), 1).unwrap_or_default(),
            Self::Index(index) => Node::integer(*index as u64),
        }
    }

    pub(crate) fn from_node(node: &Node) -> Option<Self> {
        match node {
            Node::String(name) => Some(Self::Field(name.clone())),
            Node::Number(_) => node.as_integer()?.try_into().ok().map(Self::Index),
            Node::Object(_) if !node.is_empty_container() => {
                Some(Self::Item(node.compact().into()))
            }
            Node::List(_) if node.items()?.len() == 1 => Some(Self::Item(node.compact().into())),
            _ => None,
        }
    }

    pub(crate) fn is_field(&self, name: &str) -> bool {
        matches!(self, Self::Field(field) if field.as_str() == name)
    }

    pub(crate) fn is_spec_or_status(&self) -> bool {
        self.is_field("spec") || self.is_field("status")
    }

    pub(crate) fn position(&self) -> Option<usize> {
        match self {
            Self::Index(position) => Some(*position),
            Self::Field(_) | Self::Item(_) => None,
        }
    }

    /// The least that a list item must hold to have this identity.
    pub(crate) fn bare_item(&self) -> Node {
        let identity = self.to_node();
        identity
            .items()
            .and_then(<[Node]>::first)
            .cloned()
            .unwrap_or(identity)
    }
}

impl Node {
    /// Fields by name, or items by position.
    pub(crate) fn children(&self) -> impl Iterator<Item = (Step, &Node)> {
        let fields = self
            .fields()
            .unwrap_or_default()
            .iter()
            .map(|(name, value)| (Step::Field(name.clone()), value));
        fields.chain((0..).map(Step::Index).zip(self.items().unwrap_or_default()))
    }

    pub(crate) fn child(&self, step: &Step) -> Option<&Node> {
        match step {
            Step::Field(name) => self.get(name),
            Step::Index(index) => self.items()?.get(*index),
            Step::Item(_) => self
                .items()?
                .get(*ItemKeys::of(step).index(self.items()?).get(step)?),
        }
    }

    /// For many paths through keyed lists, a [`Finder`] is faster.
    pub(crate) fn find(&self, path: &[Step]) -> Option<&Node> {
        path.iter().try_fold(self, Self::child)
    }
}

/// The fields that identify a list's items. With none, each item is its own identity.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct ItemKeys(pub(crate) Vec<Text>);

impl ItemKeys {
    pub(crate) fn of(step: &Step) -> Self {
        Self(
            step.to_node()
                .fields()
                .unwrap_or_default()
                .iter()
                .map(|(name, _)| name.clone())
                .collect(),
        )
    }

    /// `None` if the item lacks a key.
    pub(crate) fn identify(&self, item: &Node) -> Option<Step> {
        if self.0.is_empty() {
            return Step::from_node(&Node::list(vec![item.clone()]));
        }
        let key = |name: &Text| {
            Some((
                name.clone(),
                item.get(name).filter(|key| !key.is_null())?.clone(),
            ))
        };
        Step::from_node(&Node::object(
            self.0.iter().map(key).collect::<Option<_>>()?,
        ))
    }

    /// Where each identity first occurs.
    pub(crate) fn index(&self, items: &[Node]) -> HashMap<Step, usize> {
        let identified = items
            .iter()
            .enumerate()
            .filter_map(|(index, item)| Some((self.identify(item)?, index)));
        identified.rev().collect()
    }
}

/// Follows many paths through one tree, and indexes each list once.
pub(crate) struct Finder<'a> {
    root: &'a Node,
    /// By the keys of the first step into each. A list has only one set of them.
    lists: HashMap<*const Node, HashMap<Step, usize>>,
}

impl<'a> Finder<'a> {
    pub(crate) fn new(root: &'a Node) -> Self {
        Self {
            root,
            lists: HashMap::new(),
        }
    }

    pub(crate) fn get(&mut self, path: &[Step]) -> Option<&'a Node> {
        let (steps, node) = self.reach(path);
        (steps == path.len()).then_some(node)
    }

    /// How many steps can be taken, and where they lead.
    pub(crate) fn reach(&mut self, path: &[Step]) -> (usize, &'a Node) {
        let mut node = self.root;
        for (taken, step) in path.iter().enumerate() {
            match self.child(node, step) {
                Some(child) => node = child,
                None => return (taken, node),
            }
        }
        (path.len(), node)
    }

    fn child(&mut self, node: &'a Node, step: &Step) -> Option<&'a Node> {
        match step {
            Step::Field(_) | Step::Index(_) => node.child(step),
            Step::Item(_) => {
                let items = node.items()?;
                let index = self
                    .lists
                    .entry(items.as_ptr())
                    .or_insert_with(|| ItemKeys::of(step).index(items));
                items.get(*index.get(step)?)
            }
        }
    }
}
