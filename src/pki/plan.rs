//! Decides what to write next: a change to the Secret, and a bundle for each target that needs one.
//!
//! A plan is made afresh from each view, so a write that is lost or refused is simply planned again.

use std::{collections::BTreeMap, fmt};

use super::{Certificate, Error, Identity, Replica, State, Target, Time, View};

/// A write. Each is a compare-and-swap against what the view showed.
#[derive(Debug, PartialEq)]
pub(crate) enum Action {
    Store(Change),
    Inject {
        /// Its position in [`View::targets`].
        target: usize,
        bundle: Vec<Certificate>,
    },
}

/// A change to the Secret. It has no keys yet, which [`Replica::changed`] makes.
#[derive(Debug, PartialEq)]
pub(crate) enum Change {
    /// Makes the next CA.
    NewAuthority,
    /// The next CA becomes the current one, and issues a leaf.
    Switch,
    NewLeaf,
    /// Replaces [`State::foreign`].
    NoteForeign(BTreeMap<String, Time>),
}

impl Replica {
    /// Nothing, when nothing differs.
    pub(crate) fn plan(&self, view: View<'_>, now: Time) -> Vec<Action> {
        let mut actions = Vec::new();
        if view.state.is_later_format {
            return actions;
        }
        for (position, target) in view.targets.iter().enumerate() {
            if self.needs_injection(view.state, target, now) {
                actions.push(Action::Inject {
                    target: position,
                    bundle: self.bundle(view.state, target, now),
                });
            }
        }
        if let Some(change) = self.change(view, now) {
            actions.push(Action::Store(change));
        }
        actions
    }

    /// The state after a change. This is where keys are made.
    pub(crate) fn changed(&self, state: &State, change: Change, now: Time) -> Result<State, Error> {
        let mut state = state.clone();
        match change {
            Change::NewAuthority => {
                state.next = Some(Identity::authority(now, self.lifetimes.authority)?);
            }
            Change::Switch => {
                if let Some(old) = state.current {
                    state.previous.push(old.certificate);
                }
                state.current = state.next.take();
                // Until this moment, replicas may have served leaves from others' CAs.
                for since in state.foreign.values_mut() {
                    *since = now;
                }
                self.renew_leaf(&mut state, now)?;
            }
            Change::NewLeaf => self.renew_leaf(&mut state, now)?,
            Change::NoteForeign(foreign) => state.foreign = foreign,
        }
        state
            .previous
            .retain(|authority| !authority.has_expired(now));
        Ok(state)
    }

    fn renew_leaf(&self, state: &mut State, now: Time) -> Result<(), Error> {
        if let Some(current) = &state.current {
            state.leaf = Some(self.issue_leaf(current, now)?);
        }
        Ok(())
    }

    /// The most urgent change to the Secret.
    fn change(&self, view: View<'_>, now: Time) -> Option<Change> {
        let state = view.state;
        let current = state
            .current_authority()
            .filter(|current| !current.has_expired(now));
        // A next CA that waited this long would be due for replacement as soon as it issued.
        let has_next = state
            .next_authority()
            .is_some_and(|next| !next.is_in_last_third(now));

        if has_next && self.has_settled(state, now) {
            return Some(Change::Switch);
        }
        if !has_next && current.is_none_or(|current| current.is_in_last_third(now)) {
            return Some(Change::NewAuthority);
        }
        if let Some(current) = current
            && self.needs_leaf(state, current, now)
        {
            return Some(Change::NewLeaf);
        }
        note_foreign(view, now)
    }

    fn needs_leaf(&self, state: &State, current: &Certificate, now: Time) -> bool {
        let Some(leaf) = self.usable_leaf(state, now) else {
            return true;
        };
        // A leaf that ends with its CA would be replaced by one that ends then too.
        leaf.certificate.is_in_last_half(now) && leaf.certificate.not_after < current.not_after
    }

    /// An expired certificate alone is no reason for a change, which closes the CRD's watches.
    fn needs_injection(&self, state: &State, target: &Target, now: Time) -> bool {
        if target.bundles.is_none() {
            return false;
        }
        state
            .required(now)
            .any(|authority| !target.holds(authority))
            || target
                .unexpired(now)
                .any(|held| self.has_outstayed(held, state, now))
    }

    /// What a target's bundles must become: our CAs, and then what they hold that may stay.
    fn bundle(&self, state: &State, target: &Target, now: Time) -> Vec<Certificate> {
        let mut wanted: Vec<&Certificate> = state.required(now).collect();
        wanted.extend(&state.previous);
        // The Secret was lost, and replicas still serve a leaf from the CA that it had.
        if state.leaf.is_none() {
            wanted.extend(self.authority());
        }
        for held in target.unexpired(now) {
            if !self.has_outstayed(held, state, now) {
                wanted.push(held);
            }
        }

        let mut bundle = Vec::new();
        for certificate in wanted {
            if !certificate.has_expired(now) && !bundle.contains(certificate) {
                bundle.push(certificate.clone());
            }
        }
        bundle
    }

    /// Whether this is another's certificate whose overlap is over. None is before we have a leaf.
    fn has_outstayed(&self, held: &Certificate, state: &State, now: Time) -> bool {
        if state.leaf.is_none() || state.owns(held) {
            return false;
        }
        match state.foreign.get(&held.fingerprint()) {
            Some(since) => now - since > self.lifetimes.overlap(),
            None => false,
        }
    }
}

/// Starts the overlap of others' certificates that have appeared in a bundle.
///
/// Only news is worth a write. Entries that are no longer needed go along with it.
fn note_foreign(view: View<'_>, now: Time) -> Option<Change> {
    let mut foreign = BTreeMap::new();
    let mut has_news = false;
    for target in view.targets {
        for held in target.unexpired(now) {
            if view.state.owns(held) {
                continue;
            }
            let fingerprint = held.fingerprint();
            let since = view.state.foreign.get(&fingerprint).copied();
            has_news |= since.is_none();
            foreign.insert(fingerprint, since.unwrap_or(now));
        }
    }
    if has_news {
        Some(Change::NoteForeign(foreign))
    } else {
        None
    }
}

/// What to log once it is done.
impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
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
