//! Second chances for values that fail a trial only for what their struct does.
//!
//! A rule can put a constant, such as `kind: usual`, into a struct whenever that is there.
//! Restoring a value can make the struct come or go, and the constant with it. The writer has not
//! overridden the value, so the baseline is made to have the same change.

use crate::{
    engine::lossless::{
        Change, Edit,
        groups::container,
        record::has_only_fields,
        restore::{search::Search, view::Tolerance},
    },
    json::{Finder, Node, Step, same_but_for_blanks},
};

impl Search<'_> {
    /// Nothing that the writer sent in `spec` converts, so there is no `spec`. Restoring a value
    /// brings it back, and the way back then puts the constant in it.
    ///
    /// ```text
    /// kept       spec: {own: x}
    /// sent       spec: {kind: other}
    /// shown      spec: {kind: usual}
    /// baseline   nothing               and after the rebase, spec: {kind: usual}
    /// ```
    ///
    /// That comes of an empty struct, which counts as none, and not of the value.
    pub(super) fn restore_with_parents(&mut self) {
        let mut in_restored = Finder::new(&self.restored.object);
        let mut parentless = Vec::new();
        let mut empty_parents = Vec::new();
        for number in self.stale() {
            let edit = self.edits[number];
            let parent = struct_made_by(edit);
            if has_only_fields(&edit.path) && in_restored.get(parent).is_none() {
                parentless.push(number);
                let empty = Change::Set(Node::empty_object());
                empty_parents.push(Edit::plain(parent.to_vec(), empty));
            }
        }

        // If the empty structs show nothing, the trials would fail as they did before.
        if self.rebase(&empty_parents)
            && !same_but_for_blanks(Some(&self.baseline), Some(&self.restored.round_trip))
        {
            self.bisect(&parentless, Tolerance::Strict);
        }
    }

    /// The reverse. `old` is empty, and shows as `new` with only the constant. With nothing but an
    /// unconvertible value in it, it does not show at all, and the constant goes with it.
    ///
    /// ```text
    /// kept       old: {wait: Never}
    /// sent       new: {kind: other}
    /// shown      nothing
    /// baseline   new: {kind: usual}    and after the rebase, nothing
    /// ```
    pub(super) fn restore_without_parents(&mut self) {
        let mut in_restored = Finder::new(&self.restored.object);
        let mut only_children = Vec::new();
        let mut removals = Vec::new();
        for number in self.stale() {
            let edit = self.edits[number];
            let (depth, parent) = in_restored.reach(&edit.path);
            let parent_path = &edit.path[..depth];
            let is_field = matches!(parent_path.last(), Some(Step::Field(_)));
            if edit.unshown && is_field && is_empty_struct(parent) {
                only_children.push(number);
                removals.push(Edit::plain(parent_path.to_vec(), Change::Remove));
            }
        }
        if !self.rebase(&removals) {
            return;
        }

        // `tls: {}` may also show as `tls: true`, which the writer means. Unlike a constant, that
        // is needed to make the struct. So only a parent that is made without such values
        // qualifies.
        let Some(converted) = self.converted_without_vanished_values() else {
            return;
        };
        let mut in_converted = Finder::new(&converted);
        let mut beside_constants = Vec::new();
        for (number, removal) in only_children.into_iter().zip(&removals) {
            if in_converted.get(&removal.path).is_some() {
                beside_constants.push(number);
            }
        }
        self.bisect(&beside_constants, Tolerance::Strict);
    }

    /// Converts the round trip without the values that a rebase has taken out of the baseline, but
    /// with the structs that they were in: `new: {kind: usual}` goes as `new: {}`.
    fn converted_without_vanished_values(&self) -> Option<Node> {
        if !self.context.pay_for_trial() {
            return None;
        }
        let hollow = with_shared_values(&self.restored.round_trip, Some(&self.baseline));
        self.context.hop.there(&hollow.unwrap_or_default()).ok()
    }
}

/// The innermost struct that is there once the edit is made. A kept `{}` is one itself.
fn struct_made_by(edit: &Edit) -> &[Step] {
    match &edit.change {
        Change::Set(value) if is_empty_struct(value) => &edit.path,
        _ => container(edit),
    }
}

fn is_empty_struct(node: &Node) -> bool {
    node.is_object() && node.is_empty_container()
}

/// `node` with all its structs, but with other values only where `other` has one too.
fn with_shared_values(node: &Node, other: Option<&Node>) -> Option<Node> {
    if other.is_some_and(|other| other.is_copy_of(node)) {
        return Some(node.clone());
    }
    if let (Some(items), Some(others)) = (node.items(), other.and_then(Node::items)) {
        let mut shared = Vec::new();
        for (item, other) in items.iter().zip(others) {
            shared.extend(with_shared_values(item, Some(other)));
        }
        return Some(Node::list(shared));
    }
    if let Some(fields) = node.fields() {
        let mut shared = Vec::new();
        for (name, field) in fields {
            let other = other.and_then(|other| other.get(name));
            if let Some(field) = with_shared_values(field, other) {
                shared.push((name.clone(), field));
            }
        }
        return Some(Node::sorted_object(shared));
    }
    other.map(|_| node.clone())
}
