//! `doctor`

use serde_json::json;

use super::{
    Outcome,
    connect::Cluster,
    output::{self, Colour, Format, counted},
};
use crate::cluster::doctor::{Doctor, Severity};

/// Diagnose conversion and admission in any cluster. Only reads, and needs no rules
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hubspoke doctor\n  hubspoke doctor backups.example.com -o json"
)]
pub(super) struct Arguments {
    /// By default every CRD that has several versions
    #[arg(value_name = "CRD_NAME")]
    crds: Vec<String>,
    /// For people, or for programs
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    #[command(flatten)]
    cluster: Cluster,
}

pub(super) async fn run(arguments: &Arguments) -> Outcome {
    let client = arguments.cluster.client().await?;
    let Doctor {
        examined, findings, ..
    } = Doctor::examine(&client, &arguments.crds).await?;
    let count = |severity: Severity| {
        findings
            .iter()
            .filter(|finding| finding.severity == severity)
            .count()
    };
    if arguments.output == Format::Json {
        output::print(format!(
            "{:#}\n",
            json!({"crds": examined, "findings": findings})
        ))?;
        return Ok(count(Severity::Error) == 0);
    }
    let mut rows = vec![["LEVEL", "SUBJECT", "FINDING"].map(str::to_owned).to_vec()];
    for finding in &findings {
        rows.push(vec![
            format!("{:?}", finding.severity).to_lowercase(),
            finding.subject.clone(),
            finding.cause.replace('\n', " "),
        ]);
        rows.push(vec![
            String::new(),
            String::new(),
            format!("fix: {}", finding.fix),
        ]);
    }
    let coloured = |line: &str| match line.split_once(' ') {
        Some((level @ "error", rest)) => format!("{} {rest}", output::paint(level, Colour::Red)),
        Some((level @ "warning", rest)) => {
            format!("{} {rest}", output::paint(level, Colour::Yellow))
        }
        _ => line.to_owned(),
    };
    let table: String = output::table(if findings.is_empty() { &[] } else { &rows })
        .split_inclusive('\n')
        .map(coloured)
        .collect();
    let (errors, warnings) = (
        counted(count(Severity::Error), "error"),
        counted(count(Severity::Warning), "warning"),
    );
    output::print(format!(
        "{table}{}: {errors}, {warnings}\n",
        counted(examined, "CRD")
    ))?;
    Ok(count(Severity::Error) == 0)
}
