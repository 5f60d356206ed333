//! All that a user sees of each verb's main cases: stdout, stderr and the exit status.
//!
//! After a change of wording, `INSTA_UPDATE=always cargo test transcripts` rewrites tests/cli/snapshots.

use crate::support::{NET_PASSPHRASE, PASSPHRASE, Sandbox, fixture_path};

/// A `sed` script that masks what differs between runs, and the widths of the columns that hold it.
const MASKS: &str = r"
s/[0-9]{8}T[0-9]{12}Z-[0-9a-f]{6}-[0-9a-f]{6}/<transaction>/g
s/(<transaction>[.][0-9]+)([.][0-9a-f]{16})+/\1.<hash>/g
s/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/<uuid>/g
s/([ @])[0-9a-f]{8}([ )])/\1<version>\2/g
s/[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9:.]{8,}Z?/<time>/g
s/[0-9]+ [a-z]+ ago/<some time> ago/g
s/ [^ ]+@[^ <]+/ <user>/g
s/pid [0-9]+/pid <pid>/g
/<time>|<some time>|AUTHOR|HOLDER|LAST UPDATE/ s/  +/  /g
";

/// Runs each line of `script` with a shell, in one copy of a fixture, and compares it all with the snapshot `name`.
#[track_caller]
fn check(name: &str, fixture: &str, script: &str) {
    let mut sandbox = Sandbox::fixture(fixture);
    sandbox.set_env("BINARY", env!("CARGO_BIN_EXE_suture"));
    sandbox.set_env("KEY", PASSPHRASE);
    sandbox.set_env("NET_KEY", NET_PASSPHRASE);
    sandbox.set_env("FIXTURES", fixture_path(""));
    let mut transcript = String::new();
    for line in script.lines().map(str::trim).filter(|line| !line.is_empty()) {
        // With nothing on the PATH, a Pulumi that happens to be installed is not asked.
        let shell = sandbox.program("/bin/sh").env("PATH", sandbox.path("nothing"));
        let outcome = shell.args(["-c", &line.replace("suture ", "\"$BINARY\" ")]).run();
        transcript += &format!("$ {line}\n");
        for (stream, text) in [("out", &outcome.stdout), ("err", &outcome.stderr)] {
            for line in text.lines() {
                transcript += format!("{stream}| {line}").trim_end();
                transcript += "\n";
            }
        }
        transcript += &format!("[{}]\n\n", outcome.status.code().unwrap());
    }
    let transcript = transcript.replace(sandbox.path("").to_str().unwrap(), "/sandbox/");
    let masked = sandbox.program("sed").args(["-E", MASKS]).stdin(transcript).ok().stdout;
    insta::assert_snapshot!(name, masked, fixture);
}

#[test]
fn reading() {
    check(
        "reading",
        "healthy",
        "
        suture state list
        suture state list --under core --type '*:Subnet'
        suture state get assets
        suture state get asets
        suture state verify
        suture state verify --json
        suture state verify -s prod
        suture stack output
        suture stack output dbPassword --show-secrets
        PULUMI_CONFIG_PASSPHRASE=$KEY suture stack output dbPassword --show-secrets
        suture stack export --file dev.json
        suture stack graph dev.dot
        suture state lsit
    ",
    );
}

#[test]
fn flags_and_deletes() {
    check(
        "flags_and_deletes",
        "healthy",
        "
        suture state protect jobs
        suture state protect jobs
        suture state delete jobs
        suture state unprotect jobs
        suture state taint jobs
        suture state untaint jobs
        suture state delete orders-db
        suture state delete 'worker-*'
        suture state delete jobs --dry-run
        suture state delete jobs
    ",
    );
}

#[test]
fn refactoring() {
    check(
        "refactoring",
        "healthy",
        "
        suture state rename assets static
        suture state rename worker-1 worker-2
        suture state rename 'worker-*' 'runner-$1' --yes
        suture state reparent static core --yes
        suture state retype core acme:net:Vpc --yes
        suture state replace-provider default_1_2_0 eu jobs --yes
        printf 'rename web api\\nprotect api\\n' | suture state apply - --yes
        printf 'rename api web\\nprotect nothing\\n' | suture state apply - --yes
    ",
    );
}

#[test]
fn values() {
    check(
        "values",
        "healthy",
        r#"
        suture state set web /inputs/team payments --string --yes
        suture state set web /inputs/team payments --yes
        echo '[{"op": "move", "from": "/inputs/team", "path": "/inputs/owner"}]' | suture state patch web - --yes
        suture state unset web /inputs/owner --yes
        suture state seal worker-1 /inputs/image --yes
        PULUMI_CONFIG_PASSPHRASE=$KEY suture state seal worker-1 /inputs/image --yes
        PATH=/usr/bin:/bin suture state edit jobs --editor true --yes
        PATH=/usr/bin:/bin suture state edit jobs --yes --editor 'sed -i.old "s/queue-32393694/other/"'
    "#,
    );
}

#[test]
fn going_back() {
    check(
        "going_back",
        "healthy",
        "
        suture state undo --yes
        suture state delete jobs
        suture state diff
        suture state log
        suture state undo
        suture state undo --yes
        suture state restore bak --yes
        suture state recover
    ",
    );
}

#[test]
fn moving() {
    check(
        "moving",
        "two-passphrases",
        "
        suture state move --dest nowhere jobs --yes
        suture state move --dest net core --dry-run
        suture state move --dest net jobs --dry-run
        suture state move --dest net jobs --yes
        suture state verify --all-stacks
    ",
    );
}

#[test]
fn after_a_crash() {
    check(
        "after_a_crash",
        "interrupted-create",
        "
        suture state verify
        suture state pending list
        suture state repair --refresh=false --yes
        suture stack locks
        suture cancel --yes
        suture state repair --refresh=false --yes
        suture state pending adopt cache --id cluster-1 --refresh=false --dry-run
        suture state pending discard --all --yes
        suture state repair --yes
        suture state drift
    ",
    );
}

#[test]
fn suggesting() {
    check(
        "suggesting",
        "healthy",
        r#"
        suture state suggest --preview "$FIXTURES/preview-after-refactor.json"
        suture state suggest
    "#,
    );
}

#[test]
fn stacks() {
    check(
        "stacks",
        "healthy",
        "
        suture stack
        suture stack ls
        suture stack history
        PULUMI_CONFIG_PASSPHRASE=$KEY suture stack init qa --no-select
        PULUMI_CONFIG_PASSPHRASE=$KEY suture stack init qa --no-select
        unset PULUMI_STACK; suture stack select qa
        unset PULUMI_STACK; suture stack unselect
        suture stack export | suture stack import
        echo '{' | suture stack import
        PULUMI_CONFIG_PASSPHRASE=$KEY suture stack migrate $PULUMI_BACKEND_URL qa --backend file://$TMPDIR --target copy --yes
        suture stack rename qa --yes
        suture stack rename staging --yes
        echo $NET_KEY | PULUMI_CONFIG_PASSPHRASE=$KEY suture stack change-secrets-provider passphrase -s staging --yes
    ",
    );
}

#[test]
fn locks() {
    check(
        "locks",
        "healthy",
        "
        suture stack locks
        suture stack lock
        suture state protect jobs
        suture stack unlock nothing
        suture cancel --yes
    ",
    );
}

#[test]
fn upgrading() {
    check(
        "upgrading",
        "legacy-layout",
        "
        suture state upgrade --dry-run
        suture state upgrade --yes
        suture state upgrade --yes --project never-deployed=shop
    ",
    );
}
