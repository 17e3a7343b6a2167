//! The log, and what a panic writes to it. Neither may quote an object.

use std::{io::stderr, panic::PanicHookInfo};

use tracing::{Level, level_filters::LevelFilter};
use tracing_subscriber::{
    Layer, filter::Targets, fmt, layer::SubscriberExt, util::SubscriberInitExt,
};

use super::output::{Format, takes_colour};
use crate::throttle;

/// kube logs the bodies that it cannot parse, and those may be Secrets or users' objects.
const SILENCED: [&str; 3] = ["kube", "kube_client", "kube_runtime"];

pub(super) fn start(format: Format, level: Level) {
    let mut filter = Targets::new().with_default(level);
    for target in SILENCED {
        filter = filter.with_target(target, LevelFilter::OFF);
    }
    let layer = fmt::layer().with_writer(stderr).with_target(false);
    let layer = match format {
        Format::Text => layer.with_ansi(takes_colour(&stderr())).boxed(),
        Format::Json => layer.json().flatten_event(true).boxed(),
    };
    // A binary that has its own subscriber keeps it.
    _ = tracing_subscriber::registry()
        .with(layer.with_filter(filter))
        .try_init();

    std::panic::set_hook(Box::new(log_panic));
}

/// Only the place, and rarely: the message may quote an object, and `check` provokes the same panic
/// many times.
fn log_panic(panic: &PanicHookInfo<'_>) {
    let location = panic.location().map(ToString::to_string);
    if throttle::admit(format!("panic {location:?}")).is_some() {
        tracing::error!(location, "panicked");
    }
}
