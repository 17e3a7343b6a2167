//! Lets functions on ordinary structs take the partial, unvalidated objects that apply sends.
//!
//! The gaps are filled several times over with different placeholders. What differs between the
//! results came from a placeholder, and is left out.

use std::{
    collections::{BTreeSet, HashMap},
    fmt::Display,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use serde_path_to_error::Segment as ErrorStep;

use super::{
    Function,
    placeholder::{Choice, Filler, TEXTS},
    unfit::{Place, Read},
};
use crate::{
    engine::{FunctionError, Hop, Note, Reason},
    json::{Node, Pattern, Segment},
    schema::{Schema, Type, Violation},
};

/// How often values are picked out of one place before all values there are left out. The first
/// time nearly always finds them all.
const MAX_REPAIRS: usize = 16;

/// How many string fields are tried with a syntax of their own.
const MAX_EXCEPTIONS: usize = 4;

pub(crate) fn typed<S, T, E>(
    function: impl Fn(S) -> Result<T, E> + Send + Sync + 'static,
) -> Function
where
    S: Serialize + DeserializeOwned,
    T: Serialize,
    E: Display,
{
    let call = move |input: &Value| {
        let source: S = serde_path_to_error::deserialize(input).map_err(Stop::Unreadable)?;
        let seen =
            serde_json::to_value(&source).map_err(|error| Stop::Failed(error.to_string()))?;
        let target = catch_unwind(AssertUnwindSafe(|| function(source))).map_err(Stop::Panicked)?;
        let target = target.map_err(|error| Stop::Failed(error.to_string()))?;
        Ok((
            seen,
            serde_json::to_value(target).map_err(|error| Stop::Failed(error.to_string()))?,
        ))
    };
    Box::new(move |hop, object, skipped| {
        Run {
            call: &call,
            read: |input| serde_path_to_error::deserialize::<_, S>(input).map(drop),
            hop,
            object,
            needed: BTreeSet::new(),
            repairs: HashMap::new(),
            skipped,
        }
        .finish()
    })
}

enum Stop {
    Unreadable(serde_path_to_error::Error<serde_json::Error>),
    Failed(String),
    Panicked(Box<dyn std::any::Any + Send>),
}

/// Gives the source as its type holds it, and the function's result.
type Call<'a> = &'a dyn Fn(&Value) -> Result<(Value, Value), Stop>;

struct Run<'a> {
    call: Call<'a>,
    read: Read,
    hop: &'a Hop<'a>,
    object: Value,
    needed: BTreeSet<Pattern>,
    /// How often values have been taken out of each place.
    repairs: HashMap<Place, usize>,
    skipped: &'a mut Vec<Note>,
}

