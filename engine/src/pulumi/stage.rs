//! Runs Pulumi on a copy of one stack.

use std::path::PathBuf;
use std::process::{Command, Output};

use super::cli::installation_of;
use super::program::Program;
use super::scratch::Scratch;
use super::subject::Subject;
use super::{Pulumi, PulumiError};
use crate::base::names::StackRef;
use crate::ops::{self, Flag};
use crate::state::secrets::{Plaintext, SecretsProvider, provider_of};
use crate::state::urn::STACK_REFERENCE_TYPE;
use crate::state::{Document, Field, Resource};
use crate::store::{Stack, provider_for};
use crate::suggest::{Preview, PreviewError};
use crate::transaction::Target;
use crate::workspace::StackSettings;

/// A framework's dynamic providers call back into it, and it is not running.
pub(crate) fn can_read(target: &Target, record: &Resource) -> bool {
    let token = record.resource_type();
    let package = token.strip_prefix("pulumi:providers:").unwrap_or(token).split(':').next();
    package != Some("pulumi-nodejs") || target.stack().and_then(Stack::framework).is_none()
}

/// One stack in a scratch backend, with a copy of its settings and of the stacks that it reads.
pub(super) struct Stage<'a> {
    pulumi: &'a Pulumi<'a>,
    subject: &'a Subject<'a>,
    program: &'a Program,
    scratch: Scratch<'a>,
    settings: PathBuf,
    passphrase: Option<Plaintext>,
    /// The stacks that the backend may still have, but that Pulumi must not find.
    gone: Vec<Stack>,
}

impl<'a> Stage<'a> {
    pub fn new(pulumi: &'a Pulumi<'a>, subject: &'a Subject<'a>, program: &'a Program) -> Result<Self, PulumiError> {
        let home = subject.home(pulumi)?;
        let scratch = Scratch::new(pulumi, &subject.stack, home.as_ref())?;
        let remote =
            home.map(|backend| backend.stack(subject.stack.clone()).remote_settings()).transpose().map_err(Box::new)?;
        let settings = match (remote.flatten(), crate::workspace::read_small_file(&program.settings)) {
            (Some(remote), _) => remote.to_vec(),
            (None, Ok(bytes)) => bytes,
            (None, Err(error)) if error.kind() == std::io::ErrorKind::NotFound => b"{}\n".to_vec(),
            (None, Err(error)) => return Err(PulumiError::io(format!("read {}", program.settings.display()))(error)),
        };
        let settings = scratch.put_beside(&program.settings, &settings)?;
        let passphrase = passphrase_for(pulumi, subject)?;
        Ok(Self { pulumi, subject, program, scratch, settings, passphrase, gone: Vec::new() })
    }

    /// Shows Pulumi `settings` in place of the stack's file.
    pub fn use_settings(&self, settings: &[u8]) -> Result<(), PulumiError> {
        self.scratch.put_beside(&self.program.settings, settings).map(drop)
    }

    /// Shows Pulumi these states of other stacks in place of the backend's. A stack without one is gone.
    pub fn show(&mut self, others: &[(&Target, Option<&Document>)]) -> Result<(), PulumiError> {
        let backend = self.subject.target.stack().map(Stack::backend);
        for (target, document) in others.iter().filter(|(target, _)| *target != self.subject.target) {
            let Some(stack) = target.stack().filter(|stack| Some(stack.backend()) == backend) else { continue };
            match document {
                Some(document) => self.scratch.put(stack.id(), document)?,
                None => self.gone.push(stack.clone()),
            }
        }
        Ok(())
    }

    /// `pulumi preview` with these flags. Nothing is protected in the copy, since deleting or replacing a protected
    /// resource would end the preview before it has listed the rest.
    pub fn preview(&self, flags: &[&str]) -> Result<Preview, PulumiError> {
        let mut document = self.subject.document.clone();
        let all = document.ids().to_vec();
        ops::set_flag(&mut document, &all, Flag::Protect, false)?;
        self.set_up(&document)?;
        loop {
            let output = self.pulumi.capture(self.command("preview")?.arg("--json").args(flags))?;
            match Preview::parse(&String::from_utf8_lossy(&output.stdout)) {
                Ok(preview) if output.status.success() => return Ok(preview),
                Err(PreviewError::Failed(errors)) => match errors.iter().find_map(|error| unknown_stack(error)) {
                    // The state cannot name a stack that the program has only now begun to read.
                    Some(name) if self.copy(name)? => {}
                    _ => return Err(self.failure("preview", &output, &errors.join("\n"))),
                },
                Err(error) if output.status.success() => return Err(error.into()),
                _ => return Err(self.failure("preview", &output, "")),
            }
        }
    }

    /// Has Pulumi encrypt with the state's own key, even if the settings file is missing or names another.
    pub fn under_the_states_key(self) -> Result<Self, PulumiError> {
        let Ok(Some(key)) = provider_of(self.subject.document) else { return Ok(self) };
        let bytes = std::fs::read(&self.settings).map_err(PulumiError::io("read the scratch settings"))?;
        let settings = StackSettings::parse(&bytes).ok();
        if settings.as_ref().and_then(StackSettings::secrets_provider).as_ref() != Some(&key)
            && !matches!(key, SecretsProvider::Service { .. })
        {
            // A refresh needs no secure value, but it may need the environments that the file names.
            let kept = settings.and_then(|settings| settings.rekeyed(&key, &Default::default()).ok());
            let content = kept.unwrap_or_else(|| StackSettings::new_file(&self.settings, &key));
            self.scratch.put_beside(&self.settings, &content)?;
        }
        Ok(self)
    }

