use std::path::PathBuf;

use suture_engine::state::secrets::{Census, check_sealable};
use suture_engine::tasks::secrets;

use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};
use crate::app::files::{self, Readers};
use crate::commands::Verb;

/// Write a stack's state in the form that `stack import` reads, ours or Pulumi's
///
/// Nothing is lost on the way: unknown fields and the spelling of numbers stay. The state's hash goes to stderr, for
/// `stack import --if-unchanged`.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  suture stack export --file dev.json")]
pub struct Args {
    /// Write this file instead of stdout
    #[arg(long)]
    file: Option<PathBuf>,

    /// Export an earlier state: a name from `state log`, or the number of an update in Pulumi Cloud
    #[arg(id = "earlier", value_name = "VERSION", long = "version")]
    version: Option<String>,

    /// Decrypt the secrets; a file is then readable only by you
    #[arg(long)]
    show_secrets: bool,
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        let target = context.target()?;
        let (document, hash) = match &self.version {
            Some(name) => (crate::app::versions::load(context, &context.stack()?, name)?, None),
            None => {
                let loaded = context.read(&target)?;
                (loaded.document()?.clone(), target.stack().and_then(|_| loaded.digest()))
            }
        };
        let document = match self.show_secrets {
            true => secrets::revealed(context.keyring(), &target, &document, document.clone())?,
            false => secrets::sealed_for_export(context.keyring(), &target, document).map_err(|error| {
                Failure::from(error)
                    .within("the state holds a secret unencrypted")
                    .hint("to export it as it is, pass --show-secrets")
            })?,
        };
        context.audit(&target, self.show_secrets);
        let has_plaintext = Census::of(&document).plaintext > 0 || check_sealable(&document).is_err();
        let readers = if has_plaintext { Readers::OwnerOnly } else { Readers::Usual };
        match self.file.as_deref().filter(|path| !files::is_stdin(path)) {
            Some(path) => files::write_result(context, path, readers, |out| document.write_export(out))?,
            None => context.ui.print(|out, _| document.write_export(out))?,
        }
        if let Some(hash) = hash {
            context.ui.status(format_args!("State hash: {hash}"));
        }
        Ok(Exit::Done)
    }
}
