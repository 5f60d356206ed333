//! `state suggest`.

use serde_json::json;

use super::{apply, state, users_files};
use crate::support::{Run, Sandbox, State, fixture_path, path_with, secret};

fn suggest_from(sandbox: &Sandbox, preview: &str) -> Run {
    state(sandbox, "suggest --preview").args([fixture_path(preview)])
}

#[test]
fn a_saved_preview_gives_the_edits_that_were_made_by_hand() {
    let sandbox = Sandbox::fixture("healthy");
    let plan = suggest_from(&sandbox, "preview-after-refactor.json").ok().says("would still delete 2 resources").stdout;
    assert_eq!(
        plan,
        "\
# organization/shop/dev: this plan saves 7 resources from being recreated.

# core: a component with the same children
retype urn:pulumi:dev::shop::acme:net:Network::core acme:net:Vpc

# assets: the only match by type and inputs
rename urn:pulumi:dev::shop::demo:storage/bucket:Bucket::assets static
reparent urn:pulumi:dev::shop::demo:storage/bucket:Bucket::static urn:pulumi:dev::shop::acme:web:Site::site --create-parent

# ambiguous: they have the same type, and no input tells which is which
#   deleted urn:pulumi:dev::shop::demo:compute/worker:Worker::worker-1
#   deleted urn:pulumi:dev::shop::demo:compute/worker:Worker::worker-2
#   created urn:pulumi:dev::shop::demo:compute/worker:Worker::worker-x
#   created urn:pulumi:dev::shop::demo:compute/worker:Worker::worker-y
#   if worker-1 is now worker-x:
# rename urn:pulumi:dev::shop::demo:compute/worker:Worker::worker-1 worker-x
#   if worker-1 is now worker-y:
# rename urn:pulumi:dev::shop::demo:compute/worker:Worker::worker-1 worker-y
#   if worker-2 is now worker-x:
# rename urn:pulumi:dev::shop::demo:compute/worker:Worker::worker-2 worker-x
#   if worker-2 is now worker-y:
# rename urn:pulumi:dev::shop::demo:compute/worker:Worker::worker-2 worker-y
"
    );
    apply(&sandbox, plan + "rename worker-1 worker-x\nrename worker-2 worker-y\n").ok();
    let [ours, by_hand] = [&sandbox, &Sandbox::fixture("after-refactor")].map(|sandbox| {
        let mut urns = sandbox.urns("dev");
        urns.sort();
        urns
    });
    assert_eq!(ours, by_hand);
    suggest_from(&sandbox, "preview-after-refactor.json").code(1).says("not of this state");
}

#[test]
fn a_preview_that_was_cut_short_gives_no_plan() {
    let sandbox = Sandbox::fixture("healthy");
    let outcome = suggest_from(&sandbox, "preview-after-refactor-protected.json").code(1).says("nothing is protected");
    assert_eq!(outcome.stdout, "");
    state(&sandbox, "suggest --preview -").stdin("Previewing update").code(1).says("pulumi preview --json");
}

#[test]
fn a_secret_trigger_is_never_given_to_show_sames() {
    let crash =
        r#"case "$*" in *--show-sames*) touch ../crashed; echo 'panic: attempt to encrypt value' >&2; exit 2;; esac"#;
    for is_stored in [false, true] {
        let trigger = if is_stored { secret(json!("v1")) } else { json!("v1") };
        let sandbox = Sandbox::with(&State::new().custom("a").set("replacementTrigger", trigger));
        sandbox.script("bin/pulumi", &format!(r#"{crash}; echo Installing; echo '{{"changeSummary": {{}}}}'"#));
        state(&sandbox, "suggest").env("PATH", path_with(&sandbox.path("bin"))).ok().says("found nothing");
        assert_eq!(sandbox.path("crashed").exists(), !is_stored);
    }
}

#[test]
fn any_name_survives_the_way_through_a_plan() {
    let sandbox = Sandbox::fixture("healthy");
    let (old, name) = (sandbox.resource("dev", "jobs"), "-it's $1 *\ndelete --all\u{1b}");
    let mut new = old.clone();
    new["urn"] = old["urn"].as_str().unwrap().replace("jobs", name).into();
    let steps = json!([
        { "op": "create", "urn": new["urn"], "newState": new },
        { "op": "delete", "urn": old["urn"], "oldState": old },
    ]);
    let preview = json!({ "steps": steps, "changeSummary": { "create": 1, "delete": 1 } }).to_string();
    let found = state(&sandbox, "suggest --preview - --json").stdin(&preview).ok().json();
    assert_eq!(found["matches"][0]["commands"], json!([{ "command": "rename", "urn": old["urn"], "name": name }]));
    let plan = state(&sandbox, "suggest --preview -").stdin(&preview).ok().never_says("\u{1b}").stdout;
    apply(&sandbox, plan).ok();
    assert_eq!(sandbox.resource("dev", name)["id"], old["id"]);
}

#[test]
#[ignore = "needs the Pulumi CLI"]
fn a_suggested_and_rehearsed_plan_leaves_no_changes() {
    let (sandbox, steps) = (Sandbox::fixture("healthy"), "rename,reparent,retype");
    let before = users_files(&sandbox);
    let pipeline = r#""$0" state suggest | "$0" state apply - --yes --rehearse"#;
    let run = sandbox.program("sh").args(["-c", pipeline, env!("CARGO_BIN_EXE_suture")]);
    run.with_pulumi().step(steps).ok().says("The preview shows no changes").says("Plan applied: 3 commands");
    assert_eq!(users_files(&sandbox), before);
    assert_eq!(sandbox.resource("dev", "main")["protect"], true);
    sandbox.expect_no_changes(steps);
}

#[test]
#[ignore = "needs the Pulumi CLI"]
fn twins_are_reported_and_not_guessed() {
    let sandbox = Sandbox::fixture("healthy");
    let before = sandbox.snapshot();
    let found = state(&sandbox, "suggest --json").with_pulumi().step("twins").ok().json();
    assert_eq!((&found["matches"], &found["doubts"][0]["kind"]), (&json!([]), &json!("ambiguous")));
    assert_eq!(found["doubts"][0]["created"].as_array().unwrap().len(), 2);
    assert_eq!(sandbox.snapshot(), before);
}
