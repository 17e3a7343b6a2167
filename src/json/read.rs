//! Builds as much of a text's tree as is asked for.
//!
//! Opening a container later means reading its text a second time. So a caller that knows how deep
//! it will look passes that as `levels`, and those containers are opened ahead, in the pass that
//! checks the text. This changes only the speed: the tree means the same for any `levels`.
//!
//! A [`Reader`] can also walk a container and build nothing, which is how pruning sees that text
//! fits a schema.

use std::{ops::Range, rc::Rc};

use super::{
    Field, Node, SyntaxError, Text,
    error::{Reason, Stop},
    fields::sort_fields,
    lazy::Lazy,
    node::whole_number,
    scan, strings,
};

/// Deeper containers stay text, which bounds the recursion of everything that walks a tree.
const MAX_OPENED_DEPTH: u16 = 256;

/// Bounds the memory that opening containers ahead of need can take, in values.
const MAX_OPENED_AHEAD: usize = 200_000;

/// `metadata` is often the larger half of an object, and what is below its own fields is rarely
/// looked into. This counts the object that has it.
const METADATA_LEVELS: usize = 2;

/// The fields to make room for when opening ahead. Outer objects, such as `spec`, are the wider ones.
const OUTER_FIELDS: usize = 12;
const INNER_FIELDS: usize = 4;

/// How many of the last levels to be opened count as inner.
const INNER_LEVELS: usize = 2;

/// A value's type, as a schema tells types apart.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Token {
    Null,
    Bool,
    /// A whole number, however it is spelled.
    Integer,
    Fraction,
    String,
    List,
    Object,
}

/// A position in a document.
pub(crate) struct Reader<'a> {
    document: &'a Rc<String>,
    /// The same text, one pointer nearer.
    bytes: &'a [u8],
    at: usize,
    /// How many containers lie around `at`.
    depth: u16,
    /// How many more values may be built.
    allowance: usize,
    /// Inside a list's item, lists are not opened ahead: most are only ever copied.
    is_in_item: bool,
}

/// A string or a name in the document.
struct Quoted {
    /// What lies between the quotes.
    inside: Range<usize>,
    has_escapes: bool,
}

impl Node {
    /// Checks all of `text`, and opens containers down to `levels` deep in the same pass.
    pub(crate) fn parse(text: String, levels: usize) -> Result<Self, SyntaxError> {
        let document = Rc::new(text);
        let mut reader = Reader {
            allowance: MAX_OPENED_AHEAD,
            ..Reader::new(&document, 0, 0)
        };
        let root = reader.root(levels);
        root.map_err(|stop| stop.error(reader.bytes))
    }

