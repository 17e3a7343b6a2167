//! Checks JSON text and finds where its values end. It builds nothing.

use wide::u8x16;

/// As in Go's decoder, and so in the API server.
const MAX_NESTING: usize = 10_000;

/// Why reading stopped.
#[derive(Clone, Copy)]
pub(super) enum Reason {
    Value,
    Name,
    Separator,
    String,
    Number,
    Nesting,
    Trailing,
    Size,
    Width,
    /// The caller has seen enough.
    Declined,
}

/// Small, so that results fit in registers.
#[derive(Clone, Copy)]
pub(super) struct Stop {
    reason: Reason,
    at: u32,
}

/// The position after what was read.
type End = Result<usize, Stop>;

#[derive(Debug, thiserror::Error)]
#[error("{reason} at line {line}, column {column}")]
pub(crate) struct SyntaxError {
    reason: &'static str,
    line: usize,
    column: usize,
}

impl Reason {
    pub(super) fn at(self, at: usize) -> Stop {
        Stop {
            reason: self,
            at: at as u32,
        }
    }
}

impl Stop {
    #[cold]
    pub(super) fn error(self, bytes: &[u8]) -> SyntaxError {
        let before = &bytes[..bytes.len().min(self.at as usize)];
        let reason = match self.reason {
            Reason::Nesting => "nested more than 10,000 levels deep",
            Reason::Size => "larger than 4 GiB",
            Reason::Width => "too many values in its outer levels",
            _ if before.len() == bytes.len() => "the JSON ends early",
            Reason::Value | Reason::Declined => "expected a JSON value",
            Reason::Name => "expected a field name in quotes",
            Reason::Separator => "expected `,`, `:` or a closing bracket",
            Reason::String => "invalid character or escape in a string",
            Reason::Number => "invalid number",
            Reason::Trailing => "more text after the JSON value",
        };
        let line = before.iter().filter(|byte| **byte == b'\n').count() + 1;
        let column = before
            .iter()
            .rev()
            .take_while(|byte| **byte != b'\n')
            .count()
            + 1;
        SyntaxError {
            reason,
            line,
            column,
        }
    }
}

/// Moves `at` to the next byte that is not white space, and gives it. Past the end that is zero.
#[inline(always)]
pub(super) fn peek(bytes: &[u8], at: &mut usize) -> u8 {
    loop {
        match bytes.get(*at) {
            Some(&byte) if byte > b' ' => return byte,
            Some(b' ' | b'\n' | b'\r' | b'\t') => *at += 1,
            _ => return 0,
        }
    }
}

/// Reads any value inside `depth` containers.
pub(super) fn value(bytes: &[u8], mut at: usize, depth: usize) -> End {
    // One bit for each open container, set for an object, below a leading one.
    let (mut open, room) = (1_u64, MAX_NESTING.saturating_sub(depth).min(63));
    loop {
        match peek(bytes, &mut at) {
            b'"' => at = string(bytes, at)?.0,
            b'{' | b'[' if open >> room != 0 => at = deeper(bytes, at, depth + room)?,
            bracket @ (b'{' | b'[') => {
                at += 1;
                if peek(bytes, &mut at) != bracket + 2 {
                    open = open << 1 | u64::from(bracket == b'{');
                    if bracket == b'{' {
                        at = colon(bytes, name(bytes, at)?.0)?;
                    }
                    continue;
                }
                at += 1;
            }
            _ => at = scalar(bytes, at)?,
        }
        loop {
            if open == 1 {
                return Ok(at);
            }
            match (peek(bytes, &mut at), open & 1 == 1) {
                (b',', true) => break at = colon(bytes, name(bytes, at + 1)?.0)?,
                (b',', false) => break at += 1,
                (b'}', true) | (b']', false) => (open, at) = (open >> 1, at + 1),
                _ => return Err(Reason::Separator.at(at)),
            }
        }
    }
}

#[cold]
fn deeper(bytes: &[u8], at: usize, depth: usize) -> End {
    if depth >= MAX_NESTING {
        Err(Reason::Nesting.at(at))
    } else {
        value(bytes, at, depth)
    }
}

/// Whether valid text would be too deep for the API server inside `depth` more containers.
pub(crate) fn is_too_deep_inside(text: &str, depth: usize) -> bool {
    text.len() / 2 + depth > MAX_NESTING && value(text.as_bytes(), 0, depth).is_err()
}

/// Whether text is larger than `limit`, with each escape as one byte. Go writes `<` as six.
pub(crate) fn is_larger_than(bytes: &[u8], limit: usize) -> bool {
    let next = |at: &usize| match bytes.get(*at..)? {
        [] => None,
        [b'\\', b'u', ..] => Some(at + 6),
        [b'\\', ..] => Some(at + 2),
        _ => Some(at + 1),
    };
    bytes.len() > limit
        && std::iter::successors(Some(0), next)
            .nth(limit + 1)
            .is_some()
}

#[inline(always)]
fn name(bytes: &[u8], mut at: usize) -> Result<(usize, bool), Stop> {
    if peek(bytes, &mut at) == b'"' {
        string(bytes, at)
    } else {
        Err(Reason::Name.at(at))
    }
}

