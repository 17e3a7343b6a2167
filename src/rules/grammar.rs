//! Describes the shape of our documents once, for both load errors and the JSON Schema.

use serde_json::{Map, Value, json};

use crate::{
    problem::Problem,
    yaml::{Content, Tree},
};

/// A map with known keys.
pub(crate) struct Shape {
    pub(crate) name: &'static str,
    pub(crate) keys: &'static [Key],
}

pub(crate) struct Key {
    pub(crate) name: &'static str,
    of: Of,
    required: bool,
    about: &'static str,
}

pub(crate) enum Of {
    Anything,
    Text,
    Flag,
    Number,
    Word(&'static [&'static str]),
    Shape(&'static Shape),
    List(&'static Of),
    Map(&'static Of),
    /// At most one of them is a scalar, one a list and one a map.
    Either(&'static [Of]),
    /// Lets a description contain itself.
    Like(&'static Of),
    /// A shape that is checked when its parameters have been filled in.
    Template(&'static Of),
}

pub(crate) const fn required(name: &'static str, of: Of, about: &'static str) -> Key {
    Key {
        name,
        of,
        required: true,
        about,
    }
}

pub(crate) const fn optional(name: &'static str, of: Of, about: &'static str) -> Key {
    Key {
        name,
        of,
        required: false,
        about,
    }
}

impl Of {
    /// Finds every place where `tree` is of another shape. Readers can then skip what is malformed.
    pub(crate) fn check(&self, tree: &Tree, problems: &mut Vec<Problem>) {
        match (self, &tree.content) {
            _ if !self.may_be(tree) => problems.push(self.mismatch(tree)),
            (Self::Word(words), Content::Scalar(Value::String(word)))
                if !words.contains(&word.as_str()) =>
            {
                problems.push(
                    tree.problem(format!("unknown name `{word}`"))
                        .suggest(word, words.iter().copied()),
                );
            }
            (Self::Like(of), _) => of.check(tree, problems),
            (Self::Shape(shape), _) => shape.check(tree, problems),
            (Self::List(of), Content::List(items)) => {
                items.iter().for_each(|item| of.check(item, problems))
            }
            (Self::Map(of), Content::Map(entries)) => entries
                .iter()
                .for_each(|entry| of.check(&entry.value, problems)),
            (Self::Either(choices), _) => choices
                .iter()
                .filter(|of| of.may_be(tree))
                .for_each(|of| of.check(tree, problems)),
            _ => {}
        }
    }

    fn may_be(&self, tree: &Tree) -> bool {
        match (self, &tree.content) {
            (Self::Anything, _)
            | (Self::Text | Self::Word(_), Content::Scalar(Value::String(_)))
            | (Self::Flag, Content::Scalar(Value::Bool(_)))
            | (Self::Number, Content::Scalar(Value::Number(_)))
            | (Self::List(_), Content::List(_) | Content::Scalar(Value::Null))
            | (Self::Shape(_) | Self::Map(_), Content::Map(_) | Content::Scalar(Value::Null)) => {
                true
            }
            (Self::Either(choices), _) => {
                !tree.is_null() && choices.iter().any(|of| of.may_be(tree))
            }
            (Self::Like(of) | Self::Template(of), _) => of.may_be(tree),
            _ => false,
        }
    }

    fn mismatch(&self, tree: &Tree) -> Problem {
        let problem = tree.problem(format!("expected {}", self.describe()));
        match (&tree.content, self) {
            (Content::Scalar(Value::Bool(_) | Value::Number(_)), Self::Text) => {
                problem.with_help("put it in quotes")
            }
            _ => problem,
        }
    }

    fn describe(&self) -> String {
        match self {
            Self::Anything | Self::Text => "a string".to_owned(),
            Self::Flag => "true or false".to_owned(),
            Self::Number => "a number".to_owned(),
            Self::Word(_) => "a name".to_owned(),
            Self::Shape(_) | Self::Map(_) => "a map".to_owned(),
            Self::List(_) => "a list".to_owned(),
            Self::Either(choices) => choices
                .iter()
                .map(Self::describe)
                .collect::<Vec<_>>()
                .join(" or "),
            Self::Like(of) | Self::Template(of) => of.describe(),
        }
    }

    /// Shapes go to `definitions`, since some contain themselves.
    pub(crate) fn json_schema(&self, definitions: &mut Map<String, Value>) -> Value {
        let or_parameter = |schema: Value| json!({"anyOf": [schema, {"type": "string", "pattern": "^\\$\\(.+\\)$"}]});
        match self {
            Self::Anything => json!({}),
            Self::Text => json!({"type": "string"}),
            Self::Flag => json!({"type": "boolean"}),
            Self::Number => or_parameter(json!({"type": "number"})),
            Self::Word(words) => or_parameter(json!({"enum": words})),
            Self::List(of) => {
                json!({"type": ["array", "null"], "items": of.json_schema(definitions)})
            }
            Self::Map(of) => {
                json!({"type": ["object", "null"], "additionalProperties": of.json_schema(definitions)})
            }
            Self::Either(choices) => {
                json!({"anyOf": choices.iter().map(|of| of.json_schema(definitions)).collect::<Value>()})
            }
            Self::Like(of) | Self::Template(of) => of.json_schema(definitions),
            Self::Shape(shape) => {
                if !definitions.contains_key(shape.name) {
                    definitions.insert(shape.name.to_owned(), Value::Null);
                    definitions[shape.name] = shape.json_schema(definitions);
                }
                json!({"$ref": format!("#/definitions/{}", shape.name)})
            }
        }
    }
}

impl Shape {
    pub(crate) fn check(&self, tree: &Tree, problems: &mut Vec<Problem>) {
        let before = problems.len();
        for entry in tree.entries().unwrap_or_default() {
            match self.keys.iter().find(|key| key.name == entry.key) {
                Some(key) => key.of.check(&entry.value, problems),
                None => {
                    let problem =
                        Problem::new(format!("unknown field `{}`", entry.key)).at(&entry.position);
                    problems
                        .push(problem.suggest(&entry.key, self.keys.iter().map(|key| key.name)));
                }
            }
        }
        // A field that was misspelled is not missing too.
        let suggested = |key: &Key| {
            problems[before..]
                .iter()
                .any(|problem| problem.suggests(key.name))
        };
        let missing: Vec<&Key> = self
            .keys
            .iter()
            .filter(|key| key.required && tree.get(key.name).is_none() && !suggested(key))
            .collect();
        problems.extend(missing.iter().map(|key| {
            tree.problem(format!("`{}` is missing", key.name))
                .with_help(key.about)
        }));
    }

    fn json_schema(&self, definitions: &mut Map<String, Value>) -> Value {
        let property = |key: &Key| {
            let mut schema = key.of.json_schema(definitions);
            schema["description"] = key.about.into();
            (key.name, schema)
        };
        let required: Vec<&str> = self
            .keys
            .iter()
            .filter(|key| key.required)
            .map(|key| key.name)
            .collect();
        json!({
            "type": if required.is_empty() { json!(["object", "null"]) } else { json!("object") },
            "properties": self.keys.iter().map(property).collect::<Value>(),
            "required": required,
            "additionalProperties": false,
        })
    }
}
