//! Reads a request's body within the limits of size, time and bytes in flight.
//!
//! A body takes its [`Share`] of the total as soon as it declares its length. That alone would let a
//! few clients that declare much and send nothing turn everyone away. So a body that makes us wait is
//! entered in the [`Ledger`] as unfinished, and another request may take its room.

use std::{
    collections::BTreeMap,
    pin::pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use axum::body::{Body, HttpBody};
use futures_util::FutureExt;
use http_body_util::BodyExt;
use tokio::sync::oneshot;

use super::limits::{Limits, MIB, Refusal};

/// The API server gives up on a webhook after this long.
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// Larger reviews cannot take the last eighth of the total, so that these are never crowded out.
const SMALL_BYTES: usize = MIB / 4;

/// An upload has stalled if it takes longer than this, and a second for each [`SLOWEST_RATE`] bytes.
const UPLOAD_GRACE: Duration = Duration::from_secs(1);
const SLOWEST_RATE: usize = 4 * MIB;

/// The bodies that are being read, or held for their turn.
#[derive(Default)]
pub(super) struct InFlight(Mutex<Ledger>);

#[derive(Default)]
struct Ledger {
    total: usize,
    next_number: u64,
    /// The bodies that have not arrived whole, oldest first.
    unfinished: BTreeMap<u64, Upload>,
}

struct Upload {
    bytes: usize,
    started: Instant,
    received: usize,
    /// Dropped to tell the reader that its room has gone to another request.
    _welcome: oneshot::Sender<()>,
}

/// A body's share of the total.
pub(super) struct Share {
    in_flight: Arc<InFlight>,
    holding: Holding,
}

enum Holding {
    Firm(usize),
    /// The ledger has the amount under this number, unless it has taken it back.
    Unfinished(u64),
}

pub(super) async fn read(
    mut body: Body,
    limits: Limits,
    in_flight: &Arc<InFlight>,
) -> Result<(Vec<u8>, Share), Refusal> {
    let mut reading = pin!(async {
        let share = Share {
            in_flight: Arc::clone(in_flight),
            holding: Holding::Firm(0),
        };
        let result = collect(&mut body, limits, share).await;
        // A client that is cut off while it writes sees a transport error, which is not retried.
        while matches!(result, Err(Refusal::Overloaded))
            && matches!(body.frame().await, Some(Ok(_)))
        {}
        result
    });
    // A small body has arrived with its headers, and needs no timer.
    if let Some(result) = reading.as_mut().now_or_never() {
        return result;
    }
    tokio::time::timeout(BODY_TIMEOUT, reading)
        .await
        .unwrap_or(Err(Refusal::TooSlow))
}

async fn collect(
    body: &mut Body,
    limits: Limits,
    mut share: Share,
) -> Result<(Vec<u8>, Share), Refusal> {
    let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    share.cover(declared, 0, limits)?;
    let mut bytes = Vec::with_capacity(declared);
    let mut eviction = None;
    // Asking past a declared length would wait a turn for the end, and so set the timer.
    while !body.is_end_stream() {
        let frame = match body.frame().now_or_never() {
            Some(frame) => frame,
            None => tokio::select! {
                frame = body.frame() => frame,
                _ = eviction.get_or_insert_with(|| share.mark_unfinished()) => {
                    return Err(Refusal::Evicted);
                }
            },
        };
        let Some(frame) = frame else { break };
        if let Ok(data) = frame.map_err(|_| Refusal::Broken)?.into_data() {
            let received = bytes.len() + data.len();
            share.cover(received.max(declared), received, limits)?;
            bytes.extend_from_slice(&data);
        }
    }
    share.mark_finished()?;
    Ok((bytes, share))
}

impl InFlight {
    fn lock(&self) -> MutexGuard<'_, Ledger> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Ledger {
    /// Makes a body that holds `held` bytes hold `size`. A small one takes its room from any
    /// unfinished upload, and a large one from those that have stalled.
    fn grow(
        &mut self,
        own: Option<u64>,
        held: usize,
        size: usize,
        limits: Limits,
    ) -> Result<(), Refusal> {
        let is_small = size <= SMALL_BYTES;
        let ceiling = if is_small {
            limits.in_flight
        } else {
            limits.in_flight / 8 * 7
        };
        // Alone, any body within the limit is served, or it would be retried for ever.
        let fits = |others: usize| others == 0 || others.saturating_add(size) <= ceiling;
        let mut others = self.total - held;
        let mut evicted = Vec::new();
        for (number, upload) in &self.unfinished {
            if fits(others) {
                break;
            }
            if Some(*number) != own && (is_small || upload.has_stalled()) {
                others -= upload.bytes;
                evicted.push(*number);
            }
        }
        if !fits(others) {
            return Err(Refusal::Overloaded);
        }
        for number in evicted {
            self.unfinished.remove(&number);
        }
        self.total = others + size;
        Ok(())
    }
}

impl Upload {
    fn has_stalled(&self) -> bool {
        let earned = Duration::from_secs((self.received / SLOWEST_RATE) as u64);
        self.started.elapsed() > UPLOAD_GRACE + earned
    }
}

impl Share {
    fn cover(&mut self, size: usize, received: usize, limits: Limits) -> Result<(), Refusal> {
        if size > limits.body {
            return Err(Refusal::TooLarge);
        }
        match &mut self.holding {
            Holding::Firm(held) if size <= *held => {}
            Holding::Firm(held) => {
                self.in_flight.lock().grow(None, *held, size, limits)?;
                *held = size;
            }
            Holding::Unfinished(number) => {
                let mut ledger = self.in_flight.lock();
                let held = ledger.unfinished.get(number).ok_or(Refusal::Evicted)?.bytes;
                if size > held {
                    ledger.grow(Some(*number), held, size, limits)?;
                }
                if let Some(upload) = ledger.unfinished.get_mut(number) {
                    upload.bytes = size;
                    upload.received = received;
                }
            }
        }
        Ok(())
    }

    /// The result is ready when the share has been taken back.
    fn mark_unfinished(&mut self) -> oneshot::Receiver<()> {
        let (welcome, eviction) = oneshot::channel();
        if let Holding::Firm(bytes) = self.holding {
            let mut ledger = self.in_flight.lock();
            let number = ledger.next_number;
            ledger.next_number += 1;
            let upload = Upload {
                bytes,
                started: Instant::now(),
                received: 0,
                _welcome: welcome,
            };
            ledger.unfinished.insert(number, upload);
            self.holding = Holding::Unfinished(number);
        }
        eviction
    }

    fn mark_finished(&mut self) -> Result<(), Refusal> {
        if let Holding::Unfinished(number) = self.holding {
            let upload = self.in_flight.lock().unfinished.remove(&number);
            self.holding = Holding::Firm(upload.ok_or(Refusal::Evicted)?.bytes);
        }
        Ok(())
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut ledger = self.in_flight.lock();
        ledger.total -= match self.holding {
            Holding::Firm(bytes) => bytes,
            Holding::Unfinished(number) => {
                let upload = ledger.unfinished.remove(&number);
                upload.map_or(0, |upload| upload.bytes)
            }
        };
    }
}
