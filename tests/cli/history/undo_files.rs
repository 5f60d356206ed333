//! Undoing the transactions that also write settings, history and the layout's marker.

use std::collections::BTreeMap;

use super::things;
use crate::support::{PASSPHRASE, Sandbox};

/// The backend without what an undo leaves on purpose: the journal and `.bak` files. Sidecars are not needed.
fn files(sandbox: &Sandbox) -> BTreeMap<String, String> {
    let mut files = sandbox.snapshot();
    files
        .retain(|path, _| !path.starts_with(".pulumi/suture/") && !path.ends_with(".bak") && !path.ends_with(".attrs"));
    files
}

#[test]
fn init_is_taken_back_with_its_settings_file() {
    let sandbox = Sandbox::new();
    sandbox.words("stack init new --yes").passphrase().ok();
    let settings = sandbox.read("Pulumi.new.yaml");
    sandbox.write("Pulumi.new.yaml", format!("{settings}config: {{a: b}}\n"));
    sandbox.words("state undo -s new --yes").code(1).says("Pulumi.new.yaml is not as");

    sandbox.write("Pulumi.new.yaml", settings);
    sandbox.write_checkpoint("dev", things("A").checkpoint());
    sandbox.words("state undo -s new --yes").ok().says("the stack is removed");
    assert!(!sandbox.checkpoint_path("new").exists() && !sandbox.project().join("Pulumi.new.yaml").exists());
    assert!(sandbox.stored("meta.yaml").exists(), "another stack has come to rely on the marker");
}

#[test]
fn a_stacks_rename_is_taken_back_and_then_what_came_before_it() {
    let sandbox = Sandbox::fixture("healthy");
    let first = (files(&sandbox), sandbox.read("Pulumi.dev.yaml"));
    sandbox.words("state protect web").ok();
    sandbox.words("stack rename prod --yes").ok().never_says("forgotten");
    sandbox.words("state undo -s prod --yes").ok().never_says("is no more");
    sandbox.words("state undo --yes").ok().says("Undone: protect web");
    assert_eq!((files(&sandbox), sandbox.read("Pulumi.dev.yaml")), first);
    assert!(!sandbox.project().join("Pulumi.prod.yaml").exists());
}

#[test]
fn a_change_of_key_is_taken_back_in_the_state_and_the_settings() {
    let sandbox = Sandbox::fixture("healthy");
    let first = (files(&sandbox), sandbox.read("Pulumi.dev.yaml"));
    sandbox.write("new-passphrase", format!("{PASSPHRASE}-2"));
    let change = "stack change-secrets-provider passphrase --new-passphrase-file new-passphrase --yes";
    sandbox.words(change).passphrase().ok().says("keep their values");
    assert_ne!(sandbox.read("Pulumi.dev.yaml"), first.1);
    sandbox.words("state undo --yes").ok();
    assert_eq!((files(&sandbox), sandbox.read("Pulumi.dev.yaml")), first);
}

#[test]
fn an_upgrade_is_taken_back_unless_that_would_hide_a_newer_stack() {
    let sandbox = Sandbox::fixture("legacy-layout");
    std::fs::remove_file(sandbox.checkpoint_path("never-deployed")).unwrap();
    let first = files(&sandbox);
    sandbox.words("state upgrade --yes").ok();
    sandbox.write_checkpoint("newer", crate::support::State::of("newer").checkpoint());
    sandbox.words("state undo --yes").code(1).says("would hide organization/shop/newer");

    std::fs::remove_file(sandbox.checkpoint_path("newer")).unwrap();
    sandbox.words("state undo --yes").ok();
    assert_eq!(files(&sandbox), first);
}
