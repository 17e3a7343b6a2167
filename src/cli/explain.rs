//! `explain`

use std::path::PathBuf;

use super::{
    Cli, Error, Outcome, output,
    sources::{Sources, Switches},
};
use crate::{
    authoring::{
        compare::exact,
        fates::{Fate, fates, folded},
        lists::lists,
    },
    engine::{
        Report, Route,
        lossless::{self, Change},
        object_name,
    },
    files,
    json::{Node, Pattern},
    yaml,
};

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Layout {
    #[default]
    Text,
    Markdown,
}

/// Show what becomes of each field, or of one object
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hubspoke explain -c examples/quickstart -o markdown
  kubectl get backup nightly -o yaml | hubspoke explain -c examples/quickstart -f -")]
pub(super) struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// Show the changes to the objects in this file, and the data kept on them
    #[arg(short, long = "filename", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Only from this version
    #[arg(long, value_name = "VERSION")]
    from: Option<String>,
    /// Only to this version
    #[arg(long, value_name = "VERSION")]
    to: Option<String>,
    /// For a terminal, or for release notes
    #[arg(short, long, value_enum, default_value_t)]
    output: Layout,
}

pub(super) fn run(cli: &Cli, arguments: &Arguments) -> Outcome {
    let converter = arguments
        .sources
        .offline(cli, &Switches::default())?
        .converter;
    let wanted =
        |only: &Option<String>, version: &str| only.as_ref().is_none_or(|only| only == version);
    let mut sections = Vec::new();
    for tree in files::objects(&arguments.files)? {
        let object = Node::from(&tree.to_value());
        let Some(route) = converter.route_of(&object) else {
            continue;
        };
        sections.push(format!(
            "{} in {}\n{}",
            object_name(&object),
            output::printable(tree.text("apiVersion")),
            kept_data(&object)
        ));
        for end in route
            .crd
            .version_names()
            .filter(|version| wanted(&arguments.to, version))
            .filter_map(|version| route.version(version).ok())
        {
            if end.api_version != tree.text("apiVersion") {
                sections.push(changes(route, &object, &end.api_version, arguments.output)?);
            }
        }
    }
    for route in converter.routes().filter(|_| arguments.files.is_empty()) {
        let pairs = route
            .crd
            .version_names()
            .flat_map(|from| route.crd.version_names().map(move |to| (from, to)));
        for (from, to) in pairs.filter(|(from, to)| {
            from != to && wanted(&arguments.from, from) && wanted(&arguments.to, to)
        }) {
            sections.push(table(route, from, to, arguments.output)?);
        }
    }
    if sections.is_empty() {
        let kinds = converter.routes().map(|route| {
            format!(
                "{} ({})",
                route.crd.kind,
                route.crd.version_names().collect::<Vec<_>>().join(", ")
            )
        });
        return Err(format!(
            "there is nothing to explain; the kinds are: {}",
            kinds.collect::<Vec<_>>().join(", ")
        )
        .into());
    }
    output::print(sections.join("\n")).map(|()| true)
}

fn table(route: &Route, from: &str, to: &str, layout: Layout) -> Result<String, Error> {
    let code = |path: &Pattern| {
        if layout == Layout::Markdown {
            format!("`{}`", path.to_string().replace('`', "'"))
        } else {
            path.to_string()
        }
    };
    let row = |(path, fate): (Pattern, Fate)| {
        let (what, target) = match fate {
            Fate::Goes(target) if target == path => ("copied".to_owned(), String::new()),
            Fate::Goes(target) => ("moved".to_owned(), code(&target)),
            Fate::Converted(targets, how) => (
                if how.is_empty() {
                    "converted".to_owned()
                } else {
                    format!("converted ({how})")
                },
                targets.iter().map(code).collect::<Vec<_>>().join(", "),
            ),
            Fate::Kept | Fate::Mistyped(_) => ("kept in an annotation".to_owned(), String::new()),
            Fate::Dropped => ("dropped".to_owned(), String::new()),
            Fate::Unknown => (
                "not known: give its schema an example".to_owned(),
                String::new(),
            ),
        };
        vec![code(&path), what, target]
    };
    let mut rows = vec![vec![
        format!("In {from}"),
        "Is".to_owned(),
        format!("In {to}"),
    ]];
    let fates = fates(route, route.version(from)?, route.version(to)?)?;
    rows.extend(folded(&fates).into_iter().map(row));
    let mut tables = vec![render(rows, layout)];

    let mut rows = vec![vec![
        format!("List in {from}"),
        "Hidden fields".to_owned(),
        "Items are told apart by".to_owned(),
    ]];
    for hop in route.hops(from, to)?.iter().take(1) {
        for list in lists(hop, &fates) {
            let hidden = if list.has_hidden_fields { "yes" } else { "no" };
            rows.push(vec![
                code(&list.path),
                hidden.to_owned(),
                list.told_apart.to_string(),
            ]);
        }
    }
    if rows.len() > 1 {
        tables.push(render(rows, layout));
    }
    let heading = if layout == Layout::Markdown {
        "### "
    } else {
        ""
    };
    Ok(format!(
        "{heading}{} {from} to {to}\n\n{}",
        output::printable(&route.crd.kind),
        tables.join("\n")
    ))
}

/// The first row is the table's header.
fn render(mut rows: Vec<Vec<String>>, layout: Layout) -> String {
    if layout == Layout::Text {
        return output::table(&rows);
    }
    rows.insert(1, vec!["---".to_owned(); 3]);
    let mut text = String::new();
    for row in rows {
        let cells: Vec<String> = row.iter().map(|cell| cell.replace('|', "\\|")).collect();
        text += &format!("| {} |\n", cells.join(" | "));
    }
    output::printable(text)
}

fn changes(route: &Route, object: &Node, to: &str, layout: Layout) -> Result<String, Error> {
    let mut report = Report::default();
    let converted = route.convert(object, to, &mut report)?;
    let [before, after] = [object, &converted]
        .map(|object| yaml::to_string(&lossless::without_kept(object, None).to_value()));
    let diff = output::diff(&object_name(object), &before?, &after?);
    let notes: String = report
        .unconvertible
        .iter()
        .chain(&report.rejected)
        .map(|note| format!("  ! {note}\n"))
        .collect();
    let diff = if layout == Layout::Markdown {
        format!("````diff\n{diff}````\n")
    } else {
        diff
    };
    Ok(format!(
        "To {to}\n{diff}{}{}",
        kept_data(&converted),
        output::printable(notes)
    ))
}

fn kept_data(object: &Node) -> String {
    let mut rows = Vec::new();
    for (key, version, leaf) in lossless::decode_all(object) {
        let Some(leaf) = leaf else {
            rows.push(vec![
                format!("  {version}"),
                key.to_owned(),
                "is spoiled, or of a later format".to_owned(),
            ]);
            continue;
        };
        for edit in leaf.edits {
            let what = match edit.change {
                Change::Set(value) => format!("is {}", value.compact()),
                Change::Remove => "is absent".to_owned(),
                Change::Place(position) => format!("is item {position}"),
                Change::Insert(position, item) => {
                    format!("has {} as item {position}", item.compact())
                }
                Change::Order(_) => "is in another order".to_owned(),
            };
            rows.push(vec![format!("  {version}"), exact(&edit.path), what]);
        }
    }
    if rows.is_empty() {
        "Nothing is kept on it.\n".to_owned()
    } else {
        format!("Kept on it:\n{}", output::table(&rows))
    }
}
