//! Arranges a scope's rules by the places that they read and write, for one direction.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::Value;

use super::{Rule, Sides, Transform};
use crate::{
    engine::Direction,
    json::{ByName, Pattern, Segment, Step},
    problem::Problem,
};

pub(super) type Names = Vec<Arc<str>>;

#[derive(Default)]
pub(super) struct Plan {
    pub(super) root: Place,
    pub(super) writers: Vec<Writer>,
    /// What `whenAbsent` puts at a place of the source, outermost first.
    pub(super) assumed: Vec<(Names, Value)>,
    /// How many places there are below the root.
    pub(super) places: usize,
}

/// A place that some rule reads or writes, or that lies on the way to one.
#[derive(Default)]
pub(super) struct Place {
    /// Sorted by name.
    pub(super) children: ByName<Place>,
    /// The root's is 0.
    pub(super) number: usize,
    /// The source's value here goes elsewhere.
    pub(super) taken: bool,
    /// It is a constant of the source's, which goes nowhere and so empties no parent.
    pub(super) is_constant: bool,
    /// Whether a place below this one is taken.
    pub(super) takes_inside: bool,
    /// Whether this place or one below it is written.
    pub(super) writes: bool,
    pub(super) written: Option<Written>,
}

/// Holds enough that moving a field, which most rules do, reads neither the writer nor its rule.
#[derive(Clone, Copy)]
pub(super) struct Written {
    pub(super) writer: usize,
    /// Which of the writer's targets this is.
    pub(super) part: usize,
    pub(super) is_constant: bool,
    /// The number of the writer's one source, if its value comes as it is.
    pub(super) moved_from: Option<usize>,
}

/// A place that a writer reads.
pub(super) struct Source {
    pub(super) names: Names,
    /// The numbers of the place, and of the one above it.
    pub(super) number: usize,
    pub(super) holder: Option<usize>,
}

pub(super) struct Writer {
    /// A constant has none.
    pub(super) sources: Vec<Source>,
    /// What a constant sees as `self`.
    pub(super) within: Names,
    pub(super) targets: usize,
    pub(super) rule: Arc<Rule>,
    /// Whether `rule` is about the value itself, and not only about what lies inside.
    pub(super) converts: bool,
    pub(super) items: Option<Box<Plan>>,
    pub(super) values: Option<Box<Plan>>,
}

/// A rule, with what is left of its paths after some wildcards.
#[derive(Clone)]
struct Part<'a> {
    rule: &'a Arc<Rule>,
    sources: Vec<&'a [Segment]>,
    targets: Vec<&'a [Segment]>,
    within: &'a [Segment],
}

/// The parts that join the same places.
#[derive(Default)]
struct Group<'a> {
    direct: Vec<Part<'a>>,
    items: Vec<Part<'a>>,
    values: Vec<Part<'a>>,
}

impl Plan {
    /// The plan that starts from each side.
    pub(super) fn pair(rules: &[Arc<Rule>], problems: &mut Vec<Problem>) -> Sides<Self> {
        let rules: Vec<&Arc<Rule>> = rules
            .iter()
            .filter(|rule| wildcards_agree(rule, problems))
            .collect();
        let mut from = |direction: Direction| {
            let parts = rules.iter().map(|rule| {
                let (sources, targets) = rule.paths.oriented(direction);
                let [sources, targets] =
                    [sources, targets].map(|paths| paths.iter().map(|path| &path.0[..]).collect());
                Part {
                    rule,
                    sources,
                    targets,
                    within: &rule.within.oriented(direction).0.0,
                }
            });
            Self::new(parts.collect(), direction, problems)
        };
        Sides {
            spoke: from(Direction::ToHub),
            hub: from(Direction::ToSpoke),
        }
    }

