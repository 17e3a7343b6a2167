//! Second chances for values that fail a trial only for what a client or the API server did [in
//! passing](crate::engine::lossless::passing): one pass for what they add, and one for what they
//! drop or respell.

use crate::{
    engine::lossless::{
        Change, Edit,
        groups::{container, list_of_hidden_item},
        identity::{Mark, Views},
        restore::{outdated::Places, search::Search, view::Tolerance},
    },
    json::{Step, is_blank},
};

impl Search<'_> {
    /// A value has no form in the writer's version, where a Go client then writes a zero, or the
    /// API server a default.
    ///
    /// ```text
    /// kept       wait: Never
    /// sent       wait: 0
    /// shown      nothing
    /// baseline   wait: 0       and after the rebase, nothing
    /// ```
    ///
    /// Restoring `Never` seems to undo the write. But nobody meant that zero, so the baseline is
    /// made without it, and the kept value takes its place. After `wait: 5` it stays stale.
    pub(super) fn restore_over_passing_values(&mut self, views: &Views<'_>) {
        let context = self.context;
        let mut places = Places::new(&context, views);
        let mut covered = Vec::new();
        let mut removals = Vec::new();
        for number in self.left_out() {
            let edit = self.edits[number];
            if edit.unshown
                && let Some(place) = place_taken_by(edit)
                && places.came_in_passing(place)
            {
                covered.push(number);
                removals.push(Edit::plain(place.to_vec(), Change::Remove));
            }
        }
        // The value may also have gained a place since it was kept, and show where the zero stood.
        if self.rebase(&removals) {
            self.bisect(&covered, Tolerance::MayFillBaseline);
        }
    }

    /// A value shows as a zero, which a Go client leaves out.
    ///
    /// ```text
    /// kept       wait: 500ms
    /// sent       nothing
    /// shown      wait: 0
    /// baseline   nothing
    /// ```
    ///
    /// The value may show as that zero again. The same goes for one that shows as an amount which
    /// the client has respelled. But `0m` is only a spelling of the zero, and goes with it.
    pub(super) fn restore_under_passing_changes(&mut self) {
        let zero = Mark::of(None);
        let mut hidden = Vec::new();
        for number in self.left_out() {
            let edit = self.edits[number];
            let is_more_than_zero = match &edit.change {
                Change::Set(value) => Mark::of(Some(value)) != zero,
                _ => edit.adds(),
            };
            // Any other value stood behind a visible one, as in `coalesce`, and must not come
            // forward.
            if is_more_than_zero && (edit.unshown || edit.stands_for.is_some()) {
                hidden.push(number);
            }
        }
        self.bisect(&hidden, Tolerance::MayUndoPassing);
    }
}

/// The place whose zero or default an edit would replace: for a hidden item, that is its whole
/// list. `None` for a kept blank, which has no better claim than a zero.
fn place_taken_by(edit: &Edit) -> Option<&[Step]> {
    match &edit.change {
        Change::Set(value) if is_blank(Some(value)) => None,
        Change::Set(_) if list_of_hidden_item(edit).is_none() => Some(&edit.path),
        _ => Some(container(edit)),
    }
}
