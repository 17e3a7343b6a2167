//! Searches for the most kept values that can go back without the writer being able to tell.

use std::collections::HashSet;

use super::{Change, Edit, apply::apply, view::cannot_tell};
use crate::{
    engine::Hop,
    json::{Finder, Node, Step, is_blank, same_but_for_blanks},
};

/// Each trial converts the whole object, so their number is bounded.
const MAX_TRIALS: usize = 128;
const MAX_SUSPECT_TRIALS: usize = 24;
/// Apart from the others, which a large subtree that has gained a place uses up.
const MAX_HOMELESS_TRIALS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Verdict {
    Restored,
    /// The writer has changed what this stood for.
    Stale,
    /// Neither could be shown, so the annotation stays.
    Undecided,
}

pub(super) struct Judgement {
    pub(super) verdicts: Vec<Verdict>,
    pub(super) object: Node,
    /// What `object` becomes on the way back.
    pub(super) returned: Node,
}

/// `plain` is `sent` converted with nothing restored, and `all` is that with every edit made.
pub(super) fn judge(
    hop: &Hop<'_>,
    sent: &Node,
    plain: &Node,
    all: Node,
    edits: &[&Edit],
) -> Result<Judgement, String> {
    let with_all = hop.back(&all).ok();
    let everything = |returned: &Node| Judgement {
        verdicts: vec![Verdict::Restored; edits.len()],
        object: all.clone(),
        returned: returned.clone(),
    };
    if let Some(returned) = with_all
        .as_ref()
        .filter(|returned| same_but_for_blanks(Some(returned), Some(sent)))
    {
        return Ok(everything(returned));
    }
    let without = hop.back(plain)?;
    if let Some(returned) = with_all
        .as_ref()
        .filter(|returned| cannot_tell(returned, &without, sent, false))
    {
        return Ok(everything(returned));
    }

    let so_far = Judgement {
        verdicts: vec![Verdict::Stale; edits.len()],
        object: plain.clone(),
        returned: without.clone(),
    };
    let mut trials = Trials {
        hop,
        sent,
        plain,
        without: &without,
        edits,
        so_far,
        left: MAX_TRIALS,
    };
    let (suspects, others) = split_suspects(hop, with_all.as_ref(), &without, edits);
    trials.bisect(&others, false);
    suspects
        .iter()
        .take(MAX_SUSPECT_TRIALS)
        .for_each(|suspect| trials.bisect(&[*suspect], false));

    // Values can hide each other, as the items of a list do that is unconvertible as a whole. Halving
    // may have parted them, so those of one container get another chance together.
    let mut parted: Vec<usize> = others
        .into_iter()
        .filter(|at| trials.so_far.verdicts[*at] == Verdict::Stale)
        .collect();
    parted.sort_by_key(|at| &edits[*at].path);
    for group in parted
        .chunk_by(|a, b| container(edits[*a]) == container(edits[*b]))
        .take(MAX_SUSPECT_TRIALS)
    {
        if trials.trial(group, false) == Verdict::Restored {
            group
                .iter()
                .for_each(|at| trials.so_far.verdicts[*at] = Verdict::Restored);
        }
    }

    let homeless =
        homeless(plain, edits).filter(|at| trials.so_far.verdicts[*at] != Verdict::Restored);
    let homeless: Vec<usize> = homeless.collect();
    trials.left += MAX_HOMELESS_TRIALS;
    trials.bisect(&homeless, true);
    Ok(trials.with_parents())
}

/// Objects outlive rules: a value that had no place may show in a place that the writer left empty.
/// Not so inside a hidden item that does have a place, since it would bring the whole item along.
fn homeless<'a>(plain: &'a Node, edits: &'a [&Edit]) -> impl Iterator<Item = usize> + 'a {
    let placed = edits
        .iter()
        .filter(|edit| matches!(edit.change, Change::Place(_)) && !edit.no_place);
    let (placed, mut in_plain): (HashSet<&[Step]>, _) = (
        placed.map(|edit| &edit.path[..]).collect(),
        Finder::new(plain),
    );
    (0..edits.len()).filter(move |at| {
        let Edit {
            path,
            change,
            no_place,
            ..
        } = edits[*at];
        let is_unset = !matches!(change, Change::Set(_)) || is_blank(in_plain.get(path));
        *no_place && is_unset && !(1..path.len()).any(|length| placed.contains(&path[..length]))
    })
}

