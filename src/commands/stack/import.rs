mod keys;

use std::path::PathBuf;

use suture_engine::base::text::{bullets, count};
use suture_engine::json::Style;
use suture_engine::state::{Compression, Document, Envelope, Resource};
use suture_engine::transaction::{Loaded, Target};
use suture_engine::{Digest, ops};

use self::keys::{Adoption, KeyFlags};
use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};
use crate::app::files;
use crate::write::{Edit, Session, WriteFlags};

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

    /// Refuse if the stack has changed since the export that reported this hash
    #[arg(long, value_name = "HASH")]
    if_unchanged: Option<Digest>,

    #[command(flatten)]
    keys: KeyFlags,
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
        let (target, Some(imported)) = (session.target()?, &self.imported) else { return Ok(()) };
        let loaded = session.transaction.loaded(&target)?;
        if self.if_unchanged.is_some_and(|hash| loaded.exists() && loaded.digest() != Some(hash)) {
            let failure = Failure::new(format!("{target} has changed since the export with that hash"));
            return Err(failure.hint("export it again, and redo your edits on that").exit(Exit::TryAgain));
        }
        let present = self.envelope(loaded)?;
        let mut document = present.with_deployment_of(imported);
        if !self.keep_pending && !document.pending().is_empty() {
            let cleared = document.pending().iter().map(|operation| {
                format!(
                    "{} {}",
                    operation.kind,
                    operation.resource.as_ref().map(Resource::urn).cloned().unwrap_or_default()
                )
            });
            session.report.warn(format!(
                "these pending operations are cleared, unless you pass --keep-pending:{}",
                bullets(cleared)
            ));
            document.retain_pending(|_, _| false);
        }
        match target.stack_id() {
            Some(stack) if !self.rewrite_urns => ops::check_belongs(&document, stack)?,
            None if self.rewrite_urns => return Err(Failure::usage("--rewrite-urns needs a stack, not --state-file")),
            _ => {}
        }
        // With no URN to go by, a wrong file cannot be told from a right one.
        session.report.is_indirect |= document.is_empty() && !present.is_empty();
        let (context, open_secrets) = (session.context, self.write.open_secrets);
        Adoption { context, target: &target, present: &present, flags: &self.keys, open_secrets, force: self.force }
            .adopt(&mut document, session.report)?;

        if self.force {
            session.transaction.tolerate_new_errors();
        }
        let operation = format!("import {} from {}", count(document.len(), "resource"), files::name(&self.file));
        session.transaction.replace(&target, document)?;
        if let Some(stack) = target.stack_id().filter(|_| self.rewrite_urns) {
            ops::rehome(session.transaction.document_mut(&target)?, stack)?;
        }
        session.done(operation, "Import complete.");
        Ok(())
    }
}

impl Args {
    /// What the deployment goes into: the present file, so that its style stays, unless that is unfit.
    fn envelope(&self, loaded: &Loaded) -> Result<Document> {
        let compression = loaded.bytes().map(|bytes| Compression::of(bytes)).unwrap_or_default();
        let fresh = || match loaded.target().stack_id() {
            Some(stack) => Document::empty_checkpoint(stack, &Style::indented(), compression),
            None => Document::empty_export(&Style::indented()),
        };
        match loaded.document() {
            Ok(present) if loaded.target().stack().is_some() && present.envelope() == Envelope::Export => Ok(fresh()),
            Ok(present) => Ok(present.clone()),
            Err(error) if error.is_damage() && self.force => Ok(fresh()),
            Err(error) if error.is_damage() => Err(Failure::from(error).hint("pass --force to import over it")),
            Err(error) => Err(error.into()),
        }
    }
}
