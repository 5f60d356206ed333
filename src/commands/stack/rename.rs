use suture_engine::base::names::StackRef;
use suture_engine::base::text::count;
use suture_engine::store::{BackendError, Runner, Stack};
use suture_engine::tasks::fleet::Handover;
use suture_engine::tasks::{self, StackRenamed, TaskError};
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::ui::Counter;
use crate::write::handover::{self, ReadersFlag};
use crate::write::{Edit, Report, Session, WriteFlags};

/// Rename a stack, or move it to another project
///
/// Every URN follows, and so do the root resource's name, history, backups, tags, the settings file and the selection.
/// In another project, the config keys get that project's prefix. The stacks that read this one are named.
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
    readers: ReadersFlag,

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
        if let Some(custodian) = context.stack()?.backend().custodian()
            && self.write.rehearsal.rehearse.is_some()
        {
            let failure = Failure::usage(format!("{custodian} renames a stack itself, so that cannot be rehearsed"));
            return Err(failure.hint("use --dry-run"));
        }
        Ok(self.stacks(context)?.map(Target::Stack).into())
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        let context = session.context;
        let [from, to] = self.stacks(context)?;
        let renamed = tasks::rename_stack(session.transaction, &from, &to).map_err(refusal)?;
        tell_of_settings(&renamed, &from, &to, session.report);
        if !self.readers.no_readers {
            let mut counter = Counter::new(context.ui, "Looking for readers");
            let found = Handover::after_rename(&from, session.transaction, |done, total| counter.show(done, total));
            handover::tell(&found, &format!("their next update fails unless they name {to}"), session.report);
        }

        let files = renamed.files;
        let [old, new] = [&from, &to].map(|stack| context.stack_name(stack.id()));
        let with =
            if files > 0 { format!(", with {} of history and backups", count(files, "file")) } else { String::new() };
        session.report.results.push(format!("Renamed {old} to {new}{with}"));
        Ok(())
    }

    fn after_commit(&self, context: &Context) -> Result<()> {
        let [from, to] = self.stacks(context)?;
        let environment = context.environment();
        if !context.is_own(&from)? && !context.is_own(&to)? {
            return Ok(());
        }
        context.select(&to).map_err(|failure| failure.aftermath("The stack was renamed, but is not selected."))?;
        if context.place.stack.is_none() && environment.raw("PULUMI_STACK").is_some() {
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

fn tell_of_settings(renamed: &StackRenamed, from: &Stack, to: &Stack, report: &mut Report) {
    let elsewhere = format!("this is not the folder of {from}'s project, so");
    let (old_name, new_name) = (&from.id().name, &to.id().name);
    if renamed.lacks_settings && old_name != new_name {
        report.warn(format!("{elsewhere} rename Pulumi.{old_name}.yaml there to Pulumi.{new_name}.yaml yourself"));
    }
    if from.runner() == Runner::Sst {
        if let Some(app) = to.id().project.as_ref().filter(|app| from.id().project.as_ref() != Some(app)) {
            report.hint(format!("sst.config.ts must now name the app {app}, which does not get the fallback secrets"));
        }
        report.hint(format!("SST builds names from the app's and the stage's, so check `sst diff --stage {new_name}`"));
    }
    let Some((old, new)) = &renamed.projects else { return };
    report.hint(format!("the project file must now say `name: {new}`, and so must its own config keys"));
    if renamed.lacks_settings {
        report.warn(format!("{elsewhere} change `{old}:` to `{new}:` in the stack's config keys yourself"));
    }
    if renamed.keeps_prefix {
        report.warn(format!(
            "the config keys keep the prefix `{old}:`, which the provider {old} reads too; give the program's own `{new}:`"
        ));
    }
}

fn refusal(error: TaskError) -> Failure {
    match &error {
        TaskError::SettingsAreLink { name, .. } => {
            let hint = format!("rename the stack to {name} first, and then move it to the other project");
            Failure::from(error).hint(hint)
        }
        _ => error.into(),
    }
}
