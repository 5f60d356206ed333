//! Export and import.

use crate::support::{Sandbox, State};

fn two() -> State {
    State::new().custom("kept").custom("forgotten")
}

fn one() -> State {
    State::new().custom("kept")
}

/// pulumi/pulumi#6060
#[test]
fn either_envelope_is_imported_and_nothing_else() {
    for text in [one().export(), one().checkpoint(), one().minified().export()] {
        let sandbox = Sandbox::with(&two());
        sandbox.suture(["stack", "import"]).stdin(text).ok().says("Import complete");
        assert_eq!(sandbox.checkpoint_text("dev"), one().checkpoint());
    }
    let sandbox = Sandbox::with(&two());
    for text in ["", "{}", r#"{"version":3}"#, &one().deployment().to_string()] {
        sandbox.suture(["stack", "import", "--force"]).stdin(text).code(1).says("cannot import standard input");
    }
    assert_eq!(sandbox.checkpoint_text("dev"), two().checkpoint());
}

/// pulumi/pulumi#984
#[test]
fn another_stacks_state_needs_rewriting() {
    for other in ["prod", "mall/dev"] {
        let state = |stack| State::of(stack).provider("P", "1").custom("A").uses("P");
        let sandbox = Sandbox::with(&two());
        let import = || sandbox.suture(["stack", "import"]).stdin(state(other).export());
        import().args(["--force"]).code(1).says("--rewrite-urns");
        assert_eq!(sandbox.checkpoint_text("dev"), two().checkpoint());
        import().args(["--rewrite-urns"]).ok();
        assert_eq!(sandbox.checkpoint_text("dev"), state("dev").checkpoint());
    }
}

/// pulumi/pulumi#1012
#[test]
fn what_is_added_and_forgotten_is_shown_before_the_question() {
    let sandbox = Sandbox::with(&two());
    sandbox.write("new.json", one().custom("added").export());
    let mut terminal = sandbox.suture(["stack", "import", "--file", "new.json"]).terminal();
    terminal.expect("Write this change?").send("n\r").finish().code(1).says("forgotten").says("added");
    assert_eq!(sandbox.checkpoint_text("dev"), two().checkpoint());
}

/// pulumi/pulumi#3600
#[test]
fn an_import_whose_base_has_changed_is_refused() {
    let sandbox = Sandbox::with(&two());
    let export = || sandbox.suture(["stack", "export"]).ok().stderr.split_whitespace().last().unwrap().to_owned();
    let import = |hash: &str| sandbox.suture(["stack", "import", "--if-unchanged", hash]).stdin(one().export());
    let stale = export();
    sandbox.suture(["state", "protect", "forgotten"]).ok();
    import(&stale).code(75).says("has changed");
    assert_eq!(sandbox.names("dev").len(), 3);
    import(&export()).ok();
    assert_eq!(sandbox.names("dev").len(), 2);
}

#[test]
fn pending_operations_are_cleared_unless_kept() {
    let interrupted = one().custom("new").pending("creating");
    let sandbox = Sandbox::with(&two());
    sandbox.suture(["stack", "import", "--keep-pending"]).stdin(interrupted.export()).ok();
    assert_eq!(sandbox.checkpoint_text("dev"), interrupted.checkpoint());
    sandbox.suture(["stack", "import"]).stdin(interrupted.export()).ok().says(&interrupted.urn("new"));
    assert_eq!(sandbox.checkpoint_text("dev"), one().checkpoint());
}

#[test]
fn new_errors_and_a_damaged_file_need_force() {
    let broken = one().custom("B").depends_on(["gone"]);
    let sandbox = Sandbox::with(&two());
    sandbox.suture(["stack", "import"]).stdin(broken.export()).code(1).says("1 new error");
    sandbox.suture(["stack", "import", "--force"]).stdin(broken.export()).ok().says("new error");

    let backup = sandbox.checkpoint_path("dev").with_added_extension("bak");
    sandbox.write_checkpoint("dev", "{\"version\": 3, \"chec");
    sandbox.suture(["stack", "import"]).stdin(one().export()).code(1).says("--force");
    sandbox.suture(["stack", "import", "--force"]).stdin(one().export()).ok();
    assert_eq!(sandbox.checkpoint_text("dev"), one().checkpoint());
    assert_eq!(sandbox.read(backup), two().checkpoint(), "the last good copy stays");
    sandbox.suture(["stack", "import", "--force", "-s", "typo"]).stdin(one().export()).code(6);
}

#[test]
fn an_export_loses_nothing_and_goes_back_unchanged() {
    let sandbox = Sandbox::fixture("healthy");
    let odd = sandbox.checkpoint_text("dev").replacen(
        "\"custom\": true,",
        "\"custom\": true,\n                    \"future\": 1.0,",
        1,
    );
    sandbox.write_checkpoint("dev", &odd);
    sandbox.suture(["stack", "export", "--file", "dev.json"]).ok();
    assert!(sandbox.read("dev.json").contains("\"future\": 1.0,"));
    sandbox.suture(["state", "delete", "jobs"]).ok();
    sandbox.suture(["stack", "import", "--file", "dev.json"]).ok();
    assert_eq!(sandbox.checkpoint_text("dev"), odd);

    let export = Sandbox::fixture("legacy-layout").suture(["stack", "export", "-s", "never-deployed"]).ok().json();
    assert_eq!(export, serde_json::json!({ "version": 3, "deployment": null }));
}
