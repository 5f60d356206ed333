use serde_json::json;

use super::{column, things};
use crate::support::{Sandbox, State, secret};

#[test]
fn references_that_follow_a_rename_are_only_counted() {
    let state = (0..5).fold(things("A"), |state, n| state.custom(&format!("user{n}")).depends_on(["A"]));
    let expected = "\
organization/shop/dev: 7 resources, 1 renamed
  > A -> Z (demo:index:Thing, id id-A)
  references follow in 5 resources
This was a dry run. Nothing was written.
";
    assert_eq!(Sandbox::with(&state).words("state rename A Z --dry-run").ok().stdout, expected);
}

/// pulumi/pulumi#1012.
#[test]
fn an_import_shows_what_it_forgets_before_it_asks() {
    let sandbox = Sandbox::with(&things("A B").protect());
    sandbox.write("new.json", things("A").input("token", secret(json!("swordfish"))).export());
    let before = sandbox.checkpoint_bytes("dev");
    let mut terminal = sandbox.words("stack import --file new.json --color never").passphrase().terminal();
    terminal.expect("- B").expect("is forgotten, though protected").expect("+ /inputs/token: [secret]");
    terminal.expect("Write this change?").send_line("n").finish().code(1);
    assert_eq!(sandbox.checkpoint_bytes("dev"), before);
}

#[test]
fn an_unasked_preview_is_short_and_starts_with_what_is_forgotten() {
    let many = |state: State| (0..40).fold(state, |state, n| state.custom(&format!("new{n}")));
    let sandbox = Sandbox::with(&things("A last"));
    sandbox.write("new.json", many(things("A")).export());
    sandbox.words("stack import --file new.json --dry-run").ok().says("+ new39").never_says("more");

    let written = sandbox.words("stack import --file new.json --json").ok();
    let lines: Vec<&str> = written.stderr.lines().collect();
    assert!(lines[1].starts_with("  - last") && lines[21].starts_with("  and 21 more"), "{written:?}");
    assert_eq!(written.json()["changes"][0]["entries"].as_array().unwrap().len(), 41);
}

#[test]
fn a_move_shows_on_both_stacks() {
    let sandbox = Sandbox::with(&things("A B")).and(&State::of("net"));
    let line = "state move --source dev --dest net A --dry-run";
    let shown = sandbox.words(line).ok().never_says("forgotten");
    shown.says("moves to organization/shop/net").says("comes from organization/shop/dev");
    let changes = sandbox.words(line).args(["--json"]).ok().json()["changes"].clone();
    let entries: Vec<_> = changes.as_array().unwrap().iter().map(|change| change["entries"][0].clone()).collect();
    assert_eq!(column(&entries, "id"), json!(["id-A", "id-A"]));
}
