//! Watches that say when they are not working.

use std::time::Duration;

use futures_util::{
    Stream, StreamExt,
    stream::{self, BoxStream},
};
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject},
    runtime::watcher::{self, Event},
};
use tokio::time::{Instant, sleep, timeout};

use super::api::{Trouble, api, report};

/// For each page. kube limits only the silence of a watch.
const LIST_TIMEOUT: Duration = Duration::from_secs(30);

const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// Readiness waits for single objects, which are cheap to list. A whole kind is not.
const LONGEST_PAUSE_FOR_ONE: Duration = Duration::from_millis(1600);
const LONGEST_PAUSE_FOR_ALL: Duration = Duration::from_secs(30);

/// A permission that has not come after this many tries was left out of the install.
const PATIENT_REFUSALS: u32 = 40;

/// After working this long, a watch starts again from the first pause.
const SETTLED: Duration = Duration::from_secs(10);

struct Watch {
    api: Api<DynamicObject>,
    plural: String,
    name: Option<String>,
    /// kube's watcher and when it began. After an error there is none: it would resume in silence,
    /// while a new list shows that the watch works again.
    running: Option<(
        BoxStream<'static, watcher::Result<Event<DynamicObject>>>,
        Instant,
    )>,
    is_listing: bool,
    pause: Duration,
    /// How often in a row RBAC has refused.
    refusals: u32,
}

/// A watch that logs its errors, waits a little after each, and then starts again with a list.
pub(crate) fn watch(
    api: Api<DynamicObject>,
    plural: String,
    name: Option<String>,
) -> impl Stream<Item = Result<Event<DynamicObject>, Trouble>> + Send {
    let watch = Watch {
        api,
        plural,
        name,
        running: None,
        is_listing: false,
        pause: Duration::ZERO,
        refusals: 0,
    };
    stream::unfold(watch, |mut watch| async move {
        Some((watch.next().await?, watch))
    })
}

impl Watch {
    async fn next(&mut self) -> Option<Result<Event<DynamicObject>, Trouble>> {
        loop {
            if self.running.is_none() {
                sleep(self.pause).await;
                // RBAC by resource name allows list and watch only with this selector.
                let field_selector = self
                    .name
                    .as_ref()
                    .map(|name| format!("metadata.name={name}"));
                let config = watcher::Config {
                    field_selector,
                    ..Default::default()
                };
                self.running = Some((
                    watcher::watcher(self.api.clone(), config).boxed(),
                    Instant::now(),
                ));
            }
            let (events, began) = self.running.as_mut()?;
            let event = if self.is_listing {
                timeout(LIST_TIMEOUT, events.next()).await
            } else {
                Ok(events.next().await)
            };
            let unanswered = || {
                watcher::Error::InitialListFailed(kube::Error::Service(
                    "no answer in 30 seconds".into(),
                ))
            };
            let error = match event.unwrap_or_else(|_| Some(Err(unanswered())))? {
                Ok(event) => {
                    self.is_listing = matches!(event, Event::Init | Event::InitApply(_));
                    return Some(Ok(event));
                }
                Err(error) => error,
            };
            let had_settled = !self.is_listing && began.elapsed() > SETTLED;
            let trouble = self.describe(error);
            self.refusals = match trouble {
                Some(Trouble::Forbidden { .. }) => self.refusals.saturating_add(1),
                _ => 0,
            };
            let longest = if self.name.is_some() && self.refusals < PATIENT_REFUSALS {
                LONGEST_PAUSE_FOR_ONE
            } else {
                LONGEST_PAUSE_FOR_ALL
            };
            self.pause = if had_settled {
                FIRST_PAUSE
            } else {
                (self.pause * 2).clamp(FIRST_PAUSE, longest)
            };
            self.running = None;
            if let Some(trouble) = trouble {
                return Some(Err(trouble));
            }
        }
    }

    /// `None` for an expired watch, which is routine.
    fn describe(&self, error: watcher::Error) -> Option<Trouble> {
        let (verb, error) = match error {
            watcher::Error::WatchError(status) if status.code == 410 => return None,
            watcher::Error::WatchError(status) => ("watch", kube::Error::Api(status)),
            watcher::Error::InitialListFailed(error) => ("list", error),
            watcher::Error::WatchStartFailed(error) | watcher::Error::WatchFailed(error) => {
                ("watch", error)
            }
            watcher::Error::NoResourceVersion => {
                return Some(Trouble::Failed {
                    call: format!("watch {}", self.plural),
                    cause: "it has no resourceVersion".to_owned(),
                });
            }
        };
        Some(report(
            verb,
            &self.plural,
            self.name.as_deref().unwrap_or("*"),
            &error,
        ))
    }
}

/// One object as it changes: `None` while it does not exist.
pub(crate) fn watch_one(
    client: &Client,
    resource: &ApiResource,
    namespace: Option<&str>,
    name: &str,
) -> BoxStream<'static, Result<Option<DynamicObject>, Trouble>> {
    let mut listed = None;
    let events = watch(
        api(client, resource, namespace),
        resource.plural.clone(),
        Some(name.to_owned()),
    );
    let changes = events.filter_map(move |event| {
        std::future::ready(match event {
            Ok(Event::Init) => listed.take().and(None),
            Ok(Event::InitApply(object)) => listed.replace(object).and(None),
            Ok(Event::InitDone) => Some(Ok(listed.take())),
            Ok(Event::Apply(object)) => Some(Ok(Some(object))),
            Ok(Event::Delete(_)) => Some(Ok(None)),
            Err(reason) => Some(Err(reason)),
        })
    });
    changes.boxed()
}
