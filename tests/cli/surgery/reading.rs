//! Listing, showing and verifying.

use serde_json::json;

use crate::support::{Sandbox, State, plaintext, secret};

#[test]
fn the_tree_shows_every_entry_once() {
    let state = State::new()
        .component("C")
        .custom("db")
        .parent("C")
        .protect()
        .custom("web")
        .custom("web")
        .id("old")
        .pending_delete()
        .custom("orphan")
        .parent("gone")
        .custom("cache")
        .pending("creating");
    let listed = Sandbox::with(&state).suture(["state", "list"]).ok().says("has 1 integrity error");
    insta::assert_snapshot!(listed.stdout, @"
    shop-dev  pulumi:pulumi:Stack
    ├─ C  demo:index:Group
    │  └─ db  demo:index:Thing  id-db  protected
    ├─ web  demo:index:Thing  id-web
    └─ web  demo:index:Thing  old  awaits deletion
    orphan  demo:index:Thing  id-orphan
    pending: creating cache
    ");
    let cycle = State::new().component("C").parent("D").component("D").parent("C");
    assert_eq!(Sandbox::with(&cycle).suture(["state", "list"]).ok().stdout.lines().count(), 3);
}

/// pulumi/pulumi#2383
#[test]
fn an_invalid_state_is_listed_and_shown_without_a_key() {
    let state = State::new()
        .custom("A")
        .input("password", secret(json!("hunter2")))
        .input("__meta", 1)
        .uses("gone")
        .component("C");
    let sandbox = Sandbox::with(&state);
    let listed = sandbox.suture(["state", "list", "--type", "*Thing", "--json"]).ok().json();
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["name"]), (1, &json!("A")));
    assert_eq!(
        sandbox.suture(["state", "get", "A", "--output", "json"]).ok().json(),
        json!({ "urn": state.urn("A"), "id": "id-A", "type": "demo:index:Thing", "inputs": { "password": "[secret]" }, "outputs": {} })
    );
    assert_eq!(
        sandbox.suture(["state", "get", "A"]).ok().json()["inputs"],
        json!({ "password": "[secret]", "__meta": 1 })
    );
}

/// pulumi/pulumi#20004
#[test]
fn a_urn_that_the_shell_cut_is_recognised() {
    let state = State::new().component("C").custom("A").parent("C");
    let sandbox = Sandbox::with(&state);
    let through_shell = format!("\"$0\" state get \"{}\"", state.urn("A"));
    let outcome = sandbox.program("sh").args(["-c", &through_shell, env!("CARGO_BIN_EXE_suture")]).code(1);
    outcome.says("single quotes").says(&format!("did you mean '{}'?", state.urn("A")));
    sandbox.suture(["state", "get", &state.urn("A")["urn:".len()..]]).ok();
}

