//! `state apply DIR` in Pulumi Cloud, where machines share neither a journal nor lock files.

use serde_json::{Value, json};

use super::hosted::{DEV, Hosted};
use super::stand_ins::pulumi_cloud::Mishap;
use crate::support::{Run, State};

impl Hosted {
    fn with_plan() -> Self {
        let hosted = Self::empty().and(DEV, &State::new().custom("web").input("log", json!([])));
        hosted.cloud.service().create(DEV).tags = json!({ "team": "web" });
        hosted.target.sandbox.write("migrations/a.plan", "set web /inputs/log/- 1\n");
        hosted
    }

    fn migrate_on(&self, machine: &str) -> Run {
        self.suture(["state", "apply", "migrations", "--yes"]).env("PULUMI_HOME", self.target.sandbox.path(machine))
    }

    fn log(&self) -> Value {
        self.export(DEV)["deployment"]["resources"][1]["inputs"]["log"].clone()
    }
}

#[test]
fn the_machine_that_loses_the_race_finds_the_plan_applied() {
    let hosted = Hosted::with_plan();
    hosted.cloud.arrange(|_, call| call.ends_with("/refresh"), Mishap::HeldBefore);
    let mut slow = hosted.migrate_on("slow").spawn();
    slow.wait_until("it was about to take the lease", || hosted.cloud.service().is_holding);
    hosted.migrate_on("fast").ok().says("Applied a.plan");
    hosted.cloud.resume();
    slow.wait().ok().says("nothing to change");
    assert_eq!(hosted.log(), json!([1]));
    assert_eq!(hosted.cloud.service().stacks[DEV].tags.as_object().unwrap().len(), 2);
}

#[test]
fn an_undo_takes_the_record_back_and_leaves_other_tags() {
    let hosted = Hosted::with_plan();
    hosted.migrate_on("home/.pulumi").ok();
    hosted.cloud.service().create(DEV).tags["cost"] = "low".into();
    hosted.suture(["state", "undo", "--yes"]).ok();
    assert_eq!(hosted.cloud.service().stacks[DEV].tags, json!({ "team": "web", "cost": "low" }));
    hosted.migrate_on("other").ok().says("Applied a.plan");
    assert_eq!(hosted.log(), json!([1]));
    hosted.assert_tidy();
}

#[test]
#[ignore = "needs Pulumi"]
fn the_record_lasts_through_a_real_update() {
    let hosted = Hosted::empty();
    let sandbox = &hosted.target.sandbox;
    let pulumi = |words: &str| sandbox.pulumi(words.split(' ')).step("net-only");
    sandbox.write("Pulumi.dev.yaml", "");
    pulumi("stack init dev").ok();
    pulumi("up --yes --skip-preview").ok();
    sandbox.write("migrations/a.plan", "retype core acme:net:Vpc\n");
    hosted.migrate_on("first").ok().says("Applied a.plan");
    pulumi("up --yes --skip-preview --expect-no-changes").step("net-only,retype").ok();
    pulumi("stack tag ls").ok().says("a.plan");
    hosted.migrate_on("second").ok().says("nothing to change");
}
