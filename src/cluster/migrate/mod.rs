//! Rewrites every stored object of a CRD, and makes a version safe to remove.

mod object;
mod retirement;

use std::time::Duration;

use futures_util::{StreamExt, stream};
use kube::{Client, api::Patch};
use serde_json::json;

use super::{api, pages::Pages};
use crate::{engine::Route, problem::Problem};
pub(crate) use object::Rewrite;
pub(crate) use retirement::Survey;

pub(crate) struct Migration<'a> {
    pub(crate) client: &'a Client,
    pub(crate) route: &'a Route,
    pub(crate) storage: &'a str,
    pub(crate) retired: Option<&'a str>,
    /// Objects a second, and how many may be under way at once.
    pub(crate) rate: u32,
    pub(crate) concurrency: usize,
}

#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) rewritten: usize,
    /// The names of those among them whose generation rose.
    pub(crate) changed: Vec<String>,
    pub(crate) deleted: usize,
    /// Each object's name, with the reason.
    pub(crate) failed: Vec<(String, String)>,
}

impl Migration<'_> {
    fn pages(&self) -> Pages {
        Pages::new(self.client, &api::objects_of(&self.route.crd, self.storage))
    }

    fn unlistable(&self, error: &kube::Error) -> Problem {
        Problem::new(format!(
            "cannot list {}: {}",
            self.route.crd.name,
            api::explain(error)
        ))
    }

    /// `agreed` is what the user was shown and accepted the loss of. `progress` gets the number
    /// done and the total.
    pub(crate) async fn rewrite_all(
        &self,
        agreed: &Survey,
        progress: impl Fn(u64, u64),
    ) -> Result<Tally, Problem> {
        let (mut pages, mut tally, mut done) = (self.pages(), Tally::default(), 0);
        let mut pace =
            tokio::time::interval(Duration::from_secs(1) / self.rate.clamp(1, 1_000_000));
        pace.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let pace = &tokio::sync::Mutex::new(pace);
        while let Some(page) = pages.next().await {
            let page = page.map_err(|error| self.unlistable(&error))?;
            let total = done + page.len() as u64 + pages.remaining;
            let rewrites = stream::iter(page).map(|object| async move {
                pace.lock().await.tick().await;
                (
                    crate::engine::object_name(&object),
                    self.rewrite(object, agreed).await,
                )
            });
            let mut rewrites = std::pin::pin!(rewrites.buffer_unordered(self.concurrency.max(1)));
            while let Some((name, outcome)) = rewrites.next().await {
                match outcome {
                    Ok(Rewrite::Done) => tally.rewritten += 1,
                    Ok(Rewrite::Changed) => {
                        tally.rewritten += 1;
                        tally.changed.push(name);
                    }
                    Ok(Rewrite::Gone) => tally.deleted += 1,
                    Err(reason) => tally.failed.push((name, reason)),
                }
                done += 1;
                progress(done, total);
            }
        }
        tally.failed.sort();
        Ok(tally)
    }

    /// Leaves the storage version alone in `status.storedVersions`, unless the CRD's spec has changed
    /// since `generation`: its storage version may have been another in between.
    pub(crate) async fn trim(&self, generation: Option<i64>) -> Result<(), Problem> {
        let (crds, name) = (
            api::api(self.client, &api::crds(), None),
            &self.route.crd.name,
        );
        let failed = |error: kube::Error| {
            Problem::new(format!(
                "cannot trim the storedVersions of {name}: {}",
                api::explain(&error)
            ))
        };
        for _ in 0..10 {
            let crd = api::patiently(|| crds.get(name)).await.map_err(failed)?;
            if crd.metadata.generation != generation {
                return Err(Problem::new(format!(
                    "{name} changed during the migration, so storedVersions is as it was"
                ))
                .with_help("run this again"));
            }
            let patch = Patch::Merge(
                json!({"metadata": {"resourceVersion": crd.metadata.resource_version}, "status": {"storedVersions": [self.storage]}}),
            );
            let params = api::patch_params();
            match api::patiently(|| crds.patch_status(name, &params, &patch)).await {
                Err(error) if api::status_of(&error) == Some(409) => {
                    tokio::time::sleep(Duration::from_millis(500)).await
                }
                answer => return answer.map(drop).map_err(failed),
            }
        }
        Err(Problem::new(format!(
            "{name} keeps changing, so storedVersions is as it was"
        )))
    }
}
