//! Counts an evaluation's steps, which bounds both its time and its memory.
//!
//! A step is one operation, one list item, or 16 bytes of a string. Work that can be much larger
//! than its input is paid for before it is done.

use super::{Error, Value};

/// Copying or comparing this much text takes about as long as one operation.
pub(super) const BYTES_PER_STEP: usize = 16;

/// Once it has run out, every charge fails.
pub(super) struct Meter {
    /// `None` once a charge has failed.
    left: Option<u64>,
}

impl Meter {
    pub(super) fn new(steps: u64) -> Self {
        Self { left: Some(steps) }
    }

    pub(super) fn left(&self) -> u64 {
        self.left.unwrap_or(0)
    }

    /// Fails if any charge has. It is for code that carries on after other errors.
    #[inline]
    pub(super) fn check(&self) -> Result<(), Error> {
        match self.left {
            Some(_) => Ok(()),
            None => Err(Error::OutOfSteps),
        }
    }

    #[inline]
    pub(super) fn charge(&mut self, steps: usize) -> Result<(), Error> {
        if let Some(left) = self.left {
            self.left = left.checked_sub(steps as u64);
        }
        self.check()
    }

    /// Pays for reading a value that may be a string.
    #[inline]
    pub(super) fn charge_text(&mut self, value: &Value) -> Result<(), Error> {
        self.charge_bytes(value.text_length())
    }

    pub(super) fn charge_bytes(&mut self, bytes: usize) -> Result<(), Error> {
        self.charge(bytes / BYTES_PER_STEP)
    }
}
