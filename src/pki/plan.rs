//! Decides every step of a certificate's life. A thin loop carries the steps out.

use std::collections::BTreeMap;

use super::{Certificate, Error, Identity, Lifetimes, State, Time};

/// What is known of an object that may hold a `caBundle` for our Service.
#[derive(Clone, Debug, Default)]
pub(crate) struct Target {
    /// `None` until it has been read. Empty if it is missing or names another Service.
    pub(crate) bundles: Option<Vec<Vec<Certificate>>>,
    /// Whether the last attempt to read or patch it failed.
    pub(crate) failing: bool,
}

impl Target {
    pub(crate) fn holds(&self, authority: &Certificate) -> bool {
        self.bundles
            .as_ref()
            .is_some_and(|bundles| bundles.iter().all(|bundle| bundle.contains(authority)))
    }

    fn unexpired(&self, now: Time) -> impl Iterator<Item = &Certificate> {
        self.bundles
            .iter()
            .flatten()
            .flatten()
            .filter(move |certificate| certificate.not_after > now)
    }
}

/// What a replica last saw of the cluster, which may be out of date.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub(crate) state: &'a State,
    pub(crate) targets: &'a [Target],
}

/// Each is a compare-and-swap against what the view showed.
#[derive(Debug, PartialEq)]
pub(crate) enum Action {
    Store(Change),
    Inject {
        target: usize,
        bundle: Vec<Certificate>,
    },
}

#[derive(Debug, PartialEq)]
pub(crate) enum Change {
    NewAuthority,
    /// The next CA becomes the current one, and issues a leaf.
    Switch,
    NewLeaf,
    NoteForeign(BTreeMap<String, Time>),
}

/// What one replica remembers.
#[derive(Debug)]
pub(crate) struct Replica {
    host: String,
    lifetimes: Lifetimes,
    /// The leaf being served, and its CA. They outlast a deleted Secret.
    pub(crate) serving: Option<(Identity, Option<Certificate>)>,
    /// Whether that leaf is this replica's alone.
    is_on_its_own: bool,
    /// Since when, by this replica's own clock, every bundle has been seen to hold the next CA.
    settling: Option<(Certificate, Time)>,
}

impl Replica {
    pub(crate) fn new(host: String, lifetimes: Lifetimes) -> Self {
        Self {
            host,
            lifetimes,
            serving: None,
            is_on_its_own: false,
            settling: None,
        }
    }

    /// Takes note of a view, before planning on it.
    pub(crate) fn observe(&mut self, view: View<'_>, now: Time) {
        let authority = view
            .state
            .current
            .as_ref()
            .map(|current| current.certificate.clone());
        let is_outlasted = |leaf: &&Identity| {
            let own = self
                .serving
                .as_ref()
                .filter(|(_, issuer)| *issuer == authority && self.is_on_its_own);
            own.is_some_and(|(own, _)| own.certificate.not_after > leaf.certificate.not_after)
        };
        if let Some(leaf) = self
            .usable_leaf(view.state, now)
            .filter(|leaf| !is_outlasted(leaf))
        {
            (self.serving, self.is_on_its_own) = (Some((leaf.clone(), authority)), false);
        }
        // A target that cannot be patched is waited for only while there is something to serve.
        let end = view
            .state
            .current
            .as_ref()
            .or(self.serving.as_ref().map(|(leaf, _)| leaf))
            .map(|pair| pair.certificate.not_after);
        let left = end.map_or(0, |end| {
            end - now - self.lifetimes.settle(view.state.leaf.is_some())
        });
        let patient = left > self.lifetimes.margin();
        let everywhere = |next: &&Certificate| {
            view.targets
                .iter()
                .all(|target| target.holds(next) || (target.failing && !patient))
        };
        let next = view
            .state
            .next
            .as_ref()
            .map(|next| &next.certificate)
            .filter(everywhere);
        if next != self.settling.as_ref().map(|(authority, _)| authority) {
            self.settling = next.map(|next| (next.clone(), now));
        }
    }

    /// When the Secret's leaf is overdue, as it is while the API server is away, issues one that is
    /// not shared. Returns whether it did.
    pub(crate) fn bridge(&mut self, state: &State, now: Time) -> Result<bool, Error> {
        let (Some((leaf, issuer)), Some(current)) = (&self.serving, &state.current) else {
            return Ok(false);
        };
        let (leaf, authority) = (&leaf.certificate, &current.certificate);
        if issuer.as_ref() != Some(authority)
            || !leaf.is_in_last(3, now)
            || leaf.not_after.max(now) >= authority.not_after
        {
            return Ok(false);
        }
        self.serving = Some((
            current.issue(&[&self.host], now, self.lifetimes.leaf)?,
            Some(authority.clone()),
        ));
        self.is_on_its_own = true;
        Ok(true)
    }

