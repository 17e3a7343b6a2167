//! Guesses which fields of two schemas are the same, from names, types, descriptions and places.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    joins::{conversion, words},
    types::overlap,
};
use crate::{
    json::{Pattern, Segment},
    rules::Sides,
    schema::Schema,
};

/// The least score of a guess that is worth showing, of one that `check` warns of, and of one that is written as a rule.
const WORTH_SHOWING: f64 = 0.3;
const LIKELY: f64 = 0.4;
const SURE: f64 = 0.48;
/// By how much a sure guess must beat every rival for either of its fields.
const LEAD: f64 = 0.04;

pub(crate) struct Guess {
    pub(crate) paths: Sides<Pattern>,
    conversion: Option<String>,
    /// Why it might be wrong.
    pub(crate) doubt: Option<String>,
    /// Whether the fields are probably the same, even if their conversion is in doubt.
    pub(crate) is_likely: bool,
}

impl Guess {
    /// The rule in YAML, on one line.
    pub(crate) fn rule(&self) -> String {
        let paths = self.paths.map(|path| {
            let text = path.to_string();
            let is_plain = text.contains('.')
                && text.starts_with(char::is_alphabetic)
                && text
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
            if is_plain {
                text
            } else {
                serde_json::json!(text).to_string()
            }
        });
        let places = if paths.spoke == paths.hub {
            format!("at: {}", paths.hub)
        } else {
            format!("spoke: {}, hub: {}", paths.spoke, paths.hub)
        };
        format!(
            "{{{places}{}}}",
            self.conversion
                .as_ref()
                .map_or(String::new(), |how| format!(", as: {how}"))
        )
    }
}

struct Field<'a> {
    /// From the root of the object, and from the list item or map value that it is in.
    path: Pattern,
    local: Vec<&'a str>,
    schema: &'a Schema,
    name_words: BTreeSet<String>,
    description: BTreeSet<String>,
}

pub(crate) fn guesses(spoke: &Schema, hub: &Schema) -> Vec<Guess> {
    let mut guesses = Vec::new();
    Level::solve(Sides { spoke, hub }, &Sides::default(), &mut guesses);
    guesses.sort_by(|a, b| a.paths.spoke.cmp(&b.paths.spoke));
    guesses
}

/// The fields of one object, down to but not into its lists and maps. Fields move only within one.
struct Level<'a> {
    spoke: Vec<Field<'a>>,
    hub: Vec<Field<'a>>,
    /// How much each word of a description says: rare ones more.
    weights: BTreeMap<String, f64>,
    /// The hub's partner of each spoke field.
    partners: BTreeMap<usize, usize>,
}

impl<'a> Level<'a> {
    fn solve(roots: Sides<&'a Schema>, prefix: &Sides<Pattern>, guesses: &mut Vec<Guess>) {
        let (mut spoke, mut hub) = (Vec::new(), Vec::new());
        collect(roots.spoke, &prefix.spoke, &[], &mut spoke);
        collect(roots.hub, &prefix.hub, &[], &mut hub);
        let mut counts: BTreeMap<String, f64> = BTreeMap::new();
        spoke
            .iter()
            .chain(&hub)
            .flat_map(|field| &field.description)
            .for_each(|word| *counts.entry(word.clone()).or_default() += 1.0);
        let total = (spoke.len() + hub.len()) as f64;
        let weights = counts
            .into_iter()
            .map(|(word, count)| (word, (1.0 + total / count).ln()))
            .collect();

        let mut level = Self {
            spoke,
            hub,
            weights,
            partners: BTreeMap::new(),
        };
        level.pair_unmoved(guesses);
        level.find_swaps(guesses);
        level.pair_moved(guesses);
        for (ours, theirs) in level
            .partners
            .iter()
            .map(|(spoke, hub)| (&level.spoke[*spoke], &level.hub[*hub]))
        {
            for (segment, spoke, hub) in [
                (Segment::Items, &ours.schema.items, &theirs.schema.items),
                (Segment::Values, &ours.schema.values, &theirs.schema.values),
            ] {
                if let (Some(spoke), Some(hub)) = (spoke.as_deref(), hub.as_deref()) {
                    let prefix = Sides {
                        spoke: ours.path.child(segment.clone()),
                        hub: theirs.path.child(segment),
                    };
                    Level::solve(Sides { spoke, hub }, &prefix, guesses);
                }
            }
        }
    }

    fn guess(&self, spoke: usize, hub: usize, doubt: Option<String>) -> Guess {
        let (ours, theirs) = (&self.spoke[spoke], &self.hub[hub]);
        let paths = Sides {
            spoke: ours.path.clone(),
            hub: theirs.path.clone(),
        };
        let (conversion, unsure) = conversion(ours.schema, theirs.schema, &paths).unzip();
        let misfit = (conversion.is_none() && !overlap(ours.schema.of_type, theirs.schema.of_type))
            .then_some("no built-in conversion fits their types");
        Guess {
            paths,
            conversion,
            is_likely: doubt.is_none(),
            doubt: doubt.or(unsure.flatten().or(misfit).map(str::to_owned)),
        }
    }

