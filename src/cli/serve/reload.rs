//! Follows the rule files and the live CRDs, and swaps in what they come to.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::Arc,
    time::{Duration, SystemTime},
};

use futures_util::{StreamExt, stream};
use kube::{Client, api::DynamicObject};
use tokio::sync::watch;

use super::Arguments;
use crate::{
    admission::{Endpoint, Phase},
    cli::{
        Cli, Error,
        configuration::{Configuration, Sources, Switches},
        files,
    },
    cluster::{Holder, api, watch_one},
    schema::Crd,
    server::Webhook,
};

const POLL: Duration = Duration::from_millis(500);

/// Each file's real path, which a ConfigMap's update changes, and its time and size.
type Stamp = Vec<Option<(PathBuf, SystemTime, u64)>>;

pub(super) fn stamp(paths: &[PathBuf]) -> Stamp {
    let stamp = |path: PathBuf| {
        let metadata = path.metadata().ok()?;
        Some((
            path.canonicalize().ok()?,
            metadata.modified().ok()?,
            metadata.len(),
        ))
    };
    files::expand(paths, false)
        .unwrap_or_default()
        .into_iter()
        .map(stamp)
        .collect()
}

pub(super) struct Reloader {
    cli: Cli,
    sources: Sources,
    switches: Switches,
    configuration: Configuration,
    loaded: Stamp,
    client: Option<Client>,
    /// The Service's name, which the webhook configurations share, and where targets are announced.
    holders: Option<(String, watch::Sender<Vec<Holder>>)>,
    /// For each CRD that has been heard of, its generation and itself if it exists.
    live: BTreeMap<String, Option<(String, Arc<Crd>)>>,
    awaited: watch::Sender<Option<String>>,
    /// A CRD that RBAC kept from being read.
    forbidden: Option<String>,
    has_served: bool,
    webhook: Webhook,
}

impl Reloader {
    pub(super) fn new(
        cli: Cli,
        arguments: &Arguments,
        configuration: Configuration,
        loaded: Stamp,
        client: Option<Client>,
        holders: Option<(String, watch::Sender<Vec<Holder>>)>,
        webhook: Webhook,
    ) -> Self {
        let (sources, switches) = (arguments.sources.clone(), arguments.switches.clone());
        let (live, awaited) = Default::default();
        let mut reloader = Self {
            cli,
            sources,
            switches,
            configuration,
            loaded,
            client,
            holders,
            live,
            awaited,
            forbidden: None,
            has_served: false,
            webhook,
        };
        reloader.announce_holders(true);
        reloader.publish();
        reloader
    }

    /// A CRD that must be read before the first review, if there is one.
    pub(super) fn awaited(&self) -> watch::Receiver<Option<String>> {
        self.awaited.subscribe()
    }

    fn watched(&self) -> Vec<String> {
        match (&self.client, &self.holders) {
            (None, _) => Vec::new(),
            (_, None) => self.configuration.lacking(),
            _ => self
                .configuration
                .definitions
                .iter()
                .map(|definition| definition.crd.clone())
                .collect(),
        }
    }

