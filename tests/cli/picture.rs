//! The README's picture is the output of real commands. `SUTURE_BLESS=1` rewrites it.

use std::fs;
use std::path::Path;

use crate::support::Sandbox;

const STORY: [(&str, &str); 4] = [
    ("CI killed `pulumi up` while it was creating a cache.", "suture state verify"),
    ("The dead job's lock keeps everyone out.", "suture cancel --yes"),
    (
        "The cache exists, but nothing tracks it, so the next update would make a second one.",
        "suture state pending adopt cache --id cluster-7fb09ff0 --yes",
    ),
    ("Pulumi agrees.", "pulumi preview --expect-no-changes | grep unchanged"),
];

#[test]
#[ignore = "needs Pulumi"]
fn the_picture_of_a_bad_day_is_what_the_commands_print() {
    let sandbox = Sandbox::fixture("interrupted-create");
    sandbox.pulumi(["stack", "select", "dev"]).ok();
    let mut screen = Vec::new();
    for (comment, command) in STORY {
        let script = format!("suture() {{ \"$SUTURE\" \"$@\" --color always; }}; set -o pipefail; {command} 2>&1");
        let shell = sandbox.program("bash").with_pulumi().step("create").env("SUTURE", env!("CARGO_BIN_EXE_suture"));
        let printed = shell.args(["-c", &script]).ok().stdout;
        screen.push(format!("\x1B[95m# {comment}\x1B[0m\n\x1B[1m$ {command}\x1B[0m\n{printed}"));
    }
    let picture = anstyle_svg::Term::new().palette(anstyle_svg::VGA).render_svg(screen.join("\n").trim_end());
    // Faint text is hard to read on black.
    let picture = picture.replace("opacity: 0.4", "opacity: 0.75");

    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/bad-day.svg");
    if std::env::var_os("SUTURE_BLESS").is_some() {
        fs::write(&path, &picture).unwrap();
    }
    assert_eq!(sandbox.read(path), picture, "run `SUTURE_BLESS=1 cargo test picture -- --ignored`");
}
