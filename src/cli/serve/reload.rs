//! Follows the rule files and the live CRDs, and swaps in what they come to.
//!
//! New rules *wait* while they would break something that works. They are judged again at each change
//! of a CRD, since rules for a new field may arrive before the field. A pod that starts does the same
//! with the last good rules that the cluster has kept, so a restart makes no bad rules good.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use futures_util::{StreamExt, stream};
use kube::Client;
use tokio::sync::watch;

use super::{
    Arguments, guard,
    identity::Identity,
    live::LiveCrds,
    start::{Origin, Start},
};
use crate::{
    admission::{Endpoint, Phase, guard::NAME as GUARD},
    cli::{
        Cli, Error,
        configuration::{Configuration, Sources, Switches},
        files,
    },
    cluster::{
        Holder, ServingCertificate, api, bundle_of,
        last_good::{LastGood, RuleFiles},
        watch_one,
    },
    problem::Problems,
    schema::ServiceName,
    server::Webhook,
};

const POLL: Duration = Duration::from_millis(500);

/// Each file's real path, which a ConfigMap's update changes, and its time and size.
pub(super) type Stamp = Vec<Option<(PathBuf, SystemTime, u64)>>;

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

pub(super) fn log_refusal(error: &Error) {
    let error = error.to_string();
    tracing::error!(
        error,
        "the changed rules are refused; keeping the last good ones"
    );
}

pub(super) struct Reloader {
    cli: Cli,
    sources: Sources,
    switches: Switches,
    service: Option<ServiceName>,
    guard_configuration: String,
    client: Option<Client>,
    last_good: Option<LastGood>,

    serving: Configuration,
    origin: Origin,
    /// What the files hold, while that has not been accepted.
    waiting: Option<Configuration>,
    loaded: Stamp,
    live: LiveCrds,
    has_served: bool,

    webhook: Webhook,
    certificate: ServingCertificate,
    /// What to inject into, when the certificate is ours.
    holders: Option<watch::Sender<Vec<Holder>>>,
    awaited: watch::Sender<Option<String>>,
    to_keep: watch::Sender<Option<RuleFiles>>,
}

impl Reloader {
    pub(super) fn new(
        cli: Cli,
        arguments: &Arguments,
        start: Start,
        identity: &Identity,
        webhook: Webhook,
    ) -> Self {
        let mut reloader = Self {
            cli,
            sources: arguments.sources.clone(),
            switches: arguments.switches.clone(),
            service: arguments.service.clone(),
            guard_configuration: guard::configuration_name(arguments),
            client: start.client,
            last_good: start.last_good,
            serving: start.configuration,
            origin: start.origin,
            waiting: None,
            loaded: start.stamp,
            live: LiveCrds::default(),
            has_served: false,
            webhook,
            certificate: identity.certificate.clone(),
            holders: identity.holders.clone(),
            awaited: watch::Sender::default(),
            to_keep: watch::Sender::default(),
        };
        reloader.set_stale(start.origin == Origin::LastGood);
        if let Some(holders) = &reloader.holders {
            holders.send_replace(reloader.wanted_holders());
        }
        match &reloader.last_good {
            Some(last_good) => {
                let map = format!("the ConfigMap {}", last_good.name);
                reloader.awaited.send_replace(Some(map));
            }
            None => reloader.settle(),
        }
        reloader
    }

    /// What must be read before the first review, if anything.
    pub(super) fn awaited(&self) -> watch::Receiver<Option<String>> {
        self.awaited.subscribe()
    }

    pub(super) async fn run(mut self) {
        if let Some(last_good) = self.last_good.clone() {
            self.start_from(last_good.read().await);
            tokio::spawn(last_good.keep(self.to_keep.subscribe()));
            self.settle();
        }
        let follows_files = !self.sources.paths.iter().any(|path| files::is_stdin(path));
        let mut poll = tokio::time::interval(POLL);
        poll.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let mut previous = self.loaded.clone();
        loop {
            let watched = self.watched();
            self.live.forget_all_but(&watched);
            let mut crds = stream::SelectAll::new();
            for (name, client) in watched.iter().zip(self.client.iter().cycle()) {
                let changes = watch_one(client, &api::crds(), None, name);
                crds.push(changes.map(move |news| (name, news)));
            }
            while watched == self.watched() {
                tokio::select! {
                    Some((name, news)) = crds.next() => {
                        if self.live.learn(name, news, self.may_do_without(name)) {
                            self.crd_changed(name);
                        }
                    }
                    _ = poll.tick(), if follows_files => {
                        // Files must stand still for a moment, so that none is read half written.
                        let now = stamp(&self.sources.paths);
                        if now == std::mem::replace(&mut previous, now.clone()) && now != self.loaded {
                            tokio::task::block_in_place(|| self.reload(now));
                        }
                    }
                }
            }
        }
    }

    /// Makes the files' rules wait behind the stored ones, as if they had just been reloaded.
    fn start_from(&mut self, stored: RuleFiles) {
        let is_other = self.serving.rule_files().is_ok_and(|files| files != stored);
        if self.origin == Origin::Files
            && is_other
            && !stored.is_empty()
            && let Ok(mut recalled) =
                Configuration::from_rule_files(&self.cli, &self.switches, &stored)
        {
            recalled.crds.clone_from(&self.serving.crds);
            self.waiting = Some(std::mem::replace(&mut self.serving, recalled));
        }
        self.to_keep.send_replace(Some(stored));
    }

