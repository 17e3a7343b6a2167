//! Kubernetes' rules for names, labels and annotations.

pub(crate) const MAX_NAME_LENGTH: usize = 63;

/// What all of an object's annotations may take, keys included.
pub(crate) const MAX_ANNOTATION_BYTES: usize = 256 * 1024;

fn is_name(text: &str, inner: &[u8]) -> bool {
    let ends_well = |end: Option<&u8>| end.is_some_and(u8::is_ascii_alphanumeric);
    let bytes = text.as_bytes();
    ends_well(bytes.first())
        && ends_well(bytes.last())
        && bytes
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || inner.contains(byte))
}

pub(crate) fn is_label_value(text: &str) -> bool {
    text.is_empty() || (text.len() <= MAX_NAME_LENGTH && is_name(text, b"-_."))
}

/// Whether `text` can be a key in this map of the metadata: `labels` or `annotations`.
pub(crate) fn is_key(map: &str, text: &str) -> bool {
    let text = if map == "annotations" {
        &text.to_ascii_lowercase()
    } else {
        text
    };
    let (prefix, name) = text
        .split_once('/')
        .map_or((None, text), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(is_subdomain) && !name.is_empty() && is_label_value(name)
}

pub(crate) fn is_dns_label(text: &str) -> bool {
    text.len() <= MAX_NAME_LENGTH && !text.contains('.') && is_subdomain(text)
}

pub(crate) fn is_subdomain(text: &str) -> bool {
    text.len() <= 253
        && !text.contains(char::is_uppercase)
        && text.split('.').all(|part| is_name(part, b"-"))
}
