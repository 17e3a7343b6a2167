//! Runs a compiled expression.

use std::{collections::BTreeMap, rc::Rc, sync::Arc};

use super::{
    Error, Lookup,
    compile::{Expr, Macro},
    library,
    value::{Meter, Value},
};

type Outcome = Result<Value, Error>;

pub(super) struct Evaluator<'a> {
    /// A comprehension's accumulator can hold an error, which a later item may outweigh.
    variables: Vec<Outcome>,
    lookup: Option<Lookup<'a>>,
    pub(super) meter: Meter,
}

impl<'a> Evaluator<'a> {
    pub(super) fn new(
        variables: impl Iterator<Item = Value>,
        lookup: Option<Lookup<'a>>,
        steps: u64,
    ) -> Self {
        Self {
            variables: variables.map(Ok).collect(),
            lookup,
            meter: Meter::new(steps),
        }
    }

    pub(super) fn eval(&mut self, expr: &Expr) -> Outcome {
        self.meter.charge(1)?;
        match expr {
            Expr::Null => Ok(Value::Null),
            Expr::Bool(flag) => Ok(Value::Bool(*flag)),
            Expr::Int(number) => Ok(Value::Int(*number)),
            Expr::Double(number) => Ok(Value::Double(*number)),
            Expr::String(text) => Ok(Value::string(text)),
            Expr::Type(name) => Ok(Value::Type(name)),
            Expr::Regex(regex) => Ok(Value::Regex(Arc::clone(regex))),
            Expr::Variable(slot) => self.variables[*slot].clone(),
            Expr::Take(slot) => std::mem::replace(&mut self.variables[*slot], Ok(Value::Null)),
            Expr::List(items) => self.list(items),
            Expr::Map(entries) => self.map(entries),
            Expr::Index(parts, optional) => self.index(parts, *optional),
            Expr::Has(parts) => Ok(Value::Bool(
                self.index(parts, true)?.as_optional()?.is_some(),
            )),
            Expr::Choose(parts) => {
                let branch = if self.test(&parts[0])? { 1 } else { 2 };
                self.eval(&parts[branch])
            }
            Expr::Logic(pair, decisive) => self.logic(pair, *decisive),
            Expr::NotFalse(inner) => Ok(Value::Bool(self.test(inner) != Ok(false))),
            Expr::Otherwise(pair, unwraps) => {
                let first = self.eval(&pair[0])?;
                match first.as_optional()? {
                    Some(inner) => Ok(if *unwraps { inner.clone() } else { first }),
                    None => self.eval(&pair[1]),
                }
            }
            Expr::Operate(operator, pair) => {
                operator.apply(self.eval(&pair[0])?, &self.eval(&pair[1])?, &mut self.meter)
            }
            Expr::Call(function, arguments) => {
                function.call(&self.each(arguments)?, &mut self.meter)
            }
            Expr::Lookup(kind, lists, arguments) => self.look_up(*kind, *lists, arguments),
            Expr::Fold(parts) => self.fold(parts),
            Expr::Macro(kind, target, bodies) => {
                let target = self.eval(target)?;
                self.expand(*kind, target, bodies)
            }
        }
    }

    fn test(&mut self, expr: &Expr) -> Result<bool, Error> {
        self.eval(expr)?.as_bool()
    }

    fn key(&mut self, expr: &Expr) -> Outcome {
        let key = self.eval(expr)?;
        self.meter.charge_text(&key).map(|()| key)
    }

    fn each(&mut self, exprs: &[Expr]) -> Result<Vec<Value>, Error> {
        exprs.iter().map(|expr| self.eval(expr)).collect()
    }

    fn element(&mut self, expr: &Expr, optional: bool) -> Result<Option<Value>, Error> {
        let value = self.eval(expr)?;
        Ok(if optional {
            value.as_optional()?.cloned()
        } else {
            Some(value)
        })
    }

    fn list(&mut self, items: &[(Expr, bool)]) -> Outcome {
        let items = items
            .iter()
            .filter_map(|(item, optional)| self.element(item, *optional).transpose());
        Ok(Value::List(Rc::new(items.collect::<Result<_, _>>()?)))
    }

    fn map(&mut self, entries: &[(Expr, Expr, bool)]) -> Outcome {
        let mut map = BTreeMap::new();
        for (key, value, optional) in entries {
            let key = self.key(key)?.to_key()?;
            map.extend(self.element(value, *optional)?.map(|value| (key, value)));
        }
        Ok(Value::Map(Rc::new(map)))
    }

    fn index(&mut self, [container, key_expr]: &[Expr; 2], optional: bool) -> Outcome {
        let (container, key) = (self.eval(container)?, self.key(key_expr)?);
        let optional = optional || matches!(container, Value::Optional(_));
        let container = container.as_optional().unwrap_or(Some(&container));
        // A scalar has no fields, and neither has the `null` that apply leaves in place of an object.
        let has_children = |value: &&Value| {
            matches!(
                value,
                Value::Json(_) | Value::Deep(_) | Value::List(_) | Value::Map(_)
            )
        };
        let found = match container.filter(has_children) {
            Some(container) => container.get(&key)?,
            None => None,
        };
        match (optional, found, key_expr) {
            (true, found, _) => Ok(Value::optional(
                found.filter(|found| !matches!(found, Value::Null)),
            )),
            (false, Some(found), _) => Ok(found),
            (false, None, Expr::String(name)) => Err(format!("no such key: {name}").into()),
            (false, None, _) => Err("no such key or position".into()),
        }
    }

