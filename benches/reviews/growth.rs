//! How cost grows when one thing is made ten times larger, on a made-up CRD.

use serde_json::{Value, json};

use crate::{
    subject::{Sample, Subject, template},
    support::{Folder, hubspoke, object, review, run, thing_crd, thing_rules, with_spec, yaml},
};

const ROUNDS: usize = 9;
const REVIEWS_PER_ROUND: usize = 10;

const OBJECTS: &str = "objects";
const LIST_ITEMS: &str = "list items";
const HIDDEN_FIELDS: &str = "hidden fields";
const RULES: &str = "rules";

/// What grows, and from how many. Of everything else there is one.
const ROWS: [(&str, usize); 5] = [
    (OBJECTS, 1000),
    (LIST_ITEMS, 2000),
    (HIDDEN_FIELDS, 200),
    (RULES, 50),
    (RULES, 500),
];

pub(crate) fn print_table() {
    println!("\n| Ten times the | from | CPU, times | peak memory, times |");
    println!("|---|--:|--:|--:|");
    for (growing, from) in ROWS {
        let mut smaller = Trial::start(growing, from);
        let mut larger = Trial::start(growing, from * 10);
        for _ in 0..ROUNDS {
            smaller.round();
            larger.round();
        }
        let cpu = larger.cpu() / smaller.cpu();
        let memory = larger.subject.peak_mib() / smaller.subject.peak_mib();
        println!("| {growing} | {from} | {cpu:.1} | {memory:.1} |");
    }
}

/// A server for one size, with a review and a sample for each direction.
struct Trial {
    subject: Subject,
    templates: [String; 2],
    samples: [Sample; 2],
    /// The server keeps reading its rules from here.
    _folder: Folder,
}

impl Trial {
    fn start(growing: &str, size: usize) -> Self {
        let count = |thing: &str| if thing == growing { size } else { 1 };
        let folder = Folder::new();
        let config = folder.write("rules.yaml", rules_and_crd(count(RULES)));

        let mut spec = numbered("a", count(RULES), &json!("x"));
        spec["hidden"] = numbered("h", count(HIDDEN_FIELDS), &json!("x"));
        spec["items"] = (0..count(LIST_ITEMS))
            .map(|index| json!({"a": index.to_string()}))
            .collect();
        let there = review(&[object("Thing", "v1", "t", spec)], "v2");
        let replayed = run(&mut hubspoke(&["replay", "-c", &config, "-"]), &there).exits(0);
        let converted = replayed.json()["response"]["convertedObjects"][0].take();
        let back = review(&[converted], "v1");

        Self {
            subject: Subject::start(hubspoke(&["serve", "-c", &config])),
            templates: [there, back].map(|review| template(&yaml(&review), count(OBJECTS), 0)),
            samples: Default::default(),
            _folder: folder,
        }
    }

    fn round(&mut self) {
        for (template, sample) in self.templates.iter().zip(&mut self.samples) {
            self.subject.round(template, REVIEWS_PER_ROUND, sample);
        }
    }

    fn cpu(&mut self) -> f64 {
        self.samples.iter_mut().map(Sample::cpu).sum()
    }
}

/// Each field `aN` of v1 is `bN` in v2, as `a` is `b` in each list item. Only v1 has `hidden`.
fn rules_and_crd(fields: usize) -> String {
    let mut rules = String::new();
    for index in 0..fields {
        rules += &format!("- {{spoke: spec.a{index}, hub: spec.b{index}}}\n");
    }
    rules += "- {spoke: 'spec.items[].a', hub: 'spec.items[].b'}";

    let mut v1 = schema("a", fields);
    v1["properties"]["spec"]["properties"]["hidden"] =
        json!({"type": "object", "additionalProperties": {"type": "string"}});
    let crd = thing_crd(&[v1, schema("b", fields)]);
    format!("{}---\n{crd}", thing_rules(&rules))
}

fn schema(letter: &str, fields: usize) -> Value {
    let text = json!({"type": "string"});
    let mut properties = numbered(letter, fields, &text);
    properties["items"] =
        json!({"type": "array", "items": {"type": "object", "properties": {letter: text}}});
    let mut schema = with_spec("{}");
    schema["properties"]["spec"]["properties"] = properties;
    schema
}

/// `{"a0": value, "a1": value, ...}` for the prefix `a`.
fn numbered(prefix: &str, count: usize, value: &Value) -> Value {
    (0..count)
        .map(|index| (format!("{prefix}{index}"), value.clone()))
        .collect()
}
