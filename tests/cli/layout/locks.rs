use serde_json::{Value, json};

use crate::support::{FOREIGN_LOCK_ID, Sandbox, State};

fn sandbox() -> Sandbox {
    Sandbox::with(&State::new().custom("A"))
}

fn listed(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.suture(["stack", "locks", "--json"]).ok().json().as_array().unwrap().clone()
}

fn holders(sandbox: &Sandbox) -> Vec<Value> {
    listed(sandbox).iter().map(|lock| lock["holder"].clone()).collect()
}

fn lock(sandbox: &Sandbox) -> String {
    sandbox.suture(["stack", "lock", "--reason", "mending"]).ok().stdout.trim().to_owned()
}

/// A lock as Pulumi would write it on this host.
fn place_local_lock(sandbox: &Sandbox, id: &str, pid: u32, timestamp: &str) {
    let own = lock(sandbox);
    let host = listed(sandbox).iter().find(|lock| lock["id"] == *own).unwrap()["hostname"].clone();
    sandbox.suture(["stack", "unlock", &own]).ok();
    let holder = json!({ "pid": pid, "username": "ops", "hostname": host, "timestamp": timestamp });
    sandbox.write(sandbox.lock_folder("dev").join(format!("{id}.json")), holder.to_string());
}

/// pulumi/pulumi-kubernetes-operator#368
#[test]
fn a_lock_from_a_host_that_is_gone_is_shown_and_removed_by_its_id() {
    let sandbox = sandbox();
    sandbox.place_foreign_lock("dev");
    let other = sandbox.write(sandbox.lock_folder("dev").join("junk"), "");
    sandbox.suture(["stack", "locks"]).ok().says(FOREIGN_LOCK_ID).says("ops@runner").says(" ago");
    assert_eq!(holders(&sandbox), ["unknown", "unknown"]);
    sandbox.suture(["state", "protect", "A"]).code(75).says("stack unlock");

    sandbox.suture(["stack", "unlock", "mistyped"]).code(1).says(FOREIGN_LOCK_ID);
    sandbox.suture(["stack", "unlock", FOREIGN_LOCK_ID]).ok().says("still locked");
    assert_eq!(sandbox.lock_files("dev"), [other]);
    sandbox.suture(["stack", "unlock", "file:///state/.pulumi/locks/organization/shop/dev/junk"]).ok();
    sandbox.suture(["stack", "locks"]).ok().says("no locks");
    sandbox.suture(["stack", "locks", "-s", "nowhere"]).code(6);
}

#[test]
fn a_lock_on_another_stack_is_found_and_left() {
    let sandbox = sandbox().and(&State::of("net/prod"));
    let file = sandbox.place_foreign_lock("net/prod");
    assert_eq!(sandbox.suture(["stack", "locks", "--all", "--json"]).ok().json()[0]["stack"], "organization/net/prod");
    sandbox.suture(["stack", "unlock", FOREIGN_LOCK_ID]).code(1).says("-s organization/net/prod");
    sandbox.suture(["cancel"]).ok().says("no locks");
    assert!(file.exists());
    sandbox.suture(["cancel", "organization/net/prod"]).ok().says("Removed 1 lock").says("state repair");
    assert!(!file.exists());
}

/// pulumi/pulumi#3600
#[test]
fn a_person_holds_a_stack_across_commands() {
    let sandbox = sandbox();
    let taken = sandbox.suture(["stack", "lock", "--reason", "mending"]).ok();
    let id = taken.stdout.trim();
    assert_eq!(taken.stdout, format!("{}\n", listed(&sandbox)[0]["id"].as_str().unwrap()));
    assert_eq!(holders(&sandbox), ["manual"]);

    sandbox.suture(["state", "protect", "A"]).code(75).says("mending");
    sandbox.suture(["stack", "lock"]).env("SUTURE_LOCK", id).code(75);
    let export = sandbox.suture(["stack", "export"]).ok().stdout;
    sandbox.suture(["stack", "import"]).stdin(export.replace("id-A", "id-2")).env("SUTURE_LOCK", id).ok();
    sandbox.suture(["state", "protect", "A"]).env("SUTURE_LOCK", id).ok();
    sandbox.suture(["state", "recover"]).ok();
    assert_eq!((sandbox.lock_files("dev").len(), &sandbox.resource("dev", "A")["id"]), (1, &json!("id-2")));

    sandbox.suture(["stack", "unlock", id]).ok();
    sandbox.suture(["state", "unprotect", "A"]).ok();
    sandbox.suture(["stack", "lock", "-s", "nowhere"]).code(6);
}

