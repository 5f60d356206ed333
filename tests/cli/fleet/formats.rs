//! Markdown and Mermaid.

use serde_json::json;

use crate::support::{Outcome, Sandbox, State, plaintext};

const ODD_NAME: &str = "```\n@team <img src=x> [a](b) \"]";

/// Expects a heading and one code block, which no line inside closes.
#[track_caller]
pub fn comment(outcome: Outcome, heading: &str) -> Outcome {
    let lines: Vec<&str> = outcome.stdout.lines().collect();
    let [first, "", opening, inside @ .., closing] = &lines[..] else { panic!("{outcome:?}") };
    assert_eq!((*first, opening.strip_suffix("diff")), (&*format!("### {heading}"), Some(*closing)), "{outcome:?}");
    assert!(closing.starts_with("```") && inside.iter().all(|line| !line.contains(closing)), "{outcome:?}");
    outcome
}

#[test]
fn a_diff_and_findings_make_comments_that_hold_no_markup_and_no_secret() {
    let changed = State::new().custom(ODD_NAME).input("pin", plaintext("hunter2")).depends_on(["lost"]);
    let sandbox = Sandbox::with(&changed).and(&State::of("prod").custom(ODD_NAME).custom("web"));
    let diff = comment(sandbox.words("state diff prod dev --format markdown --color always").ok(), "The states differ");
    diff.says("\n-   web").says("[secret]").never_says("hunter2").never_says("\u{1b}");
    let findings =
        comment(sandbox.words("state verify --all-stacks --format markdown").code(10), "Verification failed");
    findings.says("error[missing-dependency]").says("organization/shop/prod is valid").never_says("hunter2");

    for flag in ["--json", "--show-secrets"] {
        sandbox.words("state diff prod dev --format markdown").args([flag]).code(2).says("cannot be used with");
    }
}

#[test]
fn a_dry_run_makes_a_comment_with_its_warnings_and_a_refusal_with_its_reason() {
    let sandbox = Sandbox::with(&State::new().custom(ODD_NAME).custom("web").depends_on([ODD_NAME]).protect());
    let before = sandbox.snapshot();
    let dry_run = |words: &str| sandbox.words(&format!("state {words} --dry-run --format markdown")).passphrase();
    let printed = comment(dry_run("delete *@team* --keep-dependents").ok(), "Dry run").stdout;
    assert!(printed.contains("is forgotten") && printed.contains("warning: these edges are dropped"), "{printed}");
    assert!(comment(dry_run("delete web").code(1), "Failed").stdout.contains("1 protected resource"));
    comment(dry_run("set web /inputs/pin hunter2 --string --secret").ok(), "Dry run")
        .says("[secret]")
        .never_says("hunter2");
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn a_graph_of_a_selection_is_written_for_mermaid() {
    let state = State::new().custom("other").component("app").custom("db").parent("app");
    let sandbox = Sandbox::with(&state.custom(ODD_NAME).parent("app").set("dependencies", json!(["@db", "@other"])));
    let expected = r##"flowchart LR
    r0["app"]
    r1["db"]
    r2["#96;#96;#96;#92;n#64;team #60;img src#61;x#62; #91;a#93;#40;b#41; #34;#93;"]
    r1 -.-> r0
    r1 --> r2
    r2 -.-> r0
"##;
    assert_eq!(sandbox.words("stack graph - app --format mermaid --short-node-name").ok().stdout, expected);
    sandbox.words("stack graph app.mmd --type *:Group").ok();
    assert_eq!(sandbox.read("app.mmd"), "flowchart LR\n    r0[\"app<br>demo#58;index#58;Group\"]\n");
    sandbox.words("stack graph - db").ok().says("strict digraph").never_says("other");
}
