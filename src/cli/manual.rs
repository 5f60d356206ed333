//! Keeps the man pages and the table of findings in step with the code.

use std::fmt::Write;

use clap::{Command, CommandFactory};
use suture_engine::verify::{Code, Severity};

use crate::cli::{Cli, generated};

/// `suture`, and every command below it.
fn commands() -> Vec<Command> {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let (mut commands, mut next) = (vec![root], 0);
    while let Some(command) = commands.get(next) {
        let below: Vec<Command> = command.get_subcommands().cloned().collect();
        commands.extend(below);
        next += 1;
    }
    commands
}

fn examples(command: &Command) -> String {
    let help = command.get_after_long_help().map(ToString::to_string).unwrap_or_default();
    help.split_once("Examples:\n").unwrap_or_else(|| panic!("{} has no examples", command.get_name())).1.to_owned()
}

fn man_page(command: &Command) -> (String, String) {
    let source = concat!("suture ", env!("CARGO_PKG_VERSION"));
    let man = clap_mangen::Man::new(command.clone().after_long_help(None)).source(source);
    let mut page = Vec::new();
    man.render(&mut page).unwrap();
    let mut page = String::from_utf8(page).unwrap() + ".SH EXAMPLES\n.nf\n";
    for line in examples(command).lines() {
        writeln!(page, "\\&{}", line.trim().replace('\\', r"\e").replace('-', r"\-").replace('\'', r"\(aq")).unwrap();
    }
    (man.get_filename(), page + ".fi\n")
}

#[test]
fn the_man_pages_are_current() {
    generated::assert_folder_is_current("man", commands().iter().map(man_page));
}

#[test]
fn the_completion_scripts_are_current() {
    let script = |(shell, file): (&str, &str)| {
        let mut script = Vec::new();
        let shells = clap_complete::env::Shells::builtins();
        crate::cli::complete::write_script(shells.completer(shell).unwrap(), &mut script).unwrap();
        (file.to_owned(), String::from_utf8(script).unwrap())
    };
    let shells = [("bash", "suture.bash"), ("zsh", "_suture"), ("fish", "suture.fish"), ("powershell", "suture.ps1")];
    generated::assert_folder_is_current("completions", shells.map(script));
}

#[test]
fn every_example_in_the_help_parses() {
    for command in commands() {
        for line in examples(&command).replace("\\\n", "").lines() {
            let words = shlex::split(&line.replace("HASH", &"0".repeat(64))).unwrap_or_else(|| panic!("{line}"));
            for stage in words.split(|word| ["|", ">", "<", "&&"].contains(&word.as_str())) {
                if let Some(start) = stage.iter().position(|word| word == "suture") {
                    Cli::command()
                        .try_get_matches_from(&stage[start..])
                        .unwrap_or_else(|error| panic!("{line}\n{error}"));
                }
            }
        }
    }
}

#[test]
fn the_manual_lists_every_finding() {
    let manual = include_str!("../../docs/findings.md");
    let (errors, warnings) = manual.split_once("## Warnings").unwrap();
    for code in Code::ALL {
        let section = if code.severity() == Severity::Error { errors } else { warnings };
        assert!(section.contains(&format!("| `{code}` | {} |", code.meaning())), "{code}");
    }
    assert_eq!(manual.matches("\n| `").count(), Code::ALL.len());
}
