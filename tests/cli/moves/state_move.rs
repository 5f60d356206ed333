//! `state move`, when nothing interrupts it.

use serde_json::json;

use super::discreet;
use crate::support::{NET_PASSPHRASE, PASSPHRASE, Sandbox, State, reference, reveal, secret};

const BOTH_FILES: &str = "--source-passphrase-file dev.txt --dest-passphrase-file net.txt";

fn with_net(source: &State) -> Sandbox {
    Sandbox::with(source).and(&State::of("net"))
}

#[test]
fn secrets_get_the_destinations_key_and_the_references_in_them_follow() {
    let sandbox = Sandbox::with_two_keys();
    let moved = sandbox.words(&format!("state move --dest net orders {BOTH_FILES} --yes")).ok();
    discreet(moved)
        .says("Successfully moved 3 resources")
        .says("orders-db -> main (dependencies)")
        .says(r#"web -> orders-db: db = "instance-6cf3219c""#);
    let outputs = &sandbox.shown("net", NET_PASSPHRASE, "orders")["outputs"];
    assert_eq!(outputs["sealed"]["instance"]["urn"], sandbox.resource("net", "orders-db")["urn"]);
    assert_eq!(sandbox.shown("net", NET_PASSPHRASE, "orders-db")["inputs"]["admin"]["note"], "clé <&>");
    sandbox.words("state verify --all-stacks").ok();
    sandbox.expect_nothing_confidential_on_disk();

    // The second time the provider is there already, so nothing needs a key.
    sandbox.words("state mv --dest net core --yes").ok();
    assert_eq!(sandbox.names("net").iter().filter(|name| *name == "eu").count(), 1);
}

#[test]
fn a_wrong_or_missing_passphrase_names_the_stack_and_writes_nothing() {
    let sandbox = Sandbox::with_two_keys();
    let run = || sandbox.words("state move --dest net orders --yes");
    sandbox
        .refuses(run().passphrase(), 1)
        .says("incorrect passphrase for stack organization/shop/net")
        .says("--dest-passphrase-file");
    sandbox.refuses(run(), 1).says("organization/shop/dev need a passphrase");
}

#[test]
fn each_prompt_names_its_stack() {
    let sandbox = Sandbox::with_two_keys();
    let mut terminal = sandbox.words("state move --dest net orders").terminal();
    terminal.expect("Passphrase of organization/shop/dev").send_hidden(PASSPHRASE);
    terminal.expect("Passphrase of organization/shop/net").send_hidden("mistyped");
    terminal.expect("That was wrong. Passphrase of organization/shop/net").send_hidden(NET_PASSPHRASE);
    discreet(terminal.expect("Write this change?").send_line("y").finish()).ok();
    assert!(sandbox.names("net").contains(&"orders-db".to_owned()));
}

#[test]
fn without_a_terminal_it_needs_yes_and_a_dry_run_writes_nothing() {
    let sandbox = with_net(&State::new().custom("A"));
    sandbox.refuses(sandbox.words("state move --dest net A").env("PULUMI_SKIP_CONFIRMATIONS", "1"), 1).says("--yes");
    sandbox.refuses(sandbox.words("state move --dest net A --dry-run"), 0).says("organization/shop/net");
    sandbox.refuses(sandbox.words("state move A --yes"), 2);
    sandbox.refuses(sandbox.words("state move --dest dev A --yes"), 2).says("both the source and the destination");
    sandbox.refuses(sandbox.words("state move --dest nowhere A --yes"), 6).says("--create-dest");
}

#[test]
fn a_selector_or_an_exclusion_that_matches_nothing_is_refused() {
    let state = State::new().provider("P", "1").custom("A").uses("P").custom("B");
    let (sandbox, gone) = (with_net(&state), state.urn("gone"));
    sandbox.refuses(sandbox.words(&format!("state move --dest net {gone} --yes")), 1);
    sandbox.refuses(sandbox.words("state move --dest net A typo --yes"), 1).says("typo");
    sandbox.refuses(sandbox.words("state move --dest net P --yes"), 1).says("is a provider");
    sandbox.refuses(sandbox.words(&format!("state move --dest net A {gone} --yes")), 1).says(&gone);
    sandbox.refuses(sandbox.words("state move --dest net * --exclude **::typo --yes"), 1).says("--exclude");
    sandbox.words(&format!("state move --dest net * --exclude {} --force --yes", state.urn("B"))).ok();
    sandbox.words("state move --source net * --yes").ok();
    assert_eq!(sandbox.names("dev"), ["shop-dev", "P", "B", "A"]);
}

/// pulumi/pulumi#17187
#[test]
fn a_locked_source_leaves_the_destination_untouched() {
    let sandbox = with_net(&State::new().provider("P", "1").custom("A").uses("P"));
    let lock = sandbox.place_foreign_lock("dev");
    sandbox.refuses(sandbox.words("state move --dest net A --yes"), 75).says("organization/shop/dev is locked");
    std::fs::remove_file(lock).unwrap();
    sandbox.words("state move --dest net A --yes").ok();
    assert_eq!(sandbox.names("net"), ["shop-net", "P", "A"]);
}

/// pulumi/pulumi#16983
#[test]
fn a_provider_with_equal_inputs_is_reused_and_another_needs_a_mapping() {
    let provider = |state: State, id: &str, token: &str| {
        state.provider("P", id).input("region", "eu").input("token", secret(json!(token)))
    };
    let stacks = |token| {
        Sandbox::with(&provider(State::new(), "1", "hunter2").custom("A").uses("P")).and(&provider(
            State::of("net"),
            "2",
            token,
        ))
    };
    let uses = |sandbox: &Sandbox, ending: &str| {
        assert!(sandbox.resource("net", "A")["provider"].as_str().unwrap().ends_with(ending))
    };

    let equal = stacks("hunter2");
    equal.words("state move --dest net A --yes").passphrase().ok();
    uses(&equal, "::P::2");
    for (mapping, ending) in [("P=P", "::P::2"), ("P=other", "::other::1")] {
        let sandbox = stacks("provider-token-123");
        let refusal = sandbox.refuses(sandbox.words("state move --dest net A --yes").passphrase(), 1);
        refusal.says("these inputs differ: token").says("--provider P=P");
        sandbox.words(&format!("state move --dest net A --provider {mapping} --yes")).ok();
        uses(&sandbox, ending);
    }
}

/// pulumi/pulumi#21816 and 17230
#[test]
fn urns_are_derived_from_the_new_parent() {
    let source = State::new().component("C").of_type("a:b:Outer").component("D").parent("C").custom("A").parent("D");
    for (flag, types) in [("", ""), ("--parent E", "a:b:Home$")] {
        let sandbox = Sandbox::with(&source).and(&State::of("mall/prod").component("E").of_type("a:b:Home"));
        sandbox.words(&format!("state move --dest organization/mall/prod D {flag} --yes")).ok();
        assert_eq!(
            sandbox.urns("mall/prod")[3],
            format!("urn:pulumi:prod::mall::{types}demo:index:Group$demo:index:Thing::A")
        );
        sandbox.words("state verify --all-stacks --strict").ok();
    }
}

/// pulumi/pulumi#16835
#[test]
fn a_never_deployed_destination_takes_its_key_from_its_settings() {
    let sandbox = Sandbox::with_two_keys();
    let settings = sandbox.read("Pulumi.net.yaml");
    sandbox.write_checkpoint("net", r#"{"version":3,"checkpoint":{"stack":"organization/shop/net"}}"#);
    let run = || sandbox.words(&format!("state move --dest net orders {BOTH_FILES} --yes"));
    run().ok();
    assert!(settings.contains(sandbox.deployment("net")["secrets_providers"]["state"]["salt"].as_str().unwrap()));
    assert_eq!(sandbox.shown("net", NET_PASSPHRASE, "orders-db")["inputs"]["password"], "hunter2");
}

#[test]
fn a_destination_without_a_key_gets_one_only_in_its_own_project() {
    let sandbox = Sandbox::with_two_keys();
    for stack in ["shop/net", "mall/net"] {
        sandbox.write_checkpoint(stack, format!(r#"{{"version":3,"checkpoint":{{"stack":"organization/{stack}"}}}}"#));
    }
    sandbox.write("Pulumi.net.yaml", "# kept\n");
    let run = |stack: &str| sandbox.words(&format!("state move --dest {stack} orders --yes")).passphrase();
    sandbox.refuses(run("organization/mall/net"), 1).says("organization/mall/net has no key");
    run("net").ok();
    let (settings, salt) =
        (sandbox.read("Pulumi.net.yaml"), &sandbox.deployment("net")["secrets_providers"]["state"]["salt"]);
    assert!(settings.contains("# kept") && settings.contains(salt.as_str().unwrap()), "{settings}");
    assert_eq!(sandbox.shown("net", crate::support::PASSPHRASE, "orders-db")["inputs"]["password"], "hunter2");
}

#[test]
fn a_destination_is_created_in_another_backend_with_a_key_of_its_own() {
    let sandbox = Sandbox::with_two_keys();
    let other = Sandbox::new();
    let line = format!(
        "state move --dest data --dest-backend {} --create-dest orders {BOTH_FILES} --yes",
        other.backend_url()
    );
    sandbox.words(&line).ok();
    assert_eq!(other.shown("data", NET_PASSPHRASE, "orders-db")["inputs"]["password"], "hunter2");
    assert_eq!(other.read(other.stored("meta.yaml")), "version: 1\n");
    assert!(sandbox.read("Pulumi.data.yaml").starts_with("encryptionsalt: v1:"));
    assert!(!sandbox.names("dev").contains(&"orders-db".to_owned()));
}

#[test]
fn with_one_key_ciphertext_moves_untouched_and_needs_no_passphrase() {
    let sandbox = with_net(&State::new().custom("A").input("password", secret(json!("hunter2"))));
    let before = sandbox.resource("dev", "A")["inputs"].clone();
    sandbox.words("state move --dest net A --yes").ok().never_says("did not look");
    assert_eq!(sandbox.resource("net", "A")["inputs"], before);
}

#[test]
fn secrets_follow_renames_before_and_after_a_move_in_one_plan() {
    let state = State::new().component("C").custom("A").parent("C");
    let sealed = || secret(reference(&state.urn("A")));
    let sandbox =
        with_net(&state.clone().custom("B").parent("C").input("x", sealed()).custom("stays").input("x", sealed()));
    sandbox.write("plan.txt", "rename A first\nmove --dest net C\nrename -s net first second\n");
    sandbox.words("state apply plan.txt --yes").passphrase().ok();
    let inside = |stack, name| reveal(&sandbox.resource(stack, name)["inputs"]["x"])["urn"].clone();
    assert_eq!(inside("net", "B"), sandbox.resource("net", "second")["urn"]);
    assert_eq!(inside("dev", "stays"), sandbox.resource("net", "second")["urn"]);
}

#[test]
fn a_provider_named_beside_a_pattern_is_not_passed_over() {
    let sandbox = with_net(&State::new().provider("eu", "1").provider("web-provider", "2").custom("web"));
    sandbox.refuses(sandbox.words("state move --dest net web* eu --yes"), 1).says("cannot be moved by itself");
    sandbox.words("state move --dest net web* --yes").ok();
    assert_eq!(sandbox.names("net"), ["shop-net", "web"]);
}
