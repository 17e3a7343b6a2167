//! What becomes of each field and each list, from one version to another.

use super::{Error, Selection};
use crate::{
    authoring::{
        Subject,
        fates::{
            Fate, fates, folded,
            lists::{List, lists},
        },
    },
    converter::Converter,
    engine::Version,
    json::Pattern,
};

pub(crate) struct Overview<'a> {
    pub(crate) kind: &'a str,
    pub(crate) from: &'a str,
    pub(crate) to: &'a str,
    /// A subtree whose fields all fare alike takes one row.
    pub(crate) fields: Vec<FieldRow>,
    pub(crate) lists: Vec<List>,
}

pub(crate) struct FieldRow {
    pub(crate) path: Pattern,
    /// The end of "the field is ...", such as `moved`.
    pub(crate) fate: String,
    /// Empty if the field stays where it is, or does not arrive.
    pub(crate) targets: Vec<Pattern>,
}

/// One for each selected pair of versions of each kind.
pub(crate) fn overviews<'a>(
    converter: &'a Converter,
    selection: Selection<'_>,
) -> Result<Vec<Overview<'a>>, Error> {
    let mut overviews = Vec::new();
    for subject in Subject::all(converter) {
        for from in subject.versions() {
            for to in subject.versions_besides(from) {
                if selection.has_source(&from.name) && selection.has_target(&to.name) {
                    overviews.push(overview(subject, from, to)?);
                }
            }
        }
    }
    Ok(overviews)
}

fn overview<'a>(
    subject: Subject<'a>,
    from: &'a Version,
    to: &'a Version,
) -> Result<Overview<'a>, Error> {
    let fates = fates(subject, from, to)?;
    // The lists are those of `from`, and the first hop is the one that knows them by those paths.
    let lists = match subject.route.hops(&from.name, &to.name)?.first() {
        Some(first_hop) => lists(first_hop, &fates),
        None => Vec::new(),
    };
    Ok(Overview {
        kind: &subject.route.crd.kind,
        from: &from.name,
        to: &to.name,
        fields: folded(&fates).into_iter().map(field_row).collect(),
        lists,
    })
}

fn field_row((path, fate): (Pattern, Fate)) -> FieldRow {
    let mut targets = fate.targets().to_vec();
    let fate = match fate {
        Fate::Goes(target) if target == path => {
            targets.clear();
            "copied".to_owned()
        }
        Fate::Goes(_) => "moved".to_owned(),
        Fate::Converted { conversion, .. } => match conversion {
            Some(conversion) => format!("converted ({conversion})"),
            None => "converted".to_owned(),
        },
        Fate::Kept | Fate::Mistyped(_) => "kept in an annotation".to_owned(),
        Fate::Dropped => "dropped".to_owned(),
        Fate::Unknown => "not known: give its schema an example".to_owned(),
    };
    FieldRow {
        path,
        fate,
        targets,
    }
}
