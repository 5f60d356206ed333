use suture_engine::base::names::StackRef;
use suture_engine::keys::NewKey;
use suture_engine::store::Stack;
use suture_engine::tasks::{self, TaskError};
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::write::{Edit, Session, WriteFlags};

/// Create an empty stack, and select it
///
/// Its key goes into the state and into Pulumi.STACK.yaml. If that file already holds a key, it is kept.
#[derive(clap::Args, Default)]
#[command(
    aliases = ["new", "create", "setup"],
    after_long_help = "\
Examples:
  suture stack init net
  suture stack init prod --secrets-provider 'awskms://alias/prod?region=eu-west-1' --copy-config-from dev"
)]
pub struct Args {
    /// The new stack
    name: Option<StackRef>,

    /// `default`, `passphrase`, or the URL of a key in a key service
    #[arg(long, value_name = "PROVIDER")]
    secrets_provider: Option<String>,

    /// Start from this stack's settings, with their secure values encrypted anew
    #[arg(long, value_name = "STACK")]
    copy_config_from: Option<StackRef>,

    /// Leave the selection as it is
    #[arg(long)]
    no_select: bool,

    #[command(flatten)]
    write: WriteFlags,
}

impl Args {
    pub fn new(name: StackRef, secrets_provider: Option<String>) -> Self {
        Self { name: Some(name), secrets_provider, ..Self::default() }
    }

    fn stack(&self, context: &Context) -> Result<Stack> {
        context.resolve(self.name.as_ref().ok_or_else(|| Failure::usage("name the new stack"))?)
    }
}

impl Edit for Args {
    fn flags(&self) -> &WriteFlags {
        &self.write
    }

    fn prepare(&mut self, context: &Context) -> Result<Vec<Target>> {
        if context.place.state_file.is_some() {
            return Err(Failure::usage("a stack is created in a backend, not in a --state-file"));
        }
        self.name = self.name.take().or_else(|| context.place.stack.clone());
        if self.name.is_none() && context.ui.is_interactive() {
            self.name = Some(context.ui.ask("Name of the new stack")?.parse()?);
        }
        // Creating a stack overwrites nothing, so there is nothing to confirm.
        self.write.yes = true;
        Ok(vec![Target::Stack(self.stack(context)?)])
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        let stack = self.stack(session.context)?;
        let name = session.context.stack_name(stack.id());
        let key = NewKey::unless_default(self.secrets_provider.as_deref().unwrap_or("default"))?;
        let original = self.copy_config_from.as_ref().map(|other| session.context.resolve(other)).transpose()?;
        tasks::init(session.transaction, &stack, key.as_ref(), original.as_ref()).map_err(|error| match error {
            TaskError::StackExists(_) => Failure::new(format!("stack '{name}' already exists"))
                .hint(format!("to use it, run `suture stack select {name}`")),
            TaskError::SettingsExist(path) => {
                Failure::new(format!("{} exists, and --copy-config-from would overwrite it", path.display()))
                    .hint("remove the file, or leave out the flag")
            }
            error => error.into(),
        })?;
        session.report.results.push(format!("Created stack '{name}'"));
        Ok(())
    }

    fn after_commit(&self, context: &Context) -> Result<()> {
        let stack = self.stack(context)?;
        if self.no_select || !context.is_own(&stack)? {
            return Ok(());
        }
        context.select(&stack).map_err(|failure| failure.aftermath("The stack was created."))?;
        context.warn_if_selection_is_overridden();
        Ok(())
    }
}
