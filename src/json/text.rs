//! A string that is cheap to clone.

use std::{
    cmp::Ordering,
    fmt,
    hash::{Hash, Hasher},
    ops::{Deref, Range},
    rc::Rc,
    sync::Arc,
};

#[derive(Clone)]
pub(crate) enum Text {
    /// Part of a document, which [`Reader`](super::Reader) keeps under 4 GiB.
    Slice {
        document: Rc<String>,
        start: u32,
        end: u32,
    },
    Shared(Arc<str>),
}

impl Text {
    pub(super) fn slice(document: &Rc<String>, range: Range<usize>) -> Self {
        Self::Slice { document: Rc::clone(document), start: range.start as u32, end: range.end as u32 }
    }

    #[inline]
    pub(crate) fn as_str(&self) -> &str {
        match self {
            Self::Slice { document, start, end } => &document[*start as usize..*end as usize],
            Self::Shared(text) => text,
        }
    }
}

impl Deref for Text {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self::Shared(text.into())
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self::Shared(text.into())
    }
}

impl From<&Arc<str>> for Text {
    fn from(text: &Arc<str>) -> Self {
        Self::Shared(Arc::clone(text))
    }
}

impl From<&Text> for Text {
    fn from(text: &Text) -> Self {
        text.clone()
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for Text {}

impl PartialOrd for Text {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Text {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_str().cmp(other.as_str())
    }
}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}
