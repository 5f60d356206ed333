//! Real servers on loopback, from .ci/install-servers. Each starts on first use and ends with the test process.

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, Mutex};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use ring::hmac;

use crate::support::pulumi::tool;
use crate::support::wait_until;

pub const AWS_KEYS: [(&str, &str); 2] = [("AWS_ACCESS_KEY_ID", "testkey"), ("AWS_SECRET_ACCESS_KEY", "testsecret")];
pub const AZURE_ACCOUNT: &str = "testacct";
pub const AZURE_KEY: &str = "c3V0dXJlLXRlc3Qta2V5";
pub const POSTGRES_PASSWORD: &str = "dummy-pg-password";
pub const VAULT_TOKEN: &str = "dummy-vault-token";
const NOBODY: u32 = 65534;

pub struct Server {
    pub port: u16,
    pub folder: PathBuf,
    /// A shell that stops the server and removes its folder when this process closes its input, however it ends.
    keeper: Mutex<Child>,
}

/// Below the range that the system hands out, so that no client takes it before the server has started.
fn free_port() -> u16 {
    static TAKEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    let is_free = |port: &u16| TAKEN.lock().unwrap().insert(*port) && TcpListener::bind(("127.0.0.1", *port)).is_ok();
    std::iter::repeat_with(|| fastrand::u16(20_000..32_000)).find(is_free).unwrap()
}

impl Server {
    /// `script` runs in a new folder, with `$PORT` set, and must end in `exec`. It lists any further processes in `helpers`.
    pub fn start(script: &str, variables: &[(&str, &str)]) -> Self {
        let folder = tempfile::Builder::new().prefix("suture-server-").tempdir().unwrap().keep();
        let port = free_port();
        let keeper = format!(
            r#"(set -e; {script}) >log 2>&1 </dev/null & read -r _; kill -9 $! $(cat helpers); wait; rm -rf "$PWD" $LITTER "/tmp/seaweedfs-s3-$PORT.sock""#
        );
        let mut command = Command::new("/bin/sh");
        command.args(["-c", &keeper]).current_dir(&folder).env_clear().envs(variables.iter().copied());
        command.env("PORT", port.to_string()).env("HOME", &folder).env("PATH", "/usr/bin:/bin");
        // PostgreSQL refuses to run as root.
        if script.contains("initdb") && fs::metadata(&folder).unwrap().uid() == 0 {
            std::os::unix::fs::chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
            command.uid(NOBODY).gid(NOBODY);
        }
        // In a group of its own, the keeper outlives the interrupt that ends the tests.
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Self { port, folder, keeper: Mutex::new(command.spawn().unwrap()) }
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.join("log")).unwrap_or_default()
    }

    pub fn wait_until(&self, what: &str, mut condition: impl FnMut() -> bool) {
        let waited = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| wait_until(what, &mut condition)));
        if waited.is_err() {
            let log = self.log();
            self.keeper.lock().unwrap().stdin.take();
            panic!("the server said:\n{log}");
        }
    }

    /// Repeats a request until it succeeds, and gives the answer's body.
    fn set_up(&self, port: u16, line: &str, headers: &str, body: &str) -> String {
        let length = body.len();
        let request = format!(
            "{line} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nConnection: close\r\nContent-Length: {length}\r\n{headers}\r\n{body}"
        );
        let mut answer = None;
        self.wait_until(&format!("the server accepted {line}"), || {
            answer = successful_answer(port, &request);
            answer.is_some()
        });
        answer.unwrap()
    }
}

/// The body, as far as its length is given.
fn successful_answer(port: u16, request: &str) -> Option<String> {
    let mut stream = BufReader::new(TcpStream::connect(("127.0.0.1", port)).ok()?);
    stream.get_mut().write_all(request.as_bytes()).ok()?;
    let head: Vec<_> = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
    std::io::read_to_string(stream.take(length.unwrap_or(0))).ok().filter(|_| head.join("").starts_with("HTTP/1.1 2"))
}

pub fn program(relative: &str) -> String {
    format!("'{}'", tool(relative).display())
}

