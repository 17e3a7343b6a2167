//! Reads the conversions that follow `as`.

use std::sync::Arc;

use serde_json::Value;

use super::{
    Sides, Transform,
    builtin::Builtin,
    expand::{Expander, Site},
    read, syntax,
    transform::{Expression, PARENT, VARIABLES},
};
use crate::{
    expr::{Names, duration, quantity},
    yaml::{Content, Dialect, Tree},
};

impl Expander<'_> {
    pub(super) fn transform(&mut self, tree: &Tree, site: &Site) -> Option<Transform> {
        let entries = match &tree.content {
            Content::Scalar(word) => return self.named(word.as_str()?),
            Content::List(steps) => {
                // Only the ends of a chain are values that a schema describes.
                let ends = |at: usize| Sides {
                    spoke: at == 0,
                    hub: at + 1 == steps.len(),
                };
                let steps = steps
                    .iter()
                    .enumerate()
                    .map(|(at, step)| self.transform(step, &site.known(ends(at))));
                return steps
                    .collect::<Vec<_>>()
                    .into_iter()
                    .collect::<Option<_>>()
                    .map(Transform::Chain);
            }
            Content::Map(entries) => entries,
        };
        if !entries
            .iter()
            .all(|entry| syntax::STEPS.keys.iter().any(|key| key.name == entry.key))
        {
            return None;
        }
        if !entries.is_empty()
            && entries
                .iter()
                .all(|entry| matches!(entry.key.as_str(), "rules" | "use" | "with"))
        {
            return Some(Transform::Scope(self.scope(tree, site)));
        }
        let [entry] = &entries[..] else {
            return self.refuse(
                tree,
                "a conversion has one key",
                "to apply several, list them: `as: [{split: ','}, {each: stringNumber}]`",
            );
        };
        let (argument, unknown) = (&entry.value, site.known(Sides::default()));
        let mut all = |trees: &[Tree]| {
            trees
                .iter()
                .map(|tree| self.transform(tree, &unknown))
                .collect::<Vec<_>>()
                .into_iter()
                .collect::<Option<Vec<_>>>()
        };
        match entry.key.as_str() {
            "parts" => all(argument.items()?).map(Transform::Parts),
            "firstOf" => all(argument.items()?).map(Transform::FirstOf),
            "reverse" => Some(Transform::Reverse(Box::new(
                self.transform(argument, &unknown)?,
            ))),
            "each" => Some(Transform::Each(Box::new(
                self.transform(argument, &unknown)?,
            ))),
            "cel" => {
                let [spoke, hub] =
                    ["toHub", "toSpoke"].map(|name| self.expression(argument.get(name)?, site));
                Some(Transform::Cel(Box::new(Sides {
                    spoke: spoke?,
                    hub: hub?,
                })))
            }
            "function" => self.function(argument),
            name => self.builtin(name, argument).map(Transform::Builtin),
        }
    }

    pub(super) fn expression(&mut self, source: &Tree, site: &Site) -> Option<Expression> {
        let program = read::program(
            source,
            Names {
                variables: &VARIABLES,
                lookups: &[],
            },
            self.problems,
        )?;
        self.reads_siblings |= program.reads(PARENT);
        self.may_be_slow |= program.loops;
        Some(Expression {
            program,
            params: Arc::clone(&site.params),
        })
    }

    fn function(&mut self, argument: &Tree) -> Option<Transform> {
        let name = argument.as_str()?;
        let function = self.functions.get(name);
        if function.is_none() {
            let problem = argument.problem(format!("unknown function `{name}`"));
            let problem = problem
                .with_help("functions are registered in your own binary, with `Builder::function`");
            self.problems
                .push(problem.suggest(name, self.functions.keys().map(String::as_str)));
        }
        self.may_be_slow = true;
        function.cloned().map(Transform::Function)
    }

    fn builtin(&mut self, name: &str, argument: &Tree) -> Option<Builtin> {
        let text = |tree: &Tree| tree.as_str().map(str::to_owned);
        match name {
            "duration" => duration::unit(argument.as_str()?).map(Builtin::Duration),
            "yaml" => {
                self.may_be_slow = true;
                Some(Builtin::Yaml(Dialect::Kubectl))
            }
            "apiGroup" => text(argument).map(Builtin::ApiGroup),
            "split" if argument.as_str() == Some("") => {
                self.refuse(argument, "the separator is empty", "write one, such as ','")
            }
            "split" => text(argument).map(Builtin::Split),
            "scale" => match argument.to_value().as_i64().filter(|factor| *factor > 0) {
                Some(factor) => Some(Builtin::Scale(factor)),
                None => self.refuse(
                    argument,
                    "a scale is a positive whole number",
                    "to divide, write `{reverse: {scale: 1000}}`",
                ),
            },
            "quantity" => {
                let suffix = if argument.to_value() == 1 {
                    String::new()
                } else {
                    argument.as_str().unwrap_or("?").to_owned()
                };
                match quantity::parse(&format!("1{suffix}"))
                    .filter(|_| suffix.chars().all(char::is_alphabetic))
                {
                    Some(unit) => Some(Builtin::Quantity { suffix, unit }),
                    None => self.refuse(
                        argument,
                        "this is not the unit of a quantity",
                        "write 1, or a suffix such as m, k or Mi",
                    ),
                }
            }
            "listMap" => {
                self.has_changed_since_first_release = true;
                Some(Builtin::ListMap {
                    key: text(argument.get("key").unwrap_or(argument))?.into(),
                    value: argument.get("value").and_then(Tree::as_str).map(Into::into),
                })
            }
            "enum" => {
                let row = |entry: &crate::yaml::Entry| Sides {
                    spoke: Value::from(entry.key.as_str()),
                    hub: entry.value.to_value(),
                };
                Some(Builtin::Table {
                    rows: argument.entries()?.iter().map(row).collect(),
                    open: true,
                })
            }
            _ => {
                let row = |row: &Tree| {
                    Some(Sides {
                        spoke: row.get("spoke")?.to_value(),
                        hub: row.get("hub")?.to_value(),
                    })
                };
                Some(Builtin::Table {
                    rows: argument.items()?.iter().map(row).collect::<Option<_>>()?,
                    open: false,
                })
            }
        }
    }
    fn named(&mut self, word: &str) -> Option<Transform> {
        Some(Transform::Builtin(match word {
            "same" => return Some(Transform::Same),
            "durationSeconds" => Builtin::Duration(duration::SECOND),
            "stringNumber" => Builtin::StringNumber,
            "itemList" => Builtin::ItemList,
            "json" => Builtin::Json,
            "yaml" => {
                // Aliases can make a short text large.
                self.may_be_slow = true;
                self.has_changed_since_first_release = true;
                Builtin::Yaml(Dialect::Standard)
            }
            "coalesce" => Builtin::Coalesce,
            "copy" => Builtin::Copy,
            _ => return None,
        }))
    }
}
