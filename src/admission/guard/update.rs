//! An update, a patch or an apply starts from the stored annotations, whatever was sent.
//!
//! Say a v1 client replaces an object, changes `size`, and leaves out the annotation that holds v2's
//! `zone`. [`Write`] finds that the client removed it, so the stored one is put back. The edit of
//! `size` is then [`refreshed`] into the annotations, and the client is warned.

use std::collections::BTreeSet;

use super::{
    Case, Mended, Verdict, nulls,
    refresh::refreshed,
    shown, some_of,
    vet::vet,
    write::{Standing, Write},
};
use crate::{
    engine::{
        Failure,
        lossless::{self, Kept},
    },
    json::Text,
    ownership::OVERRIDE_MANAGER,
};

pub(super) fn mend(case: &Case<'_>, verdict: &mut Verdict) -> Result<Mended, Failure> {
    let write = Write::new(case);
    if write.wipes_ownership() {
        verdict.forbidden(
            "metadata.managedFields",
            super::registration::wipe_refusal(),
        );
    }
    let sent = lossless::kept(case.sent);
    let mut kept = lossless::kept(case.stored);
    let keys = sent.keys().chain(kept.keys());
    let changed: BTreeSet<Text> = keys
        .filter(|key| sent.get(key) != kept.get(key))
        .cloned()
        .collect();

    // Only changes that were not the client's own, or that an applier may make, stand.
    let mut undone = Vec::new();
    let mut from_others = Kept::new();
    for (key, standing) in write.standings(changed) {
        match (standing, sent.get(&key)) {
            (Standing::Undone, _) => undone.push(key),
            (Standing::Stands, None) => _ = kept.remove(&key),
            (Standing::Stands, Some(value)) => _ = from_others.insert(key, value.clone()),
        }
    }

    let mut object = nulls::filled(case, &write);
    let edited = case.with_final_status(&object);
    let is_edited = shown(&edited) != shown(case.stored);
    if !from_others.is_empty() {
        let baseline = lossless::with_kept(&edited, &kept);
        kept.extend(from_others);
        let introduced = lossless::with_kept(&edited, &kept);
        vet(case, &introduced, &baseline, verdict)?;
    } else if is_edited {
        // They may be behind the stored object, as after a write to its status. Then two edits would
        // be judged as one.
        kept = refreshed(case, &lossless::with_kept(case.stored, &kept));
    }
    if is_edited {
        kept = refreshed(case, &lossless::with_kept(&edited, &kept));
    }
    // Where the edit itself has the effect that the client asked for, there is nothing to tell.
    undone.retain(|key| kept.get(key) != sent.get(key));

    object = lossless::with_kept(&object, &kept);
    // Without its label, an object that was served without its hidden fields would pass for whole.
    if lossless::is_marked(case.stored) && case.route.crd.storage() != Some(&case.version.name) {
        lossless::mark(&mut object);
    }
    Ok(Mended { object, undone })
}

pub(super) fn warning(undone: &[Text]) -> String {
    format!(
        "hubspoke undid the change to the annotation {}, which holds a field of another version; \
         set it there, or remove it with --field-manager={OVERRIDE_MANAGER}",
        some_of(undone)
    )
}
