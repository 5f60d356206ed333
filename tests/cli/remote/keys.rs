//! Key services, through the engine's keyring.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD as BASE64, URL_SAFE_NO_PAD};
use serde_json::json;
use suture_engine::keys::{KeyRequest, Keyring, NewPassphrase, SecretsError};
use suture_engine::state::secrets::{Crypter, Plaintext, SecretsProvider};

use super::access::Recorder;
use super::objects::told;
use super::proxy::{Fault, Proxy};
use super::servers::{AWS_KEYS, MOTO, VAULT, VAULT_TOKEN};
use super::stand_ins::key_services::{self, GOOGLE_KEY, REFRESH_TOKEN, TOKEN};
use super::stand_ins::pulumi_cloud::{self, PulumiCloud};
use super::target::Target;
use crate::support::path_with;

impl Target {
    pub fn with_vault(self) -> Self {
        self.with([("VAULT_ADDR", format!("http://127.0.0.1:{}", VAULT.port).as_str()), ("VAULT_TOKEN", VAULT_TOKEN)])
    }

    pub fn with_kms(self) -> Self {
        self.with(AWS_KEYS).with([("SUTURE_ALLOWED_HOSTS", format!("127.0.0.1:{}", MOTO.port).as_str())])
    }

    pub fn create_key(&self, url: &str) -> Result<(SecretsProvider, Arc<dyn Crypter>), SecretsError> {
        Keyring::new(self.environment.clone(), None).create(&url.parse()?, "dev", NewPassphrase::Usual)
    }

    pub fn open_key(&self, provider: &SecretsProvider) -> Result<Arc<dyn Crypter>, SecretsError> {
        Keyring::new(self.environment.clone(), None).open(&KeyRequest::new(provider.clone(), "dev"))
    }

    /// Seals a value under a new key, and opens it with another keyring.
    #[track_caller]
    pub fn round_trip(&self, url: &str) -> SecretsProvider {
        let (provider, key) = self.create_key(url).map_err(|error| told(&error)).unwrap();
        let sealed = key.encrypt(&[Plaintext::new("\"hunter2\"".into())]).unwrap();
        assert_eq!(*self.open_key(&provider).unwrap().decrypt(&[&sealed[0]]).unwrap()[0], "\"hunter2\"");
        provider
    }
}

pub fn kms_url() -> String {
    format!("awskms://alias/test?region=us-east-1&endpoint=http://127.0.0.1:{}", MOTO.port)
}

#[track_caller]
pub fn assert_fails<T>(outcome: Result<T, SecretsError>, words: &[&str]) {
    let message = told(&outcome.err().expect("a failure"));
    assert!(words.iter().all(|word| message.contains(word)) && !message.contains("dummy-"), "{message}");
}

fn at_url(provider: &SecretsProvider, url: String) -> SecretsProvider {
    let SecretsProvider::KeyService { encrypted_key, .. } = provider.clone() else { panic!("{provider:?}") };
    SecretsProvider::KeyService { url, encrypted_key }
}

#[test]
#[ignore = "needs Vault"]
fn vault_wraps_keys_in_any_engine() {
    let target = Target::file().with_vault();
    let provider = target.round_trip("hashivault://test");
    target.round_trip("hashivault://test?engine=team/transit");
    assert_fails(target.open_key(&at_url(&provider, "hashivault://absent".into())), &["Vault", "hashivault://absent"]);
    assert_fails(target.open_key(&at_url(&provider, "hashivault://../../sys/seal".into())), &["not a valid name"]);
    assert_fails(target.with([("VAULT_SERVER_TOKEN", "dummy-wrong")]).open_key(&provider), &["Vault denied access"]);
    assert_fails(Target::file().open_key(&provider), &["no credentials for Vault", "VAULT_ADDR"]);
}

