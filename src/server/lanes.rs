//! Threads that each serve their own connections.
//!
//! A connection's task wakes itself during every request. A work-stealing runtime answers that by
//! waking another thread, which costs as much as converting a small object.

use std::{io, num::NonZero, sync::Arc, thread};

use tokio::{
    runtime::{Builder, Handle},
    sync::oneshot,
};

use super::STACK_BYTES;

/// One thread would leave a second core idle. A node's core count says nothing about a pod's share,
/// and each thread costs memory.
const FEWEST: usize = 2;
const MOST: usize = 4;

/// Dropping this ends the threads, and the connections on them.
pub(crate) struct Lanes {
    /// Each lane's runtime, shared with its open connections so that they can be counted.
    handles: Vec<Arc<Handle>>,
    _lifelines: Vec<oneshot::Sender<()>>,
}

impl Lanes {
    pub(crate) fn start() -> io::Result<Self> {
        let cores = thread::available_parallelism().map_or(FEWEST, NonZero::get);
        let mut handles = Vec::new();
        let mut lifelines = Vec::new();
        for _ in 0..cores.clamp(FEWEST, MOST) {
            let runtime = Builder::new_current_thread()
                .thread_stack_size(STACK_BYTES)
                .enable_all()
                .build()?;
            handles.push(Arc::new(runtime.handle().clone()));
            let (lifeline, cut) = oneshot::channel();
            lifelines.push(lifeline);
            thread::Builder::new()
                .name("reviews".to_owned())
                .stack_size(STACK_BYTES)
                .spawn(move || runtime.block_on(cut))?;
        }
        Ok(Self {
            handles,
            _lifelines: lifelines,
        })
    }

    /// The runtime that this is called on, alone.
    pub(crate) fn current() -> Self {
        Self {
            handles: vec![Arc::new(Handle::current())],
            _lifelines: Vec::new(),
        }
    }

    /// Runs a connection on the lane that has the fewest.
    pub(super) fn spawn(&self, connection: impl Future<Output: Send> + Send + 'static) {
        if let Some(lane) = self
            .handles
            .iter()
            .min_by_key(|lane| Arc::strong_count(lane))
        {
            let counted = Arc::clone(lane);
            lane.spawn(async move { (connection.await, counted) });
        }
    }
}
