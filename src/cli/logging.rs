//! The log, and what a panic writes to it.

use std::io::stderr;

use tracing::Level;
use tracing_subscriber::{
    Layer, filter::Targets, fmt, layer::SubscriberExt, util::SubscriberInitExt,
};

use super::output::{Format, takes_colour};

pub(super) fn start(format: Format, is_server: bool) {
    // kube logs the bodies that it cannot parse, and those may be Secrets or users' objects.
    let level = if is_server { Level::INFO } else { Level::ERROR };
    let filter = Targets::new().with_default(level).with_targets(
        ["kube", "kube_client", "kube_runtime"]
            .map(|name| (name, tracing::level_filters::LevelFilter::OFF)),
    );
    let layer = fmt::layer().with_writer(stderr).with_target(false);
    let layer = match format {
        Format::Text => layer.with_ansi(takes_colour(&stderr())).boxed(),
        Format::Json => layer.json().flatten_event(true).boxed(),
    };
    // A binary that has its own subscriber keeps it.
    _ = tracing_subscriber::registry()
        .with(layer.with_filter(filter))
        .try_init();
    // A panic's message may quote an object, and `check` provokes the same one many times.
    std::panic::set_hook(Box::new(|panic| {
        let location = panic.location().map(ToString::to_string);
        if crate::throttle::admit(format!("panic {location:?}")).is_some() {
            tracing::error!(location, "panicked");
        }
    }));
}
