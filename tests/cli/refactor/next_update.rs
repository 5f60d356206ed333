//! Edits that are judged by what the real Pulumi does next.

use super::{apply, state};
use crate::support::Sandbox;

const PROGRAM: &str = r#"
import pulumi
from demo import STEP, Component, Provider, Res

def here(name):
    return (name in STEP) == (pulumi.get_stack() == "net")

east = Provider("east", {})
for name in ["first", "second"]:
    if here(name):
        Res("queue/Queue", name, {}, parent=east, provider=east)

group = Component("acme:index:Group", "group") if here("group") else None
if group:
    Res("queue/Queue", "member", {}, parent=group)

if pulumi.get_stack() == "dev":
    Res("queue/Queue", "stayer", {}, parent=group)
    site = Component("acme:web:Site", "site")
    Res("storage/Bucket", "logs", {}, parent=site if "reparent" in STEP else None)
    disk = Res("compute/Volume", "disk", {})
    Res("compute/Server", "web", {}, depends_on=[disk], parent=disk)
    explicit = "explicit" in STEP
    Res("dns/Record", "www", {}, provider=east if explicit else None)
    Res("dns/Record", "api", {}, provider=Provider("west", {}) if explicit else None)
    Res("compute/Volume", "cache", {"zone": "b" if "replace" in STEP else "a"})
"#;

fn deployed() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("__main__.py", PROGRAM);
    sandbox.pulumi(["stack", "init", "dev"]).ok();
    sandbox.up("").ok();
    sandbox
}

/// pulumi/pulumi#20622
#[test]
#[ignore = "needs the Pulumi CLI"]
fn a_providers_children_move_one_at_a_time_and_what_is_excluded_stays() {
    let sandbox = deployed();
    state(&sandbox, "move --dest net --create-dest first --include-parents --yes").ok();
    assert_eq!(sandbox.names("net"), ["shop-net", "east", "first"]);
    assert_eq!(sandbox.resource("net", "first")["parent"], sandbox.resource("net", "east")["urn"]);
    state(&sandbox, "move --dest net second --include-parents --yes").ok();
    assert_eq!(sandbox.names("net"), ["shop-net", "east", "first", "second"]);
    state(&sandbox, "move --dest net group --exclude **::stay* --yes").ok().says("Queue::stayer");

    sandbox.expect_no_changes("first,second,group");
    sandbox.pulumi(["preview", "--expect-no-changes", "--diff", "-s", "net"]).step("first,second,group").ok();
}

/// pulumi/pulumi#11746, pulumi/pulumi#10897 and pulumi/pulumi#11177
#[test]
#[ignore = "needs the Pulumi CLI"]
fn hints_suggestions_and_kept_dependents_cost_no_object() {
    let (sandbox, steps) = (deployed(), "reparent,explicit");

    let wanted = "urn:pulumi:dev::shop::acme:web:Site$demo:storage/bucket:Bucket::logs";
    let refusal = state(&sandbox, &format!("rename logs {wanted}")).code(1).stderr;
    let hint = refusal.lines().find_map(|line| line.split_once("suture state ")).unwrap().1;
    apply(&sandbox, hint).ok();
    assert_eq!(sandbox.resource("dev", "logs")["urn"], wanted);

    let suggested = state(&sandbox, "suggest").with_pulumi().step("reparent,explicit,replace").ok();
    let suggested = suggested.says("# replaced: it cannot be updated in zone").says("would still replace 1 resource");
    assert_eq!(suggested.stdout.matches("\nreplace-provider ").count(), 2, "{}", suggested.stdout);
    apply(&sandbox, suggested.stdout).ok();

    let mut objects = sandbox.cloud_objects();
    let disk = sandbox.resource("dev", "disk")["id"].as_str().unwrap().to_owned();
    std::fs::remove_file(sandbox.path(format!("cloud/{disk}.json"))).unwrap();
    state(&sandbox, "delete disk").code(1).says("--keep-dependents");
    state(&sandbox, "delete disk --keep-dependents")
        .ok()
        .says("web -> disk (dependencies)")
        .says("web -> disk (parent)");

    sandbox.up(steps).ok();
    objects.retain(|id| *id != disk);
    objects.push(sandbox.resource("dev", "disk")["id"].as_str().unwrap().to_owned());
    objects.sort();
    assert_eq!(sandbox.cloud_objects(), objects);
}
