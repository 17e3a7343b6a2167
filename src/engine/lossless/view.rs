//! The restore law's test: what the writer's version shows of an object with restored values.

use super::align;
use crate::json::{Node, is_blank, merge_fields, same_but_for_blanks};

/// `shown` has the values restored, `without` has none, and `sent` is what the writer sent.
pub(super) fn cannot_tell(shown: &Node, without: &Node, sent: &Node, may_fill: bool) -> bool {
    agrees(Some(shown), Some(without), Some(sent), may_fill)
        && !displaces(shown, Some(without), sent)
}

/// An empty list is as good as none, except where the writer has sent a list that is unconvertible.
/// That one is about to be kept, and could not be restored over the other.
fn displaces(shown: &Node, without: Option<&Node>, sent: &Node) -> bool {
    if shown.is_list() && shown.is_empty_container() {
        return without.is_none() && !is_blank(Some(sent));
    }
    let in_child = |(step, shown)| {
        sent.child(&step).is_some_and(|sent| {
            displaces(
                shown,
                without.and_then(|without| without.child(&step)),
                sent,
            )
        })
    };
    !without.is_some_and(|without| without.is_copy_of(shown)) && shown.children().any(in_child)
}

/// Whether every part of `shown` is as it would be without restoring, or as the writer sent it.
/// With `may_fill`, it may also have more where the writer has nothing.
fn agrees(
    shown: Option<&Node>,
    without: Option<&Node>,
    sent: Option<&Node>,
    may_fill: bool,
) -> bool {
    if same_but_for_blanks(shown, without)
        || same_but_for_blanks(shown, sent)
        || (may_fill && is_blank(sent))
    {
        return true;
    }
    let objects = [shown, without].map(|node| {
        if is_blank(node) {
            Some(&[][..])
        } else {
            node?.fields()
        }
    });
    if let [Some(shown), Some(without)] = objects {
        return merge_fields(shown, without).all(|(name, shown, without)| {
            agrees(
                shown,
                without,
                sent.and_then(|sent| sent.get(name)),
                may_fill,
            )
        });
    }
    let [Some(shown), without, sent] = [shown, without, sent].map(|node| node?.items()) else {
        return false;
    };
    let is_as_long = |items: &&[Node]| items.len() == shown.len();
    // A list of another length has nothing to say about an item, unless it is known which is which.
    if let Some(without) = without.filter(is_as_long).or(sent.filter(is_as_long)) {
        let mut written: Vec<&Node> = sent.filter(is_as_long).unwrap_or(without).iter().collect();
        if let Some(sent) = sent.filter(|sent| sent.len() > shown.len()) {
            let survivors = sent.iter().zip(align::survivors(sent, without));
            survivors.for_each(|(item, at)| at.into_iter().for_each(|at| written[at] = item));
        }
        let mut items = shown.iter().zip(without).zip(written);
        return items.all(|((shown, without), sent)| {
            agrees(Some(shown), Some(without), Some(sent), may_fill)
        });
    }
    let mut rest = shown.iter();
    may_fill
        && without.is_some_and(|items| {
            items
                .iter()
                .all(|item| rest.any(|shown| agrees(Some(shown), Some(item), Some(item), true)))
        })
}
