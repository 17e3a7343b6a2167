//! The limit on open connections.
//!
//! At the limit, the oldest connection that has never sent a whole request makes room. One that has
//! is never closed: it may be the API server's, which does not retry a request that meets a closing
//! connection.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

/// Time for a handshake and a first request. Without it, a burst of connections would close each other.
const GRACE: Duration = Duration::from_millis(500);

/// How often a waiting connection looks for one whose grace has run out.
const RECHECK: Duration = Duration::from_millis(20);

pub(super) struct Seats {
    most: u32,
    free: Arc<Semaphore>,
    unproven: Arc<Unproven>,
    next_number: u64,
}

/// The connections that have not sent a whole request, oldest first.
#[derive(Default)]
struct Unproven(Mutex<BTreeMap<u64, Silent>>);

struct Silent {
    since: Instant,
    eviction: Arc<Notify>,
}

/// One connection's place, which is free again when this is dropped.
pub(super) struct Seat {
    pub(super) proof: Proof,
    eviction: Arc<Notify>,
    _permit: OwnedSemaphorePermit,
}

/// Travels with a request, so that whoever reads its body can say that it was whole.
#[derive(Clone)]
pub(super) struct Proof {
    unproven: Arc<Unproven>,
    number: u64,
}

impl Seats {
    pub(super) fn new(most: u32) -> Self {
        Self {
            most,
            free: Arc::new(Semaphore::new(most as usize)),
            unproven: Arc::default(),
            next_number: 0,
        }
    }

    pub(super) async fn take(&mut self) -> Seat {
        let permit = loop {
            if self.free.available_permits() == 0 {
                self.evict_one();
            }
            let waiting = Arc::clone(&self.free).acquire_owned();
            if let Ok(Ok(permit)) = tokio::time::timeout(RECHECK, waiting).await {
                break permit;
            }
        };
        self.next_number += 1;
        let eviction = Arc::new(Notify::new());
        let silent = Silent {
            since: Instant::now(),
            eviction: Arc::clone(&eviction),
        };
        self.unproven.lock().insert(self.next_number, silent);
        Seat {
            proof: Proof {
                unproven: Arc::clone(&self.unproven),
                number: self.next_number,
            },
            eviction,
            _permit: permit,
        }
    }

    fn evict_one(&self) {
        if let Some(oldest) = self.unproven.lock().first_entry()
            && oldest.get().since.elapsed() >= GRACE
        {
            oldest.remove().eviction.notify_one();
        }
    }

    pub(super) async fn all_free(&self) {
        _ = self.free.acquire_many(self.most).await;
    }
}

impl Unproven {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<u64, Silent>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Seat {
    pub(super) async fn evicted(&self) {
        self.eviction.notified().await;
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.proof.give();
    }
}

impl Proof {
    pub(super) fn give(&self) {
        self.unproven.lock().remove(&self.number);
    }

    pub(super) fn is_needed(&self) -> bool {
        self.unproven.lock().contains_key(&self.number)
    }
}
