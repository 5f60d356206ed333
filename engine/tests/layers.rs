//! Each module may use only those that come before it in its crate's layers.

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

/// The places where a module of the crate in `root` uses one on a later line of `layers`.
fn upward_uses(root: &Path, layers: &[&str]) -> Vec<String> {
    let mut faults = Vec::new();
    for path in fs::read_dir(root).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_name().unwrap().to_str().unwrap();
        if ["lib.rs", "main.rs", "testing.rs"].contains(&name) {
            continue;
        }
        let has = |layer: &str, module: &str| layer.split(' ').any(|it| it == module);
        let level = layers.iter().position(|layer| has(layer, name)).unwrap_or_else(|| panic!("{name} is in no layer"));
        let mut files = Vec::new();
        sources(&path, &mut files);
        for (file, code) in &files {
            let above = modules_used(code).into_iter().filter(|used| !layers[..=level].iter().any(|it| has(it, used)));
            faults.extend(above.map(|used| format!("{file} uses {used}")));
        }
    }
    faults
}

#[test]
fn no_module_of_the_engine_uses_one_above_it() {
    assert_eq!(upward_uses(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), LAYERS), [""; 0]);
}

#[test]
fn no_module_of_the_command_line_uses_one_above_it() {
    // The verb `completions` prints the definition that `cli` makes of all verbs.
    let layers = ["app ui", "write", "editor", "lsp", "commands cli"];
    assert_eq!(upward_uses(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../src"), &layers), [""; 0]);
}

/// Whether a line names one of suture's commands or a flag. Pulumi's own commands read the same in every front end.
fn has_command_line_words(line: &str) -> bool {
    let is_pulumis = |part: &&str| part.starts_with("pulumi ");
    line.split('`').filter(|part| !is_pulumis(part)).any(|part| {
        let has_flag = part.split("--").skip(1).any(|rest| rest.starts_with(char::is_lowercase));
        has_flag || ["suture state", "suture stack", "\"suture {"].iter().any(|words| part.contains(words))
    })
}

/// Errors give a `Remedy` and findings a `Fix`, and a front end words them.
#[test]
fn no_string_has_a_command_or_a_flag() {
    assert!(has_command_line_words("\"pass --force\"") && has_command_line_words("\"run `suture state log`\""));
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut files, mut faults) = (Vec::new(), Vec::new());
    sources(&root, &mut files);
    for (file, code) in &files {
        // This module passes flags to Pulumi, as whole arguments.
        let runs_pulumi = Path::new(file).starts_with(root.join("pulumi"));
        for line in code.lines() {
            let prose = if runs_pulumi { line.replace("\"--", "\"") } else { line.to_owned() };
            if has_command_line_words(&prose) {
                faults.push(format!("{file}: {}", line.trim()));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
