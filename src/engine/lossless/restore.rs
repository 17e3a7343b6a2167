//! Puts kept values back.

use super::{
    Edit, Leaf, Scrutiny, Store,
    admit::{self, Containers},
    apply::apply,
    format::{Decoder, Unreadable},
    law::{self, Verdict},
    locate::locate,
};
use crate::{
    engine::{Hop, Note, Report},
    json::{Node, Text, describe},
};

/// Returns `plain` with the target's kept values in it, and what that becomes on the way back.
/// Annotations leave the store when they are restored or stale. Rejected ones stay.
pub(super) fn restore(
    hop: &Hop<'_>,
    sent: &Node,
    plain: Node,
    scrutiny: Scrutiny,
    store: &mut Store,
    report: &mut Report,
) -> Result<(Node, Node), String> {
    let (keys, leaves): (Vec<Text>, Vec<Leaf>) =
        admitted(hop, scrutiny, store, report).into_iter().unzip();
    if leaves.is_empty() {
        let returned = hop.back(&plain)?;
        return Ok((plain, returned));
    }
    let mut rejections: Vec<Option<Note>> = vec![None; keys.len()];
    let note = |edit: &Edit, reason: &'static str| {
        Some(Note {
            place: describe(&edit.path),
            reason: reason.into(),
        })
    };

    let mut candidates = locate(hop, sent, &plain, leaves);
    let mut all = apply(&plain, candidates.iter().map(|(_, edit)| edit));
    let mut containers = Containers::new(&plain, &all, &hop.to.schema);
    for (number, edit) in candidates
        .iter()
        .filter(|(_, edit)| scrutiny == Scrutiny::Whole && containers.spoiled_by(edit))
    {
        rejections[*number] = note(
            edit,
            "it would make a list or map too long, or repeat a key",
        );
    }
    if rejections.iter().any(Option::is_some) {
        candidates.retain(|(number, _)| rejections[*number].is_none());
        all = apply(&plain, candidates.iter().map(|(_, edit)| edit));
    }

    let edits: Vec<&Edit> = candidates.iter().map(|(_, edit)| edit).collect();
    let judgement = law::judge(hop, sent, &plain, all, &edits)?;
    let mut restored = vec![false; keys.len()];
    for ((number, edit), verdict) in candidates.iter().zip(judgement.verdicts) {
        restored[*number] |= verdict == Verdict::Restored;
        if verdict == Verdict::Undecided {
            rejections[*number] = note(edit, "the object could not be converted back with it");
        }
    }
    report.restored += restored.into_iter().filter(|restored| *restored).count();
    for (key, rejection) in keys.iter().zip(rejections) {
        match rejection {
            Some(note) => report.rejected.push(note),
            None => store.remove(key),
        }
    }
    Ok((judgement.object, judgement.returned))
}

/// The target's annotations that can be read and hold valid values.
fn admitted(
    hop: &Hop<'_>,
    scrutiny: Scrutiny,
    store: &Store,
    report: &mut Report,
) -> Vec<(Text, Leaf)> {
    let mut decoder = Decoder::default();
    let mut admitted = Vec::new();
    for (key, name, value) in store.under(&hop.to.key_prefix) {
        let leaf = match decoder.decode(name, value) {
            Ok(leaf) => leaf,
            Err(Unreadable::LaterFormat) => continue,
            Err(Unreadable::Spoiled) => {
                // Names with a hash can hold the keys of list items, which are values.
                let place = name
                    .rsplit_once('_')
                    .map_or(name, |(_, hash)| hash)
                    .chars()
                    .take(63)
                    .collect();
                report.rejected.push(Note {
                    place,
                    reason: "the annotation cannot be read".into(),
                });
                continue;
            }
        };
        let counts = |broken: &&str| {
            scrutiny == Scrutiny::Whole || matches!(*broken, "type" | "set of fields")
        };
        match leaf.edits.iter().find_map(|edit| {
            Some((
                edit,
                admit::check(edit, &hop.to.schema).err().filter(counts)?,
            ))
        }) {
            None => admitted.push((key.clone(), leaf)),
            Some((edit, broken)) => report.rejected.push(Note {
                place: describe(&edit.path),
                reason: format!("it does not fit the schema's {broken} in {}", hop.to.name).into(),
            }),
        }
    }
    admitted
}
