//! Broken states, mended without a terminal.

use serde_json::json;

use crate::support::{Sandbox, State, reference, secret};

/// Repairs, and checks that the result is valid and that a second run finds nothing to do.
#[track_caller]
fn mend(sandbox: &Sandbox, flags: &[&str]) -> crate::support::Outcome {
    let outcome = sandbox.repair(&["--yes"]).args(flags).ok();
    sandbox.expect_valid();
    let mended = sandbox.snapshot();
    sandbox.repair(&[]).ok().says("nothing to change");
    assert_eq!(sandbox.snapshot(), mended);
    outcome
}

#[test]
fn a_gone_default_provider_is_reported_once_and_replaced_on_request() {
    let state = State::new().provider("default_2", "2").input("region", "eu-west-1").input("token", secret(json!("t")));
    let state = state.custom("A").uses("default_1#1").custom("B").uses("default_1#1");
    let sandbox = Sandbox::with(&state);
    let before = sandbox.snapshot();
    let outcome = sandbox.repair(&["--yes"]).code(10).says("region: \"eu-west-1\"").never_says("v1:");
    assert_eq!((outcome.stdout.matches("error[").count(), sandbox.snapshot()), (1, before));

    sandbox.follow(&sandbox.commands_left()[0]);
    let by_flag = Sandbox::with(&state);
    mend(&by_flag, &["--repoint-providers"]).says("point 2 resources at the provider default_2");
    assert_eq!(by_flag.resources("dev"), sandbox.resources("dev"));
    assert_eq!(sandbox.resource("dev", "B")["provider"], format!("{}::2", state.urn("default_2")));
}

#[test]
fn with_no_candidate_or_several_nothing_is_written() {
    let orphaned = State::new().custom("A").uses("P#1");
    for state in [orphaned.clone(), orphaned.provider("Q", "2").provider("R", "3")] {
        let sandbox = Sandbox::with(&state);
        let before = sandbox.snapshot();
        sandbox.repair(&["--yes", "--repoint-providers"]).code(10).says("missing-provider");
        assert_eq!(sandbox.snapshot(), before);
    }
}

/// `healthy`, with the entry of the provider `eu` edited, or removed if the edit makes it null. Also its former id.
fn with_provider_edited(edit: impl FnOnce(&mut serde_json::Value)) -> (Sandbox, String) {
    let sandbox = Sandbox::fixture("healthy");
    let (id, at) = (sandbox.ids_of("eu").remove(0), sandbox.names("dev").iter().position(|name| name == "eu").unwrap());
    sandbox.edit_deployment("dev", |deployment| {
        edit(&mut deployment["resources"][at]);
        deployment["resources"].as_array_mut().unwrap().retain(|resource| !resource.is_null());
    });
    (sandbox, id)
}

#[test]
fn a_provider_comes_back_from_history() {
    let (sandbox, id) = with_provider_edited(|provider| *provider = json!(null));
    mend(&sandbox, &[]).says("bring back the provider eu from version");
    assert_eq!(sandbox.ids_of("eu"), [id]);
}

#[test]
fn a_provider_for_another_region_gets_the_lost_one_beside_it_with_a_warning() {
    let (sandbox, id) = with_provider_edited(|provider| {
        (provider["id"], provider["inputs"]["region"]) = (json!("new"), json!("us-east-1"));
    });
    let outcome = mend(&sandbox, &[]).says("may replace every resource");
    assert_eq!(sandbox.ids_of("eu"), ["new".to_owned(), format!("{id}†")]);
    sandbox.follow(outcome.stderr.split_once("run `").unwrap().1.split_once('`').unwrap().0);
    assert!(sandbox.resource("dev", "main")["provider"].as_str().unwrap().ends_with("::new"));
}

