//! Threads that each serve their own connections.
//!
//! A connection's task wakes itself during every request. A work-stealing runtime answers that by
//! waking another thread, which costs as much as converting a small object.

use std::{io, num::NonZero, sync::Arc, thread};

use tokio::runtime::{Builder, Handle};

use super::STACK_BYTES;

/// Each lane's runtime, shared with its open connections so that they can be counted.
pub(crate) struct Lanes(Vec<Arc<Handle>>);

impl Lanes {
    /// The threads last as long as the process.
    pub(crate) fn start() -> io::Result<Self> {
        let lane = |_| {
            let runtime = Builder::new_current_thread()
                .thread_stack_size(STACK_BYTES)
                .enable_all()
                .build()?;
            let handle = Arc::new(runtime.handle().clone());
            let thread = thread::Builder::new()
                .name("reviews".to_owned())
                .stack_size(STACK_BYTES);
            thread
                .spawn(move || runtime.block_on(std::future::pending::<()>()))
                .map(|_| handle)
        };
        // A node's core count says nothing about a pod's share, and each thread costs memory.
        let count = thread::available_parallelism()
            .map_or(2, NonZero::get)
            .clamp(2, 4);
        (0..count).map(lane).collect::<io::Result<_>>().map(Self)
    }

    /// The runtime that this is called on, alone.
    pub(crate) fn current() -> Self {
        Self(vec![Arc::new(Handle::current())])
    }

    /// Runs a connection on the lane that has the fewest.
    pub(super) fn spawn(&self, connection: impl Future<Output: Send> + Send + 'static) {
        if let Some(lane) = self.0.iter().min_by_key(|lane| Arc::strong_count(lane)) {
            let counted = Arc::clone(lane);
            lane.spawn(async move { (connection.await, counted) });
        }
    }
}
