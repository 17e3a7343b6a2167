//! Mistakes in a configuration, with the place where each was made.

use std::{fmt, sync::Arc};

/// The longest stretch of a source line that a message quotes.
const EXCERPT_CHARS: usize = 160;

/// A file's name and text, shared by every position in it.
#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) name: String,
    pub(crate) text: String,
}

/// A place in a file. Lines and columns count from 1.
#[derive(Clone, Debug)]
pub(crate) struct Position {
    pub(crate) source: Arc<Source>,
    pub(crate) line: usize,
    pub(crate) column: usize,
}

impl Position {
    /// The text around this place, and how many of its characters come before the place.
    fn excerpt(&self) -> Option<(String, usize)> {
        let line = self.source.text.lines().nth(self.line.checked_sub(1)?)?;
        let before = self.column.saturating_sub(1);
        let skipped = before.saturating_sub(EXCERPT_CHARS / 2);
        let shown = line.chars().skip(skipped).take(EXCERPT_CHARS);
        let printable = shown.map(|c| if c.is_control() { ' ' } else { c });
        Some((printable.collect(), before - skipped))
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.source.name, self.line, self.column)
    }
}

/// One mistake in a configuration.
#[derive(Clone, Debug)]
pub struct Problem {
    pub(crate) message: String,
    pub(crate) position: Option<Position>,
    pub(crate) help: Option<String>,
    /// A ConversionReview that shows the mistake.
    pub(crate) review: Option<String>,
}

impl Problem {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            position: None,
            help: None,
            review: None,
        }
    }

    pub(crate) fn at<'a>(mut self, position: impl Into<Option<&'a Position>>) -> Self {
        self.position = position.into().cloned();
        self
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Suggests the choice that is closest to `written`, or lists the choices.
    pub(crate) fn suggest<'a>(
        self,
        written: &str,
        choices: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let mut choices: Vec<&str> = choices.into_iter().collect();
        choices.sort_unstable();
        choices.dedup();
        let likeness =
            |choice: &str| strsim::jaro_winkler(&written.to_lowercase(), &choice.to_lowercase());
        let mut scored: Vec<(f64, &str)> = choices
            .iter()
            .map(|choice| (likeness(choice), *choice))
            .collect();
        scored.sort_by(|a, b| a.0.total_cmp(&b.0));
        match scored.last() {
            None => self,
            Some((score, best)) if *score > 0.8 => {
                self.with_help(format!("did you mean `{best}`?"))
            }
            Some(_) => {
                let mut closest: Vec<&str> = scored
                    .iter()
                    .rev()
                    .take(24)
                    .map(|(_, choice)| *choice)
                    .collect();
                closest.sort_unstable();
                let more = if choices.len() > closest.len() {
                    ", ..."
                } else {
                    ""
                };
                self.with_help(format!("expected one of: {}{more}", closest.join(", ")))
            }
        }
    }

    pub(crate) fn suggests(&self, choice: &str) -> bool {
        self.help
            .as_deref()
            .is_some_and(|help| help.ends_with(&format!("`{choice}`?")))
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The file and line, if the mistake is in a file.
    pub fn location(&self) -> Option<(&str, usize)> {
        self.position
            .as_ref()
            .map(|at| (at.source.name.as_str(), at.line))
    }

    /// What might put it right.
    pub fn help(&self) -> Option<&str> {
        self.help.as_deref()
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(position) = &self.position {
            write!(f, "{position}: ")?;
        }
        f.write_str(&self.message)?;
        if let Some((text, before)) = self.position.as_ref().and_then(Position::excerpt) {
            write!(f, "\n  | {text}\n  | {}^", " ".repeat(before))?;
        }
        if let Some(help) = &self.help {
            write!(f, "\n  help: {help}")?;
        }
        if let Some(review) = &self.review {
            write!(f, "\n  to see it, give `replay` this review:\n{review}")?;
        }
        Ok(())
    }
}

/// Every mistake that was found in a configuration.
#[derive(Clone)]
pub struct Problems(Vec<Problem>);

impl Problems {
    /// `Ok` if there are none.
    pub(crate) fn check(mut found: Vec<Problem>) -> Result<(), Self> {
        Self::tidy(&mut found);
        if found.is_empty() {
            Ok(())
        } else {
            Err(Self(found))
        }
    }

    /// Sorts by place. A mistake in a rule set is found at each use, and reported once.
    pub(crate) fn tidy(found: &mut Vec<Problem>) {
        let order = |problem: &Problem| {
            let place = problem
                .position
                .as_ref()
                .map(|at| (at.source.name.clone(), at.line, at.column));
            (place, problem.message.clone())
        };
        found.sort_by_cached_key(order);
        found.dedup_by_key(|problem| order(problem));
    }

    /// The mistakes, by file and line.
    pub fn iter(&self) -> impl Iterator<Item = &Problem> {
        self.0.iter()
    }
}

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each: Vec<String> = self.0.iter().map(Problem::to_string).collect();
        f.write_str(&each.join("\n\n"))
    }
}

// `main` and `unwrap` print errors with `Debug`.
impl fmt::Debug for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Problems {}

impl std::error::Error for Problem {}
