//! Changes by hand: the round trip through the user's editor, and what that shares with `state patch`.

mod consequences;
mod desk;
mod notes;
mod program;
mod rounds;
mod start;

use std::sync::Arc;

pub use consequences::warn_of_consequences;
pub use start::{Request, run};
use suture_engine::state::Document;
use suture_engine::state::secrets::{Crypter, KeyServiceError, is_revealed};
use suture_engine::tasks::secrets;
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::Failure;

/// Opens the target's key when an edit asks for it. An export that was made with `--show-secrets` stays in plaintext.
pub fn key<'a>(
    context: &'a Context,
    target: &'a Target,
    document: &'a Document,
) -> impl Fn() -> Result<Option<Arc<dyn Crypter>>, KeyServiceError> + 'a {
    let is_plain = std::cell::LazyCell::new(move || target.stack().is_none() && is_revealed(document));
    move || {
        let key = (!*is_plain).then(|| secrets::key(context.keyring(), target, document)).transpose();
        key.map_err(Failure::from)
            .map_err(|failure| KeyServiceError::new(failure.message, failure.hints.into_iter().next()))
    }
}
