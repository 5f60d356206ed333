//! Makes sure that the secrets of an imported state open with the stack's key.

use std::path::PathBuf;

use suture_engine::apply::Target;
use suture_engine::checkpoint::Document;
use suture_engine::secrets::{
    Census, KeyRequest, SecretsProvider, drop_encrypted, provider_of, rekey, set_provider, unusable_plaintext,
};
use suture_engine::text::{all_bullets, count};

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::secrets;
use crate::write::Report;

#[derive(clap::Args)]
pub struct KeyFlags {
    /// Put null in place of every encrypted secret, for when their key is lost
    #[arg(long)]
    drop_secrets: bool,

    /// The passphrase of a state that was encrypted with another key than the stack's
    #[arg(long, value_name = "FILE", conflicts_with = "drop_secrets")]
    source_passphrase_file: Option<PathBuf>,
}

pub struct Adoption<'a> {
    pub context: &'a Context,
    pub target: &'a Target,
    /// The stack's state before the import, or an empty one if that cannot be read.
    pub present: &'a Document,
    pub flags: &'a KeyFlags,
    pub open_secrets: bool,
    pub force: bool,
}

impl Adoption<'_> {
    /// Leaves `document` with no plaintext, and naming a provider that opens all of its ciphertext.
    pub fn adopt(&self, document: &mut Document, report: &mut Report) -> Result<()> {
        // Once it is encrypted, no rule could tell that it is malformed.
        if let Some((record, (_, fault))) =
            document.records().find_map(|record| Some((record, unusable_plaintext(record)?)))
        {
            return Err(Failure::new(fault).within(record.urn()));
        }
        // An import may be what mends a provider that cannot be read.
        let own = secrets::provider(self.context, self.target, self.present).ok().flatten();
        let imported = provider_of(document).ok().flatten();
        if self.flags.drop_secrets {
            let dropped: Vec<_> =
                drop_encrypted(document).iter().map(|(urn, pointer)| format!("{urn} {pointer}")).collect();
            if !dropped.is_empty() {
                report.warn(format!("these secrets become null:{}", all_bullets(&dropped)));
            }
        }
        let census = Census::of(document);
        match imported {
            // Pulumi asks for the key that a state names even if nothing is encrypted with it.
            Some(lost)
                if self.flags.drop_secrets && census.total() == 0 && own.as_ref().is_none_or(|own| *own == lost) =>
            {
                set_provider(document, None);
                report.hint("remove the secure values from the settings file, then run `suture stack change-secrets-provider passphrase`");
            }
            Some(imported) if census.encrypted == 0 => {
                set_provider(document, own.or(Some(imported).filter(|imported| self.can_use(imported))).as_ref());
            }
            Some(imported) if self.is_stacks_key(&imported, own.as_ref()) => {
                let Self { context, target, present, open_secrets, .. } = *self;
                if !self.force {
                    secrets::check_new_ciphertext(context, target, present, document, open_secrets, report)
                        .map_err(|failure| failure.hint(WITH_PLAINTEXT))?;
                }
            }
            Some(imported) => self.take_over(document, imported, own, report)?,
            // Ciphertext without a provider is for verification to report.
            None if census.encrypted > 0 => return Ok(()),
            None if census.plaintext > 0 => set_provider(document, own.as_ref()),
            None => {}
        }
        secrets::seal(self.context, self.target, document)
    }

    /// A key of Pulumi Cloud belongs to one stack there.
    fn can_use(&self, provider: &SecretsProvider) -> bool {
        !matches!(provider, SecretsProvider::Service { .. }) || self.target.stack().is_none()
    }

    fn is_stacks_key(&self, imported: &SecretsProvider, own: Option<&SecretsProvider>) -> bool {
        let settings = || secrets::settings(self.context, self.target.stack_id()?).ok()??.secrets_provider();
        own.map_or(self.can_use(imported), |own| own == imported || settings().as_ref() == Some(imported))
    }

    /// Encrypts another key's ciphertext with the stack's own, if that other key can be had.
    fn take_over(
        &self,
        document: &mut Document,
        imported: SecretsProvider,
        own: Option<SecretsProvider>,
        report: &mut Report,
    ) -> Result<()> {
        let problem = format!(
            "the imported state has {} under another key ({imported}) than {}'s",
            count(Census::of(document).encrypted, "secret"),
            self.target
        );
        let request = KeyRequest {
            passphrase_file: self.flags.source_passphrase_file.clone(),
            ..KeyRequest::new(imported, "being imported")
        };
        // The file chooses the key service, so that is contacted only on request.
        let (keyring, must_open) = (self.context.keyring(), self.open_secrets || request.passphrase_file.is_some());
        match if must_open { Some(keyring.open(&request)?) } else { keyring.open_unasked(&request) } {
            Some(old) => {
                let own = KeyRequest::new(own.ok_or_else(|| secrets::no_key(self.target))?, self.target.to_string());
                rekey(document, &*old, &*keyring.open(&own)?, &|_| None)
                    .map_err(|error| Failure::from(error).within("the imported state"))?;
                set_provider(document, Some(&own.provider));
            }
            None if self.force => report.warn(format!("{problem}, and Pulumi will need that key")),
            None => {
                return Err(Failure::new(problem)
                    .hint(WITH_PLAINTEXT)
                    .hint("to encrypt them anew here, pass --source-passphrase-file, or --open-secrets to ask for their key")
                    .hint("if that key is lost, pass --drop-secrets"));
            }
        }
        Ok(())
    }
}

const WITH_PLAINTEXT: &str = "export with --show-secrets, and the import encrypts the values with this stack's key";
