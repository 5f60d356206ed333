//! Roles that may not do everything. The proxy stands for the bucket's policy.

use suture_engine::storage::Depth;

use super::objects::{names, text};
use super::proxy::{Call, Fault};
use super::target::Target;

/// The objects that docs/journal.md gives a role for the stack `dev` of the project `shop`.
const OBJECTS: [&str; 7] = [
    "meta.yaml",
    "stacks/shop/dev.",
    "locks/organization/shop/dev/",
    "history/shop/dev/",
    "backups/shop/dev/",
    "suture/stacks/shop/dev/",
    "suture/active/shop--dev--",
];
/// The other folders whose names it may list.
const FOLDERS: [&str; 2] = ["stacks/shop/", "suture/active/"];

/// A copy names two objects, and both count.
fn is_allowed(call: &Call) -> bool {
    let is_listing = call.0.contains("prefix=");
    call.0.split(".pulumi/").skip(1).all(|rest| {
        let path = rest.split([' ', '&', '?', '\r']).next().unwrap();
        OBJECTS.iter().any(|start| path.starts_with(start)) || (is_listing && FOLDERS.contains(&path))
    })
}

fn a_role_limited_to_one_stack_does_all_on_it(target: Target) {
    let target = target.with_two_stacks();
    let sandbox = &target.sandbox;
    sandbox.words("state protect vpc -s net").ok();
    sandbox.words("state move db --dest net --yes").ok();
    sandbox.pause_at("promote stacks/", sandbox.words("state unprotect vpc -s net")).unwrap().kill();
    let (theirs, first) = (target.lock_ids(), text(&*target.open(), "stacks/shop/dev.json"));
    let limit = || target.proxy().inject(|call| (!is_allowed(call)).then_some(Fault::Status(403)));

    limit();
    for line in ["state rename web site", "state verify", "state set site /inputs/token s3cr3t-t0ken --string -y"] {
        sandbox.words(line).ok();
    }
    assert_eq!(target.proxy().faults(), 0);
    sandbox.words("state log").ok().says("before rename web to site").never_says("warning");
    sandbox.words("state log -s net").code(1);
    sandbox.words("state seal site /inputs/token --yes").passphrase().ok().says("suture/stacks/shop/net");

    sandbox.pause_at("copy stacks/", sandbox.words("state protect site")).unwrap().kill();
    target.proxy().heal();
    let ours = target.lock_ids().into_iter().find(|id| !theirs.contains(id)).unwrap();
    limit();
    sandbox.words(&format!("state recover -s dev --take-over {ours}")).ok().says("Finished");
    for _ in 0..4 {
        sandbox.words("state undo --yes").passphrase().ok();
    }
    target.proxy().heal();
    assert_eq!(text(&*target.open(), "stacks/shop/dev.json"), first);
}

#[test]
fn a_role_limited_to_one_stack_of_gcs_does_all_on_it() {
    a_role_limited_to_one_stack_does_all_on_it(Target::gcs());
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_role_limited_to_one_stack_of_s3_does_all_on_it() {
    a_role_limited_to_one_stack_does_all_on_it(Target::s3());
}

fn refuse_writes(target: &Target, picks: impl Fn(&Call) -> bool + Send + 'static) {
    target.proxy().inject(move |call| (call.is_write() && picks(call)).then_some(Fault::Status(403)));
}

#[test]
fn a_role_that_may_not_write_the_journal_changes_nothing_and_leaves_no_lock() {
    let target = Target::gcs().with_two_stacks();
    refuse_writes(&target, |call| call.0.contains(".pulumi/suture/"));
    target.sandbox.words("state delete web").code(1).says("403").says("Nothing was written");
    assert!(target.has("dev", "web") && target.lock_ids().is_empty());
}

#[test]
fn a_move_whose_second_write_is_refused_for_good_is_rolled_back_or_abandoned() {
    for (flag, is_in_both) in [("--roll-back", false), ("--abandon", true)] {
        let target = Target::gcs().with_two_stacks();
        let sandbox = &target.sandbox;
        refuse_writes(&target, |call| call.names("stacks/shop/dev.json"));
        sandbox.words("state move web --dest net --yes").code(1).says("state recover --roll-back");
        assert!(target.has("dev", "web") && target.has("net", "web"));

        let locks = target.lock_ids();
        let recover = || sandbox.words(&format!("state recover --yes --take-over {}", locks[0]));
        recover().code(1).says("403").says("--roll-back");
        assert_eq!(target.lock_ids(), locks);

        recover().args([flag]).ok();
        assert!(target.has("dev", "web") && target.has("net", "web") == is_in_both);
        assert!(target.lock_ids().is_empty() && names(&*target.open(), "suture/active", Depth::Children).is_empty());
        sandbox.words("state protect vpc -s net").ok();
    }
}

#[test]
fn a_stack_is_freed_although_the_other_of_its_transaction_is_out_of_reach() {
    let target = Target::gcs().with_two_stacks();
    let sandbox = &target.sandbox;
    sandbox.pause_at("promote stacks/shop/dev.json", sandbox.words("state move web --dest net --yes")).unwrap().kill();
    let take_over = target.lock_ids().iter().map(|id| format!(" --take-over {id}")).collect::<String>();
    target.proxy().inject(|call| (!is_allowed(call)).then_some(Fault::Status(403)));
    sandbox.words(&format!("state recover -s dev --abandon --yes{take_over}")).ok().says("Abandoned");
    sandbox.words("state delete web").ok();

    target.proxy().heal();
    sandbox.words(&format!("state recover{take_over}")).ok().says("Abandoned");
    assert!(target.has("net", "web") && target.lock_ids().is_empty());
}
