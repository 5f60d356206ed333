use std::ffi::OsString;

use clap::{ArgAction, CommandFactory};

use super::*;
use crate::cli::Cli;

fn line(typed: &str, variables: &[(&str, &str)]) -> Line {
    let variables = Variables::new(variables.iter().map(|(name, value)| (variable_of(name).into(), value.into())));
    Line::read(&Cli::command(), shlex::split(typed).unwrap().into_iter().map(OsString::from), &variables)
}

fn respelt(typed: &str, variables: &[(&str, &str)]) -> String {
    line(typed, variables).words.join(" ".as_ref()).into_string().unwrap()
}

fn parsed(typed: &str, variables: &[(&str, &str)]) -> Result<ArgMatches, String> {
    let mut definitions = with_hyphen_values(Cli::command()).no_binary_name(true);
    line(typed, variables).matches(&mut definitions).map_err(|error| error.to_string())
}

#[test]
fn pulumis_spellings_become_claps() {
    for (typed, expected) in [
        ("state delete db --yes=true --force=false", "state delete db --yes"),
        ("state delete db -y=1 --force --force=F", "state delete db --yes"),
        ("state delete -ysprod -y db", "state delete --stack=prod --yes db"),
        ("-s prod state delete db -s=dev", "state delete db --stack=dev"),
        ("state delete db -s prod --stack '' --cwd=", "state delete db"),
        ("stack history --page-size -1", "stack history --page-size=-1"),
        ("state delete db --id -s3x", "state delete db --id=-s3x"),
        ("state delete -s state -- --yes=true", "state delete --stack=state -- --yes=true"),
        ("state set db /inputs/size -1", "state set db /inputs/size -1"),
        ("cancel ''", "cancel"),
    ] {
        assert_eq!(respelt(typed, &[]), expected);
        parsed(typed, &[]).unwrap();
    }
    parsed("state repair --keep db -x1 --yes", &[]).unwrap();
}

#[test]
fn a_slip_never_widens_what_our_own_flags_select() {
    assert_eq!(
        respelt("state delete --all --under '' --state-file ''", &[]),
        "state delete --all --under= --state-file="
    );
    for typed in ["state delete --type a --type b", "state delete db --id --yes", "state delete db --yes=perhaps"] {
        assert!(parsed(typed, &[]).is_err(), "{typed}");
    }
}

#[test]
fn every_flag_of_every_command_has_its_variable() {
    let mut commands = vec![(String::new(), Cli::command())];
    let mut checked = 0;
    while let Some((path, command)) = commands.pop() {
        commands.extend(command.get_subcommands().map(|verb| (format!("{path} {}", verb.get_name()), verb.clone())));
        let path = if path.is_empty() { "stack ls" } else { &path };
        for (flag, name) in command.get_arguments().filter_map(|flag| Some((flag, flag.get_long()?))) {
            let words = line(path, &[(name, "true")]).words;
            let is_switch = matches!(flag.get_action(), ArgAction::SetTrue);
            let expected = if is_switch { format!("--{name}") } else { format!("--{name}=true") };
            assert_eq!(words.contains(&expected.into()), name != "refresh", "{path} --{name}");
            checked += 1;
        }
    }
    assert!(checked > 100);
}

#[test]
fn the_command_line_wins_over_a_variable() {
    let variables = [("stack", "dev"), ("force", "TRUE"), ("yes", "0"), ("cwd", ""), ("show-urns", "1")];
    assert_eq!(respelt("state delete db", &variables), "state delete --force --stack=dev db");
    assert_eq!(respelt("-s '' state delete db --force=false", &variables), "state delete db");
    assert_eq!(respelt("state upgrade", &variables), "state upgrade");
    assert_eq!(respelt("state", &variables), "state");
}

#[test]
fn a_variable_lists_the_values_of_a_repeatable_flag_as_csv() {
    assert_eq!(respelt("state recover", &[("take-over", r#"a,"b,c""#)]), "state recover --take-over=a --take-over=b,c");
    assert_eq!(respelt("state repair", &[("cut", "a,b,c,d")]), "state repair --cut a b --cut c d");
}

#[test]
fn an_error_names_the_variable_that_caused_it() {
    for (flag, value) in [("dry-run", "yes"), ("stack", "a/b/c/d"), ("all", "true")] {
        let error = parsed("state delete db", &[(flag, value), ("force", "1")]).unwrap_err();
        assert!(error.contains(&variable_of(flag)) && !error.contains("PULUMI_OPTION_FORCE"), "{error}");
    }
}

#[test]
fn the_commands_name_has_none_of_its_arguments() {
    assert_eq!(command_name(&parsed("-s stack state --json set a /b 1", &[]).unwrap()), "suture state set");
}