impl Run<'_> {
    fn finish(mut self) -> Result<Value, FunctionError> {
        let mut gaps = Vec::new();
        let stop = match self.attempt(&Choice::default(), &mut gaps) {
            Ok(result) => return Ok(result),
            Err(stop) => stop,
        };
        // The fault may be a placeholder's, if the function parses it.
        let is_text = |path: &&Pattern| {
            self.hop
                .from
                .schema
                .at(path)
                .is_some_and(|schema| schema.of_type == Type::String)
        };
        let texts: BTreeSet<Pattern> = gaps.iter().filter(is_text).cloned().collect();
        let uniform = (1..if texts.is_empty() {
            gaps.len().min(1) + 1
        } else {
            TEXTS.len()
        })
            .map(|usual| Choice {
                usual,
                exception: None,
            });
        let mixed = texts
            .iter()
            .take(if texts.len() > 1 { MAX_EXCEPTIONS } else { 0 })
            .flat_map(|path| {
                (0..2).flat_map(move |usual| {
                    (0..TEXTS.len()).map(move |pair| Choice {
                        usual,
                        exception: Some((path.clone(), pair)),
                    })
                })
            });
        if let Some(result) = uniform
            .chain(mixed)
            .find_map(|choice| self.attempt(&choice, &mut Vec::new()).ok())
        {
            return Ok(result);
        }
        let cause = match stop {
            Stop::Panicked(panic) => resume_unwind(panic),
            Stop::Failed(message) => FunctionError::Said(message),
            Stop::Unreadable(error) => FunctionError::Unreadable {
                path: error.path().to_string(),
                message: error.inner().to_string(),
            },
        };
        if texts.is_empty() {
            return Err(cause);
        }
        Err(FunctionError::WithPlaceholders {
            cause: Box::new(cause),
            places: texts.iter().map(Pattern::to_string).collect(),
        })
    }

    fn attempt(&mut self, choice: &Choice, gaps: &mut Vec<Pattern>) -> Result<Value, Stop> {
        let mut results = Vec::new();
        let mut rounds = 1;
        while results.len() < rounds {
            let mut input = self.object.clone();
            let mut filler = Filler {
                needed: &self.needed,
                choice,
                round: results.len(),
                gaps: Vec::new(),
            };
            filler.fill(&mut input, &self.hop.from.schema, &mut Pattern::default());
            rounds = filler
                .gaps
                .iter()
                .map(|(_, rounds)| *rounds)
                .fold(rounds, usize::max);
            gaps.extend(filler.gaps.into_iter().map(|(path, _)| path));
            let outcome = (self.call)(&input);
            // Each repair learns a field of the type or takes a value out, so this comes to an end.
            let repaired = match &outcome {
                Ok((seen, _)) => self.learn_defaults(
                    seen,
                    &input,
                    &self.hop.from.schema.clone(),
                    &Pattern::default(),
                ),
                Err(Stop::Unreadable(error)) => self.repair(error, &input),
                Err(_) => false,
            };
            if repaired {
                results.clear();
            } else {
                results.push(outcome?.1);
            }
        }
        let results: Vec<&Value> = results.iter().collect();
        Ok(common(&results, Some(&self.object), &self.hop.to.schema)
            .unwrap_or_else(|| Value::Object(Default::default())))
    }

    /// Finds the fields that serde filled in by itself, so that they get placeholders instead.
    fn learn_defaults(
        &mut self,
        seen: &Value,
        input: &Value,
        schema: &Schema,
        path: &Pattern,
    ) -> bool {
        let mut learned = false;
        if let (Value::Array(seen), Value::Array(input), Some(item)) = (seen, input, &schema.items)
        {
            let path = path.child(Segment::Items);
            seen.iter()
                .zip(input)
                .for_each(|(seen, input)| learned |= self.learn_defaults(seen, input, item, &path));
        }
        for (name, seen) in seen
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, seen)| !seen.is_null())
        {
            let Some((segment, schema)) = step_into(schema, name) else {
                continue;
            };
            learned |= match input.get(name) {
                None => self.needed.insert(path.child(segment)),
                Some(input) if input.is_object() || input.is_array() => {
                    self.learn_defaults(seen, input, schema, &path.child(segment))
                }
                Some(_) => false,
            };
        }
        learned
    }

    /// Notes a missing field, or takes out values that the type cannot hold.
    fn repair(
        &mut self,
        error: &serde_path_to_error::Error<serde_json::Error>,
        input: &Value,
    ) -> bool {
        let (mut schema, mut path) = (&*self.hop.from.schema, Pattern::default());
        let steps: Vec<&ErrorStep> = error.path().iter().collect();
        for step in &steps {
            let found = match step {
                ErrorStep::Seq { .. } => schema.item().map(|item| (Segment::Items, item)),
                ErrorStep::Map { key } | ErrorStep::Enum { variant: key } => step_into(schema, key),
                ErrorStep::Unknown => None,
            };
            let Some((segment, child)) = found else { break };
            path.0.push(segment);
            schema = child;
        }
        let message = error.inner().to_string();
        let missing = message
            .strip_prefix("missing field `")
            .and_then(|rest| rest.strip_suffix('`'));
        if missing.is_some_and(|name| self.needed.insert(path.child(Segment::Field(name.into())))) {
            return true;
        }
        // Taking out all that breaks the schema's types and enums at once saves a repair for each.
        let removed = remove_mistyped(&mut self.object, &self.hop.from.schema)
            || self.remove_unfit(&steps, input);
        if removed {
            self.skipped
                .push(Note::new(self.hop, path, Reason::RustType));
        }
        removed
    }

    /// Takes out the value at `steps`, and those in other items that the type cannot hold either.
    fn remove_unfit(&mut self, steps: &[&ErrorStep], input: &Value) -> bool {
        let Some(place) = Place::new(steps, &self.hop.from.schema) else {
            return false;
        };
        let repairs = self.repairs.entry(place.clone()).or_default();
        *repairs += 1;
        if *repairs > MAX_REPAIRS {
            return place.remove_all(&mut self.object);
        }
        place.remove_unfit(&mut self.object, input, &self.hop.from.schema, self.read)
            || remove_at(&mut self.object, steps)
    }
}

fn step_into<'a>(schema: &'a Schema, name: &str) -> Option<(Segment, &'a Schema)> {
    let property = schema
        .properties
        .get_key_value(name)
        .map(|(name, child)| (Segment::Field(name.clone()), child));
    property.or_else(|| Some((Segment::Values, schema.values.as_deref()?)))
}

