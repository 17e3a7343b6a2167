//! Drops the edits whose parent the writer has removed.
//!
//! `tls: {enabled: true}` was shown, and `tls.minVersion` kept. If the writer removes `tls`, the
//! kept value is an *orphan*, and goes too. A trial would not notice: `tls: {minVersion: "1.3"}`
//! shows as `tls: {}`, which is as good as none.
//!
//! An edit's `shown_depth` says which of its parents were shown. If one of those is missing from
//! the converted object, what that means depends on what it is:
//!
//! | Missing | Means |
//! |---|---|
//! | A list's item | The writer has removed it. |
//! | `spec` or `status`, or a parent that apply has set to `null` | Nothing |
//! | A whole list or map | Nothing, since Go leaves out an empty one |
//! | A struct or a map's entry | That the writer has removed it, or that the rules have: see [`removed`] |

use std::{collections::BTreeSet, ops::Range};

use super::{Candidate, TrialContext};
use crate::{
    engine::lossless::{Change, Edit, apply, record::has_only_fields},
    json::{Finder, Node, Step, merge_fields},
    schema::Schema,
};

/// What the converted object lacks of the parents that were shown around an edit.
#[derive(Default)]
struct Missing {
    /// A list's item is among them, which makes the edit an orphan.
    has_item: bool,
    /// The lengths of the paths of those whose absence may be a removal.
    depths: Range<usize>,
}

/// A missing parent that the writer may have removed.
struct Suspect<'a> {
    /// The number of the candidate whose parent it is.
    candidate: usize,
    path: &'a [Step],
}

/// Hidden children go with an item, a map's entry or a struct that the writer removed.
pub(super) fn drop_orphans(context: &TrialContext<'_>, candidates: &mut Vec<Candidate>) {
    let mut in_converted = Finder::new(context.converted);
    let mut in_sent = Finder::new(context.sent);
    let mut is_orphan = Vec::with_capacity(candidates.len());
    let mut missing_depths = Vec::with_capacity(candidates.len());
    for Candidate { edit, .. } in candidates.iter() {
        let missing = Missing::around(edit, &mut in_converted, &mut in_sent);
        is_orphan.push(missing.has_item);
        missing_depths.push(missing.depths);
    }

    // One trial covers all parents of one depth, since none of those lies inside another.
    let depths: BTreeSet<usize> = missing_depths.iter().cloned().flatten().collect();
    for depth in depths {
        let mut suspects = Vec::new();
        for (candidate, Candidate { edit, .. }) in candidates.iter().enumerate() {
            if is_orphan[candidate] || !missing_depths[candidate].contains(&depth) {
                continue;
            }
            let path = &edit.path[..depth];
            if can_be_removed(path, &context.hop.to.schema) {
                suspects.push(Suspect { candidate, path });
            }
        }
        for candidate in removed(context, &suspects).unwrap_or_default() {
            is_orphan[candidate] = true;
        }
    }

    let mut is_orphan = is_orphan.into_iter();
    candidates.retain(|_| is_orphan.next() == Some(false));
}

impl Missing {
    fn around(edit: &Edit, in_converted: &mut Finder<'_>, in_sent: &mut Finder<'_>) -> Self {
        let (reached, last) = in_converted.reach(&edit.path);
        let gone = edit.path.get(reached..edit.shown_depth).unwrap_or_default();
        if gone.is_empty() {
            return Self::default();
        }
        let has_item = !has_only_fields(gone);

        // Apply leaves `null` in place of a parent that it emptied. Typed functions drop that, so
        // what was sent is asked too.
        if last.is_null() || in_sent.reach(&edit.path).1.is_null() {
            return Self {
                has_item,
                depths: 0..0,
            };
        }

        let mut outermost = reached + 1;
        // Apply sends objects without `spec` or `status`, so their absence removes nothing.
        if reached == 0 && edit.path[0].is_spec_or_status() {
            outermost += 1;
        }
        Self {
            has_item,
            depths: outermost..edit.shown_depth + 1,
        }
    }
}

/// A list or map that is gone has only lost its last visible item, for all that can be told: Go
/// leaves out an empty one. The items that it never showed outlive it.
fn can_be_removed(path: &[Step], root: &Schema) -> bool {
    let Some((last, above)) = path.split_last() else {
        return false;
    };
    let is_entry = root.find(above).is_some_and(|parent| parent.is_entry(last));
    let schema = root.find(path).unwrap_or(Schema::any());
    is_entry || (schema.items.is_none() && schema.values.is_none())
}

/// The numbers of the candidates whose missing parent the writer has removed. `None` if that cannot
/// be found out.
///
/// A parent is also missing if its last field has moved out of it, or is unconvertible. So each is
/// put back empty, and shown in the writer's version. It was removed if it survives the trip from
/// there, but not when only what the writer also sent makes that trip.
///
/// | The writer has | Empty, `tls` shows as | It comes back from that | And from what was also sent | Removed |
/// |---|---|---|---|---|
/// | removed `tls` | `tls: {}` | yes | no | yes |
/// | a version that has the fields of `tls` elsewhere | nothing | no | no | no |
/// | sent `tls` with only an unconvertible value | `tls: {}` | yes | yes | no |
fn removed(context: &TrialContext<'_>, suspects: &[Suspect<'_>]) -> Option<Vec<usize>> {
    if suspects.is_empty() || !context.budget.spend_trial(2 * context.trial_size) {
        return None;
    }
    let hop = context.hop;
    let mut empty_parents = Vec::new();
    for Suspect { path, .. } in suspects {
        let empty = match hop.to.schema.find(path) {
            Some(schema) if schema.items.is_some() => Node::list(Vec::new()),
            _ => Node::empty_object(),
        };
        empty_parents.push(Edit::plain(path.to_vec(), Change::Set(empty)));
    }

    let shown = hop.back(&apply(context.converted, &empty_parents)).ok()?;
    let from_shown = hop.there(&shown).ok()?;
    let from_sent = hop.there(&also_in(&shown, context.sent)).ok()?;

    let mut from_shown = Finder::new(&from_shown);
    let mut from_sent = Finder::new(&from_sent);
    let mut removed = Vec::new();
    for Suspect { candidate, path } in suspects {
        if from_shown.get(path).is_some() && from_sent.get(path).is_none() {
            removed.push(*candidate);
        }
    }
    Some(removed)
}

/// `shown` without the fields that `sent` lacks. Where the two have values of different types, it
/// has the writer's.
fn also_in(shown: &Node, sent: &Node) -> Node {
    if shown.is_copy_of(sent) {
        return shown.clone();
    }
    if let (Some(shown), Some(sent)) = (shown.fields(), sent.fields()) {
        let mut fields = Vec::new();
        for (name, shown, sent) in merge_fields(shown, sent) {
            if let (Some(shown), Some(sent)) = (shown, sent) {
                fields.push((name.clone(), also_in(shown, sent)));
            }
        }
        return Node::sorted_object(fields);
    }
    match (shown.items(), sent.items()) {
        (Some(shown), Some(sent)) if shown.len() == sent.len() => {
            let mut items = Vec::with_capacity(shown.len());
            for (shown, sent) in shown.iter().zip(sent) {
                items.push(also_in(shown, sent));
            }
            Node::list(items)
        }
        // There is no telling which item is which, so none counts as sent.
        (Some(_), _) => Node::list(Vec::new()),
        _ if shown.token() == sent.token() => shown.clone(),
        _ => sent.clone(),
    }
}
