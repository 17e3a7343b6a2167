//! Drops the edits whose own place the writer has changed.
//!
//! A trial on the whole object misses two such changes, since the writer's version would look the
//! same with the kept value:
//!
//! - `ref` is copied to `legacyRef` and `ref`, which have drifted apart. Only the first is read on
//!   the way back, so the kept second would never get the writer's new value.
//! - `cache: {enabled: false}` shows as nothing, and the writer sets `cache: {}`, which the rules
//!   take for "enabled". To a trial, an empty struct is as good as none.

use super::{Candidate, Question};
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
    question: &Question<'_>,
    views: &Views<'_>,
    candidates: &mut Vec<Candidate>,
) {
    let mut places = Places::new(question, views);
    let mut isolation = question.isolation();
    candidates.retain(|Candidate { edit, .. }| {
        !places.has_changed(edit) || !shows_otherwise(edit, places.now(edit), &mut isolation)
    });
}

/// Whether the kept value, alone in an object, shows otherwise than what is there now.
///
/// It does not if the place holds a computed value, which the way back never reads.
fn shows_otherwise(edit: &Edit, now: Option<&Node>, isolation: &mut Isolation<'_>) -> bool {
    let kept = isolation.show(&edit.path, edit.change.value());
    let (Some(kept), Some(current)) = (kept, isolation.show(&edit.path, now)) else {
        return false;
    };
    // What `whenAbsent` supplies is nothing that the writer has set.
    kept != current && !(edit.unshown && isolation.invented(&edit.path).as_ref() == now)
}

/// Looks at what the converted object has where edits would go.
pub(super) struct Places<'a> {
    question: &'a Question<'a>,
    views: &'a Views<'a>,
    converted: Finder<'a>,
    undefaulted: Option<Finder<'a>>,
}

impl<'a> Places<'a> {
    pub(super) fn new(question: &'a Question<'a>, views: &'a Views<'a>) -> Self {
        Self {
            question,
            views,
            converted: Finder::new(question.converted),
            undefaulted: None,
        }
    }

    fn now(&mut self, edit: &Edit) -> Option<&'a Node> {
        self.converted.get(&edit.path)
    }

    fn has_changed(&mut self, edit: &Edit) -> bool {
        if !matches!(edit.change, Change::Set(_) | Change::Remove) {
            return false;
        }
        if (edit.stands_for.is_none() && !edit.unshown) || !self.pay_for(&edit.path) {
            return false;
        }
        match edit.stands_for {
            Some(mark) if mark == Mark::of(self.now(edit)) => false,
            _ if edit.unshown => self.now(edit).is_some() && !self.is_passing(&edit.path),
            _ => true,
        }
    }

    /// Whether a place has a zero or a default in it, which nobody has to have set.
    pub(super) fn came_in_passing(&mut self, path: &[Step]) -> bool {
        self.pay_for(path) && self.is_passing(path)
    }

    /// A forged annotation can have thousands of edits ask about one large value.
    fn pay_for(&mut self, path: &[Step]) -> bool {
        let now = self.converted.get(path);
        now.is_none_or(|now| self.question.budget.spend_on(now))
    }

    fn is_passing(&mut self, path: &[Step]) -> bool {
        let Some(now) = self.converted.get(path) else {
            return false;
        };
        if is_zero(now) {
            return true;
        }
        if let Some(undefaulted) = self.views.undefaulted() {
            let finder = self
                .undefaulted
                .get_or_insert_with(|| Finder::new(undefaulted));
            if finder.get(path) != Some(now) {
                return true;
            }
        }
        let identities = self
            .question
            .hop
            .reversed()
            .identities(self.question.budget.pace());
        identities.is_some_and(|table| table.defaults.at(path).contains(now))
    }
}
