//! Saves the objects that are about to lose values, as the retired version shows them.

use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
};

use k8s_openapi::jiff::Timestamp;

use super::Survey;
use crate::{problem::Problem, yaml};

/// A YAML document for each object.
pub(crate) fn text(survey: &Survey) -> Result<String, Problem> {
    let mut text = String::new();
    for loss in survey.losses.values() {
        text += "---\n";
        text += &yaml::to_string(&loss.object.to_value())?;
    }
    Ok(text)
}

/// A new file in the current folder.
pub(crate) fn default_path(crd: &str) -> PathBuf {
    let time = Timestamp::now().strftime("%Y%m%d-%H%M%S%.3f");
    format!("{crd}-{time}.yaml").into()
}

/// An existing file is never replaced: it may be all that is left of an interrupted run's objects.
pub(crate) fn append(path: &Path, text: &str) -> io::Result<()> {
    let mut options = File::options();
    // Objects can hold credentials.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.append(true).create(true).open(path)?;
    file.write_all(text.as_bytes())?;
    file.sync_all()
}
