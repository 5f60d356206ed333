//! Hashes of files.
//!
//! They are BLAKE3, because a SHA-256 of the old and the new checkpoint takes longer than writing one to disk.

use std::fmt;
use std::str::FromStr;

use blake3::Hasher;
use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// BLAKE3 is several times as fast on input that comes in aligned powers of two.
const BATCH: usize = 64 << 10;

/// A BLAKE3 hash, written as 64 hex digits.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Digest([u8; 32]);

/// A text that is not a hash.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a hash is 64 hex digits")]
pub struct DigestError;

impl Digest {
    /// Hashes the bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self::of_pieces([bytes])
    }

    pub(crate) fn of_pieces(pieces: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        Self::finish(Hasher::new(), pieces)
    }

    /// The hashes of a file and of an edit of it. The start that they share is hashed once.
    pub(crate) fn of_versions(old: &[u8], new: &[Bytes]) -> (Self, Self) {
        let (mut rest, mut shared_pieces) = (old, 0);
        for piece in new {
            let is_shared =
                rest.get(..piece.len()).is_some_and(|start| std::ptr::eq(start, &piece[..]) || start == &piece[..]);
            if !is_shared {
                break;
            }
            (rest, shared_pieces) = (&rest[piece.len()..], shared_pieces + 1);
        }
        let mut shared = Hasher::new();
        shared.update(&old[..old.len() - rest.len()]);
        (Self::finish(shared.clone(), [rest]), Self::finish(shared, &new[shared_pieces..]))
    }

    fn finish(mut hasher: Hasher, pieces: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut batch = Vec::new();
        for piece in pieces {
            let mut rest = piece.as_ref();
            while !rest.is_empty() {
                let room = BATCH - (hasher.count() % BATCH as u64) as usize - batch.len();
                let (part, later) = rest.split_at(room.min(rest.len()));
                if part.len() == room && batch.is_empty() {
                    hasher.update(part);
                } else {
                    batch.extend_from_slice(part);
                    if part.len() == room {
                        hasher.update(&batch);
                        batch.clear();
                    }
                }
                rest = later;
            }
        }
        hasher.update(&batch);
        Self(hasher.finalize().into())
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
    fn a_hash_does_not_depend_on_where_the_pieces_end() {
        let text: Vec<u8> = (0..3 * BATCH + 5).map(|at| (at % 251) as u8).collect();
        for length in [1_000, BATCH - 1, BATCH, 2 * BATCH + 1] {
            assert_eq!(Digest::of_pieces(text.chunks(length)), Digest(blake3::hash(&text).into()), "{length}");
        }
    }

    #[test]
    fn sharing_a_start_changes_no_hash() {
        let old = b"abcdef";
        for pieces in [&["abc", "def"][..], &["abc", "x", "ef"], &["x"], &["abcdef", "g"], &["ab"], &[]] {
            let new: Vec<Bytes> = pieces.iter().map(|piece| Bytes::from(*piece)).collect();
            assert_eq!(Digest::of_versions(old, &new), (Digest::of(old), Digest::of(pieces.concat().as_bytes())));
        }
        assert_eq!(Digest::of(b"").to_string(), "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262");
    }
}
