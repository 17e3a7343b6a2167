//! String formats, as far as a wrong value would keep a typed client from reading its object.

use std::sync::LazyLock;

use base64::{
    Engine, alphabet,
    engine::{GeneralPurpose, GeneralPurposeConfig},
};
use k8s_openapi::jiff::civil::Date;
use regex::Regex;

/// The other formats that the API server checks. It ignores those that it does not know.
const UNCHECKED: &str = "bsonobjectid cidr creditcard duration email hexcolor hostname ipv4 ipv6 \
    isbn isbn10 isbn13 k8slongname k8sshortname mac rgbcolor ssn uri uuid uuid3 uuid4 uuid5";

/// Go's decoder does not mind what the last character has in its unused bits.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);

/// Whether the text has the format, if we can tell.
pub(super) fn has_format(text: &str, format: &str) -> Option<bool> {
    // To the API server, `date-time` and `datetime` are one format.
    match format.replace('-', "").as_str() {
        "byte" => Some(BASE64.decode(text).is_ok()),
        "date" => Some(is_date(text)),
        "datetime" => Some(is_date_time(text)),
        name if UNCHECKED.split(' ').any(|unchecked| unchecked == name) => None,
        _ => Some(true),
    }
}

fn is_date_time(text: &str) -> bool {
    match text.split_once(['T', 't']) {
        Some((date, time)) => is_date(date) && is_time(time),
        None => false,
    }
}

/// The length rules out the other spellings that jiff reads, such as `20060102`.
fn is_date(text: &str) -> bool {
    text.len() == "2006-01-02".len() && text.parse::<Date>().is_ok()
}

/// Such as `15:04:05Z` or `15:04:05.5+02:00`.
fn is_time(text: &str) -> bool {
    static TIME: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new("^([01][0-9]|2[0-3])(:[0-5][0-9]){2}(.[0-9]+)?([Zz]|[+-][0-9]{2}:[0-9]{2})$")
            .ok()
    });
    TIME.as_ref().is_none_or(|time| time.is_match(text))
}
