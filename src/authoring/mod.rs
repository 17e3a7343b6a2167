//! Tools for the author of a conversion: prove it, explain it, draft it.

mod check;
pub(crate) mod compare;
pub(crate) mod fates;
mod generate;
mod hidden;
mod joins;
mod json_schema;
mod laws;
mod lints;
pub(crate) mod lists;
mod matching;
#[cfg(test)]
mod properties;
mod refusals;
#[cfg(feature = "cli")]
pub(crate) mod rewriter;
mod samples;
pub(crate) mod scaffold;
mod types;

pub(crate) use check::Findings;
pub(crate) use generate::example;
pub(crate) use json_schema::json_schema;
