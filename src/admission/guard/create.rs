//! A new object keeps its hidden spec, so that a backup restores.

use super::{Case, Mended, Verdict, refresh::refreshed, refuse_status, some_of, vet::vet};
use crate::{
    engine::{Failure, lossless},
    json::Text,
};

pub(super) fn mend(case: &Case<'_>, verdict: &mut Verdict) -> Result<Mended, Failure> {
    let status = case.status_keys(case.sent);
    // No schema could be asked about a version that the CRD lacks. And a value of the writer's own
    // version belongs in the object, where the API server validates it.
    let is_hidden_spec = |key: &Text| {
        let owner = case.owner_of(key);
        owner.is_some_and(|owner| owner.name != case.version.name) && !status.contains(key)
    };
    let (kept, dropped): (lossless::Kept, lossless::Kept) = lossless::kept(case.sent)
        .into_iter()
        .partition(|(key, _)| is_hidden_spec(key));

    let object = case.with_final_status(&lossless::with_kept(case.sent, &kept));
    // One may have been unreadable only because those that are dropped had used up the budget.
    if !dropped.is_empty() {
        for key in case.status_keys(&object) {
            refuse_status(&key, verdict);
        }
    }
    let baseline = lossless::without_kept(&object, None);
    vet(case, &object, &baseline, verdict)?;
    Ok(Mended {
        object: lossless::with_kept(case.sent, &refreshed(case, &object)),
        undone: dropped.into_keys().collect(),
    })
}

pub(super) fn warning(dropped: &[Text]) -> String {
    format!(
        "hubspoke dropped the annotation {}: a new object takes only the spec of other versions from them",
        some_of(dropped)
    )
}
