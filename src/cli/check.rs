//! `check`: gathers rules, samples and live objects for `authoring` to judge, and prints its findings.

use std::{path::PathBuf, sync::Arc};

use kube::Client;
use serde_json::{Value, json};

use super::{
    Cli, Error, Outcome,
    connect::{self, Cluster},
    output::{self, Colour, Format},
    sources::{Sources, Switches},
};
use crate::{
    authoring::{Findings, LiveObjects},
    cluster::{api, pages::Pages},
    config::Configuration,
    converter::Converter,
    files,
    problem::{Problem, Problems},
    schema::Crd,
};

/// Prove rules against their CRDs, offline and in seconds
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hubspoke check -c conversion.yaml -c crd.yaml\n  hubspoke check -c conversion.yaml --live"
)]
pub(super) struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// Exit 1 on warnings too
    #[arg(long)]
    strict: bool,
    /// The seed of the generated objects. By default a new one
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How many valid and partial objects to generate for each pair of versions
    #[arg(long, value_name = "N", default_value_t = 100)]
    cases: usize,
    /// Also try the manifests in this file or folder
    #[arg(long, value_name = "PATH")]
    samples: Vec<PathBuf>,
    /// Also try every object in the cluster, and compare with the installed webhook. Only reads
    #[arg(long)]
    live: bool,
    /// For people, or for programs
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    #[command(flatten)]
    switches: Switches,
    #[command(flatten)]
    cluster: Cluster,
}

pub(super) fn run(cli: &Cli, arguments: &Arguments) -> Outcome {
    // A new seed is short, since the user may have to type it.
    let seed = arguments.seed.unwrap_or_else(|| fastrand::u32(..).into());
    let mut findings = gather(cli, arguments, seed)?;
    Problems::tidy(&mut findings.errors);
    Problems::tidy(&mut findings.warnings);
    output::print(match arguments.output {
        Format::Text => as_text(&findings, seed),
        Format::Json => as_json(&findings, seed),
    })?;
    Ok(findings.errors.is_empty() && (findings.warnings.is_empty() || !arguments.strict))
}

fn gather(cli: &Cli, arguments: &Arguments, seed: u64) -> Result<Findings, Error> {
    let setup = arguments.sources.setup(cli, &arguments.switches);
    let (configuration, mistakes) = setup.load_anyway()?;
    let offline = configuration.bind(&[]);
    let mut findings = Findings::default();
    // With a rule missing, the laws would be about something that nobody wrote.
    if !mistakes.is_empty() {
        findings.errors = [mistakes, offline.gaps].concat();
        return Ok(findings);
    }

    let converter = if arguments.live {
        connect::block_on(live(&configuration, &arguments.cluster, &mut findings))?
    } else {
        findings.errors = offline.gaps;
        offline.converter
    };
    findings.prove(&converter, seed, arguments.cases);
    findings.try_plugins(&offline.admission, &configuration.crds, seed);
    if !arguments.samples.is_empty() {
        findings.try_samples(&converter, &files::objects(&arguments.samples)?);
    }
    Ok(findings)
}

/// Tries the cluster's objects, and gives the converter that it tried them with.
async fn live(
    configuration: &Configuration,
    cluster: &Cluster,
    findings: &mut Findings,
) -> Result<Converter, Error> {
    let client = cluster.client().await?;
    let mut installed = Vec::new();
    for definition in &configuration.definitions {
        match api::get_crd(&client, &definition.crd).await? {
            Some(crd) => installed.push(Arc::new(crd)),
            None => {
                let message = format!("the cluster has no CRD {}", definition.crd);
                findings.warnings.push(Problem::new(message));
            }
        }
    }
    let converter = bind(configuration, &installed, findings);
    for crd in &installed {
        read_objects(&client, crd, &converter, findings).await?;
    }
    Ok(converter)
}

/// A CRD in a file is the one about to ship, so the cluster's is used only where there is none.
fn bind(
    configuration: &Configuration,
    installed: &[Arc<Crd>],
    findings: &mut Findings,
) -> Converter {
    let lacking = configuration.lacking();
    let mut borrowed = installed.to_vec();
    borrowed.retain(|crd| lacking.contains(&crd.name));
    let bound = configuration.bind(&borrowed);
    if !bound.gaps.is_empty() && !lacking.is_empty() {
        let message = format!(
            "the rules were held against the cluster's {}",
            lacking.join(", ")
        );
        let help = "for a CRD that is yet to be applied, add its file with -c";
        findings
            .warnings
            .push(Problem::new(message).with_help(help));
    }
    findings.errors.extend(bound.gaps);
    bound.converter
}

async fn read_objects(
    client: &Client,
    crd: &Crd,
    converter: &Converter,
    findings: &mut Findings,
) -> Result<(), Error> {
    let mut objects = LiveObjects::new(converter, crd);
    for version in objects.versions() {
        let mut pages = Pages::new(client, &api::objects_of(crd, version));
        while let Some(page) = pages.next().await {
            match page {
                Ok(page) => {
                    for object in &page {
                        objects.add(version, object, findings)?;
                    }
                }
                // The installed webhook may be down, and the other versions can still be read.
                Err(error) => {
                    let reason = api::explain(&error);
                    let message = format!("cannot list {} in {version}: {reason}", crd.name);
                    findings.errors.push(Problem::new(message));
                    break;
                }
            }
        }
    }
    Ok(())
}

/// The errors come last, where a terminal still shows them.
fn as_text(findings: &Findings, seed: u64) -> String {
    let mut text = String::new();
    for (problems, label) in [
        (&findings.warnings, output::paint("warning", Colour::Yellow)),
        (&findings.errors, output::paint("error", Colour::Red)),
    ] {
        for problem in problems {
            text += &format!("{label}: {}\n\n", output::printable(problem));
        }
    }
    let errors = output::counted(findings.errors.len(), "error");
    let warnings = output::counted(findings.warnings.len(), "warning");
    let objects = output::counted(findings.objects, "object");
    text + &format!("{errors}, {warnings}; tried {objects} with --seed {seed}\n")
}

fn as_json(findings: &Findings, seed: u64) -> String {
    let report = json!({
        "seed": seed,
        "objects": findings.objects,
        "errors": Value::from_iter(findings.errors.iter().map(problem_as_json)),
        "warnings": Value::from_iter(findings.warnings.iter().map(problem_as_json)),
    });
    format!("{report:#}\n")
}

fn problem_as_json(problem: &Problem) -> Value {
    let (file, line) = problem.location().unzip();
    let review: Option<Value> = match &problem.review {
        Some(review) => serde_json::from_str(review).ok(),
        None => None,
    };
    json!({
        "message": problem.message(),
        "file": file,
        "line": line,
        "help": problem.help(),
        "review": review,
    })
}
