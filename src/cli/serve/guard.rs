//! Joins `serve` to the task that arms the guard.

use std::sync::Arc;

use kube::Client;

use super::Arguments;
use crate::{
    admission::guard::registration,
    cluster::arming::{Arming, Ours, Replica},
    server::{Webhook, health::Readiness},
};

/// What `manifests` calls the Service unless it is told otherwise.
const DEFAULT_SERVICE: &str = "hubspoke";

pub(super) fn configuration_name(arguments: &Arguments) -> String {
    let service = arguments.service.as_ref();
    let service = service.map_or(DEFAULT_SERVICE, |service| &service.name);
    let named = arguments.guard_configuration.clone();
    named.unwrap_or_else(|| registration::configuration_name(service))
}

pub(super) fn arm(arguments: &Arguments, client: Client, webhook: Webhook, readiness: Readiness) {
    let ours = match (&arguments.service, &arguments.guard_configuration) {
        (Some(service), _) => Ours::Service(service.clone()),
        (None, Some(_)) => Ours::AnyService,
        (None, None) => Ours::NoService,
    };
    let arming = Arming {
        client,
        configuration: configuration_name(arguments),
        ours,
        pod: arguments.pod.clone().unwrap_or_default(),
        replica: Arc::new(Server { webhook, readiness }),
    };
    tokio::spawn(arming.run());
}

struct Server {
    webhook: Webhook,
    readiness: Readiness,
}

impl Replica for Server {
    fn crds(&self) -> Vec<String> {
        let converter = self.webhook.converter();
        let definitions = converter.kinds.iter().map(|(definition, _)| definition);
        definitions
            .map(|definition| definition.crd.clone())
            .collect()
    }

    fn is_ready(&self) -> bool {
        (self.readiness)().is_ok()
    }

    fn report(&self, is_armed: bool) {
        self.webhook.counters().set_guard_armed(is_armed);
    }
}
