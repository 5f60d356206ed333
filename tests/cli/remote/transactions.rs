//! The part of the conformance suite that is about locks and transactions, through the real binary.

use serde_json::Value;
use suture_engine::storage::{Depth, Precondition};

use super::objects::{key, names, put, text};
use super::proxy::Fault;
use super::servers::POSTGRES_PASSWORD;
use super::storage::faults_of;
use super::target::{Quirk, Target};
use crate::support::{State, deployment_of};

const DEV: &str = "stacks/shop/dev.json";
const MOVE: [&str; 8] = ["state", "move", "--source", "dev", "--dest", "net", "--yes", "web"];

impl Target {
    /// With `dev`, which has `web` and `db`, and `net`, which has `vpc`.
    pub fn with_two_stacks(self) -> Self {
        let storage = self.open();
        let (dev, net) = (State::new().custom("web").custom("db"), State::of("net").custom("vpc"));
        for (path, content) in
            [("meta.yaml", "version: 1\n"), (DEV, &dev.checkpoint()), ("stacks/shop/net.json", &net.checkpoint())]
        {
            put(&*storage, path, content, &Precondition::Always).unwrap();
        }
        self
    }

    fn resources(&self, stack: &str) -> Vec<Value> {
        let checkpoint = text(&*self.open(), &format!("stacks/shop/{stack}.json")).unwrap();
        deployment_of(&serde_json::from_str(&checkpoint).unwrap())["resources"].as_array().unwrap().clone()
    }

    pub fn has(&self, stack: &str, name: &str) -> bool {
        self.resources(stack).iter().any(|resource| resource["urn"].as_str().unwrap().ends_with(&format!("::{name}")))
    }

    pub fn lock_ids(&self) -> Vec<String> {
        let id = |path: &String| path.rsplit('/').next().unwrap().trim_end_matches(".json").to_owned();
        names(&*self.open(), "locks", Depth::Descendants).iter().map(id).collect()
    }

    fn assert_tidy(&self) {
        assert!(!self.is_sst() || names(&*self.open(), "lock", Depth::Descendants).is_empty());
        assert!(self.lock_ids().is_empty() && names(&*self.open(), "suture/active", Depth::Children).is_empty());
    }
}

pub fn two_clients_exclude_each_other(target: Target) {
    let target = target.with_two_stacks();
    let rename = |old, new| target.sandbox.suture(["state", "rename", old, new]);
    let first = target.sandbox.pause_at(format!("promote {DEV}"), rename("web", "site")).unwrap();
    rename("db", "store").code(75).says(&target.lock_ids()[0]);
    let mut second = rename("db", "store").args(["--lock-timeout", "200s"]).spawn();
    second.wait_for("aiting");
    first.resume().ok();
    second.wait().ok();
    assert!(target.has("dev", "site") && target.has("dev", "store"));
    target.assert_tidy();
}

pub fn a_writer_that_ignores_the_lock_is_not_overwritten(target: Target) {
    let target = target.with_two_stacks();
    let ours =
        target.sandbox.pause_at(format!("promote {DEV}"), target.sandbox.suture(["state", "delete", "web"])).unwrap();
    let theirs = State::new().custom("web").custom("theirs").checkpoint();
    put(&*target.open(), DEV, &theirs, &Precondition::Always).unwrap();
    ours.resume().code(75);
    assert_eq!(text(&*target.open(), DEV).unwrap(), theirs);
    target.assert_tidy();
}

pub fn a_killed_move_is_finished_or_dropped(target: Target) {
    let target = target.with_two_stacks();
    for (call, is_moved) in [("promote stacks/shop/net.json", false), (&format!("promote {DEV}"), true)] {
        target.sandbox.pause_at(call, target.sandbox.suture(MOVE)).unwrap().kill();
        assert!(target.has("dev", "web") && target.has("net", "web") == is_moved);
        let mut recover = target.sandbox.suture(["state", "recover", "--yes"]);
        if !target.open().proves_death() {
            target.sandbox.suture(["state", "recover", "--yes"]).code(75).says("--take-over");
            recover = target.lock_ids().iter().fold(recover, |run, id| run.args(["--take-over", id]));
        }
        recover.ok();
        assert_eq!((target.has("dev", "web"), target.has("net", "web")), (!is_moved, is_moved));
        target.assert_tidy();
    }
}

