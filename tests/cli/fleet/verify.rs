//! What only `verify --all-stacks` finds, and who reads whom.

use serde_json::json;
use suture_engine::state::Limits;
use suture_engine::store::Backend;
use suture_engine::tasks::fleet::Fleet;
use suture_engine::{BackendUrl, Environment};

use crate::support::{Sandbox, State};

fn findings(sandbox: &Sandbox) -> Vec<String> {
    let verdict = sandbox.words("state verify --all-stacks --json").ok().json();
    let findings = verdict["findings"].as_array().unwrap().iter();
    findings.map(|it| format!("{} {}", it["stack"].as_str().unwrap(), it["code"].as_str().unwrap())).collect()
}

fn owner(stack: &str, region: &str) -> State {
    State::of(stack).provider("default", "1").input("region", region).custom("db").uses("default").output("up", true)
}

fn reader(stack: &str, name: &str) -> State {
    let reference = State::of(stack).custom("other").of_type("pulumi:pulumi:StackReference").id(name);
    reference.set("external", true).input("name", name).output("name", name)
}

#[test]
fn an_object_that_two_stacks_own_is_found_and_namesakes_are_not() {
    let twice = ["organization/shop/prod owned-by-two-stacks"];
    let pair = |dev: State, prod: State| findings(&Sandbox::with(&dev).and(&prod));
    assert_eq!(pair(owner("dev", "eu"), owner("prod", "eu")), twice);
    assert_eq!(pair(owner("dev", "eu").output("arn", "a"), owner("prod", "us").output("arn", "a")), twice);
    let in_cluster = |state: State, uid: &str| state.output("metadata", json!({ "uid": uid }));
    for (dev, prod) in [
        (owner("dev", "eu"), owner("prod", "us")),
        (owner("dev", "eu").output("arn", "a"), owner("prod", "eu").output("arn", "b")),
        (in_cluster(owner("dev", "eu"), "1"), in_cluster(owner("prod", "eu"), "2")),
        (owner("dev", "eu"), owner("prod", "eu").set("external", true)),
    ] {
        assert_eq!(pair(dev, prod), [""; 0]);
    }
    let sandbox = Sandbox::with(&owner("dev", "eu")).and(&owner("prod", "eu"));
    sandbox.words("state verify --all-stacks --strict").code(10).says("so does db in organization/shop/dev");
}

#[test]
fn a_reference_to_a_stack_that_is_gone_is_found() {
    let sandbox = Sandbox::fixture("stack-reference");
    assert!(!findings(&sandbox).concat().contains("missing-stack"));
    std::fs::remove_file(sandbox.checkpoint_path("dev")).unwrap();
    assert!(findings(&sandbox).contains(&"organization/consumer/dev missing-stack".to_owned()));
}

#[test]
fn the_readers_of_a_stack_are_found_however_they_name_it() {
    let readers = [("a", "dev"), ("b", "organization/dev"), ("other/c", "organization/shop/dev"), ("other/d", "dev")];
    let sandbox =
        readers.iter().fold(Sandbox::with(&State::new()), |sandbox, (stack, name)| sandbox.and(&reader(stack, name)));
    sandbox.write_checkpoint("broken", "{");
    let backend = Backend::open(&BackendUrl::new(sandbox.backend_url()), &Environment::new(sandbox.project())).unwrap();
    let dev = backend.resolve(&"organization/shop/dev".parse().unwrap(), None).unwrap();
    let mut progress = Vec::new();
    let references =
        Fleet::of(&backend, &Limits::default()).unwrap().references(|done, total| progress.push((done, total)));
    let names: Vec<_> = references.readers_of(dev.id()).iter().map(|it| it.reader.id().name.to_string()).collect();
    assert_eq!(names, ["c", "a", "b"]);
    assert_eq!((references.unread.len(), progress.last()), (1, Some(&(6, 6))));
}
