//! SST's homes as targets of the conformance suite, and what sets the remote ones apart.

use std::io::{Read, Write};
use std::net::TcpStream;

use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::{Value, json};
use suture_engine::storage::{Depth, Precondition};

use super::objects::{key, names, put};
use super::servers::{AWS_KEYS, MOTO};
use super::stand_ins::cloudflare::{self, ACCOUNT, KEY_AND_EMAIL, TOKEN};
use super::target::Target;
use crate::support::{PASSPHRASE, State, secret};

/// One request to a server on loopback, which must succeed. Gives the head of the answer, in lower case, and its body.
#[track_caller]
fn request(port: u16, line: &str, headers: &str, body: &[u8]) -> (String, Vec<u8>) {
    let head = format!("{line} HTTP/1.0\r\nHost: 127.0.0.1:{port}\r\nContent-Length: {}\r\n{headers}\r\n", body.len());
    let (mut stream, mut answer) = (TcpStream::connect(("127.0.0.1", port)).unwrap(), Vec::new());
    stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
    stream.read_to_end(&mut answer).unwrap();
    let body = answer.split_off(answer.windows(4).position(|it| it == b"\r\n\r\n").unwrap() + 4);
    let head = String::from_utf8(answer).unwrap().to_lowercase();
    assert!(head[9..].starts_with('2'), "{line}: {head}{}", String::from_utf8_lossy(&body));
    (head, body)
}

/// An account of its own in moto, since each has one home in a region.
struct Account(String);

impl Account {
    fn new() -> Self {
        Self(fastrand::u64(100_000_000_000..1_000_000_000_000).to_string())
    }

    fn headers(&self, service: &str) -> String {
        let scope = format!("testkey/20240101/us-east-1/{service}/aws4_request");
        format!("x-moto-account-id: {}\r\nAuthorization: AWS4-HMAC-SHA256 Credential={scope}, Signature=0\r\n", self.0)
    }

    fn ssm(&self, action: &str, body: Value) -> Value {
        let headers = format!(
            "{}X-Amz-Target: AmazonSSM.{action}\r\nContent-Type: application/x-amz-json-1.1\r\n",
            self.headers("ssm")
        );
        serde_json::from_slice(&request(MOTO.port, "POST /", &headers, body.to_string().as_bytes()).1).unwrap()
    }

    fn s3(&self, method: &str, name: &str) -> (String, Vec<u8>) {
        request(MOTO.port, &format!("{method} /sst-state-{}{name}", self.0), &self.headers("s3"), b"")
    }

    fn bootstrapped(self) -> Self {
        self.s3("PUT", "");
        let value = json!({ "version": 5, "asset": "other", "state": format!("sst-state-{}", self.0) }).to_string();
        self.ssm("PutParameter", json!({ "Name": "/sst/bootstrap", "Type": "String", "Value": value }));
        self
    }

    /// Only the calls to S3 go through the proxy.
    fn target(&self) -> Target {
        let url = format!("sst+aws://?region=us-east-1&role=arn:aws:iam::{}:role/deploy", self.0);
        let target = Target::behind_proxy(MOTO.port, |_, _| url.clone()).with(AWS_KEYS);
        let (moto, proxy) = (format!("http://127.0.0.1:{}", MOTO.port), target.proxy().listener.url());
        target.with([("AWS_ENDPOINT_URL", moto.as_str()), ("AWS_ENDPOINT_URL_S3", &proxy)])
    }
}

impl Target {
    pub fn sst_local() -> Self {
        let target = Self::file();
        let url = format!("sst+local://{}", target.sandbox.backend().display());
        target.at(url)
    }

    pub fn sst_aws() -> Self {
        Account::new().bootstrapped().target()
    }

    pub fn sst_cloudflare() -> Self {
        let target = Self::on_stand_in(cloudflare::start(), |_| format!("sst+cloudflare://{ACCOUNT}"));
        let api = format!("{}/client/v4", target.proxy().listener.url());
        target.with([("CLOUDFLARE_BASE_URL", api.as_str()), ("CLOUDFLARE_API_TOKEN", TOKEN)])
    }

    pub fn is_sst(&self) -> bool {
        self.url.starts_with("sst+")
    }

    /// How the name of a checkpoint ends on the wire.
    pub fn live_name(&self, stack: &str) -> String {
        match self.url.split_once("://").unwrap().0 {
            "sst+cloudflare" => format!("app/shop/{stack}"),
            "sst+aws" | "sst+local" => format!("app/shop/{stack}.json"),
            _ => format!("stacks/shop/{stack}.json"),
        }
    }

    /// As `state.compress` has it.
    fn put_gzipped(&self, name: &str, text: &str) {
        let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(text.as_bytes()).unwrap();
        self.open().put(&key(name), &[encoder.finish().unwrap().into()], &Precondition::Always).unwrap();
    }

    #[track_caller]
    fn gunzipped(&self, name: &str) -> String {
        std::io::read_to_string(GzDecoder::new(&*self.open().get(&key(name)).unwrap().unwrap().bytes)).unwrap()
    }
}

fn with_password() -> String {
    State::new().custom("web").custom("db").input("password", secret(json!("hunter2"))).checkpoint()
}

