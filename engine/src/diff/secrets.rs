//! What a difference means for secrets.

use jsonptr::PointerBuf;
use zeroize::Zeroizing;

use super::values::compare_records;
use super::{Diff, PropertyChange, PropertyKind};
use crate::json::Kind;
use crate::state::secrets::{self, Census, Plaintext};
use crate::state::{Resource, Secret, Signed};

impl<'a> Diff<'a> {
    /// The values that were readable and are now encrypted, each with the record as it was.
    pub(crate) fn concealed(&self) -> Vec<(&'a Resource, PointerBuf)> {
        let is_plaintext =
            |side: Option<_>| matches!(side.and_then(Signed::read), Some(Signed::Secret(Secret::Plaintext(_))));
        let mut found = Vec::new();
        for ([old, _], change) in self.changes_beside_secrets() {
            let was_readable = change.kind == PropertyKind::Concealed || is_plaintext(change.before);
            if was_readable
                && matches!(change.after.and_then(Signed::read), Some(Signed::Secret(Secret::Ciphertext(_))))
            {
                found.push((old, change.pointer));
            }
        }
        found
    }

    /// The plain values that have left their places for a new secret of the same record. `open` gives the values of
    /// ciphertexts, as far as it can, and is called only if there is a candidate.
    pub(crate) fn absorbed(&self, open: impl Fn(&[&str]) -> Vec<Plaintext>) -> Vec<(&'a Resource, PointerBuf)> {
        let mut found = Vec::new();
        for ([old, new], change) in self.changes_beside_secrets() {
            let has_left = matches!(change.kind, PropertyKind::Removed | PropertyKind::Changed);
            let Some(value) = change.before.filter(|value| has_left && Signed::read(*value).is_none()) else {
                continue;
            };
            // A number or a flag is in a secret's text by chance.
            if !matches!(value.kind(), Kind::String | Kind::Array | Kind::Object) {
                continue;
            }
            let mut added: Vec<_> = secrets::ciphertexts(new).collect();
            added.retain(|text| secrets::ciphertexts(old).all(|known| known != *text));
            let json = Zeroizing::new(value.to_value().to_string());
            let added: Vec<&str> = added.iter().map(AsRef::as_ref).collect();
            if !added.is_empty() && open(&added).iter().any(|secret| secret.contains(json.as_str())) {
                found.push((old, change.pointer));
            }
        }
        found
    }

    /// Whether some secret has other ciphertext, which may or may not hold another value.
    pub(crate) fn has_new_ciphertext(&self) -> bool {
        self.changes_beside_secrets().any(|(_, change)| change.kind == PropertyKind::Reencrypted)
    }

    /// The changes in the records that end up with an encrypted secret, pending ones included.
    fn changes_beside_secrets(&self) -> impl Iterator<Item = ([&'a Resource; 2], PropertyChange<'a>)> {
        let entries = self.resources.iter().filter_map(|change| change.before.zip(change.after));
        let pending = self.pending().into_iter();
        let pending =
            pending.filter_map(|change| change.before?.resource.as_ref().zip(change.after?.resource.as_ref()));
        let pairs = entries.chain(pending).filter(|(_, new)| Census::of(*new).encrypted > 0);
        pairs.flat_map(|(old, new)| {
            compare_records(old, new, &self.renames).changes.into_iter().map(move |it| ([old, new], it))
        })
    }
}
