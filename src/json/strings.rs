//! Checks and unescapes JSON strings. They are most of an object, so they are searched 16 bytes at a
//! time for the few *special* bytes: quotes, backslashes and control characters.

use wide::u8x16;

use super::{
    error::{Reason, Stop},
    scan::End,
};

/// The bytes in one SIMD register, on every processor that we are built for.
const CHUNK: usize = 16;

/// The last of the characters that JSON allows only as escapes.
const LAST_CONTROL: u8 = 0x1f;

/// A string that is valid.
pub(super) struct Scanned {
    /// The position after the closing quote.
    pub(super) end: usize,
    pub(super) has_escapes: bool,
}

/// Reads a string from its opening quote.
#[inline(always)]
pub(super) fn scan(bytes: &[u8], at: usize) -> Result<Scanned, Stop> {
    let at = next_special(bytes, at + 1);
    if bytes.get(at) == Some(&b'"') {
        return Ok(Scanned {
            end: at + 1,
            has_escapes: false,
        });
    }
    Ok(Scanned {
        end: escaped_rest(bytes, at)?,
        has_escapes: true,
    })
}

/// Where the next special byte is, or else the end.
#[inline(always)]
pub(super) fn next_special(bytes: &[u8], mut at: usize) -> usize {
    while let Some(chunk) = Specials::at(bytes, at) {
        let special = (chunk.quotes | chunk.backslashes | chunk.controls).to_bitmask();
        if special != 0 {
            return at + special.trailing_zeros() as usize;
        }
        at += CHUNK;
    }
    while let Some(byte) = bytes.get(at)
        && !matches!(byte, b'"' | b'\\' | ..=LAST_CONTROL)
    {
        at += 1;
    }
    at
}

/// What the checked inside of a string stands for.
pub(super) fn unescape(mut rest: &str) -> String {
    let mut text = String::with_capacity(rest.len());
    loop {
        let (plain, escape) = rest.split_at(next_special(rest.as_bytes(), 0));
        text.push_str(plain);

        let character = match escape.as_bytes().get(1) {
            None => return text,
            Some(b'u') => {
                rest = push_code_units(escape, &mut text);
                continue;
            }
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            Some(itself) => char::from(*itself),
        };
        text.push(character);
        rest = &escape[2..];
    }
}

/// Decodes a whole run of `\uXXXX`, since two can make one character, and gives what follows it.
/// As in Go, half a surrogate pair is U+FFFD.
fn push_code_units<'a>(mut rest: &'a str, text: &mut String) -> &'a str {
    let units = std::iter::from_fn(|| {
        let (digits, after) = rest.strip_prefix("\\u")?.split_at_checked(4)?;
        rest = after;
        u16::from_str_radix(digits, 16).ok()
    });
    for character in char::decode_utf16(units) {
        text.push(character.unwrap_or(char::REPLACEMENT_CHARACTER));
    }
    rest
}

/// Reads the rest of a string from its first special byte.
fn escaped_rest(bytes: &[u8], mut at: usize) -> End {
    loop {
        at = skip_escaped_quotes(bytes, at);
        at = next_special(bytes, at);
        at += match &bytes[at..] {
            [b'"', ..] => return Ok(at + 1),
            [
                b'\\',
                b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't',
                ..,
            ] => r"\n".len(),
            [b'\\', b'u', rest @ ..] if starts_with_code_unit(rest) => r"\u0000".len(),
            _ => return Err(Reason::String.at(at)),
        };
    }
}

/// Steps over whole chunks in which the only special bytes are `\"`. JSON inside a string, as in
/// kubectl's annotation, has that every few bytes, and stopping at each would be slow.
#[inline(always)]
fn skip_escaped_quotes(bytes: &[u8], mut at: usize) -> usize {
    while let Some(chunk) = Specials::at(bytes, at) {
        let quotes = chunk.quotes.to_bitmask() as u16;
        let backslashes = chunk.backslashes.to_bitmask() as u16;
        if chunk.controls.to_bitmask() != 0 || quotes != backslashes << 1 {
            break;
        }
        // A backslash in the last byte is read again, with what it escapes.
        at += CHUNK - usize::from(backslashes >> (CHUNK - 1));
    }
    at
}

fn starts_with_code_unit(bytes: &[u8]) -> bool {
    match bytes.first_chunk::<4>() {
        Some(digits) => digits.iter().all(u8::is_ascii_hexdigit),
        None => false,
    }
}

/// Masks of the special bytes in one chunk.
struct Specials {
    quotes: u8x16,
    backslashes: u8x16,
    controls: u8x16,
}

impl Specials {
    /// `None` if less than a chunk is left.
    #[inline(always)]
    fn at(bytes: &[u8], at: usize) -> Option<Self> {
        let chunk = u8x16::from_array(*bytes.get(at..)?.first_chunk()?);
        Some(Self {
            quotes: chunk.simd_eq(u8x16::splat(b'"')),
            backslashes: chunk.simd_eq(u8x16::splat(b'\\')),
            // SSE2 has no unsigned "at most", but it has a minimum.
            controls: chunk.min(u8x16::splat(LAST_CONTROL)).simd_eq(chunk),
        })
    }
}
