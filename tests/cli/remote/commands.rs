//! The part of the conformance suite that takes one stack through the commands that touch more than its checkpoint.

use suture_engine::storage::Precondition;

use super::objects::{put, text};
use super::target::Target;
use crate::support::{Run, State, fixture_path};

impl Target {
    fn run(&self, words: &str) -> Run {
        self.sandbox.words(words)
    }
}

pub fn a_damaged_stack_is_repaired_renamed_and_taken_back(target: Target) {
    let target = target.with_two_stacks();
    let storage = target.open();
    target.run("state protect web -s dev").ok();
    let past = target.run("state log web /protect -s dev --json").ok().json();
    assert!(past[1].is_null() && past[0]["causes"][0]["summary"] == "protect web", "{past}");
    let whole = text(&*storage, "stacks/shop/dev.json").unwrap();
    put(&*storage, "stacks/shop/dev.json", &whole[..whole.len() / 2], &Precondition::Always).unwrap();
    target.run("state verify --all-stacks").code(10);
    target.run("state log -s dev").ok().says("protect web");
    let (mend, history) = match target.is_sst() {
        true => ("state repair", "snapshot"),
        false => ("state restore bak", "history"),
    };
    target.run(&format!("{mend} -s dev --yes")).ok();
    assert!(target.has("dev", "web") && target.has("dev", "db"));

    let dangling = State::of("net").custom("old").gone().custom("vpc").depends_on(["old"]).checkpoint();
    put(&*storage, "stacks/shop/net.json", &dangling, &Precondition::Always).unwrap();
    target.run("state repair -s net --yes").ok();
    target.run("state verify --all-stacks").ok();

    let run = format!("{history}/shop/net/net-1700000000000000000.history.json");
    put(&*storage, &run, "{}", &Precondition::Always).unwrap();
    target.run("stack rename core -s net --yes").ok();
    assert_eq!((text(&*storage, &run), text(&*storage, &run.replace("net", "core"))), (None, Some("{}".into())));
    target.run("stack ls").ok().says("core").never_says("net");
    target.run("state undo -s core --yes").ok();
    assert!(target.has("net", "vpc") && target.lock_ids().is_empty());
}

pub fn a_held_lock_admits_only_its_holder(target: Target) {
    let target = target.with_two_stacks();
    let id = target.run("stack lock -s dev").ok().stdout.trim().to_owned();
    target.run("state delete web -s dev").code(75);
    target.run("state delete web -s dev").env("SUTURE_LOCK", &id).ok();
    target.run(&format!("stack unlock {id} -s dev")).ok();
    assert!(!target.has("dev", "web") && target.lock_ids().is_empty());
}

pub fn the_legacy_layout_is_upgraded(target: Target) {
    let storage = target.open();
    put(&*storage, "stacks/dev.json", &State::new().custom("web").checkpoint(), &Precondition::Always).unwrap();
    target.run("state upgrade --yes").ok();
    assert!(target.has("dev", "web"));
    assert_eq!((text(&*storage, "stacks/dev.json"), text(&*storage, "meta.yaml")), (None, Some("version: 1\n".into())));
}

#[test]
#[ignore = "needs Pulumi and SeaweedFS"]
fn a_stack_in_a_bucket_is_rehearsed() {
    let target = Target::s3();
    let healthy = std::fs::read_to_string(fixture_path("healthy/.pulumi/stacks/shop/dev.json")).unwrap();
    put(&*target.open(), "stacks/shop/dev.json", &healthy, &Precondition::Always).unwrap();
    let rename =
        |name| target.run(&format!("state rename assets {name} -s dev --rehearse")).with_pulumi().step("rename");
    rename("wrong").code(10);
    rename("static").ok();
    assert!(target.has("dev", "static"));
}
