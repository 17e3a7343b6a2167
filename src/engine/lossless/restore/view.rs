//! The test of a trial: what the writer's version shows of an object with restored values.

use crate::{
    engine::lossless::{
        passing::{amount_of_text, is_zero},
        survivors,
    },
    json::{Node, is_blank, merge_fields, same_but_for_blanks},
};

/// What restored values may show beyond what the writer sent.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tolerance {
    Strict,
    /// They may show a zero that the writer has dropped, or an amount that it has respelled.
    MayUndoPassing,
    /// They may show as anything there.
    MayFillBlanks,
    /// They may also show where the baseline has nothing, whatever the writer has there.
    MayFillBaseline,
}

/// One place, as the writer's version has it in three objects.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    /// With the values restored.
    pub(super) shown: Option<&'a Node>,
    /// Without them.
    pub(super) baseline: Option<&'a Node>,
    /// As the writer sent it. This has more than the baseline if something is kept for the writer.
    pub(super) sent: Option<&'a Node>,
}

impl View<'_> {
    pub(super) fn writer_cannot_tell(self, tolerance: Tolerance) -> bool {
        self.agrees(tolerance) && !self.displaces()
    }

    /// An empty list is as good as none, except where the writer has sent a list that is
    /// unconvertible. That one is about to be kept, and could not be restored over the other.
    fn displaces(self) -> bool {
        let (Some(shown), Some(sent)) = (self.shown, self.sent) else {
            return false;
        };
        if shown.is_list() && shown.is_empty_container() {
            return self.baseline.is_none() && !is_blank(self.sent);
        }
        if self
            .baseline
            .is_some_and(|baseline| baseline.is_copy_of(shown))
        {
            return false;
        }
        shown.children().any(|(step, child)| {
            let inner = Self {
                shown: Some(child),
                baseline: self.baseline.and_then(|baseline| baseline.child(&step)),
                sent: sent.child(&step),
            };
            inner.displaces()
        })
    }

    /// Whether every part of what is shown is as in the baseline, or as the writer sent it.
    fn agrees(self, tolerance: Tolerance) -> bool {
        let may_be_filled = match tolerance {
            Tolerance::Strict => false,
            Tolerance::MayUndoPassing => self.differs_in_passing(),
            Tolerance::MayFillBlanks => is_blank(self.sent),
            Tolerance::MayFillBaseline => is_blank(self.sent) || is_blank(self.baseline),
        };
        may_be_filled
            || same_but_for_blanks(self.shown, self.baseline)
            || same_but_for_blanks(self.shown, self.sent)
            || self.fields_agree(tolerance)
            || self.items_agree(tolerance)
    }

    fn differs_in_passing(self) -> bool {
        if is_blank(self.sent) {
            return self.shown.is_some_and(is_zero);
        }
        let amount = |node: Option<&Node>| amount_of_text(node?.as_str()?);
        amount(self.shown).is_some_and(|shown| Some(shown) == amount(self.sent))
    }

    fn fields_agree(self, tolerance: Tolerance) -> bool {
        let fields = |node| match node {
            _ if is_blank(node) => Some(&[][..]),
            node => node?.fields(),
        };
        let (Some(shown), Some(baseline)) = (fields(self.shown), fields(self.baseline)) else {
            return false;
        };
        merge_fields(shown, baseline).all(|(name, shown, baseline)| {
            let inner = Self {
                shown,
                baseline,
                sent: self.sent.and_then(|sent| sent.get(name)),
            };
            inner.agrees(tolerance)
        })
    }

    fn items_agree(self, tolerance: Tolerance) -> bool {
        let Some(shown) = self.shown.and_then(Node::items) else {
            return false;
        };
        let baseline = self.baseline.and_then(Node::items);
        let sent = self.sent.and_then(Node::items);
        // A list of another length has nothing to say about an item.
        let is_as_long = |items: &&[Node]| items.len() == shown.len();
        let Some(baseline) = baseline.filter(is_as_long).or(sent.filter(is_as_long)) else {
            return matches!(
                tolerance,
                Tolerance::MayFillBlanks | Tolerance::MayFillBaseline
            ) && baseline.is_some_and(|baseline| has_among_others(shown, baseline));
        };
        let mut written: Vec<&Node> = sent.filter(is_as_long).unwrap_or(baseline).iter().collect();
        // The writer may have sent items that are about to be kept.
        if let Some(sent) = sent.filter(|sent| sent.len() > shown.len()) {
            for (item, position) in sent.iter().zip(survivors(sent, baseline)) {
                if let Some(position) = position {
                    written[position] = item;
                }
            }
        }
        (0..shown.len()).all(|position| {
            let item = Self {
                shown: shown.get(position),
                baseline: baseline.get(position),
                sent: Some(written[position]),
            };
            item.agrees(tolerance)
        })
    }
}

/// Whether `shown` has all of the baseline's items, in their order. An item that has gained a place
/// may stand between them.
fn has_among_others(shown: &[Node], baseline: &[Node]) -> bool {
    let mut rest = shown.iter();
    baseline.iter().all(|item| {
        rest.any(|shown| {
            let view = View {
                shown: Some(shown),
                baseline: Some(item),
                sent: Some(item),
            };
            view.agrees(Tolerance::MayFillBlanks)
        })
    })
}
