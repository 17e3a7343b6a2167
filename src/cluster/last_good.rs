//! The ConfigMap that holds the rules that last served, for pods that start while theirs are bad.
//!
//! A running replica refuses bad rules and keeps those that it has. Without this copy, a pod that
//! restarted then would have none, and could not serve.

use std::time::Duration;

use futures_util::{StreamExt, stream::BoxStream};
use kube::{
    Client,
    api::{ApiResource, DynamicObject, Patch},
};
use serde_json::json;
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

use super::{
    api::{self, Trouble},
    watch_one,
};
use crate::config::RuleFiles;

/// A write that hangs would keep later rules from being stored.
const CALL_TIMEOUT: Duration = Duration::from_secs(10);
/// Nothing waits for the copy, so a write that failed is repeated at leisure.
const RETRY_DELAY: Duration = Duration::from_secs(5);

/// Where the ConfigMap is.
#[derive(Clone)]
pub(crate) struct LastGood {
    pub(crate) client: Client,
    pub(crate) namespace: String,
    pub(crate) name: String,
}

impl LastGood {
    pub(crate) fn default_name(service: &str) -> String {
        format!("{service}-last-good")
    }

    /// What it holds, once the API server says. Nothing, if it is missing or may not be read.
    pub(crate) async fn read(&self) -> RuleFiles {
        let mut changes = self.watch();
        loop {
            match changes.next().await {
                Some(Ok(files)) => return files,
                Some(Err(Trouble::Failed { .. })) => {}
                Some(Err(Trouble::Forbidden { .. })) | None => return RuleFiles::new(),
            }
        }
    }

    /// Stores the rules each time they change, and again if the ConfigMap is emptied. What another
    /// replica has stored since is left alone: its rules are as good, and may be newer.
    pub(crate) async fn keep(self, mut serving: watch::Receiver<Option<RuleFiles>>) {
        let mut changes = self.watch();
        let mut stored = None;
        let mut is_due = false;
        loop {
            tokio::select! {
                Some(news) = changes.next() => if let Ok(files) = news {
                    is_due |= files.is_empty();
                    stored = Some(files);
                },
                Ok(()) = serving.changed() => is_due = true,
                () = sleep(RETRY_DELAY), if is_due => {}
            }
            let wanted = serving.borrow().clone();
            if is_due
                && let Some(stored) = &stored
                && let Some(wanted) = wanted
                && (*stored == wanted || self.store(&wanted).await.is_ok())
            {
                is_due = false;
            }
        }
    }

    fn watch(&self) -> BoxStream<'static, Result<RuleFiles, Trouble>> {
        let changes = watch_one(&self.client, &resource(), Some(&self.namespace), &self.name);
        changes.map(|news| news.map(files_of)).boxed()
    }

    /// An apply removes the files that we stored before, and can be allowed by name.
    async fn store(&self, files: &RuleFiles) -> Result<(), Trouble> {
        let patch = Patch::Apply(json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": self.name},
            "data": files,
        }));
        let maps = api::api(&self.client, &resource(), Some(&self.namespace));
        let params = api::patch_params().force();
        let error = match timeout(CALL_TIMEOUT, maps.patch(&self.name, &params, &patch)).await {
            Ok(Ok(_)) => return Ok(()),
            Ok(Err(error)) => error,
            Err(elapsed) => kube::Error::Service(Box::new(elapsed)),
        };
        Err(api::report(
            "create or patch",
            "configmaps",
            &self.name,
            &error,
        ))
    }
}

fn resource() -> ApiResource {
    api::resource("v1", "ConfigMap", "configmaps")
}

fn files_of(map: Option<DynamicObject>) -> RuleFiles {
    if let Some(mut map) = map
        && let Some(data) = map.data.get_mut("data")
    {
        return serde_json::from_value(data.take()).unwrap_or_default();
    }
    RuleFiles::new()
}