    /// As CEL defines it, the decisive value on either side outweighs an error on the other.
    fn logic(&mut self, [left, right]: &[Expr; 2], decisive: bool) -> Outcome {
        let left = self.test(left);
        if left == Ok(decisive) || self.test(right)? == decisive {
            return Ok(Value::Bool(decisive));
        }
        left.map(Value::Bool)
    }

    fn look_up(&mut self, kind: usize, lists: bool, arguments: &[Expr]) -> Outcome {
        let arguments = self.each(arguments)?;
        let mut texts = arguments
            .iter()
            .map(Value::as_str)
            .collect::<Result<Vec<_>, _>>()?;
        let name = if lists { None } else { texts.pop() };
        let found = self.lookup.ok_or("there are no look-ups here")?(kind, texts.pop(), name)?
            .as_ref()
            .map(Value::from);
        if !lists {
            return Ok(Value::optional(found));
        }
        let list = found.unwrap_or_else(|| Value::list([]));
        self.meter.charge(list.len()?).map(|()| list)
    }

    fn with<const N: usize>(&mut self, values: [Value; N], body: &Expr) -> Outcome {
        self.variables.extend(values.map(Ok));
        let result = self.eval(body);
        self.variables.truncate(self.variables.len() - N);
        result
    }

    fn fold(&mut self, [range, start, condition, step, result]: &[Expr; 5]) -> Outcome {
        let (range, start) = (self.eval(range)?, self.eval(start));
        let entries = range.entries()?;
        let accumulator = self.variables.len();
        self.variables.extend([start, Ok(Value::Null)]);
        for (key, value) in entries {
            self.variables[accumulator + 1] = Ok(if range.is_list() { value } else { key });
            if self.meter.charge(0).is_err() || self.test(condition) == Ok(false) {
                break;
            }
            self.variables[accumulator] = self.eval(step);
        }
        self.variables.pop();
        let result = self.eval(result);
        self.variables.pop();
        result
    }

    fn expand(&mut self, kind: Macro, target: Value, bodies: &[Expr]) -> Outcome {
        let Some((body, filter)) = bodies.split_last() else {
            return Ok(target);
        };
        match kind {
            Macro::Bind => self.with([target], body),
            Macro::OptMap | Macro::OptFlatMap => match target.as_optional()? {
                Some(inner) if kind == Macro::OptMap => {
                    Ok(Value::optional(Some(self.with([inner.clone()], body)?)))
                }
                Some(inner) => self.with([inner.clone()], body),
                None => Ok(target),
            },
            Macro::SortBy => {
                let items = target.items(&mut self.meter)?.into_iter();
                let keyed = items
                    .map(|item| Ok((self.with([item.clone()], body)?, item)))
                    .collect::<Result<_, Error>>()?;
                library::sorted(keyed, &mut self.meter)
            }
            Macro::All | Macro::Exists => {
                let decisive = kind == Macro::Exists;
                let mut result = Ok(!decisive);
                for (key, value) in target.entries()? {
                    self.meter.charge(0)?;
                    match self
                        .with([key, value], body)
                        .and_then(|verdict| verdict.as_bool())
                    {
                        Ok(verdict) if verdict == decisive => return Ok(Value::Bool(decisive)),
                        verdict => result = result.and(verdict),
                    }
                }
                result.map(Value::Bool)
            }
            _ => self.transform(kind, &target, filter.first(), body),
        }
    }

    fn transform(
        &mut self,
        kind: Macro,
        target: &Value,
        filter: Option<&Expr>,
        body: &Expr,
    ) -> Outcome {
        let mut results = Vec::new();
        for (key, value) in target.entries()? {
            if filter.map_or(Ok(true), |filter| {
                self.with([key.clone(), value.clone()], filter)?.as_bool()
            })? {
                results.push((key.clone(), self.with([key, value], body)?));
            }
        }
        if kind == Macro::TransformList {
            return Ok(Value::list(results.into_iter().map(|(_, result)| result)));
        }
        if kind == Macro::ExistsOne {
            let verdicts = results
                .iter()
                .map(|(_, verdict)| verdict.as_bool().map(usize::from));
            return Ok(Value::Bool(verdicts.sum::<Result<usize, _>>()? == 1));
        }
        let mut map = BTreeMap::new();
        for (key, result) in results {
            let entries = if kind == Macro::TransformMap {
                vec![(key, result)]
            } else {
                result.entries()?.collect()
            };
            self.meter.charge(entries.len())?;
            for (key, value) in entries {
                self.meter.charge_text(&key)?;
                if map.insert(key.to_key()?, value).is_some() {
                    return Err("a key occurs twice".into());
                }
            }
        }
        Ok(Value::Map(Rc::new(map)))
    }
}
