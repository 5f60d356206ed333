//! What the journal keeps of the files that a commit replaces.

use std::path::{Path, PathBuf};
use std::slice::from_ref;

use bytes::Bytes;

use super::Commit;
use crate::Digest;
use crate::base::parallel::join_if;
use crate::storage::{ObjectKey, together};
use crate::transaction::journal::Patch;
use crate::transaction::{FileRef, Health, TransactionError};

/// What takes a pass over a file's old and new content.
pub(super) struct Study {
    before: Option<Digest>,
    after: Option<Digest>,
    /// For a checkpoint, what `state log` shows of the old one, and the patch that makes it from the new one.
    was: Option<Health>,
    patch: Option<Bytes>,
}

impl Commit<'_> {
    pub(super) fn study(&self) -> Vec<Study> {
        let study = |(index, write): (usize, &super::Write)| {
            let (before, after) = match (&write.before, &write.after) {
                (Some(before), Some(after)) => {
                    let (before, after) = Digest::of_versions(before, after);
                    (Some(before), Some(after))
                }
                (before, after) => (before.as_deref().map(Digest::of), after.as_ref().map(Digest::of_pieces)),
            };
            let was =
                self.opened.record.files[index].stack.and_then(|slot| self.transaction.slots[slot].loaded.health());
            Study { before, after, was, patch: write.before.as_ref().and_then(|before| self.patch(index, before)) }
        };
        self.writes.iter().enumerate().map(study).collect()
    }

    fn patch(&self, index: usize, kept: &[u8]) -> Option<Bytes> {
        self.opened.record.files[index].stack?;
        Patch::between(self.writes[index].after.as_ref()?, kept).if_small()
    }

    pub(super) fn note(&mut self, studies: &[Study]) {
        for (file, study) in self.opened.record.files.iter_mut().zip(studies) {
            (file.before, file.after, file.was) = (study.before, study.after, study.was);
        }
    }

    /// Returns each file's whole copy.
    pub(super) fn keep_old(
        &self,
        studies: &[Study],
        originals: &[Option<PathBuf>],
    ) -> Result<Vec<Option<ObjectKey>>, TransactionError> {
        let keep = |index: usize| self.keep(index, &studies[index], originals[index].as_deref());
        together(self.opened.is_remote(), 0..studies.len(), keep)
    }

    fn keep(&self, index: usize, study: &Study, like: Option<&Path>) -> Result<Option<ObjectKey>, TransactionError> {
        let Some((bytes, before)) = self.writes[index].before.as_ref().zip(study.before) else { return Ok(None) };
        let (file, id) = (&self.opened.record.files[index], &self.opened.record.id);
        let (shelf, backend) = (&self.transaction.shelves[file.kept_by()], &self.opened.backends[file.backend]);

        // A value that this transaction makes secret never reaches the journal in the clear.
        let mut kept = bytes.clone();
        for purge in self.transaction.purges.iter().filter(|_| matches!(file.file, FileRef::Key(_))) {
            let Some(sealed) = shelf.seal_own((id, index), &kept, &purge.sealer(&self.transaction.options), like)?
            else {
                return Ok(None);
            };
            kept = sealed;
        }
        let is_as_stored = kept.as_ptr() == bytes.as_ptr();
        let (digest, patch) =
            if is_as_stored { (before, study.patch.clone()) } else { (Digest::of(&kept), self.patch(index, &kept)) };

        let whole = shelf.whole_key(id, index, digest);
        let keep_whole = || match &file.file {
            FileRef::Key(key) if is_as_stored => backend.store().keep(key, bytes, &whole),
            _ => backend.storage().put_copy(&whole, from_ref(&kept), like),
        };
        let keep_patch = || match patch.zip(study.after) {
            Some((patch, after)) => shelf.put_patch((id, index), (digest, after), patch, like),
            None => Ok(()),
        };
        let (kept_whole, kept_patch) = join_if(backend.storage().is_remote(), keep_whole, keep_patch);
        kept_whole.and(kept_patch)?;
        Ok(Some(whole))
    }
}
