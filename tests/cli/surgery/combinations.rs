//! Guards that must hold where one command meets another.

use serde_json::json;

use crate::support::{SIGNATURE, Sandbox, State};

#[test]
fn with_a_state_file_no_command_writes_to_the_backend() {
    let sandbox = Sandbox::fixture("two-passphrases");
    sandbox.suture(["stack", "export", "--file", "loose.json"]).ok();
    sandbox.write("plan", "pulumi state delete -s dev jobs --yes\n");
    let before = sandbox.snapshot();
    for arguments in
        [&["state", "apply", "plan"][..], &["stack", "init", "new"], &["state", "move", "jobs", "--dest", "net"]]
    {
        sandbox
            .suture(arguments)
            .args(["--state-file", "loose.json", "--yes"])
            .passphrase()
            .code(2)
            .says("--state-file");
    }
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn repair_does_not_take_back_one_side_of_a_transaction_unasked() {
    let moving = &["state", "move", "jobs", "--dest", "net"][..];
    for (arguments, stack, hazard) in [
        (moving, "net", "in two stacks or in none"),
        (moving, "dev", "in two stacks or in none"),
        (&["stack", "rename", "other"], "dev", "in two stacks or in none"),
        (&["stack", "change-secrets-provider", "passphrase"], "dev", "another key"),
    ] {
        let sandbox = Sandbox::fixture("two-passphrases");
        sandbox.suture(arguments).args(["--yes"]).passphrase().stdin("new\n").ok();
        if sandbox.checkpoint_path(stack).exists() {
            sandbox.write_checkpoint(stack, "");
        }
        let before = sandbox.snapshot();
        sandbox.suture(["state", "repair", "--yes", "-s", stack]).code(10).says(hazard);
        assert_eq!(sandbox.snapshot(), before);
    }
}

#[test]
fn a_plan_fails_the_check_if_its_repair_leaves_errors() {
    let sandbox = Sandbox::with(&State::new().custom("A").uses("gone"));
    let apply = |plan: &str| sandbox.suture(["state", "apply", "-", "--yes"]).stdin(plan);
    apply("repair\n").code(10);
    apply("repair\ndelete A\n").ok();
    sandbox.write_checkpoint("dev", "");
    std::fs::remove_dir_all(sandbox.stored("suture")).unwrap();
    std::fs::remove_file(sandbox.checkpoint_path("dev").with_added_extension("bak")).unwrap();
    apply("repair\n").code(10);
}

#[test]
fn no_edit_writes_a_secret_that_pulumi_cannot_read() {
    let sandbox = Sandbox::fixture("two-passphrases");
    let before = sandbox.snapshot();
    let foreign = sandbox.resource("net", "shop-net")["outputs"]["apiKey"].to_string();
    let set = |value: &str| sandbox.suture(["state", "set", "web", "/inputs/x", value, "--yes"]).passphrase();
    set(&foreign).code(1).says("does not open with this key");
    set(&json!({ SIGNATURE: "unknown" }).to_string()).args(["--secret"]).code(1).says("cannot read");

    let editor = "sed -i s,v1:[A-Za-z0-9+/]*:,v1:AAAAAAAAAAAAAAAA:,";
    let edit = sandbox.suture(["state", "edit", "orders-db", "--yes", "--editor", editor]);
    edit.passphrase().code(1).says("does not open with this key").says("--resume");

    let export = sandbox.suture(["stack", "export", "--show-secrets"]).passphrase().ok().stdout;
    let unquoted = export.replace(r#""\"hunter2\"""#, r#""hunter3""#);
    sandbox
        .suture(["stack", "import", "--force"])
        .stdin(unquoted)
        .passphrase()
        .code(1)
        .says("keeps its quotes")
        .never_says("hunter3");
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn the_journal_has_no_hash_of_a_plan_that_sets_a_secret() {
    let sandbox = Sandbox::fixture("healthy");
    sandbox.suture(["state", "apply", "-", "--yes"]).stdin("set orders-db /inputs/password 1234\n").passphrase().ok();
    let records = sandbox.journal_files(".json");
    assert!(!sandbox.read(&records[0]).contains("\"plan\""));
}

#[test]
fn an_import_empties_a_stack_only_with_consent() {
    let sandbox = Sandbox::fixture("legacy-layout");
    let import = || sandbox.suture(["stack", "import", "--file"]).args([sandbox.checkpoint_path("never-deployed")]);
    import().code(1).says("--yes");
    assert_eq!(sandbox.resources("dev").len(), 22);
    import().args(["--yes"]).ok();
    assert!(sandbox.resources("dev").is_empty());
}
