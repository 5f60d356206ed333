//! Recovery from a killed `pulumi up` with the user's answers, judged by the next one.

use std::fs;

use crate::support::{Sandbox, fixture_path};

const OFFLINE: &[&str] = &["--refresh=false"];

/// A stack whose update with these steps was killed in this operation, and the object that the update created.
fn killed(steps: &str, operation: &str) -> (Sandbox, String) {
    let sandbox = Sandbox::fixture("healthy");
    sandbox.fill_cloud();
    let before = sandbox.cloud_objects();
    sandbox.hang(steps, operation).kill();
    let created = sandbox.cloud_objects().into_iter().find(|id| !before.contains(id));
    (sandbox, created.unwrap_or_default())
}

/// The guided repair of one operation, with `id` if the choice asks for one.
#[track_caller]
fn recover(sandbox: &Sandbox, flags: &[&str], choice: usize, id: Option<&str>) {
    let is_locked = !sandbox.lock_files("dev").is_empty();
    let repair = sandbox.repair(flags);
    let mut terminal = if flags.contains(&"--refresh=false") { repair } else { repair.with_pulumi() }.terminal();
    if is_locked {
        terminal.agree("Is it gone");
    }
    terminal.choose("What became of", choice);
    if let Some(id) = id {
        terminal.expect("The id of").send_line(id);
    }
    terminal.agree("Write this change?").finish().ok();
}

/// Runs the update again. Then the state and the cloud must hold the same objects, one for each resource.
#[track_caller]
fn finish_update(sandbox: &Sandbox, steps: &str) {
    sandbox.up(steps).ok().never_says("pending operation");
    sandbox.expect_state_and_cloud_agree();
}

fn times_logged(sandbox: &Sandbox, operation: &str) -> usize {
    sandbox.read(sandbox.path("cloud/.log")).lines().filter(|line| line.starts_with(operation)).count()
}

#[test]
#[ignore = "needs Pulumi"]
fn killed_in_a_create() {
    let (sandbox, id) = killed("create", "create:cache");
    sandbox.suture(["cancel"]).ok();
    let adopt = |id: &str| sandbox.pending(&["adopt", "cache", "--id", id, "--yes"]).with_pulumi();
    let before = sandbox.snapshot();
    adopt("cluster-typo").code(1).says("found no object").says("Nothing was written");
    assert_eq!(sandbox.snapshot(), before);

    adopt(&id).ok();
    assert_eq!(sandbox.resource("dev", "cache")["outputs"]["arn"], format!("arn:demo:{id}"));
    assert!(!sandbox.checkpoint_text("dev").contains("cache-auth-456"));
    finish_update(&sandbox, "create");
    assert_eq!((sandbox.ids_of("cache"), times_logged(&sandbox, "create cache")), (vec![id], 1));
}

#[test]
#[ignore = "needs Pulumi"]
fn killed_in_an_update() {
    let (sandbox, _) = killed("update", "update:web");
    recover(&sandbox, OFFLINE, 2, None);
    finish_update(&sandbox, "update");
    assert_eq!(times_logged(&sandbox, "update web"), 1);
}

#[test]
#[ignore = "needs Pulumi"]
fn killed_in_a_delete() {
    let (sandbox, _) = killed("delete", "delete:jobs");
    recover(&sandbox, OFFLINE, 2, None);
    finish_update(&sandbox, "delete");
    assert_eq!(times_logged(&sandbox, "delete jobs"), 1);
}

#[test]
#[ignore = "needs Pulumi"]
fn killed_in_either_half_of_a_replace_that_creates_first() {
    let (sandbox, id) = killed("replace", "create:web");
    recover(&sandbox, &[], 1, Some(&id));
    sandbox.hang("replace", "delete:web").kill();
    recover(&sandbox, OFFLINE, 2, None);
    finish_update(&sandbox, "replace");
    assert_eq!([times_logged(&sandbox, "create web"), times_logged(&sandbox, "delete web")], [1, 1]);
    assert_eq!(sandbox.resource("dev", "www")["inputs"]["target"], id);
}

#[test]
#[ignore = "needs Pulumi"]
fn killed_in_the_create_of_a_replace_that_deletes_first() {
    let (sandbox, id) = killed("delete-first", "create:scratch");
    recover(&sandbox, &[], 1, Some(&id));
    finish_update(&sandbox, "delete-first");
    assert_eq!((sandbox.ids_of("scratch"), times_logged(&sandbox, "create scratch")), (vec![id], 1));
}

#[test]
#[ignore = "needs Pulumi"]
fn killed_in_the_delete_of_a_replace_that_deletes_first() {
    let (sandbox, _) = killed("delete-first", "delete:scratch");
    recover(&sandbox, OFFLINE, 2, None);
    finish_update(&sandbox, "delete-first");
    assert_eq!([times_logged(&sandbox, "delete scratch"), times_logged(&sandbox, "create scratch")], [1, 1]);
}

#[test]
#[ignore = "needs Pulumi"]
fn an_object_leaked_before_the_create_was_run_again_is_deleted() {
    let sandbox = Sandbox::fixture("interrupted-create");
    sandbox.remove_locks("dev");
    sandbox.up("create").ok();
    recover(&sandbox, &[], 2, Some("cluster-7fb09ff0"));
    finish_update(&sandbox, "create");
    assert_eq!(times_logged(&sandbox, "delete cache cluster-7fb09ff0"), 1);
}

/// Repairs each backend in tests/fixtures on a terminal, and hands it over with the steps of its program.
fn each_fixture_repaired(check: impl Fn(&Sandbox, &str)) {
    let mut names: Vec<String> = fs::read_dir(fixture_path(""))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .filter(|name| fixture_path(name).join(".pulumi").is_dir())
        .collect();
    names.sort();
    assert!(names.len() >= 14, "{names:?}");
    for name in names {
        let sandbox = Sandbox::fixture(&name);
        let (steps, answer) = match name.as_str() {
            "interrupted-create" => ("create", Some((1, Some("cluster-7fb09ff0")))),
            "interrupted-update" => ("update", Some((2, None))),
            "interrupted-delete" => ("delete", Some((2, None))),
            "interrupted-replace" => ("replace", Some((2, None))),
            "interrupted-replace-create" => ("replace", Some((1, Some("server-new")))),
            "interrupted-delete-first" => ("delete-first", Some((1, Some("volume-new")))),
            "stale-pending-create" => ("create", Some((2, Some("cluster-7fb09ff0")))),
            "after-refactor" => ("rename,reparent,retype,twins", None),
            _ => ("", None),
        };
        match answer {
            Some((choice, id)) => recover(&sandbox, OFFLINE, choice, id),
            None => drop(sandbox.repair(&["--yes"]).ok()),
        }
        check(&sandbox, steps);
    }
}

#[test]
fn every_fixture_ends_valid_unlocked_and_settled() {
    each_fixture_repaired(|sandbox, _| {
        sandbox.suture(["state", "verify", "--all-stacks"]).ok().never_says("pending-operation");
        assert!(sandbox.lock_files("dev").is_empty());
    });
}

#[test]
#[ignore = "needs Pulumi"]
fn pulumi_updates_every_repaired_fixture() {
    each_fixture_repaired(|sandbox, steps| drop(sandbox.up(steps).ok().never_says("pending operation")));
}