    fn new(parts: Vec<Part<'_>>, direction: Direction, problems: &mut Vec<Problem>) -> Self {
        let mut groups: BTreeMap<(Vec<Names>, Vec<Names>), Group<'_>> = BTreeMap::new();
        for part in parts {
            let wildcard = part
                .sources
                .iter()
                .chain(&part.targets)
                .find_map(|path| split(path).1);
            let Some((wildcard, _)) = wildcard else {
                let names = |paths: &[&[Segment]]| paths.iter().map(|path| split(path).0).collect();
                groups
                    .entry((names(&part.sources), names(&part.targets)))
                    .or_default()
                    .direct
                    .push(part);
                continue;
            };
            // A constant has no path on one side, but the rule that it is nested under has.
            let other_within = &part.rule.within.oriented(direction).1.0;
            let taken = part
                .rule
                .within
                .oriented(direction)
                .0
                .wildcards()
                .count()
                .saturating_sub(wildcard_count(part.within));
            let other_within = (0..taken).fold(&other_within[..], |path, _| rest(path));
            let lists = [(&part.sources, part.within), (&part.targets, other_within)]
                .map(|(paths, within)| vec![split(paths.first().unwrap_or(&within)).0]);
            let [sources, targets] = [&part.sources, &part.targets]
                .map(|paths| paths.iter().map(|path| rest(path)).collect());
            let group = groups.entry(lists.into()).or_default();
            let inner = if *wildcard == Segment::Items {
                &mut group.items
            } else {
                &mut group.values
            };
            inner.push(Part {
                rule: part.rule,
                sources,
                targets,
                within: rest(part.within),
            });
        }
        let mut plan = Self::default();
        for ((sources, targets), group) in groups {
            plan.add(sources, &targets, group, direction, problems);
        }
        plan.root.sort();
        plan.assumed.sort_by_key(|(names, _)| names.len());
        plan
    }

    fn add(
        &mut self,
        sources: Vec<Names>,
        targets: &[Names],
        group: Group<'_>,
        direction: Direction,
        problems: &mut Vec<Problem>,
    ) {
        let take = |names: Names| {
            let mut holder = None;
            let place = self.mark(&names, |above| {
                (above.takes_inside, holder) = (true, Some(above.number))
            });
            (place.taken, place.is_constant) = (true, targets.is_empty());
            Source {
                number: place.number,
                holder,
                names,
            }
        };
        let sources: Vec<Source> = sources.into_iter().map(take).collect();
        // Rules that only carry nested ones say nothing that the others would contradict.
        let is_plain = |rule: &Rule| {
            matches!(rule.transform, Transform::Same) && rule.when_absent == Sides::default()
        };
        let is_frame = |part: &&Part<'_>| part.rule.is_parent && is_plain(part.rule);
        let mut direct = group.direct.iter().filter(|part| !is_frame(part));
        let (own, inner) = (direct.next(), group.items.first().or(group.values.first()));
        let Some(first) = own
            .or(group.direct.first())
            .or(inner)
            .filter(|_| !targets.is_empty())
            .cloned()
        else {
            return;
        };
        let converted =
            inner.filter(|_| own.is_some_and(|own| !matches!(own.rule.transform, Transform::Same)));
        problems.extend(
            direct
                .chain(converted)
                .map(|other| conflict(first.rule, other.rule, direction)),
        );
        let is_move = inner.is_none() && targets.len() == 1 && is_plain(first.rule);
        let moved_from = if let ([source], true) = (&sources[..], is_move) {
            Some(source.number)
        } else {
            None
        };
        for (part, target) in targets.iter().enumerate() {
            let (writer, place) = (
                self.writers.len(),
                self.mark(target, |above| above.writes = true),
            );
            place.writes = true;
            let written = Written {
                writer,
                part,
                is_constant: sources.is_empty(),
                moved_from,
            };
            if let Some(other) = place.written.replace(written) {
                let other = self
                    .writers
                    .get(other.writer)
                    .map_or(first.rule, |writer| &writer.rule);
                problems.push(conflict(other, first.rule, direction));
            }
        }
        let converts = own.is_some();
        if let ([source], Some(value)) =
            (&sources[..], first.rule.when_absent.oriented(direction).0)
            && converts
        {
            self.assumed.push((source.names.clone(), value.clone()));
        }
        let mut plan = |parts: Vec<Part<'_>>| {
            (!parts.is_empty()).then(|| Box::new(Self::new(parts, direction, problems)))
        };
        let (items, values) = (plan(group.items), plan(group.values));
        let (within, rule) = (split(first.within).0, Arc::clone(first.rule));
        self.writers.push(Writer {
            sources,
            within,
            targets: targets.len(),
            rule,
            converts,
            items,
            values,
        });
    }

    /// Makes a place, and those on the way to it.
    fn mark(&mut self, names: &[Arc<str>], mut on_the_way: impl FnMut(&mut Place)) -> &mut Place {
        names.iter().fold(&mut self.root, |place, name| {
            on_the_way(place);
            place.children.entry(Arc::clone(name)).or_insert_with(|| {
                self.places += 1;
                Place {
                    number: self.places,
                    ..Place::default()
                }
            })
        })
    }

    /// Whether a rule reads or writes this path, something above it or something below it.
    pub(super) fn touches(&self, path: &[Step]) -> bool {
        let mut place = &self.root;
        for step in path {
            let child = if let Step::Field(name) = step {
                place.children.get(name.as_str())
            } else {
                None
            };
            match child {
                _ if place.taken || place.written.is_some() => return true,
                Some(child) => place = child,
                None => return false,
            }
        }
        true
    }
}

