//! The ways of naming a backend and signing in to it, and what a user is told when they are wrong.

use std::sync::{Arc, Mutex};

use suture_engine::storage::{Depth, Precondition};
use suture_engine::{Direction, Observer};

use super::objects::{key, put, text, told};
use super::proxy::Fault;
use super::servers::{self, AZURE_ACCOUNT, AZURE_KEY, POSTGRES_PASSWORD, postgres_file, psql};
use super::target::Target;

impl Target {
    fn replacing(self, old: &str, new: &str) -> Self {
        assert!(self.url.contains(old));
        let url = self.url.replacen(old, new, 1);
        self.at(url)
    }

    fn adding(self, parameters: &str) -> Self {
        let url = format!("{}&{parameters}", self.url);
        self.at(url)
    }

    #[track_caller]
    fn works(self) -> Self {
        let storage = self.open();
        put(&*storage, "a", "text", &Precondition::Always).unwrap();
        storage.copy(&key("a"), &key("b")).unwrap();
        storage.delete(&key("a")).unwrap();
        assert_eq!(text(&*storage, "b").unwrap(), "text");
        self
    }

    /// Expects a read and a listing to fail with all of these words, and with no credential.
    #[track_caller]
    fn fails(self, words: &[&str]) {
        let read = self.try_open().and_then(|storage| storage.get(&key("meta.yaml"))).unwrap_err();
        let listed = self.try_open().and_then(|storage| storage.list(&key("stacks"), Depth::Children)).unwrap_err();
        for message in [told(&read), told(&listed)] {
            assert!(words.iter().all(|word| message.contains(word)), "{message}");
            assert!(!["testsecret", "dummy-", AZURE_KEY].iter().any(|secret| message.contains(secret)), "{message}");
        }
    }
}

const NO_AWS_KEYS: [(&str, &str); 2] = [("AWS_ACCESS_KEY_ID", ""), ("AWS_SECRET_ACCESS_KEY", "")];

