//! Keeps repeated messages out of the log.
//!
//! A broken object is sent again on every list and watch. [`warn_rarely`] logs its warning once a
//! minute, with the number of repeats that were held back.

use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

const PERIOD: Duration = Duration::from_secs(60);

/// Requests can make up topics, so the memory for them is bounded. All past the limit count as one.
const MAX_TOPICS: usize = 256;

static TOPICS: Mutex<BTreeMap<String, Logged>> = Mutex::new(BTreeMap::new());

struct Logged {
    at: Instant,
    repeats_since: u64,
}

/// Once a minute for each topic, gives the number of repeats that were held back.
pub(crate) fn admit(mut topic: String) -> Option<u64> {
    let mut topics = TOPICS.lock().unwrap_or_else(PoisonError::into_inner);
    let now = Instant::now();
    if topics.len() >= MAX_TOPICS {
        topics.retain(|_, logged| now - logged.at < PERIOD);
    }
    if topics.len() >= MAX_TOPICS && !topics.contains_key(&topic) {
        topic.clear();
    }

    if let Some(logged) = topics.get_mut(&topic)
        && now - logged.at < PERIOD
    {
        logged.repeats_since += 1;
        return None;
    }
    let logged = Logged {
        at: now,
        repeats_since: 0,
    };
    match topics.insert(topic, logged) {
        Some(earlier) => Some(earlier.repeats_since),
        None => Some(0),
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
