//! One kind under study: the route that converts it, and the rules that its author wrote.

use std::sync::Arc;

use crate::{
    converter::{Converter, Definition, SpokeDefinition},
    engine::{Direction, Hop, Route, Version},
    json::Pattern,
    rules::Rule,
};

/// The engine runs a mapping without knowing how it was written. The definition knows.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub(crate) definition: &'a Definition,
    pub(crate) route: &'a Route,
}

impl<'a> Subject<'a> {
    /// Every kind whose CRD is known.
    pub(crate) fn all(converter: &'a Converter) -> impl Iterator<Item = Self> {
        converter.kinds.iter().filter_map(|(definition, route)| {
            let route = route.as_ref()?;
            Some(Self { definition, route })
        })
    }

    /// In the CRD's order.
    pub(crate) fn versions(self) -> impl Iterator<Item = &'a Version> {
        let names = self.route.crd.version_names();
        names.filter_map(move |name| self.route.version(name).ok())
    }

    pub(crate) fn versions_besides(self, version: &Version) -> Vec<&'a Version> {
        let others = self.versions().filter(|other| other.name != version.name);
        others.collect()
    }

    /// The most specific rule of a hop that reads `path`, or something around it.
    ///
    /// With rules for `spec.tls` and `spec.tls.key`, the first is the one at `spec.tls.ca`.
    pub(crate) fn rule_at(self, hop: &Hop<'_>, path: &Pattern) -> Option<&'a Rule> {
        let mut found = None;
        let mut depth = 0;
        for rule in self.rules_between(hop) {
            let (sources, _) = rule.whole.oriented(hop.direction);
            for source in sources {
                if path.0.starts_with(&source.0) && source.0.len() >= depth {
                    found = Some(&**rule);
                    depth = source.0.len();
                }
            }
        }
        found
    }

    fn rules_between(self, hop: &Hop<'_>) -> &'a [Arc<Rule>] {
        let spoke_version = match hop.direction {
            Direction::ToHub => hop.from,
            Direction::ToSpoke => hop.to,
        };
        for spoke in &self.definition.spokes {
            if spoke.spoke.version == spoke_version.name {
                return written_rules(spoke);
            }
        }
        &[]
    }
}

/// A spoke of Rust functions has none.
pub(super) fn written_rules(spoke: &SpokeDefinition) -> &[Arc<Rule>] {
    match &spoke.rules {
        Some(mapping) => &mapping.rules,
        None => &[],
    }
}
