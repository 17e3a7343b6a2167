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
    /// Part of a document, which [`Reader`](super::Reader) keeps under 4 GiB. A name or a string of
    /// this form has nothing that needs escaping.
    Slice {
        document: Rc<String>,
        start: u32,
        end: u32,
    },
    Shared(Arc<str>),
}

impl Text {
    pub(super) fn slice(document: &Rc<String>, range: Range<usize>) -> Self {
        Self::Slice {
            document: Rc::clone(document),
            start: range.start as u32,
            end: range.end as u32,
        }
    }

    /// Cheaper than a string, whose ends must be checked.
    #[inline]
    pub(crate) fn raw_bytes(&self) -> &[u8] {
        match self {
            Self::Slice {
                document,
                start,
                end,
            } => &document.as_bytes()[*start as usize..*end as usize],
            Self::Shared(text) => text.as_bytes(),
        }
    }

    /// Most names differ in length, which is known without reading them.
    #[inline]
    pub(super) fn is(&self, other: &str) -> bool {
        !matches!(self, Self::Slice { start, end, .. } if (end - start) as usize != other.len())
            && self.raw_bytes() == other.as_bytes()
    }

    #[inline]
    pub(crate) fn as_str(&self) -> &str {
        match self {
            Self::Slice {
                document,
                start,
                end,
            } => &document[*start as usize..*end as usize],
            Self::Shared(text) => text,
        }
    }
}

impl AsRef<str> for Text {
    fn as_ref(&self) -> &str {
        self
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
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        let (a, b) = (self.raw_bytes(), other.raw_bytes());
        std::ptr::eq(a, b) || a == b
    }
}

impl Eq for Text {}

impl PartialOrd for Text {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Text {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        order(self.raw_bytes(), other.raw_bytes())
    }
}

/// Most names differ in their first letter or are the very same text, and need no call to `memcmp`.
#[inline]
pub(super) fn order(a: &[u8], b: &[u8]) -> Ordering {
    if std::ptr::eq(a, b) {
        Ordering::Equal
    } else {
        a.first().cmp(&b.first()).then_with(|| a.cmp(b))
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
