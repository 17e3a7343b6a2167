//! `migrate`

use std::{fs, io::Write, path::PathBuf, sync::Arc, time::Duration};

use indicatif::ProgressBar;
use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{
    Cli, Error, Outcome,
    connect::{self, Cluster},
    output::{self, counted},
    sources::{Sources, Switches},
};
use crate::{
    cluster::{
        api,
        migrate::{Migration, Survey},
    },
    engine::{Route, object_name},
    files,
    problem::{Problem, Problems},
    yaml,
};

/// A manager that wrote this lately is probably still running.
const RECENT: SignedDuration = SignedDuration::from_hours(7 * 24);
const SHOWN_OBJECTS: usize = 50;

/// Rewrite stored objects in the storage version, and make a version safe to remove
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hubspoke migrate backups.example.com -c conversion.yaml
  hubspoke migrate backups.example.com -c conversion.yaml --retire v1 --dry-run")]
pub(super) struct Arguments {
    /// The CRD
    #[arg(value_name = "CRD_NAME")]
    crd: String,
    #[command(flatten)]
    sources: Sources,
    /// Also move this version's managedFields to the storage version, and remove the data kept for it
    #[arg(long, value_name = "VERSION")]
    retire: Option<String>,
    /// Accept the loss of values that only the retired version can hold
    #[arg(long, requires = "retire")]
    yes: bool,
    /// Where to save the objects that lose values; `-` is standard output. By default a new file here
    #[arg(long, value_name = "FILE", requires = "retire")]
    backup: Option<PathBuf>,
    /// Report, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// How long API servers get to adopt the storage version
    #[arg(long, value_name = "D", default_value = "10s", value_parser = connect::duration)]
    wait: Duration,
    /// Objects a second
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    rate: u32,
    /// Objects under way at once
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..))]
    concurrency: u16,
    #[command(flatten)]
    cluster: Cluster,
}

pub(super) async fn run(cli: &Cli, arguments: &Arguments) -> Outcome {
    let (name, mut configuration) = (
        &arguments.crd,
        arguments.sources.load(cli, &Switches::default())?,
    );
    let known: Vec<String> = configuration
        .definitions
        .iter()
        .map(|definition| definition.crd.clone())
        .collect();
    configuration
        .definitions
        .retain(|definition| definition.crd == *name);
    if configuration.definitions.is_empty() {
        return Err(Problem::new(format!("there are no rules for {name}"))
            .suggest(name, known.iter().map(String::as_str))
            .into());
    }
    let client = arguments.cluster.client().await?;
    let crds = api::api(&client, &api::crds(), None);
    let live = api::patiently(|| crds.get(name))
        .await
        .map_err(|error| format!("cannot read the CRD: {}", api::explain(&error)))?;
    let generation = live.metadata.generation;
    let bound = configuration.bind(&[Arc::new(api::parse_crd(live)?)]);
    let route = bound
        .converter
        .routes()
        .next()
        .ok_or("the CRD could not be read")?;
    let storage = route
        .crd
        .versions
        .iter()
        .find(|version| version.storage && version.served)
        .ok_or("the storage version must be served")?;
    if let Some(retired) = &arguments.retire {
        can_retire(route, retired, &storage.name)?;
        // Ownership is translated by the rules, so they must fit.
        Problems::check(bound.gaps.clone())?;
    }
    let (retired, concurrency) = (arguments.retire.as_deref(), arguments.concurrency.into());
    let migration = Migration {
        client: &client,
        route,
        storage: &storage.name,
        retired,
        rate: arguments.rate,
        concurrency,
    };

    let survey = if retired.is_some() || arguments.dry_run {
        migration.survey().await?
    } else {
        Survey::default()
    };
    retired.iter().for_each(|retired| show(&survey, retired));
    if arguments.dry_run {
        let retiring = retired.map_or(String::new(), |retired| {
            format!(", and take {retired} out of {} of them", survey.affected)
        });
        output::print(format!(
            "Would rewrite {} in {}{retiring}. Nothing was written.\n",
            counted(survey.objects, "object"),
            storage.name
        ))?;
        return next_steps(route, retired, true).map(|()| survey.obstacles.is_empty());
    }
    if !survey.losses.is_empty() {
        if !arguments.yes {
            return Err("nothing was changed; add --yes to accept the loss above".into());
        }
        save(&survey, arguments)?;
    }

    output::say(format!(
        "Waiting {:?} for every API server to store {}",
        arguments.wait, storage.name
    ));
    tokio::time::sleep(arguments.wait).await;
    let bar = ProgressBar::no_length();
    let tally = migration
        .rewrite_all(&survey, |done, total| {
            bar.update(|state| (state.set_len(total), state.set_pos(done)).0)
        })
        .await;
    bar.finish_and_clear();
    let tally = tally?;
    let deleted = if tally.deleted > 0 {
        format!(" {} had been deleted meanwhile.", tally.deleted)
    } else {
        String::new()
    };
    output::print(format!(
        "Rewrote {} in {}.{deleted}\n",
        counted(tally.rewritten, "object"),
        storage.name
    ))?;
    if let Some(first) = tally.changed.iter().min() {
        let changed = counted(tally.changed.len(), "object");
        output::warn(format!(
            "a default or an admission webhook raised the generation of {changed}, such as {first}"
        ));
    }
    if !tally.failed.is_empty() {
        output::print(output::table(
            &tally
                .failed
                .iter()
                .map(|(name, reason)| vec![name.clone(), reason.clone()])
                .collect::<Vec<_>>(),
        ))?;
        return Err(format!(
            "{} failed, so storedVersions is as it was",
            counted(tally.failed.len(), "object")
        )
        .into());
    }
    migration.trim(generation).await?;
    output::print(format!("storedVersions is now [{}].\n", storage.name))?;
    next_steps(route, retired, false).map(|()| true)
}

