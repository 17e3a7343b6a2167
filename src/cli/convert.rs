//! `convert`

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use encoding_rs::{Encoding, UTF_8, UTF_16BE};

use super::{
    Cli, Error, Outcome, output,
    sources::{Sources, Switches},
};
use crate::{authoring::rewriter::Rewriter, files, problem::Problems, yaml};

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

pub(super) fn run(cli: &Cli, arguments: &Arguments) -> Outcome {
    if arguments.in_place && arguments.files.iter().any(|path| files::is_stdin(path)) {
        return Err("--in-place cannot replace standard input".into());
    }
    let converter = arguments
        .sources
        .offline(cli, &Switches::default())?
        .converter;
    let rewriter = Rewriter {
        converter: &converter,
        to: &arguments.to,
        keeps: arguments.keep,
    };
    let (mut done, mut problems) = (Vec::new(), Vec::new());
    for path in files::expand(&arguments.files, true)? {
        let (name, bytes) = (files::name(&path), files::read(&path, files::MAX_YAML_MIB)?);
        match yaml::decode(&name, &bytes).and_then(|text| Ok((rewriter.file(&name, &text)?, text)))
        {
            Ok((rewritten, text)) => done.push((
                path,
                Encoding::for_bom(&bytes).map(|(encoding, _)| encoding),
                text,
                rewritten,
            )),
            Err(problem) => problems.push(problem),
        }
    }
    let all = || done.iter().map(|(.., rewritten)| rewritten);
    if all().all(|file| file.matched == 0) {
        problems.extend(all().flat_map(|file| file.unmatched.iter().cloned()));
        if problems.is_empty() {
            output::warn("there is no object of a configured kind");
        }
    }
    Problems::check(problems)?;
    all()
        .flat_map(|file| file.unmatched.iter().chain(&file.losses))
        .for_each(output::warn);
    if arguments.in_place && !arguments.allow_loss && all().any(|file| !file.losses.is_empty()) {
        return Err(
            "no file was changed, because of what is listed above; add --allow-loss, or --keep to save values".into()
        );
    }

    for (index, (path, mark, old, new)) in done.iter().enumerate() {
        if arguments.in_place && *old != new.text {
            replace(path, &encoded(&new.text, *mark))?;
            output::say(format!("converted {}", path.display()));
        } else if arguments.diff {
            output::print(output::diff(&files::name(path), old, &new.text))?;
        } else if !arguments.in_place {
            let (separator, end) = (
                index > 0 && !new.text.starts_with("---"),
                index + 1 < done.len() && !new.text.ends_with('\n'),
            );
            output::print(
                [
                    if separator { "---\n" } else { "" },
                    &new.text,
                    if end { "\n" } else { "" },
                ]
                .concat(),
            )?;
        }
    }
    Ok(true)
}

/// In the encoding that the file's byte order mark named.
fn encoded(text: &str, mark: Option<&'static Encoding>) -> Vec<u8> {
    let marked = format!("\u{feff}{text}");
    match mark {
        None => text.into(),
        Some(encoding) if encoding == UTF_8 => marked.into(),
        Some(encoding) => marked
            .encode_utf16()
            .flat_map(if encoding == UTF_16BE {
                u16::to_be_bytes
            } else {
                u16::to_le_bytes
            })
            .collect(),
    }
}

/// A reader sees the old file or the new one. A link stays a link.
fn replace(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let write = || {
        let real = path.canonicalize()?;
        let mut file = tempfile::NamedTempFile::new_in(real.parent().unwrap_or(&real))?;
        file.write_all(bytes)?;
        file.as_file()
            .set_permissions(fs::metadata(&real)?.permissions())?;
        file.as_file().sync_all()?;
        file.persist(real).map(drop).map_err(|error| error.error)
    };
    Ok(write().map_err(files::failed("write", path))?)
}