/// The outermost list that an edit is in, or else its parent.
fn container(edit: &Edit) -> &[Step] {
    let list = edit
        .path
        .iter()
        .position(|step| !matches!(step, Step::Field(_)));
    &edit.path[..list.unwrap_or(edit.path.len().saturating_sub(1))]
}

/// Finds in one pass the edits that probably show: those that change their own place even after
/// a round trip. Without this, many stale edits would take as many trials.
fn split_suspects(
    hop: &Hop<'_>,
    with_all: Option<&Node>,
    without: &Node,
    edits: &[&Edit],
) -> (Vec<usize>, Vec<usize>) {
    let [with_all, without] = [with_all, Some(without)].map(|shown| hop.there(shown?).ok());
    let Some((with_all, without)) = with_all.zip(without) else {
        return (Vec::new(), (0..edits.len()).collect());
    };
    let (mut with_all, mut without) = (Finder::new(&with_all), Finder::new(&without));
    (0..edits.len()).partition(|at| {
        !same_but_for_blanks(
            with_all.get(&edits[*at].path),
            without.get(&edits[*at].path),
        )
    })
}

struct Trials<'a> {
    hop: &'a Hop<'a>,
    sent: &'a Node,
    plain: &'a Node,
    without: &'a Node,
    edits: &'a [&'a Edit],
    so_far: Judgement,
    left: usize,
}

impl Trials<'_> {
    /// Restoring a value can bring back its parent, and the way back then puts that parent's
    /// constants in it. They come of an empty container, which counts as none, and not of the value.
    fn with_parents(self) -> Judgement {
        let mut restored = Finder::new(&self.so_far.object);
        let parent = |at: &usize| match &self.edits[*at].change {
            Change::Set(value) if value.is_object() && value.is_empty_container() => {
                &self.edits[*at].path[..]
            }
            _ => container(self.edits[*at]),
        };
        let is_orphan = |at: &usize| {
            let path = &self.edits[*at].path;
            let has_only_fields = path.iter().all(|step| matches!(step, Step::Field(_)));
            self.so_far.verdicts[*at] == Verdict::Stale
                && has_only_fields
                && restored.get(parent(at)).is_none()
        };
        let orphans: Vec<usize> = (0..self.edits.len()).filter(is_orphan).collect();
        let empty =
            |at: &usize| Edit::plain(parent(at).to_vec(), Change::Set(Node::empty_object()));
        let parents: Vec<Edit> = orphans.iter().map(empty).collect();
        let without = (!parents.is_empty())
            .then(|| self.hop.back(&apply(&self.so_far.object, &parents)).ok())
            .flatten();
        let Some(without) = without
            .filter(|without| !same_but_for_blanks(Some(without), Some(&self.so_far.returned)))
        else {
            return self.so_far;
        };
        let mut trials = Trials {
            without: &without,
            left: MAX_HOMELESS_TRIALS,
            ..self
        };
        trials.bisect(&orphans, false);
        trials.so_far
    }

    /// Restores the whole group if the law allows, and otherwise tries its halves.
    fn bisect(&mut self, group: &[usize], may_fill: bool) {
        if group.is_empty() {
            return;
        }
        let verdict = self.trial(group, may_fill);
        if verdict != Verdict::Restored && group.len() > 1 && self.left > 0 {
            let (first, second) = group.split_at(group.len() / 2);
            self.bisect(first, may_fill);
            return self.bisect(second, may_fill);
        }
        let verdict = if verdict == Verdict::Stale && group.len() > 1 {
            Verdict::Undecided
        } else {
            verdict
        };
        group
            .iter()
            .for_each(|at| self.so_far.verdicts[*at] = verdict);
    }

    fn trial(&mut self, group: &[usize], may_fill: bool) -> Verdict {
        let Some(left) = self.left.checked_sub(1) else {
            return Verdict::Undecided;
        };
        self.left = left;
        let accepted =
            (0..self.edits.len()).filter(|at| self.so_far.verdicts[*at] == Verdict::Restored);
        let object = apply(
            self.plain,
            accepted
                .chain(group.iter().copied())
                .map(|at| self.edits[at]),
        );
        match self.hop.back(&object) {
            Ok(returned) if cannot_tell(&returned, self.without, self.sent, may_fill) => {
                (self.so_far.object, self.so_far.returned) = (object, returned);
                Verdict::Restored
            }
            Ok(_) => Verdict::Stale,
            Err(_) => Verdict::Undecided,
        }
    }
}