/// The target must have the passphrase of `dev`.
fn a_compressed_stage_stays_so(target: &Target) {
    let run = |words| target.sandbox.words(words);
    target.put_gzipped("app/shop/dev.json", &with_password());
    run("state get db --show-secrets").ok().says("hunter2").never_says(PASSPHRASE);
    target.put_gzipped("lock/shop/dev.json", r#"{"created":"2024-01-01T00:00:00Z","command":"deploy"}"#);
    run("state protect web").code(75).says("sst deploy");
    run("cancel --yes").ok();

    run("state protect web").ok();
    let edited = target.gunzipped("app/shop/dev.json");
    let [snapshots, updates] = ["snapshot", "update"].map(|kind| names(&*target.open(), kind, Depth::Descendants));
    assert!(edited.contains("protect") && target.gunzipped(&snapshots[0]) == edited);
    assert!(target.gunzipped(&updates[0]).contains(r#""command":"edit""#));

    // A snapshot from before the stage was compressed comes back in today's compression.
    let old = State::new().custom("old").checkpoint();
    put(&*target.open(), "snapshot/shop/dev/fe733dae0bff0123456789ab.json", &old, &Precondition::Always).unwrap();
    let log = run("state log --json").ok().says("after SST's edit").json();
    run("state restore --yes").args([log.as_array().unwrap().last().unwrap()["version"].as_str().unwrap()]).ok();
    assert_eq!(target.gunzipped("app/shop/dev.json"), old);
    run("state undo --yes").ok();
    run("stack rename live").ok();
    assert!(target.gunzipped("app/shop/live.json").contains("urn:pulumi:live::"));
    run("state get db -s live --show-secrets").ok().says("hunter2");
}

#[test]
#[ignore = "needs moto"]
fn on_aws_the_bucket_and_the_passphrases_are_parameters() {
    let account = Account::new();
    let target = account.target();
    target.sandbox.words("stack init dev").code(1).says("/sst/bootstrap").says("region=REGION");
    assert_eq!(target.proxy().count(|_| true), 0);

    let account = account.bootstrapped();
    let parameter = json!({ "Name": "/sst/passphrase/shop/dev", "Type": "SecureString", "Value": PASSPHRASE });
    account.ssm("PutParameter", parameter);
    a_compressed_stage_stays_so(&target);
    let (head, _) = account.s3("GET", "/app/shop/live.json");
    assert!(head.contains("content-encoding: gzip") && head.contains("content-type: application/json"), "{head}");
    let made = account.ssm("GetParameter", json!({ "Name": "/sst/passphrase/shop/live", "WithDecryption": true }));
    assert_eq!(json!([made["Parameter"]["Type"], made["Parameter"]["Value"]]), json!(["SecureString", PASSPHRASE]));
    assert!(names(&*target.open(), "passphrase", Depth::Descendants).is_empty());

    // This is how a journal names the home.
    let named = |bucket: &str| {
        target.sandbox.words("stack ls --backend").args([target.url.replace("://", &format!("://{bucket}"))])
    };
    named(&format!("sst-state-{}", account.0)).ok().says("live");
    named("sst-state-of-another-account").code(1).says("lead to the home in the bucket");
}

#[test]
fn on_cloudflare_names_have_no_suffix_and_the_passphrase_is_an_object() {
    let target = Target::sst_cloudflare();
    target.put_gzipped("passphrase/shop/dev.json", PASSPHRASE);
    a_compressed_stage_stays_so(&target);
    let line = format!("GET /client/v4/accounts/{ACCOUNT}/r2/buckets/sst-state/objects?per_page=1000");
    let (_, listing) = request(target.proxy().listener.port, &line, &format!("Authorization: Bearer {TOKEN}\r\n"), b"");
    let listing: Value = serde_json::from_slice(&listing).unwrap();
    let stored = listing["result"].as_array().unwrap().iter().map(|object| object["key"].as_str().unwrap());
    let theirs: Vec<_> = stored.filter(|name| !name.starts_with(".pulumi/")).collect();
    assert_eq!(theirs[..3], ["app/shop/live", "passphrase/shop/dev", "passphrase/shop/live"]);
    assert!(theirs.iter().all(|name| !name.ends_with(".json")), "{theirs:?}");
}

#[test]
fn cloudflare_takes_either_sign_in_and_a_wrong_account_is_no_empty_home() {
    let target = Target::sst_cloudflare().with_two_stacks();
    let list = || target.sandbox.words("state list");
    let (key, email) = KEY_AND_EMAIL;
    list().env_remove("CLOUDFLARE_API_TOKEN").env("CLOUDFLARE_API_KEY", key).env("CLOUDFLARE_EMAIL", email).ok();
    list().env_remove("CLOUDFLARE_API_TOKEN").code(1).says("set CLOUDFLARE_API_TOKEN");
    list().env("CLOUDFLARE_API_TOKEN", "wrong-token").code(1).says("Authentication error").never_says("wrong-token");
    list().args(["--backend", "sst+cloudflare://"]).code(1).says("sst+cloudflare://ACCOUNT");
    list().args(["--backend", "sst+cloudflare://"]).env("CLOUDFLARE_DEFAULT_ACCOUNT_ID", ACCOUNT).ok().says("web");
    list().args(["--backend", "sst+cloudflare://0123"]).code(1).says("check the account's id");
}

/// Here no write is conditional, so the lock files alone decide.
#[test]
fn on_cloudflare_racing_edits_all_survive() {
    let target = Target::sst_cloudflare().with_two_stacks();
    let set =
        |index| target.sandbox.words(&format!("state set web /inputs/racer{index} true --yes --lock-timeout 200s"));
    for racer in Vec::from_iter((0..4).map(|index| set(index).spawn())) {
        racer.wait().ok();
    }
    assert_eq!(target.sandbox.words("stack export").ok().stdout.matches("racer").count(), 4);
    assert!(names(&*target.open(), "lock", Depth::Descendants).is_empty());
}
