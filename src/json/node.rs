//! The tree itself.

use std::{
    cell::{Cell, OnceCell},
    cmp::Ordering,
    rc::Rc,
};

use serde_json::Value;

use super::{
    Reader, Text,
    scan::{Stop, is_larger_than},
    text::order,
};

pub(crate) type Field = (Text, Node);

#[derive(Clone, Default)]
pub(crate) enum Node {
    #[default]
    Null,
    Bool(bool),
    /// As it was written, so that no precision is lost.
    Number(Text),
    String(Text),
    List(Rc<Lazy<Node>>),
    /// Fields are sorted by name.
    Object(Rc<Lazy<Field>>),
    /// The text of a container that lies too deep to be opened. It is copied and compared as it is.
    Deep(Text),
}

/// A container's valid text, its children, or both.
#[derive(Clone)]
pub(crate) struct Lazy<T> {
    raw: Option<Text>,
    children: OnceCell<Vec<T>>,
    pruned_for: Cell<u64>,
    /// How many containers lie around the text in its document.
    depth: u16,
}

impl<T: Clone> Lazy<T> {
    fn new(children: Vec<T>) -> Rc<Self> {
        Rc::new(Self {
            raw: None,
            children: children.into(),
            pruned_for: Cell::new(0),
            depth: 0,
        })
    }

    #[inline]
    pub(super) fn read(raw: Text, depth: u16, children: Option<Vec<T>>) -> Rc<Self> {
        let children = children.map_or_else(OnceCell::new, OnceCell::from);
        Rc::new(Self {
            raw: Some(raw),
            children,
            pruned_for: Cell::new(0),
            depth,
        })
    }

    /// How many children the text may have. Room for more would be wasted on each item of a long list.
    fn likely_length(&self) -> usize {
        self.raw
            .as_ref()
            .map_or(0, |raw| raw.raw_bytes().len().div_ceil(20).min(16))
    }

    fn unopened(&self) -> Option<Reader<'_>> {
        Reader::over(
            self.raw
                .as_ref()
                .filter(|_| self.children.get().is_none())?,
            self.depth,
        )
    }

    #[inline]
    fn open(&self, read: impl FnOnce(&mut Reader<'_>) -> Result<Vec<T>, Stop>) -> &[T] {
        // The text was checked when its document was read, so reading it again cannot fail.
        self.children.get_or_init(|| {
            self.unopened()
                .and_then(|mut reader| read(&mut reader).ok())
                .unwrap_or_default()
        })
    }

    /// Changes the children of an opened container. Other holders keep the old ones.
    fn edit<R>(this: &mut Rc<Self>, change: impl FnOnce(&mut Vec<T>) -> R) -> R {
        let lazy = Rc::make_mut(this);
        let mut children = lazy.children.take().unwrap_or_default();
        let result = change(&mut children);
        *lazy = Self {
            raw: None,
            children: children.into(),
            pruned_for: Cell::new(0),
            depth: 0,
        };
        result
    }
}

impl Node {
    /// Takes fields in any order. Of two with one name, the later counts.
    pub(crate) fn object(mut fields: Vec<Field>) -> Self {
        sort_fields(&mut fields);
        Self::Object(Lazy::new(fields))
    }

    /// Takes fields that are sorted by name, each name once.
    pub(crate) fn sorted_object(fields: Vec<Field>) -> Self {
        Self::Object(Lazy::new(fields))
    }

    pub(crate) fn empty_object() -> Self {
        Self::object(Vec::new())
    }

    pub(crate) fn list(items: Vec<Node>) -> Self {
        Self::List(Lazy::new(items))
    }

    pub(crate) fn string(text: impl Into<Text>) -> Self {
        Self::String(text.into())
    }

    pub(crate) fn integer(number: impl Into<i128>) -> Self {
        Self::Number(number.into().to_string().into())
    }

    /// `None` for what JSON cannot hold: infinities and NaN.
    pub(crate) fn float(number: f64) -> Option<Self> {
        serde_json::Number::from_f64(number).map(|number| Self::Number(number.to_string().into()))
    }

