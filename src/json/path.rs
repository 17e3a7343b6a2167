//! The path to one place in one object.
//!
//! A list's item can be named by its position, or by an *identity* that stays true when the list is
//! reordered. In `{"ports": [{"name": "web", "port": 80}]}`, both `ports`, `0`, `port` and `ports`,
//! `{"name":"web"}`, `port` lead to 80.

use std::collections::HashMap;

use super::{Node, Text};

pub(crate) type Path = Vec<Step>;

/// From a container to one of its children.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Step {
    Field(Text),
    /// A list item by its identity, in compact JSON: `{"name":"a"}` for keys, `["a"]` in a set.
    Item(Text),
    Index(usize),
}

impl Step {
    /// The step as annotations hold it: a string, an identity or a number.
    pub(crate) fn to_node(&self) -> Node {
        match self {
            Self::Field(name) => Node::string(name),
            Self::Item(identity) => Node::parse(identity.to_string(), 1).unwrap_or_default(),
            Self::Index(index) => Node::integer(*index as u64),
        }
    }

    /// The reverse of [`Self::to_node`].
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
        match identity.items() {
            Some([member_of_set, ..]) => member_of_set.clone(),
            _ => identity,
        }
    }
}

impl Node {
    /// Fields by name, or items by position.
    pub(crate) fn children(&self) -> impl Iterator<Item = (Step, &Node)> {
        let fields = self.fields().unwrap_or_default().iter();
        let items = self.items().unwrap_or_default();
        let by_name = fields.map(|(name, value)| (Step::Field(name.clone()), value));
        let by_position = (0..).map(Step::Index).zip(items);
        by_name.chain(by_position)
    }

    pub(crate) fn child(&self, step: &Step) -> Option<&Node> {
        match step {
            Step::Field(name) => self.get(name),
            Step::Index(index) => self.items()?.get(*index),
            Step::Item(_) => {
                let items = self.items()?;
                let positions = ItemKeys::of(step).index(items);
                items.get(*positions.get(step)?)
            }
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
    /// The keys that an identity is made of.
    pub(crate) fn of(step: &Step) -> Self {
        let identity = step.to_node();
        let fields = identity.fields().unwrap_or_default();
        Self(fields.iter().map(|(name, _)| name.clone()).collect())
    }

    /// The step to this item. `None` if a key is absent or `null`.
    pub(crate) fn identify(&self, item: &Node) -> Option<Step> {
        if self.0.is_empty() {
            return Step::from_node(&Node::list(vec![item.clone()]));
        }
        let mut keys = Vec::new();
        for name in &self.0 {
            match item.get(name)? {
                Node::Null => return None,
                key => keys.push((name.clone(), key.clone())),
            }
        }
        Step::from_node(&Node::object(keys))
    }

    /// Where each identity first occurs.
    pub(crate) fn index(&self, items: &[Node]) -> HashMap<Step, usize> {
        let mut positions = HashMap::new();
        for (position, item) in items.iter().enumerate() {
            if let Some(identity) = self.identify(item) {
                positions.entry(identity).or_insert(position);
            }
        }
        positions
    }
}

/// Follows many paths through one tree, and indexes each list once.
pub(crate) struct Finder<'a> {
    root: &'a Node,
    /// The positions of each list's items, by the list's address, which holds while `root` is
    /// borrowed. The first step into a list decides its keys, since a list has only one set of them.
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
                let entry = self.lists.entry(items.as_ptr());
                let positions = entry.or_insert_with(|| ItemKeys::of(step).index(items));
                items.get(*positions.get(step)?)
            }
        }
    }
}
