//! A string that is cheap to clone, and costs no allocation when it comes from a document.
//!
//! A slice keeps its whole document alive, so a [`Text`] is not for anything that outlives a review.

use std::{
    cmp::Ordering,
    fmt,
    hash::{Hash, Hasher},
    ops::{Deref, Range},
    rc::Rc,
    sync::Arc,
};

/// Both forms compare, sort and hash as the string that they stand for.
#[derive(Clone)]
pub(crate) enum Text {
    /// Part of a document, which [`Reader`](super::Reader) keeps under 4 GiB. A name or a string of
    /// this form has nothing that needs escaping.
    Slice {
        document: Rc<String>,
        start: u32,
        end: u32,
    },
    /// Any other string. Names from rules and schemas, which all threads use, come without a copy.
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

    /// Cheaper than [`Self::as_str`], which must check that both ends lie between characters.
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
        if let Self::Slice { start, end, .. } = self
            && (end - start) as usize != other.len()
        {
            return false;
        }
        self.raw_bytes() == other.as_bytes()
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
        let ours = self.raw_bytes();
        let theirs = other.raw_bytes();
        std::ptr::eq(ours, theirs) || ours == theirs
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

/// Most names differ in their first letter or are the very same text, and need no call to `memcmp`.
#[inline]
pub(super) fn order(left: &[u8], right: &[u8]) -> Ordering {
    if std::ptr::eq(left, right) {
        return Ordering::Equal;
    }
    match left.first().cmp(&right.first()) {
        Ordering::Equal => left.cmp(right),
        decided => decided,
    }
}