#[test]
fn verify_prints_all_findings_with_fixes_that_find_the_same_stack() {
    let sandbox = Sandbox::with(&State::new())
        .and(&State::of("prod").custom("A").uses("P").custom("B").uses("P").set("protcet", true));
    insta::assert_snapshot!(sandbox.suture(["state", "verify", "-s", "prod"]).code(10).stdout, @"
    error[missing-provider]: urn:pulumi:prod::shop::pulumi:providers:demo::P::1, the provider of A and 1 other resource, is not in the state
       at /checkpoint/latest/resources/1/provider
      fix suture state repair -s prod

    warning[misspelt-key]: Pulumi ignores `protcet`; is it meant to be `protect`?
       at /checkpoint/latest/resources/2/protcet
      fix suture state edit urn:pulumi:prod::shop::demo:index:Thing::B -s prod

    organization/shop/prod is not valid: 3 resources, 1 error, 1 warning
    ");
    let verdict = sandbox.suture(["state", "verify", "-s", "prod", "--json"]).code(10).json();
    let keys: Vec<&String> = verdict["findings"][0].as_object().unwrap().keys().collect();
    assert_eq!(keys, ["code", "severity", "urn", "pointer", "message", "fix"]);
    assert_eq!(sandbox.suture(["state", "verify", "--json"]).ok().json(), json!({ "valid": true, "findings": [] }));
    sandbox.suture(["state", "verify", "--all-stacks"]).code(10).says("shop/dev is valid");
}

#[test]
fn the_fix_of_each_warning_removes_it() {
    let plaintext = plaintext("hunter2");
    let stack = || State::new().component("C").custom("A").parent("C");
    let states = [
        ("shared-id", stack().custom("A").parent("C").pending_delete().protect()),
        ("alias-collision", stack().custom("B").set("aliases", ["@A"])),
        ("ignored-policy", stack().set("ignoreChanges", ["tags", "policy"])),
        ("plaintext-secret", stack().output("password", plaintext)),
    ];
    let binaries = std::path::Path::new(env!("CARGO_BIN_EXE_suture")).parent().unwrap();
    for (code, state) in states {
        let sandbox = Sandbox::with(&state);
        sandbox.suture(["state", "get", "A"]).run().never_says("hunter2");
        let verdict = sandbox.suture(["state", "verify", "--strict", "--json"]).code(10).never_says("hunter2").json();
        assert_eq!(verdict["findings"][0]["code"], code);
        let fix = sandbox.program("/bin/sh").args(["-c", verdict["findings"][0]["fix"].as_str().unwrap()]);
        fix.env("PATH", binaries).env("PULUMI_OPTION_YES", "true").passphrase().ok();
        sandbox.suture(["state", "verify", "--strict"]).ok();
    }
}

#[test]
#[ignore = "needs Pulumi"]
fn the_fix_for_missing_outputs_reads_them_from_the_cloud() {
    let sandbox = Sandbox::fixture("healthy");
    sandbox.fill_cloud();
    let outputs = sandbox.resource("dev", "jobs")["outputs"].clone();
    sandbox.words("state unset jobs /outputs --yes").ok();
    let verdict = sandbox.words("state verify --json --backend").args([sandbox.backend_url()]).ok().json();
    assert_eq!(verdict["findings"][0]["code"], "missing-outputs");
    let fix = shlex::split(verdict["findings"][0]["fix"].as_str().unwrap()).unwrap();
    sandbox.suture(&fix[1..]).args(["--yes"]).env_remove("PULUMI_BACKEND_URL").with_pulumi().ok();
    assert_eq!(sandbox.resource("dev", "jobs")["outputs"], outputs);
}

#[test]
fn a_stored_export_and_a_broken_sidecar_are_errors() {
    let sandbox = Sandbox::with(&State::new());
    sandbox.write_checkpoint("dev", State::new().export());
    sandbox.write(sandbox.checkpoint_path("dev").with_added_extension("attrs"), "");
    sandbox.suture(["state", "verify"]).code(10).says("[wrong-envelope]").says("[bad-sidecar]");
}

#[test]
fn text_from_a_state_is_only_ever_data() {
    let name = "x\u{1b}[2J\"; $(touch pwned)";
    let sandbox = Sandbox::with(&State::new().output("ok", name).output(name, 1).custom(name).depends_on(["gone"]));
    for arguments in [
        &["state", "list"][..],
        &["state", "list", "-u"],
        &["state", "verify"],
        &["stack", "-u"],
        &["stack", "graph", "-"],
    ] {
        sandbox.suture(arguments).run().says("[2J").never_says("\u{1b}");
    }
    sandbox
        .suture(["stack", "graph", "-", "--short-node-name"])
        .ok()
        .says(r#"[label="x\\u{1b}[2J\"; $(touch pwned)"];"#);

    let script = sandbox.suture(["stack", "output", "--shell"]).ok().says("left out").stdout + "printf %s \"$ok\"";
    assert_eq!(sandbox.program("sh").args(["-c", &script]).ok().stdout, name);
    assert!(!sandbox.project().join("pwned").exists());
}

#[test]
fn the_graph_has_both_kinds_of_edge() {
    let sandbox = Sandbox::with(&State::new().custom("A").custom("B").depends_on(["A"]));
    sandbox.suture(["stack", "graph", "stack.dot", "--short-node-name"]).ok();
    insta::assert_snapshot!(sandbox.read("stack.dot"), @r##"
    strict digraph {
        Resource0 [label="shop-dev"];
        Resource1 [label="A"];
        Resource1 -> Resource0 [color="#AA6639"];
        Resource2 [label="B"];
        Resource1 -> Resource2 [color="#246C60"];
        Resource2 -> Resource0 [color="#AA6639"];
    }
    "##);
}

#[test]
fn stacks_are_found_as_pulumi_finds_them() {
    let mut sandbox = Sandbox::fixture("stack-reference").and(&State::of("prod"));
    sandbox.unset_env("PULUMI_STACK");
    sandbox.suture(["stack"]).code(1).says("no stack is selected");
    sandbox.suture(["stack", "select", "typo"]).code(6);
    sandbox.suture(["stack", "select", "dev"]).ok();
    sandbox.write("nested/folder/file", "");
    assert_eq!(sandbox.suture(["stack", "output", "serverId"]).cwd("nested/folder").ok().stdout, "server-695021ed\n");
    sandbox.suture(["stack", "--show-urns", "-C", "shop"]).cwd("..").ok().says("Queue::jobs").says("[secret]");

    sandbox.write_checkpoint("prod", "");
    let listed = sandbox.suture(["stack", "ls", "--all", "--json"]).ok().says("it is empty").json();
    let names =
        listed.as_array().unwrap().iter().map(|stack| (stack["name"].as_str().unwrap(), stack["current"] == true));
    assert_eq!(names.collect::<Vec<_>>(), [("dev", true), ("organization/consumer/dev", false), ("prod", false)]);
    sandbox.suture(["stack", "-s", "shop/dev"]).code(1).says("write organization/shop/dev");
    sandbox.suture(["stack", "-s", "dev"]).cwd("..").code(1).says("organization/PROJECT/dev");
}
