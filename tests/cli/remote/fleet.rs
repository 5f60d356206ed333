//! What reading all of a bucket's stacks costs.

use suture_engine::storage::Precondition;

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