/// Every other write is broken, and the kind of fault changes from write to write and from run to run.
pub fn a_move_loses_nothing_on_a_bad_network(target: Target) {
    let target = target.with_two_stacks();
    let faults = faults_of(&target);
    for shift in 0..faults.len() {
        let (faults, mut writes) = (faults.clone(), 0_usize);
        target.proxy().inject(move |call| {
            writes += usize::from(call.is_write());
            (call.is_write() && (writes + shift).is_multiple_of(2)).then(|| faults[(writes / 2 + shift) % faults.len()])
        });
        let [source, dest] = if shift.is_multiple_of(2) { ["dev", "net"] } else { ["net", "dev"] };
        target.sandbox.suture(["state", "move", "--source", source, "--dest", dest, "--yes", "web"]).ok();
        assert!(target.proxy().faults() > 5);
        target.proxy().heal();
        assert!(target.has(dest, "web") && !target.has(source, "web"));
        target.assert_tidy();
    }
}

pub fn an_outage_in_mid_commit_leaves_the_stacks_locked_for_recovery(target: Target) {
    let target = target.with_two_stacks().with([("SUTURE_NETWORK_RETRIES", "1")]);
    let (mut is_down, net) = (false, target.live_name("net"));
    let refuses_quotes = target.quirk == Some(Quirk::RefusesQuotedEtag);
    target.proxy().inject(move |call| match is_down {
        true => Some(Fault::Drop),
        false => {
            let is_copy = call.0.contains("SELECT");
            let is_refused = refuses_quotes && call.0.contains("if-match: \"");
            is_down = call.is_write() && !is_copy && !is_refused && call.names(&net);
            is_down.then_some(Fault::LoseAnswer)
        }
    });
    target.sandbox.suture(MOVE).code(1).says("state recover").never_says(POSTGRES_PASSWORD);
    target.proxy().heal();
    assert!(target.has("dev", "web") && target.has("net", "web"));
    let ids = target.lock_ids();
    assert_eq!(ids.len(), 2);
    target.sandbox.suture(["state", "recover", "--yes", "--take-over", &ids[0], "--take-over", &ids[1]]).ok();
    assert!(!target.has("dev", "web") && target.has("net", "web"));
    target.assert_tidy();
}

pub fn an_edit_downloads_the_checkpoint_once_and_can_be_undone(target: Target) {
    let target = target.with_two_stacks();
    let before = target.open().get(&key(DEV)).unwrap().unwrap().bytes;
    target.proxy().delay(std::time::Duration::from_millis(1));
    target.sandbox.suture(["state", "protect", "web"]).ok();
    let traffic = target.proxy().traffic();
    assert!(traffic.serial > 3 && traffic.sent > before.len() && traffic.received > before.len(), "{traffic:?}");
    let live = target.live_name("dev");
    let is_state =
        |call: &super::proxy::Call| [&live, ".whole", ".patch", ".new", ".bak"].iter().any(|ending| call.names(ending));
    // Cloudflare's API cannot copy, so the snapshot takes one more.
    let downloads = if target.url.starts_with("sst+cloudflare") { 2 } else { 1 };
    assert_eq!(
        target.proxy().count(|call| call.is_download() && !call.0.contains("prefix=") && is_state(call)),
        downloads
    );
    let previous = target.open().get(&key(&format!("{DEV}.bak"))).unwrap().map(|file| file.bytes);
    assert_eq!(previous.as_ref(), (!target.is_sst()).then_some(&before));
    target.sandbox.suture(["state", "undo", "--yes"]).ok();
    assert_eq!(target.open().get(&key(DEV)).unwrap().unwrap().bytes, before);
}

