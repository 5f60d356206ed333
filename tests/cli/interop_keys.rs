//! The real Pulumi CLI opens what the engine encrypts.

use std::collections::HashMap;

use suture_engine::Environment;
use suture_engine::keys::{KeyRequest, Keyring, NewKey, NewPassphrase};
use suture_engine::workspace::StackSettings;

use crate::support::{PASSPHRASE, Sandbox, State};

#[test]
#[ignore = "needs Pulumi"]
fn pulumi_opens_settings_under_a_new_passphrase() {
    let sandbox = Sandbox::with(&State::new().without_key());
    let keyring = Keyring::new(Environment::new("/").with("PULUMI_CONFIG_PASSPHRASE", PASSPHRASE), None);
    let settings = StackSettings::parse(sandbox.read("Pulumi.dev.yaml").as_bytes()).unwrap();
    let old_key = keyring.open(&KeyRequest::new(settings.secrets_provider().unwrap(), "dev")).unwrap();
    let passphrase = NewPassphrase::Given("nouvelle clé".to_owned().into());
    let (provider, new_key) = keyring.create(&NewKey::Passphrase, "dev", passphrase).unwrap();
    let old = settings.secure_values();
    let new = new_key.encrypt(&old_key.decrypt(&old).unwrap()).unwrap();
    let ciphertexts: HashMap<_, _> = old.into_iter().map(str::to_owned).zip(new).collect();
    sandbox.write("Pulumi.dev.yaml", settings.rekeyed(&provider, &ciphertexts).unwrap());

    let get = sandbox.program("pulumi").with_pulumi().args(["config", "get", "dbPassword", "--stack", "dev"]);
    let mut terminal = get.env_remove("PULUMI_CONFIG_PASSPHRASE").terminal();
    terminal.expect("Enter your passphrase").send_hidden("nouvelle clé");
    terminal.finish().ok().says("hunter2\n").never_says("nouvelle");
}