#[inline(always)]
pub(super) fn colon(bytes: &[u8], mut at: usize) -> End {
    if peek(bytes, &mut at) == b':' {
        Ok(at + 1)
    } else {
        Err(Reason::Separator.at(at))
    }
}

/// Reads from an opening quote, and also says whether the string has escapes.
#[inline(always)]
pub(super) fn string(bytes: &[u8], at: usize) -> Result<(usize, bool), Stop> {
    let at = next_special(bytes, at + 1);
    if bytes.get(at) == Some(&b'"') {
        Ok((at + 1, false))
    } else {
        Ok((escaped_rest(bytes, at)?, true))
    }
}

fn escaped_rest(bytes: &[u8], mut at: usize) -> End {
    loop {
        // JSON inside a string, as in kubectl's annotation, has an escaped quote every few bytes.
        while let Some(classes) = classes(bytes, at)
            && let [quotes, backslashes, 0] = classes.map(|class| class.to_bitmask() as u16)
            && quotes == backslashes << 1
        {
            at += 16 - usize::from(backslashes >> 15);
        }
        at = next_special(bytes, at);
        at += match bytes[at..] {
            [b'"', ..] => return Ok(at + 1),
            [
                b'\\',
                b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't',
                ..,
            ] => 2,
            [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(u8::is_ascii_hexdigit) => 6,
            _ => return Err(Reason::String.at(at)),
        };
    }
}

/// Which of the next 16 bytes are quotes, backslashes and control characters.
#[inline(always)]
fn classes(bytes: &[u8], at: usize) -> Option<[u8x16; 3]> {
    let chunk = u8x16::from_array(*bytes.get(at..)?.first_chunk()?);
    let is = |byte: u8| chunk.simd_eq(u8x16::splat(byte));
    Some([
        is(b'"'),
        is(b'\\'),
        chunk.min(u8x16::splat(0x1f)).simd_eq(chunk),
    ])
}

/// Where the next quote, backslash or control character is, or else the end.
#[inline(always)]
pub(super) fn next_special(bytes: &[u8], mut at: usize) -> usize {
    while let Some([quotes, backslashes, controls]) = classes(bytes, at) {
        let special = (quotes | backslashes | controls).to_bitmask();
        if special != 0 {
            return at + special.trailing_zeros() as usize;
        }
        at += 16;
    }
    at + bytes
        .iter()
        .skip(at)
        .take_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20))
        .count()
}

/// Reads `null`, a boolean or a number.
pub(super) fn scalar(bytes: &[u8], at: usize) -> End {
    match bytes[at..] {
        [b'n', b'u', b'l', b'l', ..] | [b't', b'r', b'u', b'e', ..] => Ok(at + 4),
        [b'f', b'a', b'l', b's', b'e', ..] => Ok(at + 5),
        _ => number(bytes, at),
    }
}

fn number(bytes: &[u8], mut at: usize) -> End {
    let digits = |at: usize, otherwise: Reason| match bytes[at..]
        .iter()
        .take_while(|byte| byte.is_ascii_digit())
        .count()
    {
        0 => Err(otherwise.at(at)),
        count => Ok(at + count),
    };
    at += usize::from(bytes.get(at) == Some(&b'-'));
    at = if bytes.get(at) == Some(&b'0') {
        at + 1
    } else {
        digits(at, Reason::Value)?
    };
    if bytes.get(at) == Some(&b'.') {
        at = digits(at + 1, Reason::Number)?;
    }
    if matches!(bytes.get(at), Some(b'e' | b'E')) {
        at = digits(
            at + 1 + usize::from(matches!(bytes.get(at + 1), Some(b'+' | b'-'))),
            Reason::Number,
        )?;
    }
    Ok(at)
}

/// What the checked inside of a string stands for. As in Go, half a surrogate pair is U+FFFD.
pub(super) fn unescape(mut rest: &str) -> String {
    let mut text = String::with_capacity(rest.len());
    loop {
        let (plain, escape) = rest.split_at(next_special(rest.as_bytes(), 0));
        text.push_str(plain);
        rest = escape;
        let Some(&letter) = escape.as_bytes().get(1) else {
            return text;
        };
        if letter == b'u' {
            let units = std::iter::from_fn(|| {
                let (digits, after) = rest.strip_prefix("\\u")?.split_at_checked(4)?;
                rest = after;
                u16::from_str_radix(digits, 16).ok()
            });
            text.extend(
                char::decode_utf16(units).map(|unit| unit.unwrap_or(char::REPLACEMENT_CHARACTER)),
            );
            continue;
        }
        text.push(match letter {
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            other => other.into(),
        });
        rest = &escape[2..];
    }
}

/// About how many values JSON text has, without building them. A list or object counts as
/// `container` values.
pub(crate) fn count_values(text: &[u8], container: usize) -> usize {
    let mut values = 0;
    let mut is_in_string = false;
    let mut bytes = text.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_in_string = !is_in_string,
            b',' if !is_in_string => values += 1,
            b'[' | b'{' if !is_in_string => values += container,
            _ => {}
        }
    }
    values
}
