//! Checks JSON text and builds as much of its tree as is asked for.

use std::{borrow::Cow, ops::Range, rc::Rc};

use super::{
    Field, Node, Text,
    node::{Lazy, sort_fields, whole_number},
};

/// Bounds the recursion of everything that walks a tree.
pub(crate) const MAX_NESTING: usize = 256;

/// Bounds the memory that opening containers ahead of need can take.
const MAX_OPENED_AHEAD: usize = 200_000;

#[derive(Debug, thiserror::Error)]
#[error("{reason} at line {line}, column {column}")]
pub(crate) struct SyntaxError {
    reason: &'static str,
    line: usize,
    column: usize,
}

/// What kind of value comes next.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Token {
    Null,
    Bool,
    Integer,
    Fraction,
    String,
    List,
    Object,
}

/// Why reading stopped. Small, so that results fit in registers.
#[derive(Clone, Copy)]
enum Stop {
    Value,
    Name,
    Separator,
    String,
    Number,
    Nesting,
    Trailing,
    Size,
    Width,
    Declined,
}

pub(crate) struct Reader<'a> {
    document: &'a Rc<String>,
    bytes: &'a [u8],
    at: usize,
    depth: usize,
    /// How many more values may be built.
    allowance: usize,
}

impl Node {
    /// Checks all of `text`, and opens containers down to `levels` deep in the same pass.
    pub(crate) fn parse(text: String, levels: usize) -> Result<Self, SyntaxError> {
        let document = Rc::new(text);
        let mut reader =
            Reader { document: &document, bytes: document.as_bytes(), at: 0, depth: 0, allowance: MAX_OPENED_AHEAD };
        if u32::try_from(document.len()).is_err() {
            return Err(reader.error(Stop::Size));
        }
        let node = reader.value(levels).map_err(|stop| reader.error(stop))?;
        match reader.peek() {
            None => Ok(node),
            Some(_) => Err(reader.error(Stop::Trailing)),
        }
    }

    /// A list's items, each opened `levels` deep. An unopened list is read as it is consumed.
    pub(crate) fn read_items(&self, levels: usize) -> impl Iterator<Item = Node> {
        let mut reader = self.unopened().filter(|_| self.is_list());
        let opened = if reader.is_some() { &[] } else { self.items().unwrap_or_default() };
        opened.iter().cloned().chain(std::iter::from_fn(move || {
            let reader = reader.as_mut()?;
            reader.peek().filter(|byte| *byte != b']')?;
            reader.at += 1;
            let start = reader.at;
            reader.allowance = MAX_OPENED_AHEAD;
            reader.value(levels).ok().or_else(|| {
                (reader.at, reader.depth, reader.allowance) = (start, 0, 1);
                reader.value(0).ok()
            })
        }))
    }

    pub(crate) fn token(&self) -> Token {
        match self {
            Self::Null => Token::Null,
            Self::Bool(_) => Token::Bool,
            Self::Number(text) => number_token(text),
            Self::String(_) => Token::String,
            Self::List(_) => Token::List,
            Self::Object(_) => Token::Object,
        }
    }
}

impl<'a> Reader<'a> {
    pub(super) fn over(raw: &'a Text) -> Option<Self> {
        let Text::Slice { document, start, .. } = raw else { return None };
        Some(Self { document, bytes: document.as_bytes(), at: *start as usize, depth: 0, allowance: usize::MAX })
    }

    /// Names the next value, and steps over it unless it is a container.
    pub(crate) fn token(&mut self) -> Option<Token> {
        let token = match self.peek()? {
            b'{' => return Some(Token::Object),
            b'[' => return Some(Token::List),
            b'"' => Token::String,
            b'n' => Token::Null,
            b't' | b'f' => Token::Bool,
            _ => return self.number().ok().map(|range| number_token(&self.document[range])),
        };
        self.skip().ok().map(|()| token)
    }

    /// Steps over the next value.
    pub(crate) fn skip_value(&mut self) -> bool {
        self.skip().is_ok()
    }

    /// Whether `visit`, which must step over the value, accepts every field of the next object.
    pub(crate) fn all_fields(&mut self, mut visit: impl FnMut(&str, &mut Self) -> bool) -> bool {
        let each = |reader: &mut Self| {
            let (range, escaped) = reader.name()?;
            let name = reader.unescape(range, escaped)?;
            visit(&name, reader).then_some(()).ok_or(Stop::Declined)
        };
        self.sequence(b'}', each).is_ok()
    }

