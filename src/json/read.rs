//! Builds as much of a text's tree as is asked for.

use std::{ops::Range, rc::Rc};

use super::{
    Field, Node, SyntaxError, Text,
    node::{Lazy, sort_fields, whole_number},
    scan::{self, Reason, Stop},
};

/// Deeper containers stay text, which bounds the recursion of everything that walks a tree.
const MAX_OPENED_DEPTH: u16 = 256;

/// Bounds the memory that opening containers ahead of need can take.
const MAX_OPENED_AHEAD: usize = 200_000;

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

pub(crate) struct Reader<'a> {
    document: &'a Rc<String>,
    bytes: &'a [u8],
    at: usize,
    depth: u16,
    /// How many more values may be built.
    allowance: usize,
    /// Inside a list's item, lists are not opened ahead: most are only ever copied.
    is_in_item: bool,
}

impl Node {
    /// Checks all of `text`, and opens containers down to `levels` deep in the same pass.
    pub(crate) fn parse(text: String, levels: usize) -> Result<Self, SyntaxError> {
        let document = Rc::new(text);
        let mut reader = Reader {
            allowance: MAX_OPENED_AHEAD,
            ..Reader::new(&document, 0, 0)
        };
        let result = if u32::try_from(document.len()).is_ok() {
            reader.value(levels)
        } else {
            Err(Reason::Size.at(0))
        };
        reader.peek();
        let is_whole = reader.at == document.len();
        let result = result.and_then(|node| {
            if is_whole {
                Ok(node)
            } else {
                Err(Reason::Trailing.at(reader.at))
            }
        });
        result.map_err(|stop| stop.error(reader.bytes))
    }

    /// A list's items, each opened `levels` deep. An unopened list is read as it is consumed.
    pub(crate) fn read_items(&self, levels: usize) -> impl Iterator<Item = Node> {
        let mut reader = self.unopened().filter(|_| self.is_list());
        let opened = if reader.is_some() {
            &[]
        } else {
            self.items().unwrap_or_default()
        };
        opened.iter().cloned().chain(std::iter::from_fn(move || {
            let list = reader.as_mut()?;
            if list.peek() == b']' {
                return None;
            }
            let read = |levels: usize| {
                let start = Reader::new(list.document, list.at + 1, list.depth + 1);
                let mut item = Reader {
                    allowance: MAX_OPENED_AHEAD,
                    is_in_item: true,
                    ..start
                };
                item.value(levels).ok().map(|node| (node, item.at))
            };
            let (node, end) = read(levels).or_else(|| read(0))?;
            list.at = end;
            Some(node)
        }))
    }

    #[inline]
    pub(crate) fn token(&self) -> Token {
        match self {
            Self::Null => Token::Null,
            Self::Bool(_) => Token::Bool,
            Self::Number(text) => number_token(text),
            Self::String(_) => Token::String,
            Self::List(_) => Token::List,
            Self::Deep(text) if text.starts_with('[') => Token::List,
            Self::Object(_) | Self::Deep(_) => Token::Object,
        }
    }
}

impl<'a> Reader<'a> {
    fn new(document: &'a Rc<String>, at: usize, depth: u16) -> Self {
        Self {
            document,
            bytes: document.as_bytes(),
            at,
            depth,
            allowance: usize::MAX,
            is_in_item: false,
        }
    }

    /// Reads a container's text, which lies inside `depth` others.
    pub(super) fn over(raw: &'a Text, depth: u16) -> Option<Self> {
        let Text::Slice {
            document, start, ..
        } = raw
        else {
            return None;
        };
        Some(Self::new(document, *start as usize, depth))
    }

    /// Names the next value, and steps over it unless it is a container.
    #[inline]
    pub(crate) fn token(&mut self) -> Option<Token> {
        let (first, start) = (self.peek(), self.at);
        match first {
            b'{' => Some(Token::Object),
            b'[' => Some(Token::List),
            b'"' => self.string().ok().map(|_| Token::String),
            _ => {
                self.at = scan::scalar(self.bytes, start).ok()?;
                Some(match first {
                    b'n' => Token::Null,
                    b't' | b'f' => Token::Bool,
                    _ => number_token(&self.document[start..self.at]),
                })
            }
        }
    }

    /// Steps over the next value.
    pub(crate) fn skip_value(&mut self) -> bool {
        self.skip().is_ok()
    }

    /// Whether `visit`, which must step over the value, accepts every field of the next object.
    #[inline]
    pub(crate) fn all_fields(&mut self, mut visit: impl FnMut(&str, &mut Self) -> bool) -> bool {
        let each = |reader: &mut Self| {
            let (inside, escaped) = reader.name()?;
            let name = &reader.document[inside];
            let unescaped = escaped.then(|| scan::unescape(name));
            visit(unescaped.as_deref().unwrap_or(name), reader)
                .then_some(())
                .ok_or(Reason::Declined.at(0))
        };
        self.sequence(b'}', each).is_ok()
    }

