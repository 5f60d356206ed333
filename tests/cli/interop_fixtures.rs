//! The real Pulumi CLI accepts the fixtures, programs and states that the other tests stand on.

use serde_json::json;

use crate::support::{Sandbox, State, secret};

#[test]
#[ignore = "needs Pulumi"]
fn a_deployment_shows_no_changes_and_can_be_interrupted() {
    let sandbox = Sandbox::deployed();
    assert_eq!(sandbox.urns("dev").len(), 22);
    sandbox.expect_no_changes("");

    let before = sandbox.cloud_objects().len();
    sandbox.hang("create", "create:cache").kill();
    assert_eq!(sandbox.cloud_objects().len(), before + 1);
    assert_eq!(sandbox.lock_files("dev").len(), 1);
    assert_eq!(sandbox.deployment("dev")["pending_operations"][0]["type"], "creating");
}

#[test]
#[ignore = "needs Pulumi"]
fn a_fixture_matches_its_program_and_its_cloud() {
    let sandbox = Sandbox::fixture("healthy");
    sandbox.fill_cloud();
    sandbox.pulumi(["preview", "--refresh", "--expect-no-changes"]).ok();
}

#[test]
#[ignore = "needs Pulumi"]
fn a_built_state_is_valid_and_its_secrets_open() {
    let state = State::new().provider("P", "1").component("C").custom("A").parent("C").uses("P");
    let sandbox = Sandbox::with(&state.custom("B").depends_on(["A"]).output("token", secret(json!("clé"))));
    sandbox.pulumi(["stack", "--show-urns"]).ok().says("demo:index:Group$demo:index:Thing::A");
    let export = sandbox.pulumi(["stack", "export", "--show-secrets"]).ok().json();
    assert_eq!(export["deployment"]["resources"][4]["outputs"]["token"]["plaintext"], "\"clé\"");

    sandbox.place_foreign_lock("dev");
    sandbox.pulumi(["state", "unprotect", "--all", "--yes"]).code(255).says("ops@runner");
}