#[test]
fn a_provider_that_differs_only_in_a_secret_is_the_users_choice() {
    let (sandbox, _) = with_provider_edited(|provider| {
        (provider["id"], provider["inputs"]["token"]) = (json!("new"), secret(json!("another")));
    });
    let before = sandbox.snapshot();
    sandbox.repair(&["--yes"]).code(10).says("use the provider eu");
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
#[ignore = "needs Pulumi"]
fn after_several_faults_at_once_an_update_touches_nothing_in_the_cloud() {
    let sandbox = Sandbox::fixture("healthy");
    sandbox.fill_cloud();
    let (names, objects) = (sandbox.names("dev"), sandbox.cloud_objects());
    let at = |name: &str| names.iter().position(|other| other == name).unwrap();
    sandbox.edit_deployment("dev", |deployment| {
        let resources = deployment["resources"].as_array_mut().unwrap();
        resources[at("eu")]["id"] = json!("new-id");
        resources[at("jobs")]["dependencies"] = json!([State::new().urn("gone")]);
        resources.push(resources[at("www")].clone());
        resources.remove(at("default_1_2_0"));
        resources.reverse();
    });
    assert!(!sandbox.pulumi(["stack"]).run().status.success());
    mend(&sandbox, &[]);
    sandbox.up("").ok();
    assert_eq!((sandbox.cloud_objects(), sandbox.ids_of("eu")), (objects, vec!["new-id".to_owned()]));
    sandbox.expect_valid();
}

#[test]
fn an_orphan_keeps_its_id_and_every_reference_follows_its_urn() {
    let rest = |state: State| {
        let state = state.custom("K").parent("B").custom("U").depends_on(["K"]).output("plain", reference("@B"));
        let sealed = secret(json!({ "child": reference(&state.urn("K")) }));
        state.output("sealed", sealed)
    };
    let expected = rest(State::new().custom("B"));
    let mut sandbox = Sandbox::with(&rest(State::new().component("A").gone().custom("B").parent("A")));
    sandbox.set_env("PULUMI_CONFIG_PASSPHRASE", crate::support::PASSPHRASE);
    mend(&sandbox, &[]).says("put B under the stack's root");

    let revealed = |mut resources: serde_json::Value| {
        resources[3]["outputs"]["sealed"] = crate::support::reveal(&resources[3]["outputs"]["sealed"]);
        resources
    };
    assert_eq!(revealed(sandbox.resources("dev").into()), revealed(expected.deployment()["resources"].clone()));
}

#[test]
fn an_orphan_whose_urn_would_clash_stays_until_it_is_renamed() {
    let sandbox = Sandbox::with(&State::new().custom("B").component("A").gone().custom("B").id("2").parent("A"));
    let before = sandbox.snapshot();
    let commands = sandbox.commands_left();
    assert_eq!(sandbox.snapshot(), before);
    sandbox.follow(&commands[1]);
    mend(&sandbox, &[]);
    assert_eq!((sandbox.ids_of("B"), sandbox.ids_of("NAME")), (vec!["id-B".to_owned()], vec!["2".to_owned()]));
}

#[test]
fn each_dangling_edge_is_dropped_and_listed() {
    let state = State::new().custom("B").depends_on(["A"]).set("propertyDependencies", json!({ "x": ["@A"] }));
    let sandbox = Sandbox::with(&state.set("deletedWith", "@A").set("replaceWith", json!(["@A"])));
    let outcome = mend(&sandbox, &[]);
    for field in ["dependencies", "propertyDependencies", "deletedWith", "replaceWith"] {
        outcome.clone().says(&format!("drop A from the `{field}` of B"));
    }
    assert!(!sandbox.checkpoint_text("dev").contains("::A"));
}

#[test]
fn sorting_changes_only_the_order() {
    let sandbox = Sandbox::with(&State::new().custom("B").parent("C").custom("X").depends_on(["C"]).component("C"));
    mend(&sandbox, &[]).says("move C in the list");
    let sorted = State::new().component("C").custom("B").parent("C").custom("X").depends_on(["C"]);
    assert_eq!(sandbox.checkpoint_text("dev"), sorted.checkpoint());
}

#[test]
fn a_cycle_is_named_the_rest_is_mended_and_each_printed_command_breaks_it() {
    let state = State::new().custom("A").depends_on(["B"]).custom("B").depends_on(["A"]).custom("C").depends_on(["X"]);
    for choice in 0..2 {
        let sandbox = Sandbox::with(&state);
        sandbox.repair(&["--yes"]).code(10).says(&state.urn("A")).says(&state.urn("B")).says("drop X");
        sandbox.follow(&sandbox.commands_left()[choice]);
        sandbox.expect_valid();
        assert_eq!(sandbox.checkpoint_text("dev").matches("\"dependencies\"").count(), 1);
    }
}

#[test]
fn identical_duplicates_collapse() {
    let sandbox = Sandbox::with(&State::new().custom("A").custom("A"));
    mend(&sandbox, &[]);
    assert_eq!(sandbox.checkpoint_text("dev"), State::new().custom("A").checkpoint());
}

#[test]
fn two_ids_for_one_urn_need_a_choice_and_each_printed_command_makes_it() {
    let state = State::new().custom("A").id("x").custom("B").depends_on(["A"]).custom("A").id("y");
    for (choice, ids) in [&["x", "y†"][..], &["x"], &["y", "x†"], &["y"]].into_iter().enumerate() {
        let sandbox = Sandbox::with(&state);
        let commands = sandbox.commands_left();
        assert_eq!(sandbox.checkpoint_text("dev"), state.checkpoint());
        sandbox.follow(&commands[choice]);
        sandbox.expect_valid();
        assert_eq!(sandbox.ids_of("A"), ids);
    }
    let sandbox = Sandbox::with(&state);
    sandbox.repair(&["--yes", "--keep", "A", "x"]).code(2).says("--others");
    sandbox.repair(&["--yes", "--keep", "A", "z", "--others", "forget"]).code(1).says("#2 y");
}

#[test]
fn duplicates_with_one_id_are_told_apart_by_what_differs() {
    let sandbox = Sandbox::with(&State::new().custom("A").input("size", 1).custom("A").input("size", 2));
    sandbox.repair(&[]).code(10).says("inputs.size: 1").says("inputs.size: 2");
    sandbox.follow(&sandbox.commands_left()[1]);
    assert_eq!(sandbox.checkpoint_text("dev"), State::new().custom("A").input("size", 2).checkpoint());
}

#[test]
fn the_broken_entry_can_be_deleted_instead() {
    let sandbox = Sandbox::with(&State::new().custom("B").parent("A"));
    sandbox.suture(["state", "delete", "B"]).ok();
    sandbox.expect_valid();
}

#[test]
fn what_cannot_be_mended_is_listed_with_its_command() {
    let sandbox = Sandbox::with(&State::new().custom("B").depends_on(["A"]).custom("A").component("C").id("1"));
    sandbox.repair(&["--yes"]).code(10).says("component-with-id").says("suture state edit").says("1 error left");
    assert_eq!(sandbox.names("dev")[1..], ["A", "B", "C"]);
}

#[test]
fn a_repair_needs_consent_and_can_be_undone() {
    let state = State::new().custom("B").depends_on(["A"]);
    let sandbox = Sandbox::with(&state);
    let before = sandbox.snapshot();
    sandbox.repair(&[]).code(1).says("--yes");
    assert!(sandbox.repair(&["--dry-run"]).ok().says("would be valid").stdout.contains("drop A"));
    assert_eq!(sandbox.snapshot(), before);

    let outcome = sandbox.repair(&["--yes", "--json"]).ok().json();
    assert_eq!((&outcome["written"], &outcome["repair"]["valid"]), (&json!(true), &json!(true)));
    assert_eq!(outcome["repair"]["changes"][0]["code"], "missing-dependency");
    sandbox.suture(["state", "undo", "--yes"]).ok();
    assert_eq!(sandbox.checkpoint_text("dev"), state.checkpoint());
}

#[test]
fn a_filter_writes_only_the_state_to_standard_output() {
    let broken = State::new().custom("B").depends_on(["A"]).export();
    let outcome = Sandbox::new().repair(&["--state-file", "-"]).stdin(broken).ok();
    assert_eq!(outcome.stdout, State::new().custom("B").export());
}
