use suture_engine::state::select::Selector;

use crate::app::context::Context;
use crate::app::failure::{Exit, Result};
use crate::app::selection::FilterArgs;
use crate::commands::Verb;
use crate::editor::{self, Request};
use crate::write::{NOTHING_WRITTEN, WriteFlags};

/// Change a state, or some of its resources, in an editor
///
/// The stack stays locked until you are done. What you save is verified and shown as a difference, and you accept it,
/// edit again, reset or cancel. Comments and trailing commas are allowed. If you change a `urn`, its references follow.
/// Work that does not reach the state is kept as a draft.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state edit orders-db 'web*'
  suture state edit east --show-secrets
  suture state edit --resume
  suture state edit web --yes --editor 'sed -i s/small/large/'")]
pub struct Args {
    /// URNs, names or globs [default: the whole state]
    selectors: Vec<Selector>,

    /// The editor and its arguments, or `-` for a program that answers on stdin [default: $VISUAL, $EDITOR, or the system's]
    #[arg(long, value_name = "COMMAND")]
    editor: Option<String>,

    /// Edit the values of secrets, in a private folder that is in memory where possible
    #[arg(long)]
    show_secrets: bool,

    /// Open the newest draft that was kept
    #[arg(long, conflicts_with_all = ["selectors", "FilterArgs"])]
    resume: bool,

    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    write: WriteFlags,
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        let Self { selectors, editor, show_secrets, resume, filter, write } = &*self;
        let (editor, show_secrets, resume) = (editor.as_deref(), *show_secrets, *resume);
        let request = Request { selectors, filter, editor, show_secrets, resume, flags: write };
        editor::run(context, &request).map_err(|failure| failure.aftermath(NOTHING_WRITTEN))
    }
}
