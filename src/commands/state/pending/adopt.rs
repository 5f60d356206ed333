use clap::ValueEnum;
use suture_engine::ops::pending::{Settlement, Surplus};
use suture_engine::state::Field;
use suture_engine::tasks::settle::Settles;

use super::{Which, claims};
use crate::app::context::Context;
use crate::app::failure::Result;
use crate::app::placeholder::filled_in;
use crate::app::pulumi::RefreshFlag;
use crate::write::{Edit, Session, WriteFlags};

/// Track the object that a pending create or import made
///
/// The object is read from the cloud first, and the resource gets its id, inputs and outputs. An id that does not exist
/// is refused. With --refresh=false the outputs start as the recorded inputs, until you refresh the resource.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state pending adopt cache --id cluster-7fb09ff0
  suture state pending adopt web --id server-51c2 --delete existing --yes")]
pub struct Args {
    #[command(flatten)]
    which: Which,

    /// The object's id, as its provider spells it
    #[arg(long, value_parser = filled_in::<String>)]
    id: String,

    /// If the URN is live under another id: the copy that the next update deletes in the cloud
    #[arg(long, value_name = "COPY")]
    delete: Option<Doomed>,

    #[command(flatten)]
    refresh: RefreshFlag,
    #[command(flatten)]
    write: WriteFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Doomed {
    /// The one in the state, because the adopted one replaces it
    Existing,
    /// The adopted one, because the create was run again since
    Adopted,
}

impl Edit for Args {
    fn flags(&self) -> &WriteFlags {
        &self.write
    }

    fn settles(&self, context: &Context) -> Settles {
        self.which.claiming(self.settlement(self.delete.map(Surplus::from)), self.refresh.is_on(context))
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        let index = self.which.select(session, false)?[0];
        let settlement = self.settlement(self.surplus(session, index)?);
        claims::settle(session, self.refresh.is_on(session.context), vec![(index, settlement)])
    }
}

impl From<Doomed> for Surplus {
    fn from(doomed: Doomed) -> Self {
        match doomed {
            Doomed::Existing => Self::Existing,
            Doomed::Adopted => Self::Adopted,
        }
    }
}

impl Args {
    fn settlement(&self, surplus: Option<Surplus>) -> Settlement {
        Settlement::Adopt { id: self.id.trim().to_owned(), surplus, object: None }
    }

    /// What --delete says, or else the user, if the URN is live under another id.
    fn surplus(&self, session: &Session<'_>, index: usize) -> Result<Option<Surplus>> {
        let (ui, document, id) = (session.context.ui, session.document()?, self.id.trim());
        let live = document.pending()[index].resource.as_ref().and_then(|record| document.live_copy(record.urn()));
        let rival =
            live.map(|live| &document[live]).filter(|it| it.id() != Some(id) && !it.has(Field::PendingReplacement));
        Ok(match (self.delete, rival) {
            (Some(doomed), _) => Some(doomed.into()),
            (None, Some(rival)) if ui.is_interactive() => {
                let question = format!("{} is already live. Which should the next update delete?", rival.name());
                let choices =
                    [format!("{}, the existing one", rival.id().unwrap_or_default()), format!("{id}, the adopted one")];
                Some([Surplus::Existing, Surplus::Adopted][ui.choose(&question, &choices)?])
            }
            (None, _) => None,
        })
    }
}
