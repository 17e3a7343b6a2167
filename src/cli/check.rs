//! `check`

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use serde_json::{Value, json};

use super::{
    Cli, Error, Outcome,
    connect::{self, Cluster},
    output::{self, Colour, Format},
    sources::{Sources, Switches},
};
use crate::{
    authoring::Findings,
    cluster::{api, pages::Pages},
    config::Configuration,
    converter::Converter,
    files,
    json::Node,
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
    let seed = arguments.seed.unwrap_or_else(|| fastrand::u32(..).into());
    let (configuration, mistakes) = arguments
        .sources
        .setup(cli, &arguments.switches)
        .load_anyway()?;
    let mut findings = Findings {
        errors: mistakes,
        ..Findings::default()
    };
    let is_loaded = findings.errors.is_empty();
    let offline = configuration.bind(&[]);
    let converter = if arguments.live && is_loaded {
        connect::block_on(live(&configuration, &arguments.cluster, &mut findings))?
    } else {
        findings.errors.extend(offline.gaps);
        offline.converter
    };
    // With a rule missing, the laws would be about something that nobody wrote.
    if is_loaded {
        findings.prove(&converter, seed, arguments.cases);
        findings.plugins(&offline.admission, &configuration.crds, seed);
        let samples = files::objects(&arguments.samples)?;
        let tried = samples
            .iter()
            .filter(|tree| {
                findings.sample(
                    &converter,
                    &Node::from(&tree.to_value()),
                    Some(&tree.position),
                )
            })
            .count();
        if tried == 0 && !arguments.samples.is_empty() {
            findings.warnings.push(Problem::new(
                "the samples have no object of a configured kind",
            ));
        }
    }

    let (mut errors, mut warnings) = (findings.errors, findings.warnings);
    Problems::tidy(&mut errors);
    Problems::tidy(&mut warnings);
    if arguments.output == Format::Json {
        let listed = |found: &[Problem]| found.iter().map(as_json).collect::<Value>();
        output::print(format!(
            "{:#}\n",
            json!({"seed": seed, "objects": findings.objects, "errors": listed(&errors), "warnings": listed(&warnings)})
        ))?;
    } else {
        for (found, word, colour) in [
            (&warnings, "warning", Colour::Yellow),
            (&errors, "error", Colour::Red),
        ] {
            found.iter().try_for_each(|problem| {
                output::print(format!(
                    "{}: {}\n\n",
                    output::paint(word, colour),
                    output::printable(problem)
                ))
            })?;
        }
        let counts = [
            (errors.len(), "error"),
            (warnings.len(), "warning"),
            (findings.objects, "object"),
        ]
        .map(|(count, noun)| output::counted(count, noun));
        output::print(format!(
            "{}, {}; tried {} with --seed {seed}\n",
            counts[0], counts[1], counts[2]
        ))?;
    }
    Ok(errors.is_empty() && (warnings.is_empty() || !arguments.strict))
}

fn as_json(problem: &Problem) -> Value {
    let (file, line) = problem.location().unzip();
    let review = problem
        .review
        .as_ref()
        .and_then(|review| serde_json::from_str::<Value>(review).ok());
    json!({"message": problem.message(), "file": file, "line": line, "help": problem.help(), "review": review})
}

/// A CRD in a file is the one about to ship, so the cluster's is used only where there is none.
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
            None => findings.warnings.push(Problem::new(format!(
                "the cluster has no CRD {}",
                definition.crd
            ))),
        }
    }
    let lacking = configuration.lacking();
    let bound = configuration.bind(
        &installed
            .iter()
            .filter(|crd| lacking.contains(&crd.name))
            .cloned()
            .collect::<Vec<_>>(),
    );
    if !bound.gaps.is_empty() && !lacking.is_empty() {
        let problem = Problem::new(format!(
            "the rules were held against the cluster's {}",
            lacking.join(", ")
        ));
        findings
            .warnings
            .push(problem.with_help("for a CRD that is yet to be applied, add its file with -c"));
    }
    findings.errors.extend(bound.gaps);
    for crd in &installed {
        objects(&client, crd, &bound.converter, findings).await?;
    }
    Ok(bound.converter)
}

async fn objects(
    client: &kube::Client,
    crd: &Crd,
    converter: &Converter,
    findings: &mut Findings,
) -> Result<(), Error> {
    let mut served: Vec<_> = crd
        .versions
        .iter()
        .filter(|version| version.served)
        .collect();
    served.sort_by_key(|version| !version.storage);
    let revision = |object: &Value| {
        format!(
            "{} {}",
            object["metadata"]["uid"], object["metadata"]["resourceVersion"]
        )
    };
    let mut stored: HashMap<String, String> = HashMap::new();
    for (rank, version) in served.iter().enumerate() {
        let mut pages = Pages::new(client, &api::objects_of(crd, &version.name));
        while let Some(page) = pages.next().await {
            let Ok(page) = page.map_err(|error| {
                findings.errors.push(Problem::new(format!(
                    "cannot list {} in {}: {}",
                    crd.name,
                    version.name,
                    api::explain(&error)
                )))
            }) else {
                break;
            };
            for mut object in page.iter().map(Node::to_value) {
                object["metadata"]
                    .as_object_mut()
                    .map(|metadata| metadata.remove("managedFields"));
                if rank == 0 {
                    findings.sample(converter, &Node::from(&object), None);
                    stored.insert(revision(&object), object.to_string());
                } else if let Some(text) = stored.get(&revision(&object)) {
                    findings.against_installed(
                        converter,
                        &Node::parse(text.clone(), 0)?,
                        &Node::from(&object),
                    );
                }
            }
        }
    }
    Ok(())
}
