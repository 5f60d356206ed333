//! Delete, protect, taint and rename, and what every write keeps.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use crate::support::{Sandbox, State, reference};

/// pulumi/pulumi#12110
#[test]
fn only_the_chosen_copy_is_deleted() {
    let state = State::new().custom("A").id("1").custom("A").id("2").pending_delete();
    Sandbox::with(&state).suture(["state", "delete", "A"]).code(1).says("--pending-delete --id 2");
    for (filter, left) in [(&["--id", "1"][..], "2"), (&["--id", "2"], "1"), (&["--pending-delete"], "1")] {
        let sandbox = Sandbox::with(&state);
        sandbox.suture(["state", "delete", &state.urn("A"), "--yes"]).args(filter).ok().says("Resource deleted");
        assert_eq!((sandbox.resources("dev").len(), sandbox.resource("dev", "A")["id"].as_str()), (2, Some(left)));
    }

    let sandbox = Sandbox::with(&state);
    let mut terminal = sandbox.suture(["state", "delete", "A"]).terminal();
    terminal.expect("Which resource?").send("awaits").expect("awaits deletion").send("\r");
    terminal.expect("Write this change?").send("y\r").finish().ok();
    assert_eq!(sandbox.resource("dev", "A")["id"], "1");
    assert_eq!(sandbox.resources("dev").len(), 2);
}

/// pulumi/pulumi#8458
#[test]
fn a_provider_takes_all_that_needs_it_along() {
    let state =
        State::new().provider("P", "1").custom("A").uses("P").custom("B").depends_on(["A"]).protect().custom("other");
    let sandbox = Sandbox::with(&state);
    let before = sandbox.snapshot();
    let delete = || sandbox.suture(["state", "delete", "P"]);
    delete().code(1).says(&state.urn("A")).says(&state.urn("B")).says("--target-dependents");
    delete().args(["--target-dependents"]).code(1).says("1 protected resource").says(&state.urn("B"));
    let preview = delete().args(["--target-dependents", "--force", "--dry-run"]).ok();
    assert!(["P", "A", "B"].iter().all(|name| preview.stdout.contains(name)), "{preview:?}");
    assert_eq!(sandbox.snapshot(), before);

    delete().args(["--target-dependents", "--force"]).ok().says("3 resources deleted");
    assert_eq!(sandbox.names("dev"), ["shop-dev", "other"]);
    assert_eq!(sandbox.journal_files(".json").len(), 1);
}

/// pulumi/pulumi#4984
#[test]
fn a_broken_entry_can_be_deleted_from_a_broken_state() {
    let sandbox = Sandbox::with(&State::new().custom("B").parent("gone").custom("C").depends_on(["gone too"]));
    sandbox.suture(["state", "rename", "C", "D"]).ok();
    sandbox.suture(["state", "delete", "B"]).ok();
    assert_eq!(sandbox.names("dev"), ["shop-dev", "D"]);
}

/// pulumi/pulumi#9382
#[test]
fn many_resources_are_unprotected_at_once() {
    let state = State::new()
        .component("C")
        .custom("db-1")
        .parent("C")
        .protect()
        .custom("db-2")
        .protect()
        .custom("web")
        .protect();
    for (selection, left) in [
        (&["db-1", &state.urn("web")][..], &["db-2"][..]),
        (&["db-*", "--yes"], &["web"]),
        (&["--under", "C", "--yes"], &["db-2", "web"]),
        (&["--type", "*:Thing", "--yes"], &[]),
        (&["--all"], &[]),
    ] {
        let sandbox = Sandbox::with(&state);
        sandbox.suture(["state", "unprotect"]).args(selection).ok().says("unprotected");
        let protected =
            sandbox.names("dev").into_iter().filter(|name| sandbox.resource("dev", name)["protect"] == true);
        assert_eq!(protected.collect::<Vec<_>>(), left);
    }
    let sandbox = Sandbox::with(&state);
    sandbox.suture(["state", "unprotect", "web", "unknown"]).code(1);
    assert_eq!(sandbox.checkpoint_text("dev"), state.checkpoint());
}

