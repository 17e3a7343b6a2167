//! Checks JSON text and finds where its values end. It builds nothing.
//!
//! Most bytes of a review are seen only here and in [`strings`]. Each function takes the position
//! at which something starts, and gives the position after it.

use super::{
    error::{Reason, Stop},
    strings,
};

/// As in Go's decoder, and so in the API server.
const MAX_NESTING: usize = 10_000;

/// The position after what was read.
pub(super) type End = Result<usize, Stop>;

/// Whether valid text would be too deep for the API server inside `depth` more containers.
pub(crate) fn is_too_deep_inside(text: &str, depth: usize) -> bool {
    // Each level takes two brackets, so short text need not be read.
    let deepest_possible = text.len() / 2 + depth;
    deepest_possible > MAX_NESTING && value(text.as_bytes(), 0, depth).is_err()
}

/// Moves `at` to the next byte that is not white space, and gives it. At the end, or at a control
/// character, it gives zero, which no caller expects.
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
///
/// It loops instead of recursing, which is faster and lets 10,000 levels fit on any stack.
pub(super) fn value(bytes: &[u8], mut at: usize, depth: usize) -> End {
    let room = MAX_NESTING.saturating_sub(depth).min(Brackets::CAPACITY);
    let mut open = Brackets::NONE;
    loop {
        // Read one value, or step into a container and start over with its first child.
        match peek(bytes, &mut at) {
            b'"' => at = strings::scan(bytes, at)?.end,
            b'{' | b'[' if open.has_at_least(room) => at = deeper(bytes, at, depth + room)?,
            bracket @ (b'{' | b'[') => {
                at += 1;
                if peek(bytes, &mut at) != closing(bracket) {
                    open.push(bracket);
                    if bracket == b'{' {
                        at = name_and_colon(bytes, at)?;
                    }
                    continue;
                }
                at += 1;
            }
            _ => at = scalar(bytes, at)?,
        }

        // Leave the containers that end here, and go to the next child of the one that does not.
        loop {
            if open.is_empty() {
                return Ok(at);
            }
            match (peek(bytes, &mut at), open.is_in_object()) {
                (b',', true) => {
                    at = name_and_colon(bytes, at + 1)?;
                    break;
                }
                (b',', false) => {
                    at += 1;
                    break;
                }
                (b'}', true) | (b']', false) => {
                    open.pop();
                    at += 1;
                }
                _ => return Err(Reason::Separator.at(at)),
            }
        }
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

/// Reads `null`, a boolean or a number.
pub(super) fn scalar(bytes: &[u8], at: usize) -> End {
    match bytes[at..] {
        [b'n', b'u', b'l', b'l', ..] | [b't', b'r', b'u', b'e', ..] => Ok(at + 4),
        [b'f', b'a', b'l', b's', b'e', ..] => Ok(at + 5),
        _ => number(bytes, at),
    }
}

/// The brackets that are open, as a stack in one register: a leading one, and then a bit for each,
/// set for an object. Inside `{"a":[` it is `0b110`.
#[derive(Clone, Copy)]
struct Brackets(u64);

impl Brackets {
    const NONE: Self = Self(1);
    const CAPACITY: usize = u64::BITS as usize - 1;

    #[inline(always)]
    fn push(&mut self, bracket: u8) {
        self.0 = self.0 << 1 | u64::from(bracket == b'{');
    }

    #[inline(always)]
    fn pop(&mut self) {
        self.0 >>= 1;
    }

    #[inline(always)]
    fn is_empty(self) -> bool {
        self.0 == Self::NONE.0
    }

    #[inline(always)]
    fn is_in_object(self) -> bool {
        self.0 & 1 == 1
    }

    #[inline(always)]
    fn has_at_least(self, count: usize) -> bool {
        self.0 >> count != 0
    }
}

/// In ASCII, both `}` and `]` come two after their opening bracket.
#[inline(always)]
fn closing(bracket: u8) -> u8 {
    bracket + 2
}

/// Reads a container for which [`Brackets`] has no room, with a fresh one.
#[cold]
fn deeper(bytes: &[u8], at: usize, depth: usize) -> End {
    if depth >= MAX_NESTING {
        Err(Reason::Nesting.at(at))
    } else {
        value(bytes, at, depth)
    }
}

#[inline(always)]
fn name_and_colon(bytes: &[u8], mut at: usize) -> End {
    if peek(bytes, &mut at) != b'"' {
        return Err(Reason::Name.at(at));
    }
    colon(bytes, strings::scan(bytes, at)?.end)
}

fn number(bytes: &[u8], mut at: usize) -> End {
    at += usize::from(bytes.get(at) == Some(&b'-'));
    // No digit may follow a leading zero.
    if bytes.get(at) == Some(&b'0') {
        at += 1;
    } else {
        at = digits(bytes, at, Reason::Value)?;
    }

    if bytes.get(at) == Some(&b'.') {
        at = digits(bytes, at + 1, Reason::Number)?;
    }

    if matches!(bytes.get(at), Some(b'e' | b'E')) {
        at += 1;
        at += usize::from(matches!(bytes.get(at), Some(b'+' | b'-')));
        at = digits(bytes, at, Reason::Number)?;
    }
    Ok(at)
}

/// Reads one digit or more.
#[inline]
fn digits(bytes: &[u8], at: usize, if_none: Reason) -> End {
    let digits = bytes[at..].iter().take_while(|byte| byte.is_ascii_digit());
    match digits.count() {
        0 => Err(if_none.at(at)),
        count => Ok(at + count),
    }
}
