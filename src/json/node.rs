//! A JSON value, and the ways to build it, look into it and change it.

use std::{cell::Cell, rc::Rc};

use super::{
    Field, Reader, Text,
    fields::{position, sort_fields},
    lazy::Lazy,
};

/// Up to this many fields, trying each is faster than a binary search: most differ in length.
const MAX_SCANNED_FIELDS: usize = 16;

/// 2⁶³. From there on, a float does not fit Kubernetes' 64-bit integers.
const WHOLE_FLOAT_LIMIT: f64 = (1_u64 << 63) as f64;

/// Any JSON value. A clone copies no text and no children.
#[derive(Clone, Default)]
pub(crate) enum Node {
    #[default]
    Null,
    Bool(bool),
    /// As it was written, so that no precision is lost.
    Number(Text),
    /// Without its quotes and escapes.
    String(Text),
    List(Rc<Lazy<Node>>),
    /// Fields are sorted by name.
    Object(Rc<Lazy<Field>>),
    /// The text of a container that lies too deep to be opened. It is copied and compared as it is.
    Deep(Text),
}

/// Building.
impl Node {
    /// Takes fields in any order. Of two with one name, the later counts.
    pub(crate) fn object(mut fields: Vec<Field>) -> Self {
        sort_fields(&mut fields);
        Self::sorted_object(fields)
    }

    /// Takes fields that are sorted by name, each name once.
    pub(crate) fn sorted_object(fields: Vec<Field>) -> Self {
        Self::Object(Rc::new(Lazy::built(fields)))
    }

    pub(crate) fn empty_object() -> Self {
        Self::object(Vec::new())
    }

    pub(crate) fn list(items: Vec<Node>) -> Self {
        Self::List(Rc::new(Lazy::built(items)))
    }

    pub(crate) fn string(text: impl Into<Text>) -> Self {
        Self::String(text.into())
    }

    pub(crate) fn integer(number: impl Into<i128>) -> Self {
        Self::Number(number.into().to_string().into())
    }

    /// `None` for what JSON cannot hold: infinities and NaN.
    pub(crate) fn float(number: f64) -> Option<Self> {
        let number = serde_json::Number::from_f64(number)?;
        Some(Self::Number(number.to_string().into()))
    }
}

/// Looking inside, which opens a container but not its children.
impl Node {
    /// `None` if this is not an object.
    #[inline]
    pub(crate) fn fields(&self) -> Option<&[Field]> {
        match self {
            Self::Object(lazy) => Some(lazy.open(|reader| reader.fields(1, lazy.likely_length()))),
            _ => None,
        }
    }

    /// `None` if this is not a list.
    #[inline]
    pub(crate) fn items(&self) -> Option<&[Node]> {
        match self {
            Self::List(lazy) => Some(lazy.open(|reader| reader.items(1))),
            _ => None,
        }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Node> {
        let fields = self.fields()?;
        let (_, value) = if fields.len() <= MAX_SCANNED_FIELDS {
            fields.iter().find(|(key, _)| key.is(name))?
        } else {
            &fields[position(fields, name).ok()?]
        };
        Some(value)
    }

    /// A nested field.
    pub(crate) fn at<S: AsRef<str>>(&self, names: &[S]) -> Option<&Node> {
        let mut node = self;
        for name in names {
            node = node.get(name.as_ref())?;
        }
        Some(node)
    }

    /// An object's `apiVersion`.
    pub(crate) fn api_version(&self) -> Option<&str> {
        self.get("apiVersion")?.as_str()
    }

    /// An object's `kind`.
    pub(crate) fn kind(&self) -> Option<&str> {
        self.get("kind")?.as_str()
    }

    /// An object's `metadata.name`.
    pub(crate) fn name(&self) -> Option<&str> {
        self.at(&["metadata", "name"])?.as_str()
    }

    /// Whether this is `{}` or `[]`.
    pub(crate) fn is_empty_container(&self) -> bool {
        self.fields().is_some_and(<[Field]>::is_empty)
            || self.items().is_some_and(<[Node]>::is_empty)
    }
}

/// What is known without opening anything.
impl Node {
    pub(crate) fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// The number, if it is within the range of `f64`.
    pub(crate) fn as_f64(&self) -> Option<f64> {
        let Self::Number(text) = self else {
            return None;
        };
        let number: f64 = text.parse().ok()?;
        number.is_finite().then_some(number)
    }

