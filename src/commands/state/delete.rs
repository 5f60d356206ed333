use suture_engine::base::text::{all_bullets, bullets, count};
use suture_engine::ops::{self, DeleteOptions};
use suture_engine::state::Field;
use suture_engine::state::select::Selector;

use crate::app::failure::Result;
use crate::app::selection::{Copies, FilterArgs};
use crate::write::{Edit, Session, WriteFlags, resources_were, summarised};

/// Make Pulumi forget resources, leaving the real objects alone
///
/// It is refused if other resources depend on them, or if any is protected. A snippet goes with its resource.
#[derive(clap::Args)]
#[command(visible_aliases = ["remove", "rm"], after_long_help = "\
Examples:
  suture state delete jobs
  suture state delete web --keep-dependents
  suture state delete cluster --target-dependents
  suture state delete web --pending-delete --yes")]
pub struct Args {
    /// URNs, names or globs
    #[arg(value_name = "SELECTOR")]
    selectors: Vec<Selector>,

    /// Delete every resource, the stack's root too
    #[arg(long, conflicts_with = "selectors")]
    all: bool,

    /// Keep what depends on them, and drop only its edges to them
    #[arg(long, conflicts_with = "target_dependents")]
    keep_dependents: bool,

    /// Also delete all that depends on them
    #[arg(long)]
    target_dependents: bool,

    /// Delete protected resources too
    #[arg(long)]
    force: bool,

    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    write: WriteFlags,
}

impl Edit for Args {
    fn flags(&self) -> &WriteFlags {
        &self.write
    }

    fn runs_unasked(&self) -> bool {
        true
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        let entries = match self.all && self.filter.filter().is_empty() {
            true => session.document()?.ids().to_vec(),
            false => session.select(&self.selectors, &self.filter, Copies::One)?.entries,
        };
        let mut options = DeleteOptions::default();
        (options.force, options.with_dependents) = (self.force, self.target_dependents);
        options.keep_dependents = self.keep_dependents;
        let deleted = ops::delete(session.document_mut()?, &entries, options)?;

        let protected = deleted.resources.iter().filter(|resource| resource.has(Field::Protect));
        let protected: Vec<_> = protected.map(|resource| resource.urn().clone()).collect();
        for (urns, what) in [
            (&protected, "these are protected, and are deleted because of --force"),
            (&deleted.left_dangling, "these still hold a resource reference to what is deleted"),
            (
                &deleted.left_pending,
                "these pending operations involve what is deleted; see `suture state pending list`",
            ),
        ] {
            if !urns.is_empty() {
                session.report.warn(format!("{what}:{}", bullets(urns.iter())));
            }
        }
        if !deleted.dropped.is_empty() {
            session.report.warn(format!("these edges are dropped:{}", all_bullets(&deleted.dropped)));
        }
        if deleted.snippets > 0 {
            let snippets = count(deleted.snippets, "snippet");
            session.report.warn(format!("this also removes {snippets}, which would create the resources again"));
        }
        let result = resources_were(deleted.resources.len(), "deleted");
        session
            .done(format!("delete {}", summarised(deleted.resources.iter().map(|resource| resource.name()))), result);
        Ok(())
    }
}
