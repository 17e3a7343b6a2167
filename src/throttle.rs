//! Keeps repeated messages out of the log.

use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

const PERIOD: Duration = Duration::from_secs(60);
const MAX_TOPICS: usize = 256;

/// For each topic, when it was last logged and how often it has come up since.
static TOPICS: Mutex<BTreeMap<String, (Instant, u64)>> = Mutex::new(BTreeMap::new());

/// Once a minute for each topic, gives the number of repeats that were held back.
pub(crate) fn admit(topic: String) -> Option<u64> {
    let (mut topics, now) = (
        TOPICS.lock().unwrap_or_else(PoisonError::into_inner),
        Instant::now(),
    );
    if topics.len() >= MAX_TOPICS {
        topics.retain(|_, (logged, _)| now - *logged < PERIOD);
    }
    // Requests can make up topics, so all those past the limit count as one.
    let topic = if topics.len() < MAX_TOPICS || topics.contains_key(&topic) {
        topic
    } else {
        String::new()
    };
    match topics.get_mut(&topic) {
        Some((logged, repeats)) if now - *logged < PERIOD => {
            *repeats += 1;
            None
        }
        _ => Some(
            topics
                .insert(topic, (now, 0))
                .map_or(0, |(_, repeats)| repeats),
        ),
    }
}

/// `tracing::warn!`, at most once a minute for each value of the first argument.
macro_rules! warn_rarely {
    ($topic:expr, $($rest:tt)*) => {
        if let Some(repeats) = $crate::throttle::admit(format!("{}:{}:{:?}", file!(), line!(), $topic)) {
            tracing::warn!(repeats = (repeats > 0).then_some(repeats), $($rest)*);
        }
    };
}
pub(crate) use warn_rarely;