    /// The same for the items of the next list.
    #[inline]
    pub(crate) fn all_items(&mut self, mut visit: impl FnMut(&mut Self) -> bool) -> bool {
        self.sequence(b']', |reader| {
            visit(reader).then_some(()).ok_or(Reason::Declined.at(0))
        })
        .is_ok()
    }

    pub(super) fn fields(&mut self, levels: usize, expected: usize) -> Result<Vec<Field>, Stop> {
        let mut fields = Vec::with_capacity(expected);
        self.sequence(b'}', |reader| {
            let (inside, escaped) = reader.name()?;
            // Often the larger half of an object, and rarely looked into.
            let levels = if reader.bytes[inside.clone()] == *b"metadata" {
                levels.min(2)
            } else {
                levels
            };
            fields.push((reader.text(inside, escaped), reader.value(levels - 1)?));
            Ok(())
        })?;
        sort_fields(&mut fields);
        Ok(fields)
    }

    pub(super) fn items(&mut self, levels: usize) -> Result<Vec<Node>, Stop> {
        let (mut items, was_in_item) = (Vec::new(), std::mem::replace(&mut self.is_in_item, true));
        self.sequence(b']', |reader| {
            reader.value(levels - 1).map(|item| items.push(item))
        })?;
        self.is_in_item = was_in_item;
        Ok(items)
    }

    #[inline(always)]
    fn value(&mut self, levels: usize) -> Result<Node, Stop> {
        let (first, start) = (self.peek(), self.at);
        self.allowance = self
            .allowance
            .checked_sub(1)
            .ok_or(Reason::Width.at(start))?;
        match first {
            b'"' => self
                .string()
                .map(|(inside, escaped)| Node::String(self.text(inside, escaped))),
            b'{' | b'[' => self.container(first, levels),
            _ => {
                self.at = scan::scalar(self.bytes, start)?;
                Ok(match first {
                    b'n' => Node::Null,
                    b't' | b'f' => Node::Bool(first == b't'),
                    _ => Node::Number(Text::slice(self.document, start..self.at)),
                })
            }
        }
    }

    fn container(&mut self, bracket: u8, levels: usize) -> Result<Node, Stop> {
        let (start, depth) = (self.at, self.depth);
        let raw = |reader: &Self| Text::slice(reader.document, start..reader.at);
        if depth >= MAX_OPENED_DEPTH {
            return self.skip().map(|()| Node::Deep(raw(self)));
        }
        Ok(if bracket == b'{' {
            let fields = if levels > 0 {
                Some(self.fields(levels, if levels > 2 { 12 } else { 4 })?)
            } else {
                self.skip().map(|()| None)?
            };
            Node::Object(Lazy::read(raw(self), depth, fields))
        } else {
            let opens = levels > 0 && !self.is_in_item;
            let items = if opens {
                Some(self.items(levels)?)
            } else {
                self.skip().map(|()| None)?
            };
            Node::List(Lazy::read(raw(self), depth, items))
        })
    }

    fn skip(&mut self) -> Result<(), Stop> {
        scan::value(self.bytes, self.at, self.depth.into()).map(|end| self.at = end)
    }

    /// Reads from an opening bracket to `close`, with `each` for what lies between the commas.
    #[inline(always)]
    fn sequence(
        &mut self,
        close: u8,
        mut each: impl FnMut(&mut Self) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        if self.depth >= MAX_OPENED_DEPTH {
            return Err(Reason::Declined.at(self.at));
        }
        self.depth += 1;
        self.at += 1;
        if self.peek() != close {
            loop {
                each(self)?;
                match self.peek() {
                    b',' => self.at += 1,
                    byte if byte == close => break,
                    _ => return Err(Reason::Separator.at(self.at)),
                }
            }
        }
        self.at += 1;
        self.depth -= 1;
        Ok(())
    }

    /// Reads a field's name and the colon after it.
    #[inline(always)]
    fn name(&mut self) -> Result<(Range<usize>, bool), Stop> {
        if self.peek() != b'"' {
            return Err(Reason::Name.at(self.at));
        }
        let name = self.string()?;
        self.at = scan::colon(self.bytes, self.at)?;
        Ok(name)
    }

    /// The range inside the quotes, and whether it has escapes.
    #[inline(always)]
    fn string(&mut self) -> Result<(Range<usize>, bool), Stop> {
        let (end, escaped) = scan::string(self.bytes, self.at)?;
        Ok((std::mem::replace(&mut self.at, end) + 1..end - 1, escaped))
    }

    #[inline(always)]
    fn text(&self, inside: Range<usize>, escaped: bool) -> Text {
        if escaped {
            scan::unescape(&self.document[inside]).into()
        } else {
            Text::slice(self.document, inside)
        }
    }

    #[inline(always)]
    fn peek(&mut self) -> u8 {
        scan::peek(self.bytes, &mut self.at)
    }
}

fn number_token(text: &str) -> Token {
    let whole = text.bytes().all(|byte| byte.is_ascii_digit()) || whole_number(text).is_some();
    if whole {
        Token::Integer
    } else {
        Token::Fraction
    }
}
