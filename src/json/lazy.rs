//! The inside of a list or object, which is read from its text when it is first needed.

use std::{
    cell::{Cell, OnceCell},
    rc::Rc,
};

use super::{Reader, Text, error::Stop};

/// A guess at the text of one field, from which the number of fields is guessed in turn.
const TYPICAL_FIELD_BYTES: usize = 20;

/// Long text more often means large fields than many, so the guess stops here.
const MAX_LIKELY_LENGTH: usize = 16;

/// A container in one of three states.
///
/// | State | `raw` | `children` |
/// |---|---|---|
/// | unopened | yes | no |
/// | opened | yes | yes |
/// | built or changed | no | yes |
#[derive(Clone)]
pub(crate) struct Lazy<T> {
    /// Valid JSON, brackets included.
    pub(super) raw: Option<Text>,
    children: OnceCell<Vec<T>>,
    /// See [`Node::pruned_for`](super::Node::pruned_for).
    pub(super) pruned_for: Cell<u64>,
    /// How many containers lie around the text in its document.
    depth: u16,
}

impl<T: Clone> Lazy<T> {
    /// A container that has no text.
    pub(super) fn built(children: Vec<T>) -> Self {
        Self {
            raw: None,
            children: children.into(),
            pruned_for: Cell::new(0),
            depth: 0,
        }
    }

    /// A container from a document, with its children if the reader has opened it already.
    #[inline]
    pub(super) fn read(raw: Text, depth: u16, children: Option<Vec<T>>) -> Rc<Self> {
        Rc::new(Self {
            raw: Some(raw),
            children: children.map_or_else(OnceCell::new, OnceCell::from),
            pruned_for: Cell::new(0),
            depth,
        })
    }

    /// How many children the text may have. Room for more would be wasted on each item of a long list.
    pub(super) fn likely_length(&self) -> usize {
        let Some(raw) = &self.raw else {
            return 0;
        };
        let length = raw.raw_bytes().len().div_ceil(TYPICAL_FIELD_BYTES);
        length.min(MAX_LIKELY_LENGTH)
    }

    /// A reader at the start of the text, unless the children are there already.
    pub(super) fn unopened(&self) -> Option<Reader<'_>> {
        if self.children.get().is_some() {
            return None;
        }
        Reader::over(self.raw.as_ref()?, self.depth)
    }

    /// The children, which `read` builds on the first call.
    #[inline]
    pub(super) fn open(&self, read: impl FnOnce(&mut Reader<'_>) -> Result<Vec<T>, Stop>) -> &[T] {
        self.children.get_or_init(|| match self.unopened() {
            // The text was checked when its document was read, so reading it again cannot fail.
            Some(mut reader) => read(&mut reader).unwrap_or_default(),
            None => Vec::new(),
        })
    }

    /// Changes the children of an opened container. Other holders keep the old ones.
    pub(super) fn edit<R>(this: &mut Rc<Self>, change: impl FnOnce(&mut Vec<T>) -> R) -> R {
        let lazy = Rc::make_mut(this);
        let mut children = lazy.children.take().unwrap_or_default();
        let result = change(&mut children);
        *lazy = Self::built(children);
        result
    }
}
