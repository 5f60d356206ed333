use suture_engine::ops;
use suture_engine::state::EntryId;
use suture_engine::state::select::{Selector, select_providers};
use suture_engine::state::urn::{ProviderRef, Urn};

use crate::app::failure::{Failure, Result};
use crate::app::placeholder::filled_in;
use crate::app::selection::{Copies, FilterArgs};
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

    /// Add NEW, given by its URN, as a copy of OLD if the state does not have it
    #[arg(long)]
    create_provider: bool,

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
        let new = self.new_provider(session, &old[0])?;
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

impl Args {
    fn new_provider(&self, session: &mut Session<'_>, old: &ProviderRef) -> Result<EntryId> {
        let document = session.document()?;
        if let Some(id) = self.new.as_str().parse::<ProviderRef>().ok().and_then(|copy| document.provider(&copy)) {
            return Ok(id);
        }
        if self.create_provider {
            let urn = self.new.as_str().parse::<Urn>();
            let urn = urn.map_err(|error| Failure::usage(error.to_string()).within("--create-provider"))?;
            if document.copies(&urn).is_empty() {
                let missing = || Failure::new(format!("{} is not in the state, so it cannot be copied", old.urn()));
                let model = document.provider(old).ok_or_else(missing)?;
                return Ok(ops::copy_provider(session.document_mut()?, model, &urn)?);
            }
        }
        Ok(session.select_one(Some(&self.new), &FilterArgs::default(), Copies::Live)?.entries[0])
    }
}