    fn pair_unmoved(&mut self, guesses: &mut Vec<Guess>) {
        let by_place: BTreeMap<&[&str], usize> = self
            .hub
            .iter()
            .enumerate()
            .map(|(hub, field)| (&field.local[..], hub))
            .collect();
        self.partners = self
            .spoke
            .iter()
            .enumerate()
            .filter_map(|(spoke, field)| Some((spoke, *by_place.get(&field.local[..])?)))
            .collect();
        let all = self
            .partners
            .iter()
            .map(|(spoke, hub)| self.guess(*spoke, *hub, None));
        guesses.extend(all.filter(|guess| guess.conversion.is_some() || guess.doubt.is_some()));
    }

    fn free(&self) -> (Vec<usize>, Vec<usize>) {
        let taken: BTreeSet<usize> = self.partners.values().copied().collect();
        (
            (0..self.spoke.len())
                .filter(|spoke| !self.partners.contains_key(spoke))
                .collect(),
            (0..self.hub.len())
                .filter(|hub| !taken.contains(hub))
                .collect(),
        )
    }

    /// A field can keep its path and change its meaning: it moves away and a namesake moves in.
    fn find_swaps(&mut self, guesses: &mut Vec<Guess>) {
        let (left, arrived) = self.free();
        for (stayer, place) in self.partners.clone() {
            let name = self.spoke[stayer].local.last();
            let namesakes = |free: &[usize], fields: &[Field<'_>]| {
                free.iter()
                    .copied()
                    .filter(|at| {
                        fields[*at].local.last() == name
                            && fields[*at].local[..fields[*at].local.len() - 1].starts_with(
                                &self.spoke[stayer].local[..self.spoke[stayer].local.len() - 1],
                            )
                    })
                    .collect::<Vec<_>>()
            };
            let shallowest = |all: Vec<usize>, fields: &[Field<'_>]| {
                all.into_iter().min_by_key(|at| fields[*at].local.len())
            };
            let newcomers = namesakes(&left, &self.spoke).into_iter();
            let Some(newcomer) = newcomers
                .max_by(|a, b| self.meaning(*a, place).total_cmp(&self.meaning(*b, place)))
            else {
                continue;
            };
            let Some(refuge) = shallowest(namesakes(&arrived, &self.hub), &self.hub) else {
                continue;
            };
            if self.meaning(newcomer, place) + self.meaning(stayer, refuge)
                > self.meaning(stayer, place) + self.meaning(newcomer, refuge) + 0.2
            {
                for (spoke, hub) in [(stayer, refuge), (newcomer, place)] {
                    guesses.push(self.guess(spoke, hub, None));
                    self.join(spoke, hub);
                }
            }
        }
    }

    /// Best first, so that a subtree's move settles its fields before they are tried one by one.
    fn pair_moved(&mut self, guesses: &mut Vec<Guess>) {
        let (left, arrived) = self.free();
        let pairs = left
            .iter()
            .flat_map(|spoke| arrived.iter().map(move |hub| (*spoke, *hub)));
        let mut scored: Vec<(f64, usize, usize)> = pairs
            .map(|(spoke, hub)| (self.score(spoke, hub), spoke, hub))
            .filter(|pair| pair.0 >= WORTH_SHOWING)
            .collect();
        let is_subtree = |pair: &(f64, usize, usize)| {
            pair.0 >= SURE && !self.spoke[pair.1].schema.properties.is_empty()
        };
        let depth = |pair: &(f64, usize, usize)| {
            if is_subtree(pair) {
                self.spoke[pair.1].local.len()
            } else {
                usize::MAX
            }
        };
        scored.sort_by(|a, b| depth(a).cmp(&depth(b)).then(b.0.total_cmp(&a.0)));
        let mut doubted = Sides::<BTreeSet<usize>>::default();
        for (score, spoke, hub) in scored.iter().copied() {
            let is_free = |spoke: usize, hub: usize| {
                !self.partners.contains_key(&spoke)
                    && !self.partners.values().any(|taken| *taken == hub)
            };
            if doubted.spoke.contains(&spoke) || doubted.hub.contains(&hub) || !is_free(spoke, hub)
            {
                continue;
            }
            let rival = scored.iter().find(|other| {
                (other.1 == spoke) != (other.2 == hub)
                    && other.0 > score - LEAD
                    && is_free(other.1, other.2)
            });
            let doubt = match rival {
                Some(rival) if rival.1 == spoke => {
                    Some(format!("`{}` is about as likely", self.hub[rival.2].path))
                }
                Some(rival) => Some(format!("`{}` is about as likely", self.spoke[rival.1].path)),
                None => (score < SURE)
                    .then(|| "their names and descriptions are only somewhat alike".to_owned()),
            };
            let guess = Guess {
                is_likely: score >= LIKELY,
                ..self.guess(spoke, hub, doubt)
            };
            if guess.doubt.is_none() {
                self.join(spoke, hub);
            } else {
                doubted.spoke.insert(spoke);
                doubted.hub.insert(hub);
            }
            guesses.push(guess);
        }
    }