/// SeaweedFS, with the bucket `state`. It checks signatures and conditions.
pub static S3: LazyLock<Server> = LazyLock::new(|| {
    let [master, volume, filer] = [(); 3].map(|()| free_port());
    let grpc = ["master", "volume", "filer", "s3"].map(|part| (part, free_port()));
    let sockets = grpc.map(|(part, port)| format!("/tmp/seaweedfs-{part}-grpc-{port}.sock")).join(" ");
    let litter = format!("{sockets} /tmp/seaweedfs-filer-{filer}.sock");
    let grpc = grpc.map(|(part, port)| format!("-{part}.port.grpc={port}")).join(" ");
    let script = format!(
        "exec {} server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=64 \
         -volume.max=100 -s3 -s3.port=$PORT -s3.port.iceberg=0 -master.port={master} -volume.port={volume} \
         -filer.port={filer} {grpc}",
        program("servers/bin/weed")
    );
    let server = Server::start(&script, &[AWS_KEYS[0], AWS_KEYS[1], ("LITTER", &litter)]);
    server.wait_until("SeaweedFS had a volume server", || server.log().contains("added volume server"));
    server.set_up(filer, "PUT /buckets/state/ready", "", &"large enough to need a volume ".repeat(100));
    server.set_up(server.port, "GET /healthz", "", "");
    server
});

/// MinIO, with the bucket `state`.
pub static MINIO: LazyLock<Server> = LazyLock::new(|| {
    let script = format!("exec {} server data --address 127.0.0.1:$PORT", program("minio/bin/minio"));
    let login = [("MINIO_ROOT_USER", AWS_KEYS[0].1), ("MINIO_ROOT_PASSWORD", AWS_KEYS[1].1)];
    with_bucket(Server::start(&script, &[login[0], login[1], ("MINIO_UPDATE", "off"), ("MINIO_BROWSER", "off")]))
});

/// Ceph's gateway, with the bucket `state`.
pub static CEPH: LazyLock<Server> = LazyLock::new(|| {
    let (packages, monitor) = (tool("ceph").display().to_string(), free_port().to_string());
    with_bucket(Server::start(
        include_str!("ceph.sh"),
        &[AWS_KEYS[0], AWS_KEYS[1], ("CEPH", &packages), ("MON", &monitor)],
    ))
});

/// Signs in the old way, which takes one line.
fn with_bucket(server: Server) -> Server {
    let date = jiff::Timestamp::now().strftime("%a, %d %b %Y %H:%M:%S GMT");
    let key = hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, AWS_KEYS[1].1.as_bytes());
    let signature = BASE64.encode(hmac::sign(&key, format!("PUT\n\n\n{date}\n/state").as_bytes()));
    let headers = format!("Date: {date}\r\nAuthorization: AWS {}:{signature}\r\n", AWS_KEYS[0].1);
    server.set_up(server.port, "PUT /state", &headers, "");
    server
}

/// Azurite, with the container `state`.
pub static AZURITE: LazyLock<Server> = LazyLock::new(|| {
    let path = std::env::var_os("PATH").unwrap();
    let node = std::env::split_paths(&path).map(|folder| folder.join("node")).find(|node| node.exists());
    let script = format!(
        "exec '{}' {} --blobHost 127.0.0.1 --blobPort $PORT --inMemoryPersistence --disableTelemetry --silent \
         --skipApiVersionCheck",
        node.expect("Azurite needs node").display(),
        program("azurite/node_modules/.bin/azurite-blob")
    );
    let server = Server::start(&script, &[("AZURITE_ACCOUNTS", &format!("{AZURE_ACCOUNT}:{AZURE_KEY}"))]);
    let date = jiff::Timestamp::now().strftime("%a, %d %b %Y %H:%M:%S GMT");
    let headers = format!("x-ms-date:{date}\nx-ms-version:2021-08-06\n");
    let text = format!("PUT{}{headers}/{AZURE_ACCOUNT}/{AZURE_ACCOUNT}/state\nrestype:container", "\n".repeat(12));
    let headers = format!(
        "{}Authorization: SharedKey {AZURE_ACCOUNT}:{}\r\n",
        headers.replace('\n', "\r\n"),
        azure_signature(&text)
    );
    server.set_up(server.port, &format!("PUT /{AZURE_ACCOUNT}/state?restype=container"), &headers, "");
    server
});

