//! Converts one manifest, and says what that costs.
//!
//! A manifest usually goes without our annotations, so here a conversion can lose values. They are
//! found by converting the result back, and seeing what is missing.

use super::HiddenValues;
use crate::{
    authoring::{
        compare::{exact, losses},
        refusals::new_refusals,
    },
    engine::{Report, Route, Version, lossless, object_name, split_api_version},
    json::{Node, Pattern, Step},
    problem::Problem,
    schema::Schema,
    yaml::Tree,
};

/// How much of a value a warning quotes.
const MAX_QUOTED_CHARS: usize = 80;

/// An object on its way to another version.
pub(super) struct Manifest<'a> {
    /// The same object, with the positions that warnings point at.
    pub(super) tree: &'a Tree,
    pub(super) object: &'a Node,
    pub(super) route: &'a Route,
    pub(super) to: &'a Version,
}

impl Manifest<'_> {
    /// Adds a warning for each value that is lost, and for each that the API server would refuse.
    pub(super) fn convert(
        &self,
        hidden_values: HiddenValues,
        warnings: &mut Vec<Problem>,
    ) -> Result<Node, Problem> {
        let mut report = Report::default();
        let annotated = self.run(self.object, &self.to.api_version, &mut report)?;
        let mut converted = match hidden_values {
            HiddenValues::Keep => annotated.clone(),
            HiddenValues::Drop => lossless::without_kept(&annotated, None),
        };

        let own_version = self.tree.text("apiVersion");
        let returned = self.run(&converted, own_version, &mut Report::default())?;
        for (path, value) in losses(self.object, &returned) {
            let cause = self.cause_of_loss(&path, value, &returned, &report);
            let what = exact(&path) + &cause;
            warnings.push(self.cannot_hold(self.tree.nearest(&path), &what));
        }
        if hidden_values == HiddenValues::Drop {
            self.warn_of_dropped_annotations(&annotated, warnings);
        }
        for refusal in new_refusals(self.object, self.own_schema(), &converted, &self.to.schema) {
            warnings.push(self.tree.problem(format!(
                "{}: {} would refuse {}: {}",
                object_name(self.object),
                self.to.name,
                exact(&refusal.path),
                refusal.reason
            )));
        }

        // The engine gives every object `metadata`, which a patch may do without.
        let is_empty = converted
            .get("metadata")
            .is_some_and(Node::is_empty_container);
        if is_empty && self.object.get("metadata").is_none() {
            converted.remove("metadata");
        }
        Ok(converted)
    }

    fn run(&self, object: &Node, api_version: &str, report: &mut Report) -> Result<Node, Problem> {
        let result = self.route.convert(object, api_version, report);
        result.map_err(|failure| self.tree.problem(failure.to_string()))
    }

    /// What follows the path in the warning. Nothing does if the target simply has no such field.
    fn cause_of_loss(
        &self,
        path: &[Step],
        value: &Node,
        returned: &Node,
        report: &Report,
    ) -> String {
        let field = Pattern::of_path(path);
        if let Some(note) = report.unconvertible.iter().find(|note| note.path == field) {
            return format!(": {}", note.explanation());
        }
        let Some(schema) = self.own_schema().find(path) else {
            return ", which its own version does not declare either".to_owned();
        };
        if !schema.of_type.admits(value.token()) {
            return format!(": its type should be {}", schema.of_type.name());
        }
        match returned.find(path) {
            Some(back) => format!(
                " exactly: it would come back as {:.MAX_QUOTED_CHARS$}",
                back.compact()
            ),
            None => String::new(),
        }
    }

    /// An exported object can bring values of a third version along, in annotations.
    fn warn_of_dropped_annotations(&self, annotated: &Node, warnings: &mut Vec<Problem>) {
        for (key, version, record) in lossless::decode_all(self.object) {
            let is_still_kept = annotated.at(&["metadata", "annotations", key]).is_some();
            if is_still_kept
                && let Some(record) = record
                && record.holds_a_value()
            {
                let path = exact(&record.path);
                let what = format!("{path} of {version}, which is in an annotation");
                warnings.push(self.cannot_hold(self.tree, &what));
            }
        }
    }

    fn cannot_hold(&self, place: &Tree, what: &str) -> Problem {
        let name = object_name(self.object);
        place.problem(format!("{name}: {} cannot hold {what}", self.to.name))
    }

    fn own_schema(&self) -> &Schema {
        let (_, version) = split_api_version(self.tree.text("apiVersion"));
        // An unknown version has failed the conversion before this is asked.
        &self.route.version(version).unwrap_or(self.to).schema
    }
}
