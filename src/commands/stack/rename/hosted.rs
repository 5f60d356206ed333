//! In Pulumi Cloud the service does the renaming, since only it can move a stack's history, key and permissions.

use std::path::PathBuf;

use bytes::Bytes;
use suture_engine::ops;
use suture_engine::state::UrnMap;
use suture_engine::state::secrets::Census;
use suture_engine::store::Host;
use suture_engine::tasks::{self, StackRenamed, TaskError};
use suture_engine::transaction::Target;

use super::{Args, refusal, tell_of_settings};
use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};
use crate::app::files::{self, Readers};
use crate::commands::Verb;
use crate::write::{self, Edit, NOTHING_WRITTEN, Report};

/// `stack rename` on a backend of either kind.
pub struct AnyBackend(pub Args);

impl Verb for AnyBackend {
    fn run(mut self: Box<Self>, context: &Context) -> Result<Exit> {
        match context.target()?.stack().and_then(|stack| stack.backend().host()) {
            Some(host) => rename(&self.0, context, host),
            None => write::run(context, &mut self.0),
        }
    }
}

fn rename(args: &Args, context: &Context, host: &dyn Host) -> Result<Exit> {
    if args.write.rehearsal.rehearse.is_some() {
        return Err(
            Failure::usage("Pulumi Cloud renames a stack itself, so that cannot be rehearsed").hint("use --dry-run")
        );
    }
    let [from, to] = args.stacks(context)?;
    let [old, new] = [&from, &to].map(|stack| context.stack_name(stack.id()));
    // Nothing is committed: the transaction only keeps other commands out and finds what would be in the way.
    let mut transaction = write::begin(context, &args.write, &[&from, &to].map(|stack| Target::Stack(stack.clone())))?;
    let (source, mut report) = (Target::Stack(from.clone()), Report::default());
    let mut approve = || {
        transaction.document(&source)?;
        if transaction.exists(&Target::Stack(to.clone()))? {
            return Err(TaskError::StackExists(to.id().clone()).into());
        }
        let mut renamed = StackRenamed::default();
        let carried = tasks::carry_settings(&mut transaction, &from, &to, &mut renamed).map_err(refusal)?;
        tell_of_settings(&renamed, &from, &to, &mut report);
        let urns = ops::rehome(transaction.document_mut(&source)?, to.id())?;
        // This gets the key for references inside secrets, or refuses, while nothing has changed yet.
        transaction.verify()?;
        context.ui.status(format_args!("Pulumi Cloud will rename {from} to {to}. `state undo` cannot take that back."));
        report.warnings.iter().for_each(|warning| context.ui.warn(warning));
        if !args.write.dry_run {
            write::consent(context, &args.write, true)?;
        }
        Ok((carried, urns))
    };
    let (carried, urns) = approve().map_err(|failure: Failure| failure.aftermath(NOTHING_WRITTEN))?;
    let has_long_secrets = Census::of(transaction.document(&source)?).long > 0;

    if !args.write.dry_run {
        host.rename(from.id(), to.id())?;
        if let Some(carried) = carried {
            move_file(carried).map_err(|failure| failure.aftermath("The stack was renamed."))?;
        }
        args.after_commit(context)?;
        if has_long_secrets {
            drop(transaction);
            follow_into_secrets(args, context, &Target::Stack(to), urns).map_err(|failure| Failure {
                aftermath: Some("The stack was renamed, but references inside its secrets keep their old URNs."),
                ..failure
            })?;
        }
    }
    report.results.push(format!("Renamed {old} to {new}"));
    let hints = std::mem::take(&mut report.hints);
    report.print_unjournaled(context.ui, args.write.dry_run)?;
    hints.iter().for_each(|hint| context.ui.hint(hint));
    Ok(Exit::Done)
}

/// The service cannot open a secret whose key is the user's, so that takes a write of our own.
fn follow_into_secrets(args: &Args, context: &Context, renamed: &Target, urns: UrnMap) -> Result<()> {
    let mut transaction = write::begin(context, &args.write, std::slice::from_ref(renamed))?;
    transaction.note_renames(renamed, urns)?;
    transaction.describe("follow the stack's new name into secrets");
    transaction.verify()?.commit()?;
    Ok(())
}

fn move_file((old, new, content): (PathBuf, PathBuf, Option<Bytes>)) -> Result<()> {
    let failure = |error| Failure::io(format_args!("rename {} to {}", old.display(), new.display()), error);
    std::fs::rename(&old, &new).map_err(failure)?;
    content.map_or(Ok(()), |content| files::write(&new, Readers::Usual, |out| out.write_all(&content)))
}
