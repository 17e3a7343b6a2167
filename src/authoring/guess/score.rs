//! How alike two fields are, from 0 to 1.
//!
//! The figures here and in `level` have no theory behind them. After changing one, run the test in
//! `scaffold`, which measures the guesses against Cluster API's real rules.

use std::collections::{BTreeMap, BTreeSet};

use super::{field::Field, suggest_builtin, types_overlap};
use crate::{rules::Sides, schema::Schema};

/// Either a name or a description can carry a guess, so the better of the two counts most.
const STRONGER_CLUE_WEIGHT: f64 = 0.5;
const WEAKER_CLUE_WEIGHT: f64 = 0.4;
const PLACE_WEIGHT: f64 = 0.1;
/// The same words in another form are worth a little less than the same name.
const RENAMED: f64 = 0.9;
/// With nothing else to go by, this share of the names' likeness stands in for the meaning.
const UNDESCRIBED: f64 = 0.4;
/// Fields seldom move between `spec` and `status`.
const OTHER_SECTION: f64 = 0.5;

/// How alike the fields in two structs must be for one rule to move them all. Below that, they are
/// paired one by one. A list or a map can only move whole, so less is asked of its items.
const MIN_STRUCT_LIKENESS: f64 = 0.6;
const MIN_ITEM_LIKENESS: f64 = 0.3;

pub(super) struct Scorer {
    /// How much each word of a description says: rare ones more.
    weights: BTreeMap<String, f64>,
}

impl Scorer {
    pub(super) fn new(spoke: &[Field<'_>], hub: &[Field<'_>]) -> Self {
        let mut counts: BTreeMap<&String, f64> = BTreeMap::new();
        for field in spoke.iter().chain(hub) {
            for word in &field.description_words {
                *counts.entry(word).or_default() += 1.0;
            }
        }
        let fields = (spoke.len() + hub.len()) as f64;
        let mut weights = BTreeMap::new();
        for (word, count) in counts {
            weights.insert(word.clone(), (1.0 + fields / count).ln());
        }
        Self { weights }
    }

    /// By all the clues. It is zero if no rule could join the two.
    pub(super) fn score(&self, spoke: &Field<'_>, hub: &Field<'_>) -> f64 {
        let insides = likeness_inside(spoke.schema, hub.schema);
        if !fits_as_it_is(spoke.schema, hub.schema, insides) && !has_builtin(spoke, hub) {
            return 0.0;
        }

        let place = likeness(&spoke.path_words(), &hub.path_words());
        let name = if spoke.name() == hub.name() {
            1.0
        } else {
            // A name can become a path, as `tlsKey` does `tls.key`.
            RENAMED * likeness(&spoke.name_words, &hub.name_words).max(place)
        };
        let are_described =
            !spoke.description_words.is_empty() && !hub.description_words.is_empty();
        let meaning = if are_described || insides.is_some() {
            self.meaning(spoke, hub)
        } else {
            UNDESCRIBED * name
        };

        let score = STRONGER_CLUE_WEIGHT * name.max(meaning)
            + WEAKER_CLUE_WEIGHT * name.min(meaning)
            + PLACE_WEIGHT * place;
        if spoke.path.0.first() == hub.path.0.first() {
            score
        } else {
            OTHER_SECTION * score
        }
    }

    /// By their descriptions and the fields inside them, whatever they are called.
    pub(super) fn meaning(&self, spoke: &Field<'_>, hub: &Field<'_>) -> f64 {
        let described = self.descriptions(&spoke.description_words, &hub.description_words);
        match likeness_inside(spoke.schema, hub.schema) {
            Some(insides) => (described + insides) / 2.0,
            None => described,
        }
    }

    fn descriptions(&self, one: &BTreeSet<String>, other: &BTreeSet<String>) -> f64 {
        if one.is_disjoint(other) {
            return 0.0;
        }
        let shared = self.weight(one.intersection(other));
        let one = self.weight(one.iter());
        let other = self.weight(other.iter());
        // Descriptions grow by notes, so one that contains the other counts for much.
        (shared / one.min(other) + shared / one.max(other)) / 2.0
    }

    fn weight<'a>(&self, words: impl Iterator<Item = &'a String>) -> f64 {
        words.filter_map(|word| self.weights.get(word)).sum()
    }
}

fn fits_as_it_is(spoke: &Schema, hub: &Schema, insides: Option<f64>) -> bool {
    let needed = if spoke.properties.is_empty() {
        MIN_ITEM_LIKENESS
    } else {
        MIN_STRUCT_LIKENESS
    };
    types_overlap(spoke.of_type, hub.of_type) && insides.is_none_or(|insides| insides >= needed)
}

fn has_builtin(spoke: &Field<'_>, hub: &Field<'_>) -> bool {
    let paths = Sides {
        spoke: &spoke.path,
        hub: &hub.path,
    };
    suggest_builtin(spoke.schema, hub.schema, paths).is_some()
}

/// The share of two sets' members that are in both.
fn likeness<T: Ord>(one: &BTreeSet<T>, other: &BTreeSet<T>) -> f64 {
    let shared = one.intersection(other).count();
    2.0 * shared as f64 / (one.len() + other.len()).max(1) as f64
}

/// How alike the fields of two objects are, or of their items. `None` if neither has any.
fn likeness_inside(one: &Schema, other: &Schema) -> Option<f64> {
    let one = names_inside(one);
    let other = names_inside(other);
    if one.is_empty() && other.is_empty() {
        return None;
    }
    Some(likeness(&one, &other))
}

fn names_inside(schema: &Schema) -> BTreeSet<&str> {
    let entry = schema.items.as_deref().or(schema.values.as_deref());
    let names = entry.unwrap_or(schema).properties.keys();
    names.map(AsRef::as_ref).collect()
}
