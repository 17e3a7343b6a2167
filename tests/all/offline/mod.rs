mod admission;
mod check;
mod convert;
mod engine;
mod files;
mod rules;
mod server;
mod shipped;
mod upstream;

use hubspoke::{Converter, Problems, Rules};
use serde_json::Value;

use crate::support::{thing_crd, thing_rules};

fn things(rules: &str, schemas: &[Value]) -> Result<Converter, Problems> {
    Converter::builder()
        .rules(Rules::from_yaml(&thing_rules(rules))?)
        .crd(thing_crd(schemas))
        .build()
}