    #[inline]
    pub(crate) fn fields(&self) -> Option<&[Field]> {
        match self {
            Self::Object(lazy) => Some(lazy.open(|reader| reader.fields(1, lazy.likely_length()))),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn items(&self) -> Option<&[Node]> {
        match self {
            Self::List(lazy) => Some(lazy.open(|reader| reader.items(1))),
            _ => None,
        }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Node> {
        let fields = self.fields()?;
        if fields.len() <= 16 {
            return fields
                .iter()
                .find(|(key, _)| key.is(name))
                .map(|(_, value)| value);
        }
        position(fields, name).ok().map(|index| &fields[index].1)
    }

    pub(crate) fn at<S: AsRef<str>>(&self, names: &[S]) -> Option<&Node> {
        names
            .iter()
            .try_fold(self, |node, name| node.get(name.as_ref()))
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

    pub(crate) fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Number(text) => text.parse().ok().filter(|number: &f64| number.is_finite()),
            _ => None,
        }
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

    pub(crate) fn is_empty_container(&self) -> bool {
        self.fields().is_some_and(<[Field]>::is_empty)
            || self.items().is_some_and(<[Node]>::is_empty)
    }

    /// Changes this object's fields, which must stay sorted. Anything else becomes an object first.
    pub(crate) fn edit_fields<R>(&mut self, change: impl FnOnce(&mut Vec<Field>) -> R) -> R {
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
        self.edit_fields(|fields| {
            let index = position(fields, name.as_ref()).unwrap_or_else(|index| {
                fields.insert(index, (name.into(), Self::Null));
                index
            });
            change(&mut fields[index].1)
        })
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

    pub(crate) fn remove(&mut self, name: &str) -> Option<Node> {
        let index = position(self.fields()?, name).ok()?;
        Some(self.edit_fields(|fields| fields.remove(index).1))
    }

    /// A container's text, if nothing has changed it since it was read.
    pub(super) fn raw(&self) -> Option<&Text> {
        match self {
            Self::List(lazy) => lazy.raw.as_ref(),
            Self::Object(lazy) => lazy.raw.as_ref(),
            _ => None,
        }
    }

    /// `false` if `word` is nowhere in this, however it is spelled, which is known without opening it.
    pub(crate) fn may_mention(&self, word: &str) -> bool {
        self.raw()
            .is_none_or(|raw| raw.contains(word) || raw.contains("\\u"))
    }

    /// About how many bytes this takes as text.
    pub(crate) fn approximate_size(&self) -> usize {
        match (self, self.raw()) {
            (_, Some(text)) | (Self::Number(text) | Self::String(text) | Self::Deep(text), _) => {
                text.len() + 2
            }
            _ => {
                let fields = self
                    .fields()
                    .unwrap_or_default()
                    .iter()
                    .map(|(name, value)| name.len() + value.approximate_size());
                5 + fields
                    .chain(
                        self.items()
                            .unwrap_or_default()
                            .iter()
                            .map(Self::approximate_size),
                    )
                    .sum::<usize>()
            }
        }
    }

    /// The same against a limit, with each escape as one byte.
    pub(crate) fn is_larger_than(&self, limit: usize) -> bool {
        self.raw().map_or_else(
            || self.approximate_size() > limit,
            |raw| is_larger_than(raw.raw_bytes(), limit),
        )
    }

    /// Reads a container that nothing has opened, without opening it.
    pub(crate) fn unopened(&self) -> Option<Reader<'_>> {
        match self {
            Self::List(lazy) => lazy.unopened(),
            Self::Object(lazy) => lazy.unopened(),
            _ => None,
        }
    }

    /// A note that a container keeps until it changes. It starts as zero.
    pub(crate) fn pruned_for(&self) -> Option<&Cell<u64>> {
        match self {
            Self::List(lazy) => Some(&lazy.pruned_for),
            Self::Object(lazy) => Some(&lazy.pruned_for),
            _ => None,
        }
    }

    /// Whether both are the very same container, which is known without looking inside.
    pub(crate) fn shares(&self, other: &Node) -> bool {
        match (self, other) {
            (Self::List(a), Self::List(b)) => Rc::ptr_eq(a, b),
            (Self::Object(a), Self::Object(b)) => Rc::ptr_eq(a, b),
            _ => false,
        }
    }

    /// `None` if a part is too deep to be opened.
    pub(crate) fn to_whole_value(&self) -> Option<Value> {
        fn is_whole(node: &Node) -> bool {
            !matches!(node, Node::Deep(_)) && node.children().all(|(_, child)| is_whole(child))
        }
        is_whole(self).then(|| self.to_value())
    }

    /// A number beyond the range of `f64` becomes `null`, and so does what is too deep to be opened.
    pub(crate) fn to_value(&self) -> Value {
        match self {
            Self::Null | Self::Deep(_) => Value::Null,
            Self::Bool(flag) => Value::Bool(*flag),
            Self::Number(text) => text.parse().map_or(Value::Null, Value::Number),
            Self::String(text) => Value::String(text.to_string()),
            Self::List(_) => self
                .items()
                .unwrap_or_default()
                .iter()
                .map(Self::to_value)
                .collect(),
            Self::Object(_) => {
                let fields = self.fields().unwrap_or_default().iter();
                fields
                    .map(|(name, value)| (name.to_string(), value.to_value()))
                    .collect()
            }
        }
    }
}

impl From<&Value> for Node {
    fn from(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Number(number) => Self::Number(number.to_string().into()),
            Value::String(text) => Self::string(text.as_str()),
            Value::Array(items) => Self::list(items.iter().map(Self::from).collect()),
            Value::Object(fields) => Self::object(
                fields
                    .iter()
                    .map(|(name, value)| (name.as_str().into(), value.into()))
                    .collect(),
            ),
        }
    }
}

/// Finds fields in the order of their names, in one pass over an object.
pub(crate) struct Cursor<'a> {
    fields: &'a [Field],
    /// Where the name that was sought last is, or would be.
    pub(crate) at: usize,
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(node: Option<&'a Node>) -> Self {
        Self {
            fields: node.and_then(Node::fields).unwrap_or_default(),
            at: 0,
        }
    }

    #[inline]
    pub(crate) fn seek(&mut self, name: &str) -> Option<&'a Node> {
        loop {
            let (key, value) = self.fields.get(self.at)?;
            match order(key.raw_bytes(), name.as_bytes()) {
                Ordering::Less => self.at += 1,
                Ordering::Equal => return Some(value),
                Ordering::Greater => return None,
            }
        }
    }
}

pub(super) fn whole_number(text: &str) -> Option<i128> {
    text.parse().ok().or_else(|| {
        let number: f64 = text.parse().ok()?;
        (number.fract() == 0.0 && number.abs() < 2f64.powi(63)).then_some(number as i128)
    })
}

fn position(fields: &[Field], name: &str) -> Result<usize, usize> {
    fields.binary_search_by(|(key, _)| order(key.raw_bytes(), name.as_bytes()))
}

pub(super) fn sort_fields(fields: &mut Vec<Field>) {
    if !fields.is_sorted_by(|a, b| a.0.cmp(&b.0).is_lt()) {
        fields.reverse();
        fields.sort_by(|a, b| a.0.cmp(&b.0));
        fields.dedup_by(|a, b| a.0 == b.0);
    }
}
