//! A secret is planted, and then looked for in every output and every file.

use serde_json::json;

use crate::support::{Outcome, Run, Sandbox, State, plaintext, reference, secret};

const PLANTED: &str = "pl4nt3d-s3cr3t";

/// Every verb that needs no Pulumi, as it succeeds and as it fails. A `<` gives the rest of the line to stdin.
const LINES: &[&str] = &[
    "stack",
    "stack ls",
    "stack output",
    "stack output token --json",
    "stack history",
    "stack graph graph.dot",
    "stack export --file export.json",
    "stack import --file export.json --keep-pending",
    "stack import --keep-pending < PLAIN_EXPORT",
    "stack import --force < MISSPELT_EXPORT",
    "stack import < CUT_EXPORT",
    "stack init fresh --no-select --copy-config-from dev",
    "stack select dev",
    "stack unselect",
    "stack lock --reason surgery",
    "stack locks",
    "stack unlock nothing --yes",
    "cancel --yes",
    "state restore bak --yes",
    "state list --json",
    "state get B",
    "state get B --json",
    "state verify --json",
    "state set A /inputs/new - --string --secret --yes < PLANTED",
    "state set A /inputs/new - --secret --yes < PLANTED",
    "state set A /inputs/token - --string --yes --json < PLANTED-2",
    "state set A /inputs/other PLANTED --string --secret --dry-run",
    "state set nothing /inputs/new PLANTED --string --secret --yes",
    "state set A /id PLANTED --string --secret --yes",
    "state set A /inputs/new PLANTED PLANTED --secret",
    "state set A /inputs/new -PLANTED --string --secret --yes",
    "state set A /inputs/raw --yes - < BAD_PLAINTEXT",
    r#"state patch A - --yes < [{"op":"test","path":"/inputs/token","value":"other"}]"#,
    r#"state patch A - --yes < [{"op":"test","path":"/inputs/new","value":"PLANTED-3"}]"#,
    r#"state patch A - --yes < [{"op":"copy","from":"/inputs/token","path":"/outputs/copy"}]"#,
    r#"state patch B - --yes < [{"op":"copy","from":"/inputs/link/token","path":"/outputs/copy"}]"#,
    "state unset A /inputs/new --yes",
    "state apply - --yes < set A /inputs/new PLANTED --string --secret",
    "state apply - --yes < set A /inputs/new PLANTED --secret --strng",
    "state apply - --yes < set A /inputs/new --secret PLANTED PLANTED",
    "state apply - --yes < set A /inputs/new --secret 'PLANTED",
    "state seal --containing-file - --yes < PLANTED",
    "state seal A /inputs/token --yes",
    "state protect A --yes",
    "state delete A --yes",
    "state unprotect A --yes",
    "state taint A --yes",
    "state untaint A --yes",
    "state rename A Z --json",
    "state retype Z demo:index:Other --yes",
    "state reparent Z C --yes",
    "state replace-provider P Q --yes",
    "state edit --yes",
    "state edit --show-secrets --yes",
    "state edit --resume --show-secrets --yes",
    "state pending list",
    "state pending adopt N --id n-1 --refresh=false --yes",
    "state pending complete --all --refresh=false --yes",
    "state pending discard --all --yes",
    "state repair --yes",
    "state diff",
    "state diff bak --json",
    "state log",
    "state undo --yes",
    "state move --dest net --create-dest B --yes",
    "state delete Z --target-dependents --yes --json",
    "state upgrade --yes",
    "state recover",
    "stack migrate BACKEND dev --backend OTHER --target copy --yes",
    "stack change-secrets-provider passphrase --yes < correct-horse",
    "stack rename prod",
];

fn planted(wrap: fn(serde_json::Value) -> serde_json::Value) -> State {
    let state = State::new().output("token", wrap(json!(PLANTED))).provider("P", "1").provider("Q", "2").component("C");
    let state = state.custom("A").uses("P").input("token", wrap(json!(PLANTED)));
    let link = wrap(json!({ "token": PLANTED, "to": reference(&state.urn("A")) }));
    let state = state.custom("B").depends_on(["A"]).input("link", link);
    state.custom("N").input("token", wrap(json!(PLANTED))).pending("creating")
}

