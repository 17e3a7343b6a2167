//! Lets functions on ordinary structs take the partial, unvalidated objects that apply sends.
//!
//! The gaps are filled several times over with different placeholders. What differs between the
//! results came from a placeholder, and is left out.
//!
//! ```text
//! sent      {replicas: 3}
//! round 1   {replicas: 3, host: "1"}    ->  {count: 3, url: "http://1"}
//! round 2   {replicas: 3, host: "20"}   ->  {count: 3, url: "http://20"}
//! result                                    {count: 3}
//! ```
//!
//! Those rounds are one *attempt*. A function that parses `host` may refuse the placeholders, and
//! then gets further attempts, each with another [`Choice`] of texts.

use std::{
    any::Any,
    collections::BTreeSet,
    fmt::Display,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::{
    Function,
    merge::common,
    placeholder::{Choice, Filler},
    repair::Source,
    unfit::ReadError,
};
use crate::{
    engine::{FunctionError, Hop, Note},
    json::Pattern,
    schema::Type,
};

/// Wraps a function on structs as one on any object.
pub(crate) fn typed<S, T, E>(
    function: impl Fn(S) -> Result<T, E> + Send + Sync + 'static,
) -> Function
where
    S: Serialize + DeserializeOwned,
    T: Serialize,
    E: Display,
{
    Box::new(move |hop, object, skipped| {
        let run = Run {
            call: &|input| call(&function, input),
            hop,
            source: Source::new(hop, object, read::<S>),
            skipped,
        };
        run.finish()
    })
}

/// What one call of the function gave.
struct Outcome {
    /// The input as the function's type holds it, which shows what serde has filled in.
    seen: Value,
    result: Value,
}

/// Why a call gave nothing.
enum Stop {
    /// The function's type cannot hold the input.
    Unreadable(ReadError),
    /// The author's own error, or serde's on writing a struct.
    Failed(String),
    /// Caught, since a placeholder may be at fault. It is resumed if no other does better.
    Panicked(Box<dyn Any + Send>),
}

fn call<S, T, E>(function: &impl Fn(S) -> Result<T, E>, input: &Value) -> Result<Outcome, Stop>
where
    S: Serialize + DeserializeOwned,
    T: Serialize,
    E: Display,
{
    let source: S = serde_path_to_error::deserialize(input).map_err(Stop::Unreadable)?;
    let seen = serde_json::to_value(&source).map_err(Stop::failed)?;
    let returned = catch_unwind(AssertUnwindSafe(|| function(source))).map_err(Stop::Panicked)?;
    let target = returned.map_err(Stop::failed)?;
    let result = serde_json::to_value(target).map_err(Stop::failed)?;
    Ok(Outcome { seen, result })
}

fn read<S: DeserializeOwned>(input: &Value) -> Result<(), ReadError> {
    serde_path_to_error::deserialize::<_, S>(input).map(drop)
}

/// The conversion of one object. It does not know the function's types, so it is compiled only
/// once.
struct Run<'a> {
    call: &'a dyn Fn(&Value) -> Result<Outcome, Stop>,
    hop: &'a Hop<'a>,
    source: Source<'a>,
    skipped: &'a mut Vec<Note>,
}

impl Run<'_> {
    /// Makes attempts until one succeeds. If none does, the error is that of the first.
    fn finish(mut self) -> Result<Value, FunctionError> {
        let mut gaps = Vec::new();
        let stop = match self.attempt(&Choice::default(), &mut gaps) {
            Ok(result) => return Ok(result),
            Err(stop) => stop,
        };
        if gaps.is_empty() {
            return Err(stop.into_error());
        }

        // The fault may be a placeholder's, if the function parses it.
        let texts = self.strings_among(gaps);
        for choice in Choice::alternatives(&texts) {
            if let Ok(result) = self.attempt(&choice, &mut Vec::new()) {
                return Ok(result);
            }
        }

        let cause = stop.into_error();
        if texts.is_empty() {
            return Err(cause);
        }
        Err(FunctionError::WithPlaceholders {
            cause: Box::new(cause),
            places: texts.iter().map(Pattern::to_string).collect(),
        })
    }

    /// Calls the function once for each round that the placeholders need, and merges the results.
    /// Adds the places that got one to `gaps`.
    fn attempt(&mut self, choice: &Choice, gaps: &mut Vec<Pattern>) -> Result<Value, Stop> {
        let mut results = Vec::new();
        // An object without gaps needs no second round.
        let mut rounds = 1;
        while results.len() < rounds {
            let mut input = self.source.object.clone();
            let filler = Filler::new(&self.source.needed, choice, results.len());
            for gap in filler.fill_object(&mut input, &self.hop.from.schema) {
                rounds = rounds.max(gap.rounds);
                gaps.push(gap.path);
            }

            let outcome = (self.call)(&input);
            let is_repaired = match &outcome {
                Ok(Outcome { seen, .. }) => self.source.learn_defaults(seen, &input),
                Err(Stop::Unreadable(error)) => self.source.repair(error, &input, self.skipped),
                Err(Stop::Failed(_) | Stop::Panicked(_)) => false,
            };
            // Each repair learns a field of the type or takes a value out, so starting over comes
            // to an end.
            if is_repaired {
                results.clear();
            } else {
                results.push(outcome?.result);
            }
        }

        let results: Vec<&Value> = results.iter().collect();
        let merged = common(&results, Some(&self.source.object), &self.hop.to.schema);
        Ok(merged.unwrap_or(Value::Object(Map::new())))
    }

    fn strings_among(&self, gaps: Vec<Pattern>) -> BTreeSet<Pattern> {
        let mut strings = BTreeSet::new();
        for path in gaps {
            if let Some(schema) = self.hop.from.schema.at(&path)
                && schema.of_type == Type::String
            {
                strings.insert(path);
            }
        }
        strings
    }
}

impl Stop {
    fn failed(error: impl Display) -> Self {
        Self::Failed(error.to_string())
    }

    /// A panic goes on from here to the hop, which reports it as it does any mapping's.
    fn into_error(self) -> FunctionError {
        match self {
            Self::Panicked(panic) => resume_unwind(panic),
            Self::Failed(message) => FunctionError::Said(message),
            Self::Unreadable(error) => FunctionError::Unreadable {
                path: error.path().to_string(),
                message: error.inner().to_string(),
            },
        }
    }
}
