//! The commands of the tool with which the user updates a stack.

use suture_engine::base::names::{StackId, StackName};
use suture_engine::store::Runner;

#[derive(Default)]
pub enum RunnerCommands {
    #[default]
    Pulumi,
    /// SST has no selection, and without a stage it takes the user's personal one.
    Sst { stage: StackName },
}

impl RunnerCommands {
    pub fn of(runner: Runner, stack: &StackId) -> Self {
        match runner {
            Runner::Sst => Self::Sst { stage: stack.name.clone() },
            _ => Self::Pulumi,
        }
    }

    pub fn update(&self) -> String {
        self.command("up", "deploy")
    }

    pub fn refresh(&self) -> String {
        self.command("refresh", "refresh")
    }

    /// Whether its `--target` takes URNs. SST's takes the names of components.
    pub fn targets_urns(&self) -> bool {
        matches!(self, Self::Pulumi)
    }

    /// What to do about changes that were made in the cloud.
    pub fn settle_drift(&self) -> String {
        let revert = match self {
            Self::Pulumi => "`pulumi up --refresh`".to_owned(),
            Self::Sst { .. } => format!("`{}` after that", self.update()),
        };
        format!("`{}` accepts these changes, and {revert} reverts them", self.refresh())
    }

    fn command(&self, pulumi: &str, sst: &str) -> String {
        match self {
            Self::Pulumi => format!("pulumi {pulumi}"),
            Self::Sst { stage } => format!("sst {sst} --stage {stage}"),
        }
    }
}
