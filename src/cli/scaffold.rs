//! `scaffold`: reads CRDs, and prints a draft of their rules.

use std::path::PathBuf;

use super::{Outcome, output};
use crate::{authoring::scaffold, files, problem::Problems, rules::Rules};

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

#[derive(Debug, thiserror::Error)]
#[error("{} has no CRD with more than one version", files.join(", "))]
struct NothingToDraft {
    files: Vec<String>,
}

pub(super) fn run(arguments: &Arguments) -> Outcome {
    let mut read = Rules::default();
    for path in files::expand(&arguments.paths, false)? {
        let bytes = files::read(&path, files::MAX_YAML_MIB)?;
        read.extend(Rules::from_file(&files::name(&path), &bytes)?);
    }
    Problems::check(read.problems)?;

    let crds = read.crds.iter().map(AsRef::as_ref);
    let drafts = scaffold::drafts(crds, arguments.hub.as_deref())?;
    if drafts.is_empty() {
        let files = arguments
            .paths
            .iter()
            .map(|path| files::name(path))
            .collect();
        return Err(NothingToDraft { files }.into());
    }
    output::print(drafts.join("---\n"))?;
    Ok(true)
}
