mod selected;

use suture_engine::base::text::bullets;
use suture_engine::diff::{Diff, ResourceKind};
use suture_engine::history::{Timeline, Version};
use suture_engine::ops;
use suture_engine::state::Document;
use suture_engine::state::select::Selector;
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::app::placeholder::filled_in;
use crate::write::{Edit, Session, WriteFlags};

/// Make an earlier version the stack's state, or bring single resources back from it
///
/// It works even if the checkpoint is missing or damaged. The file that it replaces is kept, and `state undo` brings
/// that back. Real objects are left alone, so Pulumi forgets those that were made since; the preview lists them first.
///
/// With selectors, only those resources come back, with the parents and providers that they need, and all else stays.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state restore 3f9a12c4 --dry-run
  suture state restore 3f9a12c4 orders-db 'worker-*'
  suture state restore bak --yes")]
pub struct Args {
    /// A name from `state log`, or its first four or more characters
    #[arg(id = "earlier", value_name = "VERSION", value_parser = filled_in::<String>)]
    version: String,

    /// Only these resources, as that version names them: URNs, names or globs
    #[arg(value_name = "SELECTOR")]
    selectors: Vec<Selector>,

    /// Make the URNs this stack's, for a version from before the stack was renamed
    #[arg(long)]
    rewrite_urns: bool,

    #[command(flatten)]
    write: WriteFlags,
}

impl Edit for Args {
    fn flags(&self) -> &WriteFlags {
        &self.write
    }

    fn prepare(&mut self, context: &Context) -> Result<Vec<Target>> {
        Ok(vec![Target::Stack(context.stack()?)])
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        let (context, stack, target) = (session.context, session.context.stack()?, session.target()?);
        let timeline = crate::app::versions::timeline(context, &stack)?;
        let version = timeline.find(&self.version)?;
        let bytes = version.bytes_to_restore(&context.limits()).map_err(crate::app::versions::unusable)?;
        let document = version.parse(bytes.clone(), &context.limits()).map_err(crate::app::versions::unusable)?;
        let is_foreign = match ops::check_belongs(&document, stack.id()) {
            Ok(()) => false,
            Err(_) if self.rewrite_urns => true,
            Err(foreign) => return Err(Failure::from(foreign).within(version)),
        };
        if !self.selectors.is_empty() {
            return selected::restore(session, &timeline, version, document, &self.selectors);
        }

        let hazards = crate::app::versions::hazards(session, &stack, &timeline, version, &document)?;
        session.report.warnings.extend(hazards);
        warn_of_newer_copy(session, &timeline, version, &document)?;
        if is_foreign {
            session.transaction.bring_back(&target, document)?;
            let document = session.document_mut()?;
            ops::rehome(document, stack.id())?;
            document.set_stack_label(stack.id());
        } else {
            session.transaction.restore(&target, bytes)?;
        }
        session.transaction.tolerate_new_errors();
        session.done(format!("restore {}", version.name), format!("Restored {version}"));
        Ok(())
    }
}

/// Without a readable checkpoint, the best guide to what will be forgotten is the newest copy that is readable.
fn warn_of_newer_copy(
    session: &mut Session<'_>,
    timeline: &Timeline,
    version: &Version,
    restored: &Document,
) -> Result<()> {
    if session.transaction.loaded(&session.target()?)?.readable().is_some() {
        return Ok(());
    }
    let mut newer = timeline.versions().iter().take_while(|other| other.name != version.name);
    let limits = session.context.limits();
    if let Some((newest, document)) = newer.find_map(|other| Some((other, other.document(&limits).ok()?))) {
        let diff = Diff::between(Some(&document), Some(restored));
        let forgotten = diff.resources().iter().filter(|change| change.kind == ResourceKind::Forgotten);
        let forgotten: Vec<_> = forgotten.map(|change| change.resource.urn()).collect();
        if !forgotten.is_empty() {
            let urns = bullets(forgotten.iter());
            session
                .report
                .warn(format!("the newer version {} has these too, which will be forgotten:{urns}", newest.name));
        }
    }
    Ok(())
}
