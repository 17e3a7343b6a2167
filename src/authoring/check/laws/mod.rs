//! The laws that every conversion must keep, as tests on one object.
//!
//! A [`Trip`] takes an object to another version and back. In between, a made-up client does nothing,
//! [changes one value](edit), changes things [in passing](passing), or [edits a list](lists). `check`
//! runs these on an author's rules, and the property tests on generated ones.
//!
//! A test must never blame correct rules. So wherever the right outcome is not certain, it is
//! [skipped](Test::Skipped). An object that breaks a law is [shrunk](shrink()) before it is shown.

mod edit;
mod list_editor;
mod lists;
mod passing;
mod shrink;
mod trip;

use crate::{
    authoring::compare::{exact, show},
    json::{Node, Step},
};
pub(crate) use edit::WritersEdit;
pub(crate) use shrink::shrink;
pub(crate) use trip::Trip;

/// How much of a value a breach quotes. The review that comes with it has the whole.
const MAX_QUOTED_CHARS: usize = 200;

/// It prints as the end of "the law that ...".
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Law {
    #[error("no conversion fails")]
    NeverFails,
    #[error("the same object gives the same result")]
    Deterministic,
    #[error("a round trip is exact")]
    RoundTrip,
    #[error("an edit wins")]
    EditWins,
    #[error("what a client does in passing is no edit")]
    Passing,
    #[error("a default is no edit")]
    Defaults,
    #[error("hidden fields stay with their items")]
    Items,
}

pub(crate) type Outcome = Result<Test, Breach>;

/// A test that found no breach.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Test {
    Held,
    /// The object allows no such edit, or none whose right outcome is certain.
    Skipped,
}

/// A law that an object breaks.
#[derive(Debug)]
pub(crate) struct Breach {
    pub(super) law: Law,
    pub(super) detail: String,
    /// What the client wrote, if it changed anything.
    pub(super) written: Option<Node>,
}

impl Breach {
    pub(crate) fn new(law: Law, detail: String) -> Self {
        Self {
            law,
            detail,
            written: None,
        }
    }

    /// A value that should have stayed as it was.
    fn changed(law: Law, path: &[Step], before: Option<&Node>, after: Option<&Node>) -> Self {
        let detail = format!(
            "{} was {:.MAX_QUOTED_CHARS$} and became {:.MAX_QUOTED_CHARS$}",
            exact(path),
            show(before),
            show(after)
        );
        Self::new(law, detail)
    }

    /// Says what the client had done.
    fn after(self, deed: &str, written: &Node) -> Self {
        Self {
            law: self.law,
            detail: format!("{deed}, {}", self.detail),
            written: Some(written.clone()),
        }
    }
}
