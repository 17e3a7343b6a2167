//! `convert`: reads manifests, and prints, diffs or replaces them in another version.
//!
//! Every file is converted before any is written, so that a mistake in one leaves all as they were.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use super::{
    Cli, Error, Outcome, output,
    sources::{Sources, Switches},
};
use crate::{
    authoring::rewrite::{self, HiddenValues, Rewriter, Rewritten},
    files,
    problem::Problems,
};

/// Rewrite manifests in another version, keeping their comments, order and quoting
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hubspoke convert -c examples/quickstart --to v2 -f backup.yaml
  hubspoke convert -c examples/quickstart --to v2 -f deploy/ --in-place")]
pub(super) struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// The version, or GROUP/VERSION to leave other groups alone
    #[arg(long, value_name = "VERSION")]
    to: String,
    /// A file, or a folder and those below it; `-` is standard input
    #[arg(short, long = "filename", value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Replace the files. Nothing is written unless all of them convert
    #[arg(long, conflicts_with = "diff")]
    in_place: bool,
    /// Print what would change
    #[arg(long)]
    diff: bool,
    /// Keep what the version cannot hold in annotations. Applying those later rolls the fields back
    #[arg(long)]
    keep: bool,
    /// Replace files even if that loses values, or gives objects that the API server would refuse
    #[arg(long, requires = "in_place")]
    allow_loss: bool,
}

/// Why `--in-place` does nothing.
#[derive(Debug, thiserror::Error)]
enum NotReplaced {
    #[error("--in-place cannot replace standard input")]
    StandardInput,
    #[error(
        "no file was changed, because of what is listed above; add --allow-loss, or --keep to save values"
    )]
    WouldLose,
}

struct File {
    path: PathBuf,
    rewritten: Rewritten,
}

pub(super) fn run(cli: &Cli, arguments: &Arguments) -> Outcome {
    if arguments.in_place && arguments.files.iter().any(|path| files::is_stdin(path)) {
        return Err(NotReplaced::StandardInput.into());
    }
    let bound = arguments.sources.offline(cli, &Switches::default())?;
    let rewriter = Rewriter {
        converter: &bound.converter,
        to: &arguments.to,
        hidden_values: if arguments.keep {
            HiddenValues::Keep
        } else {
            HiddenValues::Drop
        },
    };
    let converted = convert_all(&rewriter, &arguments.files)?;
    for File { rewritten, .. } in &converted {
        for problem in rewritten.unmatched.iter().chain(&rewritten.losses) {
            output::warn(problem);
        }
    }

    if arguments.in_place {
        let is_lossless = converted
            .iter()
            .all(|file| file.rewritten.losses.is_empty());
        if !is_lossless && !arguments.allow_loss {
            return Err(NotReplaced::WouldLose.into());
        }
        replace_all(&converted)?;
    } else if arguments.diff {
        for File { path, rewritten } in &converted {
            let name = files::name(path);
            output::print(output::diff(&name, &rewritten.original, &rewritten.text))?;
        }
    } else {
        output::print(rewrite::stream(
            converted.iter().map(|file| &file.rewritten),
        ))?;
    }
    Ok(true)
}

/// An error has the problems of all the files, and not only of the first.
fn convert_all(rewriter: &Rewriter<'_>, paths: &[PathBuf]) -> Result<Vec<File>, Error> {
    let mut converted = Vec::new();
    let mut problems = Vec::new();
    for path in files::expand(paths, true)? {
        let bytes = files::read(&path, files::MAX_YAML_MIB)?;
        match rewriter.file(&files::name(&path), &bytes) {
            Ok(rewritten) => converted.push(File { path, rewritten }),
            Err(problem) => problems.push(problem),
        }
    }
    // That one kind lacks the version is worth a warning. If all do, `--to` is likely misspelled.
    if converted.iter().all(|file| file.rewritten.matched == 0) {
        for file in &converted {
            problems.extend_from_slice(&file.rewritten.unmatched);
        }
        if problems.is_empty() {
            output::warn("there is no object of a configured kind");
        }
    }
    Problems::check(problems)?;
    Ok(converted)
}

fn replace_all(converted: &[File]) -> Result<(), Error> {
    for File { path, rewritten } in converted {
        if rewritten.text != rewritten.original {
            replace(path, &rewritten.bytes()).map_err(files::failed("write", path))?;
            output::say(format!("converted {}", path.display()));
        }
    }
    Ok(())
}

/// A reader sees the old file or the new one. A link stays a link.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let real = path.canonicalize()?;
    let mut file = tempfile::NamedTempFile::new_in(real.parent().unwrap_or(&real))?;
    file.write_all(bytes)?;
    let permissions = fs::metadata(&real)?.permissions();
    file.as_file().set_permissions(permissions)?;
    file.as_file().sync_all()?;
    file.persist(real)?;
    Ok(())
}
