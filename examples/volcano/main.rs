//! Volcano's admission, with a Rust plugin for what CEL cannot state.
//!
//!     cargo run --example volcano -- serve -c examples/volcano/admission.yaml

use std::{collections::HashSet, process::ExitCode};

use hubspoke::{Admission, Cli, Operation, Plugin, Request, Verdict};
use serde_json::{Value, json};

fn main() -> ExitCode {
    let plugin = Plugin::json("jobs-dependencies", "batch.volcano.sh/v1alpha1", "Job")
        .operations(&[Operation::Create])
        .set("validatingWebhook", json!({"path": "/jobs/validate"}))
        .before("jobs-validate")
        .validate(dependencies);
    Cli::new()
        .admission(Admission::builder().plugin(plugin))
        .main()
}

/// Starts every task whose dependencies have started, until none is left that can.
fn dependencies(request: &Request<'_, Value>, verdict: &mut Verdict) -> Result<(), String> {
    let tasks = request
        .object
        .as_ref()
        .and_then(|job| job["spec"]["tasks"].as_array());
    let mut waiting: Vec<(usize, &Value)> = tasks.into_iter().flatten().enumerate().collect();
    let mut started: HashSet<&Value> = HashSet::new();
    loop {
        let before = waiting.len();
        waiting.retain(|(_, task)| {
            let can_start = task["dependsOn"]["name"]
                .as_array()
                .into_iter()
                .flatten()
                .all(|name| started.contains(name));
            started.extend(can_start.then_some(&task["name"]));
            !can_start
        });
        if waiting.len() == before {
            break;
        }
    }
    for (index, _) in waiting {
        verdict.invalid(
            format!("spec.tasks[{index}].dependsOn"),
            "leads to a cycle, or to a task that does not exist",
        );
    }
    Ok(())
}
