//! `state set`, `unset` and `patch`.

use serde_json::json;

use super::files_holding;
use crate::support::{Sandbox, State, reveal, secret, utf16};

/// pulumi/pulumi-cloudflare#1284
#[test]
fn an_output_of_the_wrong_shape_is_removed_across_a_selection() {
    let state = |is_broken: bool| {
        let thing = |state: State, name: &str| {
            let state = state.custom(name).output("kept", 1);
            if is_broken { state.output("x", json!([])) } else { state }
        };
        thing(thing(State::new(), "A"), "B")
            .custom("C")
            .custom("other")
            .of_type("demo:index:Other")
            .output("x", json!([]))
    };
    let sandbox = Sandbox::with(&state(true));
    let unset = || sandbox.suture(["state", "unset", "*", "/outputs/x", "--type", "demo:index:Thing"]);
    unset().code(1).says("--yes");
    unset().args(["--yes"]).ok().says("Removed /outputs/x from 2 resources");
    assert_eq!(sandbox.checkpoint_text("dev"), state(false).checkpoint());
    unset().args(["--yes"]).ok().says("no selected resource has /outputs/x");
}

/// pulumi/pulumi-azure#2134
#[test]
fn one_value_is_set_and_every_other_byte_stays() {
    let sandbox = Sandbox::fixture("healthy");
    let before = sandbox.checkpoint_text("dev");
    sandbox.suture(["state", "set", "web", "/outputs/__meta", r#"{"schema_version":"2"}"#, "--string", "--yes"]).ok();
    assert_eq!(sandbox.resource("dev", "web")["outputs"]["__meta"], r#"{"schema_version":"2"}"#);
    sandbox.suture(["state", "unset", "web", "/outputs/__meta", "--yes"]).ok();
    assert_eq!(sandbox.checkpoint_text("dev"), before);
}

/// pulumi/pulumi-cloudflare#498
#[test]
fn a_rotated_token_comes_from_stdin_stays_secret_and_is_never_shown() {
    let sandbox = Sandbox::with(&State::new().provider("P", "1").input("token", secret(json!("old-token"))));
    let set = || sandbox.suture(["state", "set", "P", "/inputs/token", "-", "--yes"]).stdin("new-token\n");
    set().passphrase().code(1).says("--string").never_says("new-token");
    set().args(["--string"]).code(1).says("PULUMI_CONFIG_PASSPHRASE").never_says("new-token");
    set().args(["--string"]).passphrase().ok().never_says("new-token").never_says("old-token");

    assert_eq!(reveal(&sandbox.resource("dev", "P")["inputs"]["token"]), "new-token");
    assert!(files_holding(&sandbox, "new-token").is_empty());
}

#[test]
fn a_value_from_a_utf_16_file_is_encrypted_on_request() {
    let sandbox = Sandbox::with(&State::new().custom("A"));
    sandbox.write("value.json", utf16("{\"clé\": 1}\r\n"));
    let set = |pointer: &str| {
        sandbox.suture(["state", "set", "A", pointer, "--file", "value.json", "--secret", "--yes"]).passphrase()
    };
    set("/inputs").code(1).says("can be a secret");
    set("/inputs/settings").ok().never_says("clé");
    assert_eq!(reveal(&sandbox.resource("dev", "A")["inputs"]["settings"]), json!({"clé": 1}));
}

#[test]
fn a_patch_is_all_or_nothing() {
    let sandbox = Sandbox::with(&State::new().custom("A").input("size", 1).custom("B").input("size", 2));
    let operations = json!([
        {"op": "test", "path": "/inputs/size", "value": 1.0},
        {"op": "move", "from": "/inputs/size", "path": "/inputs/tier"},
    ]);
    let patch = |selector: &str| {
        sandbox.suture(["state", "patch", selector, "-", "--type", "demo:*", "--yes"]).stdin(operations.to_string())
    };
    let before = sandbox.snapshot();
    patch("*").code(1).says("B: the test of /inputs/size failed").says("Nothing was written");
    assert_eq!(sandbox.snapshot(), before);
    patch("A").ok();
    assert_eq!(sandbox.resource("dev", "A")["inputs"], json!({"tier": 1}));
}

#[test]
fn a_new_urn_is_followed_and_a_new_fault_is_refused() {
    let state = |name: &str| State::new().custom(name).id("1").custom("B").depends_on([name]);
    let sandbox = Sandbox::with(&state("A"));
    let set = |name: &str, pointer: &str, value: &str| sandbox.suture(["state", "set", name, pointer, value, "--yes"]);
    set("B", "/protcet", "true").code(1).says("the nearest is `protect`");
    set("B", "/protect", "-1").code(1).says("must be true or false");
    set("B", "inputs.size", "1").code(2).says("JSON pointer");
    set("A", "/urn", &state("Z").urn("Z")).args(["--string"]).ok();
    assert_eq!(sandbox.checkpoint_text("dev"), state("Z").checkpoint());
}

#[test]
#[ignore = "needs Pulumi"]
fn pulumi_reads_a_secret_that_was_changed_from_inside() {
    let sandbox = Sandbox::fixture("healthy");
    let owner =
        sandbox.resources("dev").into_iter().find(|resource| resource["inputs"].get("admin").is_some()).unwrap();
    let urn = owner["urn"].as_str().unwrap();
    sandbox.suture(["state", "set", urn, "/inputs/admin/user", "root-2", "--string", "--yes"]).passphrase().ok();
    sandbox.pulumi(["stack", "export", "--show-secrets"]).ok().says("root-2").says("5678");
}

#[test]
fn a_value_is_not_emptied_by_standard_input_that_brings_nothing() {
    let sandbox = Sandbox::with(&State::new().custom("A").input("token", "old"));
    let set = "set A /inputs/token - --string --yes";
    sandbox.words(&format!("state {set}")).stdin("").code(1).says("standard input is empty");
    sandbox.words("state apply - --yes").stdin(set).code(2).says("line 1").says("only once");
    sandbox.write("twice.plan", format!("{set}\n{set}\n"));
    sandbox.words("state apply twice.plan --yes").stdin("new").code(2).says("line 2").says("only once");
    assert_eq!(sandbox.resource("dev", "A")["inputs"]["token"], "old");

    sandbox.words(&format!("state {set}")).stdin("\n").ok();
    assert_eq!(sandbox.resource("dev", "A")["inputs"]["token"], "");
}

#[test]
fn pasted_ciphertext_is_checked_or_refused() {
    let sandbox = Sandbox::with(&State::new().custom("A"));
    let set = |value| sandbox.words("state set A /inputs/token --yes").args([secret(json!(value)).to_string()]);
    let before = sandbox.snapshot();
    set("one").code(1).says("cannot check that Pulumi can open 1 new secret").says("--leave-secrets");
    set("one").args(["--open-secrets"]).code(1).says("passphrase");
    assert_eq!(sandbox.snapshot(), before);
    set("one").args(["--leave-secrets"]).ok().says("did not check");
    set("two").passphrase().ok().never_says("did not check");
}
