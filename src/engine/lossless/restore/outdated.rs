//! Drops the edits whose own place the writer has changed.
//!
//! A trial on the whole object misses two such changes, since the writer's version would look the
//! same with the kept value:
//!
//! - `ref` is copied to `legacyRef` and `ref`, which have drifted apart. Only the first is read on
//!   the way back, so the kept second would never get the writer's new value.
//! - `cache: {enabled: false}` shows as nothing, and the writer sets `cache: {}`, which the rules
//!   take for "enabled". To a trial, an empty struct is as good as none.
//!
//! So this looks at the place itself, before any trial. An edit is outdated if its place
//! [has changed](Places::has_changed), and the change [matters](shows_otherwise).

use super::{Candidate, TrialContext};
use crate::{
    engine::lossless::{
        Change, Edit,
        identity::{Mark, Views},
        isolation::Isolation,
        passing::is_zero,
    },
    json::{Finder, Node, Step},
};

pub(super) fn drop_outdated(
    context: &TrialContext<'_>,
    views: &Views<'_>,
    candidates: &mut Vec<Candidate>,
) {
    let mut places = Places::new(context, views);
    let mut isolation = context.isolation();
    candidates.retain(|candidate| !is_outdated(&candidate.edit, &mut places, &mut isolation));
}

fn is_outdated(edit: &Edit, places: &mut Places<'_>, isolation: &mut Isolation<'_>) -> bool {
    places.has_changed(edit) && shows_otherwise(edit, places.current(edit), isolation)
}

/// Whether the kept value, alone in an object, shows otherwise than the current one.
///
/// It does not if the place holds a computed value, which the way back never reads.
fn shows_otherwise(edit: &Edit, current: Option<&Node>, isolation: &mut Isolation<'_>) -> bool {
    let of_kept = isolation.show(&edit.path, edit.change.value());
    let of_current = isolation.show(&edit.path, current);
    if of_kept.is_none() || of_current.is_none() || of_kept == of_current {
        return false;
    }
    // What `whenAbsent` supplies is nothing that the writer has set.
    let is_supplied = edit.unshown && isolation.invented(&edit.path).as_ref() == current;
    !is_supplied
}

/// Looks at what the converted object has where edits would go.
pub(super) struct Places<'a> {
    context: &'a TrialContext<'a>,
    views: &'a Views<'a>,
    converted: Finder<'a>,
    /// Made on first use, since it takes a conversion.
    undefaulted: Option<Finder<'a>>,
}

impl<'a> Places<'a> {
    pub(super) fn new(context: &'a TrialContext<'a>, views: &'a Views<'a>) -> Self {
        Self {
            context,
            views,
            converted: Finder::new(context.converted),
            undefaulted: None,
        }
    }

    /// Whether a place has a zero or a default in it, which nobody has to have set.
    pub(super) fn came_in_passing(&mut self, path: &[Step]) -> bool {
        self.pay_for(path) && self.is_zero_or_default(path)
    }

    fn current(&mut self, edit: &Edit) -> Option<&'a Node> {
        self.converted.get(&edit.path)
    }

    /// Whether the edit's place holds something else than when the edit was kept.
    fn has_changed(&mut self, edit: &Edit) -> bool {
        let is_about_a_value = matches!(edit.change, Change::Set(_) | Change::Remove);
        // Any other edit has no record of what its place held, and is left to the trials.
        let knows_its_place = edit.stands_for.is_some() || edit.unshown;
        if !is_about_a_value || !knows_its_place || !self.pay_for(&edit.path) {
            return false;
        }

        let current = self.current(edit);
        if let Some(mark) = edit.stands_for
            && mark == Mark::of(current)
        {
            return false;
        }
        if edit.unshown {
            // The writer never saw this value, so only setting the place on purpose overrides it.
            return current.is_some() && !self.is_zero_or_default(&edit.path);
        }
        true
    }

    /// Pays for hashing or comparing the value at a place. A forged annotation can have thousands
    /// of edits ask about one large value.
    fn pay_for(&mut self, path: &[Step]) -> bool {
        match self.converted.get(path) {
            Some(current) => self.context.budget.spend_on(current),
            None => true,
        }
    }

    fn is_zero_or_default(&mut self, path: &[Step]) -> bool {
        let Some(current) = self.converted.get(path) else {
            return false;
        };
        is_zero(current)
            || self.comes_of_writers_default(path, current)
            || self.is_default_of_any_version(path, current)
    }

    /// Whether the place would hold something else if the writer's version had no defaults.
    fn comes_of_writers_default(&mut self, path: &[Step], current: &Node) -> bool {
        let Some(undefaulted) = self.views.undefaulted() else {
            return false;
        };
        let finder = self
            .undefaulted
            .get_or_insert_with(|| Finder::new(undefaulted));
        finder.get(path) != Some(current)
    }

    /// A third version's default arrives in the writer's as an ordinary value.
    fn is_default_of_any_version(&self, path: &[Step], current: &Node) -> bool {
        let pace = self.context.budget.pace();
        match self.context.hop.reversed().identities(pace) {
            Some(table) => table.defaults.at(path).contains(current),
            None => false,
        }
    }
}
