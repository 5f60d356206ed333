//! Taking turns with the real Pulumi CLI.

use crate::support::{SIGNATURE, Sandbox, State};

#[test]
#[ignore = "needs the Pulumi CLI"]
fn a_deployed_stack_previews_clean_after_surgery() {
    let sandbox = Sandbox::deployed();
    sandbox.suture(["state", "rename", "assets", "static"]).ok();
    sandbox.suture(["state", "unprotect", "orders-db"]).ok();
    sandbox.suture(["state", "delete", "jobs"]).ok();
    sandbox.write("__main__.py", sandbox.read("__main__.py").replace("parent=data, protect=True", "parent=data"));

    assert!(sandbox.resource("dev", "orders-db")["protect"].is_null());
    sandbox.expect_no_changes("rename,delete");
    sandbox.up("rename,delete").ok();
    sandbox.suture(["state", "verify", "--strict"]).ok();
}

#[test]
#[ignore = "needs the Pulumi CLI"]
fn pulumi_is_refused_while_we_hold_the_lock() {
    let sandbox = Sandbox::fixture("healthy");
    let rename = sandbox.pause_at("get stacks/", sandbox.suture(["state", "rename", "assets", "static"])).unwrap();
    sandbox.up("").code(255).says("the stack is currently locked by 1 lock(s)");
    rename.resume().ok();
    sandbox.expect_no_changes("rename");
}

#[test]
#[ignore = "needs the Pulumi CLI"]
fn we_are_refused_while_pulumi_holds_the_lock() {
    let sandbox = Sandbox::fixture("healthy");
    let up = sandbox.hang("create", "create:cache");
    let before = sandbox.snapshot();
    sandbox.suture(["state", "rename", "assets", "static"]).code(75).says(&format!("(pid {})", up.id()));
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
#[ignore = "needs the Pulumi CLI"]
fn exports_and_selections_pass_in_both_directions() {
    let mut sandbox = Sandbox::fixture("gzip").and(&State::of("other"));
    let theirs = sandbox.pulumi(["stack", "export"]).ok();
    let ours = sandbox.suture(["stack", "export"]).ok();
    assert_eq!(ours.json(), theirs.json());
    sandbox.pulumi(["stack", "import"]).stdin(&ours.stdout).ok();
    sandbox.suture(["state", "delete", "jobs"]).ok();
    sandbox.suture(["stack", "import"]).stdin(&theirs.stdout).ok();
    sandbox.expect_no_changes("");

    for arguments in [&["stack", "output", "--json"][..], &["stack", "ls", "--json"]] {
        assert_eq!(sandbox.suture(arguments).ok().json(), sandbox.pulumi(arguments).ok().json(), "{arguments:?}");
    }
    sandbox.unset_env("PULUMI_STACK");
    sandbox.suture(["stack", "select", "other"]).with_pulumi().ok();
    assert_eq!(sandbox.pulumi(["stack", "--show-name"]).ok().stdout, "other\n");
    sandbox.pulumi(["stack", "select", "dev"]).ok();
    assert_eq!(sandbox.suture(["stack", "--show-name"]).ok().stdout, "dev\n");
}

#[test]
#[ignore = "needs the Pulumi CLI"]
fn verify_agrees_with_pulumi_on_each_kind_of_fault() {
    let stack = || State::new().without_key().provider("P", "1").custom("A").uses("P");
    let signed = |signature: &str| serde_json::json!({ SIGNATURE: signature });
    let states = [
        stack().custom("B").depends_on(["gone"]),
        stack().custom("B").depends_on(["C"]).component("C"),
        stack().custom("B").set("deletedWith", "@B"),
        stack().custom("B").uses("P#2"),
        stack().custom("B").uses("P#2").set("pendingReplacement", true),
        stack().custom("B").set("provider", "nonsense"),
        stack().custom("A").id("other"),
        stack().custom("A").id("other").pending_delete(),
        stack().component("C").id("1"),
        stack().custom("B").set("created", "yesterday"),
        stack().custom("B").set("protect", "yes"),
        stack().custom("B").set("protcet", true).set("aliases", ["@A"]),
        stack().custom("B").input("x", signed("unknown")),
        stack().custom("B").depends_on(["gone"]).pending("creating"),
    ];
    for state in states {
        let sandbox = Sandbox::with(&state);
        let is_accepted = sandbox.pulumi(["stack", "--show-urns"]).run().status.success();
        sandbox.suture(["state", "verify"]).code(if is_accepted { 0 } else { 10 });
    }
}