impl Place {
    fn sort(&mut self) {
        self.children.sort_unstable_keys();
        self.children.shrink_to_fit();
        self.children.values_mut().for_each(Self::sort);
    }
}

/// The names before the first wildcard, then that wildcard and what follows it.
fn split(path: &[Segment]) -> (Names, Option<(&Segment, &[Segment])>) {
    let names: Names = path.iter().map_while(Segment::name).cloned().collect();
    let rest = path[names.len()..].split_first();
    (names, rest)
}

fn rest(path: &[Segment]) -> &[Segment] {
    split(path).1.map_or(&[], |(_, rest)| rest)
}

fn wildcard_count(path: &[Segment]) -> usize {
    path.iter()
        .filter(|segment| segment.name().is_none())
        .count()
}

fn wildcards_agree(rule: &Rule, problems: &mut Vec<Problem>) -> bool {
    fn lists(path: &Pattern) -> &[Segment] {
        &path.0[..path
            .0
            .iter()
            .rposition(|segment| segment.name().is_none())
            .map_or(0, |last| last + 1)]
    }
    let firsts = rule.paths.zip(&rule.within, |paths, within| {
        paths.first().unwrap_or(within).clone()
    });
    let in_one_item = rule.paths.zip(&firsts, |paths, first| {
        paths.iter().all(|path| lists(path) == lists(first))
    });
    let problem = if !firsts.spoke.wildcards().eq(firsts.hub.wildcards()) {
        Problem::new(format!("`{}` and `{}` differ in their `[]` and `*`", firsts.spoke, firsts.hub)).with_help(
            "to change a container's kind, name the container and add `as: itemList` or `as: {listMap: KEY}`",
        )
    } else if !in_one_item.spoke || !in_one_item.hub {
        Problem::new("the paths of one side must lie in the same item")
            .with_help("give them the same start, up to the last `[]` or `*`")
    } else {
        return true;
    };
    problems.push(problem.at(&rule.position));
    false
}

fn conflict(a: &Rule, b: &Rule, direction: Direction) -> Problem {
    let order = |rule: &Rule| {
        (
            rule.position.source.name.clone(),
            rule.position.line,
            rule.position.column,
        )
    };
    let (earlier, later) = if order(a) <= order(b) { (a, b) } else { (b, a) };
    let side = direction.orient("spoke", "hub").1;
    let paths = [&later.whole, &later.paths]
        .into_iter()
        .find_map(|paths| paths.oriented(direction).1.first());
    Problem::new(format!(
        "two rules write `{}` in the {side}",
        paths.cloned().unwrap_or_default()
    ))
    .at(&later.position)
    .with_help(format!(
        "the other is at {}; to join several fields, list their paths in one rule",
        earlier.position
    ))
}
