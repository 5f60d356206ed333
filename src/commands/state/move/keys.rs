//! The two keys of a move, of which it opens only those that it needs.

use std::path::Path;
use std::sync::Arc;

use suture_engine::keys::{KeyRequest, SecretsError};
use suture_engine::ops::{Move, MoveKeys};
use suture_engine::state::Document;
use suture_engine::state::secrets::{Census, Crypter, SecretsProvider, set_provider};
use suture_engine::store::Stack;
use suture_engine::transaction::Target;

use super::{Args, Side};
use crate::app::failure::{Failure, Result};
use crate::app::secrets;
use crate::commands::stack::init;
use crate::write::Session;

pub(super) struct Providers {
    source: Option<SecretsProvider>,
    destination: Option<SecretsProvider>,
}

#[derive(Default)]
pub(super) struct Keys {
    source: Option<Arc<dyn Crypter>>,
    destination: Option<Arc<dyn Crypter>>,
}

impl Keys {
    pub fn borrowed(&self) -> MoveKeys<'_> {
        MoveKeys { source: self.source.as_deref(), destination: self.destination.as_deref() }
    }
}

impl Providers {
    pub fn find([from, to]: [&Side; 2], [source, destination]: [&Document; 2]) -> Result<Self> {
        Ok(Self {
            source: secrets::provider(&from.context, &from.target, source)?,
            destination: secrets::provider(&to.context, &to.target, destination)?,
        })
    }

    pub fn are_one(&self) -> bool {
        self.source.is_some() && self.source == self.destination
    }

    /// Gives the destination a key, unless it has one, or has ciphertext whose key is lost.
    pub fn establish(
        &mut self,
        session: &mut Session<'_>,
        stack: &Stack,
        passphrase_file: Option<&Path>,
    ) -> Result<()> {
        if self.destination.is_none()
            && Census::of(session.transaction.document(&Target::Stack(stack.clone()))?).encrypted == 0
        {
            self.destination = Some(init::give_key(session, stack, None, passphrase_file)?);
        }
        Ok(())
    }

    /// A destination that took its key from its settings file now names it, as it would after an update.
    pub fn name_in(&self, destination: &mut Document) {
        set_provider(destination, self.destination.as_ref());
    }

    pub fn open(&self, args: &Args, session: &Session<'_>, [from, to]: [&Side; 2], plan: &Move) -> Result<Keys> {
        let keyring = session.context.keyring();
        let request = |provider: &Option<SecretsProvider>, side: &Side, file: &Option<_>| -> Result<KeyRequest> {
            let provider = provider.clone().ok_or_else(|| secrets::no_key(&side.target))?;
            Ok(KeyRequest { passphrase_file: file.clone(), ..KeyRequest::new(provider, side.target.to_string()) })
        };
        let source = request(&self.source, from, &args.source_passphrase_file);
        let destination = request(&self.destination, to, &args.dest_passphrase_file);
        if plan.needs_keys() {
            let mut keys = keyring.open_all(&[source?, destination?]).map_err(with_file_hint)?.into_iter();
            return Ok(Keys { source: keys.next(), destination: keys.next() });
        }
        // With a passphrase that was given, the transaction can follow references inside secrets.
        for request in [&source, &destination].into_iter().flatten() {
            if request.passphrase_file.is_some() {
                keyring.open(request)?;
            }
        }
        // Pulumi crashes on a state that has secrets and no provider.
        if plan.secrets().total() > 0 {
            destination?;
        }
        Ok(Keys::default())
    }
}

fn with_file_hint(error: SecretsError) -> Failure {
    match error {
        SecretsError::NoPassphrase { .. } | SecretsError::WrongPassphrase { .. } => Failure::from(error).hint(
            "if the two stacks have different passphrases, pass --source-passphrase-file and --dest-passphrase-file",
        ),
        error => error.into(),
    }
}
