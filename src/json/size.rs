//! Estimates how large a value is, for limits and budgets, without building any of it.

use super::Node;

/// What text takes beside itself: its quotes, or a separator.
const TEXT_OVERHEAD: usize = 2;

/// What `null`, a boolean or a changed container's brackets count as: the length of `false`.
const BASE_SIZE: usize = 5;

impl Node {
    /// About how many bytes this takes as text.
    pub(crate) fn approximate_size(&self) -> usize {
        if let Some(raw) = self.raw() {
            return raw.len() + TEXT_OVERHEAD;
        }
        if let Self::Number(text) | Self::String(text) | Self::Deep(text) = self {
            return text.len() + TEXT_OVERHEAD;
        }

        let mut size = BASE_SIZE;
        for (name, value) in self.fields().unwrap_or_default() {
            size += name.len() + value.approximate_size();
        }
        for item in self.items().unwrap_or_default() {
            size += item.approximate_size();
        }
        size
    }

    /// Compares the size with a limit. In an unchanged container each escape counts as one byte.
    pub(crate) fn is_larger_than(&self, limit: usize) -> bool {
        match self.raw() {
            Some(raw) => is_larger_than(raw.raw_bytes(), limit),
            None => self.approximate_size() > limit,
        }
    }
}

/// Whether text is larger than `limit`, with each escape as one byte. Go writes `<` as six.
pub(crate) fn is_larger_than(bytes: &[u8], limit: usize) -> bool {
    if bytes.len() <= limit {
        return false;
    }
    let mut at = 0;
    for _ in 0..=limit {
        at += match bytes.get(at..) {
            None | Some([]) => return false,
            Some([b'\\', b'u', ..]) => r"\u0000".len(),
            Some([b'\\', ..]) => r"\n".len(),
            Some(_) => 1,
        };
    }
    true
}

/// About how many values JSON text has. A list or object counts as `per_container` values.
pub(crate) fn count_values(text: &[u8], per_container: usize) -> usize {
    let mut values = 0;
    let mut is_in_string = false;
    let mut bytes = text.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            // An escaped quote does not end its string.
            b'\\' => _ = bytes.next(),
            b'"' => is_in_string = !is_in_string,
            b',' if !is_in_string => values += 1,
            b'[' | b'{' if !is_in_string => values += per_container,
            _ => {}
        }
    }
    values
}