fn command(sandbox: &Sandbox, line: &str) -> Run {
    let export = planted(plaintext).export();
    let mut bad = plaintext("");
    bad["plaintext"] = json!(PLANTED);
    let line = line.replace("PLANTED", PLANTED).replace("BACKEND", &sandbox.backend_url());
    let line = line.replace("OTHER", &format!("file://{}", sandbox.path("cloud").display()));
    let (words, input) = line.split_once(" < ").unwrap_or((&line, ""));
    let input = match input {
        "PLAIN_EXPORT" => export,
        "MISSPELT_EXPORT" => export.replace(r#""outputs""#, r#""outptus""#),
        "CUT_EXPORT" => export[..export.find(PLANTED).unwrap() + PLANTED.len()].to_owned(),
        "BAD_PLAINTEXT" => bad.to_string(),
        text => text.to_owned(),
    };
    sandbox.words(words).stdin(input).env("EDITOR", sandbox.path("editor"))
}

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with(&planted(secret));
    // The editor breaks the buffer, so that the edit fails and leaves a draft.
    sandbox.script("editor", r#"echo '{' >> "$1""#);
    sandbox
}

#[track_caller]
fn expect_no_trace(sandbox: &Sandbox, outcome: Outcome, what: &str) -> Outcome {
    assert_eq!(sandbox.files_holding(PLANTED), [""; 0], "{what}");
    outcome.never_says(PLANTED).never_says("panicked")
}

#[test]
fn no_verb_lets_it_out_with_the_key_or_without() {
    for has_key in [true, false] {
        let sandbox = sandbox();
        for line in LINES {
            let run = command(&sandbox, line);
            expect_no_trace(&sandbox, if has_key { run.passphrase() } else { run }.run(), line);
        }
        // The last line can only work if the others left a stack behind.
        let shown = sandbox.words("stack output token --show-secrets").passphrase();
        shown
            .env("PULUMI_STACK", if sandbox.checkpoint_path("prod").exists() { "prod" } else { "dev" })
            .ok()
            .says(PLANTED);
    }
}

#[test]
#[ignore = "needs Pulumi"]
fn no_verb_that_runs_pulumi_lets_one_out() {
    let sandbox = Sandbox::fixture("interrupted-create");
    sandbox.remove_locks("dev");
    let expect_no_trace = |outcome: Outcome| {
        // The demo cloud is where the secrets are meant to end up, and the program has one in its source.
        for secret in ["hunter2", "cache-auth-456"] {
            let mut files = sandbox.files_holding(secret);
            files.retain(|file| !file.starts_with("cloud/") && !file.ends_with("__main__.py"));
            assert_eq!(files, [""; 0]);
            outcome.clone().never_says(secret);
        }
    };
    let adopt = "state pending adopt cache --id cluster-7fb09ff0 --yes";
    let mut hung = sandbox.words(adopt).with_pulumi().env("DEMO_HANG", "read:cache").spawn();
    hung.wait_until("the read hung", || sandbox.path("cloud/.hung-read-cache").exists());
    hung.signal("TERM");
    expect_no_trace(hung.wait());
    for line in [adopt, "state drift --json", "state suggest", "state rename jobs work --rehearse --json"] {
        expect_no_trace(sandbox.words(line).with_pulumi().step("create").run());
    }
    assert_eq!(sandbox.resource("dev", "cache")["id"], "cluster-7fb09ff0");
}

#[test]
fn no_reading_verb_prints_one_that_is_stored_unencrypted() {
    let sandbox = Sandbox::with(&planted(plaintext));
    sandbox.write("empty.json", State::new().export());
    let misspelt = planted(plaintext).export().replace(r#""inputs""#, r#""inptus""#);
    sandbox.write("misspelt.json", misspelt);
    for place in ["", "--state-file misspelt.json"] {
        for line in [
            "stack",
            "stack output --json",
            "stack export",
            "state list --json",
            "state get A",
            "state get A --json",
            "state verify",
            "state pending list --json",
            "state diff empty.json --json",
            "state delete A --target-dependents --dry-run --json",
            "state unset A /inputs/token --dry-run",
        ] {
            sandbox.words(&format!("{line} {place}")).run().never_says(PLANTED);
        }
    }
}

#[test]
fn no_failure_of_the_storage_and_no_signal_lets_it_out() {
    let line = "stack import --keep-pending < PLAIN_EXPORT";
    for call in ["put suture/stacks", "copy", "put suture/active", "promote stacks/", "delete suture/active"] {
        let sandbox = sandbox();
        for fault in ["fail", "panic"] {
            let (_, outcome) = sandbox.fail_at(fault, call, command(&sandbox, line).passphrase()).expect(call);
            assert_eq!(sandbox.files_holding(PLANTED), [""; 0], "{fault} at {call}");
            outcome.never_says(PLANTED);
            expect_no_trace(&sandbox, sandbox.words("state recover").ok(), call);
        }
        for signal in ["INT", "TERM", "HUP", "KILL"] {
            let paused = sandbox.pause_at(call, command(&sandbox, line).passphrase()).expect(call);
            paused.process.signal(signal);
            expect_no_trace(&sandbox, paused.resume(), &format!("{signal} at {call}"));
            expect_no_trace(&sandbox, sandbox.words("state recover").ok(), call);
        }
    }
}

#[test]
fn no_signal_leaves_it_in_an_editors_buffer() {
    for signal in ["TERM", "HUP"] {
        let sandbox = sandbox();
        let editor = sandbox.script("editor", &format!("echo '{{' >> \"$1\"; kill -{signal} $PPID; sleep 1"));
        let outcome = sandbox.words("state edit --show-secrets --yes").env("EDITOR", editor).passphrase().run();
        expect_no_trace(&sandbox, outcome, signal);
    }
}

#[test]
fn a_draft_does_not_keep_one_that_was_typed_and_cannot_be_encrypted() {
    let sandbox = Sandbox::with(&State::new().custom("A").input("token", "old").input("size", "small"));
    // The script must not hold the value itself, since it is among the files.
    let typed = plaintext(PLANTED).to_string().replace('\\', "\\\\");
    let editor = sandbox.script("editor", r#"sed -i -e "s/\"old\"/$TYPED/" -e s/small/large/ "$1""#);
    let outcome = sandbox.words("state edit A --yes").env("EDITOR", editor).env("TYPED", typed).code(1);
    expect_no_trace(&sandbox, outcome, "edit").says("draft is kept").says("type it again");
    assert_eq!(sandbox.files_holding("large").iter().filter(|file| file.contains("drafts")).count(), 1);
}
