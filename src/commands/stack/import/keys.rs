//! Makes sure that the secrets of an imported state open with the stack's key.

use std::path::PathBuf;

use suture_engine::base::text::{all_bullets, count};
use suture_engine::keys::KeyRequest;
use suture_engine::state::Document;
use suture_engine::state::secrets::{
    Census, SecretsProvider, are_all_null, check_sealable, drop_encrypted, provider_of, rekey, set_provider,
};
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::app::secrets;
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
    /// Leaves `document` with no plaintext, and naming a provider that should open its ciphertext. The transaction checks that.
    pub fn adopt(&self, document: &mut Document, report: &mut Report) -> Result<()> {
        check_sealable(document)?;
        self.check_not_emptied(document)?;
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
            Some(imported) if self.is_stacks_key(&imported, own.as_ref()) => {}
            Some(imported) => self.take_over(document, imported, own, report)?,
            // Ciphertext without a provider is for verification to report.
            None if census.encrypted > 0 => return Ok(()),
            None if census.plaintext > 0 => set_provider(document, own.as_ref()),
            None => {}
        }
        secrets::seal(self.context, self.target, document)
    }

    /// Under a wrong passphrase, some versions of Pulumi export `null` for every secret and report no error.
    fn check_not_emptied(&self, document: &Document) -> Result<()> {
        if self.force || !are_all_null(document) {
            return Ok(());
        }
        let present = secrets::revealed(self.context, self.target, self.present, self.present.clone());
        if present.is_ok_and(|present| are_all_null(&present)) {
            return Ok(());
        }
        let problem = format!(
            "every secret in the imported state is null ({} of them), as in an export that was made with a wrong passphrase",
            Census::of(document).plaintext
        );
        Err(Failure::new(problem)
            .hint("export it again with the right passphrase, or pass --force to lose their values"))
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
