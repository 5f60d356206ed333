use std::path::Path;

use suture_engine::base::names::StackRef;
use suture_engine::json::Style;
use suture_engine::keys::{KeyRequest, NewKey, NewPassphrase, Passphrase};
use suture_engine::state::secrets::{SecretsProvider, set_provider};
use suture_engine::state::{Compression, Document};
use suture_engine::store::{Backend, Layout, Stack};
use suture_engine::transaction::{OtherFile, Target};

use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::app::secrets::{self, SettingsFile};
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
        if session.transaction.exists(&Target::Stack(stack.clone()))? {
            return Err(Failure::new(format!("stack '{name}' already exists"))
                .hint(format!("to use it, run `suture stack select {name}`")));
        }
        create(session, &stack)?;
        let original =
            self.copy_config_from.as_ref().map(|other| settings_to_copy(session, other, &stack)).transpose()?;
        let provider = give_key(session, &stack, self.secrets_provider.as_deref(), None)?;
        if let Some(((original, owner), file)) = original.zip(SettingsFile::read(session, stack.id())?) {
            let copy =
                original.rekeyed(session.context, &owner, None, &KeyRequest::new(provider, stack.to_string()))?;
            file.write(session, copy)?;
        }
        session.done(format!("create {stack}"), format!("Created stack '{name}'"));
        Ok(())
    }

    fn after_commit(&self, context: &Context) -> Result<()> {
        let stack = self.stack(context)?;
        if self.no_select || secrets::settings_path(context, stack.id())?.is_none() {
            return Ok(());
        }
        context.select(&stack).map_err(|failure| failure.aftermath("The stack was created."))?;
        context.warn_if_selection_is_overridden();
        Ok(())
    }
}

/// Adds an empty stack with no key to the transaction, and the backend's marker if it is the first.
pub fn create(session: &mut Session<'_>, stack: &Stack) -> Result<()> {
    let is_on = |name| Backend::switch(session.context.environment(), name);
    let compression = match (is_on("GZIP"), is_on("ZSTD")) {
        _ if stack.backend().host().is_some() => Compression::None,
        (true, true) => {
            return Err(
                Failure::new("both PULUMI_DIY_BACKEND_GZIP and PULUMI_DIY_BACKEND_ZSTD are set").hint("unset one")
            );
        }
        (true, false) => Compression::Gzip,
        (false, true) => Compression::Zstd,
        (false, false) => Compression::None,
    };
    let document = Document::empty_checkpoint(stack.id(), &Style::indented(), compression);
    session.transaction.replace(&Target::Stack(stack.clone()), document)?;

    let backend = stack.backend();
    if let Some(host) = backend.host() {
        match session.transaction.is_dry_run() {
            true => session.context.keyring().simulate(&host.key_of(stack.id()))?,
            false => session.context.reserve(stack)?,
        }
    } else if backend.layout() == Layout::Project && stack.storage().head(&Backend::marker_key())?.is_none() {
        let marker = OtherFile::Stored(backend.clone(), Backend::marker_key());
        session.transaction.write_file(&marker, Some(Backend::PROJECT_LAYOUT_MARKER.into()))?;
    }
    Ok(())
}

/// Gives a stack that has no secrets the key in its settings file or, if that has none of the `wanted` kind, a new one.
pub fn give_key(
    session: &mut Session<'_>,
    stack: &Stack,
    wanted: Option<&str>,
    passphrase_file: Option<&Path>,
) -> Result<SecretsProvider> {
    let file = SettingsFile::read(session, stack.id())?;
    let settings = file.as_ref().and_then(|file| file.settings.as_ref());
    let wanted = wanted.filter(|name| *name != "default").or(settings.and_then(|settings| settings.key_service()));
    let kind = wanted.map(str::parse::<NewKey>).transpose()?;
    let fits = |present: &SecretsProvider| match (&kind, present) {
        (None, _) | (Some(NewKey::Passphrase), SecretsProvider::Passphrase { .. }) => true,
        (Some(NewKey::Cloud(wanted)), SecretsProvider::KeyService { url, .. }) => wanted == url,
        _ => false,
    };
    let present = settings.and_then(|settings| settings.secrets_provider()).filter(fits);
    let hosted = stack.backend().host().filter(|_| kind.is_none()).map(|host| host.key_of(stack.id()));
    let provider = match present.or(hosted) {
        Some(provider) => provider,
        None => {
            let passphrase = passphrase_file
                .map(Passphrase::from_file)
                .transpose()?
                .map_or(NewPassphrase::Usual, NewPassphrase::Given);
            let (provider, _) = session.context.keyring().create(
                &kind.unwrap_or(NewKey::Passphrase),
                &stack.to_string(),
                passphrase,
            )?;
            if let Some(file) = file {
                let content =
                    file.rekeyed(session.context, stack, None, &KeyRequest::new(provider.clone(), stack.to_string()))?;
                file.write(session, content)?;
            }
            provider
        }
    };
    set_provider(session.transaction.document_mut(&Target::Stack(stack.clone()))?, Some(&provider));
    Ok(provider)
}

/// The settings of `other`, if they can become `stack`'s without overwriting any.
fn settings_to_copy(session: &mut Session<'_>, other: &StackRef, stack: &Stack) -> Result<(SettingsFile, Stack)> {
    let other = session.context.resolve(other)?;
    let own = SettingsFile::read(session, stack.id())?.ok_or_else(|| secrets::outside_project(stack))?;
    if own.settings.is_some() {
        let failure = Failure::new(format!("{} exists, and --copy-config-from would overwrite it", own.path.display()));
        return Err(failure.hint("remove the file, or leave out the flag"));
    }
    let original = SettingsFile::read(session, other.id())?.filter(|file| file.settings.is_some());
    Ok((original.ok_or_else(|| Failure::new(format!("{other} has no settings file in this project")))?, other))
}
