//! Changes some fields of an object, in one pass and with one allocation for the fields.
//!
//! An object's fields are sorted, and the walk that finds a change also finds its index. So the new
//! object is spliced from runs of the old one's fields, without a search or a sort.

use std::sync::Arc;

use crate::json::Node;

/// What a place comes to.
pub(super) enum Built {
    /// As it would be without rules, whether it has a value or not.
    Unchanged,
    Value(Node),
    /// Its value went elsewhere, so its parent may go too.
    Moved,
    /// Its value is gone, and its parent stays.
    Absent,
}

/// A field to set or remove.
pub(super) struct Patch<'a> {
    name: &'a Arc<str>,
    /// Where it is or would be among the old fields.
    index: usize,
    /// Whether the old object has it.
    replaces: bool,
    value: Option<Node>,
}

/// The changes to one object.
#[derive(Default)]
pub(super) struct Patches<'a> {
    /// Sorted by name.
    pub(super) list: Vec<Patch<'a>>,
    /// Whether a field went elsewhere. If the object is then left empty, it goes too.
    pub(super) has_moved_out: bool,
}

impl Built {
    /// The change to the field `name`, whose value was `old`, if there is one.
    #[inline(always)]
    pub(super) fn into_patch<'a>(
        self,
        name: &'a Arc<str>,
        index: usize,
        old: Option<&Node>,
    ) -> Option<Patch<'a>> {
        let value = match self {
            Self::Unchanged => return None,
            Self::Value(value) => Some(value),
            Self::Moved | Self::Absent => None,
        };
        Some(Patch {
            name,
            index,
            replaces: old.is_some(),
            value,
        })
    }
}

impl Patches<'_> {
    pub(super) fn sets_a_field(&self) -> bool {
        self.list.iter().any(|patch| patch.value.is_some())
    }

    pub(super) fn sort(&mut self) {
        self.list.sort_unstable_by_key(|patch| patch.name);
    }

    /// A base that is absent, or is no object, counts as an empty object.
    pub(super) fn apply(self, base: Option<&Node>) -> Built {
        if self.list.is_empty() {
            return Built::Unchanged;
        }
        let old = base.and_then(Node::fields).unwrap_or_default();

        let mut length = old.len();
        for patch in &self.list {
            length += usize::from(patch.value.is_some());
            length -= usize::from(patch.replaces);
        }

        let mut fields = Vec::with_capacity(length);
        let mut next_old = 0;
        for patch in self.list {
            fields.extend_from_slice(&old[next_old..patch.index]);
            next_old = patch.index + usize::from(patch.replaces);
            match patch.value {
                Some(value) if patch.replaces => fields.push((old[patch.index].0.clone(), value)),
                Some(value) => fields.push((patch.name.into(), value)),
                None => {}
            }
        }
        fields.extend_from_slice(&old[next_old..]);

        if fields.is_empty() && self.has_moved_out {
            Built::Moved
        } else {
            Built::Value(Node::sorted_object(fields))
        }
    }
}
