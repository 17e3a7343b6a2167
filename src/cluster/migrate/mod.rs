//! Rewrites every stored object of a CRD, and makes a version safe to remove.
//!
//! An object stays in etcd in the version in which it was last written, and its managedFields name
//! the versions that clients wrote through. A version can leave the CRD only when neither names it.
//! `docs/life-cycle.md` has the whole procedure. A run goes:
//!
//! 1. [`Subject::read`] binds the rules to the live CRD.
//! 2. [`Migration::survey`] finds what retiring a version would lose, and `backup` saves that.
//! 3. [`Migration::rewrite_all`] writes each object, as `object` describes.
//! 4. [`Migration::trim`] takes the other versions out of `status.storedVersions`.
//!
//! Every step can be repeated, so an interrupted run is simply started again.

pub(crate) mod backup;
mod error;
mod object;
mod retirement;
mod subject;

use std::{pin::pin, time::Duration};

use futures_util::{StreamExt, stream};
use kube::{Client, api::Patch};
use serde_json::json;
use tokio::{
    sync::Mutex,
    time::{Interval, MissedTickBehavior, interval, sleep},
};

use super::{api, pages::Pages};
use crate::{
    engine::{Route, object_name},
    problem::Problem,
};
use error::{Error, Obstacle};
use object::Rewrite;
pub(crate) use retirement::{Loss, Survey};
pub(crate) use subject::{Subject, keep_only};

/// Objects a second. The time between two must not round to zero.
const MAX_RATE: u32 = 1_000_000;

/// The API server's own controllers write a CRD's status too, but not for long.
const TRIM_ATTEMPTS: usize = 10;
const TRIM_RETRY_DELAY: Duration = Duration::from_millis(500);

pub(crate) struct Migration<'a> {
    client: &'a Client,
    subject: &'a Subject,
    route: &'a Route,
    /// The version that objects are rewritten in.
    pub(crate) storage: &'a str,
    /// The version to take out of their managedFields and annotations.
    pub(crate) retired: Option<&'a str>,
}

/// How hard the API server is pressed.
#[derive(Clone, Copy)]
pub(crate) struct Pace {
    /// Objects a second.
    pub(crate) rate: u32,
    /// How many may be under way at once.
    pub(crate) concurrency: usize,
}

/// What became of the objects.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) rewritten: usize,
    /// The names of those among them whose generation rose.
    pub(crate) changed: Vec<String>,
    pub(crate) deleted: usize,
    pub(crate) failed: Vec<Blocked>,
}

/// An object that cannot be migrated.
pub(crate) struct Blocked {
    pub(crate) name: String,
    pub(crate) obstacle: Obstacle,
}

impl<'a> Migration<'a> {
    pub(crate) fn new(
        client: &'a Client,
        subject: &'a Subject,
        retired: Option<&'a str>,
    ) -> Result<Self, Error> {
        let route = subject
            .bound
            .converter
            .routes()
            .next()
            .ok_or(Error::NoRoute)?;
        let mut versions = route.crd.versions.iter();
        let storage = versions.find(|version| version.storage && version.served);
        Ok(Self {
            client,
            subject,
            route,
            storage: &storage.ok_or(Error::StorageNotServed)?.name,
            retired,
        })
    }

    /// `agreed` is what the user was shown and accepted the loss of. `progress` gets the number
    /// done and the total. An object that fails does not stop the others.
    pub(crate) async fn rewrite_all(
        &self,
        agreed: &Survey,
        pace: Pace,
        progress: impl Fn(u64, u64),
    ) -> Result<Tally, Error> {
        let turns = &Mutex::new(pace.turns());
        let mut tally = Tally::default();
        let mut done = 0;
        let mut pages = self.pages();
        while let Some(page) = pages.next().await {
            let page = page.map_err(|cause| self.unlistable(cause))?;
            let total = done + page.len() as u64 + pages.remaining;
            let rewrites = stream::iter(page).map(|object| async move {
                turns.lock().await.tick().await;
                (object_name(&object), self.rewrite(object, agreed).await)
            });
            let mut rewrites = pin!(rewrites.buffer_unordered(pace.concurrency.max(1)));
            while let Some((name, outcome)) = rewrites.next().await {
                tally.count(name, outcome);
                done += 1;
                progress(done, total);
            }
        }
        tally
            .failed
            .sort_by_cached_key(|blocked| (blocked.name.clone(), blocked.obstacle.to_string()));
        Ok(tally)
    }

    /// Leaves only the storage version in `status.storedVersions`, unless the CRD's spec has changed
    /// since it was read: its storage version may have been another in between.
    pub(crate) async fn trim(&self) -> Result<(), Error> {
        let crds = api::api(self.client, &api::crds(), None);
        let name = &self.route.crd.name;
        let params = api::patch_params();
        for _ in 0..TRIM_ATTEMPTS {
            let live = api::patiently(|| crds.get(name)).await;
            let live = live.map_err(|cause| self.untrimmable(cause))?;
            if live.metadata.generation != self.subject.generation {
                let message =
                    format!("{name} changed during the migration, so storedVersions is as it was");
                return Err(Problem::new(message).with_help("run this again").into());
            }

            let patch = Patch::Merge(json!({
                "metadata": {"resourceVersion": live.metadata.resource_version},
                "status": {"storedVersions": [self.storage]},
            }));
            match api::patiently(|| crds.patch_status(name, &params, &patch)).await {
                Ok(_) => return Ok(()),
                Err(error) if api::status_of(&error) == Some(api::CONFLICT) => {
                    sleep(TRIM_RETRY_DELAY).await;
                }
                Err(cause) => return Err(self.untrimmable(cause)),
            }
        }
        Err(Error::KeepsChanging { crd: name.clone() })
    }

    /// In the storage version, which needs no conversion of an object that is already stored in it.
    fn pages(&self) -> Pages {
        Pages::new(self.client, &api::objects_of(&self.route.crd, self.storage))
    }

    fn unlistable(&self, cause: kube::Error) -> Error {
        Error::Unlistable {
            crd: self.route.crd.name.clone(),
            cause: cause.into(),
        }
    }

    fn untrimmable(&self, cause: kube::Error) -> Error {
        Error::Untrimmable {
            crd: self.route.crd.name.clone(),
            cause: cause.into(),
        }
    }
}

impl Pace {
    /// Ticks once for each object. Time lost in a stall is not made up with a burst.
    fn turns(self) -> Interval {
        let mut turns = interval(Duration::from_secs(1) / self.rate.clamp(1, MAX_RATE));
        turns.set_missed_tick_behavior(MissedTickBehavior::Delay);
        turns
    }
}

impl Tally {
    fn count(&mut self, name: String, outcome: Result<Rewrite, Obstacle>) {
        match outcome {
            Ok(Rewrite::Done) => self.rewritten += 1,
            Ok(Rewrite::Changed) => {
                self.rewritten += 1;
                self.changed.push(name);
            }
            Ok(Rewrite::Gone) => self.deleted += 1,
            Err(obstacle) => self.failed.push(Blocked { name, obstacle }),
        }
    }
}
