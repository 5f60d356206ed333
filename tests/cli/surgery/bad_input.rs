//! A clear error, no panic, and nothing touched.

use crate::support::{Sandbox, State};

#[test]
fn a_damaged_file_is_named_and_left_alone() {
    let good = State::new().custom("A").checkpoint();
    let gzip = Sandbox::fixture("gzip").checkpoint_bytes("dev");
    let cases: [(Vec<u8>, &str); 8] = [
        (Vec::new(), "it is empty"),
        ("<html>".into(), "expected a value at line 1, column 1"),
        (good[..good.find("\"resources\"").unwrap()].into(), "ends too early at line 17, column 13"),
        (good.replacen("\"custom\": true,", "\"custom\": true", 1).into(), "expected `,` or `}` at line 26"),
        (good.replacen("\"version\": 3", "\"version\": 5", 1).into(), "version is 5, at line 2, column 16"),
        ("{}".into(), "not a Pulumi checkpoint or export"),
        (b"{\"clef\": \"cl\xE9\"}".into(), "not UTF-8 at line 1, column 13"),
        (gzip[..gzip.len() / 2].into(), "cannot be decompressed"),
    ];
    for (bytes, message) in cases {
        let sandbox = Sandbox::new();
        sandbox.write_checkpoint("dev", bytes);
        let before = sandbox.snapshot();
        for arguments in [
            &["state", "list"][..],
            &["stack", "export"],
            &["state", "delete", "--all"],
            &["state", "rename", "A", "B"],
        ] {
            assert_eq!(sandbox.suture(arguments).code(1).says(message).stdout, "");
        }
        sandbox.suture(["state", "verify"]).code(if message.contains("version") { 1 } else { 10 }).says(message);
        assert_eq!(sandbox.snapshot(), before);
    }
}

#[test]
fn a_bad_selector_gets_the_nearest_match() {
    let sandbox = Sandbox::fixture("healthy");
    let before = sandbox.snapshot();
    for typed in ["order-db", "ORDERS-DB", "urn:pulumi:prod::shop::demo:db/instance:Instance::orders-db"] {
        let suggestion =
            "did you mean 'urn:pulumi:dev::shop::acme:data:Database$demo:db/instance:Instance::orders-db'?";
        sandbox.suture(["state", "delete", typed]).code(1).says(suggestion);
    }
    for typed in ["", "::", "urn:pulumi:", "zzz*"] {
        sandbox.suture(["state", "delete", typed, "--yes"]).code(1).says("no resource matches");
    }
    sandbox.suture(["state", "rename", "jobs", ""]).code(1).says("cannot be empty");
    sandbox.suture(["state", "rename", "jobs", "tasks\r"]).code(1).says("carriage return");
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn a_missing_stack_or_backend_has_its_own_answer() {
    let sandbox = Sandbox::fixture("healthy");
    sandbox.suture(["state", "delete", "jobs", "-s", "prod"]).code(6).says("there is no stack organization/shop/prod");
    sandbox.suture(["state", "list", "--backend", "file://nowhere"]).code(1).says("nowhere");
    sandbox.suture(["state", "list", "--state-file", "nowhere.json"]).code(1).says("nowhere.json");
    sandbox.suture(["state", "list", "--unknown"]).code(2);

    std::fs::remove_file(sandbox.checkpoint_path("dev")).unwrap();
    sandbox.suture(["state", "list"]).code(6).says(".bak").says("state repair");
    sandbox.write(sandbox.stored("meta.yaml"), "version: 2\n");
    sandbox.suture(["stack", "ls"]).code(1).says("has version 2");
}

#[test]
fn no_command_panics_on_a_state_with_any_value_anywhere() {
    let mut random = fastrand::Rng::with_seed(3);
    let sandbox = Sandbox::fixture("interrupted-replace");
    sandbox.remove_locks("dev");
    let original = sandbox.checkpoint("dev");
    let commands: [&[&str]; 8] = [
        &["state", "verify"],
        &["state", "list"],
        &["stack", "--json"],
        &["stack", "export"],
        &["state", "rename", "eu", "x"],
        &["state", "taint", "*", "--yes"],
        &["state", "delete", "core", "--force", "--target-dependents"],
        &["state", "repair", "--yes"],
    ];
    for _ in 0..12 {
        let mut damaged = original.clone();
        for _ in 0..30 {
            let mut place = &mut damaged["checkpoint"]["latest"];
            for _ in 0..random.usize(2..6) {
                let size = place.as_array().map_or(place.as_object().map_or(0, |object| object.len()), Vec::len);
                // Most of the damage should fall on the resources.
                let child =
                    if place.get("resources").is_some() && random.bool() { 2 } else { random.usize(..size.max(1)) };
                if size == 0 {
                    break;
                }
                place = match place {
                    serde_json::Value::Object(members) => members.values_mut().nth(child).unwrap(),
                    items => &mut items[child],
                };
            }
            *place = serde_json::from_str(
                random.choice(["null", "1", "\"\"", "\"::\"", "[]", "{}", "[[]]", "true"]).unwrap(),
            )
            .unwrap();
        }
        for arguments in commands {
            sandbox.write_checkpoint("dev", damaged.to_string());
            let outcome = sandbox.suture(arguments).run().never_says("panicked");
            assert!(outcome.status.code().is_some(), "a signal ended {arguments:?} on {damaged}");
        }
    }
}