#[test]
fn silence_is_not_consent() {
    let sandbox = Sandbox::with(&State::new().custom("A"));
    let before = sandbox.snapshot();
    for selection in [&["A*"][..], &["--type", "*"], &["A", "--id", "id-A"]] {
        sandbox.suture(["state", "protect"]).args(selection).stdin("yes\n").code(1).says("--yes");
    }
    sandbox.suture(["state", "protect"]).code(2);
    for answer in ["n\r", "\r", "q\r"] {
        sandbox.suture(["state", "protect", "A"]).terminal().expect("Write this change?").send(answer).finish().code(1);
    }
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn the_picker_stands_in_for_a_selector() {
    let sandbox = Sandbox::fixture("healthy");
    let mut terminal = sandbox.suture(["state", "rename"]).terminal();
    terminal.expect("Which resource?").send("queue-323\r").expect("New name for jobs").send("tasks\r");
    terminal.expect("Write this change?").send("y\r").finish().ok();
    assert_eq!(sandbox.resource("dev", "tasks")["id"], "queue-32393694");
}

#[test]
fn a_taint_takes_the_state_to_version_4_and_back() {
    let sandbox = Sandbox::fixture("interrupted-replace");
    sandbox.remove_locks("dev");
    let original = sandbox.checkpoint_text("dev");
    sandbox.suture(["state", "taint", "web"]).ok().says("older Pulumi versions").says("1 resource tainted");
    let tainted = sandbox.checkpoint("dev");
    assert_eq!((&tainted["version"], &tainted["features"]), (&json!(4), &json!(["taint"])));
    assert!(sandbox.resources("dev").iter().all(|resource| resource["delete"] != true || resource["taint"].is_null()));

    sandbox.suture(["state", "untaint", "--all"]).ok();
    assert_eq!(sandbox.checkpoint_text("dev"), original);
    sandbox.write_checkpoint("dev", original.replacen("\"version\": 3", "\"version\": 2", 1));
    sandbox.suture(["state", "taint", "web"]).code(1).says("state upgrade");
    sandbox.write_checkpoint("dev", original.replacen("\"version\": 3,", "", 1));
    sandbox.suture(["state", "taint", "web"]).code(1).says("state repair").never_says("state upgrade");
}

/// pulumi/pulumi#16252
#[test]
fn a_rename_reaches_every_reference_and_adds_no_alias() {
    let state = |name: &str| {
        let at = format!("@{name}");
        State::new()
            .provider(name, "1")
            .custom("B")
            .parent(name)
            .uses(name)
            .depends_on([name])
            .set("propertyDependencies", json!({ "x": [at] }))
            .set("deletedWith", &*at)
            .set("replaceWith", json!([at]))
            .set("viewOf", &*at)
            .output("deep", json!([{ "reference": reference(&at) }]))
            .custom("C")
            .parent(name)
            .uses(name)
            .pending("creating")
    };
    let sandbox = Sandbox::with(&state("A"));
    sandbox.suture(["state", "rename", "A", "new :: $name"]).ok().says("the program must say the same");
    assert_eq!(sandbox.checkpoint_text("dev"), state("new :: $name").checkpoint());
}

#[test]
fn an_old_name_is_told_its_new_one() {
    let state = State::new().custom("A").custom("taken");
    let sandbox = Sandbox::with(&state);
    sandbox.suture(["state", "rename", "A", "taken"]).code(1).says("another resource");
    sandbox.suture(["state", "rename", "A", "A"]).ok().says("nothing to change");
    sandbox.suture(["state", "rename", "A", "B"]).ok();
    sandbox.suture(["state", "rename", "B", "C"]).ok();
    for old in ["A", &state.urn("A"), "B"] {
        sandbox.suture(["state", "protect", old]).code(1).says(&format!("is now {}", state.urn("C")));
    }
}

#[test]
fn a_write_keeps_the_mode_and_the_link_and_leaves_no_stale_sidecar() {
    let sandbox = Sandbox::fixture("healthy");
    let (live, original, real) =
        (sandbox.checkpoint_path("dev"), sandbox.checkpoint_text("dev"), sandbox.path("real.json"));
    fs::set_permissions(&live, fs::Permissions::from_mode(0o640)).unwrap();
    let outcome = sandbox.suture(["state", "rename", "assets", "static", "--json"]).ok().json();

    assert_eq!((&outcome["written"], outcome["transaction"].is_string()), (&json!(true), true));
    assert_eq!(sandbox.checkpoint_text("dev"), original.replace("Bucket::assets", "Bucket::static"));
    assert_eq!(sandbox.read(live.with_added_extension("bak")), original);
    assert_eq!(live.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert!(!live.with_added_extension("attrs").exists() && !live.with_added_extension("bak.attrs").exists());

    fs::rename(&live, &real).unwrap();
    symlink(&real, &live).unwrap();
    sandbox.suture(["state", "rename", "static", "assets"]).ok();
    assert!(live.is_symlink());
    assert_eq!(sandbox.read(real), original);
}

#[test]
fn the_newest_variant_is_edited_in_its_own_compression() {
    let sandbox = Sandbox::with(&State::new().custom("outdated"));
    let newer = zstd::encode_all(State::new().custom("A").minified().checkpoint().as_bytes(), 0).unwrap();
    let file = sandbox.write(sandbox.checkpoint_path("dev").with_added_extension("zst"), newer);
    sandbox.suture(["state", "rename", "A", "B"]).ok();

    let written = zstd::decode_all(&*fs::read(file).unwrap()).unwrap();
    assert_eq!(String::from_utf8(written).unwrap(), State::new().custom("B").id("id-A").minified().checkpoint());
    sandbox.suture(["state", "get", "B"]).ok();
    assert_eq!(sandbox.suture(["stack", "ls", "--json"]).ok().json().as_array().unwrap().len(), 1);
}

#[test]
fn the_legacy_layout_is_edited_in_place() {
    let sandbox = Sandbox::fixture("legacy-layout");
    let lock = sandbox.place_foreign_lock("dev");
    sandbox.suture(["state", "delete", "jobs"]).code(75);
    fs::remove_file(lock).unwrap();
    sandbox.suture(["state", "delete", "jobs"]).ok();
    assert!(!sandbox.names("dev").contains(&"jobs".to_owned()) && !sandbox.stored("meta.yaml").exists());
    sandbox.suture(["state", "delete", "jobs", "-s", "never-deployed"]).code(1).says("no resource matches");
}

#[test]
fn a_loose_file_or_a_pipe_needs_no_project() {
    let (old, new) = (State::new().custom("A").export(), State::new().custom("B").id("id-A").export());
    let sandbox = Sandbox::new();
    sandbox.write("Pulumi.yaml", "not: [valid");
    sandbox.write("dev.json", &old);
    sandbox.suture(["state", "rename", "A", "B", "--state-file", "dev.json"]).ok();
    assert_eq!((sandbox.read("dev.json"), sandbox.read("dev.json.bak")), (new.clone(), old.clone()));

    assert_eq!(sandbox.suture(["state", "rename", "A", "B", "--state-file", "-"]).stdin(&old).ok().stdout, new);
    assert_eq!(sandbox.suture(["state", "unprotect", "*", "--state-file", "-"]).stdin(&old).ok().stdout, old);
    assert_eq!(sandbox.suture(["state", "delete", "Z", "--state-file", "-"]).stdin(&old).code(1).stdout, "");
}