    pub(super) async fn run(mut self) {
        let follows_files = !self.sources.paths.iter().any(|path| files::is_stdin(path));
        let (mut poll, mut previous) = (tokio::time::interval(POLL), self.loaded.clone());
        poll.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            let watched = self.watched();
            self.live.retain(|name, _| watched.contains(name));
            let mut crds = stream::select_all(watched.iter().cloned().filter_map(|name| {
                Some(
                    watch_one(self.client.as_ref()?, &api::crds(), None, &name)
                        .map(move |news| (name.clone(), news)),
                )
            }));
            while watched == self.watched() {
                tokio::select! {
                    Some((name, news)) = crds.next() => self.learn(name, news),
                    _ = poll.tick() => {
                        // Files must stand still for a moment, so that none is read half written.
                        let now = stamp(&self.sources.paths);
                        if now == std::mem::replace(&mut previous, now.clone()) && now != self.loaded && follows_files {
                            tokio::task::block_in_place(|| self.reload(now));
                        }
                    }
                }
            }
        }
    }

    fn reload(&mut self, before: Stamp) {
        let configuration = self
            .sources
            .load(&self.cli, &self.switches)
            .and_then(|new| self.keeps_every_kind(new));
        // Some files may be from before a change and some from after it.
        if stamp(&self.sources.paths) != before {
            return;
        }
        self.loaded = before;
        self.webhook
            .counters()
            .reloaded("rules", configuration.is_ok());
        self.webhook
            .counters()
            .stale_rules
            .set(configuration.is_err().into());
        match configuration {
            Ok(configuration) => {
                self.configuration = configuration;
                self.announce_holders(false);
                self.publish();
                tracing::info!("reloaded the rules");
            }
            Err(error) => {
                tracing::error!(
                    error = error.to_string(),
                    "the changed rules are refused; keeping the last good ones"
                )
            }
        }
    }

    /// A file that was emptied by accident would otherwise end its CRDs' conversion.
    fn keeps_every_kind(&self, new: Configuration) -> Result<Configuration, Error> {
        let is_needed = |name: &&String| {
            self.live.get(*name).is_none_or(|live| {
                live.as_ref()
                    .is_some_and(|(_, crd)| crd.conversion["strategy"] == "Webhook")
            })
        };
        let mut gone = self
            .configuration
            .definitions
            .iter()
            .map(|old| &old.crd)
            .filter(|name| new.definitions.iter().all(|kept| kept.crd != **name));
        match gone.find(is_needed) {
            Some(name) => {
                Err(format!("they have no Conversion for {name}, which may still need one; restart to do without it")
                    .into())
            }
            None => Ok(new),
        }
    }

    fn learn(&mut self, name: String, news: Result<Option<DynamicObject>, String>) {
        let generation = |object: &DynamicObject| {
            format!("{:?} {:?}", object.metadata.uid, object.metadata.generation)
        };
        let known = self
            .live
            .get(&name)
            .map(|known| known.as_ref().map(|(generation, _)| generation.clone()));
        let crd = match news {
            Ok(object) if known == Some(object.as_ref().map(generation)) => return,
            Ok(object) => object.and_then(|object| {
                Some((generation(&object), Arc::new(api::parse_crd(object).ok()?)))
            }),
            // One CRD that may not be read does not hold the others back. An API server that is away does.
            Err(reason) if known.is_none() && reason.starts_with(api::NO_PERMISSION) => {
                self.forbidden = Some(name.clone());
                None
            }
            Err(_) => return,
        };
        if crd.is_some() {
            self.forbidden.take_if(|forbidden| *forbidden == name);
            self.webhook.counters().reloaded("schema", true);
        }
        self.live.insert(name, crd);
        self.publish();
    }

    fn publish(&mut self) {
        let live: Vec<Arc<Crd>> = self
            .live
            .values()
            .flatten()
            .map(|(_, crd)| Arc::clone(crd))
            .collect();
        let bound = self.configuration.bind(&live);
        // A replica that may read none of its CRDs must not take the place of one that works.
        let blocked = self
            .forbidden
            .clone()
            .filter(|_| bound.converter.routes().next().is_none());
        self.webhook.replace(bound.converter, bound.admission);
        let unheard = self
            .watched()
            .into_iter()
            .find(|name| !self.live.contains_key(name))
            .or(blocked);
        if unheard.is_none() {
            self.has_served = true;
            self.webhook.counters().gaps.set(bound.gaps.len() as i64);
            for gap in &bound.gaps {
                let at = gap.position.as_ref().map(ToString::to_string);
                tracing::warn!(
                    gap = gap.message(),
                    at,
                    "the rules and the CRD differ; only reviews that need this fail"
                );
            }
        }
        self.awaited
            .send_replace(unheard.filter(|_| !self.has_served));
    }

    fn announce_holders(&self, is_first: bool) {
        let Some((service, holders)) = &self.holders else {
            return;
        };
        let endpoints = Endpoint::of(&self.configuration.admission().enabled, &mut Vec::new());
        let mut all: Vec<Holder> = self.watched().into_iter().map(Holder::Crd).collect();
        for (phase, holder) in [
            (Phase::Mutate, Holder::Mutating(service.clone())),
            (Phase::Validate, Holder::Validating(service.clone())),
        ] {
            all.extend(
                endpoints
                    .iter()
                    .any(|endpoint| endpoint.phase == phase)
                    .then_some(holder),
            );
        }
        holders
            .send_if_modified(|holders| std::mem::replace(holders, all.clone()) != all || is_first);
    }
}
