//! What retiring a version would cost.

use std::collections::BTreeMap;

use super::Migration;
use crate::{
    authoring::compare::{exact, losses},
    engine::{Report, lossless, object_name},
    json::Node,
    ownership,
    problem::Problem,
};

/// An object in the retired version, and each path and value that it would lose.
type Loss = (Node, Vec<(String, String)>);

#[derive(Default)]
pub(crate) struct Survey {
    pub(crate) objects: usize,
    /// How many have entries in managedFields at the retired version, or data kept for it.
    pub(crate) affected: usize,
    /// By uid.
    pub(crate) losses: BTreeMap<String, Loss>,
    /// When each manager last wrote through the retired version.
    pub(crate) writers: BTreeMap<String, String>,
    /// Objects that cannot be looked at in the retired version, with the reason.
    pub(crate) obstacles: Vec<(String, String)>,
}

pub(super) fn uid(object: &Node) -> &str {
    object
        .at(&["metadata", "uid"])
        .and_then(Node::as_str)
        .unwrap_or_default()
}

impl Migration<'_> {
    /// Only reads.
    pub(crate) async fn survey(&self) -> Result<Survey, Problem> {
        let (mut pages, mut survey) = (self.pages(), Survey::default());
        while let Some(page) = pages.next().await {
            for object in page.map_err(|error| self.unlistable(&error))? {
                self.examine(&object, &mut survey);
            }
        }
        Ok(survey)
    }

    fn examine(&self, object: &Node, survey: &mut Survey) {
        survey.objects += 1;
        let text = |entry: &Node, name: &str| {
            entry
                .get(name)
                .and_then(Node::as_str)
                .unwrap_or_default()
                .to_owned()
        };
        for entry in self.retired_entries(object) {
            let last = survey.writers.entry(text(entry, "manager")).or_default();
            *last = text(entry, "time").max(last.clone());
        }
        survey.affected += usize::from(self.is_affected(object));
        match self.losses(object) {
            Ok(Some(lost)) => _ = survey.losses.insert(uid(object).to_owned(), lost),
            Ok(None) => {}
            Err(reason) => survey.obstacles.push((object_name(object), reason)),
        }
    }

    fn retired_entries<'n>(&self, object: &'n Node) -> Vec<&'n Node> {
        let api_version = self
            .retired
            .map(|version| Node::string(format!("{}/{version}", self.route.crd.group)));
        ownership::entries(object)
            .iter()
            .filter(|entry| {
                api_version.is_some() && entry.get("apiVersion") == api_version.as_ref()
            })
            .collect()
    }

    pub(super) fn retired_keys<'n>(&self, object: &'n Node) -> Vec<&'n str> {
        lossless::decode_all(object)
            .into_iter()
            .filter(|(_, owner, _)| Some(*owner) == self.retired)
            .map(|(key, ..)| key)
            .collect()
    }

    pub(super) fn is_affected(&self, object: &Node) -> bool {
        !self.retired_entries(object).is_empty() || !self.retired_keys(object).is_empty()
    }

    /// The object in the retired version, and the values that it has there only thanks to annotations.
    pub(super) fn losses(&self, object: &Node) -> Result<Option<Loss>, String> {
        let Some(retired) = self
            .retired
            .filter(|_| !self.retired_keys(object).is_empty())
        else {
            return Ok(None);
        };
        let to = &self
            .route
            .version(retired)
            .map_err(|error| error.to_string())?
            .api_version;
        let view = |object: &Node| {
            self.route
                .convert(object, to, &mut Report::default())
                .map_err(|failure| failure.to_string())
        };
        let (with, without) = (
            view(object)?,
            view(&lossless::without_kept(object, Some(retired)))?,
        );
        let lost = losses(&with, &without)
            .into_iter()
            .map(|(path, value)| (exact(&path), value.compact()));
        // An annotation that could not be restored may hold real data that nothing shows.
        let unrestored = self.retired_keys(&with).into_iter().filter_map(|key| {
            Some((
                key.to_owned(),
                with.at(&["metadata", "annotations", key])?.compact(),
            ))
        });
        let lost: Vec<_> = lost.chain(unrestored).collect();
        Ok((!lost.is_empty()).then(|| (with.clone(), lost)))
    }
}
