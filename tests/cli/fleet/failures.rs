//! Failures with `--json`.

use serde_json::json;

use crate::support::Sandbox;

#[test]
fn a_failure_is_one_object_with_a_code() {
    let sandbox = Sandbox::fixture("healthy");
    sandbox.write("broken.json", "{");
    for (line, exit, code) in [
        ("state rename --no-such-flag", 2, "usage"),
        ("state protect", 2, "usage"),
        ("state list -s nowhere", 6, "no-such-stack"),
        ("state get nothing", 1, "no-such-resource"),
        ("state get worker-*", 1, "ambiguous"),
        ("state protect worker-*", 1, "needs-confirmation"),
        ("state delete web", 1, "has-dependents"),
        ("state delete orders-db --keep-dependents", 1, "protected"),
        ("state unset jobs /type --yes", 1, "new-errors"),
        ("state get orders-db --show-secrets", 1, "no-passphrase"),
        ("state list --state-file broken.json", 1, "unreadable"),
        ("state drift", 1, "pulumi"),
    ] {
        let error =
            sandbox.words(line).args(["--json"]).env("PATH", "").code(exit).says("error: ").json()["error"].take();
        assert_eq!((&error["code"], &error["exitCode"]), (&json!(code), &json!(exit)), "{line}");
        assert!(error["message"].as_str().is_some_and(|message| !message.is_empty()), "{line}");
    }
    let wrong = sandbox.words("stack output --show-secrets -j").env("PULUMI_CONFIG_PASSPHRASE", "wrong");
    assert_eq!(wrong.code(1).json()["error"]["code"], "wrong-passphrase");

    sandbox.place_foreign_lock("dev");
    let error = sandbox.words("state taint jobs --json").code(75).json()["error"].take();
    assert_eq!((&error["code"], &error["aftermath"]), (&json!("locked"), &json!("Nothing was written.")));
}

#[test]
fn a_usage_error_in_json_repeats_no_value() {
    let outcome = Sandbox::new().words("state set web /inputs/a my hunter2 --json").code(2).never_says("hunter2");
    assert_eq!(outcome.json()["error"]["code"], "usage");
}