#[test]
fn cancel_leaves_a_live_holder_unless_forced() {
    let sandbox = sandbox();
    let writer = sandbox.pause_at("get stacks/", sandbox.suture(["state", "protect", "A"])).unwrap();
    assert_eq!(holders(&sandbox), ["alive"]);
    sandbox.suture(["stack", "unlock", listed(&sandbox)[0]["id"].as_str().unwrap()]).code(75).says("still running");
    sandbox.place_foreign_lock("dev");
    sandbox.suture(["cancel"]).code(75).says("Removed 1 lock").says("still running");
    assert_eq!(holders(&sandbox), ["alive"]);

    sandbox.suture(["cancel", "--force"]).ok();
    writer.resume().code(75).says("Nothing was written");
}

#[test]
fn a_dead_writer_is_unlocked_with_what_it_had_staged() {
    let sandbox = sandbox();
    let before = sandbox.snapshot();
    sandbox.pause_at("put suture/active", sandbox.suture(["state", "protect", "A"])).unwrap().kill();
    assert_eq!(holders(&sandbox), ["dead"]);
    sandbox.suture(["cancel"]).ok();
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn a_half_written_stack_is_not_freed_silently() {
    let sandbox = sandbox();
    sandbox.pause_at("delete stacks/", sandbox.suture(["stack", "rename", "prod"])).unwrap().kill();
    let id = listed(&sandbox)[0]["id"].as_str().unwrap().to_owned();
    sandbox.suture(["cancel"]).code(1).says("suture state recover");
    sandbox.suture(["stack", "unlock", &id]).code(1).says("suture state recover");
    assert_eq!(sandbox.lock_files("dev").len(), 1);

    sandbox.suture(["cancel", "--force"]).ok().says("half-written");
    assert!(sandbox.lock_files("dev").is_empty());
    sandbox.suture(["state", "recover"]).ok();
    assert!(!sandbox.checkpoint_path("dev").exists() && sandbox.checkpoint_path("prod").exists());
}

#[test]
fn a_pid_counts_only_if_its_process_is_older_than_the_lock() {
    let sandbox = sandbox();
    let mut process = sandbox.program("sleep").args(["600"]).spawn();
    place_local_lock(&sandbox, "reused", process.id(), "2020-01-02T03:04:05+01:00");
    assert_eq!(holders(&sandbox), ["not-running-here"]);
    // It is no proof, so nothing takes the lock unasked.
    sandbox.suture(["state", "protect", "A"]).code(75);
    sandbox.suture(["cancel"]).ok();

    place_local_lock(&sandbox, "running", process.id(), &jiff::Timestamp::now().to_string());
    assert_eq!(holders(&sandbox), ["alive"]);
    sandbox.suture(["cancel"]).code(75);
    process.kill();
    assert_eq!(holders(&sandbox), ["not-running-here"]);
}

#[test]
fn cancel_asks_on_a_terminal() {
    let sandbox = sandbox();
    let file = sandbox.place_foreign_lock("dev");
    sandbox.suture(["cancel"]).terminal().expect("ops@runner").expect("Remove 1 lock?").send_line("n").finish().code(1);
    assert!(file.exists());
    sandbox.suture(["cancel"]).terminal().expect("Remove 1 lock?").send_line("y").finish().ok();
    assert!(!file.exists());
}

#[test]
#[ignore = "needs Pulumi"]
fn pulumi_and_a_person_keep_each_other_out() {
    let sandbox = Sandbox::fixture("healthy");
    let id = lock(&sandbox);
    sandbox.up("").code(255).says("currently locked").says(&id);
    sandbox.suture(["stack", "unlock", &id]).ok();

    let mut up = sandbox.hang("create", "create:cache");
    assert_eq!(holders(&sandbox), ["alive"]);
    sandbox.suture(["cancel"]).code(75);
    sandbox.suture(["stack", "lock"]).code(75);
    up.kill();
    assert_eq!(holders(&sandbox), ["not-running-here"]);
    sandbox.suture(["cancel"]).ok();
    assert!(sandbox.lock_files("dev").is_empty());
}
