//! What is kept: the edits that turn a round trip back into the original.

use super::identity::{Mark, ShownList};
use crate::json::{Node, Path, Step};

/// One annotation: what differs at or inside one leaf, as server-side apply counts leaves.
///
/// An atomic list or struct is one leaf, and so is a collection that was packed to save room.
#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub(crate) path: Path,
    pub(crate) edits: Vec<Edit>,
    /// The lists that the edits reach into by position.
    pub(super) lists: Vec<ShownList>,
}

/// One change that takes what came back from the other version towards the original.
///
/// A position in its path counts only the items that the other version showed.
#[derive(Clone, Debug)]
pub(crate) struct Edit {
    pub(crate) path: Path,
    pub(crate) change: Change,
    /// How many steps of the path the other version showed with something in them. Its writers can
    /// remove those.
    pub(super) shown_depth: usize,
    /// The other version shows nothing of this value, for want of a place or of a conversion.
    pub(super) unshown: bool,
    /// The converted value that this one replaces, such as `1m30s` for the spelling `90s`.
    pub(super) stands_for: Option<Mark>,
    /// The value broke its schema's constraints already when it was kept.
    pub(super) was_invalid: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Change {
    Set(Node),
    /// The way back invents this.
    Remove,
    /// The keyed item at the path exists, at this position.
    Place(usize),
    /// The list at the path has this item too, at this position.
    Insert(usize, Node),
    /// The list at the path has its visible items in this order.
    Order(Vec<Step>),
}

impl Record {
    /// Whether it holds something that the other version does not show at all.
    pub(crate) fn holds_a_value(&self) -> bool {
        self.edits.iter().any(|edit| edit.adds() && edit.unshown)
    }
}

impl Edit {
    /// An edit that comes from no annotation, and is only to be applied.
    pub(crate) fn plain(path: Path, change: Change) -> Self {
        Self {
            path,
            change,
            shown_depth: 0,
            unshown: false,
            stands_for: None,
            was_invalid: false,
        }
    }

    /// Whether this makes the places on its path if they are missing.
    pub(crate) fn adds(&self) -> bool {
        !matches!(self.change, Change::Remove | Change::Order(_))
    }

    /// The same edit with another value.
    pub(super) fn with_value(&self, value: Node) -> Self {
        let change = match self.change {
            Change::Insert(position, _) => Change::Insert(position, value),
            _ => Change::Set(value),
        };
        Self {
            change,
            ..self.clone()
        }
    }

    /// The paths of the lists in which this edit counts positions, outermost first.
    pub(super) fn positional_lists(&self) -> impl Iterator<Item = &[Step]> {
        let counts_in_own_list = match &self.change {
            Change::Insert(..) => true,
            Change::Order(order) => matches!(order.first(), Some(Step::Index(_))),
            _ => false,
        };
        (0..self.path.len())
            .filter(|depth| matches!(self.path[*depth], Step::Index(_)))
            .map(|depth| &self.path[..depth])
            .chain(counts_in_own_list.then_some(&self.path[..]))
    }
}

impl Change {
    pub(super) fn value(&self) -> Option<&Node> {
        match self {
            Self::Set(value) | Self::Insert(_, value) => Some(value),
            Self::Remove | Self::Place(_) | Self::Order(_) => None,
        }
    }
}
