//! Pairs the fields of two versions of one object.
//!
//! A level is an object down to, but not into, its lists and maps. Fields move only within one. Its
//! fields are paired in three passes: those that stayed, those that swapped places with a namesake,
//! and those that moved. Then the items of each pair of lists or maps are a level of their own.

use std::collections::{BTreeMap, BTreeSet};

use super::{Guess, field::Field, score::Scorer, suggest_builtin, types_overlap};
use crate::{
    json::{Pattern, Segment},
    rules::Sides,
    schema::Schema,
};

/// The least score of a guess that is shown, commented out.
const WORTH_SHOWING: f64 = 0.3;
/// That of one that `check` warns of.
const LIKELY: f64 = 0.4;
/// That of one that is written as a rule.
const SURE: f64 = 0.48;
/// By how much a sure guess must beat every rival for either of its fields.
const LEAD: f64 = 0.04;
/// By how much a swap must beat leaving a field where it is.
const SWAP_LEAD: f64 = 0.2;

/// Adds the guesses for the objects at `paths`, and for all that is in them.
pub(super) fn solve(roots: Sides<&Schema>, paths: &Sides<Pattern>, guesses: &mut Vec<Guess>) {
    let spoke = Field::all_in(roots.spoke, &paths.spoke);
    let hub = Field::all_in(roots.hub, &paths.hub);
    let mut level = Level {
        scorer: Scorer::new(&spoke, &hub),
        spoke,
        hub,
        partners: BTreeMap::new(),
    };
    level.pair_unmoved(guesses);
    level.pair_swapped(guesses);
    level.pair_moved(guesses);
    for (spoke, hub) in &level.partners {
        solve_entries(&level.spoke[*spoke], &level.hub[*hub], guesses);
    }
}

/// Goes on into the items of two lists, or the values of two maps.
fn solve_entries(spoke: &Field<'_>, hub: &Field<'_>, guesses: &mut Vec<Guess>) {
    for (segment, spoke_entry, hub_entry) in [
        (Segment::Items, &spoke.schema.items, &hub.schema.items),
        (Segment::Values, &spoke.schema.values, &hub.schema.values),
    ] {
        let paths = Sides {
            spoke: spoke.path.child(segment.clone()),
            hub: hub.path.child(segment),
        };
        if let Some(spoke) = spoke_entry.as_deref()
            && let Some(hub) = hub_entry.as_deref()
        {
            solve(Sides { spoke, hub }, &paths, guesses);
        }
    }
}

/// A field is known by its index in `spoke` or in `hub`.
struct Level<'a> {
    spoke: Vec<Field<'a>>,
    hub: Vec<Field<'a>>,
    scorer: Scorer,
    /// The hub's partner of each spoke field that has one.
    partners: BTreeMap<usize, usize>,
}

/// A field that left and one that arrived.
struct Candidate {
    spoke: usize,
    hub: usize,
    score: f64,
}

