//! The real Pulumi CLI on what moves and changes of key leave.

use serde_json::Value;

use crate::support::{NET_PASSPHRASE, PASSPHRASE, Sandbox};

/// An export with secrets shown, by Pulumi. Ours must hold the same resources' secrets.
#[track_caller]
fn plaintext(sandbox: &Sandbox, stack: &str, passphrase: &str) -> String {
    let arguments = ["stack", "export", "--show-secrets", "-s", stack];
    let [theirs, ours] = [sandbox.pulumi(arguments), sandbox.suture(arguments)].map(|run| {
        let export = run.key(passphrase).ok().stdout;
        let values = export.lines().filter_map(|line| line.trim().strip_prefix("\"plaintext\": "));
        values.map(|value| serde_json::from_str::<String>(value).unwrap()).collect::<Vec<_>>()
    });
    let parsed =
        |values: &[String]| values.iter().map(|value| serde_json::from_str(value).unwrap()).collect::<Vec<Value>>();
    assert_eq!(parsed(&ours), parsed(&theirs));
    theirs.join("\n")
}

#[test]
#[ignore = "needs Pulumi"]
fn a_stack_split_in_two_with_different_passphrases_previews_no_changes() {
    let sandbox = Sandbox::deployed();
    sandbox.write("net.txt", NET_PASSPHRASE);
    let subnets = sandbox.words("stack output subnetIds").ok().stdout;
    sandbox.words("state move --dest net --create-dest --dest-passphrase-file net.txt core --yes").passphrase().ok();

    assert!(plaintext(&sandbox, "net", NET_PASSPHRASE).contains("provider-token-123"));
    assert!(plaintext(&sandbox, "dev", PASSPHRASE).contains("hunter2"));
    sandbox.pulumi(["config", "set", "subnetIds", subnets.trim()]).ok();
    sandbox.expect_no_changes("app-only");
    sandbox.pulumi(["preview", "--expect-no-changes", "--diff", "-s", "net"]).step("net-only").key(NET_PASSPHRASE).ok();
}

#[test]
#[ignore = "needs Pulumi"]
fn moved_secrets_open_in_pulumi_and_a_merge_restores_the_stack() {
    let sandbox = Sandbox::deployed();
    sandbox.pulumi(["stack", "init", "data", "--no-select"]).key(NET_PASSPHRASE).ok();
    sandbox.write("data.txt", NET_PASSPHRASE);
    sandbox.words("state move --dest data --dest-passphrase-file data.txt orders --yes").passphrase().ok();
    let moved = plaintext(&sandbox, "data", NET_PASSPHRASE);
    assert!(moved.contains("hunter2") && moved.contains("urn:pulumi:data::") && !moved.contains("urn:pulumi:dev::"));

    sandbox.words("state move --source data --source-passphrase-file data.txt * --yes").passphrase().ok();
    sandbox.expect_no_changes("");
}

#[test]
#[ignore = "needs Pulumi"]
fn pulumi_deploys_a_stack_that_we_created_and_reads_it_under_a_new_key() {
    let sandbox = Sandbox::new();
    sandbox.words("stack init qa --copy-config-from dev").with_pulumi().ok();
    sandbox.up("").ok();
    sandbox.words("stack change-secrets-provider passphrase -s qa --yes").passphrase().stdin(NET_PASSPHRASE).ok();
    sandbox.pulumi(["preview", "--expect-no-changes", "-s", "qa"]).key(NET_PASSPHRASE).ok();
    sandbox.pulumi(["config", "get", "dbPassword", "-s", "qa"]).key(NET_PASSPHRASE).ok().says("hunter2");
}

#[test]
#[ignore = "needs Pulumi"]
fn pulumi_reads_a_sealed_state_its_sealed_history_and_a_mended_settings_file() {
    let sandbox = Sandbox::new();
    sandbox.words("stack init other --no-select").passphrase().ok();
    sandbox.words("stack init dev --no-select").passphrase().ok();
    sandbox.pulumi(["config", "set", "leaked", "s3cr3t-t0ken"]).ok();
    sandbox.up("").ok();
    sandbox.words("state set web /outputs/url db://me:s3cr3t-t0ken@host --string --yes").ok();
    sandbox.words("state seal --containing-file - --history --yes").passphrase().stdin("s3cr3t-t0ken").ok();
    assert_eq!(sandbox.files_holding("s3cr3t-t0ken"), ["shop/Pulumi.dev.yaml"]);
    sandbox.pulumi(["stack", "export", "--show-secrets"]).ok().says("db://me:s3cr3t-t0ken@host");
    sandbox.pulumi(["stack", "history", "--json", "--show-secrets"]).ok().says("s3cr3t-t0ken");

    let salt =
        |file: &str| sandbox.read(file).lines().find(|line| line.starts_with("encryptionsalt")).unwrap().to_owned();
    let overwritten = sandbox.read("Pulumi.dev.yaml").replace(&salt("Pulumi.dev.yaml"), &salt("Pulumi.other.yaml"));
    sandbox.write("Pulumi.dev.yaml", overwritten);
    sandbox.pulumi(["config", "set", "--secret", "later", "added-since"]).ok();
    sandbox.words("state repair --restore-salt --yes").passphrase().ok();
    sandbox.pulumi(["config", "--show-secrets"]).ok().says("hunter2").says("added-since");
    // The provider takes an output that it never gave for a difference.
    sandbox.words("state unset web /outputs/url --yes").ok();
    sandbox.words("state seal web /outputs/image --yes").passphrase().ok().says("Sealed 1 value");
    sandbox.expect_no_changes("");
}
