//! Which folder holds a stack's program.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use suture_engine::Environment;
use suture_engine::base::names::{ProjectName, StackId, StackRef};
use suture_engine::workspace::{Workspace, working_directory};

use crate::app::context::Context;
use crate::app::failure::{Failure, Result};

/// `--program STACK=DIR`.
#[derive(Clone)]
pub struct ProgramFlag {
    stack: StackRef,
    folder: PathBuf,
}

impl FromStr for ProgramFlag {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (stack, folder) = text.split_once('=').filter(|(_, folder)| !folder.is_empty()).ok_or("write STACK=DIR")?;
        Ok(Self { stack: stack.parse().map_err(|error| format!("{error}"))?, folder: folder.into() })
    }
}

/// A project on disk, as one stack sees it.
pub struct Program {
    pub folder: PathBuf,
    pub project: Option<ProjectName>,
    /// Where the stack's settings file is or would be.
    pub settings: PathBuf,
}

impl Program {
    /// The project of `workspace`, if it is the stack's.
    fn in_workspace(workspace: &Workspace, stack: &StackId) -> Option<Self> {
        let project =
            workspace.project().filter(|project| stack.project.as_ref().is_none_or(|it| project.name() == Ok(it)))?;
        let settings = workspace.settings_path(&stack.name)?;
        Some(Self { folder: project.directory().into(), project: project.name().ok().cloned(), settings })
    }

    /// The project that the command was started in.
    pub fn here(context: &Context, stack: &StackId) -> Result<Self> {
        Self::in_workspace(context.workspace()?, stack).ok_or_else(|| {
            Failure::new(format!("Pulumi needs the project of {stack}, and that is not in this folder or above"))
                .hint("run this in the project's folder, or name that with -C DIR")
        })
    }

    /// A project of only a name, in `folder`. It is enough for a refresh, unless a provider needs the user's code.
    pub fn bare(folder: &Path, stack: &StackId, project: ProjectName) -> Result<Self> {
        let content = serde_json::json!({ "name": project.as_str(), "runtime": "yaml" });
        let written = std::fs::write(folder.join("Pulumi.yaml"), content.to_string());
        written.map_err(|error| Failure::io("write a scratch project", error))?;
        Ok(Self {
            folder: folder.into(),
            project: Some(project),
            settings: folder.join(format!("Pulumi.{}.yaml", stack.name)),
        })
    }

    /// The program of each of `stacks`: the one that a flag gives it, or else the one here.
    pub fn of_each(context: &Context, stacks: &[&StackId], flags: &[ProgramFlag]) -> Result<Vec<Self>> {
        let mut workspaces = Vec::new();
        for ProgramFlag { stack, folder } in flags {
            let folder = working_directory(Some(folder))
                .map_err(|error| Failure::io(format_args!("find the program in {}", folder.display()), error))?;
            let workspace = Workspace::discover(&Environment::new(&folder))?;
            if workspace.project().is_none() {
                return Err(Failure::new(format!("there is no Pulumi.yaml in {} or above", folder.display())));
            }
            workspaces.push((stack, workspace));
        }
        let of = |stack: &&StackId| {
            let is_named = |named: &StackRef| {
                named.name == stack.name
                    && (named.project.is_none() || stack.project.is_none() || named.project == stack.project)
            };
            let mut given = workspaces.iter().filter(|(named, _)| is_named(named));
            given
                .find_map(|(_, workspace)| Self::in_workspace(workspace, stack))
                .map_or_else(|| Self::here(context, stack), Ok)
                .map_err(|failure| Failure {
                    hints: vec![format!("name its folder with --program {stack}=DIR")],
                    ..failure
                })
        };
        let is_unused = |flag: &&ProgramFlag| stacks.iter().all(|stack| stack.name != flag.stack.name);
        if let Some(flag) = flags.iter().find(is_unused) {
            context.ui.warn(format_args!("--program names {}, which this change leaves alone", flag.stack));
        }
        stacks.iter().map(of).collect()
    }
}
