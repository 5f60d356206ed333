//! Real editors, set up as the manual says. The tests of VS Code are in editors/vscode.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::language_server::{quoted, shop};
use crate::support::pulumi::tool;
use crate::support::{Run, Sandbox, State, fixture_path, path_with, wait_until};

const BAD_PLAN: &str = "protect B\nrenam B Z\n";

fn state(name: &str) -> State {
    shop(name).custom("C").depends_on(["gone"]).minified()
}

fn settings_in_manual(language: &str) -> String {
    let manual = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/editors.md")).unwrap();
    manual.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap().to_owned()
}

fn editor(sandbox: &Sandbox, program: &str) -> Run {
    let binaries = Path::new(env!("CARGO_BIN_EXE_suture")).parent().unwrap();
    sandbox.program(tool(program)).env("PATH", path_with(binaries))
}

#[test]
#[ignore = "needs Neovim"]
fn neovim_gets_diagnostics_a_definition_and_a_rename_after_non_ascii_text() {
    let sandbox = Sandbox::with(&state("clé"));
    let (path, text) = (sandbox.checkpoint_path("dev"), sandbox.checkpoint_text("dev"));

    let settings = sandbox.write("init.lua", settings_in_manual("lua"));
    let neovim = editor(&sandbox, "editors/bin/nvim");
    let arguments = [Path::new("-u"), &settings, "-l".as_ref(), &fixture_path("neovim.lua"), &path];
    let seen = neovim.args(arguments).args([&text.rfind("::cl").unwrap().to_string(), "🚀 new"]).ok().json();

    let bytes = |name: &str| text.find(&quoted(state("clé").urn(name))).unwrap();
    let end = bytes("gone") + quoted(state("clé").urn("gone")).len();
    assert_eq!(seen["diagnostics"], json!([{ "code": "missing-dependency", "start": bytes("gone"), "end": end }]));
    assert_eq!(seen["definition"], bytes("clé"));
    assert_eq!(seen["renamed"], state("🚀 new").checkpoint().trim_end());
}

#[test]
#[ignore = "needs Emacs"]
fn emacs_gets_diagnostics_and_a_rename_and_checks_a_plan() {
    let sandbox = Sandbox::with(&state("clé"));
    let settings = sandbox.write("init.el", settings_in_manual("elisp"));
    let emacs = editor(&sandbox, "emacs/bin/emacs").args(["--batch", "--load"]).args([settings]);
    let emacs = emacs.args(["--load".into(), fixture_path("emacs.el")]);
    let emacs = emacs.env("CHECKPOINT", sandbox.checkpoint_path("dev")).env("PLAN", sandbox.write("a.plan", BAD_PLAN));
    let seen = emacs.ok().json();

    assert_eq!(seen["checkpoint"], json!([quoted(state("clé").urn("gone"))]));
    assert_eq!(seen["plan"], json!(["renam B Z"]));
    assert_eq!(sandbox.checkpoint_text("dev"), state("🚀 new").checkpoint());
}

#[test]
#[ignore = "needs Helix"]
fn helix_gets_diagnostics_and_a_rename_and_checks_a_plan() {
    let sandbox = Sandbox::with(&state("clé"));
    sandbox.write(sandbox.path("home/.config/helix/languages.toml"), settings_in_manual("toml"));
    sandbox.write("a.plan", BAD_PLAN);
    let log = sandbox.write("helix.log", "");
    let helix = editor(&sandbox, "helix/bin/hx").args(["-v", "--log"]).args([&log, &sandbox.checkpoint_path("dev")]);
    let mut helix = helix.terminal();
    // Helix redraws only the cells that change, so its log says more than its screen.
    let receives = |text: &str| wait_until(text, || sandbox.read(&log).contains(text));

    receives("missing-dependency");
    helix.send_line("/::cl").send(" r").expect("rename-to:").send("\x15").send_line("new");
    helix.send_line(":write");
    wait_until("the rename is saved", || {
        sandbox.checkpoint_text("dev").trim_end() == state("new").checkpoint().trim_end()
    });

    helix.send_line(":open a.plan");
    receives(r#""start":{"line":1,"character":0}"#);
    helix.send_line(":quit-all!").finish().ok();
}