    /// What `pulumi preview --save-plan` writes.
    pub fn plan(&self) -> Result<Vec<u8>, PulumiError> {
        let path = self.scratch.put_beside("plan.json".as_ref(), b"")?;
        self.preview(&["--save-plan", &path.to_string_lossy()])?;
        std::fs::read(&path).map_err(PulumiError::io("read Pulumi's plan"))
    }

    /// The state after `pulumi refresh`, which reads the other resources even if it fails on some.
    pub fn refresh(&self) -> Result<(Document, Option<PulumiError>), PulumiError> {
        let (readable, unreadable) = self.without_frameworks_providers();
        self.set_up(&readable)?;
        let output =
            self.pulumi.capture(self.command("refresh")?.args(["--yes", "--skip-preview", "--suppress-outputs"]))?;
        let printed = String::from_utf8_lossy(&output.stdout);
        let diagnostics = printed.split_once("Diagnostics:\n").map_or(&*printed, |it| it.1);
        let failure = (!output.status.success()).then(|| self.failure("refresh", &output, diagnostics));
        let mut refreshed = self.scratch.get(&self.subject.stack)?;
        let placeholders: Vec<_> = unreadable.iter().flat_map(|record| refreshed.copies(record.urn())).collect();
        refreshed.remove(&placeholders);
        for record in unreadable {
            refreshed.push(record);
        }
        Ok((refreshed, failure))
    }

    /// Pulumi is shown the resources that it cannot read as components. Also returns those records as they are.
    fn without_frameworks_providers(&self) -> (Document, Vec<&Resource>) {
        let (mut readable, mut unreadable) = (self.subject.document.clone(), Vec::new());
        for (id, record) in self.subject.document.entries().filter(|(_, it)| !can_read(self.subject.target, it)) {
            let bare = [Field::Custom, Field::Id, Field::Provider].into_iter();
            match record.is_provider() {
                true => readable.remove(&[id]),
                false => readable.replace(id, bare.fold(record.clone(), |it, field| it.with_field(field, None))),
            }
            unreadable.push(record);
        }
        (readable, unreadable)
    }

    fn set_up(&self, document: &Document) -> Result<(), PulumiError> {
        self.scratch.put(&self.subject.stack, document)?;
        let references = document.resources().filter(|resource| resource.resource_type() == STACK_REFERENCE_TYPE);
        let name = |resource: &Resource| Some(resource.field(Field::Inputs)?.get("name")?.as_str()?.into_owned());
        references.filter_map(name).try_for_each(|name| self.copy(&name).map(drop))
    }

    /// Copies the stack that a stack reference names, and says whether that added one. Pulumi reports a missing one.
    fn copy(&self, name: &str) -> Result<bool, PulumiError> {
        let Ok(reference) = name.parse::<StackRef>() else { return Ok(false) };
        let stack = self.subject.backend(self.pulumi)?.resolve(&reference, self.program.project.as_ref());
        let Some(stack) = stack.ok().filter(|stack| !self.scratch.has(stack.id()) && !self.gone.contains(stack)) else {
            return Ok(false);
        };
        let loaded = Target::Stack(stack.clone()).load(&self.pulumi.limits).map_err(Box::new)?;
        loaded.readable().map_or(Ok(false), |document| self.scratch.put(stack.id(), document).map(|()| true))
    }

    fn command(&self, verb: &str) -> Result<Command, PulumiError> {
        let environment = self.pulumi.environment;
        let mut command = self.scratch.command(&self.pulumi.require(self.subject.target, "this")?);
        command.envs(self.passphrase.as_ref().map(|passphrase| ("PULUMI_CONFIG_PASSPHRASE", passphrase.as_str())));
        command.current_dir(&self.program.folder);
        command.args([verb, "--color", "never", "--stack", &self.subject.stack.to_string()]);
        command.arg("--config-file").arg(&self.settings);
        // With this, Pulumi would print something else.
        command.env_remove("PULUMI_ENABLE_STREAMING_JSON_PREVIEW");
        // A relative path is meant from where the user is, not from the project's folder.
        for name in ["PULUMI_CONFIG_PASSPHRASE_FILE", "PULUMI_HOME"] {
            command.envs(environment.get(name).map(|path| (name, environment.directory().join(path))));
        }
        command.envs(installation_of(self.subject.target).map(|it| ("PULUMI_HOME", it.home)));
        Ok(command)
    }

    fn failure(&self, verb: &'static str, output: &Output, printed: &str) -> PulumiError {
        let said = format!("{}\n{}", printed.trim_end(), String::from_utf8_lossy(&output.stderr));
        let said: String = said.trim_matches('\n').lines().map(|line| format!("\n  {line}")).collect();
        PulumiError::Failed { verb, stack: self.subject.stack.clone(), status: output.status, said }
    }
}

/// Pulumi cannot prompt here, and has one variable for all stacks, so it gets the passphrase that we were given.
fn passphrase_for(pulumi: &Pulumi<'_>, subject: &Subject<'_>) -> Result<Option<Plaintext>, PulumiError> {
    let Ok(Some(provider)) = provider_for(subject.document, subject.target.stack(), pulumi.environment) else {
        return Ok(None);
    };
    let request = subject.target.key_request(provider.clone());
    let may_find = pulumi.supervisor.may_prompt() || request.keeper.is_some();
    if matches!(provider, SecretsProvider::Passphrase { .. }) && may_find {
        pulumi.keyring.open(&request).map_err(Box::new)?;
    }
    Ok(pulumi.keyring.passphrase_of(&provider))
}

/// The name in Pulumi's `unknown stack "NAME"`.
fn unknown_stack(error: &str) -> Option<&str> {
    Some(error.split_once("unknown stack \"")?.1.split_once('"')?.0)
}
