//! The rules and the cluster that `serve` starts with.

use std::time::Duration;

use kube::Client;

use super::{
    Arguments,
    reload::{self, Stamp},
};
use crate::{
    cli::{Cli, Error, configuration::Configuration},
    cluster::last_good::LastGood,
    problem::Problems,
};

/// Without an API server a pod could not turn ready anyway, so it may as well end and start again.
const RECALL_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Start {
    pub(super) configuration: Configuration,
    pub(super) origin: Origin,
    /// The files, as they were before they were read.
    pub(super) stamp: Stamp,
    pub(super) client: Option<Client>,
    pub(super) last_good: Option<LastGood>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Files,
    /// The files have mistakes.
    LastGood,
}

impl Start {
    pub(super) async fn find(cli: &Cli, arguments: &Arguments) -> Result<Self, Error> {
        let stamp = reload::stamp(&arguments.sources.paths);
        let from_files = arguments.sources.load(cli, &arguments.switches);
        let client = match (client(arguments).await, &from_files) {
            (Ok(client), _) => client,
            (Err(error), Ok(configuration)) if needs_a_cluster(arguments, configuration) => {
                return Err(error);
            }
            (Err(_), _) => None,
        };
        let last_good = client
            .clone()
            .and_then(|client| last_good(arguments, client));
        let (configuration, origin) = match from_files {
            Ok(configuration) => (configuration, Origin::Files),
            Err(mistakes) => {
                let Some(recalled) = recall(cli, arguments, last_good.as_ref()).await else {
                    return Err(mistakes);
                };
                reload::log_refusal(&mistakes);
                (recalled, Origin::LastGood)
            }
        };
        if arguments.is_local() && !configuration.lacking().is_empty() {
            Problems::check(configuration.bind(&[]).gaps)?;
        }
        Ok(Self {
            configuration,
            origin,
            stamp,
            client,
            last_good,
        })
    }
}

async fn client(arguments: &Arguments) -> Result<Option<Client>, Error> {
    if arguments.is_local() {
        return Ok(None);
    }
    arguments.cluster.client().await.map(Some)
}

/// With `--tls-cert` and all that it needs in files, `serve` takes a cluster only if it finds one.
fn needs_a_cluster(arguments: &Arguments, configuration: &Configuration) -> bool {
    let looks_up = configuration.admission().looked_up().next().is_some();
    arguments.service.is_some()
        || arguments.cluster.is_named()
        || (looks_up && arguments.objects.is_empty())
        || !configuration.lacking().is_empty()
}

fn last_good(arguments: &Arguments, client: Client) -> Option<LastGood> {
    let service = arguments.service.as_ref();
    let default = service.map(|service| LastGood::default_name(&service.name));
    let namespace = service.map_or(client.default_namespace(), |service| &service.namespace);
    Some(LastGood {
        name: arguments.last_good_rules.clone().or(default)?,
        namespace: namespace.to_owned(),
        client,
    })
}

async fn recall(
    cli: &Cli,
    arguments: &Arguments,
    last_good: Option<&LastGood>,
) -> Option<Configuration> {
    let files = tokio::time::timeout(RECALL_TIMEOUT, last_good?.read()).await;
    let files = files.ok().filter(|files| !files.is_empty())?;
    Configuration::from_rule_files(cli, &arguments.switches, &files).ok()
}