    /// The same for the items of the next list.
    pub(crate) fn all_items(&mut self, mut visit: impl FnMut(&mut Self) -> bool) -> bool {
        self.sequence(b']', |reader| visit(reader).then_some(()).ok_or(Stop::Declined)).is_ok()
    }

    pub(super) fn fields(&mut self, levels: usize) -> Result<Vec<Field>, SyntaxError> {
        self.read_fields(levels).map_err(|stop| self.error(stop))
    }

    pub(super) fn items(&mut self, levels: usize) -> Result<Vec<Node>, SyntaxError> {
        self.read_items(levels).map_err(|stop| self.error(stop))
    }

    fn read_fields(&mut self, levels: usize) -> Result<Vec<Field>, Stop> {
        let mut fields = Vec::new();
        self.sequence(b'}', |reader| {
            let (range, escaped) = reader.name()?;
            // Often the larger half of an object, and rarely looked into.
            let levels = if reader.bytes[range.clone()] == *b"metadata" { levels.min(2) } else { levels };
            if fields.is_empty() {
                fields.reserve(if levels > 1 { 10 } else { 6 });
            }
            fields.push((reader.text(range, escaped)?, reader.value(levels - 1)?));
            Ok(())
        })?;
        sort_fields(&mut fields);
        Ok(fields)
    }

    fn read_items(&mut self, levels: usize) -> Result<Vec<Node>, Stop> {
        let mut items = Vec::new();
        self.sequence(b']', |reader| reader.value(levels - 1).map(|item| items.push(item)))?;
        Ok(items)
    }

    fn value(&mut self, levels: usize) -> Result<Node, Stop> {
        let first = self.peek().ok_or(Stop::Value)?;
        self.allowance = self.allowance.checked_sub(1).ok_or(Stop::Width)?;
        let start = self.at;
        let raw = |reader: &Self| Some(Text::slice(reader.document, start..reader.at));
        Ok(match first {
            b'{' => {
                let fields = if levels > 0 { Some(self.read_fields(levels)?) } else { self.skip().map(|()| None)? };
                Node::Object(Lazy::new(raw(self), fields))
            }
            b'[' => {
                let items = if levels > 0 { Some(self.read_items(levels)?) } else { self.skip().map(|()| None)? };
                Node::List(Lazy::new(raw(self), items))
            }
            b'"' => {
                let (range, escaped) = self.string()?;
                Node::String(self.text(range, escaped)?)
            }
            b'n' => self.skip().map(|()| Node::Null)?,
            b't' | b'f' => self.skip().map(|()| Node::Bool(first == b't'))?,
            _ => Node::Number(Text::slice(self.document, self.number()?)),
        })
    }

    fn skip(&mut self) -> Result<(), Stop> {
        match self.peek().ok_or(Stop::Value)? {
            b'{' => self.sequence(b'}', |reader| reader.name().and_then(|_| reader.skip())),
            b'[' => self.sequence(b']', Self::skip),
            b'"' => self.string().map(drop),
            b'n' => self.word(b"null"),
            b't' => self.word(b"true"),
            b'f' => self.word(b"false"),
            _ => self.number().map(drop),
        }
    }

    /// Reads from an opening bracket to `close`, with `each` for what lies between the commas.
    #[inline]
    fn sequence(&mut self, close: u8, mut each: impl FnMut(&mut Self) -> Result<(), Stop>) -> Result<(), Stop> {
        if self.depth == MAX_NESTING {
            return Err(Stop::Nesting);
        }
        self.depth += 1;
        self.at += 1;
        if self.peek() != Some(close) {
            loop {
                each(self)?;
                match self.peek() {
                    Some(b',') => self.at += 1,
                    Some(byte) if byte == close => break,
                    _ => return Err(Stop::Separator),
                }
            }
        }
        self.at += 1;
        self.depth -= 1;
        Ok(())
    }

    /// Reads a field's name and the colon after it.
    #[inline]
    fn name(&mut self) -> Result<(Range<usize>, bool), Stop> {
        if self.peek() != Some(b'"') {
            return Err(Stop::Name);
        }
        let name = self.string()?;
        if self.peek() != Some(b':') {
            return Err(Stop::Separator);
        }
        self.at += 1;
        Ok(name)
    }

