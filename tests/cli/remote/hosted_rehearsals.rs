//! `--rehearse`, `suggest` and `drift` on Pulumi Cloud, where the real CLI sees our stand-in through a mirror.

use serde_json::json;

use super::hosted::Hosted;
use super::stand_ins::pulumi_cloud::{TOKEN, from_environment};
use crate::support::pulumi::tool;
use crate::support::{Run, Sandbox, State, files_under, path_with};

const DEV: &str = "acme/shop/dev";

impl Hosted {
    /// The fixture `healthy`, under the service's key.
    fn healthy() -> Self {
        let hosted = Self::empty();
        let (sandbox, origin) = (&hosted.target.sandbox, Sandbox::fixture("healthy"));
        let source = origin.backend_url();
        sandbox.suture(["stack", "migrate", &source, "dev", "--target", DEV, "--yes"]).passphrase().ok();
        assert_eq!(hosted.export(DEV)["deployment"]["secrets_providers"]["type"], "service");
        hosted
    }

    fn asking_pulumi(&self, words: &str) -> Run {
        self.cloud.service().calls.clear();
        let run = self.target.sandbox.suture(["state"]).args(words.split(' ')).with_pulumi();
        run.env_remove("PULUMI_CONFIG_PASSPHRASE")
    }

    /// The calls that are neither reads nor uses of a key.
    fn writes(&self) -> Vec<String> {
        let is_write = |call: &&String| !call.starts_with("GET") && !call.contains("crypt") && !call.ends_with("/open");
        self.cloud.service().calls.iter().filter(is_write).cloned().collect()
    }
}

#[test]
#[ignore = "needs Pulumi"]
fn a_rehearsal_reaches_the_service_only_with_its_write() {
    let hosted = Hosted::healthy();
    let sandbox = &hosted.target.sandbox;
    let files =
        || ["home/.pulumi/credentials.json", "shop/Pulumi.dev.yaml"].map(|it| std::fs::read(sandbox.path(it)).ok());
    let before = files();
    hosted.asking_pulumi(&format!("rename assets wrong -s {DEV} --rehearse")).step("rename").code(10).says("::wrong");
    assert_eq!(hosted.writes(), [""; 0]);
    hosted.asking_pulumi(&format!("suggest -s {DEV}")).step("rename").ok().says("rename").says("static");
    assert_eq!(hosted.writes(), [""; 0]);
    hosted.asking_pulumi(&format!("rename assets static -s {DEV} --rehearse")).step("rename").ok().says("no changes");
    let calls: Vec<_> = hosted.writes().iter().map(|call| call.rsplit('/').next().unwrap().to_owned()).collect();
    assert_eq!(calls, ["refresh", "leased-1", "renew_lease", "checkpoint", "complete"]);

    sandbox.write("export.json", hosted.export(DEV).to_string());
    hosted.asking_pulumi("protect static --state-file export.json --rehearse").step("rename").ok().says("no changes");
    assert_eq!(files(), before);
    assert_eq!(files_under(&sandbox.path("tmp")).iter().filter(|it| it.ends_with("credentials.json")).count(), 0);
}

#[test]
#[ignore = "needs Pulumi"]
fn a_move_is_rehearsed_in_the_stack_that_it_creates() {
    let hosted = Hosted::empty();
    let sandbox = &hosted.target.sandbox;
    let program = |home: &str| {
        let site = "pulumi.ComponentResource('acme:x:Site', 'web').register_outputs({'a': pulumi.Output.secret('x')})";
        sandbox.write("__main__.py", format!("import pulumi\nif pulumi.get_stack() == '{home}': {site}\n"));
    };
    program("dev");
    sandbox.write("Pulumi.dev.yaml", "");
    sandbox.pulumi(["stack", "init", "dev"]).ok();
    sandbox.up("").ok();
    let moving = || hosted.asking_pulumi("move --dest net --create-dest web --yes --rehearse");
    moving().code(10).says("Nothing was written");
    assert!(!hosted.cloud.service().stacks.contains_key("me/shop/net"));
    program("net");
    moving().ok().says("no changes");
    sandbox.pulumi(["preview", "--expect-no-changes", "-s", "net"]).ok();
    hosted.assert_tidy();
}

#[test]
#[ignore = "needs Pulumi"]
fn drift_compares_secrets_under_the_services_key() {
    let hosted = Hosted::healthy();
    let sandbox = &hosted.target.sandbox;
    sandbox.fill_cloud();
    hosted.asking_pulumi(&format!("drift -s {DEV}")).ok().says("no drift");
    for path in files_under(&sandbox.path("cloud")) {
        sandbox.write(&path, sandbox.read(&path).replace("hunter2", "changed-by-hand"));
    }
    hosted.asking_pulumi(&format!("drift -s {DEV} --show-secrets")).code(10).says("changed-by-hand");
    assert_eq!(hosted.writes(), [""; 0]);
}

