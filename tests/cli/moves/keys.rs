//! `stack init` and `stack change-secrets-provider`.

use suture_engine::Environment;
use suture_engine::keys::{KeyRequest, Keyring};
use suture_engine::workspace::StackSettings;

use super::discreet;
use crate::support::{NET_PASSPHRASE, PASSPHRASE, Sandbox};

/// The secure values of a stack's settings, whose key must be the one in its state.
#[track_caller]
fn secure_values(sandbox: &Sandbox, stack: &str, passphrase: &str) -> Vec<String> {
    let settings = StackSettings::parse(sandbox.read(format!("Pulumi.{stack}.yaml")).as_bytes()).unwrap();
    let provider = settings.secrets_provider().unwrap();
    assert_eq!(provider.to_json(), sandbox.deployment(stack)["secrets_providers"].to_string());
    let keyring = Keyring::new(Environment::new("/").with("PULUMI_CONFIG_PASSPHRASE", passphrase), None);
    let values = keyring.open(&KeyRequest::new(provider, stack)).unwrap().decrypt(&settings.secure_values()).unwrap();
    values.iter().map(|value| value.to_string()).collect()
}

#[test]
fn init_makes_the_backend_the_stack_and_its_key_and_selects_it() {
    let mut sandbox = Sandbox::new();
    sandbox.unset_env("PULUMI_STACK");
    sandbox.refuses(sandbox.words("stack init net"), 1).says("passphrase");
    sandbox.refuses(sandbox.words("stack init net --secrets-provider b64"), 1).says("not a secrets provider");
    assert!(!sandbox.project().join("Pulumi.net.yaml").exists());
    sandbox.words("stack init net").passphrase().ok().says("Created stack 'net'");
    assert!(secure_values(&sandbox, "net", PASSPHRASE).is_empty());
    assert_eq!(sandbox.read(sandbox.stored("meta.yaml")), "version: 1\n");
    sandbox.refuses(sandbox.words("stack init net").passphrase(), 1).says("already exists");

    let settings = sandbox.read("Pulumi.dev.yaml");
    sandbox.words("stack init dev --no-select").ok();
    assert_eq!(sandbox.read("Pulumi.dev.yaml"), settings);
    assert_eq!(sandbox.words("stack --show-name").ok().stdout, "net\n");
}

#[test]
fn select_creates_a_missing_stack_on_request() {
    let sandbox = Sandbox::new();
    sandbox.refuses(sandbox.words("stack select dev"), 6);
    sandbox.words("stack select --create dev").ok().says("Created");
    sandbox.refuses(sandbox.words("stack select --create dev"), 0);
}

#[test]
fn init_follows_the_variables_for_compression_and_layout() {
    for (variable, file) in [
        ("PULUMI_DIY_BACKEND_GZIP", "shop/dev.json.gz"),
        ("PULUMI_SELF_MANAGED_STATE_ZSTD", "shop/dev.json.zst"),
        ("PULUMI_DIY_BACKEND_LEGACY_LAYOUT", "dev.json"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.words("stack init dev").env(variable, "true").ok();
        assert!(sandbox.stored("stacks").join(file).exists(), "{variable}");
        sandbox.words("state verify --strict").ok();
    }
}

#[test]
fn copied_config_is_encrypted_with_the_new_stacks_key() {
    let sandbox = Sandbox::fixture("two-passphrases");
    sandbox.refuses(sandbox.words("stack init qa --copy-config-from nowhere").passphrase(), 1).says("no settings file");
    sandbox.words("stack init qa --copy-config-from dev").passphrase().ok();
    assert_eq!(secure_values(&sandbox, "qa", PASSPHRASE), ["hunter2"]);
    assert_ne!(sandbox.deployment("qa")["secrets_providers"], sandbox.deployment("dev")["secrets_providers"]);
}

#[test]
fn a_new_passphrase_opens_the_state_and_the_settings_which_keep_their_comments() {
    let sandbox = Sandbox::fixture("healthy");
    sandbox.write("Pulumi.dev.yaml", format!("# Ask the platform team\n{}", sandbox.read("Pulumi.dev.yaml")));
    let change = || sandbox.words("stack change-secrets-provider passphrase --yes").passphrase();
    sandbox.refuses(change(), 1).says("no new passphrase");
    sandbox.refuses(change().key("wrong").stdin("new\n"), 1).says("incorrect passphrase");
    sandbox.refuses(change().args(["-s", "organization/shop/dev"]).cwd("..").stdin("new\n"), 1).says("not the project");

    let outcome = discreet(change().stdin(format!(" {NET_PASSPHRASE}\nignored")).ok());
    outcome
        .says("1 secure value")
        .says("still open")
        .says(".pulumi/history/shop/dev")
        .says(".pulumi/backups/shop/dev")
        .says(".bak");
    assert_eq!(secure_values(&sandbox, "dev", NET_PASSPHRASE), ["hunter2"]);
    assert_eq!(sandbox.shown("dev", NET_PASSPHRASE, "eu")["inputs"]["token"], "provider-token-123");
    assert!(sandbox.read("Pulumi.dev.yaml").starts_with("# Ask the platform team\n"));
    sandbox.expect_nothing_confidential_on_disk();
}

#[test]
fn on_a_terminal_the_old_passphrase_is_asked_for_before_the_new() {
    let sandbox = Sandbox::fixture("healthy");
    let mut terminal = sandbox.words("stack change-secrets-provider passphrase --yes").terminal();
    terminal.expect("Passphrase of organization/shop/dev").send_hidden(PASSPHRASE);
    terminal.expect("New passphrase for organization/shop/dev").send_hidden(NET_PASSPHRASE);
    discreet(terminal.expect("Once more").send_hidden(NET_PASSPHRASE).finish()).ok();
    assert_eq!(secure_values(&sandbox, "dev", NET_PASSPHRASE), ["hunter2"]);
}
