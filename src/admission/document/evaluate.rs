//! Runs a document's mutations and validations on a request.

use std::sync::Arc;

use super::{Mutation, Preamble, Source, Test, Validation};
use crate::{
    admission::{
        Body, Call, Verdict,
        places::{field_path, has_parent, places, same_setting, value},
    },
    engine::lossless::{self, Change, Edit},
    expr::{Budget, Error, Program},
    json::{Node, Step},
};

pub(super) fn body(
    preamble: Arc<Preamble>,
    rust: Option<Body>,
    own: impl Fn(&mut Scope<'_>, &mut Node, &mut Verdict) -> Result<(), String> + Send + Sync + 'static,
) -> Body {
    Arc::new(move |call, object, verdict| {
        let mut scope = Scope {
            call,
            variables: Node::empty_object(),
            budget: Budget::default(),
        };
        // As in Kubernetes, one false condition outweighs an error in another.
        let conditions: Vec<_> = preamble
            .conditions
            .iter()
            .map(|condition| scope.holds(Some(condition), object, &[]))
            .collect();
        if conditions.contains(&Ok(false)) {
            return Ok(());
        }
        conditions
            .into_iter()
            .try_for_each(|condition| condition.map(drop))?;
        for (name, source) in &preamble.variables {
            if let Some(value) = scope.value(source, object, &[])? {
                scope.variables.set(name.as_str(), value);
            }
        }
        let result = own(&mut scope, object, verdict);
        result.and(
            rust.as_ref()
                .map_or(Ok(()), |rust| rust(call, object, verdict)),
        )
    })
}

pub(super) struct Scope<'a> {
    call: &'a Call<'a>,
    variables: Node,
    budget: Budget,
}

impl Scope<'_> {
    fn run(
        &mut self,
        program: &Program,
        object: &Node,
        place: &[Step],
    ) -> Result<Option<Node>, String> {
        let Call {
            request,
            old,
            lookups,
            objects,
            ..
        } = self.call;
        let lookup = |kind: usize, namespace: Option<&str>, name: Option<&str>| {
            let resource = &lookups[kind].1;
            let all = || {
                objects
                    .list(resource, namespace)
                    .map(|all| Some(Node::list(all)))
            };
            name.map_or_else(all, |name| objects.get(resource, namespace, name))
                .map_err(Error::from)
        };
        let at = |root: &Node, steps: &[Step]| value(root, steps).cloned().unwrap_or_default();
        let index = place
            .iter()
            .rfind(|step| matches!(step, Step::Index(_)))
            .map(Step::to_node)
            .unwrap_or_default();
        let parent = at(object, &place[..place.len().saturating_sub(1)]);
        let variables = [
            object.clone(),
            (*old).clone(),
            (*request).clone(),
            self.variables.clone(),
            at(object, place),
            at(old, place),
            parent,
            index,
        ];
        program
            .run(&variables, Some(&lookup), &mut self.budget)
            .map_err(|error| format!("`{}`: {error}", program.source.trim()))
    }

    fn value(
        &mut self,
        source: &Source,
        object: &Node,
        place: &[Step],
    ) -> Result<Option<Node>, String> {
        match source {
            Source::Constant(constant) => Ok(Some(constant.into())),
            Source::Computed(program) => self.run(program, object, place),
        }
    }

    fn holds(
        &mut self,
        program: Option<&Program>,
        object: &Node,
        place: &[Step],
    ) -> Result<bool, String> {
        let Some(program) = program else {
            return Ok(true);
        };
        match self.run(program, object, place)? {
            Some(Node::Bool(holds)) => Ok(holds),
            _ => Err(format!(
                "`{}` gives neither true nor false",
                program.source.trim()
            )),
        }
    }
}

impl Mutation {
    pub(super) fn apply(&self, scope: &mut Scope<'_>, object: &mut Node) -> Result<(), String> {
        let mut edits = Vec::new();
        for place in places(object, &self.path)
            .into_iter()
            .filter(|place| object.is_object() && has_parent(object, place))
        {
            if !(self.only_if_absent && value(object, &place).is_some())
                && scope.holds(self.when.as_ref(), object, &place)?
            {
                let change = scope
                    .value(&self.source, object, &place)?
                    .map_or(Change::Remove, Change::Set);
                edits.push(Edit::plain(place, change));
            }
        }
        *object = lossless::apply(object, &edits);
        Ok(())
    }
}

impl Validation {
    pub(super) fn apply(
        &self,
        scope: &mut Scope<'_>,
        object: &Node,
        verdict: &mut Verdict,
    ) -> Result<(), String> {
        let old = scope.call.old;
        // What is removed has changed too, and what is added has nothing to stay equal to.
        let looks_back = matches!(self.test, Test::Immutable | Test::SetOnce);
        for place in places(if looks_back { old } else { object }, &self.path) {
            let (now, before) = (value(object, &place), value(old, &place));
            let changed = object.is_object() && old.is_object() && !same_setting(now, before);
            let suspect = match &self.test {
                Test::Holds(_) => now.is_some() || place.is_empty(),
                Test::Required => now.is_none() && object.is_object() && has_parent(object, &place),
                Test::Immutable => changed,
                Test::SetOnce => {
                    changed
                        && before.is_some_and(|before| {
                            !before.is_empty_container() && before.as_str() != Some("")
                        })
                }
            };
            if !suspect || !scope.holds(self.when.as_ref(), object, &place)? {
                continue;
            }
            if let Test::Holds(program) = &self.test
                && scope.holds(Some(program), object, &place)?
            {
                continue;
            }
            let message = scope.value(&self.message, object, &place).ok().flatten();
            let message = message
                .as_ref()
                .and_then(Node::as_str)
                .unwrap_or("a rule failed, and so did its messageExpression");
            let blamed = self
                .blames
                .0
                .iter()
                .filter_map(|segment| Some(Step::Field(segment.name()?.into())));
            let field = field_path(&place.iter().cloned().chain(blamed).collect::<Vec<_>>());
            if self.warns {
                verdict.warn(if field.is_empty() {
                    message.to_owned()
                } else {
                    format!("{field}: {message}")
                });
            } else {
                verdict.deny(&self.reason, field, message);
            }
        }
        Ok(())
    }
}
