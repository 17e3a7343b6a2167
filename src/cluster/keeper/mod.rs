//! The loop that shows the planner the cluster and carries out what it decides.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use futures_util::{StreamExt, stream};
use kube::api::DynamicObject;

use super::{
    Certificates, InjectionTarget, ServingCertificate,
    api::{self, Trouble},
    injection::Slots,
    secret::{self, Secret},
    watch_one,
};
use crate::{
    pki::{Action, Lifetimes, Replica, Target, View},
    throttle::warn_rarely,
};

const RETRY_DELAY: Duration = Duration::from_secs(1);

/// What is known of one watched object.
struct Known<T> {
    value: Option<T>,
    /// Why the last call about it failed.
    trouble: Option<String>,
    retry_at: Instant,
    /// When the latest writes were made.
    writes: Vec<Instant>,
}

impl<T> Known<T> {
    fn unknown() -> Self {
        Self {
            value: None,
            trouble: None,
            retry_at: Instant::now(),
            writes: Vec::new(),
        }
    }

    fn learn(&mut self, news: Result<T, Trouble>) {
        match news {
            Ok(value) => {
                self.value = Some(value);
                self.trouble = None;
            }
            Err(trouble) => self.trouble = Some(trouble.to_string()),
        }
    }

    /// Takes the answer to a write. A lost race is no trouble: the watch brings what won.
    fn written(
        &mut self,
        answer: Option<kube::Result<T>>,
        verb: &str,
        resource: &str,
        name: &str,
    ) -> bool {
        let (delay, news) = match answer {
            Some(Ok(value)) => (Duration::ZERO, Ok(value)),
            Some(Err(error)) if api::status_of(&error) == Some(409) => {
                self.retry_at = Instant::now() + RETRY_DELAY / 10;
                return false;
            }
            Some(Err(error)) => (RETRY_DELAY, Err(api::report(verb, resource, name, &error))),
            None => (
                RETRY_DELAY,
                Err(Trouble::Failed {
                    call: format!("{verb} {resource} {name}"),
                    cause: "the API server did not answer".to_owned(),
                }),
            ),
        };
        self.retry_at = Instant::now() + delay;
        self.learn(news);
        self.trouble.is_none()
    }
}

pub(super) struct Keeper {
    settings: Certificates,
    replica: Replica,
    serving: ServingCertificate,
    tick: Duration,
    call_timeout: Duration,
    secret: Known<Secret>,
    holders: BTreeMap<InjectionTarget, Known<Slots>>,
}

impl Keeper {
    pub(super) fn new(
        settings: Certificates,
        lifetimes: Lifetimes,
        serving: ServingCertificate,
    ) -> Self {
        let tick = Duration::from_millis((lifetimes.leaf / 80).clamp(50, 500).unsigned_abs());
        let call_timeout = Duration::from_millis((lifetimes.leaf / 4).min(10_000).unsigned_abs());
        let replica = Replica::new(settings.service.host(), lifetimes);
        Self {
            settings,
            replica,
            serving,
            tick,
            call_timeout,
            secret: Known::unknown(),
            holders: BTreeMap::new(),
        }
    }

    pub(super) async fn run(mut self) {
        let Certificates {
            client,
            service,
            secret,
            targets: holders,
            ..
        } = &self.settings;
        let (client, mut wanted) = (client.clone(), holders.subscribe());
        let mut secrets = watch_one(
            &client,
            &secret::resource(),
            Some(&service.namespace),
            secret,
        );
        loop {
            let holders = wanted.borrow_and_update().clone();
            self.holders.retain(|holder, _| holders.contains(holder));
            let mut changes = stream::select_all(holders.into_iter().map(|holder| {
                self.holders
                    .entry(holder.clone())
                    .or_insert_with(Known::unknown);
                watch_one(&client, &holder.resource(), None, holder.name())
                    .map(move |news| (holder.clone(), news))
            }));
            loop {
                tokio::select! {
                    Some(news) = secrets.next() => self.secret.learn(news.map(Secret::from)),
                    Some((holder, news)) = changes.next() => self.learn(&holder, news),
                    _ = wanted.changed() => break,
                    () = tokio::time::sleep(self.tick) => {}
                }
                self.step().await;
            }
        }
    }

    fn learn(&mut self, holder: &InjectionTarget, news: Result<Option<DynamicObject>, Trouble>) {
        let news = match news {
            // Otherwise manifests without the guard would hold up every change of the CA.
            Err(Trouble::Forbidden { .. }) if holder.is_optional() => Ok(None),
            news => news,
        };
        let news = news.map(|object| Slots::find(object, &self.settings.service));
        if let Some(reason) = news.as_ref().ok().and_then(|slots| slots.reason.as_ref()) {
            warn_rarely!(
                (holder, reason),
                target = holder.to_string(),
                reason,
                "no caBundle is injected"
            );
        }
        self.holders
            .entry(holder.clone())
            .or_insert_with(Known::unknown)
            .learn(news);
    }

    fn targets(&self) -> Vec<Target> {
        let target = |known: &Known<Slots>| Target {
            bundles: known.value.as_ref().map(|slots| slots.bundles.clone()),
            failing: known.trouble.is_some(),
        };
        self.holders.values().map(target).collect()
    }