#[test]
#[ignore = "needs moto"]
fn kms_wraps_keys_under_their_context() {
    let target = Target::file().with_kms();
    let provider = target.round_trip(&format!("{}&context_app=shop&awssdk=v2", kms_url()));
    assert_fails(target.open_key(&at_url(&provider, kms_url())), &["AWS KMS", "InvalidCiphertextException"]);
    assert_fails(target.create_key(&kms_url().replace("test", "absent")), &["AWS KMS has no such key"]);

    // Every AWS service is at the proxy here, so that the role is assumed there too.
    let proxy = Proxy::to(MOTO.port);
    let target = Target::file().with(AWS_KEYS).with([("AWS_ENDPOINT_URL", proxy.listener.url().as_str())]);
    proxy.inject_once(Fault::Status(503), |call| call.0.contains("TrentService"));
    target.round_trip("awskms:///arn:aws:kms:us-east-1:123456789012:alias/test?region=us-east-1&role=arn:aws:iam::123456789012:role/ops");
    assert_eq!(proxy.count(|call| call.0.contains("TrentService") && call.0.contains("x-amz-security-token")), 4);
}

#[test]
fn a_host_that_only_the_state_names_gets_no_credentials() {
    let cloud = PulumiCloud::start();
    let (url, host) = (cloud.listener.url(), cloud.listener.host());
    let target = Target::file().with(AWS_KEYS).with([
        ("PULUMI_ACCESS_TOKEN", pulumi_cloud::TOKEN),
        ("AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential"),
        ("SUTURE_KEYVAULT_ENDPOINT", &url),
    ]);
    let key = |url: String| SecretsProvider::KeyService { url, encrypted_key: "AAAA".into() };
    for (provider, host) in [
        (key(format!("awskms://alias/test?region=us-east-1&endpoint={url}")), host.as_str()),
        (key("azurekeyvault://my.vault.azure.net.localhost/keys/k".into()), "my.vault.azure.net.localhost"),
        (service_provider(&cloud), &host),
    ] {
        assert_fails(target.open_key(&provider), &[&format!("add {host} to SUTURE_ALLOWED_HOSTS")]);
    }
    assert!(cloud.service().calls.is_empty());
}

#[test]
fn google_kms_wraps_keys_with_each_kind_of_credentials() {
    let google = key_services::google();
    let target = || {
        let (url, host) = (google.url(), google.host());
        Target::file().with([("CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDKMS", url.as_str()), ("GCE_METADATA_HOST", &host)])
    };
    let url = format!("gcpkms://{GOOGLE_KEY}");
    let with_token = target().with([("GOOGLE_OAUTH_ACCESS_TOKEN", TOKEN)]);
    let provider = with_token.round_trip(&format!("{url}?additional_authenticated_data=-_8="));
    assert_fails(with_token.open_key(&at_url(&provider, url.clone())), &["Google Cloud KMS", "INVALID_ARGUMENT"]);
    assert_fails(with_token.create_key(&format!("{url}2")), &["has no such key"]);
    assert_fails(with_token.create_key(&format!("{url}:destroy")), &["not a valid name"]);
    assert_fails(target().with([("GOOGLE_OAUTH_ACCESS_TOKEN", "dummy-wrong")]).create_key(&url), &["denied access"]);

    let user = json!({
        "type": "authorized_user", "client_id": "id", "client_secret": "dummy-secret",
        "refresh_token": REFRESH_TOKEN, "token_uri": format!("{}/token", google.url()),
    });
    target()
        .with([("GOOGLE_CREDENTIALS", user.to_string().as_str()), ("GOOGLE_OAUTH_ACCESS_TOKEN", "unused")])
        .round_trip(&url);
    let with_gcloud = target();
    with_gcloud.sandbox.write("../home/.config/gcloud/application_default_credentials.json", "dummy-not-json");
    assert_fails(with_gcloud.create_key(&url), &["application_default_credentials.json does not hold JSON"]);
    with_gcloud.sandbox.write("../home/.config/gcloud/application_default_credentials.json", user.to_string());
    with_gcloud.round_trip(&url);
    target().round_trip(&url);
}

