//! Updates that are killed, recovered by default settings and judged by the next update.

use std::fs;

use serde_json::Value;

use crate::support::{Outcome, Sandbox, fixture_path, reveal};

/// The program in tests/fixtures/programs/depot, deployed.
fn depot() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("__main__.py", fs::read(fixture_path("programs/depot/__main__.py")).unwrap());
    sandbox.pulumi(["stack", "init", "dev"]).ok();
    sandbox.up("").ok();
    sandbox.take_cloud_log();
    sandbox
}

impl Sandbox {
    /// Kills an update once all these operations hang, and removes its lock.
    #[track_caller]
    fn kill_in(&self, steps: &str, operations: &[&str]) {
        let markers: Vec<_> =
            operations.iter().map(|it| self.path(format!("cloud/.hung-{}", it.replace(':', "-")))).collect();
        let mut up = self.up(steps).env("DEMO_HANG", operations.join(",")).spawn();
        up.wait_until("all operations hung", || markers.iter().all(|marker| marker.exists()));
        up.kill();
        markers.iter().for_each(|marker| fs::remove_file(marker).unwrap());
        self.suture(["cancel"]).ok();
    }

    fn recover(&self) -> Outcome {
        self.repair(&["--yes"]).with_pulumi().run()
    }

    /// Updates again. Both runs together must have created and deleted what one undisturbed run does.
    #[track_caller]
    fn expect_finished(&self, steps: &str, expected: &[&str]) {
        self.up(steps).ok().never_says("pending operation");
        assert_eq!(self.take_cloud_log(), expected);
        self.expect_state_and_cloud_agree();
        for record in self.names("dev").iter().filter_map(|name| name.strip_prefix("to-")) {
            let (target, source) = (self.resource("dev", &format!("to-{record}")), self.resource("dev", record));
            let plain = |value: &Value| if value.is_object() { reveal(value) } else { value.clone() };
            let target = plain(&target["inputs"]["target"]);
            assert!(target.as_str().unwrap().ends_with(source["id"].as_str().unwrap()), "{record}: {target}");
        }
    }

    fn object_named(&self, prefix: &str, known: &[String]) -> String {
        self.cloud_objects().into_iter().find(|id| id.starts_with(prefix) && !known.contains(id)).unwrap()
    }
}

#[test]
#[ignore = "needs Pulumi"]
fn an_update_killed_in_six_operations_is_recovered_with_nobody_looking_in_the_cloud() {
    let (sandbox, steps) = (depot(), "update,delete-first,replace,create");
    let hung = ["update:resized", "update:edited", "delete:emptied", "create:moved", "create:first", "create:second"];
    sandbox.kill_in(steps, &hung);
    assert_eq!(sandbox.deployment("dev")["pending_operations"].as_array().unwrap().len(), hung.len());

    let outcome = sandbox.recover().ok().says("adopt first").says("now awaits deletion");
    assert_eq!(outcome.stderr.matches("Asking the cloud").count(), 1);
    assert!(sandbox.resource("dev", "first")["outputs"]["arn"]["ciphertext"].is_string());
    let created =
        ["create emptied", "create first", "create moved", "create second", "create to-first", "create to-second"];
    sandbox.expect_finished(steps, &[&created[..], &["delete emptied", "delete moved"]].concat());
}

#[test]
#[ignore = "needs Pulumi"]
fn deletes_and_the_second_half_of_each_replacement_are_recovered() {
    let sandbox = depot();
    sandbox.kill_in("delete-first", &["create:emptied"]);
    sandbox.recover().ok().says("in place of the copy that was already deleted");

    let steps = "delete-first,delete,replace";
    sandbox.kill_in(steps, &["delete:retired", "delete:dropped", "delete:moved"]);
    // With the credentials of another account, nothing is found, and that must not count as deleted.
    let before = sandbox.snapshot();
    let elsewhere = sandbox.repair(&["--yes"]).with_pulumi().env("DEMO_CLOUD", sandbox.path("other-account"));
    elsewhere.code(10).says("Check the credentials");
    assert_eq!(sandbox.snapshot(), before);

    sandbox.recover().ok();
    let deleted = ["delete dropped", "delete emptied", "delete moved", "delete retired"];
    sandbox.expect_finished(steps, &[&["create emptied", "create moved"][..], &deleted].concat());
}

