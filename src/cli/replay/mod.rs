//! `replay`

mod client;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use axum::http::Uri;

use super::{
    Cli, Error, Outcome, connect, output,
    sources::{Sources, Switches},
};
use crate::{
    engine::{object_name, split_api_version},
    files,
    json::Node,
    review,
    yaml::{self, Tree},
};

const MAX_REVIEW_MIB: u64 = 256;

/// The API server's own.
const TIMEOUT: Duration = Duration::from_secs(30);

/// Answer a saved ConversionReview or AdmissionReview, offline or from a running webhook
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hubspoke replay -c examples/quickstart review.json
  kubectl get backups.v1.example.com -o json | hubspoke replay -c examples/quickstart --to v2 -
  hubspoke replay --url https://127.0.0.1:9443 --ca ca.pem review.json")]
pub(super) struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// The review, in JSON or YAML; `-` is standard input
    file: PathBuf,
    /// Take plain objects in place of a review, and convert them to this version
    #[arg(long, value_name = "VERSION")]
    to: Option<String>,
    /// The admission path to answer at. By default the whole chain runs
    #[arg(long)]
    path: Option<String>,
    /// Objects for look-ups to find
    #[arg(long, value_name = "FILE")]
    objects: Vec<PathBuf>,
    /// Send the review to this webhook. Without a path in it, --path or /convert is added
    #[arg(long, requires = "ca")]
    url: Option<Uri>,
    /// The CA that its certificate comes from, in PEM
    #[arg(long, value_name = "FILE", requires = "url")]
    ca: Option<PathBuf>,
    /// The name in its certificate, such as NAME.NAMESPACE.svc behind a port-forward
    #[arg(long, value_name = "NAME", requires = "url")]
    server_name: Option<String>,
    #[command(flatten)]
    switches: Switches,
}

pub(super) fn run(cli: &Cli, arguments: &Arguments) -> Outcome {
    let name = files::name(&arguments.file);
    let mut documents = read(&name, &arguments.file)?;
    let review = match (&arguments.to, documents.len()) {
        (Some(to), _) => wrap(&documents, to)
            .ok_or_else(|| format!("{name} has no object with an apiVersion"))?,
        (None, 1) => documents.remove(0),
        (None, count) => {
            return Err(format!(
                "{name} has {count} documents, not one review; for plain objects add --to VERSION"
            )
            .into());
        }
    };
    let mut body = String::new();
    review.write(&mut body);
    let answer = match (
        arguments.url.as_ref().zip(arguments.ca.as_ref()),
        review.kind(),
    ) {
        (Some((url, ca)), _) => connect::block_on(async {
            let sent = tokio::time::timeout(TIMEOUT, client::send(url, ca, arguments, body))
                .await
                .unwrap_or_else(|_| Err("no answer in 30 seconds".into()));
            sent.map_err(|error| format!("{url}: {error}").into())
        })?,
        (None, Some(kind @ ("ConversionReview" | "AdmissionReview"))) => {
            let bound = arguments.sources.offline(cli, &arguments.switches)?;
            let answer = if kind == "AdmissionReview" {
                let objects: Vec<_> = files::objects(&arguments.objects)?
                    .iter()
                    .map(Tree::to_value)
                    .collect();
                bound
                    .admission
                    .review(arguments.path.as_deref(), body, &objects)
            } else {
                review::conversion::answer(&bound.converter, body.into(), &mut |event| {
                    for note in event
                        .report
                        .unconvertible
                        .iter()
                        .chain(&event.report.rejected)
                    {
                        output::warn(format!("{}: {note}", object_name(event.object)));
                    }
                })
            };
            answer.map_err(|bad| format!("{name}: {bad}"))?
        }
        (None, _) => {
            return Err(format!(
                "{name} is not a ConversionReview or an AdmissionReview; for plain objects add --to VERSION"
            )
            .into());
        }
    };
    let answer =
        Node::parse(answer, 0).map_err(|error| format!("the answer is not JSON: {error}"))?;
    output::print(answer.pretty() + "\n")?;
    let status = answer
        .at(&["response", "result", "status"])
        .and_then(Node::as_str);
    Ok(status == Some("Success") || answer.at(&["response", "allowed"]) == Some(&Node::Bool(true)))
}

/// JSON is read as the server reads it, so that its numbers keep every digit.
fn read(name: &str, path: &Path) -> Result<Vec<Node>, Error> {
    let text = yaml::decode(name, &files::read(path, MAX_REVIEW_MIB)?)?;
    match Node::parse(text.clone(), 0) {
        Ok(node) => Ok(vec![node]),
        Err(error) if text.len() as u64 > files::MAX_YAML_MIB << 20 => {
            Err(format!("{name}: {error}").into())
        }
        Err(_) => Ok(yaml::documents(name, &text)?
            .iter()
            .map(|tree| Node::from(&tree.to_value()))
            .collect()),
    }
}

fn wrap(documents: &[Node], to: &str) -> Option<Node> {
    fn opened(document: &Node) -> &[Node] {
        let is_list = document.kind().is_some_and(|kind| kind.ends_with("List"));
        document
            .get("items")
            .filter(|_| is_list)
            .unwrap_or(document)
            .items()
            .unwrap_or(std::slice::from_ref(document))
    }
    let objects: Vec<Node> = documents.iter().flat_map(opened).cloned().collect();
    let group = objects
        .first()
        .map_or(Some(""), |object| object.api_version())
        .map(split_api_version)?
        .0;
    let desired = if to.contains('/') {
        to.to_owned()
    } else {
        format!("{group}/{to}")
    };
    Some(review::conversion::request(objects, &desired))
}
