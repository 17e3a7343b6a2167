//! Lists and sets, and what works on both lists and strings.

use std::cmp::Ordering;

use super::{Function, Outcome, function, position, strings};
use crate::expr::{
    Error,
    operators::{Operator, contains},
    value::{Meter, Value},
};

pub(super) const FUNCTIONS: &[Function] = &[
    function("size", 1..=1, |a, _| match &a[0] {
        Value::String(text) => Ok(Value::count(text.chars().count())),
        other => other.len().map(Value::count),
    }),
    function("indexOf", 2..=3, |a, meter| index_of(a, false, meter)),
    function("lastIndexOf", 2..=3, |a, meter| index_of(a, true, meter)),
    function("reverse", 1..=1, |a, meter| match &a[0] {
        Value::String(text) => Ok(Value::string(text.chars().rev().collect::<String>())),
        other => Ok(Value::list(other.items(meter)?.into_iter().rev())),
    }),
    function("first", 1..=1, |a, _| end(&a[0], 0)),
    function("last", 1..=1, |a, _| {
        end(&a[0], a[0].len()?.saturating_sub(1))
    }),
    function("slice", 3..=3, |a, meter| {
        let items = a[0].items(meter)?;
        let slice = items.get(position(&a[1], items.len())?..position(&a[2], items.len())?);
        Ok(Value::list(
            slice.ok_or("a range ends before it starts")?.to_vec(),
        ))
    }),
    function("flatten", 1..=2, |a, meter| {
        let mut items = a[0].items(meter)?;
        for _ in 0..a
            .get(1)
            .map_or(Ok(1), |depth| position(depth, usize::MAX))?
        {
            if !items.iter().any(Value::is_list) {
                break;
            }
            meter.charge(1 + items.len())?;
            let inner = items.into_iter().map(|item| {
                if item.is_list() {
                    item.items(meter)
                } else {
                    Ok(vec![item])
                }
            });
            items = inner.collect::<Result<Vec<_>, _>>()?.concat();
        }
        Ok(Value::list(items))
    }),
    function("distinct", 1..=1, distinct),
    function("sort", 1..=1, |a, meter| {
        sorted(
            a[0].items(meter)?
                .into_iter()
                .map(|item| (item.clone(), item))
                .collect(),
            meter,
        )
    }),
    function("isSorted", 1..=1, |a, meter| {
        let items = a[0].items(meter)?;
        let orders = items
            .windows(2)
            .map(|pair| pair[0].compare(&pair[1], meter))
            .collect::<Result<Vec<_>, _>>()?;
        Ok(Value::Bool(orders.into_iter().all(Ordering::is_le)))
    }),
    function("sum", 1..=1, |a, meter| {
        let mut items = a[0].items(meter)?.into_iter();
        let first = items.next().unwrap_or(Value::Int(0));
        if !matches!(first, Value::Int(_) | Value::Double(_) | Value::Duration(_)) {
            return Err(first.not_a("numbers or durations"));
        }
        items.try_fold(first, |sum, item| Operator::Add.apply(sum, &item, meter))
    }),
    function("min", 1..=1, |a, meter| {
        extreme(a[0].items(meter)?, Ordering::Less, meter)
    }),
    function("max", 1..=1, |a, meter| {
        extreme(a[0].items(meter)?, Ordering::Greater, meter)
    }),
    function("math.least", 1..=64, |a, meter| {
        extreme(spread(a, meter)?, Ordering::Less, meter)
    }),
    function("math.greatest", 1..=64, |a, meter| {
        extreme(spread(a, meter)?, Ordering::Greater, meter)
    }),
    function("lists.range", 1..=1, |a, meter| {
        let length = position(&a[0], usize::MAX)?;
        meter
            .charge(length)
            .map(|()| Value::list((0..length).map(Value::count)))
    }),
    function("unwrapOpt", 1..=1, unwrap),
    function("optional.unwrap", 1..=1, unwrap),
    function("sets.contains", 2..=2, |a, meter| {
        Ok(Value::Bool(shared(&a[0], &a[1], meter)? == a[1].len()?))
    }),
    function("sets.intersects", 2..=2, |a, meter| {
        Ok(Value::Bool(shared(&a[0], &a[1], meter)? > 0))
    }),
    function("sets.equivalent", 2..=2, |a, meter| {
        Ok(Value::Bool(
            shared(&a[0], &a[1], meter)? == a[1].len()?
                && shared(&a[1], &a[0], meter)? == a[0].len()?,
        ))
    }),
];

