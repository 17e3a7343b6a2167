//! The flags that say where the configuration is, and which plugins are on.

use std::path::PathBuf;

use super::{Cli, Error, output};
use crate::{
    admission::AdmissionBuilder,
    config::{Bound, Configuration, Setup},
    problem::Problems,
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
    /// Plugins to turn on
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub(super) enable_plugins: Vec<String>,
    /// Plugins to turn off, such as hubspoke-guard
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub(super) disable_plugins: Vec<String>,
    /// Plugins that run first, in this order
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub(super) plugin_order: Vec<String>,
}

impl Sources {
    /// What `-c` names, joined with what the binary brings.
    pub(super) fn setup(&self, cli: &Cli, switches: &Switches) -> Setup {
        Setup {
            conversion: cli.conversion.clone(),
            admission: switches.apply(cli.admission.clone()),
            paths: self.paths.clone(),
        }
    }

    pub(super) fn load(&self, cli: &Cli, switches: &Switches) -> Result<Configuration, Problems> {
        self.setup(cli, switches).load()
    }

    /// For commands that work offline, where a missing CRD will not turn up later.
    pub(super) fn offline(&self, cli: &Cli, switches: &Switches) -> Result<Bound, Error> {
        let bound = self.load(cli, switches)?.bind(&[]);
        let has_work =
            bound.converter.routes().next().is_some() || !bound.admission.enabled.is_empty();
        // With nothing to run, the gaps are the reason. Otherwise what does fit can still be used.
        if !has_work {
            Problems::check(bound.gaps.clone())?;
        }
        for gap in &bound.gaps {
            output::warn(gap);
        }
        Ok(bound)
    }
}

impl Switches {
    fn apply(&self, mut builder: AdmissionBuilder) -> AdmissionBuilder {
        if !self.plugin_order.is_empty() {
            builder = builder.order(&self.plugin_order);
        }
        for name in &self.enable_plugins {
            builder = builder.enable(name);
        }
        for name in &self.disable_plugins {
            builder = builder.disable(name);
        }
        builder
    }
}