/// While one call is held, those that go with it arrive, so this also leaves each round trip's writes in part.
#[test]
fn a_move_in_a_bucket_that_is_killed_at_any_write_is_finished_or_dropped() {
    let writes = ["net--", "dev--", ".new", ".patch", "copy suture/stacks/shop/net", "promote stacks/shop/net"]
        .map(|call| (call, false))
        .into_iter()
        .chain(
            ["promote stacks/shop/dev", "dev.json.bak", "dev/000001", "delete suture/active"].map(|call| (call, true)),
        );
    for (call, is_moved) in writes {
        let target = Target::gcs().with_two_stacks();
        let before = text(&*target.open(), DEV);
        let paused = target.sandbox.pause_at(call, target.sandbox.suture(MOVE)).expect(call);
        let mut calls = 0;
        while std::mem::replace(&mut calls, target.proxy().count(|_| true)) != calls {
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
        paused.kill();
        let recover = target.sandbox.suture(["state", "recover"]);
        target.lock_ids().iter().fold(recover, |run, id| run.args(["--take-over", id])).ok();
        assert_eq!((target.has("dev", "web"), target.has("net", "web")), (!is_moved, is_moved), "{call}");
        target.assert_tidy();
        if is_moved {
            assert_eq!(text(&*target.open(), &format!("{DEV}.bak")), before, "{call}");
            target.sandbox.suture(["state", "undo", "--yes"]).ok();
        }
        assert_eq!(text(&*target.open(), DEV), before, "{call}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_plan_across_backends_is_one_transaction_and_records_no_password() {
    let target = Target::postgres().with_two_stacks();
    let sandbox = &target.sandbox;
    sandbox.write_checkpoint("dev", State::new().custom("cache").custom("queue").checkpoint());
    let on_disk = |arguments: &[&str]| sandbox.suture(arguments).env("PULUMI_BACKEND_URL", sandbox.backend_url());
    let moving = format!("state move --source dev --dest net --dest-backend '{}' cache", target.url);
    sandbox.write("bad.plan", format!("{moving}\nstate delete absent\n"));
    on_disk(&["state", "apply", "bad.plan", "--yes"]).code(1).never_says(POSTGRES_PASSWORD);
    sandbox.write("bad.plan", moving.replace("cache", "absent"));
    on_disk(&["state", "apply", "bad.plan", "--yes"]).code(1).never_says(POSTGRES_PASSWORD);
    assert!(!target.has("net", "cache"));

    sandbox.write("good.plan", format!("{moving}\nstate rename queue jobs\n"));
    on_disk(&["state", "apply", "good.plan", "--yes"]).ok().never_says(POSTGRES_PASSWORD);
    assert!(target.has("net", "cache") && sandbox.names("dev").contains(&"jobs".to_owned()));
    let storage = target.open();
    let theirs = names(&*storage, "suture", Depth::Descendants).into_iter().map(|path| text(&*storage, &path).unwrap());
    let ours = crate::support::files_under(&sandbox.backend()).into_iter().map(|path| sandbox.read(path));
    assert!(theirs.chain(ours).all(|content| !content.contains(POSTGRES_PASSWORD)));

    let undo = on_disk(&["state", "undo", "--yes"]).env("PGPASSWORD", POSTGRES_PASSWORD);
    undo.env("SUTURE_ALLOWED_HOSTS", "127.0.0.1").ok();
    assert!(!target.has("net", "cache") && sandbox.names("dev").contains(&"queue".to_owned()));
}

#[test]
fn a_slow_download_shows_a_progress_bar_on_a_terminal() {
    let target = Target::gcs().with_two_stacks();
    let large = State::new().custom("web").input("text", "x".repeat(600_000)).checkpoint();
    put(&*target.open(), DEV, &large, &Precondition::Always).unwrap();
    target.proxy().inject(|call| (call.is_download() && call.names(DEV)).then_some(Fault::Slow));
    target.sandbox.suture(["state", "list"]).terminal().expect("Downloading dev.json [").finish().ok().says("web");
    target.sandbox.suture(["state", "list"]).ok().never_says("Downloading");
}
