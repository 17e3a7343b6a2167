//! Lists a kind across all namespaces, a page at a time.

use kube::{
    Client, Resource,
    api::{ApiResource, DynamicObject, ListParams},
    core::Request,
};

use super::api;
use crate::json::Node;

const PAGE_SIZE: u32 = 200;
const MAX_RESTARTS: usize = 20;

pub(crate) struct Pages {
    client: Client,
    request: Request,
    /// `None` after the last page, and empty before the first.
    token: Option<String>,
    restarts: usize,
    /// How many objects the API server says are still to come.
    pub(crate) remaining: u64,
}

impl Pages {
    pub(crate) fn new(client: &Client, resource: &ApiResource) -> Self {
        let request = Request::new(DynamicObject::url_path(resource, None));
        Self {
            client: client.clone(),
            request,
            token: Some(String::new()),
            restarts: 0,
            remaining: 0,
        }
    }

    /// Objects can come twice, if the list outlasts etcd's history and has to start again.
    pub(crate) async fn next(&mut self) -> Option<kube::Result<Vec<Node>>> {
        let mut token = self.token.take()?;
        loop {
            match api::patiently(|| self.fetch(&token)).await {
                Ok(list) => {
                    let about = |name: &str| list.at(&["metadata", name]);
                    self.token = about("continue")
                        .and_then(Node::as_str)
                        .filter(|token| !token.is_empty())
                        .map(str::to_owned);
                    self.remaining = about("remainingItemCount")
                        .and_then(Node::as_integer)
                        .map_or(0, |count| count as u64);
                    return Some(Ok(list
                        .get("items")
                        .and_then(Node::items)
                        .unwrap_or_default()
                        .to_vec()));
                }
                Err(kube::Error::Api(status))
                    if status.code == 410 && self.restarts < MAX_RESTARTS =>
                {
                    // The answer offers a token that goes on from the same key, in a newer snapshot.
                    token = status
                        .metadata
                        .and_then(|metadata| metadata.continue_)
                        .unwrap_or_default();
                    self.restarts += 1;
                }
                Err(error) => return Some(Err(error)),
            }
        }
    }

    /// As text, since one object that nests deeper than serde_json allows would fail the page.
    async fn fetch(&self, token: &str) -> kube::Result<Node> {
        let params = ListParams {
            limit: Some(PAGE_SIZE),
            continue_token: (!token.is_empty()).then(|| token.to_owned()),
            ..Default::default()
        };
        let text = self
            .client
            .request_text(
                self.request
                    .list(&params)
                    .map_err(kube::Error::BuildRequest)?,
            )
            .await?;
        Node::parse(text, 2).map_err(|error| kube::Error::Service(error.into()))
    }
}
