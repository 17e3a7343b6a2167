//! Holds the source to what `docs/architecture.md` says of it.

use std::{collections::BTreeSet, path::PathBuf};

use regex::Regex;

use crate::support::{files_in, read};

/// The modules in the page's table, from the top.
fn layers() -> Vec<String> {
    let page = read("docs/architecture.md");
    let (_, table) = page.split_once("| Module | Job |").unwrap();
    let rows = table.lines().skip(2).take_while(|row| row.starts_with('|'));
    rows.map(|row| row.split('`').nth(1).unwrap().to_owned())
        .collect()
}

/// Each file of a module, without comments and unit tests.
fn sources(module: &str) -> Vec<(PathBuf, String)> {
    let single = PathBuf::from(format!("src/{module}.rs"));
    let files = match single.exists() {
        true => vec![single],
        false => files_in(format!("src/{module}")),
    };
    let mut sources = Vec::new();
    for file in files {
        let is_test = file.ends_with("tests.rs") || file.iter().any(|part| part == "properties");
        if is_test || file.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let text = read(&file);
        let code = text.split("#[cfg(test)]\nmod tests").next().unwrap();
        let lines = code.lines().filter(|line| !line.trim().starts_with("//"));
        sources.push((file, lines.collect::<Vec<_>>().join("\n")));
    }
    sources
}

/// The first segment of each path that starts at `crate::`, inside braces too.
fn imports(code: &str) -> BTreeSet<String> {
    let tokens = Regex::new(r"\w+|[{},]").unwrap();
    let mut names = BTreeSet::new();
    for path in code.split("crate::").skip(1) {
        let mut depth = 0;
        let mut is_first = true;
        for token in tokens.find_iter(path) {
            match token.as_str() {
                "{" => depth += 1,
                "}" => depth -= 1,
                "," => is_first = depth == 1,
                name if is_first => {
                    names.insert(name.to_owned());
                    is_first = false;
                }
                _ => {}
            }
            if depth == 0 {
                break;
            }
        }
    }
    names
}

#[test]
fn the_table_has_every_module() {
    let declaration = Regex::new(r"(?m)^mod (\w+);").unwrap();
    let library = read("src/lib.rs");
    let declared = declaration.captures_iter(&library);
    assert_eq!(
        BTreeSet::from_iter(layers()),
        declared.map(|found| found[1].to_owned()).collect()
    );
}

#[test]
fn each_module_imports_only_from_those_above_it() {
    assert_eq!(
        imports("use crate::{a::{b, c}, d::E};\ncrate::f::g(h, i)"),
        ["a", "d", "f"].map(str::to_owned).into()
    );
    let layers = layers();
    let mut wrong = Vec::new();
    for (position, module) in layers.iter().enumerate() {
        for (file, code) in sources(module) {
            // A re-export such as `crate::Converter` would hide its module, and is refused too.
            for import in imports(&code) {
                if !layers[..=position].contains(&import) {
                    wrong.push(format!("{} imports {import}", file.display()));
                }
            }
        }
    }
    assert_eq!(wrong, Vec::<String>::new());
}

#[test]
fn the_core_reads_no_file_clock_or_network() {
    let outside = Regex::new(r"\b(fs::|env::|tokio|Client\b|(Instant|SystemTime)::now)").unwrap();
    let mut wrong = Vec::new();
    for module in layers().iter().take_while(|module| *module != "throttle") {
        for (file, code) in sources(module) {
            if let Some(found) = outside.find(&code) {
                wrong.push(format!("{} uses {}", file.display(), found.as_str()));
            }
        }
    }
    assert_eq!(wrong, Vec::<String>::new());
}
