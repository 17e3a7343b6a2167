//! `manifests`

mod base;
mod chart;

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{
    Cli, Error, Outcome, output,
    sources::{Sources, Switches},
};
use crate::{
    cluster::last_good::RuleFiles, config::Configuration, files, install::Install,
    problem::Problem, schema::names, yaml,
};

const MAX_CONFIG_MAP_BYTES: usize = 1024 * 1024;

/// Write the kustomization, CRD patches and Helm chart that install a configuration
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  hubspoke manifests -c conversion.yaml --out deploy/webhook --namespace my-system"
)]
pub(super) struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// The folder to write to. Files of an earlier run are replaced
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The namespace to install in. It must exist
    #[arg(long, value_name = "NS", default_value = "hubspoke-system", value_parser = namespace)]
    namespace: String,
    /// The name of the Service, and the start of the other names
    #[arg(long, default_value = "hubspoke", value_parser = name)]
    name: String,
    /// The image, as built from the Dockerfile
    #[arg(long, value_name = "REF", default_value = concat!("hubspoke:", env!("CARGO_PKG_VERSION")))]
    image: String,
    /// The cluster's version, such as 1.29. Before 1.30 there is no policy. The chart asks the cluster
    #[arg(long, value_name = "VERSION", value_parser = minor_version)]
    kubernetes_version: Option<u32>,
    #[command(flatten)]
    switches: Switches,
}

fn namespace(text: &str) -> Result<String, &'static str> {
    names::is_dns_label(text)
        .then(|| text.to_owned())
        .ok_or("expected at most 63 lower-case letters, digits and `-`")
}

fn name(text: &str) -> Result<String, &'static str> {
    namespace(text).and_then(|name| {
        text.starts_with(char::is_alphabetic)
            .then_some(name)
            .ok_or("a Service's name starts with a letter")
    })
}

/// The 29 of `1.29`, `v1.29.4` or `1.29.4-eks-1`.
fn minor_version(text: &str) -> Result<u32, &'static str> {
    let rest = text.trim_start_matches('v').strip_prefix("1.");
    let minor = rest.and_then(|rest| rest.split(['.', '+', '-']).next()?.parse().ok());
    minor.ok_or("expected a version such as 1.29")
}

/// What the files are made from.
struct Plan<'a> {
    arguments: &'a Arguments,
    crds: Vec<&'a str>,
    /// The ConfigMap's keys and texts.
    rules: RuleFiles,
    configuration: &'a Configuration,
    objects: Install,
}

impl Plan<'_> {
    /// The image comes last, as it alone can hold any text.
    fn fill(&self, template: &str) -> String {
        let Arguments {
            name,
            namespace,
            image,
            ..
        } = self.arguments;
        template
            .replace("__NAMESPACE__", namespace)
            .replace("__NAME__", name)
            .replace("__IMAGE__", &serde_json::json!(image).to_string())
    }
}

/// A list, to follow a key and its colon.
fn block<T: serde::Serialize>(items: &[T], indent: usize) -> Result<String, Error> {
    if items.is_empty() {
        return Ok(" []".to_owned());
    }
    Ok(yaml::to_string(&items)?
        .lines()
        .map(|line| format!("\n{:indent$}{line}", ""))
        .collect())
}

pub(super) fn run(cli: &Cli, arguments: &Arguments) -> Outcome {
    let configuration = arguments.sources.load(cli, &arguments.switches)?;
    let mut objects = Install::new(&arguments.namespace, &arguments.name);
    if let Some(minor) = arguments.kubernetes_version {
        objects = objects.kubernetes_minor(minor);
    }
    let plan = Plan {
        arguments,
        crds: configuration.crd_names().collect(),
        rules: configuration.rule_files()?,
        configuration: &configuration,
        objects,
    };
    if plan
        .rules
        .iter()
        .map(|(name, text)| name.len() + text.len())
        .sum::<usize>()
        > MAX_CONFIG_MAP_BYTES
    {
        return Err("the rules take more than a ConfigMap's 1 MiB".into());
    }
    let all = [base::files(&plan)?, chart::files(&plan)?].concat();
    let kustomization = fs::read_to_string(arguments.out.join("kustomization.yaml"));
    let is_ours =
        kustomization.is_ok_and(|text| text.starts_with("# Written by `hubspoke manifests`"));
    if let Some((path, _)) = all
        .iter()
        .find(|(path, _)| !is_ours && arguments.out.join(path).exists())
    {
        return Err(format!(
            "{} is not from an earlier run; choose another folder",
            arguments.out.join(path).display()
        )
        .into());
    }
    if configuration.lacking().is_empty() {
        configuration.bind(&[]).gaps.iter().for_each(output::warn);
    }
    warn_of_lost_crds(&plan);
    for (path, text) in all {
        let path = arguments.out.join(path);
        fs::create_dir_all(path.parent().unwrap_or(&arguments.out))
            .and_then(|()| fs::write(&path, text))
            .map_err(files::failed("write", &path))?;
    }

    let out = &arguments.out;
    output::say(format!(
        "Wrote {}. Install it in the namespace {}, which must exist:",
        out.display(),
        arguments.namespace
    ));
    output::print(format!("kubectl apply -k {}\n", shell_word(out)))?;
    if !plan.crds.is_empty() {
        output::say(format!(
            "A kustomization that owns the CRDs lists {} under `components`. Otherwise patch them:",
            out.join("crds").display()
        ));
    }
    for name in &plan.crds {
        let patch = shell_word(&out.join(format!("patches/{name}.json")));
        output::print(format!(
            "kubectl patch crd {name} --type=merge --patch-file {patch}\n"
        ))?;
    }
    Ok(true)
}

/// An earlier run leaves a patch for each of its CRDs. The server refuses rules that forget one, but
/// these manifests also take away its permission to read that CRD.
fn warn_of_lost_crds(plan: &Plan<'_>) {
    let patches = files::expand(&[plan.arguments.out.join("patches")], false);
    for patch in patches.iter().flatten().filter(|patch| patch.is_file()) {
        let crd = patch.file_stem().unwrap_or_default().to_string_lossy();
        if !plan.crds.contains(&&*crd) {
            let problem = Problem::new(format!(
                "the rules no longer have {crd}, and applying this ends its conversion"
            ));
            let help = format!(
                "if that is meant, take our Service out of the CRD first, and delete {}",
                patch.display()
            );
            output::warn(problem.with_help(help));
        }
    }
}

fn shell_word(path: &Path) -> String {
    output::shell_word(&path.display().to_string())
}
