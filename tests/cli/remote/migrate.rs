//! `stack migrate`.

use serde_json::json;

use super::hosted::Hosted;
use super::keys::kms_url;
use super::objects::text;
use super::target::Target;
use crate::support::{Run, Sandbox};

/// The fixture `healthy` is on disk, and the target is the current backend.
fn from_disk(target: &Target) -> Run {
    let sandbox = &target.sandbox;
    sandbox.copy_fixture("healthy/.pulumi", "backend/.pulumi");
    sandbox.suture(["stack", "migrate", &sandbox.backend_url(), "dev"])
}

fn shows_the_password(sandbox: &Sandbox, stack: &str) {
    sandbox.suture(["stack", "output", "dbPassword", "--show-secrets", "-s", stack]).passphrase().ok().says("hunter2");
}

#[test]
fn a_stack_keeps_its_key_and_every_value_and_needs_no_passphrase() {
    let target = Target::gcs();
    let sandbox = &target.sandbox;
    let settings = sandbox.read("Pulumi.dev.yaml");
    from_disk(&target).code(1).says("--yes");
    from_disk(&target).args(["--dry-run"]).ok();
    assert_eq!(text(&*target.open(), "meta.yaml"), None);

    let source = sandbox.checkpoint_bytes("dev");
    from_disk(&target).args(["--yes"]).ok().says("22 resources");
    assert_eq!(sandbox.suture(["stack", "export"]).ok().json()["deployment"], sandbox.deployment("dev"));
    assert_eq!((sandbox.checkpoint_bytes("dev"), sandbox.read("Pulumi.dev.yaml")), (source, settings));
    assert_eq!(text(&*target.open(), "meta.yaml").unwrap(), "version: 1\n");
    from_disk(&target).args(["--yes"]).code(1).says("already has a stack");
    sandbox.suture(["stack", "migrate", &target.url, "dev"]).code(1).says("nothing to migrate");
    sandbox.suture(["stack", "migrate", &sandbox.backend_url(), "absent", "--yes"]).code(6);
}

#[test]
fn under_another_name_urns_and_settings_follow() {
    let target = Target::gcs();
    let sandbox = &target.sandbox;
    sandbox.write("Pulumi.taken.yaml", "config: {}\n");
    from_disk(&target).args(["--yes", "--target", "taken"]).code(1).says("would overwrite");
    from_disk(&target).args(["--yes", "--target", "prod"]).passphrase().ok();
    sandbox
        .suture(["stack", "export", "-s", "prod", "--show-secrets"])
        .passphrase()
        .ok()
        .says("hunter2")
        .says(r#"\"urn\":\"urn:pulumi:prod::"#)
        .never_says(r#"\"urn\":\"urn:pulumi:dev::"#);
    assert_eq!(sandbox.read("Pulumi.prod.yaml"), sandbox.read("Pulumi.dev.yaml"));
}

#[test]
fn a_broken_state_migrates_only_by_force() {
    let target = Target::gcs();
    let migrate = from_disk(&target).args(["--yes"]);
    target.sandbox.edit_deployment("dev", |deployment| {
        deployment["resources"][1]["dependencies"] = json!(["urn:pulumi:dev::shop::a:b:C::gone"])
    });
    migrate.code(1).says("gone");
    target.sandbox.suture(["stack", "migrate", &target.sandbox.backend_url(), "dev", "--yes", "--force"]).ok();
    target.sandbox.suture(["state", "verify"]).code(10);
}

#[test]
fn a_stack_goes_into_pulumi_cloud_and_out_again() {
    let Hosted { target, cloud } = Hosted::empty();
    let sandbox = &target.sandbox;
    let settings = sandbox.read("Pulumi.dev.yaml");
    from_disk(&target).args(["--dry-run"]).passphrase().ok();
    assert!(cloud.service().calls.iter().all(|call| call.starts_with("GET")));
    from_disk(&target).passphrase().code(1).says("--yes");
    from_disk(&target).args(["--yes"]).code(1).says("passphrase");
    assert!(cloud.service().stacks.is_empty());

    from_disk(&target).args(["--yes"]).passphrase().ok();
    assert!(!sandbox.read("Pulumi.dev.yaml").contains("encryptionsalt"));
    sandbox.suture(["state", "undo", "--yes"]).ok();
    assert_eq!((cloud.service().stacks.len(), sandbox.read("Pulumi.dev.yaml")), (0, settings));

    from_disk(&target).args(["--yes"]).passphrase().ok();
    shows_the_password(sandbox, "dev");
    let back =
        ["stack", "migrate", &target.url, "dev", "--target", "back", "--yes", "--backend", &sandbox.backend_url()];
    sandbox.suture(back).passphrase().env_remove("PULUMI_BACKEND_URL").ok();
    assert_eq!(sandbox.deployment("back")["secrets_providers"]["type"], "passphrase");
    drop(cloud);
    let url = sandbox.backend_url();
    shows_the_password(&target.at(url).sandbox, "back");
}

#[test]
fn a_killed_move_across_backends_is_finished_only_through_a_trusted_host() {
    let Hosted { target, cloud } = Hosted::empty();
    let sandbox = &target.sandbox;
    sandbox.write_checkpoint("dev", crate::support::State::new().custom("web").checkpoint());
    sandbox.suture(["stack", "init", "net"]).ok();
    let on_disk = |arguments: &[&str]| sandbox.suture(arguments).env("PULUMI_BACKEND_URL", sandbox.backend_url());
    let moving =
        on_disk(&["state", "move", "--source", "dev", "--dest", "net", "--dest-backend", &target.url, "--yes", "web"]);
    sandbox.pause_at("promote stacks/shop/dev.json", moving).unwrap().kill();

    cloud.service().calls.clear();
    on_disk(&["state", "recover", "--yes"]).code(1).says("undecided").says("SUTURE_ALLOWED_HOSTS");
    assert!(cloud.service().calls.is_empty());
    on_disk(&["state", "recover", "--yes"]).env("SUTURE_ALLOWED_HOSTS", target.proxy().listener.host()).ok();
    assert!(!sandbox.checkpoint_text("dev").contains("::web"));
    sandbox.suture(["state", "list", "-s", "net"]).ok().says("web");
}

#[test]
#[ignore = "needs Pulumi, SeaweedFS and moto"]
fn pulumi_carries_on_with_a_stack_migrated_to_s3_and_kms() {
    let target = Target::s3().with_kms();
    from_disk(&target).args(["--yes", "--secrets-provider", &kms_url()]).passphrase().ok();
    let pulumi = |arguments: &[&str]| target.sandbox.pulumi(arguments).env_remove("PULUMI_CONFIG_PASSPHRASE").ok();
    pulumi(&["stack", "output", "dbPassword", "--show-secrets"]).says("hunter2");
    pulumi(&["config", "get", "dbPassword"]).says("hunter2");
    target.sandbox.expect_no_changes("");
}
