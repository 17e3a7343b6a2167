//! Follows the rule files and the live CRDs, and swaps in what they come to.
//!
//! New rules *wait* while they would break something that works. They are judged again at each change
//! of a CRD, since rules for a new field may arrive before the field. A pod that starts does the same
//! with the last good rules that the cluster has kept, so a restart makes no bad rules good.

mod live;
mod start;

use std::{collections::BTreeMap, sync::Arc};

use futures_util::{StreamExt, stream};
use kube::Client;
use tokio::sync::watch;

use super::{Webhook, changes::Changes, tls::Serving};
use crate::{
    admission::{Endpoint, Phase, guard},
    cluster::{
        InjectionTarget, ServingCertificate, api, bundle_of,
        last_good::{LastGood, RuleFiles},
        watch_one,
    },
    config::{Configuration, Setup},
    files,
    problem::Problems,
    schema::ServiceName,
};
use live::LiveCrds;
use start::Origin;
pub(super) use start::Start;

fn log_refusal(error: &Problems) {
    let error = error.to_string();
    tracing::error!(
        error,
        "the changed rules are refused; keeping the last good ones"
    );
}

pub(super) struct Follower {
    setup: Arc<Setup>,
    service: Option<ServiceName>,
    guard_configuration: String,
    client: Option<Client>,
    last_good: Option<LastGood>,

    serving: Configuration,
    origin: Origin,
    /// What the files hold, while that has not been accepted.
    waiting: Option<Configuration>,
    changes: Changes,
    live: LiveCrds,
    has_served: bool,

    webhook: Webhook,
    certificate: ServingCertificate,
    /// What to inject into, when the certificate is ours.
    targets: Option<watch::Sender<Vec<InjectionTarget>>>,
    /// Those that the caller had named to [`Certificates`](crate::Certificates) itself.
    own_targets: Vec<InjectionTarget>,
    awaited: watch::Sender<Option<String>>,
    to_keep: watch::Sender<Option<RuleFiles>>,
}

impl Follower {
    pub(super) fn new(
        start: Start,
        tls: &Serving,
        guard_configuration: &str,
        webhook: Webhook,
    ) -> Self {
        let mut follower = Self {
            setup: Arc::new(start.setup),
            service: tls.service.clone(),
            guard_configuration: guard_configuration.to_owned(),
            client: start.client,
            last_good: start.last_good,
            serving: start.configuration,
            origin: start.origin,
            waiting: None,
            changes: start.changes,
            live: LiveCrds::default(),
            has_served: false,
            webhook,
            certificate: tls.certificate.clone(),
            targets: tls.targets.clone(),
            own_targets: tls
                .targets
                .iter()
                .flat_map(|targets| targets.borrow().clone())
                .collect(),
            awaited: watch::Sender::default(),
            to_keep: watch::Sender::default(),
        };
        follower.set_stale(start.origin == Origin::LastGood);
        if let Some(targets) = &follower.targets {
            targets.send_replace(follower.wanted_targets());
        }
        match &follower.last_good {
            Some(last_good) => {
                let map = format!("the ConfigMap {}", last_good.name);
                follower.awaited.send_replace(Some(map));
            }
            None => follower.settle(),
        }
        follower
    }

    /// What must be read before the first review, if anything.
    pub(super) fn awaited(&self) -> watch::Receiver<Option<String>> {
        self.awaited.subscribe()
    }

    /// Never ends.
    pub(super) async fn run(mut self) {
        let Some(last_good) = self.last_good.clone() else {
            return self.follow().await;
        };
        self.start_from(last_good.read().await);
        let keeping = last_good.keep(self.to_keep.subscribe());
        self.settle();
        tokio::join!(keeping, self.follow());
    }

    async fn follow(mut self) {
        // Standard input can be read only once.
        let follows_files = !self.setup.paths.iter().any(|path| files::is_stdin(path));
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
                    () = self.changes.next(), if follows_files => self.reload().await,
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
            && let Ok(mut recalled) = self.setup.load_from(&stored)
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

    /// With a certificate from files, our Service is the one that it was issued for.
    fn is_us(&self, service: &ServiceName) -> bool {
        if let Some(ours) = &self.service {
            return ours == service;
        }
        let wildcard = format!("*.{}.svc", service.namespace);
        let status = self.certificate.status();
        let mut hosts = status.leaf.iter().flat_map(|leaf| &leaf.certificate.hosts);
        hosts.any(|host| *host == service.host() || *host == wildcard)
    }

    fn crd_changed(&mut self, name: &str) {
        if self.live.get(name).is_some() {
            self.webhook.counters().reloaded("schema", true);
        }
        self.settle();
    }

    async fn reload(&mut self) {
        let setup = Arc::clone(&self.setup);
        let loading = tokio::task::spawn_blocking(move || setup.load());
        // If the files changed meanwhile, some may be from before and some from after.
        let Some(loaded) = loading.await.ok().filter(|_| self.changes.is_current()) else {
            return;
        };
        self.waiting = loaded.map_err(|error| self.refuse(&error)).ok();
        self.settle();
    }

    fn refuse(&self, error: &Problems) {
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
        let is_needed = |name: &str| self.live.may_call_us(name, |service| self.is_us(service));
        let breakage = waiting.breakage(&self.serving, &self.live.all(), is_needed);
        if let Err(problems) = Problems::check(breakage) {
            self.refuse(&problems);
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
        self.publish_targets();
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

    fn publish_targets(&self) {
        if let Some(targets) = &self.targets {
            let wanted = self.wanted_targets();
            targets.send_if_modified(|known| std::mem::replace(known, wanted.clone()) != wanted);
            return;
        }
        // Someone else injects, but the alert is ours.
        let mut injected = BTreeMap::new();
        for crd in self.live.all().iter().filter(|crd| crd.versions.len() > 1) {
            let client_config = &crd.conversion["webhook"]["clientConfig"];
            let is_trusted = match ServiceName::of(client_config) {
                Some(service) => self.is_us(&service) && !bundle_of(client_config).is_empty(),
                None => client_config["url"].is_string(),
            };
            injected.insert(
                InjectionTarget::Crd(crd.name.clone()).to_string(),
                is_trusted,
            );
        }
        self.certificate.update(|status| status.injected = injected);
    }

    fn wanted_targets(&self) -> Vec<InjectionTarget> {
        let crds = self.serving.crd_names();
        let mut targets: Vec<InjectionTarget> = crds
            .map(|name| InjectionTarget::Crd(name.to_owned()))
            .collect();
        let admission = self.serving.admission();
        if admission.has_guard && !targets.is_empty() {
            targets.push(InjectionTarget::Guard(self.guard_configuration.clone()));
        }
        // The plugins' configurations have the Service's name.
        let name = self.service.as_ref().map(|service| service.name.clone());
        for endpoint in Endpoint::of(&admission.enabled, &mut Vec::new()) {
            targets.extend(name.clone().map(match endpoint.phase {
                Phase::Mutate => InjectionTarget::Mutating,
                Phase::Validate => InjectionTarget::Validating,
            }));
        }
        // The manifests of 0.1 name the guard only where they have its validating configuration.
        if self.setup.admission.switch(guard::NAME) == Some(true)
            && !targets
                .iter()
                .any(|target| matches!(target, InjectionTarget::Validating(_)))
        {
            targets.extend(name.map(InjectionTarget::FormerGuard));
        }
        targets.extend(self.own_targets.iter().cloned());
        targets.sort();
        targets.dedup();
        targets
    }
}
