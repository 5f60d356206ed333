//! The shop becomes three projects while a fourth reads it, and the real Pulumi CLI judges the result.

use crate::support::{Run, Sandbox};

const PROGRAMS: &str = "--program dev=../net --program dev=../data";
const PLAN: &str = "\
move --dest organization/net/dev core
move --dest organization/data/dev orders --output dbId=orders-db:/id
";

/// `net` and `data` are projects whose stacks were never deployed, and so have their keys only in their settings.
fn projects() -> Sandbox {
    let sandbox = Sandbox::fixture("stack-reference");
    sandbox.copy_fixture("programs/consumer", "consumer");
    for project in ["net", "data"] {
        sandbox.write(format!("../{project}/__main__.py"), sandbox.read("__main__.py"));
        sandbox.write(format!("../{project}/Pulumi.yaml"), format!("name: {project}\nruntime: python\n"));
        pulumi_in(&sandbox, project, "stack init dev").ok();
    }
    pulumi_in(&sandbox, "data", "config set --secret dbPassword hunter2 -s dev").ok();
    sandbox
}

fn pulumi_in(sandbox: &Sandbox, project: &str, words: &str) -> Run {
    sandbox.pulumi(words.split(' ')).cwd(sandbox.path(project)).step("split")
}

fn suture(sandbox: &Sandbox, words: &str) -> Run {
    sandbox.words(words).with_pulumi().step("split")
}

#[test]
#[ignore = "needs Pulumi"]
fn one_plan_makes_three_projects_and_all_four_stacks_preview_no_changes() {
    let sandbox = projects();
    suture(&sandbox, "state apply - --yes").stdin(PLAN).code(1).says("--program organization/net/dev=DIR");

    let order = "organization/net/dev, organization/data/dev, organization/consumer/dev, organization/shop/dev";
    suture(&sandbox, &format!("state apply - --yes --rehearse {PROGRAMS} --program dev=../consumer"))
        .stdin(PLAN)
        .ok()
        .says("Rehearsing organization/consumer/dev")
        .says(&format!("in this order: {order}"))
        .never_says("different passphrases");
    for project in ["shop", "net", "data", "consumer"] {
        pulumi_in(&sandbox, project, "preview --expect-no-changes --diff -s dev").ok();
    }
    pulumi_in(&sandbox, "data", "stack output dbPassword --show-secrets -s dev").ok().says("hunter2");
}

#[test]
#[ignore = "needs Pulumi"]
fn the_moves_of_a_split_are_inferred_from_the_programs() {
    let sandbox = projects();
    std::fs::remove_file(sandbox.checkpoint_path("net/dev")).unwrap();
    // The new project has renamed the VPC, too.
    sandbox.write("../net/__main__.py", sandbox.read("__main__.py").replace(r#""main""#, r#""primary""#));
    let before = sandbox.snapshot();
    let plan = suture(&sandbox, &format!("state suggest {PROGRAMS}")).ok().never_says("would still").stdout;
    assert_eq!(sandbox.snapshot(), before);
    assert_eq!(plan.lines().filter(|line| line.starts_with("move ")).count(), 2, "{plan}");

    // No state says under which name a program will look for a value that was never exported.
    let plan = format!("{plan}\nset data-dev /outputs/dbId instance-6cf3219c --string -s organization/data/dev\n");
    suture(&sandbox, "state apply - --yes --rehearse").stdin(plan).ok();
    assert_eq!(sandbox.resource("net/dev", "primary")["id"], "vpc-b5833a4e");
    assert_eq!(sandbox.resource("data/dev", "orders-db")["id"], "instance-6cf3219c");
}

#[test]
#[ignore = "needs Pulumi"]
fn the_rehearsal_of_a_rename_fails_while_a_reader_names_the_old_stack() {
    let sandbox = Sandbox::fixture("stack-reference");
    sandbox.copy_fixture("programs/consumer", "consumer");
    let rename = sandbox.words("stack rename live --rehearse --program dev=../consumer").with_pulumi();
    sandbox.refuses(rename, 1).says("unknown stack");
}
