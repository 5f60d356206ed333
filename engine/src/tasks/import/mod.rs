//! Replaces a state with an export or a checkpoint.

mod keys;

use std::path::PathBuf;

use jsonptr::PointerBuf;

use self::keys::Adoption;
pub use self::keys::ForeignKey;
use super::TaskError;
use crate::base::text::count;
use crate::json::Style;
use crate::state::urn::Urn;
use crate::state::{Compression, Document, Envelope, PendingOperation};
use crate::transaction::{Loaded, Target, Transaction};
use crate::{Digest, ops};

/// How far an import may go. The default refuses whatever could lose something.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ImportRequest {
    /// Go ahead despite new errors, an unreadable present state, or secrets that have another key or are all null.
    pub force: bool,
    /// Make another stack's or project's URNs this stack's. A loose file's stay as they are.
    pub rewrite_urns: bool,
    /// Keep the pending operations, which Pulumi's import clears.
    pub keep_pending: bool,
    /// Refuse unless the present state has this hash.
    pub if_unchanged: Option<Digest>,
    /// Put null in place of every encrypted secret.
    pub drop_secrets: bool,
    /// Holds the passphrase of the imported secrets.
    pub source_passphrase_file: Option<PathBuf>,
    /// Get the key of the imported secrets even if that takes a prompt, or a key service that only they name.
    pub ask_for_key: bool,
}

/// What an import did besides replacing the state.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Imported {
    /// The pending operations that were left out.
    pub cleared: Vec<PendingOperation>,
    /// The secrets that became null.
    pub dropped_secrets: Vec<(Urn, PointerBuf)>,
    /// The state names no key any more, so the stack needs a new one.
    pub has_lost_key: bool,
    /// The secrets were forced in under a key that is not the stack's.
    pub foreign_key: Option<ForeignKey>,
    /// The state loses all its resources. With no URN to go by, a wrong file cannot be told from a right one.
    pub empties_state: bool,
}

/// Gives the target the deployment of `imported`, under the target's own key. `origin` names that file in the journal.
pub fn import(
    transaction: &mut Transaction,
    target: &Target,
    imported: &Document,
    origin: &str,
    request: &ImportRequest,
) -> Result<Imported, TaskError> {
    let loaded = transaction.loaded(target)?;
    if request.if_unchanged.is_some_and(|hash| loaded.exists() && loaded.digest() != Some(hash)) {
        return Err(TaskError::ChangedSinceExport(target.to_string()));
    }
    let present = envelope(loaded, request.force)?;
    let mut document = present.with_deployment_of(imported);
    let mut outcome = Imported { empties_state: document.is_empty() && !present.is_empty(), ..Imported::default() };
    if !request.keep_pending && !document.pending().is_empty() {
        outcome.cleared = document.pending().to_vec();
        document.retain_pending(|_, _| false);
    }
    if let Some(stack) = target.stack_id()
        && !request.rewrite_urns
    {
        ops::check_belongs(&document, stack)?;
    }
    Adoption { keyring: transaction.keyring(), target, present: &present, request }
        .adopt(&mut document, &mut outcome)?;

    if request.force {
        transaction.tolerate_new_errors();
    }
    transaction.describe(format!("import {} from {origin}", count(document.len(), "resource")));
    transaction.replace(target, document)?;
    if let Some(stack) = target.stack_id()
        && request.rewrite_urns
    {
        ops::rehome(transaction.document_mut(target)?, stack)?;
    }
    Ok(outcome)
}

/// What the deployment goes into: the present file, so that its style stays, unless that is unfit.
fn envelope(loaded: &Loaded, force: bool) -> Result<Document, TaskError> {
    let compression = loaded.bytes().map(|bytes| Compression::of(bytes)).unwrap_or_default();
    let fresh = || match loaded.target().stack_id() {
        Some(stack) => Document::empty_checkpoint(stack, &Style::indented(), compression),
        None => Document::empty_export(&Style::indented()),
    };
    match loaded.document() {
        Ok(present) if loaded.target().stack().is_some() && present.envelope() == Envelope::Export => Ok(fresh()),
        Ok(present) => Ok(present.clone()),
        Err(error) if error.is_damage() && force => Ok(fresh()),
        Err(error) if error.is_damage() => Err(TaskError::ImportOverDamage(error.into())),
        Err(error) => Err(error.into()),
    }
}
