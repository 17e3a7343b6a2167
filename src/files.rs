//! Finds and reads the files that a user names.

use std::{
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use crate::{
    problem::Problem,
    yaml::{self, Tree},
};

/// For rules, CRDs and manifests. YAML takes some fifty times its size while it is parsed.
pub(crate) const MAX_YAML_MIB: u64 = 64;

pub(crate) fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

pub(crate) fn name(path: &Path) -> String {
    if is_stdin(path) {
        "standard input".to_owned()
    } else {
        path.display().to_string()
    }
}

pub(crate) fn failed(verb: &str, path: &Path) -> impl FnOnce(std::io::Error) -> Problem {
    let subject = format!("cannot {verb} {}", name(path));
    move |error| Problem::new(format!("{subject}: {error}"))
}

pub(crate) fn read(path: &Path, most_mib: u64) -> Result<Vec<u8>, Problem> {
    let source: Box<dyn Read> = if is_stdin(path) {
        Box::new(std::io::stdin())
    } else {
        Box::new(fs::File::open(path).map_err(failed("read", path))?)
    };
    let mut bytes = Vec::new();
    source
        .take((most_mib << 20) + 1)
        .read_to_end(&mut bytes)
        .map_err(failed("read", path))?;
    if bytes.len() as u64 > most_mib << 20 {
        return Err(Problem::new(format!(
            "{} is larger than {most_mib} MiB",
            name(path)
        )));
    }
    Ok(bytes)
}

/// Files as they are named, and the YAML and JSON files in folders, each once.
pub(crate) fn expand(paths: &[PathBuf], recursive: bool) -> Result<Vec<PathBuf>, Problem> {
    let mut files = Vec::new();
    for path in paths {
        if !is_stdin(path) && path.is_dir() {
            folder(path, recursive, &mut files)?
        } else {
            files.push(path.clone())
        }
    }
    let mut seen = std::collections::HashSet::new();
    files.retain(|file| seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())));
    Ok(files)
}

fn folder(path: &Path, recursive: bool, files: &mut Vec<PathBuf>) -> Result<(), Problem> {
    let entries =
        fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut entries: Vec<PathBuf> = entries.map_err(failed("read", path))?;
    entries.sort();
    // A mounted ConfigMap has every file again under `..data`.
    for entry in entries.into_iter().filter(|entry| {
        !entry
            .file_name()
            .unwrap_or_default()
            .as_encoded_bytes()
            .starts_with(b".")
    }) {
        let extension = entry.extension().unwrap_or_default().to_ascii_lowercase();
        if !entry.is_dir() && matches!(extension.to_str(), Some("yaml" | "yml" | "json")) {
            files.push(entry);
        } else if recursive && entry.is_dir() && !entry.is_symlink() {
            folder(&entry, recursive, files)?;
        }
    }
    Ok(())
}

/// Every object in these files and folders, with `List`s opened.
pub(crate) fn objects(paths: &[PathBuf]) -> Result<Vec<Tree>, Problem> {
    let mut objects = Vec::new();
    for path in expand(paths, true)? {
        let trees = yaml::documents(
            &name(&path),
            &yaml::decode(&name(&path), &read(&path, MAX_YAML_MIB)?)?,
        )?;
        objects.extend(trees.iter().flat_map(Tree::objects).cloned());
    }
    Ok(objects)
}
