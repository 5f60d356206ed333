use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use suture_engine::base::names::StackId;
use suture_engine::store::Backend;
use suture_engine::transaction::{Options, Target, Transaction};
use suture_engine::{BackendUrl, Environment};

use super::{visible, visible_keys};
use crate::support::{Sandbox, State, reference, reveal, secret};

fn rename(sandbox: &Sandbox, name: &str) -> crate::support::Run {
    sandbox.suture(["stack", "rename", name])
}

/// pulumi/pulumi#16252, in the form of pulumi/pulumi#16215
#[test]
fn every_reference_follows_and_nothing_else_changes() {
    let state = |stack| {
        let state = State::of(stack).provider("P", "1").component("C").custom("A").parent("C").uses("P");
        let state = state.custom("B").depends_on(["A"]).set("propertyDependencies", json!({ "k": ["@A"] }));
        let state =
            state.set("deletedWith", "@A").set("replaceWith", ["@A"]).set("viewOf", "@A").set("aliases", ["@old"]);
        let state = state.input("k", reference("@A")).input("other", reference("urn:pulumi:dev::net::a:b:C::x"));
        let state = state.output("text", "urn:pulumi:dev::shop::as::text");
        state.custom("N").parent("C").uses("P").set("deletedWith", "@A").pending("creating")
    };
    for (name, place) in
        [("prod", "shop/prod"), ("organization/mall/dev", "mall/dev"), ("organization/mall/eu", "mall/eu")]
    {
        let sandbox = Sandbox::with(&state("dev"));
        rename(&sandbox, name).ok().says("Renamed dev to");
        assert_eq!(sandbox.checkpoint_text(place), state(place).checkpoint());
        assert!(!sandbox.checkpoint_path("dev").exists());
    }
}

