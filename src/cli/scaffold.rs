//! `scaffold`

use std::path::PathBuf;

use super::{Outcome, output};
use crate::{authoring::scaffold::scaffold, files, problem::Problems, rules::Rules};

/// Draft rules from the schemas of a CRD's versions
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hubspoke scaffold crd.yaml > conversion.yaml")]
pub(super) struct Arguments {
    /// A file or folder with CRDs; `-` is standard input
    #[arg(value_name = "CRD_FILE", required = true)]
    paths: Vec<PathBuf>,
    /// The hub. By default the newest version
    #[arg(long, value_name = "VERSION")]
    hub: Option<String>,
}

pub(super) fn run(arguments: &Arguments) -> Outcome {
    let mut read = Rules::default();
    for path in files::expand(&arguments.paths, false)? {
        read.extend(Rules::from_file(
            &files::name(&path),
            &files::read(&path, files::MAX_YAML_MIB)?,
        )?);
    }
    Problems::check(read.problems)?;
    let drafts = read
        .crds
        .iter()
        .filter(|crd| crd.versions.len() > 1)
        .map(|crd| scaffold(crd, arguments.hub.as_deref()));
    let drafts = drafts.collect::<Result<Vec<_>, _>>()?;
    if drafts.is_empty() {
        let names: Vec<String> = arguments
            .paths
            .iter()
            .map(|path| files::name(path))
            .collect();
        return Err(format!("{} has no CRD with more than one version", names.join(", ")).into());
    }
    output::print(drafts.join("---\n")).map(|()| true)
}
