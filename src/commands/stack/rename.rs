mod hosted;
mod settings;

pub use hosted::AnyBackend;
use suture_engine::base::names::StackRef;
use suture_engine::base::text::count;
use suture_engine::ops;
use suture_engine::store::{BackendError, Stack};
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::app::secrets;
use crate::write::{Edit, Session, WriteFlags};

/// Rename a stack, or move it to another project
///
/// Every URN follows, and so do the root resource's name, history, backups, tags, the settings file and the selection.
/// In another project, the config keys get that project's prefix.
/// If the program builds names from the stack's name, the next `pulumi up` may replace those resources.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture stack rename staging
  suture stack rename -s dev organization/storefront/dev")]
pub struct Args {
    /// The new name, as STACK, or as organization/PROJECT/STACK to change the project
    #[arg(value_name = "NEW")]
    name: StackRef,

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

    fn prepare(&mut self, context: &Context) -> Result<Vec<Target>> {
        Ok(self.stacks(context)?.map(Target::Stack).into())
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        let context = session.context;
        let [from, to] = self.stacks(context)?;
        check_free(session, &to)?;
        ops::rehome(session.transaction.document_mut(&Target::Stack(from.clone()))?, to.id())?;
        let files = session.transaction.move_stack(&from, &to)?;
        settings::carry(session, &from, &to)?;

        let [old, new] = [&from, &to].map(|stack| context.stack_name(stack.id()));
        let with =
            if files > 0 { format!(", with {} of history and backups", count(files, "file")) } else { String::new() };
        session.done(format!("rename the stack {from} to {to}"), format!("Renamed {old} to {new}{with}"));
        Ok(())
    }

    fn after_commit(&self, context: &Context) -> Result<()> {
        let [from, to] = self.stacks(context)?;
        if secrets::settings_path(context, from.id())?.or(secrets::settings_path(context, to.id())?).is_none() {
            return Ok(());
        }
        context.select(&to).map_err(|failure| failure.aftermath("The stack was renamed, but is not selected."))?;
        if context.place.stack.is_none() && context.environment().raw("PULUMI_STACK").is_some() {
            context.ui.warn("PULUMI_STACK still holds the old name");
        }
        Ok(())
    }
}

impl Args {
    /// The stack under its old and its new name.
    fn stacks(&self, context: &Context) -> Result<[Stack; 2]> {
        let from = context.stack()?;
        let mut name = self.name.clone();
        name.organization = name.organization.or_else(|| from.id().organization.clone());
        match from.backend().resolve(&name, from.id().project.as_ref()) {
            Err(BackendError::LegacyLayout(_)) => Err(Failure::new(format!(
                "{from} cannot move to another project: this backend has the legacy layout, which keeps all stacks in one \
                 folder and knows no projects"
            ))
            .hint("run `suture state upgrade`, then this command again")),
            to => Ok([from.clone(), to?]),
        }
    }
}

fn check_free(session: &Session<'_>, name: &Stack) -> Result<()> {
    // A missing stack is the first thing to report.
    session.document()?;
    if session.transaction.exists(&Target::Stack(name.clone()))? {
        return Err(Failure::new(format!("a stack named {name} already exists")));
    }
    Ok(())
}
