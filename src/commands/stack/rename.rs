mod hosted;

use std::path::PathBuf;

pub use hosted::AnyBackend;
use suture_engine::apply::{OtherFile, Target};
use suture_engine::backend::{BackendError, Stack};
use suture_engine::names::StackRef;
use suture_engine::text::count;

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::secrets;
use crate::write::{Edit, Session, WriteFlags, rehome};

/// Rename a stack, or move it to another project
///
/// Every URN follows, and so do the root resource's name, history, backups, tags, the settings file and the selection.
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
        self.rewrite_urns(session, &Target::Stack(from.clone()), &to)?;
        let files = session.transaction.move_stack(&from, &to)?;
        move_settings(session, &from, &to)?;

        if let Some(project) = to.id().project.as_ref().filter(|new| from.id().project.as_ref() != Some(new)) {
            session.report.hint(format!(
                "the project file must now say `name: {project}`, and the project's config keys must start with `{project}:`"
            ));
        }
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
        let selected = context.workspace()?.select(&context.backend_url()?, to.id());
        selected.map_err(|error| Failure::from(error).aftermath("The stack was renamed, but is not selected."))?;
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

    /// Done under the old name, whose settings file may hold the only key.
    fn rewrite_urns(&self, session: &mut Session<'_>, source: &Target, to: &Stack) -> Result<()> {
        let document = session.transaction.document_mut(source)?;
        let Some(new_urn) = rehome(document, to.id())? else { return Ok(()) };
        secrets::follow(session.context, source, document, &new_urn, self.write.open_secrets, session.report)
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

/// Where the settings file is and will be. The project file may have its new name already.
fn settings_paths(context: &Context, from: &Stack, to: &Stack) -> Result<Option<(PathBuf, PathBuf)>> {
    let mut twin = to.id().clone();
    twin.name = from.id().name.clone();
    let old = match secrets::settings_path(context, from.id())? {
        // Then a file with the old name may be that of the new project's own stack.
        None if to.backend().stack(twin.clone()).checkpoint()?.is_none() => secrets::settings_path(context, &twin)?,
        old => old,
    };
    Ok(old.zip(context.workspace()?.settings_path(&to.id().name)))
}

fn move_settings(session: &mut Session<'_>, from: &Stack, to: &Stack) -> Result<()> {
    let (old_name, new_name) = (&from.id().name, &to.id().name);
    if old_name == new_name {
        return Ok(());
    }
    let Some((old, new)) = settings_paths(session.context, from, to)? else {
        session.report.warn(format!(
            "this is not the folder of {from}'s project, so rename Pulumi.{old_name}.yaml there to Pulumi.{new_name}.yaml yourself"
        ));
        return Ok(());
    };
    let (old_file, new_file) = (OtherFile::Settings(old.clone()), OtherFile::Settings(new.clone()));
    let Some(settings) = session.transaction.read_file(&old_file)? else { return Ok(()) };
    if session.transaction.read_file(&new_file)?.is_some_and(|present| present != settings) {
        let failure = Failure::new(format!("{} is in the way of {}", new.display(), old.display()));
        return Err(failure.hint("remove the one that is not this stack's; either may hold the only copy of a key"));
    }
    session.transaction.write_file(&new_file, Some(settings))?;
    Ok(session.transaction.write_file(&old_file, None)?)
}
