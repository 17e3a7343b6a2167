//! The limits on requests, and what a client is told when it meets one.
//!
//! [`upload`](super::upload) holds the bodies to `in_flight`, and the [`workroom`](super::workroom)
//! holds trees and answers to less than twice that. Its one heavy thread may keep another 600 MiB
//! from the largest tree that it has built.

use axum::http::StatusCode;

pub(super) const MIB: usize = 1024 * 1024;

/// Enough for trees at the limit of nesting, in a debug build too.
pub(crate) const STACK_BYTES: usize = 8 * MIB;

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
    /// The body was unfinished when another request needed its room.
    Evicted,
    TooSlow,
    Broken,
}

impl Refusal {
    pub(super) fn status(self) -> StatusCode {
        match self {
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Overloaded | Self::Evicted => StatusCode::TOO_MANY_REQUESTS,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
            Self::Broken => StatusCode::BAD_REQUEST,
        }
    }

    pub(super) fn reason(self, limits: Limits) -> String {
        match self {
            Self::TooLarge => format!("a body has at most {} bytes", limits.body),
            Self::Overloaded => "too many bytes are in flight".to_owned(),
            Self::Evicted => "the body was slow, and other requests needed its room".to_owned(),
            Self::TooSlow => "the body took more than 30 seconds".to_owned(),
            Self::Broken => "the body ended early".to_owned(),
        }
    }
}
