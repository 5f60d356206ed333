use suture_engine::BackendUrl;
use suture_engine::base::names::StackRef;
use suture_engine::base::text::count;
use suture_engine::keys::NewKey;
use suture_engine::store::Stack;
use suture_engine::tasks::{self, TaskError};
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::app::flags::Place;
use crate::write::{Edit, Session, WriteFlags};

/// Copy a stack from another backend into the current one
///
/// The state and Pulumi.STACK.yaml change together or not at all. The source is locked meanwhile, and its state is left
/// as it is. History and tags are not copied.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture stack migrate file://~ dev
  suture stack migrate s3://old-state prod --target acme/shop/prod
  suture stack migrate https://api.pulumi.com acme/prod --backend s3://state --secrets-provider awskms://alias/prod")]
pub struct Args {
    /// The backend that has the stack
    url: BackendUrl,

    /// The stack there
    #[arg(value_name = "STACK")]
    source: Option<StackRef>,

    /// The new stack's name, which its URNs follow [default: the same]
    #[arg(long, value_name = "STACK")]
    target: Option<StackRef>,

    /// `passphrase` or a key's URL for a new key. `default` is Pulumi Cloud's key there, and elsewhere the stack's own
    #[arg(long, value_name = "PROVIDER", default_value = "default")]
    secrets_provider: String,

    /// Copy the state even if it has integrity errors
    #[arg(short, long)]
    force: bool,

    #[command(flatten)]
    write: WriteFlags,

    /// The source and the new stack.
    #[arg(skip)]
    stacks: Option<(Stack, Stack)>,
}

impl Edit for Args {
    fn flags(&self) -> &WriteFlags {
        &self.write
    }

    fn prepare(&mut self, context: &Context) -> Result<Vec<Target>> {
        self.secrets_provider.parse::<NewKey>()?;
        if context.place.state_file.is_some() {
            return Err(Failure::usage("to bring a file into a backend, use `stack init` and `stack import`"));
        }
        let there = context.at(Place { stack: None, backend: Some(self.url.clone()), state_file: None });
        if there.backend()? == context.backend()? {
            return Err(Failure::new(format!("{} is the current backend, so there is nothing to migrate", self.url))
                .hint("name the destination with --backend"));
        }
        let from = match self.source.as_ref().or(context.place.stack.as_ref()) {
            Some(name) => there.resolve(name)?,
            None if context.ui.is_interactive() => there.pick_stack()?,
            None => return Err(Failure::usage("name the stack to migrate")),
        };
        let name = self.target.clone().map_or_else(|| from.id().name.as_str().parse(), Ok)?;
        let to = context.backend()?.resolve(&name, from.id().project.as_ref().or(context.project()?))?;
        self.stacks = Some((from.clone(), to.clone()));
        Ok(vec![Target::Stack(to), Target::Stack(from)])
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        let Some((from, to)) = &self.stacks else { return Ok(()) };
        let key = NewKey::unless_default(&self.secrets_provider)?;
        let migrated = tasks::migrate(session.transaction, from, to, key.as_ref()).map_err(|error| match error {
            TaskError::AlreadyThere { .. } => Failure::from(error).hint("choose another name with --target"),
            TaskError::SettingsExist(_) => {
                Failure::from(error).hint("remove the file, or choose another name with --target")
            }
            error => error.into(),
        })?;
        if self.force {
            session.transaction.tolerate_new_errors();
        }

        let (report, there, here) = (&mut *session.report, from.backend().location(), to.backend().location());
        if migrated.lacks_settings {
            report.warn(format!(
                "this is not the project of both stacks, so Pulumi.{}.yaml gets neither the settings nor the key of the new one",
                to.id().name
            ));
        }
        if let Some(path) = migrated.rekeyed_settings {
            report.warn(format!("{} gets the new key; `suture state undo` brings the old file back", path.display()));
        }
        report.hint(format!(
            "{there} still has the stack: stop updating it there, or two states will share its resources"
        ));
        let resources = count(migrated.resources, "resource");
        report.results.push(format!("Migrated {from}, with {resources}, from {there} to {here} as {to}"));
        Ok(())
    }
}
