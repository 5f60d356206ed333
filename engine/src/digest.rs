//! SHA-256 of files.

use std::fmt;
use std::str::FromStr;

use crate::parallel;
use bytes::Bytes;
use ring::digest::{Context, SHA256};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A SHA-256 hash, written as 64 hex digits.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Digest([u8; 32]);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a hash is 64 hex digits")]
pub struct DigestError;

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self::of_pieces([bytes])
    }

    pub fn of_pieces(pieces: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        Self::finish(Context::new(&SHA256), pieces)
    }

    /// The hashes of a file and of an edit of it. The start that they share is hashed once, and the rest side by side.
    pub(crate) fn of_versions(old: &[u8], new: &[Bytes]) -> (Self, Self) {
        let (mut rest, mut shared_pieces) = (old, 0);
        for piece in new {
            // An untouched piece is the very memory of the old file, and need not be compared.
            let is_shared =
                rest.get(..piece.len()).is_some_and(|start| std::ptr::eq(start, &**piece) || start == piece);
            if !is_shared {
                break;
            }
            (rest, shared_pieces) = (&rest[piece.len()..], shared_pieces + 1);
        }
        let mut shared = Context::new(&SHA256);
        shared.update(&old[..old.len() - rest.len()]);
        parallel::join_if(
            rest.len() > parallel::WORTH_A_THREAD,
            || Self::finish(shared.clone(), [rest]),
            || Self::finish(shared.clone(), &new[shared_pieces..]),
        )
    }

    fn finish(mut context: Context, pieces: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        pieces.into_iter().for_each(|piece| context.update(piece.as_ref()));
        let mut hash = [0; 32];
        hash.copy_from_slice(context.finish().as_ref());
        Self(hash)
    }
}

impl FromStr for Digest {
    type Err = DigestError;

    fn from_str(text: &str) -> Result<Self, DigestError> {
        let mut hash = [0; 32];
        hex::decode_to_slice(text.trim(), &mut hash).map(|()| Self(hash)).map_err(|_| DigestError)
    }
}

impl TryFrom<String> for Digest {
    type Error = DigestError;

    fn try_from(text: String) -> Result<Self, DigestError> {
        text.parse()
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        digest.to_string()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self.0))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sharing_a_start_changes_no_hash() {
        let old = b"abcdef";
        for pieces in [&["abc", "def"][..], &["abc", "x", "ef"], &["x"], &["abcdef", "g"], &["ab"], &[]] {
            let new: Vec<Bytes> = pieces.iter().map(|piece| Bytes::from(*piece)).collect();
            assert_eq!(Digest::of_versions(old, &new), (Digest::of(old), Digest::of(pieces.concat().as_bytes())));
        }
        assert_eq!(
            Digest::of(b"3.125.0").to_string(),
            "afd36b0bf37689d2abff9739eedb9f7d38ce3975d9fb50727bb48b32cf911bd3"
        );
    }
}
