//! Runs a document's mutations and validations on a request.
//!
//! A phase checks the match conditions, computes the variables, and then does what the document says
//! at each place that its paths name. A Rust plugin's function comes last.

use std::sync::Arc;

use super::{Actions, Mutation, Preamble, Severity, Test, Validation, Write, scope::Scope};
use crate::{
    admission::{
        Body, PluginError, Verdict,
        places::{field_path, has_parent, places, same_setting, value},
    },
    engine::lossless::{self, Change, Edit},
    json::{Node, Step},
};

/// One phase of a plugin. `None` if it has nothing to do in that phase.
pub(super) fn body(preamble: &Arc<Preamble>, actions: Actions, rust: Option<Body>) -> Option<Body> {
    if actions.is_empty() && rust.is_none() {
        return None;
    }
    let preamble = Arc::clone(preamble);
    Some(Arc::new(move |call, object, verdict| {
        let mut scope = Scope::new(call);
        if !preamble.matches(&mut scope, object)? {
            return Ok(());
        }
        preamble.define_variables(&mut scope, object)?;

        let result = actions.apply(&mut scope, object, verdict);
        match &rust {
            // It runs even after an error, which should not hide what the function finds.
            Some(rust) => result.and(rust(call, object, verdict)),
            None => result,
        }
    }))
}

impl Preamble {
    /// As in Kubernetes, one false condition outweighs an error in another.
    fn matches(&self, scope: &mut Scope<'_>, object: &Node) -> Result<bool, PluginError> {
        let mut all_hold = true;
        let mut first_error = None;
        for condition in &self.conditions {
            match scope.holds(condition, object, &[]) {
                Ok(holds) => all_hold &= holds,
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        match first_error {
            Some(error) if all_hold => Err(error),
            _ => Ok(all_hold),
        }
    }

    fn define_variables(&self, scope: &mut Scope<'_>, object: &Node) -> Result<(), PluginError> {
        for (name, source) in &self.variables {
            if let Some(value) = scope.value(source, object, &[])? {
                scope.define(name, value);
            }
        }
        Ok(())
    }
}

impl Actions {
    fn is_empty(&self) -> bool {
        match self {
            Self::Mutations(mutations) => mutations.is_empty(),
            Self::Validations(validations) => validations.is_empty(),
        }
    }

    fn apply(
        &self,
        scope: &mut Scope<'_>,
        object: &mut Node,
        verdict: &mut Verdict,
    ) -> Result<(), PluginError> {
        match self {
            Self::Mutations(mutations) => {
                for mutation in mutations {
                    mutation.apply(scope, object)?;
                }
                Ok(())
            }
            Self::Validations(validations) => {
                // One check that cannot run does not hide what the others find.
                let mut result = Ok(());
                for validation in validations {
                    result = result.and(validation.apply(scope, object, verdict));
                }
                result
            }
        }
    }
}

impl Mutation {
    /// All places are written at once, so each sees the object as it was before this mutation.
    fn apply(&self, scope: &mut Scope<'_>, object: &mut Node) -> Result<(), PluginError> {
        let mut edits = Vec::new();
        for place in places(object, &self.path) {
            if !self.may_write(object, &place)
                || !scope.applies(self.when.as_ref(), object, &place)?
            {
                continue;
            }
            let change = match scope.value(&self.source, object, &place)? {
                Some(value) => Change::Set(value),
                None => Change::Remove,
            };
            edits.push(Edit::plain(place, change));
        }
        *object = lossless::apply(object, &edits);
        Ok(())
    }

    fn may_write(&self, object: &Node, place: &[Step]) -> bool {
        // A delete has no object.
        object.is_object()
            && has_parent(object, place)
            && (self.write == Write::Always || value(object, place).is_none())
    }
}

impl Validation {
    fn apply(
        &self,
        scope: &mut Scope<'_>,
        object: &Node,
        verdict: &mut Verdict,
    ) -> Result<(), PluginError> {
        let searched = match self.test {
            // What is removed has changed too, and what is added has nothing to stay equal to.
            Test::Immutable | Test::SetOnce => scope.old_object(),
            Test::Holds(_) | Test::Required => object,
        };
        for place in places(searched, &self.path) {
            if self.fails_at(scope, object, &place)? {
                self.report(scope, object, &place, verdict);
            }
        }
        Ok(())
    }

    fn fails_at(
        &self,
        scope: &mut Scope<'_>,
        object: &Node,
        place: &[Step],
    ) -> Result<bool, PluginError> {
        let old = scope.old_object();
        let has_value = value(object, place).is_some();
        // What can be told without an expression comes first, so `when` runs only where it matters.
        let may_fail = match self.test {
            // An expression without a path runs even in a delete.
            Test::Holds(_) => has_value || place.is_empty(),
            Test::Required => !has_value && object.is_object() && has_parent(object, place),
            Test::Immutable => is_changed(object, old, place),
            Test::SetOnce => {
                is_changed(object, old, place) && value(old, place).is_some_and(is_set)
            }
        };
        if !may_fail || !scope.applies(self.when.as_ref(), object, place)? {
            return Ok(false);
        }
        match &self.test {
            Test::Holds(condition) => Ok(!scope.holds(condition, object, place)?),
            Test::Required | Test::Immutable | Test::SetOnce => Ok(true),
        }
    }

    fn report(&self, scope: &mut Scope<'_>, object: &Node, place: &[Step], verdict: &mut Verdict) {
        // A bad message is no error, or `failurePolicy: Ignore` would let the violation through.
        let message = scope.value(&self.message, object, place).ok().flatten();
        let message = message
            .as_ref()
            .and_then(Node::as_str)
            .unwrap_or("a rule failed, and so did its messageExpression");

        let field = self.blamed_field(place);
        match self.severity {
            Severity::Deny => verdict.deny(self.reason, field, message),
            Severity::Warn if field.is_empty() => verdict.warn(message),
            Severity::Warn => verdict.warn(format!("{field}: {message}")),
        }
    }

    /// A wildcard in `fieldPath` names no one place, and is left out.
    fn blamed_field(&self, place: &[Step]) -> String {
        let mut path = place.to_vec();
        for segment in &self.blamed.0 {
            if let Some(name) = segment.name() {
                path.push(Step::Field(name.into()));
            }
        }
        field_path(&path)
    }
}

/// Only an update has both objects, so only an update changes anything.
fn is_changed(object: &Node, old: &Node, place: &[Step]) -> bool {
    object.is_object() && old.is_object() && !same_setting(value(object, place), value(old, place))
}

/// `0` and `false` are set. `""`, `[]` and `{}` are not.
fn is_set(value: &Node) -> bool {
    !value.is_empty_container() && value.as_str() != Some("")
}