#[test]
fn key_vault_wraps_keys_in_pulumis_double_base64() {
    let vault = key_services::key_vault();
    let target = Target::file();
    let answer = json!({ "accessToken": TOKEN, "expires_on": 32_503_680_000_u64, "tokenType": "Bearer" });
    target
        .sandbox
        .script("bin/az", &format!("case \"$*\" in *https://vault.localhost/.default*) echo '{answer}';; esac"));
    let path = path_with(&target.sandbox.path("bin"));
    let target = target.with([
        ("PATH", path.as_str()),
        ("AZURE_TOKEN_CREDENTIALS", "AzureCliCredential"),
        ("SUTURE_KEYVAULT_ENDPOINT", &vault.url()),
        ("SUTURE_ALLOWED_HOSTS", "my.vault.localhost"),
    ]);
    let url = "azurekeyvault://my.vault.localhost/keys/k";
    target.round_trip(&format!("{url}/1"));
    let SecretsProvider::KeyService { encrypted_key, .. } = target.round_trip(url) else { panic!() };
    let ciphertext = URL_SAFE_NO_PAD.decode(BASE64.decode(encrypted_key).unwrap()).unwrap();
    assert!(ciphertext.starts_with(key_services::KEY_VAULT_LABEL));
    target
        .open_key(&SecretsProvider::KeyService { url: url.into(), encrypted_key: BASE64.encode(ciphertext) })
        .unwrap();
    assert_fails(target.create_key(&format!("{url}/2")), &["Azure Key Vault has no such key"]);
}

fn service_provider(cloud: &PulumiCloud) -> SecretsProvider {
    let [owner, project, stack] = ["acme", "shop", "dev"].map(str::to_owned);
    SecretsProvider::Service { url: Some(cloud.listener.url()), owner, project, stack, insecure: false }
}

#[test]
fn pulumi_cloud_seals_values_in_batches_that_it_accepts() {
    for (is_old, count) in [(false, 1100), (true, 3)] {
        let (cloud, recorder) = (PulumiCloud::start(), Arc::new(Recorder::default()));
        cloud.service().create("acme/shop/dev");
        cloud.service().is_old = is_old;
        cloud.service().warning = Some("the trial ends soon");
        let mut target = Target::file().at(cloud.listener.url()).with([("PULUMI_ACCESS_TOKEN", pulumi_cloud::TOKEN)]);
        target.environment = target.environment.with_observer(recorder.clone());
        let key = target.open_key(&service_provider(&cloud)).unwrap();

        let values: Vec<Plaintext> = (0..count).map(|index| format!("\"{}\"", index % 900).into()).collect();
        let sealed = key.encrypt(&values).unwrap();
        assert!(key.decrypt(&sealed.iter().map(String::as_str).collect::<Vec<_>>()).unwrap() == values);
        assert!(cloud.service().calls.len() < 20);
        assert_eq!(*recorder.0.lock().unwrap(), ["the trial ends soon"]);
        assert!(told(&key.decrypt(&["AAAA"]).unwrap_err()).contains("invalid ciphertext"));
    }
}

#[test]
fn a_service_that_the_user_logged_in_to_gets_its_own_token() {
    let cloud = PulumiCloud::start();
    cloud.service().create("acme/shop/dev");
    let target = Target::file().with([("PULUMI_ACCESS_TOKEN", "dummy-for-another-service")]);
    let login = json!({ "accounts": { cloud.listener.url(): { "accessToken": pulumi_cloud::TOKEN } } });
    target.sandbox.write("../home/.pulumi/credentials.json", login.to_string());
    assert_eq!(target.open_key(&service_provider(&cloud)).unwrap().encrypt(&["1".to_owned().into()]).unwrap().len(), 1);
}
