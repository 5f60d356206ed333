use std::path::PathBuf;

use suture_engine::base::text::{all_bullets, bullets};
use suture_engine::state::{Document, Resource};
use suture_engine::store::Runner;
use suture_engine::tasks::{self, ImportRequest, Imported, TaskError};
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::app::files;
use crate::write::{Edit, Report, Session, WriteFlags};

/// Replace a stack's state with an export or a checkpoint
///
/// It shows what the stack will gain and forget. Another stack's or project's state is refused. As in Pulumi, pending
/// operations are cleared. Plaintext secrets are encrypted with the stack's key; its own export needs no passphrase.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture stack import --file dev.json --if-unchanged HASH
  suture stack export -s prod | suture stack import -s prod-copy --rewrite-urns")]
pub struct Args {
    /// Read this file instead of stdin
    #[arg(long, default_value = "-", hide_default_value = true)]
    file: PathBuf,

    /// Import despite new integrity errors, an unreadable present state, or secrets that have another key or are all null
    #[arg(short, long)]
    force: bool,

    /// Make another stack's or project's URNs this stack's
    #[arg(long)]
    rewrite_urns: bool,

    /// Keep the pending operations
    #[arg(long)]
    keep_pending: bool,

    /// Put null in place of every encrypted secret, for when their key is lost
    #[arg(long)]
    drop_secrets: bool,

    /// The passphrase of a state that was encrypted with another key than the stack's
    #[arg(long, value_name = "FILE", conflicts_with = "drop_secrets")]
    source_passphrase_file: Option<PathBuf>,

    #[command(flatten)]
    write: WriteFlags,

    #[arg(skip)]
    imported: Option<Document>,
}

impl Edit for Args {
    fn flags(&self) -> &WriteFlags {
        &self.write
    }

    fn runs_unasked(&self) -> bool {
        true
    }

    fn prepare(&mut self, context: &Context) -> Result<Vec<Target>> {
        let (target, limits) = (context.target()?, context.limits());
        let imported = Document::load(files::read(&self.file, &limits)?, &limits);
        self.imported =
            Some(imported.map_err(|error| {
                Failure::from(error).within(format_args!("cannot import {}", files::name(&self.file)))
            })?);
        Ok(vec![target])
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        let (target, Some(imported)) = (session.context.target()?, &self.imported) else { return Ok(()) };
        if self.rewrite_urns && target.stack().is_none() {
            return Err(Failure::usage("--rewrite-urns needs a stack, not --state-file"));
        }
        let mut request = ImportRequest::default();
        request.force = self.force;
        request.rewrite_urns = self.rewrite_urns;
        request.keep_pending = self.keep_pending;
        request.if_unchanged = self.write.if_unchanged;
        request.drop_secrets = self.drop_secrets;
        request.source_passphrase_file = self.source_passphrase_file.clone();
        request.ask_for_key = self.write.open_secrets;
        let outcome = tasks::import(session.transaction, &target, imported, &files::name(&self.file), &request);
        tell(outcome.map_err(refusal)?, target.runner(), session.report);
        Ok(())
    }
}

fn tell(imported: Imported, runner: Runner, report: &mut Report) {
    if !imported.cleared.is_empty() {
        let cleared = bullets(imported.cleared.iter().map(|operation| {
            let urn = operation.resource.as_ref().map(Resource::urn).cloned().unwrap_or_default();
            format!("{} {urn}", operation.kind)
        }));
        report.warn(format!("these pending operations are cleared, unless you pass --keep-pending:{cleared}"));
    }
    if !imported.dropped_secrets.is_empty() {
        let dropped: Vec<_> = imported.dropped_secrets.iter().map(|(urn, at)| format!("{urn} {at}")).collect();
        report.warn(format!("these secrets become null:{}", all_bullets(&dropped)));
    }
    // SST makes a key itself, from the stage's passphrase.
    if imported.has_lost_key && runner == Runner::Pulumi {
        report.hint(
            "remove the secure values from the settings file, then run `suture stack change-secrets-provider passphrase`",
        );
    }
    if let Some(foreign) = imported.foreign_key {
        report.warn(format!("{foreign}, and {runner} will need that key"));
    }
    report.needs_consent |= imported.empties_state;
    report.results.push("Import complete.".to_owned());
}

fn refusal(error: TaskError) -> Failure {
    let hints: &[&str] = match error {
        TaskError::ChangedSinceExport(_) => &["export it again, and redo your edits on that"],
        TaskError::ImportOverDamage(_) => &["pass --force to import over it"],
        TaskError::NullSecrets(_) => {
            &["export it again with the right passphrase, or pass --force to lose their values"]
        }
        TaskError::ForeignKey(_) => &[
            "export with --show-secrets, and the import encrypts the values with this stack's key",
            "to encrypt them anew here, pass --source-passphrase-file, or --open-secrets to ask for their key",
            "if that key is lost, pass --drop-secrets",
        ],
        _ => &[],
    };
    hints.iter().fold(error.into(), |failure: Failure, hint| failure.hint(*hint))
}