    /// The range inside the quotes, and whether it has escapes.
    #[inline]
    fn string(&mut self) -> Result<(Range<usize>, bool), Stop> {
        let start = self.at + 1;
        self.at = start + plain_length(&self.bytes[start..]);
        let escaped = self.bytes.get(self.at) != Some(&b'"');
        if escaped {
            self.escaped_rest(start)?;
        }
        self.at += 1;
        Ok((start..self.at - 1, escaped))
    }

    fn escaped_rest(&mut self, start: usize) -> Result<(), Stop> {
        let (bytes, mut at, mut has_code_points) = (self.bytes, self.at, false);
        let is_closed = loop {
            match bytes[at..] {
                [b'"', ..] => break true,
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => {}
                [b'\\', b'u', ..] => has_code_points = true,
                _ => break false,
            }
            at += 2 + plain_length(&bytes[at + 2..]);
        };
        self.at = at;
        if is_closed { self.unescape(start..at, has_code_points).map(drop) } else { Err(Stop::String) }
    }

    #[inline]
    fn unescape(&self, inside: Range<usize>, escaped: bool) -> Result<Cow<'a, str>, Stop> {
        if !escaped {
            return Ok(Cow::Borrowed(&self.document[inside]));
        }
        let quoted = &self.document[inside.start - 1..=inside.end];
        serde_json::from_str(quoted).map(Cow::Owned).map_err(|_| Stop::String)
    }

    #[inline]
    fn text(&self, inside: Range<usize>, escaped: bool) -> Result<Text, Stop> {
        if escaped { Ok(Text::from(&*self.unescape(inside, true)?)) } else { Ok(Text::slice(self.document, inside)) }
    }

    fn number(&mut self) -> Result<Range<usize>, Stop> {
        let start = self.at;
        self.accept(b"-");
        if !self.accept(b"0") {
            self.digits().map_err(|_| Stop::Value)?;
        }
        if self.accept(b".") {
            self.digits()?;
        }
        if self.accept(b"eE") {
            self.accept(b"+-");
            self.digits()?;
        }
        Ok(start..self.at)
    }

    fn digits(&mut self) -> Result<(), Stop> {
        let count = self.bytes[self.at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        if count == 0 { Err(Stop::Number) } else { Ok(()) }
    }

    #[inline]
    fn accept(&mut self, any_of: &[u8]) -> bool {
        let found = self.bytes.get(self.at).is_some_and(|byte| any_of.contains(byte));
        self.at += usize::from(found);
        found
    }

    fn word(&mut self, word: &[u8]) -> Result<(), Stop> {
        if !self.bytes[self.at..].starts_with(word) {
            return Err(Stop::Value);
        }
        self.at += word.len();
        Ok(())
    }

    /// The next byte that is not white space.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.bytes.get(self.at)? {
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[cold]
    fn error(&self, stop: Stop) -> SyntaxError {
        let reason = match stop {
            Stop::Nesting => "nested more than 256 levels deep",
            Stop::Size => "larger than 4 GiB",
            Stop::Width => "too many values in its outer levels",
            _ if self.at >= self.bytes.len() => "the JSON ends early",
            Stop::Value | Stop::Declined => "expected a JSON value",
            Stop::Name => "expected a field name in quotes",
            Stop::Separator => "expected `,`, `:` or a closing bracket",
            Stop::String => "invalid character or escape in a string",
            Stop::Number => "invalid number",
            Stop::Trailing => "more text after the JSON value",
        };
        let before = &self.bytes[..self.at.min(self.bytes.len())];
        let line = before.iter().filter(|byte| **byte == b'\n').count() + 1;
        let column = before.iter().rev().take_while(|byte| **byte != b'\n').count() + 1;
        SyntaxError { reason, line, column }
    }
}

fn number_token(text: &str) -> Token {
    let whole = text.bytes().all(|byte| byte.is_ascii_digit()) || whole_number(text).is_some();
    if whole { Token::Integer } else { Token::Fraction }
}

/// How many bytes come before the first quote, backslash or control character.
#[inline]
pub(super) fn plain_length(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES << 7);
    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let special = below(word, 0x20) | below(word ^ (ONES * 0x22), 1) | below(word ^ (ONES * 0x5c), 1);
        if special != 0 {
            return index * 8 + special.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + tail.iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20)).count()
}
