//! Values that were stored in the clear: finding them, `state seal`, and what becomes of the copies.

use std::fs;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{NET_PASSPHRASE, Sandbox, State, files_under, plaintext, reveal, secret};

const LEAKED: &str = "s3cr3t-t0ken";
const HISTORY: &str = "history/shop/dev/dev-1700000000000000000.checkpoint.json";
const UPDATE: &str = "history/shop/dev/dev-1700000000000000000.history.json";
const BACKUP: &str = "backups/shop/dev/dev.1700000000000000000.json";

fn leaking() -> State {
    let state = State::new().custom("A").input("token", LEAKED).output("token", LEAKED).output("port", 5432);
    state.custom("B").output("url", format!("db://me:{LEAKED}@host")).output("port", 5432)
}

impl Sandbox {
    /// The files anywhere in the sandbox that hold `text`, compressed or not, from its root.
    pub fn files_holding(&self, text: &str) -> Vec<String> {
        let holds = |path: &std::path::PathBuf| {
            let (bytes, mut inflated) = (fs::read(path).unwrap(), Vec::new());
            let _ = flate2::read::GzDecoder::new(&*bytes).read_to_end(&mut inflated);
            [bytes, inflated].iter().any(|bytes| String::from_utf8_lossy(bytes).contains(text))
        };
        let files = files_under(&self.path("")).into_iter().filter(holds);
        files.map(|path| path.strip_prefix(self.path("")).unwrap().display().to_string()).collect()
    }

    #[track_caller]
    fn quietly(&self, line: &str) -> crate::support::Outcome {
        self.words(line).passphrase().ok().never_says(LEAKED)
    }

    fn seal_leaked(&self, flags: &str) -> crate::support::Outcome {
        let seal = self.words(&format!("state seal --containing-file - --yes {flags}"));
        seal.passphrase().stdin(format!("{LEAKED}\r\n")).ok().never_says(LEAKED)
    }
}

/// pulumi/pulumi-kubernetes#2300
#[test]
fn a_secret_that_is_also_in_the_clear_is_found_and_sealed_in_every_copy() {
    let applied = json!({ "data": { "token": LEAKED } }).to_string();
    let state = State::new().custom("A").input("data", secret(json!({ "token": LEAKED }))).output("applied", &*applied);
    let sandbox = Sandbox::with(&state);
    for key in [HISTORY, BACKUP] {
        sandbox.write(sandbox.stored(key), state.checkpoint());
    }
    sandbox.write(sandbox.stored(UPDATE), json!({ "kind": "update", "config": { "shop:token": LEAKED } }).to_string());
    sandbox.words("state protect A --yes").ok();

    sandbox.words("state verify --strict").ok();
    sandbox.quietly("state verify").says("warning[exposed-secret]").says("/outputs/applied").says("suture state seal");
    let before = sandbox.snapshot();
    sandbox.quietly("state seal --dry-run").says("now a secret").says("dev.json.bak: sealed");
    assert_eq!(sandbox.snapshot(), before);

    let outcome = sandbox.quietly("state seal --yes").says("Sealed 1 value").says(HISTORY).says(BACKUP).says(UPDATE);
    outcome.says("--history").says("a bucket's versions").says("the program must mark the value");
    assert_eq!(reveal(&sandbox.resource("dev", "A")["outputs"]["applied"]), applied);
    assert_eq!(sandbox.files_holding(LEAKED), [BACKUP, HISTORY, UPDATE].map(|key| format!("backend/.pulumi/{key}")));

    sandbox.quietly("state seal --history --yes").says("Sealed 3 files");
    assert_eq!(sandbox.files_holding(LEAKED), [""; 0]);
    sandbox.quietly("state verify --strict");
    sandbox.words("stack history --show-secrets --json").passphrase().ok().says(LEAKED);
    sandbox.quietly("state seal --yes").says("nothing to change");
}

