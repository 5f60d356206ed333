use serde_json::json;

use super::{column, log, name_of, record_run, things};
use crate::support::{Sandbox, State, fixture_path, plaintext, secret};

fn holding(value: serde_json::Value) -> State {
    State::new().custom("A").input("token", value)
}

#[test]
fn without_arguments_it_shows_the_last_change() {
    let sandbox = Sandbox::with(&things("A B"));
    sandbox.words("state diff --exit-code").ok().says("no differences");
    record_run(&sandbox, 1, &things("A"), "succeeded");
    record_run(&sandbox, 2, &things("A B"), "succeeded");
    sandbox.words("state diff").ok().says("+ B");
    sandbox.words("state rename A Z").ok();
    sandbox.words("state diff --exit-code").code(10).says("> A -> Z").never_says("+ B");
}

/// pulumi/pulumi#687.
#[test]
fn any_two_versions_files_or_stacks_can_be_compared() {
    let sandbox = Sandbox::with(&things("A B C")).and(&State::of("prod").custom("A").custom("B").id("other"));
    record_run(&sandbox, 1, &things("A"), "succeeded");
    record_run(&sandbox, 2, &things("A B"), "succeeded");
    let rows = log(&sandbox);
    let (second, first) = (name_of(&rows[1]), name_of(&rows[2]));
    sandbox.words(&format!("state diff {first} {second}")).ok().says("+ B").never_says("+ C");
    sandbox.words(&format!("state diff -s prod dev@{second} dev")).ok().says("+ C").never_says("+ B");

    sandbox.write("same.json", things("A B C").minified().export());
    sandbox.words("state diff same.json --exit-code").ok().says("same.json -> dev: no differences");
    sandbox.words("state diff live -").stdin(things("A B").export()).ok().says("- C").says("is forgotten");

    let stacks = sandbox.words("state diff dev prod").ok().says("dev::shop -> prod::shop").never_says(" A ");
    stacks.says(r#"/id: "id-B" -> "other"  ! id lost"#);
    sandbox.words("state diff nothing").code(1).says("there is no file or stack \"nothing\"");
}

#[test]
fn a_refactoring_by_hand_is_recognised_as_renames() {
    let sandbox = Sandbox::fixture("healthy");
    let after = fixture_path("after-refactor/.pulumi/stacks/shop/dev.json");
    let diff = sandbox.words("state diff --json live").args([after]).ok().json();
    let entries = diff["entries"].as_array().unwrap();
    let of_kind = |kind: &str| entries.iter().filter(|entry| entry["kind"] == kind).count();
    assert_eq!(["forgotten", "added", "renamed", "changed"].map(of_kind), [0, 1, 9, 0]);
}

#[test]
fn lost_protection_and_edges_stand_out() {
    let sandbox = Sandbox::with(&State::new().custom("A").input("size", 2).custom("B"));
    sandbox
        .write("old.json", State::new().custom("A").input("size", 1).custom("B").protect().depends_on(["A"]).export());
    let expected = "\
old.json -> dev: 3 resources, 2 changed
  ~ B (demo:index:Thing, id id-B)
      - /protect: true  ! protection lost
      - /dependencies: demo:index:Thing::A  ! edge lost
  ~ A (demo:index:Thing, id id-A)
      ~ /inputs/size: 1 -> 2
";
    assert_eq!(sandbox.words("state diff old.json").ok().stdout, expected);
    let diff = sandbox.words("state diff old.json --json").ok().json();
    assert_eq!(column(diff["entries"][0]["properties"].as_array().unwrap(), "loss"), json!(["protection", "edge"]));
    let resized = json!([{ "pointer": "/inputs/size", "kind": "changed", "before": 1, "after": 2 }]);
    assert_eq!(diff["entries"][1]["properties"], resized);
}

#[test]
fn no_side_gives_a_secret_away() {
    let sandbox = Sandbox::new();
    let forms =
        [plaintext("swordfish"), plaintext("swordfish-2"), secret(json!("swordfish")), json!([plaintext("swordfish")])];
    let mut pairs = vec![(json!("swordfish"), forms[2].clone()), (forms[0].clone(), json!("swordfish"))];
    pairs.extend(forms.iter().flat_map(|form| [(form.clone(), forms[1].clone()), (json!(null), form.clone())]));
    for (old, new) in pairs.into_iter().filter(|(old, new)| old != new) {
        sandbox.write("a.json", holding(old).export());
        sandbox.write("b.json", holding(new).export());
        for line in ["state diff a.json b.json", "state diff b.json a.json --json"] {
            sandbox.words(line).passphrase().ok().says("[secret]").never_says("swordfish").never_says("v1:");
        }
    }
}

#[test]
fn new_ciphertext_is_no_new_value_until_the_key_says_so() {
    let sandbox = Sandbox::with(&holding(secret(json!("one"))));
    sandbox.write("same.json", holding(secret(json!("one"))).export());
    sandbox.write("other.json", holding(secret(json!("two"))).export());
    sandbox.words("state diff same.json").ok().says("perhaps the same value").never_says("changed");
    sandbox.words("state diff same.json --exit-code").passphrase().ok().says("no differences");
    for line in ["state diff other.json", "stack import --file other.json --dry-run"] {
        sandbox.words(line).passphrase().ok().says("[secret] -> [secret]").never_says("perhaps").never_says("two");
    }
    sandbox.words("stack import --file same.json --dry-run").passphrase().ok().says("keep their values");
    sandbox.words("state diff same.json --show-secrets --exit-code").passphrase().ok().says("no differences");
    sandbox.words("state diff other.json --show-secrets").passphrase().ok().says(r#""two" -> "one""#);
    let wrong = sandbox.words("state diff other.json --show-secrets").env("PULUMI_CONFIG_PASSPHRASE", "no").code(1);
    assert_eq!(wrong.stdout, "");
}

#[test]
fn what_lies_outside_the_resources_is_compared_too() {
    let sandbox = Sandbox::with(&things("A B"));
    sandbox.write("old.json", things("B A C").pending("creating").export());
    sandbox.words("state taint A").ok();
    sandbox.edit_deployment("dev", |it| it["secrets_providers"]["state"]["salt"] = json!("v1:another"));
    let diff = sandbox.words("state diff old.json").ok().never_says("v1:");
    let diff = diff.says("- pending operation: creating C").says("changes for 1 resource");
    diff.says("~ /version: 3 -> 4").says(r#"+ /features: ["taint"]"#).says("~ /secrets_providers/state/salt");
}

#[test]
fn a_long_value_is_cut_around_the_difference_and_cannot_drive_the_terminal() {
    let text = |middle: &str| json!(format!("{}{middle}{}", "é".repeat(500), "z".repeat(500)));
    let sandbox = Sandbox::with(&holding(text("after")).custom("B\u{1b}[2J"));
    sandbox.write("old.json", holding(text("before")).export());
    let shown = sandbox.words("state diff old.json").ok().says("ébefore").says("éafter").never_says("\u{1b}");
    assert!(shown.stdout.chars().count() < 600, "{shown:?}");
}

#[test]
fn a_loose_file_is_compared_with_its_bak() {
    let sandbox = Sandbox::new();
    sandbox.write("dev.json", things("A").export());
    sandbox.words("state protect A --state-file dev.json").ok();
    sandbox.words("state diff --state-file dev.json").ok().says("+ /protect: true");
}
