//! Everything that talks to the API server.

pub(crate) mod api;
pub(crate) mod arming;
mod certificates;
pub(crate) mod doctor;
mod injection;
mod keeper;
pub(crate) mod last_good;
mod lookups;
pub(crate) mod migrate;
pub(crate) mod pages;
mod secret;
mod serving;
mod watch;

pub use certificates::Certificates;
pub(crate) use injection::{InjectionTarget, bundle_of};
pub(crate) use lookups::Lookups;
pub use serving::ServingCertificate;
pub(crate) use watch::watch_one;
