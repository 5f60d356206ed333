//! What the README and the guides show, and completion in a shell.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Run, Sandbox, State, files_under, path_with};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> Vec<PathBuf> {
    files_under(&root().join("docs")).into_iter().chain([root().join("README.md")]).collect()
}

fn shell(sandbox: &Sandbox, program: &str, script: &str) -> Run {
    let binaries = Path::new(env!("CARGO_BIN_EXE_suture")).parent().unwrap();
    sandbox.program(program).args(["-ec", script]).env("PATH", path_with(binaries))
}

/// Each command of a `console` block, with the lines shown under it.
fn commands(block: &str) -> Vec<(String, Vec<&str>)> {
    let (mut commands, mut lines) = (Vec::<(String, Vec<&str>)>::new(), block.lines());
    while let Some(line) = lines.next() {
        let Some(command) = line.strip_prefix("$ ") else {
            commands.last_mut().unwrap().1.extend(Some(line.trim()).filter(|line| !line.is_empty()));
            continue;
        };
        let mut command = command.to_owned();
        let here_document = command.split_once("<<").map(|(_, end)| end.trim_matches(['\'', ' ']).to_owned());
        while command.ends_with('\\')
            || here_document.as_ref().is_some_and(|end| !command.ends_with(&format!("\n{end}")))
        {
            command = format!("{command}\n{}", lines.next().unwrap());
        }
        commands.push((command, Vec::new()));
    }
    commands
}

#[test]
fn every_console_block_runs_on_the_example_and_prints_what_it_shows() {
    const END: &str = "-- end of command --";
    let mut blocks = 0;
    for page in pages() {
        for block in fs::read_to_string(&page).unwrap().split("```console\n").skip(1) {
            let mut sandbox = Sandbox::new();
            sandbox.unset_env("PULUMI_BACKEND_URL");
            sandbox.program("cp").args(["-R".as_ref(), root().join("examples/shop/.").as_os_str(), ".".as_ref()]).ok();

            // One shell runs the whole block, so that a variable set on one line serves the next.
            let commands = commands(block.split_once("```").unwrap().0);
            let script: String = commands.iter().map(|(command, _)| format!("{command}\necho '{END}'\n")).collect();
            let outcome = shell(&sandbox, "sh", &format!("exec 2>&1\n{script}")).passphrase().ok();
            for ((command, shown), printed) in commands.iter().zip(outcome.stdout.split(END)) {
                let missing: Vec<_> = shown.iter().filter(|line| !printed.contains(**line)).collect();
                assert!(
                    missing.is_empty(),
                    "{}: `{command}` did not print {missing:?}, but:\n{printed}",
                    page.display()
                );
            }
            blocks += 1;
        }
    }
    assert!(blocks > 5);
}

#[test]
fn every_link_leads_to_a_file_and_the_readme_links_every_page() {
    let readme = fs::read_to_string(root().join("README.md")).unwrap();
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        for link in text.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap()) {
            assert!(
                link.contains("://") || page.with_file_name(link).exists() || link.is_empty(),
                "{}: {link}",
                page.display()
            );
        }
        let name = page.strip_prefix(root()).unwrap().to_str().unwrap();
        assert!(name == "README.md" || readme.contains(&format!("]({name})")), "{name}");
    }
}

#[test]
fn the_tour_ends_where_it_began_and_ignores_the_callers_backend() {
    let sandbox = Sandbox::fixture("healthy");
    let before = sandbox.snapshot();
    let tour =
        sandbox.program("sh").args([root().join("examples/tour.sh")]).env("SUTURE", env!("CARGO_BIN_EXE_suture"));
    tour.ok().says("Resource renamed").says("byte for byte");
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn stacks_and_resources_complete_from_a_local_backend() {
    let sandbox =
        Sandbox::fixture("healthy").and(&State::of("prod").component("C").custom("twin").parent("C").custom("twin"));
    let complete = |line: &str| {
        let script = format!(
            "source <(suture completions bash); COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            COMP_TYPE=9; _clap_complete_suture suture \"${{COMP_WORDS[-1]}}\" || true; echo \"${{COMPREPLY[@]}}\""
        );
        shell(&sandbox, "bash", &script).ok().stdout.trim().to_owned()
    };
    assert_eq!(complete("suture state unpro"), "unprotect");
    assert_eq!(complete("suture state rename wo"), "worker-1 worker-2");
    assert_eq!(complete("suture state move --dest p"), "prod");
    assert_eq!(complete("suture state list --stack d"), "dev");
    assert_eq!(complete("suture state get -s prod urn").split(' ').count(), 2);
    assert_eq!(complete("suture state get --backend s3://unreachable wo"), "");
}
