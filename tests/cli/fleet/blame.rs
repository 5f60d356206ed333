//! `state log SELECTOR` and `state diff --only`.

use serde_json::{Value, json};

use crate::support::{Sandbox, State};

fn after(lines: &[&str]) -> Sandbox {
    let state = State::new().custom("web").input("size", "s").custom("db").input("pin", "plain-at-first");
    let sandbox = Sandbox::with(&state);
    for line in lines {
        sandbox.words(&format!("{line} --yes")).passphrase().ok();
    }
    sandbox
}

/// Each revision as its kind and its causes.
fn story(sandbox: &Sandbox, words: &str) -> Vec<String> {
    let told = |revision: &Value| {
        let causes = revision["causes"].as_array().unwrap().iter().map(|cause| cause["summary"].as_str().unwrap());
        format!("{}: {}", revision["kind"].as_str().unwrap(), causes.collect::<Vec<_>>().join(" or "))
    };
    sandbox.words(&format!("state log {words} --json")).ok().json().as_array().unwrap().iter().map(told).collect()
}

#[test]
fn a_resource_is_followed_through_renames_by_any_of_its_names() {
    let sandbox = after(&[
        "state set web /inputs/size m --string",
        "state rename web api",
        "state protect db",
        "state taint api",
        "state set api /inputs/size l --string",
    ]);
    let whole = [
        "changed: set /inputs/size in api",
        "changed: taint api",
        "renamed: rename web to api",
        "changed: set /inputs/size in web",
        "oldest: ",
    ];
    assert_eq!(story(&sandbox, "api"), whole);
    assert_eq!(story(&sandbox, "web"), whole);
    assert_eq!(story(&sandbox, "api -n 2"), whole[..2]);

    let sizes = sandbox.words("state log api /inputs/size --json").ok().json();
    let values = |it: &Value| json!([it["properties"][0]["before"], it["properties"][0]["after"]]);
    assert_eq!(
        Value::from_iter(sizes.as_array().unwrap().iter().map(values)),
        json!([["m", "l"], ["s", "m"], [null, "s"]])
    );
    assert!(sizes[0]["causes"][0]["author"].as_str().unwrap().contains('@'));
    sandbox.words("state log api").ok().says("> web -> api").says(r#"~ /inputs/size: "m" -> "l""#);
    sandbox.words("state log api /inputs/none").ok().says("No version of api has /inputs/none");
    sandbox.words("state log nothing").code(1).says("no resource matches nothing");
}

#[test]
fn a_name_that_was_taken_over_does_not_bring_its_former_owners_past() {
    let sandbox = after(&["state protect web", "state rename web old", "state rename db web"]);
    assert_eq!(story(&sandbox, "web"), ["renamed: rename db to web", "oldest: "]);
}

#[test]
fn a_forgotten_resource_has_a_past_and_a_write_without_a_record_is_not_blamed_on_ours_alone() {
    let sandbox = after(&["state delete db", "state taint web"]);
    assert_eq!(story(&sandbox, "db"), ["forgotten: delete db", "oldest: "]);
    sandbox.edit_deployment("dev", |deployment| deployment["resources"][1]["inputs"]["size"] = json!("xl"));
    assert_eq!(story(&sandbox, "web /inputs/size")[0], "changed: taint web or a write that left no record");
}

#[test]
fn pulumis_updates_are_blamed_too() {
    let sandbox = Sandbox::new();
    let example = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/shop/state/.pulumi");
    sandbox.program("cp").args(["-R".as_ref(), example.as_os_str(), sandbox.backend().as_os_str()]).ok();
    assert!(story(&sandbox, "jobs")[0].starts_with("oldest: Pulumi's update"));
}

#[test]
#[ignore = "needs the Pulumi CLI"]
fn a_real_update_is_told_from_our_edits() {
    let sandbox = Sandbox::fixture("healthy");
    sandbox.fill_cloud();
    sandbox.up("update").ok();
    sandbox.words("state rename web api").ok();
    sandbox.words("state set api /inputs/image web:3 --string --yes").ok();
    let story = story(&sandbox, "api /inputs/image");
    assert_eq!(story[0], "changed: set /inputs/image in api");
    assert!(story[1].contains(": Pulumi's update") && !story[1].contains(" or "), "{story:?}");
}

#[test]
fn a_value_that_became_secret_is_masked_in_its_past_too() {
    let sandbox = after(&["state set db /inputs/pin hunter2 --string --secret"]);
    // Pulumi's own copies are never sealed.
    let earlier = State::new().custom("db").input("pin", "hunter1").checkpoint();
    sandbox.write(sandbox.stored("history/shop/dev/dev-1000000000000000000.checkpoint.json"), earlier);
    for words in ["state log db", "state log db /inputs --json", "state log db /inputs/pin"] {
        sandbox.words(words).passphrase().ok().says("[secret]").never_says("hunter").never_says("plain-at-first");
    }
    sandbox.words("state log db /inputs/pin --show-secrets").passphrase().ok().says("hunter1").says("hunter2");
}

#[test]
fn a_diff_can_be_narrowed_and_then_goes_back_to_the_last_change_of_the_selection() {
    let sandbox = after(&["state rename web api", "state protect db"]);
    for name in ["api", "a*"] {
        sandbox
            .words(&format!("state diff --only {name} --exit-code"))
            .code(10)
            .says("web -> api")
            .never_says("protect");
    }
    sandbox.words("state diff --only web").ok().says("web -> api");
    sandbox.words("state diff bak --only api --exit-code").ok().says("no differences");
    sandbox.words("state diff --only nothing").code(1).says("no resource matches nothing");
}
