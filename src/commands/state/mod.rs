//! `suture state …`

pub mod adopt;
pub mod apply;
pub mod delete;
pub mod diff;
pub mod drift;
pub mod edit;
mod flag;
pub mod get;
pub mod list;
pub mod log;
pub mod r#move;
pub mod patch;
pub mod pending;
pub mod protect;
pub mod recover;
pub mod rename;
pub mod repair;
pub mod reparent;
pub mod replace_provider;
pub mod restore;
pub mod retype;
pub mod seal;
pub mod set;
pub mod suggest;
pub mod taint;
pub mod undo;
pub mod unprotect;
pub mod unset;
pub mod untaint;
pub mod upgrade;
pub mod verify;

use clap::Subcommand;

use super::{Alone, Verb};

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "there is one at a time")]
pub enum Command {
    List(list::Args),
    Get(get::Args),
    Verify(verify::Args),
    Delete(delete::Args),
    Protect(protect::Args),
    Unprotect(unprotect::Args),
    Taint(taint::Args),
    Untaint(untaint::Args),
    Rename(rename::Args),
    Reparent(reparent::Args),
    Retype(retype::Args),
    ReplaceProvider(replace_provider::Args),
    Set(set::Args),
    Unset(unset::Args),
    Patch(patch::Args),
    Seal(seal::Args),
    Move(r#move::Args),
    Edit(edit::Args),
    Pending(pending::Args),
    Repair(repair::Args),
    Recover(recover::Args),
    Upgrade(upgrade::Args),
    Apply(apply::Args),
    Suggest(suggest::Args),
    Drift(drift::Args),
    Adopt(adopt::Args),
    Log(log::Args),
    Diff(diff::Args),
    Undo(undo::Args),
    Restore(restore::Args),
}

impl Command {
    pub fn verb(self) -> Box<dyn Verb> {
        match self {
            Self::List(args) => Box::new(args),
            Self::Get(args) => Box::new(args),
            Self::Verify(args) => Box::new(args),
            Self::Delete(args) => Box::new(Alone(args)),
            Self::Protect(args) => Box::new(Alone(args)),
            Self::Unprotect(args) => Box::new(Alone(args)),
            Self::Taint(args) => Box::new(Alone(args)),
            Self::Untaint(args) => Box::new(Alone(args)),
            Self::Rename(args) => Box::new(Alone(args)),
            Self::Reparent(args) => Box::new(Alone(args)),
            Self::Retype(args) => Box::new(Alone(args)),
            Self::ReplaceProvider(args) => Box::new(Alone(args)),
            Self::Set(args) => Box::new(Alone(args)),
            Self::Unset(args) => Box::new(Alone(args)),
            Self::Patch(args) => Box::new(Alone(args)),
            Self::Seal(args) => Box::new(Alone(args)),
            Self::Move(args) => Box::new(Alone(args)),
            Self::Edit(args) => Box::new(args),
            Self::Pending(args) => args.verb(),
            Self::Repair(args) => Box::new(args),
            Self::Recover(args) => Box::new(args),
            Self::Upgrade(args) => Box::new(args),
            Self::Apply(args) => Box::new(args),
            Self::Suggest(args) => Box::new(args),
            Self::Drift(args) => Box::new(args),
            Self::Adopt(args) => Box::new(Alone(args)),
            Self::Log(args) => Box::new(args),
            Self::Diff(args) => Box::new(args),
            Self::Undo(args) => Box::new(args),
            Self::Restore(args) => Box::new(args),
        }
    }
}
