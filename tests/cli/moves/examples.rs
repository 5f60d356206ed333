//! The programs in engine/examples, which write through the engine alone.

use suture_engine::Environment;

use crate::support::{NET_PASSPHRASE, PASSPHRASE, Sandbox};

#[expect(dead_code, reason = "the tests do not call `main`")]
#[path = "../../../engine/examples/move_between_keys.rs"]
mod move_between_keys;
#[expect(dead_code, reason = "the tests do not call `main`")]
#[path = "../../../engine/examples/rename.rs"]
mod rename;

fn environment(sandbox: &Sandbox) -> Environment {
    Environment::new(sandbox.project())
        .with("HOME", sandbox.path("home"))
        .with("PULUMI_BACKEND_URL", sandbox.backend_url())
        .with("PULUMI_CONFIG_PASSPHRASE", PASSPHRASE)
}

fn shown(sandbox: &Sandbox, stack: &str, passphrase: &str) -> String {
    sandbox.words(&format!("stack export --show-secrets -s {stack}")).key(passphrase).ok().stdout
}

#[test]
fn the_rename_example_leaves_no_old_urn_even_inside_a_secret() {
    let sandbox = Sandbox::fixture("healthy");
    let old = sandbox.resource("dev", "orders")["urn"].as_str().unwrap().to_owned();
    let new = old.replace("::orders", "::purchases");
    let (whole_old, whole_new) = (format!("{old}\""), format!("{new}\""));
    let in_secret = |urn: &str| format!("{urn}\\\"");
    sandbox
        .suture(["state", "set", "web", "/outputs/database", "--secret", "--yes"])
        .args([crate::support::reference(&old).to_string()])
        .passphrase()
        .ok();
    assert!(shown(&sandbox, "dev", PASSPHRASE).contains(&in_secret(&old)));

    rename::rename(environment(&sandbox), "dev", "orders", "purchases").unwrap();
    let state = shown(&sandbox, "dev", PASSPHRASE);
    assert!(state.contains(&whole_new) && state.contains(&in_secret(&new)));
    assert!(!state.contains(&whole_old) && !state.contains(&in_secret(&old)));
    sandbox.words("state verify").passphrase().ok();
}

#[test]
fn the_move_example_encrypts_secrets_with_the_other_key() {
    let sandbox = Sandbox::with_two_keys();
    move_between_keys::move_to(environment(&sandbox), "dev", "net", "net.txt", "orders").unwrap();

    assert!(!sandbox.names("dev").contains(&"orders".to_owned()));
    let state = shown(&sandbox, "net", NET_PASSPHRASE);
    assert!(state.contains("hunter2") && !state.contains("urn:pulumi:dev::"));
    sandbox.expect_nothing_confidential_on_disk();
}

#[test]
#[ignore = "needs Pulumi"]
fn pulumi_sees_no_changes_after_the_examples() {
    let sandbox = Sandbox::fixture("healthy");
    rename::rename(environment(&sandbox), "dev", "assets", "static").unwrap();
    sandbox.expect_no_changes("rename");

    sandbox.write("net.txt", NET_PASSPHRASE);
    let subnets = sandbox.words("stack output subnetIds").ok().stdout;
    move_between_keys::move_to(environment(&sandbox), "dev", "net", "net.txt", "core").unwrap();
    sandbox.pulumi(["config", "set", "subnetIds", subnets.trim()]).ok();
    sandbox.expect_no_changes("rename,app-only");
    sandbox.pulumi(["preview", "--expect-no-changes", "--diff", "-s", "net"]).step("net-only").key(NET_PASSPHRASE).ok();
}
