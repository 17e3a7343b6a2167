//! `serve`

mod guard;
mod identity;
mod live;
mod reload;
mod start;

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use tokio::{net::TcpListener, sync::watch};

use super::{
    Cli, Error, Outcome,
    configuration::{Sources, Switches},
    connect::{self, Cluster},
    files,
};
use crate::{
    converter::Converter,
    expr::quantity,
    schema::ServiceName,
    server::{
        Webhook, health,
        lanes::Lanes,
        listener::{self, Port, Stage},
    },
};
use reload::Reloader;
use start::Start;

/// With the grace period, this stays inside a pod's 30 seconds.
const FINISH_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_HEALTH_CONNECTIONS: u32 = 256;

/// Serve conversion and admission over TLS, and probes and metrics in plain HTTP
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hubspoke serve -c examples/quickstart
  hubspoke serve -c rules/ --service hubspoke-system/hubspoke
  hubspoke serve -c rules/ --tls-cert tls.crt --tls-key tls.key")]
pub(super) struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// Where to serve reviews. By default port 9443: on 127.0.0.1 when self-signed, else on every address
    #[arg(long, value_name = "ADDR", value_parser = address)]
    listen: Option<SocketAddr>,
    /// Where to serve /healthz, /readyz and /metrics. By default port 8081, on the same addresses
    #[arg(long, value_name = "ADDR", value_parser = address)]
    health_listen: Option<SocketAddr>,
    /// Answer look-ups from the objects in this file, not from a cluster
    #[arg(long, value_name = "FILE")]
    objects: Vec<PathBuf>,

    /// Make certificates for this Service, share them through a Secret, renew and inject them
    #[arg(long, value_name = "NAMESPACE/NAME", help_heading = "Certificates")]
    service: Option<ServiceName>,
    /// The Secret's name. By default the Service's
    #[arg(
        long,
        value_name = "NAME",
        requires = "service",
        help_heading = "Certificates"
    )]
    secret: Option<String>,
    /// How long a certificate lives
    #[arg(long, value_name = "D", default_value = "720h", value_parser = connect::duration, requires = "service", help_heading = "Certificates")]
    cert_lifetime: Duration,
    /// How long a CA lives
    #[arg(long, value_name = "D", default_value = "87600h", value_parser = connect::duration, requires = "service", help_heading = "Certificates")]
    ca_lifetime: Duration,
    /// Serve someone else's certificate, and reload it when it changes
    #[arg(
        long,
        value_name = "FILE",
        requires = "tls_key",
        conflicts_with = "service",
        help_heading = "Certificates"
    )]
    tls_cert: Option<PathBuf>,
    /// Its key
    #[arg(
        long,
        value_name = "FILE",
        requires = "tls_cert",
        help_heading = "Certificates"
    )]
    tls_key: Option<PathBuf>,

    /// The largest body
    #[arg(long, value_name = "SIZE", default_value = "256Mi", value_parser = size, help_heading = "Limits")]
    max_body: usize,
    /// The bodies held at once, before more get a 429. Memory peaks at three times this and 640Mi
    #[arg(long, value_name = "SIZE", default_value = "352Mi", value_parser = size, help_heading = "Limits")]
    max_in_flight: usize,
    /// Open connections, before silent ones are closed and more have to wait
    #[arg(long, value_name = "N", default_value_t = 512, value_parser = clap::value_parser!(u32).range(1..=1_000_000), help_heading = "Limits")]
    max_connections: u32,
    /// How long to keep accepting after SIGTERM, while the Service forgets this replica
    #[arg(long, value_name = "D", default_value = "8s", value_parser = connect::duration, help_heading = "Limits")]
    shutdown_grace: Duration,

    /// The guard's MutatingWebhookConfiguration, to arm and inject. By default 0-SERVICE-guard
    #[arg(
        long,
        value_name = "NAME",
        env = "HUBSPOKE_GUARD_CONFIGURATION",
        help_heading = "Cluster"
    )]
    guard_configuration: Option<String>,
    /// This pod's name, with which it tells the other replicas that it knows the guard
    #[arg(
        long,
        value_name = "NAME",
        env = "HOSTNAME",
        hide_env_values = true,
        help_heading = "Cluster"
    )]
    pod: Option<String>,
    /// The ConfigMap that keeps the last good rules. With --service, by default SERVICE-last-good
    #[arg(
        long,
        value_name = "NAME",
        env = "HUBSPOKE_LAST_GOOD_RULES",
        help_heading = "Cluster"
    )]
    last_good_rules: Option<String>,

    #[command(flatten)]
    switches: Switches,
    #[command(flatten)]
    cluster: Cluster,
}

impl Arguments {
    /// With a self-signed certificate no API server can call us, so no cluster is asked.
    fn is_local(&self) -> bool {
        self.service.is_none() && self.tls_cert.is_none()
    }
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let text = if text.starts_with(':') {
        format!("0.0.0.0{text}")
    } else {
        text.replacen("localhost", "127.0.0.1", 1)
    };
    text.parse()
        .map_err(|_| "expected an address and port, such as 127.0.0.1:9443, [::]:9443 or :9443")
}