pub fn azure_signature(text: &str) -> String {
    BASE64.encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &BASE64.decode(AZURE_KEY).unwrap()), text.as_bytes()))
}

/// A script that makes a `.crt` and a `.key` for `authority`, which signs `server` (localhost) and `client`, and `stranger`.
pub fn certificates() -> String {
    let openssl = program("servers/bin/openssl");
    format!(
        r#"certify() {{ name=$1; shift; {openssl} req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
            -keyout $name.key -out $name.crt "$@"; }}
        leaf='-CA authority.crt -CAkey authority.key -addext basicConstraints=CA:FALSE'
        certify authority -subj /CN=authority
        certify stranger -subj /CN=stranger
        certify server -subj /CN=localhost $leaf -addext subjectAltName=DNS:localhost
        certify client -subj /CN=test $leaf"#
    )
}

/// PostgreSQL, with the user `test` and the [`certificates`]. Only their client may use the database `template1`.
pub static POSTGRES: LazyLock<Server> = LazyLock::new(|| {
    let [initdb, postgres] = ["initdb", "postgres"].map(|name| program(&format!("servers/bin/{name}")));
    let certificates = certificates();
    let script = format!(
        r#"{certificates}
        echo {POSTGRES_PASSWORD} >password
        {initdb} -D data -U test --pwfile=password -A scram-sha-256 --no-sync
        printf 'hostssl template1 all all cert\nhost postgres,absent all all scram-sha-256\n' >data/pg_hba.conf
        exec {postgres} -D data -p $PORT -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off -c ssl=on \
            -c ssl_cert_file=../server.crt -c ssl_key_file=../server.key -c ssl_ca_file=../authority.crt"#
    );
    let server = Server::start(&script, &[]);
    server.wait_until("PostgreSQL was ready", || server.log().contains("ready to accept connections"));
    server
});

pub fn psql(statement: &str) -> String {
    let url = format!("postgres://test:{POSTGRES_PASSWORD}@127.0.0.1:{}/postgres", POSTGRES.port);
    let output = Command::new(tool("servers/bin/psql")).env_clear().args(["-XAtc", statement, &url]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

pub fn postgres_file(name: impl AsRef<Path>) -> String {
    POSTGRES.folder.join(name).display().to_string()
}

/// Vault, with the key `test` in the engines `transit` and `team/transit`.
pub static VAULT: LazyLock<Server> = LazyLock::new(|| {
    let script = format!(
        "exec {} server -dev -dev-listen-address=127.0.0.1:$PORT -dev-root-token-id={VAULT_TOKEN} -dev-no-store-token",
        program("servers/bin/vault")
    );
    let server = Server::start(&script, &[("CHECKPOINT_DISABLE", "1")]);
    let token = format!("X-Vault-Token: {VAULT_TOKEN}\r\n");
    for mount in ["transit", "team/transit"] {
        server.set_up(server.port, &format!("POST /v1/sys/mounts/{mount}"), &token, r#"{"type":"transit"}"#);
        server.set_up(server.port, &format!("POST /v1/{mount}/keys/test"), &token, "{}");
    }
    server
});

/// moto, with STS and the KMS key `alias/test` in us-east-1.
pub static MOTO: LazyLock<Server> = LazyLock::new(|| {
    let script = format!("exec {} -H 127.0.0.1 -p $PORT", program("moto/bin/moto_server"));
    let server = Server::start(&script, &[("AWS_EC2_METADATA_DISABLED", "true")]);
    let kms = |action: &str, body: &str| {
        let headers = format!(
            "X-Amz-Target: TrentService.{action}\r\nContent-Type: application/x-amz-json-1.1\r\n\
             Authorization: AWS4-HMAC-SHA256 Credential=testkey/20240101/us-east-1/kms/aws4_request, Signature=0\r\n"
        );
        server.set_up(server.port, "POST /", &headers, body)
    };
    let created: serde_json::Value = serde_json::from_str(&kms("CreateKey", "{}")).unwrap();
    kms("CreateAlias", &format!(r#"{{"AliasName":"alias/test","TargetKeyId":{}}}"#, created["KeyMetadata"]["KeyId"]));
    server
});
