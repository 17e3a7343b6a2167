use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::*;

const LOSSY: &str =
    "apiVersion: example.com/v2\nkind: Backup\nmetadata: {name: b}\nspec:\n  encrypted: yes\n  timeoutSeconds: 90\n";

#[test]
fn comments_order_and_quoting_stay() {
    let inputs = files_in("testdata/manifests/old");
    assert!(inputs.len() >= 4);
    for old in inputs {
        let converted =
            run(hubspoke(&["convert", "-c", "testdata/manifests/rules.yaml", "--to=v2", "-f"]).arg(&old), "").exits(0);
        assert_eq!(
            converted.out,
            read(std::path::Path::new("testdata/manifests/new").join(old.file_name().unwrap())),
            "{old:?}"
        );
    }
}

#[test]
fn a_value_that_the_target_cannot_hold_is_warned_of_or_kept() {
    let convert = |flags: &[&str]| {
        run(hubspoke(&["convert", "-c", QUICKSTART, "--to=v1", "-f", "-"]).args(flags), LOSSY).exits(0)
    };
    assert!(
        !convert(&[])
            .says(&["input:5:", "Backup b: v1 cannot hold spec.encrypted", "timeout: 1m30s"])
            .out
            .contains("hubspoke.dev")
    );
    assert_eq!(convert(&["--keep"]).says(&["v2.backup.hubspoke.dev/spec.encrypted"]).err, "");
    for (field, cause) in [
        ("timeout: 1d", "it is not a duration"),
        ("timeout: 500ms", "come back as \"0s\""),
        ("keep: x", "should be integer"),
    ] {
        let manifest = format!("apiVersion: example.com/v1\nkind: Backup\nspec:\n  {field}\n");
        run(&mut hubspoke(&["convert", "-c", QUICKSTART, "--to=v2", "-f", "-"]), &manifest).exits(0).says(&[cause]);
    }
    let old_mac = run(
        &mut hubspoke(&["convert", "-c", QUICKSTART, "--to=v1", "-f", "-"]),
        &format!("# c\n{LOSSY}").replace('\n', "\r"),
    );
    assert_eq!(old_mac.out, format!("# c\n{}", convert(&[]).out).replace('\n', "\r"));
    convert(&["--diff"]).says(&["-  encrypted: yes", "+apiVersion: example.com/v1"]);
    run(&mut hubspoke(&["convert", "-c", QUICKSTART, "--to=v22", "-f", "-"]), LOSSY)
        .exits(1)
        .says(&["did you mean `v2`?"]);
}

#[test]
fn in_place_refuses_a_loss_and_keeps_the_encoding_and_mode() {
    let folder = Folder::new();
    let utf16 = |text: &str| {
        format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>()
    };
    let fine = LOSSY.replace("  encrypted: yes\n", "");
    let (lossy, windows) = (folder.write("a/lossy.yaml", LOSSY), folder.write("windows.yml", utf16(&fine)));
    fs::set_permissions(&lossy, fs::Permissions::from_mode(0o664)).unwrap();
    let convert = |flags: &[&str]| {
        run(hubspoke(&["convert", "-c", QUICKSTART, "--to=v1", "--in-place", "-f", &folder.path("")]).args(flags), "")
    };

    convert(&[]).exits(1).says(&["--allow-loss"]);
    assert_eq!((read(&lossy), fs::read(&windows).unwrap()), (LOSSY.to_owned(), utf16(&fine)));
    convert(&["--allow-loss"]).exits(0);
    let expected = fine.replace("/v2", "/v1").replace("timeoutSeconds: 90", "timeout: 1m30s");
    assert_eq!((fs::read(&windows).unwrap(), read(&lossy)), (utf16(&expected), expected));
    assert_eq!(
        (fs::metadata(&lossy).unwrap().permissions().mode() & 0o777, files_in(folder.path("")).len()),
        (0o664, 2)
    );
}
