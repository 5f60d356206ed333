//! Search and blame on remote backends.

use suture_engine::storage::Precondition;

use super::hosted::{Hosted, NET};
use super::objects::put;
use super::target::Target;
use crate::support::State;

#[test]
#[ignore = "needs SeaweedFS"]
fn each_stack_costs_one_call() {
    const STACKS: usize = 40;
    let target = Target::s3();
    let storage = target.open();
    put(&*storage, "meta.yaml", "version: 1\n", &Precondition::Always).unwrap();
    for name in (0..STACKS).map(|number| format!("s{number}")) {
        let checkpoint = State::of(&name).custom("web").checkpoint();
        put(&*storage, &format!("stacks/shop/{name}.json"), &checkpoint, &Precondition::Always).unwrap();
    }
    for words in ["state list --all-stacks --containing id-web", "state verify --all-stacks", "stack ls"] {
        target.proxy().heal();
        target.sandbox.words(words).ok().says("s39");
        let calls = target.proxy().count(|_| true);
        assert!((STACKS..=STACKS + 6).contains(&calls), "`{words}` made {calls} calls");
    }
}

#[test]
fn pulumi_cloud_is_searched_and_its_updates_are_blamed() {
    let hosted = Hosted::deployed().and(NET, &State::of("net").custom("vpc").input("peer", "id-web"));
    let run = |words: &str| hosted.target.sandbox.words(words).ok();
    run("state list --all-stacks --containing id-web").says("acme/shop/net  vpc").says("me/shop/dev    web");
    run("state rename web site");
    run("state protect site");
    let past = run("state log web --json").json();
    let told = |at: usize| (past[at]["kind"].as_str(), past[at]["causes"][0]["summary"].as_str().unwrap_or_default());
    assert!(matches!(told(0), (Some("changed"), summary) if summary.ends_with("protect site")), "{past}");
    assert!(matches!(told(1), (Some("renamed"), summary) if summary.ends_with("rename web to site")), "{past}");
    assert_eq!((told(2).0, told(3).0), (Some("oldest"), None));
}