    /// A list's items, each opened `levels` deep. An unopened list is read as it is consumed, so
    /// that a review's objects are never all in memory as trees.
    pub(crate) fn read_items(&self, levels: usize) -> impl Iterator<Item = Node> {
        let mut reader = match self {
            Self::List(list) => list.unopened(),
            _ => None,
        };
        let opened = match reader {
            Some(_) => &[],
            None => self.items().unwrap_or_default(),
        };
        let unread = std::iter::from_fn(move || reader.as_mut()?.next_item(levels));
        opened.iter().cloned().chain(unread)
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

/// Walking text without building it.
impl Reader<'_> {
    /// Names the next value, and steps over it unless it is a container.
    #[inline]
    pub(crate) fn token(&mut self) -> Option<Token> {
        let first = self.peek();
        let start = self.at;
        match first {
            b'{' => Some(Token::Object),
            b'[' => Some(Token::List),
            b'"' => {
                self.string().ok()?;
                Some(Token::String)
            }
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

    /// Steps over the next value, and says whether there was one.
    pub(crate) fn skip_value(&mut self) -> bool {
        self.skip().is_ok()
    }

    /// Whether `visit`, which must step over the value, accepts every field of the next object.
    #[inline]
    pub(crate) fn all_fields(&mut self, mut visit: impl FnMut(&str, &mut Self) -> bool) -> bool {
        let walked = self.sequence(b'}', |reader| {
            let quoted = reader.name()?;
            let unescaped;
            let mut name = &reader.document[quoted.inside];
            if quoted.has_escapes {
                unescaped = strings::unescape(name);
                name = &unescaped;
            }
            go_on_if(visit(name, reader))
        });
        walked.is_ok()
    }

    /// The same for the items of the next list.
    #[inline]
    pub(crate) fn all_items(&mut self, mut visit: impl FnMut(&mut Self) -> bool) -> bool {
        let walked = self.sequence(b']', |reader| go_on_if(visit(reader)));
        walked.is_ok()
    }
}

/// Building nodes.
impl<'a> Reader<'a> {
    /// Reads a container's text, which lies inside `depth` others.
    pub(super) fn over(raw: &'a Text, depth: u16) -> Option<Self> {
        match raw {
            Text::Slice {
                document, start, ..
            } => Some(Self::new(document, *start as usize, depth)),
            Text::Shared(_) => None,
        }
    }

    /// Opens the next object, which counts as the first of `levels`.
    pub(super) fn fields(&mut self, levels: usize, capacity: usize) -> Result<Vec<Field>, Stop> {
        let mut fields = Vec::with_capacity(capacity);
        self.sequence(b'}', |reader| {
            let name = reader.name()?;
            let levels = if reader.bytes[name.inside.clone()] == *b"metadata" {
                levels.min(METADATA_LEVELS)
            } else {
                levels
            };
            fields.push((reader.text(name), reader.value(levels - 1)?));
            Ok(())
        })?;
        sort_fields(&mut fields);
        Ok(fields)
    }

    /// Opens the next list, which counts as the first of `levels`.
    pub(super) fn items(&mut self, levels: usize) -> Result<Vec<Node>, Stop> {
        let mut items = Vec::new();
        let was_in_item = std::mem::replace(&mut self.is_in_item, true);
        self.sequence(b']', |reader| {
            items.push(reader.value(levels - 1)?);
            Ok(())
        })?;
        self.is_in_item = was_in_item;
        Ok(items)
    }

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

    /// Reads the document's one value.
    fn root(&mut self, levels: usize) -> Result<Node, Stop> {
        // A `Text` holds its positions in 32 bits.
        if u32::try_from(self.bytes.len()).is_err() {
            return Err(Reason::Size.at(0));
        }
        let root = self.value(levels)?;
        self.peek();
        if self.at != self.bytes.len() {
            return Err(Reason::Trailing.at(self.at));
        }
        Ok(root)
    }

    /// Reads a list's next item, from the `[` or `,` before it.
    fn next_item(&mut self, levels: usize) -> Option<Node> {
        if self.peek() == b']' {
            return None;
        }
        // An item with too many values to be opened ahead is still valid.
        self.try_item(levels).or_else(|| self.try_item(0))
    }

    /// Gives the item an allowance of its own, and moves on only if that was enough.
    fn try_item(&mut self, levels: usize) -> Option<Node> {
        let mut reader = Reader {
            allowance: MAX_OPENED_AHEAD,
            is_in_item: true,
            ..Reader::new(self.document, self.at + 1, self.depth + 1)
        };
        let item = reader.value(levels).ok()?;
        self.at = reader.at;
        Some(item)
    }

    #[inline(always)]
    fn value(&mut self, levels: usize) -> Result<Node, Stop> {
        let first = self.peek();
        let start = self.at;
        if self.allowance == 0 {
            return Err(Reason::Width.at(start));
        }
        self.allowance -= 1;

        match first {
            b'"' => {
                let quoted = self.string()?;
                Ok(Node::String(self.text(quoted)))
            }
            b'{' | b'[' => self.container(first, levels),
            _ => {
                self.at = scan::scalar(self.bytes, start)?;
                Ok(match first {
                    b'n' => Node::Null,
                    b't' | b'f' => Node::Bool(first == b't'),
                    _ => Node::Number(self.text_since(start)),
                })
            }
        }
    }

    fn container(&mut self, bracket: u8, levels: usize) -> Result<Node, Stop> {
        let start = self.at;
        let depth = self.depth;
        if depth >= MAX_OPENED_DEPTH {
            self.skip()?;
            return Ok(Node::Deep(self.text_since(start)));
        }

        if bracket == b'{' {
            let fields = if levels > 0 {
                Some(self.fields(levels, likely_fields(levels))?)
            } else {
                self.skip()?;
                None
            };
            let raw = self.text_since(start);
            Ok(Node::Object(Lazy::read(raw, depth, fields)))
        } else {
            let items = if levels > 0 && !self.is_in_item {
                Some(self.items(levels)?)
            } else {
                self.skip()?;
                None
            };
            let raw = self.text_since(start);
            Ok(Node::List(Lazy::read(raw, depth, items)))
        }
    }

    fn skip(&mut self) -> Result<(), Stop> {
        self.at = scan::value(self.bytes, self.at, self.depth.into())?;
        Ok(())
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
    fn name(&mut self) -> Result<Quoted, Stop> {
        if self.peek() != b'"' {
            return Err(Reason::Name.at(self.at));
        }
        let name = self.string()?;
        self.at = scan::colon(self.bytes, self.at)?;
        Ok(name)
    }

    #[inline(always)]
    fn string(&mut self) -> Result<Quoted, Stop> {
        let start = self.at;
        let scanned = strings::scan(self.bytes, start)?;
        self.at = scanned.end;
        Ok(Quoted {
            inside: start + 1..scanned.end - 1,
            has_escapes: scanned.has_escapes,
        })
    }

    /// Only a string with escapes is copied.
    #[inline(always)]
    fn text(&self, quoted: Quoted) -> Text {
        if quoted.has_escapes {
            strings::unescape(&self.document[quoted.inside]).into()
        } else {
            Text::slice(self.document, quoted.inside)
        }
    }

    #[inline(always)]
    fn text_since(&self, start: usize) -> Text {
        Text::slice(self.document, start..self.at)
    }

    #[inline(always)]
    fn peek(&mut self) -> u8 {
        scan::peek(self.bytes, &mut self.at)
    }
}

#[inline(always)]
fn go_on_if(is_accepted: bool) -> Result<(), Stop> {
    if is_accepted {
        Ok(())
    } else {
        Err(Reason::Declined.at(0))
    }
}

fn likely_fields(levels: usize) -> usize {
    if levels > INNER_LEVELS {
        OUTER_FIELDS
    } else {
        INNER_FIELDS
    }
}

fn number_token(text: &str) -> Token {
    // Most numbers are bare digits, and need not be parsed.
    if text.bytes().all(|byte| byte.is_ascii_digit()) || whole_number(text).is_some() {
        Token::Integer
    } else {
        Token::Fraction
    }
}
