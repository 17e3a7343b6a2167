//! Lists a kind across all namespaces, a page at a time.

use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, ListParams},
};

use super::api;

const PAGE_SIZE: u32 = 200;
const MAX_RESTARTS: usize = 20;

pub(crate) struct Pages {
    api: Api<DynamicObject>,
    /// `None` after the last page, and empty before the first.
    token: Option<String>,
    restarts: usize,
    /// How many objects the API server says are still to come.
    pub(crate) remaining: u64,
}

impl Pages {
    pub(crate) fn new(client: &Client, resource: &ApiResource) -> Self {
        Self { api: api::api(client, resource, None), token: Some(String::new()), restarts: 0, remaining: 0 }
    }

    /// Objects can come twice, if the list outlasts etcd's history and has to start again.
    pub(crate) async fn next(&mut self) -> Option<kube::Result<Vec<DynamicObject>>> {
        let mut token = self.token.take()?;
        loop {
            let params = ListParams {
                limit: Some(PAGE_SIZE),
                continue_token: Some(token.clone()).filter(|token| !token.is_empty()),
                ..Default::default()
            };
            match api::patiently(|| self.api.list(&params)).await {
                Ok(list) => {
                    self.token = list.metadata.continue_.filter(|token| !token.is_empty());
                    self.remaining = list.metadata.remaining_item_count.map_or(0, i64::unsigned_abs);
                    return Some(Ok(list.items));
                }
                Err(kube::Error::Api(status)) if status.code == 410 && self.restarts < MAX_RESTARTS => {
                    // The answer offers a token that goes on from the same key, in a newer snapshot.
                    token = status.metadata.and_then(|metadata| metadata.continue_).unwrap_or_default();
                    self.restarts += 1;
                }
                Err(error) => return Some(Err(error)),
            }
        }
    }
}
