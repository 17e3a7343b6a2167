//! Joins a server to the task that arms the guard.

use super::{Webhook, health::Readiness};
use crate::cluster::arming::Replica;

pub(super) struct Guarded {
    pub(super) webhook: Webhook,
    pub(super) readiness: Readiness,
}

impl Replica for Guarded {
    fn crds(&self) -> Vec<String> {
        let mut names = Vec::new();
        for (definition, _) in self.webhook.converter().kinds.iter() {
            names.push(definition.crd.clone());
        }
        names
    }

    fn is_ready(&self) -> bool {
        self.readiness.check().is_ok()
    }

    fn report(&self, is_armed: bool) {
        self.webhook.counters().set_guard_armed(is_armed);
    }
}
