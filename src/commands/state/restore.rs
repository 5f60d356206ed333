use suture_engine::base::text::bullets;
use suture_engine::history::Version;
use suture_engine::state::Resource;
use suture_engine::state::select::Selector;
use suture_engine::tasks::{Copies, Restore, summarised};
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::app::placeholder::filled_in;
use crate::app::selection::FilterArgs;
use crate::app::versions;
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
        let context = session.context;
        let timeline = versions::timeline(context, &context.stack()?)?;
        let version = timeline.find(&self.version)?;
        let restore = Restore::read(&timeline, version, self.rewrite_urns, &context.limits())?;
        if !self.selectors.is_empty() {
            return self.restore_selected(session, restore, version);
        }
        let hazards = restore.whole(session.transaction)?;
        session.report.warnings.extend(hazards.iter().map(ToString::to_string));
        session.report.results.push(format!("Restored {version}"));
        Ok(())
    }
}

impl Args {
    fn restore_selected(&self, session: &mut Session<'_>, restore: Restore<'_>, version: &Version) -> Result<()> {
        let (context, target) = (session.context, &session.context.target()?);
        let returned = restore.selected(session.transaction, |document| {
            let chosen =
                context.chooser(target, document).many(&FilterArgs::default().of(&self.selectors), Copies::Live);
            Ok::<_, Failure>(chosen.map_err(|error| Failure::from(error).within(version))?.entries)
        })?;

        let report = &mut *session.report;
        if !returned.dropped.is_empty() {
            let edges = bullets(returned.dropped.iter().map(|(from, to)| format!("{} to {to}", from.name())));
            report.warn(format!("these edges are dropped; to keep one, restore its other end too:{edges}"));
        }
        for old in returned.records.iter().filter(|record| record.is_provider() && !record.is_live()) {
            report.warn(format!(
                "{} has other inputs now, so the next update replaces what comes back with it",
                old.name()
            ));
        }
        let names = summarised(returned.records.iter().map(Resource::name));
        report.results.push(format!("Restored {names} from {version}"));
        Ok(())
    }
}