    /// The number, if it is whole. As in Kubernetes, `1.0` is.
    pub(crate) fn as_integer(&self) -> Option<i128> {
        match self {
            Self::Number(text) => whole_number(text),
            _ => None,
        }
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub(crate) fn is_list(&self) -> bool {
        matches!(self, Self::List(_))
    }

    pub(crate) fn is_object(&self) -> bool {
        matches!(self, Self::Object(_))
    }

    /// A container's text, if nothing has changed it since it was read.
    pub(super) fn raw(&self) -> Option<&Text> {
        match self {
            Self::List(lazy) => lazy.raw.as_ref(),
            Self::Object(lazy) => lazy.raw.as_ref(),
            _ => None,
        }
    }

    /// `false` only if `word` is certainly nowhere in this.
    pub(crate) fn may_mention(&self, word: &str) -> bool {
        match self.raw() {
            // Any letter can be spelled as an escape.
            Some(raw) => raw.contains(word) || raw.contains("\\u"),
            None => true,
        }
    }

    /// Reads a container that nothing has opened, without opening it.
    pub(crate) fn unopened(&self) -> Option<Reader<'_>> {
        match self {
            Self::List(lazy) => lazy.unopened(),
            Self::Object(lazy) => lazy.unopened(),
            _ => None,
        }
    }

    /// Where pruning notes the shape of a schema that this container fits, so that it need not look
    /// again. It starts as zero, and a change resets it. A scalar has none.
    pub(crate) fn pruned_for(&self) -> Option<&Cell<u64>> {
        match self {
            Self::List(lazy) => Some(&lazy.pruned_for),
            Self::Object(lazy) => Some(&lazy.pruned_for),
            _ => None,
        }
    }

    /// Whether both are the very same container.
    pub(crate) fn shares(&self, other: &Node) -> bool {
        match (self, other) {
            (Self::List(ours), Self::List(theirs)) => Rc::ptr_eq(ours, theirs),
            (Self::Object(ours), Self::Object(theirs)) => Rc::ptr_eq(ours, theirs),
            _ => false,
        }
    }
}

/// Changing. Clones that were made before keep the old value.
impl Node {
    /// Changes this object's fields, which must stay sorted. Anything else becomes an object first.
    pub(crate) fn edit_fields<R>(&mut self, change: impl FnOnce(&mut Vec<Field>) -> R) -> R {
        // The edit drops the text, so the fields must be read from it first.
        self.fields();
        if let Self::Object(lazy) = self {
            return Lazy::edit(lazy, change);
        }

        let mut fields = Vec::new();
        let result = change(&mut fields);
        *self = Self::object(fields);
        result
    }

    /// Changes one field, which starts as `null` if it is absent.
    pub(crate) fn edit<R>(
        &mut self,
        name: impl Into<Text> + AsRef<str>,
        change: impl FnOnce(&mut Node) -> R,
    ) -> R {
        self.edit_fields(|fields| change(slot(fields, name)))
    }

    pub(crate) fn set(&mut self, name: impl Into<Text> + AsRef<str>, value: Node) {
        self.edit(name, |slot| *slot = value);
    }

    /// Sets a nested field, and makes the objects on the way to it.
    pub(crate) fn set_at<S: AsRef<str>>(&mut self, names: &[S], value: Node)
    where
        for<'a> &'a S: Into<Text>,
    {
        match names.split_first() {
            Some((name, rest)) => self.edit(name, |child| child.set_at(rest, value)),
            None => *self = value,
        }
    }

    /// An object that lacks the field keeps its text.
    pub(crate) fn remove(&mut self, name: &str) -> Option<Node> {
        let index = position(self.fields()?, name).ok()?;
        let (_, value) = self.edit_fields(|fields| fields.remove(index));
        Some(value)
    }
}

/// The value of a field, which is added as `null` if it is absent.
fn slot(fields: &mut Vec<Field>, name: impl Into<Text> + AsRef<str>) -> &mut Node {
    let index = match position(fields, name.as_ref()) {
        Ok(index) => index,
        Err(index) => {
            fields.insert(index, (name.into(), Node::Null));
            index
        }
    };
    &mut fields[index].1
}

/// The integer that a JSON number stands for, also if it is spelled `1.0` or `1e3`.
pub(super) fn whole_number(text: &str) -> Option<i128> {
    if let Ok(whole) = text.parse() {
        return Some(whole);
    }
    let number: f64 = text.parse().ok()?;
    let is_whole = number.fract() == 0.0 && number.abs() < WHOLE_FLOAT_LIMIT;
    is_whole.then_some(number as i128)
}
