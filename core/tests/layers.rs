//! The modules of the core import only those that are declared before them.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// The folders whose `mod` lines give an order, with the file that has those lines.
const ORDERED: [(&str, &str); 3] = [("", "lib.rs"), ("lang", "lang/mod.rs"), ("analysis", "analysis/mod.rs")];

fn files_of(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_of(&entry.unwrap().path())).collect(),
        Err(_) => [path.with_extension("rs")].into_iter().filter(|file| file.is_file()).collect(),
    }
}

/// The paths that a file names from the crate's root. Comments and tests may name anything.
fn paths_in(text: &str, module: &[&str]) -> Vec<String> {
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code: Vec<_> = code.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let path = Regex::new(r"\b(crate::|(?:super::)+)((?:\w+::)*)(\{[^;]*\}|\w+)").unwrap();
    let mut paths = Vec::new();
    for found in path.captures_iter(&code.join("\n")) {
        let kept =
            if &found[1] == "crate::" { 0 } else { module.len().saturating_sub(found[1].matches("super").count()) };
        let start: String = module[..kept].iter().map(|name| format!("{name}::")).collect();
        let names = found[3].split(['{', ',', '}']).map(str::trim).filter(|name| !name.is_empty());
        paths.extend(names.map(|name| format!("{start}{}{name}::", &found[2])));
    }
    paths
}

#[test]
fn no_module_imports_a_later_one() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let declaration = Regex::new(r"(?m)^(?:pub(?:\(crate\))? )?mod (\w+);").unwrap();
    let mut faults = Vec::new();
    for (folder, root) in ORDERED {
        let text = fs::read_to_string(source.join(root)).unwrap();
        let order: Vec<_> = declaration.captures_iter(&text).map(|found| found[1].to_owned()).collect();
        assert!(order.len() > 3, "{root}");
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}::") };
        for (index, name) in order.iter().enumerate() {
            for file in files_of(&source.join(folder).join(name)).into_iter().filter(|file| !file.ends_with("tests.rs"))
            {
                let relative = file.strip_prefix(&source).unwrap().with_extension("");
                let module: Vec<_> =
                    relative.iter().map(|part| part.to_str().unwrap()).filter(|it| *it != "mod").collect();
                for path in paths_in(&fs::read_to_string(&file).unwrap(), &module) {
                    if order[index + 1..].iter().any(|later| path.starts_with(&format!("{prefix}{later}::"))) {
                        faults.push(format!("{} imports {path}", relative.display()));
                    }
                }
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn every_way_to_write_an_import_is_seen() {
    let text = "use crate::{gate, store::Store};\nuse super::super::ops::IS;\nfn f() { crate::log::read() }";
    assert_eq!(paths_in(text, &["lang", "ir", "term"]), ["gate::", "store::Store::", "lang::ops::IS::", "log::read::"]);
}
