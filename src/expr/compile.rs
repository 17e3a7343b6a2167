//! Turns CEL's syntax tree into ours, with every name resolved.

use std::sync::Arc;

use cel::{
    common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr as Syntax, IdedExpr, LiteralValue},
    parser::Parser,
};
use regex::Regex;

use super::{
    Mistake, Names, Program,
    library::{self, Function},
    operators::Operator,
};

const MAX_SOURCE_BYTES: usize = 8 * 1024;
const MAX_NESTING: usize = 96;
const MAX_REGEX_BYTES: usize = 16 << 20;
const TYPES: [&str; 9] = [
    "bool",
    "int",
    "double",
    "string",
    "list",
    "map",
    "null_type",
    "optional_type",
    "type",
];

#[derive(Debug)]
pub(super) enum Expr {
    Null,
    Bool(bool),
    Int(i64),
    Double(f64),
    String(Arc<str>),
    Type(&'static str),
    Regex(Arc<Regex>),
    Variable(usize),
    /// Moves a comprehension's list out of its variable, so that appending does not copy it.
    Take(usize),
    /// Each item, and whether it is optional.
    List(Vec<(Expr, bool)>),
    Map(Vec<(Expr, Expr, bool)>),
    /// The container, the key, and whether the result is optional.
    Index(Box<[Expr; 2]>, bool),
    Has(Box<[Expr; 2]>),
    Choose(Box<[Expr; 3]>),
    /// `||` if the flag is set, and `&&` if not.
    Logic(Box<[Expr; 2]>, bool),
    NotFalse(Box<Expr>),
    /// `or` on optionals, or `orValue` if the flag is set.
    Otherwise(Box<[Expr; 2]>, bool),
    Operate(Operator, Box<[Expr; 2]>),
    Call(&'static Function, Vec<Expr>),
    /// The kind, whether to list, and a namespace and name as far as given.
    Lookup(usize, bool, Vec<Expr>),
    /// Range, start, condition, step and result. The accumulator is bound first, then the item.
    Fold(Box<[Expr; 5]>),
    /// A macro that the parser leaves as a call: its target and the bodies that see its variables.
    Macro(Macro, Box<Expr>, Vec<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Macro {
    Bind,
    OptMap,
    OptFlatMap,
    SortBy,
    All,
    Exists,
    ExistsOne,
    TransformList,
    TransformMap,
    TransformMapEntry,
}

/// Each with its number of variables, and the most bodies that it takes.
const MACROS: [(&str, Macro, usize, usize); 10] = [
    ("optMap", Macro::OptMap, 1, 1),
    ("optFlatMap", Macro::OptFlatMap, 1, 1),
    ("sortBy", Macro::SortBy, 1, 1),
    ("all", Macro::All, 2, 1),
    ("exists", Macro::Exists, 2, 1),
    ("existsOne", Macro::ExistsOne, 2, 1),
    ("exists_one", Macro::ExistsOne, 2, 1),
    ("transformList", Macro::TransformList, 2, 2),
    ("transformMap", Macro::TransformMap, 2, 2),
    ("transformMapEntry", Macro::TransformMapEntry, 2, 2),
];

pub(super) fn compile(source: &str, names: Names<'_>) -> Result<Program, Vec<Mistake>> {
    let mistake = |message: String| Mistake {
        message,
        unknown: None,
    };
    if source.len() > MAX_SOURCE_BYTES {
        return Err(vec![mistake(format!(
            "an expression has at most {MAX_SOURCE_BYTES} bytes"
        ))]);
    }
    let syntax = parse(source).map_err(|message| vec![mistake(message)])?;
    let bound = names
        .variables
        .iter()
        .map(|name| (*name).to_owned())
        .collect();
    let mut compiler = Compiler {
        names,
        bound,
        reads: vec![false; names.variables.len()],
        loops: false,
        depth: 0,
        mistakes: Vec::new(),
    };
    let root = compiler.expr(&syntax);
    let Compiler {
        reads,
        loops,
        mistakes,
        ..
    } = compiler;
    if mistakes.is_empty() {
        Ok(Program {
            source: source.to_owned(),
            root,
            reads,
            loops,
        })
    } else {
        Err(mistakes)
    }
}

/// The parser's frames are large, so it gets a stack of its own.
fn parse(source: &str) -> Result<IdedExpr, String> {
    let parse = || {
        let parser = Parser::new()
            .enable_optional_syntax(true)
            .max_recursion_depth(MAX_NESTING as u16);
        parser
            .parse(source)
            .map_err(|errors| match errors.errors.first() {
                Some(error) => format!(
                    "invalid CEL at character {}: {}",
                    error.pos.1,
                    error.msg.split(" expecting ").next().unwrap_or_default()
                ),
                None => "invalid CEL".to_owned(),
            })
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(64 << 20)
            .spawn_scoped(scope, parse);
        thread
            .map_err(|error| error.to_string())?
            .join()
            .map_err(|_| "invalid CEL".to_owned())?
    })
}

struct Compiler<'a> {
    names: Names<'a>,
    bound: Vec<String>,
    reads: Vec<bool>,
    loops: bool,
    depth: usize,
    mistakes: Vec<Mistake>,
}

impl Compiler<'_> {
    fn refuse(&mut self, message: impl Into<String>) -> Expr {
        self.mistakes.push(Mistake {
            message: message.into(),
            unknown: None,
        });
        Expr::Null
    }

    fn unknown(&mut self, what: &str, name: &str, known: Vec<String>) -> Expr {
        self.mistakes.push(Mistake {
            message: format!("unknown {what} `{name}`"),
            unknown: Some((name.to_owned(), known)),
        });
        Expr::Null
    }

    fn expr(&mut self, syntax: &IdedExpr) -> Expr {
        if self.depth == MAX_NESTING {
            return self.refuse(format!("an expression nests at most {MAX_NESTING} deep"));
        }
        self.depth += 1;
        let expr = match &syntax.expr {
            Syntax::Literal(literal) => self.literal(literal),
            Syntax::Ident(name) => self.variable(name),
            Syntax::Select(select) => {
                let parts = Box::new([
                    self.expr(&select.operand),
                    Expr::String(select.field.as_str().into()),
                ]);
                if select.test {
                    Expr::Has(parts)
                } else {
                    Expr::Index(parts, false)
                }
            }
            Syntax::List(list) => {
                let item =
                    |(index, item)| (self.expr(item), list.optional_indices.contains(&index));
                Expr::List(list.elements.iter().enumerate().map(item).collect())
            }
            Syntax::Map(map) => {
                let entries = map.entries.iter().filter_map(|entry| match &entry.expr {
                    EntryExpr::MapEntry(entry) => Some((
                        self.expr(&entry.key),
                        self.expr(&entry.value),
                        entry.optional,
                    )),
                    EntryExpr::StructField(_) => None,
                });
                Expr::Map(entries.collect())
            }
            Syntax::Comprehension(fold) => self.fold(fold),
            Syntax::Call(call) => self.call(call),
            Syntax::Struct(_) | Syntax::Unspecified => {
                self.refuse("typed objects are not supported; write a map")
            }
        };
        self.depth -= 1;
        expr
    }

    fn literal(&mut self, literal: &LiteralValue) -> Expr {
        match literal {
            LiteralValue::Null => Expr::Null,
            LiteralValue::Boolean(flag) => Expr::Bool(*flag.inner()),
            LiteralValue::Int(number) => Expr::Int(*number.inner()),
            LiteralValue::UInt(number) => i64::try_from(*number.inner()).map_or_else(
                |_| self.refuse("integers have 64 bits and a sign"),
                Expr::Int,
            ),
            LiteralValue::Double(number) => Expr::Double(*number.inner()),
            LiteralValue::String(text) => Expr::String(text.inner().into()),
            LiteralValue::Bytes(_) => self.refuse("bytes are not supported"),
        }
    }

    fn variable(&mut self, name: &str) -> Expr {
        if let Some(slot) = self.bound.iter().rposition(|bound| bound == name) {
            self.reads
                .get_mut(slot)
                .into_iter()
                .for_each(|read| *read = true);
            return Expr::Variable(slot);
        }
        match TYPES
            .iter()
            .find(|known| **known == if name == "uint" { "int" } else { name })
        {
            Some(known) => Expr::Type(known),
            None => self.unknown(
                "variable",
                name,
                self.bound
                    .iter()
                    .filter(|name| !name.starts_with('@'))
                    .cloned()
                    .collect(),
            ),
        }
    }

    fn within(&mut self, variables: &[&str], body: &IdedExpr) -> Expr {
        self.loops |= variables.len() > 1;
        self.bound
            .extend(variables.iter().map(|name| (*name).to_owned()));
        let body = self.expr(body);
        self.bound.truncate(self.bound.len() - variables.len());
        body
    }

    fn fold(&mut self, fold: &ComprehensionExpr) -> Expr {
        let variables = [fold.accu_var.as_str(), fold.iter_var.as_str()];
        Expr::Fold(Box::new([
            self.expr(&fold.iter_range),
            self.expr(&fold.accu_init),
            self.within(&variables, &fold.loop_cond),
            self.within(&variables, &fold.loop_step),
            self.within(&variables[..1], &fold.result),
        ]))
    }

    fn call(&mut self, call: &CallExpr) -> Expr {
        let package = match call.target.as_deref().map(|target| &target.expr) {
            Some(Syntax::Ident(name)) if name == "cel" || library::is_package(name) => Some(name),
            _ => None,
        };
        let package = package.filter(|name| !self.bound.contains(name));
        let name = package.map_or_else(
            || call.func_name.clone(),
            |package| format!("{package}.{}", call.func_name),
        );
        let target = call.target.as_deref().filter(|_| package.is_none());
        if let Some(expanded) = self.expand(&name, target, &call.args) {
            return expanded;
        }
        let arguments: Vec<Expr> = target
            .into_iter()
            .chain(&call.args)
            .map(|argument| self.expr(argument))
            .collect();
        match (name.as_str(), &arguments[..]) {
            ("_?_:_", _) => arguments.try_into().map_or(Expr::Null, Expr::Choose),
            ("@not_strictly_false", _) => {
                Expr::NotFalse(Box::new(arguments.into_iter().next().unwrap_or(Expr::Null)))
            }
            ("lookup" | "lookupAll", _) => self.lookup(&name, arguments),
            (_, [_, _]) => match <Box<[Expr; 2]>>::try_from(arguments) {
                Ok(pair) => self.binary(&name, pair),
                Err(_) => Expr::Null,
            },
            _ => self.function(&name, arguments),
        }
    }

    fn binary(&mut self, name: &str, mut pair: Box<[Expr; 2]>) -> Expr {
        if let ("_+_", Expr::Variable(slot)) = (name, &pair[0])
            && self.bound[*slot].starts_with('@')
        {
            pair[0] = Expr::Take(*slot);
        }
        match (name, Operator::named(name)) {
            (_, Some(operator)) => Expr::Operate(operator, pair),
            ("_&&_" | "_||_", _) => Expr::Logic(pair, name == "_||_"),
            ("_[_]" | "_[?_]" | "_?._", _) => Expr::Index(pair, name != "_[_]"),
            ("or" | "orValue", _) => Expr::Otherwise(pair, name == "orValue"),
            _ => self.function(name, (pair as Box<[Expr]>).into_vec()),
        }
    }

    fn expand(
        &mut self,
        name: &str,
        target: Option<&IdedExpr>,
        arguments: &[IdedExpr],
    ) -> Option<Expr> {
        fn identifier(syntax: &IdedExpr) -> Option<&str> {
            if let Syntax::Ident(name) = &syntax.expr {
                Some(name)
            } else {
                None
            }
        }
        if let ("cel.bind", [variable, value, body]) = (name, arguments) {
            let variable = identifier(variable)?;
            return Some(Expr::Macro(
                Macro::Bind,
                Box::new(self.expr(value)),
                vec![self.within(&[variable], body)],
            ));
        }
        let (_, kind, count, most) = MACROS.iter().find(|known| known.0 == name)?;
        let (variables, bodies) = arguments
            .split_at_checked(*count)
            .filter(|(_, bodies)| (1..=*most).contains(&bodies.len()))?;
        let variables: Vec<&str> = variables.iter().map(identifier).collect::<Option<_>>()?;
        let target = Box::new(self.expr(target?));
        Some(Expr::Macro(
            *kind,
            target,
            bodies
                .iter()
                .map(|body| self.within(&variables, body))
                .collect(),
        ))
    }

    fn lookup(&mut self, function: &str, mut arguments: Vec<Expr>) -> Expr {
        let lists = function == "lookupAll";
        let counts = if lists { 1..=2 } else { 2..=3 };
        let Some(Expr::String(name)) = arguments
            .first()
            .filter(|_| counts.contains(&arguments.len()))
        else {
            return self.refuse(
                "write lookup('NAME', [namespace,] name) or lookupAll('NAME' [, namespace])",
            );
        };
        match self
            .names
            .lookups
            .iter()
            .position(|known| **known == **name)
        {
            Some(kind) => Expr::Lookup(kind, lists, arguments.split_off(1)),
            None => self.unknown(
                "look-up",
                name,
                self.names
                    .lookups
                    .iter()
                    .map(|name| (*name).to_owned())
                    .collect(),
            ),
        }
    }

    fn function(&mut self, name: &str, mut arguments: Vec<Expr>) -> Expr {
        let Some(function) = library::all().find(|function| function.name == name) else {
            let others = ["map", "filter", "has", "or", "orValue", "cel.bind"]
                .into_iter()
                .chain(MACROS.map(|known| known.0));
            if others.clone().any(|other| other == name) {
                return self.refuse(format!("`{name}` does not take these arguments"));
            }
            let known = library::all()
                .map(|function| function.name)
                .filter(|name| !name.ends_with('_'))
                .chain(others);
            return self.unknown("function", name, known.map(str::to_owned).collect());
        };
        if !function.arguments.contains(&arguments.len()) {
            return self.refuse(format!("`{name}` does not take this number of arguments"));
        }
        if library::takes_regex(name) {
            self.loops |= !library::searches_once(name) || !matches!(arguments[1], Expr::String(_));
            if let Expr::String(pattern) = &arguments[1] {
                match library::regex(pattern, MAX_REGEX_BYTES) {
                    Ok(regex) => arguments[1] = Expr::Regex(regex),
                    Err(reason) => return self.refuse(format!("{reason}: `{pattern}`")),
                }
            }
        }
        Expr::Call(function, arguments)
    }
}
