//! Ties a write to the states that an earlier dry run read.

use super::Transaction;
use crate::Digest;

impl Transaction {
    /// One hash of all the states as they were loaded, whatever has been edited since. For a single state that exists,
    /// it is the hash of its bytes.
    pub fn state_hash(&self) -> Digest {
        if let [only] = self.slots.as_slice()
            && let Some(hash) = only.loaded.digest()
        {
            return hash;
        }
        let mut lines = Vec::new();
        for slot in &self.slots {
            let hash = slot.loaded.digest().map(|hash| hash.to_string()).unwrap_or_default();
            lines.push(format!("{} {hash}\n", slot.loaded.target()));
        }
        lines.sort();
        Digest::of_pieces(lines)
    }
}
