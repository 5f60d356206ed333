use suture_engine::ops;
use suture_engine::select::{Selector, select_providers};
use suture_engine::urn::ProviderRef;

use crate::failure::{Failure, Result};
use crate::placeholder::filled_in;
use crate::selection::{Copies, FilterArgs};
use crate::write::{Edit, Session, WriteFlags, resources_were, summarised};

/// Point resources at another provider
///
/// All that use OLD get NEW, or only the selected ones. OLD need not be in the state any more. If it is, it stays
/// until Pulumi or `state delete` removes it. The new provider must reach the same account and region.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state replace-provider default_1_2_0 eu
  suture state replace-provider default_1_2_0 eu jobs 'worker-*' --yes")]
pub struct Args {
    /// The provider in use: a URN, a name, a glob, or URN::ID for one copy
    old: Selector,

    /// The provider to use instead: a URN, a name or URN::ID
    #[arg(value_parser = filled_in::<Selector>)]
    new: Selector,

    /// Only these resources: URNs, names or globs
    #[arg(value_name = "SELECTOR")]
    selectors: Vec<Selector>,

    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    write: WriteFlags,
}

impl Edit for Args {
    fn flags(&self) -> &WriteFlags {
        &self.write
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        let (old, is_pattern) = select_providers(session.document()?, &self.old)?;
        session.report.is_indirect |= is_pattern;
        let copy = self.new.as_str().parse::<ProviderRef>().ok();
        let document = session.document()?;
        let new = match copy.and_then(|copy| document.provider(&copy)) {
            Some(id) => id,
            None => session.select_one(Some(&self.new), &FilterArgs::default(), Copies::Live)?.entries[0],
        };
        let only = match self.selectors.is_empty() && self.filter.filter().is_empty() {
            true => None,
            false => Some(session.select(&self.selectors, &self.filter, Copies::All)?.entries),
        };

        let document = session.document_mut()?;
        let mut changed = Vec::new();
        for old in &old {
            changed.extend(ops::replace_provider(document, old, new, only.as_deref())?);
        }
        let provider = &document[new];
        let uses_new = |id: &_| document[*id].provider().is_some_and(|used| provider.answers_to(used));
        if only.is_some_and(|only| !only.iter().any(uses_new)) {
            return Err(Failure::new(format!("none of the selected resources uses {}", self.old))
                .hint("`suture state get NAME` shows a resource's provider"));
        }
        let names = summarised(changed.iter().map(|id| document[*id].name()));
        let operation = format!("replace provider {} with {} for {names}", old[0].urn().name(), provider.name());
        let result = resources_were(changed.len(), &format!("pointed at {}", provider.name()));
        session.done(operation, result);
        Ok(())
    }
}
