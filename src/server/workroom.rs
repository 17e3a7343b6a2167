//! Lets reviews take turns at the memory for their trees and answers.
//!
//! A tree can take over a hundred times its text. So each review waits until the most that it could
//! need is free, and one that could need more than there is runs alone.
//!
//! Heavy reviews also share one thread. The allocator keeps what a thread has freed for that thread,
//! so on several their peaks would add up, even one after the other.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, LazyLock, OnceLock, mpsc},
    thread,
    time::Duration,
};

use regex::bytes::Regex;
use tokio::{
    runtime::Handle,
    sync::{OwnedSemaphorePermit, Semaphore, oneshot},
};

use super::limits::{Limits, MIB, Refusal, STACK_BYTES};
use crate::review::conversion::MAX_OBJECT_BYTES;

/// The API server gives up after 30 seconds, and retries a 429.
const LONGEST_WAIT: Duration = Duration::from_secs(20);

/// A value in the trees of an object, its round trip and its trials, and as an edit. The dearest that
/// was measured, a short spelling to keep, takes 755.
const BYTES_PER_VALUE: usize = 1024;

/// For the answer, and for texts that are copied.
const BYTES_PER_BYTE: usize = 8;

/// What one version's compressed annotations may come to, with their trials.
const INFLATED_BYTES: usize = 128 * MIB;

/// What the paths in annotations may come to, for each byte and in all.
const PATH_BYTES_PER_BYTE: usize = 1024;
const MAX_PATH_BYTES: usize = 48 * MIB;

/// Semaphores count in 32 bits.
const UNIT: usize = 1024;

/// A review is heavy if fewer than this many like it would fit in the light pool.
const LIGHT_AT_ONCE: u32 = 8;

/// The most permits that a semaphore may have on a 32-bit machine.
const MAX_UNITS: u32 = u32::MAX >> 3;

pub(super) struct Workroom {
    /// For ordinary reviews, so that they never queue behind a heavy one.
    light: Pool,
    heavy: Pool,
    /// Started by the first heavy review. `None` if no thread could be.
    heavy_thread: OnceLock<Option<mpsc::Sender<Job>>>,
}

type Job = Box<dyn FnOnce() + Send>;

struct Pool {
    free: Arc<Semaphore>,
    units: u32,
}

/// A review's memory. It lasts until the answer has been written.
pub(super) struct Turn {
    permit: OwnedSemaphorePermit,
    is_heavy: bool,
}

impl Workroom {
    /// The pools come to less than twice the bodies in flight, which the documented sizing rests on.
    pub(super) fn new(limits: Limits) -> Self {
        Self {
            light: Pool::new(limits.in_flight / 4),
            heavy: Pool::new((limits.in_flight / 2).saturating_mul(3)),
            heavy_thread: OnceLock::new(),
        }
    }

    pub(super) async fn turn(&self, body: &[u8]) -> Result<Turn, Refusal> {
        let wanted = units(most_needed(body));
        let is_heavy = wanted > self.light.units / LIGHT_AT_ONCE;
        let pool = if is_heavy { &self.heavy } else { &self.light };
        let waiting = Arc::clone(&pool.free).acquire_many_owned(wanted.min(pool.units));
        match tokio::time::timeout(LONGEST_WAIT, waiting).await {
            Ok(Ok(permit)) => Ok(Turn { permit, is_heavy }),
            _ => Err(Refusal::Overloaded),
        }
    }

    /// Does a review's work off the caller's thread. `None` if it panicked.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        turn: Turn,
        work: impl FnOnce(Turn) -> T + Send + 'static,
    ) -> Option<T> {
        if turn.is_heavy
            && let Some(thread) = self.heavy_thread.get_or_init(start_thread)
        {
            let (sender, result) = oneshot::channel();
            let runtime = Handle::current();
            let job = move || {
                let _context = runtime.enter();
                // The client may have hung up while this waited.
                if !sender.is_closed() {
                    _ = sender.send(work(turn));
                }
            };
            thread.send(Box::new(job)).ok()?;
            return result.await.ok();
        }
        tokio::task::spawn_blocking(move || work(turn)).await.ok()
    }
}

/// The thread ends when the sender is dropped.
fn start_thread() -> Option<mpsc::Sender<Job>> {
    let (sender, jobs) = mpsc::channel::<Job>();
    let thread = thread::Builder::new()
        .name("heavy-reviews".to_owned())
        .stack_size(STACK_BYTES);
    let started = thread.spawn(move || {
        for job in jobs {
            _ = catch_unwind(AssertUnwindSafe(job));
        }
    });
    started.ok().map(|_| sender)
}

impl Pool {
    fn new(bytes: usize) -> Self {
        let units = units(bytes).clamp(1, MAX_UNITS);
        Self {
            free: Arc::new(Semaphore::new(units as usize)),
            units,
        }
    }
}

impl Turn {
    /// Gives back all but the answer's own memory.
    pub(super) fn shrink_to(&mut self, answer: &str) {
        let held = self.permit.num_permits();
        let spare = held.saturating_sub(units(answer.len()) as usize);
        drop(self.permit.split(spare));
    }
}

fn units(bytes: usize) -> u32 {
    u32::try_from(bytes.div_ceil(UNIT)).unwrap_or(u32::MAX)
}

/// The most memory that answering a review may take, from a glance at its text.
fn most_needed(body: &[u8]) -> usize {
    // A batch is not worth the glance.
    if body.len() > 2 * MAX_OBJECT_BYTES {
        return usize::MAX;
    }
    // Those in strings count too, since a string may be an annotation, or embedded JSON or YAML.
    let is_separator = |byte: &&u8| matches!(byte, b',' | b'[' | b'{' | b'\\');
    let values = body.iter().filter(is_separator).count();
    let mut needed = (values * BYTES_PER_VALUE).saturating_add(body.len() * BYTES_PER_BYTE);

    // Two fields of an annotation multiply it. An escaped letter or digit could hide their names.
    static MULTIPLIERS: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?-u)parts\\|deflate\\|\\u00(2[^6]|3[0-9]|[4-7])").ok());
    let mut has_parts = false;
    for found in MULTIPLIERS.iter().flat_map(|words| words.find_iter(body)) {
        if found.as_bytes().starts_with(b"parts") {
            has_parts = true;
        } else {
            needed = needed.saturating_add(INFLATED_BYTES);
        }
    }
    if has_parts {
        let paths = body.len().saturating_mul(PATH_BYTES_PER_BYTE);
        needed = needed.saturating_add(paths.min(MAX_PATH_BYTES));
    }
    needed
}