    fn watched(&self) -> Vec<String> {
        let mut names = Vec::new();
        if self.client.is_some() {
            for configuration in self.waiting.iter().chain([&self.serving]) {
                names.extend(configuration.crd_names().map(str::to_owned));
            }
        }
        names.sort();
        names.dedup();
        names
    }

    /// With `--tls-cert` and the CRD in a file, credentials that lead nowhere are as good as none.
    fn may_do_without(&self, name: &str) -> bool {
        let newest = self.waiting.as_ref().unwrap_or(&self.serving);
        self.service.is_none() && newest.crds.iter().any(|crd| crd.name == name)
    }

    fn crd_changed(&mut self, name: &str) {
        if self.live.get(name).is_some() {
            self.webhook.counters().reloaded("schema", true);
        }
        self.settle();
    }

    fn reload(&mut self, before: Stamp) {
        let loaded = self.sources.load(&self.cli, &self.switches);
        // Some files may be from before a change and some from after it.
        if stamp(&self.sources.paths) != before {
            return;
        }
        self.loaded = before;
        self.waiting = loaded.map_err(|error| self.refuse(&error)).ok();
        self.settle();
    }

    fn refuse(&self, error: &Error) {
        self.webhook.counters().reloaded("rules", false);
        self.set_stale(true);
        log_refusal(error);
    }

    fn set_stale(&self, is_stale: bool) {
        self.webhook.counters().stale_rules.set(is_stale.into());
    }

    /// Nothing is judged or served on a file's CRD before the live one is known, which may be newer.
    fn settle(&mut self) {
        let mut watched = self.watched().into_iter();
        let unheard = watched.find(|name| !self.live.has_heard_of(name));
        match unheard {
            None => self.judge_waiting(),
            Some(_) if self.has_served => {}
            Some(name) => {
                self.awaited.send_replace(Some(format!("the CRD {name}")));
                return;
            }
        }
        self.publish();
    }

    fn judge_waiting(&mut self) {
        let Some(waiting) = self.waiting.take() else {
            return;
        };
        let is_needed = |name: &str| self.live.may_call_us(name, self.service.as_ref());
        let breakage = waiting.breakage(&self.serving, &self.live.all(), is_needed);
        if let Err(problems) = Problems::check(breakage) {
            self.refuse(&problems.into());
            self.waiting = Some(waiting);
            return;
        }
        self.serving = waiting;
        self.webhook.counters().reloaded("rules", true);
        self.set_stale(false);
        tracing::info!("reloaded the rules");
    }

    fn publish(&mut self) {
        let bound = self.serving.bind(&self.live.all());
        // A replica that may read none of its CRDs must not take the place of one that works.
        let is_blind = !self.has_served && bound.converter.routes().next().is_none();
        let blocked = self.live.first_forbidden().filter(|_| is_blind);
        self.webhook.replace(bound.converter, bound.admission);
        self.publish_holders();
        self.awaited
            .send_replace(blocked.map(|name| format!("the CRD {name}")));
        if blocked.is_some() {
            return;
        }
        self.has_served = true;
        self.webhook.counters().gaps.set(bound.gaps.len() as i64);
        for gap in &bound.gaps {
            let at = gap.position.as_ref().map(ToString::to_string);
            tracing::warn!(gap = gap.message(), at, "the rules and the CRD differ");
        }
        if self.last_good.is_some() {
            let files = self.serving.rule_files().ok();
            self.to_keep
                .send_if_modified(|kept| std::mem::replace(kept, files.clone()) != files);
        }
    }

    fn publish_holders(&self) {
        if let Some(holders) = &self.holders {
            let wanted = self.wanted_holders();
            holders.send_if_modified(|known| std::mem::replace(known, wanted.clone()) != wanted);
            return;
        }
        // Someone else injects, but the alert is ours.
        let mut injected = BTreeMap::new();
        for crd in self.live.all().iter().filter(|crd| crd.versions.len() > 1) {
            let client_config = &crd.conversion["webhook"]["clientConfig"];
            let is_trusted =
                client_config["url"].is_string() || !bundle_of(client_config).is_empty();
            injected.insert(Holder::Crd(crd.name.clone()).to_string(), is_trusted);
        }
        self.certificate.update(|status| status.injected = injected);
    }

    fn wanted_holders(&self) -> Vec<Holder> {
        let crds = self.serving.crd_names();
        let mut holders: Vec<Holder> = crds.map(|name| Holder::Crd(name.to_owned())).collect();
        let admission = self.serving.admission();
        if admission.has_guard && !holders.is_empty() {
            holders.push(Holder::Guard(self.guard_configuration.clone()));
        }
        // The plugins' configurations have the Service's name.
        let name = self.service.as_ref().map(|service| service.name.clone());
        for endpoint in Endpoint::of(&admission.enabled, &mut Vec::new()) {
            holders.extend(name.clone().map(match endpoint.phase {
                Phase::Mutate => Holder::Mutating,
                Phase::Validate => Holder::Validating,
            }));
        }
        // The manifests of 0.1 name the guard only where they have its validating configuration.
        if self
            .switches
            .enable_plugins
            .iter()
            .any(|plugin| plugin == GUARD)
            && !holders
                .iter()
                .any(|holder| matches!(holder, Holder::Validating(_)))
        {
            holders.extend(name.map(Holder::FormerGuard));
        }
        holders.sort();
        holders.dedup();
        holders
    }
}
