//! `cargo bench -- [REVIEWS [CONFIG...]]`. `docs/performance.md` has the method.

mod baselines;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/all/support/mod.rs"]
mod support;

use std::{
    env, fs,
    process::Command,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use support::{apiserver::*, http::Connection, install::serve_by_url, process::Server, *};
use tokio::runtime::Builder;

const MIB: f64 = 1024.0 * 1024.0;
const ROUNDS: usize = 9;

struct Subject {
    server: Server,
    connection: Connection,
    certificate: String,
    sent: usize,
}

#[derive(Default)]
struct Sample {
    /// Seconds for each review, in each round.
    cpu: Vec<f64>,
    latencies: Vec<Duration>,
}

impl Sample {
    fn cpu(&mut self) -> f64 {
        self.cpu.sort_by(f64::total_cmp);
        self.cpu[self.cpu.len() / 2]
    }

    fn latency(&mut self, percent: usize) -> Duration {
        self.latencies.sort();
        self.latencies[(self.latencies.len() - 1) * percent / 100]
    }
}

fn connect(server: &Server, certificate: &str) -> Connection {
    Connection::open(
        &server.address,
        Some((certificate, server.address.split(':').next().unwrap())),
    )
    .unwrap()
}

impl Subject {
    fn start(command: Command) -> Self {
        let (server, _, certificate) = serve_by_url(command, &Folder::new());
        Self {
            connection: connect(&server, &certificate),
            server,
            certificate,
            sent: 0,
        }
    }

    /// The time that the server's threads have spent on a CPU, in the kernel too.
    fn cpu(&self) -> f64 {
        let threads =
            fs::read_dir(format!("/proc/{}/task", self.server.process.child.id())).unwrap();
        threads
            .map(|thread| {
                read(thread.unwrap().path().join("schedstat"))
                    .split(' ')
                    .next()
                    .unwrap()
                    .parse::<f64>()
                    .unwrap()
                    / 1e9
            })
            .sum()
    }

    fn memory(&self, name: &str) -> f64 {
        self.server.process.memory(name) as f64 / MIB
    }

    /// No two reviews are alike: each has its own number where the template has `UNIQUE`.
    fn round(&mut self, template: &str, count: usize, sample: &mut Sample) {
        let before = self.cpu();
        for _ in 0..count {
            self.sent += 1;
            let (body, start) = (
                template.replace("UNIQUE", &format!("{:06}", self.sent)),
                Instant::now(),
            );
            let response = self
                .connection
                .request(
                    "POST",
                    "/convert",
                    "Content-Type: application/json\r\n",
                    &body,
                )
                .unwrap();
            sample.latencies.push(start.elapsed());
            assert!(
                response.status == 200 && !response.body.contains("\"status\":\"Failure\""),
                "{:.300}",
                response.body
            );
        }
        sample.cpu.push((self.cpu() - before) / count as f64);
    }
}

/// The review with `count` copies of its first object, each padded to at least `bytes`.
fn template(review: &Value, count: usize, bytes: usize) -> String {
    let (mut review, mut object) = (review.clone(), review["request"]["objects"][0].clone());
    if let Some(padding) = bytes.checked_sub(object.to_string().len()) {
        object["metadata"]["annotations"]["padding"] = "x".repeat(padding).into();
    }
    object["metadata"]["name"] = "NAME".into();
    let object = object.to_string();
    let objects: Vec<String> = (0..count)
        .map(|index| object.replace("NAME", &format!("o{index}-UNIQUE")))
        .collect();
    review["request"]["objects"] = "OBJECTS".into();
    review
        .to_string()
        .replace("\"OBJECTS\"", &format!("[{}]", objects.join(",")))
}

fn main() {
    let arguments: Vec<String> = env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
        .collect();
    if let Some(mode @ ("--echo" | "--echo-on-one-thread" | "--kube")) =
        arguments.first().map(String::as_str)
    {
        let flag = |name: &str| {
            arguments[arguments
                .iter()
                .position(|argument| argument == name)
                .unwrap()
                + 1]
            .clone()
        };
        let runtime = if mode.ends_with("one-thread") {
            Builder::new_current_thread()
        } else {
            Builder::new_multi_thread()
        };
        return baselines::serve(flag, (mode == "--kube").then(|| flag(mode)), runtime);
    }
    let (folder, sources) = arguments
        .split_first()
        .map_or(("testdata", &[][..]), |(folder, sources)| (folder, sources));
    let sources: Vec<String> = if sources.is_empty() {
        vec![QUICKSTART.to_owned()]
    } else {
        sources.to_vec()
    };
    let configured = |name: &str| {
        let mut command = hubspoke(&[name]);
        command.args(sources.iter().flat_map(|source| ["-c", source]));
        command
    };
    let explained = run(&mut configured("explain"), "").exits(0).out;
    let own = env::current_exe().unwrap();
    let subjects = || {
        [
            configured("serve"),
            command(&own, &["--echo"]),
            command(&own, &["--kube", &explained]),
        ]
        .map(Subject::start)
    };

    let converts = |path: &std::path::Path| {
        path.extension()
            .is_some_and(|extension| extension == "json")
            && run(configured("replay").arg(path), "").code == 0
    };
    let reviews = files_in(folder)
        .into_iter()
        .filter(|path| converts(path))
        .map(|path| {
            (
                path.file_stem().unwrap().display().to_string(),
                yaml(&read(path)),
            )
        });
    let reviews: Vec<(String, Value)> = reviews
        .filter(|(_, review)| {
            review["request"]["objects"]
                .as_array()
                .is_some_and(|objects| objects.len() == 1)
        })
        .collect();
    let largest = &reviews
        .iter()
        .max_by_key(|(_, review)| review.to_string().len())
        .expect("no review of one object converts")
        .1;

    let [ours, echo, kube] = subjects();
    small(
        &reviews,
        [
            ours,
            echo,
            kube,
            Subject::start(command(&own, &["--echo-on-one-thread"])),
        ],
    );
    large(largest, subjects());
    scaling();
    if env::var_os("KUBEBUILDER_ASSETS").is_some() {
        list();
    }
}

fn small(reviews: &[(String, Value)], mut subjects: [Subject; 4]) {
    println!(
        "| Review | CPU, µs | echo | kube-rs | one-thread echo | times echo | p50, µs | echo | p99, µs | echo |"
    );
    println!("|---|{}", "--:|".repeat(9));
    for (name, review) in reviews {
        let (template, mut samples) = (template(review, 1, 0), <[Sample; 4]>::default());
        // The servers take turns, so that a busy moment hits all alike.
        for _ in 0..4 * ROUNDS {
            subjects
                .iter_mut()
                .zip(&mut samples)
                .for_each(|(subject, sample)| subject.round(&template, 500, sample));
        }
        let [ours, echo, kube, alone] = samples.each_mut().map(|sample| sample.cpu() * 1e6);
        let latencies = [50, 99].map(|percent| {
            format!(
                "{} | {}",
                samples[0].latency(percent).as_micros(),
                samples[1].latency(percent).as_micros()
            )
        });
        println!(
            "| {name} | {ours:.1} | {echo:.1} | {kube:.1} | {alone:.1} | {:.2} | {} |",
            ours / echo,
            latencies.join(" | ")
        );
    }
}

fn large(review: &Value, mut subjects: [Subject; 3]) {
    let (idle, batch) = (
        subjects[0].memory("VmRSS"),
        template(review, 10_000, 10_000),
    );
    println!(
        "\n| 10,000 objects, {:.0} MiB | CPU, s | latency, s | peak, MiB |\n|---|--:|--:|--:|",
        batch.len() as f64 / MIB
    );
    for (name, subject) in ["hubspoke", "echo", "kube-rs"].iter().zip(&mut subjects) {
        let mut sample = Sample::default();
        (0..3).for_each(|_| subject.round(&batch, 1, &mut sample));
        println!(
            "| {name} | {:.2} | {:.2} | {:.0} |",
            sample.cpu(),
            sample.latency(50).as_secs_f64(),
            subject.memory("VmHWM")
        );
    }
    let (
        Subject {
            server,
            certificate,
            ..
        },
        one,
    ) = (&subjects[0], template(review, 1, 0));
    std::thread::scope(|scope| {
        for _ in 0..32 {
            scope.spawn(|| {
                let mut connection = connect(server, certificate);
                (0..300).for_each(|_| {
                    assert_eq!(
                        connection
                            .request("POST", "/convert", "", &one)
                            .unwrap()
                            .status,
                        200
                    )
                });
            });
        }
    });
    std::thread::sleep(Duration::from_secs(1));
    println!(
        "\nResident: {idle:.1} MiB idle, {:.1} MiB after those and a burst on 32 connections.",
        subjects[0].memory("VmRSS")
    );
}

/// A server, a review for each direction with this many of each thing, and the server's files.
fn sized([objects, items, hidden, rules]: [usize; 4]) -> (Subject, [String; 2], Folder) {
    let fields = |prefix: &str, count: usize, value: Value| {
        (0..count)
            .map(|index| (format!("{prefix}{index}"), value.clone()))
            .collect::<Value>()
    };
    let text = json!({"type": "string"});
    let (mut old, mut new) = (with_spec("{}"), with_spec("{}"));
    for (schema, prefix, item) in [
        (&mut old, "a", json!({"a": text})),
        (&mut new, "b", json!({"b": text})),
    ] {
        let properties = &mut schema["properties"]["spec"]["properties"];
        *properties = fields(prefix, rules, text.clone());
        properties["items"] =
            json!({"type": "array", "items": {"type": "object", "properties": item}});
    }
    old["properties"]["spec"]["properties"]["hidden"] =
        json!({"type": "object", "additionalProperties": text});
    let lines: String = (0..rules)
        .map(|index| format!("- {{spoke: spec.a{index}, hub: spec.b{index}}}\n"))
        .collect();
    let folder = Folder::new();
    let config = format!(
        "{}---\n{}",
        thing_rules(&(lines + "- {spoke: 'spec.items[].a', hub: 'spec.items[].b'}")),
        thing_crd(&[old, new])
    );
    let config = folder.write("rules.yaml", config);

    let mut spec = fields("a", rules, json!("x"));
    (spec["items"], spec["hidden"]) = (
        (0..items)
            .map(|index| json!({"a": index.to_string()}))
            .collect(),
        fields("h", hidden, json!("x")),
    );
    let there = review(&[object("Thing", "v1", "t", spec)], "v2");
    let converted = run(&mut hubspoke(&["replay", "-c", &config, "-"]), &there)
        .exits(0)
        .json()["response"]["convertedObjects"][0]
        .take();
    let templates =
        [there, review(&[converted], "v1")].map(|review| template(&yaml(&review), objects, 0));
    (
        Subject::start(hubspoke(&["serve", "-c", &config])),
        templates,
        folder,
    )
}

fn scaling() {
    println!("\n| Ten times the | from | CPU, times | peak memory, times |\n|---|--:|--:|--:|");
    for (which, name, from) in [
        (0, "objects", 1000),
        (1, "list items", 2000),
        (2, "hidden fields", 200),
        (3, "rules", 50),
        (3, "rules", 500),
    ] {
        let mut sizes = [from, from * 10].map(|count| {
            sized(std::array::from_fn(
                |at| if at == which { count } else { 1 },
            ))
        });
        let mut samples = <[[Sample; 2]; 2]>::default();
        for _ in 0..ROUNDS {
            for ((subject, templates, _), samples) in sizes.iter_mut().zip(&mut samples) {
                templates
                    .iter()
                    .zip(samples)
                    .for_each(|(template, sample)| subject.round(template, 10, sample));
            }
        }
        let cpu = samples.map(|mut both| both.iter_mut().map(Sample::cpu).sum::<f64>());
        let memory = sizes.map(|(subject, ..)| subject.memory("VmHWM"));
        println!(
            "| {name} | {from} | {:.1} | {:.1} |",
            cpu[1] / cpu[0],
            memory[1] / memory[0]
        );
    }
}

fn list() {
    let (cluster, mut crd) = (Cluster::start(), backup_crd());
    let (_server, conversion, _) =
        serve_by_url(hubspoke(&["serve", "-c", QUICKSTART]), &cluster.folder);
    crd["spec"]["conversion"] = conversion;
    cluster.install(&crd);
    for index in 0..5000 {
        let spec = json!({"retention": {"count": index}, "timeoutSeconds": 90, "encrypted": true});
        cluster.create(
            &at("backups", "v2", ""),
            &object("Backup", "v2", &format!("b{index}"), spec),
        );
    }
    let [stored, converted] = ["v2", "v1"].map(|version| {
        let once = |_| {
            let start = Instant::now();
            assert_eq!(
                cluster.get(&at("backups", version, ""))["items"]
                    .as_array()
                    .unwrap()
                    .len(),
                5000
            );
            start.elapsed()
        };
        Sample {
            latencies: (0..5).map(once).collect(),
            ..Sample::default()
        }
        .latency(50)
    });
    println!(
        "\nA list of 5,000 through kube-apiserver: {stored:.2?} as stored, {converted:.2?} converted."
    );
}
