//! Finds the cluster as kubectl does, and runs what is asynchronous.

use std::{path::PathBuf, time::Duration};

use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};

use super::Error;
use crate::{expr::duration, server::STACK_BYTES};

/// Reviews have threads of their own. With two here, a long list from the API server delays no probe.
const WORKER_THREADS: usize = 2;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub(super) struct Cluster {
    /// By default $KUBECONFIG, then ~/.kube/config, then the pod's service account
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// A context other than the kubeconfig's current one
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot find a cluster: {0}")]
struct NoCluster(Error);

#[derive(Debug, thiserror::Error)]
#[error("expected a duration such as 90s, 10m or 720h")]
pub(super) struct BadDuration;

impl Cluster {
    /// Whether a flag names the cluster.
    pub(super) fn is_named(&self) -> bool {
        self.kubeconfig.is_some() || self.context.is_some()
    }

    pub(super) async fn client(&self) -> Result<Client, Error> {
        let mut config = self.config().await.map_err(NoCluster)?;
        // kube would repeat a call in silence for minutes, beneath our own retries and their messages.
        config.default_retry = false;
        Ok(Client::try_from(config)?)
    }

    async fn config(&self) -> Result<Config, Error> {
        let options = KubeConfigOptions {
            context: self.context.clone(),
            ..KubeConfigOptions::default()
        };
        let config = match &self.kubeconfig {
            Some(path) => {
                Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?
            }
            None if self.context.is_some() => Config::from_kubeconfig(&options).await?,
            None => Config::infer().await?,
        };
        Ok(config)
    }
}

/// Runs `work` on a runtime of its own.
pub(super) fn block_on<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    // kube takes the process's provider, which is ambiguous in a binary that links two.
    _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(WORKER_THREADS)
        .thread_stack_size(STACK_BYTES)
        .enable_all()
        .build()?;
    let result = runtime.block_on(work);
    // A function that never returns must not keep the process.
    runtime.shutdown_background();
    result
}

/// Parses a flag's value as Go would, but refuses a negative one.
pub(super) fn duration(text: &str) -> Result<Duration, BadDuration> {
    match duration::parse(text).map(u64::try_from) {
        Some(Ok(nanoseconds)) => Ok(Duration::from_nanos(nanoseconds)),
        _ => Err(BadDuration),
    }
}
