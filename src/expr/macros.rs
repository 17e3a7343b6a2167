//! Runs comprehensions and the other macros: all that evaluates a body with variables of its own.

use std::{collections::BTreeMap, rc::Rc};

use super::{
    Error, Outcome,
    eval::Evaluator,
    library,
    tree::{Expr, Fold, Macro, MacroCall},
    value::{Key, Value},
};

impl Evaluator<'_> {
    pub(super) fn fold(&mut self, fold: &Fold) -> Outcome {
        let range = self.eval(&fold.range)?;
        let start = self.eval(&fold.start);
        let entries = range.entries()?;

        let accumulator_slot = self.variables.len();
        let item_slot = accumulator_slot + 1;
        self.variables.extend([start, Ok(Value::Null)]);
        for (key, value) in entries {
            // One variable stands for a list's items, but for a map's keys.
            self.variables[item_slot] = Ok(if range.is_list() { value } else { key });
            // No other error ends the loop, since a later item may outweigh it.
            if self.meter.check().is_err() || self.is_false(&fold.condition) {
                break;
            }
            self.variables[accumulator_slot] = self.eval(&fold.step);
        }

        self.variables.truncate(item_slot);
        let result = self.eval(&fold.result);
        self.variables.truncate(accumulator_slot);
        result
    }

    pub(super) fn call_macro(&mut self, call: &MacroCall) -> Outcome {
        let target = self.eval(&call.target)?;
        let body = &call.body;
        match call.kind {
            Macro::Bind => self.with([target], body),
            Macro::OptMap => match target.as_optional()? {
                Some(inner) => Ok(Value::optional(Some(self.with([inner.clone()], body)?))),
                None => Ok(target),
            },
            Macro::OptFlatMap => match target.as_optional()? {
                Some(inner) => self.with([inner.clone()], body),
                None => Ok(target),
            },
            Macro::SortBy => self.sort_by(&target, body),
            Macro::All => self.any_is(false, &target, body),
            Macro::Exists => self.any_is(true, &target, body),
            Macro::ExistsOne => self.exists_one(&target, call),
            Macro::TransformList => self.transform_list(&target, call),
            Macro::TransformMap => self.transform_map(&target, call),
            Macro::TransformMapEntry => self.transform_map_entry(&target, call),
        }
    }

    /// Evaluates `body` with these in the next slots.
    fn with<const N: usize>(&mut self, values: [Value; N], body: &Expr) -> Outcome {
        let outer = self.variables.len();
        self.variables.extend(values.map(Ok));
        let result = self.eval(body);
        self.variables.truncate(outer);
        result
    }

    fn test_entry(&mut self, key: Value, value: Value, body: &Expr) -> Result<bool, Error> {
        self.with([key, value], body)?.as_bool()
    }

    fn sort_by(&mut self, list: &Value, sort_key: &Expr) -> Outcome {
        let mut keyed = Vec::new();
        for item in list.items(&mut self.meter)? {
            keyed.push((self.with([item.clone()], sort_key)?, item));
        }
        library::sorted(keyed, &mut self.meter)
    }

    /// `exists` is decided by one `true`, and `all` by one `false`. That outweighs errors in other
    /// entries. Without it, the first error counts.
    fn any_is(&mut self, decisive: bool, target: &Value, body: &Expr) -> Outcome {
        let mut first_error = None;
        for (key, value) in target.entries()? {
            self.meter.check()?;
            match self.test_entry(key, value, body) {
                Ok(verdict) if verdict == decisive => return Ok(Value::Bool(decisive)),
                Err(error) if first_error.is_none() => first_error = Some(error),
                Ok(_) | Err(_) => {}
            }
        }
        match first_error {
            Some(error) => Err(error),
            None => Ok(Value::Bool(!decisive)),
        }
    }

    fn exists_one(&mut self, target: &Value, call: &MacroCall) -> Outcome {
        let mut count = 0;
        for (_, verdict) in self.results(target, call)? {
            count += usize::from(verdict.as_bool()?);
        }
        Ok(Value::Bool(count == 1))
    }

    fn transform_list(&mut self, target: &Value, call: &MacroCall) -> Outcome {
        let results = self.results(target, call)?.into_iter();
        Ok(Value::list(results.map(|(_, result)| result)))
    }

    /// The body gives each key its new value.
    fn transform_map(&mut self, target: &Value, call: &MacroCall) -> Outcome {
        let mut map = BTreeMap::new();
        for (key, result) in self.results(target, call)? {
            self.meter.charge(1)?;
            self.insert_new(&mut map, &key, result)?;
        }
        Ok(Value::Map(Rc::new(map)))
    }

    /// The body gives maps, which are merged.
    fn transform_map_entry(&mut self, target: &Value, call: &MacroCall) -> Outcome {
        let mut map = BTreeMap::new();
        for (_, result) in self.results(target, call)? {
            self.meter.charge(result.len()?)?;
            for (key, value) in result.entries()? {
                self.insert_new(&mut map, &key, value)?;
            }
        }
        Ok(Value::Map(Rc::new(map)))
    }

    /// The key of each entry that passes the filter, with what the body gives for it.
    fn results(&mut self, target: &Value, call: &MacroCall) -> Result<Vec<(Value, Value)>, Error> {
        let mut results = Vec::new();
        for (key, value) in target.entries()? {
            if let Some(filter) = &call.filter
                && !self.test_entry(key.clone(), value.clone(), filter)?
            {
                continue;
            }
            results.push((key.clone(), self.with([key, value], &call.body)?));
        }
        Ok(results)
    }

    fn insert_new(
        &mut self,
        map: &mut BTreeMap<Key, Value>,
        key: &Value,
        value: Value,
    ) -> Result<(), Error> {
        self.meter.charge_text(key)?;
        match map.insert(key.to_key()?, value) {
            Some(_) => Err(Error::RepeatedKey),
            None => Ok(()),
        }
    }
}
