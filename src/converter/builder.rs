//! Gathers what a converter is made of.

use std::{fmt, sync::Arc};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{Converter, Definition, Kind};
use crate::{
    problem::{Problem, Problems},
    rules::{self, NamedFunction, NamedFunctions, Rules, Sides},
    schema::Crd,
};

/// Makes a [`Converter`].
#[derive(Clone, Default)]
pub struct Builder {
    kinds: Vec<Definition>,
    pub(crate) rules: Rules,
    functions: NamedFunctions,
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("kinds", &self.kinds)
            .field("documents", &self.rules.documents.len())
            .field("functions", &self.functions.keys())
            .finish_non_exhaustive()
    }
}

impl Builder {
    /// Adds a kind that Rust functions convert.
    pub fn kind<H>(mut self, kind: Kind<H>) -> Self {
        self.rules.problems.extend(kind.problems);
        self.kinds.push(kind.definition);
        self
    }

    /// Adds rules, and any CRDs that were read with them.
    pub fn rules(mut self, rules: Rules) -> Self {
        self.rules.extend(rules);
        self
    }

    /// Adds a CRD, as `k8s_openapi`'s type or as JSON. Every kind needs its CRD, for the schemas.
    pub fn crd(mut self, crd: impl Serialize) -> Self {
        let value = serde_json::to_value(crd)
            .map_err(|error| Problem::new(format!("a CRD is not JSON: {error}")));
        match value.and_then(|value| Crd::parse(&value, None)) {
            Ok(crd) => self.rules.crds.push(Arc::new(crd)),
            Err(problem) => self.rules.problems.push(problem),
        }
        self
    }

    /// Registers a pair of functions on one value, which rules call with `as: {function: NAME}`.
    ///
    /// A value that they return an error for, or that their type cannot hold, is unconvertible: it
    /// is kept and left out of the result. `None` leaves the field absent.
    pub fn function<S, H, E1, E2>(
        mut self,
        name: &str,
        to_hub: impl Fn(S) -> Result<H, E1> + Send + Sync + 'static,
        to_spoke: impl Fn(H) -> Result<S, E2> + Send + Sync + 'static,
    ) -> Self
    where
        S: Serialize + DeserializeOwned,
        H: Serialize + DeserializeOwned,
    {
        fn call<A: DeserializeOwned, B: Serialize, E>(
            function: &impl Fn(A) -> Result<B, E>,
            value: Value,
        ) -> Option<Value> {
            serde_json::to_value(function(serde_json::from_value(value).ok()?).ok()?).ok()
        }
        let function = NamedFunction {
            name: name.to_owned(),
            from: Sides {
                spoke: Box::new(move |value| call(&to_hub, value)),
                hub: Box::new(move |value| call(&to_spoke, value)),
            },
        };
        if self
            .functions
            .insert(name.to_owned(), Arc::new(function))
            .is_some()
        {
            self.rules.problems.push(Problem::new(format!(
                "there are two functions named `{name}`"
            )));
        }
        self
    }

    /// Reports every mistake and every gap at once, such as a version that has no spoke.
    pub fn build(self) -> Result<Converter, Problems> {
        let mut problems = Vec::new();
        let converter = Converter::bind(
            &self.definitions(&mut problems),
            &self.rules.crds,
            &mut problems,
        );
        Problems::check(problems).map(|()| Converter {
            pairs: self.rules.of_kind("Pair").cloned().collect(),
            ..converter
        })
    }

    /// Everything that does not depend on a CRD.
    pub(crate) fn definitions(&self, problems: &mut Vec<Problem>) -> Vec<Arc<Definition>> {
        let documents = rules::compile(&self.rules, &self.functions, problems)
            .into_iter()
            .map(Definition::from);
        let mut definitions: Vec<Definition> = Vec::new();
        for definition in self.kinds.iter().cloned().chain(documents) {
            match definitions
                .iter_mut()
                .find(|known| known.crd == definition.crd)
            {
                Some(known) => known.merge(definition, problems),
                None => definitions.push(definition),
            }
        }
        definitions
            .iter()
            .for_each(|definition| definition.check(problems));
        definitions.into_iter().map(Arc::new).collect()
    }
}

impl Converter {
    /// Works in spite of `gaps`: only the objects that need what is missing fail. Of two CRDs with
    /// one name, the later counts.
    pub(crate) fn bind(
        definitions: &[Arc<Definition>],
        crds: &[Arc<Crd>],
        gaps: &mut Vec<Problem>,
    ) -> Self {
        let kinds = definitions.iter().map(|definition| {
            let crd = crds.iter().rfind(|crd| crd.name == definition.crd);
            match crd {
                Some(crd) => definition.gaps(crd, gaps),
                None => {
                    let problem = Problem::new(format!("the CRD {} was not found", definition.crd))
                        .at(definition.position.as_ref());
                    let problem = problem.with_help(
                        "conversion needs its schemas: pass the CRD's file with the rules",
                    );
                    gaps.push(
                        problem.suggest(&definition.crd, crds.iter().map(|crd| crd.name.as_str())),
                    );
                }
            }
            (
                Arc::clone(definition),
                crd.map(|crd| definition.route(Arc::clone(crd))),
            )
        });
        Self {
            kinds: kinds.collect(),
            pairs: Arc::default(),
        }
    }
}