impl Level<'_> {
    /// Fields with the same path are partners. They need a rule only if their type or values changed.
    fn pair_unmoved(&mut self, guesses: &mut Vec<Guess>) {
        let mut by_place = BTreeMap::new();
        for (hub, field) in self.hub.iter().enumerate() {
            by_place.insert(&field.local, hub);
        }
        for (spoke, field) in self.spoke.iter().enumerate() {
            let Some(&hub) = by_place.get(&field.local) else {
                continue;
            };
            self.partners.insert(spoke, hub);
            let guess = self.guess(spoke, hub);
            if guess.conversion.is_some() || guess.doubt.is_some() {
                guesses.push(guess);
            }
        }
    }

    /// A path can stay and change its meaning: its field moves away and a namesake moves in.
    ///
    /// In Cluster API, `status.conditions` moved to `status.deprecated.v1beta1.conditions`, and
    /// `status.v1beta2.conditions` took its place.
    fn pair_swapped(&mut self, guesses: &mut Vec<Guess>) {
        let unpaired = self.unpaired();
        for (resident, place) in self.partners.clone() {
            let newcomers = namesakes(&self.spoke[resident], &unpaired.spoke, &self.spoke);
            let newcomer = newcomers.into_iter().max_by(|one, other| {
                let other = self.meaning(*other, place);
                self.meaning(*one, place).total_cmp(&other)
            });
            let refuges = namesakes(&self.spoke[resident], &unpaired.hub, &self.hub);
            let refuge = refuges
                .into_iter()
                .min_by_key(|at| self.hub[*at].local.len());
            let Some((newcomer, refuge)) = newcomer.zip(refuge) else {
                continue;
            };

            let if_swapped = self.meaning(newcomer, place) + self.meaning(resident, refuge);
            let if_not = self.meaning(resident, place) + self.meaning(newcomer, refuge);
            if if_swapped > if_not + SWAP_LEAD {
                for (spoke, hub) in [(resident, refuge), (newcomer, place)] {
                    guesses.push(self.guess(spoke, hub));
                    self.join(spoke, hub);
                }
            }
        }
    }

    fn pair_moved(&mut self, guesses: &mut Vec<Guess>) {
        let candidates = self.candidates();
        // A doubtful guess joins nothing, but each field is in one guess at most.
        let mut doubted = Sides::<BTreeSet<usize>>::default();
        for candidate in &candidates {
            let &Candidate { spoke, hub, score } = candidate;
            let is_doubted = doubted.spoke.contains(&spoke) || doubted.hub.contains(&hub);
            if is_doubted || !self.is_open(candidate) {
                continue;
            }
            let mut guess = self.guess(spoke, hub);
            guess.is_likely = score >= LIKELY;
            // Whether these are one field matters more than how it converts.
            guess.doubt = self.doubt(candidate, &candidates).or(guess.doubt);
            if guess.doubt.is_none() {
                self.join(spoke, hub);
            } else {
                doubted.spoke.insert(spoke);
                doubted.hub.insert(hub);
            }
            guesses.push(guess);
        }
    }

    /// In the order in which to take them.
    fn candidates(&self) -> Vec<Candidate> {
        let unpaired = self.unpaired();
        let mut candidates = Vec::new();
        for &spoke in &unpaired.spoke {
            for &hub in &unpaired.hub {
                let score = self.scorer.score(&self.spoke[spoke], &self.hub[hub]);
                if score >= WORTH_SHOWING {
                    candidates.push(Candidate { spoke, hub, score });
                }
            }
        }
        candidates.sort_by(|one, other| {
            let by_turn = self.turn(one).cmp(&self.turn(other));
            by_turn.then(other.score.total_cmp(&one.score))
        });
        candidates
    }

    /// Sure structs go first, outermost first, so that a subtree's move settles its fields before
    /// they are tried one by one.
    fn turn(&self, candidate: &Candidate) -> usize {
        let field = &self.spoke[candidate.spoke];
        if candidate.score >= SURE && !field.schema.properties.is_empty() {
            field.local.len()
        } else {
            usize::MAX
        }
    }

    /// Why these may be two different fields.
    fn doubt(&self, candidate: &Candidate, all: &[Candidate]) -> Option<String> {
        for rival in all {
            let alternative = match (rival.spoke == candidate.spoke, rival.hub == candidate.hub) {
                (true, false) => &self.hub[rival.hub],
                (false, true) => &self.spoke[rival.spoke],
                _ => continue,
            };
            if rival.score > candidate.score - LEAD && self.is_open(rival) {
                return Some(format!("`{}` is about as likely", alternative.path));
            }
        }
        if candidate.score < SURE {
            return Some("their names and descriptions are only somewhat alike".to_owned());
        }
        None
    }

    /// The guess for two fields that are taken to be one. Only its conversion can be in doubt.
    fn guess(&self, spoke: usize, hub: usize) -> Guess {
        let spoke = &self.spoke[spoke];
        let hub = &self.hub[hub];
        let paths = Sides {
            spoke: &spoke.path,
            hub: &hub.path,
        };
        let builtin = suggest_builtin(spoke.schema, hub.schema, paths.clone());
        let doubt = match &builtin {
            Some(builtin) => builtin.doubt,
            None if types_overlap(spoke.schema.of_type, hub.schema.of_type) => None,
            None => Some("no built-in conversion fits their types"),
        };
        Guess {
            paths: paths.map(|path| Pattern::clone(path)),
            conversion: builtin.map(|builtin| builtin.yaml),
            doubt: doubt.map(str::to_owned),
            is_likely: true,
        }
    }

    /// Pairs two fields, and the fields of the same names inside them.
    fn join(&mut self, spoke: usize, hub: usize) {
        for (inner_spoke, field) in self.spoke.iter().enumerate() {
            let Some(inside) = field.local.strip_prefix(&self.spoke[spoke].local[..]) else {
                continue;
            };
            let moved = [&self.hub[hub].local, inside].concat();
            if let Some(inner_hub) = self.hub.iter().position(|field| field.local == moved) {
                self.partners.insert(inner_spoke, inner_hub);
            }
        }
    }

    fn unpaired(&self) -> Sides<Vec<usize>> {
        let mut spoke = Vec::from_iter(0..self.spoke.len());
        spoke.retain(|spoke| !self.partners.contains_key(spoke));
        let taken = BTreeSet::from_iter(self.partners.values());
        let mut hub = Vec::from_iter(0..self.hub.len());
        hub.retain(|hub| !taken.contains(hub));
        Sides { spoke, hub }
    }

    /// Whether both of its fields are still without a partner.
    fn is_open(&self, candidate: &Candidate) -> bool {
        !self.partners.contains_key(&candidate.spoke)
            && !self.partners.values().any(|hub| *hub == candidate.hub)
    }

    fn meaning(&self, spoke: usize, hub: usize) -> f64 {
        self.scorer.meaning(&self.spoke[spoke], &self.hub[hub])
    }
}

/// Those of the `unpaired` that have the resident's name, somewhere in the struct that it is in.
fn namesakes(resident: &Field<'_>, unpaired: &[usize], fields: &[Field<'_>]) -> Vec<usize> {
    let mut found = Vec::new();
    for &index in unpaired {
        let field = &fields[index];
        if field.name() == resident.name() && field.parent().starts_with(resident.parent()) {
            found.push(index);
        }
    }
    found
}