    fn usable_leaf<'a>(&self, state: &'a State, now: Time) -> Option<&'a Identity> {
        state.leaf.as_ref().filter(|leaf| {
            leaf.certificate.not_after > now && leaf.certificate.hosts.contains(&self.host)
        })
    }

    /// Nothing, when nothing differs.
    pub(crate) fn plan(&self, view: View<'_>, now: Time) -> Vec<Action> {
        if view.state.is_later_format {
            return Vec::new();
        }
        let inject = |(target, seen): (usize, &Target)| {
            Some(Action::Inject {
                target,
                bundle: self.bundle(view.state, seen, now)?,
            })
        };
        view.targets
            .iter()
            .enumerate()
            .filter_map(inject)
            .chain(self.change(view, now).map(Action::Store))
            .collect()
    }

    fn change(&self, View { state, targets }: View<'_>, now: Time) -> Option<Change> {
        let current = state
            .current
            .as_ref()
            .map(|current| &current.certificate)
            .filter(|current| current.not_after > now);
        let next = state
            .next
            .as_ref()
            .filter(|next| !next.certificate.is_in_last(3, now));
        let settled = self
            .settling
            .as_ref()
            .is_some_and(|(_, since)| now - since >= self.lifetimes.settle(state.leaf.is_some()));
        if next.is_some() && settled {
            return Some(Change::Switch);
        }
        if next.is_none() && current.is_none_or(|current| current.is_in_last(3, now)) {
            return Some(Change::NewAuthority);
        }
        let leaf = self.usable_leaf(state, now).map(|leaf| &leaf.certificate);
        if current.is_some_and(|current| {
            leaf.is_none_or(|leaf| leaf.is_in_last(2, now) && leaf.not_after < current.not_after)
        }) {
            return Some(Change::NewLeaf);
        }
        let foreign = targets
            .iter()
            .flat_map(|target| target.unexpired(now))
            .filter(|held| !state.owns(held));
        let since = |fingerprint: String| {
            (
                state.foreign.get(&fingerprint).copied().unwrap_or(now),
                fingerprint,
            )
        };
        let noted: BTreeMap<String, Time> = foreign
            .map(Certificate::fingerprint)
            .map(since)
            .map(|(since, key)| (key, since))
            .collect();
        // Only news is written. Entries that are no longer needed go along with it.
        noted
            .keys()
            .any(|key| !state.foreign.contains_key(key))
            .then_some(Change::NoteForeign(noted))
    }

    /// What a target's bundles must become, if they must change.
    fn bundle(&self, state: &State, target: &Target, now: Time) -> Option<Vec<Certificate>> {
        target.bundles.as_ref()?;
        let is_over = |held: &Certificate| {
            let since = state
                .foreign
                .get(&held.fingerprint())
                .filter(|_| state.leaf.is_some() && !state.owns(held));
            since.is_some_and(|since| now - since > self.lifetimes.overlap())
        };
        // An expired certificate alone is no reason for a change, which closes the CRD's watches.
        if state.required(now).all(|authority| target.holds(authority))
            && !target.unexpired(now).any(is_over)
        {
            return None;
        }
        let served = self
            .serving
            .as_ref()
            .and_then(|(_, authority)| authority.as_ref())
            .filter(|_| state.leaf.is_none());
        let earlier = state
            .previous
            .iter()
            .chain(served)
            .filter(|authority| authority.not_after > now);
        let mut bundle: Vec<Certificate> = Vec::new();
        for certificate in state
            .required(now)
            .chain(earlier)
            .chain(target.unexpired(now).filter(|held| !is_over(held)))
        {
            if !bundle.contains(certificate) {
                bundle.push(certificate.clone());
            }
        }
        Some(bundle)
    }

    /// The state after a change. This is where keys are made.
    pub(crate) fn changed(&self, state: &State, change: Change, now: Time) -> Result<State, Error> {
        let mut state = state.clone();
        state.previous.retain(|authority| authority.not_after > now);
        let issues = matches!(change, Change::Switch | Change::NewLeaf);
        match change {
            Change::NewAuthority => {
                state.next = Some(Identity::authority(now, self.lifetimes.authority)?)
            }
            Change::NoteForeign(foreign) => state.foreign = foreign,
            Change::NewLeaf => {}
            Change::Switch => {
                let old = std::mem::replace(&mut state.current, state.next.take());
                state.previous.extend(
                    old.map(|old| old.certificate)
                        .filter(|old| old.not_after > now),
                );
                // Until now, replicas may have served leaves from others' CAs.
                state.foreign.values_mut().for_each(|since| *since = now);
            }
        }
        if let Some(current) = state.current.as_ref().filter(|_| issues) {
            state.leaf = Some(current.issue(&[&self.host], now, self.lifetimes.leaf)?);
        }
        Ok(state)
    }
}

/// What to log once it is done.
impl std::fmt::Display for Change {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::NewAuthority => "made a new CA",
            Self::Switch => "issued the first certificate from the new CA",
            Self::NewLeaf => "renewed the certificate",
            Self::NoteForeign(_) => {
                "found another's certificate in a caBundle, which stays for the overlap"
            }
        })
    }
}
