//! What a move gives and tells the programs: stack outputs, cut edges and readers.

use serde_json::{Value, json};

use super::discreet;
use crate::support::{NET_PASSPHRASE, Sandbox, State, reference, reveal, secret};

fn outputs(sandbox: &Sandbox, stack: &str) -> Value {
    sandbox.resources(stack)[0]["outputs"].clone()
}

fn names(outputs: &Value) -> Vec<&str> {
    outputs.as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect()
}

/// `db` is to move, and `web` stays.
fn exporting(outputs: Value) -> Sandbox {
    let state = State::new().set("outputs", outputs).custom("web").id("web-1").output("region", "eu-west-1");
    let state = state.custom("db").id("db-1").output("host", "db-1.eu.example.com").output("port", 5432);
    let state = state.output("password", secret(json!("hunter2"))).output("client", "web-1");
    Sandbox::with(&state.output("region", "eu-west-1")).and(&State::of("net"))
}

#[test]
fn outputs_that_come_from_what_moves_are_copied_and_no_others() {
    let db = State::new().custom("db").urn("db");
    let sandbox = exporting(json!({
        "id": "db-1", "ids": ["web-1", "db-1"], "port": 5432, "db": reference(&db),
        "url": "https://db-1.eu.example.com/x", "arn": "arn:demo:db/db-1", "password": secret(json!("hunter2")),
        "webId": "web-1", "webArn": "arn:eu-west-1:web-1", "ports": [5432], "on": true, "token": secret(json!("other")),
        "login": secret(json!({ "host": "db-1.eu.example.com", "token": "other" })),
    }));
    let before = outputs(&sandbox, "dev");
    let moved = sandbox.words("state move --dest net db --yes").passphrase().ok();
    discreet(moved).says("with 7 stack outputs").says("not copied; --output NAME copies one:\n  login\n");

    let copied = outputs(&sandbox, "net");
    assert_eq!(names(&copied), ["arn", "db", "id", "ids", "password", "port", "url"]);
    assert_eq!(reveal(&copied["password"]), "hunter2");
    assert_eq!(copied["db"]["urn"], sandbox.resource("net", "db")["urn"]);
    assert_eq!(names(&outputs(&sandbox, "dev")), names(&before));
}

#[test]
fn without_the_key_a_secret_output_is_named_and_can_be_asked_for() {
    let sandbox = exporting(json!({ "password": secret(json!("hunter2")) }));
    sandbox.words("state move --dest net db --dry-run").ok().says("neither looked into nor copied").says("password");
    sandbox.words("state move --dest net db --output password --yes").ok().never_says("neither looked into");
    assert_eq!(reveal(&outputs(&sandbox, "net")["password"]), "hunter2");
}

#[test]
fn the_destination_keeps_its_own_output_unless_another_is_asked_for() {
    let sandbox = exporting(json!({ "id": "db-1" })).and(&State::of("net").output("id", "vpc-1").output("z", 1));
    sandbox.words("state move --dest net db --yes").ok().says("keeps its own value");
    assert_eq!(outputs(&sandbox, "net"), json!({ "id": "vpc-1", "z": 1 }));
    sandbox.words("state undo --yes").ok();

    let urn = State::new().custom("db").urn("db");
    let more = format!("--output id --output host={urn}:/outputs/host --output web=web:/id");
    sandbox.words(&format!("state move --dest net db {more} --yes")).ok();
    assert_eq!(
        outputs(&sandbox, "net"),
        json!({ "host": "db-1.eu.example.com", "id": "db-1", "web": "web-1", "z": 1 })
    );
}

#[test]
fn an_output_that_names_no_value_is_refused() {
    let sandbox = exporting(json!({}));
    for (output, code, message) in [
        ("x=db:/outputs/nope", 1, "db has no value at /outputs/nope"),
        ("x=db:/outputs/password/ciphertext", 1, "not into one"),
        ("x=typo:/id", 1, "the output x"),
        ("x", 1, "no value at /outputs/x"),
        ("x=db", 2, "NAME=SELECTOR:POINTER"),
        ("=db:/id", 2, "NAME=SELECTOR:POINTER"),
        ("NAME", 2, "placeholder"),
    ] {
        sandbox
            .refuses(sandbox.words(&format!("state move --dest net db --output {output} --yes")), code)
            .says(message);
    }
}

