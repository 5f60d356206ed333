//! `rename` by glob, `reparent`, `retype` and `replace-provider`.

use serde_json::json;

use super::state;
use crate::support::{Sandbox, State, reference, reveal};

#[track_caller]
fn expect_state(sandbox: &Sandbox, expected: &State) {
    assert_eq!(sandbox.deployment("dev"), expected.deployment());
    state(sandbox, "verify").ok();
}

#[test]
fn a_glob_renames_many_by_what_it_captured() {
    let named = |[a, b]: [&str; 2]| State::new().custom(a).custom(b).depends_on([a]).id("b").custom("other");
    let sandbox = Sandbox::with(&named(["web-eu-1", "web-us-2"]));
    state(&sandbox, "rename web-*-* edge${2}0-$1").code(1).says("--yes");
    state(&sandbox, "rename web-* edge-$2 --yes").code(1).says("1 star");
    state(&sandbox, "rename web-* edge- --yes").code(1).says("single quotes");
    state(&sandbox, "rename web-*-* edge${2}0-$1 --yes").ok().says("2 resources renamed");
    assert_eq!(sandbox.names("dev"), ["shop-dev", "edge10-eu", "edge20-us", "other"]);
    assert_eq!(sandbox.resource("dev", "edge20-us")["dependencies"][0], sandbox.resource("dev", "edge10-eu")["urn"]);
}

#[test]
fn a_dollar_sign_is_plain_text_after_an_exact_name() {
    let sandbox = Sandbox::with(&State::new().custom("a*").custom("ab"));
    state(&sandbox, "rename a* b$1").ok();
    assert_eq!(sandbox.names("dev"), ["shop-dev", "b$1", "ab"]);
}

// pulumi/pulumi#12153
#[test]
fn a_protected_subtree_goes_under_a_later_component() {
    let rest =
        |state: State| state.custom("b").parent("a").custom("user").depends_on(["b"]).input("of", reference("@b"));
    let sandbox = Sandbox::with(&rest(State::new().custom("a").protect()).component("c"));
    state(&sandbox, "reparent a c").code(1).says("--yes");
    state(&sandbox, "reparent a c --yes").ok();
    expect_state(&sandbox, &rest(State::new().component("c").custom("a").protect().parent("c")));
}

