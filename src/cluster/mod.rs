//! Everything that talks to the API server.

pub(crate) mod api;
mod certificates;
mod injection;
mod keeper;
mod secret;
mod serving;

pub use certificates::Certificates;
pub(crate) use injection::{Holder, bundle_of};
pub use serving::ServingCertificate;