#[test]
fn every_string_that_holds_a_value_is_sealed_and_undo_gives_back_the_very_bytes() {
    let sandbox = Sandbox::with(&leaking().custom("C").input("token", LEAKED).pending("creating"));
    fs::set_permissions(sandbox.checkpoint_path("dev"), fs::Permissions::from_mode(0o600)).unwrap();
    let mut states = vec![sandbox.checkpoint_bytes("dev")];
    for line in ["state protect A --yes", "state rename B Z"] {
        sandbox.words(line).ok();
        states.push(sandbox.checkpoint_bytes("dev"));
    }
    sandbox.seal_leaked("").says("Sealed 4 values");
    assert_eq!(sandbox.files_holding(LEAKED), [""; 0]);
    assert_eq!(reveal(&sandbox.resource("dev", "Z")["outputs"]["url"]), format!("db://me:{LEAKED}@host"));
    states.push(sandbox.checkpoint_bytes("dev"));
    sandbox.quietly("state seal A /outputs/port --yes");
    assert_eq!(sandbox.resource("dev", "Z")["outputs"]["port"], 5432);
    for file in [".whole", ".patch", ".sealed"].map(|ending| sandbox.journal_files(ending)).concat() {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600, "{}", file.display());
    }

    // The copies are still states, and reading them takes no key.
    sandbox.words("state log").ok().never_says("warning").never_says("cannot");
    sandbox.words("state diff bak").ok();
    sandbox.refuses(sandbox.words("state undo --yes"), 1).says("need a passphrase").says("state restore");
    while let Some(state) = states.pop() {
        sandbox.words("state undo --yes").passphrase().ok();
        assert_eq!(sandbox.checkpoint_bytes("dev"), state);
    }
}

#[test]
fn whatever_command_makes_a_value_secret_no_copy_of_ours_keeps_it() {
    let state = |value: Value| State::new().custom("A").input("token", value);
    let patch = json!([{ "op": "replace", "path": "/inputs/token", "value": plaintext(LEAKED) }]).to_string();
    for (stored, line, input) in [
        (json!(LEAKED), "state set A /inputs/token - --string --secret --yes", LEAKED.to_owned()),
        (json!(LEAKED), "state set A /inputs/token - --string --secret --yes", "rotated".to_owned()),
        (json!(LEAKED), "state patch A - --yes", patch),
        (json!(LEAKED), "state apply - --yes", "rename A B\nseal B /inputs/token".to_owned()),
        (json!(LEAKED), "stack import", state(plaintext(LEAKED)).export()),
        (json!({ "deep": [LEAKED] }), "state seal A /inputs/token --yes", String::new()),
        (plaintext(LEAKED), "state seal --yes", String::new()),
        (plaintext(LEAKED), "stack change-secrets-provider passphrase --yes", "another\n".to_owned()),
    ] {
        let sandbox = Sandbox::with(&state(stored));
        sandbox.words("state protect A --yes").ok();
        let before = sandbox.checkpoint_bytes("dev");
        sandbox.words(line).passphrase().stdin(&input).ok().never_says(LEAKED);
        assert_eq!(sandbox.files_holding(LEAKED), [""; 0], "{line}");
        let key = if input == "another\n" { "another" } else { crate::support::PASSPHRASE };
        sandbox.words("state undo --yes").key(key).ok();
        assert_eq!(sandbox.checkpoint_bytes("dev"), before, "{line}");
    }
}

#[test]
fn a_value_that_stays_in_the_clear_elsewhere_is_pointed_out() {
    let sandbox = Sandbox::with(&leaking().set("initErrors", json!([format!("cannot log in with {LEAKED}")])));
    let outcome = sandbox.quietly("state seal A /inputs/token --yes");
    outcome.says("A /outputs/token").says("B /outputs/url").says("B /initErrors");
    assert_eq!(sandbox.files_holding(LEAKED), ["backend/.pulumi/stacks/shop/dev.json"]);
}