#[test]
fn a_cycle_or_a_collision_writes_nothing() {
    let nested = State::new().component("c").component("d").parent("c").custom("a").parent("c").custom("a");
    let sandbox = Sandbox::with(&nested);
    let before = sandbox.snapshot();
    state(&sandbox, "reparent c d --yes").code(1).says("cycle");
    state(&sandbox, "reparent a shop-dev --under c --yes").code(1).says("cannot become");
    state(&sandbox, "reparent shop-dev c --yes").code(1).says("root");
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn a_new_parent_is_added_only_on_request() {
    let expected = State::new().component("c").custom("a").parent("c");
    let sandbox = Sandbox::with(&State::new().custom("a"));
    let reparent = format!("reparent a {} --yes", expected.urn("c"));
    state(&sandbox, &reparent).code(1).says("--create-parent");
    state(&sandbox, "reparent a c --create-parent --yes").code(2).says("is not a URN");
    state(&sandbox, &format!("{reparent} --create-parent")).ok();
    assert_eq!(sandbox.urns("dev")[1..], [expected.urn("c"), expected.urn("a")]);
    state(&sandbox, "verify --strict").ok();
}

#[test]
fn reparent_and_retype_mend_a_urn_on_request() {
    let misplaced = State::new().component("c").custom("a").parent("c").set("urn", State::new().urn("a"));
    let mistyped = misplaced.custom("b").of_type("demo:index:Other").set("urn", State::new().urn("b"));
    let sandbox = Sandbox::with(&mistyped);
    state(&sandbox, "reparent a c --yes").ok();
    state(&sandbox, "retype b demo:index:Thing --yes").ok();
    expect_state(&sandbox, &State::new().component("c").custom("a").parent("c").custom("b"));
}

// pulumi/pulumi-cloudflare#985
#[test]
fn many_types_change_at_once_with_a_warning() {
    let typed = |module: &str| {
        let first = State::new().custom("a").of_type(&format!("demo:{module}:Zone"));
        first.custom("b").parent("a").custom("c").parent("b").of_type(&format!("demo:{module}:Record"))
    };
    let sandbox = Sandbox::with(&typed("old"));
    state(&sandbox, "retype * demo:new:$1 --type demo:old:* --yes").ok().says("property shapes are not migrated");
    expect_state(&sandbox, &typed("new"));
}

#[test]
fn a_reference_inside_a_secret_follows_a_retyped_ancestor() {
    let sandbox = Sandbox::fixture("healthy");
    state(&sandbox, "retype orders acme:data:Store --yes").passphrase().ok().never_says("not migrated");
    let sealed = reveal(&sandbox.resource("dev", "orders")["outputs"]["sealed"]);
    assert_eq!(sealed["instance"]["urn"], sandbox.resource("dev", "orders-db")["urn"]);
}

// pulumi/pulumi#9878
#[test]
fn all_or_some_resources_get_another_provider() {
    let old = || State::new().provider("old", "1");
    let sandbox =
        Sandbox::with(&old().custom("a").uses("old").custom("b").uses("old").provider("new", "2").custom("c"));
    state(&sandbox, "replace-provider old new c --yes").code(1).says("none of the selected");
    state(&sandbox, "replace-provider old a --yes").code(1).says("is not a provider");
    state(&sandbox, "replace-provider old new b --yes").ok();
    expect_state(&sandbox, &old().custom("a").uses("old").provider("new", "2").custom("b").uses("new").custom("c"));
    state(&sandbox, "replace-provider old new --yes").ok();
    expect_state(&sandbox, &old().provider("new", "2").custom("a").uses("new").custom("b").uses("new").custom("c"));
    assert_eq!(state(&sandbox, "replace-provider old new --yes --json").ok().json()["written"], json!(false));
}

// pulumi/pulumi#16366 and #19669
#[test]
fn a_provider_that_is_gone_can_be_replaced() {
    let present = || State::new().provider("default_2", "2");
    let broken =
        present().provider("default_1", "1").gone().custom("a").uses("default_1").custom("b").uses("default_2#0");
    let sandbox = Sandbox::with(&broken);
    state(&sandbox, "replace-provider default_1 default_2 --yes").ok();
    state(&sandbox, &format!("replace-provider {0}::0 {0}::2 --yes", broken.urn("default_2"))).ok();
    expect_state(&sandbox, &present().custom("a").uses("default_2").custom("b").uses("default_2"));
}

#[test]
fn a_pasted_placeholder_is_refused_in_a_command_and_in_a_plan() {
    let sandbox = Sandbox::fixture("healthy");
    let before = sandbox.snapshot();
    for line in [
        "rename jobs NAME",
        "reparent jobs PARENT",
        "replace-provider eu PROVIDER",
        "move --dest net --create-dest core --provider eu=NEW-NAME",
    ] {
        state(&sandbox, line).code(2).says("is a placeholder");
        super::apply(&sandbox, line).code(2).says("is a placeholder");
    }
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn other_printed_placeholders_are_refused_and_other_capitals_are_names() {
    let sandbox = Sandbox::fixture("healthy");
    let before = sandbox.snapshot();
    for line in ["stack select STACK --create", "state upgrade --project dev=PROJECT --yes"] {
        sandbox.words(line).passphrase().code(2).says("is a placeholder");
    }
    // These name something that must exist.
    for line in [
        "stack import --file FILE",
        "state suggest --preview FILE",
        "state get NAME",
        "state protect jobs -s STACK",
        "state protect jobs -C DIR",
        "state protect jobs --backend URL",
    ] {
        let placeholder = line.rsplit(' ').next().unwrap();
        let outcome = sandbox.words(line).run().says("error").says(placeholder);
        assert_eq!(outcome.stdout, "", "{line}");
    }
    assert_eq!(sandbox.snapshot(), before);
    state(&sandbox, "rename jobs URL").ok();
}
