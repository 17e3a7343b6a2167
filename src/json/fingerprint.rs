//! A short hash of a value, by which it is known again after a client has had it.
//!
//! Fingerprints are stored in annotations, so nothing here may ever change what is hashed. For
//! `{"a": [1.0, true], "b": null}` that is `{s1:a[n1:1t]}`.

use sha2::{Digest, Sha256};

use super::{Node, is_blank};

/// Hashing stops well short of where containers stay text, since that place differs between the
/// versions of one object.
const FINGERPRINTED_DEPTH: usize = 100;

/// 48 bits tell the items of a list apart, and take little of the annotations' room.
const FINGERPRINT_BYTES: usize = 6;

impl Node {
    /// A hash in hexadecimal that ignores spelling and blank fields.
    pub(crate) fn fingerprint(&self) -> String {
        let mut hasher = Sha256::new();
        self.digest(&mut hasher, 0);
        let hash = hasher.finalize();
        let start = hash.iter().take(FINGERPRINT_BYTES);
        start.map(|byte| format!("{byte:02x}")).collect()
    }

    fn digest(&self, hasher: &mut Sha256, depth: usize) {
        if depth == FINGERPRINTED_DEPTH {
            return;
        }
        match self {
            Self::Deep(_) => {}
            Self::Null => hasher.update("z"),
            Self::Bool(flag) => hasher.update(if *flag { "t" } else { "f" }),
            Self::Number(text) => {
                let canonical = self.canonical_number();
                digest_text(hasher, "n", canonical.as_deref().unwrap_or(text));
            }
            Self::String(text) => digest_text(hasher, "s", text),
            Self::List(_) => {
                hasher.update("[");
                for item in self.items().unwrap_or_default() {
                    item.digest(hasher, depth + 1);
                }
                hasher.update("]");
            }
            Self::Object(_) => {
                hasher.update("{");
                for (name, value) in self.fields().unwrap_or_default() {
                    if !is_blank(Some(value)) {
                        digest_text(hasher, "s", name);
                        value.digest(hasher, depth + 1);
                    }
                }
                hasher.update("}");
            }
        }
    }
}

/// The length keeps one text from running into the next.
fn digest_text(hasher: &mut Sha256, tag: &str, text: &str) {
    hasher.update(format!("{tag}{}:{text}", text.len()));
}