#[test]
fn a_failure_on_google_cloud_storage_names_its_likely_cause() {
    Target::gcs().replacing("state", "absent").fails(&["gs://absent/team/", "Google Cloud Storage has no such bucket"]);
    Target::gcs().replacing("/team/", "?colour=").fails(&[r#"no parameter "colour""#]);
    let target = Target::gcs();
    target.proxy().inject(|_| Some(Fault::Status(403)));
    target.fails(&["403", "Google Cloud Storage denied access"]);
}

#[test]
fn the_prefix_goes_before_the_path_as_it_is() {
    let target = Target::gcs().at("gs://state/team/a?prefix=pre-".to_owned()).works();
    assert_eq!(target.proxy().count(|call| call.0.starts_with("GET /state/pre-team/a/.pulumi/b ")), 1);
}

#[test]
fn a_store_without_conditional_writes_is_checked_and_then_written() {
    let target = Target::gcs();
    target.proxy().inject(|call| call.0.contains("if-generation-match").then_some(Fault::Status(501)));
    let storage = target.open();
    put(&*storage, "a", "first", &Precondition::Absent).unwrap();
    assert!(put(&*storage, "a", "second", &Precondition::Absent).is_err());
    assert_eq!((text(&*storage, "a").unwrap().as_str(), target.proxy().faults()), ("first", 2));
}

#[derive(Default)]
pub struct Recorder(pub Mutex<Vec<String>>);

impl Observer for Recorder {
    fn transferring(&self, object: &str, direction: Direction, done: u64, total: Option<u64>) {
        let stage = if Some(done) == total { "all" } else { "part" };
        self.0.lock().unwrap().push(format!("{direction:?} {stage} of {object}"));
    }

    fn transferred(&self, _: &str) {}

    fn warn(&self, message: &str) {
        self.0.lock().unwrap().push(message.to_owned());
    }
}

#[test]
fn only_large_transfers_report_progress() {
    let (mut target, recorder) = (Target::gcs(), Arc::new(Recorder::default()));
    target.environment = target.environment.with_observer(recorder.clone());
    let target = target.works();
    let storage = target.open();
    put(&*storage, "stacks/dev.json", &"x".repeat(1 << 20), &Precondition::Always).unwrap();
    text(&*storage, "stacks/dev.json");
    let mut reports = recorder.0.lock().unwrap().clone();
    reports.dedup();
    let expected = ["Upload part", "Upload all", "Download part", "Download all"];
    assert_eq!(reports, expected.map(|stage| format!("{stage} of dev.json")));
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_failure_on_s3_names_its_likely_cause() {
    Target::s3().replacing("state", "absent").fails(&["s3://absent/team/", "S3 has no such bucket"]);
    Target::s3().with([("AWS_SECRET_ACCESS_KEY", "dummy-wrong")]).fails(&["s3://state/", "S3 denied access"]);
    Target::s3().adding("anonymous=true").fails(&["S3 denied access"]);
    Target::s3().with(NO_AWS_KEYS).fails(&["no credentials for S3", "AWS_PROFILE"]);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn s3_takes_credentials_from_profiles_and_processes() {
    let target = Target::s3().with([("AWS_SECRET_ACCESS_KEY", "dummy-wrong")]);
    let answer = r#"{"Version":1,"AccessKeyId":"testkey","SecretAccessKey":"testsecret"}"#;
    let process = target.sandbox.script("credentials", &format!("echo '{answer}'"));
    let profiles = format!(
        "[profile keys]\naws_access_key_id=testkey\naws_secret_access_key=testsecret\n\
         [profile process]\ncredential_process={}\n",
        process.display()
    );
    target.sandbox.write("../home/.aws/config", profiles);
    let target = target.adding("profile=keys").works().replacing("profile=keys", "profile=process").works();
    target.replacing("&profile=process", "").with(NO_AWS_KEYS).with([("AWS_PROFILE", "keys")]).works();
}

#[test]
#[ignore = "needs SeaweedFS"]
fn s3_asks_for_server_side_encryption_on_every_write_and_copy() {
    let target = Target::s3().adding("ssetype=aes256&request_checksum_calculation=when_supported").works();
    let encrypted = |call: &super::proxy::Call| call.0.contains("x-amz-server-side-encryption: AES256");
    assert_eq!(target.proxy().count(|call| call.0.starts_with("PUT")), 2);
    assert_eq!(target.proxy().count(encrypted), 2);
}

#[test]
#[ignore = "needs Azurite"]
fn azure_takes_a_connection_string_or_a_signature() {
    let target = Target::azure().with([("AZURE_STORAGE_KEY", "")]);
    let endpoint = format!("{}/{AZURE_ACCOUNT}", target.proxy().listener.url());
    let string = format!("AccountName={AZURE_ACCOUNT};AccountKey={AZURE_KEY};BlobEndpoint={endpoint};");
    let target = target.with([("AZURE_STORAGE_CONNECTION_STRING", string.as_str())]).works();

    let (rights, expiry, version) = ("rwdlc", "2999-01-01T00:00:00Z", "2019-12-12");
    let signature = servers::azure_signature(&format!("{AZURE_ACCOUNT}\n{rights}\nb\nco\n\n{expiry}\n\n\n{version}\n"));
    let token = format!("?sv={version}&ss=b&srt=co&sp={rights}&se={expiry}&sig={}", signature.replace('+', "%2B"));
    let target = target.with([("AZURE_STORAGE_SAS_TOKEN", token.as_str())]).works();
    assert!(target.proxy().count(|call| call.0.contains("sig=")) >= 4);
}

#[test]
#[ignore = "needs Azurite"]
fn a_failure_on_azure_names_its_likely_cause() {
    Target::azure().replacing("state", "absent").fails(&["azblob://absent/", "Azure Blob Storage has no such"]);
    Target::azure().with([("AZURE_STORAGE_KEY", "d3Jvbmc=")]).fails(&["Azure Blob Storage denied access"]);
    Target::azure().with([("AZURE_STORAGE_KEY", "")]).fails(&["no credentials for Azure Blob Storage"]);
    let signed = [("AZURE_STORAGE_KEY", ""), ("AZURE_STORAGE_SAS_TOKEN", "sv=2019-12-12&sig=dummy-signature")];
    Target::azure().with(signed).fails(&["denied access"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_keeps_pulumis_table_layout() {
    let target = Target::postgres();
    let table = target.url.rsplit('=').next().unwrap().to_owned();
    assert_eq!(text(&*target.open(), "a"), None);
    assert_eq!(psql(&format!("SELECT to_regclass('{table}')")), "\n", "reading creates nothing");

    let target = target.works();
    assert_eq!(psql(&format!("SELECT key, data FROM {table}")), "postgres/.pulumi/b|{\"data\":\"dGV4dA==\"}\n");
    let columns = format!("SELECT column_name, data_type FROM information_schema.columns WHERE table_name = '{table}'");
    assert_eq!(psql(&format!("{columns} ORDER BY 1")), "data|json\nkey|text\nupdated_at|timestamp with time zone\n");
    assert_ne!(psql(&format!("SELECT to_regclass('{table}_key_prefix_idx')")), "\n");
    psql(&format!(r#"INSERT INTO {table} (key, data) VALUES ('postgres/.pulumi/c', '{{"data": "aGk="}}')"#));
    assert_eq!(text(&*target.open(), "c").unwrap(), "hi");
    assert!(!target.open().location().as_str().contains(POSTGRES_PASSWORD));

    psql(&format!("CREATE SCHEMA {table}"));
    target.adding(&format!("search_path={table}")).works();
    assert_eq!(psql(&format!("SELECT count(*) FROM {table}.{table}")), "1\n");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_checks_as_much_of_the_certificate_as_sslmode_says() {
    let mode = |mode: &str, authority: &str| {
        let target = Target::postgres().replacing("sslmode=disable", &format!("sslmode={mode}"));
        target.adding(&format!("sslrootcert={}", postgres_file(authority)))
    };
    let by_default = Target::postgres().replacing("sslmode=disable&", "").works();
    assert_eq!(by_default.proxy().count(|_| true), 0, "no statement is readable on the wire");
    mode("verify-ca", "authority.crt").works();
    mode("verify-full", "authority.crt").replacing("127.0.0.1", "localhost").works();
    mode("verify-full", "authority.crt").fails(&["certificate not valid for name"]);
    mode("verify-ca", "stranger.crt").fails(&["certificate", "sslrootcert"]);
    mode("require", "stranger.crt").fails(&["certificate"]);
    mode("prefer", "stranger.crt").works();

    let needs_certificate = || mode("verify-ca", "authority.crt").replacing("/postgres?", "/template1?");
    needs_certificate().fails(&["client certificate"]);
    needs_certificate()
        .adding(&format!("sslcert={}&sslkey={}", postgres_file("client.crt"), postgres_file("client.key")))
        .works();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_finds_the_password_and_never_shows_it() {
    let without = || Target::postgres().replacing(&format!(":{POSTGRES_PASSWORD}"), "");
    without().with([("PGPASSWORD", POSTGRES_PASSWORD)]).works();
    let target = without();
    target.sandbox.write("../home/.pgpass", format!("127.0.0.1:*:postgres:test:{POSTGRES_PASSWORD}\n"));
    target.works();
    without().fails(&["no credentials for PostgreSQL", "PGPASSWORD"]);
    Target::postgres().replacing(POSTGRES_PASSWORD, "dummy-wrong").fails(&["password authentication failed"]);
    Target::postgres().replacing("/postgres?", "/absent?").fails(&["postgres://test@127.0.0.1", "no such database"]);
    Target::postgres().adding("sslmode=x").replacing("sslmode=disable&", "").fails(&["test:****@", "sslmode"]);
}
