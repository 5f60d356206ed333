pub mod backend;

use std::collections::BTreeMap;

use suture_engine::base::names::{ProjectName, StackName};
use suture_engine::store::Layout;
use suture_engine::tasks::upgrade::{Choices, FormatChange, UpgradeError, upgrade_state};

use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};
use crate::app::placeholder::instead_of;
use crate::commands::Verb;
use crate::write::{self, Edit, Session, WriteFlags};

/// Upgrade a backend to the project layout, and its checkpoints to the current format
///
/// Each stack in the legacy layout moves to its project, with its history, backups and tags. Checkpoints in format
/// versions 0 to 2 are rewritten to mean what Pulumi takes them to mean. It can be killed and run again, and fails if
/// any stack is left. With --stack or --state-file it upgrades only that one state's format.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state upgrade --dry-run
  suture state upgrade --project never-deployed=shop --yes
  suture state upgrade --state-file old.json --yes")]
pub struct Args {
    /// The project of a stack that has no resources to tell it from; may be repeated
    #[arg(long, value_name = "STACK=NAME", value_parser = parse_project)]
    project: Vec<(StackName, ProjectName)>,

    /// Which copy to keep, `legacy` or `project`, of a stack that differs between the layouts; may be repeated
    #[arg(long, value_name = "STACK=LAYOUT", value_parser = parse_keep)]
    keep: Vec<(StackName, Layout)>,

    #[command(flatten)]
    write: WriteFlags,
}

fn parse_choice<'a>(text: &'a str, form: &str) -> Result<(StackName, &'a str), String> {
    let (stack, value) = text.split_once('=').ok_or_else(|| format!("write {form}"))?;
    Ok((stack.parse().map_err(|error| format!("{error}"))?, value))
}

fn parse_project(text: &str) -> Result<(StackName, ProjectName), String> {
    let (stack, project) = parse_choice(text, "STACK=PROJECT")?;
    Ok((stack, instead_of("PROJECT")(project).map_err(|error| error.to_string())?))
}

fn parse_keep(text: &str) -> Result<(StackName, Layout), String> {
    const FORM: &str = "STACK=legacy or STACK=project";
    match parse_choice(text, FORM)? {
        (stack, "legacy") => Ok((stack, Layout::Legacy)),
        (stack, "project") => Ok((stack, Layout::Project)),
        _ => Err(format!("write {FORM}")),
    }
}

fn by_stack<T: Clone + PartialEq>(flag: &str, choices: &[(StackName, T)]) -> Result<BTreeMap<StackName, T>> {
    let map: BTreeMap<_, _> = choices.iter().cloned().collect();
    match choices.iter().find(|(stack, choice)| map[stack] != *choice) {
        Some((stack, _)) => Err(Failure::usage(format!("{flag} is given twice for {stack}"))),
        None => Ok(map),
    }
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        if context.place.stack.is_none() && context.place.state_file.is_none() {
            let choices =
                Choices { projects: by_stack("--project", &self.project)?, keep: by_stack("--keep", &self.keep)? };
            return backend::upgrade(context, &self.write, &choices);
        } else if !self.project.is_empty() || !self.keep.is_empty() {
            let failure =
                Failure::usage("--project and --keep are for the layout, which only a whole backend can change");
            return Err(failure.hint("leave out --stack and --state-file"));
        }
        write::run(context, &mut OneState(self.write))
    }
}

struct OneState(WriteFlags);

impl Edit for OneState {
    fn flags(&self) -> &WriteFlags {
        &self.0
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        let target = session.context.target()?;
        if target.stack_id().is_some_and(|stack| stack.project.is_none()) {
            session.report.hint("without --stack, this also moves the backend to the project layout");
        }
        let migration = match upgrade_state(session.transaction, &target) {
            Ok(Some(migration)) => migration,
            Ok(None) => return Ok(()),
            Err(UpgradeError::Apply(error)) => return Err(error.into()),
            Err(error) => return Err(Failure::from(error).within(&target)),
        };
        session.report.warnings.extend(dropped_keys(&target, &migration));
        session.report.results.push(format!("Upgraded {target} from format version {}", migration.from));
        Ok(())
    }
}

fn dropped_keys(state: impl std::fmt::Display, migration: &FormatChange) -> Option<String> {
    let keys: Vec<String> = migration.dropped.iter().map(|key| format!("`{key}`")).collect();
    let version = migration.from;
    (!keys.is_empty())
        .then(|| format!("{state} loses {}, which Pulumi ignores in format version {version}", keys.join(", ")))
}
