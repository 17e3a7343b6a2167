//! What one replica remembers between views: the leaf that it serves, and how long the next CA has
//! been in every bundle.

use super::{Certificate, Error, Identity, Lifetimes, State, Time, View};

#[derive(Debug)]
pub(crate) struct Replica {
    /// The Service's DNS name, which a leaf must have.
    host: String,
    pub(super) lifetimes: Lifetimes,
    /// It outlasts a deleted Secret.
    serving: Option<Served>,
    settling: Option<Settling>,
}

#[derive(Debug)]
struct Served {
    leaf: Identity,
    /// The CA that issued it. A Secret of a later format may not say.
    authority: Option<Certificate>,
    origin: Origin,
}

#[derive(Debug, PartialEq)]
enum Origin {
    Secret,
    /// This replica issued it for itself, in [`Replica::bridge`].
    Bridge,
}

/// The next CA, once every bundle has been seen to hold it.
#[derive(Debug)]
struct Settling {
    authority: Certificate,
    /// By this replica's own clock, so that it does not matter if clocks disagree.
    since: Time,
}

impl Replica {
    pub(crate) fn new(host: String, lifetimes: Lifetimes) -> Self {
        Self {
            host,
            lifetimes,
            serving: None,
            settling: None,
        }
    }

    /// The leaf to serve.
    pub(crate) fn leaf(&self) -> Option<&Identity> {
        Some(&self.serving.as_ref()?.leaf)
    }

    /// The CA that issued that leaf.
    pub(crate) fn authority(&self) -> Option<&Certificate> {
        self.serving.as_ref()?.authority.as_ref()
    }

    /// Takes note of a view, before planning on it.
    pub(crate) fn observe(&mut self, view: View<'_>, now: Time) {
        self.adopt_leaf(view.state, now);
        self.time_settling(view, now);
    }

    /// When the Secret's leaf is overdue, as it is while the API server is away, issues one that is
    /// not shared. Returns whether it did.
    pub(crate) fn bridge(&mut self, state: &State, now: Time) -> Result<bool, Error> {
        let (Some(leaf), Some(current)) = (self.leaf(), &state.current) else {
            return Ok(false);
        };
        let authority = &current.certificate;
        // It should have been renewed halfway.
        let is_overdue = leaf.certificate.is_in_last_third(now);
        let would_last_longer = authority.not_after > leaf.certificate.not_after.max(now);
        if self.authority() != Some(authority) || !is_overdue || !would_last_longer {
            return Ok(false);
        }

        self.serving = Some(Served {
            leaf: self.issue_leaf(current, now)?,
            authority: Some(authority.clone()),
            origin: Origin::Bridge,
        });
        Ok(true)
    }

    pub(super) fn issue_leaf(&self, authority: &Identity, now: Time) -> Result<Identity, Error> {
        authority.issue(&[&self.host], now, self.lifetimes.leaf)
    }

    /// The Secret's leaf, unless it has expired or is for another Service.
    pub(super) fn usable_leaf<'a>(&self, state: &'a State, now: Time) -> Option<&'a Identity> {
        let leaf = state.leaf.as_ref()?;
        if leaf.certificate.has_expired(now) || !leaf.certificate.hosts.contains(&self.host) {
            return None;
        }
        Some(leaf)
    }

    /// Whether API servers have had time to see the next CA in every bundle.
    pub(super) fn has_settled(&self, state: &State, now: Time) -> bool {
        match &self.settling {
            Some(settling) => now - settling.since >= self.lifetimes.settling(state),
            None => false,
        }
    }

    /// Serves the Secret's leaf, unless it is the overdue one that this replica has bridged.
    fn adopt_leaf(&mut self, state: &State, now: Time) {
        let Some(shared) = self.usable_leaf(state, now) else {
            return;
        };
        let authority = state.current_authority();
        if let Some(served) = &self.serving
            && served.origin == Origin::Bridge
            && served.authority.as_ref() == authority
            && served.leaf.certificate.not_after > shared.certificate.not_after
        {
            return;
        }
        self.serving = Some(Served {
            leaf: shared.clone(),
            authority: authority.cloned(),
            origin: Origin::Secret,
        });
    }

    /// Starts the clock when the next CA is in every bundle, and forgets it when one loses it.
    fn time_settling(&mut self, view: View<'_>, now: Time) {
        match view.state.next_authority() {
            Some(next) if self.is_everywhere(next, view, now) => {
                if let Some(settling) = &self.settling
                    && settling.authority == *next
                {
                    return;
                }
                self.settling = Some(Settling {
                    authority: next.clone(),
                    since: now,
                });
            }
            _ => self.settling = None,
        }
    }

    fn is_everywhere(&self, authority: &Certificate, view: View<'_>, now: Time) -> bool {
        let can_wait = self.can_wait(view.state, now);
        for target in view.targets {
            let is_given_up = target.failing && !can_wait;
            if !target.holds(authority) && !is_given_up {
                return false;
            }
        }
        true
    }

    /// A target that cannot be patched is waited for only while there is something to serve. After
    /// that, one broken CRD is better than all.
    fn can_wait(&self, state: &State, now: Time) -> bool {
        let Some(last) = state.current.as_ref().or(self.leaf()) else {
            return false;
        };
        let left = last.certificate.not_after - now - self.lifetimes.settling(state);
        left > self.lifetimes.margin()
    }
}
