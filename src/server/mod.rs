//! HTTP: the router, its limits and metrics, and a TLS listener that drains.

#[cfg(feature = "cli")]
pub(crate) mod health;
#[cfg(feature = "cli")]
pub(crate) mod lanes;
mod limits;
#[cfg(feature = "cli")]
pub(crate) mod listener;
mod metrics;
mod observe;
mod seats;
mod upload;
mod webhook;
mod workroom;

pub(crate) use limits::{Limits, STACK_BYTES};
pub use webhook::Webhook;
