//! Everything that talks to the API server.

pub(crate) mod api;
mod certificates;
mod injection;
mod keeper;
mod lookups;
mod secret;
mod serving;

pub use certificates::Certificates;
pub(crate) use injection::{Holder, bundle_of};
pub(crate) use lookups::Lookups;
pub use serving::ServingCertificate;