#[test]
fn copies_under_an_earlier_name_in_another_stack_and_in_drafts_are_sealed_too() {
    let sandbox = Sandbox::fixture("two-passphrases");
    sandbox.write_checkpoint("dev", leaking().checkpoint());
    let editor = sandbox.script("editor", r#"echo '{' >> "$1""#);
    sandbox.words("state edit --yes").env("EDITOR", editor).code(1).says("draft is kept");
    sandbox.words("state move --dest net A B --yes").ok();
    let seal = |stack: &str| {
        let seal = sandbox.words(&format!("state seal -s {stack} --containing-file - --yes")).stdin(LEAKED);
        if stack == "dev" { seal.passphrase() } else { seal.key(NET_PASSPHRASE) }.ok()
    };
    sandbox.words("stack rename -s net edge").ok();
    // The source's .bak has the source's key, which is not at hand.
    seal("edge").says("dev.json.bak");
    seal("dev");
    assert_eq!(sandbox.files_holding(LEAKED), [""; 0]);
    for stack in ["edge", "edge", "net"] {
        sandbox.words(&format!("state undo -s {stack} --yes")).key(NET_PASSPHRASE).ok();
    }
    assert_eq!(sandbox.checkpoint_text("dev"), leaking().checkpoint());
}

#[test]
fn compressed_damaged_and_loose_copies_are_sealed() {
    let sandbox = Sandbox::fixture("gzip");
    sandbox.words(&format!("state set web /inputs/token {LEAKED} --string --yes")).ok();
    sandbox.words("state protect web --yes").ok();
    sandbox.write(sandbox.stored("stacks/shop/dev.json.gz.0123abcd.damaged"), format!(r#"{{"token":"{LEAKED}", "#));
    sandbox.write("loose.json", leaking().export());
    sandbox.seal_leaked("");
    sandbox.seal_leaked("--state-file loose.json");
    assert_eq!(sandbox.files_holding(LEAKED), [""; 0]);
    sandbox.words("state verify --state-file loose.json.bak").ok();
}

#[test]
fn a_crash_leaves_no_copy_behind_a_sealed_state_and_undo_still_works() {
    // The first stops between a copy's encrypted original and the copy itself.
    for step in ["put suture/stacks", "put suture/active", "promote stacks/", "copy stacks/shop/dev.json.bak"] {
        let sandbox = Sandbox::with(&State::new().custom("A").input("token", LEAKED));
        let first = sandbox.checkpoint_bytes("dev");
        sandbox.words("state protect A --yes").ok();
        let seal = sandbox.words("state seal A /inputs/token --yes").passphrase();
        match step {
            "put suture/stacks" => drop(sandbox.fail_at("lost-answer", step, seal).expect(step)),
            _ => sandbox.pause_at(step, seal).expect(step).kill(),
        }
        sandbox.words("state recover").ok();
        if sandbox.resource("dev", "A")["inputs"]["token"] != LEAKED {
            assert_eq!(sandbox.files_holding(LEAKED), [""; 0], "{step}");
            sandbox.quietly("state undo --yes");
        }
        sandbox.quietly("state undo --yes");
        assert_eq!(sandbox.checkpoint_bytes("dev"), first, "{step}");
    }
}

#[test]
fn what_cannot_be_a_secret_is_refused() {
    let asset = json!({ crate::support::SIGNATURE: "c44067f5952c0a294b673a41bacd8c17", "text": LEAKED });
    let sandbox = Sandbox::with(&leaking().input("file", asset).input("both", json!([1, secret(json!(2))])));
    for (words, code, reason) in [
        ("A /id", 1, "only a value below"),
        ("A /inputs", 1, "only a value below"),
        ("A /inputs/tokn", 1, "no selected resource"),
        ("B /inputs/file/text", 1, "inside a secret, an asset"),
        ("A", 2, "POINTER"),
        ("--containing-file -", 1, "is empty"),
    ] {
        sandbox
            .refuses(sandbox.words(&format!("state seal {words} --yes")).passphrase().stdin("\n"), code)
            .says(reason);
    }
    sandbox.refuses(sandbox.words("state seal A /inputs/token --yes --leave-secrets"), 1).says("need a passphrase");
    sandbox.quietly("state seal B /inputs/both --yes");
    sandbox.words("state get B --show-secrets --json").passphrase().ok().never_says("[secret]").never_says("v1:");
}

#[test]
fn a_private_key_in_the_clear_is_found_without_a_key() {
    let body = "QUJD".repeat(16);
    let pem = format!("-----BEGIN {0}-----\n{body}\n-----END {0}-----\n", "OPENSSH PRIVATE KEY");
    let sandbox = Sandbox::with(&State::new().custom("A").output("pem", &*pem));
    let mut terminal = sandbox.words("state verify --strict").terminal();
    terminal.finish().code(10).says("A holds a private key in the clear").never_says(&body).never_says("assphrase");
    sandbox.quietly("state seal --yes");
    assert_eq!(sandbox.files_holding(&body), [""; 0]);
    sandbox.words("state verify --strict").ok();
}

/// pulumi/pulumi#17457
#[test]
fn a_settings_file_whose_salt_was_overwritten_is_found_and_mended() {
    let sandbox = Sandbox::fixture("healthy");
    let ciphertext = secret(json!("config"))["ciphertext"].as_str().unwrap().to_owned();
    let salt = |settings: &str| settings.lines().find(|line| line.starts_with("encryptionsalt")).unwrap().to_owned();
    let good = format!(
        "# ours\n{}\nconfig:\n  shop:token:\n    secure: {ciphertext}\n",
        salt(&sandbox.read("Pulumi.dev.yaml"))
    );
    sandbox.write("Pulumi.dev.yaml", &good);
    sandbox.words("state verify").passphrase().ok().never_says("wrong-settings-key");

    sandbox.words("stack init other --no-select").passphrase().ok();
    sandbox.write("Pulumi.dev.yaml", good.replace(&salt(&good), &salt(&sandbox.read("Pulumi.other.yaml"))));
    let outcome = sandbox.words("state verify").passphrase().ok().says("warning[wrong-settings-key]");
    outcome.says("does not open 1 secure value").says("suture state repair --restore-salt");

    sandbox.refuses(sandbox.words("state repair --yes").passphrase(), 10).says("--restore-salt");
    sandbox.refuses(sandbox.words("state repair --restore-salt --yes"), 1).says("need a passphrase");
    sandbox.words("state repair --restore-salt --yes").passphrase().ok();
    assert_eq!(sandbox.read("Pulumi.dev.yaml"), good);
    sandbox.words("state undo --yes").ok();
    let mut terminal = sandbox.words("state repair").passphrase().terminal();
    terminal.expect("salt back?").send_line("y").expect("Write this change?").send_line("y").finish().ok();
    assert_eq!(sandbox.read("Pulumi.dev.yaml"), good);
}

#[test]
fn a_plain_value_that_is_moved_into_a_secret_leaves_no_copy() {
    let sandbox = Sandbox::with(&State::new().custom("A").input("token", LEAKED).input("vault", secret(json!({}))));
    let patch = json!([{ "op": "move", "from": "/inputs/token", "path": "/inputs/vault/token" }]);
    let outcome = sandbox.words("state patch A - --yes").passphrase().stdin(patch.to_string()).ok();
    assert_eq!(sandbox.files_holding(LEAKED), [""; 0]);
    outcome.never_says(LEAKED);
}

#[test]
fn a_value_of_several_lines_is_found_however_its_file_was_saved() {
    let sandbox = Sandbox::with(&State::new().custom("A").output("key", format!("{LEAKED}\nsecond line")));
    sandbox.write("value.txt", crate::support::utf16(&format!("{LEAKED}\r\nsecond line\r\n")));
    sandbox.quietly("state seal --containing-file value.txt --yes").says("Sealed 1 value");
}

#[test]
fn an_unencrypted_secret_that_moves_to_another_stack_leaves_no_copy_behind() {
    let sandbox = Sandbox::with(&State::new().custom("A").input("token", plaintext(LEAKED))).and(&State::of("net"));
    let before = sandbox.checkpoint_text("dev");
    sandbox.quietly("state move A --dest net --yes");
    assert_eq!(sandbox.files_holding(LEAKED), [""; 0]);
    sandbox.words("state undo --yes").passphrase().ok();
    assert_eq!(sandbox.checkpoint_text("dev"), before);
}
