//! `suture stack …`

pub mod change_secrets_provider;
pub mod export;
pub mod graph;
pub mod history;
pub mod import;
pub mod init;
pub mod lock;
pub mod locks;
pub mod ls;
pub mod migrate;
pub mod output;
pub mod rename;
pub mod select;
pub mod show;
pub mod unlock;
pub mod unselect;

use clap::Subcommand;

use super::Verb;

/// Show a stack, or manage stacks
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  suture stack --show-urns\n  suture stack ls --all")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    show: show::Show,
}

impl Args {
    pub fn verb(self) -> Box<dyn Verb> {
        self.command.map_or_else(|| Box::new(self.show) as _, Command::verb)
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Show a stack, as `suture stack` alone does
    #[command(after_long_help = "Examples:\n  suture stack get --output json")]
    Get(show::Show),
    Export(export::Args),
    Import(import::Args),
    Ls(ls::Args),
    Init(init::Args),
    Select(select::Args),
    Unselect(unselect::Args),
    Output(output::Args),
    History(history::Args),
    Graph(graph::Args),
    Rename(rename::Args),
    ChangeSecretsProvider(change_secrets_provider::Args),
    Migrate(migrate::Args),
    Locks(locks::Args),
    Lock(lock::Args),
    Unlock(unlock::Args),
}

impl Command {
    pub fn verb(self) -> Box<dyn Verb> {
        match self {
            Self::Get(args) => Box::new(args),
            Self::Export(args) => Box::new(args),
            Self::Import(args) => Box::new(args),
            Self::Ls(args) => Box::new(args),
            Self::Init(args) => Box::new(args),
            Self::Select(args) => Box::new(args),
            Self::Unselect(args) => Box::new(args),
            Self::Output(args) => Box::new(args),
            Self::History(args) => Box::new(args),
            Self::Graph(args) => Box::new(args),
            Self::Rename(args) => Box::new(args),
            Self::ChangeSecretsProvider(args) => Box::new(args),
            Self::Migrate(args) => Box::new(args),
            Self::Locks(args) => Box::new(args),
            Self::Lock(args) => Box::new(args),
            Self::Unlock(args) => Box::new(args),
        }
    }
}