#[test]
#[ignore = "needs Pulumi"]
fn the_program_sees_its_organization_its_environments_and_the_planned_stacks() {
    let hosted = Hosted::healthy();
    let sandbox = &hosted.target.sandbox;
    let (setting, value) = from_environment();
    let program = format!(
        "import pulumi\n\
         assert pulumi.get_organization() == 'acme' and pulumi.Config().require('{setting}') == '{value}'\n\
         other = pulumi.StackReference('{DEV}')\n\
         def check(outputs): assert outputs['dbPassword'].startswith('hunter2') and outputs['serverId'] != 'other'\n\
         other.outputs.apply(check)\n"
    );
    sandbox.write("../reader/__main__.py", program);
    sandbox.write("../reader/Pulumi.yaml", "name: reader\nruntime: python\n");
    sandbox.write("../reader/Pulumi.dev.yaml", "environment: [common]\n");
    let root =
        json!({ "urn": "urn:pulumi:dev::reader::pulumi:pulumi:Stack::reader-dev", "type": "pulumi:pulumi:Stack" });
    let state = json!({ "version": 3, "deployment": { "resources": [root] } });
    hosted.cloud.service().create("acme/reader/dev").versions.push(("update", state));

    let rehearse = |more: &str| {
        let run = hosted.asking_pulumi("apply - --dry-run --rehearse --program acme/reader/dev=../reader");
        run.stdin(format!("set reader-dev /sourcePosition here --string -s acme/reader/dev\n{more}"))
    };
    rehearse("").ok().says("no changes");
    rehearse(&format!("set shop-dev /outputs/serverId other --string -s {DEV}")).code(1).says("AssertionError");
    assert_eq!(hosted.writes(), [""; 0]);
}

#[test]
#[ignore = "needs Pulumi"]
fn settings_that_the_service_keeps_are_rehearsed_and_take_a_new_key() {
    let (hosted, (setting, value)) = (Hosted::empty().and(DEV, &State::new().without_key()), from_environment());
    let sandbox = &hosted.target.sandbox;
    let (config, original) = (|| hosted.cloud.service().stacks[DEV].config.clone(), json!({ "environment": "common" }));
    hosted.cloud.service().create(DEV).config = original.clone();
    sandbox.write("__main__.py", format!("import pulumi\nassert pulumi.Config().require('{setting}') == '{value}'"));
    let ignored = format!("config:\n  shop:{setting}: ignored\n");
    sandbox.write("Pulumi.dev.yaml", &ignored);
    hosted.asking_pulumi(&format!("protect shop-dev -s {DEV} --rehearse --dry-run")).ok().says("no changes");

    let change = hosted.suture(["stack", "change-secrets-provider", "passphrase", "-s", DEV, "--yes", "--rehearse"]);
    change.with_pulumi().stdin("another").ok().says("no changes");
    let salt = &hosted.export(DEV)["deployment"]["secrets_providers"]["state"]["salt"];
    assert_eq!(config(), json!({ "environment": "common", "encryptionSalt": salt.as_str().unwrap() }));
    assert_eq!(sandbox.read("Pulumi.dev.yaml"), ignored);
    hosted.suture(["state", "undo", "-s", DEV, "--yes"]).ok();
    assert_eq!(config(), original);

    // A state that names no key takes the one in those settings.
    hosted.cloud.service().create(DEV).config["encryptionSalt"] = salt.clone();
    let set = hosted.suture(["state", "set", "shop-dev", "/outputs/token", "1", "--secret", "-s", DEV, "--yes"]);
    set.env("PULUMI_CONFIG_PASSPHRASE", "another").ok();
    assert_eq!(hosted.export(DEV)["deployment"]["secrets_providers"]["state"]["salt"], *salt);
}

#[test]
#[ignore = "needs Python"]
fn the_mirror_wants_its_own_token_and_passes_on_no_write() {
    let hosted = Hosted::deployed();
    let sandbox = &hosted.target.sandbox;
    sandbox.write(
        "client.py",
        "import http.client, os
for token, call in [('{TOKEN}', 'GET '), (os.environ['PULUMI_ACCESS_TOKEN'], 'GET ')] + [
        (os.environ['PULUMI_ACCESS_TOKEN'], call) for call in ['POST /import', 'POST /update', 'POST /rename', 'DELETE ']]:
    method, path = call.split(' ')
    mirror = http.client.HTTPConnection(os.environ['PULUMI_BACKEND_URL'].removeprefix('http://'))
    mirror.request(method, '/api/stacks/me/shop/dev' + path, None, {'Authorization': 'token ' + token})
    print(mirror.getresponse().status, end=' ')"
            .replace("{TOKEN}", TOKEN),
    );
    sandbox.script("bin/pulumi", &format!("{} client.py >&2; exit 1", tool("venv/bin/python").display()));
    let run = hosted.asking_pulumi("drift").env("PATH", path_with(&sandbox.path("bin")));
    run.code(1).says("401 200 424 424 424 424");
    assert_eq!(hosted.writes(), [""; 0]);
}
