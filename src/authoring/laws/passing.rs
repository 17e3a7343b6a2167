//! The laws that Go's zero values and the API server's defaults remove no hidden field.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::{Breach, Law, Outcome, Test, Trip, show};
use crate::{
    authoring::compare::{differences, exact, losses},
    engine::{
        Version,
        lossless::{
            CONVENTIONAL_NAMES, Change, Edit, apply,
            passing::{is_zero, same_but_for_zeros},
        },
        trace::is_identity,
    },
    expr::duration,
    json::{Node, Path, Pattern, Step},
    schema::{Schema, Type},
};

/// How many fields a made-up client treats in its own way. It does so in every item.
const HABITS: usize = 4;

/// What a Go struct does to one field, by the field's path and the name of the deed.
type Habits = BTreeMap<(Pattern, &'static str), Vec<Edit>>;

impl Trip<'_> {
    /// A Go client reads the object into its structs, and writes it again.
    pub(crate) fn passing_is_no_edit(&self, object: &Node, seed: u64) -> Outcome {
        let shown = self.go(object, self.to)?;
        let mut habits = Habits::new();
        self.find_habits(&shown, &self.to.schema, &mut Path::new(), &mut habits);
        let mut habits: Vec<_> = habits.into_iter().collect();
        Rng::with_seed(seed).shuffle(&mut habits);
        // A struct has one way with each field.
        let mut fields = BTreeSet::new();
        habits.retain(|((field, _), _)| fields.insert(field.clone()));

        let before = self.plain_stops(&shown, self.to, self.from);
        let mut written = shown.clone();
        let mut deeds = Vec::new();
        for ((field, deed), edits) in habits.into_iter().take(HABITS) {
            let changed = apply(&written, &edits);
            // An empty value to which the rules give a meaning is an edit.
            let after = self.plain_stops(&changed, self.to, self.from);
            let has_no_meaning = self.differ_in_passing(&before, &after, self.to, self.from);
            if has_no_meaning && !self.is_refused(&changed) {
                written = changed;
                deeds.push(format!("{deed} {field}"));
            }
        }
        if deeds.is_empty() {
            return Ok(Test::Skipped);
        }
        let Some(expected) = self.without_the_same_zeros(object, &shown, &written) else {
            return Ok(Test::Skipped);
        };
        let deed = format!("when a client of {} {}", self.to.name, deeds.join(" and "));
        let found = self.go(&written, self.from)?;
        self.nothing_is_lost(Law::Passing, &expected, &found)
            .map_err(|breach| breach.after(&deed, &written))
    }

    /// The object is written in each version in turn, and gets each one's defaults.
    pub(crate) fn defaults_are_no_edit(&self, object: &Node, seed: u64) -> Outcome {
        let mut stops: Vec<_> = self
            .versions()
            .filter(|version| version.name != self.from.name)
            .collect();
        Rng::with_seed(seed).shuffle(&mut stops);
        let object = self.from.schema.with_defaults(object);
        let mut written = object.clone();
        let mut is_defaulted = false;
        for version in stops {
            let shown = self.go(&written, version)?;
            written = version.schema.with_defaults(&shown);
            is_defaulted |= written != shown;
            // A rule can read a default as a sibling, and then the default does change a value.
            let before = self.plain_stops(&shown, version, self.from);
            let mut stops = before
                .iter()
                .zip(self.plain_stops(&written, version, self.from));
            if stops.any(|(a, b)| !losses(a, &b).is_empty()) {
                return Ok(Test::Skipped);
            }
        }
        if !is_defaulted {
            return Ok(Test::Skipped);
        }
        let found = self.go(&written, self.from)?;
        self.nothing_is_lost(Law::Defaults, &object, &found)
            .map_err(|breach| breach.after("with the defaults of the other versions", &written))
    }

    fn find_habits(&self, value: &Node, schema: &Schema, path: &mut Path, habits: &mut Habits) {
        for (name, field) in schema.properties.iter().filter(|_| value.is_object()) {
            path.push(Step::Field(name.into()));
            let change = habit(value.get(name), field)
                .filter(|_| !is_identity(path) && !path[0].is_field("metadata"));
            if let Some((deed, change)) = change.filter(|_| !schema.is_required(name)) {
                let edits = habits
                    .entry((self.to.schema.pattern_of(path), deed))
                    .or_default();
                edits.push(Edit::plain(path.clone(), change));
            }
            path.pop();
        }
        for (step, child) in value.children() {
            if let Some(inner) = schema.step(&step) {
                path.push(step);
                self.find_habits(child, inner, path, habits);
                path.pop();
            }
        }
    }

    /// The object as it would be if the client had dropped its zeros in the object's own version.
    ///
    /// `None` if that shows otherwise than the client wrote, as when a zero stood before another value.
    fn without_the_same_zeros(&self, object: &Node, shown: &Node, written: &Node) -> Option<Node> {
        let before = self.plain(shown, self.to, self.from);
        let after = self.plain(written, self.to, self.from);
        let mut dropped = Vec::new();
        for (path, was, is) in differences(&before, &after) {
            if is.is_none() && object.find(&path) == was {
                dropped.push(Edit::plain(path, Change::Remove));
            } else if is.is_none() && !was.is_some_and(Node::is_empty_container) {
                // The object has another value here, or its items are in other positions.
                return None;
            }
        }
        let expected = apply(object, &dropped);
        let as_it_was = self.plain_stops(object, self.from, self.to);
        let would_show = self.plain_stops(&expected, self.from, self.to);
        let reveals_nothing = self.differ_in_passing(&as_it_was, &would_show, self.from, self.to);
        reveals_nothing.then_some(expected)
    }

    /// Compares what two objects are in each version on the way.
    fn differ_in_passing(&self, a: &[Node], b: &[Node], from: &Version, to: &Version) -> bool {
        let mut stops = self.hops(from, to).into_iter().zip(a.iter().zip(b));
        stops.all(|(hop, (a, b))| is_respelled_at_most(a, b, &hop.to.schema))
    }

    fn nothing_is_lost(&self, law: Law, expected: &Node, found: &Node) -> Outcome {
        let expected = self.without_dropped(expected);
        // A zero may go with the zero that it was shown as.
        let mut lost = losses(&expected, found).into_iter();
        match &lost.find(|(_, value)| !is_zero(value)) {
            Some((path, value)) => {
                let detail = format!(
                    "{} was {} and became {}",
                    exact(path),
                    show(Some(value)),
                    show(found.find(path))
                );
                Err(Breach::new(law, detail))
            }
            None => Ok(Test::Held),
        }
    }
}

