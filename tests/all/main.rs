//! Tests through the public API and the binaries. Those in `cluster` run a real kube-apiserver.
//!
//! They are one binary because each would take long to link. `scripts/test` runs them.

mod abandoned;
mod cluster;
mod offline;
mod support;
#[path = "../../examples/widget/mod.rs"]
mod widget;