fn remove_mistyped(value: &mut Value, schema: &Schema) -> bool {
    let mut removed = false;
    let mut stays = |child: &mut Value, schema: Option<&Schema>| {
        let Some(schema) = schema else { return true };
        let fits = !matches!(
            schema.validate_outside(&Node::from(&*child)),
            Err(Violation::Type | Violation::Enum)
        );
        let stays = if child.is_null() {
            schema.nullable
        } else {
            fits
        };
        removed |= !stays || remove_mistyped(child, schema);
        stays
    };
    match value {
        Value::Array(items) => items.retain_mut(|item| stays(item, schema.item())),
        Value::Object(fields) => fields.retain(|name, value| stays(value, schema.field(name))),
        _ => {}
    }
    removed
}

fn remove_at(value: &mut Value, steps: &[&ErrorStep]) -> bool {
    match (steps, value) {
        ([ErrorStep::Map { key }], Value::Object(fields)) => fields.remove(key).is_some(),
        ([ErrorStep::Seq { index }], Value::Array(items)) if *index < items.len() => {
            items.remove(*index);
            true
        }
        (
            [
                ErrorStep::Map { key } | ErrorStep::Enum { variant: key },
                rest @ ..,
            ],
            value,
        ) => value
            .get_mut(key)
            .is_some_and(|child| remove_at(child, rest)),
        ([ErrorStep::Seq { index }, rest @ ..], value) => value
            .get_mut(index)
            .is_some_and(|child| remove_at(child, rest)),
        _ => false,
    }
}

/// What all results have in common. `source` is the same place in the source, if it has one.
///
/// Structs write `null`, `[]` and `{}` for what they were never given, so those stay only where the
/// source has them too, or for a struct that is empty in every round.
fn common(results: &[&Value], source: Option<&Value>, schema: &Schema) -> Option<Value> {
    let first = *results.first()?;
    let any = Schema::any();
    match first {
        Value::Object(fields) => {
            let field = |name: &String| {
                let values: Vec<&Value> = results
                    .iter()
                    .map(|result| result.get(name))
                    .collect::<Option<_>>()?;
                let value = common(
                    &values,
                    source.and_then(|source| source.get(name)),
                    schema.field(name).unwrap_or(any),
                );
                Some((name.clone(), value?))
            };
            let shared: serde_json::Map<String, Value> = fields.keys().filter_map(field).collect();
            let meant = schema.values.is_none() && results.iter().all(|result| *result == first);
            (!shared.is_empty() || meant || source.is_some_and(Value::is_object))
                .then_some(Value::Object(shared))
        }
        Value::Array(_) => {
            let length = results
                .iter()
                .map(|result| result.as_array().map_or(0, Vec::len))
                .min()?;
            let item = |index: usize| {
                let items: Vec<&Value> = results.iter().map(|result| &result[index]).collect();
                let item = common(
                    &items,
                    source.and_then(|source| source.get(index)),
                    schema.item().unwrap_or(any),
                );
                item.or_else(|| {
                    items[0]
                        .is_object()
                        .then(|| Value::Object(Default::default()))
                })
            };
            let shared: Vec<Value> = (0..length).filter_map(item).collect();
            (!shared.is_empty() || source.is_some_and(Value::is_array))
                .then_some(Value::Array(shared))
        }
        _ if results.iter().any(|result| *result != first) => None,
        Value::Null if schema.of_type != Type::Any && !source.is_some_and(Value::is_null) => None,
        scalar => Some(scalar.clone()),
    }
}

/// A struct cannot leave out a field that has a default, and a field that conversion invents can
/// no longer be removed by its applier. So defaults that the way back does not read are taken out.
pub(super) fn without_unseen_defaults(
    mut result: Node,
    schema: &Schema,
    back: impl Fn(&Node) -> Option<Node>,
) -> Node {
    let mut defaults = Vec::new();
    default_paths(schema, &Pattern::default(), &mut defaults);
    let mut returned = None;
    for (path, default) in defaults {
        let mut trial = result.clone();
        path.remove_where(&mut trial, &|value| *value == default);
        if trial != result && back(&trial) == *returned.get_or_insert_with(|| back(&result)) {
            result = trial;
        }
    }
    result
}

fn default_paths(schema: &Schema, path: &Pattern, found: &mut Vec<(Pattern, Node)>) {
    found.extend(
        schema
            .default
            .as_deref()
            .map(|default| (path.clone(), default.into())),
    );
    for (segment, child) in schema.children().filter(|(_, child)| child.has_defaults) {
        default_paths(child, &path.child(segment), found);
    }
}