fn end(list: &Value, at: usize) -> Outcome {
    if list.is_list() {
        list.get(&Value::count(at)).map(Value::optional)
    } else {
        Err(list.not_a("list"))
    }
}

fn index_of(a: &[Value], last: bool, meter: &mut Meter) -> Outcome {
    if let Value::String(text) = &a[0] {
        return strings::index_of(text, a[1].as_str()?, a.get(2), last);
    }
    if a.len() > 2 {
        return Err("a list is searched whole, from no position".into());
    }
    let equal = a[0]
        .items(meter)?
        .iter()
        .map(|item| item.equals(&a[1], meter))
        .collect::<Result<Vec<_>, _>>()?;
    let found = if last {
        equal.iter().rposition(|equal| *equal)
    } else {
        equal.iter().position(|equal| *equal)
    };
    Ok(found.map_or(Value::Int(-1), Value::count))
}

fn distinct(a: &[Value], meter: &mut Meter) -> Outcome {
    let (mut unique, mut keys) = (Vec::<Value>::new(), std::collections::BTreeSet::new());
    for item in a[0].items(meter)? {
        meter.charge_text(&item)?;
        let is_new = match item.to_key() {
            Ok(key) => keys.insert(key),
            Err(_) => !contains(unique.iter().cloned(), &item, meter)?,
        };
        unique.extend(is_new.then_some(item));
    }
    Ok(Value::list(unique))
}

/// The items in the order of their keys.
pub(in crate::expr) fn sorted(mut keyed: Vec<(Value, Value)>, meter: &mut Meter) -> Outcome {
    meter.charge(keyed.len() * keyed.len().max(1).ilog2() as usize)?;
    keyed
        .iter()
        .try_for_each(|(key, _)| key.compare(&keyed[0].0, meter).map(drop))?;
    // Large integers and doubles have no total order together, and sorting needs one.
    if keyed.iter().any(|(key, _)| matches!(key, Value::Double(_))) {
        keyed
            .iter_mut()
            .try_for_each(|(key, _)| key.as_double().map(|number| *key = Value::Double(number)))?;
    }
    keyed.sort_by(|a, b| a.0.order(&b.0).unwrap_or(Ordering::Equal));
    Ok(Value::list(keyed.into_iter().map(|(_, item)| item)))
}

/// The items of a lone list, or else the arguments.
fn spread(a: &[Value], meter: &mut Meter) -> Result<Vec<Value>, Error> {
    if a.len() == 1 && a[0].is_list() {
        a[0].items(meter)
    } else {
        Ok(a.to_vec())
    }
}

fn extreme(items: Vec<Value>, wanted: Ordering, meter: &mut Meter) -> Outcome {
    let mut items = items.into_iter();
    let first = items.next().ok_or("the list is empty")?;
    items.try_fold(first, |best, item| {
        Ok(if item.compare(&best, meter)? == wanted {
            item
        } else {
            best
        })
    })
}

fn unwrap(a: &[Value], meter: &mut Meter) -> Outcome {
    let items = a[0].items(meter)?;
    let present = items
        .iter()
        .filter_map(|item| item.as_optional().transpose())
        .collect::<Result<Vec<_>, _>>()?;
    Ok(Value::list(present.into_iter().cloned()))
}

/// How many items of `part` are in `whole`.
fn shared(whole: &Value, part: &Value, meter: &mut Meter) -> Result<usize, Error> {
    let (whole, part) = (whole.items(meter)?, part.items(meter)?);
    part.iter()
        .map(|item| contains(whole.iter().cloned(), item, meter).map(usize::from))
        .sum()
}