#[test]
#[ignore = "needs Pulumi"]
fn an_object_that_outlived_its_delete_stays_tracked_and_one_that_vanished_is_a_question() {
    let (sandbox, steps) = (depot(), "update,delete-first");
    let path = |name: &str| sandbox.path(format!("cloud/{}.json", sandbox.ids_of(name)[0]));
    let (emptied, resized) = (path("emptied"), path("resized"));
    let object = fs::read(&emptied).unwrap();
    sandbox.kill_in(steps, &["update:resized", "delete:emptied"]);
    fs::write(&emptied, object).unwrap();
    fs::rename(&resized, sandbox.path("hidden")).unwrap();
    sandbox.pending(&["complete", "emptied", "--yes"]).with_pulumi().code(1).says("still exists");

    sandbox.recover().code(10).says("the object still exists").says("It is gone, or the credentials");
    assert_eq!(sandbox.ids_of("resized").len(), 1);
    fs::rename(sandbox.path("hidden"), &resized).unwrap();
    sandbox.pending(&["complete", "resized", "--yes"]).with_pulumi().ok();
    assert_eq!(sandbox.resource("dev", "resized")["outputs"]["size"], 2);
    sandbox.expect_finished(steps, &["create emptied", "delete emptied", "delete emptied"]);
}

#[test]
#[ignore = "needs Pulumi"]
fn a_fixed_name_is_offered_and_a_dynamic_resource_is_adopted_with_its_real_outputs() {
    let (sandbox, steps) = (depot(), "create-fixed,create-label");
    let known = sandbox.cloud_objects();
    sandbox.kill_in(steps, &["create:fixed", "create:fresh"]);
    let (label, before) = (sandbox.object_named("label-", &known), sandbox.snapshot());
    sandbox.recover().code(10).says("may be somebody else's").says("--id our-queue").says("not ready for an update");
    sandbox.pending(&["adopt", "fresh", "--id", "label-typo", "--yes"]).with_pulumi().code(1).says("found no object");
    assert_eq!(sandbox.snapshot(), before);

    let plan = format!("pending adopt fixed --id our-queue\npending adopt fresh --id {label}\n");
    let outcome = sandbox.suture(["state", "apply", "-", "--yes"]).stdin(plan).with_pulumi().ok();
    assert_eq!(outcome.stderr.matches("Asking the cloud").count(), 1);
    assert_eq!(sandbox.resource("dev", "fresh")["outputs"]["url"], format!("https://labels.example/{label}"));

    // Offline, the outputs start as the inputs, which lets Pulumi refresh a dynamic resource.
    sandbox.suture(["state", "undo", "--yes"]).ok();
    let offline = sandbox.pending(&["adopt", "fresh", "--id", &label, "--refresh=false", "--yes"]).ok();
    let mut terminal = sandbox.repair(&[]).with_pulumi().terminal();
    terminal.choose("What became of fixed?", 2).expect("The id of").send_line("their-queue");
    terminal.expect("found no object").expect("The id of").send_line("our-queue");
    terminal.agree("Write this change?").finish().ok();
    let refresh = shlex::split(offline.stderr.split_once("run: pulumi ").unwrap().1.trim()).unwrap();
    sandbox.pulumi(refresh).args(["--yes", "--skip-preview"]).ok();
    sandbox.expect_finished(steps, &["create fixed", "create fresh", "create to-fresh"]);
}

#[test]
#[ignore = "needs Pulumi"]
fn a_create_that_was_run_again_never_costs_the_live_object() {
    let sandbox = depot();
    sandbox.kill_in("create", &["create:first", "create:second"]);
    sandbox.up("create").ok();
    let before = sandbox.snapshot();
    sandbox.recover().code(10).says("either object may be the one to keep").says("--delete adopted");
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
#[ignore = "needs Pulumi"]
fn the_cloud_is_asked_outside_the_project_but_for_a_loose_file_only_on_request() {
    let sandbox = Sandbox::fixture("interrupted-update");
    sandbox.fill_cloud();
    sandbox.remove_locks("dev");
    sandbox.write("loose.json", sandbox.checkpoint_bytes("dev"));
    let loose = || sandbox.repair(&["--yes", "--state-file", "loose.json"]).with_pulumi();
    loose().env("PULUMI_OPTION_REFRESH", "true").code(10).never_says("Asking the cloud");
    assert!(!sandbox.path("cloud/.log").exists());
    loose().args(["--refresh"]).ok();

    let outside = || sandbox.repair(&["--yes", "--stack", "organization/shop/dev"]).with_pulumi().cwd("../home");
    outside().env_remove("PULUMI_CONFIG_PASSPHRASE").code(10).says("going on without the cloud").says("passphrase");
    outside().ok().says("give web the inputs and outputs");
    sandbox.expect_valid();
}
