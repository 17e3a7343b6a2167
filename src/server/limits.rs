//! Reads a request's body within the limits of size, time and total memory.

use std::{
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use axum::body::{Body, HttpBody};
use futures_util::FutureExt;
use http_body_util::BodyExt;

use crate::review::conversion::MAX_OBJECT_BYTES;

const MIB: usize = 1024 * 1024;

/// The API server gives up on a webhook after this long.
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// Larger reviews cannot take the last eighth of the total, so that these are never crowded out.
const SMALL_BYTES: usize = MIB / 4;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) body: usize,
    pub(crate) in_flight: usize,
}

impl Limits {
    pub(crate) const DEFAULT: Self = Self {
        body: 256 * MIB,
        in_flight: 352 * MIB,
    };
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Refusal {
    TooLarge,
    Overloaded,
    TooSlow,
    Broken,
}

/// A request's share of the total. It lasts until the answer has been written.
pub(super) struct Share {
    total: Arc<AtomicUsize>,
    bytes: usize,
}

impl Drop for Share {
    fn drop(&mut self) {
        self.total.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

impl Share {
    fn cover(&mut self, body: usize, limits: Limits) -> Result<(), Refusal> {
        if body > limits.body {
            return Err(Refusal::TooLarge);
        }
        // The tree of the object being converted can take many times its text.
        let more = body
            .saturating_add(10 * body.min(MAX_OBJECT_BYTES))
            .saturating_sub(self.bytes);
        let ceiling = if body > SMALL_BYTES {
            limits.in_flight / 8 * 7
        } else {
            limits.in_flight
        };
        // Alone, any body within the limit is served, or it would be retried for ever.
        let fits = |total: usize| {
            (total == self.bytes || total.saturating_add(more) <= ceiling)
                .then(|| total.saturating_add(more))
        };
        if more > 0 {
            self.total
                .fetch_update(Ordering::Relaxed, Ordering::Relaxed, fits)
                .map_err(|_| Refusal::Overloaded)?;
            self.bytes += more;
        }
        Ok(())
    }
}

pub(super) async fn read(
    mut body: Body,
    limits: Limits,
    total: &Arc<AtomicUsize>,
) -> Result<(Vec<u8>, Share), Refusal> {
    let mut reading = pin!(async {
        let result = collect(
            &mut body,
            limits,
            Share {
                total: Arc::clone(total),
                bytes: 0,
            },
        )
        .await;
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
    share.cover(declared, limits)?;
    let mut bytes = Vec::with_capacity(declared);
    // Asking past a declared length would wait a turn for the end, and so set the timer.
    while !body.is_end_stream()
        && let Some(frame) = body.frame().await
    {
        if let Ok(data) = frame.map_err(|_| Refusal::Broken)?.into_data() {
            share.cover(bytes.len() + data.len(), limits)?;
            bytes.extend_from_slice(&data);
        }
    }
    Ok((bytes, share))
}
