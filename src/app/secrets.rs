//! The engine's ways to a target's key, with the context's keyring.

use std::sync::Arc;

use suture_engine::keys::KeyRequest;
use suture_engine::state::Document;
use suture_engine::state::secrets::{Crypter, Records, SecretsProvider};
use suture_engine::tasks::secrets;
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::Result;

pub fn provider(context: &Context, target: &Target, document: &Document) -> Result<Option<SecretsProvider>> {
    Ok(secrets::provider(context.keyring(), target, document)?)
}

pub fn request(context: &Context, target: &Target, document: &Document) -> Result<KeyRequest> {
    Ok(secrets::request(context.keyring(), target, document)?)
}

pub fn key(context: &Context, target: &Target, document: &Document) -> Result<Arc<dyn Crypter>> {
    Ok(secrets::key(context.keyring(), target, document)?)
}

pub fn revealed<R: Records>(context: &Context, target: &Target, document: &Document, records: R) -> Result<R> {
    Ok(secrets::revealed(context.keyring(), target, document, records)?)
}