fn can_retire(route: &Route, retired: &str, storage: &str) -> Result<(), Problem> {
    let refuse = |why: String, help: &str| {
        Err(Problem::new(format!("cannot retire {retired}: {why}")).with_help(help))
    };
    if route.crd.version(retired).is_none() {
        return refuse(
            format!("{} has no such version", route.crd.name),
            "if it is already removed, put it back with `served: false` first",
        );
    }
    if retired == storage {
        return refuse(
            "it is the storage version".to_owned(),
            "make another version the storage version first",
        );
    }
    match route.spokes.iter().find(|spoke| spoke.parent == retired) {
        Some(spoke) => refuse(
            format!("{} converts through it", spoke.version),
            "write rules that do without it first, and ship them",
        ),
        None => Ok(()),
    }
}

fn show(survey: &Survey, retired: &str) {
    let is_recent = |time: &str| {
        time.parse::<Timestamp>()
            .is_ok_and(|time| Timestamp::now().duration_since(time) < RECENT)
    };
    for (manager, time) in survey.writers.iter().filter(|(_, time)| is_recent(time)) {
        output::warn(format!(
            "{manager:?} wrote through {retired} at {time}; it must move to another version"
        ));
    }
    survey
        .obstacles
        .iter()
        .for_each(|(name, reason)| output::warn(format!("{name}: {reason}")));
    if !survey.losses.is_empty() {
        output::warn(format!(
            "{} would lose values that only {retired} can hold:",
            counted(survey.losses.len(), "object")
        ));
    }
    // Paths alone, since a Job's output is a log. The saved file has the values.
    for (object, lost) in survey.losses.values().take(SHOWN_OBJECTS) {
        output::say(format!(
            "  {}: {}",
            object_name(object),
            lost.iter()
                .map(|(path, _)| path.as_str())
                .collect::<Vec<_>>()
                .join(", ")
        ));
    }
    let mut counts = std::collections::BTreeMap::<&str, usize>::new();
    survey
        .losses
        .values()
        .skip(SHOWN_OBJECTS)
        .flat_map(|(_, lost)| lost)
        .for_each(|(path, _)| *counts.entry(path).or_default() += 1);
    counts
        .iter()
        .for_each(|(path, count)| output::say(format!("  and {count} more: {path}")));
}

/// An existing file is never replaced: it may be all that is left of an interrupted run's objects.
fn save(survey: &Survey, arguments: &Arguments) -> Result<(), Error> {
    let documents = survey
        .losses
        .values()
        .map(|(object, _)| Ok(format!("---\n{}", yaml::to_string(&object.to_value())?)));
    let text = documents.collect::<Result<String, Problem>>()?;
    let path = arguments.backup.clone().unwrap_or_else(|| {
        format!(
            "{}-{}.yaml",
            arguments.crd,
            Timestamp::now().strftime("%Y%m%d-%H%M%S%.3f")
        )
        .into()
    });
    if files::is_stdin(&path) {
        return output::print(text);
    }
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let written = options
        .append(true)
        .create(true)
        .open(&path)
        .and_then(|mut file| {
            file.write_all(text.as_bytes())
                .and_then(|()| file.sync_all())
        });
    written.map_err(files::failed("write", &path))?;
    output::say(format!("Saved those objects to {}", path.display()));
    Ok(())
}

fn next_steps(route: &Route, retired: Option<&str>, is_dry: bool) -> Result<(), Error> {
    let Some(retired) = retired else {
        return output::print("Before you remove a version, run this with --retire VERSION.\n");
    };
    let remove = format!("Remove {retired} from the CRD, and then from the rules.");
    let steps = match route
        .crd
        .version(retired)
        .is_some_and(|version| version.served)
    {
        true => format!(
            "1. Set `served: false` on {retired}.\n2. Run this again, since a late write brings an entry back.\n3. {remove}"
        ),
        false => remove,
    };
    output::print(format!(
        "{}\n{steps}\n",
        if is_dry {
            "After a real run it would be safe to:"
        } else {
            "It is now safe to:"
        }
    ))
}
