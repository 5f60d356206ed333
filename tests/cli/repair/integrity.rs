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

    sandbox.follow(&sandbox.commands_left()[1]);
    let by_flag = Sandbox::with(&state);
    mend(&by_flag, &["--repoint-providers"])
        .says("point 2 resources at the provider default_2")
        .says("the next update replaces");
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
fn a_provider_for_another_region_gets_the_lost_one_beside_it_only_on_request() {
    let (sandbox, id) = with_provider_edited(|provider| {
        (provider["id"], provider["inputs"]["region"]) = (json!("new"), json!("us-east-1"));
    });
    let outcome = sandbox.follow(&sandbox.commands_left()[0]).says("replaces every resource");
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

fn with_backup(now: &State, earlier: &State) -> Sandbox {
    let sandbox = Sandbox::with(now);
    sandbox.write(sandbox.checkpoint_path("dev").with_added_extension("bak"), earlier.checkpoint());
    sandbox
}

#[test]
fn children_keep_their_urns_under_a_stand_in_for_their_component() {
    let children = |state: State| state.custom("A").parent("C").custom("B").parent("C");
    let sandbox = Sandbox::with(&children(State::new().component("C").gone()));
    mend(&sandbox, &[]).says("add an empty component in place of C");
    assert_eq!(json!(sandbox.resources("dev")), children(State::new().component("C")).deployment()["resources"]);
}

#[test]
fn a_child_that_lost_its_parent_field_gets_it_back_by_the_fix_that_verify_prints() {
    let whole = State::new().component("C").custom("A").parent("C");
    let sandbox = Sandbox::with(&whole.clone().set("parent", json!(null)));
    let findings = sandbox.suture(["state", "verify", "--json"]).ok().json();
    sandbox.follow(findings["findings"][0]["fix"].as_str().unwrap());
    assert_eq!(json!(sandbox.resources("dev")), whole.deployment()["resources"]);
}

#[test]
fn a_lost_parent_comes_back_from_history_with_no_key() {
    let parent = State::new().custom("A").output("token", secret(json!("t")));
    let (now, earlier) = (parent.clone().gone().custom("B").parent("A"), parent.custom("B").parent("A"));
    let sandbox = with_backup(&now, &earlier);
    mend(&sandbox, &[]).says("bring back A from version bak");
    assert_eq!(json!(sandbox.resources("dev")), earlier.deployment()["resources"]);
}

#[test]
fn a_subtree_moves_to_the_root_only_on_request_and_every_reference_follows() {
    let rest = |state: State| {
        let state = state
            .custom("K")
            .parent("B")
            .custom("U")
            .of_type("x:y:Z")
            .depends_on(["K"])
            .output("plain", reference("@B"));
        let sealed = secret(json!({ "child": reference(&state.urn("K")) }));
        state.output("sealed", sealed)
    };
    let expected = rest(State::new().custom("B"));
    let sandbox = Sandbox::with(&rest(State::new().custom("A").gone().custom("B").parent("A")));
    let (urns, commands) = (sandbox.urns("dev"), sandbox.commands_left());
    assert_eq!(sandbox.urns("dev"), urns);
    sandbox
        .follow(commands.iter().find(|it| it.contains("--move-to-root")).unwrap())
        .says("put B under the stack's root");

    let revealed = |mut resources: serde_json::Value| {
        resources[3]["outputs"]["sealed"] = crate::support::reveal(&resources[3]["outputs"]["sealed"]);
        resources
    };
    assert_eq!(revealed(sandbox.resources("dev").into()), revealed(expected.deployment()["resources"].clone()));
}

#[test]
fn a_resource_that_history_has_is_a_choice_between_restoring_it_and_dropping_its_edges() {
    let earlier = State::new().custom("A").custom("B").depends_on(["A"]);
    for (choice, expected) in [earlier.clone(), State::new().custom("B")].iter().enumerate() {
        let sandbox = with_backup(&State::new().custom("B").depends_on(["A"]), &earlier);
        let before = sandbox.snapshot();
        let commands = sandbox.commands_left();
        assert_eq!((commands.len(), sandbox.snapshot()), (2, before));
        sandbox.follow(&commands[choice]);
        assert_eq!(sandbox.checkpoint_text("dev"), expected.checkpoint());
    }
}

#[test]
fn edges_follow_an_object_that_is_live_under_another_urn() {
    let now = State::new().custom("N").id("id-A").custom("B");
    let sandbox = with_backup(&now.clone().depends_on(["A"]), &State::new().custom("A"));
    mend(&sandbox, &[]).says("point the edges to A at N");
    assert_eq!(sandbox.checkpoint_text("dev"), now.depends_on(["N"]).checkpoint());
}

#[test]
fn a_resource_that_was_moved_to_another_stack_loses_its_edges_and_is_not_restored() {
    let state = State::new().custom("A").custom("B").depends_on(["A"]);
    let sandbox = Sandbox::with(&state).and(&State::of("net"));
    sandbox.words("state move A --dest net --yes").ok();
    sandbox.edit_deployment("dev", |it| it["resources"][1]["dependencies"] = json!([state.urn("A")]));
    sandbox.words("state restore bak A --yes").code(1).says("tracked by organization/shop/net");
    mend(&sandbox, &[]).says("A is in organization/shop/net now");
    assert_eq!(sandbox.names("dev")[1..], ["B"]);
}

#[test]
fn a_lost_key_comes_back_from_the_settings_file() {
    let sandbox = Sandbox::fixture("healthy");
    let key = sandbox.deployment("dev")["secrets_providers"].clone();
    let alone = Sandbox::new();
    alone.write_checkpoint("dev", sandbox.checkpoint_bytes("dev"));
    alone.edit_deployment("dev", |it| it["secrets_providers"] = json!(null));
    mend(&alone, &[]).says("from the settings file");
    assert_eq!(alone.deployment("dev")["secrets_providers"], key);
}

#[test]
fn restoring_single_resources_keeps_all_else_and_refuses_to_lose_an_object() {
    let earlier = State::new().provider("P", "1").component("C").custom("X");
    let earlier = earlier.custom("A").parent("C").uses("P").depends_on(["X"]).custom("B");
    let sandbox = with_backup(&State::new().custom("N").custom("B").id("again"), &earlier);
    let before = sandbox.snapshot();
    sandbox.words("state restore bak A B --yes").code(1).says("was created again");
    sandbox.words("state restore bak A typo --yes").code(1).says("typo");
    assert_eq!(sandbox.snapshot(), before);
    sandbox.words("state restore bak A --yes").ok().says("these edges are dropped");
    sandbox.expect_valid();
    assert_eq!(sandbox.names("dev")[1..], ["N", "B", "C", "P", "A"]);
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
    let copy = |state: State, size: u8| state.custom("A").input("size", size).output("arn", "a");
    let sandbox = Sandbox::with(&copy(copy(State::new(), 1), 2));
    sandbox.repair(&[]).code(10).says("inputs.size: 1").says("inputs.size: 2");
    sandbox.follow(&sandbox.commands_left()[1]);
    assert_eq!(sandbox.checkpoint_text("dev"), copy(State::new(), 2).checkpoint());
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
    sandbox.repair(&["--dry-run"]).code(10).says("would not be valid");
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
