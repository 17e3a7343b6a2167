//! The ConfigMap that holds the rules that last served, for pods that start while theirs are bad.

use std::{collections::BTreeMap, time::Duration};

use futures_util::{StreamExt, stream::BoxStream};
use kube::{
    Client,
    api::{ApiResource, DynamicObject, Patch},
};
use serde_json::json;
use tokio::sync::watch;

use super::{
    api::{self, Trouble},
    watch_one,
};

const CALL_TIMEOUT: Duration = Duration::from_secs(10);
const RETRY_DELAY: Duration = Duration::from_secs(5);

/// The texts of rule files, by names that sort in the order of loading.
pub(crate) type RuleFiles = BTreeMap<String, String>;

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
                () = tokio::time::sleep(RETRY_DELAY), if is_due => {}
            }
            let wanted = serving.borrow().clone();
            if let (true, Some(stored), Some(wanted)) = (is_due, &stored, wanted) {
                is_due = *stored != wanted && self.store(&wanted).await.is_err();
            }
        }
    }

    fn watch(&self) -> BoxStream<'static, Result<RuleFiles, Trouble>> {
        let changes = watch_one(&self.client, &resource(), Some(&self.namespace), &self.name);
        changes.map(|news| news.map(files_of)).boxed()
    }

    /// An apply removes the files that we stored before, and can be allowed by name.
    async fn store(&self, files: &RuleFiles) -> Result<(), Trouble> {
        let metadata = json!({"name": self.name});
        let body =
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": files});
        let maps = api::api(&self.client, &resource(), Some(&self.namespace));
        let parameters = api::patch_params().force();
        let patch = Patch::Apply(body);
        let write = tokio::time::timeout(CALL_TIMEOUT, maps.patch(&self.name, &parameters, &patch));
        let unanswered = |elapsed| Err(kube::Error::Service(Box::new(elapsed)));
        match write.await.unwrap_or_else(unanswered) {
            Ok(_) => Ok(()),
            Err(error) => Err(api::report(
                "create or patch",
                "configmaps",
                &self.name,
                &error,
            )),
        }
    }
}

fn resource() -> ApiResource {
    api::resource("v1", "ConfigMap", "configmaps")
}

fn files_of(map: Option<DynamicObject>) -> RuleFiles {
    let data = map.and_then(|mut map| map.data.get_mut("data").map(serde_json::Value::take));
    data.and_then(|data| serde_json::from_value(data).ok())
        .unwrap_or_default()
}
