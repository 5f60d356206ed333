//! Files that Pulumi and other people's tools wrote. Nothing here has a passphrase.

use std::fs;
use std::path::PathBuf;

use crate::support::{Sandbox, corpus, files_under, fixture_path};

const FIXTURES: [&str; 14] = [
    "after-move",
    "after-refactor",
    "gzip",
    "healthy",
    "interrupted-create",
    "interrupted-delete",
    "interrupted-delete-first",
    "interrupted-replace",
    "interrupted-replace-create",
    "interrupted-update",
    "legacy-layout",
    "stack-reference",
    "stale-pending-create",
    "two-passphrases",
];

/// Live checkpoints, `.bak` files, backups and history.
fn fixture_states() -> Vec<PathBuf> {
    let is_state = |path: &PathBuf| {
        let path = path.to_str().unwrap();
        ["/stacks/", "/backups/", ".checkpoint."].iter().any(|part| path.contains(part)) && !path.ends_with(".attrs")
    };
    FIXTURES.iter().flat_map(|name| files_under(&fixture_path(name))).filter(is_state).collect()
}

fn uncompressed(bytes: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    std::io::copy(&mut suture_engine::state::Compression::of(bytes).decoder(bytes).unwrap(), &mut plain).unwrap();
    plain
}

/// Renames every resource and renames it back through the engine, and the most mentioned one through the binary.
fn assert_renames_come_back(name: &str, bytes: &[u8]) {
    use suture_engine::state::{Document, Limits};

    let mut document = Document::load(bytes.to_vec(), &Limits::default()).unwrap();
    for id in document.ids().to_vec() {
        let (copies, old) = (document.copies(document[id].urn()), document[id].name().to_owned());
        for new in ["a new name", &old] {
            let names: Vec<_> = copies.iter().map(|copy| (*copy, new.to_owned())).collect();
            assert_eq!(suture_engine::ops::rename(&mut document, &names).unwrap().len(), 1, "{name}: {old}");
        }
    }
    assert!(document.to_text().as_bytes() == uncompressed(bytes), "{name}");

    let Some(resource) = document.resources().max_by_key(|resource| document.referrers(resource.urn()).len()) else {
        return;
    };
    let sandbox = Sandbox::new();
    let file = sandbox.write("state", bytes);
    let rename =
        |from: &str, to: &str| sandbox.words("state rename --state-file state --leave-secrets").args([from, to]).ok();
    rename(resource.urn().as_str(), "a new name");
    assert!(
        !String::from_utf8(uncompressed(&fs::read(&file).unwrap()))
            .unwrap()
            .contains(&format!("\"parent\": \"{}\"", resource.urn()))
    );
    rename("a new name", resource.name());
    assert!(uncompressed(&fs::read(&file).unwrap()) == uncompressed(bytes), "{name}");
}

#[test]
fn every_fixture_is_valid_and_survives_a_rename_there_and_back() {
    let files = fixture_states();
    assert!(files.len() > FIXTURES.len());
    for file in files {
        Sandbox::new().suture(["state", "verify", "--state-file"]).args([&file]).ok();
        assert_renames_come_back(file.to_str().unwrap(), &fs::read(&file).unwrap());
    }
}

#[test]
fn the_fixtures_warnings_are_the_true_ones() {
    for name in FIXTURES {
        let verdict = Sandbox::fixture(name).suture(["state", "verify", "--all-stacks", "--json"]).ok().json();
        let mut codes: Vec<&str> =
            verdict["findings"].as_array().unwrap().iter().map(|f| f["code"].as_str().unwrap()).collect();
        codes.dedup();
        let expected: &[&str] = match name {
            "after-move" => &["dangling-reference"],
            _ if name.starts_with("interrupted") || name.starts_with("stale") => &["pending-operation"],
            _ => &[],
        };
        assert_eq!(codes, expected, "{name}");
    }
}

#[test]
#[ignore = "needs the Pulumi CLI"]
fn pulumi_loads_every_fixture_that_we_call_valid() {
    for name in FIXTURES {
        Sandbox::fixture(name).pulumi(["stack", "--stack", "dev"]).ok();
    }
}

#[test]
#[ignore = "needs the corpus"]
fn verify_agrees_with_pulumi_on_the_corpus() {
    for file in corpus::files() {
        let sandbox = Sandbox::new();
        let outcome = sandbox.suture(["state", "verify", "--state-file"]).args([&file.path]);
        // The version 4 files are the stack that is invalid in every other version.
        outcome.code(if file.is_valid == Some(true) { 0 } else { 10 }).never_says("[unreadable]");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn every_writable_corpus_file_survives_a_rename_there_and_back() {
    for file in corpus::files() {
        if file.name.contains("unsupported-feature") {
            let sandbox = Sandbox::new();
            sandbox.write("state", &file.bytes);
            sandbox.suture(["state", "unprotect", "--all", "--state-file", "state"]).code(1).says("uses the feature");
        } else {
            assert_renames_come_back(&file.name, &file.bytes);
        }
    }
}
