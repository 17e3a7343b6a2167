//! The command line: the files that it reads, its help and its exit statuses.

use serde_json::json;

use crate::support::*;

fn replay(rules: impl AsRef<[u8]>, review: impl AsRef<[u8]>) -> Ran {
    let folder = Folder::new();
    run(
        &mut hubspoke(&[
            "replay",
            "-c",
            "examples/quickstart/crd.yaml",
            "-c",
            &folder.write("rules.yaml", rules),
            &folder.write("review.json", review),
        ]),
        "",
    )
}

#[test]
fn a_file_as_users_save_it_gives_the_same_result() {
    let rules = read("examples/quickstart/conversion.yaml");
    let review = review(&[object("Backup", "v1", "é", json!({"keep": 1}))], "v2");
    let expected = replay(&rules, &review).exits(0).out;
    type Save = fn(&str) -> Vec<u8>;
    let saved: [Save; 6] = [
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| {
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
        |text| {
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_be_bytes)
                .collect()
        },
        |text| format!("---\n# nothing\n---\n{text}\n---\n").into(),
        |text| format!("{:#}", yaml(text)).replace("  ", "\t").into(),
    ];
    for save in saved {
        assert_eq!(replay(save(&rules), save(&review)).exits(0).out, expected);
    }
}

#[test]
fn a_file_that_cannot_be_read_is_named_with_its_line() {
    let laughs: String = (0..30)
        .map(|at| format!("a{}: &a{0} [*a{at}, *a{at}]\n", at + 1))
        .collect();
    for (rules, parts) in [
        (
            b"a: 1\n# caf\xe9\n".to_vec(),
            &["rules.yaml:2", "not UTF-8"][..],
        ),
        (b"a: 1\na: 2\n".to_vec(), &["rules.yaml:2", "duplicate"]),
        (
            b"- {spoke: spec.a[].b}\n".to_vec(),
            &["rules.yaml:1", "needs quotes"],
        ),
        (
            b"apiVersion: hubspoke.dev/v1\nkind: Convertion\n".to_vec(),
            &["rules.yaml:2", "did you mean `Conversion`?"],
        ),
        (
            b"apiVersion: hubspoke.io/v1\nkind: Conversion\nspec: {spokes: {}}\n".to_vec(),
            &["rules.yaml:1", "did you mean `hubspoke.dev/v1`?"],
        ),
        (Vec::new(), &["no Conversion or Admission document"]),
        ("[".repeat(100_000).into(), &["rules.yaml:1"]),
        (format!("a0: &a0 x\n{laughs}").into(), &["rules.yaml:"]),
    ] {
        replay(rules, review(&[], "v2")).exits(1).says(parts);
    }
}

#[test]
fn every_command_has_completion_and_plain_help_with_an_example() {
    let completion = run(&mut hubspoke(&["completion", "bash"]), "").exits(0).out;
    for name in [
        "serve",
        "replay",
        "convert",
        "check",
        "explain",
        "scaffold",
        "manifests",
        "doctor",
        "migrate",
        "schema",
        "completion",
    ] {
        let help = run(&mut hubspoke(&[name, "--help"]), "")
            .exits(0)
            .says(&["Example", &format!("hubspoke {name}")]);
        assert!(!help.out.contains('\x1b'), "{name}");
        contains(&completion, &[name]);
    }
}

#[test]
fn an_error_has_colour_in_a_pipe_only_if_it_is_forced() {
    let plain = run(&mut hubspoke(&["check", "-c", "-"]), "")
        .exits(1)
        .says(&["error"]);
    assert!(
        !plain.out.contains('\x1b') && !plain.err.contains('\x1b'),
        "{plain:?}"
    );
    run(
        hubspoke(&["check", "-c", "-"]).env("CLICOLOR_FORCE", "1"),
        "",
    )
    .says(&["\x1b[31merror\x1b[0m"]);
}

#[test]
fn a_mistake_in_the_flags_exits_with_2() {
    run(&mut hubspoke(&["serve", "--tls-cert=a"]), "").exits(2);
}

#[test]
fn a_command_that_needs_a_cluster_says_that_it_has_none() {
    run(&mut hubspoke(&["doctor"]), "")
        .exits(1)
        .says(&["cannot find a cluster"]);
}

#[test]
fn other_projects_documents_and_long_comments_are_passed_over() {
    let comments = "  # a: b\n".repeat(200);
    for other in [
        "apiVersion: hubspoke.network.example.com/v1\nkind: Peering\n".to_owned(),
        "apiVersion: hubspoke.io/v1\nkind: Pair\nspec: {left: a, right: b}\n".to_owned(),
        "apiVersion: hubspot.dev/v1\nkind: Contact\n".to_owned(),
        format!("apiVersion: v1\nkind: ConfigMap\ndata:\n{comments}  c: d\n"),
    ] {
        let rules = read("examples/quickstart/conversion.yaml");
        replay(format!("{other}---\n{rules}"), review(&[], "v2")).exits(0);
    }
}
