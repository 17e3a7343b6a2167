//! Logs and counts what reviews do. Objects are named, and their values never shown.

use std::{sync::OnceLock, time::Instant};

use prometheus_client::metrics::{counter::Counter, histogram::Histogram};

use super::metrics::{Metrics, ReviewLabels, label};
use crate::{
    admission::{Phase, PluginEvent},
    converter::Converter,
    engine::{Cause, Route, object_name, split_api_version},
    review::conversion::Event,
    throttle::warn_rarely,
};

const UNKNOWN: &str = "unknown";
const OUTCOMES: [&str; 4] = ["kept", "restored", "rejected", "unconvertible"];

/// The series of one kind and pair of versions, found once so that a review builds no labels.
#[derive(Clone)]
pub(super) struct Series {
    reviews: Counter,
    latency: Histogram,
    values: [Counter; 4],
}

/// For each route, a series for each pair of its versions.
pub(super) struct SeriesCache(Vec<Vec<OnceLock<Series>>>);

impl SeriesCache {
    pub(super) fn new(converter: &Converter) -> Self {
        Self(
            converter
                .routes()
                .map(|route| vec![OnceLock::new(); route.crd.versions.len().pow(2)])
                .collect(),
        )
    }
}

/// Follows one review.
pub(super) struct Observer<'a> {
    metrics: &'a Metrics,
    converter: &'a Converter,
    cache: &'a SeriesCache,
    started: Instant,
    last: Option<std::borrow::Cow<'a, Series>>,
}

impl<'a> Observer<'a> {
    pub(super) fn new(
        metrics: &'a Metrics,
        converter: &'a Converter,
        cache: &'a SeriesCache,
    ) -> Self {
        Self {
            metrics,
            converter,
            cache,
            started: Instant::now(),
            last: None,
        }
    }

    pub(super) fn object(&mut self, event: &Event<'_>) {
        let Event {
            object,
            route,
            to,
            report,
            failure,
        } = *event;
        let from = split_api_version(object.api_version().unwrap_or_default()).1;
        let kind = route.map_or(UNKNOWN, |route| &route.crd.kind);
        let make = || {
            let version = |name: &str| {
                label(
                    route
                        .and_then(|route| route.crd.version(name))
                        .map_or(UNKNOWN, |version| &version.name),
                )
            };
            let result = if failure.is_some() {
                "failure"
            } else {
                "success"
            };
            self.metrics.series(&ReviewLabels {
                kind: label(kind),
                from: version(from),
                to: version(to),
                result,
            })
        };
        let series = match route
            .filter(|_| failure.is_none())
            .and_then(|route| self.slot(route, from, to))
        {
            Some(slot) => std::borrow::Cow::Borrowed(slot.get_or_init(make)),
            None => std::borrow::Cow::Owned(make()),
        };
        for (counter, count) in series.values.iter().zip([
            report.kept,
            report.restored,
            report.rejected.len(),
            report.unconvertible.len(),
        ]) {
            if count > 0 {
                counter.inc_by(count as u64);
            }
        }
        self.last = Some(series);

        for (notes, summary) in [
            (
                &report.unconvertible,
                "a value is unconvertible, so it is kept",
            ),
            (&report.rejected, "a kept value was not restored"),
        ] {
            for note in notes.iter().take(16) {
                warn_rarely!(
                    (kind, note),
                    object = object_name(object),
                    path = note.path.to_string(),
                    reason = note.explanation(),
                    "{summary}"
                );
            }
        }
        if report.overflowed
            || failure.is_some_and(|failure| matches!(*failure.cause, Cause::TooLarge { .. }))
        {
            self.metrics
                .overflows
                .get_or_create(&vec![("kind", label(kind))])
                .inc();
            warn_rarely!(
                kind,
                object = object_name(object),
                "kept values do not fit in 256 KiB of annotations"
            );
        }
        if let Some(failure) = failure {
            let cause = match &*failure.cause {
                Cause::Function(_) => {
                    "a function failed or panicked; the review's answer has its message".to_owned()
                }
                other => other.to_string(),
            };
            warn_rarely!(
                (kind, &failure.from, &failure.to),
                object = failure.object,
                from = failure.from,
                to = failure.to,
                cause,
                "a conversion failed"
            );
        }
    }

    fn slot(&self, route: &Route, from: &str, to: &str) -> Option<&'a OnceLock<Series>> {
        let pairs = self.cache.0.get(
            self.converter
                .routes()
                .position(|known| std::ptr::eq(known, route))?,
        )?;
        let position = |name: &str| route.crd.version_names().position(|known| known == name);
        pairs.get(position(from)? * route.crd.versions.len() + position(to)?)
    }

    pub(super) fn finish(self) {
        if let Some(series) = self.last {
            series.reviews.inc();
            series.latency.observe(self.started.elapsed().as_secs_f64());
        }
    }
}

impl Metrics {
    fn series(&self, labels: &ReviewLabels) -> Series {
        let values = |outcome: &str| {
            self.values.get_or_create_owned(&vec![
                ("kind", labels.kind.clone()),
                ("outcome", outcome.to_owned()),
            ])
        };
        Series {
            reviews: self.reviews.get_or_create_owned(labels),
            latency: self.latency.get_or_create_owned(labels),
            values: OUTCOMES.map(values),
        }
    }

    pub(super) fn plugin(
        &self,
        PluginEvent {
            plugin,
            phase,
            result,
            checks_passed_over,
        }: &PluginEvent<'_>,
    ) {
        self.checks_passed_over.inc_by(*checks_passed_over as u64);
        let phase = if *phase == Phase::Mutate {
            "mutate"
        } else {
            "validate"
        };
        self.plugins
            .get_or_create(&vec![
                ("plugin", label(plugin)),
                ("phase", phase.to_owned()),
                ("result", (*result).to_owned()),
            ])
            .inc();
        if *result == "error" {
            warn_rarely!(
                (plugin, phase),
                plugin,
                phase,
                "an admission plugin failed; the review's answer has the cause"
            );
        }
    }
}
