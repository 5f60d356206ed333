//! Each module of the engine may use only those on earlier lines, and no two may use each other.

#![cfg(test)]

use std::fs;
use std::path::Path;

/// The same order as in docs/architecture.md, from the bottom.
const LAYERS: &[&str] = &[
    "base",
    "json",
    "state",
    "verify",
    "diff",
    "ops",
    "edit",
    "plan",
    "suggest",
    "lookup",
    "repair",
    "workspace",
    "net",
    "keys",
    "storage",
    "store",
    "transaction",
    "history",
    "pulumi",
    "tasks",
];

fn sources(folder: &Path, found: &mut Vec<(String, String)>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let is_test = path.file_stem().is_some_and(|name| name == "tests");
        if path.is_dir() && !is_test {
            sources(&path, found);
        } else if !is_test {
            let text = fs::read_to_string(&path).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            let code: Vec<&str> = code.filter(|line| !line.trim_start().starts_with("//")).collect();
            found.push((path.display().to_string(), code.join("\n")));
        }
    }
}

/// The top-level modules that `crate::` paths name. Capitalised names are those that `base` puts at the root.
fn modules_used(code: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for path in code.split("crate::").skip(1) {
        let list = path.strip_prefix('{').map_or(path.split(',').next().unwrap(), |it| it.split('}').next().unwrap());
        names.extend(
            list.split(',').filter_map(|it| it.trim().split(|c: char| !c.is_alphanumeric() && c != '_').next()),
        );
    }
    names.retain(|name| name.starts_with(char::is_lowercase));
    names
}

#[test]
fn no_module_uses_one_above_it() {
    let (root, mut faults) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), Vec::new());
    for path in fs::read_dir(&root).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_name().unwrap().to_str().unwrap();
        if ["lib.rs", "testing.rs"].contains(&name) {
            continue;
        }
        let level = LAYERS.iter().position(|layer| *layer == name).unwrap_or_else(|| panic!("{name} is in no layer"));
        let mut files = Vec::new();
        sources(&path, &mut files);
        for (file, code) in &files {
            let above = modules_used(code).into_iter().filter(|used| !LAYERS[..=level].contains(used));
            faults.extend(above.map(|used| format!("{file} uses {used}")));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
