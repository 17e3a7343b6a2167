//! Why text is not JSON. Reading passes a small [`Stop`] around, and only one that reaches the
//! caller is worked out into a [`SyntaxError`] with a line and column.

/// It never quotes the text.
#[derive(Debug, thiserror::Error)]
#[error("{reason} at line {line}, column {column}")]
pub(crate) struct SyntaxError {
    reason: Reason,
    line: usize,
    /// In bytes.
    column: usize,
}

/// Why reading stopped.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum Reason {
    #[error("expected a JSON value")]
    Value,
    #[error("expected a field name in quotes")]
    Name,
    #[error("expected `,`, `:` or a closing bracket")]
    Separator,
    #[error("invalid character or escape in a string")]
    String,
    #[error("invalid number")]
    Number,
    #[error("the JSON ends early")]
    EarlyEnd,
    #[error("more text after the JSON value")]
    Trailing,
    #[error("nested more than 10,000 levels deep")]
    Nesting,
    #[error("larger than 4 GiB")]
    Size,
    #[error("too many values in its outer levels")]
    Width,
    /// No fault of the text: a visitor has seen enough, or has come too deep.
    #[error("expected a JSON value")]
    Declined,
}

/// A reason and its position. It is small, so that results fit in registers.
#[derive(Clone, Copy)]
pub(super) struct Stop {
    reason: Reason,
    at: u32,
}

impl Reason {
    pub(super) fn at(self, at: usize) -> Stop {
        Stop {
            reason: self,
            at: at as u32,
        }
    }
}

impl Stop {
    #[cold]
    pub(super) fn error(self, document: &[u8]) -> SyntaxError {
        let before = &document[..document.len().min(self.at as usize)];
        let reason = match self.reason {
            Reason::Nesting | Reason::Size | Reason::Width => self.reason,
            // Whatever was expected at the very end, the real fault is that the text is cut off.
            _ if before.len() == document.len() => Reason::EarlyEnd,
            other => other,
        };

        let mut line = 1;
        let mut column = 1;
        for byte in before {
            if *byte == b'\n' {
                line += 1;
                column = 1;
            } else {
                column += 1;
            }
        }
        SyntaxError {
            reason,
            line,
            column,
        }
    }
}