#[test]
fn a_secret_output_gets_the_destinations_key_and_another_passphrase_is_pointed_out() {
    let sandbox = Sandbox::with_two_keys();
    let moved = sandbox.words("state move --dest net orders --dest-passphrase-file net.txt --yes").passphrase().ok();
    discreet(moved).says("different passphrases");
    let shown = sandbox.words("stack output -s net --show-secrets --json").key(NET_PASSPHRASE).ok().json();
    assert_eq!(shown, json!({ "apiKey": "net-key-789", "dbPassword": "hunter2" }));
    sandbox.expect_nothing_confidential_on_disk();
}

#[test]
fn many_users_of_one_value_take_one_line_and_json_has_each_edge_once() {
    let user = |state: State, index| {
        let state = state.custom(&format!("subnet-{index}")).depends_on(["vpc"]).set("deletedWith", "@vpc");
        state.input("vpcId", "vpc-1").set("propertyDependencies", json!({ "vpcId": ["@vpc"] }))
    };
    let sandbox = Sandbox::with(&(0..140).fold(State::new().custom("vpc").id("vpc-1"), user)).and(&State::of("net"));
    let dry = sandbox.words("state move --dest net vpc --dry-run").ok();
    assert_eq!(dry.stderr.matches(r#"-> vpc: vpcId = "vpc-1""#).count(), 140);
    let shown = sandbox.words("state move --dest net vpc --dry-run --json").ok().json();
    let edges = shown["handover"]["moves"][0]["cutEdges"].as_array().unwrap();
    assert_eq!((edges.len(), &edges[0]["inputs"]), (140, &json!({ "vpcId": "vpc-1" })));
    assert_eq!(edges[0]["fields"].as_array().unwrap().len(), 3);

    let moved = sandbox.words("state move --dest net vpc --yes").ok();
    let moved = moved.says(r#"subnet-0, subnet-1, subnet-2 and 137 more -> vpc: vpcId = "vpc-1""#);
    assert!(moved.stderr.lines().count() < 15, "{}", moved.stderr);
}

#[test]
fn a_value_that_the_plan_seals_is_not_shown_as_one_to_wire() {
    let state = State::new().custom("db").custom("web").depends_on(["db"]).input("login", "s3cr3t-t0ken");
    let sandbox = Sandbox::with(&state.set("propertyDependencies", json!({ "login": ["@db"] }))).and(&State::of("net"));
    let plan = "move --dest net db\nseal web /inputs/login\n";
    sandbox.words("state apply - --dry-run --json").stdin(plan).passphrase().ok().never_says("s3cr3t-t0ken");
}

#[test]
fn readers_are_looked_for_only_when_outputs_or_the_name_change() {
    let sandbox = Sandbox::fixture("stack-reference");
    sandbox.write_checkpoint("broken", "{");
    let dry = |words: &str| sandbox.words(&format!("{words} --dry-run")).passphrase().ok();
    for change in ["state move --dest app --create-dest web", "stack rename live"] {
        dry(change).says("these stacks read organization/shop/dev").says("consumer/dev").says("shop/broken");
        dry(&format!("{change} --no-readers")).never_says("consumer/dev").never_says("shop/broken");
    }
    dry("state move --dest app --create-dest jobs").never_says("consumer/dev").never_says("shop/broken");
    // `web` and the source need each other's values, so only the reader is free to go first.
    let order = &dry("state move --dest app --create-dest web --output json --output x=web:/id").json()["handover"]["updateOrder"];
    assert_eq!(*order, json!(["organization/consumer/dev", "organization/shop/app", "organization/shop/dev"]));
}

#[test]
fn a_backend_that_cannot_be_listed_does_not_stop_the_move() {
    let sandbox = exporting(json!({ "id": "db-1" }));
    let (_, moved) = sandbox.fail_at("fail", "list stacks", sandbox.words("state move --dest net db --yes")).unwrap();
    moved.ok().says("could not be listed");
    assert_eq!(outputs(&sandbox, "net"), json!({ "id": "db-1" }));
}

#[test]
fn a_folder_that_is_not_the_stacks_project_is_refused() {
    let sandbox = exporting(json!({}));
    for (program, message) in [("organization/net/dev=.", "is not net"), ("net=../nowhere", "cannot read")] {
        sandbox.refuses(sandbox.words(&format!("state move --dest net db --program {program} --yes")), 1).says(message);
    }
}