#[test]
fn history_backups_tags_settings_and_selection_follow() {
    let mut sandbox = Sandbox::fixture("healthy");
    sandbox.unset_env("PULUMI_STACK");
    sandbox.suture(["stack", "select", "dev"]).ok();
    sandbox.write(sandbox.stored("stacks/shop/dev.pulumi-tags"), r#"{"version":1,"tags":{"team":"web"}}"#);
    let own_files = |stack| [sandbox.checkpoint_path(stack), sandbox.project().join(format!("Pulumi.{stack}.yaml"))];
    let modes = |stack| own_files(stack).map(|file| file.metadata().unwrap().permissions().mode() & 0o777);
    own_files("dev").iter().for_each(|file| fs::set_permissions(file, fs::Permissions::from_mode(0o600)).unwrap());
    let (before, settings) = (visible(&sandbox), sandbox.read("Pulumi.dev.yaml"));
    rename(&sandbox, "prod").args(["--dry-run"]).ok();
    assert_eq!(visible(&sandbox), before);

    rename(&sandbox, "prod").ok();
    let mut after = visible(&sandbox);
    after.insert("stacks/shop/prod.json".into(), before["stacks/shop/dev.json"].clone());
    assert_eq!(after, before.into_iter().map(|(key, hash)| (key.replace("dev", "prod"), hash)).collect());
    assert_eq!(sandbox.read("Pulumi.prod.yaml"), settings);
    assert!(!sandbox.project().join("Pulumi.dev.yaml").exists());
    assert_eq!(modes("prod"), [0o600; 2]);
    assert_eq!(sandbox.suture(["stack", "ls", "--json"]).ok().json()[0]["current"], true);
    sandbox.suture(["state", "list", "-s", "dev"]).code(6).never_says("bring it back");

    sandbox.words("state undo --yes").ok();
    assert_eq!(modes("dev"), [0o600; 2]);
}

#[test]
fn an_undo_takes_renames_back() {
    let sandbox = Sandbox::fixture("healthy");
    let (before, settings) = (visible(&sandbox), sandbox.read("Pulumi.dev.yaml"));
    rename(&sandbox, "prod").ok();
    sandbox.suture(["state", "protect", "web", "-s", "prod"]).ok();
    rename(&sandbox, "organization/mall/eu").args(["-s", "prod"]).ok();
    for stack in ["organization/mall/eu", "prod", "prod"] {
        sandbox.suture(["state", "undo", "--yes", "-s", stack]).ok();
    }
    assert_eq!((visible(&sandbox), sandbox.read("Pulumi.dev.yaml")), (before, settings));
    assert!(!sandbox.project().join("Pulumi.prod.yaml").exists());
    sandbox.suture(["state", "list", "-s", "prod"]).code(6).never_says("bring it back");
}

#[test]
fn the_engine_can_move_a_stack_several_times_in_one_transaction() {
    for names in [["dev", "between", "prod"], ["dev", "between", "dev"]] {
        let sandbox = Sandbox::fixture("healthy");
        let expected: Vec<String> = visible_keys(&sandbox).iter().map(|key| key.replace("dev", names[2])).collect();
        let environment = Environment::new(sandbox.project());
        let backend = Backend::open(&BackendUrl::new(sandbox.backend_url()), &environment).unwrap();
        let stacks = names.map(|name| backend.stack(StackId::new("shop".parse().unwrap(), name.parse().unwrap())));
        let mut transaction =
            Transaction::begin(&stacks.clone().map(Target::Stack), Options::new(environment)).unwrap();
        for pair in stacks.windows(2) {
            assert_eq!(transaction.move_stack(&pair[0], &pair[1]).unwrap(), 4);
        }
        transaction.verify().unwrap().commit().unwrap();
        assert_eq!(visible_keys(&sandbox), expected);
    }
}

#[test]
fn a_compressed_stack_stays_compressed() {
    let sandbox = Sandbox::fixture("gzip");
    let expected: Vec<String> = visible_keys(&sandbox).iter().map(|key| key.replace("dev", "prod")).collect();
    rename(&sandbox, "prod").ok();
    assert_eq!(visible_keys(&sandbox), expected);
    assert_eq!(sandbox.names("prod")[0], "shop-prod");
}

#[test]
fn references_inside_secrets_follow_if_the_key_is_at_hand() {
    let state = State::new().custom("A");
    let state = state.clone().custom("B").input("k", secret(reference(&state.urn("A"))));
    let sandbox = Sandbox::with(&state);
    rename(&sandbox, "prod").passphrase().ok();
    assert_eq!(reveal(&sandbox.resource("prod", "B")["inputs"]["k"])["urn"], sandbox.resource("prod", "A")["urn"]);

    let sandbox = Sandbox::with(&state);
    rename(&sandbox, "prod").args(["--open-secrets"]).code(1).says("Nothing was written");
    rename(&sandbox, "prod").ok().never_says("secret");

    let sandbox = Sandbox::with(&state.depends_on(["A"]));
    rename(&sandbox, "prod").code(1).says("the secrets of B").says("Nothing was written");
    rename(&sandbox, "prod").args(["--leave-secrets"]).ok();
}

#[test]
fn a_stack_with_errors_keeps_them_and_can_be_renamed() {
    let sandbox = Sandbox::with(&State::new().custom("A").depends_on(["gone"]));
    rename(&sandbox, "prod").ok().never_says("new error");
    assert_eq!(sandbox.checkpoint_text("prod"), State::of("prod").custom("A").depends_on(["gone"]).checkpoint());
}

#[test]
fn whatever_is_in_the_way_stops_it() {
    let sandbox = Sandbox::with(&State::new()).and(&State::of("taken"));
    sandbox.write("Pulumi.filed.yaml", "encryptionsalt: another\n");
    sandbox.place_foreign_lock("locked");
    let before = sandbox.snapshot();
    rename(&sandbox, "taken").code(1).says("already exists");
    rename(&sandbox, "dev").code(1).says("already exists");
    rename(&sandbox, "filed").code(1).says("Pulumi.filed.yaml is in the way");
    rename(&sandbox, "locked").code(75);
    rename(&sandbox, "mall/dev").code(1).says("organization/mall/dev");
    rename(&sandbox, "..").code(2);
    rename(&sandbox, "prod").args(["-s", "nowhere"]).code(6);
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn another_projects_settings_file_is_left_alone() {
    let sandbox = Sandbox::with(&State::new()).and(&State::of("net/dev"));
    rename(&sandbox, "organization/shop/net")
        .args(["-s", "organization/net/dev"])
        .ok()
        .says("Pulumi.net.yaml yourself");
    assert!(sandbox.project().join("Pulumi.dev.yaml").exists());
}

/// pulumi/pulumi#18569
#[test]
fn the_legacy_layout_is_explained_and_a_project_rename_works_after_the_upgrade() {
    let sandbox = Sandbox::fixture("legacy-layout");
    rename(&sandbox, "organization/mall/dev").code(1).says("legacy layout").says("suture state upgrade");
    rename(&sandbox, "prod").ok();
    assert_eq!(visible_keys(&sandbox), ["stacks/never-deployed.json", "stacks/prod.json"]);

    sandbox.suture(["state", "upgrade", "--yes", "--project", "never-deployed=shop"]).ok();
    rename(&sandbox, "organization/mall/prod").args(["-s", "prod"]).ok().says("name: mall");
    assert_eq!(sandbox.names("mall/prod")[0], "mall-prod");
    assert!(sandbox.urns("mall/prod").iter().all(|urn| urn.starts_with("urn:pulumi:prod::mall::")));
}

#[test]
#[ignore = "needs Pulumi"]
fn pulumi_sees_no_changes_under_a_new_name_or_project() {
    let sandbox = Sandbox::deployed();
    let history = || sandbox.pulumi(["stack", "history", "--json"]).ok().json();
    let before = history();
    rename(&sandbox, "prod").args(["--rehearse"]).with_pulumi().ok().says("no changes");
    sandbox.expect_no_changes("");
    assert_eq!(history(), before);

    rename(&sandbox, "organization/mall/eu").args(["-s", "prod"]).passphrase().ok();
    sandbox.write("Pulumi.yaml", sandbox.read("Pulumi.yaml").replace("name: shop", "name: mall"));
    sandbox.write("Pulumi.eu.yaml", sandbox.read("Pulumi.eu.yaml").replace("shop:", "mall:"));
    sandbox.pulumi(["stack", "select", "eu"]).ok();
    sandbox.expect_no_changes("");
    assert_eq!(history(), before);
}

/// pulumi/docs#16958
#[test]
fn config_keys_follow_into_another_project_in_the_same_transaction() {
    let settings = |project| format!("config:\n  {project}:size: large # kept\n  demo:region: east\n");
    for name in ["dev", "eu"] {
        let sandbox = Sandbox::with(&State::new().custom("A"));
        let (new, file) = (format!("organization/store/{name}"), format!("Pulumi.{name}.yaml"));
        fs::set_permissions(sandbox.write("Pulumi.dev.yaml", settings("shop")), fs::Permissions::from_mode(0o600))
            .unwrap();
        sandbox.pause_at("copy suture/stacks/shop/dev/000001", rename(&sandbox, &new)).unwrap().kill();
        sandbox.words("state recover").ok();
        assert_eq!(sandbox.read(&file), settings("store"));
        assert_eq!(sandbox.project().join(&file).metadata().unwrap().permissions().mode() & 0o777, 0o600);
        sandbox.suture(["state", "undo", "--yes", "-s", &new]).ok();
        assert_eq!(sandbox.read("Pulumi.dev.yaml"), settings("shop"));
    }
}

#[test]
fn keys_that_a_provider_reads_keep_their_prefix() {
    let sandbox = Sandbox::with(&State::of("demo/dev").provider("default", "1"));
    sandbox.write("Pulumi.yaml", "name: demo\n");
    sandbox.write("Pulumi.dev.yaml", "config:\n  demo:region: east\n");
    rename(&sandbox, "organization/store/dev").ok().says("which the provider demo reads too");
    assert_eq!(sandbox.read("Pulumi.dev.yaml"), "config:\n  demo:region: east\n");
}

#[test]
fn an_undo_brings_back_the_selection_and_the_links() {
    let mut sandbox = Sandbox::with(&State::new().custom("A"));
    sandbox.unset_env("PULUMI_STACK");
    sandbox.words("stack select dev").ok();
    let (settings, checkpoint) = (sandbox.project().join("Pulumi.dev.yaml"), sandbox.checkpoint_path("dev"));
    let links = [(&settings, "../shared.yaml"), (&checkpoint, "../../../kept.json")];
    for (link, target) in links {
        fs::rename(link, link.with_file_name(target)).unwrap();
        std::os::unix::fs::symlink(target, link).unwrap();
    }
    let shared = sandbox.read("../shared.yaml");

    rename(&sandbox, "prod").ok();
    assert_eq!(sandbox.project().join("Pulumi.prod.yaml").read_link().unwrap(), *"../shared.yaml");
    assert!(!settings.is_symlink());
    sandbox.words("state undo --yes").ok();
    assert_eq!(sandbox.words("stack --show-name").ok().stdout, "dev\n");
    links.iter().for_each(|(link, target)| assert_eq!(link.read_link().unwrap(), **target));
    assert_eq!(sandbox.read("../shared.yaml"), shared);
    assert!(!sandbox.project().join("Pulumi.prod.yaml").is_symlink());
}