fn size(text: &str) -> Result<usize, &'static str> {
    let bytes = quantity::parse(text.trim_end_matches('B'))
        .and_then(|amount| usize::try_from(amount / quantity::ONE).ok());
    bytes
        .filter(|bytes| *bytes > 0)
        .ok_or("expected a size such as 64Mi")
}

pub(super) async fn run(cli: Cli, arguments: Arguments) -> Outcome {
    let mut signals = Signals::listen()?;
    let is_local = arguments.is_local();
    let start = Start::find(&cli, &arguments).await?;
    let client = start.client.clone();
    let mut webhook = Webhook::new(Converter::default())
        .max_body(arguments.max_body)
        .max_in_flight(arguments.max_in_flight);
    webhook.set_offline_objects(
        files::objects(&arguments.objects)?
            .iter()
            .map(|tree| tree.to_value())
            .collect(),
    );
    if let Some(client) = client.clone().filter(|_| arguments.objects.is_empty()) {
        webhook = webhook.lookups(client, tokio::runtime::Handle::current());
    }

    let (reviews, probes) = (
        bind(arguments.listen, 9443, is_local).await?,
        bind(arguments.health_listen, 8081, is_local).await?,
    );
    let identity = identity::start(&arguments, client.clone(), &webhook, reviews.local_addr()?)?;
    tracing::info!(listen = %reviews.local_addr()?, health_listen = %probes.local_addr()?, "listening");
    let certificate = identity.certificate.clone();
    let has_guard = start.configuration.admission().has_guard;
    let reloader = Reloader::new(cli, &arguments, start, &identity, webhook.clone());
    identity.print_example(&webhook.converter())?;
    let schemas = reloader.awaited();
    tokio::spawn(reloader.run());

    let (stage, seen) = watch::channel(Stage::Serving);
    let readiness: health::Readiness = {
        let (certificate, stage) = (certificate.clone(), seen.clone());
        Arc::new(
            move || match (*stage.borrow(), schemas.borrow().as_deref()) {
                (Stage::Serving, None) => certificate.readiness(),
                (Stage::Serving, Some(what)) => Err(format!("waiting to read {what}")),
                _ => Err("shutting down".to_owned()),
            },
        )
    };
    if let Some(client) = client.filter(|_| has_guard) {
        guard::arm(&arguments, client, webhook.clone(), Arc::clone(&readiness));
    }
    let (_open, always) = watch::channel(Stage::Serving);
    let health = Port {
        routes: health::routes(webhook.clone(), certificate.clone(), readiness),
        tls: None,
        lanes: Lanes::current(),
        max_connections: MAX_HEALTH_CONNECTIONS,
    };
    tokio::spawn(listener::serve(probes, health, always));
    let port = Port {
        routes: webhook.routes(),
        tls: Some(Arc::new(certificate.server_config()?).into()),
        lanes: Lanes::start()?,
        max_connections: arguments.max_connections,
    };
    let serving = tokio::spawn(listener::serve(reviews, port, seen));

    if signals.next().await == Signal::Terminate && !is_local {
        tracing::info!("unready, and still answering for the grace period");
        stage.send_replace(Stage::Draining);
        _ = tokio::time::timeout(arguments.shutdown_grace, signals.next()).await;
    }
    stage.send_replace(Stage::Closing);
    if tokio::time::timeout(FINISH_TIMEOUT, serving).await.is_err() {
        tracing::warn!("stopping with requests unfinished");
    }
    Ok(true)
}

async fn bind(
    address: Option<SocketAddr>,
    port: u16,
    is_local: bool,
) -> Result<TcpListener, Error> {
    // The first takes both IP versions, but not every node has IPv6.
    let everywhere = [
        (Ipv6Addr::UNSPECIFIED, port).into(),
        (Ipv4Addr::UNSPECIFIED, port).into(),
    ];
    let address = address.or(is_local.then_some((Ipv4Addr::LOCALHOST, port).into()));
    let choices = address
        .as_ref()
        .map_or(&everywhere[..], std::slice::from_ref);
    TcpListener::bind(choices)
        .await
        .map_err(|error| format!("cannot listen on {}: {error}", choices[0]).into())
}

#[derive(PartialEq)]
enum Signal {
    Interrupt,
    Terminate,
}

struct Signals(#[cfg(unix)] tokio::signal::unix::Signal);

impl Signals {
    fn listen() -> std::io::Result<Self> {
        Ok(Self(
            #[cfg(unix)]
            tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?,
        ))
    }

    async fn next(&mut self) -> Signal {
        #[cfg(unix)]
        let terminate = self.0.recv();
        #[cfg(not(unix))]
        let terminate = std::future::pending::<()>();
        tokio::select! {
            _ = terminate => Signal::Terminate,
            _ = tokio::signal::ctrl_c() => Signal::Interrupt,
        }
    }
}