    async fn step(&mut self) {
        let (targets, now) = (self.targets(), api::now());
        let actions = self.secret.value.as_ref().map(|secret| {
            let view = View { state: &secret.state, targets: &targets };
            self.replica.observe(view, now);
            if self.replica.bridge(view.state, now).unwrap_or(false) {
                tracing::warn!("the Secret's certificate is overdue, so this replica issued its own from the same CA");
            }
            self.replica.plan(view, now)
        });
        self.publish(&targets);
        for action in actions.into_iter().flatten() {
            self.carry_out(action).await;
        }
    }

    async fn carry_out(&mut self, action: Action) -> Option<()> {
        let Certificates {
            client,
            service,
            secret: name,
            ..
        } = &self.settings;
        match action {
            Action::Store(change) => {
                let secret = self
                    .secret
                    .value
                    .as_ref()
                    .filter(|_| self.secret.retry_at <= Instant::now())?;
                let step = change.to_string();
                let state = self.replica.changed(&secret.state, change, api::now());
                let state = state
                    .map_err(|error| warn_rarely!((), %error, "cannot issue a certificate"))
                    .ok()?;
                let answer = tokio::time::timeout(
                    self.call_timeout,
                    secret.swap(client, &service.namespace, name, &state),
                )
                .await;
                if self
                    .secret
                    .written(answer.ok(), "create or patch", "secrets", name)
                {
                    tracing::info!(secret = name, "{step}");
                }
            }
            Action::Inject { target, bundle } => {
                let (holder, known) = self
                    .holders
                    .iter_mut()
                    .nth(target)
                    .filter(|(_, known)| known.retry_at <= Instant::now())?;
                let answer = tokio::time::timeout(
                    self.call_timeout,
                    known.value.as_ref()?.inject(client, holder, &bundle),
                )
                .await;
                let answer = answer
                    .ok()
                    .map(|answer| answer.map(|object| Slots::find(Some(object), service)));
                if known.written(answer, "patch", &holder.resource().plural, holder.name()) {
                    tracing::info!(
                        target = holder.to_string(),
                        certificates = bundle.len(),
                        "injected the caBundle"
                    );
                    self.serving.update(|status| status.injections += 1);
                    known
                        .writes
                        .retain(|written| written.elapsed() < 10 * RETRY_DELAY);
                    known.writes.push(Instant::now());
                    // Each write closes the CRD's watches.
                    if known.writes.len() > 4 {
                        known.retry_at = Instant::now() + 2 * RETRY_DELAY;
                        warn_rarely!(
                            holder,
                            target = holder.to_string(),
                            "something else keeps overwriting the caBundle"
                        );
                    }
                } else if known.trouble.is_some() {
                    self.serving.update(|status| status.failed_injections += 1);
                }
            }
        }
        Some(())
    }

    fn publish(&self, targets: &[Target]) {
        let (leaf, authority) = self.replica.serving.clone().unzip();
        let authority = authority.flatten();
        let next = self
            .secret
            .value
            .as_ref()
            .and_then(|secret| secret.state.next.as_ref())
            .map(|next| &next.certificate);
        let trusts = |target: &Target| {
            authority
                .as_ref()
                .is_some_and(|authority| target.holds(authority))
        };
        let is_ours = |target: &&Target| {
            target
                .bundles
                .as_ref()
                .is_none_or(|bundles| !bundles.is_empty())
        };
        // One broken target does not hold the others back, but with all broken nothing is trusted.
        // The guard is not armed before it has its bundle, so readiness does not hang on it.
        let mut needed = Vec::new();
        for (holder, target) in self.holders.keys().zip(targets) {
            if !matches!(holder, InjectionTarget::Guard(_)) && is_ours(&target) {
                needed.push(target);
            }
        }
        let trusted = needed.iter().all(|target| trusts(target) || target.failing)
            && (needed.is_empty() || needed.iter().any(|target| trusts(target)));

        let mut waits_for: Vec<String> = self.secret.trouble.iter().cloned().collect();
        if leaf.is_none() && waits_for.is_empty() {
            waits_for.push(format!(
                "the Secret {}/{} has no certificate yet",
                self.settings.service.namespace, self.settings.secret
            ));
        }
        let mut injected = BTreeMap::new();
        for ((holder, known), target) in self
            .holders
            .iter()
            .zip(targets)
            .filter(|(_, target)| is_ours(target))
        {
            let complete = authority
                .iter()
                .chain(next)
                .all(|authority| target.holds(authority));
            waits_for.extend(
                known
                    .trouble
                    .clone()
                    .or_else(|| (!complete).then(|| format!("{holder} lacks the caBundle"))),
            );
            injected.insert(holder.to_string(), complete);
        }
        for (holder, known) in &self.holders {
            if known.value.as_ref().is_some_and(|slots| slots.bypasses_us) {
                injected.insert(holder.to_string(), false);
            }
        }
        self.serving.update(|status| {
            status.trusted |= trusted && leaf.is_some();
            status.authority_end = authority.map(|authority| authority.not_after);
            (status.leaf, status.waits_for, status.injected) = (leaf, waits_for, injected);
        });
    }
}