/// What a Go struct may do to a field with this value, and its name.
fn habit(value: Option<&Node>, schema: &Schema) -> Option<(&'static str, Change)> {
    match value {
        None if schema.default.is_some() || !schema.required.is_empty() => None,
        None => Some(("adds an empty", Change::Set(zero(schema.of_type)?))),
        // Go keeps the entries of a map, and a string is empty or it is not.
        Some(Node::String(text)) if !text.is_empty() => {
            let respelled = duration::format(duration::parse(text)?);
            (respelled != text.as_str()).then(|| ("respells", Change::Set(Node::string(respelled))))
        }
        Some(value) if schema.value().is_some() && !value.is_empty_container() => None,
        Some(value) => is_zero_for_go(value, schema).then_some(("drops an empty", Change::Remove)),
    }
}

fn is_zero_for_go(value: &Node, schema: &Schema) -> bool {
    let Some(fields) = value.fields() else {
        return is_zero(value) && value.as_str().is_none_or(str::is_empty);
    };
    fields.iter().all(|(name, field)| {
        let declared = schema.properties.get(name.as_str());
        declared.is_some_and(|declared| is_zero_for_go(field, declared))
    })
}

fn zero(of_type: Type) -> Option<Node> {
    match of_type {
        Type::Boolean => Some(Node::Bool(false)),
        Type::Integer | Type::Number | Type::IntOrString => Some(Node::integer(0)),
        Type::String => Some(Node::string("")),
        Type::Array => Some(Node::list(Vec::new())),
        Type::Object => Some(Node::empty_object()),
        Type::Any => None,
    }
}

/// Whether two objects differ only in zeros and in the spelling of durations.
fn is_respelled_at_most(a: &Node, b: &Node, root: &Schema) -> bool {
    let duration_of = |node: Option<&Node>| duration::parse(node?.as_str()?);
    differences(a, b).into_iter().all(|(path, a, b)| {
        // A label is there or it is not, even if it is empty.
        let is_metadata = path.first().is_some_and(|step| step.is_field("metadata"));
        let is_respelled = duration_of(a).is_some_and(|a| Some(a) == duration_of(b));
        !is_metadata && !names_an_item(&path, root) && (is_respelled || same_but_for_zeros(a, b))
    })
}

/// A made-up name can look like a duration, but no Go struct takes it for one.
fn names_an_item(path: &[Step], root: &Schema) -> bool {
    let [list @ .., Step::Index(_), Step::Field(field)] = path else {
        return false;
    };
    let keys = root.find(list).and_then(Schema::item_keys);
    CONVENTIONAL_NAMES.contains(&field.as_str()) || keys.is_some_and(|keys| keys.0.contains(field))
}
