//! Prometheus metrics. Every label value comes from the configuration, never from a request.

use prometheus_client::{
    encoding::{EncodeLabelSet, text},
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use crate::{admission::guard, cluster::ServingCertificate};

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
pub(super) struct ReviewLabels {
    pub(super) kind: String,
    pub(super) from: String,
    pub(super) to: String,
    pub(super) result: &'static str,
}

type Labels = Vec<(&'static str, String)>;

pub(crate) struct Metrics {
    registry: Registry,
    pub(super) reviews: Family<ReviewLabels, Counter>,
    pub(super) latency: Family<ReviewLabels, Histogram, fn() -> Histogram>,
    pub(super) values: Family<Labels, Counter>,
    pub(super) overflows: Family<Labels, Counter>,
    pub(super) refusals: Family<Labels, Counter>,
    pub(super) plugins: Family<Labels, Counter>,
    pub(super) admission_latency: Family<Labels, Histogram, fn() -> Histogram>,
    pub(super) checks_passed_over: Counter,
    /// As a family, it is absent where the guard is off.
    guard_armed: Family<Labels, Gauge>,
    reloads: Family<Labels, Counter>,
    pub(crate) stale_rules: Gauge,
    pub(crate) gaps: Gauge,
}

/// A name as a label's value. Those in a cluster are already of these characters.
pub(super) fn label(name: &str) -> String {
    name.replace(
        |c: char| !c.is_ascii_alphanumeric() && !"-./ ".contains(c),
        "_",
    )
}

impl Metrics {
    pub(super) fn new() -> Self {
        fn add<M: prometheus_client::registry::Metric + Clone>(
            registry: &mut Registry,
            name: &str,
            help: &str,
            metric: M,
        ) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        let seconds: fn() -> Histogram = || Histogram::new(exponential_buckets(0.000_05, 4.0, 10));
        let mut registry = Registry::with_prefix("hubspoke");
        let r = &mut registry;
        Self {
            reviews: add(
                r,
                "reviews",
                "ConversionReviews, by their last object",
                Family::default(),
            ),
            latency: add(
                r,
                "review_duration_seconds",
                "Time to answer a ConversionReview",
                Family::new_with_constructor(seconds),
            ),
            values: add(
                r,
                "values",
                "Values kept, restored, rejected or unconvertible",
                Family::default(),
            ),
            overflows: add(
                r,
                "overflows",
                "Objects whose kept values did not fit in annotations",
                Family::default(),
            ),
            refusals: add(
                r,
                "refused_requests",
                "Requests answered with an HTTP error",
                Family::default(),
            ),
            plugins: add(
                r,
                "admission_plugin_runs",
                "Runs of admission plugins",
                Family::default(),
            ),
            admission_latency: add(
                r,
                "admission_duration_seconds",
                "Time to answer an AdmissionReview",
                Family::new_with_constructor(seconds),
            ),
            checks_passed_over: add(
                r,
                "guard_checks_passed_over",
                "CEL rules and formats that the guard could not check on a hidden value",
                Counter::default(),
            ),
            guard_armed: add(
                r,
                "guard_armed",
                "1 if the API server calls the guard for every converted CRD",
                Family::default(),
            ),
            reloads: add(
                r,
                "reloads",
                "Attempts to load changed rules, schemas or certificate files",
                Family::default(),
            ),
            stale_rules: add(
                r,
                "rules_stale",
                "1 while changed rules are refused and the last good ones serve",
                Gauge::default(),
            ),
            gaps: add(
                r,
                "configuration_gaps",
                "Versions and paths that only the rules or only a CRD has",
                Gauge::default(),
            ),
            registry,
        }
    }

    pub(crate) fn reloaded(&self, what: &str, succeeded: bool) {
        let result = if succeeded { "success" } else { "failure" };
        self.reloads
            .get_or_create(&vec![
                ("what", what.to_owned()),
                ("result", result.to_owned()),
            ])
            .inc();
    }

    pub(crate) fn set_guard_armed(&self, is_armed: bool) {
        let labels = vec![("plugin", guard::NAME.to_owned())];
        self.guard_armed.get_or_create(&labels).set(is_armed.into());
    }

    pub(crate) fn render(&self, certificate: Option<&ServingCertificate>) -> String {
        let mut out = String::new();
        // Writing to a string cannot fail.
        _ = text::encode_registry(&mut out, &self.registry);
        _ = text::encode(
            &mut out,
            &certificate.map(certificate_metrics).unwrap_or_default(),
        );
        out
    }
}

fn certificate_metrics(certificate: &ServingCertificate) -> Registry {
    let status = certificate.status();
    let (expiry, injected) = (
        Family::<Labels, Gauge>::default(),
        Family::<Labels, Gauge>::default(),
    );
    let injections = Family::<Labels, Counter>::default();
    for (name, end) in [
        (
            "leaf",
            status.leaf.as_ref().map(|leaf| leaf.certificate.not_after),
        ),
        ("ca", status.authority_end),
    ] {
        end.map(|end| {
            expiry
                .get_or_create(&vec![("certificate", name.to_owned())])
                .set(end / 1000)
        });
    }
    for (target, complete) in &status.injected {
        injected
            .get_or_create(&vec![("target", label(target))])
            .set(i64::from(*complete));
    }
    for (result, count) in [
        ("success", status.injections),
        ("failure", status.failed_injections),
    ] {
        injections
            .get_or_create(&vec![("result", result.to_owned())])
            .inc_by(count);
    }
    let mut registry = Registry::with_prefix("hubspoke");
    registry.register(
        "certificate_expiry_timestamp_seconds",
        "When the certificates in use expire",
        expiry,
    );
    registry.register(
        "ca_bundle_injected",
        "1 if the target holds every CA that it should",
        injected,
    );
    registry.register("injections", "Writes of a caBundle", injections);
    registry
}
