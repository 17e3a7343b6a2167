//! Keeps in annotations what a hop would lose, and restores it on the way back.
//!
//! `docs/lossless.md` has the laws and `docs/annotations.md` the stored format.

mod admit;
mod align;
mod apply;
mod diff;
mod format;
mod keep;
mod law;
mod locate;
mod restore;
mod store;
mod view;

use super::{Hop, Report};
use crate::json::{Node, Step};
pub(crate) use align::survivors;
pub(crate) use apply::apply;
pub(crate) use format::{DOMAIN, decode_all, key_domain, split_key};
pub(crate) use store::{OVERFLOW_LABEL, Store, is_marked, mark, without_kept};

/// One annotation: what differs at or inside one leaf, as server-side apply counts leaves.
#[derive(Clone, Debug)]
pub(crate) struct Leaf {
    pub(crate) path: Vec<Step>,
    pub(crate) edits: Vec<Edit>,
    /// For each list that an edit reaches into by position, the fingerprints of its visible items.
    pub(crate) lists: Vec<(Vec<Step>, Vec<String>)>,
}

/// One change that takes what came back from the other version towards the original.
#[derive(Clone, Debug)]
pub(crate) struct Edit {
    pub(crate) path: Vec<Step>,
    pub(crate) change: Change,
    /// How many steps of the path the other version showed. Its writers can remove those.
    pub(crate) parents: usize,
    /// The other version had nowhere at all to put this.
    pub(crate) no_place: bool,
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

impl Leaf {
    /// Whether it holds something that the other version does not show at all.
    pub(crate) fn holds_a_value(&self) -> bool {
        self.edits.iter().any(|edit| edit.adds() && edit.no_place)
    }
}

/// What a kept value must pass to be restored.
#[derive(Clone, Copy, PartialEq)]
enum Scrutiny {
    Whole,
    /// Only the place and type, not the enum, bounds, length or pattern.
    Shape,
}

/// Takes an object over every hop, and updates its annotations in `store`.
pub(super) fn cross_all(
    hops: &[Hop<'_>],
    sent: &Node,
    store: &mut Store,
    report: &mut Report,
) -> Result<Node, String> {
    let Some((last, before)) = hops.split_last() else {
        return Ok(sent.clone());
    };
    let travel = |on_the_way: Scrutiny, store: &mut Store, report: &mut Report| {
        let object = before.iter().try_fold(sent.clone(), |object, hop| {
            cross(hop, &object, on_the_way, store, report)
        })?;
        let is_held_back = !report.rejected.is_empty();
        cross(last, &object, Scrutiny::Whole, store, report).map(|object| (object, is_held_back))
    };
    let untouched = (!before.is_empty()).then(|| store.clone());
    let (object, is_held_back) = travel(Scrutiny::Whole, store, report)?;
    // A version on the way may be narrower than both ends, and is never stored or shown.
    if let Some(mut other_store) = untouched.filter(|_| is_held_back) {
        let mut other_report = Report::default();
        if let Ok((other, _)) = travel(Scrutiny::Shape, &mut other_store, &mut other_report)
            && last
                .to
                .schema
                .validate(&last.to.schema.without_nulls(&other))
                .is_ok()
        {
            (*store, *report) = (other_store, other_report);
            return Ok(other);
        }
    }
    Ok(object)
}

fn cross(
    hop: &Hop<'_>,
    sent: &Node,
    scrutiny: Scrutiny,
    store: &mut Store,
    report: &mut Report,
) -> Result<Node, String> {
    let plain = hop.run(sent, &mut report.unconvertible)?;
    let (result, returned) = restore::restore(hop, sent, plain, scrutiny, store, report)?;
    for leaf in keep::keep(hop, sent, &result, &returned) {
        report.kept += 1;
        store.insert(format::encode(&hop.from.key_prefix, &leaf));
    }
    Ok(result)
}
