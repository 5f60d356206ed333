//! Files past the limits, and machines that fail.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::json;

use crate::support::{Run, SECRET, SIGNATURE, Sandbox, State, files_under};

/// Runs `script` in a shell in which `$0` is suture.
fn shell(sandbox: &Sandbox, script: &str) -> Run {
    sandbox.program("sh").args(["-c", script, env!("CARGO_BIN_EXE_suture")])
}

#[test]
#[cfg(target_os = "linux")]
fn past_a_limit_the_refusal_fits_in_little_memory() {
    let sandbox = Sandbox::new();
    let verify = |file: &str| capped(&sandbox, &format!("state verify --state-file {file}"));

    make_huge(&sandbox.project().join("huge"));
    verify("huge").code(1).says("--max-size");
    verify("huge --max-size 3G").code(1).says("cannot read").never_says("panicked");

    let megabytes = zstd::encode_all(&*vec![b' '; 16 << 20], 1).unwrap();
    sandbox.write("bomb", megabytes.repeat(200));
    verify("bomb").code(1).says("more than the limit of 1073741824 bytes");

    sandbox.write("deep", format!(r#"{{"version":3,"deployment":{{"resources":[{{"inputs":{}"#, "[".repeat(5_000_000)));
    verify("deep").code(1).says("nested more than 500 deep").says("--max-depth");
}

/// Runs suture with 400 MB of address space.
fn capped(sandbox: &Sandbox, arguments: &str) -> Run {
    shell(sandbox, &format!("ulimit -v 400000 && \"$0\" {arguments}"))
}

/// A file of 2 GiB that takes no room on the disk.
fn make_huge(path: &Path) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::File::create(path).unwrap().set_len(2 << 30).unwrap();
}

#[test]
#[cfg(target_os = "linux")]
fn a_patch_that_doubles_a_record_again_and_again_is_refused() {
    let state = State::new().custom("A").input("size", 1);
    let sandbox = Sandbox::with(&state);
    let copies = (0..30).map(|number| json!({ "op": "copy", "from": "/inputs", "path": format!("/inputs/{number}") }));
    let copies: Vec<_> = copies.collect();
    sandbox.write("all.json", json!(copies).to_string());
    capped(&sandbox, "state patch A all.json --yes").code(1).says("larger than the limit of 64 MiB");
    sandbox.write("some.json", json!(copies[..10]).to_string());
    capped(&sandbox, "state patch A some.json --yes --max-size 20K").code(1).says("--max-size");
    assert_eq!(sandbox.checkpoint_text("dev"), state.checkpoint());
    capped(&sandbox, "state patch A some.json --yes").ok();
}

#[test]
#[cfg(target_os = "linux")]
fn no_file_beside_the_state_is_read_past_its_limit() {
    for (file, command, code, message) in [
        ("backend/.pulumi/locks/organization/shop/dev/1.json", "state delete A --yes", 75, "is locked"),
        ("backend/.pulumi/meta.yaml", "state list", 1, "limit of 1048576 bytes"),
        ("backend/.pulumi/stacks/shop/dev.json.attrs", "state verify", 1, "limit of 1048576 bytes"),
        ("backend/.pulumi/stacks/shop/dev.json.bak", "state restore bak --yes", 1, "--max-size"),
        ("backend/.pulumi/history/shop/dev/dev-1.history.json", "stack history", 1, "limit of 67108864 bytes"),
        ("shop/Pulumi.yaml", "state list", 1, "limit of 16777216 bytes"),
        ("shop/passphrase", "state get A --show-secrets", 1, "limit of 16777216 bytes"),
    ] {
        let sandbox = Sandbox::with(&State::new().custom("A").output("token", crate::support::secret(json!(1))));
        make_huge(&sandbox.path(file));
        capped(&sandbox, command).env("PULUMI_CONFIG_PASSPHRASE_FILE", "passphrase").code(code).says(message);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_huge_journal_record_is_named_and_not_read() {
    let sandbox = Sandbox::with(&State::new().custom("A").custom("B"));
    sandbox.words("state delete A --yes").ok();
    make_huge(&sandbox.stored("suture/active/shop--dev--20240101T000000000000Z-aaaaaa-bbbbbb.json"));
    capped(&sandbox, "state recover --yes").code(1).says("suture/active").says("limit of 67108864 bytes");
}

#[test]
fn no_write_passes_the_limit_under_which_it_would_be_undone() {
    let state = State::new().custom("A");
    let sandbox = Sandbox::with(&state);
    let within = |words: &str| sandbox.words(&format!("{words} --yes --max-size {}", state.checkpoint().len() + 10));
    within("state rename A much-longer-than-before").code(1).says("--max-size").says("Nothing was written");
    within("state rename A longer").ok();
    within("state undo").ok();
    assert_eq!(sandbox.checkpoint_text("dev"), state.checkpoint());
}

#[test]
fn a_flag_raises_each_limit() {
    let nested = format!("{}1{}", "[".repeat(600), "]".repeat(600));
    let sandbox = Sandbox::new();
    sandbox.write_checkpoint(
        "dev",
        State::new().custom("A").input("x", "here").minified().checkpoint().replace("\"here\"", &nested),
    );
    sandbox.suture(["state", "rename", "A", "B"]).code(1).says("--max-depth");
    sandbox.suture(["state", "rename", "A", "B", "--max-depth", "700", "--max-size", "1K"]).code(1).says("--max-size");
    sandbox.suture(["state", "rename", "A", "B", "--max-depth", "700", "--max-size", "1M"]).ok();
    sandbox.suture(["state", "get", "B", "--max-depth", "700"]).ok();
}

/// A state large enough to be shared between threads, whose last resource holds `value`.
fn large_with(value: &str) -> String {
    let state = (0..2100).fold(State::new(), |state, number| state.custom(&format!("r{number}")));
    state.custom("A").output("x", "here").minified().checkpoint().replace("\"here\"", value)
}

#[test]
fn deep_values_overflow_no_stack() {
    let nested = |leaf: u8| format!("{}{leaf}{}", "[".repeat(2_500), "]".repeat(2_500));
    let in_secret = |leaf| json!({ SIGNATURE: SECRET, "plaintext": nested(leaf) }).to_string();
    for (values, flags) in [([1, 2].map(in_secret), ""), ([1, 2].map(nested), "--max-depth 10000")] {
        let sandbox = Sandbox::new();
        sandbox.write_checkpoint("dev", large_with(&values[0]));
        sandbox.write("other.json", large_with(&values[1]));
        for command in [
            "state verify",
            "state get A --show-secrets",
            "state diff other.json --show-secrets",
            "state set A /inputs/y 1 --yes",
            "state rename A B --yes",
            "state repair --yes",
            "stack import --file other.json",
            "state edit A --editor true --show-secrets --yes",
        ] {
            // The stack that Windows gives, which also keeps the values short.
            shell(&sandbox, &format!("ulimit -s 1024 && \"$0\" {command} {flags}")).passphrase().ok();
        }
    }
}

#[test]
fn a_stack_name_cannot_lead_out_of_the_backend() {
    let sandbox = Sandbox::fixture("healthy");
    let before = files_under(&sandbox.path(""));
    for name in ["..", ".", "organization/../dev", "../../../x", "a\\b"] {
        sandbox.suture(["state", "delete", "jobs", "--stack", name]).code(2);
        sandbox.suture(["stack", "init", name]).code(2);
        sandbox.suture(["state", "delete", "jobs"]).env("PULUMI_STACK", name).code(1).says("PULUMI_STACK");
    }
    assert_eq!(files_under(&sandbox.path("")), before);
}

#[test]
fn a_closed_pipe_is_an_error_that_says_what_was_written() {
    let sandbox = Sandbox::fixture("healthy");
    let into_closed_pipe = |arguments: &[&str]| {
        let writer = std::io::pipe().unwrap().1;
        let output = sandbox.suture(arguments).into_command().stdout(writer).output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    };
    // Another test's child may hold the pipe's reading end for an instant, between its fork and its exec.
    let (code, message) = std::iter::repeat_with(|| into_closed_pipe(&["stack", "export"]))
        .take(5)
        .find(|(code, _)| *code != Some(0))
        .unwrap();
    assert!(code == Some(1) && message.contains("standard output was closed"), "{message}");

    shell(&sandbox, "\"$0\" state delete jobs >/dev/full").code(1).says("The change was written");
    assert!(sandbox.lock_files("dev").is_empty() && !sandbox.names("dev").contains(&"jobs".to_owned()));
}

#[test]
#[ignore = "needs root, to mount a small disk"]
fn a_full_or_read_only_disk_loses_nothing() {
    let sandbox = Sandbox::fixture("healthy");
    for (prepare, cause) in [
        ("cat /dev/zero >disk/filler", "No space left"),
        // There is room for the lock, but not for the new checkpoint.
        ("head -c 8192 /dev/zero >disk/room; cat /dev/zero >disk/filler; rm disk/room", "No space left"),
        ("mount -o remount,ro disk", "Read-only file system"),
    ] {
        let script = format!(
            "mkdir -p disk && mount -t tmpfs -o size=1m none disk && cp -r ../backend/.pulumi disk || exit 99
            {{ {prepare}; }} 2>/dev/null
            \"$0\" state delete jobs --backend file://disk; echo \"exit $?\"
            \"$0\" state list --backend file://disk >/dev/null || exit 98
            cd disk && for file in $(find .pulumi -type f); do cmp \"$file\" \"../../backend/$file\" || exit 97; done"
        );
        let outcome =
            sandbox.program("unshare").args(["--mount", "sh", "-c", &script, env!("CARGO_BIN_EXE_suture")]).ok();
        outcome.says("exit 1").says(cause).says("Nothing was written");
    }
}

#[test]
fn a_failed_export_keeps_the_old_file() {
    let sandbox = Sandbox::fixture("healthy");
    let file = sandbox.write("dev.json", "precious");
    fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
    shell(&sandbox, "trap '' XFSZ; ulimit -f 8; \"$0\" stack export --file dev.json")
        .code(1)
        .says("cannot write dev.json");
    assert_eq!(sandbox.read("dev.json"), "precious");

    sandbox.suture(["stack", "export", "--file", "dev.json"]).ok();
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