    /// Pairs two fields, and the fields of the same names inside them.
    fn join(&mut self, spoke: usize, hub: usize) {
        let (ours, theirs) = (&self.spoke[spoke].local, &self.hub[hub].local);
        let inside = self.spoke.iter().enumerate().filter_map(|(at, field)| {
            let rest = field.local.strip_prefix(&ours[..])?;
            Some((
                at,
                self.hub
                    .iter()
                    .position(|other| other.local.strip_prefix(&theirs[..]) == Some(rest))?,
            ))
        });
        self.partners.extend(inside.collect::<Vec<_>>());
    }

    /// From 0 to 1: how alike two fields' descriptions and insides are.
    fn meaning(&self, spoke: usize, hub: usize) -> f64 {
        let (ours, theirs) = (&self.spoke[spoke], &self.hub[hub]);
        let weight = |words: &mut dyn Iterator<Item = &String>| {
            words
                .map(|word| self.weights.get(word).copied().unwrap_or(1.0))
                .sum::<f64>()
        };
        let [a, b] = [ours, theirs].map(|field| weight(&mut field.description.iter()));
        let shared = weight(&mut ours.description.intersection(&theirs.description));
        // Descriptions grow by notes, so one that contains the other counts for much.
        let described = if shared > 0.0 {
            (shared / a.min(b) + shared / a.max(b)) / 2.0
        } else {
            0.0
        };
        insides(ours.schema, theirs.schema).map_or(described, |insides| (described + insides) / 2.0)
    }

    fn score(&self, spoke: usize, hub: usize) -> f64 {
        let (ours, theirs) = (&self.spoke[spoke], &self.hub[hub]);
        let paths = Sides {
            spoke: ours.path.clone(),
            hub: theirs.path.clone(),
        };
        let converts = conversion(ours.schema, theirs.schema, &paths).is_some();
        let inside = insides(ours.schema, theirs.schema);
        let moves_whole = |inside: f64| {
            inside
                >= if ours.schema.properties.is_empty() {
                    0.3
                } else {
                    0.6
                }
        };
        let is_apart = ours.path.0.first() != theirs.path.0.first();
        let fits_as_it_is =
            overlap(ours.schema.of_type, theirs.schema.of_type) && inside.is_none_or(moves_whole);
        if !converts && !fits_as_it_is {
            return 0.0;
        }
        let around = |field: &Field<'_>| {
            field
                .local
                .iter()
                .skip(usize::from(field.path.0.len() == field.local.len()))
                .flat_map(|name| words(name))
                .collect()
        };
        let named = if ours.local.last() == theirs.local.last() {
            1.0
        } else {
            0.9 * likeness(&ours.name_words, &theirs.name_words)
                .max(likeness(&around(ours), &around(theirs)))
        };
        let placed = likeness(&around(ours), &around(theirs));
        let described = !ours.description.is_empty() && !theirs.description.is_empty();
        let meaning = if described || inside.is_some() {
            self.meaning(spoke, hub)
        } else {
            0.4 * named
        };
        // Either a name or a description can carry a guess.
        let score = 0.5 * named.max(meaning) + 0.4 * named.min(meaning) + 0.1 * placed;
        if is_apart { score / 2.0 } else { score }
    }
}

fn collect<'a>(schema: &'a Schema, path: &Pattern, local: &[&'a str], found: &mut Vec<Field<'a>>) {
    for (name, schema) in schema.properties.iter().filter(|(name, _)| {
        !(path.0.is_empty() && matches!(&***name, "apiVersion" | "kind" | "metadata"))
    }) {
        let (path, local) = (
            path.child(Segment::Field(name.clone())),
            [local, &[&**name]].concat(),
        );
        // By convention a description starts with the field's name, which is compared apart.
        let text = schema
            .description
            .split_whitespace()
            .filter(|word| !word.eq_ignore_ascii_case(name));
        let description = text.flat_map(words).collect();
        found.push(Field {
            path: path.clone(),
            local: local.clone(),
            schema,
            name_words: words(name).collect(),
            description,
        });
        collect(schema, &path, &local, found);
    }
}

fn likeness<T: Ord>(a: &BTreeSet<T>, b: &BTreeSet<T>) -> f64 {
    2.0 * a.intersection(b).count() as f64 / (a.len() + b.len()).max(1) as f64
}

/// How alike the fields of two objects are, or of their items. `None` if neither has any.
fn insides(a: &Schema, b: &Schema) -> Option<f64> {
    let [a, b] = [a, b].map(|schema| {
        schema
            .items
            .as_deref()
            .or(schema.values.as_deref())
            .unwrap_or(schema)
            .properties
            .keys()
            .collect::<BTreeSet<_>>()
    });
    (!a.is_empty() || !b.is_empty()).then(|| likeness(&a, &b))
}
