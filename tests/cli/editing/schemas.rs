//! The files in schemas/, under Python's `jsonschema`.

use std::path::Path;

use serde_json::{Value, json};

use super::edit;
use crate::support::pulumi::tool;
use crate::support::{Sandbox, State, corpus, field, files_under, fixture_path};

const VALIDATE: &str = r#"
import json, sys, jsonschema
for schema, name, value in json.load(sys.stdin):
    schema = json.load(open(f"{sys.argv[1]}/{schema}.schema.json"))
    validator = jsonschema.validators.validator_for(schema)
    validator.check_schema(schema)
    error = jsonschema.exceptions.best_match(validator(schema).iter_errors(value))
    if error:
        print(f"{name}: {error.json_path}: {error.message[:200]}")
"#;

/// A schema's name, a name for the value, and the value.
type Case = (String, String, Value);

/// A line for each case that fails.
fn failures(cases: &[Case]) -> String {
    let (sandbox, schemas) = (Sandbox::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("schemas"));
    let python = sandbox.program(tool("validator/bin/python")).args(["-c", VALIDATE]).args([schemas]);
    python.stdin(json!(cases).to_string()).ok().stdout
}

fn state_case(name: String, state: Value) -> Option<Case> {
    let schema = if state.get("deployment").is_some() { "export" } else { "checkpoint" };
    (field(&state, "version").as_u64() >= Some(3)).then(|| (schema.to_owned(), name, state))
}

#[test]
#[ignore = "needs the corpus and jsonschema"]
fn every_valid_state_of_the_corpus_and_the_fixtures_passes() {
    let corpus = corpus::files().into_iter().filter(|file| file.is_valid != Some(false));
    let mut cases: Vec<Case> = corpus.filter_map(|file| state_case(file.name.clone(), file.json())).collect();
    let from_corpus = cases.len();
    for file in files_under(&fixture_path("")).into_iter().filter(|file| file.to_str().unwrap().contains("/.pulumi/")) {
        let bytes = std::fs::read(&file).unwrap();
        let unpacked = || serde_json::from_reader(flate2::read::GzDecoder::new(&*bytes));
        let state = serde_json::from_slice(&bytes).or_else(|_| unpacked()).ok();
        let state = state.filter(|state: &Value| state.get("checkpoint").is_some());
        cases.extend(state.and_then(|state| state_case(file.display().to_string(), state)));
    }
    println!("{from_corpus} files of the corpus, and {} of the fixtures", cases.len() - from_corpus);
    assert!(from_corpus > 10 && cases.len() > from_corpus + 10);
    assert_eq!(failures(&cases), "");
}

#[test]
#[ignore = "needs jsonschema"]
fn a_wrong_state_fails_under_either_spelling_of_its_envelope() {
    let wrong = State::new().custom("A").set("protect", "yes");
    let capitals = wrong.checkpoint().replace("\"latest\"", "\"Latest\"");
    let texts = [wrong.checkpoint(), capitals, wrong.export(), State::new().custom("A").set("urn", "A").export()];
    let mut cases: Vec<Case> =
        texts.iter().map(|text| state_case("state".into(), serde_json::from_str(text).unwrap()).unwrap()).collect();
    cases.push(("edit-buffer".into(), "buffer".into(), State::new().custom("A").set("protcet", true).deployment()));
    assert_eq!(failures(&cases).lines().count(), cases.len());
}

#[test]
#[ignore = "needs jsonschema"]
fn what_the_commands_print_and_store_passes() {
    let sandbox = Sandbox::fixture("healthy");
    let mut cases: Vec<Case> = Vec::new();
    let mut printed = |schema: &str, words: &str| {
        let value = sandbox.suture(words.split(' ')).args(["--json"]).run().json();
        cases.push((schema.to_owned(), words.to_owned(), value.clone()));
        value
    };
    printed("write", "state rename web api");
    printed("write", "state set api /inputs/size 7 --dry-run");
    printed("write", "state repair");
    printed("export", "stack export");
    printed("state-get", "state get api");
    printed(
        "state-suggest",
        &format!("state suggest --preview {}", fixture_path("preview-after-refactor.json").display()),
    );
    let lock = printed("stack-lock", "stack lock");
    printed("stack-locks", "stack locks");
    printed("stack-unlock", &format!("stack unlock {}", lock["id"].as_str().unwrap()));
    for words in [
        "cancel",
        "stack",
        "stack history",
        "stack ls",
        "stack output",
        "state diff",
        "state list",
        "state log",
        "state pending list",
        "state recover",
        "state upgrade",
        "state verify",
    ] {
        printed(&words.replace(' ', "-"), words);
    }

    edit(&sandbox, r#"cp -r "$(dirname "$1")" desk"#).ok();
    let read = |path: &Path| serde_json::from_str::<Value>(&sandbox.read(path)).unwrap();
    let buffer = read("desk/dev.suture.jsonc".as_ref());
    let named = read(&Path::new("desk").join(buffer["$schema"].as_str().unwrap()));
    assert_eq!(named, read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("schemas/edit-buffer.schema.json")));
    cases.push(("edit-buffer".into(), "buffer".into(), buffer));
    let record = sandbox.journal_files(".json").remove(0);
    cases.push(("journal-record".into(), "record".into(), read(&record)));
    assert_eq!(failures(&cases), "");
}
