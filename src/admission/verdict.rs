//! What plugins have to say about a request.

/// So that an object with a million bad items does not get a million lines.
const MAX_FINDINGS: usize = 1000;

/// Collects violations and warnings. One violation denies the request.
#[derive(Debug, Default)]
pub struct Verdict {
    pub(crate) violations: Vec<Violation>,
    pub(crate) warnings: Vec<String>,
    /// The checks of hidden values that the guard could not make as the API server would.
    pub(super) checks_passed_over: usize,
}

#[derive(Debug)]
pub(crate) struct Violation {
    /// What follows `FieldValue` in the reason of a Kubernetes status cause.
    pub(crate) reason: String,
    pub(crate) field: String,
    pub(crate) message: String,
}

impl Verdict {
    /// Denies the request for the value at `field`, such as `spec.ports[2].name`.
    pub fn invalid(&mut self, field: impl Into<String>, message: impl Into<String>) {
        self.deny("Invalid", field.into(), &message.into());
    }

    /// Denies the request because `field` is missing.
    pub fn required(&mut self, field: impl Into<String>, message: impl Into<String>) {
        self.deny("Required", field.into(), &message.into());
    }

    /// Denies the request because `field` may not be set or changed.
    pub fn forbidden(&mut self, field: impl Into<String>, message: impl Into<String>) {
        self.deny("Forbidden", field.into(), &message.into());
    }

    /// Shows the client a warning, and does not deny.
    pub fn warn(&mut self, message: impl Into<String>) {
        if self.warnings.len() < MAX_FINDINGS {
            // The API server puts it in a header, and drops one that has a control character.
            self.warnings
                .push(message.into().replace(char::is_control, " "));
        }
    }

    pub(super) fn deny(&mut self, reason: &str, field: String, detail: &str) {
        let lead = match reason {
            "Forbidden" => "Forbidden".to_owned(),
            "NotFound" => "Not found".to_owned(),
            other => format!("{other} value"),
        };
        let message = if detail.is_empty() {
            lead
        } else {
            format!("{lead}: {detail}")
        };
        if self.violations.len() < MAX_FINDINGS {
            self.violations.push(Violation {
                reason: reason.to_owned(),
                field,
                message,
            });
        }
    }
}
