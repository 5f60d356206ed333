//! `state list --all-stacks` and `--containing`, and `stack ls`.

use serde_json::{Value, json};

use crate::support::{Sandbox, State, secret};

/// More stacks than are read at once.
fn many() -> Sandbox {
    (10..50).fold(Sandbox::new(), |sandbox, number| {
        let state =
            State::of(&format!("team/s{number}")).component("app").custom(&format!("web-{number}")).parent("app");
        sandbox.and(&state.input("tags", json!({ "vpc": format!("vpc-{}", number % 20) })).output("up", true))
    })
}

fn column(listed: &Value, key: &str) -> Vec<String> {
    listed.as_array().unwrap().iter().map(|row| row[key].as_str().unwrap().to_owned()).collect()
}

#[test]
fn every_selector_and_filter_works_across_stacks_in_name_order() {
    let sandbox = many();
    let found = |words: &str| sandbox.words(&format!("state list --all-stacks --json {words}")).ok().json();
    let all: Vec<_> = (10..50).map(|number| format!("organization/team/s{number}")).collect();
    assert_eq!(column(&found("web-*"), "stack"), all);
    assert_eq!(column(&found("--under app --type *:Thing"), "stack"), all);
    assert_eq!(column(&found("web-17"), "stack"), ["organization/team/s17"]);
    assert_eq!(column(&found("--id id-web-42"), "name"), ["web-42"]);
    for nothing in ["nothing", "--under nothing", "--type no:*", "--containing nothing", "--pending-delete"] {
        assert_eq!(found(nothing), json!([]), "{nothing}");
    }

    let hits = found("--containing vpc-17");
    assert_eq!(column(&hits, "name"), ["web-17", "web-37"]);
    assert_eq!(hits[0]["matches"], json!([{ "pointer": "/inputs/tags/vpc", "text": "vpc-17" }]));
    let table = sandbox.words("state list --all-stacks --containing vpc-17").ok();
    table.says("organization/team/s37  web-37    /inputs/tags/vpc  vpc-17");
}

#[test]
fn a_stack_that_cannot_be_read_fails_the_search_and_hides_no_other() {
    let sandbox = many();
    sandbox.write_checkpoint("team/s17", "{");
    let outcome = sandbox.words("state list --all-stacks --containing vpc-17 --json").code(1);
    assert_eq!(column(&outcome.says("cannot read organization/team/s17").json(), "name"), ["web-37"]);
}

#[test]
fn secrets_are_searched_only_when_they_are_to_be_shown() {
    let sandbox = Sandbox::with(&State::new().custom("db").input("password", secret(json!("hunter2"))));
    let search = |flags: &str| sandbox.words(&format!("state list --containing hunter {flags}"));
    for flags in ["", "--all-stacks"] {
        search(flags).passphrase().ok().says("No resource matches").never_says("hunter2");
        search(flags).args(["--show-secrets"]).passphrase().ok().says("/inputs/password  hunter2");
        search(flags).args(["--show-secrets"]).code(1).says("need a passphrase");
    }
}

#[test]
fn the_list_of_stacks_shows_locks_and_pending_operations() {
    let sandbox =
        Sandbox::with(&State::new().custom("a").pending("creating")).and(&State::of("prod")).and(&State::of("qa"));
    sandbox.place_foreign_lock("dev");
    sandbox.place_foreign_lock("qa");
    sandbox.words("stack ls").ok().says("locked, 1 pending operation");
    let listed = sandbox.words("stack ls --json").ok().json();
    let notes: Vec<_> = listed.as_array().unwrap().iter().map(|it| [&it["locked"], &it["pendingOperations"]]).collect();
    assert_eq!(json!(notes), json!([[true, 1], [null, null], [true, null]]));
}
