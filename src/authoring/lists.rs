//! How the items of each list are told apart after a client of another version has edited it.

use std::{collections::BTreeMap, fmt};

use super::fates::Fate;
use crate::{
    engine::{
        Hop,
        lossless::{CONVENTIONAL_NAMES, ListIdentity, Pace},
    },
    json::{Pattern, Segment},
};

/// A list of objects that the other version shows.
pub(crate) struct List {
    pub(crate) path: Pattern,
    pub(crate) told_apart: ToldApart,
    /// Whether its items have fields that the other version lacks.
    pub(crate) has_hidden_fields: bool,
}

#[derive(PartialEq)]
pub(crate) enum ToldApart {
    SchemaKeys(Vec<Pattern>),
    StatedKey(Vec<Pattern>),
    /// With the name of the version that has it.
    BorrowedKey(Vec<Pattern>, String),
    FirstOnly,
    Name(&'static str),
    /// By whichever fields happen to differ, and by position when one of those changes.
    Position,
}

/// The lists of `hop`'s source. `fates` says what becomes of its fields.
pub(crate) fn lists(hop: &Hop<'_>, fates: &BTreeMap<Pattern, Fate>) -> Vec<List> {
    let mut under: BTreeMap<Pattern, Vec<&Fate>> = BTreeMap::new();
    for (leaf, fate) in fates {
        // A list of scalars has its `[]` at the end, and no fields to hide.
        for depth in 0..leaf.0.len().saturating_sub(1) {
            if leaf.0[depth] == Segment::Items {
                under
                    .entry(Pattern(leaf.0[..depth].to_vec()))
                    .or_default()
                    .push(fate);
            }
        }
    }
    let mut lists = Vec::new();
    for (path, inside) in under {
        if inside.iter().any(|fate| is_shown(fate)) {
            lists.push(List {
                told_apart: told_apart(hop, &path, fates),
                has_hidden_fields: inside
                    .iter()
                    .any(|fate| matches!(fate, Fate::Kept | Fate::Mistyped(_))),
                path,
            });
        }
    }
    lists
}

fn is_shown(fate: &Fate) -> bool {
    matches!(fate, Fate::Goes(_) | Fate::Converted(..))
}

fn told_apart(hop: &Hop<'_>, list: &Pattern, fates: &BTreeMap<Pattern, Fate>) -> ToldApart {
    let declared = hop
        .from
        .schema
        .at(list)
        .and_then(|schema| schema.list_keys.as_ref());
    if let Some(names) = declared {
        return ToldApart::SchemaKeys(names.iter().map(Pattern::of_name).collect());
    }
    match hop
        .identities(&Pace::leisurely())
        .and_then(|table| table.of(list))
    {
        Some(ListIdentity::Stated(keys)) => return ToldApart::StatedKey(keys.clone()),
        Some(ListIdentity::Borrowed(keys)) => {
            return ToldApart::BorrowedKey(keys.clone(), hop.to.name.clone());
        }
        Some(ListIdentity::FirstOnly) => return ToldApart::FirstOnly,
        None => {}
    }
    let items = list.child(Segment::Items);
    for name in CONVENTIONAL_NAMES {
        if fates
            .get(&items.join(&Pattern::of_name(name)))
            .is_some_and(is_shown)
        {
            return ToldApart::Name(name);
        }
    }
    ToldApart::Position
}

impl fmt::Display for ToldApart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = |keys: &[Pattern]| {
            keys.iter()
                .map(Pattern::to_string)
                .collect::<Vec<_>>()
                .join(" and ")
        };
        match self {
            Self::SchemaKeys(keys) if keys.is_empty() => f.write_str("their whole value, as a set"),
            Self::SchemaKeys(keys) => write!(f, "{}, the schema's key", names(keys)),
            Self::StatedKey(keys) => write!(f, "{}, the stated key", names(keys)),
            Self::BorrowedKey(keys, version) => write!(f, "{}, the key in {version}", names(keys)),
            Self::FirstOnly => f.write_str("nothing: only the first is shown"),
            Self::Name(name) => write!(f, "{name}, by convention"),
            Self::Position => f.write_str("the fields that differ, or else position"),
        }
    }
}
