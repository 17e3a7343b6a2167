//! `cargo bench -- [REVIEWS [CONFIG...]]` prints the tables of `docs/performance.md`, which has the
//! method.
//!
//! Each table has a module. A [`Subject`] is a server under measurement, in a process of its own: the
//! release binary, or this program again as one of the [`baselines`].

mod baselines;
mod growth;
mod large;
mod list;
mod small;
mod subject;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/all/support/mod.rs"]
mod support;

use std::{env, process::Command};

use serde_json::Value;

use baselines::Baseline;
use subject::Subject;
use support::{QUICKSTART, files_in, hubspoke, read, run, yaml};

fn main() {
    let mut arguments: Vec<String> = env::args().skip(1).collect();
    // Cargo adds it.
    arguments.retain(|argument| argument != "--bench");
    if let Some(baseline) = Baseline::named_in(&arguments) {
        return baseline.serve(&arguments);
    }

    let workload = Workload::named_in(arguments);
    let reviews = workload.reviews();
    let largest = reviews
        .iter()
        .max_by_key(|review| review.body.to_string().len())
        .expect("no review of one object converts");

    small::print_table(&workload, &reviews);
    large::print_table(&workload, &largest.body);
    growth::print_table();
    if env::var_os("KUBEBUILDER_ASSETS").is_some() {
        list::print_times();
    }
}

/// The reviews to send, and the rules and CRDs that convert them.
struct Workload {
    folder: String,
    configs: Vec<String>,
}

/// A ConversionReview of one object.
struct Review {
    name: String,
    body: Value,
}

impl Workload {
    fn named_in(arguments: Vec<String>) -> Self {
        let mut arguments = arguments.into_iter();
        let folder = arguments.next().unwrap_or("testdata".to_owned());
        let mut configs: Vec<String> = arguments.collect();
        if configs.is_empty() {
            configs.push(QUICKSTART.to_owned());
        }
        Self { folder, configs }
    }

    /// Those in the folder that have one object, and convert.
    fn reviews(&self) -> Vec<Review> {
        let mut reviews = Vec::new();
        for path in files_in(&self.folder) {
            let is_json = path.extension() == Some("json".as_ref());
            if !is_json || run(self.command("replay").arg(&path), "").code != 0 {
                continue;
            }
            let body = yaml(&read(&path));
            if body["request"]["objects"].as_array().map(Vec::len) == Some(1) {
                let name = path.file_stem().unwrap().display().to_string();
                reviews.push(Review { name, body });
            }
        }
        reviews
    }

    fn start_hubspoke(&self) -> Subject {
        Subject::start(self.command("serve"))
    }

    fn start_kube(&self) -> Subject {
        let explained = run(&mut self.command("explain"), "").exits(0).out;
        Baseline::Kube { explained }.start()
    }

    fn command(&self, name: &str) -> Command {
        let mut command = hubspoke(&[name]);
        for config in &self.configs {
            command.args(["-c", config]);
        }
        command
    }
}
