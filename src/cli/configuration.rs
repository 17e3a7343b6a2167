//! What `-c` names, joined with what the binary brings.

use std::{path::PathBuf, sync::Arc};

use super::{Cli, Error, files, output};
use crate::{
    admission::{Admission, AdmissionBuilder},
    converter::{Converter, Definition},
    problem::{Problem, Problems},
    rules::Rules,
    schema::Crd,
};

#[derive(Clone, Default, clap::Args)]
pub(super) struct Sources {
    /// A YAML or JSON file, or a folder of them, with rules and CRDs; `-` is standard input
    #[arg(short = 'c', long = "config", value_name = "PATH")]
    pub(super) paths: Vec<PathBuf>,
}

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Admission plugins")]
pub(super) struct Switches {
    /// Plugins to turn on, such as hubspoke-guard
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub(super) enable_plugins: Vec<String>,
    /// Plugins to turn off
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub(super) disable_plugins: Vec<String>,
    /// Plugins that run first, in this order
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub(super) plugin_order: Vec<String>,
}

/// A configuration without mistakes, not yet held against its CRDs.
pub(super) struct Configuration {
    pub(super) definitions: Vec<Arc<Definition>>,
    pub(super) crds: Vec<Arc<Crd>>,
    /// Our documents, in the order in which they were read.
    pub(super) documents: Vec<crate::yaml::Tree>,
    pairs: Arc<[crate::yaml::Tree]>,
    admission: Admission,
}

/// A configuration at work.
pub(super) struct Bound {
    pub(super) converter: Converter,
    pub(super) admission: Admission,
    /// What only the rules or only a CRD has.
    pub(super) gaps: Vec<Problem>,
}

impl Sources {
    pub(super) fn load(&self, cli: &Cli, switches: &Switches) -> Result<Configuration, Error> {
        let (configuration, problems) = self.load_anyway(cli, switches)?;
        Problems::check(problems)?;
        Ok(configuration)
    }

    /// As much as can be loaded, and the mistakes in the rest.
    pub(super) fn load_anyway(
        &self,
        cli: &Cli,
        switches: &Switches,
    ) -> Result<(Configuration, Vec<Problem>), Error> {
        let (mut rules, mut problems) = (Rules::default(), Vec::new());
        for path in files::expand(&self.paths, false)? {
            match Rules::from_file(
                &files::name(&path),
                &files::read(&path, files::MAX_YAML_MIB)?,
            ) {
                Ok(read) => rules.extend(read),
                Err(found) => problems.extend(found.iter().cloned()),
            }
        }
        let conversion = cli.conversion.clone().rules(rules.clone());
        let definitions = conversion.definitions(&mut problems);
        let unbound = Converter::bind(&definitions, &[], &mut Vec::new());
        let admission = switches
            .apply(cli.admission.clone().rules(rules.clone()))
            .assemble(&unbound, &mut problems);
        if problems.is_empty() && definitions.is_empty() && admission.all.is_empty() {
            let problem = Problem::new("there is no Conversion or Admission document");
            problems.push(
                problem.with_help(
                    "name a file or folder with -c; `scaffold CRD_FILE` drafts the rules",
                ),
            );
        }
        let pairs = conversion.rules.of_kind("Pair").cloned().collect();
        rules.documents.retain(|tree| tree.text("kind") != "Pair");
        Ok((
            Configuration {
                definitions,
                crds: conversion.rules.crds,
                documents: rules.documents,
                pairs,
                admission,
            },
            problems,
        ))
    }

    /// For commands that work offline, where a missing CRD will not turn up later.
    pub(super) fn offline(&self, cli: &Cli, switches: &Switches) -> Result<Bound, Error> {
        let bound = self.load(cli, switches)?.bind(&[]);
        if bound.converter.routes().next().is_none() && bound.admission.enabled.is_empty() {
            Problems::check(bound.gaps.clone())?;
        }
        bound.gaps.iter().for_each(output::warn);
        Ok(bound)
    }
}

impl Switches {
    fn apply(&self, mut builder: AdmissionBuilder) -> AdmissionBuilder {
        if !self.plugin_order.is_empty() {
            builder = builder.order(&self.plugin_order);
        }
        let builder = self
            .enable_plugins
            .iter()
            .fold(builder, |builder, name| builder.enable(name));
        self.disable_plugins
            .iter()
            .fold(builder, |builder, name| builder.disable(name))
    }
}

impl Configuration {
    /// A `live` CRD takes the place of one that was read from a file.
    pub(super) fn bind(&self, live: &[Arc<Crd>]) -> Bound {
        let (mut gaps, crds) = (Vec::new(), [&self.crds[..], live].concat());
        let converter = Converter {
            pairs: Arc::clone(&self.pairs),
            ..Converter::bind(&self.definitions, &crds, &mut gaps)
        };
        let admission = Admission {
            converter: converter.clone(),
            ..self.admission.clone()
        };
        admission.gaps(&crds, &mut gaps);
        gaps.extend(self.crds.iter().filter_map(|crd| self.overridden(crd)));
        Problems::tidy(&mut gaps);
        Bound {
            converter,
            admission,
            gaps,
        }
    }

    /// A file may replace a CRD of the binary's, but which of two files was meant is a guess.
    fn overridden(&self, crd: &Crd) -> Option<Problem> {
        let used = self.crds.iter().rfind(|other| other.name == crd.name)?;
        let outline = |crd: &Crd| -> Vec<_> {
            crd.versions
                .iter()
                .map(|version| (version.name.clone(), version.storage, version.schema.shape))
                .collect()
        };
        let (here, there) = crd
            .position
            .as_ref()
            .zip(used.position.as_ref())
            .filter(|_| outline(crd) != outline(used))?;
        let problem = Problem::new(format!(
            "the CRD {} is defined again, differently, at {there}",
            crd.name
        ));
        Some(
            problem
                .at(here)
                .with_help("the later one is used; name only one of the files with -c"),
        )
    }

    /// The configured CRDs that no file supplied.
    pub(super) fn lacking(&self) -> Vec<String> {
        let names = self
            .definitions
            .iter()
            .map(|definition| definition.crd.clone());
        names
            .filter(|name| self.crds.iter().all(|crd| crd.name != *name))
            .collect()
    }

    pub(super) fn admission(&self) -> &Admission {
        &self.admission
    }
}
