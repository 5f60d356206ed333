use std::collections::BTreeMap;
use std::io::{self, BufRead, IsTerminal, Read};
use std::path::PathBuf;

use bytes::Bytes;
use suture_engine::base::text::{all_bullets, count};
use suture_engine::history::{Source, Timeline};
use suture_engine::keys::{KeyRequest, NewKey, NewPassphrase, Passphrase};
use suture_engine::state::secrets::{Census, SecretsProvider, rekey, seal, set_provider};
use suture_engine::store::Stack;
use suture_engine::transaction::{OtherFile, Target};
use suture_engine::workspace::{LARGEST_SMALL_FILE, StackSettings};
use zeroize::Zeroizing;

use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::app::secrets::{self, SettingsFile};
use crate::write::{Edit, Session, WriteFlags};

/// Encrypt a stack's secrets with a new key
///
/// The state and the secure values in Pulumi.STACK.yaml change together or not at all, and that file keeps its
/// comments. The old passphrase is found as usual. The new one is asked for or, without a terminal, is the first line
/// of stdin.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture stack change-secrets-provider passphrase
  suture stack change-secrets-provider passphrase --new-passphrase-file new.txt --yes
  suture stack change-secrets-provider 'awskms://alias/prod?region=eu-west-1'")]
pub struct Args {
    /// `default`, `passphrase`, or the URL of a key in a key service
    provider: String,

    /// Read the new passphrase from this file
    #[arg(long, value_name = "FILE")]
    new_passphrase_file: Option<PathBuf>,

    #[command(flatten)]
    write: WriteFlags,

    #[arg(skip)]
    passphrase: Option<Passphrase>,
}

impl Edit for Args {
    fn flags(&self) -> &WriteFlags {
        &self.write
    }

    fn prepare(&mut self, context: &Context) -> Result<Vec<Target>> {
        let target = context.target()?;
        if self.provider.parse::<NewKey>()? == NewKey::Passphrase && self.hosted_key(&target).is_none() {
            self.passphrase = match &self.new_passphrase_file {
                Some(path) => Some(Passphrase::from_file(path)?),
                None if io::stdin().is_terminal() => None,
                None => Some(first_line_of_stdin()?),
            };
        }
        Ok(vec![target])
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        let (context, target) = (session.context, session.target()?);
        let (census, old) =
            (Census::of(session.document()?), secrets::provider(context, &target, session.document()?)?);
        // A settings file left with the old key would make the next update fail, or go back to that key.
        let (mut file, mut remote) = (None, None);
        if let Some(stack) = target.stack() {
            remote = remote_settings(session, stack)?;
            if remote.is_none() {
                file = Some(SettingsFile::read(session, stack.id())?.ok_or_else(|| secrets::outside_project(stack))?);
            }
        }

        // The old keys come first, so that nobody types a new passphrase in vain.
        let old_key =
            (census.encrypted > 0).then(|| secrets::key(context, &target, session.document()?)).transpose()?;
        if let Some((file, stack)) = file.as_ref().zip(target.stack()) {
            file.key(context, stack, old.as_ref())?;
        }
        let new = KeyRequest::new(self.new_provider(context, &target)?, target.to_string());
        let new_key = context.keyring().open(&new)?;

        let document = session.document_mut()?;
        match old_key {
            Some(old_key) => rekey(document, &*old_key, &*new_key, &|_| None),
            None => seal(document, &*new_key),
        }
        .map_err(secrets::failed(&target))?;
        set_provider(document, Some(&new.provider));
        let mut changed = count(census.total(), "secret");
        if let Some((file, stack)) = file.zip(target.stack()) {
            file.write(session, file.rekeyed(context, stack, old.as_ref(), &new)?)?;
            let values = file.settings.as_ref().map_or(0, |settings| settings.secure_values().len());
            changed += &format!(" and {}", count(values, "secure value"));
        }
        if let Some((place, content)) = remote {
            let content = StackSettings::remote_rekeyed(&content, &new.provider)?;
            session.transaction.write_file(&place, Some(content.into()))?;
        }
        if old.is_some() {
            session.report.warn(format!(
                "these copies still open with the key that they were written with:{}",
                all_bullets(&old_copies(&target)?)
            ));
            session.report.hint("if the old key has leaked, so have the secrets: change them at their source");
        }
        session.done(
            format!("change the secrets provider to {}", new.provider),
            format!("Encrypted {changed} with the new key ({})", new.provider),
        );
        Ok(())
    }
}

impl Args {
    /// In Pulumi Cloud, `default` means the service's own key.
    fn hosted_key(&self, target: &Target) -> Option<SecretsProvider> {
        let stack = target.stack().filter(|_| self.provider == "default")?;
        Some(stack.backend().host()?.key_of(stack.id()))
    }

    fn new_provider(&self, context: &Context, target: &Target) -> Result<SecretsProvider> {
        if let Some(hosted) = self.hosted_key(target) {
            return Ok(hosted);
        }
        let passphrase = self.passphrase.clone().map_or(NewPassphrase::Asked, NewPassphrase::Given);
        Ok(context.keyring().create(&self.provider.parse()?, &target.to_string(), passphrase)?.0)
    }
}

/// The settings that Pulumi Cloud keeps for the stack, if it does. Pulumi then ignores the file.
fn remote_settings(session: &mut Session<'_>, stack: &Stack) -> Result<Option<(OtherFile, Bytes)>> {
    if stack.backend().host().is_none() {
        return Ok(None);
    }
    let place = OtherFile::Stored(stack.backend().clone(), stack.remote_settings_key());
    Ok(session.transaction.read_file(&place)?.map(|content| (place, content)))
}

/// An empty line is the empty passphrase, but no line at all is an accident.
fn first_line_of_stdin() -> Result<Passphrase> {
    let mut line = Zeroizing::new(String::with_capacity(1024));
    let mut stdin = io::stdin().lock().take(LARGEST_SMALL_FILE);
    match stdin.read_line(&mut line).map_err(|error| Failure::io("read the new passphrase", error))? {
        0 => Err(Failure::new("no new passphrase was given").hint("write it to stdin, or pass --new-passphrase-file")),
        _ if stdin.limit() == 0 => {
            Err(Failure::new(format!("the new passphrase reaches the limit of {LARGEST_SMALL_FILE} bytes")))
        }
        _ => Ok(line.trim().to_owned().into()),
    }
}

/// Where copies from before the change will be. None is read: there may be thousands.
fn old_copies(target: &Target) -> Result<Vec<String>> {
    let stack = match target {
        Target::Stack(stack) => stack,
        Target::File(path) => return Ok(vec![format!("{}.bak", path.display())]),
        _ => return Ok(vec!["the input".to_owned()]),
    };
    let mut folders: BTreeMap<String, usize> = BTreeMap::new();
    let timeline = Timeline::of(stack)?;
    for version in
        timeline.versions().iter().filter(|version| !matches!(version.source, Source::Live | Source::Previous))
    {
        *folders.entry(version.key.folder().map(|folder| folder.to_string()).unwrap_or_default()).or_default() += 1;
    }
    let mut copies = vec![
        "the state and settings file as they are now: in the journal, for `state undo`, and in the checkpoint's .bak"
            .to_owned(),
    ];
    copies.extend(
        folders.iter().map(|(folder, number)| format!("{} in .pulumi/{folder}", count(*number, "earlier state"))),
    );
    copies.push("any export, and the settings file in version control".to_owned());
    Ok(copies)
}
