//! The one way to a target's key. Nothing here opens a key until a secret's value is needed.

mod settings;

use std::sync::Arc;

pub use settings::{SettingsFile, outside_project, settings, settings_path};
use suture_engine::keys::{KeyRequest, SecretsError};
use suture_engine::state::Document;
use suture_engine::state::secrets::{self, Census, Crypter, KeyServiceError, Records, SecretsProvider};
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::{Failure, Result};

/// The provider in the target's state or, if the stack was never deployed, in its settings file or with Pulumi Cloud.
pub fn provider(context: &Context, target: &Target, document: &Document) -> Result<Option<SecretsProvider>> {
    suture_engine::store::provider_for(document, target.stack(), context.environment()).map_err(|error| match error {
        SecretsError::Provider(_) => Failure::from(error).within(target),
        error => error.into(),
    })
}

/// As [`provider`], for a caller that cannot do without.
pub fn request(context: &Context, target: &Target, document: &Document) -> Result<KeyRequest> {
    let provider = provider(context, target, document)?.ok_or_else(|| no_key(target))?;
    Ok(KeyRequest::new(provider, target.to_string()))
}

pub fn no_key(target: &Target) -> Failure {
    SecretsError::NoProvider { owner: target.to_string(), stack: target.stack_id().cloned() }.into()
}

/// Opens the target's key, which may prompt or contact a key service.
pub fn key(context: &Context, target: &Target, document: &Document) -> Result<Arc<dyn Crypter>> {
    Ok(context.keyring().open(&request(context, target, document)?)?)
}

/// Says whose secrets a key failed on.
pub fn failed(target: &Target) -> impl Fn(KeyServiceError) -> Failure {
    move |error| Failure::from(error).within(target)
}

/// Decrypts `records`, which are a copy of `document` or of some of its records.
pub fn revealed<R: Records>(context: &Context, target: &Target, document: &Document, mut records: R) -> Result<R> {
    if Census::of(&records).encrypted > 0 {
        secrets::reveal(&mut records, &*key(context, target, document)?).map_err(failed(target))?;
    }
    Ok(records)
}

/// Encrypts the `plaintext` secrets of the target's `document`, which then names the provider that was used.
pub fn seal(context: &Context, target: &Target, document: &mut Document) -> Result<()> {
    if Census::of(document).plaintext > 0 {
        let request = request(context, target, document)?;
        secrets::seal(document, &*context.keyring().open(&request)?).map_err(failed(target))?;
        secrets::set_provider(document, Some(&request.provider));
    }
    Ok(())
}
