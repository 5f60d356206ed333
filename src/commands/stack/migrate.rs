use suture_engine::base::names::StackRef;
use suture_engine::base::text::count;
use suture_engine::keys::{KeyRequest, NewKey, NewPassphrase};
use suture_engine::state::Document;
use suture_engine::state::secrets::{Census, SecretsProvider, rekey, set_provider};
use suture_engine::store::Stack;
use suture_engine::transaction::{OtherFile, Target};
use suture_engine::{BackendUrl, ops};

use super::init;
use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::app::flags::Place;
use crate::app::secrets::{self, SettingsFile};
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
        let (context, source, destination) = (session.context, Target::Stack(from.clone()), Target::Stack(to.clone()));
        let (there, here) = (from.backend().location(), to.backend().location());
        let mut state = session.transaction.document(&source)?.clone();
        if session.transaction.exists(&destination)? {
            return Err(
                Failure::new(format!("{here} already has a stack {to}")).hint("choose another name with --target")
            );
        }
        state.check_editable()?;

        let old = secrets::provider(context, &source, &state)?;
        let new = KeyRequest::new(self.new_provider(context, old.as_ref(), to)?, to.to_string());
        init::create(session, to)?;
        self.adopt(context, &mut state, old.as_ref(), &new)?;
        let copy = session.transaction.document(&destination)?.with_deployment_of(&state);
        session.transaction.replace(&destination, copy)?;
        ops::rehome(session.transaction.document_mut(&destination)?, to.id())?;
        let stored = session.transaction.document(&source)?.clone();
        session.transaction.vouch_for_secrets(&destination, &stored)?;
        copy_settings(session, from, to, old.as_ref(), &new)?;

        if self.force {
            session.transaction.tolerate_new_errors();
        }
        session.report.hint(format!(
            "{there} still has the stack: stop updating it there, or two states will share its resources"
        ));
        session.done(
            format!("migrate {from} from {there}"),
            format!("Migrated {from}, with {}, from {there} to {here} as {to}", count(state.len(), "resource")),
        );
        Ok(())
    }
}

impl Args {
    /// A stack that keeps its key needs no passphrase and no key service to migrate.
    fn new_provider(&self, context: &Context, old: Option<&SecretsProvider>, to: &Stack) -> Result<SecretsProvider> {
        let portable = old.filter(|old| !matches!(old, SecretsProvider::Service { .. }));
        let usual = to.backend().host().map(|host| host.key_of(to.id())).or_else(|| portable.cloned());
        match usual.filter(|_| self.secrets_provider == "default") {
            Some(provider) => Ok(provider),
            None => {
                Ok(context.keyring().create(&self.secrets_provider.parse()?, &to.to_string(), NewPassphrase::Usual)?.0)
            }
        }
    }

    /// Gives a copy of the source's state the new stack's key.
    fn adopt(
        &self,
        context: &Context,
        state: &mut Document,
        old: Option<&SecretsProvider>,
        new: &KeyRequest,
    ) -> Result<()> {
        let Some((from, to)) = &self.stacks else { return Ok(()) };
        let source = Target::Stack(from.clone());
        if old != Some(&new.provider) && Census::of(state).encrypted > 0 {
            let (old_key, new_key) = (secrets::key(context, &source, state)?, context.keyring().open(new)?);
            rekey(state, &*old_key, &*new_key, &|_| None).map_err(secrets::failed(&source))?;
        }
        set_provider(state, Some(&new.provider));
        secrets::seal(context, &Target::Stack(to.clone()), state)
    }
}

/// Under the same name the two stacks share one settings file, which then has the new key.
fn copy_settings(
    session: &mut Session<'_>,
    from: &Stack,
    to: &Stack,
    old: Option<&SecretsProvider>,
    new: &KeyRequest,
) -> Result<()> {
    let (Some(original), Some(copy)) = (SettingsFile::read(session, from.id())?, SettingsFile::read(session, to.id())?)
    else {
        if old != Some(&new.provider) || from.id().name != to.id().name {
            session.report.warn(format!(
                "this is not the project of both stacks, so Pulumi.{}.yaml gets neither the settings nor the key of the new one",
                to.id().name
            ));
        }
        return Ok(());
    };
    let is_shared = original.path == copy.path;
    if !is_shared && copy.settings.is_some() {
        let failure =
            Failure::new(format!("{} exists, and the source's settings would overwrite it", copy.path.display()));
        return Err(failure.hint("remove the file, or choose another name with --target"));
    }
    let has_the_key = original.settings.as_ref().and_then(|it| it.secrets_provider()).as_ref() == Some(&new.provider);
    if has_the_key {
        let content = session.transaction.read_file(&OtherFile::Settings(original.path))?;
        return copy.write(session, content.unwrap_or_default().into());
    }
    if is_shared && original.settings.is_some() {
        session
            .report
            .warn(format!("{} gets the new key; `suture state undo` brings the old file back", copy.path.display()));
    }
    copy.write(session, original.rekeyed(session.context, from, old, new)?)
}
