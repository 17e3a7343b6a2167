//! Tries a converter on real objects.

use std::collections::BTreeMap;

use super::{
    Findings,
    check::trips,
    compare::{differences, exact},
    refusals::refusals,
};
use crate::{
    converter::Converter,
    engine::{Report, lossless::without_kept, object_name, split_api_version},
    json::{Node, same_but_for_blanks},
    problem::{Position, Problem},
};

impl Findings {
    /// Tries a real object in every other version. Returns whether its kind is configured.
    pub(crate) fn sample(
        &mut self,
        converter: &Converter,
        object: &Node,
        position: Option<&Position>,
    ) -> bool {
        let Some(route) = converter.route_of(object) else {
            return false;
        };
        let name = object_name(object);
        let problem = |message: String| Problem::new(format!("{name}: {message}")).at(position);
        let version = split_api_version(object.api_version().unwrap_or_default()).1;
        let from = match route.version(version) {
            Ok(from) => from,
            Err(unknown) => {
                self.errors.push(problem(unknown.to_string()));
                return true;
            }
        };
        // The API server prunes before it converts, and stores no `null` where the schema allows none.
        let mut object = object.clone();
        object.edit("metadata", |metadata| metadata.edit_fields(|_| ()));
        from.schema.prune(&mut object, &mut || false);
        let object = from.schema.without_nulls(&object);
        self.objects += 1;
        let mut notes = BTreeMap::new();
        for trip in trips(route).filter(|trip| trip.from.name == version) {
            let mut report = Report::default();
            let outcome = route
                .convert(&object, &trip.to.api_version, &mut report)
                .map_err(|failure| failure.cause.to_string());
            let refused = outcome
                .iter()
                .flat_map(|result| refusals((&object, &from.schema), (result, &trip.to.schema)));
            self.warnings.extend(refused.map(|(path, reason)| {
                problem(format!(
                    "a write through {} may be refused for {}: {reason}",
                    trip.to.name,
                    exact(&path)
                ))
            }));
            let through = format!("through {}", trip.to.name);
            if let Err(cause) = outcome {
                self.errors.push(problem(format!("{through}: {cause}")));
            } else if report.overflowed {
                self.errors.push(problem(format!(
                    "{through}: its kept values overflow the 256 KiB of annotations"
                )));
            } else if let Err(breach) = trip.round_trip(&object) {
                let breaks = format!("it breaks the law that {}: {}", breach.law, breach.detail);
                match from.schema.validate(&object) {
                    Ok(()) => self.errors.push(problem(format!("{through}: {breaks}"))),
                    Err(broken) => self.warnings.push(problem(format!(
                        "it is not valid in {version} ({broken}), and {through} {breaks}"
                    ))),
                }
            }
            notes.extend(
                report
                    .unconvertible
                    .into_iter()
                    .chain(report.rejected)
                    .map(|note| (note.path.clone(), note.explanation())),
            );
        }
        self.warnings.extend(
            notes.into_iter().map(|(place, reason)| {
                problem(format!("{place} stays in an annotation: {reason}"))
            }),
        );
        true
    }

    /// Holds our result against what the installed webhook made of the same object.
    pub(crate) fn against_installed(
        &mut self,
        converter: &Converter,
        stored: &Node,
        theirs: &Node,
    ) {
        let to = theirs.api_version().unwrap_or_default();
        let Ok(ours) = converter.convert_node(stored, to, &mut Report::default()) else {
            return;
        };
        let (ours, theirs) = (without_kept(&ours, None), without_kept(theirs, None));
        let differing = differences(&ours, &theirs)
            .into_iter()
            .filter(|(_, a, b)| !same_but_for_blanks(*a, *b));
        let show = |value: Option<&Node>| {
            value.map_or("absent".to_owned(), |value| {
                format!("{:.80}", value.compact())
            })
        };
        let lines: Vec<String> = differing
            .map(|(path, ours, theirs)| {
                format!(
                    "\n    {}: now {}, with these rules {}",
                    exact(&path),
                    show(theirs),
                    show(ours)
                )
            })
            .collect();
        if !lines.is_empty() {
            self.warnings.push(Problem::new(format!(
                "{} would read differently in {to}:{}",
                object_name(stored),
                lines.concat()
            )));
        }
    }
}
